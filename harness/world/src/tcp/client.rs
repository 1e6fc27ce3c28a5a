//! The client's end of a socket.

use std::io::{self, BufReader};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use viewproof_core::Fault;
use viewproof_core::stream::Greeting;

use super::{QUEUED_REPLIES, framing};
use crate::{Link, Reply, Request};

/// A link to a server in another process.
pub struct TcpLink {
    address: String,
    stream: TcpStream,
    replies: Receiver<Result<Reply, Fault>>,
}

fn at(address: &str, cause: Fault) -> Fault {
    Fault::new(format_args!("the server at {address}: {cause}"))
}

impl TcpLink {
    /// Connects to `host:port` and exchanges greetings. No step, now or later, waits longer than `timeout`.
    pub fn connect(address: &str, timeout: Duration) -> Result<Self, Fault> {
        let open = || -> io::Result<_> {
            let tries =
                address.to_socket_addrs()?.map(|address| TcpStream::connect_timeout(&address, timeout));
            let mut tries = tries;
            let mut last = io::Error::other("the name has no address");
            let stream = tries.find_map(|stream| stream.map_err(|error| last = error).ok()).ok_or(last)?;
            framing::configure(&stream, timeout)?;
            Ok((BufReader::new(stream.try_clone()?), stream))
        };
        let (mut reader, mut stream) = open()
            .map_err(|cause| Fault::new(format_args!("could not reach the server at {address}: {cause}")))?;
        framing::write(&mut stream, &Greeting::default())
            .and_then(|()| framing::read_greeting(&mut reader))
            .map_err(|cause| at(address, cause))?;
        let (sender, replies) = sync_channel(QUEUED_REPLIES);
        let read = move || loop {
            let reply = match framing::read(&mut reader) {
                Ok(Reply::Dropped(reason)) => {
                    Err(Fault::new(format_args!("it dropped this client: {reason}")))
                }
                other => other,
            };
            if reply.is_err() | sender.send(reply).is_err() {
                break;
            }
        };
        std::thread::Builder::new().spawn(read).map_err(Fault::new)?;
        Ok(Self { address: address.into(), stream, replies })
    }
}

impl Link for TcpLink {
    fn send(&mut self, request: Request) -> Result<(), Fault> {
        // If the server said why it hung up, that is the better cause.
        let said = |cause| self.replies.try_iter().find_map(Result::err).unwrap_or(cause);
        framing::write(&mut self.stream, &request).map_err(|cause| at(&self.address, said(cause)))
    }

    fn receive(&mut self, longest: Duration) -> Result<Vec<Reply>, Fault> {
        let replies = self
            .replies
            .recv_timeout(longest)
            .into_iter()
            .chain(self.replies.try_iter().take(QUEUED_REPLIES));
        replies.collect::<Result<_, _>>().map_err(|cause| at(&self.address, cause))
    }
}

impl Drop for TcpLink {
    /// Ends the reading thread.
    fn drop(&mut self) {
        drop(self.stream.shutdown(Shutdown::Both));
    }
}
