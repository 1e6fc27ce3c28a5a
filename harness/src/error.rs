//! Why something could not be done. A check that runs and fails is no error.

use std::fmt::Display;
use std::path::Path;

use viewproof_core::Invalid;
use viewproof_core::backend::BackendError;
use viewproof_core::engine::EngineError;
use viewproof_core::memory::Shortage;
use viewproof_gpu::OpenError;
use viewproof_reference::verdict::JudgeError;
use viewproof_scene::SceneError;

/// Why something could not be done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input or an argument is wrong. The command exits with 2.
    #[error("{0}")]
    Input(String),
    /// The machine lacks something, its device failed, or a write did. The command exits with 3.
    #[error("{0}")]
    Machine(String),
}

impl Error {
    /// Something is wrong with the file at `path`.
    #[doc(hidden)]
    pub fn in_input(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// Names the input that was being worked on, unless the message starts with it.
    #[doc(hidden)]
    pub fn about(self, path: &Path) -> Self {
        let named = |message: String| match message.starts_with(&path.display().to_string()) {
            true => message,
            false => format!("{}: {message}", path.display()),
        };
        match self {
            Self::Input(message) => Self::Input(named(message)),
            Self::Machine(message) => Self::Machine(named(message)),
        }
    }

    pub(crate) fn writing(path: &Path, cause: impl Display) -> Self {
        Self::Machine(format!("could not write {}: {cause}", path.display()))
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident,)*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::$variant(error.to_string())
            }
        }
    )*};
}

conversions! {
    SceneError => Input,
    Invalid => Input,
    BackendError => Machine,
    OpenError => Machine,
    Shortage => Machine,
}

impl From<JudgeError> for Error {
    fn from(error: JudgeError) -> Self {
        match error {
            JudgeError::Plan(cause @ BackendError::Refused(_)) => cause.into(),
            _ => Self::Input(error.to_string()),
        }
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        let is_the_caller_s =
            matches!(error, EngineError::Invalid(_) | EngineError::Stale(_) | EngineError::Camera(_));
        if is_the_caller_s { Self::Input(error.to_string()) } else { Self::Machine(error.to_string()) }
    }
}
