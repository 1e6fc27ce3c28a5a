//! A capture runs again to the same bytes, keeps a bounded window, and is refused if it is damaged.

use std::io::{Read, Write};
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::Value;
use viewproof_device::capture::{Capture, Player, Step};
use viewproof_device::{TestGpu, random, read_capture};
use viewproof_reference::private::command::Output;
use viewproof_reference::private::resource::TextureView;

use crate::programs;
use crate::stored::stored;
use crate::support::{Bench, Drawing, Target, alone, for_all, on_adapters, only_on_wgpu31};

/// The line that names the file, the format, and two lengths.
const HEADER: usize = 19 + 4 + 16;
const ADD_ONE: &str = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(1) fn main() { data[0] += 1; }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![
        random_programs_run_again_to_the_same_bytes_and_costs,
        a_player_goes_back_and_forth,
        the_window_is_bounded_and_starts_from_what_memory_held,
        a_picture_keeps_its_own_moment,
        a_short_copy_an_empty_write_and_a_padded_struct_are_kept,
        damage_is_named,
        what_would_exhaust_the_stack_or_the_heap_is_refused,
        no_change_to_its_commands_makes_the_reader_or_the_player_panic,
        a_stored_capture_draws_what_it_did,
    ];
    let judged = on_adapters("captures::a_capture_is_judged_on_an_adapter", a_capture_is_judged_on);
    trials.extend(only_on_wgpu31("captures are replayed only on wgpu 31's adapters", judged));
    let started =
        on_adapters("captures::an_adapter_starts_from_depths_and_samples", starts_from_depths_and_samples);
    trials.extend(only_on_wgpu31("captures are replayed only on wgpu 31's adapters", started));
    trials
}

fn file_of(gpu: &TestGpu) -> Vec<u8> {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("new/frame.vpcap");
    gpu.save_capture(&path).expect("it is saved");
    std::fs::read(path).expect("it is there")
}

fn reopened(gpu: &TestGpu) -> Capture {
    read_capture(&*file_of(gpu)).expect("it is read")
}

fn at_the_end(capture: Capture) -> Player {
    let mut player = Player::new(Arc::new(capture)).expect("it is valid");
    player.seek(usize::MAX).expect("it runs");
    player
}

/// The words of each output of each step, as memory is now.
fn memory(player: &Player) -> Vec<Vec<u32>> {
    let outputs = player.work().steps.iter().flat_map(Step::outputs);
    outputs.map(|output| output.save().expect("there is memory")).collect()
}

fn random_programs_run_again_to_the_same_bytes_and_costs() {
    for seed in 0..40 {
        let gpu = TestGpu::reference();
        let again = crate::ReplayGpu::reference();
        let (device, queue) = gpu.open();
        let drawn = random::run(seed, &device, &queue);
        let work = again.replay(&reopened(&gpu), |_| true).expect("it runs");
        assert_eq!(again.report().cost.passes, gpu.report().cost.passes, "seed {seed}");
        let pictures = work.steps.iter().flat_map(Step::outputs).filter_map(|output| match output {
            Output::Texels(texels) => {
                TextureView::new(texels.texture, Default::default()).ok()?.picture().ok()
            }
            Output::Words(_) => None,
        });
        let (pictures, wanted) = (Vec::from_iter(pictures), drawn.iter().flat_map(|one| gpu.picture(one)));
        assert!(
            wanted.map(|picture| pictures.contains(&picture)).reduce(|a, b| a && b) != Some(false),
            "seed {seed}"
        );
    }
}

fn a_player_goes_back_and_forth() {
    let bench = Bench::on(TestGpu::reference());
    programs::lit(&bench, [48, 32], 1)();
    let capture = || reopened(bench.gpu.as_ref().expect("it is a test device"));
    let mut wandering = at_the_end(capture());
    for step in [1, 3, 0, 2, usize::MAX] {
        let mut direct = Player::new(Arc::new(capture())).expect("it is valid");
        [&mut direct, &mut wandering].into_iter().for_each(|player| player.seek(step).expect("it runs"));
        assert!(memory(&direct) == memory(&wandering), "before step {step}");
    }
}

/// Each call is a pass that adds 1 to the buffer's word.
fn counter(bench: &Bench) -> (wgpu::Buffer, impl Fn()) {
    let (data, pipeline) = (bench.buffer(&[1000u32]), bench.pipeline(&bench.wgsl(ADD_ONE), None, &[]));
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[data.as_entire_binding()]);
    let count = move || {
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        })
    };
    (data, count)
}

fn the_window_is_bounded_and_starts_from_what_memory_held() {
    let gpu = TestGpu::reference();
    let bench = Bench::on(gpu.clone());
    let (data, count) = counter(&bench);
    let passes_and_word = || {
        let player = at_the_end(reopened(&gpu));
        (player.work().steps.iter().filter_map(Step::as_pass).count(), memory(&player)[0][0])
    };
    for (more, kept, word) in [(7, 7, 1007), (192, 199, 1199), (251, 150, 1450)] {
        (0..more).for_each(|_| count());
        assert_eq!(passes_and_word(), (kept, word));
    }
    bench.queue.write_buffer(&data, 0, &5u32.to_le_bytes());
    count();
    assert_eq!(passes_and_word(), (151, 6));
    gpu.restart_capture();
    count();
    assert_eq!(passes_and_word(), (1, 7));
}

fn a_picture_keeps_its_own_moment() {
    let gpu = TestGpu::reference();
    let bench = Bench::on(gpu.clone());
    let target = programs::ray_marcher(&bench, [16, 8])();
    let digests = |picture| {
        let taken = viewproof_device::snapshot::Taken::new(picture, "a.png", "", "/nowhere/a.rs".as_ref());
        viewproof_device::snapshot::png::digests_in(&taken.png).expect("it has them").to_json()
    };
    let picture = gpu.picture(&target).expect("it is a picture");
    let at_once = digests(&picture);
    programs::stenciled_cube(&bench, [16, 8])();
    assert_eq!(digests(&picture), at_once);
    assert!(at_once.contains("marcher") && !at_once.contains("cube"), "{at_once}");
}

fn a_short_copy_an_empty_write_and_a_padded_struct_are_kept() {
    let gpu = TestGpu::reference();
    let bench = Bench::on(gpu.clone());
    let (short, data) = (bench.buffer(&[1u32]), bench.buffer(&[0u32, 0, 0, 0, 50, 0, 0, 0]));
    bench.submit(|encoder| encoder.copy_buffer_to_buffer(&short, 0, &data, 0, None));
    let atlas = bench.texture(&bench.shape(wgpu::TextureFormat::R8Unorm, [4, 4, 1]), &[7; 16]);
    bench.read_texture(&atlas, wgpu::TextureAspect::All);
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4), ..Default::default() };
    bench.queue.write_texture(
        atlas.as_image_copy(),
        &[0; 16],
        layout,
        wgpu::Extent3d { width: 0, ..atlas.size() },
    );
    // naga's IR has no text, so the capture must write some.
    let text = "struct Data { sum: u32, @align(16) far: u32 }
        @group(0) @binding(0) var<storage, read_write> data: Data;
        @compute @workgroup_size(1) fn main() { data.sum += data.far; }";
    let ir = wgpu::naga::front::wgsl::parse_str(text).expect("it is WGSL");
    let pipeline =
        bench.pipeline(&bench.module(wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(ir))), None, &[]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[data.as_entire_binding()]);
    bench.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    });
    assert_eq!(memory(&at_the_end(reopened(&gpu))).last().map(|words| words[0]), Some(51));
}

fn sample() -> Vec<u8> {
    let gpu = TestGpu::reference();
    let bench = Bench::on(gpu.clone());
    programs::stenciled_cube(&bench, [16, 8])();
    bench.read_texture(&programs::blur(&bench, [8, 4])(), wgpu::TextureAspect::All);
    file_of(&gpu)
}

fn damage_is_named() {
    let whole = sample();
    let with = |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    let cases = [
        (Vec::new(), "it is not a capture"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "git lfs pull"),
        ([&whole[..17], &whole[18..]].concat(), "copied as text"),
        (whole[..25].to_vec(), "cut short"),
        (whole[..whole.len() / 2].to_vec(), "damaged"),
        (whole[..whole.len() - 2].to_vec(), "damaged"),
        (with(whole.len() - 1, &[!whole[whole.len() - 1]]), "damaged"),
        (with(19, &[2]), "has format 2, and this Viewproof reads format 1"),
        (with(31, &(3u64 << 30).to_le_bytes()), "3072 MiB of contents"),
        (with(23, &u64::MAX.to_le_bytes()), "limits are 256 and 2048"),
    ];
    for (file, words) in cases {
        let refusal = read_capture(&*file).expect_err(words).to_string();
        assert!(refusal.contains(words), "{words:?} is not in {refusal:?}");
    }
}

/// Returns the file with an edit to its JSON.
fn with_json(file: &[u8], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut unpacked = Vec::new();
    flate2::read::ZlibDecoder::new(&file[HEADER..]).read_to_end(&mut unpacked).expect("it is zlib");
    let length = u64::from_le_bytes(file[23..31].try_into().expect("it has 8 bytes"));
    let (json, bytes) = unpacked.split_at(length as usize);
    let mut stored = serde_json::from_slice(json).expect("it is JSON");
    edit(&mut stored);
    let json = stored.to_string();
    let header = [&file[..23], &(json.len() as u64).to_le_bytes(), &file[31..HEADER]].concat();
    let mut packer = flate2::write::ZlibEncoder::new(header, flate2::Compression::none());
    packer.write_all(&[json.as_bytes(), bytes].concat()).expect("it is written to memory");
    packer.finish().expect("it is written to memory")
}

fn what_would_exhaust_the_stack_or_the_heap_is_refused() {
    let whole = sample();
    let with_wgsl = |wgsl: &str| {
        let module = serde_json::json!({ "label": "\"[", "wgsl": wgsl });
        with_json(&whole, |stored| stored["modules"].as_array_mut().expect("it is a list").push(module))
    };
    let function = |body: String| format!("fn deep(x: f32) -> f32 {{\n{body}\nreturn x; }}");
    let sum = |term: &str, count| function(format!("let y = x{};", term.repeat(count)));
    let chain = |count, last: &str| {
        format!("if x == 0 {{}}{} else {{ {last} }}", " else /* } */ if x == 1 {}\n".repeat(count))
    };
    let constants = String::from_iter((0..50_000).map(|index| format!("const c{index} = c{};\n", index + 1)));
    for (wgsl, words) in [
        (sum(" + x", 4000), "line 2: one expression has over 2000 operators"),
        (sum(" + min(x, x)", 4000), "line 2: one expression"),
        (sum(" + /* ; /* ; */ ; */ x", 4000), "line 2: one expression"),
        (sum(" + array<f32, 1>(x)[0]", 4000), "line 2: one expression"),
        (function(format!("let y = (x{0}){0};", " + x".repeat(1500))), "line 2: one expression"),
        (function(chain(2000, "")), "line 500: blocks are nested over 500 deep"),
        (function(chain(300, &chain(300, ""))), "blocks are nested"),
        (constants, "line 4001: the module has over 4000 declarations"),
    ] {
        let refusal = read_capture(&*with_wgsl(&wgsl)).expect_err(words).to_string();
        assert!(refusal.contains(words), "{words:?} is not in {refusal:?}");
    }
    let table = format!("const table = array({});", "-1.5, ".repeat(1500));
    for long_but_shallow in [table, function(chain(100, "").repeat(10))] {
        read_capture(&*with_wgsl(&long_but_shallow)).expect("it is read");
    }
    let slots = with_json(&whole, |stored| {
        stored["render_pipelines"][0]["buffers"] = vec![Value::Null; 100_000].into()
    });
    let refusal = read_capture(&*slots).expect_err("no device has so many").to_string();
    assert!(refusal.contains("one list has over 256 empty slots"), "{refusal}");
}

/// Each number, list and name in a value.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, one)| pointers(one, format!("{at}/{key}"), found))
        }
        Value::Array(list) => {
            (0..).zip(list).for_each(|(index, one)| pointers(one, format!("{at}/{index}"), found))
        }
        _ => {}
    }
    found.push(at);
}

/// Random bytes would only fail the checksum, so this changes the JSON and packs it again.
fn no_change_to_its_commands_makes_the_reader_or_the_player_panic() {
    let whole = sample();
    let mut places = Vec::new();
    with_json(&whole, |stored| pointers(stored, String::new(), &mut places));
    let numbers = prop::sample::select(vec![0, 1, 2, 3, 4, 7, 64, 255, 65_536, u32::MAX.into(), u64::MAX]);
    let read = std::cell::Cell::new(0);
    for_all(600, (prop::sample::select(places), numbers), |(place, number)| {
        let changed =
            with_json(&whole, |stored| match stored.pointer_mut(&place).expect("it was found there") {
                Value::Array(list) if !list.is_empty() => {
                    let one = list.remove(number as usize % list.len());
                    list.extend(std::iter::repeat_n(one, number as usize % 3));
                }
                Value::Bool(flag) => *flag = !*flag,
                value @ Value::Number(_) => *value = number.into(),
                value => *value = Value::Null,
            });
        if let Ok(capture) = read_capture(&*changed) {
            at_the_end(capture);
            read.set(read.get() + 1);
        }
        Ok(())
    });
    assert!(read.get() > 50, "only {} got as far as the player", read.get());
}

fn a_stored_capture_draws_what_it_did() {
    let [old, new] = [stored("cube-and-blur.vpcap"), sample()]
        .map(|file| at_the_end(read_capture(&*file).expect("it is read")));
    assert!(memory(&old) == memory(&new) && !memory(&old).is_empty());
}

fn a_capture_is_judged_on(adapter: wgpu::Adapter) {
    let (gpu, judged) = (TestGpu::reference(), TestGpu::judged(adapter));
    let bench = Bench::on(gpu.clone());
    programs::blur(&bench, [70, 20])();
    programs::ray_marcher(&bench, [32, 16])();
    since_31! { judged.replay(&reopened(&gpu), |_| true).expect("it runs"); }
    let report = judged.report();
    report.assert_clean();
    assert_eq!(Vec::from_iter(report.passes.iter().map(|pass| &*pass.label)), ["blur", "marcher"]);
    assert!(report.passes[0].tight_share() > Some(0.9), "{report}");
}

/// An earlier pass leaves a depth, a stencil and a colour in each sample, and the captured one depends on all three.
fn starts_from_depths_and_samples(adapter: wgpu::Adapter) {
    let text = |corners: &str, color: &str| {
        format!(
            "@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
                return vec4f(array({corners})[index], 1);
            }}
            @fragment fn main() -> @location(0) vec4f {{ return vec4f({color}); }}"
        )
    };
    let earlier = text("vec3f(-1, -1, 0.1), vec3f(0.9, -0.7, 0.9), vec3f(-0.6, 1, 0.2)", "1, 0, 0, 1");
    let later = text("vec3f(-1, -1, 0.5), vec3f(3, -1, 0.5), vec3f(-1, 3, 0.5)", "0, 1, 0, 1");
    for samples in [1, 4] {
        let gpu = TestGpu::reference();
        let bench = Bench::on(gpu.clone());
        let with_stencil = |compare, pass_op| {
            let mut drawing = Drawing::default()
                .with_depth(wgpu::TextureFormat::Depth24PlusStencil8, wgpu::CompareFunction::Less)
                .with_samples(samples);
            let face = wgpu::StencilFaceState { compare, pass_op, ..Default::default() };
            drawing.depth_stencil.as_mut().expect("it has depth").stencil =
                wgpu::StencilState { front: face, back: face, read_mask: 0xff, write_mask: 0xff };
            drawing
        };
        let marking = with_stencil(wgpu::CompareFunction::Always, wgpu::StencilOperation::Replace);
        let testing = with_stencil(wgpu::CompareFunction::Equal, wgpu::StencilOperation::Keep);
        let draw = |pass: &mut wgpu::RenderPass<'_>| {
            pass.set_stencil_reference(0xa5);
            pass.draw(0..3, 0..1);
        };
        let mut target = Target::new(&bench, &marking, [24, 16]);
        target.pass(&marking.build(&bench, &earlier), draw);
        gpu.restart_capture();
        target.loads = true;
        target.pass(&testing.build(&bench, &later), draw);
        let capture = reopened(&gpu);
        let expected = gpu.picture(&target.colors[0].0).expect("it is drawn");
        let pixels = target.read::<[u8; 4]>(0);
        assert!(pixels.contains(&[255, 0, 0, 255]) && pixels.contains(&[0, 255, 0, 255]));

        let judged = TestGpu::judged(adapter.clone());
        since_31! {
            let work = judged.replay(&capture, |_| true).expect("it runs");
            let Some(Output::Texels(shown)) = work.steps[0].outputs().into_iter().find(|output| {
                matches!(output, Output::Texels(part) if part.texture.shape.sample_count == 1)
            }) else {
                panic!("the pass has a colour target")
            };
            let view = TextureView::new(shown.texture, Default::default()).expect("it has a view");
            let drawn = view.picture().expect("it is a picture");
            let levels = |picture: &viewproof_device::Picture| picture.pixels().concat();
            // A device may round a resolve either way.
            let is_near = levels(&drawn).iter().zip(levels(&expected)).all(|(a, b)| a.abs_diff(b) <= 1);
            assert!(is_near, "with {samples} samples");
        }
        until_30! { _ = (capture, expected); }
        let report = judged.report();
        assert!(report.clean, "{report}");
        assert_eq!(Vec::from_iter(report.passes.iter().map(|pass| &*pass.label)), ["drawing"]);
    }
}
