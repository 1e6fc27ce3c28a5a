//! Plays a scene on the reference and on another backend at once, and judges each frame.

use std::collections::HashMap;
use std::sync::Arc;

use viewproof_core::backend::Backend;
use viewproof_core::engine::Engine;
use viewproof_core::output::Picture;
use viewproof_core::plan::{FramePlan, ImageId, ScenePass};
use viewproof_reference::Reference;
use viewproof_reference::verdict::{Evidence, Profile, Verdict};
use viewproof_scene::Scene;

use crate::{Error, Run, SceneFrame, ViewFrame};

/// One view's frame on the backend that is judged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judged {
    /// The view's name.
    pub view: Arc<str>,
    /// What that backend drew.
    pub picture: Picture,
    /// On its colours, ids and depths.
    pub verdict: Verdict,
}

/// A scene on the reference and on a backend that is judged.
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
        Self { reference: Reference::new(), expected, actual, backend, profile, previous: HashMap::new() }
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

    /// Releases all that the scene made on the backend.
    pub fn finish(self) -> Result<(), Error> {
        self.actual.finish(self.backend)
    }

    fn judge(&mut self, ViewFrame { name, picture, surfaces }: ViewFrame) -> Result<Judged, Error> {
        let plans = [self.expected.engine().last_plan(), self.actual.engine().last_plan()];
        let [Some(pass), Some(theirs)] = plans.map(|plan| pass_named(plan, &name)) else {
            return Err(Error::Machine(format!("view {name:?} was delivered, but not drawn")));
        };
        let mut inputs: Vec<(ImageId, Picture)> = Vec::new();
        for (ours, theirs) in pass.inputs().zip(theirs.inputs()) {
            if inputs.iter().all(|(image, _)| *image != ours) {
                inputs.extend(self.backend.read_image(theirs)?.into_picture().map(|picture| (ours, picture)));
            }
        }
        let surfaces = surfaces
            .map(|image| self.backend.read_image(image))
            .transpose()?
            .and_then(|data| data.into_surfaces());
        let surfaces = surfaces.ok_or_else(|| Error::Machine(format!("view {name:?} has no id plane")))?;
        let evidence = Evidence::default().color(&picture).surfaces(&surfaces);
        let evidence =
            inputs.iter().fold(evidence, |evidence, (image, picture)| evidence.input(*image, picture));
        let mut verdict = self.reference.judge(plans[0], pass, &self.profile, &evidence)?;
        if let Some(previous) = self.previous.insert(name.clone(), verdict.clone()) {
            verdict.compare_with_previous(&previous, &picture);
        }
        Ok(Judged { view: name, picture, verdict })
    }
}

fn pass_named<'a>(plan: &'a FramePlan, view: &str) -> Option<&'a ScenePass> {
    plan.scene_passes().find(|pass| &*pass.view == view)
}
