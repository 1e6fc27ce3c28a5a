//! Messages on a stream. Each error is a phrase about the other end.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use viewproof_core::Fault;
use viewproof_core::stream::Greeting;

use crate::ensure;

const LARGEST_MESSAGE_BYTES: u32 = 16 << 20;
const LARGEST_GREETING_BYTES: u32 = 64;

pub(super) fn configure(stream: &TcpStream, timeout: Duration) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn reading(error: io::Error) -> Fault {
    match error.kind() {
        _ if is_timeout(&error) => Fault::new("it stopped sending in the middle of a message"),
        ErrorKind::UnexpectedEof => Fault::new("it closed the connection in the middle of a message"),
        _ => Fault::new(format_args!("the connection failed: {error}")),
    }
}

pub(super) fn writing(error: io::Error) -> Fault {
    if is_timeout(&error) { Fault::new("it is too slow: it stopped reading") } else { reading(error) }
}

pub(super) fn write(stream: &mut impl Write, message: &impl Serialize) -> Result<(), Fault> {
    let body = postcard::to_stdvec(message).map_err(Fault::new)?;
    let length = body.len();
    ensure!(
        length <= LARGEST_MESSAGE_BYTES as usize,
        "a message for it takes {length} bytes, and the limit is {LARGEST_MESSAGE_BYTES}"
    );
    stream.write_all(&[&(length as u32).to_le_bytes()[..], &body].concat()).map_err(writing)
}

/// Reads the other end's greeting, and checks it.
pub fn read_greeting(stream: &mut impl BufRead) -> Result<(), Fault> {
    ensure!(has_bytes(stream)?, "it sent no greeting in time");
    let greeting = read_within::<Greeting>(stream, LARGEST_GREETING_BYTES);
    greeting.map_err(|cause| Fault::new(format_args!("it did not greet as Viewproof does: {cause}")))?.check()
}

/// Waits for the next message for as long as it takes. Only a stall inside one is an error.
pub fn read<T: DeserializeOwned>(stream: &mut impl BufRead) -> Result<T, Fault> {
    while !has_bytes(stream)? {}
    read_within(stream, LARGEST_MESSAGE_BYTES)
}

fn has_bytes(stream: &mut impl BufRead) -> Result<bool, Fault> {
    match stream.fill_buf() {
        Ok([]) => Err(Fault::new("it closed the connection")),
        Ok(_) => Ok(true),
        Err(error) if is_timeout(&error) || error.kind() == ErrorKind::Interrupted => Ok(false),
        Err(error) => Err(reading(error)),
    }
}

fn read_within<T: DeserializeOwned>(stream: &mut impl Read, limit_bytes: u32) -> Result<T, Fault> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).map_err(reading)?;
    let length = u32::from_le_bytes(length);
    ensure!(length <= limit_bytes, "it began a message of {length} bytes, and the limit is {limit_bytes}");
    let mut body = vec![0; length as usize];
    stream.read_exact(&mut body).map_err(reading)?;
    match postcard::take_from_bytes(&body) {
        Ok((message, [])) => Ok(message),
        Ok((_, rest)) => {
            Err(Fault::new(format_args!("it sent a malformed message, with {} bytes left over", rest.len())))
        }
        Err(postcard::Error::SerdeDeCustom) => {
            Err(Fault::new("it sent a malformed message, with a value out of range"))
        }
        Err(_) => Err(Fault::new("it sent a malformed message")),
    }
}
