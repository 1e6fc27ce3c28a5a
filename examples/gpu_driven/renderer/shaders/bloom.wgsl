// Blurs the bright parts of a frame, down a chain of mip levels and up again.

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var<uniform> threshold: f32;

fn tap(uv: vec2f, texels: vec2f) -> vec3f {
    return textureSampleLevel(source, bilinear, uv + texels / vec2f(textureDimensions(source)), 0.0).rgb;
}

// The mean of four bilinear taps, which lie `reach` texels from the centre along each axis.
fn corners(uv: vec2f, reach: f32) -> vec3f {
    let above = tap(uv, vec2(-reach, -reach)) + tap(uv, vec2(reach, -reach));
    let below = tap(uv, vec2(-reach, reach)) + tap(uv, vec2(reach, reach));
    return 0.25 * (above + below);
}

@fragment
fn prefilter(in: Fullscreen) -> @location(0) vec4f {
    let color = corners(in.uv, 0.75);
    let brightness = max(color.r, max(color.g, color.b));
    return vec4(color * brightness / max(brightness + threshold, 1e-4), 1.0);
}

@fragment
fn downsample(in: Fullscreen) -> @location(0) vec4f {
    return vec4(mix(corners(in.uv, 1.0), tap(in.uv, vec2(0.0)), 0.25), 1.0);
}

@fragment
fn upsample(in: Fullscreen) -> @location(0) vec4f {
    return vec4(corners(in.uv, 0.5), 1.0);
}
