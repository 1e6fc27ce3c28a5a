//! One self-contained page with every failure, and a frame of each view that passed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use viewproof_core::output::Picture;
use viewproof_core::private::memory::{self, Activity};
use viewproof_scene::Expectation;

use super::{Judged, SceneOutcome, ViewOutcome, review_command, worth};
use crate::Error;
use crate::device::snapshot::difference::{CHANGED, Difference, Region};
use crate::page::{self, Figure};

/// Past this, sections have no pictures, so that a browser can still open the page. Passes stop at half.
const MAX_PICTURE_BYTES: usize = 96 << 20;
const DIFFERENCE_GAIN: u8 = 16;

pub(super) struct Changed {
    pub approved: Picture,
    pub difference: Difference,
}

/// What there is to show of one frame of one view.
pub(super) struct Exhibits<'a> {
    pub reference: &'a Picture,
    pub changed: Option<Changed>,
    pub judged: &'a Judged,
    /// Each expectation that does not hold, with what is wrong.
    pub unmet: &'a [(&'a Expectation, String)],
}

impl Exhibits<'_> {
    /// What explains a failure comes first, and what does not is left out.
    fn figures(&self, passed: bool, has_gpu: bool) -> Result<Vec<Figure>, Error> {
        let Self { reference, judged, .. } = self;
        let mut figures = Vec::new();
        if let Some(Changed { approved, difference }) = &self.changed {
            let changes = Difference::picture(approved, reference, |_, _| CHANGED);
            figures.push(Figure::new("Changed pixels in red", &changes)?.marked(difference.regions.clone()));
            figures.push(Figure::new("Approved snapshot", approved)?);
        }
        let expected_pixels = self.unmet.iter().filter_map(|(expectation, _)| expectation.pixel());
        let in_sight = expected_pixels.filter(|&[x, y]| reference.get(x, y).is_some());
        figures.push(Figure::new("Reference", reference)?.marked(Region::around(in_sight)));
        let is_about_the_reference =
            !passed && judged.wrong_pixels == 0 && (self.changed.is_some() || !self.unmet.is_empty());
        if has_gpu && !is_about_the_reference {
            let verdict = Figure::new("Verdict: wrong in red, loose in blue", &judged.verdict.map())?;
            let place = if judged.wrong_pixels > 0 { 0 } else { figures.len() };
            figures.insert(place, verdict.marked(Region::around(judged.verdict.wrong_positions())));
            figures.push(Figure::new("GPU", &judged.picture)?);
            let gap = amplified_difference(reference, &judged.picture);
            figures.push(Figure::new(&format!("Difference ×{DIFFERENCE_GAIN}"), &gap)?);
        }
        Ok(figures)
    }
}

#[derive(Serialize)]
struct ReportSection {
    anchor: String,
    view: String,
    frame: u32,
    size: String,
    worth: String,
    failures: Vec<String>,
    figures: Vec<Figure>,
}

#[derive(Default, Serialize)]
struct ScenePart {
    path: String,
    anchor: String,
    #[serde(skip)]
    slug: String,
    #[serde(skip)]
    shown_views: HashSet<String>,
    #[serde(skip)]
    shown_failures: HashSet<String>,
    passed: bool,
    frames_checked: usize,
    /// Of a capture, which has no frames.
    worth: Option<String>,
    failures: Vec<String>,
    warnings: Vec<String>,
    sections: Vec<ReportSection>,
}

/// What a [`Checker`](super::Checker) has seen.
#[derive(Serialize)]
pub struct Report {
    /// The scenes that have left snapshots for review.
    #[serde(skip)]
    to_review: Vec<PathBuf>,
    review_command: Option<String>,
    gpu: Option<String>,
    scenes: Vec<ScenePart>,
    #[serde(skip)]
    picture_bytes: usize,
    /// How many sections have wanted each anchor.
    #[serde(skip)]
    anchors: HashMap<String, usize>,
}

fn slug(text: &str) -> String {
    text.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).collect()
}

fn amplified_difference(a: &Picture, b: &Picture) -> Picture {
    Picture::from_fn(a.size(), |x, y| match (a.get(x, y), b.get(x, y)) {
        (Some(a), Some(b)) => [0, 1, 2, 3]
            .map(|c| if c == 3 { 255 } else { a[c].abs_diff(b[c]).saturating_mul(DIFFERENCE_GAIN) }),
        _ => [255; 4],
    })
}

impl Report {
    pub(super) fn new(gpu: Option<String>) -> Self {
        Self {
            to_review: Vec::new(),
            review_command: None,
            gpu,
            scenes: Vec::new(),
            picture_bytes: 0,
            anchors: HashMap::new(),
        }
    }

    /// The adapter that was judged, with its backend.
    pub fn gpu(&self) -> Option<&str> {
        self.gpu.as_deref()
    }

    /// The page.
    pub fn html(&self) -> Result<String, Error> {
        // The page grows by doubling, beside a copy of each picture.
        memory::ensure(Activity::Saving, 3 * self.picture_bytes as u64)?;
        page::render("report.html", include_str!("report.html"), self)
    }

    pub(super) fn begin_scene(&mut self, path: &Path) {
        let slug = slug(&path.file_stem().unwrap_or_default().to_string_lossy());
        let anchor = format!("scene_{}", self.scenes.len() + 1);
        self.scenes.push(ScenePart {
            path: path.display().to_string(),
            anchor,
            slug,
            ..ScenePart::default()
        });
    }

    pub(super) fn end_scene(&mut self, path: &Path, checked: &Result<SceneOutcome, Error>) {
        let Some(scene) = self.scenes.last_mut() else { return };
        match checked {
            Ok(outcome) => {
                scene.passed = outcome.passed();
                scene.frames_checked = outcome.views.len();
                scene.worth = outcome.replay.as_ref().map(|_| outcome.worth());
                if let Some(test) = &outcome.test {
                    scene.path.clone_from(test);
                    scene.worth = Some("as its test left it".into());
                }
                scene.warnings = outcome.warnings.iter().cloned().collect();
                // An expectation that is shown with its frame is not said twice.
                let shown = |failure: &&String| scene.shown_failures.contains(*failure);
                scene.failures = outcome.failures.iter().filter(|failure| !shown(failure)).cloned().collect();
                if outcome.pending > 0 {
                    self.to_review.push(path.into());
                    self.review_command = Some(review_command(self.to_review.iter().map(PathBuf::as_path)));
                }
            }
            Err(error) => scene.failures.push(error.to_string()),
        }
        scene.sections.sort_by_key(|section| section.failures.is_empty());
    }

    /// Returns the section's anchor, if the frame gets one.
    pub(super) fn add_view(
        &mut self,
        outcome: &ViewOutcome,
        exhibits: &Exhibits<'_>,
    ) -> Result<Option<String>, Error> {
        let Some(scene) = self.scenes.last_mut() else { return Ok(None) };
        let unmet = exhibits.unmet.iter().map(|(_, failure)| failure);
        scene.shown_failures.extend(unmet.clone().cloned());
        let failures = Vec::from_iter(unmet.chain(&outcome.failures).cloned());
        let passed = failures.is_empty();
        if !scene.shown_views.insert(outcome.view.to_string()) && passed {
            return Ok(None);
        }
        let mut figures = Vec::new();
        if self.picture_bytes < MAX_PICTURE_BYTES / if passed { 2 } else { 1 } {
            // One more picture at a time, and its PNG as text.
            memory::ensure(Activity::Saving, 16 * exhibits.reference.size().area() as u64)?;
            figures = exhibits.figures(passed, self.gpu.is_some())?;
        }
        self.picture_bytes += figures.iter().map(Figure::bytes).sum::<usize>();
        let mut anchor = format!("{}-{}-{}", scene.slug, slug(&outcome.view), outcome.frame);
        let earlier = self.anchors.entry(anchor.clone()).or_default();
        anchor.push_str(&"_".repeat(*earlier));
        *earlier += 1;
        scene.sections.push(ReportSection {
            anchor: anchor.clone(),
            view: outcome.view.to_string(),
            frame: outcome.frame,
            size: exhibits.reference.size().to_string(),
            worth: worth(std::slice::from_ref(outcome)),
            failures,
            figures,
        });
        Ok(Some(anchor))
    }
}
