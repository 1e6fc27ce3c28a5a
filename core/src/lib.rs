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
pub mod buffers;
pub mod camera;
pub mod canvas;
pub mod engine;
pub mod extraction;
mod fault;
mod fog;
#[doc(hidden)]
pub mod memory;
pub mod model;
pub mod mounts;
mod outline;
pub mod output;
mod picking;
pub mod plan;
mod projection;
mod reopening;
#[doc(hidden)]
pub mod rotation;
mod scalars;
pub mod scheduler;
pub mod shaders;
mod shadows;
mod size;
mod space;
pub mod srgb;
mod still;
pub mod stream;
pub mod upload;
mod video_mode;
pub mod viewports;
pub mod xr;

pub use glam;

pub use self::fault::{Fault, Invalid};
#[doc(hidden)]
pub use self::fault::{counted, in_plain_words};
pub use self::fog::{Fluid, Fog, FogModel};
pub use self::outline::Outline;
pub use self::picking::{Pick, Ray};
pub use self::projection::{Frustum, Projection, ViewMatrices};
pub use self::scalars::CameraScalars;
pub use self::shadows::{Cascade, SunShadows};
pub use self::size::{Rect, Size};
pub use self::space::{Bounds, Pose, Transform};
pub use self::still::{Still, StillPlan};
pub use self::video_mode::VideoMode;
