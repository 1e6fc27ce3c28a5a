struct Object {
    clip_from_object: mat4x4f,
    world_from_object: mat4x4f,
    color: vec4f,
}

@group(0) @binding(0) var<uniform> object: Object;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(2) var image_sampler: sampler;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) normal: vec3f,
    @location(1) uv: vec2f,
    @location(2) @interpolate(flat, either) id: u32,
}

struct Output {
    @location(0) color: vec4f,
    @location(1) id_and_depth: vec2u,
}

@vertex
fn vertex(@builtin(instance_index) id: u32, @location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f) -> Varyings {
    return Varyings(object.clip_from_object * vec4f(position, 1), (object.world_from_object * vec4f(normal, 0)).xyz, uv, id);
}

fn lit(in: Varyings, light: vec3f) -> Output {
    let color = object.color.rgb * textureSample(image, image_sampler, in.uv).rgb * light;
    return Output(vec4f(color, 1), vec2u(in.id, bitcast<u32>(in.position.z)));
}

@fragment
fn sun(in: Varyings) -> Output {
    return lit(in, vec3f(0.3 + 0.7 * max(0, dot(normalize(in.normal), normalize(vec3f(1, 3, 2))))));
}

// The bug that the tests must find: an interpolated normal is shorter than 1.
@fragment
fn sun_unnormalized(in: Varyings) -> Output {
    return lit(in, vec3f(0.3 + 0.7 * max(0, dot(in.normal, normalize(vec3f(1, 3, 2))))));
}

@fragment
fn sky(in: Varyings) -> Output {
    return lit(in, vec3f(0.5, 0.55, 0.6) + vec3f(0.3, 0.35, 0.4) * normalize(in.normal).y);
}
