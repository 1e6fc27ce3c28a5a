//! A device with its queue and its error scopes.
//!
//! The scopes are the bridge's own, since it must raise some errors that wgpu's Rust types rule out.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorFilter {
    Validation,
    OutOfMemory,
    Internal,
}

#[derive(Serialize)]
pub struct GpuError {
    filter: ErrorFilter,
    message: String,
}

impl From<wgpu::Error> for GpuError {
    fn from(error: wgpu::Error) -> Self {
        let filter = match error {
            wgpu::Error::Validation { .. } => ErrorFilter::Validation,
            wgpu::Error::OutOfMemory { .. } => ErrorFilter::OutOfMemory,
            wgpu::Error::Internal { .. } => ErrorFilter::Internal,
        };
        Self { filter, message: error.to_string() }
    }
}

/// What all devices have raised since it was last taken.
#[derive(Default)]
pub struct ErrorLog {
    /// One invalid object makes a chain of errors, and only the first has the cause.
    pub first_message: Option<String>,
    /// Each has the id of its device.
    pub uncaptured: Vec<(u64, GpuError)>,
}

struct ErrorScope {
    filter: ErrorFilter,
    error: Option<GpuError>,
}

struct ErrorSink {
    device_id: u64,
    scopes: Mutex<Vec<ErrorScope>>,
    log: Arc<Mutex<ErrorLog>>,
}

impl ErrorSink {
    fn raise(&self, error: GpuError) {
        let mut log = self.log.lock().unwrap();
        log.first_message.get_or_insert_with(|| error.message.clone());
        let mut scopes = self.scopes.lock().unwrap();
        match scopes.iter_mut().rfind(|scope| scope.filter == error.filter) {
            Some(scope) => _ = scope.error.get_or_insert(error),
            None => log.uncaptured.push((self.device_id, error)),
        }
    }
}

#[derive(Clone)]
pub struct Device {
    pub inner: wgpu::Device,
    pub queue: wgpu::Queue,
    errors: Arc<ErrorSink>,
}

impl Device {
    pub fn new(id: u64, inner: wgpu::Device, queue: wgpu::Queue, log: Arc<Mutex<ErrorLog>>) -> Self {
        let errors = Arc::new(ErrorSink { device_id: id, scopes: Mutex::default(), log });
        let sink = errors.clone();
        inner.on_uncaptured_error(Arc::new(move |error| sink.raise(error.into())));
        Self { inner, queue, errors }
    }

    pub fn raise_validation_error(&self, message: String) {
        self.errors.raise(GpuError { filter: ErrorFilter::Validation, message });
    }

    pub fn push_error_scope(&self, filter: ErrorFilter) {
        self.errors.scopes.lock().unwrap().push(ErrorScope { filter, error: None });
    }

    pub fn pop_error_scope(&self) -> Result<Option<GpuError>, &'static str> {
        let scope = self.errors.scopes.lock().unwrap().pop().ok_or("there is no error scope")?;
        Ok(scope.error)
    }

    /// Waits for all submitted work, and runs the callbacks of maps.
    pub fn wait(&self) -> Result<(), wgpu::PollError> {
        self.inner.poll(wgpu::PollType::wait_indefinitely()).map(drop)
    }
}
