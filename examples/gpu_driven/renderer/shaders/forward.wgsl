// Shades the surfaces that the prepass left, with the sun, the sky and each tile's lights.

@group(2) @binding(0) var<storage> tile_masks: array<u32>;
@group(2) @binding(1) var albedo_texture: texture_2d<f32>;
@group(2) @binding(2) var albedo_sampler: sampler;
@group(2) @binding(3) var<uniform> sun_view: View;
@group(2) @binding(4) var shadow_map: texture_depth_2d;
@group(2) @binding(5) var shadow_sampler: sampler_comparison;

struct Varyings {
    @builtin(position) @invariant position: vec4f,
    @location(0) in_world: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) @interpolate(flat, either) instance: u32,
}

struct Surface {
    position: vec3f,
    normal: vec3f,
    to_camera: vec3f,
    albedo: vec3f,
    roughness: f32,
}

@vertex
fn vertex(
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @builtin(instance_index) index: u32,
) -> Varyings {
    let instance = instances[index];
    let in_world = world_position(instance, position);
    let clip = view.clip_from_world * vec4(in_world, 1.0);
    return Varyings(clip, in_world, world_normal(instance, normal), uv * instance.texture_repeats, index);
}

// Lambert's diffuse term and a GGX highlight, for a light of unit strength.
fn reflected(surface: Surface, to_light: vec3f) -> vec3f {
    let halfway = safe_normalize(to_light + surface.to_camera);
    let n_dot_h = saturate(dot(surface.normal, halfway));
    let l_dot_h = max(dot(to_light, halfway), 0.3);
    let alpha = surface.roughness * surface.roughness;
    let spread = n_dot_h * n_dot_h * (alpha * alpha - 1.0) + 1.0;
    let distribution = alpha * alpha / (spread * spread);
    let specular = 0.04 * distribution / (4.0 * l_dot_h * l_dot_h);
    return (surface.albedo + specular) * saturate(dot(surface.normal, to_light));
}

fn sun_visibility(surface: Surface) -> f32 {
    // A step of one texel along the normal keeps a surface from shadowing itself.
    let texel_in_world = 2.0 * sun_view.half_extent.x / sun_view.size.x;
    let clip = sun_view.clip_from_world * vec4(surface.position + surface.normal * texel_in_world, 1.0);
    let uv = clip.xy * vec2(0.5, -0.5) + 0.5;
    var lit = 0.0;
    for (var tap = 0u; tap < 4u; tap++) {
        let offset = (vec2(f32(tap & 1u), f32(tap >> 1u)) - 0.5) / sun_view.size;
        lit += 0.25 * textureSampleCompareLevel(shadow_map, shadow_sampler, uv + offset, saturate(clip.z));
    }
    // Shadows fade out towards the edge of the map.
    let edge = max(abs(clip.x), max(abs(clip.y), abs(clip.z * 2.0 - 1.0)));
    return mix(lit, 1.0, smoothstep(0.9, 1.0, edge));
}

fn point_light(surface: Surface, light: Light) -> vec3f {
    let offset = light.position - surface.position;
    let distance_squared = dot(offset, offset);
    // The window reaches zero at the radius, so that tiles leave no seams.
    let window = saturate(1.0 - distance_squared / (light.radius * light.radius));
    let falloff = window * window / (distance_squared + 0.5);
    return light.color * falloff * reflected(surface, safe_normalize(offset));
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    let instance = instances[in.instance];
    let texel = textureSample(albedo_texture, albedo_sampler, in.uv).rgb;
    let albedo = instance.color * select(vec3(1.0), texel, instance.texture_repeats > 0.0);
    let to_camera = safe_normalize(camera_position() - in.in_world);
    let surface = Surface(in.in_world, safe_normalize(in.normal), to_camera, albedo, instance.roughness);

    let ambient = mix(vec3(0.05, 0.04, 0.05), vec3(0.11, 0.14, 0.27), 0.5 + 0.5 * surface.normal.y);
    var color = albedo * (ambient + instance.emission);
    color += world.sun_color * sun_visibility(surface) * reflected(surface, world.to_sun);

    let first_word = first_word_of_tile(vec2u(in.position.xy) / TILE_SIZE);
    for (var word = 0u; word * 32u < world.light_count; word++) {
        for (var bits = tile_masks[first_word + word]; bits != 0u; bits &= bits - 1u) {
            color += point_light(surface, lights[word * 32u + firstTrailingBit(bits)]);
        }
    }
    // The limit keeps a sharp highlight well inside the range of the half floats that follow.
    return vec4(min(color, vec3(1000.0)), 1.0);
}
