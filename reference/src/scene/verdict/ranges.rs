//! The allowed colours of a whole view, and what the evidence did against them.

use std::ops::RangeInclusive;

use fearless_simd::{Level, Simd};
use rayon::prelude::*;
use viewproof_core::Size;
use viewproof_core::backend::ImageData;
use viewproof_core::output::Picture;

use super::case::{Bounded, Case};
use super::evidence::Evidence;
use super::marks::Marks;
use super::tile::{Strip, TileJudge};
use crate::number::{dispatch, each};
use crate::precision::Profile;
use crate::precision::errors::{DEPTH_MARGIN, DrawError};
use crate::precision::mistakes::JudgedPicture;
use crate::precision::range::TIGHT_LEVELS;
use crate::raster::{Bins, SAMPLES, TILE, Tile, Volume};
use crate::scene::pass::RenderPass;

const PIXELS_PER_TASK: usize = 1 << 15;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub wrong: usize,
    pub tight: usize,
    pub drawn: usize,
    pub drawn_and_tight: usize,
    pub undecided: usize,
    pub left_out: usize,
}

impl Tally {
    pub fn plus(self, other: Self) -> Self {
        Self {
            wrong: self.wrong + other.wrong,
            tight: self.tight + other.tight,
            drawn: self.drawn + other.drawn,
            drawn_and_tight: self.drawn_and_tight + other.drawn_and_tight,
            undecided: self.undecided + other.undecided,
            left_out: self.left_out + other.left_out,
        }
    }
}

#[derive(Clone)]
pub(super) struct Ranges {
    pub size: Size,
    pub low: Vec<[u8; 4]>,
    pub high: Vec<[u8; 4]>,
    /// Each pixel's [`Marks`].
    pub marks: Vec<u8>,
    /// The least and the most of an image of floats, or of the id and depth planes if they were asked for.
    pub planes: Option<[ImageData; 2]>,
    pub tally: Tally,
}

#[inline(always)]
fn within(color: [u8; 4], low: [u8; 4], high: [u8; 4], with_alpha: bool) -> bool {
    let [r, g, b, a] = each!(c in 4 => (low[c] <= color[c]) & (color[c] <= high[c]));
    r & g & b & (a | !with_alpha)
}

#[inline(always)]
pub(super) fn is_tight(low: [u8; 4], high: [u8; 4]) -> bool {
    let [r, g, b] = each!(c in 3 => high[c].wrapping_sub(low[c]) <= TIGHT_LEVELS);
    r & g & b
}

impl Ranges {
    pub fn new(size: Size, [low, high]: [Vec<[u8; 4]>; 2], marks: Vec<u8>) -> Self {
        Self { size, low, high, marks, planes: None, tally: Tally::default() }
    }

    /// The ranges of a pass, with the evidence held to them.
    pub fn of_pass<P: Bounded>(
        level: Level,
        pass: &mut RenderPass<'_, P>,
        bins: &mut Bins,
        profile: &Profile,
        evidence: &Evidence<'_>,
    ) -> Self {
        let multisampled = pass.multisampled;
        let mut at = |sample, evidence: &Evidence<'_>| {
            pass.volume.sample = sample;
            Self::at_one_sample(level, pass, bins, profile, evidence)
        };
        let colors_alone = Evidence { shader: evidence.shader, ..Evidence::default() };
        let samples = multisampled.then(|| SAMPLES.map(|sample| at(sample, &colors_alone)));
        let mut ranges = match &samples {
            Some([first, ..]) if !evidence.has_planes() => first.clone(),
            _ => at([0.0; 2], evidence),
        };
        if let Some(samples) = &samples {
            ranges.resolve(samples, profile);
        }
        pass.volume.sample = [0.0; 2];
        ranges.holding(level, evidence)
    }

    fn at_one_sample<P: Bounded>(
        level: Level,
        pass: &RenderPass<'_, P>,
        bins: &mut Bins,
        profile: &Profile,
        evidence: &Evidence<'_>,
    ) -> Self {
        let size = pass.size();
        let errors: Vec<_> = pass
            .draws
            .par_iter()
            .map(|draw| DrawError::new(draw.clip_magnitudes(), pass.volume, profile))
            .collect();
        let dilations: Vec<_> = errors.iter().map(DrawError::dilation).collect();
        pass.bin(level, bins, Volume { depth_margin: DEPTH_MARGIN, ..pass.volume }, Some(&dilations));
        let case = &Case { pass, profile, errors, evidence };
        let bins = &*bins;

        let mut ranges =
            Self::new(size, [(); 2].map(|()| bytemuck::zeroed_vec(size.area())), vec![0; size.area()]);
        let mut planes = bytemuck::zeroed_vec(if evidence.keeps_plane_ranges { size.area() } else { 0 });
        let strip_pixels = size.width() as usize * TILE[1] as usize;
        let mut plane_strips = planes.chunks_mut(strip_pixels);
        let colors = ranges.low.chunks_mut(strip_pixels).zip(ranges.high.chunks_mut(strip_pixels));
        let strips = colors.zip(ranges.marks.chunks_mut(strip_pixels)).zip((0..).step_by(strip_pixels));
        let strips: Vec<_> = strips
            .map(|(((low, high), marks), start)| Strip {
                low,
                high,
                marks,
                planes: plane_strips.next(),
                start,
            })
            .collect();
        strips.into_par_iter().enumerate().with_max_len(1).for_each(|(row, mut strip)| {
            dispatch!(level, simd => judge_strip(simd, case, bins, row, &mut strip));
        });
        let end = |end: usize| ImageData::Surfaces(size, planes.iter().map(|ends| ends[end]).collect());
        Self { planes: evidence.keeps_plane_ranges.then(|| [end(0), end(1)]), ..ranges }
    }

    /// Marks the colours and floats that are out of range, and counts everything.
    pub fn holding(mut self, level: Level, evidence: &Evidence<'_>) -> Self {
        if let (Some(seen), Some([ImageData::Floats(_, low), ImageData::Floats(_, high)])) =
            (evidence.floats, &self.planes)
        {
            // A range with no bounds stands for NaN too.
            let is_within = |seen: f32, low: f32, high: f32| {
                (low..=high).contains(&seen) || (low == f32::NEG_INFINITY && high == f32::INFINITY)
            };
            let holds =
                |index: usize| (0..4).all(|c| is_within(seen[index][c], low[index][c], high[index][c]));
            for index in (0..seen.len()).filter(|index| !holds(*index)) {
                self.marks[index] |= Marks::WRONG_NUMBER;
            }
        }
        for (marks, _) in
            self.marks.iter_mut().zip(evidence.left_out.unwrap_or_default()).filter(|(_, out)| **out)
        {
            *marks = Marks::LEFT_OUT;
        }
        let chunks = self.marks.par_chunks_mut(PIXELS_PER_TASK).enumerate().map(|(chunk, marks)| {
            let span = chunk * PIXELS_PER_TASK..chunk * PIXELS_PER_TASK + marks.len();
            let ends = [&self.low[span.clone()], &self.high[span.clone()]];
            let seen = evidence.color.map(|picture| &picture.pixels()[span]);
            dispatch!(level, _simd => count(marks, ends, seen, evidence.with_alpha))
        });
        self.tally = chunks.reduce(Tally::default, Tally::plus);
        self
    }

    /// Marks as drawn just the pixels that `is_drawn` names by their column and row.
    pub fn redraw(&mut self, is_drawn: impl Fn([u32; 2]) -> bool) {
        self.tally.drawn = 0;
        self.tally.drawn_and_tight = 0;
        for index in 0..self.marks.len() {
            let drawn = self.marks[index] != Marks::LEFT_OUT && is_drawn(self.position(index));
            self.marks[index] = (self.marks[index] & !Marks::DRAWN) | (u8::from(drawn) * Marks::DRAWN);
            self.tally.drawn += usize::from(drawn);
            self.tally.drawn_and_tight += usize::from(drawn && is_tight(self.low[index], self.high[index]));
        }
    }

    /// The two side by side. They are equally tall.
    pub fn beside(&self, right: &Self) -> Option<Self> {
        fn join<T: Copy>([left, right]: [&[T]; 2], height: u32) -> Vec<T> {
            let [left, right] = [left, right].map(|half| half.chunks(half.len() / height as usize));
            left.zip(right).flat_map(|(left, right)| [left, right]).flatten().copied().collect()
        }
        let height = Some(self.size.height()).filter(|height| *height == right.size.height())?;
        let size = Size::new(self.size.width() + right.size.width(), height).ok()?;
        let ends = [join([&self.low, &right.low], height), join([&self.high, &right.high], height)];
        Some(Self {
            tally: self.tally.plus(right.tally),
            ..Self::new(size, ends, join([&self.marks, &right.marks], height))
        })
    }

    pub fn allows(&self, index: usize, color: [u8; 4]) -> bool {
        self.marks[index] == Marks::LEFT_OUT || within(color, self.low[index], self.high[index], false)
    }

    pub fn allowed(&self, index: usize) -> RangeInclusive<[u8; 3]> {
        each!(c in 3 => self.low[index][c])..=each!(c in 3 => self.high[index][c])
    }

    pub fn marks(&self, index: usize) -> u8 {
        self.marks[index]
    }

    pub fn wrong(&self) -> impl Iterator<Item = usize> {
        (0..self.low.len()).filter(|&index| self.marks(index) & Marks::WRONG != 0)
    }

    pub fn position(&self, index: usize) -> [u32; 2] {
        [index as u32 % self.size.width(), index as u32 / self.size.width()]
    }

    pub fn picture(&self, color_at: impl Fn(usize) -> [u8; 4]) -> Picture {
        Picture::from_fn(self.size, |x, y| color_at((y * self.size.width() + x) as usize))
    }
}

impl JudgedPicture for Ranges {
    fn size(&self) -> Size {
        self.size
    }

    fn allowed_levels(&self, index: usize) -> RangeInclusive<[u8; 3]> {
        self.allowed(index)
    }

    fn is_left_out(&self, index: usize) -> bool {
        self.marks[index] == Marks::LEFT_OUT
    }

    fn is_wrong(&self, index: usize) -> bool {
        self.marks[index] & Marks::WRONG != 0
    }

    fn drawn_pixels(&self) -> usize {
        self.tally.drawn
    }
}

#[inline(always)]
fn judge_strip<S: Simd, P: Bounded>(
    simd: S,
    case: &Case<'_, P>,
    bins: &Bins,
    row: usize,
    strip: &mut Strip<'_>,
) {
    let mut judge = TileJudge::new(simd, case, bins);
    for tile in Tile::row(case.pass.size(), row) {
        judge.judge(&tile, strip);
    }
}

#[inline(always)]
fn count(
    marks: &mut [u8],
    [low, high]: [&[[u8; 4]]; 2],
    seen: Option<&[[u8; 4]]>,
    with_alpha: bool,
) -> Tally {
    for (((marks, low), high), color) in marks.iter_mut().zip(low).zip(high).zip(seen.unwrap_or_default()) {
        *marks |= if within(*color, *low, *high, with_alpha) | (*marks == Marks::LEFT_OUT) {
            0
        } else {
            Marks::WRONG_COLOR
        };
    }
    let mut counts = [0u32; 6];
    for ((marks, low), high) in marks.iter().zip(low).zip(high) {
        let [wrong, drawn, undecided, left_out] =
            each!(i in 4 => marks & [Marks::WRONG, Marks::DRAWN, Marks::UNDECIDED, Marks::LEFT_OUT][i] != 0);
        let tight = is_tight(*low, *high) & !left_out;
        for (count, holds) in counts.iter_mut().zip([wrong, tight, drawn, drawn & tight, undecided, left_out])
        {
            *count += u32::from(holds);
        }
    }
    let [wrong, tight, drawn, drawn_and_tight, undecided, left_out] = counts.map(|count| count as usize);
    Tally { wrong, tight, drawn, drawn_and_tight, undecided, left_out }
}
