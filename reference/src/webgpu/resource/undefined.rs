//! The notes that the check of portability keeps beside each sample.
//!
//! A note is 0, or one of [`Undefined`]'s, or says which pipeline wrote a depth.

/// Why a sample must not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Undefined {
    /// `StoreOp::Discard` threw it away.
    Discarded,
    /// Nothing has written it since `LoadOp::DontCare`.
    Uninitialized,
}

impl Undefined {
    pub fn note(self) -> u32 {
        match self {
            Self::Discarded => u32::MAX,
            Self::Uninitialized => u32::MAX - 1,
        }
    }

    pub fn of_note(note: u32) -> Option<Self> {
        [Self::Discarded, Self::Uninitialized].into_iter().find(|cause| cause.note() == note)
    }
}
