//! The images that passes read and write.

use std::sync::{Arc, OnceLock};

use viewproof_core::backend::{BackendError, ImageData, Surface};
use viewproof_core::model::{Filter, Sampler};
use viewproof_core::output::{ChannelOrder, Pixels};
use viewproof_core::{Fault, Rect, Size};

use super::texture::Texels;
use crate::number::{Branching, Lanes, Number, each, srgb, zip};
use crate::precision::texel::SHADER_DECODING_ERROR;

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

pub(super) fn misfit() -> BackendError {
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

    #[inline(always)]
    fn ranks<L: Lanes>(&self, pixel: [L; 2], rank: impl Fn([u32; 2]) -> f32) -> L {
        match self {
            Self::Surfaces(size, all) => {
                L::fetch(pixel, (all, size.width()), |one| rank([one.instance, one.triangle]))
            }
            _ => pixel[0].constant(rank([0; 2])),
        }
    }

    /// `error` moves a decoded colour by that share.
    #[inline(always)]
    fn numbers<L: Lanes>(&self, pixel: [L; 2], error: Option<f32>) -> [L; 4] {
        let stride = self.size().width();
        let zero = pixel[0].constant(0.0);
        match self {
            Self::Color(image) => {
                let pixels =
                    L::fetch(pixel, (&image.color.pixels, stride), |pixel| f32::from_le_bytes(*pixel));
                let color = srgb::decode_bits(pixels);
                match error {
                    Some(error) => each!(c in 4 => color[c].scale(1.0 + error)),
                    None => color,
                }
            }
            Self::Surfaces(_, surfaces) => {
                [L::fetch(pixel, (surfaces, stride), |one| one.depth), zero, zero, zero]
            }
            Self::Floats(_, floats) => L::fetch_four(pixel, (floats, stride)),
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

    /// Past an edge it repeats that edge.
    #[inline(always)]
    fn within<L: Lanes>(&self, pixel: [L; 2]) -> [L; 2] {
        let sides = [self.size.width(), self.size.height()];
        each!(axis in 2 => pixel[axis].clamp(0.0, (sides[axis] - 1) as f32))
    }

    /// A colour in linear light, four floats, or a depth.
    #[inline(always)]
    pub fn load<N: Branching>(&self, pixel: [N::Exact; 2]) -> [N; 4] {
        let pixel = self.within(pixel);
        if N::IS_INTERVAL {
            let low = self.ends[0].numbers(pixel, Some(-SHADER_DECODING_ERROR));
            let high = self.ends[1].numbers(pixel, Some(SHADER_DECODING_ERROR));
            return zip(low, high, N::between);
        }
        let numbers = self.ends[0].numbers(pixel, None);
        each!(c in 4 => N::exactly(numbers[c]))
    }

    /// What `rank` makes of the least and of the greatest instance and triangle.
    #[inline(always)]
    pub fn ids<N: Branching>(&self, pixel: [N::Exact; 2], rank: impl Fn([u32; 2]) -> f32) -> N {
        let pixel = self.within(pixel);
        let low = self.ends[0].ranks(pixel, &rank);
        N::between(low, if N::IS_INTERVAL { self.ends[1].ranks(pixel, &rank) } else { low })
    }
}

/// Filters values from 0 to 1. Texel centres are on whole numbers.
#[inline(always)]
pub(crate) fn bilinear<N: Branching, const COUNT: usize>(
    at: [N; 2],
    fetch: impl Fn([N::Exact; 2]) -> [N; COUNT],
) -> [N; COUNT] {
    let ends = each!(axis in 2 => at[axis].clamp(-1.0, 16384.0).ends());
    let [x, y] = each!(axis in 2 => ends[axis][0].floor());
    let shares = [N::exactly(ends[0][0] - x), N::exactly(ends[1][0] - y)];
    let [mut filtered, b, c, d] =
        each!(corner in 4 => fetch([x.offset((corner % 2) as f32), y.offset((corner / 2) as f32)]));
    for (index, a) in filtered.iter_mut().enumerate() {
        *a = a.mix(b[index], shares[0]).mix(c[index].mix(d[index], shares[0]), shares[1]);
    }
    if N::IS_INTERVAL { widened(filtered, ends, fetch) } else { filtered }
}

/// For a position that is known only within these ends. A move of one texel changes the result by no more than the
/// texels within reach differ.
fn widened<N: Branching, const COUNT: usize>(
    filtered: [N; COUNT],
    ends: [[N::Exact; 2]; 2],
    fetch: impl Fn([N::Exact; 2]) -> [N; COUNT],
) -> [N; COUNT] {
    // An interval has one lane.
    let [[left, right], [top, bottom]] = ends.map(|axis| axis.map(|end| end.lanes().as_ref()[0]));
    let like = ends[0][0];
    let doubt = right - left + bottom - top;
    if doubt >= WIDEST_FOOTPRINT {
        return [N::between(like.constant(0.0), like.constant(1.0)); COUNT];
    }
    let span = |first: f32, last: f32| {
        (first.floor() as i32..=last.floor() as i32 + 1).map(|at| like.constant(at as f32))
    };
    let reached = span(top, bottom).flat_map(|y| span(left, right).map(move |x| [x, y]));
    let hull = |a: N, b: N| N::between(a.min(b).ends()[0], a.max(b).ends()[1]);
    let extremes = reached.map(&fetch).reduce(|all, texel| zip(all, texel, hull)).unwrap_or(filtered);
    zip(filtered, extremes, |value, extremes| {
        let [low, high] = value.ends();
        let [least, most] = extremes.ends();
        let moved = (most - least).scale(doubt);
        N::between((low - moved).max(least.min(low)), (high + moved).min(most.max(high)))
    })
}
