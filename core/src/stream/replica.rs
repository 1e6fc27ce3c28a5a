//! One camera's own copy of the world.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::entities::apply;
use super::protocol::digest_term;
use super::{Area, ChunkPos, Entities, Update};

/// What a camera is waiting for. It prints as a phrase.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// This many chunks, of which this is the nearest.
    Chunks(usize, ChunkPos),
    /// It has every chunk, but the server has not said that they and the entities are the latest.
    Confirmation,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chunks(count, ChunkPos { x, z }) => {
                write!(f, "{count} of its chunks, the nearest at ({x}, {z})")
            }
            Self::Confirmation => {
                f.write_str("the server's word that its chunks and entities are the latest")
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct ReplicaReport {
    tick: u64,
    sync: u64,
    digest: u64,
    entities_tick: u64,
}

/// The chunks and entities that one camera holds.
#[derive(Debug)]
pub struct Replica<C> {
    area: Area,
    chunks: BTreeMap<ChunkPos, (u64, C)>,
    digest: u64,
    /// The chunks that have come since the mesh cache last looked.
    pub(super) arrivals: BTreeSet<ChunkPos>,
    entities: Entities,
    pub(super) entities_tick: Option<u64>,
    report: Option<ReplicaReport>,
}

impl<C> Replica<C> {
    /// Keeps what `old` holds of the new area.
    pub(super) fn moved(old: Option<Self>, area: Area) -> Self {
        let old = old.filter(|old| old.area.dimension() == area.dimension());
        let (mut chunks, mut arrivals, mut entities) =
            old.map(|old| (old.chunks, old.arrivals, old.entities)).unwrap_or_default();
        chunks.retain(|position, _| area.covers(*position));
        arrivals.retain(|position| area.covers(*position));
        entities.retain(|_, entity| area.shows(ChunkPos::holding(entity.position.into())));
        let digest = chunks
            .iter()
            .fold(0u64, |sum, (position, (revision, _))| sum.wrapping_add(digest_term(*position, *revision)));
        Self { area, chunks, digest, arrivals, entities, entities_tick: None, report: None }
    }

    /// What it covers.
    pub fn area(&self) -> &Area {
        &self.area
    }

    /// A chunk, if it has come.
    pub fn chunk(&self, position: ChunkPos) -> Option<&C> {
        self.chunks.get(&position).map(|(_, chunk)| chunk)
    }

    /// Each chunk that it holds, with its revision.
    pub fn revisions(&self) -> impl ExactSizeIterator<Item = (ChunkPos, u64)> {
        self.chunks.iter().map(|(position, (revision, _))| (*position, *revision))
    }

    /// The entities within its radius, as the server last sent them.
    pub fn entities(&self) -> &Entities {
        &self.entities
    }

    pub(super) fn revision(&self, position: ChunkPos) -> Option<u64> {
        self.chunks.get(&position).map(|(revision, _)| *revision)
    }

    /// Whether it holds just what the server had at some time after hearing `sync`.
    pub(super) fn is_caught_up(&self, sync: u64) -> bool {
        let holds = |report: ReplicaReport| {
            (report.digest, Some(report.entities_tick)) == (self.digest, self.entities_tick)
        };
        self.report.is_some_and(|report| report.sync >= sync && holds(report))
    }

    pub(super) fn missing_of(&self, area: &Area) -> Missing {
        let mut absent = area.rings().filter(|position| !self.chunks.contains_key(position));
        absent.next().map_or(Missing::Confirmation, |nearest| Missing::Chunks(1 + absent.count(), nearest))
    }

    /// Whatever is out of range, old or repeated is dropped.
    pub(super) fn apply(&mut self, update: Update<C>) {
        match update {
            Update::Snapshot { position, revision, chunk }
                if self.area.covers(position) && self.revision(position) < Some(revision) =>
            {
                let old = self
                    .chunks
                    .insert(position, (revision, chunk))
                    .map_or(0, |(old, _)| digest_term(position, old));
                self.digest = self.digest.wrapping_sub(old).wrapping_add(digest_term(position, revision));
                self.arrivals.insert(position);
            }
            Update::Entities { tick, base_tick, changes }
                if self.entities_tick < Some(tick)
                    && (base_tick.is_none() || base_tick == self.entities_tick) =>
            {
                if base_tick.is_none() {
                    self.entities.clear();
                }
                for (name, change) in changes {
                    apply(&mut self.entities, name, change);
                }
                self.entities_tick = Some(tick);
            }
            Update::CaughtUp { tick, sync, digest, entities_tick }
                if self.report.is_none_or(|held| held.tick < tick) =>
            {
                self.report = Some(ReplicaReport { tick, sync, digest, entities_tick });
            }
            _ => {}
        }
    }
}
