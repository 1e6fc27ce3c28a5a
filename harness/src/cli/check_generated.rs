//! `viewproof check --random`

use std::path::{Path, PathBuf};

use viewproof::Error;
use viewproof::check::Checker;
use viewproof::generated::{Generated, write_textures};

use crate::console::{Console, Progress, counted};
use crate::junit::TestCase;

/// Returns the shrunk scene of each mismatch.
pub fn judge_generated(
    checker: &mut Checker,
    has_effects: bool,
    seeds: &[u64],
    (out, console): (&Path, &Console),
    cases: &mut Vec<TestCase>,
) -> Result<Vec<PathBuf>, Error> {
    let folder = out.join("generated");
    let (backend, profile) = checker.backend();
    write_textures(&folder)?;
    let mut fails =
        |scene: &Generated| scene.judge(&folder, backend, profile).map(|judged| !judged.verdict.passed());
    let mut progress = Progress::new("generated scenes");
    let mut saved = Vec::new();
    let count = seeds.len() as u32;
    for (done, &seed) in (0..).zip(seeds) {
        let scene = if has_effects { Generated::random_with_effects(seed) } else { Generated::random(seed) };
        if fails(&scene)? {
            let shrunk = scene.shrink(&mut fails)?;
            let path = folder.join(format!("seed-{seed}.toml"));
            shrunk.save(&path)?;
            progress.above(|| {
                console.say(format_args!(
                    "seed {seed} shrank to {}: {}",
                    counted(shrunk.triangle_count(), "triangle"),
                    path.display()
                ))
            });
            saved.push(path);
        } else {
            cases.push(TestCase { name: format!("seed {seed}"), failure: None });
        }
        progress.set(done + 1, count);
    }
    drop(progress);
    console.say(format_args!(
        "{} of {} passed",
        count as usize - saved.len(),
        counted(count as usize, "generated scene")
    ));
    Ok(saved)
}
