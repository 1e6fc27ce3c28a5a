//! The thread that plays the scene, and opens it again when its file changes.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use viewproof_core::camera::{Aim, Camera, Kind};
use viewproof_core::engine::{Engine, EngineError, Problem, ViewId, ViewSettings};
use viewproof_core::private::lock;
use viewproof_core::{Pose, Size};
use viewproof_scene::Scene;

use super::Viewer;
use super::device::{Drawer, ViewerDevice};
use super::sighting::Sighting;
use crate::Run;

const FILE_INTERVAL: Duration = Duration::from_millis(200);
const OUTLINE_COLOR: [f32; 3] = [1.0, 0.8, 0.1];

/// What the user wants. Commands are counts, so that only the latest wishes matter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Wishes {
    /// The main window's. Nothing draws until there is one.
    pub size: Size,
    pub pixel_scale: u32,
    /// With none, the scene aims the camera.
    pub pose: Option<Pose>,
    pub crosshair: bool,
    pub paused: bool,
    pub drawer: Drawer,
    pub steps: u32,
    pub rebuilds: u32,
    pub destructions: u32,
}

#[derive(Default)]
pub(super) struct SharedFrames {
    wishes: Mutex<Wishes>,
    wished: Condvar,
    /// Only the newest, so that a slow window queues nothing.
    sighting: Mutex<Option<Sighting>>,
}

impl SharedFrames {
    pub fn wish(&self, wishes: Wishes) {
        *lock(&self.wishes) = wishes;
        self.wished.notify_one();
    }

    pub fn take_sighting(&self) -> Option<Sighting> {
        lock(&self.sighting).take()
    }

    fn wait_for_other_than(&self, known: Wishes, longest: Duration) -> Wishes {
        let waited = self.wished.wait_timeout_while(lock(&self.wishes), longest, |wishes| *wishes == known);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

pub(super) type Modified = Option<(SystemTime, u64)>;

pub(super) fn modified(path: &Path) -> Modified {
    let metadata = std::fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// `main`, or else the first view, with its size.
pub(super) fn main_view(scene: &Scene) -> (&str, Size) {
    scene.views().min_by_key(|(name, _)| *name != "main").expect("a scene has a view")
}

/// `wake` tells the windows of a new sighting, and returns false when they have gone.
pub(super) fn play(
    viewer: &Viewer,
    scene: Scene,
    modified: Modified,
    shared: &SharedFrames,
    wake: &dyn Fn() -> bool,
) {
    let mut player = Player { viewer, shared, wake, modified, wishes: Wishes::default() };
    let mut scene = Some(scene);
    while let Some(current) = scene {
        scene = player.play(&current);
    }
}

struct Player<'a> {
    viewer: &'a Viewer,
    shared: &'a SharedFrames,
    wake: &'a dyn Fn() -> bool,
    modified: Modified,
    /// Those that have been carried out.
    wishes: Wishes,
}

impl Player<'_> {
    /// Returns the scene that takes its place.
    fn play(&mut self, scene: &Scene) -> Option<Scene> {
        let mut run = Run::new(scene);
        let mut steering = Steering::default();
        let mut device = None;
        let mut sighting = Sighting { main: Arc::from(main_view(scene).0), ..Sighting::default() };
        let interval = Duration::try_from_secs_f64(scene.fps().recip()).unwrap_or(Duration::MAX);
        let mut advanced: Option<Instant> = None;
        loop {
            let is_idle = self.wishes.size.area() == 0 || (self.wishes.paused && advanced.is_some());
            let until_due = advanced.map_or(Duration::ZERO, |then| interval.saturating_sub(then.elapsed()));
            let wishes = self.shared.wait_for_other_than(
                self.wishes,
                if is_idle { FILE_INTERVAL } else { until_due.min(FILE_INTERVAL) },
            );
            let now = modified(&self.viewer.input);
            if std::mem::replace(&mut self.modified, now) != now {
                match Scene::open_with(&self.viewer.input, &self.viewer.options) {
                    Ok(reloaded) => return Some(reloaded),
                    Err(error) => self.complain(&mut sighting, error.to_string())?,
                }
            }
            let known = std::mem::replace(&mut self.wishes, wishes);
            let advances = wishes.steps != known.steps
                || advanced.is_none_or(|then| !wishes.paused && then.elapsed() >= interval);
            let looks_the_same = Wishes { paused: known.paused, ..wishes } == known;
            if wishes.size.area() == 0 || (looks_the_same && !advances) {
                continue;
            }

            let device = device.get_or_insert_with(|| ViewerDevice::new(wishes.drawer));
            device.switch_to(wishes.drawer);
            if wishes.destructions != known.destructions {
                device.destroy();
            } else if wishes.rebuilds != known.rebuilds {
                device.rebuild();
            }
            advanced = advances.then(Instant::now).or(advanced);
            let drawn = (if advances { run.advance() } else { Ok(()) }).and_then(|()| {
                steering.apply(run.engine_mut(), &sighting.main, &wishes)?;
                let frame = run.draw_whole(device.backend())?;
                for loss in frame.problems.iter().filter(|problem| matches!(problem, Problem::DeviceLost(_)))
                {
                    sighting.losses += 1;
                    eprintln!("frame {}: {loss}", frame.number);
                }
                sighting.update(&run, frame, device)
            });
            match drawn {
                Ok(()) => self.publish(&sighting)?,
                Err(error) => self.complain(&mut sighting, error.to_string())?,
            }
        }
    }

    fn publish(&self, sighting: &Sighting) -> Option<()> {
        let was_heard = lock(&self.shared.sighting).replace(sighting.clone()).is_none();
        (!was_heard || (self.wake)()).then_some(())
    }

    /// The error stays up until the scene is opened again.
    fn complain(&self, sighting: &mut Sighting, error: String) -> Option<()> {
        if sighting.error.replace(error.clone()).as_ref() != Some(&error) {
            eprintln!("error: {error}");
        }
        self.publish(sighting)
    }
}

/// Makes the main view fit its window and follow the user, and remembers what the scene had asked for.
#[derive(Default)]
struct Steering {
    scene_settings: Option<(ViewId, ViewSettings)>,
    scene_camera: Option<Camera>,
}

impl Steering {
    fn apply(&mut self, engine: &mut Engine, main: &str, wishes: &Wishes) -> Result<(), EngineError> {
        let Some(id) = engine.view_named(main).filter(|id| engine.camera(*id).is_ok_and(Camera::is_alive))
        else {
            return Ok(());
        };
        if self.scene_settings.take_if(|(known, _)| *known != id).is_some() {
            self.scene_camera = None;
        }
        let (_, scene) = *self.scene_settings.get_or_insert((id, engine.settings(id)?));
        let middle = [wishes.size.width(), wishes.size.height()].map(|side| f64::from(side) / 2.0);
        engine.configure(id, |settings| {
            settings.size = wishes.size;
            settings.shared_target = None;
            settings.pixel_scale = scene.pixel_scale.max(wishes.pixel_scale);
            settings.crosshair = scene.crosshair || wishes.crosshair;
            (settings.pick, settings.pick_outline) = if wishes.crosshair {
                (Some(middle), Some(OUTLINE_COLOR))
            } else {
                (scene.pick, scene.pick_outline)
            };
        })?;
        engine.control(id, |camera| match wishes.pose {
            Some(pose) => {
                self.scene_camera.get_or_insert_with(|| camera.clone());
                let make = if camera.kind() == Kind::Player { Camera::player } else { Camera::aimed };
                camera.take_aim_of(make(Aim::Pose(pose))?)
            }
            None => self.scene_camera.take().map_or(Ok(()), |original| camera.take_aim_of(original)),
        })
    }
}
