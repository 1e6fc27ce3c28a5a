// The world and the view, which every pass of a scene binds. This text is appended to each such pass's own.

const TILE_SIZE = 8u;
// A tile has one bit for each of 256 lights.
const WORDS_PER_TILE = 8u;

struct World {
    to_sun: vec3f,
    instance_count: u32,
    sun_color: vec3f,
    mesh_count: u32,
    fog_density: f32,
    light_count: u32,
}

struct Instance {
    position: vec3f,
    mesh: u32,
    scale: vec3f,
    roughness: f32,
    color: vec3f,
    emission: f32,
    // The cosine and sine of the turn about +Y.
    yaw: vec2f,
    texture_repeats: f32,
}

struct Mesh {
    index_count: u32,
    first_index: u32,
    base_vertex: i32,
    radius: f32,
}

struct Light {
    position: vec3f,
    radius: f32,
    color: vec3f,
}

struct View {
    // This one is jittered, and the next two are not.
    clip_from_world: mat4x4f,
    steady_clip_from_world: mat4x4f,
    previous_clip_from_world: mat4x4f,
    world_from_view: mat4x4f,
    side_planes: array<vec4f, 4>,
    size: vec2f,
    // In normalized device coordinates.
    jitter: vec2f,
    // Half the width and height that the view sees, one unit in front of it.
    half_extent: vec2f,
    near: f32,
    history_weight: f32,
}

@group(0) @binding(0) var<uniform> world: World;
@group(0) @binding(1) var<storage> instances: array<Instance>;
@group(0) @binding(2) var<storage> meshes: array<Mesh>;
@group(0) @binding(3) var<storage> lights: array<Light>;
@group(1) @binding(0) var<uniform> view: View;

fn rotate(yaw: vec2f, v: vec3f) -> vec3f {
    return vec3(yaw.x * v.x + yaw.y * v.z, v.y, yaw.x * v.z - yaw.y * v.x);
}

fn world_position(instance: Instance, position: vec3f) -> vec3f {
    return instance.position + rotate(instance.yaw, position * instance.scale);
}

// The cofactors of the scale keep a normal at right angles to its surface, with no division.
fn world_normal(instance: Instance, normal: vec3f) -> vec3f {
    return safe_normalize(rotate(instance.yaw, normal * instance.scale.yzx * instance.scale.zxy));
}

fn safe_normalize(v: vec3f) -> vec3f {
    return v * inverseSqrt(max(dot(v, v), 1e-20));
}

fn ndc_of(pixel: vec2f) -> vec2f {
    return (pixel / view.size * 2.0 - 1.0) * vec2(1.0, -1.0);
}

// The ray through a point of the screen, in view space, which ends one unit in front of the camera.
fn view_ray(ndc: vec2f) -> vec3f {
    return vec3(ndc * view.half_extent, -1.0);
}

fn world_ray(ndc: vec2f) -> vec3f {
    return (view.world_from_view * vec4(view_ray(ndc), 0.0)).xyz;
}

fn camera_position() -> vec3f {
    return view.world_from_view[3].xyz;
}

fn first_word_of_tile(tile: vec2u) -> u32 {
    let tiles_across = (u32(view.size.x) + TILE_SIZE - 1u) / TILE_SIZE;
    return (tile.y * tiles_across + tile.x) * WORDS_PER_TILE;
}

// The sky without its sun, which is also the colour of the fog.
fn sky_color(direction: vec3f) -> vec3f {
    let sunward = 0.5 + 0.5 * dot(direction, world.to_sun);
    let glow = sunward * sunward * sunward * sunward;
    let horizon = mix(vec3(0.26, 0.17, 0.27), vec3(1.0, 0.42, 0.16), glow);
    return mix(vec3(0.03, 0.06, 0.19), horizon, exp(-6.0 * max(direction.y, 0.0)));
}
