//! The owner of images that outlive any one view: those that views share, and those of a headset.

use slotmap::SlotMap;

use super::EngineError;
use super::pictures::{ImageSlot, RGBA};
use crate::Size;
use crate::fault::invalid;
use crate::ids::TargetId;
use crate::plan::{ImageFormat, ImageId, Recorder};

/// What a render target holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetKind {
    /// A picture.
    Color,
    /// The id and depth planes.
    Depth,
    /// The velocity plane.
    Velocity,
}

struct Target {
    kind: TargetKind,
    size: Size,
    image: ImageSlot,
}

#[derive(Default)]
pub(super) struct Targets(SlotMap<TargetId, Target>);

impl Targets {
    pub fn add(&mut self, kind: TargetKind, size: Size) -> TargetId {
        self.0.insert(Target { kind, size, image: ImageSlot::default() })
    }

    pub fn remove(&mut self, id: TargetId, recorder: &mut Recorder) -> Result<(), EngineError> {
        self.0.remove(id).ok_or(EngineError::Stale("target"))?.image.release(recorder);
        Ok(())
    }

    /// The target's size, if it is of this kind.
    pub fn size(&self, id: TargetId, kind: TargetKind) -> Result<Size, EngineError> {
        match self.0.get(id).ok_or(EngineError::Stale("target"))? {
            target if target.kind == kind => Ok(target.size),
            target => {
                Err(invalid(format!("a {:?} target cannot serve as a {kind:?} one", target.kind)).into())
            }
        }
    }

    /// Of a target that [`Targets::size`] has found.
    pub fn image(&mut self, id: TargetId, recorder: &mut Recorder) -> ImageId {
        let Target { kind, size, image } = &mut self.0[id];
        let (format, fill) = match kind {
            TargetKind::Color => (RGBA, [0, 0, 0, 255]),
            TargetKind::Depth => (ImageFormat::Surfaces, [0; 4]),
            TargetKind::Velocity => (ImageFormat::Floats, [0; 4]),
        };
        image.get(recorder, *size, format, fill)
    }

    /// Each is made again, blank, when it is next needed.
    pub fn release_images(&mut self, recorder: &mut Recorder) {
        self.0.values_mut().for_each(|target| target.image.release(recorder));
    }
}
