//! Runs fragment shaders on ranges, sixteen quads at a time. Those that come out loose are run again with affine forms.

use smallvec::SmallVec;

use super::inputs::Inputs;
use super::interpreter::{Affine, Bound, BoundedWave, Certainty, Domain, Range, Reach, Writes};
use super::render::Case;
use super::surfaces::Surface;
use crate::number::each;
use crate::webgpu::resource::Encoding;
use crate::webgpu::shader::{LANES, LaneMask, Register, first_lanes};

const QUADS: usize = LANES / 4;
/// An output that is wider than this is about half as wide as a tight one may be.
const LOOSE: f32 = 1.0 / 128.0;

/// A quad of one surface that must be shaded.
#[derive(Clone, Copy, Default)]
pub(super) struct Quad {
    pub surface: u32,
    /// Its top left pixel.
    pub origin: [i32; 2],
    /// The one that it is shaded for, if the shader runs for each.
    pub sample: Option<usize>,
    /// For each pixel, whether the surface covers any of its samples.
    pub covers: [Certainty; 4],
    /// Whether one of its pixels is tight only if its range is narrow, since it is not near the reference's.
    pub is_in_doubt: bool,
}

/// What one invocation may have given.
#[derive(Clone, Default)]
pub(super) struct Shaded {
    outputs: SmallVec<[(Register, Bound); 4]>,
    pub is_discarded: Certainty,
}

impl Shaded {
    pub fn get(&self, register: Option<Register>) -> Option<Bound> {
        self.outputs.iter().find(|(own, _)| Some(*own) == register).map(|(_, bound)| *bound)
    }

    /// Its widest output, against what the target can show at that brightness.
    fn looseness(&self, is_of_floats: bool) -> f32 {
        let scale =
            |size: f32| if is_of_floats { size.max(1.0 / 16.0) } else { size.sqrt().max(size).max(0.04) };
        let of_range = |range: Range| (range.high - range.low) / scale(range.size().low);
        let of_output = |&(_, bound): &(Register, Bound)| {
            if bound.word().is_some() { 0.0 } else { bound.finite().map_or(f32::MAX, of_range) }
        };
        let widest = self.outputs.iter().map(of_output).fold(0.0, f32::max);
        match self.is_discarded {
            Certainty::Never => widest,
            Certainty::Maybe => widest.max(1.0),
            Certainty::Always => 0.0,
        }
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
                    run(&mut self.plain, case, surfaces, &batch(indices), self.invocations, &mut reach);
                for (&index, result) in indices.iter().zip(results) {
                    self.results[index] = result;
                }
            }
            let is_of_floats =
                case.color_format(0).is_some_and(|format| format.codec.encoding == Encoding::Float);
            let looseness = |quad: &Quad, results: &[Shaded; 4]| {
                (0..4)
                    .filter(|&pixel| quad.covers[pixel].may_hold())
                    .map(|pixel| results[pixel].looseness(is_of_floats))
                    .fold(0.0, f32::max)
            };
            let loose = of_draw
                .iter()
                .copied()
                .filter(|&index| self.quads[index].is_in_doubt)
                .filter(|&index| looseness(&self.quads[index], &self.results[index]) > LOOSE);
            let loose = Vec::from_iter(loose.filter(|_| reach.writes.is_none()));
            // Affine forms gain nothing where a texture or an edge is the cause. So each batch is a spread of the loose
            // quads, and the first batch that gains nothing is the last.
            let batches = loose.len().div_ceil(QUADS);
            for first in 0..batches {
                let indices = Vec::from_iter(loose[first..].iter().copied().step_by(batches));
                self.affine.bind(&reach, uniforms);
                let results = run(&mut self.affine, case, surfaces, &batch(&indices), 0, &mut reach);
                let mut gains = 0;
                for (&index, result) in indices.iter().zip(results) {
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

/// Shades up to a wave of quads. Its lanes are the invocations from `first_invocation` on.
fn run<D: Domain>(
    wave: &mut BoundedWave<D>,
    case: &Case<'_>,
    surfaces: &[Surface<'_>],
    quads: &[Quad],
    first_invocation: u32,
    reach: &mut Reach<'_>,
) -> Vec<[Shaded; 4]> {
    debug_assert!(quads.len() <= QUADS);
    let shader = &reach.bound.shader;
    let lanes = 4 * quads.len();
    let mut helpers: LaneMask = 0;
    let mut possible_helpers: LaneMask = 0;
    for (lane, covers) in quads.iter().flat_map(|quad| quad.covers).enumerate() {
        helpers |= LaneMask::from(!covers.may_hold()) << lane;
        possible_helpers |= LaneMask::from(covers.may_fail()) << lane;
    }
    wave.start(first_lanes(lanes), helpers, first_invocation);
    // With several samples, how often a pixel is shaded is the device's choice.
    wave.doubtful = if case.framebuffer.samples > 1 { LaneMask::MAX } else { possible_helpers };
    for lane in 0..lanes {
        let quad = &quads[lane / 4];
        let inputs = Inputs::new(case, &surfaces[quad.surface as usize], quad, lane % 4);
        inputs.for_each(&shader.inputs, |port, bound| wave.set(port.register, lane, bound));
    }
    wave.run(reach);
    let shaded = |lane: usize| Shaded {
        outputs: shader.outputs.iter().map(|port| (port.register, wave.get(port.register, lane))).collect(),
        is_discarded: if shader.discards { wave.is_discarded(lane) } else { Certainty::Never },
    };
    (0..quads.len()).map(|quad| each!(pixel in 4 => shaded(4 * quad + pixel))).collect()
}
