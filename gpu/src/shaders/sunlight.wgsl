// How much of the sun reaches a point. The reference's `sunlight.rs` says the same in Rust.

@group(1) @binding(4) var map_0: texture_2d<u32>;
@group(1) @binding(5) var map_1: texture_2d<u32>;
@group(1) @binding(6) var map_2: texture_2d<u32>;
@group(1) @binding(7) var map_3: texture_2d<u32>;

fn is_nearer(map: texture_2d<u32>, texel: vec2i, depth: f32) -> f32 {
    let held = textureLoad(map, clamp(texel, vec2i(), vec2i(textureDimensions(map)) - 1), 0);
    return f32(bitcast<f32>(held.z) < depth);
}

fn in_cascade(map: texture_2d<u32>, index: u32, seen: vec3f, facing: f32) -> f32 {
    let at = vec4f(seen, 1.0) * view.map_from_view[index];
    let depth = at.z + (1.5 / max(facing, 0.1) + 0.5) * view.texel_depths[index];
    let cell = vec2i(floor(at.xy));
    let share = at.xy - floor(at.xy);
    let top = mix(is_nearer(map, cell, depth), is_nearer(map, cell + vec2i(1, 0), depth), share.x);
    let bottom = mix(is_nearer(map, cell + vec2i(0, 1), depth), is_nearer(map, cell + 1, depth), share.x);
    return mix(top, bottom, share.y);
}

fn sunlit(seen: vec3f, facing: f32) -> f32 {
    if -seen.z < view.cascade_ends.x {
        return in_cascade(map_0, 0u, seen, facing);
    } else if CASCADES > 1 && -seen.z < view.cascade_ends.y {
        return in_cascade(map_1, 1u, seen, facing);
    } else if CASCADES > 2 && -seen.z < view.cascade_ends.z {
        return in_cascade(map_2, 2u, seen, facing);
    } else if CASCADES > 3 && -seen.z < view.cascade_ends.w {
        return in_cascade(map_3, 3u, seen, facing);
    }
    return 1.0;
}
