//! Rectangles, and the geometry of sizes, in pixels.

use std::fmt;

use glam::{DMat4, DVec2};
pub use viewproof_base::Size;

use crate::Invalid;

/// What the engine works out from a [`Size`].
pub(crate) trait SizeExt: Copy {
    /// Each side changed by `side`, and at least 1.
    fn map(self, side: impl Fn(u32) -> u32) -> Result<Size, Invalid>;
    fn as_dvec2(self) -> DVec2;
    /// From clip space to pixels from the top left corner. Depth and w stay.
    fn pixels_from_clip(self) -> DMat4;
    fn aspect(self) -> f64;
}

impl SizeExt for Size {
    fn map(self, side: impl Fn(u32) -> u32) -> Result<Size, Invalid> {
        Size::new(side(self.width()).max(1), side(self.height()).max(1))
    }

    fn as_dvec2(self) -> DVec2 {
        DVec2::new(self.width().into(), self.height().into())
    }

    fn pixels_from_clip(self) -> DMat4 {
        let half = self.as_dvec2() / 2.0;
        DMat4::from_translation(half.extend(0.0)) * DMat4::from_scale([half.x, -half.y, 1.0].into())
    }

    fn aspect(self) -> f64 {
        f64::from(self.width()) / f64::from(self.height())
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
        let [left, right] = [index, index + 1].map(|edge| self.size.width() * edge / count);
        let size = Size::new(right - left, self.size.height()).expect("a part is no larger than the whole");
        Self { x: self.x + left, size, ..self }
    }

    /// Whether it lies inside an image of this size.
    pub fn fits(self, image: Size) -> bool {
        self.x.saturating_add(self.size.width()) <= image.width()
            && self.y.saturating_add(self.size.height()) <= image.height()
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at ({}, {})", self.size, self.x, self.y)
    }
}
