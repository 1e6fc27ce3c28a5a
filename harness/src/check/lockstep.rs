//! Plays a scene on the reference and on another backend at once, and judges each frame.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use viewproof_core::backend::{Backend, ImageData};
use viewproof_core::engine::Engine;
use viewproof_core::output::Picture;
use viewproof_core::plan::{FramePlan, ImageId, Pass, Step};
use viewproof_core::private::memory;
use viewproof_device::Finding;
use viewproof_reference::Reference;
use viewproof_reference::verdict::{Evidence, JudgeError, Profile, Verdict};
use viewproof_scene::Scene;

use crate::passes::ViewPasses;
use crate::{Error, Run, SceneFrame, ViewFrame};

/// One view's frame on the backend that is judged. Each pass is held to what that backend's own inputs allow.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Judged {
    /// The view's name.
    pub view: Arc<str>,
    /// What that backend drew.
    pub picture: Picture,
    /// On the first pass that failed, or else on the last that could be judged.
    pub verdict: Verdict,
    /// The pass that the verdict is on.
    pub step: Step,
    /// Pixels outside their range, in all passes.
    pub wrong_pixels: usize,
    /// The share of tight pixels in the loosest pass that draws colours.
    pub tight_fraction: f64,
    /// Pixels that some triangle may reach, in all passes that draw colours.
    pub drawn_pixels: usize,
    /// How many of those are tight.
    pub tight_drawn_pixels: usize,
    /// Their share of the drawn pixels, or the loosest effect's share if that is less. `None` if nothing is drawn.
    pub tight_drawn_fraction: Option<f64>,
}

impl Judged {
    fn new(view: Arc<str>, picture: Picture, mut verdicts: Vec<(&Pass, Verdict)>) -> Option<Self> {
        let of_colors = || {
            verdicts
                .iter()
                .filter(|(pass, verdict)| pass.output().is_some() && verdict.allowed_planes().is_none())
        };
        let of_triangles =
            || of_colors().filter(|(pass, _)| matches!(pass, Pass::Scene(_))).map(|(_, verdict)| verdict);
        let wrong_pixels = verdicts.iter().map(|(_, verdict)| verdict.wrong_pixels()).sum();
        let tight_fraction = of_colors().map(|(_, verdict)| verdict.tight_fraction()).fold(1.0, f64::min);
        let [drawn_pixels, tight_drawn_pixels]: [usize; 2] =
            [Verdict::drawn_pixels, Verdict::tight_drawn_pixels].map(|count| of_triangles().map(count).sum());
        let of_effects = of_colors().filter(|(pass, _)| matches!(pass, Pass::Effect(_)));
        let tight_drawn_fraction = (drawn_pixels > 0).then(|| {
            let shares = of_effects.map(|(_, verdict)| verdict.tight_fraction());
            shares.fold(tight_drawn_pixels as f64 / drawn_pixels as f64, f64::min)
        });
        let shown =
            verdicts.iter().position(|(_, verdict)| !verdict.passed()).or(verdicts.len().checked_sub(1))?;
        let (pass, verdict) = verdicts.swap_remove(shown);
        Some(Self {
            view,
            picture,
            verdict,
            step: pass.step()?.clone(),
            wrong_pixels,
            tight_fraction,
            drawn_pixels,
            tight_drawn_pixels,
            tight_drawn_fraction,
        })
    }

    /// What is wrong, if a pass failed.
    pub fn failure(&self) -> Option<String> {
        let diagnosis = self.verdict.diagnosis()?;
        let step = self.step.to_string();
        Some(if step == Step::SCENE {
            diagnosis.to_string()
        } else {
            format!("in the pass {step:?}: {diagnosis}")
        })
    }
}

/// A scene on the reference and on a backend that is judged.
#[doc(hidden)]
pub struct Lockstep<'a> {
    reference: Reference,
    expected: Run<'a>,
    actual: Run<'a>,
    backend: &'a mut dyn Backend,
    profile: Profile,
    previous: HashMap<Arc<str>, Verdict>,
}

impl<'a> Lockstep<'a> {
    /// Starts before the first frame.
    pub fn new(scene: &'a Scene, backend: &'a mut dyn Backend, profile: Profile) -> Self {
        // The same calls give the same plans, so a handle means the same on both sides.
        let [expected, actual] = [(); 2].map(|()| Run::new(scene).with_surfaces());
        Self {
            reference: Reference::new().checking_portability(),
            expected,
            actual,
            backend,
            profile,
            previous: HashMap::new(),
        }
    }

    /// The reference's engine, and the other's.
    pub fn engines(&self) -> [&Engine; 2] {
        [self.expected.engine(), self.actual.engine()]
    }

    /// Draws the next frame on both. Returns the reference's, and a verdict for each of its views, in order.
    pub fn next_frame(&mut self) -> Result<(SceneFrame, Vec<Judged>), Error> {
        let expected = self.expected.next_frame(&mut self.reference)?;
        let actual = self.actual.next_frame(self.backend)?;
        if !expected.views.iter().map(|view| &view.name).eq(actual.views.iter().map(|view| &view.name)) {
            return Err(Error::Machine(format!(
                "frame {}: the two backends delivered different views",
                expected.number
            )));
        }
        let judged = actual.views.into_iter().map(|view| self.judge(view)).collect::<Result<_, _>>()?;
        Ok((expected, judged))
    }

    /// Those in the scene's own WGSL, since the last call.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.reference.take_findings()
    }

    /// Releases all that the scene made on the backend.
    pub fn finish(self) -> Result<(), Error> {
        self.actual.finish(self.backend)
    }

    fn judge(&mut self, view: ViewFrame) -> Result<Judged, Error> {
        let plans = [self.expected.engine().last_plan(), self.actual.engine().last_plan()];
        let name = view.name.clone();
        memory::ensure(memory::Activity::Judging, 4 * view.picture.size().area() as u64)?;
        judge_view((&mut self.reference, self.backend), &self.profile, plans, view, |verdict, picture| {
            let has_room =
                memory::ensure(memory::Activity::Judging, 12 * picture.size().area() as u64).is_ok();
            // It only names a cause, so it can be done without.
            let previous = if has_room {
                self.previous.insert(name.clone(), verdict.clone())
            } else {
                self.previous.remove(&name)
            };
            if let Some(previous) = previous {
                verdict.compare_with_previous(&previous, picture);
            }
        })
    }
}

/// Each backend has just run its own plan. `on_whole` gets the verdict on the view's finished picture.
pub(crate) fn judge_view(
    (reference, backend): (&mut Reference, &mut dyn Backend),
    profile: &Profile,
    plans: [&FramePlan; 2],
    ViewFrame { name, picture, .. }: ViewFrame,
    mut on_whole: impl FnMut(&mut Verdict, &Picture),
) -> Result<Judged, Error> {
    let undrawn = || Error::Machine(format!("view {name:?} was delivered, but not drawn"));
    let [ours, theirs] = plans.map(|plan| ViewPasses::of(plan, &name));
    let (ours, theirs) = ours.zip(theirs).ok_or_else(undrawn)?;
    let mut trial = Trial { reference, backend, profile, plan: plans[0], images: HashMap::new() };

    let mut verdicts = Vec::new();
    for (ours, theirs) in ours.earlier.iter().zip(&theirs.earlier) {
        verdicts.extend(trial.judge([ours, theirs], None)?.map(|verdict| (*ours, verdict)));
    }
    // A later view may have drawn over a shared target, so the last passes answer for the captured picture.
    let mut whole: Option<(&Pass, Verdict)> = None;
    for (((ours, _), (theirs, _)), eye) in ours.last.iter().zip(&theirs.last).zip(ours.split(&picture)?) {
        let Some(verdict) = trial.judge([ours, theirs], Some(&eye))? else { continue };
        whole = whole.and_then(|(pass, left)| Some((pass, left.beside(&verdict)?))).or(Some((ours, verdict)));
    }
    if let Some((_, verdict)) = &mut whole {
        on_whole(verdict, &picture);
    }
    verdicts.extend(whole);
    Judged::new(name.clone(), picture, verdicts).ok_or_else(undrawn)
}

/// Judges the passes of one view, and reads each of the backend's images once.
struct Trial<'a> {
    reference: &'a mut Reference,
    backend: &'a mut dyn Backend,
    profile: &'a Profile,
    plan: &'a FramePlan,
    images: HashMap<ImageId, ImageData>,
}

impl Trial<'_> {
    /// `None` for a copy. With no picture, the pass's output is read from the backend.
    fn judge(
        &mut self,
        [ours, theirs]: [&Pass; 2],
        picture: Option<&Picture>,
    ) -> Result<Option<Verdict>, Error> {
        let output = theirs.output().filter(|_| picture.is_none()).map(|(image, _)| image);
        let outputs = || output.into_iter().chain(theirs.surfaces());
        let mut inputs: Vec<_> = ours.inputs().into_iter().zip(theirs.inputs()).collect();
        inputs.sort();
        inputs.dedup();
        for image in outputs().chain(inputs.iter().map(|(_, theirs)| *theirs)) {
            if let Entry::Vacant(place) = self.images.entry(image) {
                place.insert(self.backend.read_image(image)?);
            }
        }
        let evidence = picture.into_iter().fold(Evidence::default(), Evidence::color);
        let evidence = outputs().fold(evidence, |evidence, image| evidence.image(&self.images[&image]));
        let evidence = inputs
            .iter()
            .fold(evidence, |evidence, (ours, theirs)| evidence.input(*ours, &self.images[theirs]));
        match self.reference.judge(self.plan, ours, self.profile, &evidence) {
            Err(JudgeError::Unknowable) => Ok(None),
            verdict => Ok(Some(verdict?)),
        }
    }
}
