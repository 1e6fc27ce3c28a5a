//! The frame path: every part of the core, put together.
//!
//! A frame goes: the host's hooks, cameras, view order, each view's gates and draws, one upload, one submit,
//! and then delivery.

mod aiming;
mod chain;
mod draw;
mod dressing;
mod frame;
mod gates;
mod host;
mod models;
mod outputs;
mod pictures;
mod report;
mod scene_2d;
mod scene_3d;
mod scenery;
mod settings;
mod shapes;
mod targets;
mod views;
mod windows;

use std::rc::Rc;
use std::sync::Arc;

use slotmap::SlotMap;

pub use self::host::{Host, ViewHook};
use self::models::{Instance, MountKey, Resident};
pub use self::models::{InstanceId, Mount};
pub use self::outputs::{Change, EngineRouting, Requests, Subscription};
use self::pictures::ImageSlot;
pub use self::report::{Counters, DrawnView, FrameReport, Problem};
pub use self::scenery::{Outlook, Scenery};
pub use self::settings::{ClearMode, Layers, RenderDistance, ViewSettings};
use self::targets::Target;
pub use self::targets::{TargetId, TargetKind};
use self::views::View;
pub use self::views::{ViewCounters, ViewId};
use self::windows::Window;
pub use self::windows::{Blit, PresentedWindow, WindowId};
use crate::Invalid;
use crate::backend::BackendError;
use crate::camera::CameraError;
use crate::extraction::SceneCamera;
use crate::mounts::{MountError, Registry};
use crate::output::{Router, RouterClosed};
use crate::plan::scene_builder::{Item, Posed};
use crate::plan::{FrameData, FramePlan, Recorder};
use crate::scheduler::{SampleCache, Scheduler};
use crate::upload::UploadRing;
use crate::viewports::ViewportGraph;

/// Frames in flight may hold this much changing data before a new frame waits for the device.
const UPLOAD_BUDGET_BYTES: usize = 256 << 20;

/// Why a call on an [`Engine`] failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    /// An argument is wrong, and nothing changed.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The id names a view, a target, a window or an instance that is gone.
    #[error("that {0} no longer exists")]
    Stale(&'static str),
    /// A camera refused a control.
    #[error(transparent)]
    Camera(#[from] CameraError),
    /// A call on a mount failed.
    #[error(transparent)]
    Mount(#[from] MountError),
    /// A callback has closed the router.
    #[error(transparent)]
    Router(#[from] RouterClosed),
    /// The backend failed. Readbacks in flight ended as lost, and the next frame makes every resource anew.
    #[error(transparent)]
    Backend(#[from] BackendError),
    /// The engine had to wait for the backend, which said that nothing is in flight.
    #[error("the backend never finished work that it was given")]
    Stalled,
    /// The engine has shut down.
    #[error("the engine has shut down")]
    ShutDown,
}

/// Plans and delivers frames for many views of one world. Use one backend with it.
pub struct Engine {
    /// Its services are the plan that is being recorded.
    mounts: Registry<MountKey, Resident>,
    instances: SlotMap<InstanceId, Instance>,
    shapes: shapes::Shapes,
    scheduler: Arc<Scheduler<InstanceId>>,
    samples: SampleCache<InstanceId, Rc<Posed>>,
    scene_cameras: Vec<SceneCamera>,
    views: SlotMap<ViewId, View>,
    targets: SlotMap<TargetId, Target>,
    windows: SlotMap<WindowId, Window>,
    graph: ViewportGraph<ViewId>,
    /// What a model shows in place of a view that does not exist.
    missing_view: ImageSlot,
    frame_data: FrameData,
    uploads: UploadRing<Recorder>,
    router: Router<EngineRouting>,
    deferred: Vec<Change>,
    problems: Vec<Problem>,
    counters: Counters,
    last_seconds: Option<f64>,
    shut_down: bool,
    lists: Lists,
    /// The next frame fills it again, if the host has let go of it.
    report: Arc<FrameReport>,
}

/// What a frame works in, kept empty between frames for its memory.
#[derive(Default)]
struct Lists {
    views: Vec<ViewId>,
    candidates: Vec<gates::Candidate>,
    /// Each with its bounds in the world.
    parts: Vec<(crate::Bounds, Item)>,
    items: Vec<Item>,
    recorded: Vec<(draw::Recorded, Option<outputs::EarlyEnd>)>,
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl Engine {
    /// An engine with no models and no views.
    pub fn new() -> Self {
        Self {
            mounts: Registry::new(Recorder::default()),
            instances: SlotMap::with_key(),
            shapes: Default::default(),
            scheduler: Arc::default(),
            samples: SampleCache::new(),
            scene_cameras: Vec::new(),
            views: SlotMap::with_key(),
            targets: SlotMap::with_key(),
            windows: SlotMap::with_key(),
            graph: ViewportGraph::new(),
            missing_view: ImageSlot::default(),
            frame_data: FrameData::default(),
            uploads: UploadRing::new().with_budget(UPLOAD_BUDGET_BYTES),
            router: Router::new(),
            deferred: Vec::new(),
            problems: Vec::new(),
            counters: Counters::default(),
            last_seconds: None,
            shut_down: false,
            lists: Lists::default(),
            report: Arc::default(),
        }
    }

    /// Decides which instances are drawn. A tick thread may hold a clone.
    pub fn scheduler(&self) -> &Arc<Scheduler<InstanceId>> {
        &self.scheduler
    }

    /// The plan that was submitted last.
    pub fn last_plan(&self) -> &FramePlan {
        self.mounts.services().last_plan()
    }

    fn check_running(&self) -> Result<(), EngineError> {
        if self.shut_down { Err(EngineError::ShutDown) } else { Ok(()) }
    }
}
