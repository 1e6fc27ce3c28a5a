struct Frame {
    view_projection: mat4x4f,
    sun_projection: mat4x4f,
    eye: vec3f,
    shadow_bias: f32,
    to_sun: vec3f,
}

struct Object {
    model: mat4x4f,
    normal_matrix: mat4x4f,
    tint: vec4f,
    shininess: f32,
    specular: f32,
    uv_scale: f32,
}

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var<uniform> object: Object;
@group(0) @binding(2) var albedo: texture_2d<f32>;
@group(0) @binding(3) var albedo_sampler: sampler;
@group(0) @binding(4) var shadow_map: texture_depth_2d;
@group(0) @binding(5) var shadow_sampler: sampler_comparison;

@vertex
fn cast_shadow(@location(0) position: vec3f) -> @builtin(position) vec4f {
    return frame.sun_projection * object.model * vec4f(position, 1.0);
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
}

@vertex
fn place(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f) -> Surface {
    let world = object.model * vec4f(position, 1.0);
    let turned = (object.normal_matrix * vec4f(normal, 0.0)).xyz;
    return Surface(frame.view_projection * world, world.xyz, turned, uv * object.uv_scale);
}

fn sunlight(world: vec3f) -> f32 {
    let seen = (frame.sun_projection * vec4f(world, 1.0)).xyz;
    let uv = seen.xy * vec2f(0.5, -0.5) + 0.5;
    return textureSampleCompareLevel(shadow_map, shadow_sampler, uv, seen.z - frame.shadow_bias);
}

@fragment
fn shade(in: Surface) -> @location(0) vec4f {
    let base = textureSample(albedo, albedo_sampler, in.uv).rgb * object.tint.rgb;
    let normal = normalize(in.normal);
    let halfway = normalize(normalize(frame.eye - in.world) + frame.to_sun);
    let diffuse = max(dot(normal, frame.to_sun), 0.0);
    let highlight = object.specular * pow(max(dot(normal, halfway), 0.0001), object.shininess);
    let lit = sunlight(in.world);
    return vec4f(base * 0.25 + (2.0 * base + highlight) * diffuse * lit, object.tint.a);
}

@group(0) @binding(6) var radiance: texture_2d<f32>;

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn tone_map(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let linear = textureLoad(radiance, vec2i(pixel.xy), 0).rgb;
    return vec4f(linear / (linear + 0.6), 1.0);
}
