//! The world's server, with no transport: the core's subscriptions, and edits.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use viewproof_core::Fault;
use viewproof_core::stream::{
    ChunkKey, ConnectionId, Greeting, Holder, Ledger, Policy, Server, ToClient, ToServer,
};

use crate::live::LiveWorld;
use crate::{Column, Dimensions, Edit, Executor};

/// From a client. Any change to its shape, or to [`Reply`]'s, needs a new [`Greeting::VERSION`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Request {
    /// For a subscription.
    Camera(ToServer),
    /// Edits, which no camera sees in part.
    Edit(Vec<Edit>),
}

/// From the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reply {
    /// For a subscription.
    Camera(ToClient<Arc<Column>>),
    /// One request's edits are made.
    Edited,
    /// A tick is over. Clients count these, so their heartbeats keep time at any tick rate.
    Ticked,
    /// The connection ends, for this reason.
    Dropped(String),
}

/// Serves a world to many connections.
pub struct WorldServer {
    server: Server<LiveWorld>,
    connections: Vec<ConnectionId>,
    edited: Vec<ConnectionId>,
}

impl WorldServer {
    /// Columns are built by `executor`, never in a tick.
    pub fn new(dimensions: Dimensions, policy: Policy, executor: Rc<dyn Executor>) -> Self {
        Self {
            server: Server::new(LiveWorld::new(dimensions, executor), policy),
            connections: Vec::new(),
            edited: Vec::new(),
        }
    }

    /// What a transport sends to a new peer.
    pub fn greeting(&self) -> Greeting {
        self.server.greeting()
    }

    /// Admits a client.
    pub fn connect(&mut self) -> ConnectionId {
        let id = self.server.connect();
        self.connections.push(id);
        id
    }

    /// Revokes a connection's tickets, and undoes its edits.
    pub fn logout(&mut self, id: ConnectionId) {
        self.connections.retain(|held| *held != id);
        self.edited.retain(|held| *held != id);
        self.server.logout(id);
        self.server.world_mut().undo_edits_of(id);
    }

    /// Takes a client's request. After an error, drop the peer.
    pub fn handle(&mut self, id: ConnectionId, request: Request) -> Result<(), Fault> {
        match request {
            Request::Camera(message) => self.server.handle(id, message).map_err(Fault::new),
            Request::Edit(edits) if self.connections.contains(&id) => {
                self.edited.push(id);
                edits.into_iter().try_for_each(|edit| self.server.world_mut().edit(id, edit))
            }
            Request::Edit(_) => Ok(()),
        }
    }

    /// Runs one tick, and returns what to send.
    pub fn tick(&mut self) -> Vec<(ConnectionId, Reply)> {
        self.server.world_mut().tick();
        self.server.tick();
        let updates = std::iter::from_fn(|| self.server.poll_message())
            .map(|(id, message)| (id, Reply::Camera(message)));
        let ticked = self.connections.iter().map(|&id| (id, Reply::Ticked));
        self.edited.drain(..).map(|id| (id, Reply::Edited)).chain(updates).chain(ticked).collect()
    }

    /// Who holds each chunk.
    pub fn ledger(&self) -> &Ledger<ChunkKey, Holder> {
        self.server.ledger()
    }

    /// How many chunks the world keeps in memory.
    pub fn loaded_chunks(&self) -> usize {
        self.server.world().loaded_chunks()
    }

    /// How many of those a player holds.
    pub fn ticking_chunks(&self) -> usize {
        self.server.ticking_chunks().count()
    }

    pub(crate) fn wait_for_a_column(&mut self, longest: Duration) {
        self.server.world_mut().wait(longest);
    }
}
