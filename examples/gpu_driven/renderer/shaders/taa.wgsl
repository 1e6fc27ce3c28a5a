// Blends the jittered frame with the camera's reprojected history.

@group(2) @binding(0) var frame: texture_2d<f32>;
@group(2) @binding(1) var depths: texture_depth_2d;
@group(2) @binding(2) var history: texture_2d<f32>;
@group(2) @binding(3) var bilinear: sampler;

// Particles are drawn over the first of these, and must stay out of the second.
struct Targets {
    @location(0) resolved: vec4f,
    @location(1) history: vec4f,
}

fn load_frame(pixel: vec2i) -> vec3f {
    return textureLoad(frame, clamp(pixel, vec2(0), vec2i(view.size) - 1), 0).rgb;
}

// A bright sample counts for less, or it would alias however many frames were blended.
fn brightness_weight(color: vec3f) -> f32 {
    return 1.0 / (1.0 + max(color.r, max(color.g, color.b)));
}

@fragment
fn fragment(in: Fullscreen) -> Targets {
    let pixel = vec2i(in.position.xy);
    let current = load_frame(pixel);
    var low = current;
    var high = current;
    for (var tap = 0; tap < 9; tap++) {
        let neighbor = load_frame(pixel + vec2(tap % 3, tap / 3) - 1);
        low = min(low, neighbor);
        high = max(high, neighbor);
    }

    // The point is scaled by its depth, so that the sky is a direction and needs no division.
    let depth = textureLoad(depths, pixel, 0);
    let point = vec4(camera_position() * depth + world_ray(ndc_of(in.position.xy)) * view.near, depth);
    let previous = view.previous_clip_from_world * point;
    var color = current;
    if view.history_weight > 0.0 && all(abs(previous.xy) < vec2(previous.w)) {
        let uv = previous.xy / previous.w * vec2(0.5, -0.5) + 0.5;
        let past = clamp(textureSampleLevel(history, bilinear, uv, 0.0).rgb, low, high);
        let past_weight = view.history_weight * brightness_weight(past);
        let current_weight = (1.0 - view.history_weight) * brightness_weight(current);
        color = mix(current, past, past_weight / (past_weight + current_weight));
    }
    return Targets(vec4(color, 1.0), vec4(color, 1.0));
}
