//! Images that outlive any one view: those that views share, and those of a headset.

use super::pictures::ImageSlot;
use super::{Engine, EngineError};
use crate::output::ChannelOrder;
use crate::plan::{ImageFormat, ImageId, Recorder};
use crate::{Invalid, Size};

pub(super) const RGBA: ImageFormat = ImageFormat::Color(ChannelOrder::Rgba);

slotmap::new_key_type! {
    /// Names a render target.
    pub struct TargetId;
}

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

pub(super) struct Target {
    pub kind: TargetKind,
    pub size: Size,
    pub image: ImageSlot,
}

impl Target {
    pub fn image(&mut self, recorder: &mut Recorder) -> ImageId {
        let (format, fill) = match self.kind {
            TargetKind::Color => (RGBA, [0, 0, 0, 255]),
            TargetKind::Depth => (ImageFormat::Surfaces, [0; 4]),
            TargetKind::Velocity => (ImageFormat::Floats, [0; 4]),
        };
        self.image.get(recorder, self.size, format, fill)
    }
}

impl Engine {
    /// Makes a render target for views to share. It starts black.
    pub fn add_target(&mut self, size: Size) -> TargetId {
        self.add_target_of(TargetKind::Color, size)
    }

    /// Makes a render target of any kind, for an [`XrInterface`](crate::xr::XrInterface) to lend.
    pub fn add_target_of(&mut self, kind: TargetKind, size: Size) -> TargetId {
        self.targets.insert(Target { kind, size, image: ImageSlot::default() })
    }

    /// Releases a render target that no open view shares.
    pub fn remove_target(&mut self, target: TargetId) -> Result<(), EngineError> {
        let mut open = self.views.values().filter(|view| view.camera.is_alive());
        if let Some(view) = open.find(|view| view.settings.shared_target.is_some_and(|(id, _)| id == target))
        {
            return Err(Invalid(format!("view {:?} still draws into that target", view.name)).into());
        }
        self.targets
            .remove(target)
            .ok_or(EngineError::Stale("target"))?
            .image
            .release(self.mounts.services_mut());
        Ok(())
    }

    /// The target's size, if it is of this kind.
    pub(super) fn target_size(&self, id: TargetId, kind: TargetKind) -> Result<Size, EngineError> {
        match self.targets.get(id).ok_or(EngineError::Stale("target"))? {
            target if target.kind == kind => Ok(target.size),
            target => {
                Err(Invalid(format!("a {:?} target cannot serve as a {kind:?} one", target.kind)).into())
            }
        }
    }
}
