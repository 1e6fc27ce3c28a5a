//! Frames messages. Each is two little-endian `u32` lengths, and then that much JSON and that many raw bytes.

use std::io::{self, BufRead, BufReader, BufWriter, Read, StdinLock, StdoutLock, Write};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A message to JavaScript.
pub struct Reply {
    pub json: Value,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub fn value(value: Value) -> Self {
        Self { json: json!({ "value": value }), bytes: Vec::new() }
    }

    pub fn bytes(bytes: Vec<u8>) -> Self {
        Self { json: json!({}), bytes }
    }

    /// JavaScript rejects the call's promise with this reason.
    pub fn refusal(reason: impl ToString) -> Self {
        Self { json: json!({ "refusal": reason.to_string() }), bytes: Vec::new() }
    }
}

pub struct Wire {
    input: BufReader<StdinLock<'static>>,
    output: BufWriter<StdoutLock<'static>>,
}

impl Wire {
    pub fn on_standard_streams() -> Self {
        const CAPACITY: usize = 1 << 18;
        Self {
            input: BufReader::with_capacity(CAPACITY, io::stdin().lock()),
            output: BufWriter::with_capacity(CAPACITY, io::stdout().lock()),
        }
    }

    /// Returns the next request with its bytes, or nothing once the input has ended.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<(T, Vec<u8>)>> {
        // Replies wait until a batch of requests is used up, so that Node is woken once for all of them.
        if self.input.buffer().is_empty() {
            self.output.flush()?;
        }
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut json = vec![0; self.read_length()?];
        let mut bytes = vec![0; self.read_length()?];
        self.input.read_exact(&mut json)?;
        self.input.read_exact(&mut bytes)?;
        let request = serde_json::from_slice(&json).map_err(|cause| {
            io::Error::other(format!("the bridge cannot read {}: {cause}", String::from_utf8_lossy(&json)))
        })?;
        Ok(Some((request, bytes)))
    }

    pub fn send(&mut self, reply: &Reply) -> io::Result<()> {
        let json = reply.json.to_string();
        for length in [json.len(), reply.bytes.len()] {
            let length = u32::try_from(length).map_err(io::Error::other)?;
            self.output.write_all(&length.to_le_bytes())?;
        }
        self.output.write_all(json.as_bytes())?;
        self.output.write_all(&reply.bytes)
    }

    fn read_length(&mut self) -> io::Result<usize> {
        let mut length = [0; 4];
        self.input.read_exact(&mut length)?;
        Ok(u32::from_le_bytes(length) as usize)
    }
}
