//! What an engine tells its host.

use std::fmt;
use std::sync::Arc;

use super::EngineError;
use crate::ids::{ViewId, WindowId};
use crate::output::{CaptureCounters, ReadbackCounters, SubscriberId};
use crate::plan::ImageId;
use crate::shaders::ShaderError;
use crate::upload::UploadCounters;
use crate::{Fault, Rect};

/// What an engine has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames begun.
    pub frames: u64,
    /// Times that a view drew.
    pub draws: u64,
    /// Times that an instance was posed.
    pub samples: u64,
    /// Captures, of all views.
    pub captures: u64,
    /// Times that it blocked on the backend.
    pub waits: u64,
    /// The upload ring's.
    pub upload: UploadCounters,
    /// What the upload ring holds now.
    pub upload_retained_bytes: usize,
}

/// What has been done for one view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewCounters {
    /// Frames in which it drew.
    pub draws: u64,
    /// Times that new settings or a world switch dropped its state.
    pub rebuilds: u64,
    /// Its captures.
    pub capture: CaptureCounters,
    /// Its readbacks.
    pub readback: ReadbackCounters,
}

/// A view that drew in this frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DrawnView {
    /// The view.
    pub id: ViewId,
    /// Its name.
    pub name: Arc<str>,
    /// The image that it drew into.
    pub target: ImageId,
    /// Its part of that image.
    pub rect: Rect,
    /// Its first eye's id and depth planes, of the internal size, if they were drawn.
    pub surfaces: Option<ImageId>,
    /// Its first eye's velocity in pixels with +y up, and then depth, if that was drawn.
    pub velocity: Option<ImageId>,
    /// The distance to its canvases' occluders, negative inside them, if its settings ask for that.
    pub distance_field: Option<ImageId>,
    /// Whether it goes to its screen: to its window, or else by a blit of the host's.
    pub present: bool,
}

/// One eye of one view, stretched over part of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blit {
    /// The view.
    pub view: ViewId,
    /// From 0.
    pub eye: u32,
    /// Where it goes. What lies outside the window is cut off.
    pub rect: Rect,
}

/// A window whose image is ready for the host to present.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PresentedWindow {
    /// The window.
    pub id: WindowId,
    /// Its name.
    pub name: Arc<str>,
    /// This frame's blits, over black.
    pub image: ImageId,
    /// In drawing order.
    pub blits: Vec<Blit>,
}

/// Something that went wrong without stopping the frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Problem {
    /// The named view failed, and released everything.
    ViewFailed(Arc<str>, Fault),
    /// A callback failed, and its subscriber was closed.
    SubscriberFailed(SubscriberId, Fault),
    /// A view's capture image failed.
    CaptureFailed(ViewId, Fault),
    /// The named view's shader could not be built, so the last good one runs.
    ShaderFailed(Arc<str>, ShaderError),
    /// The device was lost, and the frame was drawn again on another.
    DeviceLost(Fault),
    /// A change that a callback deferred was refused.
    ChangeRefused(EngineError),
    /// Views show each other. Each pair is a reader and the view whose picture it gets a frame late.
    Cycle(Vec<(Arc<str>, Arc<str>)>),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ViewFailed(name, cause) => write!(f, "view {name:?} failed: {cause}"),
            Self::SubscriberFailed(_, cause) => write!(f, "a subscriber failed and was closed: {cause}"),
            Self::CaptureFailed(_, cause) => write!(f, "a capture failed: {cause}"),
            Self::ShaderFailed(name, error) => {
                write!(f, "the shader of view {name:?} could not be built: {error}")
            }
            Self::DeviceLost(cause) => {
                write!(f, "the device was lost, and the frame was drawn again: {cause}")
            }
            Self::ChangeRefused(error) => write!(f, "a callback's change was refused: {error}"),
            Self::Cycle(lagging) => {
                f.write_str("views show each other in a cycle")?;
                lagging.iter().try_for_each(|(reader, producer)| {
                    write!(f, "; {reader:?} shows {producer:?} a frame late")
                })
            }
        }
    }
}

/// What one frame did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FrameReport {
    /// Counts the engine's frames, from 1.
    pub frame: u64,
    /// In drawing order.
    pub views: Vec<DrawnView>,
    /// Each window that a view was blitted into, once.
    pub windows: Vec<PresentedWindow>,
    /// Everything that went wrong since the last report.
    pub problems: Vec<Problem>,
}
