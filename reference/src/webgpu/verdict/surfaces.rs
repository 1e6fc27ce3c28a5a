//! The triangles of one tile, and for each sample those that may cover it, in drawing order.

use fearless_simd::Level;

use super::comparison::Selection;
use super::draws::DrawBounds;
use super::inputs::SAMPLE_DISTANCE;
use super::interpreter::{Certainty, Range};
use super::render::Case;
use super::segment::Segment;
use super::viewport::{DrawArea, PixelSpan, Unplaced};
use crate::number::{LANES, LaneSet, Lanes, dispatch, set_lanes};
use crate::precision::DepthStorage;
use crate::precision::coverage::{BandFilter, CoverageBounds, for_each_piece};
use crate::precision::cuts::{Candidate, Clipper, Cuts};
use crate::precision::depth_bias::{self, BiasUnit};
use crate::precision::errors::DrawError;
use crate::precision::fragment::FragmentSetup;
use crate::precision::seams::Member;
use crate::raster::sample_offset;
use crate::raster::{Alone, Dilation, PixelBlock, TILE, Tile, Triangle, VertexSource};
use crate::webgpu::render::draw::ShadedDraw;
use crate::webgpu::render::expansion::Shape;
use crate::webgpu::resource::Encoding;

/// A sample that more fragments may reach is not judged. Its list stops at one more.
pub(super) const MAX_FRAGMENTS: usize = 1024;

/// A triangle, or [one piece](crate::precision::cuts) of it.
pub(super) struct Surface<'a> {
    pub draw: &'a ShadedDraw,
    pub candidate: Candidate<'a, ShadedDraw>,
    pub coverage: CoverageBounds,
    pub setup: FragmentSetup<f32>,
    /// The line that it is half of, if that is long enough to have a direction.
    pub segment: Option<Segment>,
    bias: Range,
    /// The rasterizer's depth, if that is the same all over the triangle and on every device.
    exact_depth: Option<f32>,
    /// Whether a device may draw nothing at a pixel that is well inside it.
    may_vanish: bool,
}

/// One surface at one sample.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    /// Its place in [`Fragments::surfaces`].
    pub surface: u32,
    /// Whether the surface's edges surely hold the sample.
    pub is_inside: bool,
    /// Whether nothing but those edges could keep it from the sample.
    pub is_solid: bool,
    pub depth: Range,
    /// Its quad among those that are shaded.
    pub quad: Option<u32>,
}

impl Fragment {
    /// Whether the rasterizer makes this fragment.
    pub fn covers(&self) -> Certainty {
        if self.is_inside && self.is_solid { Certainty::Always } else { Certainty::Maybe }
    }
}

#[derive(Default)]
pub(super) struct Fragments<'a> {
    pub surfaces: Vec<Surface<'a>>,
    /// By pixel of the tile, row by row, and then by sample.
    pub lists: Vec<Vec<Fragment>>,
    cuts: Cuts,
}

/// Two corners that are equal land on one point on any device.
#[derive(PartialEq)]
pub(super) struct Corner<'a> {
    /// The middle of its range in clip space.
    position: &'a [f32],
    pipeline: u32,
    /// Where the viewport lies in the target.
    placing: [[f32; 2]; 2],
}

/// The place in [`Fragments::lists`] of a pixel's first sample.
pub(super) fn list_of([x, y]: [i32; 2], samples: u32) -> usize {
    (y % TILE[1] * TILE[0] + x % TILE[0]) as usize * samples as usize
}

impl<'a> Surface<'a> {
    /// `error` has the terms for the triangle's three vertices.
    fn new(
        case: &'a Case<'a>,
        candidate: Candidate<'a, ShadedDraw>,
        mut coverage: CoverageBounds,
        error: &DrawError,
    ) -> Self {
        let triangle = &candidate.triangle;
        let draw = &case.draws[triangle.draw as usize];
        let bounds = &case.bounds[triangle.draw as usize];
        let primitive = &draw.pipeline.primitive;
        let vertices = draw.sources(triangle.number);
        coverage.clips_depth =
            !primitive.unclipped_depth && vertices.iter().any(|&vertex| !bounds.is_within_depth(vertex));
        let may_vanish = match draw.shape {
            // Devices differ too much on lines for any pixel of one to be sure. The gap rule holds them.
            Shape::Line => true,
            Shape::Point => !bounds.is_within_sides(vertices[0]),
            Shape::Triangle => false,
        };
        let [first, second, third] = vertices.map(|vertex| bounds.exact_depth(vertex));
        let has_exact_depth =
            first == second && first == third && case.profile.depth == DepthStorage::Reversed;
        Self {
            draw,
            segment: (draw.shape == Shape::Line)
                .then(|| Segment::new(case, draw, bounds, [vertices[0], vertices[1]], error))
                .flatten(),
            setup: interpolation_setup(case, &candidate, &coverage, error),
            bias: bias(case, bounds, triangle, &coverage),
            exact_depth: if has_exact_depth { first } else { None },
            may_vanish,
            candidate,
            coverage,
        }
    }

    /// The place of its draw in [`Case::draws`] and [`Case::bounds`].
    pub fn draw_index(&self) -> usize {
        self.candidate.triangle.draw as usize
    }

    /// Narrows the depth of a line's triangle at a pixel to what the line itself may have there.
    fn narrowed_depth(&self, of_plane: Range, pixel: [i32; 2]) -> Range {
        let center = pixel.map(|at| at as f32);
        let of_line = self.segment.as_ref().and_then(|segment| segment.depth(center, SAMPLE_DISTANCE));
        of_line.map_or(of_plane, |depth| depth.within(of_plane.low, of_plane.high))
    }

    /// From the rasterizer's depth to the viewport's, with no bias and no clamp.
    pub fn viewport_depth(&self, rasterized: Range) -> Range {
        let [near, far] = self.draw.depth_range.map(Range::exact);
        near + self.exact_depth.map_or(rasterized, Range::exact) * (far - near)
    }

    pub fn biased_depth(&self, viewport_depth: Range) -> Range {
        viewport_depth + self.bias
    }

    /// A device may clamp a depth to the viewport's range, or only to the format's. Vulkan does the first only if depth
    /// is not clipped.
    pub fn clamped_depth(&self, depth: Range) -> Range {
        let [near, far] = self.draw.depth_range;
        depth.within(near, far).hull(depth.within(0.0, 1.0))
    }

    /// A sliver may turn round as its corners are snapped.
    pub fn is_front(&self) -> Certainty {
        if self.coverage.error.sliver && self.draw.shape == Shape::Triangle {
            return Certainty::Maybe;
        }
        Certainty::from(!self.draw.shows_back(self.candidate.triangle.back))
    }

    /// The triangle as the crack rule sees it, at the sample that lies `offset` from the pixel's centre.
    pub fn seam_member(&self, [x, y]: [i32; 2], offset: [f32; 2]) -> Member<Corner<'a>> {
        let culls_back = self.draw.faces().culls_back;
        // Coverage is tested at centres, so the triangle is moved to put the sample there.
        let mut moved = self.candidate.triangle;
        for corner in &mut moved.corners {
            corner[0] -= offset[0];
            corner[1] -= offset[1];
        }
        Member {
            corners: moved.vertices.map(|vertex| Corner {
                position: &vertex[..4],
                pipeline: self.draw.pipeline.number,
                placing: self.draw.placing,
            }),
            is_doubtful: self.coverage.doubtful_edges([x as f32 + offset[0], y as f32 + offset[1]]),
            // Where nothing is culled, neighbours need not wind alike, and any side may be called the front.
            back: moved.back && culls_back,
            culls_back,
            is_sliver: self.coverage.error.sliver,
            covers: moved.covers(x, y),
        }
    }
}

/// Interpolates from the corners as the shader gave them, where that is tighter. A sliver, a line and a point keep their
/// snapped ones.
fn interpolation_setup(
    case: &Case<'_>,
    candidate: &Candidate<'_, ShadedDraw>,
    coverage: &CoverageBounds,
    error: &DrawError,
) -> FragmentSetup<f32> {
    let draw = &case.draws[candidate.triangle.draw as usize];
    if draw.shape == Shape::Triangle && !coverage.error.sliver {
        let positions =
            candidate.triangle.vertices.map(|row| draw.clip_position([row[0], row[1], row[2], row[3]]));
        if let Some(unsnapped) = candidate.unsnapped(positions, case.framebuffer.size) {
            let error = error.unsnapped(case.profile, candidate.is_thin());
            return FragmentSetup::new(&Alone(&unsnapped, 0.0), &error, [0.0; 2]);
        }
    }
    FragmentSetup::new(&Alone(candidate, 0.0), error, [0.0; 2])
}

/// What the pipeline's depth bias may add to the triangle's depth in the viewport.
fn bias(
    case: &Case<'_>,
    bounds: &DrawBounds,
    triangle: &Triangle<'_, ShadedDraw>,
    coverage: &CoverageBounds,
) -> Range {
    let draw = &case.draws[triangle.draw as usize];
    let state = draw.pipeline.depth_stencil.as_ref().filter(|state| state.bias.is_enabled());
    let (Some(state), Some(format)) = (state, case.depth_format()) else { return Range::exact(0.0) };
    let [near, far] = draw.depth_range;
    let unit = if format.codec.encoding == Encoding::Unorm {
        BiasUnit::Unorm16
    } else if format.is_depth_24() {
        BiasUnit::Depth24Plus
    } else {
        let depths = triangle.corners.map(|[_, _, depth, _]| (near + depth * (far - near)).abs());
        let unclipped = draw.sources(triangle.number).map(|vertex| bounds.unclipped_depth(vertex));
        BiasUnit::Float {
            deepest: depths.into_iter().fold(0.0, f32::max),
            deepest_unclipped: unclipped.into_iter().fold(1.0, f32::max),
        }
    };
    let constant = Range::exact(state.bias.constant as f32) * depth_bias::unit(case.profile, unit, coverage);
    let sloped = Range::exact(state.bias.slope_scale * (far - near).abs())
        * depth_bias::slope(coverage, triangle.corners[0]);
    let unclamped = constant + sloped;
    match state.bias.clamp {
        clamp @ ..0.0 => unclamped.max(Range::exact(clamp)),
        0.0 => unclamped,
        clamp => unclamped.min(Range::exact(clamp)),
    }
}

/// A box that holds every pixel of which some device may cover a sample with the triangle.
fn reach_of(triangle: &Triangle<'_, ShadedDraw>, error: &DrawError) -> PixelSpan {
    let [xs, ys, _, inv_ws] = [0, 1, 2, 3].map(|axis| {
        let [a, b, c] = triangle.corners.map(|corner| corner[axis]);
        [a.min(b).min(c), a.max(b).max(c)]
    });
    let Dilation { fixed, per_inv_w } = error.dilation();
    let margin = fixed + per_inv_w * inv_ws[1] + SAMPLE_DISTANCE;
    PixelSpan([xs, ys].map(|[least, most]| [(least - margin).floor() as i32, (most + margin).ceil() as i32]))
}

/// A block's [coverage](crate::precision::coverage::Coverage), as plain numbers.
struct CoveredBlock {
    block: PixelBlock,
    maybe: LaneSet,
    inside: LaneSet,
    solid: LaneSet,
    least_depths: [f32; LANES],
    most_depths: [f32; LANES],
}

/// The blocks in which a triangle may cover the sample that lies `offset` from each pixel's centre.
fn covered_blocks(
    level: Level,
    coverage: &CoverageBounds,
    tile: &Tile,
    offset: [f32; 2],
    filter: BandFilter<'_>,
) -> Vec<CoveredBlock> {
    let mut blocks = Vec::new();
    dispatch!(level, simd => coverage.for_each_block(
        simd,
        tile,
        offset,
        filter,
        #[inline(always)]
        |block, found| {
            blocks.push(CoveredBlock {
                block,
                maybe: found.maybe,
                inside: found.inside,
                solid: found.solid,
                least_depths: found.depth.low.lanes(),
                most_depths: found.depth.high.lanes(),
            });
        },
    ));
    blocks
}

impl CoveredBlock {
    /// The fragment of one lane, for the surface that has this place in the list.
    fn fragment(&self, lane: usize, surface: &Surface<'_>, index: u32, area: &DrawArea) -> Fragment {
        let is_between_depth_planes = !surface.coverage.clips_depth || self.solid >> lane & 1 == 1;
        let of_plane = Range::new(self.least_depths[lane], self.most_depths[lane]);
        let depth = surface.viewport_depth(surface.narrowed_depth(of_plane, self.block.pixel(lane)));
        Fragment {
            surface: index,
            is_inside: self.inside >> lane & 1 == 1,
            is_solid: is_between_depth_planes
                && area.sure.holds(self.block.pixel(lane))
                && !surface.may_vanish,
            depth: surface.clamped_depth(surface.biased_depth(depth)),
            quad: None,
        }
    }
}

impl<'a> Fragments<'a> {
    /// Replaces the lists with those of this tile. A pixel that is not selected gets empty ones.
    pub fn collect(&mut self, level: Level, case: &'a Case<'a>, tile: &Tile, selection: &Selection) {
        self.surfaces.clear();
        for list in &mut self.lists {
            list.clear();
        }
        self.lists.resize_with((TILE[0] * TILE[1]) as usize * case.framebuffer.samples as usize, Vec::new);
        case.bins.for_each(case.draws, 0, tile, |triangle| {
            if case.left_out != Some(case.draws[triangle.draw as usize].number) {
                self.add(level, case, tile, selection, *triangle);
            }
        });
    }

    /// Lists one triangle's fragments, piece by piece.
    fn add(
        &mut self,
        level: Level,
        case: &'a Case<'a>,
        tile: &Tile,
        selection: &Selection,
        mut triangle: Triangle<'a, ShadedDraw>,
    ) {
        let draw = &case.draws[triangle.draw as usize];
        let area = DrawArea::new(case, draw);
        let Some(span) = area.possible.within(PixelSpan(tile.span)) else { return };
        if draw.pipeline.primitive.unclipped_depth {
            // The binner was given depths that no plane cuts, so the true ones are put back.
            for (corner, vertex) in triangle.corners.iter_mut().zip(triangle.vertices) {
                corner[2] = vertex[2] * corner[3];
            }
        }
        let vertices = draw.sources(triangle.number).into_iter();
        let error =
            case.bounds[triangle.draw as usize].error(draw, vertices, case.error_volume(), case.profile);
        if !reach_of(&triangle, &error).within(span).is_some_and(|reach| selection.meets(reach)) {
            return;
        }
        let unplaced = Unplaced(draw);
        let clipper = Clipper { vertices: &unplaced, volume: unplaced.volume(case.volume) };

        let samples = case.framebuffer.samples;
        let is_enabled = |sample: &usize| draw.pipeline.multisample.mask >> sample & 1 == 1;
        let part_of_tile = Tile { span: span.0, ..*tile };
        let Self { surfaces, lists, cuts } = self;
        for_each_piece(draw, &error, &triangle, clipper, tile, cuts, &mut |candidate, coverage, filter| {
            let surface = Surface::new(case, candidate, *coverage, &error);
            let mut has_fragments = false;
            for sample in (0..samples as usize).filter(is_enabled) {
                let offset = sample_offset(samples, sample);
                for covered in covered_blocks(level, &surface.coverage, &part_of_tile, offset, filter) {
                    for lane in set_lanes(covered.maybe) {
                        let pixel = covered.block.pixel(lane);
                        if !span.holds(pixel) || !selection.holds(pixel) {
                            continue;
                        }
                        has_fragments = true;
                        let list = &mut lists[list_of(pixel, samples) + sample];
                        if list.len() <= MAX_FRAGMENTS {
                            list.push(covered.fragment(lane, &surface, surfaces.len() as u32, &area));
                        }
                    }
                }
            }
            if has_fragments {
                surfaces.push(surface);
            }
        });
    }
}
