//! The main job: a scene against its snapshots, its expectations, and a GPU.

mod capture;
mod inputs;
mod job;
mod lockstep;
mod recorded;
mod report;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use viewproof_core::backend::Backend;
use viewproof_core::private::counted;
use viewproof_device::capture::shell_word;
use viewproof_device::{Finding, TestGpu};
use viewproof_gpu::Gpu;
use viewproof_reference::verdict::Profile;
use viewproof_scene::{InputKind, Options, Scene};

#[doc(hidden)]
pub use self::inputs::{Inputs, scenes_in};
use self::job::SceneCheck;
#[cfg(feature = "windows")]
pub(crate) use self::lockstep::judge_view;
pub use self::lockstep::{Judged, Lockstep};
pub use self::report::Report;
use crate::device::profile_for;
use crate::snapshots::Snapshot;
use crate::{Error, captures};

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
    /// Whether an adapter drew it and was judged. If not, the figures above are those of the test device.
    pub judged: bool,
    /// What a pass is worth: the share of drawn pixels that are tight. `None` if none was drawn, or no adapter judged.
    pub tight_drawn_fraction: Option<f64>,
    /// Each thing that did not hold.
    pub failures: Vec<String>,
    /// The id of its section in the report, if it has one.
    pub anchor: Option<String>,
}

impl ViewOutcome {
    /// Why it is not known to reach a floor on tightness.
    fn shortfall(&self, min_share: f64) -> Option<String> {
        let floor = format!("at least {} of the drawn pixels should be tight", percent(min_share));
        if !self.judged {
            return Some(format!("{floor}, but there is no adapter to judge"));
        }
        self.tight_drawn_fraction
            .filter(|share| *share < min_share)
            .map(|share| format!("{floor}, but {} are", percent(share)))
    }
}

/// Rounded down, so that 100% is all.
#[doc(hidden)]
pub fn percent(share: f64) -> String {
    format!("{:.1}%", (1000.0 * share + 1e-9).floor() / 10.0)
}

/// A command that reviews the snapshots of just these paths, as a shell would take it.
#[doc(hidden)]
pub fn review_command<'a>(paths: impl IntoIterator<Item = &'a Path>) -> String {
    paths
        .into_iter()
        .map(shell_word)
        .fold("viewproof review".into(), |command, path| format!("{command} {path}"))
}

/// What was judged of these pictures, and how tightly, in a few words.
#[doc(hidden)]
pub fn worth(views: &[ViewOutcome]) -> String {
    if !views.iter().any(|view| view.judged) {
        return "wgpu not judged on an adapter".into();
    }
    let least = views.iter().filter_map(|view| view.tight_drawn_fraction).min_by(f64::total_cmp);
    match (least, views.len()) {
        (None, _) => "nothing is drawn, so only the background was judged".into(),
        (Some(share), 1) => format!("{} of drawn pixels tight", percent(share)),
        (Some(share), _) => format!("at least {} of drawn pixels tight", percent(share)),
    }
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
    /// The results that the scene's own WGSL leaves open. Each is also among the failures, unless the scene allows it.
    pub findings: Vec<Finding>,
    /// If it is a capture, the report of its run: on the adapter, or with none on the reference. It then has no views.
    pub replay: Option<viewproof_device::Report>,
    /// How many snapshots now await review.
    pub pending: usize,
    /// How many approved snapshots have a header that `viewproof review --upgrade` should rewrite.
    #[doc(hidden)]
    pub at_risk: usize,
    /// If it is a failure that a test has left, that test's name.
    #[doc(hidden)]
    pub test: Option<String>,
}

impl SceneOutcome {
    /// How much was checked, and how tightly, in a few words.
    #[doc(hidden)]
    pub fn worth(&self) -> String {
        let Some(report) = &self.replay else {
            return format!("{} · {}", counted(self.views.len(), "picture"), worth(&self.views));
        };
        let judged =
            report.total.tight_share().map(|share| format!("{} of written values tight", percent(share)));
        let passes = report.cost.passes.len();
        format!(
            "{passes} pass{} · {}",
            if passes == 1 { "" } else { "es" },
            judged.unwrap_or("not judged on an adapter".into())
        )
    }

    /// Whether everything held.
    pub fn passed(&self) -> bool {
        self.failures.is_empty() && self.views.iter().all(|view| view.failures.is_empty())
    }
}

/// Checks scenes one after another, and gathers a report.
pub struct Checker {
    /// With no adapter, it draws on the test device.
    backend: Gpu,
    profile: Profile,
    snapshots: bool,
    min_tight: Option<f64>,
    must_be_portable: bool,
    options: Options,
    report: Report,
}

impl Checker {
    /// Compares with snapshots, and judges `gpu`. With none, the wgpu backend draws on the test device.
    pub fn new(gpu: Option<Gpu>) -> Self {
        let info = gpu.as_ref().map(|gpu| gpu.device().adapter_info());
        let report = Report::new(info.as_ref().map(|info| format!("{} ({:?})", info.name, info.backend)));
        let gpu = gpu.unwrap_or_else(|| {
            Gpu::on_adapter(&TestGpu::reference().adapter())
                .expect("the test device has all that the backend needs")
        });
        let profile = profile_for(&gpu.device().adapter_info());
        let backend = gpu;
        Self {
            backend,
            profile,
            snapshots: true,
            min_tight: None,
            must_be_portable: false,
            options: Options::default(),
            report,
        }
    }

    /// Leaves the snapshot step out.
    #[must_use]
    pub fn without_snapshots(self) -> Self {
        Self { snapshots: false, ..self }
    }

    /// Fails a picture unless an adapter drew it, with at least this share of its drawn pixels tight.
    #[must_use]
    pub fn with_least_tight(self, share: f64) -> Self {
        Self { min_tight: Some(share), ..self }
    }

    /// Fails a scene whose own WGSL has a finding, even of a kind that its `allow` names.
    #[must_use]
    pub fn requiring_portability(self) -> Self {
        Self { must_be_portable: true, ..self }
    }

    /// Holds the backend to this profile, in place of its adapter's own.
    #[doc(hidden)]
    #[must_use]
    pub fn with_profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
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
        (&mut self.backend, &self.profile)
    }

    /// Offers the snapshots of a scene file that no longer exists for deletion. It fails if any is approved.
    #[doc(hidden)]
    pub fn check_lost_scene(&mut self, path: &Path) -> Result<SceneOutcome, Error> {
        let checked = Snapshot::mark_all_gone(path).map(|pending| {
            let mut outcome = SceneOutcome { pending, ..SceneOutcome::default() };
            if pending > 0 {
                let snapshots = counted(pending, "approved snapshot");
                outcome.failures.push(format!("the scene file is gone, and has left {snapshots} to delete"));
            }
            outcome
        });
        if !checked.as_ref().is_ok_and(SceneOutcome::passed) {
            self.report.begin_scene(path);
            self.report.end_scene(path, &checked);
        }
        checked
    }

    /// Checks a scene, a model, a capture or the record of a test's failure. `on_frame` hears each frame's number and the number of frames.
    pub fn check(&mut self, path: &Path, mut on_frame: impl FnMut(u32, u32)) -> Result<SceneOutcome, Error> {
        self.report.begin_scene(path);
        if recorded::is_record(path) {
            let checked = recorded::outcome(path);
            self.report.end_scene(path, &checked);
            return checked;
        }
        if captures::is_capture(path) {
            let checked = self.check_capture(path);
            self.report.end_scene(path, &checked);
            return checked;
        }
        let checked = Scene::open_with(path, &self.options).map_err(Error::from).and_then(|scene| {
            let snapshots = self.snapshots && InputKind::of(path) == Some(InputKind::Scene);
            let mut job = SceneCheck::new(path, &scene, &mut self.report, snapshots, self.min_tight);
            job.must_be_portable = self.must_be_portable;
            let mut lockstep = Lockstep::new(&scene, &mut self.backend, self.profile.clone());
            let played = (1..=scene.frames()).try_for_each(|number| {
                job.check_frame(&mut lockstep)?;
                on_frame(number, scene.frames());
                Ok(())
            });
            played.and(lockstep.finish()).and_then(|()| job.finish()).map_err(|error| error.about(path))
        });
        self.report.end_scene(path, &checked);
        checked
    }
}
