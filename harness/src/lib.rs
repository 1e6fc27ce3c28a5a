//! Checks every frame of many views against a CPU reference rasterizer, with no tolerance in any test.
//!
//! | To | Use |
//! |---|---|
//! | Run your wgpu program with no driver | [`device::TestGpu`] |
//! | Judge your own renderer's frame | [`Judge`] |
//! | Keep a picture as a snapshot | [`assert_picture_snapshot!`] |
//! | Draw a scene file | [`Run`] |
//! | Hold wgpu to the reference over a scene | [`check`] |
//! | Break your own ring, queue, router or sorter | [`sim::kit`] |
//! | Record views as PNGs or video | [`record`] |
//! | Embed the multi-view core | [`engine`], with [`Reference`] or [`Gpu`] |
//! | Stream a voxel world to remote cameras | [`world`], on [`stream`] |
//!
//! What this reference does not show is for the command and the tests, and may change in any release.
//!
//! ```
//! use viewproof::model::{Material, Mesh, Model};
//! use viewproof::{Judge, Pose, Projection, Size, Still, glam::DAffine3};
//!
//! let triangle = Mesh::builder([[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]]).build()?;
//! let model = Model::from_mesh(triangle, Material::colored([1.0, 0.5, 0.0, 1.0]))?;
//! let still = Still::new(Size::new(64, 64)?, Pose::at([0.0, 0.0, 3.0]), Projection::default())
//!     .model("triangle", &model, DAffine3::IDENTITY);
//! let mut judge = Judge::new(&still)?;
//!
//! let from_your_renderer = judge.reference_picture()?;
//! judge.image(from_your_renderer.as_pixels())?.assert_passed();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
pub mod captures;
pub mod check;
mod error;
pub mod files;
#[doc(hidden)]
pub mod generated;
#[doc(hidden)]
pub mod inspect;
mod judge;
#[doc(hidden)]
pub mod page;
mod passes;
pub mod record;
#[doc(hidden)]
pub mod review;
mod run;
#[doc(hidden)]
pub mod snapshots;
#[doc(hidden)]
pub mod swapchain;
mod verify;
#[cfg(feature = "windows")]
#[doc(hidden)]
pub mod viewer;

pub use viewproof_core::*;
pub use viewproof_device::{self as device, Allowance};
pub use viewproof_gpu::{Gpu, OpenError, Textures, adapters, wgpu};
#[doc(hidden)]
pub use viewproof_gpu::{chosen_adapters, chosen_backends};
#[doc(hidden)]
pub use viewproof_reference::Rasterizer;
pub use viewproof_reference::{Reference, verdict};
pub use viewproof_scene::{self as scene, Scene};
pub use viewproof_sim as sim;
pub use viewproof_world as world;

pub use self::error::{Error, ErrorKind};
pub use self::judge::{ClipSpace, DepthRange, Judge, YAxis};
pub use self::run::{Run, SceneFrame, ViewFrame};
pub use self::verify::verify;

/// Asserts that a [`Picture`](output::Picture) has the pixels of the snapshot with this name.
///
/// It is [`device::assert_picture_snapshot!`], which says more.
#[macro_export]
macro_rules! assert_picture_snapshot {
    ($($arguments:tt)*) => { $crate::device::assert_picture_snapshot!($($arguments)*) };
}

/// Asserts that a sequence of [`Picture`](output::Picture)s has the pixels of the snapshot with this name.
///
/// It is [`device::assert_frames_snapshot!`], which says more.
#[macro_export]
macro_rules! assert_frames_snapshot {
    ($($arguments:tt)*) => { $crate::device::assert_frames_snapshot!($($arguments)*) };
}
