//! Where a dimension's blocks come from. A column is a pure function of that, so it is the same on any thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::IVec3;
use serde::{Deserialize, Serialize};
use viewproof_core::Fault;
use viewproof_core::stream::ChunkPos;

use crate::column::origin_of;
use crate::light::{REACH, light};
use crate::volume::BlockVolume;
use crate::{Block, Column, HEIGHT, SIDE, Terrain, Voxels, ensure, terrain};

const FARTHEST: i32 = 1 << 30;

/// A world's dimensions, by name.
pub type Dimensions = BTreeMap<Arc<str>, Dimension>;

/// A box of one block, or of air.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "([i32; 3], [i32; 3], Option<Block>)")]
pub struct Fill([i32; 3], [i32; 3], Option<Block>);

impl TryFrom<([i32; 3], [i32; 3], Option<Block>)> for Fill {
    type Error = Fault;
    fn try_from((from, to, block): ([i32; 3], [i32; 3], Option<Block>)) -> Result<Self, Fault> {
        Self::new(from.into(), to.into(), block)
    }
}

impl Fill {
    /// Between two opposite corners, both included.
    pub fn new(from: IVec3, to: IVec3, block: Option<Block>) -> Result<Self, Fault> {
        let min = from.min(to);
        let max = from.max(to);
        ensure!(min.y >= 0 && max.y < HEIGHT, "a block's height must be from 0 to {}", HEIGHT - 1);
        ensure!(
            min.min_element() >= -FARTHEST && max.max_element() <= FARTHEST,
            "a block must be within {FARTHEST} of the origin"
        );
        ensure!(
            min == max || block.is_none_or(|block| block.layer().is_some()),
            "banners are placed one at a time"
        );
        Ok(Self(min.into(), max.into(), block))
    }

    /// The first and the last chunk whose blocks or light it can change.
    pub(crate) fn reach(&self) -> [ChunkPos; 2] {
        [(self.0, -REACH), (self.1, REACH)].map(|([x, _, z], more)| ChunkPos {
            x: (x + more).div_euclid(SIDE),
            z: (z + more).div_euclid(SIDE),
        })
    }

    pub(crate) fn reaches(&self, ChunkPos { x, z }: ChunkPos) -> bool {
        let [first, last] = self.reach();
        (first.x..=last.x).contains(&x) && (first.z..=last.z).contains(&z)
    }
}

#[derive(Clone, Debug, Default)]
enum BlockSource {
    #[default]
    Empty,
    Voxels(Arc<Voxels>),
    Generated(Terrain, u64),
}

/// An endless space of blocks. The default is empty.
#[derive(Clone, Debug, Default)]
pub struct Dimension {
    source: BlockSource,
    fills: Arc<[Fill]>,
}

impl Dimension {
    /// The dimension that a world has if it names none.
    pub const DEFAULT_NAME: &str = "overworld";

    /// Land from a seed.
    pub fn generated(terrain: Terrain, seed: u64) -> Self {
        Self { source: BlockSource::Generated(terrain, seed), ..Self::default() }
    }

    /// These voxels, with air around them. Any below height 0 are left out.
    pub fn of_voxels(voxels: Arc<Voxels>) -> Result<Self, Fault> {
        ensure!(
            voxels.top() <= HEIGHT,
            "the voxels are {} high, and a world's limit is {HEIGHT}",
            voxels.top()
        );
        Ok(Self { source: BlockSource::Voxels(voxels), ..Self::default() })
    }

    /// Fills these boxes, in order.
    #[must_use]
    pub fn with_fills(self, fills: impl IntoIterator<Item = Fill>) -> Self {
        Self { fills: self.fills.iter().copied().chain(fills).collect(), ..self }
    }

    /// Builds and lights one chunk.
    pub fn column(&self, position: ChunkPos) -> Column {
        self.column_with(position, [])
    }

    pub(crate) fn column_with<'a>(
        &'a self,
        position: ChunkPos,
        edits: impl IntoIterator<Item = &'a Fill>,
    ) -> Column {
        let fills: Vec<&Fill> =
            self.fills.iter().chain(edits).filter(|fill| fill.reaches(position)).collect();
        let min = origin_of(position) - IVec3::new(REACH, 0, REACH);
        let side = SIDE + 2 * REACH;
        let source_top = match &self.source {
            BlockSource::Empty => 0,
            BlockSource::Voxels(voxels) => {
                voxels.top_between(min, min + IVec3::new(side - 1, HEIGHT, side - 1))
            }
            BlockSource::Generated(..) => terrain::TOP,
        };
        let top =
            fills.iter().filter(|fill| fill.2.is_some()).map(|fill| fill.1[1] + 1).fold(source_top, i32::max);
        // The air just above the top block has light too.
        let mut volume = BlockVolume::of_air(min, IVec3::new(side, (top / SIDE + 1) * SIDE, side));
        match &self.source {
            BlockSource::Empty => {}
            BlockSource::Voxels(voxels) => voxels.paste_into(&mut volume),
            BlockSource::Generated(terrain, seed) => terrain::generate(*terrain, *seed, &mut volume),
        }
        for &Fill(from, to, block) in fills {
            let number = volume.number_of(block);
            volume.fill(from.into(), to.into(), number);
        }
        light(&mut volume);
        Column::cut_from(&volume, position, matches!(self.source, BlockSource::Generated(..)))
    }
}
