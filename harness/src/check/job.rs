//! One scene's check, frame by frame.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use viewproof_core::plan::Reason;
use viewproof_core::private::counted;
use viewproof_device::Finding;
use viewproof_scene::{Expectation, Scene};

use super::report::{Changed, Exhibits};
use super::{Judged, Lockstep, Report, SceneOutcome, ViewOutcome};
use crate::device::snapshot::difference::Difference;
use crate::files::FileNames;
use crate::snapshots::{Comparison, Snapshot};
use crate::{Error, ViewFrame};

pub(super) struct SceneCheck<'a> {
    path: &'a Path,
    scene: &'a Scene,
    report: &'a mut Report,
    /// The snapshots so far, unless that step is left out.
    compared: Option<BTreeSet<Snapshot>>,
    /// Those that were there at the start.
    stored: BTreeSet<Snapshot>,
    names: FileNames,
    expectations: BTreeMap<u32, Vec<&'a Expectation>>,
    min_tight: Option<f64>,
    /// Whether a finding fails even if the scene allows its kind.
    pub must_be_portable: bool,
    outcome: SceneOutcome,
}

impl<'a> SceneCheck<'a> {
    pub fn new(
        path: &'a Path,
        scene: &'a Scene,
        report: &'a mut Report,
        snapshots: bool,
        min_tight: Option<f64>,
    ) -> Self {
        let mut expectations = BTreeMap::<_, Vec<_>>::new();
        for expectation in scene.expectations() {
            expectations.entry(expectation.frame()).or_default().push(expectation);
        }
        Self {
            path,
            scene,
            report,
            compared: snapshots.then(BTreeSet::new),
            stored: Snapshot::all_of(path).into_iter().collect(),
            names: FileNames::new(scene.picture_names()),
            expectations,
            min_tight,
            must_be_portable: false,
            outcome: SceneOutcome { failures: scene.warnings().into(), ..SceneOutcome::default() },
        }
    }

    pub fn check_frame(&mut self, lockstep: &mut Lockstep<'_>) -> Result<(), Error> {
        let (frame, judged) = lockstep.next_frame()?;
        for finding in lockstep.take_findings() {
            finding.add_to(&mut self.outcome.findings);
        }
        let engines = lockstep.engines();
        let blind =
            engines[0].last_plan().omissions.iter().filter(|omission| omission.reason == Reason::NoCamera);
        self.outcome
            .warnings
            .extend(blind.map(|omission| format!("view {:?}: {}", omission.view, omission.reason)));
        self.outcome.warnings.extend(frame.problems.iter().map(ToString::to_string));
        let mut unmet = Vec::new();
        for expectation in self.expectations.remove(&frame.number).unwrap_or_default() {
            // The GPU's colours answer to the verdict, which needs no tolerance.
            let picture = expectation.view().and_then(|view| frame.picture(view));
            if let Some(violation) = engines.iter().find_map(|engine| expectation.violation(engine, picture))
            {
                let view = expectation.view().map(|view| format!("view {view:?}, ")).unwrap_or_default();
                let failure = format!("{view}frame {}: {violation}", frame.number);
                self.outcome.failures.push(failure.clone());
                unmet.push((expectation, failure));
            }
        }
        for (view, judged) in frame.views.iter().zip(&judged) {
            let about_it = unmet.iter().filter(|(expectation, _)| expectation.view() == Some(&view.name));
            self.check_view(frame.number, view, judged, &Vec::from_iter(about_it.cloned()))?;
        }
        Ok(())
    }

    /// Returns what is wrong, and the approved picture with how the view differs from it.
    fn compare(&mut self, frame: u32, view: &ViewFrame) -> Result<(Option<String>, Option<Changed>), Error> {
        let may_be_approved = self.scene.warnings().is_empty() && self.failed_findings().is_empty();
        let Some(compared) = &mut self.compared else { return Ok((None, None)) };
        let mut snapshot = Snapshot::of_frame(self.path, &view.name, frame);
        // One that is stored under exactly its plain name keeps that name.
        if self.names.collides(&view.name) && !self.stored.contains(&snapshot) {
            snapshot = Snapshot::of_colliding_frame(self.path, &view.name, frame);
        }
        if !may_be_approved {
            // The picture is known to be wrong, and the scene fails for that.
            snapshot.withdraw()?;
            compared.insert(snapshot);
            return Ok((None, None));
        }
        let comparison = snapshot.compare(&view.picture)?;
        self.outcome.pending += usize::from(comparison.is_pending());
        self.outcome.at_risk += usize::from(snapshot.is_at_risk());
        compared.insert(snapshot);
        Ok(match comparison {
            Comparison::Same => (None, None),
            Comparison::Missing => (Some("no snapshot is approved".into()), None),
            Comparison::Damaged(cause) | Comparison::NotFetched(cause) => {
                (Some(format!("the approved snapshot cannot be read: {cause}")), None)
            }
            Comparison::Different(approved) => {
                let difference = Difference::between(&approved, &view.picture, 0);
                (Some(difference.to_string()), Some(Changed { approved, difference }))
            }
        })
    }

    fn check_view(
        &mut self,
        frame: u32,
        view: &ViewFrame,
        judged: &Judged,
        unmet: &[(&Expectation, String)],
    ) -> Result<(), Error> {
        let (failure, changed) = self.compare(frame, view)?;
        let has_adapter = self.report.gpu().is_some();
        let mut outcome = ViewOutcome {
            view: view.name.clone(),
            frame,
            wrong_pixels: judged.wrong_pixels,
            tight_fraction: judged.tight_fraction,
            drawn_pixels: judged.drawn_pixels,
            tight_drawn_pixels: judged.tight_drawn_pixels,
            judged: has_adapter,
            tight_drawn_fraction: judged.tight_drawn_fraction.filter(|_| has_adapter),
            failures: failure.into_iter().chain(judged.failure()).collect(),
            anchor: None,
        };
        outcome.failures.extend(self.min_tight.and_then(|share| outcome.shortfall(share)));
        let exhibits = Exhibits { reference: &view.picture, changed, judged, unmet };
        outcome.anchor = self.report.add_view(&outcome, &exhibits)?;
        self.outcome.views.push(outcome);
        Ok(())
    }

    fn failed_findings(&self) -> Vec<String> {
        let failure = |finding: &Finding| {
            let objection = self.scene.objection(&finding.kind.to_string(), finding);
            objection.or_else(|| self.must_be_portable.then(|| finding.to_string()))
        };
        self.outcome.findings.iter().filter_map(failure).collect()
    }

    fn late_events(&self) -> Option<String> {
        let (first, count) = self.scene.late_events()?;
        let frames = counted(self.scene.frames() as usize, "frame");
        let fate = if count == 1 {
            "never runs".into()
        } else {
            format!("is the first of {count} events that never run")
        };
        let message = format_args!("{first} {fate}, since the scene has {frames}: raise `frames`");
        self.scene.objection("late-event", &message)
    }

    pub fn finish(mut self) -> Result<SceneOutcome, Error> {
        self.outcome.failures.extend(self.failed_findings());
        self.outcome.failures.extend(self.late_events());
        // `Options::frames` may have cut the scene short.
        for frame in self.expectations.keys() {
            self.outcome.failures.push(format!("frame {frame} has expectations, but was never drawn"));
        }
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
        if self.min_tight.is_some() && self.outcome.views.iter().all(|view| view.drawn_pixels == 0) {
            self.outcome
                .failures
                .push("nothing is drawn, so there is no tightness to hold to a floor".into());
        }
        Ok(self.outcome)
    }
}
