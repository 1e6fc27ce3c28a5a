//! PNG sequences and video.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use viewproof_core::output::{Picture, Pixels};

use super::Sink;
use super::encoder::VideoEncoder;
use crate::{Error, files};

/// Writes `00001.png` and onwards into a folder, each whole or not at all.
#[derive(Debug)]
pub struct PngSequence {
    folder: PathBuf,
    last_saved: Option<u64>,
}

impl PngSequence {
    /// The folder is made with the first frame.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), last_saved: None }
    }
}

impl Sink for PngSequence {
    fn write(&mut self, frame: u64, pixels: Pixels<'_>) -> Result<(), Error> {
        files::write(&self.folder.join(format!("{frame:05}.png")), &files::png(&files::copy_of(&pixels)?)?)?;
        self.last_saved = Some(frame);
        Ok(())
    }

    fn last_saved(&self) -> Option<u64> {
        self.last_saved
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.last_saved.iter().map(|_| self.folder.clone()).collect()
    }
}

/// One stretch of frames of one size.
struct Segment {
    encoder: VideoEncoder,
    path: PathBuf,
    first_frame: u64,
    last: (u64, Arc<Picture>),
}

/// Writes H.264 in an MP4 file, through the `ffmpeg` on the `PATH`.
///
/// A frame that is missing repeats the one before it, so the video keeps the scene's time. A video has one size, so
/// a resize at frame 40 goes on from `door.mp4` in `door/00040.mp4`.
pub struct Video {
    path: PathBuf,
    fps: f64,
    timeout: Duration,
    segment: Option<Segment>,
    paths: Vec<PathBuf>,
    last_saved: Option<u64>,
}

impl Video {
    /// The encoder starts with the first frame.
    pub fn new(path: impl Into<PathBuf>, fps: f64) -> Self {
        Self {
            path: path.into(),
            fps,
            timeout: Duration::from_secs(15),
            segment: None,
            paths: Vec::new(),
            last_saved: None,
        }
    }

    /// How long the encoder may make no progress before it is given up. The default is 15 seconds.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn path_from(&self, frame: u64) -> PathBuf {
        match self.paths[..] {
            [] => self.path.clone(),
            _ => Path::with_extension(&self.path, "").join(format!("{frame:05}.mp4")),
        }
    }
}

impl Sink for Video {
    fn write(&mut self, frame: u64, pixels: Pixels<'_>) -> Result<(), Error> {
        let picture = Arc::new(files::copy_of(&pixels)?);
        if let Some(Segment { encoder, last: (last_frame, last_picture), .. }) = &mut self.segment {
            for _ in *last_frame + 1..frame {
                encoder.feed(last_picture)?;
            }
            if last_picture.size() == picture.size() {
                *last_frame = frame;
                *last_picture = picture;
                return encoder.feed(last_picture);
            }
            self.finish()?;
        }
        let path = self.path_from(frame);
        let encoder = VideoEncoder::start(&path, picture.size(), self.fps, self.timeout)?;
        let segment =
            self.segment.insert(Segment { encoder, path, first_frame: frame, last: (frame, picture) });
        segment.encoder.feed(&segment.last.1)
    }

    fn finish(&mut self) -> Result<(), Error> {
        let Some(Segment { mut encoder, path, first_frame, .. }) = self.segment.take() else { return Ok(()) };
        let finished = encoder.finish();
        if let Some(later_frames) = encoder.keep()?.checked_sub(1) {
            self.last_saved = Some(first_frame + later_frames);
            self.paths.push(path);
        }
        finished
    }

    fn last_saved(&self) -> Option<u64> {
        self.last_saved
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.paths.clone()
    }
}
