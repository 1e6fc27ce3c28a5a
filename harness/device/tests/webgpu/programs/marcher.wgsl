@group(0) @binding(0) var<uniform> size: vec4f;

fn scene(p: vec3f) -> f32 {
    let ball = length(p - vec3f(-0.9, 0.0, 0.0)) - 0.8;
    let q = abs(p - vec3f(1.1, -0.3, 0.2)) - 0.4;
    let box = length(max(q, vec3f())) + min(max(q.x, max(q.y, q.z)), 0.0) - 0.1;
    return min(min(ball, box), p.y + 0.8);
}

@fragment
fn march(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let uv = (2.0 * at.xy - size.xy) / size.y;
    let eye = vec3f(0.0, 0.7, 3.2);
    let ray = normalize(vec3f(uv.x, -uv.y - 0.45, -1.8));
    let sky = vec3f(0.4, 0.6, 0.9) - 0.5 * ray.y;
    var t = 0.0;
    for (var step = 0; step < 48; step++) {
        let distance = scene(eye + ray * t);
        if distance < 0.001 || t > 20.0 {
            break;
        }
        t += distance;
    }
    if t > 20.0 {
        return vec4f(sky, 1.0);
    }
    let p = eye + ray * t;
    let e = vec2f(0.001, 0.0);
    let normal = normalize(vec3f(scene(p + e.xyy) - scene(p - e.xyy), scene(p + e.yxy) - scene(p - e.yxy), scene(p + e.yyx) - scene(p - e.yyx)));
    let lit = vec3f(0.8, 0.5, 0.3) * (0.15 + max(dot(normal, normalize(vec3f(0.5, 0.8, 0.4))), 0.0));
    return vec4f(mix(sky, lit, exp(-0.004 * t * t)), 1.0);
}
