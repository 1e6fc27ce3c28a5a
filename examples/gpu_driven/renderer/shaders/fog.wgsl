// Blends the sky's colour over distant surfaces.

@group(2) @binding(0) var depths: texture_depth_2d;

@fragment
fn fragment(in: Fullscreen) -> @location(0) vec4f {
    let depth = textureLoad(depths, vec2u(in.position.xy), 0);
    if depth == 0.0 {
        discard;
    }
    let ray = world_ray(ndc_of(in.position.xy) - view.jitter);
    let thickness = world.fog_density * length(ray) * view.near / max(depth, 1e-6);
    return vec4(sky_color(normalize(ray)), 1.0 - exp(-min(thickness * thickness, 20.0)));
}
