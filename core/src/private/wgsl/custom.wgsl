// What follows a user's shader. It comes after it, so that the user's line numbers hold.

struct CustomRecord {
    size: vec4u,
    seconds: f32,
}

@group(0) @binding(0) var<uniform> custom_record: CustomRecord;
@group(1) @binding(0) var custom_input: texture_2d<f32>;

fn size() -> vec2i {
    return vec2i(custom_record.size.xy);
}

fn seconds() -> f32 {
    return custom_record.seconds;
}

fn source(pixel: vec2i) -> vec4f {
    return decode_srgb(textureLoad(custom_input, clamp(pixel, vec2i(), size() - 1), 0));
}

@fragment
fn custom_main(covered: CoveredPixel) -> @location(0) vec4f {
    return encode_srgb(effect(covered_texel(covered)));
}

// For the verdict, which bounds the encoding more tightly than its formula would.
@fragment
fn custom_linear(covered: CoveredPixel) -> @location(0) vec4f {
    return effect(covered_texel(covered));
}
