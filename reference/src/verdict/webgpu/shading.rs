//! Runs fragment shaders on ranges, sixteen quads at a time. Those that come out loose are run again with affine forms.

use naga::{BuiltIn, Interpolation, Sampling};
use smallvec::SmallVec;

use super::super::profile::Quirk;
use super::super::wgsl::{Affine, Bound, BoundedWave, Domain, Range, Reach, Writes};
use super::render::Case;
use super::surfaces::Surface;
use crate::number::{Interval, each};
use crate::pipeline::webgpu::quads::sample_offset;
use crate::program::wgsl::{LANES, LaneMask, Port, Register, Signal, first_lanes};
use crate::raster::{Alone, Triangles};

const QUADS: usize = LANES / 4;
/// How far from a triangle a helper's centre may lie, in either axis, and a centre whose sample is covered.
const OUTSIDE: [f32; 2] = [1.5, 0.375];
/// An output that is wider than this is about two levels wide, in linear light or in sRGB.
const LOOSE: f32 = 1.0 / 128.0;

/// A quad of one surface that must be shaded.
#[derive(Clone, Copy, Default)]
pub(super) struct Quad {
    pub surface: u32,
    /// Its top left pixel.
    pub origin: [i32; 2],
    /// The one that it is shaded for, if the shader runs for each.
    pub sample: Option<usize>,
    /// For each pixel, the samples that the surface may cover, and those that it must.
    pub coverage: [[u8; 2]; 4],
}

/// What one invocation may have given.
#[derive(Clone, Default)]
pub(super) struct Shaded {
    outputs: SmallVec<[(Register, Bound); 4]>,
    /// Whether it must have been discarded, and whether it may.
    pub discarded: [bool; 2],
}

impl Shaded {
    pub fn get(&self, register: Option<Register>) -> Option<Bound> {
        self.outputs.iter().find(|(own, _)| Some(*own) == register).map(|(_, bound)| *bound)
    }

    /// Its widest output, against about what one can see at that brightness.
    fn looseness(&self) -> f32 {
        let of_range =
            |range: Range| (range.high - range.low) / range.size().low.sqrt().max(range.size().low).max(0.04);
        let of_output = |&(_, bound): &(Register, Bound)| {
            if bound.word().is_some() { 0.0 } else { bound.finite().map_or(f32::MAX, of_range) }
        };
        let doubt = f32::from(self.discarded == [false, true]);
        if self.discarded[0] { 0.0 } else { self.outputs.iter().map(of_output).fold(doubt, f32::max) }
    }
}

pub(super) struct Shading {
    plain: BoundedWave<Bound>,
    affine: BoundedWave<Affine>,
    pub quads: Vec<Quad>,
    /// For each pixel of each quad.
    pub results: Vec<[Shaded; 4]>,
    /// Counts the lanes so far, so that each is another invocation.
    invocations: u32,
}

impl Shading {
    pub fn new() -> Self {
        Self {
            plain: BoundedWave::new(),
            affine: BoundedWave::new(),
            quads: Vec::new(),
            results: Vec::new(),
            invocations: 0,
        }
    }

    pub fn shade(&mut self, case: &Case<'_>, surfaces: &[Surface<'_>], mut writes: Option<&mut Writes>) {
        let draw_of = |quad: &Quad| surfaces[quad.surface as usize].candidate.triangle.draw;
        let mut order = Vec::from_iter(0..self.quads.len());
        order.sort_by_key(|&index| draw_of(&self.quads[index]));
        self.results.clear();
        self.results.resize_with(self.quads.len(), Default::default);
        for of_draw in order.chunk_by(|&a, &b| draw_of(&self.quads[a]) == draw_of(&self.quads[b])) {
            let draw = draw_of(&self.quads[of_draw[0]]) as usize;
            let Some((bound, uniforms)) =
                case.draws[draw].fragment.as_ref().zip(case.bounds[draw].uniforms.as_ref())
            else {
                continue;
            };
            let mut reach =
                Reach { bound, upper: None, profile: case.profile, writes: writes.as_deref_mut() };
            let batch = |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| self.quads[index]));
            self.plain.bind(&reach, uniforms);
            for indices in of_draw.chunks(QUADS) {
                self.invocations = self.invocations.wrapping_add(LANES as u32);
                let results =
                    run(&mut self.plain, (case, surfaces), &batch(indices), self.invocations, &mut reach);
                indices.iter().zip(results).for_each(|(&index, result)| self.results[index] = result);
            }
            let looseness = |quad: &Quad, results: &[Shaded; 4]| {
                (0..4)
                    .filter(|&pixel| quad.coverage[pixel][0] != 0)
                    .map(|pixel| results[pixel].looseness())
                    .fold(0.0, f32::max)
            };
            let loose = of_draw
                .iter()
                .copied()
                .filter(|&index| looseness(&self.quads[index], &self.results[index]) > LOOSE);
            let loose = Vec::from_iter(loose.filter(|_| reach.writes.is_none()));
            // Where a texture or an edge is the cause, it gains nothing. So it goes on only while it pays, from a spread of quads.
            let batches = loose.len().div_ceil(QUADS);
            for first in 0..batches {
                let (indices, mut gains) =
                    (Vec::from_iter(loose[first..].iter().copied().step_by(batches)), 0);
                self.affine.bind(&reach, uniforms);
                for (&index, result) in indices.iter().zip(run(
                    &mut self.affine,
                    (case, surfaces),
                    &batch(&indices),
                    0,
                    &mut reach,
                )) {
                    let [before, after] =
                        [&self.results[index], &result].map(|results| looseness(&self.quads[index], results));
                    gains += usize::from(after < before * 0.7 && after < 4.0 * LOOSE);
                    if after <= before {
                        self.results[index] = result;
                    }
                }
                if gains == 0 {
                    break;
                }
            }
        }
    }
}

fn run<D: Domain>(
    wave: &mut BoundedWave<D>,
    (case, surfaces): (&Case<'_>, &[Surface<'_>]),
    quads: &[Quad],
    first: u32,
    reach: &mut Reach<'_>,
) -> Vec<[Shaded; 4]> {
    let (shader, lanes) = (&reach.bound.shader, 0..4 * quads.len());
    let lanes_without = |end: usize| {
        lanes
            .clone()
            .fold(0, |all, lane| all | LaneMask::from(quads[lane / 4].coverage[lane % 4][end] == 0) << lane)
    };
    wave.start(first_lanes(lanes.end), lanes_without(0), first);
    // With several samples, how often a pixel is shaded is the device's choice.
    wave.doubtful = if case.framebuffer.samples > 1 { LaneMask::MAX } else { lanes_without(1) };
    for lane in lanes {
        let quad = &quads[lane / 4];
        let inputs = Inputs { case, surface: &surfaces[quad.surface as usize], quad, pixel: lane % 4 };
        inputs.for_each(&shader.inputs, |port, bound| wave.set(port.register, lane, bound));
    }
    wave.run(reach);
    let shaded = |lane: usize| Shaded {
        outputs: shader.outputs.iter().map(|port| (port.register, wave.get(port.register, lane))).collect(),
        discarded: [wave.discarded[0], wave.discarded[1] | if shader.discards { wave.lost } else { 0 }]
            .map(|lanes| lanes >> lane & 1 == 1),
    };
    (0..quads.len()).map(|quad| each!(pixel in 4 => shaded(4 * quad + pixel))).collect()
}

/// One pixel of a quad.
struct Inputs<'a> {
    case: &'a Case<'a>,
    surface: &'a Surface<'a>,
    quad: &'a Quad,
    pixel: usize,
}

impl Inputs<'_> {
    fn for_each(&self, ports: &[Port], mut set: impl FnMut(&Port, Bound)) {
        let Self { case, surface, quad, pixel } = *self;
        let (triangle, samples, [maybe, sure]) =
            (&surface.candidate.triangle, case.framebuffer.samples, quad.coverage[pixel]);
        let rows = surface
            .draw
            .sources(triangle.number)
            .map(|vertex| case.bounds[triangle.draw as usize].row(vertex));
        let center = each!(axis in 2 => (quad.origin[axis] + (pixel as i32 >> axis & 1)) as f32);
        let at_sample = each!(axis in 2 => center[axis] + quad.sample.map_or(0.0, |sample| sample_offset(samples, sample)[axis]));
        let outside = if maybe == 0 { OUTSIDE[0] } else { 0.0 } + if samples > 1 { OUTSIDE[1] } else { 0.0 };
        let error_at = |point| surface.setup.error_outside(point, outside, false);
        let (at_center, is_whole) = (error_at(center), samples == 1 || sure == 0xf && quad.sample.is_none());
        // A shader that runs for each sample may be given any input there.
        let anywhere = || error_at(center).anywhere_within(0.5);
        let w_share = surface.coverage.error.w_error
            * triangle.corners.iter().map(|corner| corner[3]).fold(0.0, f32::max);
        let is_off_center = |port: &Port| {
            matches!(port.sampling, Sampling::Sample) || port.sampling == Sampling::Centroid && !is_whole
        };
        let shares_w = samples > 1
            && case.profile.quirks().contains(&Quirk::SharesOneW)
            && ports.iter().any(is_off_center);
        let mut column = 4;
        for port in ports {
            let bound = match (port.signal, port.component as usize) {
                (Signal::Location(_), _) if port.interpolation == Interpolation::Flat => {
                    let candidates = &rows[..if port.sampling == Sampling::Either { 3 } else { 1 }];
                    candidates.iter().map(|row| row[column]).fold(rows[0][column], Bound::join)
                }
                (Signal::Location(_), _) => {
                    let elsewhere = match port.sampling {
                        Sampling::Sample => Some(error_at(at_sample)),
                        Sampling::Centroid if !is_whole => Some(anywhere()),
                        _ => quad.sample.map(|_| anywhere()),
                    };
                    let error = elsewhere.as_ref().unwrap_or(&at_center);
                    let varying = Alone(triangle, 0.0).varyings(column / 4 * 4, true)[column % 4];
                    let own = rows
                        .iter()
                        .map(|row| row[column].finite().map_or(f32::INFINITY, Range::radius))
                        .fold(0.0, f32::max);
                    let mut range = error
                        .range(&varying, true)
                        .widened(2.0 * w_share * (varying.steps[0].abs() + varying.steps[1].abs()));
                    if port.interpolation == Interpolation::Linear {
                        range = range * error.inv_w();
                    } else if shares_w {
                        let inv_w = anywhere().inv_w().max(Interval::exact(f32::MIN_POSITIVE));
                        range = range * (inv_w / inv_w);
                    }
                    range
                        .widened(
                            own * error.magnification()
                                * if port.interpolation == Interpolation::Linear { 3.0 } else { 1.0 },
                        )
                        .into()
                }
                (Signal::Position, axis @ 0..2) => {
                    Range::exact(center[axis] + 0.5).hull(Range::exact(at_sample[axis] + 0.5)).into()
                }
                (Signal::Position, 2) => self.depth(center),
                (Signal::Position, _) => {
                    let inv_w = if samples > 1 { anywhere().inv_w() } else { at_center.inv_w() };
                    inv_w.widened(inv_w.high * w_share).into()
                }
                (Signal::BuiltIn(BuiltIn::FrontFacing), _) => {
                    let [front, back] = surface.faces();
                    if front && back { Bound::EITHER } else { Bound::exact(front.into()) }
                }
                (Signal::BuiltIn(BuiltIn::PrimitiveIndex), _) => {
                    Bound::exact(surface.draw.primitive_index(triangle.number))
                }
                (Signal::BuiltIn(BuiltIn::SampleIndex), _) => Bound::exact(quad.sample.unwrap_or(0) as u32),
                // It may or may not leave out what the depth test has rejected.
                (Signal::BuiltIn(BuiltIn::SampleMask), _) => {
                    Bound::exact(0).join(Bound::exact((1 << samples) - 1))
                }
                _ => Bound::ANY,
            };
            column += usize::from(matches!(port.signal, Signal::Location(_)));
            set(port, bound);
        }
    }

    /// With its bias and clamp or without, and with several samples at any of them.
    fn depth(&self, center: [f32; 2]) -> Bound {
        let (coverage, [near, far]) = (&self.surface.coverage, self.surface.draw.depth_range);
        let steepness = coverage.depth.slope[0].abs() + coverage.depth.slope[1].abs();
        let away = f32::from(self.case.framebuffer.samples > 1) * 0.5
            + 3.0 * OUTSIDE[0] * coverage.error.slope_error;
        let depth = coverage.depth_at(center, coverage.inv_w_at(center)).widened(steepness * away);
        let [unbiased, biased] = self.surface.placed([depth.low, depth.high]);
        unbiased.hull(biased).hull(biased.within(near, far)).into()
    }
}
