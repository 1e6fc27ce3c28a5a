// Draws the depth of each instance as the sun sees it.

@vertex
fn vertex(@location(0) position: vec3f, @builtin(instance_index) index: u32) -> @builtin(position) vec4f {
    return view.clip_from_world * vec4(world_position(instances[index], position), 1.0);
}
