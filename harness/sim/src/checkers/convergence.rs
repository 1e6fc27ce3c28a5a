//! Once faults stop, every live view becomes whole within a bound, and its pixels say so.

use viewproof_core::stream::HEARTBEAT_TICKS;

use super::worlds::GLIDE_FRAMES;
use crate::broken::{Checked, check};
use crate::marks::Mark;
use crate::product::Simulation;
use crate::rules;

/// A heartbeat takes a recent snapshot to be still on its way, so a lost one needs a second. The third is for the refill.
const BOUND_TICKS: u64 = 3 * HEARTBEAT_TICKS;

pub(crate) fn check(simulation: &mut Simulation) -> Checked {
    let drained = simulation.world.drained_tick();
    loop {
        simulation.frame()?;
        let Some((name, missing)) = first_unready(simulation) else { break };
        let waited = simulation.log.now().saturating_sub(drained);
        simulation.log.reach_if(waited > HEARTBEAT_TICKS, Mark::HealedByHeartbeat);
        check!(
            waited <= BOUND_TICKS,
            rules::VIEWS_CONVERGE,
            "{waited} ticks after the last fault, view {name} still lacks {missing}"
        );
    }
    if simulation.world.client.is_some() {
        for _ in 0..GLIDE_FRAMES {
            simulation.frame()?;
        }
    }
    simulation.finish()
}

fn first_unready(simulation: &Simulation) -> Option<(&'static str, String)> {
    let client = simulation.world.client.as_ref()?;
    let model = simulation.model.borrow();
    model.facts.views.iter().find_map(|(slot, view)| Some((slot.name(), client.missing(view.id)?)))
}
