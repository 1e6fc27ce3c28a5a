//! Says where a render pass is wrong, and hands its picture to the [diagnoses](crate::scene::verdict::diagnosis).

use fearless_simd::Level;
use viewproof_base::Picture;
use viewproof_core::backend::Surface as Ids;
use wgpu_types::PrimitiveTopology;

use super::interpreter::Bound;
use super::planes::Plane;
use super::render::{Case, judge_tiles};
use super::surfaces::Surface;
use crate::number::srgb;
use crate::scene::verdict::diagnosis::{Cause, Diagnostician};
use crate::scene::verdict::evidence::Evidence;
use crate::scene::verdict::marks::Marks;
use crate::scene::verdict::ranges::Ranges;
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
        (pixel, sample): ([i32; 2], usize),
        (got, allowed): ([u32; 4], [Bound; 4]),
        surface: Option<&Surface<'_>>,
    ) -> Self {
        let expected = surface.map_or("no draw".into(), |Surface { draw, candidate, .. }| {
            let kind = match draw.pipeline.primitive.topology {
                PrimitiveTopology::PointList => "point",
                topology => {
                    if topology.is_triangles() {
                        "triangle"
                    } else {
                        "line"
                    }
                }
            };
            format!("draw {}, {kind} {}", draw.number, draw.primitive_index(candidate.triangle.number))
        });
        let sample =
            if plane.attached.grid.samples > 1 { format!(", sample {sample}") } else { String::new() };
        let ([x, y], name) = (pixel, plane.output.map(|output| output.name()).unwrap_or_default());
        let (got, allowed) = (plane.format.codec.show(got), plane.format.show_range(allowed));
        Self {
            pixel,
            slot,
            text: format!(
                "first at pixel ({x}, {y}){sample} of {name}: got {got}, allowed {allowed}\nexpected {expected}"
            ),
        }
    }
}

pub(super) struct PixelRecord {
    pixel: [i32; 2],
    allowed: [Bound; 4],
    /// The last draw that may show there, from 1, and its triangle.
    ids: Ids,
    is_wrong: bool,
}

impl PixelRecord {
    pub fn new(pixel: [i32; 2], allowed: [Bound; 4], surface: Option<&Surface<'_>>, is_wrong: bool) -> Self {
        let mut ids = Ids::default();
        surface.iter().for_each(|one| {
            (ids.instance, ids.triangle) = (one.draw.number + 1, one.candidate.triangle.number)
        });
        Self { pixel, allowed, ids, is_wrong }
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
    let (plane, size) =
        (case.planes.resolves[slot].as_ref().or(case.planes.colors[slot].as_ref())?, case.framebuffer.size);
    let (codec, mut expected) = (plane.format.codec, vec![Ids::default(); size.area()]);
    let picture = Picture::from_fn(size, |x, y| {
        let scalars = plane.seen([x as i32, y as i32], 0).unwrap_or_default();
        [0, 1, 2, 3].map(|c| level(codec, c, scalars[c]))
    });
    let ranges_without = |left_out: Option<u32>, expected: &mut [Ids]| {
        let mut ranges =
            Ranges::new(size, [0, 255].map(|end| vec![[end; 4]; size.area()]), vec![0; size.area()]);
        for record in judge_tiles(simd, &Case { left_out, recorded: Some(slot), ..*case }, None).records {
            let index = record.pixel[1] as usize * size.width() as usize + record.pixel[0] as usize;
            for c in (0..4).filter(|&c| codec.bits(c) > 0 && record.allowed[c].floats().is_some()) {
                [ranges.low[index][c], ranges.high[index][c]] =
                    record.allowed[c].ends().map(|end| level(codec, c, end));
            }
            ranges.marks[index] = (u8::from(record.ids.instance > 0) * Marks::DRAWN)
                | (u8::from(record.is_wrong) * Marks::WRONG_COLOR);
            ranges.tally.drawn += usize::from(record.ids.instance > 0);
            ranges.tally.wrong += usize::from(record.is_wrong);
            expected.get_mut(index).into_iter().for_each(|ids| *ids = record.ids);
        }
        ranges
    };
    let (ranges, evidence) = (ranges_without(None, &mut expected), Evidence::default().color(&picture));
    let pixels = || (0..size.area()).map(|index| ranges.position(index).map(|axis| axis as i32));
    if pixels().all(|pixel| plane.is_as_before(pixel, 0))
        && picture.pixels().iter().any(|color| *color != picture.pixels()[0])
    {
        return Some(Cause::OneFrameLate);
    }
    // A mistake that leaves the levels as they are cannot be told from them.
    ranges.wrong().any(|index| !ranges.allows(index, picture.pixels()[index])).then_some(())?;
    let names =
        case.draws.iter().map(|draw| (draw.number + 1, format!("draw {}", draw.number).into())).collect();
    let diagnostician =
        Diagnostician { ranges: &ranges, evidence: &evidence, expected: &expected, names, first: None };
    diagnostician.diagnose(|draw| Some(ranges_without(Some(draw - 1), &mut [])))?.cause
}
