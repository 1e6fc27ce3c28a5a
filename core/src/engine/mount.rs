//! What a host asks to be mounted.

use crate::Transform;
use crate::ids::InstanceId;
use crate::model::Model;
use crate::mounts::Appearance;

#[derive(Clone, Debug)]
pub(super) enum MountSource {
    New(Model),
    Existing(InstanceId),
}

/// What to mount, and how it first appears.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mount {
    pub(super) source: MountSource,
    pub(super) clip: Option<usize>,
    pub(super) blocks: bool,
    pub(super) appearance: Appearance,
}

impl Mount {
    /// A new instance of the model, at rest at the origin.
    pub fn new(model: Model) -> Self {
        Self { source: MountSource::New(model), clip: None, blocks: false, appearance: Appearance::default() }
    }

    /// One more mount of an instance, which shares its policy, its marks and its sample.
    pub fn of(instance: InstanceId) -> Self {
        Self {
            source: MountSource::Existing(instance),
            clip: None,
            blocks: false,
            appearance: Appearance::default(),
        }
    }

    /// Loops one of the model's clips, on the host's clock.
    pub fn playing(self, clip: usize) -> Self {
        Self { clip: Some(clip), ..self }
    }

    /// Says that a new instance is made of unit blocks on the world's grid, so that a pick names the block.
    pub fn of_blocks(self) -> Self {
        Self { blocks: true, ..self }
    }

    /// Places it.
    pub fn at(self, transform: impl Into<Transform>) -> Self {
        self.appearance(Appearance { transform: transform.into(), ..Appearance::default() })
    }

    /// Sets its place, its light and its hard switch.
    pub fn appearance(self, appearance: Appearance) -> Self {
        Self { appearance, ..self }
    }
}
