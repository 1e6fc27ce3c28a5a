//! Blocks, and the columns of sections that hold them.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use glam::IVec3;
use viewproof_core::Invalid;
use viewproof_core::engine::RenderDistance;
use viewproof_core::model::{Layer, Model, Node};

use crate::mesher::{Neighborhood, mesh_section};

pub(crate) const SIDE: i32 = RenderDistance::CHUNK_SIDE as i32;

/// A kind of voxel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// Linear, with straight alpha.
    pub color: [f32; 4],
    /// Only a diffuse block hides what is behind it.
    pub layer: Layer,
    /// Whether it shows its full colour, whatever the light.
    pub glows: bool,
}

impl Block {
    /// An opaque block.
    pub fn solid([r, g, b]: [f32; 3]) -> Self {
        Self { color: [r, g, b, 1.0], layer: Layer::Diffuse, glows: false }
    }

    /// A block in the alpha layer.
    pub fn glass(color: [f32; 4]) -> Self {
        Self { color, layer: Layer::Alpha, glows: false }
    }
}

/// Names a block in one world's palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(NonZeroU16);

/// A palette holds at most 65,535 blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the world's palette is full")]
pub struct PaletteFull;

/// A cube of 16 voxels a side.
#[derive(Clone, Debug)]
pub(crate) struct Section(Box<[Option<BlockId>; (SIDE * SIDE * SIDE) as usize]>);

impl Section {
    fn index(position: IVec3) -> usize {
        let local = position & (SIDE - 1);
        ((local.y * SIDE + local.z) * SIDE + local.x) as usize
    }

    pub fn get(&self, position: IVec3) -> Option<BlockId> {
        self.0[Self::index(position)]
    }
}

/// Voxels of one unit each. The one at a position fills the cube from there to one more in each axis.
#[derive(Clone, Debug, Default)]
pub struct World {
    palette: Vec<Block>,
    /// By x, z and then y, so that each column's sections are together.
    sections: BTreeMap<[i32; 3], Section>,
}

fn key(position: IVec3) -> [i32; 3] {
    [position.x, position.z, position.y].map(|coordinate| coordinate.div_euclid(SIDE))
}

impl World {
    /// Adds a kind of voxel to the palette.
    pub fn add_block(&mut self, block: Block) -> Result<BlockId, PaletteFull> {
        let number =
            u16::try_from(self.palette.len() + 1).ok().and_then(NonZeroU16::new).ok_or(PaletteFull)?;
        self.palette.push(block);
        Ok(BlockId(number))
    }

    /// Places a block, or with `None` removes one.
    pub fn set(&mut self, position: IVec3, block: Option<BlockId>) {
        let section = self.sections.entry(key(position)).or_insert_with(|| Section(Box::new([None; _])));
        section.0[Section::index(position)] = block;
    }

    /// How many sections of 16³ voxels it stores.
    pub fn section_count(&self) -> usize {
        self.sections.len()
    }

    /// Meshes every section. Mount the model as terrain, for render distance to apply.
    pub fn to_model(&self) -> Result<Model, Invalid> {
        let mut surfaces = Vec::new();
        for &[x, z, y] in self.sections.keys() {
            let origin = IVec3::new(x, y, z) * SIDE;
            surfaces.extend(mesh_section(
                &Neighborhood::around(origin, |at| self.sections.get(&key(at))),
                |id| self.block(id),
            )?);
        }
        Model::new(vec![Node::drawing(surfaces)], Vec::new())
    }

    /// `None` for an id of another world's.
    fn block(&self, id: BlockId) -> Option<&Block> {
        self.palette.get(usize::from(id.0.get()) - 1)
    }
}
