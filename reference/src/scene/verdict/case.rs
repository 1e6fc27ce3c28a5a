//! What the stages of one verdict share, and what they need of a program.

use fearless_simd::Simd;

use super::evidence::Evidence;
use crate::number::{LaneSet, NonNegative, Rgba, Wide};
use crate::precision::Profile;
use crate::precision::errors::DrawError;
use crate::precision::fragment::InterpolationError;
use crate::raster::{PixelBlock, Triangles};
use crate::scene::pass::RenderPass;
use crate::scene::shading::DrawProgram;

/// A program whose results on any conforming device can be bounded.
pub(super) trait Bounded: DrawProgram {
    /// The varyings that it reads, for a triangle in each lane.
    type Varyings<S: Simd>;

    /// For each clip coordinate, the greatest sum of the magnitudes of its terms, to which rounding is in proportion.
    fn clip_magnitudes(&self) -> [f32; 4];

    /// Whether equal [position inputs](crate::raster::VertexSource::position_inputs) land on one point in both draws.
    fn transforms_as(&self, other: &Self) -> bool;

    fn varyings<S: Simd>(&self, triangles: &impl Triangles<Wide<S>>) -> Self::Varyings<S>;

    /// Every colour that a device may give these lanes of the block.
    fn bound<S: Simd>(
        &self,
        varyings: &Self::Varyings<S>,
        error: &InterpolationError<Wide<S>>,
        block: PixelBlock,
        lanes: LaneSet,
        profile: &Profile,
        evidence: &Evidence<'_>,
    ) -> Rgba<NonNegative<Wide<S>>>;
}

pub(super) struct Case<'a, P> {
    pub pass: &'a RenderPass<'a, P>,
    pub profile: &'a Profile,
    /// One for each draw.
    pub errors: Vec<DrawError>,
    pub evidence: &'a Evidence<'a>,
}
