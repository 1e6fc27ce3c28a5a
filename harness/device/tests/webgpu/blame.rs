//! A failed snapshot names what the program changed, and nothing else. `examples/gpu_driven` holds that on a whole renderer.

use viewproof_device::snapshot::png;
use viewproof_device::{Picture, TestGpu};
use wgpu::TextureFormat;

use crate::support::snapshots::{approved, failure};
use crate::support::{Bench, COVER, Drawing, Target, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        one_draw_fewer_is_only_the_calls,
        another_order_is_named,
        a_function_is_blamed_on_the_stage_that_calls_it,
        an_edit_that_leaves_a_pass_s_code_alone_is_not_named,
        a_hidden_edit_and_a_later_bug_are_both_named,
        a_pass_from_before_the_window_is_named,
        an_upload_from_before_the_window_is_named,
        a_picture_that_the_window_has_left_is_still_explained,
        a_pass_that_comes_or_goes_is_named,
        a_missing_clear_is_named,
        a_cause_that_cannot_be_known_is_not_guessed,
    ]
}

fn cause(old: &Picture, new: &Picture) -> String {
    let message = failure(&approved(old), new).expect("the picture has changed");
    message.lines().last().unwrap_or_default().into()
}

fn bench() -> Bench {
    Bench::on(TestGpu::reference())
}

fn picture(bench: &Bench, target: &Target<'_>) -> Picture {
    bench.gpu().picture(&target.colors[0].0).expect("it is a picture")
}

fn fragment(color: &str) -> String {
    format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return {color}; }}")
}

fn blended() -> Drawing<'static> {
    Drawing::to(wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba16Float.into()
    })
}

/// One pass that blends a layer of each grey, which has a uniform buffer of its own.
fn layers(greys: &[f32]) -> Picture {
    let bench = bench();
    let text = fragment("vec4f(vec3f(grey), 0.25)") + "@group(0) @binding(0) var<uniform> grey: f32;";
    let pipeline = blended().build(&bench, &text);
    let target = Target::new(&bench, &blended(), [2, 2]);
    target.pass(&pipeline, |pass| {
        for grey in greys {
            let buffer = bench.buffer(&[*grey]);
            pass.set_bind_group(
                0,
                &bench.group(&pipeline.get_bind_group_layout(0), &[buffer.as_entire_binding()]),
                &[],
            );
            pass.draw(0..3, 0..1);
        }
    });
    picture(&bench, &target)
}

fn one_draw_fewer_is_only_the_calls() {
    let calls = "pass \"drawing\" changed first, in its state (calls)";
    assert_eq!(cause(&layers(&[1.0; 10]), &layers(&[1.0; 9])), calls);
    assert_eq!(cause(&layers(&[0.1, 0.2]), &layers(&[0.1, 0.2, 0.3])), calls);
    assert_eq!(
        cause(&layers(&[0.1, 0.2]), &layers(&[0.1, 0.3])),
        "pass \"drawing\" changed first, in its inputs (`grey`)"
    );
}

fn another_order_is_named() {
    let order = "pass \"drawing\" changed first, in its state (the order of its calls)";
    assert_eq!(cause(&layers(&[0.1, 0.9]), &layers(&[0.9, 0.1])), order);
}

/// Passes that each have a label and a shader, and blend into one target.
fn passes(passes: &[(&str, &str)]) -> Picture {
    let bench = bench();
    let mut target = Target { loads: true, ..Target::new(&bench, &blended(), [2, 2]) };
    for (label, text) in passes {
        target.label = label;
        target.pass(&blended().build(&bench, text), |pass| pass.draw(0..3, 0..1));
    }
    picture(&bench, &target)
}

fn a_function_is_blamed_on_the_stage_that_calls_it() {
    let with = |red: &str, reach: &str| {
        let text = format!(
            "const RED = {red}; fn tint() -> f32 {{ return RED; }} fn reach() -> f32 {{ return {reach}; }}
            @vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {{
                let tint = reach();
                return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * tint - 1, 0.5, 1);
            }}
            @fragment fn shade() -> @location(0) vec4f {{ return vec4f(tint(), 0, 0, 1); }}"
        );
        passes(&[("main", &text)])
    };
    assert_eq!(
        cause(&with("1.0", "4"), &with("0.5", "4")),
        "pass \"main\" changed first, in its shader (shade)"
    );
    assert_eq!(
        cause(&with("1.0", "4"), &with("1.0", "1.5")),
        "pass \"main\" changed first, in its shader (place)"
    );
}

fn an_edit_that_leaves_a_pass_s_code_alone_is_not_named() {
    let glass = |body: &str| {
        format!("{COVER} @fragment fn main(@builtin(position) at: vec4f,) -> @location(0) vec4f {{ {body} }}")
    };
    let old = passes(&[
        ("sky", &fragment("vec4f(1)")),
        ("glass", &glass("let alpha = at.x / 4; return vec4f(0, 0, 0, alpha);")),
    ]);
    let edited = "/* a /* b */ } */ // c {\n fn unused() { }".to_owned()
        + &glass("let opacity=at.x/4; // d\r\n return vec4f(0,0,0,opacity,);").replace("vec4f,)", "vec4f)");
    let new = passes(&[("sky", &fragment("vec4f(0.5)")), ("glass", &edited)]);
    assert_eq!(cause(&old, &new), "pass \"sky\" changed first, in its shader (main)");
    let same_result =
        passes(&[("sky", &fragment("vec4f(2.0 / 2)")), ("glass", &glass("return vec4f(0.5);"))]);
    assert_eq!(cause(&old, &same_result), "pass \"glass\" changed first, in its shader (main)");
}

fn a_hidden_edit_and_a_later_bug_are_both_named() {
    let with = |background, overlay| {
        passes(&[("background", &fragment(background)), ("overlay", &fragment(overlay))])
    };
    let old = with("vec4f(0.25)", "vec4f(1)");
    assert_eq!(old, with("vec4f(0.5)", "vec4f(1)"));
    assert_eq!(
        cause(&old, &with("vec4f(0.5)", "vec4f(0, 1, 1, 1)")),
        "pass \"background\" changed first, in its shader (main); pass \"overlay\" changed too, in its shader (main); \
         it is not known which of these is the cause"
    );
}

/// Bakes a table once, and then blends it into a history in each frame, by an uploaded weight.
struct Fading {
    table: &'static str,
    weight_in_frame: fn(u32) -> f32,
}

const FADING: Fading = Fading { table: "vec4f(0.5)", weight_in_frame: |_| 0.001 };

impl Fading {
    /// Returns the picture of each frame.
    fn play(&self, frames: u32) -> Vec<Picture> {
        let bench = bench();
        let drawing = Drawing::to(wgpu::ColorTargetState {
            blend: Some(wgpu::BlendState::ALPHA_BLENDING),
            ..TextureFormat::Rgba32Float.into()
        });
        let table = Target { label: "bake", ..Target::new(&bench, &Drawing::default(), [1, 1]) };
        table.pass(&Drawing::default().build(&bench, &fragment(self.table)), |pass| pass.draw(0..3, 0..1));
        let text = fragment("vec4f(textureLoad(table, vec2(0), 0).rgb, weight)")
            + "@group(0) @binding(0) var table: texture_2d<f32>; @group(0) @binding(1) var<uniform> weight: f32;";
        let pipeline = drawing.build(&bench, &text);
        let weight = bench.buffer(&[0f32]);
        let view = table.colors[0].0.create_view(&Default::default());
        let group = bench.group(
            &pipeline.get_bind_group_layout(0),
            &[wgpu::BindingResource::TextureView(&view), weight.as_entire_binding()],
        );
        let history = Target { label: "fade", loads: true, ..Target::new(&bench, &drawing, [2, 2]) };
        let frame = |frame| {
            bench.queue.write_buffer(&weight, 0, &(self.weight_in_frame)(frame).to_le_bytes());
            history.pass(&pipeline, |pass| {
                pass.set_bind_group(0, &group, &[]);
                pass.draw(0..3, 0..1);
            });
            picture(&bench, &history)
        };
        (1..=frames).map(frame).collect()
    }

    fn last_of(&self, frames: u32) -> Picture {
        self.play(frames).pop().expect("there is one")
    }
}

fn a_pass_from_before_the_window_is_named() {
    let darker = Fading { table: "vec4f(0.25)", ..FADING };
    let blamed = "pass \"bake\" changed first, in its shader (main)";
    assert_eq!(cause(&FADING.last_of(20), &darker.last_of(20)), blamed);
    assert_eq!(
        cause(&FADING.last_of(450), &darker.last_of(450)),
        format!("{blamed}, in work that is older than the capture's window")
    );
}

fn an_upload_from_before_the_window_is_named() {
    let flash = Fading { weight_in_frame: |frame| if frame == 3 { 0.5 } else { 0.001 }, ..FADING };
    assert_eq!(
        cause(&FADING.last_of(20), &flash.last_of(20)),
        "pass \"fade\" changed first, in its inputs (`weight`)"
    );
    assert_eq!(
        cause(&FADING.last_of(450), &flash.last_of(450)),
        "pass \"fade\" changed first, in its inputs (the uploads to a resource with no label), \
         in work that is older than the capture's window"
    );
}

fn a_picture_that_the_window_has_left_is_still_explained() {
    let darker = Fading { table: "vec4f(0.25)", ..FADING };
    for old in [FADING.last_of(5), FADING.play(450).remove(4)] {
        let words = cause(&old, &darker.play(450)[4]);
        assert!(
            words.starts_with("pass \"bake\" changed first, in its shader (main), in work that is older"),
            "{words}"
        );
    }
}

fn a_pass_that_comes_or_goes_is_named() {
    let [sky, haze, glass] = ["vec4f(1)", "vec4f(0.5)", "vec4f(0.25)"].map(fragment);
    let without = passes(&[("sky", &sky), ("glass", &glass)]);
    let with = passes(&[("sky", &sky), ("haze", &haze), ("glass", &glass)]);
    assert_eq!(cause(&without, &with), "pass \"haze\" is new");
    assert_eq!(cause(&with, &without), "pass \"haze\" no longer affects the result");
    let renamed = passes(&[("heaven", &sky), ("haze", &glass), ("glass", &glass)]);
    assert_eq!(cause(&with, &renamed), "pass \"haze\" changed first, in its shader (main)");
    let unlabelled = |middle| passes(&[("", &sky), ("", middle), ("", &glass)]);
    let digests = |picture| png::digests_in(&approved(&picture)).expect("it has them");
    assert_eq!(digests(unlabelled(&sky)).cause_since(&digests(unlabelled(&haze))).pass, Some(1));
}

/// Counts in each frame, and shows the count.
fn counted(frames: u32, clears: bool) -> Picture {
    let bench = bench();
    let counter = bench.buffer(&[0u32]);
    let count = "@group(0) @binding(0) var<storage, read_write> counter: u32; @compute @workgroup_size(1) fn main() { counter += 1; }";
    let count = bench.pipeline(&bench.wgsl(count), None, &[]);
    let show = blended().build(
        &bench,
        &(fragment("vec4f(f32(counter))") + "@group(0) @binding(0) var<storage> counter: u32;"),
    );
    let target = Target { label: "show", ..Target::new(&bench, &blended(), [1, 1]) };
    for _ in 0..frames {
        bench.submit(|encoder| {
            if clears {
                encoder.clear_buffer(&counter, 0, None);
            }
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some("count"),
                ..Default::default()
            });
            pass.set_pipeline(&count);
            pass.set_bind_group(
                0,
                &bench.group(&count.get_bind_group_layout(0), &[counter.as_entire_binding()]),
                &[],
            );
            pass.dispatch_workgroups(1, 1, 1);
        });
        target.pass(&show, |pass| {
            pass.set_bind_group(
                0,
                &bench.group(&show.get_bind_group_layout(0), &[counter.as_entire_binding()]),
                &[],
            );
            pass.draw(0..3, 0..1);
        });
    }
    picture(&bench, &target)
}

fn a_missing_clear_is_named() {
    for frames in [3, 170] {
        assert_eq!(
            cause(&counted(frames, true), &counted(frames, false)),
            "pass \"count\" changed first, in its inputs (`counter`)"
        );
    }
}

fn a_cause_that_cannot_be_known_is_not_guessed() {
    // The ledger sums the uploads, so it cannot tell that two old ones have changed places.
    let early = Fading { weight_in_frame: |frame| if frame == 3 { 0.5 } else { 0.001 }, ..FADING };
    let late = Fading { weight_in_frame: |frame| if frame == 9 { 0.5 } else { 0.001 }, ..FADING };
    let words = cause(&early.last_of(450), &late.last_of(450));
    assert_eq!(
        words,
        "the cause is older than the capture's window, and it is not known which pass it lies in"
    );
}
