@group(0) @binding(0) var cube: texture_cube<f32>;
@group(0) @binding(1) var smooth_filter: sampler;

struct Ray {
    @builtin(position) at: vec4f,
    @location(0) direction: vec3f,
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> Ray {
    let at = vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1;
    return Ray(vec4f(at, 0.5, 1), vec3f(0.7, 0.45, 0.8) + at.x * vec3f(0.6, 0, -0.5) + at.y * vec3f(-0.2, 0.7, -0.2));
}

@fragment
fn sky(ray: Ray) -> @location(0) vec4f {
    return vec4f(textureSample(cube, smooth_filter, ray.direction).rgb * 0.9 + 0.02, 1.0);
}
