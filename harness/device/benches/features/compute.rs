//! Each group of builtins, and each kind of memory.

use wgpu::BindingResource;

use crate::bench::Bench;
use crate::{Row, SIDE, Work, row};

const INVOCATIONS: u32 = SIDE * SIDE;

/// Each is done sixteen times on `x: vec4f` or `n: vec4u`.
const BUILTINS: [(&str, &str); 16] = [
    ("arithmetic", "x = x * x.yzwx * 0.2 + x.zwxy * 0.3 + 0.1;"),
    ("division and roots", "x = sqrt(x) / (x.yzwx + 1) + inverseSqrt(x + 2);"),
    ("rounding", "x = fract(x * 3.1) + floor(x) * 0.1 + round(x) * 0.1 - trunc(x) * ceil(x) * 0.01;"),
    (
        "ranges",
        "x = mix(clamp(x, x.yyyy * 0.1, vec4f(1)), smoothstep(vec4f(0), vec4f(2), x), step(x, x.wxyz)) + 0.1;",
    ),
    (
        "geometry",
        "x = vec4f(reflect(normalize(x.xyz + 2), cross(x.yzw, x.zwx)), length(x)) * 0.1 + dot(x, x) * 0.01;",
    ),
    ("matrices", "x = mat4x4f(x, x.yzwx, x.zwxy, x.wxyz) * x * 0.1 + 0.2;"),
    ("exponentials", "x = exp2(-x) + log(x + 1) * 0.2;"),
    ("powers", "x = pow(x + 0.1, vec4f(0.45));"),
    ("sines", "x = sin(x) * cos(x.yzwx) + 1;"),
    ("inverse sines", "x = atan2(x, x.yzwx + 1) + acos(fract(x));"),
    ("hyperbolic", "x = tanh(x) + 0.3;"),
    ("conversions", "n = vec4u(x * 900) + vec4u(vec4i(x * -70)); x = fract(vec4f(n) * 0.001);"),
    ("shifts", "n = (n ^ (n.yzwx >> vec4u(15))) * 747796405 + (n << vec4u(3));"),
    ("integer division", "n = n * 747796405 + n.yzwx / 7 + n % (n.zwxy | vec4u(1));"),
    ("bits", "n = reverseBits(n) + countOneBits(n.yzwx) + firstLeadingBit(n) + extractBits(n, 3, 9);"),
    (
        "packing",
        "x = unpack4x8unorm(pack4x8unorm(x)) * 0.5 + unpack2x16float(pack2x16float(x.xy)).xyxy * 0.3;",
    ),
];

/// Each has its declarations, and then its body, which sets `data[i]`.
const MEMORY: [(&str, &str, &str); 11] = [
    ("a diverging loop", "", "var x = f32(i); for (var k = 0u; k < i % 29; k++) { x = x * 0.9 + 1; } data[i] = u32(x);"),
    (
        "a local array",
        "",
        "var all: array<vec4f, 32>; for (var k = 0u; k < 32; k++) { all[k] = vec4f(f32(i + k), f32(i), f32(k), 1); }
        var sum = vec4f(); for (var k = 0u; k < 32; k++) { sum = sum * 0.5 + all[31 - k]; } data[i] = u32(dot(sum, sum));",
    ),
    (
        "a local array, scattered",
        "",
        "var all: array<u32, 16>; for (var k = 0u; k < 16; k++) { all[(i * 7 + k * k) % 16] += k; } data[i] = all[i % 16];",
    ),
    (
        "workgroup",
        "var<workgroup> near: array<u32, 80>;",
        "near[local] = i; workgroupBarrier(); var sum = 0u; for (var k = 0u; k < 16; k++) { sum += near[local + k]; } data[i] = sum;",
    ),
    (
        "a workgroup's sum",
        "var<workgroup> sums: array<u32, 64>;",
        "sums[local] = i; for (var k = 32u; k > 0; k /= 2) { workgroupBarrier(); if local < k { sums[local] += sums[local + k]; } }
        workgroupBarrier(); data[i] = sums[0];",
    ),
    ("storage, read and written", "", "data[i] = data[i] * 3 + 1;"),
    ("storage, in order", "", "data[i] = source[i].x + source[i].y + source[i].z + source[i].w;"),
    ("storage, scattered", "", "data[i] = source[i * 4099 % 262144].x;"),
    ("storage, the same for all", "", "var sum = vec4u(i); for (var k = 0u; k < 16; k++) { sum = sum * 3 + source[k]; } data[i] = sum.x ^ sum.y ^ sum.z ^ sum.w;"),
    ("atomics", "@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>>;", "data[i] = atomicAdd(&counts[i % 251], 1);"),
    (
        "workgroup atomics",
        "var<workgroup> counts: array<atomic<u32>, 8>;",
        "atomicAdd(&counts[i % 8], i); workgroupBarrier(); data[i] = atomicLoad(&counts[local % 8]);",
    ),
];

pub fn dispatch<'a>(
    bench: &'a Bench,
    text: &str,
    resources: &[BindingResource<'_>],
    [x, y]: [u32; 2],
) -> Work<'a> {
    let pipeline = bench.pipeline(&bench.wgsl(text), None, &[]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), resources);
    Box::new(move || {
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(x, y, 1);
        })
    })
}

fn kernel<'a>(bench: &'a Bench, declarations: &str, body: &str) -> Work<'a> {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @group(0) @binding(1) var<storage> source: array<vec4u>;
        {declarations}
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32) {{
            _ = &source;
            let i = id.x;
            {body}
        }}"
    );
    let buffers = [INVOCATIONS, 4 * INVOCATIONS, 256].map(|words| bench.buffer(&Vec::from_iter(0..words)));
    let count = 2 + usize::from(declarations.contains("@binding(2)"));
    dispatch(
        bench,
        &text,
        &buffers.each_ref().map(wgpu::Buffer::as_entire_binding)[..count],
        [INVOCATIONS / 64, 1],
    )
}

pub fn rows() -> Vec<Row> {
    let builtins = BUILTINS.map(|(name, statement)| {
        let body = format!(
            "var n = i * vec4u(1, 3, 5, 7); var x = fract(vec4f(n) * 0.001); {} data[i] = dot(n + bitcast<vec4u>(x), vec4u(1));",
            statement.repeat(16)
        );
        row(format!("builtins: {name}"), move |bench| kernel(bench, "", &body))
    });
    let memory = MEMORY.map(|(name, declarations, body)| {
        row(format!("memory: {name}"), |bench| kernel(bench, declarations, body))
    });
    builtins.into_iter().chain(memory).collect()
}
