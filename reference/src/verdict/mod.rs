//! Judges a renderer's frame with no hand-picked tolerance.
//!
//! For each pixel the reference computes the range that a conforming device may produce, from a [`Profile`].
//! One pixel outside its range fails the frame. The stages are: `tolerance` (how far a triangle may move),
//! `outline` (what it may cover), `contenders` and `seams` (which may be nearest), `fragment` and `sampling`
//! (its colour), and `blending`.

mod blending;
mod bounds;
mod contenders;
mod diagnosis;
mod evidence;
mod fragment;
mod outline;
mod profile;
mod range;
mod sampling;
mod seams;
mod shader;
mod tile;
mod tolerance;

use std::fmt;
use std::ops::RangeInclusive;

use viewproof_core::backend::BackendError;
use viewproof_core::output::Picture;
use viewproof_core::plan::{FramePlan, ScenePass};

use self::bounds::Bounds;
use self::diagnosis::Inquest;
pub use self::diagnosis::{Cause, Diagnosis};
pub use self::evidence::Evidence;
use self::evidence::Observed;
use self::outline::Outline;
pub use self::profile::{DepthStorage, Profile, Quirk};
pub use self::shader::{Fragment, Interval, Shader};
use self::tolerance::Tolerance;
use crate::scene::{Canvas, DrawState, Scene};
use crate::setup::Triangle;
use crate::store::{ColorImage, StoredImage};
use crate::{Reference, tuned};

/// What is known of a pixel, as bits.
struct Marks;

impl Marks {
    const DRAWN: u8 = 1;
    const UNDECIDED: u8 = 2;
    const WRONG_COLOR: u8 = 4;
    const WRONG_ID: u8 = 8;
    const WRONG_DEPTH: u8 = 16;
    const WRONG: u8 = Self::WRONG_COLOR | Self::WRONG_ID | Self::WRONG_DEPTH;
}

/// All that the stages of one verdict share.
struct Case<'a> {
    scene: &'a Scene<'a>,
    /// The same scene with its inputs at their greatest, where they are ranges and `scene` has their least.
    brightest: Option<&'a Scene<'a>>,
    profile: &'a Profile,
    /// One for each draw.
    tolerances: Vec<Tolerance>,
    evidence: &'a Evidence<'a>,
    shader: Option<&'a Shader<'a>>,
}

impl Case<'_> {
    #[inline(always)]
    fn draw(&self, triangle: &Triangle<'_>) -> &DrawState<'_> {
        &self.scene.draws[triangle.draw as usize]
    }

    #[inline(always)]
    fn outline(&self, triangle: &Triangle<'_>) -> Outline {
        Outline::new(
            triangle,
            self.draw(triangle).plan.double_sided,
            &self.tolerances[triangle.draw as usize],
        )
    }
}

/// Why a frame could not be judged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JudgeError {
    /// The evidence does not fit the view.
    #[error("{0}")]
    Evidence(String),
    /// The reference has not run the plan.
    #[error(transparent)]
    Plan(#[from] BackendError),
}

/// What a device was allowed to draw, and whether it did. It prints as a short report.
#[derive(Clone)]
pub struct Verdict {
    bounds: Bounds,
    diagnosis: Option<Diagnosis>,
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

    /// How many pixels are outside their range, in any plane that was judged.
    pub fn wrong_pixels(&self) -> usize {
        self.bounds.tally.wrong
    }

    /// The column and row of each wrong pixel, row by row.
    pub fn wrong_positions(&self) -> impl Iterator<Item = [u32; 2]> {
        self.bounds.wrong().map(|index| self.bounds.position(index))
    }

    /// The share of all pixels whose range spans at most 4 levels in every channel.
    pub fn tight_fraction(&self) -> f64 {
        self.bounds.tally.tight as f64 / self.bounds.size.area() as f64
    }

    /// How many pixels some triangle may reach.
    pub fn drawn_pixels(&self) -> usize {
        self.bounds.tally.drawn
    }

    /// How many of the drawn pixels are tight.
    pub fn tight_drawn_pixels(&self) -> usize {
        self.bounds.tally.drawn_and_tight
    }

    /// In how many pixels more than one triangle may win. It is 0 unless ids or depth were judged.
    pub fn undecided_pixels(&self) -> usize {
        self.bounds.tally.undecided
    }

    /// The least and the greatest red, green and blue that a pixel may have.
    pub fn allowed(&self, x: u32, y: u32) -> Option<RangeInclusive<[u8; 3]>> {
        let size = self.bounds.size;
        (x < size.width() && y < size.height()).then(|| self.bounds.allowed((y * size.width() + x) as usize))
    }

    /// The least and the greatest allowed colours, as two pictures.
    pub fn allowed_pictures(&self) -> [Picture; 2] {
        [&self.bounds.low, &self.bounds.high]
            .map(|end| self.bounds.picture(|i| [end[i][0], end[i][1], end[i][2], 255]))
    }

    /// Wrong pixels in red and loosely bounded ones in blue, over a dim copy of the scene.
    pub fn map(&self) -> Picture {
        self.bounds.picture(|index| {
            let (low, high) = (self.bounds.low[index], self.bounds.high[index]);
            let dim = low[0] / 12 + low[1] / 6 + low[2] / 24;
            match self.bounds.marks(index) & Marks::WRONG {
                0 if bounds::is_tight(low, high) => [dim, dim, dim, 255],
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
    pub fn compare_with_previous(&mut self, previous: &Self, picture: &Picture) {
        let fits = || {
            picture.pixels().iter().enumerate().all(|(index, color)| previous.bounds.allows(index, *color))
        };
        if let Some(diagnosis) =
            self.diagnosis.as_mut().filter(|_| previous.bounds.size == picture.size() && fits())
        {
            diagnosis.cause = Some(Cause::OneFrameLate);
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.diagnosis {
            Some(diagnosis) => diagnosis.fmt(f),
            None => write!(
                f,
                "every pixel is in range, and {:.1}% are tightly bounded",
                100.0 * self.tight_fraction()
            ),
        }
    }
}

impl fmt::Debug for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Reference {
    /// Judges what a device drew for one pass of `plan`, which must be the last plan that this reference ran.
    pub fn judge(
        &mut self,
        plan: &FramePlan,
        pass: &ScenePass,
        profile: &Profile,
        evidence: &Evidence<'_>,
    ) -> Result<Verdict, JudgeError> {
        evidence.check(pass.rect.size).map_err(JudgeError::Evidence)?;
        let stored =
            |picture: &Picture| StoredImage::new(ColorImage::new(picture.size(), picture.pixels().to_vec()));
        let inputs: Vec<_> =
            evidence.inputs.iter().map(|&(id, low, high)| (id, stored(low), high.map(stored))).collect();
        self.on_workers(|this| {
            let (level, store, bins) = (this.level(), &this.store, &mut this.bins);
            let scene = |brightest: bool| {
                Scene::new(pass, plan.frame_data, store, |id| {
                    match inputs.iter().find(|input| input.0 == id) {
                        Some((_, low, high)) => Ok(high.as_ref().filter(|_| brightest).unwrap_or(low)),
                        None => store.images.get(id),
                    }
                })
            };
            let brightest = inputs.iter().any(|input| input.2.is_some()).then(|| scene(true)).transpose()?;
            let mut scene = scene(false)?;
            if evidence.shader.is_some() {
                scene.expose_attributes();
            }
            let bounds = Bounds::new(level, (&scene, brightest.as_ref()), bins, profile, evidence);
            if bounds.tally.wrong == 0 {
                return Ok(Verdict { bounds, diagnosis: None });
            }
            let (mut color, mut expected) =
                (bytemuck::zeroed_vec(scene.size.area()), bytemuck::zeroed_vec(scene.size.area()));
            let canvas = Canvas {
                color: &mut color,
                stride: scene.size.width() as usize,
                left: 0,
                surfaces: Some(&mut expected),
            };
            tuned::draw(level, &scene, bins, canvas);
            let names =
                scene.draws.iter().map(|draw| (draw.record.instance, draw.plan.model.clone())).collect();
            let diagnosis =
                Inquest { bounds: &bounds, evidence, expected: &expected, names }.diagnose(|instance| {
                    scene.remove_instance(instance);
                    Bounds::new(level, (&scene, brightest.as_ref()), bins, profile, evidence)
                });
            Ok(Verdict { bounds, diagnosis })
        })
    }
}
