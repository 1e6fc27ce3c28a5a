// Draws the world from above, in flat colours that grow lighter with height.

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) color: vec3f,
}

@vertex
fn vertex(@location(0) position: vec3f, @builtin(instance_index) index: u32) -> Varyings {
    let instance = instances[index];
    let in_world = world_position(instance, position);
    let lightness = 0.3 + 0.7 * saturate(in_world.y / 3.0);
    return Varyings(view.clip_from_world * vec4(in_world, 1.0), instance.color * lightness);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    return vec4(in.color, 1.0);
}
