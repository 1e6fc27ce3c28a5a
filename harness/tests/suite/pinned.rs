//! What seeded scenes plan, draw and are allowed, and what the inspector says of seeded programs, changes only on purpose.
//!
//! Each [`Kind`] of result has its own snapshot and its own test, so accepting a reworded message cannot accept a changed
//! pixel. Only named values are pinned, so a new field of an answer moves nothing.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::sync::LazyLock;

use serde_json::{Value, json};
use viewproof::check::Lockstep;
use viewproof::device::{TestGpu, random};
use viewproof::generated::{Generated, write_textures};
use viewproof::inspect::{CallDetail, Held, Inspector, Invocation, Invoked, PassDetail, PixelHistory, Texel};
use viewproof::output::Picture;
use viewproof::plan::{FramePlan, Pass};
use viewproof::verdict::{Profile, Verdict};
use viewproof::{Error, Reference, Run, Scene, verify};
use xxhash_rust::xxh64::Xxh64;

use crate::support::project::Project;
use crate::support::{Outcome, always, courtyard};

const SEEDS_PER_LINE: u64 = 5;

/// The text of each snapshot. The subjects run once for all of them.
static SNAPSHOTS: LazyLock<BTreeMap<Kind, String>> = LazyLock::new(|| {
    let mut snapshots = BTreeMap::new();
    add_section(&mut snapshots, "Scenes", 150, plans_and_pictures);
    add_section(&mut snapshots, "Verdicts", 60, ranges_and_diagnoses);
    add_section(&mut snapshots, "Inspector", 60, the_inspector_s_answers);
    snapshots
});

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![pixels, numbers, findings, wording]
}

fn pixels() -> Outcome {
    insta::assert_snapshot!("pixels", SNAPSHOTS[&Kind::Pixels]);
    Ok(())
}

fn numbers() -> Outcome {
    insta::assert_snapshot!("numbers", SNAPSHOTS[&Kind::Numbers]);
    Ok(())
}

fn findings() -> Outcome {
    insta::assert_snapshot!("findings", SNAPSHOTS[&Kind::Findings]);
    Ok(())
}

fn wording() -> Outcome {
    insta::assert_snapshot!("wording", SNAPSHOTS[&Kind::Wording]);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Pictures, texels and uploaded bytes.
    Pixels,
    /// Counts, costs, ranges and the values in shaders.
    Numbers,
    /// Where a verdict finds a picture wrong, and which cause it gives.
    Findings,
    /// All that is written for a person. It quotes values, so it moves with most other kinds.
    Wording,
}

/// A hash for each kind that has been given something.
#[derive(Default)]
struct Hashes(BTreeMap<Kind, Xxh64>);

impl Hashes {
    fn bytes(&mut self, kind: Kind, bytes: &[u8]) {
        self.0.entry(kind).or_default().update(bytes);
    }

    /// JSON keeps neighbouring values apart, and is the same on every machine.
    fn values(&mut self, kind: Kind, values: Value) {
        self.bytes(kind, values.to_string().as_bytes());
    }

    fn picture(&mut self, kind: Kind, picture: &Picture) {
        self.bytes(kind, picture.pixels().as_flattened());
    }

    fn texels<'a>(&mut self, texels: impl IntoIterator<Item = &'a Texel>) {
        for texel in texels {
            // A texel gives its numbers only in its serialised form.
            self.values(Kind::Pixels, json!(texel).get("values").expect("a texel has values").clone());
            self.values(Kind::Wording, json!(texel.text));
        }
    }

    /// Whether there is an answer is a number, and why there is none is wording.
    fn answer<T>(&mut self, answer: Result<T, Error>, add: fn(&mut Self, &T)) {
        self.values(Kind::Numbers, json!(answer.is_ok()));
        match answer {
            Ok(answer) => add(self, &answer),
            Err(error) => self.values(Kind::Wording, json!(error.to_string())),
        }
    }
}

/// Gives each snapshot a line for each five seeds, with the hash of what `observe` adds of its kind.
fn add_section(
    snapshots: &mut BTreeMap<Kind, String>,
    title: &str,
    seeds: u64,
    observe: fn(u64, &Project, &mut Hashes) -> Outcome,
) {
    let project = Project::new();
    write_textures(&project.path("")).expect("the folder is writable");
    for first in (0..seeds).step_by(SEEDS_PER_LINE as usize) {
        let last = first + SEEDS_PER_LINE - 1;
        let mut hashes = Hashes::default();
        for seed in first..=last {
            observe(seed, &project, &mut hashes)
                .unwrap_or_else(|error| panic!("{title}, seed {seed}: {error}"));
        }
        for (kind, hash) in hashes.0 {
            let text = snapshots.entry(kind).or_default();
            _ = writeln!(text, "{title}, seeds {first} to {last}: {:016x}", hash.digest());
        }
    }
}

fn scene_of(seed: u64, project: &Project) -> Result<Scene, Error> {
    Generated::random_with_effects(seed).to_scene(&project.path(""))
}

fn plans_and_pictures(seed: u64, project: &Project, hashes: &mut Hashes) -> Outcome {
    let scene = scene_of(seed, project)?;
    let mut run = Run::new(&scene);
    let mut reference = Reference::new();
    for _ in 0..scene.frames() {
        for view in &run.next_frame(&mut reference)?.views {
            hashes.picture(Kind::Pixels, &view.picture);
        }
        add_plan(hashes, run.engine().last_plan());
    }
    Ok(())
}

fn add_plan(hashes: &mut Hashes, plan: &FramePlan) {
    for write in plan.writes() {
        hashes.bytes(Kind::Pixels, write.bytes);
    }
    let counts = [
        plan.creations.len(),
        plan.writes().count(),
        plan.passes.len(),
        plan.readbacks.len(),
        plan.presents.len(),
        plan.releases.len(),
        plan.omissions.len(),
    ];
    hashes.values(Kind::Numbers, json!(counts));
    for pass in &plan.passes {
        let area = pass.output().map(|(_, rect)| rect.size.area());
        hashes.values(Kind::Numbers, json!([pass.inputs().len(), area]));
        if let Pass::Scene(scene) = pass {
            for draw in &scene.draws {
                hashes.values(Kind::Numbers, json!([draw.geometry.triangles, draw.blended]));
            }
        }
    }
    hashes.values(Kind::Wording, json!(plan.to_string()));
}

fn ranges_and_diagnoses(seed: u64, project: &Project, hashes: &mut Hashes) -> Outcome {
    let profile = match seed % 3 {
        0 => Profile::for_adapter("llvmpipe", false),
        1 => Profile::for_adapter("SwiftShader", false),
        _ => Profile::any_renderer(),
    };
    let scene = scene_of(seed, project)?;
    let mut reference = Reference::new();
    let mut lockstep = Lockstep::new(&scene, &mut reference, profile.clone());
    for frame in 1..=scene.frames() {
        for judged in lockstep.next_frame()?.1 {
            hashes.bytes(Kind::Numbers, &judged.tight_fraction.to_le_bytes());
            add_verdict(hashes, &judged.verdict);
            if frame == scene.frames() {
                let spoiled = spoiled(&judged.picture, seed);
                if let Ok(verdict) = verify(&scene, Some(&judged.view), frame, &spoiled, &profile) {
                    add_verdict(hashes, &verdict);
                }
            }
        }
    }
    Ok(lockstep.finish()?)
}

fn add_verdict(hashes: &mut Hashes, verdict: &Verdict) {
    let [low, high] = verdict.allowed_pictures();
    for picture in [low, high, verdict.map()] {
        hashes.picture(Kind::Numbers, &picture);
    }
    let counts = [verdict.drawn_pixels(), verdict.tight_drawn_pixels(), verdict.wrong_pixels()];
    hashes.values(Kind::Numbers, json!(counts));
    if let Some(diagnosis) = verdict.diagnosis() {
        let cause = diagnosis.cause.as_ref().map(|cause| format!("{cause:?}"));
        hashes.values(Kind::Findings, json!([diagnosis.first, diagnosis.expected, cause]));
        for tally in &diagnosis.by_model {
            hashes.values(Kind::Findings, json!([tally.model, tally.pixels, tally.wrong_pixels]));
        }
    }
    hashes.values(Kind::Wording, json!(verdict.to_string()));
}

/// In one of the ways that the verdict can name, or in a slanting line.
fn spoiled(picture: &Picture, way: u64) -> Picture {
    let (size, at) = (picture.size(), |x, y| picture.get(x, y).unwrap_or([0, 0, 0, 255]));
    Picture::from_fn(size, |x, y| {
        let [r, g, b, a] = at(x, y);
        match way % 5 {
            0 => at(x, size.height() - 1 - y),
            1 => at(x + 1, y),
            2 => [b, g, r, a],
            3 => [r / 2, g / 2, b / 2, a],
            _ if x == y => [!r, g, b, a],
            _ => [r, g, b, a],
        }
    })
}

fn the_inspector_s_answers(seed: u64, _: &Project, hashes: &mut Hashes) -> Outcome {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let _kept = if seed == 0 {
        vec![courtyard::draw(&device, &queue, None)]
    } else {
        random::run(seed, &device, &queue)
    };
    let inspector = Inspector::new(gpu.capture()?)?;
    for pass in 0..inspector.passes().len() {
        hashes.answer(inspector.pass(pass), add_pass);
        hashes.answer(inspector.call(pass, 0), add_call);
        let mut invocations = vec![
            Invocation::Vertex { draw: 0, vertex: 1, instance: 0 },
            Invocation::Compute { dispatch: 0, global_id: [1, 1, 0] },
        ];
        for pixel in [[9, 7], [16, 14]] {
            hashes.answer(inspector.history(pass, pixel), add_history);
            invocations.push(Invocation::Fragment { pixel, index: 0 });
        }
        for invocation in invocations {
            hashes.answer(inspector.invocation(pass, invocation), add_invocation);
        }
    }
    Ok(())
}

fn add_pass(hashes: &mut Hashes, pass: &PassDetail) {
    let entry = &pass.entry;
    let cost = &entry.cost;
    hashes.values(Kind::Numbers, json!([entry.number, entry.size, entry.leads_to_the_picture]));
    hashes.values(Kind::Numbers, json!([cost.draws, cost.dispatches, cost.primitives, cost.fragments]));
    hashes.values(Kind::Numbers, json!([cost.overdraw, cost.shader_steps, cost.texture_reads]));
    hashes.values(Kind::Wording, json!([entry.label, pass.operations]));
    for image in &pass.attachments {
        hashes.values(Kind::Numbers, json!(image.size));
        hashes.values(Kind::Wording, json!([image.name, image.format]));
    }
    for call in &pass.calls {
        hashes.values(Kind::Numbers, json!(call.number));
        hashes.values(Kind::Wording, json!([call.pipeline, call.arguments, call.buffers]));
    }
}

fn add_call(hashes: &mut Hashes, call: &CallDetail) {
    let variables = Vec::from_iter(call.bindings.iter().filter(|binding| !binding.place.contains("buffer")));
    hashes.values(Kind::Numbers, json!([call.entry.number, variables.len()]));
    hashes.values(Kind::Wording, json!([call.entry.pipeline, call.entry.arguments, call.state]));
    for binding in variables {
        hashes.values(Kind::Wording, json!([binding.name, binding.ty, binding.place, binding.resource]));
        for field in &binding.fields {
            hashes.values(Kind::Numbers, json!([field.offset, field.value]));
            hashes.values(Kind::Wording, json!([field.name, field.ty]));
        }
    }
}

fn add_history(hashes: &mut Hashes, history: &PixelHistory) {
    for attachment in &history.attachments {
        hashes.texels(attachment.before.iter().chain(&attachment.after));
        hashes.values(Kind::Numbers, json!(attachment.is_discarded));
        hashes.values(Kind::Wording, json!([attachment.name, attachment.format]));
    }
    for fragment in &history.fragments {
        hashes.values(Kind::Numbers, json!([fragment.draw, fragment.primitive, fragment.instance]));
        hashes.values(Kind::Numbers, json!([fragment.vertices, fragment.samples]));
        hashes.values(Kind::Numbers, json!([fragment.is_front, fragment.fate, fragment.depth.to_bits()]));
        hashes.texels(&fragment.output);
        for Held { colors, depth, stencil } in [&fragment.before, &fragment.after] {
            hashes.texels(colors.iter().chain(depth).chain(stencil));
        }
    }
}

fn add_invocation(hashes: &mut Hashes, Invoked { call, trace, .. }: &Invoked) {
    add_call(hashes, call);
    hashes.values(Kind::Numbers, json!(trace.is_cut));
    hashes.values(Kind::Wording, json!([trace.module, trace.entry_point, trace.source]));
    for note in &trace.notes {
        // A value is in WGSL's spelling, which is not ours to reword.
        hashes.values(Kind::Numbers, json!([note.line, note.value, note.is_part]));
        hashes.values(Kind::Wording, json!(note.name));
    }
}
