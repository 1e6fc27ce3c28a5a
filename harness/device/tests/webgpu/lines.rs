//! The verdict on lines and points: one that is missing or broken fails, and no driver's own do.
//!
//! `VIEWPROOF_PROGRAMS=FIRST..END` gives the random ones other seeds.

use fastrand::Rng;
use viewproof_device::Report;
use viewproof_reference::private::command::{Command, PassCommand};
use wgpu::{CompareFunction, PrimitiveTopology, TextureFormat};

use super::faults::rewritten;
use super::judged::seeds;
use crate::support::{Bench, Drawing, Target, on_adapters};

/// Wider and taller than a tile.
const SIZE: [u32; 2] = [150, 100];
const SHADER: &str =
    "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(HOW) color: vec4f }
@vertex fn place(@location(0) at: vec4f, @location(1) color: vec4f) -> Out { return Out(at, color); }
@fragment fn main(in: Out) -> @location(0) vec4f { return in.color; }";
const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
    array_stride: 32,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4],
};
const RED: [f32; 4] = [0.9, 0.1, 0.1, 0.6];
const YELLOW: [f32; 4] = [0.9, 0.8, 0.1, 0.6];

/// A position in clip space, and a colour.
type Vertex = [[f32; 4]; 2];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    type Test = fn(wgpu::Adapter);
    let tests: [(&str, Test); 5] = [
        ("a_missing_line_fails", a_missing_line_fails),
        ("a_broken_line_fails", a_broken_line_fails),
        ("a_hidden_line_need_not_show", a_hidden_line_need_not_show),
        ("a_missing_point_between_pixels_fails", a_missing_point_between_pixels_fails),
        ("random_lines_and_points_raise_no_alarm", random_lines_and_points_raise_no_alarm),
    ];
    tests.into_iter().flat_map(|(name, test)| on_adapters(&format!("lines::{name}"), test)).collect()
}

/// One pass: some triangles, and then a draw of lines or points.
#[derive(Clone, Debug)]
struct Sketch {
    topology: PrimitiveTopology,
    vertices: Vec<Vertex>,
    triangles: Vec<Vertex>,
    samples: u32,
    blend: Option<wgpu::BlendState>,
    has_depth: bool,
    interpolation: &'static str,
    viewport: Option<[f32; 4]>,
    scissor: Option<[u32; 4]>,
}

/// At a place in pixels, where centres are halves.
fn vertex([x, y]: [f32; 2], depth: f32, w: f32, color: [f32; 4]) -> Vertex {
    let position = [2.0 * x / SIZE[0] as f32 - 1.0, 1.0 - 2.0 * y / SIZE[1] as f32, depth, 1.0];
    [position.map(|axis| axis * w), color]
}

impl Sketch {
    fn of(topology: PrimitiveTopology, vertices: &[Vertex]) -> Self {
        Self {
            topology,
            vertices: vertices.to_vec(),
            triangles: Vec::new(),
            samples: 1,
            blend: None,
            has_depth: true,
            interpolation: "perspective",
            viewport: None,
            scissor: None,
        }
    }

    /// With and without MSAA, and opaque and blended.
    fn variants(&self) -> impl Iterator<Item = Self> {
        let blended = Some(wgpu::BlendState::ALPHA_BLENDING);
        [(1, None), (1, blended), (4, None), (4, blended)].into_iter().map(|(samples, blend)| Self {
            samples,
            blend,
            ..self.clone()
        })
    }

    fn draw(&self, bench: &Bench) -> Report {
        let target = wgpu::ColorTargetState { blend: self.blend, ..TextureFormat::Rgba8Unorm.into() };
        let mut drawing =
            Drawing { buffers: &[Some(LAYOUT)], ..Drawing::to(target) }.with_samples(self.samples);
        if self.has_depth {
            drawing = drawing.with_depth(TextureFormat::Depth32Float, CompareFunction::Less);
        }
        let text = SHADER.replace("HOW", self.interpolation);
        let triangles = drawing.build(bench, &text);
        drawing.primitive.topology = self.topology;
        let thin = drawing.build(bench, &text);
        let buffer = bench.buffer(&[&self.triangles[..], &self.vertices].concat());
        let first = self.triangles.len() as u32;
        Target::new(bench, &drawing, SIZE).pass(&triangles, |pass| {
            pass.set_vertex_buffer(0, buffer.slice(..));
            pass.draw(0..first, 0..1);
            if let Some([x, y, width, height]) = self.viewport {
                pass.set_viewport(x, y, width, height, 0.0, 1.0);
            }
            if let Some([x, y, width, height]) = self.scissor {
                pass.set_scissor_rect(x, y, width, height);
            }
            pass.set_pipeline(&thin);
            pass.draw(first..first + self.vertices.len() as u32, 0..1);
        });
        bench.report()
    }
}

/// On OpenGL, an adapter's devices draw nothing once the newest is dropped, since wgpu deletes its vertex array. So a test
/// opens this anew after each faulty one.
fn sound(adapter: &wgpu::Adapter) -> Bench {
    Bench::bounding(adapter.clone())
}

/// A driver on which `replace` gives the commands that stand for each pass's last, which is its draw of lines or points.
fn faulty(adapter: &wgpu::Adapter, replace: fn(PassCommand) -> Vec<PassCommand>) -> Bench {
    rewritten(adapter, move |command| {
        if let Command::Pass { commands, .. } = command
            && let Some(draw) = commands.pop()
        {
            commands.extend(replace(draw));
        }
    })
}

#[track_caller]
fn assert_missing(report: &Report, primitive: &str, sketch: &Sketch) {
    let is_named = report.to_string().contains(&format!("draw 1, {primitive} 0 is missing"));
    assert!(!report.clean && is_named, "{report}\n{sketch:?}");
}

fn a_missing_line_fails(adapter: wgpu::Adapter) {
    let lines = [
        // Between two rows of pixels, which are in two tiles.
        [vertex([10.0, 64.0], 0.5, 1.0, [1.0; 4]), vertex([140.0, 64.0], 0.5, 1.0, [1.0; 4])],
        // Steep, and in perspective.
        [vertex([20.3, 5.1], 0.1, 1.0, RED), vertex([45.7, 90.2], 0.9, 7.0, YELLOW)],
        // Along the centres of a column.
        [vertex([30.5, 10.0], 0.5, 1.0, RED), vertex([30.5, 90.0], 0.5, 1.0, RED)],
        // Through the near plane and a side.
        [vertex([-70.0, 40.0], 0.8, 2.0, RED), vertex([140.0, 10.0], -0.3, 0.5, YELLOW)],
        // Just over four pixels long.
        [vertex([30.2, 30.4], 0.3, 1.0, RED), vertex([34.5, 32.0], 0.4, 1.0, YELLOW)],
    ];
    for line in lines {
        for sketch in Sketch::of(PrimitiveTopology::LineList, &line).variants() {
            sketch.draw(&sound(&adapter)).assert_clean();
            assert_missing(&sketch.draw(&faulty(&adapter, |_| Vec::new())), "line", &sketch);
        }
    }
}

fn a_broken_line_fails(adapter: wgpu::Adapter) {
    let line = [vertex([10.0, 20.0], 0.2, 1.0, RED), vertex([140.0, 70.0], 0.7, 3.0, YELLOW)];
    let sketch = Sketch::of(PrimitiveTopology::LineList, &line);
    let without_column_81 = |draw: PassCommand| {
        let left = PassCommand::SetScissor([0, 0, 81, SIZE[1]]);
        let right = PassCommand::SetScissor([82, 0, SIZE[0] - 82, SIZE[1]]);
        vec![left, draw.clone(), right, draw]
    };
    let report = sketch.draw(&faulty(&adapter, without_column_81));
    assert_missing(&report, "line", &sketch);
    assert!(report.total.wrong == 1 && report.to_string().contains("pixel (81, 47)"), "{report}");
}

fn a_hidden_line_need_not_show(adapter: wgpu::Adapter) {
    let wall = [[-200.0, -10.0], [200.0, -10.0], [200.0, 400.0]].map(|at| vertex(at, 0.5, 1.0, YELLOW));
    let sketch = |far_end: f32| {
        let line = [vertex([10.0, 20.0], 0.9, 1.0, RED), vertex([140.0, 70.0], far_end, 1.0, RED)];
        Sketch { triangles: wall.to_vec(), ..Sketch::of(PrimitiveTopology::LineList, &line) }
    };
    let hidden = sketch(0.6).draw(&faulty(&adapter, |_| Vec::new()));
    hidden.assert_tight(0.99);
    let emerging = sketch(0.4);
    assert_missing(&emerging.draw(&faulty(&adapter, |_| Vec::new())), "line", &emerging);
}

fn a_missing_point_between_pixels_fails(adapter: wgpu::Adapter) {
    for at in [[64.0, 64.0], [30.0, 20.5]] {
        let sketch = Sketch::of(PrimitiveTopology::PointList, &[vertex(at, 0.5, 1.0, RED)]);
        sketch.draw(&sound(&adapter)).assert_clean();
        assert_missing(&sketch.draw(&faulty(&adapter, |_| Vec::new())), "point", &sketch);
    }
}

fn between(dice: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * dice.f32()
}

fn pick<T: Copy>(dice: &mut Rng, options: &[T]) -> T {
    options[dice.usize(..options.len())]
}

/// Each vertex is a step from the last, so lines are short or long, lie along the axes or the diagonals, cross each
/// other, and leave the clip volume. Some lie on a grid, where the rules for ties decide.
fn random_vertices(dice: &mut Rng, count: usize) -> Vec<Vertex> {
    let grid = pick(dice, &[1.0 / 1024.0, 1.0 / 1024.0, 0.125, 0.5, 1.0]);
    let perspective = pick(dice, &[0.0, 0.0, 0.5, 0.95, 1.5]);
    let mut at = [0.0; 2];
    let mut next = |index: usize| {
        if index.is_multiple_of(4) {
            at = SIZE.map(|side| between(dice, -3.0, side as f32 + 3.0));
        }
        let length = pick(dice, &[0.5, 3.0, 8.0, 40.0, 120.0, 2000.0]) * between(dice, -1.0, 1.0);
        let any_slope = between(dice, -1.0, 1.0);
        let mut step = [length, length * pick(dice, &[0.0, 1.0, -1.0, any_slope, any_slope, any_slope])];
        step.rotate_left(dice.usize(..2));
        at = [0, 1].map(|axis| ((at[axis] + step[axis]) / grid).round() * grid);
        let any_depth = between(dice, -0.2, 1.2);
        let depth = pick(dice, &[0.0, 0.5, any_depth, any_depth, any_depth]);
        let w = 1.0 + perspective * between(dice, -1.0, 1.0);
        vertex(at, depth, w, std::array::from_fn(|_| dice.f32()))
    };
    (0..count).map(&mut next).collect()
}

fn random_sketch(seed: u64) -> Sketch {
    use PrimitiveTopology::{LineList, LineStrip, PointList};
    let dice = &mut Rng::with_seed(seed);
    let adding = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
    let blends = [
        None,
        Some(wgpu::BlendState::ALPHA_BLENDING),
        Some(wgpu::BlendState { color: adding, alpha: adding }),
    ];
    let wall = |dice: &mut Rng| {
        let at = SIZE.map(|side| between(dice, 0.0, side as f32));
        vertex(at, dice.f32(), 1.0, YELLOW)
    };
    Sketch {
        topology: pick(dice, &[LineList, LineList, LineStrip, LineStrip, PointList]),
        vertices: random_vertices(dice, 24),
        triangles: (0..3 * dice.usize(..3)).map(|_| wall(dice)).collect(),
        samples: pick(dice, &[1, 4]),
        blend: pick(dice, &blends),
        has_depth: dice.bool(),
        interpolation: pick(dice, &["perspective", "perspective", "linear", "flat", "perspective, centroid"]),
        viewport: pick(dice, &[None, None, Some([20.0, 10.0, 100.0, 75.0]), Some([7.5, 3.25, 90.5, 60.0])]),
        scissor: pick(dice, &[None, None, Some([31, 17, 80, 60])]),
    }
}

/// The same sketches also go to a driver that leaves their lines out, which shows that the rule has a grip on them.
fn random_lines_and_points_raise_no_alarm(adapter: wgpu::Adapter) {
    let open = || [sound(&adapter), faulty(&adapter, |_| Vec::new())];
    let [mut sound, mut blind] = open();
    let mut alarms = Vec::new();
    let mut caught = 0;
    let seeds = seeds(40);
    for seed in seeds.clone() {
        let sketch = random_sketch(seed);
        let report = sketch.draw(&sound);
        if !report.clean {
            let Sketch { topology, samples, interpolation, viewport, .. } = sketch;
            alarms.push(format!(
                "seed {seed}, {topology:?} {samples}× {interpolation} in {viewport:?}: {report}"
            ));
            [sound, blind] = open();
        }
        caught += usize::from(sketch.draw(&blind).passes.last().is_some_and(|pass| pass.wrong > 0));
    }
    let count = seeds.count();
    println!("{count} sketches: {} false alarms, and {caught} fail with no lines or points", alarms.len());
    assert!(alarms.is_empty(), "{}", alarms.join("\n"));
    assert!(5 * caught >= 4 * count);
}
