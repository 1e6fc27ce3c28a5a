//! A fragment shader's inputs.
//!
//! The rasterizer interpolates with perspective. For a linear varying v the vertex stage stores v·w, whose
//! interpolation is the linear one of v times the pixel's w. That also holds across a cut, as v alone would not.

use std::ops::Range;

use fearless_simd::Simd;
use naga::{BuiltIn, Interpolation, Sampling};

use super::fragments::{QUADS, Shading};
use super::quads::{Primitive, sample_offset};
use crate::number::{Lanes, Number, Wide, canonical, each, set_quarter};
use crate::raster::{Alone, Gradients, Mixed, Triangles, VertexSource, Weights};
use crate::webgpu::shader::{Port, Shader, Signal, Wave};

/// Of sixteen lanes each.
const PARTS: usize = QUADS / 4;

/// A vertex's row is its clip position, and then these.
pub(crate) struct VaryingLayout {
    pub ports: Vec<Port>,
    /// It is a multiple of four, since the rasterizer loads that many at a time.
    pub stride: usize,
    /// The last component of the fragment's position.
    inv_w: Option<Port>,
    /// Each place in a pixel at which something is interpolated.
    samplings: Vec<Sampling>,
}

impl VaryingLayout {
    pub fn new(fragment: Option<&Shader>) -> Self {
        let inputs = fragment.iter().flat_map(|shader| &shader.inputs);
        let inv_w =
            inputs.clone().find(|port| port.signal == Signal::Position && port.component == 3).copied();
        let ports = Vec::from_iter(inputs.filter(|port| matches!(port.signal, Signal::Location(_))).copied());
        let mut samplings = vec![Sampling::Center, Sampling::Centroid, Sampling::Sample];
        samplings.retain(|&sampling| {
            let is_there =
                |port: &Port| port.sampling == sampling && port.interpolation != Interpolation::Flat;
            ports.iter().any(is_there) || sampling == Sampling::Sample && inv_w.is_some()
        });
        Self { stride: 4 + ports.len().next_multiple_of(4), ports, inv_w, samplings }
    }
}

/// Up to sixteen quads of one draw.
pub(crate) struct Inputs<'a, 'b> {
    pub shader: &'b Shader,
    pub primitives: &'b [Primitive<'a>],
    pub quads: &'b [Shading],
    pub samples: u32,
    /// What each interpolated value is multiplied by. On a card the corners' shares need not sum to just 1.
    pub total_share: f32,
}

impl<'a> Inputs<'a, '_> {
    /// Spare lanes repeat the last quad.
    #[inline(always)]
    fn at(&self, lane: usize) -> (&Primitive<'a>, &Shading) {
        let shading = &self.quads[(lane / 4).min(self.quads.len() - 1)];
        (&self.primitives[shading.primitive], shading)
    }

    /// Where a lane is interpolated. A centroid is the centre if every sample is covered, and else the first that is.
    #[inline(always)]
    fn point(&self, lane: usize, sampling: Sampling) -> [f32; 2] {
        let (_, shading) = self.at(lane);
        let covered = shading.rasterized[lane % 4];
        let sample = match sampling {
            Sampling::Sample => shading.sample,
            Sampling::Centroid if covered != 0 && covered != 0xf => Some(covered.trailing_zeros() as usize),
            _ => None,
        };
        let (pixel, offset) = (
            shading.quad.pixel(lane % 4),
            sample.map_or([0.0; 2], |sample| sample_offset(self.samples, sample)),
        );
        each!(axis in 2 => pixel[axis] as f32 + offset[axis])
    }

    /// The same, for sixteen lanes.
    #[inline(always)]
    fn points<S: Simd>(&self, simd: S, first: usize, sampling: Sampling) -> [Wide<S>; 2] {
        let is_moved = match sampling {
            Sampling::Sample => self.shader.is_per_sample,
            Sampling::Centroid => self.samples > 1,
            _ => false,
        };
        if is_moved {
            let points: [_; 16] = std::array::from_fn(|lane| self.point(first + lane, sampling));
            return each!(axis in 2 => Wide::load(simd, each!(lane in 16 => points[lane][axis])));
        }
        let origins = each!(quad in 4 => self.at(first + 4 * quad).1.quad.origin);
        each!(axis in 2 => {
            let steps = Wide::load(simd, each!(lane in 16 => (lane >> axis & 1) as f32));
            Wide::load(simd, each!(lane in 16 => origins[lane / 4][axis] as f32)) + steps
        })
    }

    #[inline(always)]
    pub fn write<S: Simd>(&self, simd: S, wave: &mut Wave) {
        self.write_uninterpolated(simd, wave);
        let mut start = 0;
        while start < PARTS {
            let (primitive, shading) = self.at(16 * start);
            let alone = (start..PARTS)
                .take_while(|part| self.at(16 * part + 15).1.primitive == shading.primitive)
                .count();
            if alone > 0 {
                self.interpolate(
                    simd,
                    &Alone(&primitive.triangle, Wide::splat(simd, 0.0)),
                    start..start + alone,
                    wave,
                );
            } else {
                let triangles = Mixed(each!(lane in 16 => &self.at(16 * start + lane).0.triangle), simd);
                self.interpolate(simd, &triangles, start..start + 1, wave);
            }
            start += alone.max(1);
        }
    }

    #[inline(always)]
    fn interpolate<S: Simd>(
        &self,
        simd: S,
        triangles: &impl Triangles<Wide<S>>,
        parts: Range<usize>,
        wave: &mut Wave,
    ) {
        let (gradients, layout) = (Gradients::new(triangles, [0.0; 2]), &self.primitives[0].draw.layout);
        let mut weights = [[Wide::splat(simd, 0.0); 3]; PARTS];
        for &sampling in &layout.samplings {
            for part in parts.clone() {
                let Weights { shares: [second, third], inv_w, .. } =
                    gradients.weights(self.points(simd, 16 * part, sampling));
                weights[part] = [second, third, inv_w];
            }
            if let Some(port) = layout.inv_w.filter(|_| sampling == Sampling::Sample) {
                for part in parts.clone() {
                    set(wave, &port, part, weights[part][2]);
                }
            }
            let is_wanted =
                |port: &Port| port.sampling == sampling && port.interpolation != Interpolation::Flat;
            for (row, ports) in layout.ports.chunks(4).enumerate() {
                let varyings = triangles.varyings(4 + 4 * row, true);
                for (port, varying) in ports.iter().zip(&varyings).filter(|(port, _)| is_wanted(port)) {
                    for part in parts.clone() {
                        let [second, third, inv_w] = weights[part];
                        let value = varying.with_shares([second, third]).scale(self.total_share);
                        set(
                            wave,
                            port,
                            part,
                            if port.interpolation == Interpolation::Linear { value * inv_w } else { value },
                        );
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn write_uninterpolated<S: Simd>(&self, simd: S, wave: &mut Wave) {
        let draw = self.primitives[0].draw;
        let flat = draw
            .layout
            .ports
            .iter()
            .enumerate()
            .filter(|(_, port)| port.interpolation == Interpolation::Flat);
        for (column, port) in flat {
            for (quad, lanes) in wave.input(port.register).as_chunks_mut::<4>().0.iter_mut().enumerate() {
                let [provoking, ..] = draw.indices(self.at(4 * quad).0.triangle.number);
                *lanes = [draw.vertex(provoking)[4 + column].to_bits(); 4];
            }
        }
        for port in &self.shader.inputs {
            let position = |lane| self.point(lane, Sampling::Sample);
            let each_lane = |value: &dyn Fn(&Primitive<'a>, &Shading, usize) -> u32| {
                std::array::from_fn(|lane| value(self.at(lane).0, self.at(lane).1, lane % 4))
            };
            *wave.input(port.register) = match (port.signal, port.component as usize) {
                (Signal::Position, axis @ 0..2) => bytemuck::cast(
                    each!(part in 4 => self.points(simd, 16 * part, Sampling::Sample)[axis].offset(0.5).lanes()),
                ),
                (Signal::Position, 2) => {
                    std::array::from_fn(|lane| self.at(lane).0.depth_at(position(lane)).to_bits())
                }
                (Signal::Position | Signal::Location(_), _) => continue,
                (Signal::BuiltIn(BuiltIn::FrontFacing), _) => {
                    each_lane(&|primitive, _, _| u32::from(!primitive.is_back))
                }
                (Signal::BuiltIn(BuiltIn::PrimitiveIndex), _) => {
                    each_lane(&|one, _, _| draw.primitive_index(one.triangle.number))
                }
                (Signal::BuiltIn(BuiltIn::SampleIndex), _) => {
                    each_lane(&|_, shading, _| shading.sample.unwrap_or(0) as u32)
                }
                (Signal::BuiltIn(BuiltIn::SampleMask), _) => {
                    each_lane(&|_, shading, pixel| (shading.rasterized[pixel] & shading.own_samples()).into())
                }
                (other, _) => other.in_any_stage(),
            };
        }
    }
}

#[inline(always)]
fn set<S: Simd>(wave: &mut Wave, port: &Port, part: usize, values: Wide<S>) {
    set_quarter(wave.input(port.register), part, canonical(values.0));
}
