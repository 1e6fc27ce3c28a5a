//! Draws one view alone.
//!
//! A plain view is a [`Still`], with no ring, cache, router or culling. Effects and canvases exist only in an engine,
//! so those views get a new engine with nothing else in it.

use std::error::Error;
use std::rc::Rc;
use std::sync::Arc;

use viewproof_core::backend::{Backend, Wait};
use viewproof_core::camera::Camera;
use viewproof_core::engine::{Engine, Mount, ViewId};
use viewproof_core::model::{Filter, Model, Paint, Sampler, Texture};
use viewproof_core::mounts::Appearance;
use viewproof_core::output::Picture;
use viewproof_core::plan::{Creation, FramePlan, ImageId};
use viewproof_core::{Pose, Projection, Size, Still, Transform};

use crate::product::props::{ViewEffect, ViewSlot, inset, mount_of};

type Drew<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Identity {
    Land(usize),
    /// With the frame since which the view has shown it. One that comes back has no motion.
    Entity(String, Option<u64>),
    Mount(u64),
}

#[derive(Clone)]
pub(super) struct Actor {
    pub identity: Identity,
    pub model: Model,
    pub pose: Pose,
    pub is_drawn: bool,
}

impl PartialEq for Actor {
    fn eq(&self, other: &Self) -> bool {
        (&self.identity, self.pose, self.is_drawn) == (&other.identity, other.pose, other.is_drawn)
    }
}

/// All that a picture depends on, apart from history.
#[derive(PartialEq)]
pub(super) struct Take {
    pub slot: ViewSlot,
    pub look: ViewEffect,
    pub size: Size,
    pub eye: Pose,
    pub figures: Vec<Actor>,
    pub seconds: f64,
    pub inset: Option<Rc<Picture>>,
}

pub(super) fn picture_in(backend: &mut dyn Backend, image: ImageId) -> Drew<Picture> {
    Ok(backend.read_image(image)?.into_picture().ok_or("a target holds no colours")?)
}

impl Take {
    /// Leaves nothing on the backend.
    pub fn draw(&self, backend: &mut dyn Backend) -> Drew<Picture> {
        if self.inset.is_some() || !matches!(self.look, ViewEffect::Plain | ViewEffect::Sorted) {
            let mut alone = ViewAlone::new(self)?;
            let picture = alone.draw(self, backend)?;
            return Ok(alone.engine.shutdown(backend).map(|()| picture)?);
        }
        let mut still = Still::new(self.size, self.eye, Projection::default())
            .background(self.slot.background())
            .transparency(self.look.transparency());
        for Actor { model, pose, .. } in self.figures.iter().filter(|figure| figure.is_drawn) {
            still = still.model("figure", model, Transform::from(*pose).matrix());
            still = if model.clips().is_empty() { still } else { still.animated(0, self.seconds) };
        }
        let planned = still.plan()?;
        let mut cleanup = FramePlan::default();
        backend.submit(&planned.plan)?;
        let picture = picture_in(backend, planned.color)?;
        cleanup.releases = planned.plan.creations.iter().map(Creation::handle).collect();
        backend.submit(&cleanup)?;
        // A completion that is left over would be taken for a later engine's.
        let mut ended = 0;
        while ended < 2 {
            backend.poll(Wait::ForProgress, &mut |_| ended += 1)?;
        }
        Ok(picture)
    }
}

struct ViewAlone {
    engine: Engine,
    view: ViewId,
    keys: Vec<String>,
}

impl ViewAlone {
    fn new(shot: &Take) -> Drew<Self> {
        let mut engine = Engine::new();
        let view = shot.look.open(&mut engine, shot.slot, shot.size, Camera::free(shot.eye)?)?;
        engine.configure(view, |settings| settings.on_screen = true)?;
        Ok(Self { engine, view, keys: Vec::new() })
    }

    fn draw(&mut self, shot: &Take, backend: &mut dyn Backend) -> Drew<Picture> {
        let keys = shot.figures.iter().map(|figure| format!("{:?}", figure.identity)).collect();
        let engine = &mut self.engine;
        let before = std::mem::replace(&mut self.keys, keys);
        for key in before.iter().filter(|key| !self.keys.contains(key)) {
            engine.unmount(key)?;
        }
        for (key, Actor { model, pose, is_drawn, .. }) in self.keys.iter().zip(&shot.figures) {
            let mut appearance = Appearance::default();
            appearance.enabled = *is_drawn;
            appearance.transform = (*pose).into();
            let Some(instance) = engine.instance(key) else {
                engine.mount(key, mount_of(model).appearance(appearance))?;
                continue;
            };
            // It goes to the end, for the shot's order, and keeps its instance and its key, for its motion.
            engine.mount("held", Mount::of(instance))?;
            engine.unmount(key)?;
            engine.mount(key, Mount::of(instance).appearance(appearance))?;
            engine.unmount("held")?;
        }
        engine.control(self.view, |camera| camera.set_pose(shot.eye))?;
        if let Some(picture) = &shot.inset {
            let size = picture.size();
            let texels = picture.pixels().as_flattened();
            let texture =
                Texture::new(size.width(), size.height(), texels, Sampler::for_view(Filter::Linear))?;
            engine.set_canvases(self.view, inset(Paint::Texture(Arc::new(texture))))?;
        }
        let report = engine.frame(backend, &mut (), shot.seconds)?;
        engine.flush(backend)?;
        picture_in(backend, report.views.first().ok_or("the view alone did not draw")?.target)
    }
}

/// An engine that lasts, for a view with a history.
pub(super) struct Solo(ViewAlone, Box<dyn Backend>);

impl Solo {
    pub fn new(shot: &Take, backend: Box<dyn Backend>) -> Drew<Self> {
        Ok(Self(ViewAlone::new(shot)?, backend))
    }

    pub fn draw(&mut self, shot: &Take) -> Drew<Picture> {
        self.0.draw(shot, &mut *self.1)
    }
}
