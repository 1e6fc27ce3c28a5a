//! The main job: a scene against its snapshots, its expectations, and a GPU.

mod inputs;
mod lockstep;
mod report;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use viewproof_core::backend::Backend;
use viewproof_core::plan::Reason;
use viewproof_gpu::Gpu;
use viewproof_reference::Reference;
use viewproof_reference::verdict::Profile;
use viewproof_scene::{InputKind, Options, Scene};

#[doc(hidden)]
pub use self::inputs::inputs_in;
#[cfg(feature = "windows")]
pub(crate) use self::lockstep::judge_view;
pub use self::lockstep::{Judged, Lockstep};
pub use self::report::Report;
use crate::snapshots::{Comparison, Snapshot};
use crate::{Error, SceneFrame, ViewFrame, profile_for};

/// One frame of one view.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ViewOutcome {
    /// The view's name.
    pub view: Arc<str>,
    /// From 1.
    pub frame: u32,
    /// Pixels outside their range.
    pub wrong_pixels: usize,
    /// The share of all pixels that are tightly bounded, in its loosest pass.
    pub tight_fraction: f64,
    /// Pixels that some triangle may reach.
    pub drawn_pixels: usize,
    /// How many of those are tightly bounded.
    pub tight_drawn_pixels: usize,
    /// Each thing that did not hold.
    pub failures: Vec<String>,
    /// The id of its section in the report, if it has one.
    pub anchor: Option<String>,
}

/// One scene.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneOutcome {
    /// Each frame of each view, in drawing order.
    pub views: Vec<ViewOutcome>,
    /// What did not hold of the scene as a whole.
    pub failures: Vec<String>,
    /// What is legal but probably not meant.
    pub warnings: BTreeSet<String>,
    /// How many snapshots now await review.
    pub pending: usize,
}

impl SceneOutcome {
    /// Whether everything held.
    pub fn passed(&self) -> bool {
        self.failures.is_empty() && self.views.iter().all(|view| view.failures.is_empty())
    }
}

/// Checks scenes one after another, and gathers a report.
pub struct Checker {
    /// With no GPU, a second reference is judged in its place.
    backend: Box<dyn Backend>,
    profile: Profile,
    snapshots: bool,
    options: Options,
    report: Report,
}

impl Checker {
    /// Compares with snapshots, and judges `gpu` if there is one.
    pub fn new(gpu: Option<Gpu>) -> Self {
        let info = gpu.as_ref().map(|gpu| gpu.device().adapter_info());
        let report = Report::new(info.as_ref().map(|info| format!("{} ({:?})", info.name, info.backend)));
        let profile = info.as_ref().map_or_else(Profile::any_renderer, profile_for);
        let backend = gpu.map_or_else(|| Box::new(Reference::new()) as Box<dyn Backend>, |gpu| Box::new(gpu));
        Self { backend, profile, snapshots: true, options: Options::default(), report }
    }

    /// Leaves the snapshot step out.
    #[must_use]
    pub fn without_snapshots(self) -> Self {
        Self { snapshots: false, ..self }
    }

    /// Opens each input with these options.
    #[must_use]
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// All that has been checked so far.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The backend that is judged, and the profile that it is held to.
    #[doc(hidden)]
    pub fn backend(&mut self) -> (&mut dyn Backend, &Profile) {
        (&mut *self.backend, &self.profile)
    }

    /// Checks a scene or a model file. `on_frame` hears each frame's number and the number of frames.
    pub fn check(&mut self, path: &Path, mut on_frame: impl FnMut(u32, u32)) -> Result<SceneOutcome, Error> {
        self.report.begin_scene(path);
        let checked = Scene::open_with(path, &self.options).map_err(Error::from).and_then(|scene| {
            let snapshots = self.snapshots && InputKind::of(path) == Some(InputKind::Scene);
            let mut job = Job {
                path,
                scene: &scene,
                report: &mut self.report,
                compared: snapshots.then(BTreeSet::new),
                outcome: SceneOutcome::default(),
            };
            let mut lockstep = Lockstep::new(&scene, &mut *self.backend, self.profile.clone());
            let played = (1..=scene.frames()).try_for_each(|number| {
                job.check_frame(&mut lockstep)?;
                on_frame(number, scene.frames());
                Ok(())
            });
            played.and(lockstep.finish()).and_then(|()| job.finish())
        });
        self.report.end_scene(&checked);
        checked
    }
}

struct Job<'a> {
    path: &'a Path,
    scene: &'a Scene,
    report: &'a mut Report,
    /// The snapshots so far, unless that step is left out.
    compared: Option<BTreeSet<Snapshot>>,
    outcome: SceneOutcome,
}

impl Job<'_> {
    fn check_frame(&mut self, lockstep: &mut Lockstep<'_>) -> Result<(), Error> {
        let (frame, judged) = lockstep.next_frame()?;
        let engines = lockstep.engines();
        let blind =
            engines[0].last_plan().omissions.iter().filter(|omission| omission.reason == Reason::NoCamera);
        self.outcome
            .warnings
            .extend(blind.map(|omission| format!("view {:?}: {}", omission.view, omission.reason)));
        self.outcome.warnings.extend(frame.problems.iter().map(ToString::to_string));
        for (view, judged) in frame.views.iter().zip(&judged) {
            self.check_view(&frame, view, judged)?;
        }
        for expectation in
            self.scene.expectations().iter().filter(|expectation| expectation.frame() == frame.number)
        {
            // The GPU's colours answer to the verdict, which needs no tolerance.
            let picture = expectation.view().and_then(|view| frame.picture(view));
            if let Some(violation) = engines.iter().find_map(|engine| expectation.violation(engine, picture))
            {
                let view = expectation.view().map(|view| format!("view {view:?}, ")).unwrap_or_default();
                self.outcome.failures.push(format!("{view}frame {}: {violation}", frame.number));
            }
        }
        Ok(())
    }

    fn check_view(&mut self, frame: &SceneFrame, view: &ViewFrame, judged: &Judged) -> Result<(), Error> {
        let (mut failures, mut approved) = (Vec::new(), None);
        if let Some(compared) = &mut self.compared {
            let snapshot = Snapshot::of_frame(self.path, &view.name, frame.number);
            match snapshot.compare(&view.picture)? {
                Comparison::Same => {}
                Comparison::Missing => failures.push("no snapshot is approved".to_owned()),
                Comparison::Different(old) => {
                    let changed = old
                        .pixels()
                        .iter()
                        .zip(view.picture.pixels())
                        .filter(|(old, new)| old != new)
                        .count();
                    failures.push(match (old.size(), view.picture.size()) {
                        (was, is) if was != is => {
                            format!("the approved snapshot is {was}, but the view is {is}")
                        }
                        _ => format!("{changed} pixels differ from the approved snapshot"),
                    });
                    approved = Some(old);
                }
            }
            self.outcome.pending += failures.len();
            compared.insert(snapshot);
        }
        failures.extend(judged.failure());
        let mut outcome = ViewOutcome {
            view: view.name.clone(),
            frame: frame.number,
            wrong_pixels: judged.wrong_pixels,
            tight_fraction: judged.tight_fraction,
            drawn_pixels: judged.drawn_pixels,
            tight_drawn_pixels: judged.tight_drawn_pixels,
            failures,
            anchor: None,
        };
        outcome.anchor = self.report.add_view(&outcome, &view.picture, approved.as_ref(), judged)?;
        self.outcome.views.push(outcome);
        Ok(())
    }

    fn finish(mut self) -> Result<SceneOutcome, Error> {
        let unjudged =
            |file| format!("{file} runs on wgpu alone, so its pass is not judged and no snapshot shows it");
        self.outcome.warnings.extend(self.scene.custom_shaders().into_iter().map(unjudged));
        if let Some(compared) = &self.compared {
            for snapshot in Snapshot::all_of(self.path).iter().filter(|snapshot| !compared.contains(snapshot))
            {
                if snapshot.mark_gone()? {
                    self.outcome.pending += 1;
                    self.outcome.failures.push(format!(
                        "the snapshot {} is approved, but the scene no longer draws it",
                        snapshot.name()
                    ));
                }
            }
        }
        if self.outcome.views.is_empty() && self.scene.expectations().is_empty() {
            self.outcome.failures.push("no view gave a picture, so nothing was checked".into());
        }
        Ok(self.outcome)
    }
}
