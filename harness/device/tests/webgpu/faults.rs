//! Faults that are planted between a program and the driver. The verdict must catch them, and say where they are.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use viewproof_device::judging::Driver;
use viewproof_device::{Picture, Report, TestGpu, random};
use viewproof_reference::private::command::{BindGroup, Command, ComputePipeline, Output, PassCommand};
use viewproof_reference::private::shader::{Module, Resource, Shader, Stage};
use wgpu_types::{BlendFactor, CompareFunction};

use crate::programs;
use crate::support::{Bench, CARD, Drawing, Target, alone, on_adapters};

const SIZE: [u32; 2] = [96, 64];

/// It is asked of each place where it could act, in order, and says whether to.
type Chooser<'a> = &'a mut dyn FnMut() -> bool;
type Fault = fn(&mut Vec<PassCommand>, Chooser<'_>);

const FAULTS: [(&str, Fault); 8] = [
    ("operator", |commands, here| rewrite_shaders(commands, &mut |text| change_operator(text, here))),
    ("constant", |commands, here| rewrite_shaders(commands, &mut |text| change_constant(text, here))),
    ("dropped draw", |commands, here| {
        commands.retain(|one| !(matches!(one, PassCommand::Draw(_) | PassCommand::Dispatch(_)) && here()))
    }),
    ("stale binding", stale_binding),
    ("blend", wrong_blend),
    ("filter", wrong_filter),
    ("depth test", wrong_depth_test),
    ("crack", |commands, here| crack(commands, here)),
];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials =
        alone![each_usual_mistake_is_named, a_wrong_word_names_its_invocation, a_copy_must_be_exact];
    trials.extend(on_adapters("faults::planted_faults_are_caught::in_renderers", |adapter| {
        planted_faults_are_caught(&adapter, 8, one_of_the_renderers)
    }));
    trials.extend(on_adapters("faults::planted_faults_are_caught::in_random_programs", |adapter| {
        let random: Program = |bench, seed| random::run(seed, &bench.device, &bench.queue);
        planted_faults_are_caught(&adapter, 16, |seed, _| (seed, random))
    }));
    trials
}

struct Rewriting<F>(Box<dyn Driver>, Arc<Mutex<F>>);

impl<F: FnMut(&mut Command) + Send> Driver for Rewriting<F> {
    fn run(&mut self, command: &Command) -> Result<(), String> {
        let mut changed = command.clone();
        (self.1.lock().expect("no rewriting panics"))(&mut changed);
        self.0.run(&changed)
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        self.0.read(output)
    }
}

pub(super) fn rewritten(
    adapter: &wgpu::Adapter,
    rewrite: impl FnMut(&mut Command) + Send + 'static,
) -> Bench {
    let rewrite = Arc::new(Mutex::new(rewrite));
    Bench::on(TestGpu::judged_through(adapter.clone(), move |driver| {
        Box::new(Rewriting(driver, rewrite.clone()))
    }))
}

/// A driver that runs each shader with this text replaced.
pub(super) fn miscompiling(adapter: &wgpu::Adapter, from: &'static str, to: &'static str) -> Bench {
    rewritten(adapter, move |command| {
        if let Command::Pass { commands, .. } = command {
            rewrite_shaders(commands, &mut |text| Some(text.replace(from, to)));
        }
    })
}

fn recompiled(shader: &Arc<Shader>, text: &str) -> Option<Arc<Shader>> {
    let (entry, ir) = (&shader.entry_point, naga::front::wgsl::parse_str(text).ok()?);
    naga::valid::Validator::new(Default::default(), naga::valid::Capabilities::all()).validate(&ir).ok()?;
    let constants = Vec::from_iter(entry.constants.iter().map(|(name, value)| (&**name, *value)));
    let module = Arc::new(Module::from_wgsl(text).ok()?);
    module
        .compile(Stage { stage: entry.stage, entry_point: Some(&entry.name), constants: &constants })
        .ok()
        .map(Arc::new)
}

fn rewrite_shaders(commands: &mut [PassCommand], rewrite: &mut dyn FnMut(&str) -> Option<String>) {
    for command in commands {
        match command {
            PassCommand::SetRenderPipeline(Ok(pipeline)) => {
                let Some(text) = rewrite(&pipeline.vertex.entry_point.module.text) else { continue };
                let pipeline = Arc::make_mut(pipeline);
                for shader in pipeline.fragment.iter_mut().chain([&mut pipeline.vertex]) {
                    *shader = recompiled(shader, &text).unwrap_or(shader.clone());
                }
            }
            PassCommand::SetComputePipeline(Ok(pipeline)) => {
                let shader = rewrite(&pipeline.shader.entry_point.module.text)
                    .and_then(|text| recompiled(&pipeline.shader, &text));
                *pipeline = Arc::new(ComputePipeline {
                    shader: shader.unwrap_or(pipeline.shader.clone()),
                    ..(**pipeline).clone()
                });
            }
            _ => {}
        }
    }
}

fn change_operator(text: &str, here: Chooser<'_>) -> Option<String> {
    let swaps = [
        (" + ", " - "),
        (" - ", " + "),
        (" * ", " + "),
        (" / ", " * "),
        (" < ", " > "),
        ("max(", "min("),
        ("min(", "max("),
    ];
    let places = swaps
        .iter()
        .flat_map(|&(from, to)| text.match_indices(from).map(move |(place, _)| (place, from, to)));
    let (place, from, to) = Vec::from_iter(places.filter(|_| here())).pop()?;
    Some([&text[..place], to, &text[place + from.len()..]].concat())
}

fn change_constant(text: &str, here: Chooser<'_>) -> Option<String> {
    let numbers = text
        .split(|letter: char| !letter.is_ascii_digit() && letter != '.')
        .filter(|part| part.contains('.') && part.starts_with(|first: char| first != '.'));
    let (number, value) =
        Vec::from_iter(numbers.filter_map(|part| Some((part, part.parse::<f32>().ok()?))).filter(|_| here()))
            .pop()?;
    let place = number.as_ptr().addr() - text.as_ptr().addr();
    Some(format!("{}{:?}{}", &text[..place], 1.25 * value + 0.05, &text[place + number.len()..]))
}

/// A group has the first buffer of the one before it.
fn stale_binding(commands: &mut Vec<PassCommand>, here: Chooser<'_>) {
    let mut earlier: Option<Arc<BindGroup>> = None;
    for command in commands {
        let PassCommand::SetBindGroup { group: Some(group), .. } = command else { continue };
        let buffer = |group: &BindGroup| {
            group.entries.get(&0).filter(|first| matches!(first[..], [Resource::Buffer(_)])).cloned()
        };
        if let Some(stale) = earlier
            .replace(group.clone())
            .and_then(|earlier| buffer(&earlier))
            .filter(|_| buffer(group).is_some() && here())
        {
            let mut entries = group.entries.clone();
            entries.insert(0, stale);
            *group = Arc::new(BindGroup::new(entries, group.dynamic.clone()));
        }
    }
}

fn wrong_blend(commands: &mut Vec<PassCommand>, here: Chooser<'_>) {
    for command in commands {
        let PassCommand::SetRenderPipeline(Ok(pipeline)) = command else { continue };
        let can_blend = |target: &wgpu_types::ColorTargetState| {
            !matches!(
                target.format,
                wgpu_types::TextureFormat::Rgba32Float | wgpu_types::TextureFormat::Rgba8Uint
            )
        };
        for (src_factor, dst_factor) in [
            (BlendFactor::One, BlendFactor::OneMinusSrcAlpha),
            (BlendFactor::SrcAlpha, BlendFactor::One),
            (BlendFactor::Src, BlendFactor::Zero),
        ] {
            if pipeline.targets.iter().flatten().any(can_blend) && here() {
                let color = wgpu_types::BlendComponent {
                    src_factor,
                    dst_factor,
                    operation: wgpu_types::BlendOperation::Add,
                };
                Arc::make_mut(pipeline)
                    .targets
                    .iter_mut()
                    .flatten()
                    .for_each(|target| target.blend = Some(wgpu_types::BlendState { color, alpha: color }));
            }
        }
    }
}

fn wrong_filter(commands: &mut Vec<PassCommand>, here: Chooser<'_>) {
    for command in commands {
        let PassCommand::SetBindGroup { group: Some(group), .. } = command else { continue };
        let mut entries = group.entries.clone();
        for resources in entries.values_mut() {
            let [Resource::Sampler(mut sampler)] = resources[..] else { continue };
            if here() {
                use viewproof_reference::private::wgpu_types::FilterMode::{Linear, Nearest};
                for filter in [&mut sampler.mag_filter, &mut sampler.min_filter] {
                    *filter = if *filter == Linear { Nearest } else { Linear };
                }
                sampler.anisotropy = 1;
            }
            if here() {
                sampler.lod_clamp = [0.0; 2];
            }
            *resources = Arc::new([Resource::Sampler(sampler)]);
        }
        *group = Arc::new(BindGroup::new(entries, group.dynamic.clone()));
    }
}

fn wrong_depth_test(commands: &mut Vec<PassCommand>, here: Chooser<'_>) {
    for command in commands {
        let PassCommand::SetRenderPipeline(Ok(pipeline)) = command else { continue };
        for function in [CompareFunction::Always, CompareFunction::Greater] {
            if pipeline.depth_stencil.is_some() && here() {
                Arc::make_mut(pipeline)
                    .depth_stencil
                    .iter_mut()
                    .for_each(|state| state.depth_compare = Some(function));
            }
        }
    }
}

/// The pixels of one slanting line are left out of a pipeline's draws.
fn crack(commands: &mut [PassCommand], here: Chooser<'_>) {
    rewrite_shaders(commands, &mut |text| {
        let (start, at) = [
            ("let uv = in.uv;", "in.at"),
            ("let n = ", "in.at"),
            ("let eye = ", "at"),
            ("return vec4f(textureSample(cube", "ray.at"),
        ]
        .into_iter()
        .find(|(start, _)| text.contains(start))?;
        here().then(|| {
            text.replacen(start, &format!("if i32({at}.x) == i32({at}.y) + 4 {{ discard; }} {start}"), 1)
        })
    });
}

type Program = fn(&Bench, u64) -> Vec<wgpu::Texture>;

/// It gives the pictures, the report, and in how many places the fault could act.
fn run_with(
    adapter: &wgpu::Adapter,
    (program, seed): (Program, u64),
    fault: Fault,
    chosen: Option<usize>,
) -> (Vec<Picture>, Report, usize) {
    let places = Arc::new(Mutex::new(0));
    let counted = places.clone();
    let bench = rewritten(adapter, move |command| {
        let (Command::Pass { commands, .. }, Ok(mut place)) = (command, counted.lock()) else { return };
        fault(commands, &mut || (chosen == Some(*place), *place += 1).0);
    });
    let (textures, gpu) = (program(&bench, seed), bench.gpu.as_ref().expect("it is a test device"));
    let pictures = textures.iter().filter_map(|texture| gpu.picture(texture).ok()).collect();
    (pictures, bench.report(), places.lock().map_or(0, |count| *count))
}

/// The lit renderer has the most places for a fault, so it comes as often as the others together.
fn one_of_the_renderers(_: u64, dice: &mut Rng) -> (u64, Program) {
    let renderers: [Program; 4] = [
        |bench, _| vec![programs::stenciled_cube(bench, SIZE)()],
        |bench, _| vec![programs::ray_marcher(bench, SIZE)()],
        |bench, _| vec![programs::blur(bench, SIZE)()],
        |bench, _| vec![programs::lit(bench, SIZE, 1)()],
    ];
    let index = dice.usize(..6).min(3);
    (index as u64, renderers[index])
}

/// `choose` gives a seed its program, and a number that is the same for seeds whose programs are.
fn planted_faults_are_caught(
    adapter: &wgpu::Adapter,
    usual_seeds: u64,
    choose: impl Fn(u64, &mut Rng) -> (u64, Program),
) {
    let is_loose =
        |report: &Report| report.loosest.as_ref().is_some_and(|pass| pass.tight_share() < Some(0.9));
    let mut tally = Tally::default();
    let mut without_faults = BTreeMap::new();
    for seed in crate::judged::seeds(usual_seeds) {
        let mut dice = Rng::with_seed(seed);
        let (name, fault) = FAULTS[seed as usize % FAULTS.len()];
        let (number, program) = choose(seed, &mut dice);
        let (right, without_fault, places) = without_faults
            .entry((number, name))
            .or_insert_with(|| run_with(adapter, (program, seed), fault, None));
        let Some(chosen) = (*places > 0).then(|| dice.usize(..*places)) else { continue };
        let (pictures, report, _) = run_with(adapter, (program, seed), fault, Some(chosen));
        let channels = pictures
            .iter()
            .zip(&*right)
            .flat_map(|(a, b)| a.pixels().as_flattened().iter().zip(b.pixels().as_flattened()));
        if channels.map(|(a, b)| a.abs_diff(*b)).max() <= Some(8) {
            continue;
        }
        tally.planted += 1;
        if report.total.wrong > 0 {
            tally.wrong += 1;
        } else if is_loose(&report) {
            tally.loose += 1;
            tally.loose_anyway += u32::from(is_loose(without_fault));
        } else {
            println!("missed: seed {seed}, {name} {chosen}, in program {number}; {report}");
        }
    }
    println!("{tally:?}");
    let Tally { planted, wrong, loose, loose_anyway } = tally;
    let caught = wrong + loose - loose_anyway;
    assert!(planted >= 4 && 10 * caught >= 9 * planted && 4 * wrong >= 3 * planted, "{tally:?}");
}

/// What became of the faults that moved a pixel by over 8 levels.
#[derive(Debug, Default)]
struct Tally {
    planted: u32,
    /// Those that gave a wrong value.
    wrong: u32,
    /// The others that fail `assert_tight(0.9)`.
    loose: u32,
    /// Those of them whose program fails it with no fault too.
    loose_anyway: u32,
}

/// Two draws. The first is a square whose diagonal lies on the centres of pixels.
const PICTURE: &str = "struct Out { @builtin(position) at: vec4f, @location(0) uv: vec2f }
    @vertex fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32) -> Out {
        let uv = vec2f(array(vec2(0, 0), vec2(1, 0), vec2(1, 1), vec2(0, 0), vec2(1, 1), vec2(0, 1))[corner]);
        let at = select(uv * 1.25 - 0.75, uv * 0.25 + 0.625, instance == 1);
        return Out(vec4f(at, 0, 1), uv);
    }
    @fragment fn shade(in: Out) -> @location(0) vec4f { let color = vec3f(in.uv * 0.8, 0.1); return vec4f(color, 1); }";

fn each_usual_mistake_is_named() {
    let draw = |bench: &Bench, frames: u32| {
        let drawing = Drawing::default();
        let (pipeline, target) = (drawing.build(bench, PICTURE), Target::new(bench, &drawing, [32, 32]));
        (1..=frames).for_each(|frame| {
            target.pass(&pipeline, |pass| {
                (frame - 1..2).for_each(|instance| pass.draw(0..6, instance..instance + 1))
            })
        });
        bench.report().to_string()
    };
    let card = TestGpu::conforming(CARD).adapter();
    for (from, to, wanted) in [
        ("vec4f(at, 0, 1)", "vec4f(at.x, -at.y, 0, 1)", "upside down"),
        ("vec4f(at, 0, 1)", "vec4f(-at.x, at.y, 0, 1)", "left to right"),
        ("vec4f(at, 0, 1)", "vec4f(at.x + 0.125, at.y, 0, 1)", "shifted by (2, 0)"),
        ("vec4f(color, 1)", "vec4f(color.bgr, 1)", "red and blue channels are swapped"),
        (
            "vec4f(color, 1)",
            "vec4f(select(1.055 * pow(color, vec3f(1 / 2.4)) - 0.055, 12.92 * color, color < vec3f(0.0031308)), 1)",
            "gamma is doubled",
        ),
        (
            "vec4f(at, 0, 1)",
            "vec4f(at.x + select(-0.0004, 0.0004, corner < 3) * f32(1 - instance), at.y, 0, 1)",
            "edges that triangles of \"draw 0\" share: a crack",
        ),
        (
            "vec4f(at, 0, 1)",
            "vec4f(at, -f32(instance), 1)",
            "expected draw 1, triangle 1; the object \"draw 1\" is missing",
        ),
        (
            "in.uv * 0.8",
            "in.uv * 0.7",
            "first in pass \"drawing\": 416 values out of range; first at pixel (26, 2) of the Rgba8Unorm texture: got (",
        ),
    ] {
        let bench = miscompiling(&card, from, to);
        let message = draw(&bench, 1);
        assert!(message.contains(wanted), "{wanted}: {message}");
    }
    let mut first = None;
    let late =
        draw(&rewritten(&card, move |command| *command = first.get_or_insert(command.clone()).clone()), 2);
    assert!(late.contains("one frame late"), "{late}");
}

fn a_wrong_word_names_its_invocation() {
    for (to, wanted) in [
        (
            "data[i] = i + u32(i == 3)",
            "first at byte 12 of a buffer: got 4, allowed 3\nexpected invocation (3, 0, 0) of workgroup (0, 0, 0)",
        ),
        ("data[i] = i; data[6] = 1", "first at byte 24 of a buffer: got 1, but nothing writes there"),
    ] {
        let bench = miscompiling(&TestGpu::reference().adapter(), "data[i] = i", to);
        bench.run(
            "@compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) { data[i] = i; }",
            &[9; 8],
            &[],
        );
        assert!(bench.report().to_string().contains(wanted), "{}", bench.report());
    }
}

fn a_copy_must_be_exact() {
    let bench = rewritten(&TestGpu::reference().adapter(), |command| match command {
        Command::CopyBuffer { from, .. } => from.bytes.end -= 4,
        Command::WriteTexture { bytes, .. } => bytes[5] ^= 1,
        _ => {}
    });
    bench.read::<u32>(&bench.buffer(&[1u32, 2, 3]));
    bench.texture(&bench.shape(wgpu::TextureFormat::Rgba8Unorm, [2, 1, 1]), &[7; 8]);
    let failures = Vec::from_iter(bench.report().passes.into_iter().filter_map(|pass| pass.failure));
    let wanted = [
        "first at byte 8 of a buffer: got [00000000], but [00000003] was copied",
        "first at texel (1, 0, 0) of the Rgba8Unorm texture: got [07070607], but [07070707] was copied",
    ];
    assert_eq!(failures, wanted);
}
