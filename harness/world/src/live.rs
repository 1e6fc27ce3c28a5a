//! The world as a server holds it: the chunks that have tickets, and each connection's edits.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use viewproof_core::Fault;
use viewproof_core::stream::{ChunkKey, ChunkPos, ConnectionId, Entities, Entity, Revision, World};

use crate::{Column, Dimensions, Executor, Fill, ensure};

const LARGEST_ENTITY_BYTES: usize = 1024;

/// A change to the world. It is undone when the connection that made it ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Edit {
    /// Fills a box in the named dimension.
    Fill(Arc<str>, Fill),
    /// Spawns or changes the named entity, or with `None` removes it.
    Entity(String, Option<Box<Entity>>),
}

impl Edit {
    /// How many boxes one connection may fill.
    pub const MAX_FILLS: usize = 1 << 16;
    /// How many entities a world may have.
    pub const MAX_ENTITIES: usize = 4096;

    /// Says why any server would refuse it, if one would.
    pub fn check(&self) -> Result<(), Fault> {
        let Self::Entity(name, Some(entity)) = self else { return Ok(()) };
        let bytes = postcard::to_stdvec(self).map_err(Fault::new)?.len();
        ensure!(
            bytes <= LARGEST_ENTITY_BYTES,
            "an entity takes {bytes} bytes, and the limit is {LARGEST_ENTITY_BYTES}"
        );
        let mut numbers = entity
            .position
            .iter()
            .chain(&entity.rotation)
            .chain(&entity.head_rotation)
            .chain(entity.attributes.values());
        ensure!(
            numbers.all(|number| (*number as f32).is_finite()),
            "entity {name:?} has a number that is not finite"
        );
        Ok(())
    }
}

#[derive(Clone, Default)]
struct History {
    /// Each with its owner and its serial number.
    fills: Vec<(ConnectionId, u64, Fill)>,
    /// The serial number of the last undoing.
    undone: u64,
}

#[derive(Default)]
struct Loaded {
    built: Option<(u64, Arc<Column>)>,
    /// Held while a build is due or under way. Dropping it cancels the job.
    awaited: Option<Arc<()>>,
}

struct Built {
    key: ChunkKey,
    awaited: Weak<()>,
    revision: u64,
    column: Column,
}

pub(crate) struct LiveWorld {
    dimensions: Dimensions,
    histories: BTreeMap<Arc<str>, Arc<History>>,
    fill_counts: BTreeMap<ConnectionId, usize>,
    serial: u64,
    entities: Entities,
    entity_owners: BTreeMap<String, ConnectionId>,
    chunks: BTreeMap<ChunkKey, Loaded>,
    outdated: BTreeSet<ChunkKey>,
    results: (Sender<Built>, Receiver<Built>),
    /// Last, so that jobs are cancelled before their threads are waited for.
    executor: Rc<dyn Executor>,
}

impl LiveWorld {
    pub fn new(dimensions: Dimensions, executor: Rc<dyn Executor>) -> Self {
        Self {
            dimensions,
            histories: Default::default(),
            fill_counts: Default::default(),
            serial: 0,
            entities: Default::default(),
            entity_owners: Default::default(),
            chunks: Default::default(),
            outdated: Default::default(),
            results: channel(),
            executor,
        }
    }

    pub fn edit(&mut self, owner: ConnectionId, edit: Edit) -> Result<(), Fault> {
        edit.check()?;
        match edit {
            Edit::Fill(dimension, fill) => {
                ensure!(self.has_dimension(&dimension), "there is no dimension named {dimension:?}");
                let count = self.fill_counts.entry(owner).or_default();
                ensure!(*count < Edit::MAX_FILLS, "it has filled over {} boxes", Edit::MAX_FILLS);
                *count += 1;
                self.serial += 1;
                self.outdate(&dimension, &fill);
                Arc::make_mut(self.histories.entry(dimension).or_default()).fills.push((
                    owner,
                    self.serial,
                    fill,
                ));
            }
            Edit::Entity(name, Some(entity)) => {
                let has_room = self.entities.len() < Edit::MAX_ENTITIES || self.entities.contains_key(&name);
                ensure!(has_room, "the world has {} entities, which is the limit", Edit::MAX_ENTITIES);
                self.entity_owners.insert(name.clone(), owner);
                self.entities.insert(name, *entity);
            }
            Edit::Entity(name, None) => drop((self.entities.remove(&name), self.entity_owners.remove(&name))),
        }
        Ok(())
    }

    pub fn undo_edits_of(&mut self, owner: ConnectionId) {
        self.entity_owners.retain(|_, held| *held != owner);
        self.entities.retain(|name, _| self.entity_owners.contains_key(name));
        self.fill_counts.remove(&owner);
        self.serial += 1;
        let mut undone = Vec::new();
        for (dimension, history) in
            self.histories.iter_mut().filter(|(_, history)| history.fills.iter().any(|fill| fill.0 == owner))
        {
            let history = Arc::make_mut(history);
            history.undone = self.serial;
            undone.extend(
                history
                    .fills
                    .extract_if(.., |fill| fill.0 == owner)
                    .map(|(.., fill)| (dimension.clone(), fill)),
            );
        }
        for (dimension, fill) in &undone {
            self.outdate(dimension, fill);
        }
    }

    /// Takes finished columns, and starts on those that edits have outdated.
    pub fn tick(&mut self) {
        while let Ok(built) = self.results.1.try_recv() {
            self.take(built);
        }
        for key in &std::mem::take(&mut self.outdated) {
            self.build(key);
        }
    }

    /// Waits a little for a column, if one is being built.
    pub fn wait(&mut self, longest: Duration) {
        if self.chunks.values().any(|chunk| chunk.awaited.is_some())
            && let Ok(built) = self.results.1.recv_timeout(longest)
        {
            self.take(built);
        }
    }

    pub fn loaded_chunks(&self) -> usize {
        self.chunks.len()
    }

    fn outdate(&mut self, dimension: &Arc<str>, fill: &Fill) {
        let [first, last] = fill.reach();
        let from_first = self.chunks.range_mut(ChunkKey { position: first, dimension: dimension.clone() }..);
        for (key, chunk) in from_first.take_while(|(key, _)| key.position <= last) {
            if key.dimension == *dimension && fill.reaches(key.position) {
                chunk.awaited = Some(Arc::new(()));
                self.outdated.insert(key.clone());
            }
        }
    }

    fn build(&mut self, key: &ChunkKey) {
        let (Some(chunk), Some(dimension)) = (self.chunks.get_mut(key), self.dimensions.get(&key.dimension))
        else {
            return;
        };
        let awaited = Arc::downgrade(chunk.awaited.insert(Arc::new(())));
        let history = self.histories.get(&key.dimension).cloned().unwrap_or_default();
        let key = key.clone();
        let dimension = dimension.clone();
        let results = self.results.0.clone();
        self.executor.spawn(Box::new(move || {
            if awaited.strong_count() > 0 {
                let column = dimension.column_with(key.position, history.fills.iter().map(|(.., fill)| fill));
                drop(results.send(Built {
                    revision: history.revision_at(key.position),
                    key,
                    awaited,
                    column,
                }));
            }
        }));
    }

    fn take(&mut self, Built { key, awaited, revision, column }: Built) {
        let Some(chunk) = self.chunks.get_mut(&key) else { return };
        let is_awaited = chunk.awaited.take_if(|held| Arc::as_ptr(held) == awaited.as_ptr()).is_some();
        // An edit near by often changes nothing here, and then nothing need be sent.
        if is_awaited && chunk.built.as_ref().is_none_or(|(_, old)| **old != column) {
            chunk.built = Some((revision, Arc::new(column)));
        }
    }
}

impl History {
    /// A chunk's revision outlives an unload, so a client that kept the chunk is not sent it again.
    fn revision_at(&self, position: ChunkPos) -> u64 {
        self.fills
            .iter()
            .rfind(|(.., fill)| fill.reaches(position))
            .map_or(0, |(_, serial, _)| *serial)
            .max(self.undone)
    }
}

impl World for LiveWorld {
    type Chunk = Arc<Column>;

    fn has_dimension(&self, name: &str) -> bool {
        self.dimensions.contains_key(name)
    }

    fn load(&mut self, key: &ChunkKey) {
        self.chunks.insert(key.clone(), Loaded::default());
        self.build(key);
    }

    fn unload(&mut self, key: &ChunkKey) {
        self.chunks.remove(key);
    }

    fn revision(&self, key: &ChunkKey) -> Result<Option<Revision>, Fault> {
        let revision = |chunk: &Loaded| {
            let state = if chunk.awaited.is_some() { Revision::outdated } else { Revision::settled };
            chunk.built.as_ref().map(|(number, _)| state(*number))
        };
        Ok(self.chunks.get(key).and_then(revision))
    }

    fn snapshot(&self, key: &ChunkKey) -> Arc<Column> {
        self.chunks[key].built.as_ref().expect("it has a revision").1.clone()
    }

    fn entities(&self) -> &Entities {
        &self.entities
    }
}
