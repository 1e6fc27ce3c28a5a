//! Sky light, which falls straight down undimmed, and block light. Both spread a level dimmer with each step.

use std::collections::VecDeque;

use glam::IVec3;

use crate::block::{Block, FULL_LIGHT};
use crate::volume::{BlockVolume, LightLevels};

/// How far light carries. A cell this far inside a volume is lit just as in an endless world.
pub(crate) const REACH: i32 = FULL_LIGHT as i32 - 1;

const STEPS: [IVec3; 6] = [IVec3::X, IVec3::NEG_X, IVec3::Z, IVec3::NEG_Z, IVec3::Y, IVec3::NEG_Y];

pub(crate) fn light(volume: &mut BlockVolume) {
    let opacities: Vec<u8> = volume.palette.iter().map(|block| block.map_or(0, Block::opacity)).collect();
    let glows: Vec<bool> = volume.palette.iter().map(|block| block.is_some_and(Block::glows)).collect();
    let mut shaded = Vec::new();
    let mut lamps = VecDeque::new();
    let pillars = volume.cells.chunks_exact_mut(volume.size.y as usize).zip(&volume.tops);
    for (index, (pillar, &top)) in (0..).zip(pillars) {
        let foot = volume.min + IVec3::new(index / volume.size.z, 0, index % volume.size.z);
        let mut sky = FULL_LIGHT;
        for (y, cell) in pillar[..top as usize].iter_mut().enumerate().rev() {
            let opacity = opacities[cell.number()];
            sky = sky.saturating_sub(opacity.max(u8::from(sky < FULL_LIGHT)));
            cell.set_light(LightLevels::Sky, sky);
            if glows[cell.number()] {
                cell.set_light(LightLevels::Block, FULL_LIGHT);
                lamps.push_back(foot + y as i32 * IVec3::Y);
            } else if opacity < FULL_LIGHT && sky + 1 < FULL_LIGHT {
                shaded.push(foot + y as i32 * IVec3::Y);
            }
        }
    }
    // Sky light has to spread only from beside a cell that the fall left dimmer.
    let sky = |position: IVec3| volume.cells[volume.index(position)].light(LightLevels::Sky);
    let beside = shaded.iter().flat_map(|&dim| STEPS[..4].iter().map(move |&step| (dim, dim + step)));
    let brighter = beside.filter(|&(dim, other)| volume.contains(other) && sky(other) > sky(dim) + 1);
    let sources = brighter.map(|(_, other)| other).collect();
    spread(volume, LightLevels::Sky, sources, &opacities);
    spread(volume, LightLevels::Block, lamps, &opacities);
}

fn spread(volume: &mut BlockVolume, light: LightLevels, mut sources: VecDeque<IVec3>, opacities: &[u8]) {
    while let Some(source) = sources.pop_front() {
        let level = volume.cells[volume.index(source)].light(light);
        for next in STEPS.map(|step| source + step) {
            if !volume.contains(next) {
                continue;
            }
            let index = volume.index(next);
            let cell = &mut volume.cells[index];
            let arriving = level.saturating_sub(opacities[cell.number()].max(1));
            if arriving > cell.light(light) {
                cell.set_light(light, arriving);
                sources.push_back(next);
            }
        }
    }
}
