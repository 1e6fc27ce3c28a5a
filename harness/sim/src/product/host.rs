//! The simulator's part in a frame.

use std::cell::RefCell;

use viewproof_core::Fault;
use viewproof_core::engine::{Engine, Host, Scenery, ViewHook};

use super::model::Model;
use super::steps::Gate;
use super::world::SimulatedWorld;
use crate::marks::Mark;

pub(super) struct Hooks<'a> {
    pub model: &'a RefCell<Model>,
    pub world: &'a mut SimulatedWorld,
    /// How many frames have begun.
    pub frames: &'a mut u64,
}

impl Host for Hooks<'_> {
    fn before_frame(&mut self, _: &mut Engine) {
        *self.frames += 1;
    }

    fn scenery(&mut self, scenery: &mut Scenery<'_>, seconds: f64) {
        let model = &mut *self.model.borrow_mut();
        let SimulatedWorld { client, shared_style, network, .. } = &mut *self.world;
        if let Some(client) = client {
            let named = |name: &str| model.facts.views.iter().find(|(slot, _)| slot.name() == name);
            client.update(scenery, seconds, shared_style, |name| {
                named(name).map(|(_, view)| view.dimension).unwrap_or_default().style()
            });
        }
        if client.take_if(|_| network.is_cut.get()).is_some() {
            model.log.reach_if(!model.facts.views.is_empty(), Mark::Disconnected);
            model.facts.land = None;
            for slot in model.facts.views.keys().copied().collect::<Vec<_>>() {
                model.close(slot);
            }
        }
        let planned = model.plan(*self.frames, seconds, client.as_ref());
        model.log.note(planned);
    }

    fn view(&mut self, hook: &ViewHook<'_>) -> Result<(), Fault> {
        let model = self.model.borrow();
        let marked = model
            .facts
            .placed
            .iter()
            .filter(|placed| matches!(placed.gate, Gate::MarkedBy(slot) if slot.name() == hook.name));
        for placed in marked {
            hook.scheduler.mark(placed.instance);
        }
        if model.failing.contains(&hook.id) {
            Err(Fault::new("the simulator failed the hook"))
        } else {
            Ok(())
        }
    }
}
