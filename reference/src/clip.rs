//! From object space to snapped pixel positions, with clipping in homogeneous space.

use viewproof_core::Size;
use viewproof_core::model::Vertex;

use crate::number::{Lanes, each};

/// Sideways, triangles are cut only at this multiple of the viewport. It keeps edge functions within 32 bits.
const GUARD_BAND: f32 = 2.0;
/// Adding this rounds a number below 16,384 to a multiple of 1/256, the subpixel grid.
pub(crate) const SNAP: f32 = 49152.0;
pub(crate) const PLANES: usize = 6;

/// X and y in pixels, with pixel centres on whole numbers; then depth; then 1/w.
pub(crate) type Screen = [f32; 4];

#[inline(always)]
pub(crate) fn to_clip<L: Lanes>(matrix: &[[f32; 4]; 4], [x, y, z]: [L; 3]) -> [L; 4] {
    each!(row in 4 => (x.scale(matrix[0][row]) + y.scale(matrix[1][row]) + z.scale(matrix[2][row])).offset(matrix[3][row]))
}

/// The space that triangles are cut to, and the viewport that it maps onto.
#[derive(Clone, Copy)]
pub(crate) struct Volume {
    pub size: Size,
    /// How far past depths 0 and 1 triangles are kept.
    pub depth_margin: f32,
    /// The place in each pixel, from its centre, that is put on whole numbers. It lies on the subpixel grid.
    pub sample: [f32; 2],
}

impl Volume {
    /// How far inside each plane a point is.
    #[inline(always)]
    pub fn distances<L: Lanes>(self, [x, y, z, w]: [L; 4]) -> [L; PLANES] {
        let (guard, margin) = (w.scale(GUARD_BAND), w.scale(self.depth_margin));
        [w - z + margin, z + margin, guard + x, guard - x, guard + y, guard - y]
    }

    #[inline(always)]
    pub fn project<L: Lanes>(self, [x, y, z, w]: [L; 4]) -> [L; 4] {
        let q = w.constant(1.0) / w;
        let half = [self.size.width() as f32 / 2.0, self.size.height() as f32 / 2.0];
        let ndc = [x * q, (y * q).scale(-1.0)];
        // The clamp undoes rounding in the clipper, and keeps NaN away from the integers.
        let [x, y] = each!(axis in 2 => {
            let pixels = ndc[axis].clamp(-GUARD_BAND, GUARD_BAND).scale(half[axis]).offset(half[axis] - 0.5);
            pixels.offset(SNAP).offset(-SNAP - self.sample[axis])
        });
        [x, y, z * q, q]
    }

    /// The part of a triangle that is inside, as a convex polygon. It has no corners, or at least three.
    pub fn clip(self, matrix: &[[f32; 4]; 4], triangle: [&Vertex; 3], polygon: &mut Vec<(Screen, Vertex)>) {
        polygon.clear();
        polygon.extend(triangle.map(|vertex| (to_clip(matrix, vertex.position), *vertex)));
        for plane in 0..PLANES {
            let distance = |corner: &([f32; 4], Vertex)| self.distances(corner.0)[plane];
            if polygon.iter().all(|corner| distance(corner) >= 0.0) {
                continue;
            }
            let count = polygon.len();
            for index in 0..count {
                let (here, next) = (polygon[index], polygon[(index + 1) % count]);
                let inside = distance(&here) >= 0.0;
                polygon.extend(inside.then_some(here));
                if inside != (distance(&next) >= 0.0) {
                    // Always from the inside out, so that two triangles cut a shared edge at the same point.
                    let (from, to) = if inside { (here, next) } else { (next, here) };
                    let (near, far) = (f64::from(distance(&from)), f64::from(distance(&to)));
                    let t = near / (near - far);
                    let vertex = between::<14>(bytemuck::cast(from.1), bytemuck::cast(to.1), t);
                    polygon.push((between(from.0, to.0, t), bytemuck::cast(vertex)));
                }
            }
            polygon.drain(..count);
        }
        polygon.iter_mut().for_each(|corner| corner.0 = self.project(corner.0));
        if !polygon.iter().all(|corner| is_drawable(corner.0)) {
            polygon.clear();
        }
    }
}

/// False at the eye, and after an overflow.
#[inline(always)]
pub(crate) fn is_drawable<L: Lanes>([_, _, _, q]: [L; 4]) -> L::Mask {
    q.constant(0.0).below(q) & q.below(q.constant(f32::INFINITY))
}

fn between<const N: usize>(from: [f32; N], to: [f32; N], t: f64) -> [f32; N] {
    std::array::from_fn(|index| {
        (f64::from(from[index]) + (f64::from(to[index]) - f64::from(from[index])) * t) as f32
    })
}
