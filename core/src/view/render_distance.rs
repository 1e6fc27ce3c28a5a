//! How far a view sees.

use crate::fault::{Invalid, require};

/// How far a view draws terrain, in chunks of 16 units along X and Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RenderDistance(u32);

impl Default for RenderDistance {
    fn default() -> Self {
        Self(8)
    }
}

impl RenderDistance {
    /// The side of a chunk, in world units.
    pub const CHUNK_SIDE: u32 = 16;

    /// From 2 to 32.
    pub fn new(chunks: u32) -> Result<Self, Invalid> {
        require!((2..=32).contains(&chunks), "the render distance must be from 2 to 32 chunks, not {chunks}");
        Ok(Self(chunks))
    }

    /// In chunks.
    pub fn chunks(self) -> u32 {
        self.0
    }
}
