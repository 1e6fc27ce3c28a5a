//! Compares an image with a witness's, by each pixel's first sample. Layers are taken as one tall image.
//!
//! At the edge of a triangle, or of a step in a shader, any two devices may round apart. Such pixels form lines that are one
//! pixel thick, so there only an area or noise counts. Other witnesses round as the reference does, and less of a difference will do.

use std::collections::HashMap;
use std::sync::atomic::AtomicU32;

use bytemuck::{cast_slice, cast_slice_mut};
use wgpu_types::TextureAspect;

use super::devices::Freedom;
use super::parting::{Comparison, Visible};
use crate::number::srgb;
use crate::webgpu::command::Output;
use crate::webgpu::resource::runs::read_words;
use crate::webgpu::resource::{Codec, Encoding};

const VISIBLE_LEVELS: f32 = 16.0;
const BLOCK: usize = 16;
/// A tenth of a block.
const MIN_AREA: usize = BLOCK * BLOCK / 10 + 1;
/// Half a block's side.
const MIN_LINE: usize = BLOCK / 2;
/// A glyph's side may be shorter than that, so lines of this length count if there are several.
const MIN_SHORT_LINE: usize = 4;
/// Two opaque surfaces may tie at a few pixels where they cross, and there their order shows.
const MIN_SCATTERED: usize = 16;
/// An image of up to this many pixels is often magnified, so that one of its pixels becomes an area.
const MAX_SMALL_IMAGE: usize = 64 * 64;
/// The words that are compared at once. It is a whole number of pixels.
const CHUNK: usize = 16;

struct Images<'a> {
    rows: [Vec<&'a [AtomicU32]>; 2],
    codec: Codec,
    is_depth: bool,
    /// The words of one pixel.
    stride: usize,
    freedom: Freedom,
    /// The row that was last read, of each.
    words: [Vec<u32>; 2],
}

/// The columns of some pixels, row by row.
struct Pixels(Vec<Vec<usize>>);

/// The first image is the reference's.
pub(super) fn compare(outputs: [&Output; 2], freedom: Freedom) -> Comparison {
    let (Some(grid), Some(codec)) = (outputs[0].grid(), outputs[0].codec()) else {
        return Comparison::default();
    };
    if matches!(outputs[0], Output::Texels(part) if part.texture.shape.format.is_compressed()) {
        return Comparison::default();
    }
    let stride = outputs[0].unit() * grid.samples as usize;
    let is_depth = matches!(outputs[0], Output::Texels(part)
        if part.texture.shape.format.has_depth_aspect() && part.aspect != TextureAspect::StencilOnly);
    let mut images = Images {
        rows: outputs.map(Output::rows),
        codec,
        is_depth,
        stride,
        freedom,
        words: Default::default(),
    };
    let height = images.rows[0].len();
    let pixel_count = height * images.rows[0].first().map_or(0, |row| row.len()) / stride;
    let is_small = pixel_count <= MAX_SMALL_IMAGE;
    let mut visible = Pixels(vec![Vec::new(); height]);
    let mut first_changed = None;
    // An area or noise has pixels close together in an even row. So an odd row matters only beside such a row.
    for y in (0..height).step_by(2).chain((1..height).step_by(2)) {
        let is_dense =
            |y: usize| visible.0.get(y).is_some_and(|row| row.array_windows().any(|[a, b]| b - a < MIN_LINE));
        if freedom.is_exact() || is_small || y % 2 == 0 || is_dense(y - 1) || is_dense(y + 1) {
            let changed = images.scan(y, &mut visible.0[y]);
            first_changed = first_changed.or(changed.map(|x| [x, y]));
        }
    }
    let mut counted = match freedom {
        Freedom::Rounding => visible.in_areas(),
        Freedom::TexelEdge => visible.in_lines(),
        Freedom::Order | Freedom::SubgroupSize | Freedom::ProvokingVertex => {
            visible.unless_stray(pixel_count)
        }
    };
    let is_noise = freedom == Freedom::Rounding && counted.is_empty();
    if is_noise {
        counted = visible.in_noise();
    }
    let is_same = freedom.is_exact() && first_changed.is_none();
    let Some(&[x, y]) = counted.first() else {
        // It is too slight to report, but a later pass may make more of it, and must not then take the blame.
        let slight = match freedom {
            Freedom::Rounding => {
                let in_square = visible.iter().find(|&pixel| visible.is_in_square(pixel));
                in_square.or(visible.iter().next().filter(|_| is_small))
            }
            Freedom::TexelEdge => visible.iter().next(),
            Freedom::Order | Freedom::SubgroupSize | Freedom::ProvokingVertex => {
                visible.iter().next().or(first_changed)
            }
        };
        return Comparison { is_same, places: Vec::from_iter(slight), ..Comparison::default() };
    };
    let visible = Visible {
        count: counted.len(),
        is_noise,
        example: format!("pixel ({x}, {})", y % grid.size[1] as usize),
        values: images
            .rows
            .each_ref()
            .map(|rows| codec.show(codec.read(&rows[y][x * stride..][..outputs[0].unit()]))),
    };
    Comparison { visible: Some(visible), ..Comparison::at(&counted) }
}

impl Images<'_> {
    /// Lists the columns of a row that differ visibly. Returns the first that differs at all, if the witness is exact.
    fn scan(&mut self, y: usize, visible: &mut Vec<usize>) -> Option<usize> {
        for (rows, words) in self.rows.iter().zip(&mut self.words) {
            words.resize(rows[y].len().next_multiple_of(CHUNK), 0);
            read_words(rows[y], cast_slice_mut(words));
        }
        let [own, other] = &self.words;
        if own == other {
            return None;
        }
        let slack = Slack::of(self.codec, self.is_depth, self.freedom);
        let unit = self.codec.words();
        let mut first_changed = None;
        for (chunk, (own, other)) in
            own.as_chunks::<CHUNK>().0.iter().zip(other.as_chunks::<CHUNK>().0).enumerate()
        {
            if slack.covers(own, other) {
                continue;
            }
            for (pixel, (own, other)) in own.chunks(self.stride).zip(other.chunks(self.stride)).enumerate() {
                if own == other {
                    continue;
                }
                let x = chunk * CHUNK / self.stride + pixel;
                first_changed.get_or_insert(x);
                let colors = [own, other].map(|words| {
                    self.codec.decode(std::array::from_fn(|word| {
                        if word < unit { u32::from_le(words[word]) } else { 0 }
                    }))
                });
                let is_apart = match self.is_depth {
                    true => are_depths_apart(colors.map(|color| f32::from_bits(color[0]))),
                    false => is_visible(self.codec, self.freedom, colors),
                };
                if is_apart {
                    visible.push(x);
                }
            }
        }
        first_changed
    }
}

/// A difference that is surely not visible, and that needs no decoding to see.
#[derive(Clone, Copy)]
enum Slack {
    None,
    Bytes,
    Halves,
    Floats,
    /// With the most steps by which two words may differ.
    Depths(u32),
}

impl Slack {
    fn of(codec: Codec, is_depth: bool, freedom: Freedom) -> Self {
        let all_have = |bits| (0..4).all(|channel| [0, bits].contains(&codec.bits(channel)));
        match () {
            () if freedom.is_exact() || codec.is_integer() || cfg!(target_endian = "big") => Self::None,
            () if is_depth => Self::Depths(if all_have(16) { 3 } else { 512 }),
            () if all_have(8) => Self::Bytes,
            () if all_have(16) => Self::Halves,
            () if all_have(32) => Self::Floats,
            () => Self::None,
        }
    }

    #[inline(always)]
    fn covers(self, own: &[u32; CHUNK], other: &[u32; CHUNK]) -> bool {
        fn all<T: bytemuck::Pod>(words: [&[u32; CHUNK]; 2], is_near: impl Fn(T, T) -> bool) -> bool {
            let [own, other] = words.map(|words| cast_slice::<u32, T>(words));
            own.iter().zip(other).fold(true, |all, (&a, &b)| all & is_near(a, b))
        }
        match self {
            Self::None => own == other,
            Self::Bytes => all([own, other], |a: u8, b| a.abs_diff(b) <= 7),
            Self::Halves => all([own, other], |a: u16, b| a.abs_diff(b) <= 32),
            Self::Floats => {
                all([own, other], |a: u32, b| (a.abs_diff(b) <= 1 << 18) & ((a == 0) == (b == 0)))
            }
            Self::Depths(steps) => all([own, other], |a: u32, b| a.abs_diff(b) <= steps.min(a / 32)),
        }
    }
}

/// Says whether two floats differ by more than a sixteenth, of themselves or of 1.
pub(super) fn are_floats_apart([a, b]: [f32; 2]) -> bool {
    a.is_finite() != b.is_finite() || (a - b).abs() > a.abs().max(b.abs()).max(1.0) / VISIBLE_LEVELS
}

/// Says whether two depths differ by more than a sixteenth of their distance from 0 or from 1.
///
/// Perspective crowds a scene's depths at one end, and a later pass may test them for equality. The floors are half a step
/// of `Depth16Unorm` near 0, where a material's number may be stored, and four steps near 1, where whole surfaces round.
fn are_depths_apart([a, b]: [f32; 2]) -> bool {
    let from_zero = (a.max(b) / VISIBLE_LEVELS).max(0.5 / 65535.0);
    let from_one = ((1.0 - a.min(b)) / VISIBLE_LEVELS).max(4.0 / 65535.0);
    (a - b).abs() > from_zero.min(from_one)
}

/// Says whether two integers differ by more than a sixteenth of themselves, so that a float's bits may differ in their last places, and a small index may not.
pub(super) fn are_integers_apart(words: [u32; 2]) -> bool {
    let [a, b] = words.map(u32::cast_signed);
    a.abs_diff(b) > a.unsigned_abs().max(b.unsigned_abs()) / VISIBLE_LEVELS as u32
}

/// Says whether the reference has a subnormal where a witness has zero. Only a `bitcast` stores that, so it was an integer.
/// The very least are left out, since a rounding may take those to zero.
pub(super) fn is_flushed([own, other]: [u32; 2]) -> bool {
    (3..f32::MIN_POSITIVE.to_bits()).contains(&own) && other == 0
}

fn is_visible(codec: Codec, freedom: Freedom, colors: [[u32; 4]; 2]) -> bool {
    (0..4).any(|c| {
        let words = colors.map(|color| color[c]);
        let [a, b] = words.map(f32::from_bits);
        match codec.encoding {
            Encoding::Uint | Encoding::Sint if freedom.is_exact() => words[0] != words[1],
            Encoding::Uint | Encoding::Sint => are_integers_apart(words),
            Encoding::Srgb if c < 3 => (srgb::level(a) - srgb::level(b)).abs() > VISIBLE_LEVELS + 0.5,
            Encoding::Float => are_floats_apart([a, b]) || is_flushed(words),
            _ => 255.0 * (a - b).abs() > VISIBLE_LEVELS + 0.5,
        }
    })
}

impl Pixels {
    fn iter(&self) -> impl Iterator<Item = [usize; 2]> {
        self.0.iter().enumerate().flat_map(|(y, row)| row.iter().map(move |&x| [x, y]))
    }

    fn has(&self, x: usize, y: usize) -> bool {
        self.0.get(y).is_some_and(|row| row.binary_search(&x).is_ok())
    }

    fn is_in_square(&self, [x, y]: [usize; 2]) -> bool {
        let neighbours = |at: usize| [at.wrapping_sub(1), at + 1].into_iter();
        neighbours(x).any(|u| self.has(u, y) && neighbours(y).any(|v| self.has(x, v) && self.has(u, v)))
    }

    /// Says whether a pixel lies in a straight run of [`MIN_SHORT_LINE`]. `step` leads from each of its pixels to the next.
    fn is_in_short_line(&self, [x, y]: [usize; 2], step: [isize; 2]) -> bool {
        let reach = |sign: isize| {
            let has = |&count: &isize| {
                let [across, down] = step.map(|step| sign * count * step);
                self.has(x.wrapping_add_signed(across), y.wrapping_add_signed(down))
            };
            (1..MIN_SHORT_LINE as isize).take_while(has).count()
        };
        1 + reach(1) + reach(-1) >= MIN_SHORT_LINE
    }

    /// Returns those that count, in the blocks that have enough such.
    fn in_full_blocks(&self, counts: impl Fn([usize; 2]) -> bool) -> Vec<[usize; 2]> {
        let mut pixels = Vec::from_iter(self.iter().filter(|&pixel| counts(pixel)));
        let block_of = |pixel: &[usize; 2]| pixel.map(|at| at / BLOCK);
        let mut counts = HashMap::new();
        for pixel in &pixels {
            *counts.entry(block_of(pixel)).or_insert(0) += 1;
        }
        pixels.retain(|pixel| counts[&block_of(pixel)] >= MIN_AREA);
        pixels
    }

    fn in_areas(&self) -> Vec<[usize; 2]> {
        self.in_full_blocks(|pixel| self.is_in_square(pixel))
    }

    /// A sparse hash, such as one that places stars, differs in lone pixels. Those along an edge lie in runs.
    fn in_noise(&self) -> Vec<[usize; 2]> {
        let steps = [[1, 0], [0, 1], [1, 1], [1, -1]];
        self.in_full_blocks(|pixel| !steps.into_iter().any(|step| self.is_in_short_line(pixel, step)))
    }

    /// Returns all, if half of some row or column of a block's length has them, or if there are several short lines.
    fn in_lines(&self) -> Vec<[usize; 2]> {
        let starts_line = |[x, y]: [usize; 2]| {
            (0..BLOCK).filter(|step| self.has(x + step, y)).count() >= MIN_LINE
                || (0..BLOCK).filter(|step| self.has(x, y + step)).count() >= MIN_LINE
        };
        let is_in_short_line =
            |&pixel: &[usize; 2]| [[1, 0], [0, 1]].into_iter().any(|step| self.is_in_short_line(pixel, step));
        let has_lines =
            self.iter().any(starts_line) || self.iter().filter(is_in_short_line).count() >= MIN_SCATTERED;
        if has_lines { self.iter().collect() } else { Vec::new() }
    }

    /// Returns all, unless they are a few that lie apart in an image of many more.
    fn unless_stray(&self, pixel_count: usize) -> Vec<[usize; 2]> {
        let pixels = Vec::from_iter(self.iter());
        let are_many = pixels.len() >= MIN_SCATTERED || 10 * pixels.len() >= pixel_count;
        if are_many || pixels.iter().any(|&pixel| self.is_in_square(pixel)) { pixels } else { Vec::new() }
    }
}
