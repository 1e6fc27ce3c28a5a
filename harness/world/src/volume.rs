//! A box of unpacked voxels, in which columns are generated, lit and meshed.

use std::collections::HashMap;

use glam::IVec3;
use serde::{Deserialize, Serialize};

use crate::block::{Block, FULL_LIGHT};

/// A block's number in a palette, above its sky light and its block light. Number 0 is air.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cell(u32);

#[derive(Clone, Copy)]
pub(crate) enum LightLevels {
    Sky = 4,
    Block = 0,
}

impl Cell {
    pub const OPEN_AIR: Self = Self((FULL_LIGHT as u32) << LightLevels::Sky as u32);

    pub fn number(self) -> usize {
        self.0 as usize >> 8
    }

    pub fn with_number(self, number: usize) -> Self {
        Self((number as u32) << 8 | self.0 & 0xff)
    }

    pub fn light(self, light: LightLevels) -> u8 {
        self.0 as u8 >> light as u8 & FULL_LIGHT
    }

    pub fn set_light(&mut self, light: LightLevels, level: u8) {
        self.0 = self.0 & !(u32::from(FULL_LIGHT) << light as u32) | u32::from(level) << light as u32;
    }
}

pub(crate) struct BlockVolume {
    pub min: IVec3,
    pub size: IVec3,
    pub palette: Vec<Option<Block>>,
    numbers: HashMap<Block, usize>,
    /// Y runs fastest, so each pillar is a slice.
    pub cells: Vec<Cell>,
    /// For each pillar, a height above which nothing was ever filled, from `min`.
    pub tops: Vec<i32>,
}

impl BlockVolume {
    pub fn of_air(min: IVec3, size: IVec3) -> Self {
        let pillars = (size.x * size.z) as usize;
        let cells = vec![Cell::OPEN_AIR; pillars * size.y as usize];
        let tops = vec![0; pillars];
        Self { min, size, palette: vec![None], numbers: HashMap::new(), cells, tops }
    }

    /// Its last position.
    pub fn max(&self) -> IVec3 {
        self.min + self.size - 1
    }

    pub fn number_of(&mut self, block: Option<Block>) -> usize {
        let Some(block) = block else { return 0 };
        *self.numbers.entry(block).or_insert_with(|| {
            self.palette.push(Some(block));
            self.palette.len() - 1
        })
    }

    /// How far apart two cells lie whose positions differ by `step`.
    pub fn stride(&self, step: IVec3) -> isize {
        ((step.x * self.size.z + step.z) * self.size.y + step.y) as isize
    }

    /// The position must be inside.
    pub fn index(&self, position: IVec3) -> usize {
        self.stride(position - self.min) as usize
    }

    pub fn contains(&self, position: IVec3) -> bool {
        position.cmpge(self.min).all() && position.cmple(self.max()).all()
    }

    /// Fills whatever lies inside of the box between two positions, both included.
    pub fn fill(&mut self, from: IVec3, to: IVec3, number: usize) {
        let from = from.max(self.min);
        let to = to.min(self.max());
        if from.cmpgt(to).any() {
            return;
        }
        for x in from.x..=to.x {
            for z in from.z..=to.z {
                let start = self.index(IVec3::new(x, from.y, z));
                self.cells[start..=start + (to.y - from.y) as usize].fill(Cell::OPEN_AIR.with_number(number));
                let top = &mut self.tops[((x - self.min.x) * self.size.z + z - self.min.z) as usize];
                *top = (*top).max(to.y - self.min.y + 1);
            }
        }
    }
}
