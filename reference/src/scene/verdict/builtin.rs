//! Bounds on the built-in program, from its own shading run on intervals, or from a user's function in its place.

use fearless_simd::prelude::*;
use viewproof_core::glam::{DMat4, DVec4};

use super::case::Bounded;
use super::evidence::Evidence;
use super::sampling::{self, Lookup};
use super::shader::{self, Fragment, Shader};
use crate::number::{
    Interval, LANES, LaneSet, NonNegative, Number, Rgba, Signed, Wide, each, lanes_of, set_lanes,
};
use crate::precision::Profile;
use crate::precision::fragment::{InterpolationError, varying_error};
use crate::raster::{PixelBlock, Triangles, Varying};
use crate::scene::shading::builtin::shade::{self, SurfaceInputs};
use crate::scene::shading::builtin::{BuiltIn, COLOR, NORMAL, POSITION, UVS};

/// Those that the draw does not need hold its colour. The fourth of a position and of a normal is unused.
pub(super) struct Attributes<S: Simd> {
    position: [Varying<Wide<S>>; 4],
    normal: [Varying<Wide<S>>; 4],
    uvs: [Varying<Wide<S>>; 4],
    color: [Varying<Wide<S>>; 4],
}

impl Bounded for BuiltIn<'_> {
    type Varyings<S: Simd> = Attributes<S>;

    fn clip_magnitudes(&self) -> [f32; 4] {
        let farther =
            |most: [f32; 3], position: [f32; 3]| each!(axis in 3 => most[axis].max(position[axis].abs()));
        let extent = self.vertices.iter().map(|vertex| vertex.position).fold([0.0; 3], farther);
        let matrix = &self.record.clip_from_object;
        each!(row in 4 => f32::weighted_sum(extent, each!(axis in 3 => matrix[axis][row].abs())) + matrix[3][row].abs())
    }

    fn transforms_as(&self, other: &Self) -> bool {
        self.record.clip_from_object == other.record.clip_from_object
    }

    #[inline(always)]
    fn varyings<S: Simd>(&self, triangles: &impl Triangles<Wide<S>>) -> Attributes<S> {
        let color = triangles.varyings(COLOR, self.varies.color);
        Attributes {
            position: if self.needs_position() { triangles.varyings(POSITION, true) } else { color },
            normal: if self.needs_normal() { triangles.varyings(NORMAL, self.varies.normal) } else { color },
            uvs: if self.needs_uvs() { triangles.varyings(UVS, true) } else { color },
            color,
        }
    }

    #[inline(always)]
    fn bound<S: Simd>(
        &self,
        Attributes { position, normal, uvs, color }: &Attributes<S>,
        error: &InterpolationError<Wide<S>>,
        block: PixelBlock,
        lanes: LaneSet,
        profile: &Profile,
        evidence: &Evidence<'_>,
    ) -> Rgba<NonNegative<Wide<S>>> {
        let mut sampled = [None; 2];
        let active = lanes_of(error.facing.0.token(), lanes);
        // One loop, so that the sampler's code is there once.
        for (slot, texels) in
            [(0, self.base_color_texture), (0, self.brightest_base_color), (1, self.emissive_texture)]
        {
            if let Some(texels) = texels {
                let texel = sampling::sample(
                    texels,
                    &Lookup::new(texels, &uvs[2 * slot..], error, profile, active),
                    profile,
                );
                let held = sampled[slot].unwrap_or(texel);
                sampled[slot] = Some(each!(c in 4 => held[c].hull(texel[c])));
            }
        }
        let inputs = SurfaceInputs {
            position: if self.needs_position() {
                Some(each!(c in 3 => error.range(&position[c], true)))
            } else {
                None
            },
            normal: each!(c in 3 => {
                let Interval { low, high, .. } = error.range(&normal[c], self.varies.normal);
                Interval::exact(low * error.facing).hull(Interval::exact(high * error.facing))
            }),
            vertex_color: each!(c in 4 => error.range(&color[c], self.varies.color).positive_part()),
            base_color: sampled[0],
            emissive: sampled[1],
        };
        match evidence.shader.zip(self.world_from_view.as_deref()) {
            None => shade::surface(self, &inputs),
            Some((shader, world_from_view)) => run_shader(
                self,
                shader,
                world_from_view,
                &inputs,
                each!(axis in 2 => error.range(&uvs[axis], true)),
                block,
                lanes,
            ),
        }
    }
}

#[inline(never)]
fn run_shader<S: Simd>(
    draw: &BuiltIn<'_>,
    shader: &Shader<'_>,
    world_from_view: &DMat4,
    inputs: &SurfaceInputs<Interval<Wide<S>>>,
    uv: [Interval<Wide<S>>; 2],
    block: PixelBlock,
    lanes: LaneSet,
) -> Rgba<NonNegative<Wide<S>>> {
    let simd = uv[0].low.0.token();
    let world = shade::world_normal(draw, inputs.normal);
    let length = *Number::sqrt(shade::length_squared(world));
    // One matrix, since a range grows with each that it goes through.
    let view_from_object = draw.record.view_from_object.map(|row| DVec4::from(row.map(f64::from)));
    let view_from_object =
        DMat4::from_cols(view_from_object[0], view_from_object[1], view_from_object[2], DVec4::W).transpose();
    let rows = each!(row in 3 => (*world_from_view * view_from_object).row(row).to_array().map(|number| number as f32));
    let eye = world_from_view.w_axis.truncate().as_vec3().to_array();
    let mut ends = [[[0.0; LANES]; 2]; 4];
    for lane in set_lanes(lanes) {
        let one = |all: Interval<Wide<S>>| shader::Interval::new(all.low.0[lane], all.high.0[lane]);
        let color_of = |color: Rgba<NonNegative<Wide<S>>>| color.map(|channel| one(*channel));
        let in_object = inputs.position.map_or([0.0.into(); 3], |position| position.map(one));
        let in_world = |axis: usize| {
            let [x, y, z, shift] = rows[axis];
            let size = shader::Interval::dot(in_object.map(shader::Interval::abs), [x, y, z].map(f32::abs))
                .high()
                + shift.abs()
                + eye[axis].abs();
            let error = varying_error(size);
            shader::Interval::dot(in_object, [x, y, z]) + shift + shader::Interval::new(-error, error)
        };
        let color = shader(&Fragment {
            pixel: block.pixel(lane).map(|at| at as u32),
            position: each!(axis in 3 => in_world(axis)),
            eye,
            model: &draw.plan.model,
            material_color: draw.record.color,
            normal: world.map(|component| (one(component) / one(length)).max(-1.0).min(1.0)),
            uv: uv.map(one),
            vertex_color: color_of(inputs.vertex_color),
            texture: inputs.base_color.map_or([1.0.into(); 4], color_of),
        });
        let color = color.map(|channel| channel.max(0.0).min(1.0));
        for (channel, ends) in ends.iter_mut().enumerate() {
            let value =
                if channel < 3 && draw.plan.blended { color[channel] * color[3] } else { color[channel] };
            ends[0][lane] = value.low();
            ends[1][lane] = value.high();
        }
    }
    ends.map(|[low, high]| NonNegative::between(Wide::load(simd, low), Wide::load(simd, high)))
}
