//! Transforms every vertex of a pass once.

use fearless_simd::{Level, Simd};
use rayon::prelude::*;

use super::VertexSource;
use super::clip::{PLANES, Screen, Volume, is_drawable};
use crate::number::{LANES, Lanes, Number, Wide, dispatch, each};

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

    pub fn fill<G: VertexSource>(&mut self, level: Level, draws: &[G], volume: Volume) {
        let room = |draw: &G, floats: &[f32]| (floats.len() / draw.stride()).next_multiple_of(LANES);
        self.starts.clear();
        let mut total = 0;
        for draw in draws {
            self.starts.push(total);
            total += room(draw, draw.vertices());
        }
        self.screen.resize(total.max(self.screen.len()), [0.0; 4]);
        let mut rest = &mut self.screen[..];
        let mut tasks = Vec::new();
        for draw in draws {
            for floats in draw.vertices().chunks(VERTICES_PER_TASK * draw.stride()) {
                tasks.push((draw, floats, rest.split_off_mut(..room(draw, floats)).expect("room was made")));
            }
        }
        // Many small draws are no more work than one large one.
        let per_thread = (tasks.len() * VERTICES_PER_TASK / total.max(1)).max(1);
        tasks.into_par_iter().with_min_len(per_thread).for_each(|(draw, floats, screen)| {
            dispatch!(level, simd => project(simd, volume, draw, floats, screen));
        });
    }
}

#[inline(always)]
fn project<S: Simd>(
    simd: S,
    volume: Volume,
    draw: &impl VertexSource,
    floats: &[f32],
    screen: &mut [Screen],
) {
    let stride = draw.stride();
    for (group, out) in floats.chunks(LANES * stride).zip(screen.as_chunks_mut().0) {
        // Lanes past the end repeat the last vertex.
        let rows = each!(lane in 16 => {
            let start = &group[(lane * stride).min(group.len() - stride)..][..4];
            each!(float in 4 => start[float])
        });
        let clip = draw.clip_position(Wide::gather(simd, rows));
        let mut projected = volume.project(clip);
        let zero = clip[0].constant(0.0);
        let mut code = Wide::select(is_drawable(projected), zero, zero.offset(-((1 << PLANES) as f32)));
        for (plane, distance) in volume.distances(clip).into_iter().enumerate() {
            code = Wide::select(zero.at_most(distance), code, code.offset(-((1 << plane) as f32)));
        }
        projected[3] = Wide::select(code.below(zero), code, projected[3]);
        *out = Wide::scatter(projected);
    }
}
