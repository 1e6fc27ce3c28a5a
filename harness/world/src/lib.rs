//! Voxel worlds, streamed to the views of an engine. There is no renderer here.
//!
//! A [`WorldServer`] builds the columns of its [`Dimension`]s as cameras ask for them. [`RemoteViews`] gives each
//! view a subscription over a [`Link`], in process or by [`tcp`], and meshes what arrives.
//!
//! ```
//! use viewproof_core::glam::IVec3;
//! use viewproof_core::stream::ChunkPos;
//! use viewproof_world::{Block, Dimension, Fill, Kind, Terrain};
//!
//! let lamp = IVec3::new(17, 90, 3);
//! let dimension = Dimension::generated(Terrain::Hills, 7).with_fills([Fill::new(lamp, lamp, Some(Kind::Lamp.into()))?]);
//! let column = dimension.column(ChunkPos { x: 0, z: 0 });
//! assert_eq!(column.light(IVec3::new(15, 90, 3)), [15, 13], "the sky, and a lamp in the next chunk");
//! # Ok::<(), viewproof_core::Fault>(())
//! ```

mod atlas;
mod base_pack;
mod block;
mod column;
mod dimension;
mod light;
mod link;
mod live;
mod mesher;
mod noise;
mod pack;
mod server;
pub mod tcp;
mod terrain;
mod views;
mod volume;
mod voxels;
mod workers;

pub use self::block::{Block, Kind};
pub use self::column::Column;
pub use self::dimension::{Dimension, Dimensions, Fill};
pub use self::link::{InProcess, Link};
pub use self::live::Edit;
pub use self::mesher::{Leaves, Quality};
pub use self::pack::Pack;
pub use self::server::{Reply, Request, WorldServer};
pub use self::terrain::Terrain;
pub use self::views::{RemoteViews, SharedStyle, ViewStyle};
pub use self::voxels::Voxels;
pub use self::workers::{Executor, Job, Workers};

/// The side of a section, in blocks.
const SIDE: i32 = viewproof_core::engine::RenderDistance::CHUNK_SIDE as i32;
/// A world's blocks lie from 0 up to this height.
const HEIGHT: i32 = 4096;

/// Returns a `Fault`, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(viewproof_core::Fault::new(format_args!($($message)+)));
        }
    };
}
use ensure;
