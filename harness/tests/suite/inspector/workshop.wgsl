override GAIN: f32 = 1.0;
override OFFSET: f32 = GAIN + 0.5;

struct Cell {
    id: u32,
    place: vec3f,
}

@group(0) @binding(0) var<storage, read_write> workgroups: array<u32, 3>;
@group(0) @binding(1) var<storage, read_write> cells: array<Cell>;
@group(0) @binding(2) var<storage, read_write> greatest: atomic<u32>;
@group(0) @binding(3) var stamp: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(1)
fn plan() {
    workgroups = array(2, 1, 1);
    cells[1].id = 7;
}

@compute @workgroup_size(64)
fn fill(@builtin(global_invocation_id) id: vec3u) {
    let scaled = GAIN * f32(id.x);
    cells[127 - id.x].place = vec3f(scaled + OFFSET);
    atomicMax(&greatest, id.x * 37 % 131);
    textureStore(stamp, vec2(id.x % 16, id.x / 16), vec4f(f32(id.x)));
}

@vertex
fn cover(@location(0) corner: vec2f, @builtin(instance_index) layer: u32) -> @builtin(position) vec4f {
    return vec4f(corner, 0.25 + 0.25 * f32(layer), 1);
}

@fragment
fn cut_out(@builtin(position) at: vec4f) {
    let is_hole = at.x < 4;
    if is_hole {
        discard;
    }
}

@fragment
fn by_sample(@builtin(sample_index) index: u32) -> @location(1) vec4f {
    let own = f32(index + 1);
    return vec4f(own);
}

@group(0) @binding(4) var tiles: texture_2d_array<f32>;
@group(0) @binding(5) var sky: texture_cube<f32>;
@group(0) @binding(6) var stamp_copy: texture_2d<f32>;
@group(0) @binding(7) var trilinear: sampler;

@fragment
fn look_up(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let tile = textureSample(tiles, trilinear, at.xy * 0.17, 1).r;
    let face = textureSampleLevel(sky, trilinear, vec3f(at.x / 16, -1, at.y / 9), 0).r;
    let stamped = textureLoad(stamp_copy, vec2u(at.xy), 0).r;
    return vec4f(tile, face, stamped, 1);
}
