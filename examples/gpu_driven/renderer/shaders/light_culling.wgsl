// Marks the lights that reach each tile. A mask, unlike a list, does not depend on the order of invocations.

@group(2) @binding(0) var depths: texture_depth_2d;
@group(2) @binding(1) var<storage, read_write> tile_masks: array<u32>;

// Positive floats sort as their bits do. The farthest is kept inverted, so that both can start at zero.
var<workgroup> nearest_bits: atomic<u32>;
var<workgroup> inverted_farthest_bits: atomic<u32>;
var<workgroup> mask: array<atomic<u32>, WORDS_PER_TILE>;

// Holds each light to the box, in view space, that encloses the tile between its two depths.
fn mark_lights(tile: vec2u, first_light: u32, nearest: f32, farthest: f32) {
    let top_left = view_ray(ndc_of(vec2f(tile * TILE_SIZE)) - view.jitter);
    let bottom_right = view_ray(ndc_of(vec2f((tile + 1u) * TILE_SIZE)) - view.jitter);
    let low_ray = min(top_left, bottom_right);
    let high_ray = max(top_left, bottom_right);
    let low = min(low_ray * nearest, low_ray * farthest);
    let high = max(high_ray * nearest, high_ray * farthest);
    for (var index = first_light; index < world.light_count; index += TILE_SIZE * TILE_SIZE) {
        let light = lights[index];
        let center = (vec4(light.position - camera_position(), 0.0) * view.world_from_view).xyz;
        let gap = center - clamp(center, low, high);
        if dot(gap, gap) <= light.radius * light.radius {
            atomicOr(&mask[index / 32u], 1u << (index % 32u));
        }
    }
}

@compute @workgroup_size(TILE_SIZE, TILE_SIZE)
fn main(
    @builtin(global_invocation_id) pixel: vec3u,
    @builtin(workgroup_id) tile: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let depth = textureLoad(depths, min(pixel.xy, textureDimensions(depths) - 1u), 0);
    // The sky lies at depth zero, and no light reaches it.
    if depth > 0.0 {
        atomicMax(&nearest_bits, bitcast<u32>(depth));
        atomicMax(&inverted_farthest_bits, ~bitcast<u32>(depth));
    }
    workgroupBarrier();

    let nearest = atomicLoad(&nearest_bits);
    if nearest != 0u {
        let farthest = ~atomicLoad(&inverted_farthest_bits);
        mark_lights(tile.xy, lane, view.near / bitcast<f32>(nearest), view.near / bitcast<f32>(farthest));
    }
    workgroupBarrier();

    if lane < WORDS_PER_TILE {
        tile_masks[first_word_of_tile(tile.xy) + lane] = atomicLoad(&mask[lane]);
    }
}
