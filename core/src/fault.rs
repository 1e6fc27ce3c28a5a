//! The two errors that every part shares.

use std::fmt::Display;
use std::sync::Arc;

pub use viewproof_base::Invalid;
pub(crate) use viewproof_base::{invalid, require};

/// A failure that is known only by its message: of a device, a factory, a callback, a peer or some content.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(Arc<str>);

impl Fault {
    /// A fault that prints as `cause`.
    pub fn new(cause: impl Display) -> Self {
        Self(cause.to_string().into())
    }
}
