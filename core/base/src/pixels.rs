//! Pixels in CPU memory, with their layout stated.

use std::any::Any;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use crate::{Invalid, Size, require};

/// The order of a pixel's four bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChannelOrder {
    /// Red first.
    #[default]
    Rgba,
    /// Blue first, as most swap chains have it.
    Bgra,
}

impl ChannelOrder {
    /// The name that messages give this order.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Rgba => "RGBA",
            Self::Bgra => "BGRA",
        }
    }
}

/// Which row comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The top row, as in a PNG.
    #[default]
    TopLeft,
    /// The bottom row, as in OpenGL.
    BottomLeft,
}

/// What a pixel's numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColorSpace {
    /// 8-bit sRGB.
    Srgb,
}

/// Borrowed pixels of four bytes each.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    bytes: &'a [u8],
    size: Size,
    stride_bytes: usize,
    order: ChannelOrder,
    origin: Origin,
}

impl<'a> Pixels<'a> {
    /// Packed RGBA, top row first.
    pub fn new(bytes: &'a [u8], size: Size) -> Result<Self, Invalid> {
        let needed = 4 * size.area();
        require!(bytes.len() == needed, "{size} packed pixels take {needed} bytes, not {}", bytes.len());
        Self::with_stride(bytes, size, 4 * size.width() as usize)
    }

    /// RGBA, top row first, with rows that start `stride_bytes` apart.
    pub fn with_stride(bytes: &'a [u8], size: Size, stride_bytes: usize) -> Result<Self, Invalid> {
        let row_bytes = 4 * size.width() as usize;
        require!(size.area() > 0, "an image of {size} has no pixels");
        require!(
            stride_bytes >= row_bytes,
            "a stride of {stride_bytes} bytes is less than a row of {row_bytes}"
        );
        let needed = stride_bytes.saturating_mul(size.height() as usize - 1).saturating_add(row_bytes);
        require!(
            bytes.len() >= needed,
            "{size} pixels at that stride take {needed} bytes, not {}",
            bytes.len()
        );
        Ok(Self { bytes, size, stride_bytes, order: ChannelOrder::Rgba, origin: Origin::TopLeft })
    }

    /// States the order that the bytes are in.
    #[must_use]
    pub fn in_order(self, order: ChannelOrder) -> Self {
        Self { order, ..self }
    }

    /// States which row the bytes start with.
    #[must_use]
    pub fn starting_at(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// Pixels across and down.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The order of each pixel's bytes in [`Pixels::rows`].
    pub fn order(&self) -> ChannelOrder {
        self.order
    }

    /// Which row comes first in memory.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// What the numbers mean.
    pub fn color_space(&self) -> ColorSpace {
        ColorSpace::Srgb
    }

    /// The rows as they are stored, starting from the top or the bottom of the picture.
    pub fn rows(&self, origin: Origin) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let this = *self;
        let height = this.size.height() as usize;
        (0..height).map(move |step| {
            let row = if origin == this.origin { step } else { height - 1 - step };
            &this.bytes[row * this.stride_bytes..][..4 * this.size.width() as usize]
        })
    }

    /// A packed RGBA copy, top row first.
    pub fn to_picture(&self) -> Picture {
        let mut pixels: Vec<[u8; 4]> = Vec::with_capacity(self.size.area());
        for row in self.rows(Origin::TopLeft) {
            pixels.extend_from_slice(row.as_chunks().0);
        }
        if self.order == ChannelOrder::Bgra {
            for pixel in &mut pixels {
                pixel.swap(0, 2);
            }
        }
        Picture { size: self.size, pixels, exact: None, source: None }
    }
}

/// A texture's own texels, where 8-bit colour would lose some of them.
#[doc(hidden)]
pub trait ExactTexels: Any + Send + Sync + RefUnwindSafe {
    /// Compares every bit.
    fn equals(&self, other: &dyn ExactTexels) -> bool;
    /// See [`Picture::texel`].
    fn texel(&self, x: u32, y: u32) -> Option<[f64; 4]>;
}

/// Owned sRGB pixels: packed RGBA, top row first.
///
/// A picture from the test device also keeps its texture's own texels if those are more than 8-bit colour. Then `==` and
/// snapshots compare all their bits.
#[derive(Clone)]
pub struct Picture {
    size: Size,
    pixels: Vec<[u8; 4]>,
    exact: Option<Arc<dyn ExactTexels>>,
    source: Option<Arc<dyn Any + Send + Sync + RefUnwindSafe>>,
}

impl PartialEq for Picture {
    fn eq(&self, other: &Self) -> bool {
        match (&self.exact, &other.exact) {
            (Some(own), Some(other)) => own.equals(&**other),
            (None, None) => self.size == other.size && self.pixels == other.pixels,
            _ => false,
        }
    }
}

impl Eq for Picture {}

impl std::fmt::Debug for Picture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Picture({})", self.size)
    }
}

impl Picture {
    /// A picture with the colour that `color_at` gives for each column and row.
    pub fn from_fn(size: Size, mut color_at: impl FnMut(u32, u32) -> [u8; 4]) -> Self {
        let mut pixels = Vec::with_capacity(size.area());
        for y in 0..size.height() {
            pixels.extend((0..size.width()).map(|x| color_at(x, y)));
        }
        Self { size, pixels, exact: None, source: None }
    }

    /// Attaches the texels that its pixels were made from.
    #[doc(hidden)]
    #[must_use]
    pub fn with_exact(self, texels: impl ExactTexels) -> Self {
        Self { exact: Some(Arc::new(texels)), ..self }
    }

    /// Returns those texels, if it has any of this type.
    #[doc(hidden)]
    pub fn exact<T: ExactTexels>(&self) -> Option<&T> {
        (self.exact.as_deref()? as &dyn Any).downcast_ref()
    }

    /// Attaches a note of what drew the picture, so that a snapshot that fails can say why.
    #[doc(hidden)]
    #[must_use]
    pub fn with_source(self, source: impl Any + Send + Sync + RefUnwindSafe) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// Returns the note of what drew the picture, if that is of this type.
    #[doc(hidden)]
    pub fn source<T: Any>(&self) -> Option<&T> {
        (self.source.as_deref()? as &dyn Any).downcast_ref()
    }

    /// Pixels across and down.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Every pixel, row by row.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }

    /// The pixel in column `x` and row `y`, if the picture has one.
    pub fn get(&self, x: u32, y: u32) -> Option<[u8; 4]> {
        let index = y as usize * self.size.width() as usize + x as usize;
        self.pixels.get(index).copied().filter(|_| x < self.size.width())
    }

    /// The value that the texture held in column `x` and row `y`, in its first sample.
    ///
    /// A float or an integer is given as it is, and a normalized channel as its level, such as 0 to 1,023 for 10 bits.
    /// Depth comes first, and then stencil.
    pub fn texel(&self, x: u32, y: u32) -> Option<[f64; 4]> {
        match &self.exact {
            Some(texels) => texels.texel(x, y),
            None => Some(self.get(x, y)?.map(f64::from)),
        }
    }

    /// The same pixels, borrowed.
    pub fn as_pixels(&self) -> Pixels<'_> {
        let bytes = self.pixels.as_flattened();
        let stride_bytes = 4 * self.size.width() as usize;
        Pixels { bytes, size: self.size, stride_bytes, order: ChannelOrder::Rgba, origin: Origin::TopLeft }
    }
}
