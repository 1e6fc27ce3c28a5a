//! What the steps have said so far, as plain data. The checkers work from this, and never ask the engine.

use std::collections::{BTreeMap, BTreeSet};

use viewproof_core::engine::{InstanceId, TargetId, ViewId, WindowId};
use viewproof_core::{Pose, Size, Transform};
use viewproof_world::Fill;

use super::props::{CAMERA_OFFSET, Hue, PropShape, ViewEffect, ViewSlot};
use super::screens::{Mirrored, Placement};
use super::steps::{Gate, UpdateRule};

pub(crate) struct Placed {
    pub key: u8,
    /// A new one for each mount.
    pub serial: u64,
    pub instance: InstanceId,
    pub shape: PropShape,
    pub pose: Pose,
    pub gate: Gate,
}

impl Placed {
    pub fn is_drawn_in(&self, view: ViewSlot, eye: Pose) -> bool {
        match self.gate {
            Gate::None | Gate::Within(0) => true,
            Gate::SwitchedOff | Gate::Hidden => false,
            Gate::MarkedBy(marker) => marker == view,
            Gate::Within(limit) => {
                let center =
                    self.shape.model().bounds(None, 0.0).ok().flatten().expect("it has vertices").center();
                Transform::from(self.pose).matrix().transform_point3(center).distance(eye.position)
                    <= limit.into()
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Stand {
    At(Pose),
    Behind(u8),
}

/// A view that is open.
pub(crate) struct ViewFacts {
    pub id: ViewId,
    pub look: ViewEffect,
    pub size: Size,
    pub stand: Stand,
    /// Its place in the activation order.
    pub rank: i64,
    pub paused: bool,
    pub update: UpdateRule,
    pub drew_once: bool,
    pub inset: Option<ViewSlot>,
    pub hook_fails: bool,
    pub dimension: Hue,
    /// In how many frames it has drawn a whole world since it last did not.
    pub ready_frames: u32,
    /// For each entity that it shows, the frame since which it has.
    pub entities_since: BTreeMap<String, u64>,
    pub placement: Option<Placement>,
    pub headset: Option<Mirrored>,
    /// Whether it had a headset when its camera last ran.
    pub is_stereo: bool,
    pub is_sharing: bool,
}

impl ViewFacts {
    /// The view that it shows. With two eyes it draws no canvas.
    pub fn producer(&self) -> Option<ViewSlot> {
        self.inset.filter(|_| !self.is_stereo)
    }
}

/// One connection's edits.
#[derive(Default)]
pub(crate) struct Land {
    pub serial: u64,
    pub fills: Vec<(Hue, Fill)>,
    pub entities: BTreeMap<String, (Hue, Pose)>,
    /// Each dimension that each entity has been in.
    pub visits: BTreeSet<(Hue, String)>,
}

#[derive(Default)]
pub(crate) struct Facts {
    /// In mount order.
    pub placed: Vec<Placed>,
    pub views: BTreeMap<ViewSlot, ViewFacts>,
    pub land: Option<Land>,
    pub windows: BTreeMap<u8, (WindowId, Size)>,
    /// The one that views share, once a step has needed it.
    pub target: Option<TargetId>,
    last_serial: u64,
}

impl Facts {
    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn placed_mut(&mut self, key: u8) -> Option<&mut Placed> {
        self.placed.iter_mut().find(|placed| placed.key == key)
    }

    /// Whether its camera runs. The player's does even while it is paused.
    pub fn has_sight(&self, slot: ViewSlot) -> bool {
        let view = &self.views[&slot];
        self.eye(view).is_some() && (slot == ViewSlot::Main || !view.paused)
    }

    pub fn is_on_screen(&self, slot: ViewSlot) -> bool {
        slot == ViewSlot::Main || self.views[&slot].placement.is_some()
    }

    /// `None` while the model that it follows is absent.
    pub fn eye(&self, view: &ViewFacts) -> Option<Pose> {
        let pose = match view.stand {
            Stand::At(pose) => pose,
            Stand::Behind(key) => self.placed.iter().find(|placed| placed.key == key)?.pose,
        };
        Some(Pose { position: pose.position + CAMERA_OFFSET, ..pose })
    }
}
