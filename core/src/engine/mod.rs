//! The frame path: every part of the core, put together.
//!
//! A frame goes: the host's hooks, cameras, view order, each view's gates and draws, one upload, one submit,
//! and then delivery.

// `Engine` holds owners, and passes work between them. An owner never calls the engine.
//
// - `views` (each a `view`), `models`, `targets`, `windows`, `outputs` and `uploads` are the owners.
// - `recording` turns what they hold into passes, in a `Frame` that lives for one frame.
// - The engine's methods are in three files: `calls` has the host's changes, `frame` the steps of a frame, and
//   `device` what it hears from a backend.
mod calls;
mod device;
mod error;
mod frame;
pub(crate) mod headset;
mod host;
mod models;
mod mount;
mod outputs;
mod pictures;
mod recording;
mod report;
mod scenery;
mod settings;
mod shapes;
pub(crate) mod still;
mod targets;
mod uploads;
mod view;
mod views;
mod windows;

use std::sync::Arc;

pub use self::error::EngineError;
pub use self::host::{Host, ViewHook};
use self::models::Models;
pub use self::mount::Mount;
use self::outputs::Outputs;
use self::recording::SpareFrame;
pub use self::report::{Blit, Counters, DrawnView, FrameReport, PresentedWindow, Problem, ViewCounters};
pub use self::scenery::{Outlook, Scenery};
pub use self::settings::{ClearMode, Layers, ViewSettings};
pub use self::targets::TargetKind;
use self::targets::Targets;
use self::uploads::Uploads;
use self::views::Views;
use self::windows::Windows;
pub use crate::ids::{InstanceId, TargetId, ViewId, WindowId};
use crate::output::{self, ChannelOrder, Routing};
use crate::plan::{ImageId, Recorder};
pub use crate::view::render_distance::RenderDistance;

/// A change that a callback defers to the start of the next frame.
pub type Change = Box<dyn FnOnce(&mut Engine) -> Result<(), EngineError>>;
/// A consumer of one of an engine's views. Its `Routing::Factory` is the channel order in which it wants pictures.
pub type Subscription = output::Subscription<EngineRouting>;
/// What a callback of an engine's subscriber may ask for.
pub type Requests = output::Requests<EngineRouting>;

/// The types that an [`Engine`] routes frames with.
#[derive(Debug)]
pub enum EngineRouting {}

impl Routing for EngineRouting {
    type View = ViewId;
    type Image = ImageId;
    type Factory = ChannelOrder;
    type Change = Change;
}

/// Plans and delivers frames for many views of one world. Use one backend with it.
#[derive(Default)]
pub struct Engine {
    models: Models,
    views: Views,
    targets: Targets,
    windows: Windows,
    outputs: Outputs<EngineRouting>,
    uploads: Uploads,
    /// The plan that is being recorded. An owner is handed it for whatever it makes or releases.
    recorder: Recorder,
    problems: Vec<Problem>,
    counters: Counters,
    is_shut_down: bool,
    spare: SpareFrame,
    /// The next frame fills it again, if the host has let go of it.
    report: Arc<FrameReport>,
}
