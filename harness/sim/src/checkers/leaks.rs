//! At the end the device, the server and the client hold nothing.

use viewproof_core::stream::TIMEOUT_TICKS;

use crate::broken::{Checked, check};
use crate::product::props::ViewSlot;
use crate::product::{Simulation, Step};
use crate::rules;

pub(crate) fn check(simulation: &mut Simulation) -> Checked {
    if simulation.world.client.is_some() {
        for view in ViewSlot::ALL {
            simulation.apply(Step::Close { view })?;
        }
        // A close that the network lost is made good by the timeout.
        let drained = simulation.world.drained_tick() + 1;
        while simulation.log.now() <= drained
            || (simulation.world.server.loaded_chunks() > 0
                && simulation.log.now() <= drained + TIMEOUT_TICKS + 1)
        {
            simulation.frame()?;
        }
    }
    let atlases = simulation.world.client.as_ref().map_or(0, |client| client.loaded_atlases());
    check!(atlases == 0, rules::NOTHING_LEAKS, "{atlases} atlases outlive their views");
    let chunks = simulation.world.server.loaded_chunks();
    check!(chunks == 0, rules::NOTHING_LEAKS, "the server keeps {chunks} chunks for no camera");
    simulation.shutdown()?;
    let left: Vec<String> = simulation.handles.borrow().iter().map(ToString::to_string).collect();
    check!(
        left.is_empty(),
        rules::NOTHING_LEAKS,
        "after shutdown the device still holds {}",
        left.join(", ")
    );
    Ok(())
}
