//! The protocol over TCP. Each end sends its greeting first.
//!
//! A message is its length, as four bytes with the lowest first, and then its postcard encoding.

mod client;
mod framing;
mod server;

pub use self::client::TcpLink;
#[cfg(fuzzing)]
pub use self::framing::{read, read_greeting};
pub use self::server::TcpServer;

/// How many replies may await a client, at each end.
const QUEUED_REPLIES: usize = 1 << 14;
