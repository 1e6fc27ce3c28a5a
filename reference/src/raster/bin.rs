//! Culls and clips triangles, and sorts the rest into the tiles that they touch.

use fearless_simd::Level;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::clip::{PLANES, Polygon, Screen, Volume};
use super::grid::{TILE, Tile, tile_count, tiles_across};
use super::project::{Projected, outcode};
use super::setup::{inverse_area, orient};
use super::{Edge, SUBPIXEL_BITS, Triangle, TriangleRun, VertexSource, doubled_area, pixel_box, subpixels};
use crate::number::{LANES, LaneSet, Lanes, Number, Wide, dispatch, each, set_lanes};

const MIN_TRIANGLES_PER_BATCH: usize = 2048;
/// Every tile visits every batch, so their number must not grow with the scene.
const MAX_BATCHES_PER_LIST: usize = 64;

/// For conservative binning: how far each corner may move, in pixels.
#[derive(Clone, Copy)]
pub(crate) struct Dilation {
    pub fixed: f32,
    /// A move in clip space grows on the screen with 1/w.
    pub per_inv_w: f32,
}

impl Dilation {
    /// At the triangle's nearest corner, in subpixels.
    #[inline(always)]
    fn most(&self, corners: [&Screen; 3]) -> i32 {
        let inv_w = corners[0][3].max(corners[1][3]).max(corners[2][3]);
        ((self.fixed + self.per_inv_w * inv_w).min(16384.0) * (1 << SUBPIXEL_BITS) as f32) as i32 + 1
    }
}

/// A triangle that may reach a pixel, with its corners running clockwise.
#[derive(Clone, Copy)]
struct Binned {
    /// Into its draw's vertices, or into the batch's if it was cut.
    corners: [u32; 3],
    inverse_area: f32,
    draw: u32,
    number: u32,
    back: bool,
    clipped: bool,
}

/// Some consecutive triangles of one list.
#[derive(Default)]
struct Batch {
    triangles: Vec<Binned>,
    /// The corners of triangles that were cut, each with where its vertex starts in `cut_vertices`.
    cut: Vec<(Screen, usize)>,
    cut_vertices: Vec<f32>,
    polygon: Polygon,
    /// Each tile that a triangle touches, with that triangle.
    touches: Vec<[u32; 2]>,
    /// The triangles of `touches`, by tile.
    sorted: Vec<u32>,
    /// Where each tile starts in `sorted`.
    starts: Vec<u32>,
}

/// A pass's triangles by list and tile, in drawing order. Its memory is reused from pass to pass.
#[derive(Default)]
pub(crate) struct Bins {
    projected: Projected,
    batches: Vec<Batch>,
    /// Where each list's batches start, and where the last ends.
    list_starts: Vec<usize>,
}

/// What binning one segment needs.
struct Binning<'a, G> {
    volume: Volume,
    draw: &'a G,
    draw_index: u32,
    screen: &'a [Screen],
    dilation: Option<Dilation>,
}

impl Bins {
    /// Each list is binned apart. With `dilations`, one for each draw, it keeps every triangle that could reach a pixel
    /// if its corners moved.
    pub fn fill<G: VertexSource>(
        &mut self,
        level: Level,
        (draws, lists): (&[G], &[Vec<TriangleRun<'_>>]),
        volume: Volume,
        dilations: Option<&[Dilation]>,
    ) {
        self.projected.fill(level, draws, volume);
        let mut shares = Vec::new();
        self.list_starts.clear();
        self.list_starts.push(0);
        for segments in lists {
            share_out(segments, &mut shares);
            self.list_starts.push(shares.len());
        }
        self.batches.resize_with(shares.len().max(self.batches.len()), Batch::default);
        self.batches.par_iter_mut().zip(shares).for_each(|(batch, segments)| {
            batch.clear();
            for segment in segments {
                let draw_index = segment.draw;
                let index = segment.draw as usize;
                let screen = self.projected.of_draw(draw_index);
                let dilation = dilations.map(|all| all[index]);
                let job = Binning { volume, draw: &draws[index], draw_index, screen, dilation };
                dispatch!(level, simd => batch.add_segment(simd, &job, segment));
            }
            batch.sort(tile_count(volume.size));
        });
    }

    pub fn is_empty(&self, list: usize, tile: &Tile) -> bool {
        self.list(list).iter().all(|batch| batch.in_tile(tile).is_empty())
    }

    /// Reverses the order in which each tile's triangles are visited.
    pub fn reverse(&mut self) {
        for &[start, end] in self.list_starts.array_windows() {
            let batches = &mut self.batches[start..end];
            batches.reverse();
            for batch in batches {
                for &[first, end] in batch.starts.array_windows() {
                    batch.sorted[first as usize..end as usize].reverse();
                }
            }
        }
    }

    /// Visits the triangles of one list that touch the tile, in drawing order.
    #[inline(always)]
    pub fn for_each<'a, G: VertexSource>(
        &'a self,
        draws: &'a [G],
        list: usize,
        tile: &Tile,
        mut visit: impl FnMut(&Triangle<'a, G>),
    ) {
        for batch in self.list(list) {
            for &index in batch.in_tile(tile) {
                let Binned { corners, inverse_area, draw, number, back, clipped } =
                    batch.triangles[index as usize];
                let geometry = &draws[draw as usize];
                let [a, b, c] = if clipped {
                    each!(i in 3 => {
                        let (screen, start) = &batch.cut[corners[i] as usize];
                        (screen, geometry.first_of(&batch.cut_vertices[*start..]))
                    })
                } else {
                    let screen = self.projected.of_draw(draw);
                    each!(i in 3 => (&screen[corners[i] as usize], geometry.vertex(corners[i])))
                };
                let corners = [*a.0, *b.0, *c.0];
                let vertices = [a.1, b.1, c.1];
                visit(&Triangle { corners, vertices, inverse_area, back, clipped, draw, number });
            }
        }
    }

    #[inline(always)]
    fn list(&self, list: usize) -> &[Batch] {
        &self.batches[self.list_starts[list]..self.list_starts[list + 1]]
    }
}

fn share_out<'a>(segments: &[TriangleRun<'a>], shares: &mut Vec<Vec<TriangleRun<'a>>>) {
    let total: usize = segments.iter().map(|segment| segment.count as usize).sum();
    let per_batch = total.div_ceil(MAX_BATCHES_PER_LIST).max(MIN_TRIANGLES_PER_BATCH) as u32;
    let mut room = 0;
    for mut rest in segments.iter().copied() {
        while rest.count > 0 {
            if room == 0 {
                shares.push(Vec::new());
                room = per_batch;
            }
            let taken;
            (taken, rest) = rest.split_at(rest.count.min(room));
            room -= taken.count;
            shares.last_mut().expect("a batch was started").push(taken);
        }
    }
}

/// The lanes that surely draw nothing, found without integers: most small triangles end here.
#[inline(always)]
fn surely_unseen<S: Simd>(job: &Binning<'_, impl VertexSource>, [a, b, c]: [[Wide<S>; 4]; 3]) -> LaneSet {
    let zero = a[0].constant(0.0);
    let size = [job.volume.size.width(), job.volume.size.height()];
    let margin = match job.dilation {
        Some(dilation) => {
            a[3].max(b[3]).max(c[3]).scale(dilation.per_inv_w).offset(dilation.fixed + 1.0 / 128.0)
        }
        None => zero,
    };
    let [no_column, no_row] = each!(axis in 2 => {
        let last = (a[axis].max(b[axis]).max(c[axis]) + margin).floor().min(zero.offset(size[axis] as f32 - 1.0));
        last.below((a[axis].min(b[axis]).min(c[axis]) - margin).max(zero))
    });
    let mut unseen = no_column | no_row;
    if job.draw.faces().culls_back && job.dilation.is_none() {
        // Rounding keeps order, so where the rounded products differ, the exact ones differ in the same way.
        let clockwise = (b[0] - a[0]) * (c[1] - a[1]);
        let counter = (b[1] - a[1]) * (c[0] - a[0]);
        unseen |= if job.draw.faces().front_is_clockwise {
            clockwise.below(counter)
        } else {
            counter.below(clockwise)
        };
    }
    (unseen & zero.below(a[3].min(b[3]).min(c[3]))).to_bitmask() as LaneSet
}

impl Batch {
    fn clear(&mut self) {
        self.triangles.clear();
        self.cut.clear();
        self.cut_vertices.clear();
        self.touches.clear();
    }

    #[inline(always)]
    fn in_tile(&self, tile: &Tile) -> &[u32] {
        &self.sorted[self.starts[tile.index] as usize..self.starts[tile.index + 1] as usize]
    }

    #[inline(always)]
    fn add_segment<S: Simd>(
        &mut self,
        simd: S,
        job: &Binning<'_, impl VertexSource>,
        segment: TriangleRun<'_>,
    ) {
        for first in (0..segment.count).step_by(LANES) {
            let count = (segment.count - first).min(LANES as u32);
            let numbers = each!(lane in 16 => segment.number(first + (lane as u32).min(count - 1)));
            let indices = each!(lane in 16 => job.draw.indices(numbers[lane]));
            let corners = each!(corner in 3 => Wide::gather(simd, each!(lane in 16 => job.screen[indices[lane][corner] as usize])));
            for lane in set_lanes(!surely_unseen(job, corners) & (LaneSet::MAX >> (LANES as u32 - count))) {
                let screen = each!(corner in 3 => &job.screen[indices[lane][corner] as usize]);
                if screen[0][3] > 0.0 && screen[1][3] > 0.0 && screen[2][3] > 0.0 {
                    self.add(job, numbers[lane], screen, indices[lane], false);
                } else if (outcode(screen[0]) & outcode(screen[1]) & outcode(screen[2])).trailing_zeros()
                    >= PLANES as u32
                {
                    self.add_clipped(job, numbers[lane], indices[lane]);
                }
            }
        }
    }

    #[inline(never)]
    fn add_clipped(&mut self, job: &Binning<'_, impl VertexSource>, number: u32, indices: [u32; 3]) {
        job.volume.clip(job.draw, indices, &mut self.polygon);
        let first = self.cut.len() as u32;
        for (screen, vertex) in self.polygon.corners() {
            self.cut.push((screen, self.cut_vertices.len()));
            self.cut_vertices.extend(&vertex[..job.draw.stride()]);
        }
        for last in first + 2..self.cut.len() as u32 {
            let indices = [first, last - 1, last];
            self.add(job, number, indices.map(|index| self.cut[index as usize].0).each_ref(), indices, true);
        }
    }

    #[inline(always)]
    fn add(
        &mut self,
        job: &Binning<'_, impl VertexSource>,
        number: u32,
        screen: [&Screen; 3],
        indices: [u32; 3],
        clipped: bool,
    ) {
        let points = each!(corner in 3 => subpixels(screen[corner]));
        let area = doubled_area(points);
        let (order, back) = orient(area, job.draw.faces());
        let clockwise = each!(corner in 3 => points[order[corner]]);
        let mut margin = 0;
        if area == 0 || (back && job.draw.faces().culls_back) {
            let Some(dilation) = job.dilation else { return };
            let perimeter: i64 = Edge::around(clockwise).iter().map(|edge| i64::from(edge.steepness())).sum();
            let moved = i64::from(dilation.most(screen));
            // Moving its corners can turn a thin triangle round, but cannot part two that are the same.
            if area.abs() > moved * (perimeter + 8 * moved) || (!clipped && has_two_alike(job.draw, indices))
            {
                return;
            }
        }
        if let Some(dilation) = job.dilation {
            margin = dilation.most(screen);
        }
        let pixels = pixel_box(points, margin);
        let size = [job.volume.size.width(), job.volume.size.height()];
        let [[left, right], [top, bottom]] =
            each!(axis in 2 => [pixels[axis][0].max(0), pixels[axis][1].min(size[axis] as i32 - 1)]);
        if left > right || top > bottom {
            return;
        }
        // Of the two triangles that a point is made into, this drops one.
        if left == right && top == bottom && job.dilation.is_none() {
            let [a, b, c] = Edge::around(clockwise);
            if a.inside(left, top) | b.inside(left, top) | c.inside(left, top) < 0 {
                return;
            }
        }
        let index = self.triangles.len() as u32;
        let across = tiles_across(job.volume.size) as u32;
        let corners = each!(corner in 3 => indices[order[corner]]);
        self.triangles.push(Binned {
            corners,
            inverse_area: inverse_area(area),
            draw: job.draw_index,
            number,
            back,
            clipped,
        });
        let [columns, rows] = each!(axis in 2 => {
            let [first, last] = each!(end in 2 => [[left, right], [top, bottom]][axis][end] as u32 / TILE[axis] as u32);
            first..last + 1
        });
        if columns.len() == 1 && rows.len() == 1 {
            return self.touches.push([rows.start * across + columns.start, index]);
        }
        let large = columns.len() > 1 && rows.len() > 1;
        let edges = Edge::around(clockwise);
        for row in rows {
            for column in columns.clone() {
                if !large || edges.iter().all(|edge| reaches_tile(*edge, [column as i32, row as i32], margin))
                {
                    self.touches.push([row * across + column, index]);
                }
            }
        }
    }

    /// A counting sort, which keeps drawing order within each tile.
    fn sort(&mut self, tiles: usize) {
        self.starts.clear();
        self.starts.resize(tiles + 2, 0);
        for [tile, _] in &self.touches {
            self.starts[*tile as usize + 2] += 1;
        }
        for tile in 2..tiles + 2 {
            self.starts[tile] += self.starts[tile - 1];
        }
        self.sorted.resize(self.touches.len(), 0);
        for &[tile, triangle] in &self.touches {
            let next = &mut self.starts[tile as usize + 1];
            self.sorted[*next as usize] = triangle;
            *next += 1;
        }
    }
}

fn has_two_alike(draw: &impl VertexSource, indices: [u32; 3]) -> bool {
    let [a, b, c] = indices.map(|index| draw.position_inputs(draw.vertex(index)));
    a == b || b == c || a == c
}

/// Whether the tile's most favoured pixel is within `margin` subpixels of the edge's inner side.
#[inline(always)]
fn reaches_tile(edge: Edge, tile: [i32; 2], margin: i32) -> bool {
    let best = each!(axis in 2 => (tile[axis] * TILE[axis] + if edge.slope[axis] > 0 { TILE[axis] - 1 } else { 0 }) << SUBPIXEL_BITS);
    edge.at(best) + i64::from(margin) * i64::from(edge.steepness()) >= 0
}
