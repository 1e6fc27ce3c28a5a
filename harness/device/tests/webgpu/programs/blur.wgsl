override IS_DOWN: bool;
const REACH = 4;

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var blurred: texture_storage_2d<rgba8unorm, write>;
var<workgroup> line: array<vec3f, 64 + 2 * REACH>;

fn texel(along: i32, aside: u32) -> vec2i {
    return select(vec2i(along, i32(aside)), vec2i(i32(aside), along), IS_DOWN);
}

@compute @workgroup_size(64)
fn blur(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = i32(group.x) * 64;
    let size = vec2i(textureDimensions(source));
    for (var index = i32(lane); index < 64 + 2 * REACH; index += 64) {
        line[index] = textureLoad(source, (texel(first + index - REACH, group.y) + size) % size, 0).rgb;
    }
    workgroupBarrier();
    var sum = vec4f();
    for (var step = -REACH; step <= REACH; step++) {
        sum += vec4f(line[i32(lane) + REACH + step], 1.0) * exp(-0.15 * f32(step * step));
    }
    let own = texel(first + i32(lane), group.y);
    if all(own < vec2i(textureDimensions(blurred))) {
        textureStore(blurred, own, sum / sum.w);
    }
}
