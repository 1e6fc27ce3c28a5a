// Draws depth alone. The forward pass tests for equal depth, so both positions are invariant.

@vertex
fn vertex(
    @location(0) position: vec3f,
    @builtin(instance_index) index: u32,
) -> @builtin(position) @invariant vec4f {
    let in_world = world_position(instances[index], position);
    return view.clip_from_world * vec4(in_world, 1.0);
}
