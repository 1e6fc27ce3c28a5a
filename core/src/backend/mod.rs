//! What executes a [`FramePlan`]. A backend holds no policy.

mod reopening;

pub use self::reopening::Reopening;
use crate::output::{Picture, Pixels};
use crate::plan::{FramePlan, Handle, ImageId, ProgramId, ReadbackId, Submission};
use crate::private::memory::Shortage;
use crate::shaders::ShaderError;
use crate::{Fault, Size};

/// Why a backend could not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BackendError {
    /// The handle was released, or never created on this backend.
    #[error("{0} is stale")]
    StaleHandle(Handle),
    /// The device refused the work.
    #[error("the device refused the work: {0}")]
    Refused(Fault),
    /// The device is gone, with everything on it.
    #[error("the device was lost: {0}")]
    Lost(Fault),
}

impl BackendError {
    /// The device refused the work, for this cause.
    pub fn refused(cause: impl std::fmt::Display) -> Self {
        Self::Refused(Fault::new(cause))
    }
}

impl From<Shortage> for BackendError {
    fn from(shortage: Shortage) -> Self {
        Self::refused(shortage)
    }
}

/// Something that a device has finished.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// This plan and all earlier ones have ended, so the buffers that they read may be written.
    Completed(Submission),
    /// A readback has ended.
    ReadBack(ReadbackId, Result<Pixels<'a>, Fault>),
    /// A user's shader could not be built. The last good one runs in its place, or with none the picture is copied.
    ProgramFailed(ProgramId, ShaderError),
}

/// Whether a poll may block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Report what has already finished.
    No,
    /// If work is in flight, block until some of it has finished.
    ForProgress,
}

/// The nearest surface that drew at a pixel, in any layer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Surface {
    /// The model's place among those mounted, from 1. It is 0 where nothing drew.
    pub instance: u32,
    /// The triangle's number in its model, from 0.
    pub triangle: u32,
    /// Reversed: 1 at the near plane, and 0 at the far plane or where nothing drew.
    pub depth: f32,
}

/// The contents of an image.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ImageData {
    /// A colour image.
    Color(Picture),
    /// The id and depth planes, top row first.
    Surfaces(Size, Vec<Surface>),
    /// Four numbers for each pixel, top row first.
    Floats(Size, Vec<[f32; 4]>),
}

impl ImageData {
    /// Pixels across and down.
    pub fn size(&self) -> Size {
        match self {
            Self::Color(picture) => picture.size(),
            Self::Surfaces(size, _) | Self::Floats(size, _) => *size,
        }
    }

    /// The numbers, if this is an image of floats.
    pub fn into_floats(self) -> Option<Vec<[f32; 4]>> {
        if let Self::Floats(_, floats) = self { Some(floats) } else { None }
    }

    /// The picture, if this is a colour image.
    pub fn into_picture(self) -> Option<Picture> {
        if let Self::Color(picture) = self { Some(picture) } else { None }
    }

    /// The surfaces, if this is a surface image.
    pub fn into_surfaces(self) -> Option<Vec<Surface>> {
        if let Self::Surfaces(_, surfaces) = self { Some(surfaces) } else { None }
    }
}

/// A device that draws plans. [`plan`](crate::plan) says how to write one.
pub trait Backend {
    /// Starts the plan's work, after all earlier plans'. Releasing a handle that it does not know is no error.
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError>;

    /// Hands each thing that has finished to `on_event`, once.
    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError>;

    /// Waits for the submitted work, and returns what an image then holds.
    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError>;
}
