//! From clip space to snapped pixel positions, with clipping before the divide.

use viewproof_base::Size;

use super::VertexSource;
use crate::number::{Lanes, each};

/// How a corner is put on the subpixel grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Snapping {
    #[default]
    Nearest,
    Down,
    Up,
    /// To the nearest sixteenth, which is Vulkan's minimum.
    FourBits,
}

/// Sideways, triangles are cut only at this multiple of the viewport. It keeps edge functions within 32 bits.
const GUARD_BAND: f32 = 2.0;
/// Adding this rounds a number below 16,384 to a multiple of 1/256, the subpixel grid.
pub(crate) const SNAP: f32 = 49152.0;
const UNDER_HALF_A_STEP: f32 = 7.0 / 4096.0;
pub(crate) const PLANES: usize = 6;

/// X and y in pixels, with pixel centres on whole numbers; then depth; then 1/w.
pub(crate) type Screen = [f32; 4];

/// The space that triangles are cut to, and the viewport that it maps onto.
#[derive(Clone, Copy)]
pub(crate) struct Volume {
    pub size: Size,
    /// The multiple of the viewport at which triangles are cut. It is at most [`GUARD_BAND`].
    pub guard_band: f32,
    /// How far past depths 0 and 1 triangles are kept.
    pub depth_margin: f32,
    /// The place in each pixel, from its centre, that is put on whole numbers. It lies on the subpixel grid.
    pub sample: [f32; 2],
    pub snapping: Snapping,
}

/// The part of a triangle that is inside a volume. It is convex, and has no corners or at least three.
#[derive(Default)]
pub(crate) struct Polygon {
    /// Each with where its vertex starts in `floats`.
    corners: Vec<([f32; 4], usize)>,
    floats: Vec<f32>,
}

impl Polygon {
    /// Each corner's position, and floats that start with its vertex.
    pub fn corners(&self) -> impl ExactSizeIterator<Item = (Screen, &[f32])> {
        self.corners.iter().map(|&(screen, start)| (screen, &self.floats[start..]))
    }
}

impl Volume {
    pub fn new(size: Size, sample: [f32; 2]) -> Self {
        Self { size, guard_band: GUARD_BAND, depth_margin: 0.0, sample, snapping: Snapping::Nearest }
    }

    /// How far inside each plane a point is.
    #[inline(always)]
    pub fn distances<L: Lanes>(self, [x, y, z, w]: [L; 4]) -> [L; PLANES] {
        let guard = w.scale(self.guard_band);
        let margin = w.scale(self.depth_margin);
        [w - z + margin, z + margin, guard + x, guard - x, guard + y, guard - y]
    }

    #[inline(always)]
    pub fn project<L: Lanes>(self, [x, y, z, w]: [L; 4]) -> [L; 4] {
        let q = w.constant(1.0) / w;
        let half = [self.size.width() as f32 / 2.0, self.size.height() as f32 / 2.0];
        let ndc = [x * q, (y * q).scale(-1.0)];
        let (push, snap) = match self.snapping {
            Snapping::Nearest => (0.0, SNAP),
            Snapping::Down => (-UNDER_HALF_A_STEP, SNAP),
            Snapping::Up => (UNDER_HALF_A_STEP, SNAP),
            Snapping::FourBits => (0.0, 16.0 * SNAP),
        };
        // The clamp undoes rounding in the clipper, and keeps NaN away from the integers.
        let [x, y] = each!(axis in 2 => {
            let pixels = ndc[axis].clamp(-GUARD_BAND, GUARD_BAND).scale(half[axis]).offset(half[axis] - 0.5 + push);
            pixels.offset(snap).offset(-snap - self.sample[axis])
        });
        [x, y, z * q, q]
    }

    /// Sutherland and Hodgman's method: the polygon is cut by one plane after another.
    pub fn clip(self, draw: &impl VertexSource, indices: [u32; 3], polygon: &mut Polygon) {
        let Polygon { corners, floats } = polygon;
        let stride = draw.stride();
        corners.clear();
        floats.clear();
        for vertex in indices.map(|index| draw.vertex(index).as_ref()) {
            corners.push((draw.clip_position(each!(i in 4 => vertex[i])), floats.len()));
            floats.extend(vertex);
        }
        for plane in 0..PLANES {
            let distance = |corner: &([f32; 4], usize)| self.distances(corner.0)[plane];
            if corners.iter().all(|corner| distance(corner) >= 0.0) {
                continue;
            }
            let count = corners.len();
            for index in 0..count {
                let here = corners[index];
                let next = corners[(index + 1) % count];
                let inside = distance(&here) >= 0.0;
                corners.extend(inside.then_some(here));
                if inside != (distance(&next) >= 0.0) {
                    // Always from the inside out, so that two triangles cut a shared edge at the same point.
                    let (from, to) = if inside { (here, next) } else { (next, here) };
                    let near = f64::from(distance(&from));
                    let far = f64::from(distance(&to));
                    let t = near / (near - far);
                    corners.push((each!(i in 4 => lerp(from.0[i], to.0[i], t)), floats.len()));
                    for float in 0..stride {
                        floats.push(lerp(floats[from.1 + float], floats[to.1 + float], t));
                    }
                }
            }
            corners.drain(..count);
        }
        for corner in corners.iter_mut() {
            corner.0 = self.project(corner.0);
        }
        if !corners.iter().all(|corner| is_drawable(corner.0)) {
            corners.clear();
        }
    }
}

/// False at the eye, and after an overflow.
#[inline(always)]
pub(crate) fn is_drawable<L: Lanes>([_, _, _, q]: [L; 4]) -> L::Mask {
    q.constant(0.0).below(q) & q.below(q.constant(f32::INFINITY))
}

fn lerp(from: f32, to: f32, t: f64) -> f32 {
    (f64::from(from) + (f64::from(to) - f64::from(from)) * t) as f32
}
