//! An engine with a backend, and a log of what its subscribers got.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use viewproof::camera::Camera;
use viewproof::engine::{Engine, EngineError, FrameReport, Host, Subscription, ViewId, ViewSettings};
use viewproof::model::{Material, Mesh, Model};
use viewproof::output::{FrameInfo, Picture, Readout, WhenFull};
use viewproof::{Error, Pose, Projection, Size, srgb};

use super::On;
use super::late::Late;

pub const FPS: f64 = 10.0;

#[derive(Clone, Default)]
pub struct Log(Rc<RefCell<Vec<Delivery>>>);

/// The picture, or how else the request ended.
pub type Delivery = (FrameInfo<ViewId>, Result<Picture, String>);

impl Log {
    pub fn record(&self, subscription: Subscription, when_full: WhenFull) -> Subscription {
        let log = self.clone();
        subscription.on_pixels(when_full, move |info, readout, _| {
            let ending = match readout {
                Readout::Pixels(pixels) => Ok(pixels.to_picture()),
                other => Err(format!("{other:?}")),
            };
            log.0.borrow_mut().push((*info, ending));
            Ok(())
        })
    }

    pub fn take(&self) -> Vec<Delivery> {
        self.0.take()
    }

    pub fn pictures(&self) -> Vec<Picture> {
        self.take().into_iter().map(|(_, picture)| picture.expect("the pixels arrived")).collect()
    }
}

pub struct Stage {
    pub engine: Engine,
    pub backend: Late,
}

/// A square that fills a view of [`Stage::view`], one unit ahead of it.
pub fn square(material: Material) -> Model {
    let mesh = Mesh::builder([[-1.0, -1.0, -1.0], [1.0, -1.0, -1.0], [1.0, 1.0, -1.0], [-1.0, 1.0, -1.0]])
        .uvs([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]])
        .indices([0, 1, 2, 0, 2, 3]);
    Model::from_mesh(mesh.build().expect("it is valid"), material.unlit()).expect("it is valid")
}

/// The colour whose red level is `number`.
pub fn stamp(number: u64) -> [f32; 4] {
    [srgb::to_linear((number % 256) as f64 / 255.0) as f32, 0.0, 0.0, 1.0]
}

/// Views in different booths see different models.
pub fn booth(number: usize) -> Pose {
    Pose::at([100.0 * number as f64, 0.0, 0.0])
}

impl Stage {
    pub fn new(on: On, latency: usize) -> Result<Self, Error> {
        Ok(Self { engine: Engine::new(), backend: Late::new(on, latency)? })
    }

    /// A view of 8×8 pixels that sees two units each way.
    pub fn view(&mut self, name: &str, pose: Pose) -> Result<ViewId, EngineError> {
        let camera =
            Camera::free(pose)?.with_projection(Projection::orthographic(2.0, 0.1, 50.0)?.with_aspect(1.0));
        self.engine.add_view(name, ViewSettings::new(Size::new(8, 8)?), camera)
    }

    pub fn watch(&mut self, view: ViewId, when_full: WhenFull) -> Result<Log, EngineError> {
        let log = Log::default();
        self.engine.subscribe(view, log.record(Subscription::default(), when_full))?;
        Ok(log)
    }

    pub fn next_number(&self) -> u64 {
        self.engine.counters().frames + 1
    }

    pub fn stamp(&mut self, view: ViewId) -> Result<(), EngineError> {
        let color = stamp(self.next_number());
        self.engine.configure(view, |settings| settings.background = color)
    }

    pub fn frame(&mut self) -> Result<Arc<FrameReport>, EngineError> {
        self.frame_with(&mut ())
    }

    pub fn frame_with(&mut self, host: &mut dyn Host) -> Result<Arc<FrameReport>, EngineError> {
        let seconds = self.engine.counters().frames as f64 / FPS;
        self.engine.frame(&mut self.backend, host, seconds)
    }

    pub fn flush(&mut self) -> Result<(), EngineError> {
        self.engine.flush(&mut self.backend)
    }

    /// Shuts down, and asserts that nothing is left on the backend.
    pub fn end(mut self) -> super::Outcome {
        self.engine.shutdown(&mut self.backend)?;
        assert_eq!(self.backend.live_resources(), 0, "resources leaked");
        Ok(())
    }
}

pub fn drawn(report: &Arc<FrameReport>) -> Vec<&str> {
    report.views.iter().map(|view| &*view.name).collect()
}
