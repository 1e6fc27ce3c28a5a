//! The server's end of many sockets. Each peer has two threads and two bounded queues, so a tick waits for none.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::thread;
use std::time::Duration;

use viewproof_core::Fault;
use viewproof_core::stream::{ConnectionId, Greeting};

use super::{QUEUED_REPLIES, framing};
use crate::{Reply, Request, WorldServer};

const MAX_PEERS: usize = 256;
/// A peer that sends more than this in a tick waits for the next.
const QUEUED_REQUESTS: usize = 64;

struct Peer {
    address: SocketAddr,
    requests: Receiver<Result<Request, Fault>>,
    replies: SyncSender<Reply>,
}

impl Peer {
    fn start(
        stream: TcpStream,
        address: SocketAddr,
        greeting: Greeting,
        timeout: Duration,
    ) -> io::Result<Self> {
        framing::configure(&stream, timeout)?;
        let (to_tick, requests) = sync_channel(QUEUED_REQUESTS);
        let (replies, from_tick) = sync_channel(QUEUED_REPLIES);
        let mut reader = BufReader::new(stream.try_clone()?);
        let from_writer = to_tick.clone();
        thread::Builder::new().spawn(move || {
            if let Err(cause) = write_replies(BufWriter::new(&stream), greeting, &from_tick) {
                drop(from_writer.send(Err(cause)));
            }
            drop(stream.shutdown(Shutdown::Both));
        })?;
        thread::Builder::new().spawn(move || {
            let mut read = || {
                framing::read_greeting(&mut reader)?;
                while to_tick.send(Ok(framing::read(&mut reader)?)).is_ok() {}
                Ok(())
            };
            drop(read().map_err(|cause| to_tick.send(Err(cause))));
        })?;
        Ok(Self { address, requests, replies })
    }
}

fn write_replies(mut writer: impl Write, greeting: Greeting, replies: &Receiver<Reply>) -> Result<(), Fault> {
    framing::write(&mut writer, &greeting)?;
    loop {
        writer.flush().map_err(framing::writing)?;
        let Ok(first) = replies.recv() else { return Ok(()) };
        for reply in [first].into_iter().chain(replies.try_iter()) {
            framing::write(&mut writer, &reply)?;
        }
    }
}

/// A [`WorldServer`] on a listening socket. The caller keeps the clock.
pub struct TcpServer {
    listener: TcpListener,
    timeout: Duration,
    peers: BTreeMap<ConnectionId, Peer>,
    world: WorldServer,
}

impl TcpServer {
    /// A peer is dropped if it takes longer than `timeout` to greet, to finish a message, or to read.
    pub fn new(listener: TcpListener, world: WorldServer, timeout: Duration) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { listener, timeout, peers: BTreeMap::new(), world })
    }

    /// The world's server, for its ledger.
    pub fn world(&self) -> &WorldServer {
        &self.world
    }

    /// Admits new peers and runs one tick, without waiting. Returns each peer that is now gone, with the reason.
    pub fn tick(&mut self) -> Vec<(SocketAddr, Fault)> {
        let mut gone = self.admit();
        let mut failed = BTreeMap::new();
        for (&id, peer) in &self.peers {
            let mut requests = peer.requests.try_iter().take(QUEUED_REQUESTS);
            failed.extend(
                requests
                    .try_for_each(|request| self.world.handle(id, request?))
                    .err()
                    .map(|cause| (id, cause)),
            );
        }
        gone.extend(self.drop_peers(std::mem::take(&mut failed)));
        for (id, reply) in self.world.tick() {
            // A writer that has ended has left its own reason among the requests.
            if let Some(Err(TrySendError::Full(_))) =
                self.peers.get(&id).map(|peer| peer.replies.try_send(reply))
            {
                failed.insert(
                    id,
                    Fault::new(format_args!("it is too slow: {QUEUED_REPLIES} messages await it")),
                );
            }
        }
        gone.extend(self.drop_peers(failed));
        gone
    }

    fn admit(&mut self) -> Vec<(SocketAddr, Fault)> {
        let mut refused = Vec::new();
        for (mut stream, address) in std::iter::from_fn(|| self.listener.accept().ok()).take(MAX_PEERS) {
            if self.peers.len() == MAX_PEERS {
                let reason = format!("the server has {MAX_PEERS} connections, which is its limit");
                refused.push((address, Fault::new(&reason)));
                // A new socket has room for these few bytes.
                drop(
                    framing::write(&mut stream, &self.world.greeting())
                        .and(framing::write(&mut stream, &Reply::Dropped(reason))),
                );
                continue;
            }
            match Peer::start(stream, address, self.world.greeting(), self.timeout) {
                Ok(peer) => drop(self.peers.insert(self.world.connect(), peer)),
                Err(cause) => refused.push((address, Fault::new(cause))),
            }
        }
        refused
    }

    fn drop_peers(&mut self, failed: BTreeMap<ConnectionId, Fault>) -> Vec<(SocketAddr, Fault)> {
        let drop_peer = |(id, cause): (ConnectionId, Fault)| {
            self.world.logout(id);
            let peer = self.peers.remove(&id)?;
            drop(peer.replies.try_send(Reply::Dropped(cause.to_string())));
            Some((peer.address, cause))
        };
        failed.into_iter().filter_map(drop_peer).collect()
    }
}
