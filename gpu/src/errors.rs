//! What can go wrong in wgpu, as errors and not panics.

use viewproof_core::backend::BackendError;
use wgpu::ErrorFilter;

/// Why no device could be opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// No driver offers an adapter.
    #[error("no wgpu adapter was found: install a GPU driver, or a software one such as Mesa's lavapipe")]
    NoAdapter,
    /// `WGPU_ADAPTER_NAME` matches none of the adapters.
    #[error("WGPU_ADAPTER_NAME is {wanted:?}, but the adapters are {found:?}")]
    NoSuchAdapter {
        /// The variable's value.
        wanted: String,
        /// The adapters' names.
        found: Vec<String>,
    },
    /// `WGPU_BACKEND` has this name, which is not one of wgpu's.
    #[error(
        "WGPU_BACKEND names {0:?}, which is no backend: write vulkan, metal, dx12 or gl, with commas between"
    )]
    UnknownBackend(String),
    /// The adapter would not give a device that can draw plans.
    #[error("the wgpu device could not be used: {0}")]
    Unusable(String),
}

/// Runs `work`, and returns the error that wgpu would otherwise panic with.
pub(crate) fn catching<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> Result<T, BackendError>,
) -> Result<T, BackendError> {
    // The last is reported first, since an object that a driver fails to make then causes validation errors too.
    let scopes = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
        .map(|filter| device.push_error_scope(filter));
    let result = work();
    let errors: Vec<_> =
        scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
    errors.first().map_or(result, |error| Err(BackendError::refused(error)))
}
