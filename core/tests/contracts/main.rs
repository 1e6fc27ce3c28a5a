//! Each part of the core against a model too plain to be wrong, with failures injected at every call.

mod arguments;
mod buffers;
mod cameras;
mod extraction;
mod fog;
mod idle;
mod jitter;
mod machine;
mod models;
mod mounts;
mod picking;
mod planning;
mod plans;
mod readback;
mod router;
mod scheduler;
mod shaders;
mod stream;
mod typed_buffer;
mod upload_ring;
mod video_mode;
mod viewports;
