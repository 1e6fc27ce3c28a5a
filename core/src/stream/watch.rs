//! One subscription on the server: what it holds tickets for, and what it has been sent.

use std::collections::BTreeMap;

use super::entities::changes;
use super::protocol::digest_term;
use super::{
    Area, ChunkKey, ChunkPos, ENTITY_INTERVAL_TICKS, Entities, HEARTBEAT_TICKS, Holder, Ledger,
    SNAPSHOTS_PER_TICK, Subscribe, TICKETS_PER_TICK, Update, World,
};
use crate::Fault;

/// The world, loading exactly what the ledger holds.
pub(super) struct Tickets<W> {
    pub world: W,
    pub ledger: Ledger<ChunkKey, Holder>,
}

struct ChunkSlot {
    key: ChunkKey,
    has_ticket: bool,
    /// The revision that the client has or is about to get, and the tick since which that is so.
    sent: Option<(u64, u64)>,
}

pub(super) struct Watch {
    holder: Holder,
    pub epoch: u64,
    pub area: Area,
    pub heard_tick: u64,
    /// In rings outward.
    slots: Vec<ChunkSlot>,
    sync: u64,
    /// What was last sent, and when.
    entities: Option<(u64, Entities)>,
    /// Whether the entities have been looked at since the client last spoke.
    entities_checked: bool,
    /// The digest and the entities' tick of the last report.
    reported: Option<(u64, u64)>,
}

impl Watch {
    /// The watch that `wanted` asks for, with whatever of `old` still applies.
    pub fn following(
        old: Option<Self>,
        holder: Holder,
        epoch: u64,
        wanted: Subscribe,
        now: u64,
        tickets: &mut Tickets<impl World>,
    ) -> Self {
        let Subscribe { area, held, entities_tick, sync, .. } = wanted;
        let held = BTreeMap::from_iter(held);
        let mut kept = BTreeMap::new();
        let slots = area.rings().map(|position| ChunkSlot {
            key: area.key(position),
            has_ticket: false,
            sent: held.get(&position).map(|&revision| (revision, 0)),
        });
        let slots = slots.collect();
        let entities = None;
        let reported = None;
        let mut new = Self {
            holder,
            epoch,
            area,
            heard_tick: now,
            slots,
            sync,
            entities,
            entities_checked: false,
            reported,
        };
        let Some(mut old) = old else { return new };

        let same_world = old.holder == holder && old.area.dimension() == new.area.dimension();
        kept.extend(
            old.slots
                .extract_if(.., |slot| same_world && new.area.covers(slot.key.position))
                .map(|slot| (slot.key.position, slot)),
        );
        for slot in &mut new.slots {
            let Some(before) = kept.get(&slot.key.position) else { continue };
            slot.has_ticket = before.has_ticket;
            // What was sent lately may still be on its way. The client drops it if the epoch has changed.
            let in_flight =
                before.sent.filter(|&(_, tick)| old.epoch == epoch && now - tick < HEARTBEAT_TICKS);
            slot.sent = slot.sent.max(in_flight);
        }
        if old.epoch == epoch {
            new.sync = sync.max(old.sync);
            new.entities = old.entities.take().filter(|(tick, _)| Some(*tick) == entities_tick);
        }
        old.revoke(tickets);
        new
    }

    pub fn revoke(self, tickets: &mut Tickets<impl World>) {
        for ChunkSlot { key, .. } in self.slots.iter().filter(|slot| slot.has_ticket) {
            if tickets.ledger.revoke(key, &self.holder) {
                tickets.world.unload(key);
            }
        }
    }

    pub fn tick<W: World>(
        &mut self,
        now: u64,
        tickets: &mut Tickets<W>,
        send: &mut impl FnMut(Update<W::Chunk>),
    ) -> Result<(), Fault> {
        for slot in self.slots.iter_mut().filter(|slot| !slot.has_ticket).take(TICKETS_PER_TICK) {
            slot.has_ticket = true;
            if tickets.ledger.grant(slot.key.clone(), self.holder) {
                tickets.world.load(&slot.key);
            }
        }
        let digest = self.send_chunks(now, &tickets.world, send)?;
        if now.is_multiple_of(ENTITY_INTERVAL_TICKS) {
            self.send_entities(now, tickets.world.entities(), send);
        }
        let state =
            digest.zip(self.entities.as_ref().filter(|_| self.entities_checked).map(|(tick, _)| *tick));
        if let Some((digest, entities_tick)) = state.filter(|_| state != self.reported) {
            send(Update::CaughtUp { tick: now, sync: self.sync, digest, entities_tick });
            self.reported = state;
        }
        Ok(())
    }

    /// Returns the area's digest, if nothing is left to send.
    fn send_chunks<W: World>(
        &mut self,
        now: u64,
        world: &W,
        send: &mut impl FnMut(Update<W::Chunk>),
    ) -> Result<Option<u64>, Fault> {
        let mut unsent = Vec::new();
        let mut changed = Vec::new();
        let mut digest = Some(0u64);
        for (index, slot) in self.slots.iter().enumerate() {
            let Some(revision) = (if slot.has_ticket { world.revision(&slot.key)? } else { None }) else {
                digest = None;
                continue;
            };
            let term = digest_term(slot.key.position, revision.number);
            digest = digest.filter(|_| revision.is_settled).map(|sum| sum.wrapping_add(term));
            match slot.sent {
                None => unsent.push((0, index, revision.number)),
                Some((sent, tick)) if sent != revision.number => changed.push((tick, index, revision.number)),
                Some(_) => {}
            }
        }
        // The longest-waiting change goes first, and each kind has half the budget if it needs it.
        changed.sort_unstable();
        let for_changes = changed.len().min(SNAPSHOTS_PER_TICK - unsent.len().min(SNAPSHOTS_PER_TICK / 2));
        for &(_, index, revision) in changed[..for_changes].iter().chain(&unsent).take(SNAPSHOTS_PER_TICK) {
            let slot = &mut self.slots[index];
            slot.sent = Some((revision, now));
            send(Update::Snapshot {
                position: slot.key.position,
                revision,
                chunk: world.snapshot(&slot.key),
            });
        }
        Ok(digest.filter(|_| unsent.len() + changed.len() <= SNAPSHOTS_PER_TICK))
    }

    fn send_entities<C>(&mut self, now: u64, all: &Entities, send: &mut impl FnMut(Update<C>)) {
        let near = all.iter().filter(|(_, entity)| {
            *entity.dimension == **self.area.dimension()
                && self.area.shows(ChunkPos::holding(entity.position.into()))
        });
        let near: Entities = near.map(|(name, entity)| (name.clone(), entity.clone())).collect();
        self.entities_checked = true;
        if self.entities.as_ref().is_none_or(|(_, sent)| *sent != near) {
            let (base_tick, sent) = self.entities.take().unzip();
            send(Update::Entities {
                tick: now,
                base_tick,
                changes: changes(&sent.unwrap_or_default(), &near),
            });
            self.entities = Some((now, near));
        }
    }
}
