//! Streams a chunked world to remote cameras. Both ends are state machines, generic over what a chunk holds.
//!
//! Messages may be late, repeated, out of order or lost: each heartbeat says all that the client wants and holds.
//!
//! ```
//! use viewproof_core::Fault;
//! use viewproof_core::stream::*;
//!
//! /// Every chunk is always there, and holds its own x.
//! struct Plain(Entities);
//! impl World for Plain {
//!     type Chunk = i32;
//!     fn has_dimension(&self, _: &str) -> bool { true }
//!     fn load(&mut self, _: &ChunkKey) {}
//!     fn unload(&mut self, _: &ChunkKey) {}
//!     fn revision(&self, _: &ChunkKey) -> Result<Option<Revision>, Fault> { Ok(Some(Revision::settled(0))) }
//!     fn snapshot(&self, key: &ChunkKey) -> i32 { key.position.x }
//!     fn entities(&self) -> &Entities { &self.0 }
//! }
//!
//! let mut server = Server::new(Plain(Entities::new()), Policy::default());
//! let mut client = Client::new();
//! let connection = server.connect();
//! let camera = client.open(Role::Camera);
//! client.watch(camera, Some(Area::new("overworld", ChunkPos { x: 1000, z: 0 }, 2)?));
//! while client.missing(camera).is_some() {
//!     client.tick();
//!     while let Some(message) = client.poll_message() {
//!         server.handle(connection, message)?;
//!     }
//!     server.tick();
//!     while let Some((_, message)) = server.poll_message() {
//!         client.handle(message);
//!     }
//! }
//! assert_eq!(client.replica(camera).unwrap().chunk(ChunkPos { x: 1003, z: -3 }), Some(&1003));
//! # Ok::<(), viewproof_core::Invalid>(())
//! ```

mod area;
mod client;
mod entities;
mod leases;
mod ledger;
mod meshes;
mod protocol;
mod replica;
mod server;
mod watch;

pub use self::area::{Area, ChunkKey, ChunkPos};
pub use self::client::Client;
pub use self::entities::{Entities, Entity, EntityChange, EntityCopy};
pub use self::leases::Shared;
pub use self::ledger::Ledger;
pub use self::meshes::{MeshCache, MeshJob};
pub use self::protocol::{CameraId, Greeting, Role, Subscribe, ToClient, ToServer, Update};
pub use self::replica::{Missing, Replica};
pub use self::server::{ConnectionId, Holder, Policy, Revision, Server, World};

/// The rate that the other numbers here are chosen for.
pub const TICKS_PER_SECOND: u32 = 20;
/// New tickets for each subscription in each tick.
pub const TICKETS_PER_TICK: usize = 8;
/// Snapshots for each subscription in each tick.
pub const SNAPSHOTS_PER_TICK: usize = 4;
/// How often entities are sent.
pub const ENTITY_INTERVAL_TICKS: u64 = 5;
/// How often a client repeats each subscription.
pub const HEARTBEAT_TICKS: u64 = 100;
/// A subscription that is silent for longer than this is revoked.
pub const TIMEOUT_TICKS: u64 = 400;
