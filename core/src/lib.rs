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
//! | [`stream`] | Which chunks and entities each remote camera gets |

pub mod backend;
pub mod camera;
pub mod engine;
pub mod extraction;
mod fault;
mod fog;
pub mod model;
pub mod mounts;
pub mod output;
pub mod plan;
mod projection;
pub mod scheduler;
mod size;
mod space;
pub mod srgb;
mod still;
pub mod stream;
pub mod upload;
pub mod viewports;

pub use glam;

pub use self::fault::{Fault, Invalid};
pub use self::fog::{Fluid, Fog, FogModel};
pub use self::projection::{Frustum, Projection, ViewMatrices};
pub use self::size::{Rect, Size};
pub use self::space::{Bounds, Pose, Transform};
pub use self::still::{Still, StillPlan};
