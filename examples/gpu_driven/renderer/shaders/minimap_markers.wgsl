// Marks each light on the minimap with a dot of its hue.

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) corner: vec2f,
    @location(1) hue: vec3f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {
    let light = lights[instance];
    let corner = vec2(f32(index & 1u), f32(index >> 1u)) * 2.0 - 1.0;
    let center = view.clip_from_world * vec4(light.position, 1.0);
    let radius = max(1.0, view.size.y / 50.0) * 2.0 / view.size;
    let hue = light.color / max(max(light.color.r, light.color.g), max(light.color.b, 1e-4));
    return Varyings(vec4(center.xy + corner * radius, 0.5, 1.0), corner, hue);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    return vec4(in.hue, saturate(1.0 - dot(in.corner, in.corner)));
}
