//! Says where a frame is wrong, and names the [usual mistake](mistakes) that fits. None of this decides whether it
//! passes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use viewproof_core::backend::{ImageData, Surface};
use viewproof_core::model::Topology;

use super::evidence::Evidence;
use super::marks::Marks;
use super::ranges::Ranges;
use crate::precision::mistakes::{self, Cause, Nearest};

const MAX_MODELS_PRINTED: usize = 6;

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
    pub(super) count: usize,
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
pub(super) struct Diagnostician<'a> {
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

impl Diagnostician<'_> {
    /// `without` judges the same evidence against the scene less one model.
    pub fn diagnose(&self, without: impl FnOnce(u32) -> Option<Ranges>) -> Option<Diagnosis> {
        let first = self.ranges.wrong().next()?;
        let Surface { instance, triangle, .. } = self.expected.get(first).copied().unwrap_or_default();
        Some(Diagnosis {
            first: self.ranges.position(first),
            expected: self.names.get(&instance).map(|name| (name.clone(), triangle)),
            cause: self.cause(without),
            by_model: self.tallies(),
            primitive: self.first,
            count: self.ranges.tally.wrong,
            seen: self.seen(first),
            of_scene: !self.expected.is_empty(),
        })
    }

    /// Each model that has wrong pixels, with the most first.
    fn tallies(&self) -> Vec<ModelTally> {
        let mut by_instance = BTreeMap::new();
        for (surface, &marks) in self.expected.iter().zip(&self.ranges.marks) {
            if marks == Marks::LEFT_OUT {
                continue;
            }
            let tally = by_instance.entry(surface.instance).or_insert_with(|| ModelTally {
                model: self.names.get(&surface.instance).cloned(),
                pixels: 0,
                wrong_pixels: 0,
            });
            tally.pixels += 1;
            tally.wrong_pixels += usize::from(marks & Marks::WRONG != 0);
        }
        let mut tallies: Vec<_> = by_instance.into_values().filter(|tally| tally.wrong_pixels > 0).collect();
        tallies.sort_by_key(|tally| std::cmp::Reverse(tally.wrong_pixels));
        tallies
    }

    fn seen(&self, index: usize) -> String {
        let marks = self.ranges.marks(index);
        let observed = self.evidence.observed(index);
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

    fn cause(&self, without: impl FnOnce(u32) -> Option<Ranges>) -> Option<Cause> {
        let nearest = |index: usize| {
            let surface = self.expected.get(index)?;
            Some(Nearest { object: surface.instance, triangle: surface.triangle })
        };
        let of_picture = self.evidence.color.and_then(|picture| mistakes::of_picture(self.ranges, picture));
        of_picture.or_else(|| {
            mistakes::of_object(self.ranges, nearest, |instance| {
                Some((self.names.get(&instance)?.clone(), without(instance)?))
            })
        })
    }
}
