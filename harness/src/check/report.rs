//! One self-contained page with every failure, and a frame of each view that passed.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use base64::Engine;
use serde::Serialize;
use viewproof_core::memory::{self, Step};
use viewproof_core::output::Picture;

use super::{Judged, SceneOutcome, ViewOutcome, worth};
use crate::{Error, files};

/// Past this, sections have no pictures, so that a browser can still open the page. Passes stop at half.
const MOST_PICTURE_BYTES: usize = 96 << 20;
const DIFFERENCE_GAIN: u8 = 16;

#[derive(Serialize)]
struct Figure {
    caption: String,
    png_base64: String,
}

#[derive(Serialize)]
struct Section {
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
    #[serde(skip)]
    slug: String,
    #[serde(skip)]
    shown_views: HashSet<String>,
    passed: bool,
    frames_checked: usize,
    failures: Vec<String>,
    warnings: Vec<String>,
    sections: Vec<Section>,
}

/// What a [`Checker`](super::Checker) has seen.
#[derive(Serialize)]
pub struct Report {
    style: &'static str,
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

fn difference(a: &Picture, b: &Picture) -> Picture {
    Picture::from_fn(a.size(), |x, y| match (a.get(x, y), b.get(x, y)) {
        (Some(a), Some(b)) => [0, 1, 2, 3]
            .map(|c| if c == 3 { 255 } else { a[c].abs_diff(b[c]).saturating_mul(DIFFERENCE_GAIN) }),
        _ => [255; 4],
    })
}

impl Report {
    pub(super) fn new(gpu: Option<String>) -> Self {
        Self {
            style: include_str!("report.css"),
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
        memory::ensure(Step::Saving, 3 * self.picture_bytes as u64)?;
        // The name turns escaping on.
        let page = minijinja::Environment::new().render_named_str(
            "report.html",
            include_str!("report.html"),
            minijinja::value::Serde(self),
        );
        page.map_err(|cause| Error::Machine(format!("the report could not be made: {cause}")))
    }

    pub(super) fn begin_scene(&mut self, path: &Path) {
        let slug = slug(&path.file_stem().unwrap_or_default().to_string_lossy());
        self.scenes.push(ScenePart { path: path.display().to_string(), slug, ..ScenePart::default() });
    }

    pub(super) fn end_scene(&mut self, checked: &Result<SceneOutcome, Error>) {
        let Some(scene) = self.scenes.last_mut() else { return };
        match checked {
            Ok(outcome) => {
                (scene.passed, scene.frames_checked) = (outcome.passed(), outcome.views.len());
                (scene.failures, scene.warnings) =
                    (outcome.failures.clone(), outcome.warnings.iter().cloned().collect());
            }
            Err(error) => scene.failures.push(error.to_string()),
        }
        scene.sections.sort_by_key(|section| section.failures.is_empty());
    }

    /// Returns the section's anchor, if the frame gets one.
    pub(super) fn add_view(
        &mut self,
        outcome: &ViewOutcome,
        reference: &Picture,
        approved: Option<&Picture>,
        judged: &Judged,
    ) -> Result<Option<String>, Error> {
        let Some(scene) = self.scenes.last_mut() else { return Ok(None) };
        let passed = outcome.failures.is_empty();
        if !scene.shown_views.insert(outcome.view.to_string()) && passed {
            return Ok(None);
        }
        let mut figures = Vec::new();
        let mut add = |caption: &str, picture: &Picture| {
            figures.push(Figure {
                caption: caption.into(),
                png_base64: base64::engine::general_purpose::STANDARD.encode(files::png(picture)?),
            });
            Ok::<(), Error>(())
        };
        if self.picture_bytes < MOST_PICTURE_BYTES / if passed { 2 } else { 1 } {
            // One more picture at a time, and its PNG as text.
            memory::ensure(Step::Saving, 16 * reference.size().area() as u64)?;
            add("Reference", reference)?;
            if self.gpu.is_some() {
                add("GPU", &judged.picture)?;
                add(&format!("Difference ×{DIFFERENCE_GAIN}"), &difference(reference, &judged.picture))?;
                add("Verdict: wrong in red, loose in blue", &judged.verdict.map())?;
            }
            if let Some(approved) = approved {
                add("Approved snapshot", approved)?;
                add(&format!("Change from approved ×{DIFFERENCE_GAIN}"), &difference(reference, approved))?;
            }
        }
        self.picture_bytes += figures.iter().map(|figure| figure.png_base64.len()).sum::<usize>();
        let mut anchor = format!("{}-{}-{}", scene.slug, slug(&outcome.view), outcome.frame);
        let earlier = self.anchors.entry(anchor.clone()).or_default();
        anchor.push_str(&"_".repeat(*earlier));
        *earlier += 1;
        scene.sections.push(Section {
            anchor: anchor.clone(),
            view: outcome.view.to_string(),
            frame: outcome.frame,
            size: reference.size().to_string(),
            worth: worth(std::slice::from_ref(outcome)),
            failures: outcome.failures.clone(),
            figures,
        });
        Ok(Some(anchor))
    }
}
