//! The captures that failing tests have left, each with an inspector.
//!
//! A test writes its capture after its snapshot, and again each time that it runs. So a capture is looked for whenever
//! the page asks, and its number stands for one writing of the file. An inspector's tab then never mixes two runs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use viewproof_core::private::lock;

use crate::captures;
use crate::inspect::{Inspector, Routes};
use crate::page::server::HttpReply;

const REPLACED: &str =
    "The test has run again, and this run's capture is gone. Open the inspector from the review page again.";

/// One writing of a capture's file.
#[derive(Clone, PartialEq, Eq)]
struct CaptureFile {
    path: PathBuf,
    length: u64,
    modified: SystemTime,
}

impl CaptureFile {
    fn at(path: PathBuf) -> Option<Self> {
        let file = std::fs::metadata(&path).ok().filter(std::fs::Metadata::is_file)?;
        Some(Self { path, length: file.len(), modified: file.modified().ok()? })
    }

    fn is_replaced(&self) -> bool {
        Self::at(self.path.clone()).as_ref() != Some(self)
    }
}

#[derive(Default)]
pub(super) struct Inspectors {
    /// By their numbers.
    files: Mutex<Vec<CaptureFile>>,
    /// The last one that was opened, with its number.
    opened: Mutex<Option<(usize, Arc<Routes>)>>,
}

impl Inspectors {
    /// The number of the capture that is now at the first of these paths to have one.
    pub fn number_of(&self, paths: Vec<PathBuf>) -> Option<usize> {
        let file = paths.into_iter().find_map(CaptureFile::at)?;
        let mut files = lock(&self.files);
        if !files.contains(&file) {
            files.push(file.clone());
        }
        files.iter().position(|known| *known == file)
    }

    fn file(&self, number: usize) -> Result<CaptureFile, HttpReply> {
        lock(&self.files).get(number).cloned().ok_or_else(|| HttpReply::text(404, "there is no such capture"))
    }

    pub fn is_replaced(&self, number: usize) -> Result<bool, HttpReply> {
        Ok(self.file(number)?.is_replaced())
    }

    pub fn routes(&self, number: usize) -> Result<Arc<Routes>, HttpReply> {
        let mut opened = lock(&self.opened);
        if let Some((_, routes)) = opened.as_ref().filter(|(kept, _)| *kept == number) {
            return Ok(routes.clone());
        }
        let file = self.file(number)?;
        let capture = captures::open(&file.path);
        // This is asked after the read, so that a test that ends meanwhile cannot slip its capture in.
        if file.is_replaced() {
            return Err(HttpReply::text(409, REPLACED));
        }
        let title = file.path.file_name().unwrap_or_default().to_string_lossy();
        let routes = Arc::new(Routes::new(Inspector::new(capture?)?, &title));
        *opened = Some((number, routes.clone()));
        Ok(routes)
    }
}
