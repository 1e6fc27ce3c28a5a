// Hardware encoders differ by a level (Mesa gives 187 for 0.5), so colour targets are written through these.

fn encode_srgb(color: vec4f) -> vec4f {
    let linear = saturate(color.rgb);
    let curved = 1.055 * pow(max(linear, vec3f(0.003)), vec3f(1.0 / 2.4)) - 0.055;
    return vec4f(select(curved, linear * 12.92, linear <= vec3f(0.0031308)), color.a);
}

fn decode_srgb(color: vec4f) -> vec4f {
    let curved = pow((color.rgb + 0.055) / 1.055, vec3f(2.4));
    return vec4f(select(curved, color.rgb / 12.92, color.rgb <= vec3f(0.04045)), color.a);
}
