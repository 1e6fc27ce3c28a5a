//! A chunk as it is stored and sent: run-length sections, a heightmap, light and block entities.

use glam::IVec3;
use serde::{Deserialize, Serialize};
use viewproof_core::Fault;
use viewproof_core::stream::ChunkPos;

use crate::block::{Block, BlockColor, Form};
use crate::volume::{BlockVolume, Cell, LightLevels};
use crate::{HEIGHT, SIDE, ensure};

const SECTION_CELLS: usize = (SIDE * SIDE * SIDE) as usize;
/// Nine palettes of this size still fit a cell's number.
const LARGEST_PALETTE: usize = 1 << 20;

/// 16³ cells as runs, with Y fastest and X slowest. One that is all open air has none.
type ColumnSection = Vec<(u16, Cell)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ColumnContents {
    palette: Vec<Option<Block>>,
    /// From the bottom up.
    sections: Vec<ColumnSection>,
    /// For each pillar, the height just above its highest block.
    heights: Vec<u16>,
    /// Each one's place in the column.
    banners: Vec<([u16; 3], BlockColor)>,
    /// Whether solid ground goes on below it, so that its underside is never drawn.
    is_grounded: bool,
}

/// One chunk, complete and lit. Positions are taken modulo 16 along X and Z.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ColumnContents")]
pub struct Column(ColumnContents);

impl TryFrom<ColumnContents> for Column {
    type Error = Fault;
    fn try_from(contents: ColumnContents) -> Result<Self, Fault> {
        let ColumnContents { palette, sections, heights, .. } = &contents;
        let is_whole = |section: &ColumnSection| {
            section.iter().map(|run| usize::from(run.0)).sum::<usize>() == SECTION_CELLS
        };
        let holds = (1..=LARGEST_PALETTE).contains(&palette.len())
            && sections.len() as i32 <= HEIGHT / SIDE + 1
            && sections.iter().all(|section| section.is_empty() || is_whole(section))
            && sections.iter().flatten().all(|(_, cell)| cell.number() < palette.len())
            && heights.len() as i32 == SIDE * SIDE
            && heights.iter().all(|&height| i32::from(height) <= HEIGHT);
        ensure!(holds, "a chunk is malformed");
        Ok(Self(contents))
    }
}

pub(crate) fn origin_of(position: ChunkPos) -> IVec3 {
    IVec3::new(position.x, 0, position.z) * SIDE
}

fn pillar_offsets() -> impl Iterator<Item = IVec3> {
    (0..SIDE * SIDE).map(|index| IVec3::new(index / SIDE, 0, index % SIDE))
}

impl Column {
    /// Packs one chunk of a lit volume, which starts at height 0 and is a whole number of sections high.
    pub(crate) fn cut_from(volume: &BlockVolume, position: ChunkPos, is_grounded: bool) -> Self {
        let pillars = pillar_offsets().map(|offset| {
            &volume.cells[volume.index(origin_of(position) + offset)..][..volume.size.y as usize]
        });
        let pillars: Vec<&[Cell]> = pillars.collect();
        let height =
            |pillar: &&[Cell]| pillar.iter().rposition(|cell| cell.number() != 0).map_or(0, |y| y as u16 + 1);
        let heights = pillars.iter().map(height).collect();
        let mut contents = ColumnContents {
            palette: vec![None],
            sections: Vec::new(),
            heights,
            banners: Vec::new(),
            is_grounded,
        };
        // Numbering blocks as they appear makes equal chunks equal, whatever lay around them.
        let mut numbers = vec![None; volume.palette.len()];
        for bottom in (0..volume.size.y as usize).step_by(SIDE as usize) {
            let mut section = ColumnSection::new();
            for (pillar, offset) in pillars.iter().zip(pillar_offsets()) {
                let mut y = bottom as u16;
                for run in pillar[bottom..][..SIDE as usize].chunk_by(Cell::eq) {
                    let length = run.len() as u16;
                    let old = run[0].number();
                    let number = match volume.palette[old] {
                        None => 0,
                        Some(Block(Form::Banner(color))) => {
                            contents.banners.extend(
                                (y..y + length).map(|y| ([offset.x as u16, y, offset.z as u16], color)),
                            );
                            0
                        }
                        block => *numbers[old].get_or_insert_with(|| {
                            contents.palette.push(block);
                            contents.palette.len() - 1
                        }),
                    };
                    match (section.last_mut(), run[0].with_number(number)) {
                        (Some((held, last)), cell) if *last == cell => *held += length,
                        (_, cell) => section.push((length, cell)),
                    }
                    y += length;
                }
            }
            contents.sections.push(if matches!(section[..], [(_, Cell::OPEN_AIR)]) {
                ColumnSection::new()
            } else {
                section[..].into()
            });
        }
        while contents.sections.pop_if(|section| section.is_empty()).is_some() {}
        Self(contents)
    }

    /// Unpacks whatever of it lies inside `volume`.
    pub(crate) fn paste_into(&self, volume: &mut BlockVolume, position: ChunkPos) {
        let numbers: Vec<usize> = self.0.palette.iter().map(|block| volume.number_of(*block)).collect();
        let origin = origin_of(position);
        let mut cells = Vec::with_capacity(SECTION_CELLS);
        for (bottom, section) in (0..=volume.max().y).step_by(SIDE as usize).zip(&self.0.sections) {
            cells.clear();
            for &(length, cell) in section {
                cells.extend(std::iter::repeat_n(cell.with_number(numbers[cell.number()]), length.into()));
            }
            let count = SIDE.min(volume.max().y + 1 - bottom) as usize;
            for (pillar, offset) in cells.chunks(SIDE as usize).zip(pillar_offsets()) {
                let foot = origin + offset + bottom * IVec3::Y;
                if volume.contains(foot) {
                    let start = volume.index(foot);
                    volume.cells[start..][..count].copy_from_slice(&pillar[..count]);
                }
            }
        }
        if self.0.is_grounded {
            let ground = volume.number_of(Some(Block::solid([0.0; 3])));
            volume.fill(origin - IVec3::Y, origin + IVec3::new(SIDE - 1, -1, SIDE - 1), ground);
        }
    }

    /// The height just above its highest block.
    pub fn top(&self) -> i32 {
        self.0.heights.iter().max().map_or(0, |&height| height.into())
    }

    /// The cube at a position, if there is one.
    pub fn block(&self, position: IVec3) -> Option<Block> {
        self.0.palette[self.cell(position).number()]
    }

    /// Sky light and block light, each from 0 to 15. Block light is kept only up to the highest block near by.
    pub fn light(&self, position: IVec3) -> [u8; 2] {
        [LightLevels::Sky, LightLevels::Block].map(|light| self.cell(position).light(light))
    }

    pub(crate) fn banners(&self) -> impl Iterator<Item = (IVec3, [f32; 4])> {
        self.0.banners.iter().map(|&(place, color)| (IVec3::from(place.map(i32::from)), color.into()))
    }

    fn cell(&self, position: IVec3) -> Cell {
        let section =
            usize::try_from(position.y.div_euclid(SIDE)).ok().and_then(|index| self.0.sections.get(index));
        let local = position & (SIDE - 1);
        let mut left = (local.x * SIDE + local.z) * SIDE + local.y;
        let run = section.into_iter().flatten().find(|(length, _)| {
            left -= i32::from(*length);
            left < 0
        });
        run.map_or(Cell::OPEN_AIR, |(_, cell)| *cell)
    }
}
