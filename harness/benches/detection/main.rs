//! Measures the verdict on the selected adapter: false alarms, planted faults caught, and tightness.
//!
//! Each method sees the same colour image. None is given ids or depth, except where a line says `check`.

mod faults;
mod methods;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use viewproof::check::{Checker, inputs_in};
use viewproof::generated::{Generated, write_textures};
use viewproof::output::Picture;
use viewproof::verdict::Profile;
use viewproof::{Error, Gpu, Reference, Run, Scene, profile_for, verify};

use self::faults::{FAULTS, Fault};
use self::methods::{METHODS, alarms, largest_change};

/// A planted fault counts once it moves some channel of some pixel by more than this.
const VISIBLE_LEVELS: u8 = 8;

#[derive(Parser)]
struct Arguments {
    /// Folders of further scenes and models, on which no alarm may be raised
    inputs: Vec<PathBuf>,
    /// How many random scenes are drawn with no fault
    #[arg(long, default_value_t = 2000)]
    clean: u64,
    /// In how many random scenes each kind of fault is planted
    #[arg(long, default_value_t = 100)]
    faulty: u64,
    /// Print each fault that the verdict misses
    #[arg(long)]
    misses: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    gpu: Gpu,
    profile: Profile,
    textures: tempfile::TempDir,
}

fn first_picture(scene: &Scene, backend: &mut dyn viewproof::backend::Backend) -> Result<Picture, Error> {
    let mut run = Run::new(scene);
    let picture = run.next_frame(backend)?.views.remove(0).picture;
    run.finish(backend).map(|()| picture)
}

fn add(totals: &mut [usize; METHODS.len()], alarms: [bool; METHODS.len()]) {
    totals.iter_mut().zip(alarms).for_each(|(total, alarm)| *total += usize::from(alarm));
}

fn print_row(name: &str, images: usize, alarms: [usize; METHODS.len()]) {
    let cells = alarms.map(|count| format!("{count} ({:.1}%)", 100.0 * count as f64 / images.max(1) as f64));
    println!("| {name} | {images} | {} |", cells.join(" | "));
}

impl Bench {
    /// Returns how many false alarms `check` raises.
    fn clean(&mut self, count: u64) -> Result<usize, Error> {
        let (mut totals, mut failed) = ([0; METHODS.len()], Vec::new());
        for seed in 0..count {
            let generated = Generated::random(seed);
            let judged = generated.judge(self.textures.path(), &mut self.gpu, &self.profile)?;
            failed.extend((!judged.verdict.passed()).then_some(seed));
            let scene = generated.to_scene(self.textures.path())?;
            add(
                &mut totals,
                alarms(
                    &scene,
                    &first_picture(&scene, &mut Reference::new())?,
                    &judged.picture,
                    &self.profile,
                )?,
            );
        }
        print_row("No fault", count as usize, totals);
        println!("| No fault, by `check` with ids and depth too | {count} | {} {failed:?} |", failed.len());
        Ok(failed.len())
    }

    fn faulty(&mut self, count: u64, print_misses: bool) -> Result<(), Error> {
        let (mut rows, textures) = (vec![(0, [0; METHODS.len()]); FAULTS.len()], self.textures.path());
        for seed in 0..count {
            let (generated, mut dice) = (Generated::random(seed), fastrand::Rng::with_seed(seed));
            let scene = generated.to_scene(textures)?;
            let (expected, clean) =
                (first_picture(&scene, &mut Reference::new())?, first_picture(&scene, &mut self.gpu)?);
            for ((name, fault), (images, totals)) in FAULTS.iter().zip(&mut rows) {
                let faulty = match fault {
                    Fault::InPicture(plant) => plant(&clean, &mut dice),
                    Fault::InScene(plant) => {
                        let mut changed = generated.clone();
                        plant(&mut changed, &mut dice);
                        first_picture(&changed.to_scene(textures)?, &mut self.gpu)?
                    }
                };
                if largest_change(&clean, &faulty) > VISIBLE_LEVELS {
                    let raised = alarms(&scene, &expected, &faulty, &self.profile)?;
                    if print_misses && !raised[0] {
                        let changed =
                            clean.pixels().iter().zip(faulty.pixels()).filter(|(a, b)| a != b).count();
                        eprintln!("missed in seed {seed}: {name}, which changes {changed} pixels");
                    }
                    *images += 1;
                    add(totals, raised);
                }
            }
        }
        FAULTS.iter().zip(&rows).for_each(|((name, _), (images, totals))| print_row(name, *images, *totals));
        let all = std::array::from_fn(|method| rows.iter().map(|(_, totals)| totals[method]).sum());
        print_row(&format!("All {} kinds", FAULTS.len()), rows.iter().map(|(images, _)| images).sum(), all);
        Ok(())
    }

    /// Judges this adapter's pictures as `verify` would, knowing nothing of the shaders.
    fn foreign_tightness(&mut self, folder: &Path) -> Result<(), Error> {
        let (profile, mut drawn, mut tight, mut failed) =
            (self.profile.clone().with_foreign_shaders(), 0, 0, 0);
        for path in inputs_in(folder)? {
            let scene = Scene::open(path)?;
            let mut run = Run::new(&scene);
            for number in 1..=scene.frames() {
                for view in run.next_frame(&mut self.gpu)?.views {
                    let verdict = verify(&scene, Some(&view.name), number, &view.picture, &profile)?;
                    (drawn, tight) = (drawn + verdict.drawn_pixels(), tight + verdict.tight_drawn_pixels());
                    failed += usize::from(!verdict.passed());
                }
            }
            run.finish(&mut self.gpu)?;
        }
        println!(
            "The fixtures as a foreign renderer's: {failed} false alarms; {:.4} of drawn pixels are tight",
            tight as f64 / drawn as f64
        );
        Ok(())
    }
}

/// Returns how many false alarms `check` raises.
fn check(name: &str, folder: &Path) -> Result<usize, Error> {
    let (mut checker, inputs) = (Checker::new(Some(Gpu::open()?)).without_snapshots(), inputs_in(folder)?);
    let outcomes = inputs.iter().map(|path| checker.check(path, |_, _| {})).collect::<Result<Vec<_>, _>>()?;
    let views = || outcomes.iter().flat_map(|outcome| &outcome.views);
    let failed = views().filter(|view| view.wrong_pixels > 0).count();
    let (tight, drawn) = views()
        .fold((0, 0), |(tight, drawn), view| (tight + view.tight_drawn_pixels, drawn + view.drawn_pixels));
    let (files, pictures, share) = (inputs.len(), views().count(), tight as f64 / drawn as f64);
    println!(
        "{name}, by `check`: {failed} false alarms in {pictures} pictures of {files} files; {share:.4} of drawn pixels are tight"
    );
    Ok(failed)
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let (arguments, gpu) = (Arguments::parse(), Gpu::open()?);
    let adapter = gpu.device().adapter_info();
    let mut bench = Bench { gpu, profile: profile_for(&adapter), textures: tempfile::tempdir()? };
    write_textures(bench.textures.path())?;
    println!(
        "{} ({:?}) {}, at {} subpixel bits\n",
        adapter.name,
        adapter.backend,
        adapter.driver_info,
        bench.profile.subpixel_bits()
    );
    println!("| Alarms | Images | {} |\n{}|", METHODS.join(" | "), "|---".repeat(METHODS.len() + 2));
    let mut false_alarms = bench.clean(arguments.clean)?;
    bench.faulty(arguments.faulty, arguments.misses)?;
    println!();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures");
    false_alarms += check("The fixtures", &fixtures)?;
    bench.foreign_tightness(&fixtures)?;
    for folder in &arguments.inputs {
        false_alarms += check(&folder.display().to_string(), folder)?;
    }
    Ok(ExitCode::from(u8::from(false_alarms > 0)))
}
