//! The server's end: connections, epochs, policy and timeouts.

use std::collections::{BTreeMap, VecDeque};

use super::watch::{Tickets, Watch};
use super::{
    CameraId, ChunkKey, Entities, Greeting, Ledger, Role, Subscribe, TIMEOUT_TICKS, ToClient, ToServer,
    Update,
};
use crate::fault::{Fault, Invalid, require};

/// The epoch of each camera that a connection has ever named is kept, so their number needs a bound.
const MAX_CAMERA_IDS: usize = 1 << 16;

/// The state of a complete, lit chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    /// Rises when its blocks or its light change, and never falls.
    pub number: u64,
    /// False while a change is still being worked in.
    pub is_settled: bool,
}

impl Revision {
    /// No change is on its way.
    pub fn settled(number: u64) -> Self {
        Self { number, is_settled: true }
    }

    /// A revision that can be sent, though a newer one may follow.
    pub fn outdated(number: u64) -> Self {
        Self { number, is_settled: false }
    }
}

/// What a [`Server`] streams. No call may wait.
pub trait World {
    /// What is sent for a chunk.
    type Chunk;

    /// Whether there is a dimension of this name.
    fn has_dimension(&self, name: &str) -> bool;
    /// A chunk has its first ticket.
    fn load(&mut self, key: &ChunkKey);
    /// A chunk has lost its last ticket, perhaps before it was complete.
    fn unload(&mut self, key: &ChunkKey);
    /// `None` until a loaded chunk is complete and lit. An error fails the subscriptions that cover it.
    fn revision(&self, key: &ChunkKey) -> Result<Option<Revision>, Fault>;
    /// A chunk that has a revision.
    fn snapshot(&self, key: &ChunkKey) -> Self::Chunk;
    /// Every entity. The server only reads them, so it takes no dirty flag from the host's own tracker.
    fn entities(&self) -> &Entities;
}

/// What one connection may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// How many subscriptions at once. With 0 the server has no remote cameras.
    pub subscriptions: usize,
    /// How many chunks they may cover, summed.
    pub chunks: usize,
}

impl Default for Policy {
    /// 64 subscriptions and 65,536 chunks.
    fn default() -> Self {
        Self::new(64, 1 << 16)
    }
}

impl Policy {
    /// At most this many subscriptions, and this many chunks in all of them.
    pub fn new(subscriptions: usize, chunks: usize) -> Self {
        Self { subscriptions, chunks }
    }
}

/// Names a connection. No two of one server are ever the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(u64);

/// Whose a ticket is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Holder {
    /// The connection.
    pub connection: ConnectionId,
    /// Its camera.
    pub camera: CameraId,
    /// Whether that is the player's.
    pub role: Role,
}

#[derive(Default)]
struct Connection {
    epochs: BTreeMap<CameraId, u64>,
    watches: BTreeMap<CameraId, Watch>,
}

/// Streams a world to the cameras of many connections.
pub struct Server<W: World> {
    tickets: Tickets<W>,
    policy: Policy,
    connections: BTreeMap<ConnectionId, Connection>,
    last_connection: u64,
    now: u64,
    outbox: VecDeque<(ConnectionId, ToClient<W::Chunk>)>,
}

impl<W: World> Server<W> {
    /// A server with no connections.
    pub fn new(world: W, policy: Policy) -> Self {
        Self {
            tickets: Tickets { world, ledger: Default::default() },
            policy,
            connections: Default::default(),
            last_connection: 0,
            now: 0,
            outbox: Default::default(),
        }
    }

    /// The world.
    pub fn world(&self) -> &W {
        &self.tickets.world
    }

    /// The world, to change. Its changes are sent in later ticks.
    pub fn world_mut(&mut self) -> &mut W {
        &mut self.tickets.world
    }

    /// Who holds each chunk.
    pub fn ledger(&self) -> &Ledger<ChunkKey, Holder> {
        &self.tickets.ledger
    }

    /// The chunks that the host should simulate: those that a player holds.
    pub fn ticking_chunks(&self) -> impl Iterator<Item = &ChunkKey> {
        let by_player = |holders: &[Holder]| holders.iter().any(|holder| holder.role == Role::Player);
        self.ledger().iter().filter(move |(_, holders)| by_player(holders)).map(|(key, _)| key)
    }

    /// What a transport sends to a new peer.
    pub fn greeting(&self) -> Greeting {
        Greeting { cameras: self.policy.subscriptions > 0, ..Greeting::default() }
    }

    /// Admits a client.
    pub fn connect(&mut self) -> ConnectionId {
        self.last_connection += 1;
        self.connections.insert(ConnectionId(self.last_connection), Connection::default());
        ConnectionId(self.last_connection)
    }

    /// Revokes all of a connection's tickets. Its late messages are ignored.
    pub fn logout(&mut self, id: ConnectionId) {
        let watches = self.connections.remove(&id).unwrap_or_default().watches;
        for watch in watches.into_values() {
            watch.revoke(&mut self.tickets);
        }
        self.outbox.retain(|(to, _)| *to != id);
    }

    /// Takes a client's message. An error means that the peer should be dropped.
    pub fn handle(
        &mut self,
        id: ConnectionId,
        ToServer { camera, epoch, subscribe }: ToServer,
    ) -> Result<(), Invalid> {
        let Some(connection) = self.connections.get_mut(&id) else { return Ok(()) };
        let known = connection.epochs.get(&camera).copied();
        require!(
            known.is_some() || connection.epochs.len() < MAX_CAMERA_IDS,
            "it has named over {MAX_CAMERA_IDS} cameras"
        );
        if known > Some(epoch) {
            return Ok(());
        }
        connection.epochs.insert(camera, epoch);
        let old = connection.watches.remove(&camera);
        let refusal = subscribe
            .as_ref()
            .and_then(|wanted| refusal(self.policy, connection, &self.tickets.world, wanted));
        match subscribe.filter(|_| refusal.is_none()) {
            Some(wanted) => {
                let holder = Holder { connection: id, camera, role: wanted.role };
                connection.watches.insert(
                    camera,
                    Watch::following(old, holder, epoch, wanted, self.now, &mut self.tickets),
                );
            }
            None => {
                if let Some(old) = old {
                    old.revoke(&mut self.tickets);
                }
            }
        }
        self.outbox
            .extend(refusal.map(|reason| (id, ToClient { camera, epoch, update: Update::Failed(reason) })));
        Ok(())
    }

    /// Gives each subscription its budget of tickets and snapshots, and revokes the silent ones.
    pub fn tick(&mut self) {
        self.now += 1;
        for (&id, connection) in &mut self.connections {
            let ended = connection.watches.extract_if(.., |&camera, watch| {
                let epoch = watch.epoch;
                let mut send = |update| self.outbox.push_back((id, ToClient { camera, epoch, update }));
                self.now - watch.heard_tick > TIMEOUT_TICKS
                    || watch
                        .tick(self.now, &mut self.tickets, &mut send)
                        .map_err(|cause| send(Update::Failed(format!("the server failed: {cause}"))))
                        .is_err()
            });
            for (_, watch) in ended.collect::<Vec<_>>() {
                watch.revoke(&mut self.tickets);
            }
        }
    }

    /// The next message to send.
    pub fn poll_message(&mut self) -> Option<(ConnectionId, ToClient<W::Chunk>)> {
        self.outbox.pop_front()
    }
}

/// `connection` must not hold the camera's own watch.
fn refusal(
    policy: Policy,
    connection: &Connection,
    world: &impl World,
    Subscribe { area, .. }: &Subscribe,
) -> Option<String> {
    let chunks =
        area.chunk_count() + connection.watches.values().map(|watch| watch.area.chunk_count()).sum::<usize>();
    let reason = if connection.watches.len() >= policy.subscriptions {
        format!("it allows a connection {} subscriptions", policy.subscriptions)
    } else if chunks > policy.chunks {
        format!("it allows a connection {} chunks, and this would make {chunks}", policy.chunks)
    } else if !world.has_dimension(area.dimension()) {
        format!("it has no dimension named {:?}", area.dimension())
    } else {
        return None;
    };
    Some(format!("the server refused the subscription: {reason}"))
}
