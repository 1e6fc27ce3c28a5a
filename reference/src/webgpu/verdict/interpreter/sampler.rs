//! The values that a WebGPU sampler may return, for ranges of coordinates.
//!
//! A filter is linear between texel centres, and between levels. So along each axis its extremes lie at the ends of the
//! range and at the centres within it. WebGPU leaves an anisotropic filter open, and that one is only taken to be some
//! mean of the texels about the pixel's footprint.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use wgpu_types::{AddressMode, CompareFunction, FilterMode, TextureViewDimension as Dimension};

use super::bound::{Bound, Range};
use super::certainty::Certainty;
use super::formats::Format;
use super::operations::compared;
use crate::number::zip;
use crate::precision::Quirk;
use crate::precision::filter::{Ends, Filter, anisotropic_reach, any_normalized_result};
use crate::precision::lod::{Footprint, cube_footprint, last_magnified_level, rounded_level};
use crate::precision::texel::DEPTH_REFERENCE_ERROR;
use crate::webgpu::resource::{Encoding, Sampler, TexelGrid, TextureView, cube, wrap};
use crate::webgpu::shader::code::Sampling;

/// A lookup that may touch more texels of one level gets the whole range of the format.
const MAX_TEXELS: f32 = 1024.0;

type Texel = [Range; 4];

/// How the texels of one level are mixed.
#[derive(Clone, Copy, PartialEq)]
enum Filtering {
    Nearest,
    Linear,
    /// Any mean of the texels about the footprint.
    Anisotropic,
}

fn hull(a: Texel, b: Texel) -> Texel {
    [0, 1, 2, 3].map(|c| a[c].hull(b[c]))
}

fn mixed(a: Texel, b: Texel, share: f32) -> Texel {
    let mix = |a: f32, b: f32| a + (b - a) * share;
    [0, 1, 2, 3].map(|c| Range::new(mix(a[c].low, b[c].low), mix(a[c].high, b[c].high)))
}

/// What a filter along one axis may give over a span, in which `texel(i)` lies at i.
fn along(span: Range, is_linear: bool, mut texel: impl FnMut(i32) -> Option<Texel>) -> Option<Texel> {
    if !is_linear {
        let [first, last] = [span.low, span.high].map(|end| (end + 0.5).floor() as i32);
        return (first + 1..=last).try_fold(texel(first)?, |all, index| Some(hull(all, texel(index)?)));
    }
    let first = span.low.floor() as i32;
    let mut lower = texel(first)?;
    let mut all = None;
    for index in first..span.high.ceil() as i32 {
        let upper = texel(index + 1)?;
        let [from, to] =
            [span.low, span.high].map(|end| mixed(lower, upper, (end - index as f32).clamp(0.0, 1.0)));
        lower = upper;
        all = Some(hull(all.unwrap_or(from), hull(from, to)));
    }
    all.or(Some(lower))
}

/// The same along all three axes.
fn along_each(
    [xs, ys, zs]: [Range; 3],
    is_linear: bool,
    texel: impl Fn([i32; 3]) -> Option<Texel>,
) -> Option<Texel> {
    along(zs, is_linear, |z| along(ys, is_linear, |y| along(xs, is_linear, |x| texel([x, y, z]))))
}

/// What one call of a sampling builtin is given, besides its texture and its sampler.
pub(super) struct SampleOperands {
    coordinates: [Bound; 3],
    layer: Bound,
    depth_ref: Bound,
    /// The level, or the bias.
    lod: Bound,
    offset: [Bound; 3],
    ddx: [Bound; 3],
    ddy: [Bound; 3],
}

impl SampleOperands {
    /// From the list of [`Access::Sample`](crate::webgpu::shader::code::Access), from the coordinates on.
    pub fn unpack(operands: &[Bound]) -> Self {
        let three = |first: usize| [operands[first], operands[first + 1], operands[first + 2]];
        Self {
            coordinates: three(0),
            layer: operands[3],
            depth_ref: operands[4],
            lod: operands[5],
            offset: three(6),
            ddx: three(9),
            ddy: three(12),
        }
    }
}

fn finite_vector([x, y, z]: [Bound; 3]) -> Option<[Range; 3]> {
    Some([x.finite()?, y.finite()?, z.finite()?])
}

/// One call of a sampling builtin.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    pub sampling: Sampling,
    pub sampler: &'a Sampler,
    pub view: &'a TextureView,
    pub format: Format<'a>,
    pub operands: &'a SampleOperands,
}

/// The same, on one face or layer.
struct Reading<'a> {
    lookup: &'a Lookup<'a>,
    layer: u32,
    face: Option<usize>,
    axes: usize,
    coordinates: [Range; 3],
    offset: [i32; 3],
    /// Across and down the screen, or `None` if they have no bound.
    derivatives: Option<[[Range; 3]; 2]>,
    /// The hull of the texels that have been read. No mean of them leaves it.
    extremes: Cell<Option<Texel>>,
}

impl Lookup<'_> {
    pub fn bounds(&self) -> [Bound; 4] {
        let is_known = (0..self.view.levels.len() as u32)
            .all(|level| self.view.grid(level).is_some_and(|grid| !grid.is_unknown.load(Relaxed)));
        let whole = match self.format.codec.encoding {
            _ if self.sampling.compares => Bound::between(0.0, 1.0),
            Encoding::Unorm | Encoding::Srgb => any_normalized_result().into(),
            _ => Bound::ANY,
        };
        is_known.then(|| self.over_faces()).flatten().unwrap_or([whole; 4])
    }

    /// Reads a flat texture once, and a cube once for each face that the direction may point at.
    fn over_faces(&self) -> Option<[Bound; 4]> {
        let is_cube = matches!(self.view.dimension, Dimension::Cube | Dimension::CubeArray);
        let faces = if is_cube { 6 } else { 1 };
        let given = finite_vector(self.operands.coordinates)?;
        let index =
            (self.operands.layer.word()? as i32).clamp(0, (self.view.layers.len() / faces) as i32 - 1) as u32;
        let whole = Reading {
            lookup: self,
            layer: self.view.layers.start + index * faces as u32,
            face: None,
            axes: match self.view.dimension {
                Dimension::D1 => 1,
                Dimension::D3 => 3,
                _ => 2,
            },
            coordinates: given,
            offset: self.operands.offset.map(|texels| texels.ends()[0] as i32),
            derivatives: finite_vector(self.operands.ddx)
                .zip(finite_vector(self.operands.ddy))
                .map(Into::into),
            extremes: Cell::new(None),
        };
        if !is_cube {
            return whole.bounds();
        }
        let mut all: Option<[Bound; 4]> = None;
        for (face, frame) in cube::FRAMES.iter().enumerate() {
            let in_frame = |vector: [Range; 3]| {
                frame.map(|(axis, sign)| if sign < 0 { -vector[axis] } else { vector[axis] })
            };
            let direction @ [across, down, outward] = in_frame(given);
            let may_be_on_face = outward.high >= across.size().low.max(down.size().low);
            if !may_be_on_face {
                continue;
            }
            if outward.low <= 0.0 {
                return None;
            }
            let half = Range::exact(0.5);
            let on_face = Reading {
                face: Some(face),
                coordinates: [across, down, down]
                    .map(|axis| (half * (axis / outward) + half).within(0.0, 1.0)),
                derivatives: whole
                    .derivatives
                    .and_then(|sides| cube_footprint(direction, sides.map(in_frame))),
                extremes: Cell::new(None),
                ..whole
            };
            let here = on_face.bounds()?;
            all = Some(all.map_or(here, |all| zip(all, here, Bound::join)));
        }
        all
    }
}

impl Reading<'_> {
    fn bounds(&self) -> Option<[Bound; 4]> {
        let Lookup { sampling, sampler, view, format, .. } = *self.lookup;
        if sampler.anisotropy > 1 && !sampling.is_implicit && format.profile.has(Quirk::AlwaysAnisotropic) {
            return None;
        }
        if let Some(channel) = sampling.gather {
            return self.gather(view.grid(0)?, channel.into());
        }
        let is_anisotropic = sampler.anisotropy > 1;
        let last = view.levels.len() as f32 - 1.0;
        let needs_level = last > 0.0 || sampler.mag_filter != sampler.min_filter;
        let lod = if needs_level { self.lod(is_anisotropic) } else { Range::exact(0.0) };
        let switch = last_magnified_level(
            sampler.mag_filter == FilterMode::Linear,
            sampler.min_filter == FilterMode::Linear,
        );
        let same_filter = sampler.mag_filter == sampler.min_filter;
        let levels = lod.within(0.0, last);
        let filtered = |levels: Range, is_linear| {
            let mode = match (is_anisotropic, is_linear) {
                (true, _) => Filtering::Anisotropic,
                (false, true) => Filtering::Linear,
                (false, false) => Filtering::Nearest,
            };
            let at_level = |level: i32| self.filter(view.grid((level as u32).min(last as u32))?, mode);
            if is_anisotropic {
                along(Range::new(levels.low.floor(), levels.high.ceil()), false, at_level)
            } else {
                along(levels, sampler.mipmap_filter == FilterMode::Linear, at_level)
            }
        };
        let minified = (same_filter || lod.high > 0.0)
            .then(|| filtered(levels, sampler.min_filter == FilterMode::Linear));
        let magnified = (!same_filter && lod.low <= switch)
            .then(|| filtered(Range::exact(0.0), sampler.mag_filter == FilterMode::Linear));
        let texel = minified.into_iter().chain(magnified).reduce(|a, b| Some(hull(a?, b?)))??;

        let is_linear = sampler.mag_filter == FilterMode::Linear || sampler.min_filter == FilterMode::Linear;
        let filter = Filter::<f32> {
            profile: format.profile,
            linear_axes: if is_linear { self.axes as u32 } else { 0 },
            mipmap_filter_is_linear: sampler.mipmap_filter == FilterMode::Linear,
            mixes_levels: sampler.mipmap_filter == FilterMode::Linear && levels.high > 0.0,
            compares: sampling.compares,
        };
        let extremes = self.extremes.get()?;
        Some([0, 1, 2, 3].map(|c| {
            let Ends { low, high } = filter.result(format.channel(c), texel[c].into(), extremes[c].into());
            Bound::between(low, high)
        }))
    }

    /// The level of detail, after the bias and the sampler's clamp.
    fn lod(&self, is_anisotropic: bool) -> Range {
        let Lookup { sampling, sampler, view, format, operands } = *self.lookup;
        let whole = Range::new(-1e3, 1e3);
        let mut lod = operands.lod.finite().unwrap_or(whole);
        if is_anisotropic && format.profile.has(Quirk::AlwaysAnisotropic) {
            lod = lod.hull(Range::exact(0.0));
        }
        if sampling.has_derivatives {
            let size = view.grid(0).map_or([1; 3], |grid| grid.size).map(|side| side as f32);
            let in_texels = |side: [Range; 3]| {
                [0, 1, 2].map(|axis| Range::new(side[axis].low * size[axis], side[axis].high * size[axis]))
            };
            let of_footprint = self.derivatives.map_or(whole, |sides| {
                format.profile.level_of_footprint(&Footprint {
                    sides: sides.map(in_texels),
                    is_flat: self.face.is_none() && self.axes < 3,
                    max_anisotropy: sampler.anisotropy,
                })
            });
            lod = lod + of_footprint;
        }
        // A device may round the level before the clamp or after it.
        rounded_level(lod.within(sampler.lod_clamp[0], sampler.lod_clamp[1]), format.weight_steps().level)
    }

    /// Where one level may be read along each axis, in texels with their centres on whole numbers. Returns `None` if that
    /// is too much to follow.
    fn spans(&self, grid: &TexelGrid, mode: Filtering) -> Option<[Range; 3]> {
        let is_linear = mode == Filtering::Linear;
        let is_anisotropic = mode == Filtering::Anisotropic;
        let format = self.lookup.format;
        let sides = if is_anisotropic && self.lookup.sampling.has_derivatives {
            self.derivatives?
        } else {
            [[Range::exact(0.0); 3]; 2]
        };
        // A filter may be round, so the footprint's longest extent counts along both axes.
        let extent = (0..self.axes)
            .map(|axis| sides[0][axis].magnitude() + sides[1][axis].magnitude())
            .fold(0.0, f32::max);
        let spans = [0, 1, 2].map(|axis| {
            let size = grid.size[axis] as f32;
            let at = self.coordinates[axis];
            let footprint = if is_anisotropic { anisotropic_reach(extent * size) } else { 0.0 };
            let error = format.profile.position_error(format.weight_steps(), is_linear, size, at.magnitude());
            let shift = self.offset[axis] as f32 - 0.5;
            if axis < self.axes {
                Range::new(at.low * size + shift, at.high * size + shift).widened(error + footprint)
            } else {
                Range::exact(0.0)
            }
        });
        let texels: f32 = spans[..self.axes].iter().map(|span| span.high - span.low + 2.0).product();
        // Taps that leave a cube's face land further on than its neighbour's first texels.
        let leaves_face = is_anisotropic
            && self.face.is_some()
            && spans[..2].iter().any(|span| span.low < -1.0 || span.high > grid.size[0] as f32);
        (texels < MAX_TEXELS && !leaves_face && spans.iter().all(|span| span.magnitude() < 1e7))
            .then_some(spans)
    }

    fn filter(&self, grid: &TexelGrid, mode: Filtering) -> Option<Texel> {
        let spans = self.spans(grid, mode)?;
        let is_linear = mode == Filtering::Linear;
        let finite_texel = |position| {
            let [r, g, b, a] = self.texel(grid, position, mode != Filtering::Nearest).map(Bound::finite);
            Some([r?, g?, b?, a?])
        };
        if is_linear && let Some(spans) = self.weightless_spans(spans) {
            along_each(spans, is_linear, finite_texel)?;
        }
        along_each(spans, is_linear, |position| {
            let texel = finite_texel(position)?;
            self.extremes.set(Some(self.extremes.get().map_or(texel, |all| hull(all, texel))));
            Some(texel)
        })
    }

    /// Returns where a linear filter may read floats that it gives no weight, if that is outside these spans.
    ///
    /// Before the first texel's centre, llvmpipe clamps the coordinate and not the index. It then multiplies the second
    /// texel by zero, which passes on a NaN or an infinity there.
    fn weightless_spans(&self, mut spans: [Range; 3]) -> Option<[Range; 3]> {
        let Lookup { sampler, format, .. } = *self.lookup;
        let mut is_clamped = false;
        for (span, mode) in spans[..self.axes].iter_mut().zip(sampler.address_modes) {
            if mode == AddressMode::ClampToEdge && span.high <= 0.0 {
                *span = Range::new(0.0, 1.0);
                is_clamped = true;
            }
        }
        (is_clamped && self.face.is_none() && format.codec.encoding == Encoding::Float).then_some(spans)
    }

    fn gather(&self, grid: &TexelGrid, channel: usize) -> Option<[Bound; 4]> {
        let [xs, ys, _] = self
            .spans(grid, Filtering::Nearest)?
            .map(|span| span.low.floor() as i32..=span.high.floor() as i32);
        let corners = [[0, 1], [1, 1], [1, 0], [0, 0]].map(|[right, down]| {
            let places = ys.clone().flat_map(|y| xs.clone().map(move |x| [x + right, y + down, 0]));
            places
                .map(|place| self.texel(grid, place, true)[channel])
                .reduce(Bound::join)
                .unwrap_or(Bound::ANY)
        });
        Some(corners)
    }

    fn texel(&self, grid: &TexelGrid, [x, y, z]: [i32; 3], crosses_faces: bool) -> [Bound; 4] {
        let Lookup { sampler, format, .. } = *self.lookup;
        let side = grid.size[0] as i32;
        let wrapped =
            |axis: usize, index: i32| wrap(sampler.address_modes[axis], index, grid.size[axis] as i32);
        let position = match self.face {
            Some(face) => {
                let [near_x, near_y] = [x, y].map(|index| index.clamp(0, side - 1));
                let [x, y] = [x, y].map(|index| index.clamp(-1, side));
                let (face, [x, y]) = match (x == near_x || !crosses_faces, y == near_y || !crosses_faces) {
                    (true, true) => (face, [near_x, near_y]),
                    // Past a corner there is no texel, and a device may take any mean of the three that meet there.
                    (false, false) => {
                        let [a, b, c] = [[near_x, near_y, 0], [x, near_y, 0], [near_x, y, 0]]
                            .map(|at| self.texel(grid, at, true));
                        return [0, 1, 2, 3].map(|channel| a[channel].join(b[channel]).join(c[channel]));
                    }
                    _ => cube::fold(face, [x, y], side),
                };
                [Some(x as u32), Some(y as u32), Some(self.layer + face as u32)]
            }
            None => [
                wrapped(0, x),
                if self.axes > 1 { wrapped(1, y) } else { Some(0) },
                if self.axes > 2 { wrapped(2, z) } else { Some(self.layer) },
            ],
        };
        let channels = match position {
            [Some(x), Some(y), Some(z)] => {
                let scalars = format.codec.read(grid.texel([x, y, z], 0));
                [0, 1, 2, 3].map(|c| format.sampled(c, scalars[c]))
            }
            // A channel that the format lacks may have the border's value, or its usual one.
            _ => [0, 1, 2, 3].map(|c| {
                let usual = if format.codec.bits(c) == 0 { f32::from(c == 3) } else { sampler.border[c] };
                if format.codec.is_integer() {
                    Bound::ANY
                } else {
                    Bound::between(usual.min(sampler.border[c]), usual.max(sampler.border[c]))
                }
            }),
        };
        sampler
            .compare
            .filter(|_| self.lookup.sampling.compares)
            .map_or(channels, |function| [self.passes(function, channels[0]); 4])
    }

    /// Compares one texel. The reference may be clamped and rounded as a stored depth would be, or not.
    fn passes(&self, function: CompareFunction, depth: Bound) -> Bound {
        let given = self.lookup.operands.depth_ref;
        let reference =
            given.join(self.lookup.format.stored_within(0, given, DEPTH_REFERENCE_ERROR)).floats();
        let passes = reference
            .zip(depth.floats())
            .map_or(Certainty::Maybe, |(new, held)| compared(function, new, held));
        Bound::between(f32::from(!passes.may_fail()), f32::from(passes.may_hold()))
    }
}
