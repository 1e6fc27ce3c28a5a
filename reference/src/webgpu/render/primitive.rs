//! A triangle as the fragment stage sees it, with its facing and its depths.

use fearless_simd::prelude::*;

use super::draw::ShadedDraw;
use crate::number::{Number, Wide, each, scramble};
use crate::raster::{Plane, Triangle};
use crate::webgpu::resource::Encoding;

/// A triangle, or a piece of one, with what its fragments share.
#[derive(Clone, Copy)]
pub(crate) struct Primitive<'a> {
    pub draw: &'a ShadedDraw,
    pub triangle: Triangle<'a, ShadedDraw>,
    pub is_back: bool,
    depth_bias: f32,
}

impl<'a> Primitive<'a> {
    #[inline(always)]
    pub fn new(
        draw: &'a ShadedDraw,
        mut triangle: Triangle<'a, ShadedDraw>,
        encoding: Option<Encoding>,
        lean: i32,
    ) -> Self {
        if draw.pipeline.primitive.unclipped_depth {
            for corner in 0..3 {
                triangle.corners[corner][2] = triangle.vertices[corner][2] * triangle.corners[corner][3];
            }
        }
        let is_biased = lean != 0 || draw.has_depth_bias;
        let depth_bias = if is_biased { Self::depth_bias(draw, &{ triangle }, encoding, lean) } else { 0.0 };
        Self { draw, triangle, is_back: draw.shows_back(triangle.back), depth_bias }
    }

    /// It is given a copy of the triangle, so that the usual one never has to lie in memory.
    #[inline(never)]
    fn depth_bias(
        draw: &ShadedDraw,
        triangle: &Triangle<'_, ShadedDraw>,
        encoding: Option<Encoding>,
        lean: i32,
    ) -> f32 {
        let plane = triangle.depth();
        let mut depth_bias = 0.0;
        if let Some(state) = draw.pipeline.depth_stencil.as_ref().filter(|state| state.bias.is_enabled()) {
            let [near, far] = draw.depth_range;
            let bias = state.bias;
            let step = match encoding {
                Some(Encoding::Unorm) => 1.0 / 65535.0,
                // It is stored as a float, but programs tune their bias on cards that give it 24 bits.
                _ if state.format.aspect_specific_format(wgpu_types::TextureAspect::DepthOnly)
                    == Some(wgpu_types::TextureFormat::Depth24Plus)
                    && !draw.pipeline.vertex.freedoms.has_float_depth24 =>
                {
                    f32::EPSILON / 2.0
                }
                _ => {
                    let deepest = triangle
                        .corners
                        .iter()
                        .map(|corner| (near + corner[2] * (far - near)).abs())
                        .fold(0.0, f32::max);
                    f32::from_bits(deepest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
                }
            };
            let own_slope = plane.slope[0].abs().max(plane.slope[1].abs());
            let slope = draw.polygon_slope(triangle.number).unwrap_or(own_slope) * (far - near).abs();
            let whole = bias.constant as f32 * step + bias.slope_scale * slope;
            let is_past = bias.clamp > 0.0 && whole > bias.clamp || bias.clamp < 0.0 && whole < bias.clamp;
            depth_bias = if is_past { bias.clamp } else { whole };
        }
        if lean != 0 && plane.slope != [0.0; 2] {
            // Another device rounds each sloping plane in its own way, but the same plane always alike.
            let corners = triangle
                .corners
                .as_flattened()
                .iter()
                .fold(0, |bits, float| scramble(bits ^ u64::from(float.to_bits())));
            let roundings = (lean * ((corners % 9) as i32 - 4)) as f32;
            depth_bias += roundings * f32::EPSILON / 2.0
                * triangle.corners.iter().map(|corner| corner[2]).fold(0.0, f32::max)
                * (draw.depth_range[1] - draw.depth_range[0]);
        }
        depth_bias
    }

    /// At a point on the screen, where pixel centres are whole numbers.
    #[inline(always)]
    pub fn depth_at(&self, point: [f32; 2]) -> f32 {
        let [near, far] = self.draw.depth_range;
        self.within_range(near + self.triangle.depth().at(point) * (far - near) + self.depth_bias)
    }

    /// Returns what gives the same in each lane. It is a copy, so that a loop can keep it in the CPU's registers.
    #[inline(always)]
    pub fn depth_function(&self) -> DepthFunction {
        DepthFunction { plane: self.triangle.depth(), range: self.draw.depth_range, bias: self.depth_bias }
    }

    /// A NaN gives the near end.
    #[inline(always)]
    pub fn within_range(&self, depth: f32) -> f32 {
        let [near, far] = self.draw.depth_range;
        if depth > far {
            far
        } else if depth > near {
            depth
        } else {
            near
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct DepthFunction {
    /// Before the viewport's range is applied.
    plane: Plane,
    range: [f32; 2],
    bias: f32,
}

impl DepthFunction {
    /// [`Primitive::depth_at`], in each lane.
    #[inline(always)]
    pub fn at<S: Simd>(&self, points: [Wide<S>; 2]) -> Wide<S> {
        self.within_range(self.unclamped_at(points))
    }

    /// The same, before it is clamped to the viewport's range.
    #[inline(always)]
    pub fn unclamped_at<S: Simd>(&self, points: [Wide<S>; 2]) -> Wide<S> {
        let [near, far] = self.range;
        self.plane.at(points).scale(far - near).offset(near).offset(self.bias)
    }

    /// [`Primitive::within_range`], in each lane.
    #[inline(always)]
    pub fn within_range<S: Simd>(&self, Wide(depths): Wide<S>) -> Wide<S> {
        let [near, far] = each!(end in 2 => Wide::splat(depths.token(), self.range[end]).0);
        Wide(depths.simd_gt(far).select(far, depths.simd_gt(near).select(depths, near)))
    }
}
