// Puts one view's picture in its viewport of the output.

struct Placement {
    origin: vec2u,
    border: u32,
}

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var<uniform> placement: Placement;

@fragment
fn fragment(in: Fullscreen) -> @location(0) vec4f {
    let last = textureDimensions(picture) - 1u;
    let texel = min(vec2u(in.position.xy) - placement.origin, last);
    let to_edge = min(texel, last - texel);
    if min(to_edge.x, to_edge.y) < placement.border {
        return vec4(0.6, 0.55, 0.5, 1.0);
    }
    return textureLoad(picture, texel, 0);
}
