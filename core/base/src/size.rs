//! Sizes, in pixels.

use std::fmt;

use crate::{Invalid, require};

/// The size of a view or an image. Either side may be zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size {
    width: u32,
    height: u32,
}

impl Size {
    /// The longest side, which is the largest attachment that WebGPU guarantees.
    pub const MAX_SIDE: u32 = 8192;
    #[doc(hidden)]
    pub const ONE_PIXEL: Self = Self { width: 1, height: 1 };

    /// Fails when a side is longer than [`Size::MAX_SIDE`].
    pub fn new(width: u32, height: u32) -> Result<Self, Invalid> {
        let limit = Self::MAX_SIDE;
        require!(
            width.max(height) <= limit,
            "size {width}x{height} is too large: the limit is {limit} pixels a side"
        );
        Ok(Self { width, height })
    }

    /// Pixels across.
    #[inline]
    pub fn width(self) -> u32 {
        self.width
    }

    /// Pixels down.
    #[inline]
    pub fn height(self) -> u32 {
        self.height
    }

    /// Width times height.
    pub fn area(self) -> usize {
        self.width as usize * self.height as usize
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}
