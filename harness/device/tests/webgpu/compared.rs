//! A judged value is first compared with the reference's own. That confirms most, and lets no fault through.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use viewproof_device::judging::Driver;
use viewproof_device::{PassReport, TestGpu};
use viewproof_reference::private::command::{Command, Output};
use wgpu::{CompareFunction, TextureFormat};

use super::faults::miscompiling;
use crate::support::{Bench, COVER, Drawing, Target, alone, on_adapters};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    type Test = fn(wgpu::Adapter);
    let tests: [(&str, Test); 4] = [
        ("a_pass_after_a_prepass_is_tight", a_pass_after_a_prepass_is_tight),
        ("a_large_buffer_is_read_only_where_it_may_change", a_large_buffer_is_read_only_where_it_may_change),
        ("a_stray_write_to_a_large_buffer_is_found", a_stray_write_to_a_large_buffer_is_found),
        ("what_overflows_inside_a_builtin_has_no_bound", what_overflows_inside_a_builtin_has_no_bound),
    ];
    let mut trials = alone![
        each_value_has_one_class,
        a_fault_in_a_wide_range_lowers_the_tight_share,
        one_level_too_many_is_wrong,
        one_level_too_many_is_wrong_in_a_large_dispatch,
        a_pixel_that_is_drawn_as_it_was_counts,
    ];
    trials.extend(tests.into_iter().flat_map(|(name, test)| on_adapters(&format!("compared::{name}"), test)));
    trials
}

pub(super) fn last(bench: &Bench, label: &str) -> PassReport {
    bench.report().passes.into_iter().rfind(|pass| pass.label == label).expect("it has run")
}

fn reference() -> wgpu::Adapter {
    TestGpu::reference().adapter()
}

fn each_value_has_one_class() {
    // The sine of a huge angle may be anything from −1 to 1, and the root of a negative number has no bound.
    let text = "@group(0) @binding(1) var<storage, read_write> results: array<f32>;
        @compute @workgroup_size(1) fn main() {
            let one = f32(data[0]);
            let any = sin(1e9 * one);
            results[0] = 3 * one;
            results[1] = 0.5 + any / 1000;
            results[2] = any;
            results[3] = sqrt(-one);
            results[4] = one;
        }";
    let faults = "results[1] = 0.5; results[2] = -sign(any); results[3] = 7; results[4] = 2;";
    let bench = miscompiling(&reference(), "results[4] = one;", faults);
    let counts = |bench: &Bench| {
        bench.run(text, &[1], &[bench.buffer(&[9f32; 5]).as_entire_binding()]);
        let pass = last(bench, "work");
        [pass.written, pass.tight, pass.confirmed, pass.narrow, pass.wide, pass.unjudged, pass.wrong]
    };
    assert_eq!(counts(&bench), [5, 2, 2, 0, 1, 1, 1]);
    assert_eq!(counts(&bench.bounding_every_value()), [5, 2, 0, 2, 1, 1, 1]);
}

fn a_fault_in_a_wide_range_lowers_the_tight_share() {
    let text = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            return vec4f(0.5 + sin(1e7 * (at.x + 64 * at.y)) / 4);
        }}"
    );
    let share = |bench: Bench| {
        Drawing::default().draw::<u8>(&bench, [64, 64], &text, |pass| pass.draw(0..3, 0..1));
        bench.report().assert_clean();
        last(&bench, "drawing").tight_share()
    };
    assert_eq!(share(Bench::on(TestGpu::judged(reference()))), Some(1.0));
    assert!(share(miscompiling(&reference(), "0.5 + sin", "0.5 - sin")) < Some(0.1));
}

/// A bias shows in the spot checks, after which every pixel is bounded. A lone pixel is itself a spot check.
fn one_level_too_many_is_wrong() {
    let text = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            return vec4f((floor(at.x) + 0) / 255);
        }}"
    );
    for (fault, wrong) in [("+ 1)", 128 * 128), ("+ f32(all(at.xy == vec2(77.5, 91.5))))", 1)] {
        let bench = miscompiling(&reference(), "+ 0)", fault);
        Drawing::default().draw::<u8>(&bench, [128, 128], &text, |pass| pass.draw(0..3, 0..1));
        assert_eq!(last(&bench, "drawing").wrong, wrong);
    }
}

fn one_level_too_many_is_wrong_in_a_large_dispatch() {
    const COUNT: u32 = 1 << 16;
    // The second layout is not one in which the workgroup that writes a word is found at once.
    for place in ["id.x", "id.x * 4099 % 65536"] {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> results: array<f32>;
            @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
                results[{place}] = (f32(id.x) + 1) * 1.0;
            }}"
        );
        for (fault, wrong) in
            [("* 1.0;", 0), ("* 1.0001;", COUNT), ("* select(1, 1.0001, id.x == 40000);", 1)]
        {
            let bench = miscompiling(&reference(), "* 1.0;", fault);
            let pipeline = bench.pipeline(&bench.wgsl(&text), None, &[]);
            bench.dispatch(&pipeline, [COUNT / 64, 1, 1], &vec![0; COUNT as usize], &[]);
            let pass = last(&bench, "work");
            assert_eq!([pass.written, pass.wrong], [COUNT, wrong].map(u64::from));
        }
    }
}

fn a_pixel_that_is_drawn_as_it_was_counts() {
    let bench = Bench::on(TestGpu::judged(reference()));
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(0); }}");
    Drawing::default().draw::<u8>(&bench, [64, 8], &text, |pass| {
        pass.set_scissor_rect(2, 1, 10, 3);
        pass.draw(0..3, 0..2);
    });
    assert_eq!(last(&bench, "drawing").confirmed, 30);
}

/// Three sloping triangles that cross, in perspective.
const CROSSING: &str = "struct Out { @builtin(position) @invariant at: vec4f, @location(0) color: vec4f }
    @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
        let turn = 2.1 * f32(corner % 3) + 0.7 * f32(corner / 3);
        let depth = 0.2 + 0.23 * f32((corner + corner / 3) % 3) + 0.011 * f32(corner);
        return Out(vec4f(0.93 * cos(turn), 0.91 * sin(turn), depth, 1) * (1 + depth), vec4f(f32(corner) / 9, depth, 1, 1));
    }
    @fragment fn main(in: Out) -> @location(0) vec4f { return in.color * 1.0; }";

fn draw_after_a_prepass(bench: &Bench, compare: CompareFunction, writes_depth: bool) -> PassReport {
    let mut prepass = Drawing::default().with_depth(TextureFormat::Depth32Float, CompareFunction::Less);
    let mut forward = Drawing::default().with_depth(TextureFormat::Depth32Float, compare);
    prepass.targets[0].as_mut().expect("it has one").write_mask = wgpu::ColorWrites::empty();
    forward.depth_stencil.as_mut().expect("it has one").depth_write_enabled = Some(writes_depth);
    let mut target = Target::new(bench, &forward, [160, 120]);
    target.pass(&prepass.build(bench, CROSSING), |pass| pass.draw(0..9, 0..1));
    target.label = "forward";
    target.loads = true;
    target.pass(&forward.build(bench, CROSSING), |pass| pass.draw(0..9, 0..1));
    last(bench, "forward")
}

fn a_pass_after_a_prepass_is_tight(adapter: wgpu::Adapter) {
    for (compare, writes_depth) in [(CompareFunction::Equal, false), (CompareFunction::LessEqual, true)] {
        let pass = draw_after_a_prepass(&Bench::on(TestGpu::judged(adapter.clone())), compare, writes_depth);
        assert!(pass.wrong == 0 && pass.written > 5000 && pass.tight_share() > Some(0.9), "{pass}");
        let dimmed = draw_after_a_prepass(&miscompiling(&adapter, "* 1.0;", "* 0.5;"), compare, writes_depth);
        assert!(dimmed.tight_share() < Some(0.1), "{dimmed}");
    }
}

/// Counts the words that are read back.
struct Counting(Box<dyn Driver>, Arc<AtomicUsize>);

impl Driver for Counting {
    fn run(&mut self, command: &Command) -> Result<(), String> {
        self.0.run(command)
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        let words = self.0.read(output)?;
        self.1.fetch_add(words.as_ref().map_or(0, Vec::len), Relaxed);
        Ok(words)
    }
}

const LARGE_WORDS: usize = 1 << 20;

/// Adds to a few words at two places, after an upload to one of them each time.
fn add_to_a_large_buffer(bench: &Bench, dispatches: u32) -> wgpu::Buffer {
    let module = bench.wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            data[id.x % 64 + id.x / 64 * 700000] += id.x + 1;
        }",
    );
    let pipeline = bench.pipeline(&module, None, &[]);
    let data = bench.buffer(&vec![0u32; LARGE_WORDS]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[data.as_entire_binding()]);
    for number in 0..dispatches {
        bench.queue.write_buffer(&data, 4 * 700_000, &number.to_le_bytes());
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(2, 1, 1);
        });
    }
    data
}

fn a_large_buffer_is_read_only_where_it_may_change(adapter: wgpu::Adapter) {
    let words = Arc::new(AtomicUsize::new(0));
    let counted = words.clone();
    let gpu = TestGpu::judged_through(adapter, move |driver| Box::new(Counting(driver, counted.clone())));
    let bench = Bench::on(gpu);
    let data = add_to_a_large_buffer(&bench, 10);
    assert!(words.load(Relaxed) < LARGE_WORDS / 2);
    let report = bench.report();
    report.assert_tight(1.0);
    assert_eq!(report.total.written, 1280);
    let data = bench.read::<u32>(&data);
    assert_eq!([data[63], data[700_000]], [640, 9 + 65]);
}

fn a_stray_write_to_a_large_buffer_is_found(adapter: wgpu::Adapter) {
    let stray = || miscompiling(&adapter, "id.x + 1;", "id.x + 1; data[300000] = 5;");
    let wanted = "first at byte 1200000 of a buffer: got 5, but nothing writes there";
    let bench = stray();
    add_to_a_large_buffer(&bench, 1);
    assert!(bench.report().to_string().contains(wanted), "{}", bench.report());
    drop(bench);

    let Bench { gpu, device, queue } = stray();
    add_to_a_large_buffer(&Bench { gpu: None, device, queue }, 1);
    let report = gpu.expect("it is a test device").report();
    assert!(report.to_string().contains(wanted), "{report}");
}

fn what_overflows_inside_a_builtin_has_no_bound(adapter: wgpu::Adapter) {
    let has_halves = adapter.features().contains(wgpu::Features::SHADER_F16);
    let bench = Bench::bounding(adapter);
    let counts = |expression: &str, x: f32| {
        let text = format!(
            "{} @group(0) @binding(1) var<storage, read_write> result: f32;
            @compute @workgroup_size(1) fn main() {{ let x = bitcast<f32>(data[0]); result = f32({expression}); }}",
            if has_halves { "enable f16;" } else { "" }
        );
        bench.run(&text, &[x.to_bits()], &[bench.buffer(&[-1f32]).as_entire_binding()]);
        let pass = last(&bench, "work");
        [pass.wrong, pass.unjudged]
    };
    // These squares are flushed, and the second only just.
    assert_eq!(counts("length(x)", 1e-30), [0, 0]);
    assert_eq!(counts("length(x)", 6.5e-20), [0, 0]);
    let halves = [
        ("length(vec2h(f16(x), f16(x)))", 300.0),
        ("distance(f16(x), -f16(x))", 300.0),
        ("normalize(vec3h(f16(x), 1, 1)).x", 300.0),
        ("dot(vec2h(f16(x)), vec2h(100, -100))", 1000.0),
        ("(mat2x2h(100, 0, -100, 0) * vec2h(f16(x))).x", 1000.0),
        ("f16(x) % 0.01h", 1000.0),
        ("mix(-f16(x), f16(x), 0.75h)", 40000.0),
        ("mix(-10h, -10h, f16(x))", 40000.0),
        ("smoothstep(-f16(x), f16(x), 0.5h)", 40000.0),
        ("tanh(f16(x))", 20.0),
        ("asinh(f16(x))", 300.0),
    ];
    for (expression, large) in
        [("length(x)", 1e20)].into_iter().chain(halves.into_iter().filter(|_| has_halves))
    {
        assert_eq!(counts(expression, large), [0, 1], "{expression}");
        assert_eq!(counts(expression, 1.255), [0, 0], "{expression}");
    }
}
