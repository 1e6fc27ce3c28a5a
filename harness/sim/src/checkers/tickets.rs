//! After each tick, the server holds just the chunks that the newest requests ask for, and has kept its budgets.

use std::collections::BTreeMap;

use viewproof_core::stream::{
    Area, CameraId, ConnectionId, SNAPSHOTS_PER_TICK, TICKETS_PER_TICK, TIMEOUT_TICKS, ToClient, Update,
};
use viewproof_world::{Reply, Request, WorldServer};

use crate::broken::{Checked, check};
use crate::log::Log;
use crate::marks::Mark;
use crate::rules;

#[derive(Default)]
struct WatchedCamera {
    epoch: u64,
    /// `None` once it is closed or has timed out.
    area: Option<Area>,
    opened_tick: u64,
    heard_tick: u64,
    tickets: usize,
}

#[derive(Default)]
pub(crate) struct TicketChecker {
    cameras: BTreeMap<CameraId, WatchedCamera>,
    now: u64,
}

impl TicketChecker {
    pub fn hear(&mut self, request: &Request, log: &Log) {
        let Request::Camera(message) = request else { return };
        let camera = self.cameras.entry(message.camera).or_default();
        if message.epoch < camera.epoch {
            return log.reach(Mark::StaleRequest);
        }
        let area = message.subscribe.as_ref().map(|subscribe| subscribe.area.clone());
        if camera.area != area {
            camera.opened_tick = self.now;
        }
        camera.epoch = message.epoch;
        camera.area = area;
        camera.heard_tick = self.now;
    }

    pub fn check_tick(
        &mut self,
        server: &WorldServer,
        replies: &[(ConnectionId, Reply)],
        log: &Log,
    ) -> Checked {
        self.now += 1;
        let mut held = 0;
        let loaded = server.loaded_chunks();
        for (&id, camera) in &mut self.cameras {
            log.reach_if(
                camera.area.take_if(|_| self.now - camera.heard_tick > TIMEOUT_TICKS).is_some(),
                Mark::TimedOut,
            );
            let Some(area) = &camera.area else { continue };
            let wanted = server.ledger().iter().filter(|(key, holders)| {
                holders.iter().any(|holder| holder.camera == id)
                    && area.covers(key.position)
                    && key.dimension == *area.dimension()
            });
            let tickets = wanted.count();
            let number = id.0;
            let least = area.chunk_count().min(TICKETS_PER_TICK * (self.now - camera.opened_tick) as usize);
            check!(
                tickets >= least,
                rules::TICKETS_FOLLOW_SUBSCRIPTIONS,
                "camera {number} holds {tickets} chunks, and should hold {least} by now"
            );
            let new = tickets.saturating_sub(std::mem::replace(&mut camera.tickets, tickets));
            check!(
                new <= TICKETS_PER_TICK,
                rules::BUDGETS_ARE_KEPT,
                "camera {number} got {new} tickets in a tick"
            );
            let is_snapshot = |(_, reply): &&(_, Reply)| matches!(reply, Reply::Camera(ToClient { camera, update: Update::Snapshot { .. }, .. }) if *camera == id);
            let snapshots = replies.iter().filter(is_snapshot).count();
            check!(
                snapshots <= SNAPSHOTS_PER_TICK,
                rules::BUDGETS_ARE_KEPT,
                "camera {number} got {snapshots} snapshots in a tick"
            );
            held += tickets;
        }
        let chunks = server.ledger().iter().len();
        let granted = server.ledger().iter().map(|(_, holders)| holders.len()).sum::<usize>();
        log.reach_if(granted > chunks, Mark::ChunkShared);
        check!(
            granted == held,
            rules::TICKETS_FOLLOW_SUBSCRIPTIONS,
            "the server has {} tickets that no subscription covers",
            granted - held
        );
        check!(
            loaded == chunks,
            rules::TICKETS_FOLLOW_SUBSCRIPTIONS,
            "{loaded} chunks are loaded, and {chunks} have tickets"
        );
        Ok(())
    }
}
