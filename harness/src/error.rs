//! Why something could not be done. A check that runs and fails is no error.

use std::fmt::Display;
use std::io;
use std::path::Path;

use viewproof_core::Invalid;
use viewproof_core::backend::BackendError;
use viewproof_core::engine::EngineError;
use viewproof_core::private::memory::Shortage;
use viewproof_device::CaptureError;
use viewproof_gpu::OpenError;
use viewproof_reference::private::ExecutionError;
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

/// What kind of thing went wrong, for a caller that acts on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An input or an argument is wrong.
    Input,
    /// No driver offers an adapter.
    NoAdapter,
    /// The device is gone. Another may work.
    DeviceLost,
    /// The device refused the work.
    DeviceRefused,
    /// The process cannot get the memory that a step needs.
    OutOfMemory,
    /// The system refused a write, or some other call. A full disk is [`io::ErrorKind::StorageFull`].
    Io(io::ErrorKind),
    /// Anything else about the machine.
    Other,
}

impl Error {
    /// Tells a lost device from a full disk, and so on.
    // The released variants hold only text, and a field more would break every match on them. So the kind is read from
    // the words that each cause puts there, and a test holds those to the causes' own types.
    pub fn kind(&self) -> ErrorKind {
        let Self::Machine(message) = self else { return ErrorKind::Input };
        let says = |words: &str| message.split(": ").any(|part| part.ends_with(words));
        let code =
            message.rsplit_once("(os error ").and_then(|(_, rest)| rest.split_once(')')?.0.parse().ok());
        match code {
            _ if says("the device was lost") => ErrorKind::DeviceLost,
            Some(code) => ErrorKind::Io(io::Error::from_raw_os_error(code).kind()),
            None if says("more memory, which this process cannot get") => ErrorKind::OutOfMemory,
            None if says("the device refused the work") => ErrorKind::DeviceRefused,
            None if says("no wgpu adapter was found") => ErrorKind::NoAdapter,
            None => ErrorKind::Other,
        }
    }

    /// Whether a write failed because its place is read-only.
    #[doc(hidden)]
    pub fn is_read_only(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::Io(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
        )
    }

    /// Something is wrong with the file at `path`.
    #[doc(hidden)]
    pub fn in_input(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// Names the input that was being worked on, unless the message starts with it.
    #[doc(hidden)]
    pub fn about(self, path: &Path) -> Self {
        let named = |message: String| {
            if message.starts_with(&path.display().to_string()) {
                message
            } else {
                format!("{}: {message}", path.display())
            }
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
    CaptureError => Input,
    ExecutionError => Input,
    BackendError => Machine,
    Shortage => Machine,
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::UnknownBackend(_) => Self::Input(error.to_string()),
            _ => Self::Machine(error.to_string()),
        }
    }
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

#[cfg(test)]
mod tests {
    use viewproof_core::Fault;
    use viewproof_core::private::memory::{self, Activity};

    use super::*;

    #[test]
    fn each_cause_has_its_kind_wherever_it_is_met() {
        let shortage = memory::ensure(Activity::Drawing, 1 << 60).expect_err("no machine has that much");
        let errors: [(Error, _); 6] = [
            (EngineError::Backend(BackendError::Lost(Fault::new("reset"))).into(), ErrorKind::DeviceLost),
            (BackendError::refused("too large").into(), ErrorKind::DeviceRefused),
            (BackendError::from(shortage).into(), ErrorKind::OutOfMemory),
            (OpenError::NoAdapter.into(), ErrorKind::NoAdapter),
            (EngineError::Stalled.into(), ErrorKind::Other),
            (EngineError::Stale("view").into(), ErrorKind::Input),
        ];
        for (error, kind) in errors {
            assert_eq!([error.kind(), error.about(Path::new("scene.toml")).kind()], [kind; 2]);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_write_gives_the_system_s_cause() {
        let full = Path::new("/dev/full");
        let error = Error::writing(full, std::fs::write(full, "x").expect_err("it is always full"));
        assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::StorageFull));
        let under_a_file = crate::files::write(&full.join("a/b"), b"x").expect_err("it is no folder");
        assert_eq!(under_a_file.kind(), ErrorKind::Io(io::ErrorKind::NotADirectory));
    }
}
