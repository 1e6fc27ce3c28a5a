//! The images that passes read and write.

use std::sync::{Arc, OnceLock};

use viewproof_core::backend::{BackendError, ImageData, Surface};
use viewproof_core::model::{Filter, Sampler};
use viewproof_core::output::{ChannelOrder, Pixels};
use viewproof_core::{Fault, Rect, Size};

use super::{Texels, srgb};
use crate::number::{Scalar, zip};

/// A shader's sRGB decoding is a power, which WGSL lets be off by this share, summed over its steps.
const DECODING_ERROR: f32 = 1e-5;
/// A filter's position that is uncertain by this many texels could give anything.
const WIDEST_FOOTPRINT: f32 = 6.0;

/// A whole copy shares its source's pixels until one of the two is written.
#[derive(Clone)]
pub(crate) struct ColorImage {
    pub size: Size,
    pub order: ChannelOrder,
    pub pixels: Arc<Vec<[u8; 4]>>,
}

impl ColorImage {
    pub fn new(size: Size, pixels: Vec<[u8; 4]>) -> Self {
        Self { size, order: ChannelOrder::Rgba, pixels: Arc::new(pixels) }
    }

    pub fn as_pixels(&self) -> Result<Pixels<'_>, Fault> {
        Ok(Pixels::new(self.pixels.as_flattened(), self.size).map_err(Fault::new)?.in_order(self.order))
    }
}

pub(crate) struct StoredImage {
    pub color: ColorImage,
    /// Its earlier pixels, to draw into again once the copies have let go of them.
    spare: Arc<Vec<[u8; 4]>>,
    /// For the nearest and the linear filter.
    texels: [OnceLock<Texels>; 2],
}

impl StoredImage {
    pub fn new(color: ColorImage) -> Self {
        Self { color, spare: Arc::default(), texels: Default::default() }
    }

    pub fn texels(&self, filter: Filter) -> &Texels {
        let ColorImage { size, pixels, .. } = &self.color;
        self.texels[usize::from(filter == Filter::Linear)].get_or_init(|| {
            Texels::new([(size.width(), size.height(), &pixels[..])].into_iter(), Sampler::for_view(filter))
        })
    }

    /// The pixels, for a pass that replaces all of `rect`.
    pub fn pixels_for(&mut self, rect: Rect) -> &mut [[u8; 4]] {
        self.texels = Default::default();
        let ColorImage { size, pixels, .. } = &mut self.color;
        if rect.size == *size && Arc::strong_count(pixels) > 1 {
            std::mem::swap(pixels, &mut self.spare);
            if pixels.is_empty() || Arc::strong_count(pixels) > 1 {
                *pixels = Arc::new(vec![[0; 4]; size.area()]);
            }
        }
        Arc::make_mut(pixels).as_mut_slice()
    }
}

pub(crate) enum Image {
    Color(Box<StoredImage>),
    Surfaces(Size, Vec<Surface>),
    Floats(Size, Vec<[f32; 4]>),
}

pub(crate) fn misfit() -> BackendError {
    BackendError::refused("a pass does not fit its images")
}

fn holds_no_color() -> BackendError {
    BackendError::refused("an image that holds no colour is used as one that does")
}

impl From<ColorImage> for Image {
    fn from(color: ColorImage) -> Self {
        Self::Color(Box::new(StoredImage::new(color)))
    }
}

impl Image {
    pub fn from_data(data: &ImageData) -> Option<Self> {
        match data {
            ImageData::Color(picture) => {
                Some(ColorImage::new(picture.size(), picture.pixels().to_vec()).into())
            }
            ImageData::Surfaces(size, all) => {
                (all.len() == size.area()).then(|| Self::Surfaces(*size, all.clone()))
            }
            ImageData::Floats(size, all) => {
                (all.len() == size.area()).then(|| Self::Floats(*size, all.clone()))
            }
            _ => None,
        }
    }

    pub fn to_data(&self) -> Result<ImageData, BackendError> {
        Ok(match self {
            Self::Color(image) => {
                ImageData::Color(image.color.as_pixels().map_err(BackendError::Refused)?.to_picture())
            }
            Self::Surfaces(size, surfaces) => ImageData::Surfaces(*size, surfaces.clone()),
            Self::Floats(size, floats) => ImageData::Floats(*size, floats.clone()),
        })
    }

    pub fn size(&self) -> Size {
        match self {
            Self::Color(image) => image.color.size,
            Self::Surfaces(size, _) | Self::Floats(size, _) => *size,
        }
    }

    pub fn color(&self) -> Result<&StoredImage, BackendError> {
        if let Self::Color(image) = self { Ok(image) } else { Err(holds_no_color()) }
    }

    pub fn color_mut(&mut self) -> Result<&mut StoredImage, BackendError> {
        if let Self::Color(image) = self { Ok(image) } else { Err(holds_no_color()) }
    }

    /// `error` moves a decoded colour by that share.
    #[inline]
    fn numbers(&self, index: usize, error: f32) -> [f32; 4] {
        match self {
            Self::Color(image) => {
                srgb::decode(image.color.pixels[index]).map(|channel| channel * (1.0 + error))
            }
            Self::Surfaces(_, surfaces) => [surfaces[index].depth, 0.0, 0.0, 0.0],
            Self::Floats(_, floats) => floats[index],
        }
    }
}

/// What a pass reads: the least and the most that an image may hold. Drawing uses the first alone.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub size: Size,
    ends: [&'a Image; 2],
}

impl<'a> Input<'a> {
    pub fn between(low: &'a Image, high: &'a Image) -> Result<Self, BackendError> {
        match low.size() {
            size if size == high.size() && size.area() > 0 => Ok(Self { size, ends: [low, high] }),
            _ => Err(BackendError::refused("an input is empty, or its two ends differ in size")),
        }
    }

    pub fn colors(self) -> Result<[&'a StoredImage; 2], BackendError> {
        Ok([self.ends[0].color()?, self.ends[1].color()?])
    }

    #[inline]
    fn index(&self, [x, y]: [i32; 2]) -> usize {
        let [width, height] = [self.size.width(), self.size.height()].map(|side| side as i32);
        (y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize
    }

    /// A colour in linear light, four floats, or a depth. Past an edge it repeats that edge.
    #[inline]
    pub fn load<N: Scalar>(&self, pixel: [i32; 2]) -> [N; 4] {
        let index = self.index(pixel);
        match N::IS_INTERVAL {
            true => zip(
                self.ends[0].numbers(index, -DECODING_ERROR),
                self.ends[1].numbers(index, DECODING_ERROR),
                N::between,
            ),
            false => self.ends[0].numbers(index, 0.0).map(N::from),
        }
    }

    /// The least and the greatest instance and triangle.
    pub fn ids(&self, pixel: [i32; 2]) -> [[u32; 2]; 2] {
        self.ends.map(|end| match end {
            Image::Surfaces(_, surfaces) => {
                [surfaces[self.index(pixel)].instance, surfaces[self.index(pixel)].triangle]
            }
            _ => [0; 2],
        })
    }
}

/// Filters values from 0 to 1. Texel centres are on whole numbers.
#[inline]
pub(crate) fn bilinear<N: Scalar, const COUNT: usize>(
    at: [N; 2],
    fetch: impl Fn([i32; 2]) -> [N; COUNT],
) -> [N; COUNT] {
    let ends = at.map(|axis| axis.clamp(-1.0, 16384.0).ends());
    let (cell, [[left, right], [top, bottom]]) = (ends.map(|[low, _]| low.floor()), ends);
    let (doubt, [x, y]) = (right - left + bottom - top, cell.map(|axis| axis as i32));
    if N::IS_INTERVAL && doubt >= WIDEST_FOOTPRINT {
        return [N::between(0.0, 1.0); COUNT];
    }
    let row = |y| zip(fetch([x, y]), fetch([x + 1, y]), |a, b| a.mix(b, (left - cell[0]).into()));
    let filtered = zip(row(y), row(y + 1), |a, b| a.mix(b, (top - cell[1]).into()));
    if !N::IS_INTERVAL {
        return filtered;
    }
    // A move of one texel changes the result by no more than the texels within reach differ.
    let reached =
        (y..=bottom.floor() as i32 + 1).flat_map(|y| (x..=right.floor() as i32 + 1).map(move |x| [x, y]));
    let extremes = reached.map(&fetch).reduce(|all, texel| zip(all, texel, N::hull)).unwrap_or(filtered);
    zip(filtered, extremes, |value, extremes| {
        let ([low, high], [least, most]) = (value.ends(), extremes.ends());
        let moved = doubt * (most - least);
        N::between((low - moved).max(least.min(low)), (high + moved).min(most.max(high)))
    })
}
