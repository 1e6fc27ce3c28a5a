//! What is wrong with an input, and where.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

/// Bad input. It prints as the file, the place in it, and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct SceneError {
    file: PathBuf,
    cause: String,
}

impl SceneError {
    /// The file that was being opened. The cause may name another, which that one refers to.
    pub fn file(&self) -> &Path {
        &self.file
    }
}

/// A cause on its way up, gathering the places that it lies in.
#[derive(Debug)]
pub(crate) struct Flaw(pub String);

impl<E: Display> From<E> for Flaw {
    fn from(cause: E) -> Self {
        Self(cause.to_string())
    }
}

impl Flaw {
    pub fn in_file(self, file: &Path) -> SceneError {
        SceneError { file: file.into(), cause: self.0 }
    }
}

pub(crate) type Result<T, E = Flaw> = std::result::Result<T, E>;

pub(crate) trait At<T> {
    fn at(self, place: fmt::Arguments<'_>) -> Result<T>;
}

impl<T, E: Into<Flaw>> At<T> for Result<T, E> {
    fn at(self, place: fmt::Arguments<'_>) -> Result<T> {
        self.map_err(|cause| Flaw(format!("{place}: {}", cause.into().0)))
    }
}

/// Returns a [`Flaw`], with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Flaw(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// Says that `wanted` is not among `known`, and names the nearest that is.
pub(crate) fn unknown<'a>(kind: &str, wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Flaw {
    let likeness =
        |name: &&str| strsim::normalized_damerau_levenshtein(&wanted.to_lowercase(), &name.to_lowercase());
    Flaw(match known.into_iter().min_by(|a, b| likeness(b).total_cmp(&likeness(a))) {
        Some(nearest) => {
            format!("unknown {kind} `{}`; did you mean `{}`?", wanted.escape_debug(), nearest.escape_debug())
        }
        None => format!("unknown {kind} `{}`; there are none", wanted.escape_debug()),
    })
}
