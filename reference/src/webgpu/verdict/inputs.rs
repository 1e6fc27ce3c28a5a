//! What a fragment shader may be given: its varyings and its builtins.

use naga::{BuiltIn, Interpolation, Sampling};

use super::interpreter::{Bound, Range};
use super::render::Case;
use super::shading::Quad;
use super::surfaces::Surface;
use crate::number::each;
use crate::precision::Quirk;
use crate::precision::fragment::InterpolationError;
use crate::raster::sample_offset;
use crate::raster::{Alone, Triangles};
use crate::webgpu::shader::{Port, Signal};

/// How far from a triangle a helper's centre may lie, in either axis.
const HELPER_DISTANCE: f32 = 1.5;
/// How far a pixel's centre lies from its samples, in either axis.
pub(super) const SAMPLE_DISTANCE: f32 = 0.375;

/// One pixel of a quad.
pub(super) struct Inputs<'a> {
    case: &'a Case<'a>,
    surface: &'a Surface<'a>,
    quad: &'a Quad,
    /// Its three vertices' positions and varyings.
    rows: [&'a [Bound]; 3],
    center: [f32; 2],
    /// How far outside the triangle that may lie.
    outside: f32,
    at_center: InterpolationError<f32>,
}

impl<'a> Inputs<'a> {
    pub fn new(case: &'a Case<'a>, surface: &'a Surface<'a>, quad: &'a Quad, pixel: usize) -> Self {
        let triangle = &surface.candidate.triangle;
        let rows = surface
            .draw
            .sources(triangle.number)
            .map(|vertex| case.bounds[triangle.draw as usize].row(vertex));
        let center = each!(axis in 2 => (quad.origin[axis] + (pixel as i32 >> axis & 1)) as f32);
        let outside = f32::from(!quad.covers[pixel].may_hold()) * HELPER_DISTANCE
            + f32::from(case.framebuffer.samples > 1) * SAMPLE_DISTANCE;
        Self {
            case,
            surface,
            quad,
            rows,
            center,
            outside,
            at_center: surface.setup.error_beyond(center, outside),
        }
    }

    /// Gives `set` the range of each of the shader's inputs.
    pub fn for_each(&self, ports: &[Port], mut set: impl FnMut(&Port, Bound)) {
        let has = |sampling| ports.iter().any(|port| port.sampling == sampling);
        let shares_w = self.is_multisampled()
            && self.case.profile.has(Quirk::SharesOneW)
            && (has(Sampling::Sample) || has(Sampling::Centroid));
        // A vertex's row starts with its position.
        let mut column = 4;
        for port in ports {
            if port.is_varying() {
                set(port, self.varying(port, column, shares_w));
                column += 1;
            } else {
                set(port, self.builtin(port));
            }
        }
    }

    fn is_multisampled(&self) -> bool {
        self.case.framebuffer.samples > 1
    }

    fn sample_place(&self) -> [f32; 2] {
        let offset =
            self.quad.sample.map_or([0.0; 2], |sample| sample_offset(self.case.framebuffer.samples, sample));
        each!(axis in 2 => self.center[axis] + offset[axis])
    }

    /// The error for a point that may lie anywhere in the pixel.
    fn anywhere(&self) -> InterpolationError<f32> {
        self.surface.setup.error_beyond(self.center, self.outside).anywhere_within(0.5)
    }

    fn varying(&self, port: &Port, column: usize, shares_w: bool) -> Bound {
        let Self { surface, rows, .. } = *self;
        if port.is_barycentric() {
            // Devices differ on which corner comes first.
            return Bound::ANY;
        }
        if port.interpolation == Interpolation::Flat {
            // In a strip, the last vertex is the second corner of every other triangle.
            let may_be_any =
                port.sampling == Sampling::Either || self.case.profile.has(Quirk::ProvokesWithLastVertex);
            let candidates = &rows[..if may_be_any { 3 } else { 1 }];
            return candidates.iter().map(|row| row[column]).fold(rows[0][column], Bound::join);
        }
        let elsewhere = match port.sampling {
            _ if !self.is_multisampled() => None,
            // On a driver that shares one w, that is the cause of this quirk too, and has a bound.
            _ if !shares_w
                && self.quad.sample.is_some()
                && self.case.profile.has(Quirk::MisplacesSampleVaryings) =>
            {
                return Bound::ANY;
            }
            Sampling::Sample => Some(surface.setup.error_beyond(self.sample_place(), self.outside)),
            // Even a covered pixel may lie on the edge of a clipped piece, or lose samples to an early test.
            Sampling::Centroid => Some(self.anywhere()),
            // A shader that runs for each sample may be given any input there.
            _ => self.quad.sample.map(|_| self.anywhere()),
        };
        let error = elsewhere.as_ref().unwrap_or(&self.at_center);
        let varying = Alone(&surface.candidate.triangle, 0.0).varyings(column / 4 * 4, true)[column % 4];
        if let Some(segment) = surface.segment.as_ref().filter(|_| !shares_w && varying.steps != [0.0; 2]) {
            let is_linear = port.interpolation == Interpolation::Linear;
            let range =
                segment.varying([rows[0][column], rows[1][column]], is_linear, self.center, self.outside);
            return range.map_or(Bound::ANY, Bound::from);
        }
        if error.nears_horizon() || error.is_sliver() && varying.steps != [0.0; 2] {
            return Bound::ANY;
        }
        let radii = rows.iter().map(|row| row[column].finite().map_or(f32::INFINITY, Range::radius));
        let corner_error = radii.fold(0.0, f32::max);
        if port.interpolation == Interpolation::Linear {
            return error.linear_varying(&varying, corner_error, surface.coverage.w_share()).into();
        }
        let range = error.perspective_varying(&varying, corner_error);
        if shares_w { (range * self.anywhere().misplaced_w()).into() } else { range.into() }
    }

    fn builtin(&self, port: &Port) -> Bound {
        let Self { surface, quad, center, .. } = *self;
        let triangle = &surface.candidate.triangle;
        let samples = self.case.framebuffer.samples;
        match (port.signal, port.component as usize) {
            (Signal::Position, axis @ 0..2) => {
                Range::exact(center[axis] + 0.5).hull(Range::exact(self.sample_place()[axis] + 0.5)).into()
            }
            (Signal::Position, 2) => self.depth(),
            (Signal::Position, _) => {
                let inv_w = if samples > 1 { self.anywhere().inv_w() } else { self.at_center.inv_w() };
                inv_w.widened(inv_w.high * surface.coverage.w_share()).into()
            }
            (Signal::BuiltIn(BuiltIn::FrontFacing), _) => surface.is_front().into(),
            (Signal::BuiltIn(BuiltIn::PrimitiveIndex), _) => {
                Bound::exact(surface.draw.primitive_index(triangle.number))
            }
            (Signal::BuiltIn(BuiltIn::ViewIndex), _) => Bound::exact(surface.draw.dynamic.view_index),
            (Signal::BuiltIn(BuiltIn::SampleIndex), _) => Bound::exact(quad.sample.unwrap_or(0) as u32),
            // It may or may not leave out what the depth test has rejected.
            (Signal::BuiltIn(BuiltIn::SampleMask), _) => {
                Bound::exact(0).join(Bound::exact((1 << samples) - 1))
            }
            _ => Bound::ANY,
        }
    }

    /// The z of `@builtin(position)`: with its bias and clamp or without, and with several samples at any of them.
    fn depth(&self) -> Bound {
        let [near, far] = self.surface.draw.depth_range;
        let from_center = if self.is_multisampled() { 0.5 } else { 0.0 };
        let depth = self.surface.coverage.shader_depth(self.center, from_center, HELPER_DISTANCE);
        let unbiased = self.surface.viewport_depth(Range::new(depth.low, depth.high));
        let biased = self.surface.biased_depth(unbiased);
        unbiased.hull(biased).hull(biased.within(near, far)).into()
    }
}
