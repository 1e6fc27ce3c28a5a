//! A client's way to a server.

use std::time::Duration;

use viewproof_core::Fault;
use viewproof_core::stream::{ChunkKey, ConnectionId, Holder, Ledger};

use crate::{Reply, Request, WorldServer};

/// Carries requests and replies. An error ends it for good.
pub trait Link {
    /// Sends a request.
    fn send(&mut self, request: Request) -> Result<(), Fault>;
    /// What has arrived. If nothing has, it may wait as long as `longest` for something.
    fn receive(&mut self, longest: Duration) -> Result<Vec<Reply>, Fault>;
    /// Who holds each chunk, if the server is in this process.
    fn ledger(&self) -> Option<&Ledger<ChunkKey, Holder>> {
        None
    }
}

/// A server of its own, which ticks once at each call of [`Link::receive`].
pub struct InProcess {
    server: WorldServer,
    connection: ConnectionId,
}

impl InProcess {
    /// Connects to it.
    pub fn new(mut server: WorldServer) -> Result<Self, Fault> {
        server.greeting().check()?;
        Ok(Self { connection: server.connect(), server })
    }

    /// The server, for its ledger.
    pub fn server(&self) -> &WorldServer {
        &self.server
    }
}

impl Link for InProcess {
    fn ledger(&self) -> Option<&Ledger<ChunkKey, Holder>> {
        Some(self.server.ledger())
    }

    fn send(&mut self, request: Request) -> Result<(), Fault> {
        self.server.handle(self.connection, request)
    }

    fn receive(&mut self, longest: Duration) -> Result<Vec<Reply>, Fault> {
        if !longest.is_zero() {
            self.server.wait_for_a_column(longest);
        }
        Ok(self.server.tick().into_iter().map(|(_, reply)| reply).collect())
    }
}
