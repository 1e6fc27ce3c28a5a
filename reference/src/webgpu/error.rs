//! Why the reference could not do some work.

use serde::{Deserialize, Serialize};
use viewproof_base::memory::{Activity, Shortage};

/// Why the reference could not run a draw or a dispatch. Captures store it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ExecutionError {
    /// Of what sort it is.
    pub kind: ExecutionErrorKind,
    /// In the shader's source, from 1.
    pub line: Option<u32>,
    /// The cause, in words.
    pub message: String,
}

/// The sorts of [`ExecutionError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExecutionErrorKind {
    /// The reference does not know such work.
    Unsupported,
    /// The work is too large.
    Budget,
    /// The values of a pipeline's overrides make its shader invalid.
    InvalidOverrides,
}

impl ExecutionError {
    /// The work is of a kind that the reference does not know.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self { kind: ExecutionErrorKind::Unsupported, line: None, message: message.into() }
    }

    /// For work that passes a limit.
    pub fn over_budget(message: impl Into<String>) -> Self {
        Self { kind: ExecutionErrorKind::Budget, ..Self::unsupported(message) }
    }

    pub(crate) fn at(self, line: Option<u32>) -> Self {
        Self { line, ..self }
    }
}

impl From<Shortage> for ExecutionError {
    fn from(shortage: Shortage) -> Self {
        // A wgpu program has no views or effects, of which the other remedies speak.
        Self::over_budget(shortage.during(Activity::Executing).to_string())
    }
}
