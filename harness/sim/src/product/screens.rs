//! Where a view's picture goes: a window, a headset or the shared target.
//!
//! The host keeps each blit one to one and gives each view a cell of its own, so what those images should hold can be
//! worked out with no renderer.

use serde::{Deserialize, Serialize};
use viewproof_core::engine::{Engine, EngineError};
use viewproof_core::glam::DVec3;
use viewproof_core::xr::{Mirror, SimulatedHeadset};
use viewproof_core::{Pose, Rect, Size};

use super::facts::{Facts, ViewFacts};
use super::model::Model;
use super::props::ViewSlot;
use super::steps::Step;

const EYE_DISTANCE: f64 = 0.5;
/// The shared target has two cells across, and two down.
const CELL_SIDE: u32 = 64;

fn size(width: u32, height: u32) -> Size {
    Size::new(width, height).expect("it is small")
}

pub(crate) fn eye_size() -> Size {
    size(20, 24)
}

pub(crate) fn both_eyes_size() -> Size {
    size(2 * eye_size().width(), eye_size().height())
}

pub(crate) fn shared_target_size() -> Size {
    size(2 * CELL_SIDE, 2 * CELL_SIDE)
}

/// The left eye and the right.
pub(crate) fn eyes_of(head: Pose) -> [Pose; 2] {
    let sideways = head.rotation() * DVec3::X * EYE_DISTANCE;
    [-0.5, 0.5].map(|side| Pose { position: head.position + sideways * side, ..head })
}

pub(crate) fn fits_a_cell(size: Size) -> bool {
    size.width().max(size.height()) <= CELL_SIDE
}

impl ViewSlot {
    /// The corner of its cell in the shared target.
    pub fn cell(self) -> [u32; 2] {
        [self as u32 % 2, self as u32 / 2].map(|index| index * CELL_SIDE)
    }
}

/// What a headset shows on its view's window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mirrored {
    #[default]
    BothEyes,
    TheLeftEye,
    TheRightEye,
}

impl Mirrored {
    pub const ALL: [Self; 3] = [Self::BothEyes, Self::TheLeftEye, Self::TheRightEye];

    fn mirror(self) -> Mirror {
        [Mirror::Both, Mirror::Left, Mirror::Right][self as usize]
    }
}

/// A view's place in a window.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub window: u8,
    pub corner: [u32; 2],
}

impl ViewFacts {
    /// The part of its picture that its window gets.
    pub fn blitted_part(&self) -> Rect {
        match self.headset {
            None => Rect::whole(self.size),
            Some(Mirrored::BothEyes) => Rect::whole(both_eyes_size()),
            Some(Mirrored::TheLeftEye) => Rect::whole(eye_size()),
            Some(Mirrored::TheRightEye) => Rect { x: eye_size().width(), y: 0, size: eye_size() },
        }
    }
}

impl Facts {
    /// Tells the engine where the view's picture goes.
    pub fn place(&self, slot: ViewSlot, engine: &mut Engine) -> Result<(), EngineError> {
        let view = &self.views[&slot];
        engine.configure(view.id, |settings| {
            settings.shared_target = self.target.filter(|_| view.is_sharing).map(|id| (id, slot.cell()));
            settings.window = view.placement.map(|Placement { window, corner: [x, y] }| {
                (self.windows[&window].0, Rect { x, y, size: view.blitted_part().size })
            });
        })
    }
}

impl Model {
    pub fn change_window(&mut self, engine: &mut Engine, key: u8, step: Step) -> Result<(), EngineError> {
        let Some((id, held)) = self.facts.windows.get_mut(&key) else { return Ok(()) };
        if let Step::ResizeWindow { width, height, .. } = step {
            *held = size(width.into(), height.into());
            return engine.resize_window(*id, *held);
        }
        engine.remove_window(*id)?;
        self.facts.windows.remove(&key);
        for view in self.facts.views.values_mut() {
            view.placement.take_if(|placement| placement.window == key);
        }
        Ok(())
    }

    pub fn change_screen(
        &mut self,
        engine: &mut Engine,
        slot: ViewSlot,
        step: Step,
    ) -> Result<(), EngineError> {
        let Facts { views, windows, target, .. } = &mut self.facts;
        let Some(view) = views.get_mut(&slot) else { return Ok(()) };
        match step {
            Step::Blit { window, left, top, .. } => {
                let first_size = size(56, 40);
                windows
                    .entry(window)
                    .or_insert_with(|| (engine.add_window(&window.to_string(), first_size), first_size));
                view.placement = Some(Placement { window, corner: [left.into(), top.into()] });
            }
            Step::Wear { mirror, .. } => {
                let headset = SimulatedHeadset::new(engine, eye_size(), EYE_DISTANCE, mirror.mirror())?;
                engine.set_xr(view.id, Some(Box::new(headset)))?;
                view.headset = Some(mirror);
            }
            Step::TakeOff { .. } => engine.set_xr(view.id, None).map(|()| view.headset = None)?,
            _ => {
                target.get_or_insert_with(|| engine.add_target(shared_target_size()));
                let shares = matches!(step, Step::Share { .. }) && fits_a_cell(view.size);
                if std::mem::replace(&mut view.is_sharing, shares) != shares {
                    self.pixels.forget(slot);
                }
            }
        }
        self.facts.place(slot, engine)
    }
}
