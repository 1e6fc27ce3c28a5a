//! The two errors that every part shares.

use std::fmt::Display;
use std::sync::Arc;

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

/// An argument that makes no sense. The call that returned it changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(crate) String);

/// Returns [`Invalid`], with a formatted message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Invalid(format!($($message)+)).into());
        }
    };
}
pub(crate) use require;
