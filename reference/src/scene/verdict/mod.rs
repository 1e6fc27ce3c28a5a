//! Bounds what a device may draw for a pass of a plan, and holds a frame to that.
//!
//! The stages, in order, for any `Bounded` program:
//!
//! - `candidates`: which pixels a triangle may cover and which it must, and at what depth.
//! - `contenders`: which triangles may be the nearest.
//! - `prepared` and `sampling`: what a triangle may interpolate and sample. `builtin` shades with those.
//! - `blending`, and `samples` for MSAA.
//!
//! `tile` runs them, `ranges` holds the result, and `effects` bounds the passes that draw no triangles. Every allowance
//! comes from [`crate::precision`].

mod blending;
mod builtin;
mod candidates;
mod case;
mod contenders;
mod custom;
mod diagnosis;
mod effects;
mod evidence;
mod judge;
mod marks;
mod prepared;
mod ranges;
mod samples;
mod sampling;
mod shader;
mod tile;

use std::fmt;
use std::ops::RangeInclusive;

use viewproof_core::backend::{BackendError, ImageData};
use viewproof_core::output::Picture;
use viewproof_core::private::counted;

pub use self::diagnosis::{Diagnosis, ModelTally};
pub use self::evidence::Evidence;
use self::marks::Marks;
use self::ranges::{Ranges, Tally};
pub use self::shader::{Fragment, Interval, Shader};
use crate::precision::mistakes::Cause;

/// Why a frame could not be judged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JudgeError {
    /// The evidence does not fit the view.
    #[error("{0}")]
    Evidence(String),
    /// The pass is a copy.
    #[error("the reference cannot say what this pass should draw")]
    Unknowable,
    /// The reference has not run the plan.
    #[error(transparent)]
    Plan(#[from] BackendError),
}

/// What a device was allowed to draw, and whether it did. It prints as a short report.
#[derive(Clone)]
pub struct Verdict {
    ranges: Ranges,
    diagnosis: Option<Diagnosis>,
    /// Whether colours or floats were judged. With only ids or depth, the colours' ranges say nothing of its worth.
    judged_values: bool,
}

impl Verdict {
    /// Whether every pixel is within its range.
    pub fn passed(&self) -> bool {
        self.wrong_pixels() == 0
    }

    /// Panics with the report unless it passed, for use in a test.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }

    /// Panics unless it passed with at least this share of its drawn pixels tight, so that a loose pass is no pass.
    #[track_caller]
    pub fn assert_tight(&self, least_share: f64) {
        self.assert_passed();
        let is_enough = self.tight_drawn_fraction().is_some_and(|share| share >= least_share);
        assert!(
            is_enough,
            "at least {}% of the drawn pixels should be tight, but {self}",
            100.0 * least_share
        );
    }

    /// How many pixels are outside their range, in any plane that was judged.
    pub fn wrong_pixels(&self) -> usize {
        self.ranges.tally.wrong
    }

    /// The column and row of each wrong pixel, row by row.
    pub fn wrong_positions(&self) -> impl Iterator<Item = [u32; 2]> {
        self.ranges.wrong().map(|index| self.ranges.position(index))
    }

    /// What a pass is worth: the share of drawn pixels that are tight, or `None` if nothing was drawn.
    ///
    /// Where only ids or depth were judged, a pixel is tight if just one triangle may be the nearest.
    pub fn tight_drawn_fraction(&self) -> Option<f64> {
        let Tally { drawn, drawn_and_tight, undecided, .. } = self.ranges.tally;
        let tight = if self.judged_values { drawn_and_tight } else { drawn - undecided };
        (drawn > 0).then(|| tight as f64 / drawn as f64)
    }

    /// How many pixels a mask kept from being judged.
    pub fn left_out_pixels(&self) -> usize {
        self.ranges.tally.left_out
    }

    /// Whether some triangle may reach each pixel, row by row.
    #[doc(hidden)]
    pub fn drawn_mask(&self) -> Vec<bool> {
        self.ranges.marks.iter().map(|marks| marks & Marks::DRAWN != 0).collect()
    }

    /// Says which pixels count as drawn, for a pass that only works on what earlier ones drew.
    #[doc(hidden)]
    pub fn set_drawn(&mut self, is_drawn: impl Fn([u32; 2]) -> bool) {
        self.ranges.redraw(is_drawn);
    }

    /// The share of all pixels, the background's too, whose range spans at most 4 levels in every channel.
    pub fn tight_fraction(&self) -> f64 {
        self.ranges.tally.tight as f64 / self.ranges.size.area() as f64
    }

    /// How many pixels some triangle may reach.
    pub fn drawn_pixels(&self) -> usize {
        self.ranges.tally.drawn
    }

    /// How many of the drawn pixels are tight.
    pub fn tight_drawn_pixels(&self) -> usize {
        self.ranges.tally.drawn_and_tight
    }

    /// The least and the greatest red, green and blue that a pixel may have.
    pub fn allowed(&self, x: u32, y: u32) -> Option<RangeInclusive<[u8; 3]>> {
        let size = self.ranges.size;
        (x < size.width() && y < size.height()).then(|| self.ranges.allowed((y * size.width() + x) as usize))
    }

    /// The least and the greatest allowed colours and alphas, as two pictures.
    pub fn allowed_pictures(&self) -> [Picture; 2] {
        [&self.ranges.low, &self.ranges.high].map(|end| self.ranges.picture(|index| end[index]))
    }

    /// The least and the greatest of an effect's floats, or of the id and depth planes if the evidence kept them.
    #[doc(hidden)]
    pub fn allowed_planes(&self) -> Option<&[ImageData; 2]> {
        self.ranges.planes.as_ref()
    }

    /// The verdict on this picture with another to its right, as a headset's eyes are. `None` unless they are equally tall.
    #[doc(hidden)]
    pub fn beside(&self, right: &Self) -> Option<Self> {
        let ranges = self.ranges.beside(&right.ranges)?;
        let mut diagnosis = self.diagnosis.as_ref().or(right.diagnosis.as_ref()).cloned();
        if let Some(diagnosis) = &mut diagnosis {
            diagnosis.count = ranges.tally.wrong;
            if self.diagnosis.is_none() {
                diagnosis.first[0] += self.ranges.size.width();
            }
        }
        Some(Self { ranges, diagnosis, judged_values: self.judged_values })
    }

    /// Wrong pixels in red and loosely bounded ones in blue, over a dim copy of the scene.
    pub fn map(&self) -> Picture {
        self.ranges.picture(|index| {
            let low = self.ranges.low[index];
            let high = self.ranges.high[index];
            let dim = low[0] / 12 + low[1] / 6 + low[2] / 24;
            match self.ranges.marks(index) & Marks::WRONG {
                0 if ranges::is_tight(low, high) => [dim, dim, dim, 255],
                0 => [dim, dim + 40, dim + 130, 255],
                _ => [255, 32, 32, 255],
            }
        })
    }

    /// What is wrong, if it failed.
    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.diagnosis.as_ref()
    }

    /// Names a late frame as the cause, if `picture` would have passed the view's previous verdict.
    #[doc(hidden)]
    pub fn compare_with_previous(&mut self, previous: &Self, picture: &Picture) {
        let fits = || {
            picture.pixels().iter().enumerate().all(|(index, color)| previous.ranges.allows(index, *color))
        };
        if let Some(diagnosis) =
            self.diagnosis.as_mut().filter(|_| previous.ranges.size == picture.size() && fits())
        {
            diagnosis.cause = Some(Cause::OneFrameLate);
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(diagnosis) = &self.diagnosis {
            return diagnosis.fmt(f);
        }
        let drawn = self.drawn_pixels();
        let left_out = self.left_out_pixels();
        f.write_str(if left_out == 0 {
            "every pixel is in range"
        } else {
            "every judged pixel is in range"
        })?;
        // Rounded down, so that 100% is all.
        match self.tight_drawn_fraction().map(|share| (1000.0 * share).floor() / 10.0) {
            None => f.write_str(", but none is drawn: only the background was judged")?,
            Some(percent) if self.judged_values => {
                write!(f, ", and {percent:.1}% of the {drawn} drawn pixels are tight")?
            }
            Some(percent) => write!(
                f,
                ", and {percent:.1}% of the {drawn} drawn pixels can show only one triangle; colours were not judged"
            )?,
        }
        if left_out > 0 {
            write!(
                f,
                "; {} {} left out",
                counted(left_out, "pixel"),
                if left_out == 1 { "was" } else { "were" }
            )
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
