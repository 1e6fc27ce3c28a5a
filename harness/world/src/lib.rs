//! Voxel worlds, and the mesher that turns them into models. There is no renderer here.
//!
//! ```
//! use viewproof_core::glam::IVec3;
//! use viewproof_world::{Block, World};
//!
//! let mut world = World::default();
//! let stone = world.add_block(Block::solid([0.4, 0.4, 0.4]))?;
//! world.set(IVec3::new(3, 0, -7), Some(stone));
//! let model = world.to_model()?;
//! assert_eq!(model.bounds(None, 0.0)?.unwrap().min.to_array(), [3.0, 0.0, -7.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod mesher;
mod voxels;

pub use self::voxels::{Block, BlockId, PaletteFull, World};
