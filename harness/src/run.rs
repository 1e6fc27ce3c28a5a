//! Plays a scene on one backend, frame by frame.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use viewproof_core::Fault;
use viewproof_core::backend::{Backend, BackendError};
use viewproof_core::engine::{DrawnView, Engine, EngineError, Problem, Subscription, ViewId};
use viewproof_core::output::{Picture, Readout, WhenFull};
use viewproof_core::plan::ImageId;
use viewproof_core::private::loading;
use viewproof_device::snapshot::KnownFlaws;
use viewproof_scene::{Playback, Scene};
use viewproof_world::RemoteViews;

use crate::{Error, files};

/// A frame that loses every device that it is drawn on is given up.
const MAX_LOSSES_IN_A_FRAME: usize = 4;

/// One view's part of a frame, or one window's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ViewFrame {
    /// The view's name.
    pub name: Arc<str>,
    /// Its pixels.
    pub picture: Picture,
    /// Its id and depth planes, to read from the backend before the next frame.
    pub surfaces: Option<ImageId>,
    /// Its velocity plane, likewise.
    pub velocity: Option<ImageId>,
    /// Its distance field, likewise.
    pub distance_field: Option<ImageId>,
}

/// One frame of a scene.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SceneFrame {
    /// From 1.
    pub number: u32,
    /// The views that gave a picture, in drawing order, and then the windows.
    pub views: Vec<ViewFrame>,
    /// Warnings, such as a cycle of views.
    pub problems: Vec<Problem>,
    /// From planning until every view's pixels were in CPU memory, less any wait for the world.
    pub elapsed: Duration,
}

impl SceneFrame {
    /// The picture of the view with this name, if it gave one.
    pub fn picture(&self, view: &str) -> Option<&Picture> {
        self.views.iter().find(|frame| &*frame.name == view).map(|frame| &frame.picture)
    }
}

/// A scene on an engine, with a subscriber on every view.
///
/// ```
/// use viewproof::{Reference, Run, Scene};
///
/// let scene = Scene::from_toml("background = [0.5, 0, 0]\n[[view]]\nposition = [0, 0, 1]", ".")?;
/// let frame = Run::new(&scene).next_frame(&mut Reference::new())?;
/// assert_eq!(frame.picture("main").unwrap().get(0, 0), Some([188, 0, 0, 255]));
/// # Ok::<(), viewproof::Error>(())
/// ```
pub struct Run<'a> {
    engine: Engine,
    playback: Playback<'a>,
    with_surfaces: bool,
    with_velocity: bool,
    with_distance_fields: bool,
    views: Vec<ViewId>,
    keeps_pixels: bool,
    /// With none, all are wanted.
    wanted: Vec<String>,
    views_stand_alone: bool,
    /// Each picture carries it, so that a snapshot of one fails.
    flaws: Option<KnownFlaws>,
    arrived: Rc<RefCell<Vec<(ViewId, Picture)>>>,
}

impl<'a> Run<'a> {
    /// Starts before the first frame.
    pub fn new(scene: &'a Scene) -> Self {
        let mut engine = Engine::new();
        let playback = Playback::new(scene, &mut engine);
        Self {
            engine,
            playback,
            with_surfaces: false,
            with_velocity: false,
            with_distance_fields: false,
            views: Vec::new(),
            keeps_pixels: true,
            wanted: Vec::new(),
            views_stand_alone: scene.views_stand_alone(),
            flaws: (!scene.warnings().is_empty()).then(|| {
                KnownFlaws(format!("{}: {}", scene.file().display(), scene.warnings().join("\n")).into())
            }),
            arrived: Rc::default(),
        }
    }

    /// Also draws each view's id and depth planes.
    #[must_use]
    pub fn with_surfaces(self) -> Self {
        Self { with_surfaces: true, ..self }
    }

    /// Also draws each view's velocity plane.
    #[must_use]
    pub fn with_velocity(self) -> Self {
        Self { with_velocity: true, ..self }
    }

    /// Also draws each view's distance field.
    #[must_use]
    pub fn with_distance_fields(self) -> Self {
        Self { with_distance_fields: true, ..self }
    }

    /// Draws and reads back as usual, but keeps no picture.
    #[must_use]
    pub fn discarding(self) -> Self {
        Self { keeps_pixels: false, ..self }
    }

    /// Gives the picture of this view or window, and of any other that is so named, and no more.
    /// The rest are still drawn if one picture could depend on another.
    #[must_use]
    pub fn with_view(mut self, name: &str) -> Self {
        self.wanted.push(name.into());
        self
    }

    fn wants(&self, name: &str) -> bool {
        self.wanted.is_empty() || self.wanted.iter().any(|wanted| wanted == name)
    }

    /// Streams the scene's world through these views, in place of its own server and threads.
    #[must_use]
    pub fn through(self, views: RemoteViews) -> Self {
        Self { playback: self.playback.through(views), ..self }
    }

    /// The views' subscriptions, once a frame with a world has been drawn.
    pub fn remote_views(&self) -> Option<&RemoteViews> {
        self.playback.remote_views()
    }

    /// The engine, for its counters and its last plan.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Draws the next frame and waits for its pixels. Use the same backend each time.
    /// After a device loss it draws the frame again, which works on a [`Reopening`](viewproof_core::backend::Reopening) backend.
    pub fn next_frame(&mut self, backend: &mut dyn Backend) -> Result<SceneFrame, Error> {
        self.advance()?;
        self.draw_whole(backend)
    }

    #[cfg(feature = "windows")]
    pub(crate) fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// Draws the current frame, as often as losses make it.
    pub(crate) fn draw_whole(&mut self, backend: &mut dyn Backend) -> Result<SceneFrame, Error> {
        let mut losses = Vec::new();
        let mut frame = loop {
            self.arrived.take();
            match self.draw(backend) {
                Err(EngineError::Backend(BackendError::Lost(cause)))
                    if losses.len() < MAX_LOSSES_IN_A_FRAME =>
                {
                    losses.push(Problem::DeviceLost(cause))
                }
                drawn => break drawn?,
            }
        };
        for problem in &frame.problems {
            match problem {
                Problem::Cycle(_) => {}
                Problem::ShaderFailed(..) => return Err(Error::Input(problem.to_string())),
                Problem::ViewFailed(_, cause) if cause.to_string().ends_with(&loading::too_far()) => {
                    return Err(Error::Input(format!("frame {}: {problem}", frame.number)));
                }
                _ => return Err(Error::Machine(format!("frame {}: {problem}", frame.number))),
            }
        }
        frame.problems.extend(losses);
        Ok(frame)
    }

    fn draw(&mut self, backend: &mut dyn Backend) -> Result<SceneFrame, EngineError> {
        let started = Instant::now();
        let seconds = self.playback.seconds();
        let loaded = self.playback.loading_time();
        let report = self.engine.frame(backend, &mut self.playback, seconds)?;
        self.engine.flush(backend)?;
        let elapsed = started.elapsed().saturating_sub(self.playback.loading_time() - loaded);
        let problems = [report.problems.clone(), self.engine.take_problems()].concat();
        let named = |(id, picture): (ViewId, Picture)| {
            let DrawnView { name, surfaces, velocity, distance_field, .. } =
                report.views.iter().find(|view| view.id == id)?.clone();
            Some(ViewFrame { name, picture, surfaces, velocity, distance_field })
        };
        let mut views: Vec<_> = self.arrived.take().into_iter().filter_map(named).collect();
        views.retain(|view| self.wants(&view.name));
        for window in report.windows.iter().filter(|window| self.keeps_pixels && self.wants(&window.name)) {
            let shown = |picture| ViewFrame {
                name: window.name.clone(),
                picture,
                surfaces: None,
                velocity: None,
                distance_field: None,
            };
            views.extend(backend.read_image(window.image)?.into_picture().map(shown));
        }
        if let Some(flaws) = &self.flaws {
            let marked =
                |view: ViewFrame| ViewFrame { picture: view.picture.with_source(flaws.clone()), ..view };
            views = views.into_iter().map(marked).collect();
        }
        Ok(SceneFrame { number: self.playback.frame(), views, problems, elapsed })
    }

    /// Releases all that the run made on the backend, which can then serve another.
    pub fn finish(mut self, backend: &mut dyn Backend) -> Result<(), Error> {
        Ok(self.engine.shutdown(backend)?)
    }

    pub(crate) fn advance(&mut self) -> Result<(), Error> {
        for view in
            self.playback.advance(&mut self.engine).map_err(|fault| Error::Input(fault.to_string()))?
        {
            let is_wanted = self.wanted.iter().any(|name| self.engine.view_named(name) == Some(view));
            if self.wanted.is_empty() || is_wanted || !self.views_stand_alone {
                self.engine.subscribe(view, self.subscription())?;
                self.views.push(view);
            }
        }
        self.views.retain(|view| self.engine.camera(*view).is_ok_and(|camera| camera.is_alive()));
        for &view in &self.views {
            self.engine.configure(view, |settings| {
                settings.surfaces |= self.with_surfaces;
                settings.velocity |= self.with_velocity;
                settings.distance_field |= self.with_distance_fields;
            })?;
        }
        Ok(())
    }

    fn subscription(&self) -> Subscription {
        let arrived = self.arrived.clone();
        let keeps_pixels = self.keeps_pixels;
        Subscription::default().on_pixels(WhenFull::Wait, move |info, readout, _| match readout {
            Readout::Pixels(pixels) if keeps_pixels => {
                arrived.borrow_mut().push((info.view, files::copy_of(pixels).map_err(Fault::new)?));
                Ok(())
            }
            Readout::Pixels(_) => Ok(()),
            // The frame is drawn again.
            Readout::Lost => Ok(()),
            other => Err(Fault::new(format_args!("its pixels never arrived: {other:?}"))),
        })
    }
}
