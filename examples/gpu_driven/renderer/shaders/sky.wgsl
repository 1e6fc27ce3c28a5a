// Fills what no surface covers.

@fragment
fn fragment(in: Fullscreen) -> @location(0) vec4f {
    let direction = normalize(world_ray(ndc_of(in.position.xy) - view.jitter));
    let from_sun = distance(direction, world.to_sun);
    let disc = 1.0 - smoothstep(0.02, 0.04, from_sun);
    let halo = exp(-14.0 * from_sun);
    return vec4(sky_color(direction) + world.sun_color * (4.0 * disc + 0.3 * halo), 1.0);
}
