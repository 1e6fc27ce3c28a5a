// Passes of one full-screen triangle.

// Depth is bound as a float texture, because GL cannot `textureLoad` a depth type.
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var alpha_color: texture_2d<f32>;
@group(0) @binding(2) var alpha_depth: texture_2d<f32>;
@group(0) @binding(3) var fluid_color: texture_2d<f32>;
@group(0) @binding(4) var fluid_depth: texture_2d<f32>;

fn over(front: vec4f, behind: vec4f) -> vec4f {
    return front + behind * (1.0 - front.a);
}

@fragment
fn capture(pixel: CoveredPixel) -> @location(0) vec4f {
    return vec4f(textureLoad(source, covered_texel(pixel), 0).rgb, 1.0);
}

@fragment
fn decode(pixel: CoveredPixel) -> @location(0) vec4f {
    return decode_srgb(textureLoad(source, covered_texel(pixel), 0));
}

@fragment
fn encode(pixel: CoveredPixel) -> @location(0) vec4f {
    return encode_srgb(textureLoad(source, covered_texel(pixel), 0));
}

// Copying a depth texture silently gives zeros on GL.
@fragment
fn copy_depth(pixel: CoveredPixel) -> @builtin(frag_depth) f32 {
    return textureLoad(source, covered_texel(pixel), 0).r;
}

// Both blended layers start from the diffuse depth, so the diffuse layer is always the farthest.
@fragment
fn composite(pixel: CoveredPixel) -> @location(0) vec4f {
    let at = covered_texel(pixel);
    let alpha = textureLoad(alpha_color, at, 0);
    let fluid = textureLoad(fluid_color, at, 0);
    let fluid_is_nearer = textureLoad(fluid_depth, at, 0).r >= textureLoad(alpha_depth, at, 0).r;
    let behind = over(select(fluid, alpha, fluid_is_nearer), textureLoad(source, at, 0));
    return encode_srgb(over(select(alpha, fluid, fluid_is_nearer), behind));
}
