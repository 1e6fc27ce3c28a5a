//! What seeded scenes plan, draw and are allowed, and what the inspector says of seeded programs, changes only on purpose.

use std::hash::Hasher;

use serde::Serialize;
use viewproof::check::Lockstep;
use viewproof::device::{TestGpu, random};
use viewproof::generated::{Generated, write_textures};
use viewproof::inspect::{Inspector, Invocation};
use viewproof::output::Picture;
use viewproof::verdict::Profile;
use viewproof::{Error, Reference, Run, Scene, verify};
use xxhash_rust::xxh64::Xxh64;

use crate::support::project::Project;
use crate::support::{Outcome, always, courtyard};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![plans_and_pictures, ranges_and_diagnoses, the_inspector_s_answers]
}

/// A line for each five seeds, with the hash of what `observe` writes for them.
fn hashes(
    seeds: u64,
    observe: impl Fn(u64, &mut Xxh64) -> Outcome,
) -> Result<String, Box<dyn std::error::Error>> {
    let line = |first: u64| {
        let mut hasher = Xxh64::new(0);
        (first..first + 5).try_for_each(|seed| observe(seed, &mut hasher))?;
        Ok(format!("seeds {first} to {}: {:016x}\n", first + 4, hasher.finish()))
    };
    (0..seeds).step_by(5).map(line).collect()
}

fn scene_of(seed: u64, project: &Project) -> Result<Scene, Error> {
    Generated::random_with_effects(seed).to_scene(&project.path(""))
}

fn plans_and_pictures() -> Outcome {
    let project = Project::new();
    write_textures(&project.path(""))?;
    let lines = hashes(150, |seed, hasher| {
        let scene = scene_of(seed, &project)?;
        let (mut run, mut reference) = (Run::new(&scene), Reference::new());
        for _ in 0..scene.frames() {
            run.next_frame(&mut reference)?
                .views
                .iter()
                .for_each(|view| hasher.update(view.picture.pixels().as_flattened()));
            let plan = run.engine().last_plan();
            hasher.update(plan.to_string().as_bytes());
            plan.writes().for_each(|write| hasher.update(write.bytes));
        }
        Ok(())
    })?;
    insta::assert_snapshot!("plans", lines);
    Ok(())
}

fn ranges_and_diagnoses() -> Outcome {
    let project = Project::new();
    write_textures(&project.path(""))?;
    let profiles = [
        Profile::for_adapter("llvmpipe", false),
        Profile::for_adapter("SwiftShader", false),
        Profile::any_renderer(),
    ];
    let lines = hashes(60, |seed, hasher| {
        let (scene, profile, mut reference) =
            (scene_of(seed, &project)?, &profiles[seed as usize % 3], Reference::new());
        let mut lockstep = Lockstep::new(&scene, &mut reference, profile.clone());
        for frame in 1..=scene.frames() {
            for judged in lockstep.next_frame()?.1 {
                let mut verdicts = vec![judged.verdict];
                if frame == scene.frames() {
                    let spoiled = spoiled(&judged.picture, seed);
                    verdicts.extend(verify(&scene, Some(&judged.view), frame, &spoiled, profile).ok());
                }
                hasher.update(&judged.tight_fraction.to_le_bytes());
                for verdict in verdicts {
                    hasher.update(verdict.to_string().as_bytes());
                    let [low, high] = verdict.allowed_pictures();
                    [low, high, verdict.map()]
                        .iter()
                        .for_each(|one| hasher.update(one.pixels().as_flattened()));
                }
            }
        }
        Ok(lockstep.finish()?)
    })?;
    insta::assert_snapshot!("ranges", lines);
    Ok(())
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

fn add(hasher: &mut Xxh64, answer: Result<impl Serialize, Error>) -> Outcome {
    hasher.update(&serde_json::to_vec(&answer.map_err(|error| error.to_string()))?);
    Ok(())
}

fn the_inspector_s_answers() -> Outcome {
    let lines = hashes(60, |seed, hasher| {
        let gpu = TestGpu::reference();
        let (device, queue) = gpu.open();
        let _kept = if seed == 0 {
            vec![courtyard::draw(&device, &queue, None)]
        } else {
            random::run(seed, &device, &queue)
        };
        let inspector = Inspector::new(gpu.capture()?)?;
        for pass in 0..inspector.passes().len() {
            add(hasher, inspector.pass(pass))?;
            add(hasher, inspector.call(pass, 0))?;
            add(hasher, inspector.invocation(pass, Invocation::Vertex { draw: 0, vertex: 1, instance: 0 }))?;
            add(
                hasher,
                inspector.invocation(pass, Invocation::Compute { dispatch: 0, global_id: [1, 1, 0] }),
            )?;
            for pixel in [[9, 7], [16, 14]] {
                add(hasher, inspector.history(pass, pixel))?;
                add(hasher, inspector.invocation(pass, Invocation::Fragment { pixel, index: 0 }))?;
            }
        }
        Ok(())
    })?;
    insta::assert_snapshot!("inspector", lines);
    Ok(())
}
