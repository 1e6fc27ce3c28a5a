//! Says where a frame is wrong, and recognises the usual causes. None of this decides whether it passes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use viewproof_core::backend::{ImageData, Surface};
use viewproof_core::model::Topology;
use viewproof_core::output::Picture;
use viewproof_core::srgb;

use super::evidence::Evidence;
use super::marks::Marks;
use super::ranges::Ranges;

/// How far a shifted picture is looked for, in pixels.
const MAX_SHIFT: i32 = 3;
const MAX_MODELS_PRINTED: usize = 6;

/// A mistake that explains nearly all of a frame's wrong pixels.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The rows are in the wrong order.
    UpsideDown,
    /// The columns are in the wrong order.
    Mirrored,
    /// Red and blue have changed places.
    ChannelsSwapped,
    /// Linear light was written without being encoded.
    GammaMissing,
    /// The picture was encoded twice.
    GammaDoubled,
    /// The picture lies this many pixels to the right and down.
    Shifted([i32; 2]),
    /// It is the frame before.
    OneFrameLate,
    /// What lies behind this model shows along edges that its triangles share.
    Crack(Arc<str>),
    /// What lies behind this model shows in its place.
    MissingObject(Arc<str>),
    /// What lies behind this model shows through part of it.
    Hole(Arc<str>),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UpsideDown => {
                f.write_str("the picture is flipped upside down: check the origin and the Y direction")
            }
            Self::Mirrored => f.write_str("the picture is flipped left to right"),
            Self::ChannelsSwapped => {
                f.write_str("the red and blue channels are swapped: check for a BGRA target")
            }
            Self::GammaMissing => {
                f.write_str("gamma is missing: linear light was saved without sRGB encoding")
            }
            Self::GammaDoubled => f.write_str("gamma is doubled: the picture was sRGB-encoded twice"),
            Self::Shifted([x, y]) => write!(f, "the picture is shifted by ({x}, {y}) pixels"),
            Self::OneFrameLate => f.write_str("the picture is one frame late: it matches the frame before"),
            Self::Crack(model) => write!(f, "they lie on edges that triangles of {model:?} share: a crack"),
            Self::MissingObject(model) => write!(f, "the object {model:?} is missing"),
            Self::Hole(model) => write!(f, "part of {model:?} is missing"),
        }
    }
}

/// How much of one model is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelTally {
    /// Its name, or `None` for the background.
    pub model: Option<Arc<str>>,
    /// The pixels in which the reference has it nearest.
    pub pixels: usize,
    /// How many of those are wrong.
    pub wrong_pixels: usize,
}

impl fmt::Display for ModelTally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.model.as_ref().map_or("the background".into(), |name| format!("{name:?}"));
        write!(f, "{name} {} of {}", self.wrong_pixels, self.pixels)
    }
}

/// What is wrong with a frame that failed. It prints as a short report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The column and row of the first wrong pixel.
    pub first: [u32; 2],
    /// The model and triangle that the reference draws there, if any.
    pub expected: Option<(Arc<str>, u32)>,
    /// The mistake, if it is one of the usual ones.
    pub cause: Option<Cause>,
    /// Each model that has wrong pixels, with the most first.
    pub by_model: Vec<ModelTally>,
    primitive: Option<(Topology, u32)>,
    pub(crate) count: usize,
    seen: String,
    /// Whether the pass draws triangles.
    of_scene: bool,
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { first: [x, y], count, seen, .. } = self;
        write!(
            f,
            "{count} pixel{} out of range; first at ({x}, {y}): {seen}",
            if *count == 1 { "" } else { "s" }
        )?;
        match self.expected.as_ref().zip(self.primitive) {
            Some(((model, _), (Topology::Lines, number))) => {
                write!(f, "\nexpected model {model:?}, line {number}")?
            }
            Some(((model, _), (Topology::Points, number))) => {
                write!(f, "\nexpected model {model:?}, point {number}")?
            }
            Some(((model, triangle), _)) => write!(f, "\nexpected model {model:?}, triangle {triangle}")?,
            None if self.of_scene => f.write_str("\nexpected the background")?,
            None => {}
        }
        // The first wrong pixel is merely the topmost, which says little where the fault is in more than one model.
        if self.by_model.len() > 1 {
            let printed: Vec<_> =
                self.by_model.iter().take(MAX_MODELS_PRINTED).map(ToString::to_string).collect();
            write!(f, " there\nwrong pixels by model: {}", printed.join(", "))?;
            if self.by_model.len() > printed.len() {
                write!(f, " and {} more", self.by_model.len() - printed.len())?;
            }
        }
        self.cause.as_ref().map_or(Ok(()), |cause| write!(f, "; {cause}"))
    }
}

/// A frame that failed, with the reference's own id plane unless the pass is an effect.
pub(crate) struct Diagnostician<'a> {
    pub ranges: &'a Ranges,
    pub evidence: &'a Evidence<'a>,
    pub expected: &'a [Surface],
    pub names: BTreeMap<u32, Arc<str>>,
    /// What the reference draws at the first wrong pixel.
    pub first: Option<(Topology, u32)>,
}

fn hex(color: &[u8]) -> String {
    format!("#{:02x}{:02x}{:02x}", color[0], color[1], color[2])
}

/// Whether a guess leaves at most a tenth as many pixels wrong.
fn explains(wrong: usize, mut still_wrong: impl Iterator<Item = bool>) -> bool {
    still_wrong.by_ref().filter(|wrong| *wrong).nth(wrong / 10).is_none()
}

impl Diagnostician<'_> {
    /// `without` judges the same evidence against the scene less one model.
    pub fn diagnose(&self, without: impl FnOnce(u32) -> Option<Ranges>) -> Option<Diagnosis> {
        let first = self.ranges.wrong().next()?;
        let Surface { instance, triangle, .. } = self.expected.get(first).copied().unwrap_or_default();
        let tallies = self.tallies();
        Some(Diagnosis {
            first: self.ranges.position(first),
            expected: self.names.get(&instance).map(|name| (name.clone(), triangle)),
            cause: self
                .evidence
                .color
                .and_then(|picture| self.whole_picture_cause(picture))
                .or_else(|| self.model_cause(tallies.first()?, without)),
            by_model: tallies.into_iter().map(|(_, tally)| tally).collect(),
            primitive: self.first,
            count: self.ranges.tally.wrong,
            seen: self.seen(first),
            of_scene: !self.expected.is_empty(),
        })
    }

    /// Each instance that has wrong pixels, with the most first.
    fn tallies(&self) -> Vec<(u32, ModelTally)> {
        let mut counts: BTreeMap<u32, [usize; 2]> = BTreeMap::new();
        for (surface, marks) in
            self.expected.iter().zip(&self.ranges.marks).filter(|(_, marks)| **marks != Marks::LEFT_OUT)
        {
            let [pixels, wrong] = counts.entry(surface.instance).or_default();
            (*pixels, *wrong) = (*pixels + 1, *wrong + usize::from(marks & Marks::WRONG != 0));
        }
        let tally = |(instance, [pixels, wrong_pixels]): (u32, [usize; 2])| {
            (wrong_pixels > 0).then(|| {
                (instance, ModelTally { model: self.names.get(&instance).cloned(), pixels, wrong_pixels })
            })
        };
        let mut tallies: Vec<_> = counts.into_iter().filter_map(tally).collect();
        tallies.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.wrong_pixels));
        tallies
    }

    fn seen(&self, index: usize) -> String {
        let (marks, observed) = (self.ranges.marks(index), self.evidence.observed(index));
        if let (Some(seen), Some([ImageData::Floats(_, low), ImageData::Floats(_, high)])) =
            (self.evidence.floats, &self.ranges.planes)
        {
            return format!("got {:?}, allowed {:?}..{:?}", seen[index], low[index], high[index]);
        }
        match (self.evidence.color, observed.instance, observed.depth) {
            (Some(picture), ..)
                if marks & Marks::WRONG_COLOR != 0 && self.ranges.allows(index, picture.pixels()[index]) =>
            {
                let [seen, low, high] =
                    [picture.pixels(), &self.ranges.low, &self.ranges.high].map(|pixels| pixels[index][3]);
                format!("got alpha {seen}, allowed {low}..{high}")
            }
            (Some(picture), ..) if marks & Marks::WRONG_COLOR != 0 => {
                let allowed = self.ranges.allowed(index);
                format!(
                    "got {}, allowed {}..{}",
                    hex(&picture.pixels()[index]),
                    hex(allowed.start()),
                    hex(allowed.end())
                )
            }
            (.., Some(depth)) if marks & Marks::WRONG_DEPTH != 0 => {
                format!("got depth {depth}, not {}", self.expected[index].depth)
            }
            (_, Some(0) | None, _) => "got the background's id".into(),
            (_, Some(instance), _) => {
                let model = self
                    .names
                    .get(&instance)
                    .map_or(format!("number {instance}"), |name| format!("{name:?}"));
                format!(
                    "got model {model}{}",
                    observed.triangle.map(|triangle| format!(", triangle {triangle}")).unwrap_or_default()
                )
            }
        }
    }

    fn whole_picture_cause(&self, picture: &Picture) -> Option<Cause> {
        let (ranges, pixels) = (self.ranges, picture.pixels());
        let wrong = ranges.wrong().filter(|&index| !ranges.allows(index, pixels[index])).count();
        let (width, height) = (ranges.size.width() as i32, ranges.size.height() as i32);
        let fits = |allowed: &dyn Fn(usize) -> bool| {
            wrong > 0 && explains(wrong, (0..pixels.len()).map(|index| !allowed(index)))
        };
        let moved = |source: &dyn Fn(i32, i32) -> [i32; 2]| {
            fits(&|index| {
                let [x, y] = source(index as i32 % width, index as i32 / width);
                picture.get(x as u32, y as u32).is_none_or(|color| ranges.allows(index, color))
            })
        };
        // The mistake is applied to the range, since undoing it on 8 bits would lose the dark levels.
        let curved = |curve: fn(f64) -> f64| {
            let table: [f64; 256] = std::array::from_fn(|level| 255.0 * curve(level as f64 / 255.0));
            let end =
                |level: u8, step: i8| table[usize::from(level.saturating_add_signed(step))] + f64::from(step);
            fits(&|i| {
                (0..3).all(|c| {
                    (end(ranges.low[i][c], -1)..=end(ranges.high[i][c], 1)).contains(&pixels[i][c].into())
                })
            })
        };
        // A few stray pixels fit a gamma's wider range too, so it must have changed a good part of what is drawn.
        let widespread = 10 * wrong >= ranges.tally.drawn;
        let mut shifts: Vec<[i32; 2]> =
            (-MAX_SHIFT..=MAX_SHIFT).flat_map(|y| (-MAX_SHIFT..=MAX_SHIFT).map(move |x| [x, y])).collect();
        shifts.sort_by_key(|[x, y]| x.abs() + y.abs());
        if moved(&|x, y| [x, height - 1 - y]) {
            Some(Cause::UpsideDown)
        } else if moved(&|x, y| [width - 1 - x, y]) {
            Some(Cause::Mirrored)
        } else if fits(&|index| ranges.allows(index, [2, 1, 0, 3].map(|c| pixels[index][c]))) {
            Some(Cause::ChannelsSwapped)
        } else if widespread && curved(srgb::to_linear) {
            Some(Cause::GammaMissing)
        } else if widespread && curved(srgb::from_linear) {
            Some(Cause::GammaDoubled)
        } else {
            shifts.into_iter().find(|[right, down]| moved(&|x, y| [x + right, y + down])).map(Cause::Shifted)
        }
    }

    fn model_cause(
        &self,
        worst: &(u32, ModelTally),
        without: impl FnOnce(u32) -> Option<Ranges>,
    ) -> Option<Cause> {
        let (instance, name, wrong) = (worst.0, worst.1.model.clone()?, worst.1.wrong_pixels);
        let behind = without(instance)?;
        if !explains(
            self.ranges.tally.wrong,
            self.ranges.wrong().map(|index| behind.marks(index) & Marks::WRONG != 0),
        ) {
            return None;
        }
        let own = || (0..self.expected.len()).filter(|&index| self.expected[index].instance == instance);
        let width = self.ranges.size.width() as usize;
        let by_a_seam = |index: &usize| {
            let beside = [index.wrapping_sub(1), index + 1, index.wrapping_sub(width), index + width];
            let mut neighbors = beside.into_iter().filter_map(|other| self.expected.get(other));
            neighbors
                .any(|other| other.instance == instance && other.triangle != self.expected[*index].triangle)
        };
        let in_a_line = |index: &usize| {
            let right =
                |other: usize| other < self.expected.len() && self.ranges.marks(other) & Marks::WRONG == 0;
            [1, width].into_iter().any(|step| right(index.wrapping_sub(step)) || right(index + step))
        };
        Some(if explains(own().count(), own().map(|index| behind.marks(index) & Marks::WRONG != 0)) {
            Cause::MissingObject(name)
        } else if 2 * self.ranges.wrong().filter(by_a_seam).filter(in_a_line).count() > wrong {
            Cause::Crack(name)
        } else {
            Cause::Hole(name)
        })
    }
}
