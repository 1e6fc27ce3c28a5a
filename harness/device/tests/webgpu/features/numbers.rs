//! Numbers of 16 and 64 bits. Each operation is held to Rust's, on the edges of its types.

use viewproof_device::{FindingKind, TestGpu};
use viewproof_reference::private::debug::{Invocation, Textures};
use wgpu::{BindingResource, TextureFormat, TextureUsages};

use super::{SIZE, programs, texels};
use crate::history::before_the_pass;
use crate::support::{Bench, Drawing, FAST, PLAIN, Target, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = programs![
        integers_of_64_bits: SHADER_INT64 => Judged,
        integers_of_16_bits: SHADER_I16 | SHADER_INT64 => Judged,
        floats_of_64_bits: SHADER_F64 | SHADER_INT64 => Unjudged,
        wide_and_short_numbers_lie_where_wgsl_puts_them: SHADER_INT64 | SHADER_I16 => Judged,
        a_wide_varying_is_flat: SHADER_INT64 => Judged,
        wide_atomics_carry: SHADER_INT64 | SHADER_INT64_ATOMIC_ALL_OPS => Unjudged,
        a_wide_texel_keeps_the_greatest: SHADER_INT64 | TEXTURE_INT64_ATOMIC => Unjudged,
        subgroups_combine_wide_numbers: SHADER_INT64 | SUBGROUP => Unjudged,
    ];
    trials.extend(alone![
        long_runs_of_wide_operations_are_exact,
        what_drivers_lack_or_leave_open,
        a_trace_shows_whole_numbers,
        an_undefined_value_is_followed_through_wide_arithmetic,
        a_wide_vertex_input_is_refused,
    ]);
    trials
}

since_31! { const ENABLE_F64: &str = "enable wgpu_f64;"; }
until_30! { const ENABLE_F64: &str = ""; }
const ENABLE_I16: &str = "enable wgpu_int16;";

#[rustfmt::skip]
const INTEGERS: [u64; 10] = [
    0, 1, 7, 0x8000, 0xffff_ffff, 1 << 32, 0x1234_5678_9abc_def1, i64::MAX as u64, 1 << 63, u64::MAX,
];
const FLOATS: [f64; 7] = [0.1, -2.5, 1.0 + f64::EPSILON, 3.5, 1e15 + 0.5, -7e-9, 16_777_217.0];

/// An expression that gives a `u64`, and the same in Rust.
type Case<T> = (&'static str, fn(T, T) -> u64);

/// Holds each case to Rust on each pair of values. `lets` names what the cases use, from the bits `a` and `b`.
fn check<T: bytemuck::Pod + std::fmt::Debug>(
    bench: &Bench,
    head: &str,
    lets: &str,
    values: &[T],
    cases: &[Case<T>],
) -> Vec<u32> {
    let pairs = Vec::from_iter(values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])));
    let count = cases.len();
    let store = |(index, (expression, _)): (usize, &Case<T>)| {
        format!("results[{count} * i + {index}] = {expression};\n")
    };
    let text = format!(
        "{head} @group(0) @binding(0) var<storage, read_write> results: array<u64>;
        @group(0) @binding(1) var<storage> pairs: array<vec2<u64>>;
        @compute @workgroup_size({}) fn main(@builtin(local_invocation_index) i: u32) {{
            let a = pairs[i].x; let b = pairs[i].y; {lets}
            {}
        }}",
        pairs.len(),
        String::from_iter(cases.iter().enumerate().map(store))
    );
    // The scope keeps wgpu from a panic that would not say which line it refuses.
    let scope = bench.device.push_error_scope(wgpu::ErrorFilter::Validation);
    let module = bench.wgsl(&text);
    assert!(
        pollster::block_on(scope.pop()).is_none(),
        "{:?}",
        pollster::block_on(module.get_compilation_info())
    );
    let pipeline = bench.pipeline(&module, None, &[]);
    let zeros = vec![0; 2 * count * pairs.len()];
    let words = bench.dispatch(&pipeline, [1; 3], &zeros, &[bench.buffer(&pairs).as_entire_binding()]);
    for (&[a, b], found) in pairs.iter().zip(bytemuck::pod_collect_to_vec::<_, u64>(&words).chunks(count)) {
        for ((expression, wanted), &found) in cases.iter().zip(found) {
            assert_eq!(found, wanted(a, b), "{expression} of {a:x?} and {b:x?}");
        }
    }
    words
}

fn integers_of_64_bits(bench: &Bench) -> Vec<u32> {
    let cases: &[Case<u64>] = &[
        ("a + b", u64::wrapping_add),
        ("a - b", u64::wrapping_sub),
        ("a * b", u64::wrapping_mul),
        ("a / b", |a, b| a.checked_div(b).unwrap_or(a)),
        ("a % b", |a, b| a.checked_rem(b).unwrap_or(0)),
        ("u64(x / y)", |a, b| (a as i64).checked_div(b as i64).map_or(a, |n| n as u64)),
        ("u64(x % y)", |a, b| (a as i64).checked_rem(b as i64).unwrap_or(0) as u64),
        ("u64(-x)", |a, _| a.wrapping_neg()),
        ("~a ^ (a & b | 0x100000002lu)", |a, b| !a ^ (a & b | 0x1_0000_0002)),
        ("a << (u32(b) % 64)", |a, b| a << (b % 64)),
        ("a >> (u32(b) % 64)", |a, b| a >> (b % 64)),
        ("u64(x >> (u32(b) % 64))", |a, b| (a as i64 >> (b % 64)) as u64),
        ("u64(a < b) + 2 * u64(x < y) + 4 * u64(a == b) + 8 * u64(x >= y)", |a, b| {
            u64::from(a < b) + 4 * u64::from(a == b) + if (a as i64) < b as i64 { 2 } else { 8 }
        }),
        ("min(a, b) ^ u64(max(x, y))", |a, b| a.min(b) ^ (a as i64).max(b as i64) as u64),
        ("u64(abs(x)) + u64(clamp(y, -5li, 1li << 40))", |a, b| {
            (a as i64).unsigned_abs().wrapping_add((b as i64).clamp(-5, 1 << 40) as u64)
        }),
        ("u64(i64(i32(x))) ^ u64(u32(b))", |a, b| a as i32 as u64 ^ u64::from(b as u32)),
        ("u64(bool(a))", |a, _| u64::from(a != 0)),
        ("dot(vec2(a, b).yx, vec2(3lu, 5lu))", |a, b| b.wrapping_mul(3).wrapping_add(a.wrapping_mul(5))),
        ("select(vec2(a), vec2(b), vec2((a < b), (a > b)))[i % 1 + 1]", u64::min),
        ("array(a, b, 9lu)[u32(a % 3)]", |a, b| [a, b, 9][(a % 3) as usize]),
    ];
    check(bench, "", "let x = i64(a); let y = i64(b);", &INTEGERS, cases)
}

/// Most operations keep a run going. The last few end it, or read one half of a number.
const STEPS: [Case<u64>; 11] = [
    ("A + B", u64::wrapping_add),
    ("A - B", u64::wrapping_sub),
    ("A * B", u64::wrapping_mul),
    ("max(A, B) + 1", |a, b| a.max(b).wrapping_add(1)),
    ("(A >> 7) + B", |a, b| (a >> 7).wrapping_add(b)),
    ("A * 0x9e3779b97f4a7c15lu - B", |a, b| a.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_sub(b)),
    ("(A >> 29) ^ B", |a, b| (a >> 29) ^ b),
    ("u64(u32(A)) + B", |a, b| u64::from(a as u32).wrapping_add(b)),
    ("B >> u32(A)", |a, b| b.wrapping_shr(a as u32)),
    ("u64(u32(A + B) ^ u32(A) ^ u32(B)) + A", |a, b| {
        ((a.wrapping_add(b) ^ a ^ b) & 0xffff_ffff).wrapping_add(a)
    }),
    ("select(A, B, A > B) + 3", |a, b| a.min(b).wrapping_add(3)),
];

fn long_runs_of_wide_operations_are_exact() {
    let bench = Bench::on(TestGpu::reference());
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let kinds = if seed % 2 == 0 { STEPS.len() } else { 7 };
        let steps = Vec::from_iter((2..50usize).map(|index| {
            (STEPS[random.usize(..kinds)], index - 1, random.usize(index.saturating_sub(6)..index))
        }));
        let lets = steps.iter().map(|((text, _), a, b)| {
            format!(
                "let v{} = {};",
                a + 1,
                text.replace('A', &format!("v{a}")).replace('B', &format!("v{b}"))
            )
        });
        let shown = random.usize(2..49);
        let module = bench.wgsl(&format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<vec2<u64>>;
            @compute @workgroup_size(100) fn main(@builtin(local_invocation_index) i: u32) {{
                let v0 = data[i].x; let v1 = data[i].y; {} data[i] = vec2(v{shown}, v49);
            }}",
            String::from_iter(lets)
        ));
        let given = Vec::from_iter((0..100).map(|_| [random.u64(..), random.u64(..)]));
        let wanted = given.iter().map(|pair| {
            let mut values = pair.to_vec();
            for &((_, step), a, b) in &steps {
                values.push(step(values[a], values[b]));
            }
            [values[shown], values[49]]
        });
        let found =
            bench.dispatch(&bench.pipeline(&module, None, &[]), [1; 3], bytemuck::cast_slice(&given), &[]);
        assert_eq!(found, bytemuck::cast_slice::<_, u32>(&Vec::from_iter(wanted)), "seed {seed}");
    }
}

/// On Vulkan, naga fills a signed number with zeros if it becomes a wider unsigned one. So those cases go by way of `i64`.
const SHORTS: &str = "let p = u16(a); let q = u16(b); let x = i16(a); let y = i16(b);";

fn integers_of_16_bits(bench: &Bench) -> Vec<u32> {
    let cases: &[Case<u64>] = &[
        ("u64(p + q)", |a, b| (a as u16).wrapping_add(b as u16).into()),
        ("u64(i64(x * y - x))", |a, b| (a as i16).wrapping_mul(b as i16).wrapping_sub(a as i16) as u64),
        ("u64(i64(x / y))", |a, b| (a as i16).checked_div(b as i16).unwrap_or(a as i16) as u64),
        ("u64(p % q)", |a, b| (a as u16).checked_rem(b as u16).unwrap_or(0).into()),
        ("u64(~p)", |a, _| (!(a as u16)).into()),
        ("u64(i64(abs(x)))", |a, _| (a as i16).wrapping_abs() as u64),
        ("u64(p << (u32(b) % 16))", |a, b| ((a as u16) << (b % 16)).into()),
        ("u64(i64(x >> (u32(b) % 16)))", |a, b| (a as i16 >> (b % 16)) as u64),
        ("u64(x < y) + 2 * u64(p < q)", |a, b| {
            u64::from((a as i16) < b as i16) + 2 * u64::from((a as u16) < b as u16)
        }),
        ("u64(bitcast<u16>(min(x, y)))", |a, b| ((a as i16).min(b as i16) as u16).into()),
    ];
    check(bench, ENABLE_I16, SHORTS, &INTEGERS, cases)
}

const DOUBLES: &str = "let x = bitcast<f64>(a); let y = bitcast<f64>(b);";

fn floats_of_64_bits(bench: &Bench) -> Vec<u32> {
    let cases: &[Case<f64>] = &[
        ("bitcast<u64>(x + y)", |x, y| (x + y).to_bits()),
        ("bitcast<u64>(-x * y)", |x, y| (-x * y).to_bits()),
        ("bitcast<u64>(x / y)", |x, y| (x / y).to_bits()),
        ("bitcast<u64>(sqrt(abs(x)))", |x, _| x.abs().sqrt().to_bits()),
        ("bitcast<u64>(floor(x) + max(y, 0.3lf))", |x, y| (x.floor() + y.max(0.3)).to_bits()),
        ("bitcast<u64>(step(x, y))", |x, y| f64::from(x <= y).to_bits()),
        ("u64(x < y)", |x, y| u64::from(x < y)),
        ("u64(bitcast<u32>(f32(x)))", |x, _| (x as f32).to_bits().into()),
        ("bitcast<u64>(f64(bitcast<f32>(u32(a >> 32))))", |x, _| {
            f64::from(f32::from_bits((x.to_bits() >> 32) as u32)).to_bits()
        }),
        ("u64(i64(x))", |x, _| x as i64 as u64),
        ("u64(i64(i32(x)))", |x, _| x as i32 as u64),
        ("bitcast<u64>(f64(i64(y)) + f64(i32(x)) + 0.5)", |x, y| {
            (y as i64 as f64 + f64::from(x as i32) + 0.5).to_bits()
        }),
        ("bitcast<u64>((mat2x2(x, 0, 0, y) * vec2(2.0lf, 4.0lf)).y)", |_, y| (4.0 * y).to_bits()),
    ];
    check(bench, ENABLE_F64, DOUBLES, &FLOATS, cases)
}

/// Vulkan has most of these only for 32 bits, or lets them round either way.
fn what_drivers_lack_or_leave_open() {
    let wide: &[Case<u64>] = &[
        ("countOneBits(a) + 100 * countLeadingZeros(a) + 10000 * countTrailingZeros(a)", |a, _| {
            (a.count_ones() + 100 * a.leading_zeros() + 10000 * a.trailing_zeros()).into()
        }),
        ("reverseBits(a)", |a, _| a.reverse_bits()),
        ("firstLeadingBit(a)", |a, _| a.checked_ilog2().map_or(u64::MAX, u64::from)),
        ("u64(extractBits(i64(a), 28, 8))", |a, _| (a >> 28) as i8 as u64),
        ("u64(extractBits(i64(a), 56, 20 + i % 1))", |a, _| (a >> 56) as i8 as u64),
        ("insertBits(a, b, 28, 8)", |a, b| a & !(0xff << 28) | (b & 0xff) << 28),
        ("a << u32(b)", |a, b| a.wrapping_shl(b as u32)),
        ("u64(bitcast<u32>(f32(a)) ^ bitcast<u32>(f32(i64(b))))", |a, b| {
            ((a as f32).to_bits() ^ (b as i64 as f32).to_bits()).into()
        }),
        ("u64(f32(a) * 4)", |a, _| ((a as f32 * 4.0) as u64).min(u64::MAX << 40)),
    ];
    let short: &[Case<u64>] = &[
        (
            "u64(countOneBits(x)) + 100 * u64(countLeadingZeros(x)) + 10000 * u64(countTrailingZeros(x))",
            |a, _| {
                let x = a as i16;
                (x.count_ones() + 100 * x.leading_zeros() + 10000 * x.trailing_zeros()).into()
            },
        ),
        ("u64(reverseBits(x))", |a, _| (a as i16).reverse_bits() as u64),
        ("u64(extractBits(x, 8, 20 + i % 1))", |a, _| (a >> 8) as i8 as u64),
        ("u64(p << u32(b))", |a, b| (a as u16).wrapping_shl(b as u32).into()),
        ("u64(i16(f32(x) * 3))", |a, _| (a as i16).saturating_mul(3) as u64),
    ];
    let floats: &[Case<f64>] = &[
        ("bitcast<u64>(ldexp(frexp(x).fract, i32(frexp(x).exp) - 70))", |x, _| libm::ldexp(x, -70).to_bits()),
        ("bitcast<u64>(length(vec2(x, y)))", |x, y| (x * x + y * y).sqrt().to_bits()),
    ];
    for bench in [&*FAST, &*PLAIN] {
        check(bench, "", "", &INTEGERS, wide);
        check(bench, ENABLE_I16, SHORTS, &INTEGERS, short);
        check(bench, ENABLE_F64, DOUBLES, &FLOATS, floats);
    }
}

const MIXED: &str = "enable wgpu_int16;
struct Mixed { first: i16, second: u16, wide: vec3<i64>, last: array<i16, 2> }
@group(0) @binding(0) var<storage, read_write> mixed: Mixed;
var<workgroup> passed: array<i64, 3>;
@compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32) {
    var copy = mixed;
    let sum = copy.wide[i + 2] + i64(copy.first);
    passed[i + 1] = sum;
    workgroupBarrier();
    mixed.wide.y = passed[1];
    mixed.second = copy.second + u16(2);
    mixed.last[i + 1] = copy.first;
}";

fn wide_and_short_numbers_lie_where_wgsl_puts_them(bench: &Bench) -> Vec<u32> {
    let mut words = [0; 24];
    words[0] = 0xffff_fffe;
    words[13] = 5;
    words[14] = 0x1111_2222;
    let found = bench.dispatch(&bench.pipeline(&bench.wgsl(MIXED), None, &[]), [1; 3], &words, &[]);
    words[0] = 0x0001_fffe;
    [words[10], words[11]] = [0xffff_fffe, 4];
    words[14] = 0xfffe_2222;
    assert_eq!(found, words);
    found
}

fn a_trace_shows_whole_numbers() {
    let (player, pass) = before_the_pass(|bench| _ = wide_and_short_numbers_lie_where_wgsl_puts_them(bench));
    let invocation = Invocation::Compute { dispatch: 0, global_id: [0; 3] };
    let trace = format!("{:?}", player.executor().trace(&pass, invocation).expect("it runs").1);
    assert!(trace.contains("21474836478"), "{trace}");
    let fields =
        pass.with_call(0, |call| call.bound()[0].binding(Textures(&[])).fields).expect("it has a dispatch");
    let values = Vec::from_iter(fields.iter().map(|field| &*field.value));
    assert_eq!(values, ["-2", "65535", "(0, 0, 21474836480)", "8738", "4369"]);
}

fn a_wide_varying_is_flat(bench: &Bench) -> Vec<u32> {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) id: u64 }
    @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
        return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0.5, 1), 0x500000007lu + u64(corner));
    }
    @fragment fn main(in: Out) -> @location(0) u32 { return u32(in.id >> 28) + u32(in.id); }";
    let drawing = Drawing::to(TextureFormat::R32Uint);
    let target = Target::new(bench, &drawing, SIZE);
    target.pass(&drawing.build(bench, text), |pass| pass.draw(0..3, 0..1));
    let texels = texels(bench, &target.colors[0].0);
    assert_eq!(texels, [0x57; 1024]);
    texels
}

fn wide_atomics_carry(bench: &Bench) -> Vec<u32> {
    let text = "struct Totals { sum: atomic<u64>, most: atomic<u64>, least: atomic<i64>, claimed: atomic<u64>, wins: atomic<u64>, swapped: atomic<u64> }
    @group(0) @binding(0) var<storage, read_write> totals: Totals;
    @compute @workgroup_size(100) fn main(@builtin(global_invocation_id) id: vec3u) {
        let n = u64(id.x);
        atomicAdd(&totals.sum, 0xf0000001lu);
        atomicMax(&totals.most, (n % 7) << 32 | (200 - n));
        atomicMin(&totals.least, 5li - i64(n << 30));
        if atomicExchange(&totals.claimed, 3lu << 32) == 0 { atomicAdd(&totals.wins, 1lu); }
        // Only the first of these has both halves right.
        if id.x < 2 && atomicCompareExchangeWeak(&totals.swapped, n << 32, (n + 7) << 32 | 9).exchanged {
            atomicAdd(&totals.wins, 10lu);
        }
    }";
    let words = bench.dispatch(&bench.pipeline(&bench.wgsl(text), None, &[]), [2, 1, 1], &[0; 12], &[]);
    let wanted = [200 * 0xf000_0001, 6 << 32 | 194, 5 - (199 << 30), 3 << 32, 11, 7 << 32 | 9];
    assert_eq!(bytemuck::pod_collect_to_vec::<_, i64>(&words), wanted);
    words
}

fn a_wide_texel_keeps_the_greatest(bench: &Bench) -> Vec<u32> {
    let usage = TextureUsages::STORAGE_BINDING | TextureUsages::STORAGE_ATOMIC | TextureUsages::COPY_SRC;
    let shape = wgpu::TextureDescriptor { usage, ..bench.shape(TextureFormat::R64Uint, [2, 1, 1]) };
    let view = bench.device.create_texture(&shape).create_view(&Default::default());
    let run = |access: &str, body: &str| {
        let text = format!(
            "@group(0) @binding(1) var image: texture_storage_2d<r64uint, {access}>;
            @compute @workgroup_size(100) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
        );
        bench.run(&text, &[0; 4], &[BindingResource::TextureView(&view)])
    };
    run("atomic", "textureAtomicMax(image, vec2u(i % 2, 0), u64(i % 7) << 32 | u64(200 - i + data[0]));");
    let words = run(
        "read",
        "if i < 2 { let id = textureLoad(image, vec2u(i, 0)).x; data[2 * i] = u32(id); data[2 * i + 1] = u32(id >> 32); }",
    );
    assert_eq!(words, [194, 6, 187, 6]);
    words
}

fn subgroups_combine_wide_numbers(bench: &Bench) -> Vec<u32> {
    let text = "@diagnostic(off, subgroup_uniformity)
        @compute @workgroup_size(40) fn main(@builtin(local_invocation_index) i: u32) {
        if i % 3 == 0 { return; }
        let step = 0x80000001lu;
        data[i] = u32(subgroupAdd(step) == step * u64(subgroupAdd(1u)))
            + 2 * u32(subgroupExclusiveAdd(step) == step * u64(subgroupExclusiveAdd(1u)))
            + 4 * u32(subgroupMax(-1li - (i64(i) << 32)) == -1li - (i64(subgroupMin(i)) << 32));
    }";
    let data = bench.run(text, &[0; 40], &[]);
    assert_eq!(data, Vec::from_iter((0..40).map(|index| if index % 3 == 0 { 0 } else { 7 })));
    data
}

fn kinds_found(bench: &Bench) -> Vec<FindingKind> {
    bench.report().findings.iter().map(|finding| finding.kind).collect()
}

fn an_undefined_value_is_followed_through_wide_arithmetic() {
    let bench = Bench::on(TestGpu::reference());
    bench.gpu().check_portability(true);
    let text = "@compute @workgroup_size(1) fn main() { data[0] = u32(u64(data[data[1]]) * 3 >> 32); }";
    bench.run(text, &[0, 9], &[]);
    assert_eq!(kinds_found(&bench), [FindingKind::OutOfBounds]);
}

/// wgpu lets a 32-bit attribute feed it, with a result that no API defines.
fn a_wide_vertex_input_is_refused() {
    let bench = Bench::on(TestGpu::reference());
    let attributes = &wgpu::vertex_attr_array![0 => Uint32x4];
    let buffers =
        &[Some(wgpu::VertexBufferLayout { array_stride: 16, step_mode: Default::default(), attributes })];
    let text =
        "@vertex fn place(@location(0) at: vec4<u64>) -> @builtin(position) vec4f { return vec4f(at); }
        @fragment fn main() -> @location(0) vec4f { return vec4f(1); }";
    let drawing = Drawing { buffers, ..Drawing::default() };
    let vertices = bench.buffer(&[0u32; 12]);
    Target::new(&bench, &drawing, SIZE).pass(&drawing.build(&bench, text), |pass| {
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.draw(0..3, 0..1);
    });
    assert_eq!(kinds_found(&bench), [FindingKind::Unsupported]);
}
