//! What a recording saved, and what it missed.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use crate::{Error, files};

const FORMAT: u32 = 1;

/// Why a frame that was drawn is not in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DropCause {
    /// The device was behind.
    RingFull,
    /// The sink was behind.
    QueueFull,
    /// The device was lost before the pixels came.
    DeviceLost,
    /// The copy from the device failed.
    ReadbackFailed,
    /// The sink stopped before it saved the frame.
    Unsaved,
}

/// One view's part of a recording.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordedView {
    /// The view's name.
    pub name: String,
    /// The files or folders that hold its frames.
    pub paths: Vec<PathBuf>,
    /// The frames that are saved, in order.
    pub frames: Vec<u64>,
    /// The others, in order.
    pub drops: Vec<(u64, DropCause)>,
    /// Why its sink stopped, with the view and its last good frame.
    pub error: Option<Error>,
}

impl RecordedView {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.into(), paths: Vec::new(), frames: Vec::new(), drops: Vec::new(), error: None }
    }

    /// The last frame that is saved.
    pub fn last_good_frame(&self) -> Option<u64> {
        self.frames.last().copied()
    }

    pub(super) fn settle(&mut self, last_saved: Option<u64>, paths: Vec<PathBuf>, result: Result<(), Error>) {
        self.drops.extend(
            self.frames
                .extract_if(.., |frame| Some(*frame) > last_saved)
                .map(|frame| (frame, DropCause::Unsaved)),
        );
        self.drops.sort_by_key(|(frame, _)| *frame);
        let saved = self
            .last_good_frame()
            .map_or("no frame was saved".into(), |frame| format!("the last good frame is {frame}"));
        self.error =
            result.err().map(|cause| Error::Machine(format!("view {:?}: {cause}; {saved}", self.name)));
        self.paths = paths;
    }
}

/// Each view's frames, times and drops.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Manifest {
    /// Frames in a second.
    pub fps: f64,
    /// In the order of their tracks.
    pub views: Vec<RecordedView>,
    /// The files of depths, ids and other planes that `viewproof render` wrote beside the colours.
    #[doc(hidden)]
    pub planes: Vec<PathBuf>,
}

impl Manifest {
    /// The first sink's error, if one stopped.
    pub fn check(&self) -> Result<(), Error> {
        self.views.iter().find_map(|view| view.error.clone()).map_or(Ok(()), Err)
    }

    /// Writes it as JSON, with paths relative to its folder.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let relative = |held: &PathBuf| {
            held.strip_prefix(path.parent().unwrap_or(path)).unwrap_or(held).display().to_string()
        };
        let views = self.views.iter().map(|view| {
            json!({
                "name": view.name,
                "paths": view.paths.iter().map(relative).collect::<Vec<_>>(),
                "frames": view.frames,
                "seconds": view.frames.iter().map(|frame| frame.saturating_sub(1) as f64 / self.fps).collect::<Vec<_>>(),
                "drops": view.drops.iter().map(|(frame, cause)| json!({ "frame": frame, "cause": cause })).collect::<Vec<_>>(),
                "error": view.error.as_ref().map(Error::to_string),
            })
        });
        let mut manifest = json!({ "format": FORMAT, "fps": self.fps, "views": views.collect::<Vec<_>>() });
        if !self.planes.is_empty() {
            manifest["planes"] = self.planes.iter().map(relative).collect();
        }
        files::write(path, format!("{manifest}\n").as_bytes())
    }
}
