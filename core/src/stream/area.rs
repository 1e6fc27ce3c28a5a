//! Which chunks a subscription covers.

use std::sync::Arc;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::engine::RenderDistance;
use crate::fault::{Invalid, require};

/// A column of 16×16 units, of any height.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChunkPos {
    /// In chunks, along X.
    pub x: i32,
    /// In chunks, along Z.
    pub z: i32,
}

impl ChunkPos {
    /// The chunk that holds a point.
    pub fn holding(point: DVec3) -> Self {
        let chunk = (point / f64::from(RenderDistance::CHUNK_SIDE)).floor();
        Self { x: chunk.x as i32, z: chunk.z as i32 }
    }

    /// The number of the square ring around `other` that it lies in.
    pub fn distance(self, other: Self) -> u32 {
        self.x.abs_diff(other.x).max(self.z.abs_diff(other.z))
    }

    /// This chunk and its eight neighbours, row by row along X. This one is at index 4.
    pub fn neighborhood(self) -> [Self; 9] {
        std::array::from_fn(|index| Self {
            x: self.x.saturating_add(index as i32 % 3 - 1),
            z: self.z.saturating_add(index as i32 / 3 - 1),
        })
    }
}

/// A chunk of one dimension.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChunkKey {
    /// Where it is.
    pub position: ChunkPos,
    /// The dimension's name.
    pub dimension: Arc<str>,
}

/// The chunks within a radius, and one more ring so that those can be meshed: (2r + 3)² in all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "(Arc<str>, ChunkPos, u32)")]
pub struct Area(Arc<str>, ChunkPos, u32);

impl TryFrom<(Arc<str>, ChunkPos, u32)> for Area {
    type Error = Invalid;
    fn try_from((dimension, center, radius): (Arc<str>, ChunkPos, u32)) -> Result<Self, Invalid> {
        Self::new(dimension, center, radius)
    }
}

impl Area {
    /// How far from the origin a centre may be, in chunks. Every block's position then fits 32 bits.
    pub const FARTHEST: u32 = 1 << 26;

    /// The radius is from 2 to 32.
    pub fn new(dimension: impl Into<Arc<str>>, center: ChunkPos, radius: u32) -> Result<Self, Invalid> {
        require!(center.distance(ChunkPos::default()) <= Self::FARTHEST, "{}", Self::too_far());
        Ok(Self(dimension.into(), center, RenderDistance::new(radius)?.chunks()))
    }

    /// Why no area can be centred past [`Area::FARTHEST`].
    pub(crate) fn too_far() -> String {
        let blocks = u64::from(Self::FARTHEST) * u64::from(RenderDistance::CHUNK_SIDE);
        format!("the camera is too far from the origin: the limit is {blocks} blocks")
    }

    /// The dimension's name.
    pub fn dimension(&self) -> &Arc<str> {
        &self.0
    }

    /// The middle chunk.
    pub fn center(&self) -> ChunkPos {
        self.1
    }

    /// How far it is drawn, in chunks.
    pub fn radius(&self) -> u32 {
        self.2
    }

    /// How many chunks it covers.
    pub fn chunk_count(&self) -> usize {
        (2 * self.radius() as usize + 3).pow(2)
    }

    /// Whether it covers the chunk at this position of its dimension.
    pub fn covers(&self, position: ChunkPos) -> bool {
        self.center().distance(position) <= self.radius() + 1
    }

    /// Whether the chunk is within the radius itself.
    pub fn shows(&self, position: ChunkPos) -> bool {
        self.center().distance(position) <= self.radius()
    }

    /// Its chunks, in rings from the centre outward.
    pub fn rings(&self) -> impl Iterator<Item = ChunkPos> + use<> {
        let ChunkPos { x, z } = self.center();
        let ring = |ring: i32| {
            (-ring..ring)
                .flat_map(move |along| [[along, -ring], [ring, along], [-along, ring], [-ring, -along]])
        };
        let offsets = [[0, 0]].into_iter().chain((1..=self.radius() as i32 + 1).flat_map(ring));
        offsets.map(move |[across, down]| ChunkPos { x: x + across, z: z + down })
    }

    pub(super) fn key(&self, position: ChunkPos) -> ChunkKey {
        ChunkKey { position, dimension: self.dimension().clone() }
    }
}
