// The effects. The reference's `effects.rs` says the same in Rust, and gives the reasons.

#pragma variant 0 COLOR_INPUTS

struct EffectRecord {
    size: vec2u,
    first_row: u32,
    rows: u32,
    values: array<vec4f, 3>,
}

@group(0) @binding(0) var<uniform> record: EffectRecord;
@group(1) @binding(0) var color_0: texture_2d<f32>;
@group(1) @binding(1) var color_1: texture_2d<f32>;
@group(1) @binding(2) var color_2: texture_2d<f32>;
@group(1) @binding(3) var words_0: texture_2d<u32>;
@group(1) @binding(4) var words_1: texture_2d<u32>;
@group(2) @binding(0) var<storage> frame_rows: array<vec4u>;

const FASTEST = 4096.0;
const MIN_BLUR = 0.5;
const MAX_BLUR = 32.0;
const BLUR_TAPS = 4;
const FARTHEST = 16384.0;

fn load(image: texture_2d<f32>, pixel: vec2i) -> vec4f {
    return decode_srgb(textureLoad(image, clamp(pixel, vec2i(), vec2i(textureDimensions(image)) - 1), 0));
}

fn floats(image: texture_2d<u32>, pixel: vec2i) -> vec4f {
    return bitcast<vec4f>(textureLoad(image, clamp(pixel, vec2i(), vec2i(textureDimensions(image)) - 1), 0));
}

// The first colour, or else the first floats.
fn first(pixel: vec2i, is_color: bool) -> vec4f {
    if is_color {
        return load(color_0, pixel);
    }
    return floats(words_0, pixel);
}

fn filtered(place: vec2f, is_color: bool) -> vec4f {
    let at = clamp(place, vec2f(-1.0), vec2f(16384.0));
    let cell = vec2i(floor(at));
    let share = at - floor(at);
    let top = mix(first(cell, is_color), first(cell + vec2i(1, 0), is_color), share.x);
    return mix(top, mix(first(cell + vec2i(0, 1), is_color), first(cell + 1, is_color), share.x), share.y);
}

fn row(index: u32) -> vec4f {
    return bitcast<vec4f>(frame_rows[record.first_row + index]);
}

fn over(front: vec4f, behind: vec4f) -> vec4f {
    return front + behind * (1.0 - front.a);
}

fn bounded(rgb: vec3f, alpha: f32) -> vec4f {
    return vec4f(clamp(rgb, vec3f(), vec3f(alpha)), alpha);
}

fn moved(pixel: vec2i, step: vec2f) -> vec2f {
    return vec2f(pixel) + vec2f(step.x, -step.y);
}

fn turn(a: vec2f, b: vec2f) -> f32 {
    return a.x * b.y - a.y * b.x;
}

fn placed(pixel: vec2i, front: vec4f) -> vec4f {
    if COLOR_INPUTS > 1 {
        return encode_srgb(over(front, load(color_1, pixel)));
    }
    return encode_srgb(front);
}

@fragment
fn place_nearest(covered: CoveredPixel) -> @location(0) vec4f {
    let pixel = covered_texel(covered);
    let size = select(textureDimensions(words_0), textureDimensions(color_0), COLOR_INPUTS > 0);
    return placed(pixel, first(vec2i((2 * vec2u(pixel) + 1) * size / (2 * record.size)), COLOR_INPUTS > 0));
}

@fragment
fn place_linear(covered: CoveredPixel) -> @location(0) vec4f {
    let pixel = covered_texel(covered);
    return placed(pixel, filtered((vec2f(pixel) + 0.5) * record.values[0].xy - 0.5, true));
}

@fragment
fn composite(covered: CoveredPixel) -> @location(0) vec4f {
    let pixel = covered_texel(covered);
    let alpha = load(color_1, pixel);
    let fluid = load(color_2, pixel);
    let alpha_is_nearer = floats(words_1, pixel).z < floats(words_0, pixel).z;
    let behind = over(select(alpha, fluid, alpha_is_nearer), load(color_0, pixel));
    return encode_srgb(over(select(fluid, alpha, alpha_is_nearer), behind));
}

@fragment
fn velocity(covered: CoveredPixel) -> @location(0) vec4u {
    let pixel = covered_texel(covered);
    let surface = textureLoad(words_0, pixel, 0);
    var start = 0u;
    var end = record.rows / 4;
    while end - start > 1 {
        let middle = (start + end) / 2;
        let id = frame_rows[record.first_row + 4 * middle];
        if id.x < surface.x || (id.x == surface.x && id.y <= surface.y) {
            start = middle;
        } else {
            end = middle;
        }
    }
    let now = vec4f(vec2f(pixel) + 0.5, bitcast<f32>(surface.z), 1.0);
    let was = vec2f(dot(now, row(4 * start + 1)), dot(now, row(4 * start + 2))) / max(dot(now, row(4 * start + 3)), 1e-6);
    let speed = clamp(vec2f(now.x - was.x, was.y - now.y), vec2f(-FASTEST), vec2f(FASTEST));
    return bitcast<vec4u>(vec4f(speed, now.z, 0.0));
}

@fragment
fn taa(covered: CoveredPixel) -> @location(0) vec4u {
    let pixel = covered_texel(covered);
    let color = load(color_0, pixel);
    var least = color;
    var most = color;
    var nearest = floats(words_1, pixel);
    for (var index = 0; index < 9; index++) {
        let neighbor = pixel + vec2i(index % 3, index / 3) - 1;
        let other = load(color_0, neighbor);
        let motion = floats(words_1, neighbor);
        least = min(least, other);
        most = max(most, other);
        nearest = select(nearest, motion, nearest.z < motion.z);
    }
    let history = filtered(moved(pixel, record.values[0].xy - nearest.xy), false);
    return bitcast<vec4u>(mix(clamp(history, least, most), color, record.values[0].z));
}

@fragment
fn motion_blur(covered: CoveredPixel) -> @location(0) vec4f {
    let pixel = covered_texel(covered);
    let reach = (floats(words_0, pixel).xy - record.values[0].xy) * record.values[0].z;
    if length(reach) < MIN_BLUR {
        return encode_srgb(load(color_0, pixel));
    }
    let step = reach * (MAX_BLUR / BLUR_TAPS / max(length(reach), MAX_BLUR));
    var sum = vec4f();
    for (var tap = -BLUR_TAPS; tap <= BLUR_TAPS; tap++) {
        sum += filtered(moved(pixel, step * f32(tap)), true);
    }
    return encode_srgb(sum / (2 * BLUR_TAPS + 1));
}

@fragment
fn grade(covered: CoveredPixel) -> @location(0) vec4f {
    let color = load(color_0, covered_texel(covered));
    return encode_srgb(bounded(color * mat3x4f(record.values[0], record.values[1], record.values[2]), color.a));
}

fn is_blocked(here: vec2f, towards: vec2f, first_edge: u32) -> bool {
    var blocked = false;
    for (var edge = first_edge; edge < record.rows; edge++) {
        let a = row(edge).xy - here;
        let b = row(edge).zw - here;
        let straddles = (turn(towards, a) < 0.0) != (turn(towards, b) < 0.0);
        blocked |= straddles && (turn(b - a, a) < 0.0) != (turn(b - a, a - towards) < 0.0);
    }
    return blocked;
}

@fragment
fn light(covered: CoveredPixel) -> @location(0) vec4f {
    let pixel = covered_texel(covered);
    let here = (vec2f(pixel) + 0.5) * record.values[1].xy;
    let color = load(color_0, pixel);
    let first_edge = 2 * u32(record.values[0].w);
    var total = record.values[0].rgb;
    for (var index = 0u; index < first_edge && color.a > 0.0; index += 2) {
        let source = row(index);
        let shine = row(index + 1);
        var towards = source.xy;
        var strength = 1.0;
        if source.z > 0.0 {
            towards -= here;
            let falloff = max(1.0 - length(towards) / source.z, 0.0);
            strength = falloff * falloff;
        }
        if !(shine.a > 0.0 && strength > 0.0 && is_blocked(here, towards, first_edge)) {
            total += strength * shine.rgb;
        }
    }
    return encode_srgb(over(bounded(color.rgb * total, color.a), load(color_1, pixel)));
}

@fragment
fn distance_field(covered: CoveredPixel) -> @location(0) vec4u {
    let here = (vec2f(covered_texel(covered)) + 0.5) * record.values[1].xy;
    var nearest = FARTHEST;
    var winding = 0;
    for (var index = 0u; index < record.rows; index++) {
        let edge = row(index);
        let along = edge.zw - edge.xy;
        let from_a = here - edge.xy;
        nearest = min(nearest, length(from_a - along * saturate(dot(from_a, along) / max(dot(along, along), 1e-12))));
        if (here.y < edge.y) != (here.y < edge.w) {
            winding += select(-i32(turn(along, from_a) < 0.0), i32(turn(along, from_a) > 0.0), here.y < edge.w);
        }
    }
    return vec4u(bitcast<u32>(select(nearest, -nearest, winding > 0)), 0u, 0u, 0u);
}
