//! Measures the verdict on the selected adapter: false alarms, planted faults caught, and tightness.
//!
//! Each method sees the same colour image. None is given ids or depth, except where a line says `check`.
//! The rivals get a golden picture from the reference, from this adapter, and from each other that the drivers offer.

mod faults;
mod rivals;
mod tables;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use viewproof::backend::Backend;
use viewproof::check::{Checker, scenes_in};
use viewproof::device::profile_for;
use viewproof::generated::{Generated, write_textures};
use viewproof::output::Picture;
use viewproof::verdict::Profile;
use viewproof::{Error, Gpu, Reference, Run, Scene, verify, wgpu};

use self::faults::{FAULTS, Fault};
use self::tables::Rating;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Arguments {
    /// Folders of further scenes and models, on which no alarm may be raised
    inputs: Vec<PathBuf>,
    /// How many random scenes are drawn with no fault
    #[arg(long, default_value_t = 1000)]
    clean: u64,
    /// In how many random scenes each kind of fault is planted
    #[arg(long, default_value_t = 60)]
    faulty: u64,
    /// The first seed. No test draws the default's scenes, and no bug has been looked for in them
    #[arg(long, default_value_t = 90_000_000)]
    seed: u64,
    /// Print each fault that the verdict misses
    #[arg(long)]
    misses: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    gpu: Gpu,
    /// What draws the golden pictures.
    sources: Vec<(String, Box<dyn Backend>)>,
    ratings: Vec<Rating>,
    profile: Profile,
    textures: tempfile::TempDir,
}

fn first_picture(scene: &Scene, backend: &mut dyn Backend) -> Result<Picture, Error> {
    let mut run = Run::new(scene);
    let picture = run.next_frame(backend)?.views.remove(0).picture;
    run.finish(backend).map(|()| picture)
}

impl Bench {
    fn goldens(&mut self, scene: &Scene) -> Result<Vec<Picture>, Error> {
        self.sources.iter_mut().map(|(_, backend)| first_picture(scene, &mut **backend)).collect()
    }

    fn rate(&self, scene: &Scene, goldens: &[Picture], actual: &Picture) -> Outcome<Rating> {
        let fails = |profile| verify(scene, None, 1, actual, &profile).map(|verdict| !verdict.passed());
        let exact = || self.profile.clone();
        Ok(Rating {
            fault: None,
            alarms: [
                fails(exact())?,
                fails(exact().with_subpixel_bits(4))?,
                fails(exact().with_foreign_shaders())?,
            ],
            scores: goldens.iter().map(|golden| rivals::scores(golden, actual)).collect::<Result<_, _>>()?,
        })
    }

    /// Returns how many false alarms `check` raises.
    fn clean(&mut self, seeds: Range<u64>) -> Outcome<usize> {
        let mut failed = Vec::new();
        for seed in seeds {
            let generated = Generated::random(seed);
            let judged = generated.judge(self.textures.path(), &mut self.gpu, &self.profile)?;
            failed.extend((!judged.verdict.passed()).then_some(seed));
            let scene = generated.to_scene(self.textures.path())?;
            let goldens = self.goldens(&scene)?;
            self.ratings.push(self.rate(&scene, &goldens, &judged.picture)?);
        }
        println!(
            "With no fault, `check` has ids and depth too, and raises {} false alarms {failed:?}\n",
            failed.len()
        );
        Ok(failed.len())
    }

    fn faulty(&mut self, seeds: Range<u64>, print_misses: bool) -> Outcome<()> {
        for seed in seeds {
            let (generated, mut dice) = (Generated::random(seed), fastrand::Rng::with_seed(seed));
            let scene = generated.to_scene(self.textures.path())?;
            let (goldens, clean) = (self.goldens(&scene)?, first_picture(&scene, &mut self.gpu)?);
            for (name, fault) in &FAULTS {
                let faulty = match fault {
                    Fault::InPicture(plant) => plant(&clean, &mut dice),
                    Fault::InScene(plant) => {
                        let mut changed = generated.clone();
                        plant(&mut changed, &mut dice);
                        first_picture(&changed.to_scene(self.textures.path())?, &mut self.gpu)?
                    }
                };
                let Some(levels) = rivals::changes(&clean, &faulty).max().filter(|levels| *levels > 0) else {
                    continue;
                };
                let rating = Rating { fault: Some((name, levels)), ..self.rate(&scene, &goldens, &faulty)? };
                if print_misses && !rating.alarms[0] {
                    eprintln!("missed in seed {seed}: {name}, which moves a channel by {levels}");
                }
                self.ratings.push(rating);
            }
        }
        Ok(())
    }

    /// Judges this adapter's pictures as `verify` would, knowing nothing of the shaders.
    fn foreign_tightness(&mut self, folder: &Path) -> Result<(), Error> {
        let (profile, mut drawn, mut tight, mut failed) =
            (self.profile.clone().with_foreign_shaders(), 0, 0, 0);
        for path in scenes_in(folder)? {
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
    let (mut checker, inputs) = (Checker::new(Some(Gpu::open()?)).without_snapshots(), scenes_in(folder)?);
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

fn describe(adapter: &wgpu::AdapterInfo) -> String {
    format!("{} ({:?}) {}", adapter.name, adapter.backend, adapter.driver_info).trim().into()
}

fn main() -> Outcome<ExitCode> {
    let (arguments, gpu) = (Arguments::parse(), Gpu::open()?);
    let adapter = gpu.device().adapter_info();
    let mut sources: Vec<(String, Box<dyn Backend>)> = vec![
        ("The reference".into(), Box::new(Reference::new())),
        ("The same driver".into(), Box::new(Gpu::open()?)),
    ];
    for other in viewproof::adapters().iter().filter(|other| other.get_info() != adapter) {
        sources.push((describe(&other.get_info()), Box::new(Gpu::on_adapter(other)?)));
    }
    let mut bench = Bench {
        gpu,
        sources,
        ratings: Vec::new(),
        profile: profile_for(&adapter),
        textures: tempfile::tempdir()?,
    };
    write_textures(bench.textures.path())?;
    println!("{}, at {} subpixel bits\n", describe(&adapter), bench.profile.subpixel_bits());
    let mut false_alarms = bench.clean(arguments.seed..arguments.seed + arguments.clean)?;
    bench.faulty(arguments.seed..arguments.seed + arguments.faulty, arguments.misses)?;
    tables::print(&bench.ratings, &Vec::from_iter(bench.sources.iter().map(|(name, _)| name.clone())));
    println!();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures");
    false_alarms += check("The fixtures", &fixtures)?;
    bench.foreign_tightness(&fixtures)?;
    for folder in &arguments.inputs {
        false_alarms += check(&folder.display().to_string(), folder)?;
    }
    Ok(ExitCode::from(u8::from(false_alarms > 0)))
}
