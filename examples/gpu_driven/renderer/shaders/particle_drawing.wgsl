// Draws each particle as a soft disc that faces the camera.

const RADIUS = 0.05;

@group(2) @binding(0) var<storage> particles: array<Particle>;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) corner: vec2f,
    @location(1) color: vec3f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {
    let particle = particles[instance];
    let corner = vec2(f32(index & 1u), f32(index >> 1u)) * 2.0 - 1.0;
    let center = view.steady_clip_from_world * vec4(particle.position, 1.0);

    // A spark that is smaller than a pixel would flicker, so it is drawn larger and dimmer.
    let pixel_size = 2.0 * view.half_extent.y * center.w / view.size.y;
    let radius = max(RADIUS, 1.2 * pixel_size);
    let dimming = RADIUS * RADIUS / (radius * radius);

    let life = f32(particle.age) / f32(LIFETIME);
    let color = mix(vec3(5.0, 2.6, 0.7), vec3(4.0, 0.6, 0.15), life) * (1.0 - life * life) * dimming;
    return Varyings(center + vec4(corner * radius / view.half_extent, 0.0, 0.0), corner, color);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    let falloff = saturate(1.0 - dot(in.corner, in.corner));
    return vec4(in.color * falloff * falloff, 0.0);
}
