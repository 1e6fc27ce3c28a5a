// One triangle that covers the viewport, at the far plane. This text is appended to each pass that draws it.

struct Fullscreen {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Fullscreen {
    let uv = vec2(f32(index & 1u), f32(index >> 1u)) * 2.0;
    return Fullscreen(vec4(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 0.0, 1.0), uv);
}
