@group(0) @binding(0) var atlas: texture_2d<f32>;
@group(0) @binding(1) var smooth_filter: sampler;

struct Panel {
    @builtin(position) at: vec4f,
    @location(0) uv: vec2f,
    @location(1) color: vec4f,
}

@vertex
fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) panel: u32) -> Panel {
    let uv = vec2f(array(vec2(0, 0), vec2(1, 0), vec2(0, 1), vec2(0, 1), vec2(1, 0), vec2(1, 1))[corner]);
    let dice = vec4f((vec4(panel) * vec4(37, 59, 23, 71) + 11) % 101) / 101;
    let size = 0.12 + 0.4 * dice.zw;
    return Panel(vec4f(dice.xy * (2 - size) - 1 + uv * size, 0, 1), uv, vec4f(0.3 + 0.6 * dice.wxz, 0.4 + 0.5 * dice.y));
}

@fragment
fn paint(panel: Panel) -> @location(0) vec4f {
    let past_the_corner = length(max(abs(panel.uv - 0.5) - 0.42, vec2f()));
    let alpha = panel.color.a * (1 - smoothstep(0.07, 0.08, past_the_corner));
    return vec4f(textureSample(atlas, smooth_filter, panel.uv).rgb * panel.color.rgb * alpha, alpha);
}
