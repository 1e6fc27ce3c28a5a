// Draws debug lines.

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) color: vec3f,
}

@vertex
fn vertex(@location(0) position: vec3f, @location(1) color: vec3f) -> Varyings {
    return Varyings(view.clip_from_world * vec4(position, 1.0), color);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    return vec4(in.color, 1.0);
}
