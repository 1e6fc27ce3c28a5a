//! The triangles of one tile, and for each sample those that may cover it, in drawing order.

use fearless_simd::Level;
use wgpu_types::PrimitiveTopology;

use super::interpreter::Range;
use super::render::Case;
use super::viewport::Unplaced;
use crate::number::{Lanes, dispatch, each, set_lanes};
use crate::precision::coverage::{CoverageBounds, for_each_piece};
use crate::precision::cuts::{Candidate, Cuts};
use crate::precision::fragment::FragmentSetup;
use crate::precision::profile::{DepthStorage, Quirk};
use crate::precision::seams::Member;
use crate::raster::{Alone, TILE, Tile, Triangle, VertexSource};
use crate::webgpu::render::draw::ShadedDraw;
use crate::webgpu::render::quads::sample_offset;
use crate::webgpu::resource::Encoding;

/// A sample that more fragments may reach is not judged.
pub(super) const MAX_FRAGMENTS: usize = 1024;

/// A triangle, or [one piece](crate::precision::cuts) of it.
pub(super) struct Surface<'a> {
    pub draw: &'a ShadedDraw,
    pub candidate: Candidate<'a, ShadedDraw>,
    pub coverage: CoverageBounds,
    pub setup: FragmentSetup<f32>,
    bias: Range,
    /// Before the viewport's range, if every device has the same all over it.
    exact_depth: Option<f32>,
}

/// One surface at one sample.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub surface: u32,
    /// Whether the surface's edges surely hold the sample.
    pub is_inside: bool,
    /// Whether nothing else could keep it from the sample.
    pub is_solid: bool,
    pub depth: Range,
    /// Its quad among those that are shaded.
    pub quad: Option<u32>,
}

#[derive(Default)]
pub(super) struct Fragments<'a> {
    pub surfaces: Vec<Surface<'a>>,
    /// By pixel of the tile, row by row, and then by sample.
    pub lists: Vec<Vec<Fragment>>,
    cuts: Cuts,
}

/// Two corners with the same come from one shader and one viewport, and have the same middle.
#[derive(PartialEq)]
pub(super) struct Corner<'a>(&'a [f32], u32, [[f32; 2]; 2]);

pub(super) fn list_of([x, y]: [i32; 2], samples: u32) -> usize {
    (y % TILE[1] * TILE[0] + x % TILE[0]) as usize * samples as usize
}

impl<'a> Surface<'a> {
    fn bias(
        case: &Case<'_>,
        draw: &ShadedDraw,
        triangle: &Triangle<'_, ShadedDraw>,
        coverage: &CoverageBounds,
    ) -> Range {
        let state = draw.pipeline.depth_stencil.as_ref().filter(|state| state.bias.is_enabled());
        let Some((bias, format)) = state.map(|state| state.bias).zip(case.depth_format()) else {
            return Range::exact(0.0);
        };
        let ([near, far], error) = (draw.depth_range, &coverage.error);
        // Vulkan lets the unit be twice a step. A float's depends on the deepest corner, before or after clipping.
        let deepest =
            triangle.corners.iter().map(|corner| (near + corner[2] * (far - near)).abs()).fold(0.0, f32::max);
        let unit = match format.codec.encoding {
            Encoding::Unorm => Range::new(1.0 / 65536.0, 2.0 / 65535.0),
            _ if format.is_depth_24() => Range::new(0.0, 2.0 / 16_777_215.0),
            _ if error.clipped => {
                let (bounds, sources) = (&case.bounds[triangle.draw as usize], draw.sources(triangle.number));
                let unclipped =
                    sources.map(|vertex| bounds.unclipped_depth(vertex)).into_iter().fold(1.0, f32::max);
                // Software drivers clip first.
                Range::new(0.0, 2.0 * f32::EPSILON * if case.profile.is_card { unclipped } else { 1.0 })
            }
            _ if error.cut => Range::new(0.0, 2.0 * f32::EPSILON * deepest),
            _ => Range::new(deepest * f32::EPSILON / 4.0, 2.0 * deepest * f32::EPSILON),
        };
        // At a depth of zero, NVIDIA's unit is the least normal float.
        let unit = Range::new(unit.low, unit.high.max(2.0 * f32::MIN_POSITIVE));
        let [across, down] = coverage.depth.slope.map(f32::abs);
        // The plane tilts as its corners move on the screen, and as their depths are rounded.
        let rounded =
            coverage.depth_at(each!(axis in 2 => triangle.corners[0][axis]), triangle.corners[0][3]);
        let tilt = error.slope_error * (across + down + (rounded.high - rounded.low) / error.edge_move(0.0));
        let slope = if error.sliver {
            Range::new(0.0, 1e6)
        } else {
            Range::around(across.max(down), tilt).max(Range::exact(0.0))
        };
        let whole = Range::exact(bias.constant as f32) * unit
            + Range::exact(bias.slope_scale * (far - near).abs()) * slope;
        match bias.clamp {
            ..0.0 => whole.max(Range::exact(bias.clamp)),
            0.0 => whole,
            _ => whole.min(Range::exact(bias.clamp)),
        }
    }

    /// From the rasterizer's depth to the viewport's, with no clamp.
    pub fn placed(&self, [low, high]: [f32; 2]) -> [Range; 2] {
        let [near, far] = self.draw.depth_range.map(Range::exact);
        let unbiased = near + self.exact_depth.map_or(Range::new(low, high), Range::exact) * (far - near);
        [unbiased, unbiased + self.bias]
    }

    /// A depth may be clamped to the viewport's range, or only to the format's.
    fn depth(&self, ends: [f32; 2]) -> Range {
        let ([_, depth], [near, far]) = (self.placed(ends), self.draw.depth_range);
        depth.within(near, far).hull(depth.within(0.0, 1.0))
    }

    /// Whether it may show its front, and whether its back.
    pub fn faces(&self) -> [bool; 2] {
        let turns = self.coverage.error.sliver && self.draw.pipeline.primitive.topology.is_triangles();
        let is_back = self.draw.shows_back(self.candidate.triangle.back);
        [!is_back || turns, is_back || turns]
    }

    pub fn member(&self, pixel: [i32; 2], offset: [f32; 2]) -> Member<Corner<'a>> {
        let (mut moved, culls_back) = (self.candidate.triangle, self.draw.faces().culls_back);
        moved.corners.iter_mut().for_each(|corner| (0..2).for_each(|axis| corner[axis] -= offset[axis]));
        Member {
            corners: moved
                .vertices
                .map(|vertex| Corner(&vertex[..4], self.draw.pipeline.number, self.draw.placing)),
            is_doubtful: self.coverage.doubtful_edges(each!(axis in 2 => pixel[axis] as f32 + offset[axis])),
            // Where nothing is culled, neighbours need not wind alike, and any side may be called the front.
            back: moved.back && culls_back,
            culls_back,
            is_sliver: self.coverage.error.sliver,
            covers: moved.covers(pixel[0], pixel[1]),
        }
    }
}

/// The first and last column and row that a draw may touch, and those that its viewport and scissor surely let through.
pub(super) fn spans(case: &Case<'_>, draw: &ShadedDraw) -> [[[i32; 2]; 2]; 2] {
    let size = [case.framebuffer.size.width(), case.framebuffer.size.height()];
    let [left, top, width, height] =
        draw.dynamic.viewport.map_or([0.0, 0.0, size[0] as f32, size[1] as f32], |(rectangle, _)| rectangle);
    let scissor = draw.dynamic.scissor.unwrap_or([0, 0, size[0], size[1]]).map(|side| side as i32);
    let is_shifted = case.framebuffer.samples > 1
        && (case.profile.has(Quirk::ScissorsThroughCenters)
            || case.profile.has(Quirk::ScissorsLinesThroughCenters)
                && !draw.pipeline.primitive.topology.is_triangles());
    // A point or a line whose centre is in the viewport may reach past it.
    let (spill, shift) = (i32::from(!draw.pipeline.primitive.topology.is_triangles()), i32::from(is_shifted));
    let edges = [[left, left + width], [top, top + height]];
    let outer = each!(axis in 2 => [
        (edges[axis][0].floor() as i32 - spill).max(scissor[axis]) - shift,
        (edges[axis][1].ceil() as i32 + spill).min(scissor[axis] + scissor[2 + axis]) - 1 + shift,
    ]);
    let inner = each!(axis in 2 => {
        let [first, end] = [(edges[axis][0].ceil() as i32).max(scissor[axis]), (edges[axis][1].floor() as i32).min(scissor[axis] + scissor[2 + axis])];
        [first + shift * i32::from(first > 0), end - 1 - shift * i32::from(end < size[axis] as i32)]
    });
    [outer, inner]
}

pub(super) fn holds(span: [[i32; 2]; 2], pixel: [i32; 2]) -> bool {
    (0..2).all(|axis| span[axis][0] <= pixel[axis] && pixel[axis] <= span[axis][1])
}

impl<'a> Fragments<'a> {
    pub fn collect(&mut self, level: Level, case: &'a Case<'a>, tile: &Tile) {
        self.surfaces.clear();
        self.lists.iter_mut().for_each(Vec::clear);
        self.lists.resize_with(
            list_of(TILE.map(|side| side - 1), case.framebuffer.samples) + case.framebuffer.samples as usize,
            Vec::new,
        );
        case.bins.for_each(case.draws, 0, tile, |triangle| {
            if case.left_out != Some(case.draws[triangle.draw as usize].number) {
                self.add(level, case, tile, *triangle);
            }
        });
    }

    fn add(&mut self, level: Level, case: &'a Case<'a>, tile: &Tile, mut triangle: Triangle<'a, ShadedDraw>) {
        let (draw, bounds, samples) = (
            &case.draws[triangle.draw as usize],
            &case.bounds[triangle.draw as usize],
            case.framebuffer.samples,
        );
        let (sources, primitive, [outer, inner]) =
            (draw.sources(triangle.number), &draw.pipeline.primitive, spans(case, draw));
        let span = each!(axis in 2 => [tile.span[axis][0].max(outer[axis][0]), tile.span[axis][1].min(outer[axis][1])]);
        if span.iter().any(|[first, last]| first > last) {
            return;
        }
        if primitive.unclipped_depth {
            (0..3).for_each(|corner| {
                triangle.corners[corner][2] = triangle.vertices[corner][2] * triangle.corners[corner][3]
            });
        }
        let error = bounds.error(draw, sources.into_iter(), case.error_volume(), case.profile);
        let is_within_depth =
            primitive.unclipped_depth || sources.iter().all(|&vertex| bounds.is_within_depth(vertex));
        // Devices differ too much on lines for any pixel of one to be sure.
        let is_line =
            matches!(primitive.topology, PrimitiveTopology::LineList | PrimitiveTopology::LineStrip);
        let may_vanish = is_line
            || primitive.topology == PrimitiveTopology::PointList && !bounds.is_within_sides(sources[0]);
        let [first, second, third] = sources.map(|vertex| bounds.exact_depth(vertex));
        let exact_depth = first
            .filter(|_| first == second && first == third && case.profile.depth == DepthStorage::Reversed);
        let (surfaces, lists) = (&mut self.surfaces, &mut self.lists);
        for_each_piece(
            (draw, &error),
            &triangle,
            (&Unplaced(draw), Unplaced(draw).volume(case.volume), tile),
            &mut self.cuts,
            &mut |candidate, coverage, filter| {
                let mut coverage = *coverage;
                coverage.clips_depth = !is_within_depth;
                let bias = Surface::bias(case, draw, &triangle, &coverage);
                let positions =
                    triangle.vertices.map(|vertex| draw.clip_position(each!(axis in 4 => vertex[axis])));
                let is_plain = primitive.topology.is_triangles() && !coverage.error.sliver;
                let setup = match candidate.unsnapped(positions, case.framebuffer.size).filter(|_| is_plain) {
                    Some(exact) => FragmentSetup::new(
                        &Alone(&exact, 0.0),
                        &error.unsnapped(case.profile, candidate.is_thin()),
                        [0.0; 2],
                    ),
                    None => FragmentSetup::new(&Alone(&candidate, 0.0), &error, [0.0; 2]),
                };
                let (surface, mut is_used) =
                    (Surface { draw, candidate, coverage, setup, bias, exact_depth }, false);
                for sample in
                    (0..samples as usize).filter(|sample| draw.pipeline.multisample.mask >> sample & 1 == 1)
                {
                    let mut blocks = Vec::new();
                    dispatch!(level, simd => coverage.for_each_block(simd, &Tile { span, ..*tile }, sample_offset(samples, sample), filter, #[inline(always)] |block, found| {
                        blocks.push((block, [found.maybe, found.inside, found.solid], [found.depth.low.lanes(), found.depth.high.lanes()]));
                    }));
                    for (block, [maybe, inside, solid], depths) in blocks {
                        for lane in set_lanes(maybe).filter(|&lane| holds(span, block.pixel(lane))) {
                            let (pixel, has) =
                                (block.pixel(lane), |lanes: crate::number::LaneSet| lanes >> lane & 1 == 1);
                            let list = &mut lists[list_of(pixel, samples) + sample];
                            list.extend((list.len() <= MAX_FRAGMENTS).then(|| Fragment {
                                surface: surfaces.len() as u32,
                                is_inside: has(inside),
                                is_solid: (is_within_depth || has(solid))
                                    && holds(inner, pixel)
                                    && !may_vanish,
                                depth: surface.depth([depths[0][lane], depths[1][lane]]),
                                quad: None,
                            }));
                            is_used = true;
                        }
                    }
                }
                surfaces.extend(is_used.then_some(surface));
            },
        );
    }
}
