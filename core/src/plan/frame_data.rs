//! The one snapshot that holds all of a frame's changing data, for all views.

use bytemuck::Pod;

use super::{BufferId, Recorder, Span};
use crate::fault::{Invalid, require};
use crate::private::memory::{self, Activity, Shortage};
use crate::upload::{TypedBuffer, UploadError, UploadRing};

/// 256 bytes, which is the alignment that uniforms need on every device.
type AlignedBlock = [u32; 64];
const BLOCK_BYTES: usize = size_of::<AlignedBlock>();
/// Planning asks for memory each time that it has come to need this much more.
const BYTES_BETWEEN_ASKS: usize = 32 << 20;

/// Each frame is written over the last, so what stays the same is never dirty.
#[derive(Debug)]
pub(crate) struct FrameData {
    blocks: TypedBuffer<AlignedBlock>,
    capacity: usize,
    used: usize,
    /// What planning has taken beside the blocks since it last asked for memory.
    unasked_bytes: usize,
    /// Once memory is short nothing more is stored, and the frame is not submitted.
    shortage: Option<Shortage>,
}

impl Default for FrameData {
    fn default() -> Self {
        Self { blocks: TypedBuffer::new(0), capacity: 0, used: 0, unasked_bytes: 0, shortage: None }
    }
}

impl FrameData {
    pub fn restart(&mut self, recorder: &mut Recorder) {
        recorder.forget_writes();
        self.used = 0;
        self.unasked_bytes = 0;
        self.shortage = None;
    }

    /// Whether planning may take this many bytes more for its own lists.
    pub fn has_room(&mut self, bytes: usize) -> bool {
        self.unasked_bytes += bytes;
        if self.unasked_bytes >= BYTES_BETWEEN_ASKS {
            let wanted = std::mem::take(&mut self.unasked_bytes);
            self.ask_for(wanted);
        }
        self.shortage.is_none()
    }

    fn ask_for(&mut self, bytes: usize) {
        self.shortage = self.shortage.or_else(|| memory::ensure(Activity::Planning, bytes as u64).err());
    }

    pub fn push<T: Pod>(&mut self, values: &[T]) -> Span {
        let (whole, rest) = bytemuck::cast_slice::<T, u32>(values).as_chunks();
        let start = self.used;
        let end = self.used + whole.len() + usize::from(!rest.is_empty());
        if end > self.capacity {
            self.ask_for(end.next_power_of_two() * BLOCK_BYTES);
            if self.shortage.is_some() {
                return Span { offset_bytes: 0, count: 0 };
            }
            self.resize(end.next_power_of_two());
        }
        self.write(start, whole);
        if !rest.is_empty() {
            let mut last: AlignedBlock = [0; 64];
            last[..rest.len()].copy_from_slice(rest);
            self.write(end - 1, &[last]);
        }
        self.used = end;
        Span { offset_bytes: (start * BLOCK_BYTES) as u32, count: values.len() as u32 }
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    /// Fails if something was not stored, or if a span's offset no longer fits its 32 bits.
    pub fn check(&self) -> Result<(), Invalid> {
        self.shortage.map_or(Ok(()), Err)?;
        require!(
            u32::try_from(self.used * BLOCK_BYTES).is_ok(),
            "the frame needs over 4 GiB of changing data"
        );
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        self.blocks.bytes().expect("the buffer is open")
    }

    pub fn upload(
        &mut self,
        ring: &mut UploadRing<Recorder>,
        recorder: &mut Recorder,
    ) -> Result<BufferId, UploadError> {
        if self.used <= self.capacity / 4 {
            self.resize(self.used.next_power_of_two());
        }
        recorder.upload(ring, &mut self.blocks)
    }

    pub fn close(&mut self) {
        self.blocks.close();
    }

    fn write(&mut self, start: usize, blocks: &[AlignedBlock]) {
        self.blocks.update_range(start, blocks).expect("there is room in an open buffer");
    }

    fn resize(&mut self, capacity: usize) {
        let old = std::mem::replace(&mut self.blocks, TypedBuffer::new(capacity));
        self.capacity = capacity;
        self.write(0, &old.elements().expect("the buffer is open")[..self.used]);
        // Growing and shrinking may end at the length that the ring last saw.
        self.blocks.mark_all_dirty();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_gibibytes_are_not_addressable() {
        let with = |used| FrameData { used, ..FrameData::default() }.check().is_ok();
        assert!(with((1 << 24) - 1) && !with(1 << 24));
    }
}
