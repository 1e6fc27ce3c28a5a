//! Getting changing data to a device without touching what it is still reading.
//!
//! ```
//! use viewproof_core::Fault;
//! use viewproof_core::upload::{TypedBuffer, Upload, UploadDevice, UploadRing};
//!
//! /// A device whose work ends at once.
//! struct Memory(Vec<Vec<u8>>);
//! impl UploadDevice for Memory {
//!     type Buffer = usize;
//!     type Fence = ();
//!     fn create_buffer(&mut self, size_bytes: usize) -> Result<usize, Fault> {
//!         self.0.push(vec![0; size_bytes]);
//!         Ok(self.0.len() - 1)
//!     }
//!     fn write(&mut self, buffer: &usize, offset_bytes: usize, bytes: &[u8]) -> Result<(), Fault> {
//!         self.0[*buffer][offset_bytes..][..bytes.len()].copy_from_slice(bytes);
//!         Ok(())
//!     }
//!     fn create_fence(&mut self) -> Result<(), Fault> { Ok(()) }
//!     fn is_signalled(&mut self, _: &()) -> Result<bool, Fault> { Ok(true) }
//!     fn release_buffer(&mut self, _: usize) -> Result<(), Fault> { Ok(()) }
//!     fn release_fence(&mut self, _: ()) -> Result<(), Fault> { Ok(()) }
//! }
//!
//! let mut device = Memory(Vec::new());
//! let mut ring = UploadRing::new();
//! let mut particles = TypedBuffer::<u32>::new(100);
//! particles.update_range(2, &[7])?;
//! let upload = Upload::new(particles.bytes()?, particles.dirty(), 4);
//! let buffer = *ring.upload(&mut device, upload)?;
//! assert_eq!(device.0[buffer][8..12], 7u32.to_ne_bytes());
//! // Draw from `buffer`, and then:
//! ring.mark_submitted(&mut device)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dirty;
mod ring;
mod typed;

pub use self::dirty::DirtySet;
pub use self::ring::{UploadCounters, UploadRing};
pub use self::typed::{TypedBuffer, TypedBufferError};
use crate::fault::{Fault, Invalid, require};

/// What an [`UploadRing`] asks of a device. No call may block.
pub trait UploadDevice {
    /// Storage on the device.
    type Buffer;
    /// Signals once all the work that was submitted before it has ended.
    type Fence;

    /// The size is a multiple of 4.
    fn create_buffer(&mut self, size_bytes: usize) -> Result<Self::Buffer, Fault>;
    /// The offset and the length are multiples of 4, as wgpu's copies need.
    fn write(&mut self, buffer: &Self::Buffer, offset_bytes: usize, bytes: &[u8]) -> Result<(), Fault>;
    /// A fence behind the work so far.
    fn create_fence(&mut self) -> Result<Self::Fence, Fault>;
    /// Whether the work before the fence has ended.
    fn is_signalled(&mut self, fence: &Self::Fence) -> Result<bool, Fault>;
    /// Called once for each buffer.
    fn release_buffer(&mut self, buffer: Self::Buffer) -> Result<(), Fault>;
    /// Called once for each fence.
    fn release_fence(&mut self, fence: Self::Fence) -> Result<(), Fault>;
    /// True if every upload should get new storage, which some drivers do fastest.
    fn wants_fresh_storage(&self) -> bool {
        false
    }
}

/// A whole snapshot, with the elements that changed since the last one.
#[derive(Clone, Copy, Debug)]
pub struct Upload<'a> {
    snapshot: &'a [u8],
    dirty: &'a DirtySet,
    stride_bytes: usize,
    merge_gap: usize,
}

impl<'a> Upload<'a> {
    /// `dirty` counts elements of `stride_bytes` each.
    pub fn new(snapshot: &'a [u8], dirty: &'a DirtySet, stride_bytes: usize) -> Self {
        Self { snapshot, dirty, stride_bytes, merge_gap: 0 }
    }

    /// Writes dirty runs together when at most this many clean elements lie between them.
    #[must_use]
    pub fn merge_gap(self, elements: usize) -> Self {
        Self { merge_gap: elements, ..self }
    }

    fn validate(&self) -> Result<(), Invalid> {
        let length = self.snapshot.len();
        let stride = self.stride_bytes;
        require!(stride > 0, "the stride must not be 0");
        require!(length.is_multiple_of(stride), "a stride of {stride} does not divide {length} bytes");
        let count = length / stride;
        let highest = self.dirty.highest();
        require!(
            highest.is_none_or(|index| index < count),
            "a dirty index is past the last of {count} elements"
        );
        Ok(())
    }
}

/// Why a call on an [`UploadRing`] failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UploadError {
    /// The arguments are wrong, and nothing changed.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A device call failed. No change is lost: upload again, even with an empty dirty set.
    #[error("the upload failed: {0}")]
    Device(#[from] Fault),
    /// New storage would pass the byte budget. Let the device catch up, and upload again.
    #[error("the upload ring is over its byte budget")]
    BackPressure,
    /// The ring is closed.
    #[error("the upload ring is closed")]
    Closed,
}
