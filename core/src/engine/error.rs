//! Why a call on an engine failed.

use crate::Invalid;
use crate::backend::BackendError;
use crate::camera::CameraError;
use crate::mounts::MountError;
use crate::output::RouterClosed;

/// Why a call on an [`Engine`](super::Engine) failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    /// An argument is wrong, and nothing changed.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The id names a view, a target, a window or an instance that is gone.
    #[error("that {0} no longer exists")]
    Stale(&'static str),
    /// A camera refused a control.
    #[error(transparent)]
    Camera(#[from] CameraError),
    /// A call on a mount failed.
    #[error(transparent)]
    Mount(#[from] MountError),
    /// A callback has closed the router.
    #[error(transparent)]
    Router(#[from] RouterClosed),
    /// The backend failed. Readbacks in flight ended as lost, and the next frame makes every resource anew.
    #[error(transparent)]
    Backend(#[from] BackendError),
    /// The engine had to wait for the backend, which said that nothing is in flight.
    #[error("the backend never finished work that it was given")]
    Stalled,
    /// The engine has shut down.
    #[error("the engine has shut down")]
    ShutDown,
}
