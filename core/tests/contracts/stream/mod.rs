//! A client and a server on a network that can be late, and can repeat, reorder and lose messages.

mod meshes;
mod protocol;
mod tickets;

use std::collections::{BTreeMap, BTreeSet};

use viewproof_core::Fault;
use viewproof_core::stream::*;

/// A chunk holds its own key and revision, so a wrong one shows.
type Chunk = (ChunkKey, u64);

#[derive(Default)]
struct Land {
    loaded: BTreeSet<ChunkKey>,
    revisions: BTreeMap<ChunkPos, u64>,
    unready: BTreeSet<ChunkPos>,
    broken: Option<ChunkPos>,
    entities: Entities,
}

impl World for Land {
    type Chunk = Chunk;

    fn has_dimension(&self, name: &str) -> bool {
        ["a", "b"].contains(&name)
    }

    fn load(&mut self, key: &ChunkKey) {
        assert!(self.loaded.insert(key.clone()), "{key:?} is loaded twice");
    }

    fn unload(&mut self, key: &ChunkKey) {
        assert!(self.loaded.remove(key), "{key:?} is not loaded");
    }

    fn revision(&self, key: &ChunkKey) -> Result<Option<Revision>, Fault> {
        assert!(self.loaded.contains(key), "{key:?} is read with no ticket");
        let revision =
            (!self.unready.contains(&key.position)).then(|| Revision::settled(self.snapshot(key).1));
        if self.broken == Some(key.position) { Err(Fault::new("the disk is on fire")) } else { Ok(revision) }
    }

    fn snapshot(&self, key: &ChunkKey) -> Chunk {
        (key.clone(), self.revisions.get(&key.position).copied().unwrap_or(0))
    }

    fn entities(&self) -> &Entities {
        &self.entities
    }
}

fn at(x: i32, z: i32) -> ChunkPos {
    ChunkPos { x, z }
}

fn area(dimension: &str, x: i32, radius: u32) -> Area {
    Area::new(dimension, at(x, 0), radius).unwrap()
}

struct Net {
    server: Server<Land>,
    connection: ConnectionId,
    client: Client<Chunk>,
    camera: CameraId,
    now: u64,
    /// The delays of the copies of each message in turn. With no copy it is lost.
    fates: Vec<Vec<u64>>,
    up: Vec<(u64, ToServer)>,
    down: Vec<(u64, ToClient<Chunk>)>,
}

impl Net {
    fn with_policy(policy: Policy) -> Self {
        let mut server = Server::new(Land::default(), policy);
        let mut client = Client::new();
        let connection = server.connect();
        let camera = client.open(Role::Camera);
        Self {
            server,
            connection,
            client,
            camera,
            now: 0,
            fates: vec![vec![0]],
            up: Vec::new(),
            down: Vec::new(),
        }
    }

    fn watching(area: Area) -> Self {
        let mut net = Self::with_policy(Policy::default());
        net.watch(Some(area));
        net
    }

    fn watch(&mut self, area: Option<Area>) {
        self.client.watch(self.camera, area);
    }

    fn land(&mut self) -> &mut Land {
        self.server.world_mut()
    }

    fn change(&mut self, position: ChunkPos) {
        *self.land().revisions.entry(position).or_default() += 1;
    }

    fn replica(&self) -> &Replica<Chunk> {
        self.client.replica(self.camera).expect("it has watched")
    }

    fn arrivals(&mut self) -> Vec<u64> {
        self.fates.rotate_left(1);
        self.fates[0].iter().map(|delay| self.now + delay).collect()
    }

    /// Returns what the server sent.
    fn tick(&mut self) -> Vec<Update<Chunk>> {
        self.now += 1;
        self.client.tick();
        while let Some(message) = self.client.poll_message() {
            for due in self.arrivals() {
                self.up.push((due, message.clone()));
            }
        }
        for (_, message) in self.up.extract_if(.., |(due, _)| *due <= self.now) {
            self.server.handle(self.connection, message).unwrap();
        }
        self.server.tick();
        let mut sent = Vec::new();
        while let Some((_, message)) = self.server.poll_message() {
            for due in self.arrivals() {
                self.down.push((due, message.clone()));
            }
            sent.push(message.update);
        }
        for (_, message) in self.down.extract_if(.., |(due, _)| *due <= self.now) {
            self.client.handle(message);
        }
        sent
    }

    /// Returns the snapshots that the server sent.
    fn run(&mut self, ticks: u64) -> Vec<ChunkPos> {
        let position =
            |update| if let Update::Snapshot { position, .. } = update { Some(position) } else { None };
        (0..ticks).flat_map(|_| self.tick()).filter_map(position).collect()
    }

    fn is_ready(&self) -> bool {
        self.client.is_ready(self.camera)
    }
}
