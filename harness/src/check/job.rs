//! One scene's check, frame by frame.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use viewproof_core::plan::Reason;
use viewproof_scene::{Expectation, Scene};

use super::{Judged, Lockstep, Report, SceneOutcome, ViewOutcome};
use crate::files::FileNames;
use crate::snapshots::{Comparison, Snapshot};
use crate::{Error, SceneFrame, ViewFrame};

pub(super) struct Job<'a> {
    path: &'a Path,
    scene: &'a Scene,
    report: &'a mut Report,
    /// The snapshots so far, unless that step is left out.
    compared: Option<BTreeSet<Snapshot>>,
    /// Those that were there at the start.
    stored: BTreeSet<Snapshot>,
    names: FileNames,
    expectations: BTreeMap<u32, Vec<&'a Expectation>>,
    least_tight: Option<f64>,
    outcome: SceneOutcome,
}

impl<'a> Job<'a> {
    pub fn new(
        path: &'a Path,
        scene: &'a Scene,
        report: &'a mut Report,
        snapshots: bool,
        least_tight: Option<f64>,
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
            least_tight,
            outcome: SceneOutcome {
                warnings: scene.warnings().iter().cloned().collect(),
                ..SceneOutcome::default()
            },
        }
    }

    pub fn check_frame(&mut self, lockstep: &mut Lockstep<'_>) -> Result<(), Error> {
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
        for expectation in self.expectations.remove(&frame.number).unwrap_or_default() {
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
            let mut snapshot = Snapshot::of_frame(self.path, &view.name, frame.number);
            // One that is stored under exactly its plain name keeps that name.
            if self.names.collides(&view.name) && !self.stored.contains(&snapshot) {
                snapshot = Snapshot::of_colliding_frame(self.path, &view.name, frame.number);
            }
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
        let has_adapter = self.report.gpu().is_some();
        let mut outcome = ViewOutcome {
            view: view.name.clone(),
            frame: frame.number,
            wrong_pixels: judged.wrong_pixels,
            tight_fraction: judged.tight_fraction,
            drawn_pixels: judged.drawn_pixels,
            tight_drawn_pixels: judged.tight_drawn_pixels,
            judged: has_adapter,
            tight_drawn_fraction: judged.tight_drawn_fraction.filter(|_| has_adapter),
            unjudged_passes: judged.unjudged_passes.clone(),
            failures,
            anchor: None,
        };
        outcome.failures.extend(self.least_tight.and_then(|share| outcome.shortfall(share)));
        outcome.anchor = self.report.add_view(&outcome, &view.picture, approved.as_ref(), judged)?;
        self.outcome.views.push(outcome);
        Ok(())
    }

    pub fn finish(mut self) -> Result<SceneOutcome, Error> {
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
        if self.least_tight.is_some() && self.outcome.views.iter().all(|view| view.drawn_pixels == 0) {
            self.outcome
                .failures
                .push("nothing is drawn, so there is no tightness to hold to a floor".into());
        }
        Ok(self.outcome)
    }
}
