//! The two errors that every part shares.

use std::fmt::Display;
use std::sync::Arc;

/// A failure reported by the host's own code: a device, a factory or a callback.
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
