//! What is stored of one failure. The file is written last, so a folder that has one is whole.

use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::origin::Origin;
use crate::blame::Excerpt;

/// The name of the file, in the failure's own folder.
pub const RECORD: &str = "viewproof-failure.json";
/// Beside a snapshot's record, the file that the test would have approved.
pub const NEW_PICTURE: &str = "new.png";
/// Beside a snapshot's record, the file with which that was compared, if there was one.
pub const APPROVED_PICTURE: &str = "approved.png";

pub(super) const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;
/// A longer message is cut, so that its record is always within the limit.
pub(super) const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// What has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A picture or a sequence differs from its snapshot, or has none.
    Snapshot,
    /// `assert_same_picture!`
    Pictures,
    /// A renderer's contracts.
    Contract,
    /// A device's report.
    Finding,
    /// `simulate`
    Simulation,
}

/// Where a snapshot belongs. Its paths start at the workspace's root, and have `/` between their parts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotPlace {
    /// The folder of its files.
    pub folder: String,
    /// Its file names, less their endings.
    pub name: String,
    /// The test's file.
    pub source: String,
    /// What the test gave as its picture.
    pub expression: String,
}

/// One failure. It may come from another machine, so nothing in it is to be trusted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub(super) format: u32,
    /// What has failed.
    pub kind: Kind,
    /// The package and the test program.
    pub program: String,
    /// The test, and its snapshot if it is about one.
    pub title: String,
    /// As the test printed it.
    pub message: String,
    pub(super) shader_lines: Vec<Excerpt>,
    /// How to look further, in the folder that holds `viewproof-out`.
    pub(super) commands: Vec<String>,
    /// There is none unless it is about a snapshot inside the workspace.
    pub snapshot: Option<SnapshotPlace>,
    pub(super) origin: Origin,
}

/// Why a record cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The file cannot be.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is not what a test wrote.
    #[error("the record of a failure is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    /// It is past the limit.
    #[error("the record of a failure may have at most {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// It is a link, a pipe or a device.
    #[error("it is not a plain file")]
    NotAFile,
    /// It is of a later release.
    #[error("the record of a failure has format {0}, and this Viewproof reads format {FORMAT}")]
    OtherFormat(u32),
}

impl Record {
    /// Reads a [`RECORD`] file.
    pub fn read(path: &Path) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if !path.symlink_metadata()?.is_file() {
            return Err(RecordError::NotAFile);
        }
        let mut json = Vec::new();
        std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut json)?;
        if json.len() as u64 > MAX_BYTES {
            return Err(RecordError::TooLarge);
        }
        match serde_json::from_slice(&json)? {
            Versioned { format: FORMAT } => Ok(serde_json::from_slice(&json)?),
            Versioned { format } => Err(RecordError::OtherFormat(format)),
        }
    }

    /// Returns its program and its title, in one line.
    pub fn name(&self) -> String {
        format!("{} · {}", self.program, self.title)
    }

    /// Returns its message, and the lines of its shaders that have changed.
    pub fn details(&self) -> String {
        self.shader_lines.iter().fold(self.message.clone(), |text, excerpt| format!("{text}\n{excerpt}"))
    }
}
