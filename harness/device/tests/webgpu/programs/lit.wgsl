@group(0) @binding(1) var albedo: texture_2d<f32>;
@group(0) @binding(2) var smooth_filter: sampler;
@group(0) @binding(3) var shadows: texture_depth_2d;
@group(0) @binding(4) var nearer: sampler_comparison;

const EYE = vec3f(0.5, 2.6, 5.0);
const SUN = vec3f(-0.48, 0.8, 0.36);

struct Surface {
    @builtin(position) at: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
}

@vertex
fn place(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f) -> Surface {
    let world = in_world(position);
    return Surface(object.view * world, world.xyz, normal, uv * object.finish.z);
}

fn sunlight(world: vec3f) -> f32 {
    let place = (object.sun * vec4f(world, 1.0)).xyz;
    let uv = place.xy * vec2f(0.5, -0.5) + 0.5;
    var sum = 0.0;
    for (var tap = 0; tap < 9; tap++) {
        let step = vec2f(vec2i(tap % 3, tap / 3) - 1) / vec2f(textureDimensions(shadows));
        sum += textureSampleCompareLevel(shadows, nearer, uv + step, place.z - 0.002);
    }
    return sum / 9.0;
}

@fragment
fn shade(in: Surface) -> @location(0) vec4f {
    let base = textureSample(albedo, smooth_filter, in.uv).rgb * object.color.rgb;
    let n = normalize(in.normal);
    let v = normalize(EYE - in.world);
    let h = normalize(v + SUN);
    let nl = max(dot(n, SUN), 0.0);
    let nv = max(dot(n, v), 0.001);
    let nh = max(dot(n, h), 0.0);
    let a = object.finish.x * object.finish.x;
    let d = nh * nh * (a * a - 1.0) + 1.0;
    let distribution = a * a / (3.14159 * d * d);
    let k = a / 2.0;
    let visibility = 0.25 / ((nl * (1.0 - k) + k) * (nv * (1.0 - k) + k));
    let f0 = mix(vec3f(0.04), base, object.finish.y);
    let fresnel = f0 + (1.0 - f0) * pow(saturate(1.0 - dot(v, h)), 5.0);
    let diffuse = base * (1.0 - object.finish.y) / 3.14159;
    let direct = (diffuse + distribution * visibility * fresnel) * nl * 4.0 * sunlight(in.world);
    return vec4f(direct + base * (0.2 + 0.1 * n.y), object.color.a);
}
