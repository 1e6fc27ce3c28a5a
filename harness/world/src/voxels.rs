//! A fixed set of voxels, as a file holds them.

use std::collections::BTreeMap;

use glam::IVec3;
use viewproof_core::Invalid;
use viewproof_core::model::{Model, Node};

use crate::mesher::{Mesher, Style};
use crate::volume::BlockVolume;
use crate::{Block, SIDE};

/// Y runs fastest.
type Section = Box<[Option<u8>; (SIDE * SIDE * SIDE) as usize]>;

/// Voxels of one unit each. The one at a position fills the cube from there to one more in each axis.
#[derive(Clone, Debug)]
pub struct Voxels {
    palette: Vec<Block>,
    /// By x, z and then y, so that each column's sections are together.
    sections: BTreeMap<[i32; 3], Section>,
    top: i32,
}

fn key(position: IVec3) -> [i32; 3] {
    [position.x, position.z, position.y].map(|coordinate| coordinate.div_euclid(SIDE))
}

fn index(position: IVec3) -> usize {
    let local = position & (SIDE - 1);
    ((local.x * SIDE + local.z) * SIDE + local.y) as usize
}

impl Voxels {
    /// No voxels yet, and the blocks that they may be.
    pub fn new(palette: Vec<Block>) -> Self {
        Self { palette, sections: BTreeMap::new(), top: 0 }
    }

    /// Places the block with this index in the palette. One that the palette lacks is air.
    pub fn set(&mut self, position: IVec3, block: u8) {
        self.sections.entry(key(position)).or_insert_with(|| Box::new([None; _]))[index(position)] =
            Some(block);
        self.top = self.top.max(position.y.saturating_add(1));
    }

    /// How many sections of 16³ voxels it stores.
    #[doc(hidden)]
    pub fn section_count(&self) -> usize {
        self.sections.len()
    }

    /// Meshes all of it, as a model.
    pub fn to_model(&self) -> Result<Model, Invalid> {
        let mut surfaces = Vec::new();
        let style = Style::default();
        for &[x, z, y] in self.sections.keys() {
            let mut volume = BlockVolume::of_air(IVec3::new(x, y, z) * SIDE - 1, IVec3::splat(SIDE + 2));
            self.paste_into(&mut volume);
            surfaces.extend(Mesher::of_inside(&volume, &style).finish()?);
        }
        Model::new(vec![Node::drawing(surfaces)], Vec::new())
    }

    pub(crate) fn top(&self) -> i32 {
        self.top
    }

    /// The height of the sections in the columns between two positions.
    pub(crate) fn top_between(&self, from: IVec3, to: IVec3) -> i32 {
        self.sections_between(from, to).map(|(origin, _)| origin.y + SIDE).max().unwrap_or(0).min(self.top)
    }

    pub(crate) fn paste_into(&self, volume: &mut BlockVolume) {
        let mut numbers = [None; 256];
        for (origin, section) in self.sections_between(volume.min, volume.max()) {
            let from = origin.max(volume.min);
            let to = (origin + SIDE - 1).min(volume.max());
            for mut at in (from.x..=to.x).flat_map(|x| (from.z..=to.z).map(move |z| IVec3::new(x, from.y, z)))
            {
                for run in section[index(at)..][..(to.y - from.y + 1) as usize].chunk_by(PartialEq::eq) {
                    let next = at + run.len() as i32 * IVec3::Y;
                    if let Some(block) = run[0].map(usize::from) {
                        let number = *numbers[block]
                            .get_or_insert_with(|| volume.number_of(self.palette.get(block).copied()));
                        volume.fill(at, next - IVec3::Y, number);
                    }
                    at = next;
                }
            }
        }
    }

    fn sections_between(&self, from: IVec3, to: IVec3) -> impl Iterator<Item = (IVec3, &Section)> {
        let from = key(from);
        let to = key(to);
        let columns = (from[0]..=to[0])
            .flat_map(move |x| (from[1]..=to[1]).map(move |z| [x, z, from[2]]..=[x, z, to[2]]));
        columns
            .flat_map(|column| self.sections.range(column))
            .map(|(&[x, z, y], section)| (IVec3::new(x, y, z) * SIDE, section))
    }
}
