//! Decides what each frame does, for many views of one world.
//!
//! The core does no I/O: it has no clock, thread, file or GPU type. An [`Engine`](engine::Engine) turns models,
//! cameras and subscribers into a [`FramePlan`](plan::FramePlan), which a [`Backend`](backend::Backend) executes.
//!
//! The engine is made of parts that also work alone, with types of your own:
//!
//! | Part | Decides |
//! |---|---|
//! | [`camera`], [`extraction`] | Where each view looks from |
//! | [`viewports`] | Which views draw, and in what order |
//! | [`scheduler`] | Which instances are animated and drawn |
//! | [`mounts`] | When a model's resources are made and released |
//! | [`upload`] | Which buffer takes this frame's data, and which bytes |
//! | [`output`] | Who gets each finished frame |
//! | [`buffers`] | Which intermediate buffers a view has, and when they are rebuilt |
//! | [`shaders`] | When a program is rebuilt, and with which values |
//! | [`stream`] | Which chunks and entities each remote camera gets |

pub mod backend;
mod content;
pub mod engine;
mod fault;
mod ids;
mod instances;
mod math;
pub mod model;
pub mod output;
pub mod plan;
#[doc(hidden)]
pub mod private;
pub mod shaders;
pub mod stream;
pub mod upload;
mod view;

/// Headsets. No OpenXR runtime is bound: implement [`XrInterface`](xr::XrInterface) over your own, or use the
/// [`SimulatedHeadset`](xr::SimulatedHeadset).
pub mod xr {
    pub use crate::engine::headset::{Mirror, SimulatedHeadset};
    pub use crate::view::xr::{EyeImages, XrInterface};
}

pub use glam;
pub use viewproof_base::srgb;

pub use self::content::canvas;
pub use self::content::fog::{Fluid, Fog, FogModel};
pub use self::content::outline::Outline;
pub use self::content::picking::Pick;
pub use self::content::shadows::{Cascade, SunShadows};
pub use self::engine::still::{Still, StillPlan};
pub use self::fault::{Fault, Invalid};
pub use self::instances::{mounts, scheduler};
pub use self::math::projection::{Frustum, Projection, ViewMatrices};
pub use self::math::ray::Ray;
pub use self::math::size::{Rect, Size};
pub use self::math::space::{Bounds, Pose, Transform};
pub use self::view::scalars::CameraScalars;
pub use self::view::video_mode::VideoMode;
pub use self::view::{buffers, camera, extraction, viewports};
