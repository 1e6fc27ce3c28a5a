//! Triangles that are set up once, and then shaded block after block.

use fearless_simd::Simd;

use super::case::{Bounded, Case};
use crate::number::{LaneSet, NonNegative, Rgba, Wide};
use crate::precision::cuts::Candidate;
use crate::precision::fragment::FragmentSetup;
use crate::raster::{Alone, PixelBlock, Triangles};

pub(super) type Colors<S> = Rgba<NonNegative<Wide<S>>>;

/// A triangle for each lane, all of one draw, set up for shading.
pub(super) struct Prepared<'a, S: Simd, P: Bounded> {
    program: &'a P,
    setup: FragmentSetup<Wide<S>>,
    varyings: P::Varyings<S>,
}

impl<'a, S: Simd, P: Bounded> Prepared<'a, S, P> {
    #[inline(always)]
    pub fn new(case: &Case<'a, P>, draw: u32, triangles: &impl Triangles<Wide<S>>) -> Self {
        let program = &case.pass.draws[draw as usize];
        let setup = FragmentSetup::new(triangles, &case.errors[draw as usize], case.pass.volume.sample);
        Self { program, setup, varyings: program.varyings(triangles) }
    }

    /// This and `shade` are kept out of line, so that their code is there once for each instruction set.
    #[inline(never)]
    pub fn alone(simd: S, case: &Case<'a, P>, candidate: &Candidate<'_, P>) -> Self {
        simd.vectorize(
            #[inline(always)]
            || Self::new(case, candidate.triangle.draw, &Alone(candidate, Wide::splat(simd, 0.0))),
        )
    }

    #[inline(never)]
    pub fn shade(&self, simd: S, case: &Case<'_, P>, block: PixelBlock, lanes: LaneSet) -> Colors<S> {
        simd.vectorize(
            #[inline(always)]
            || {
                let error = self.setup.error_at(block.centers(simd), self.program.is_flat());
                self.program.bound(&self.varyings, &error, block, lanes, case.profile, case.evidence)
            },
        )
    }
}
