//! Says where a render pass is wrong, and names the [usual mistake](mistakes) that fits.

use std::ops::RangeInclusive;

use fearless_simd::Level;
use viewproof_base::{Picture, Size};
use wgpu_types::PrimitiveTopology;

use super::interpreter::Bound;
use super::planes::Plane;
use super::render::{Case, judge_tiles};
use super::surfaces::Surface;
use crate::number::srgb;
use crate::precision::mistakes::{self, Cause, JudgedPicture, Nearest};
use crate::webgpu::render::draw::ShadedDraw;
use crate::webgpu::resource::{Codec, Encoding};

/// A pixel that is out of its range.
pub(super) struct Wrong {
    pub pixel: [i32; 2],
    /// Among the colours, if it is one.
    slot: Option<usize>,
    text: String,
}

impl Wrong {
    pub fn new(
        plane: &Plane<'_>,
        slot: Option<usize>,
        pixel: [i32; 2],
        sample: usize,
        got: [u32; 4],
        allowed: [Bound; 4],
        surface: Option<&Surface<'_>>,
    ) -> Self {
        let expected = surface.map_or("no draw".into(), |surface| {
            primitive_in_words(surface.draw, surface.candidate.triangle.number)
        });
        let sample =
            if plane.attached.grid.samples > 1 { format!(", sample {sample}") } else { String::new() };
        let [x, y] = pixel;
        let name = plane.output.map(|output| output.name()).unwrap_or_default();
        let got = plane.format.codec.show(got);
        let allowed = plane.format.show_range(allowed);
        Self {
            pixel,
            slot,
            text: format!(
                "first at pixel ({x}, {y}){sample} of {name}: got {got}, allowed {allowed}\nexpected {expected}"
            ),
        }
    }

    /// The line or the point that `triangle` is half of shows in none of the pixels that it may cover there.
    pub fn gap(pixel: [i32; 2], draw: &ShadedDraw, triangle: u32) -> Self {
        let [x, y] = pixel;
        let expected = primitive_in_words(draw, triangle);
        let text = format!(
            "first at pixel ({x}, {y}): {expected} is missing, both there and in the pixels beside it"
        );
        Self { pixel, slot: None, text }
    }
}

fn primitive_in_words(draw: &ShadedDraw, triangle: u32) -> String {
    let kind = match draw.pipeline.primitive.topology {
        PrimitiveTopology::PointList => "point",
        PrimitiveTopology::LineList | PrimitiveTopology::LineStrip => "line",
        PrimitiveTopology::TriangleList | PrimitiveTopology::TriangleStrip => "triangle",
    };
    format!("draw {}, {kind} {}", draw.number, draw.primitive_index(triangle))
}

pub(super) struct PixelRecord {
    pixel: [i32; 2],
    allowed: [Bound; 4],
    /// The last draw that may show there.
    nearest: Nearest,
    is_wrong: bool,
}

impl PixelRecord {
    pub fn new(pixel: [i32; 2], allowed: [Bound; 4], surface: Option<&Surface<'_>>, is_wrong: bool) -> Self {
        let nearest = surface.map_or_else(Nearest::default, |surface| Nearest {
            object: surface.draw.number + 1,
            triangle: surface.candidate.triangle.number,
        });
        Self { pixel, allowed, nearest, is_wrong }
    }
}

/// A [`PixelRecord`] in levels of 8 bits.
#[derive(Clone, Copy)]
struct PixelLevels {
    low: [u8; 3],
    high: [u8; 3],
    nearest: Nearest,
    is_wrong: bool,
}

/// One colour attachment's verdict, pixel by pixel.
struct JudgedAttachment {
    size: Size,
    pixels: Vec<PixelLevels>,
}

impl JudgedAttachment {
    /// A pixel or a channel with no record may have any level.
    fn new(size: Size, codec: Codec, records: Vec<PixelRecord>) -> Self {
        let unjudged =
            PixelLevels { low: [0; 3], high: [255; 3], nearest: Nearest::default(), is_wrong: false };
        let mut pixels = vec![unjudged; size.area()];
        for PixelRecord { pixel: [x, y], allowed, nearest, is_wrong } in records {
            let pixel = &mut pixels[y as usize * size.width() as usize + x as usize];
            *pixel = PixelLevels { nearest, is_wrong, ..unjudged };
            for c in (0..3).filter(|&c| codec.bits(c) > 0 && allowed[c].floats().is_some()) {
                [pixel.low[c], pixel.high[c]] = allowed[c].ends().map(|end| level(codec, c, end));
            }
        }
        Self { size, pixels }
    }
}

impl JudgedPicture for JudgedAttachment {
    fn size(&self) -> Size {
        self.size
    }

    fn allowed_levels(&self, index: usize) -> RangeInclusive<[u8; 3]> {
        self.pixels[index].low..=self.pixels[index].high
    }

    fn is_left_out(&self, _: usize) -> bool {
        false
    }

    fn is_wrong(&self, index: usize) -> bool {
        self.pixels[index].is_wrong
    }

    fn drawn_pixels(&self) -> usize {
        self.pixels.iter().filter(|pixel| pixel.nearest.object > 0).count()
    }
}

/// A scalar as a level of 8 bits. Floats are taken as linear light.
fn level(codec: Codec, channel: usize, word: u32) -> u8 {
    let value = f32::from_bits(word);
    match codec.encoding {
        Encoding::Uint | Encoding::Sint => word.min(255) as u8,
        Encoding::Srgb | Encoding::Float if channel < 3 => srgb::level(value).round() as u8,
        _ => (255.0 * value).round() as u8,
    }
}

pub(super) fn of(simd: Level, case: &Case<'_>, first: Wrong, finds_cause: bool) -> String {
    match first.slot.filter(|_| finds_cause).and_then(|slot| cause(simd, case, slot)) {
        Some(cause) => format!("{}; {cause}", first.text),
        None => first.text,
    }
}

fn cause(simd: Level, case: &Case<'_>, slot: usize) -> Option<Cause> {
    let plane = case.planes.resolves[slot].as_ref().or(case.planes.colors[slot].as_ref())?;
    let size = case.framebuffer.size;
    let codec = plane.format.codec;
    let picture = Picture::from_fn(size, |x, y| {
        let scalars = plane.seen([x as i32, y as i32], 0).unwrap_or_default();
        [0, 1, 2, 3].map(|c| level(codec, c, scalars[c]))
    });
    let mut pixels = (0..size.height() as i32).flat_map(|y| (0..size.width() as i32).map(move |x| [x, y]));
    let is_blank = picture.pixels().iter().all(|color| *color == picture.pixels()[0]);
    if !is_blank && pixels.all(|pixel| plane.is_as_before(pixel, 0)) {
        return Some(Cause::OneFrameLate);
    }

    let judge_without = |left_out: Option<u32>| {
        let case = Case { left_out, recorded: Some(slot), ..*case };
        JudgedAttachment::new(size, codec, judge_tiles(simd, &case, None).records)
    };
    let judged = judge_without(None);
    // A mistake that leaves the levels as they are cannot be told from them.
    if mistakes::wrong_colors(&judged, &picture) == 0 {
        return None;
    }
    let nearest = |index: usize| judged.pixels.get(index).map(|pixel| pixel.nearest);
    mistakes::of_picture(&judged, &picture).or_else(|| {
        mistakes::of_object(&judged, nearest, |object| {
            let draw = object.checked_sub(1)?;
            Some((format!("draw {draw}").into(), judge_without(Some(draw))))
        })
    })
}
