//! Each part of the core against a model too plain to be wrong, with failures injected at every call.

mod cameras;
mod extraction;
mod fog;
mod machine;
mod mounts;
mod readback;
mod router;
mod scheduler;
mod stream;
mod typed_buffer;
mod upload_ring;
mod viewports;
