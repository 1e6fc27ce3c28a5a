//! Passes that draw into several layers.

use std::num::NonZeroU32;

use viewproof_device::TestGpu;
use viewproof_device::judging::Driver;
use viewproof_reference::private::command::{Command, Output};
use viewproof_reference::private::debug::Invocation;
use wgpu::{CompareFunction, TextureFormat};

use super::{AT, SIZE, pick, programs, texels};
use crate::history::before_the_pass;
use crate::support::{Bench, Drawing, Target, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = programs![
        each_view_has_its_layer: MULTIVIEW => Judged,
        a_view_that_is_left_out_keeps_its_layer: MULTIVIEW | SELECTIVE_MULTIVIEW => Judged,
        each_multisampled_layer_is_resolved: MULTIVIEW | MULTISAMPLE_ARRAY => Judged,
    ];
    trials.extend(alone![
        the_history_has_each_view_in_turn,
        a_draw_counts_once_and_its_fragments_in_each_view,
        the_verdict_names_a_wrong_view,
    ]);
    trials
}

/// Each view's triangle starts 16 pixels further right, and has its own red.
const STEREO: &str = "@vertex fn place(@builtin(vertex_index) corner: u32, @builtin(view_index) view: u32) -> @builtin(position) vec4f {
    return at(vec2f(vec2u(corner & 1, corner >> 1)) * vec2f(96, 24) + vec2f(16 * f32(view), 0), 0.5);
}
@fragment fn main(@builtin(view_index) view: u32) -> @location(0) vec4f { return vec4f(f32(view + 1) * 0.2, 0, 0, 0); }";

fn in_views(mask: u32) -> Drawing<'static> {
    let drawing = Drawing { multiview_mask: NonZeroU32::new(mask), ..Drawing::default() };
    drawing.with_depth(TextureFormat::Depth32Float, CompareFunction::Less)
}

fn draw(target: &Target<'_>, drawing: &Drawing<'_>) {
    target.pass(&drawing.build(target.bench, &format!("{STEREO} {AT}")), |pass| pass.draw(0..3, 0..1));
}

/// Returns a pixel in each of the first three columns of 16, for each layer.
fn columns(texels: &[u32]) -> Vec<[u32; 3]> {
    texels.chunks(1024).map(|layer| pick(layer, [[8, 2], [24, 2], [40, 2]])).collect()
}

fn stereo(bench: &Bench, samples: u32) -> Vec<u32> {
    let drawing = in_views(0b11).with_samples(samples);
    let target = Target::new(bench, &drawing, SIZE);
    draw(&target, &drawing);
    let texels = texels(bench, &target.colors[0].0);
    assert_eq!(columns(&texels), [[51, 51, 51], [0, 102, 102]]);
    texels
}

fn each_view_has_its_layer(bench: &Bench) -> Vec<u32> {
    stereo(bench, 1)
}

fn each_multisampled_layer_is_resolved(bench: &Bench) -> Vec<u32> {
    stereo(bench, 4)
}

fn a_view_that_is_left_out_keeps_its_layer(bench: &Bench) -> Vec<u32> {
    let all = Target::new(bench, &in_views(0b111), SIZE);
    draw(&all, &in_views(0b111));
    let clear = wgpu::Color { r: 1.0, ..wgpu::Color::TRANSPARENT };
    let some = Target { multiview_mask: NonZeroU32::new(0b101), clear, ..all };
    draw(&some, &in_views(0b101));
    let texels = texels(bench, &some.colors[0].0);
    assert_eq!(columns(&texels), [[51, 51, 51], [0, 102, 102], [255, 255, 153]]);
    texels
}

fn the_history_has_each_view_in_turn() {
    let (player, pass) = before_the_pass(|bench| _ = stereo(bench, 1));
    let views = |pixel| {
        Vec::from_iter(player.executor().history(&pass, pixel).expect("it runs").iter().map(|one| one.view))
    };
    assert_eq!(views([8, 2]), [Some(0)]);
    assert_eq!(views([24, 2]), [Some(0), Some(1)]);
    let second = Invocation::Fragment { pixel: [24, 2], index: 1 };
    assert_eq!(player.executor().trace(&pass, second).expect("it is traced").0, 0);
}

fn a_draw_counts_once_and_its_fragments_in_each_view() {
    let bench = Bench::on(TestGpu::reference());
    let drawn = stereo(&bench, 1).iter().filter(|texel| **texel != 0).count() as u64;
    let pass = &bench.report().cost.passes[0];
    assert_eq!([pass.draws, pass.primitives, pass.fragments], [1, 2, drawn]);
}

/// A driver that gets the first texel of layer 1 wrong.
struct WrongInLayer1(Box<dyn Driver>);

impl Driver for WrongInLayer1 {
    fn run(&mut self, command: &Command) -> Result<(), String> {
        self.0.run(command)
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        let mut words = self.0.read(output)?;
        if let (Output::Texels(part), Some(words)) = (output, &mut words) {
            words[0] ^= u32::from(part.origin.z == 1 && part.aspect == Default::default()) << 7;
        }
        Ok(words)
    }
}

fn the_verdict_names_a_wrong_view() {
    let gpu =
        TestGpu::judged_through(TestGpu::reference().adapter(), |driver| Box::new(WrongInLayer1(driver)));
    let bench = Bench::on(gpu);
    draw(&Target::new(&bench, &in_views(0b11), SIZE), &in_views(0b11));
    let report = bench.report();
    assert!(report.total.wrong == 1 && report.to_string().contains("in view 1, "), "{report}");
}
