//! Says which pass is to blame when a picture differs from its snapshot.
//!
//! The device is deterministic, so a picture changes only if the program has changed a shader, some state, its calls or
//! its uploads. A snapshot keeps hashes of those for each pass, and a failure compares them.
//!
//! | Step | In |
//! |---|---|
//! | Hashing a pass's shaders, state and calls | `recipe.rs`, with `shader_text.rs` |
//! | Summing those over a device's whole life, by label | `ledger.rs` |
//! | Running the capture's window again, to hash what each pass read and wrote | `replay.rs` |
//! | Pairing the new passes with the approved ones | `pairing.rs`, and `format_1.rs` for older snapshots |
//! | Walking back from the picture to what changed first | `cause.rs` |
//! | Finding the pass and the bytes at which two pictures part, when both have a capture | `parting.rs` |
//! | Finding the lines of WGSL that have changed | `shader_lines.rs` |
//! | Pairing the passes of two captures' files, for the inspector | `two_captures.rs` |

mod cause;
mod format_1;
mod ledger;
mod pairing;
mod parting;
mod recipe;
mod replay;
mod shader_lines;
mod shader_text;
mod two_captures;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::cause::Cause;
pub(crate) use self::ledger::{Histories, Ledger};
pub(crate) use self::parting::{Recording, parting};
use self::recipe::{Part, Parts, RecipeDigest};
pub(crate) use self::shader_lines::{Excerpt, LineChange};
use self::shader_lines::{LineHashes, Source, line_hashes};
pub use self::shader_text::ShaderHashes;
pub use self::two_captures::{CapturePairing, PassPair, pair_captures};
use crate::capture::{Capture, CaptureError, FIRST_REVISION, REVISION, corrections_since};

const FORMAT: u32 = 2;

/// One variable of a pass's shaders, or its vertices, indices, indirect arguments or loaded attachments.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct InputDigest {
    contents: Part,
    /// The label of the first buffer or texture that it was.
    resource: String,
    /// The places, in order, of the window's passes whose results it held.
    writers: Vec<usize>,
    /// The labels of the passes before the window whose results it may have held.
    older_writers: Vec<String>,
}

/// One pass of the capture's window.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct PassDigest {
    label: String,
    /// Among the capture's passes, from 0.
    number: usize,
    recipe: RecipeDigest,
    inputs: BTreeMap<String, InputDigest>,
    /// A hash of all of the above, call by call, which tells another order of the same calls.
    sequence: u32,
    output: u32,
    /// The declarations that its shaders reach. A snapshot holds none of their text.
    #[serde(skip)]
    sources: Vec<Arc<Source>>,
}

/// All the passes with one label, since the device was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct HistoryDigest {
    label: String,
    recipe: RecipeDigest,
    /// By the label of each resource, the uploads that these passes were the first to read.
    uploads: Parts,
    /// The labels of the passes whose results they read.
    reads_from: Vec<String>,
}

/// What a snapshot keeps of the passes that its picture depends on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PassDigests {
    format: u32,
    /// The revision of the reference that drew the picture. Earlier snapshots have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    revision: Option<u32>,
    /// What the reference has corrected since it drew the approved picture, if that can have moved this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    corrections: Vec<String>,
    /// The name of the file that a failure leaves. It has no folder.
    pub capture: String,
    picture: InputDigest,
    passes: Vec<PassDigest>,
    /// Whether the device did any work before the window.
    has_older_work: bool,
    /// In the order in which they first ran.
    histories: Vec<HistoryDigest>,
    /// Of all the passes' shaders. Earlier snapshots have none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    lines: LineHashes,
    /// The passes in format 1. They are there if that was read, or is what they will be compared with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    format_1: Vec<format_1::PassDigest>,
}

/// What is known of the work that came before a capture.
#[derive(Debug, Default)]
pub(crate) struct Past {
    pub has_work: bool,
    /// For each of the capture's buffers, the labels of the passes that may have written its first contents.
    pub buffer_writers: Vec<Vec<String>>,
    /// The same for its textures.
    pub texture_writers: Vec<Vec<String>>,
    /// The address that each of its buffers had on the device.
    pub buffer_addresses: Vec<usize>,
    /// The same for its textures.
    pub texture_addresses: Vec<usize>,
}

impl PassDigests {
    /// Runs the capture's passes again, on the current rayon pool. With no capture it has only the histories.
    pub(crate) fn new(
        capture: Option<&Capture>,
        histories: &Histories,
        file: String,
        approved: Option<&Self>,
    ) -> Result<Self, CaptureError> {
        let mut digests = Self { format: FORMAT, capture: file, has_older_work: true, ..Self::default() };
        digests.revision = Some(REVISION);
        digests.corrections = corrections_since(approved.map_or(REVISION, Self::revision), capture);
        digests.histories = histories.digests();
        match capture {
            Some(capture) => {
                replay::add_passes(capture, &mut digests, approved.is_some_and(Self::is_format_1))?
            }
            None => digests.picture.older_writers = histories.picture_writers(),
        }
        digests.lines = line_hashes(digests.sources());
        Ok(digests)
    }

    fn revision(&self) -> u32 {
        self.revision.unwrap_or(FIRST_REVISION)
    }

    fn is_format_1(&self) -> bool {
        self.format == format_1::FORMAT
    }

    /// As a snapshot holds it.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    /// Returns nothing if it is damaged or of a later format. The pictures can still be compared.
    pub fn from_json(text: &str) -> Option<Self> {
        let is_whole = |digests: &Self| {
            let inputs =
                digests.passes.iter().flat_map(|pass| pass.inputs.values()).chain([&digests.picture]);
            digests.format == FORMAT
                && [0, digests.passes.len()].contains(&digests.format_1.len())
                && inputs.flat_map(|input| &input.writers).all(|&place| place < digests.passes.len())
        };
        serde_json::from_str(text).ok().filter(is_whole).or_else(|| format_1::read(text))
    }
}
