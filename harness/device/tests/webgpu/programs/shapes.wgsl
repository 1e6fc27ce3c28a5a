struct Object {
    // From the world, for the eye and for the sun.
    view: mat4x4f,
    sun: mat4x4f,
    // Its centre and size.
    place: vec4f,
    color: vec4f,
    // Its roughness, how metallic it is, and how often its texture repeats.
    finish: vec4f,
}

@group(0) @binding(0) var<uniform> object: Object;

fn in_world(position: vec3f) -> vec4f {
    return vec4f(position * object.place.w + object.place.xyz, 1.0);
}
