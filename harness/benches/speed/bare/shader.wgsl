struct Record {
    clip_from_object: mat4x4f,
    normal_from_object: mat3x3f,
    color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    light_direction: vec3f,
    ambient: f32,
    diffuse: f32,
}

override MASKED = false;
override LIT = true;
override DOUBLE_SIDED = false;

@group(0) @binding(0) var<uniform> record: Record;
@group(0) @binding(1) var paint: texture_2d<f32>;
@group(0) @binding(2) var paint_sampler: sampler;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) normal: vec3f,
    @location(1) uv: vec2f,
    @location(2) color: vec4f,
}

@vertex
fn vertex(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec4f, @location(3) color: vec4f) -> Varyings {
    return Varyings(record.clip_from_object * vec4f(position, 1.0), record.normal_from_object * normal, uv.xy, color * record.color);
}

@fragment
fn plain(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    return lit(in, is_front);
}

@fragment
fn painted(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let color = lit(in, is_front) * textureSample(paint, paint_sampler, in.uv);
    if MASKED && color.a < record.alpha_cutoff {
        discard;
    }
    return color;
}

fn lit(in: Varyings, is_front: bool) -> vec4f {
    if !LIT {
        return in.color;
    }
    let normal = select(in.normal, -in.normal, DOUBLE_SIDED && !is_front);
    return vec4f(in.color.rgb * (record.ambient + record.diffuse * saturate(dot(normalize(normal), record.light_direction))), in.color.a);
}
