//! Sizes and rectangles, in pixels.

use std::fmt;

use glam::{DMat4, DVec2};

use crate::fault::{Invalid, require};

/// The size of a view or an image. Either side may be zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size {
    width: u32,
    height: u32,
}

impl Size {
    /// The longest side, which is the largest attachment that WebGPU guarantees.
    pub const MAX_SIDE: u32 = 8192;
    pub(crate) const ONE_PIXEL: Self = Self { width: 1, height: 1 };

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
    pub fn width(self) -> u32 {
        self.width
    }

    /// Pixels down.
    pub fn height(self) -> u32 {
        self.height
    }

    /// Width times height.
    pub fn area(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// Each side changed by `side`, and at least 1.
    pub(crate) fn map(self, side: impl Fn(u32) -> u32) -> Result<Self, Invalid> {
        Self::new(side(self.width).max(1), side(self.height).max(1))
    }

    pub(crate) fn as_dvec2(self) -> DVec2 {
        DVec2::new(self.width.into(), self.height.into())
    }

    /// From clip space to pixels from the top left corner. Depth and w stay.
    pub(crate) fn pixels_from_clip(self) -> DMat4 {
        let half = self.as_dvec2() / 2.0;
        DMat4::from_translation(half.extend(0.0)) * DMat4::from_scale([half.x, -half.y, 1.0].into())
    }

    pub(crate) fn aspect(self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A rectangle of an image, placed from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The leftmost column.
    pub x: u32,
    /// The top row.
    pub y: u32,
    /// The extent.
    pub size: Size,
}

impl Rect {
    /// All of an image of this size.
    pub fn whole(size: Size) -> Self {
        Self { x: 0, y: 0, size }
    }

    /// One of `count` parts side by side.
    pub(crate) fn column(self, index: u32, count: u32) -> Self {
        let [left, right] = [index, index + 1].map(|edge| self.size.width * edge / count);
        Self { x: self.x + left, size: Size { width: right - left, ..self.size }, ..self }
    }

    /// Whether it lies inside an image of this size.
    pub fn fits(self, image: Size) -> bool {
        self.x.saturating_add(self.size.width) <= image.width
            && self.y.saturating_add(self.size.height) <= image.height
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at ({}, {})", self.size, self.x, self.y)
    }
}
