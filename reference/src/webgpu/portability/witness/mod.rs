//! Runs a whole program on other conforming devices, each on memory of its own, and finds where one visibly parts.
//!
//! | Step | In |
//! |---|---|
//! | The devices, and the freedom that each one plays | `devices.rs` |
//! | A witness's own buffers and textures | `replicas.rs`, and `translation.rs` for the commands on them |
//! | Running one pass, dispatch or copy on each | `step.rs`, with `journal.rs` |
//! | What counts as a visible difference | `images.rs` and `words.rs` |
//! | The line at which two devices parted | `conclusion.rs`, with `cause.rs` and `probe.rs` |
//! | Reporting a difference once the program reads it | `parting.rs` |
//!
//! A difference is no finding by itself, since a list in another order may draw the same picture. It is kept with its cause
//! beside the memory that has it, and passes that cause on to what is made from it.

mod cause;
mod conclusion;
mod devices;
mod images;
mod journal;
mod parting;
mod probe;
mod replicas;
mod step;
mod translation;
mod words;

use std::sync::{Arc, Weak};

use self::cause::Causes;
use self::devices::Witness;
pub(crate) use self::journal::Journal;
pub use self::parting::UnreadImages;
pub(super) use self::probe::Probe;
pub(crate) use self::replicas::Witnessed;
pub(super) use self::replicas::written_by;
use crate::raster::Bins;
use crate::webgpu::finding::Finding;
use crate::webgpu::shader::Shader;

/// What one queue keeps for its witnesses. Their memory lies with the resources.
#[derive(Default)]
pub(crate) struct Witnesses {
    bins: [Bins; Witness::ALL.len()],
    causes: Causes,
    /// A shader that has not ended on a witness runs there as on the reference from then on.
    endless: Vec<(Witness, Weak<Shader>)>,
    /// Since they were last taken. Each names the pass of its cause.
    pub findings: Vec<Finding>,
    pub unread: Arc<UnreadImages>,
}
