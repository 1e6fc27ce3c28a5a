//! wgpu's `custom` traits, over the reference. It is compiled once for each version of wgpu.
//!
//! Each object has a *twin* on a `noop` device, which gets every call first, with the program's own descriptor. So
//! errors are wgpu's own, and the reference is given only what wgpu has accepted. Work runs inside `submit`.
//! If an adapter is judged, `driver` then gives it the same work.
#![allow(unsafe_code, reason = "wgpu's traits have `unsafe fn`s")]

mod absent;
mod adapter;
mod bindings;
mod buffer;
mod bundle;
mod capabilities;
mod context;
mod cover;
mod device;
mod downlevel;
mod draws;
mod driver;
mod encoder;
mod faults;
mod format_features;
mod gpu;
mod mapping;
mod passes;
mod pipelines;
mod platforms;
mod queue;
mod stand_ins;
mod surface;
mod texture;
mod webgl;

use viewproof_reference::private as engine;

since_31! {
    mod replay;
    pub use self::cover::cover_pipeline;
    pub use self::driver::{measure_precision, profile_for};
    pub use self::replay::read_capture;
}
pub use self::faults::simulate;
pub use self::gpu::TestGpu;
use super::{SliceSize, convert, wgpu};
use crate::census::Counted;

/// An object of the test device, from `as_custom`.
#[track_caller]
fn ours<T>(found: Option<&T>) -> &T {
    found.expect("an object of another wgpu instance was given to the test device")
}

/// A twin, and what the reference holds for it. It holds nothing for an object that is invalid.
#[derive(Debug)]
struct Twinned<Twin, Own> {
    twin: Twin,
    own: Option<Own>,
    /// wgpu has no counter for a bundle.
    _counted: Option<Counted>,
}
