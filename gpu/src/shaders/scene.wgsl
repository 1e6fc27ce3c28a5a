// Draws meshes. The reference's `shade.rs` says the same in Rust.

#pragma variant 0 LIT
#pragma variant 1 TEXTURED
#pragma variant 2 PREMULTIPLIED
#pragma variant 3 EMISSIVE_MAP
#pragma variant 4 MASKED
#pragma variant 5 BLENDED
#pragma variant 6 HOLDOUT
#pragma variant 7 FOG // 1 is linear, and 2 exponential.
#pragma variant 8 CASCADES
#pragma variant 9 STREAMED // For `fetch_vertex`: whether the vertices lie in the frame data,
#pragma variant 10 INDEXED // and whether the mesh's indices apply.

struct DrawRecord {
    clip_from_object: mat4x4f,
    normal_from_object: mat3x3f,
    color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    light_direction: vec3f,
    ambient: f32,
    diffuse: f32,
    instance: u32,
    first_triangle: u32,
    first_vertex_word: u32,
    view_from_object: mat3x4f,
}

struct ViewRecord {
    fog_color: vec4f,
    fog_ramp: vec4f,
    cascade_ends: vec4f,
    texel_depths: vec4f,
    map_from_view: array<mat3x4f, 4>,
}

@group(0) @binding(0) var<uniform> record: DrawRecord;
@group(0) @binding(1) var<uniform> view: ViewRecord;
@group(1) @binding(0) var base_color_texture: texture_2d<f32>;
@group(1) @binding(1) var base_color_sampler: sampler;
@group(1) @binding(2) var emissive_texture: texture_2d<f32>;
@group(1) @binding(3) var emissive_sampler: sampler;
@group(2) @binding(0) var<storage> frame_words: array<u32>;
@group(3) @binding(0) var<storage> mesh_words: array<u32>;
@group(3) @binding(1) var<storage> mesh_indices: array<u32>;

const VERTEX_WORDS = 14u;

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uvs: vec4f,
    @location(3) color: vec4f,
}

struct Varyings {
    // Invariant, so that the id pass covers the same pixels as the colour pass.
    @builtin(position) @invariant position: vec4f,
    @location(0) normal: vec3f,
    @location(1) uvs: vec4f,
    @location(2) color: vec4f,
    // All three corners carry it, because SwiftShader has no `primitive_index` and GL has no `flat, first`.
    @location(3) @interpolate(flat, either) triangle: u32,
    @location(4) seen: vec3f,
}

fn transform(vertex: Vertex, triangle: u32) -> Varyings {
    let position = record.clip_from_object * vec4f(vertex.position, 1.0);
    let seen = select(vec3f(), vec4f(vertex.position, 1.0) * record.view_from_object, FOG + CASCADES != 0);
    return Varyings(position, record.normal_from_object * vertex.normal, vertex.uvs, vertex.color, triangle, seen);
}

@vertex
fn bound_vertex(vertex: Vertex) -> Varyings {
    return transform(vertex, 0u);
}

fn vertex_words(first: u32) -> vec4f {
    if STREAMED != 0 {
        let at = record.first_vertex_word + first;
        return bitcast<vec4f>(vec4u(frame_words[at], frame_words[at + 1], frame_words[at + 2], frame_words[at + 3]));
    }
    return bitcast<vec4f>(vec4u(mesh_words[first], mesh_words[first + 1], mesh_words[first + 2], mesh_words[first + 3]));
}

// For draws that must know their triangle. A blended draw's vertex range runs over its list in the frame data.
@vertex
fn fetch_vertex(@builtin(vertex_index) position: u32) -> Varyings {
    var triangle = position / 3;
    if BLENDED != 0 {
        triangle = frame_words[triangle];
    }
    var index = 3 * triangle + position % 3;
    if INDEXED != 0 {
        index = mesh_indices[index];
    }
    let at = index * VERTEX_WORDS;
    let vertex = Vertex(vertex_words(at).xyz, vertex_words(at + 3).xyz, vertex_words(at + 6), vertex_words(at + 10));
    return transform(vertex, triangle);
}

// A driver's own choice of level may be off by more than one. Both uv × q and q are linear on the screen,
// so their differences give the exact derivative at this pixel.
fn level_of_detail(uv: vec2f, q: f32, size: vec2u) -> f32 {
    let across = (dpdx(uv * q) - uv * dpdx(q)) / q * vec2f(size);
    let down = (dpdy(uv * q) - uv * dpdy(q)) / q * vec2f(size);
    return 0.5 * log2(max(max(dot(across, across), dot(down, down)), 1e-12));
}

fn shade(in: Varyings, front: bool) -> vec4f {
    // With MSAA a pixel's centre may lie outside the triangle.
    let color = max(in.color, vec4f()) * record.color;
    var rgb = color.rgb;
    let opacity = min(color.a, 1.0);
    var alpha = opacity;
    var cover = 1.0;
    if TEXTURED != 0 {
        let level = level_of_detail(in.uvs.xy, in.position.w, textureDimensions(base_color_texture));
        let texel = textureSampleLevel(base_color_texture, base_color_sampler, in.uvs.xy, level);
        rgb *= texel.rgb;
        alpha *= texel.a;
        cover = select(1.0, texel.a, PREMULTIPLIED * BLENDED != 0);
    }
    var emissive = record.emissive;
    if EMISSIVE_MAP != 0 {
        let level = level_of_detail(in.uvs.zw, in.position.w, textureDimensions(emissive_texture));
        emissive *= textureSampleLevel(emissive_texture, emissive_sampler, in.uvs.zw, level).rgb;
    }
    if LIT != 0 {
        let normal = select(-in.normal, in.normal, front);
        let towards = dot(normal, record.light_direction) * inverseSqrt(max(dot(normal, normal), 1e-30));
        rgb *= record.ambient + record.diffuse * saturate(towards) * sunlit(in.seen, saturate(towards));
    }
    rgb = saturate(rgb + emissive);
    if FOG != 0 {
        let ramp = length(in.seen) * view.fog_ramp.x + view.fog_ramp.y;
        let clear = select(exp(-ramp * ramp), 1.0 - saturate(ramp), FOG == 1);
        rgb = mix(cover * view.fog_color.rgb, rgb, clear);
    }
    if BLENDED != 0 {
        if alpha <= 0.0 {
            discard;
        }
        return vec4f(rgb * select(alpha, opacity, PREMULTIPLIED != 0), alpha);
    }
    if MASKED != 0 {
        if alpha < record.alpha_cutoff {
            discard;
        }
    }
    return select(vec4f(rgb, 1.0), vec4f(), HOLDOUT != 0);
}

@fragment
fn linear_color(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return shade(in, front);
}

@fragment
fn encoded_color(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return encode_srgb(shade(in, front));
}

// Depth goes out as an integer, because GL cannot copy a depth texture. It is clamped as a depth buffer clamps it.
@fragment
fn surface(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4u {
    if MASKED + BLENDED != 0 {
        _ = shade(in, front);
    }
    return vec4u(record.instance, record.first_triangle + in.triangle, bitcast<u32>(saturate(in.position.z)), 0u);
}
