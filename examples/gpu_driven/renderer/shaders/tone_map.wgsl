// Adds the bloom, fits the light to a display, and grades it with a colour table.

struct Tone {
    exposure: f32,
    bloom_strength: f32,
}

@group(0) @binding(0) var frame: texture_2d<f32>;
@group(0) @binding(1) var bloom: texture_2d<f32>;
@group(0) @binding(2) var color_table: texture_3d<f32>;
@group(0) @binding(3) var bilinear: sampler;
@group(0) @binding(4) var<uniform> tone: Tone;

// The table is indexed by square roots and holds square roots, which gives dark colours more of its cells.
fn grade(color: vec3f) -> vec3f {
    let cells = vec3f(textureDimensions(color_table));
    let coordinates = (sqrt(saturate(color)) * (cells - 1.0) + 0.5) / cells;
    let root = textureSampleLevel(color_table, bilinear, coordinates, 0.0).rgb;
    return root * root;
}

@fragment
fn fragment(in: Fullscreen) -> @location(0) vec4f {
    let glow = textureSampleLevel(bloom, bilinear, in.uv, 0.0).rgb;
    let light = textureLoad(frame, vec2u(in.position.xy), 0).rgb + glow * tone.bloom_strength;
    return vec4(grade(1.0 - exp(-min(light * tone.exposure, vec3(20.0)))), 1.0);
}
