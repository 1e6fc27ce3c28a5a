//! A fragment shader's inputs.
//!
//! The rasterizer interpolates with perspective. For a linear varying v the vertex stage stores v·w, whose
//! interpolation is the linear one of v times the pixel's w. That also holds across a cut, as v alone would not.

use std::ops::Range;

use fearless_simd::prelude::*;
use naga::{BuiltIn, Interpolation, Sampling};

use super::draw::ShadedDraw;
use super::primitive::{DepthFunction, Primitive};
use super::queue::{QUADS, QuadQueue};
use crate::number::{
    Batch, Lanes, Number, Wide, canonical, each, quarter, quarter_mask, quarters_spanned, set_quarter,
    set_quarters,
};
use crate::raster::{Alone, ByQuads, Gradients, Triangles, Varying, VertexSource, Weights, sample_offset};
use crate::webgpu::shader::{Port, Register, Shader, Signal, Wave};

/// Of sixteen lanes each.
const PARTS: usize = QUADS / 4;
const CLIP_DISTANCES: Signal = Signal::BuiltIn(BuiltIn::ClipDistances);

/// A vertex's row is its clip position, then these varyings, and then its clip distances.
pub(crate) struct VaryingLayout {
    pub ports: Vec<Port>,
    /// Their columns in the row.
    pub clip_distances: Range<usize>,
    /// It is a multiple of four, since the rasterizer loads that many at a time.
    pub stride: usize,
    /// The last component of the fragment's position.
    inv_w: Option<Port>,
    /// Each place in a pixel at which something is interpolated.
    samplings: Vec<Sampling>,
    /// Whether the shader has any input but interpolated varyings.
    has_uninterpolated: bool,
}

impl VaryingLayout {
    pub fn new(vertex: &Shader, fragment: Option<&Shader>) -> Self {
        let inputs = fragment.iter().flat_map(|shader| &shader.inputs);
        let inv_w =
            inputs.clone().find(|port| port.signal == Signal::Position && port.component == 3).copied();
        let has_uninterpolated =
            inputs.clone().any(|port| !port.is_varying() || port.interpolation == Interpolation::Flat);
        let ports = Vec::from_iter(inputs.filter(|port| port.is_varying()).copied());
        let mut samplings = vec![Sampling::Center, Sampling::Centroid, Sampling::Sample];
        samplings.retain(|&sampling| {
            let is_there =
                |port: &Port| port.sampling == sampling && port.interpolation != Interpolation::Flat;
            ports.iter().any(is_there) || sampling == Sampling::Sample && inv_w.is_some()
        });
        let distances = vertex.outputs.iter().filter(|port| port.signal == CLIP_DISTANCES).count();
        let clip_distances = 4 + ports.len()..4 + ports.len() + distances;
        let stride = clip_distances.end.next_multiple_of(4);
        Self { ports, clip_distances, stride, inv_w, samplings, has_uninterpolated }
    }

    /// Returns the vertex shader's register for each column of a row, if it has one.
    pub fn registers(&self, vertex: &Shader) -> impl Iterator<Item = Option<Register>> {
        let position = (0..4).map(|axis| (Signal::Position, axis));
        let varyings = self.ports.iter().map(|port| (port.signal, port.component));
        let distances = (0..self.clip_distances.len() as u32).map(|index| (CLIP_DISTANCES, index));
        position.chain(varyings).chain(distances).map(|(signal, component)| vertex.output(signal, component))
    }

    /// Says whether a column of a row holds a value times w.
    #[inline(always)]
    pub fn is_linear(&self, column: usize) -> bool {
        self.ports.get(column.wrapping_sub(4)).is_some_and(|port| port.interpolation == Interpolation::Linear)
    }
}

/// One primitive's planes, which are set up once for all the waves that lie inside it.
#[derive(Default)]
pub(crate) struct Interpolator {
    gradients: Gradients<f32>,
    varyings: Vec<InterpolatedInput>,
    pub(super) depth: DepthFunction,
}

struct InterpolatedInput {
    port: Port,
    varying: Varying<f32>,
}

impl Interpolator {
    #[inline(never)]
    pub(super) fn set_up(&mut self, primitive: &Primitive<'_>) {
        let triangle = Alone(&primitive.triangle, 0.0);
        self.gradients = Gradients::new(&triangle, [0.0; 2]);
        self.depth = primitive.depth_function();
        self.varyings.clear();
        for (row, ports) in primitive.draw.layout.ports.chunks(4).enumerate() {
            for (&port, varying) in ports.iter().zip(triangle.varyings(4 + 4 * row, true)) {
                if port.interpolation != Interpolation::Flat {
                    self.varyings.push(InterpolatedInput { port, varying });
                }
            }
        }
    }
}

/// Up to sixteen quads of one draw.
pub(crate) struct Inputs<'a, 'b> {
    pub draw: &'a ShadedDraw,
    pub shader: &'b Shader,
    pub primitives: &'b [Primitive<'a>],
    pub queue: &'b QuadQueue,
    pub samples: u32,
    /// What each interpolated value is multiplied by. On a card the corners' shares need not sum to just 1.
    pub total_share: f32,
}

impl<'a> Inputs<'a, '_> {
    #[inline(always)]
    pub fn primitive(&self, quad: usize) -> &Primitive<'a> {
        &self.primitives[self.queue.primitive(quad)]
    }

    #[inline(always)]
    fn is_per_sample(&self) -> bool {
        self.shader.is_per_sample && self.samples > 1
    }

    /// Returns where sixteen lanes are interpolated. A centroid is the centre if every sample is covered, and else the
    /// first that is.
    #[inline(always)]
    fn points<S: Simd>(&self, simd: S, part: usize, sampling: Sampling) -> [Wide<S>; 2] {
        let pixels = self.queue.pixels(simd, part);
        let centers = each!(axis in 2 => Wide(pixels[axis].cast_signed().to_float()));
        match sampling {
            Sampling::Sample if self.is_per_sample() => {
                let offsets = each!(quad in 4 => {
                    let [x, y] = sample_offset(self.samples, self.queue.own_samples[4 * part + quad].into());
                    [x, y, 0.0, 0.0]
                });
                let offsets = Wide::spread(simd, offsets);
                each!(axis in 2 => centers[axis] + offsets[axis])
            }
            Sampling::Centroid if self.samples > 1 => {
                let rasterized = &self.queue.rasterized[..self.samples as usize];
                let whole = rasterized.iter().fold(!0, |all, lanes| all & lanes);
                let mut points = centers;
                for (sample, lanes) in rasterized.iter().enumerate().rev() {
                    let is_moved = quarter_mask(simd, lanes & !whole, part);
                    let offset = sample_offset(self.samples, sample);
                    points = each!(axis in 2 => Wide::select(is_moved, centers[axis].offset(offset[axis]), points[axis]));
                }
                points
            }
            _ => centers,
        }
    }

    /// With an `interpolator`, all quads are of its primitive.
    #[inline(always)]
    pub fn write<S: Simd>(&self, simd: S, interpolator: Option<&Interpolator>, wave: &mut Wave) {
        let layout = &*self.draw.layout;
        if layout.has_uninterpolated {
            self.write_uninterpolated(simd, wave);
        }
        if layout.samplings.is_empty() {
            return;
        }
        // With one sample, every place in a pixel is its centre.
        if self.samples == 1 || layout.samplings == [Sampling::Center] {
            match interpolator {
                Some(interpolator) => self.interpolate_inside(simd, interpolator, wave),
                None => self.interpolate_at_centers(simd, wave),
            }
        } else {
            for &sampling in &layout.samplings {
                self.interpolate_at(simd, sampling, wave);
            }
        }
    }

    #[inline(always)]
    fn interpolate_inside<S: Simd>(&self, simd: S, interpolator: &Interpolator, wave: &mut Wave) {
        let gradients = interpolator.gradients.splat(simd);
        let points = each!(part in 4 => self.points(simd, part, Sampling::Center));
        let weights = if interpolator.gradients.is_affine() {
            each!(part in 4 => gradients.affine_weights(points[part]))
        } else {
            each!(part in 4 => gradients.weights(points[part]))
        };
        if let Some(port) = &self.draw.layout.inv_w {
            set_quarters(wave.input(port.register), each!(part in 4 => canonical(weights[part].inv_w.0)));
        }
        for InterpolatedInput { port, varying } in &interpolator.varyings {
            let varying = Varying {
                first: Wide::splat(simd, varying.first),
                steps: each!(corner in 2 => Wide::splat(simd, varying.steps[corner])),
            };
            self.write_varying::<S, PARTS>(port, &varying, &weights, 0, wave);
        }
    }

    /// Writes `COUNT` quarters of one input, from `first` on.
    #[inline(always)]
    fn write_varying<S: Simd, const COUNT: usize>(
        &self,
        port: &Port,
        varying: &Varying<Wide<S>>,
        weights: &[Weights<Wide<S>>; PARTS],
        first: usize,
        wave: &mut Wave,
    ) {
        let register = wave.input(port.register);
        let mut values = each!(part in 4 => varying.at(&weights[part]));
        let is_linear = port.interpolation == Interpolation::Linear;
        if self.total_share != 1.0 {
            values = each!(part in 4 => values[part].scale(self.total_share));
        }
        if is_linear {
            values = each!(part in 4 => values[part] * weights[part].inv_w);
        }
        if port.shows_nan || is_linear || self.total_share != 1.0 {
            values = each!(part in 4 => Wide(canonical(values[part].0).bitcast()));
        }
        each!(part in 4 => if part < COUNT {
            set_quarter(register, first + part, values[part].0);
        });
    }

    /// This and the next are compiled apart, so that the usual case has all of the CPU's registers.
    #[inline(never)]
    fn interpolate_at_centers<S: Simd>(&self, simd: S, wave: &mut Wave) {
        simd.vectorize(
            #[inline(always)]
            || self.interpolate(simd, None, wave),
        )
    }

    #[inline(never)]
    fn interpolate_at<S: Simd>(&self, simd: S, sampling: Sampling, wave: &mut Wave) {
        simd.vectorize(
            #[inline(always)]
            || self.interpolate(simd, Some(sampling), wave),
        )
    }

    /// Interpolates the inputs that have this sampling. With none, it takes all at the centre.
    #[inline(always)]
    fn interpolate<S: Simd>(&self, simd: S, sampling: Option<Sampling>, wave: &mut Wave) {
        if self.queue.primitive(0) == self.queue.primitive(QUADS - 1) {
            let triangle = Alone(&self.primitive(0).triangle, Wide::splat(simd, 0.0));
            return self.interpolate_parts::<S, PARTS>(simd, &triangle, 0, sampling, wave);
        }
        for part in 0..PARTS {
            let triangles = ByQuads(each!(quad in 4 => &self.primitive(4 * part + quad).triangle), simd);
            self.interpolate_parts::<S, 1>(simd, &triangles, part, sampling, wave);
        }
    }

    /// Interpolates `COUNT` quarters of the wave, from `first` on.
    #[inline(always)]
    fn interpolate_parts<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        triangles: &impl Triangles<Wide<S>>,
        first: usize,
        sampling: Option<Sampling>,
        wave: &mut Wave,
    ) {
        let gradients = Gradients::new(triangles, [0.0; 2]);
        let layout = &*self.draw.layout;
        let is_wanted = |own: Sampling| sampling.is_none_or(|sampling| sampling == own);
        let weights = each!(part in 4 => {
            gradients.weights(self.points(simd, first + part % COUNT, sampling.unwrap_or(Sampling::Center)))
        });
        if let Some(port) = layout.inv_w.as_ref().filter(|_| is_wanted(Sampling::Sample)) {
            each!(part in 4 => if part < COUNT {
                set_quarter(wave.input(port.register), first + part, canonical(weights[part].inv_w.0));
            });
        }
        for (row, ports) in layout.ports.chunks(4).enumerate() {
            let varyings = triangles.varyings(4 + 4 * row, true);
            each!(column in 4 => match ports.get(column).filter(|port| is_wanted(port.sampling)) {
                None | Some(Port { interpolation: Interpolation::Flat, .. }) => {}
                Some(port) => self.write_varying::<S, COUNT>(port, &varyings[column], &weights, first, wave),
            });
        }
    }

    #[inline(always)]
    fn write_uninterpolated<S: Simd>(&self, simd: S, wave: &mut Wave) {
        let draw = self.draw;
        for (column, port) in draw.layout.ports.iter().enumerate() {
            if port.interpolation == Interpolation::Flat {
                self.for_each_primitive(
                    wave.input(port.register),
                    #[inline(always)]
                    |primitive| {
                        let triangle = primitive.triangle.number;
                        let takes_last =
                            port.sampling == Sampling::Either && self.shader.freedoms.provokes_last;
                        let provoking =
                            draw.indices(triangle)[if takes_last { draw.last_corner(triangle) } else { 0 }];
                        draw.vertex(provoking)[4 + column].to_bits()
                    },
                );
            }
        }
        for port in &self.shader.inputs {
            let register = wave.input(port.register);
            match (port.signal, port.component as usize) {
                (Signal::Position, axis @ 0..2) => {
                    for part in 0..PARTS {
                        set_quarter(
                            register,
                            part,
                            self.points(simd, part, Sampling::Sample)[axis].offset(0.5).0,
                        );
                    }
                }
                (Signal::Position, 2) => self.write_depths(simd, register),
                (
                    Signal::Position | Signal::Location(_) | Signal::BuiltIn(BuiltIn::Barycentric { .. }),
                    _,
                ) => {}
                (signal, _) => self.write_built_in(signal, register),
            }
        }
    }

    /// Writes the z of `@builtin(position)`. Where depth is not clipped, a shader sees it before the clamp.
    #[inline(always)]
    fn write_depths<S: Simd>(&self, simd: S, register: &mut Batch<u32>) {
        for (primitive, lanes) in self.queue.lanes_by_primitive() {
            let function = self.primitives[primitive].depth_function();
            for part in quarters_spanned(lanes) {
                let depths = function.unclamped_at(self.points(simd, part, Sampling::Sample));
                let depths = if self.draw.pipeline.primitive.unclipped_depth {
                    canonical(depths.0).bitcast()
                } else {
                    function.within_range(depths).0
                };
                let merged = quarter_mask(simd, lanes, part).select(depths, quarter(simd, register, part));
                set_quarter(register, part, merged);
            }
        }
    }

    #[inline(always)]
    fn for_each_primitive(&self, register: &mut Batch<u32>, value: impl Fn(&Primitive<'a>) -> u32) {
        if self.queue.primitive(0) == self.queue.primitive(QUADS - 1) {
            return *register = [value(self.primitive(0)); _];
        }
        for (quad, lanes) in register.as_chunks_mut().0.iter_mut().enumerate() {
            *lanes = [value(self.primitive(quad)); 4];
        }
    }

    #[inline(never)]
    fn write_built_in(&self, signal: Signal, register: &mut Batch<u32>) {
        let own_sample =
            |lane: usize| self.is_per_sample().then(|| u32::from(self.queue.own_samples[lane / 4]));
        match signal {
            Signal::BuiltIn(BuiltIn::FrontFacing) => {
                self.for_each_primitive(register, |one| u32::from(!one.is_back))
            }
            Signal::BuiltIn(BuiltIn::PrimitiveIndex) => {
                self.for_each_primitive(register, |one| one.draw.primitive_index(one.triangle.number))
            }
            Signal::BuiltIn(BuiltIn::ViewIndex) => register.fill(self.draw.dynamic.view_index),
            Signal::BuiltIn(BuiltIn::SampleIndex) => {
                *register = std::array::from_fn(|lane| own_sample(lane).unwrap_or(0))
            }
            Signal::BuiltIn(BuiltIn::SampleMask) => {
                *register = std::array::from_fn(|lane| {
                    let covered: u32 = (0..self.samples as usize)
                        .map(|sample| (self.queue.rasterized[sample] >> lane & 1) as u32 * (1 << sample))
                        .sum();
                    own_sample(lane).map_or(covered, |sample| covered & 1 << sample)
                })
            }
            other => *register = other.in_any_stage(self.shader.subgroup_size()),
        }
    }
}
