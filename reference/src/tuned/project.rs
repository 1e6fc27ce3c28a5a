//! Transforms every vertex of a pass once.

use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;
use viewproof_core::model::Vertex;

use crate::clip::{PLANES, Screen, Volume, is_drawable, to_clip};
use crate::number::{Lanes, Number, each};
use crate::scene::Scene;
use crate::wide::{LANES, Wide};

const VERTICES_PER_TASK: usize = 4096;

/// The screen position of each vertex of each draw.
///
/// For a vertex that needs the clipper, 1/w is replaced by minus the bits of the planes that it is outside.
#[derive(Default)]
pub(crate) struct Projected {
    screen: Vec<Screen>,
    starts: Vec<usize>,
}

/// The planes that a vertex is outside, or 0.
#[inline(always)]
pub(crate) fn outcode(screen: &Screen) -> u32 {
    (-screen[3]) as u32
}

impl Projected {
    #[inline(always)]
    pub fn of_draw(&self, draw: u32) -> &[Screen] {
        &self.screen[self.starts[draw as usize]..]
    }

    pub fn fill(&mut self, level: Level, scene: &Scene<'_>, volume: Volume) {
        self.starts.clear();
        let mut total = 0;
        for draw in &scene.draws {
            self.starts.push(total);
            total += draw.vertices.len().next_multiple_of(LANES);
        }
        self.screen.resize(total.max(self.screen.len()), [0.0; 4]);
        let mut rest = &mut self.screen[..];
        let mut tasks = Vec::new();
        for draw in &scene.draws {
            for vertices in draw.vertices.chunks(VERTICES_PER_TASK) {
                let screen =
                    rest.split_off_mut(..vertices.len().next_multiple_of(LANES)).expect("room was made");
                tasks.push((&draw.record.clip_from_object, vertices, screen));
            }
        }
        tasks.into_par_iter().for_each(|(matrix, vertices, screen)| {
            dispatch!(level, simd => project(simd, volume, matrix, vertices, screen));
        });
    }
}

#[inline(always)]
fn project<S: Simd>(
    simd: S,
    volume: Volume,
    matrix: &[[f32; 4]; 4],
    vertices: &[Vertex],
    screen: &mut [Screen],
) {
    let vertices: &[[f32; 14]] = bytemuck::cast_slice(vertices);
    for (group, out) in vertices.chunks(LANES).zip(screen.as_chunks_mut().0) {
        let rows = each!(lane in 16 => each!(word in 4 => group[lane.min(group.len() - 1)][word]));
        let [x, y, z, _] = Wide::gather(simd, rows);
        let clip = to_clip(matrix, [x, y, z]);
        let (mut projected, zero) = (volume.project(clip), x.constant(0.0));
        let mut code = Wide::select(is_drawable(projected), zero, zero.offset(-((1 << PLANES) as f32)));
        for (plane, distance) in volume.distances(clip).into_iter().enumerate() {
            code = Wide::select(zero.at_most(distance), code, code.offset(-((1 << plane) as f32)));
        }
        projected[3] = Wide::select(code.below(zero), code, projected[3]);
        *out = Wide::scatter(projected);
    }
}
