//! The colours that a device may give one triangle at one pixel.

use std::f32::consts::SQRT_2;

use fearless_simd::prelude::*;
use viewproof_core::glam::{DMat4, DVec4};

use super::Case;
use super::contenders::mask;
use super::outline::SLIVER_EXTRAPOLATION;
use super::profile::{Profile, ROUNDING};
use super::range::Range;
use super::sampling::{self, Lookup};
use super::shader::{Fragment, Interval, Shader};
use super::tolerance::Looseness;
use crate::interpolate::{Attribute, Planes, Row, Triangles, Weights, attributes};
use crate::number::{Lanes, Number, each};
use crate::scene::DrawState;
use crate::shade::{self, Color, Inputs};
use crate::texels::Texels;
use crate::tuned::grid::{Block, set_lanes};
use crate::wide::{LANES, LaneSet, Wide};

/// Dividing by w, multiplying back and the plane's own sums cost a few roundings each, and WGSL allows 2.5 for a division.
const ATTRIBUTE_ROUNDINGS: f32 = 16.0;

/// A triangle for each lane, all of one draw, set up for shading.
pub(super) struct Prepared<S: Simd> {
    draw: usize,
    planes: Planes<Wide<S>>,
    /// The fourth of these two is unused.
    position: [Attribute<Wide<S>>; 4],
    normal: [Attribute<Wide<S>>; 4],
    uvs: [Attribute<Wide<S>>; 4],
    color: [Attribute<Wide<S>>; 4],
    looseness: Looseness<Wide<S>>,
}

/// How uncertain the interpolation is at a pixel.
struct Spot<L: Lanes> {
    weights: Weights<L>,
    /// How far from the pixel, in each axis, the point may lie whose values the device takes.
    reach: L,
    /// The error of a value, as a share of it.
    noise: L,
    /// The error of a value, as a share of the differences between the corners.
    extrapolation: L,
    /// The share by which 1/w changes over one pixel.
    perspective: L,
}

impl<L: Lanes> Spot<L> {
    #[inline(always)]
    fn range(&self, attribute: &Attribute<L>, varies: bool) -> Range<L> {
        if !varies {
            return Range::around(attribute.first, attribute.first.abs() * self.noise);
        }
        let (center, [across, down]) = (attribute.at(&self.weights), attribute.slopes(&self.weights));
        let spread = attribute.steps[0].abs() + attribute.steps[1].abs();
        Range::around(
            center,
            (across.abs() + down.abs()) * self.reach
                + center.abs() * self.noise
                + spread * self.extrapolation,
        )
    }
}

impl<S: Simd> Prepared<S> {
    #[inline(always)]
    pub fn new(case: &Case<'_>, draw: u32, triangles: &impl Triangles<Wide<S>>) -> Self {
        let (state, draw) = (&case.scene.draws[draw as usize], draw as usize);
        let planes = Planes::new(triangles, state);
        let unused = [Attribute { first: planes.facing, steps: [planes.facing; 2] }; 4];
        Self {
            draw,
            planes,
            position: if state.needs_position() {
                attributes(triangles, Row::Position, true)
            } else {
                unused
            },
            normal: if state.needs_normal {
                attributes(triangles, Row::Normal, state.varies.normal)
            } else {
                unused
            },
            uvs: if state.needs_uvs { attributes(triangles, Row::Uvs, true) } else { unused },
            color: attributes(triangles, Row::Color, state.varies.color),
            looseness: Looseness::new(triangles, &case.tolerances[draw]),
        }
    }

    /// It is kept out of line, so that its code is there once for each instruction set.
    #[inline(never)]
    pub fn shade(&self, simd: S, case: &Case<'_>, block: Block, lanes: LaneSet) -> Color<Range<Wide<S>>> {
        simd.vectorize(
            #[inline(always)]
            || self.shade_inline(simd, case, block, lanes),
        )
    }

    #[inline(always)]
    fn shade_inline(&self, simd: S, case: &Case<'_>, block: Block, lanes: LaneSet) -> Color<Range<Wide<S>>> {
        let (draw, facing) = (&case.scene.draws[self.draw], self.planes.facing);
        let spot = self.spot(draw, case.tolerances[self.draw].evaluation, block.centers(simd));
        let mut sampled = [None; 2];
        for (index, texels) in [(0, draw.paint), (0, draw.brightest_paint), (1, draw.glow)] {
            if let Some(texels) = texels {
                let lookup =
                    self.lookup(texels, &self.uvs[2 * index..], &spot, case.profile, mask(simd, lanes));
                let texel = sampling::sample(texels, &lookup, case.profile);
                let held = sampled[index].unwrap_or(texel);
                sampled[index] = Some(each!(c in 4 => held[c].hull(texel[c])));
            }
        }
        let inputs = Inputs {
            position: if draw.needs_position() {
                Some(each!(c in 3 => spot.range(&self.position[c], true)))
            } else {
                None
            },
            normal: each!(c in 3 => {
                let Range { low, high } = spot.range(&self.normal[c], draw.varies.normal);
                Range::exact(low * facing).hull(Range::exact(high * facing))
            }),
            vertex_color: each!(c in 4 => spot.range(&self.color[c], draw.varies.color).clamp(0.0, f32::MAX)),
            paint: sampled[0],
            glow: sampled[1],
        };
        match case.shader {
            None => shade::surface(draw, &inputs),
            Some(shader) => run_shader(
                simd,
                shader,
                (draw, case.scene.world_from_view),
                block,
                &inputs,
                each!(axis in 2 => spot.range(&self.uvs[axis], true)),
                lanes,
            ),
        }
    }

    #[inline(always)]
    fn spot(&self, draw: &DrawState<'_>, evaluation: f32, pixel: [Wide<S>; 2]) -> Spot<Wide<S>> {
        let (triangle, weights) = (&self.planes, self.planes.weights(pixel));
        // A flat triangle takes its worst pixel's figures, so that one result serves for all of it.
        let nearness = if draw.is_flat() { triangle.least_nearness } else { weights.nearness };
        let perspective = (triangle.nearness_slopes[0].abs() + triangle.nearness_slopes[1].abs()) / nearness;
        // A pixel's centre may lie outside the triangle that covers its sample, and a tilt then adds to the error.
        let outside = draw.sample[0].abs().max(draw.sample[1].abs());
        let moved = self.looseness.reach(nearness) + self.looseness.slope_error.scale(2.0 * SQRT_2 * outside);
        // Towards the horizon a step on the screen is ever longer on the surface.
        let shrink = nearness.constant(1.0) - perspective * moved.offset(outside);
        let unbounded = self.looseness.sliver | shrink.below(nearness.constant(0.25));
        Spot {
            weights,
            reach: moved / shrink.max(nearness.constant(0.25)),
            noise: perspective
                .scale(evaluation)
                .offset(ATTRIBUTE_ROUNDINGS * ROUNDING)
                .min(nearness.constant(1.0)),
            extrapolation: Wide::select(
                unbounded,
                nearness.constant(SLIVER_EXTRAPOLATION),
                self.looseness.setup_error.offset(4.0 * ROUNDING),
            ),
            perspective,
        }
    }

    #[inline(always)]
    fn lookup(
        &self,
        texels: &Texels,
        uv: &[Attribute<Wide<S>>],
        spot: &Spot<Wide<S>>,
        profile: &Profile,
        active: <Wide<S> as Lanes>::Mask,
    ) -> Lookup<Wide<S>> {
        let (ranges, size) = (each!(axis in 2 => spot.range(&uv[axis], true)), texels.full_size());
        let footprint = texels.footprint_squared(&each!(axis in 2 => uv[axis].slopes(&spot.weights))).sqrt();
        // A device that picks the level takes differences over a 2×2 quad, up to a pixel and a half away.
        let away = spot.reach.offset(if profile.estimates_detail { 1.5 } else { 0.0 }) * spot.perspective;
        // Slopes go with at most the third power of w.
        let growth = away.constant(1.0) / (away.constant(1.0) - away).max(away.constant(1e-3));
        let tilt = self.looseness.slope_error.scale(2.0 * SQRT_2) + spot.extrapolation;
        let growth = growth * growth * growth;
        // The differences lose what the coordinates themselves lose.
        let magnitude = ranges[0].high.abs().scale(size[0]) + ranges[1].high.abs().scale(size[1]);
        let scaled = Range { low: footprint / growth, high: footprint * growth };
        Lookup {
            uv: ranges,
            footprint: scaled.widened(footprint * growth * tilt + magnitude * spot.noise.scale(2.0)),
            active,
        }
    }
}

#[inline(never)]
fn run_shader<S: Simd>(
    simd: S,
    shader: &Shader<'_>,
    (draw, world_from_view): (&DrawState<'_>, DMat4),
    block: Block,
    inputs: &Inputs<Range<Wide<S>>>,
    uv: [Range<Wide<S>>; 2],
    lanes: LaneSet,
) -> Color<Range<Wide<S>>> {
    let world = shade::world_normal(draw, inputs.normal);
    let length = (world[0].square() + world[1].square() + world[2].square()).sqrt();
    // One matrix, since a range grows with each that it goes through.
    let view_from_object = draw.record.view_from_object.map(|row| DVec4::from(row.map(f64::from)));
    let view_from_object =
        DMat4::from_cols(view_from_object[0], view_from_object[1], view_from_object[2], DVec4::W).transpose();
    let rows = each!(row in 3 => (world_from_view * view_from_object).row(row).to_array().map(|number| number as f32));
    let eye = world_from_view.w_axis.truncate().as_vec3().to_array();
    let mut ends = [[[0.0; LANES]; 2]; 4];
    for lane in set_lanes(lanes) {
        let one = |range: Range<Wide<S>>| Interval::new(range.low.lanes()[lane], range.high.lanes()[lane]);
        let in_object = inputs.position.map_or([0.0.into(); 3], |position| position.map(one));
        let in_world = |axis: usize| {
            let [x, y, z, shift] = rows[axis];
            let size = Interval::dot(in_object.map(Interval::abs), [x, y, z].map(f32::abs)).high()
                + shift.abs()
                + eye[axis].abs();
            let error = ATTRIBUTE_ROUNDINGS * ROUNDING * size;
            Interval::dot(in_object, [x, y, z]) + shift + Interval::new(-error, error)
        };
        let color = shader(&Fragment {
            pixel: block.pixel(lane).map(|at| at as u32),
            position: each!(axis in 3 => in_world(axis)),
            eye,
            model: &draw.plan.model,
            material_color: draw.record.color,
            normal: world.map(|component| (one(component) / one(length)).max(-1.0).min(1.0)),
            uv: uv.map(one),
            vertex_color: inputs.vertex_color.map(one),
            texture: inputs.paint.map_or([1.0.into(); 4], |paint| paint.map(one)),
        });
        let color = color.map(|channel| channel.max(0.0).min(1.0));
        for (channel, ends) in ends.iter_mut().enumerate() {
            let value =
                if channel < 3 && draw.plan.blended { color[channel] * color[3] } else { color[channel] };
            (ends[0][lane], ends[1][lane]) = (value.low(), value.high());
        }
    }
    ends.map(|[low, high]| Range { low: Wide::load(simd, low), high: Wide::load(simd, high) })
}
