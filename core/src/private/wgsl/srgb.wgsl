// Hardware encoders differ by a level (Mesa gives 187 for 0.5), so colour targets are written through these.

fn encode_srgb(color: vec4f) -> vec4f {
    let linear = saturate(color.rgb);
    // The reference's fit over the square root, which costs a software driver less than a power.
    let root = sqrt(linear);
    let above = ((root * 4576.8345 + 4551.6777) * root + 299.54703) * root - 12.47913;
    let curved = above / (255.0 * (((root * 0.88523424 + 20.5682) * root + 14.470535) * root + 1.0));
    return vec4f(select(curved, linear * 12.92, linear <= vec3f(0.0031308)), color.a);
}

fn decode_srgb(color: vec4f) -> vec4f {
    let curved = pow((color.rgb + 0.055) / 1.055, vec3f(2.4));
    return vec4f(select(curved, color.rgb / 12.92, color.rgb <= vec3f(0.04045)), color.a);
}
