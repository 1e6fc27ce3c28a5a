//! The gap rule: a line must be unbroken along its length, and a point must be drawn somewhere.
//!
//! Devices differ on which pixels a line covers, so each pixel alone may be missed, and a driver that drew no line would
//! pass. But a rectangle, a parallelogram and Bresenham's rule all cover each sample position at least once in every
//! column that the line crosses. A point that lies between pixels likewise covers one of them. Such a set of samples is a
//! *section*. Snapping may leave a slanted line a little thinner than a pixel, so it has no section in a column where it
//! passes halfway between two samples.
//!
//! A tile merges each sample of a section again, with the primitive sure to cover it. If the device's pixel is then out
//! of range, the primitive is *absent* there. One that is hidden, discarded or blended to no effect is never absent,
//! so those need no rule of their own. A section from all of whose samples it is absent is a gap.

use std::collections::BTreeMap;

use wgpu_types::PrimitiveTopology;

use super::Doubt;
use super::explanation::Wrong;
use super::render::{Case, Judged};
use super::segment::{SAME_PLACE, homogeneous_pixel};
use super::surfaces::Surface;
use super::viewport::{DrawArea, PixelSpan, viewport_of};
use crate::precision::arithmetic::step;
use crate::precision::errors::LINE_FREEDOM;
use crate::raster::sample_offset;

/// One sample of each of some pixels, of which a primitive must cover at least one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Section {
    /// The place of the primitive's draw in [`Case::draws`].
    draw: usize,
    /// The first of the primitive's two triangles.
    triangle: u32,
    sample: usize,
    pixels: [[i32; 2]; 2],
    /// The pixel that the reference draws.
    nearest: [i32; 2],
}

impl Section {
    /// The section of a line or a point that holds this sample, if there is one that nothing may cut.
    pub fn of(case: &Case<'_>, surface: &Surface<'_>, pixel: [i32; 2], sample: usize) -> Option<Self> {
        if surface.draw.pipeline.primitive.topology.is_triangles() {
            return None;
        }
        let offset = sample_offset(case.framebuffer.samples, sample);
        // Both are in the coordinates of the pixels whose samples those are.
        let (center, reach) = match &surface.segment {
            Some(segment) => {
                let major = segment.major_axis;
                let crossing = segment.crossing(pixel[major] as f32 + offset[major])?;
                let mut center = pixel.map(|at| at as f32);
                let mut reach = [0.0; 2];
                center[1 - major] = crossing.at - offset[1 - major];
                reach[1 - major] = 0.5 + crossing.freedom;
                // A corner moves along both axes, and the slope is at most 1.
                let edge_move = 2.0 * (crossing.freedom - LINE_FREEDOM);
                let at = center[1 - major];
                let may_slip = if segment.is_along_an_axis {
                    may_snap_apart(case, at)
                } else {
                    from_halfway(at) <= edge_move
                };
                if may_slip || (at - 0.5 - edge_move).ceil() < segment.first_uncropped {
                    return None;
                }
                (center, reach)
            }
            None => {
                let (center, freedom) = point(case, surface)?;
                let center = [0, 1].map(|axis| center[axis] - offset[axis]);
                if center.iter().any(|&at| may_snap_apart(case, at)) {
                    return None;
                }
                (center, [0.5 + freedom; 2])
            }
        };
        let pixels = [0, 1].map(|axis| {
            [(center[axis] - reach[axis]).ceil() as i32, (center[axis] + reach[axis]).floor() as i32]
        });
        let section = Self {
            draw: surface.draw_index(),
            triangle: surface.candidate.triangle.number & !1,
            sample,
            pixels,
            nearest: center.map(|at| at.round() as i32),
        };
        let is_held =
            PixelSpan(pixels).holds(pixel) && section.lies_in(DrawArea::new(case, surface.draw).sure);
        is_held.then_some(section)
    }

    /// Whether a surface is part of its line or point.
    pub fn is_of(&self, surface: &Surface<'_>) -> bool {
        self.draw == surface.draw_index() && self.triangle == surface.candidate.triangle.number & !1
    }

    fn lies_in(&self, span: PixelSpan) -> bool {
        [0, 1].into_iter().all(|end| span.holds(self.pixels.map(|axis| axis[end])))
    }

    fn size(&self) -> u64 {
        self.pixels.iter().map(|[first, last]| u64::from(last.abs_diff(*first)) + 1).product()
    }
}

/// How far a place is from lying halfway between two pixels.
fn from_halfway(at: f32) -> f32 {
    (at - at.floor() - 0.5).abs()
}

/// Whether the two edges of a point, or of a line along an axis, may be snapped past the samples on both sides of it.
///
/// They lie just one pixel apart, so they are snapped alike unless rounding breaks a tie.
fn may_snap_apart(case: &Case<'_>, at: f32) -> bool {
    let half_step = 0.5 * step(case.profile.subpixel_bits());
    (from_halfway(at) - half_step).abs() < SAME_PLACE
}

/// The centre of a point that no device clips, and how far it may move.
fn point(case: &Case<'_>, surface: &Surface<'_>) -> Option<([f32; 2], f32)> {
    let bounds = &case.bounds[surface.draw_index()];
    let [vertex, ..] = surface.draw.sources(surface.candidate.triangle.number);
    let is_point = surface.draw.pipeline.primitive.topology == PrimitiveTopology::PointList;
    if !is_point || surface.coverage.clips_depth || !bounds.is_within_sides(vertex) {
        return None;
    }
    let position = bounds.position(vertex).map(|axis| f64::from(axis.middle()));
    let center =
        homogeneous_pixel(viewport_of(case, surface.draw), position).map(|at| (at / position[3]) as f32);
    Some((center, surface.coverage.error.edge_move(position[3].recip() as f32)))
}

/// For each section, the number of its samples from which its primitive is absent.
#[derive(Default)]
pub(super) struct Absences(BTreeMap<Section, u64>);

impl Absences {
    pub fn add(&mut self, section: Section) {
        *self.0.entry(section).or_default() += 1;
    }

    pub fn append(&mut self, mut other: Self) {
        // Tiles are joined one at a time, so the larger map is the one to keep.
        if other.0.len() > self.0.len() {
            std::mem::swap(self, &mut other);
        }
        for (section, count) in other.0 {
            *self.0.entry(section).or_default() += count;
        }
    }

    /// Forgets the sections that this tile alone has shown to be no gaps.
    pub fn end_tile(&mut self, tile: PixelSpan) {
        self.0.retain(|section, count| *count == section.size() || !section.lies_in(tile));
    }
}

/// Counts one wrong pixel for each gap, once all tiles are in.
pub(super) fn report(case: &Case<'_>, judged: &mut Judged) {
    let mut gaps = BTreeMap::new();
    for (section, count) in std::mem::take(&mut judged.absences).0 {
        if count == section.size() {
            let [x, y] = section.nearest;
            gaps.entry([y, x]).or_insert(section);
        }
    }
    judged.verdict.wrong += gaps.len() as u64;
    for ([x, y], doubt) in &mut judged.verdict.doubts {
        if gaps.contains_key(&[*y, *x]) {
            *doubt = Doubt::Wrong;
        }
    }
    // A value that is out of its own range says more, so it comes first.
    if let (None, Some(gap)) = (&judged.first, gaps.values().next()) {
        judged.first = Some(Wrong::gap(gap.nearest, &case.draws[gap.draw], gap.triangle));
    }
}
