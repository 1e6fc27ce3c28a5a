// The triangle that covers the screen.

struct CoveredPixel {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) shift: vec2i,
}

// The instance index carries how far the source is shifted from the target, as two biased 15-bit numbers.
@vertex
fn cover(@builtin(vertex_index) corner: u32, @builtin(instance_index) packed: u32) -> CoveredPixel {
    let position = vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0;
    return CoveredPixel(vec4f(position, 0.0, 1.0), vec2i(vec2u(packed & 0x7fffu, packed >> 15u)) - 0x4000);
}

fn covered_texel(pixel: CoveredPixel) -> vec2i {
    return vec2i(pixel.position.xy) + pixel.shift;
}
