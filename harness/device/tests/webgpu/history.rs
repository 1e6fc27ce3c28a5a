//! A pixel's history, and the values of one invocation.

use std::sync::Arc;

use viewproof_device::TestGpu;
use viewproof_device::capture::Player;
use viewproof_reference::private::command::Command;
use viewproof_reference::private::debug::{Fate, Invocation, Textures};
use viewproof_reference::private::shader::Trace;
use wgpu::{CompareFunction, TextureFormat};

use crate::support::{Bench, COVER, Drawing, alone};

/// Each instance covers the target. The instance chooses its depth, its winding, and whether it is discarded.
const LAYERS: &str = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) layer: u32 }
@vertex fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) layer: u32) -> Out {
    let xy = vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1;
    let depth = array(0.5, 0.25, 0.75, 0.125, 0.125)[layer];
    return Out(vec4f(select(xy, xy.yx, layer == 1), depth, 1), layer);
}
@fragment fn shade(in: Out) -> @location(0) vec4f {
    if in.layer == 3 { discard; }
    var sum = 0.0;
    for (var step = 0u; step <= in.layer; step++) {
        sum += 0.125;
    }
    let column = in.at.x;
    return vec4f(sum, column / 10, 1, 0.5);
}";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        each_fragment_has_its_fate_and_its_colours,
        a_fragment_and_a_vertex_show_their_values_line_by_line,
        a_shader_that_never_ends_is_run_once,
        a_compute_invocation_sees_its_workgroup,
        a_binding_is_decoded_by_the_shader_s_own_layout,
    ]
}

/// Just before the last pass of a program.
pub fn before_the_pass(program: impl FnOnce(&Bench)) -> (Player, Command) {
    let gpu = TestGpu::reference();
    program(&Bench::on(gpu.clone()));
    let mut player = Player::new(Arc::new(gpu.capture().expect("it is kept"))).expect("it is valid");
    let step = player.work().steps.iter().rposition(|step| step.as_pass().is_some()).expect("there is one");
    player.seek(step).expect("it runs");
    let pass = player.work().steps[step].as_pass().expect("it is one").clone();
    (player, pass)
}

fn layers(bench: &Bench) {
    let blended = wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba8Unorm.into()
    };
    let mut drawing =
        Drawing::to(blended).with_depth(TextureFormat::Depth24PlusStencil8, CompareFunction::Less);
    let face = wgpu::StencilFaceState { compare: CompareFunction::Equal, ..Default::default() };
    drawing.primitive.cull_mode = Some(wgpu::Face::Back);
    drawing.depth_stencil.iter_mut().for_each(|state| {
        state.stencil = wgpu::StencilState { front: face, back: face, read_mask: 1, write_mask: 0 }
    });
    drawing.draw::<u8>(bench, [8, 8], LAYERS, |pass| {
        pass.draw(0..3, 0..4);
        pass.set_stencil_reference(1);
        pass.draw(0..3, 4..5);
        pass.set_stencil_reference(0);
        pass.set_scissor_rect(0, 0, 2, 8);
        pass.draw(0..3, 4..5);
        pass.set_scissor_rect(0, 0, 8, 8);
        pass.draw(0..3, 4..5);
    });
}

fn each_fragment_has_its_fate_and_its_colours() {
    let (player, pass) = before_the_pass(layers);
    let history = player.executor().history(&pass, [4, 5]).expect("it runs");
    assert_eq!(
        Vec::from_iter(history.iter().map(|one| (one.draw, one.instance, one.fate))),
        [
            (0, 0, Fate::Drawn),
            (0, 1, Fate::Cull),
            (0, 2, Fate::Depth),
            (0, 3, Fate::Discard),
            (1, 4, Fate::Stencil),
            (2, 4, Fate::Scissor),
            (3, 4, Fate::Drawn),
        ]
    );
    let (first, last) = (&history[0], &history[6]);
    assert_eq!((first.depth, last.depth, &*last.vertices), (0.5, 0.125, &[0, 1, 2][..]));
    assert!(last.output[0].text.contains("0.625"), "{last:?}");
    // Half of (0.125, 0.45, 1) over nothing, and then half of (0.625, 0.45, 1) over that.
    assert!(last.before.colors[0].text.starts_with("(16, 57, 128, 128)"), "{last:?}");
    assert!(last.after.colors[0].text.starts_with("(88, 86, 192, 192)"), "{last:?}");
    // Asking has left memory as it was.
    let again = player.executor().history(&pass, [4, 5]).expect("it runs");
    assert_eq!(again[0].before, first.before);
    let in_the_scissor = player.executor().history(&pass, [1, 5]).expect("it runs");
    assert_eq!([in_the_scissor[5].fate, in_the_scissor[6].fate], [Fate::Drawn, Fate::Depth]);
}

/// Each that a variable has had, with its line.
pub(super) fn values(trace: &Trace, name: &str) -> Vec<(u32, String)> {
    trace.notes.iter().filter(|note| note.name == name).map(|note| (note.line, note.value.clone())).collect()
}

fn a_fragment_and_a_vertex_show_their_values_line_by_line() {
    let (player, pass) = before_the_pass(layers);
    let trace = |invocation| player.executor().trace(&pass, invocation).expect("it runs");
    let (draw, fragment) = trace(Invocation::Fragment { pixel: [4, 5], index: 6 });
    assert_eq!((draw, &*fragment.entry_point), (3, "shade"));
    assert_eq!(values(&fragment, "column"), [(13, "4.5".into())]);
    let sums = Vec::from_iter(
        values(&fragment, "sum").into_iter().filter(|(line, _)| *line == 11).map(|(_, sum)| sum),
    );
    assert_eq!(sums, ["0.125", "0.25", "0.375", "0.5", "0.625"]);
    let (_, discarded) = trace(Invocation::Fragment { pixel: [4, 5], index: 3 });
    assert_eq!(discarded.notes.last().map(|note| (note.line, &*note.name)), Some((8, "discard")));
    let (_, vertex) = trace(Invocation::Vertex { draw: 0, vertex: 1, instance: 2 });
    assert_eq!(values(&vertex, "depth"), [(4, "0.75".into())]);
    assert_eq!(values(&vertex, "xy"), [(3, "(3.0, -1.0)".into())]);
    let absent = player.executor().trace(&pass, Invocation::Fragment { pixel: [4, 5], index: 7 });
    assert!(absent.is_err_and(|cause| cause.to_string().contains("the pass has no")));
}

fn a_shader_that_never_ends_is_run_once() {
    let text = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{ while at.x > 0 {{}} return at; }}"
    );
    let (player, pass) = before_the_pass(|bench| {
        bench.gpu().limit_steps(1 << 20);
        Drawing::default().draw::<u8>(bench, [2, 2], &text, |pass| pass.draw(0..3, 0..1000));
        assert!(!bench.report().clean);
    });
    assert!(
        player
            .executor()
            .history(&pass, [0, 0])
            .is_err_and(|cause| cause.to_string().contains("had not ended after 1048576 steps"))
    );
}

fn a_compute_invocation_sees_its_workgroup() {
    let text = "var<workgroup> tile: array<u32, 100>;
        @compute @workgroup_size(100) fn main(@builtin(local_invocation_index) me: u32) {
            tile[me] = data[0] * me;
            workgroupBarrier();
            let mirrored = tile[99 - me];
            data[1 + me] = mirrored;
        }";
    let (player, pass) = before_the_pass(|bench| drop(bench.run(text, &[3; 101], &[])));
    let (_, trace) = player
        .executor()
        .trace(&pass, Invocation::Compute { dispatch: 0, global_id: [70, 0, 0] })
        .expect("it runs");
    assert_eq!(values(&trace, "mirrored"), [(5, "87".into())]);
}

/// The program packs its fields, and the shader's `vec3f` starts at 16.
fn a_binding_is_decoded_by_the_shader_s_own_layout() {
    let text = "struct Light { power: f32, color: vec3f }
        @group(0) @binding(1) var<uniform> light: Light;
        @compute @workgroup_size(1) fn main() { data[0] = u32(light.color.r * light.power); }";
    let (player, pass) = before_the_pass(|bench| {
        let packed = bench.buffer(&[2.0f32, 0.25, 0.5, 0.75, 0.0, 0.0, 0.0, 0.0]);
        bench.run(text, &[9], &[packed.as_entire_binding()]);
    });
    let textures = Textures(&player.work().textures);
    let bindings =
        pass.with_call(0, |call| Vec::from_iter(call.bound().iter().map(|one| one.binding(textures))));
    let light = bindings.iter().flatten().find(|binding| binding.name == "light").expect("it is bound");
    let fields = Vec::from_iter(light.fields.iter().map(|field| (field.offset, &*field.name, &*field.value)));
    assert_eq!(fields, [(0, "light.power", "2.0"), (16, "light.color", "(0.0, 0.0, 0.0)")]);
}
