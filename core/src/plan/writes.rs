//! The bytes that a plan uploads.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::BufferId;

/// Bytes for a buffer that no work in flight reads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Write<'a> {
    /// The buffer.
    pub buffer: BufferId,
    /// A multiple of 4.
    pub offset_bytes: usize,
    /// Their length is a multiple of 4.
    pub bytes: &'a [u8],
}

pub(super) trait SharedBytes: Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: Pod + Send + Sync> SharedBytes for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

impl fmt::Debug for dyn SharedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.bytes().len())
    }
}

#[derive(Clone, Debug)]
struct RecordedWrite {
    buffer: BufferId,
    offset_bytes: usize,
    /// With none, the bytes are among the copied ones.
    snapshot: Option<usize>,
    range: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Writes {
    entries: Vec<RecordedWrite>,
    snapshots: Vec<Arc<dyn SharedBytes>>,
    copied: Vec<u8>,
}

impl Writes {
    /// Later writes of its bytes are kept as ranges of it.
    pub fn share(&mut self, snapshot: Arc<dyn SharedBytes>) {
        self.snapshots.push(snapshot);
    }

    pub fn push(&mut self, buffer: BufferId, offset_bytes: usize, bytes: &[u8]) {
        let mut range = offset_bytes..offset_bytes + bytes.len();
        let holds = |snapshot: &Arc<dyn SharedBytes>| {
            snapshot.bytes().get(range.clone()).is_some_and(|held| std::ptr::eq(held, bytes))
        };
        let snapshot = self.snapshots.iter().rposition(holds);
        if snapshot.is_none() {
            range = self.copied.len()..self.copied.len() + bytes.len();
            self.copied.extend_from_slice(bytes);
        }
        self.entries.push(RecordedWrite { buffer, offset_bytes, snapshot, range });
    }

    pub fn iter(&self) -> impl Iterator<Item = Write<'_>> {
        self.entries.iter().map(|&RecordedWrite { buffer, offset_bytes, snapshot, ref range }| {
            let source = snapshot.map_or(&self.copied[..], |index| self.snapshots[index].bytes());
            Write { buffer, offset_bytes, bytes: &source[range.clone()] }
        })
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.snapshots.clear();
        self.copied.clear();
    }
}
