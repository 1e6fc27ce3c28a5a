//! Flying and orbiting.

use egui::{Key, PointerButton, Sense, Ui};
use viewproof_core::Pose;
use viewproof_core::glam::DVec3;

use super::player::Wishes;
use super::sighting::Sighting;

const DEGREES_PER_POINT: f64 = 0.3;
const MAX_PITCH: f64 = 89.0;
/// Of the distance to the pivot, so that a ring and a landscape both feel right.
const SHARE_PER_SECOND: f64 = 0.8;
const SHARE_PER_SCROLLED_POINT: f64 = 0.003;
const FLIGHT: [(Key, DVec3); 6] = [
    (Key::W, DVec3::NEG_Z),
    (Key::S, DVec3::Z),
    (Key::A, DVec3::NEG_X),
    (Key::D, DVec3::X),
    (Key::Q, DVec3::NEG_Y),
    (Key::E, DVec3::Y),
];

/// How far ahead the pivot is.
#[derive(Default)]
pub(super) struct Controls(Option<f64>);

impl Controls {
    /// Call it before the panel, which then lies on top.
    pub fn steer(&mut self, ui: &Ui, sighting: &Sighting, wishes: &mut Wishes) {
        let scene = ui.interact(ui.max_rect(), ui.scope_id().with("scene"), Sense::drag());
        let Some(mut pose) = wishes.pose.or(sighting.eye) else { return };
        let (flight, seconds, scrolled, resets) = ui.input(|input| {
            let flight: DVec3 =
                FLIGHT.iter().filter(|(key, _)| input.key_down(*key)).map(|(_, way)| way).sum();
            let scrolled = if scene.hovered() { input.smooth_scroll_delta.y } else { 0.0 };
            (
                flight * if input.modifiers.shift { 4.0 } else { 1.0 },
                f64::from(input.stable_dt.min(0.1)),
                f64::from(scrolled),
                input.key_pressed(Key::R),
            )
        });
        if resets {
            self.0 = None;
            wishes.pose = None;
            return;
        }
        if let Some(picked) = sighting.picked.as_ref().filter(|_| scene.drag_started() || self.0.is_none()) {
            self.0 = Some(picked.position.distance(pose.position));
        }
        let turn = scene.drag_delta();
        if flight == DVec3::ZERO && scrolled == 0.0 && turn == egui::Vec2::ZERO {
            return;
        }
        let distance = self.0.get_or_insert(pose.position.length().clamp(0.1, 50.0));
        let ahead = |pose: Pose| pose.rotation() * DVec3::NEG_Z;
        let pivot = pose.position + ahead(pose) * *distance;
        pose.angles.x -= f64::from(turn.x) * DEGREES_PER_POINT;
        pose.angles.y = (pose.angles.y - f64::from(turn.y) * DEGREES_PER_POINT).clamp(-MAX_PITCH, MAX_PITCH);
        if !scene.dragged_by(PointerButton::Secondary) {
            *distance = (*distance * (-scrolled * SHARE_PER_SCROLLED_POINT).exp()).clamp(1e-3, 1e6);
            pose.position = pivot - ahead(pose) * *distance;
        }
        pose.position += pose.rotation() * flight * (*distance * SHARE_PER_SECOND * seconds);
        wishes.pose = Some(pose);
        ui.ctx().request_repaint();
    }
}
