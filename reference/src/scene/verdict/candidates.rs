//! A pass's triangles as [`crate::precision`] takes them, for their coverage and their seams.

use fearless_simd::prelude::*;

use super::case::{Bounded, Case};
use crate::number::{LaneSet, NonNegative, Wide};
use crate::precision::coverage::{BandFilter, Coverage, CoverageBounds, for_each_piece};
use crate::precision::cuts::{Candidate, Clipper, Cuts};
use crate::precision::seams::{self, Group, Member};
use crate::raster::{Bins, Tile};
use crate::scene::output::PassLayer;
use crate::scene::shading::DrawProgram;

/// Visits each triangle of a layer once for each [thin piece](crate::precision::cuts) that it may have in the tile, and
/// once for the rest.
#[inline(always)]
pub(super) fn for_each_candidate<'a, P: Bounded>(
    case: &'a Case<'a, P>,
    bins: &'a Bins,
    layer: PassLayer,
    tile: &Tile,
    cuts: &mut Cuts,
    mut visit: impl FnMut(Candidate<'a, P>, &CoverageBounds, BandFilter<'_>),
) {
    case.pass.for_each_triangle(
        bins,
        layer,
        tile,
        #[inline(always)]
        |triangle| {
            let program = case.pass.program_of(triangle);
            let error = &case.errors[triangle.draw as usize];
            let clipper = Clipper { vertices: program, volume: case.pass.volume };
            for_each_piece(program, error, triangle, clipper, tile, cuts, &mut visit);
        },
    );
}

/// Takes the lanes that the program's alpha mask must drop out of `maybe`, and those that it may drop out of `solid`.
#[inline(always)]
pub(super) fn apply_alpha_mask<S: Simd>(
    coverage: &mut Coverage<S>,
    program: &impl DrawProgram,
    alpha: NonNegative<Wide<S>>,
) {
    coverage.maybe &= program.survives(alpha.high).to_bitmask() as LaneSet;
    coverage.solid &= program.survives(alpha.low).to_bitmask() as LaneSet;
}

/// Two corners that are equal land on one point on any device.
struct Corner<'a, P> {
    position_inputs: &'a [f32],
    program: &'a P,
}

impl<P: Bounded> PartialEq for Corner<'_, P> {
    fn eq(&self, other: &Self) -> bool {
        self.position_inputs == other.position_inputs && self.program.transforms_as(other.program)
    }
}

/// The groups of these triangles that cover the pixel between them.
#[inline(never)]
pub(super) fn seam_groups<P: Bounded>(
    case: &Case<'_, P>,
    candidates: &[&Candidate<'_, P>],
    pixel: [i32; 2],
) -> Vec<Group> {
    seams::groups_of(candidates.iter().map(|candidate| {
        let triangle = &candidate.triangle;
        let program = case.pass.program_of(triangle);
        let bounds = CoverageBounds::new(program, &case.errors[triangle.draw as usize], candidate);
        let corner = |vertex| Corner { position_inputs: program.position_inputs(vertex), program };
        Member {
            corners: triangle.vertices.map(corner),
            is_doubtful: bounds.doubtful_edges(pixel.map(|at| at as f32)),
            back: triangle.back,
            culls_back: program.faces().culls_back,
            is_sliver: bounds.error.sliver,
            covers: triangle.covers(pixel[0], pixel[1]),
        }
    }))
}
