//! A snapped triangle's facing, edges and depth plane. Coverage is exact, in integers.
//!
//! The guard band keeps a corner within 2²² subpixels of the origin, so none of those integers can overflow. Their sums
//! wrap, since the checks would be a third of a small triangle's set-up.

use super::clip::{SNAP, Screen};
use super::{Culling, VertexSource};
use crate::number::{Lanes, each};

pub(crate) const SUBPIXEL_BITS: u32 = 8;

/// A corner's position in subpixels.
#[inline(always)]
pub(crate) fn subpixels(corner: &Screen) -> [i32; 2] {
    each!(axis in 2 => (corner[axis] + SNAP).to_bits().wrapping_sub(SNAP.to_bits()) as i32)
}

/// Twice the area in square subpixels. It is positive when the corners run clockwise on the screen.
#[inline(always)]
pub(crate) fn doubled_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    Edge::new(a, b).at(c)
}

/// The columns and rows whose centres the corners' box holds, grown by `margin` subpixels. Both ends are inclusive.
#[inline(always)]
pub(crate) fn pixel_box([a, b, c]: [[i32; 2]; 3], margin: i32) -> [[i32; 2]; 2] {
    each!(axis in 2 => [
        a[axis].min(b[axis]).min(c[axis]).wrapping_sub(margin).wrapping_add((1 << SUBPIXEL_BITS) - 1) >> SUBPIXEL_BITS,
        a[axis].max(b[axis]).max(c[axis]).wrapping_add(margin) >> SUBPIXEL_BITS,
    ])
}

/// A linear function that is positive on the inner side of a clockwise triangle's edge.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    from: [i32; 2],
    /// Its change for each subpixel across and down.
    pub slope: [i32; 2],
}

impl Edge {
    #[inline(always)]
    pub fn new(from: [i32; 2], to: [i32; 2]) -> Self {
        Self { from, slope: [from[1].wrapping_sub(to[1]), to[0].wrapping_sub(from[0])] }
    }

    #[inline(always)]
    pub fn around(corners: [[i32; 2]; 3]) -> [Self; 3] {
        each!(corner in 3 => Self::new(corners[corner], corners[(corner + 1) % 3]))
    }

    #[inline(always)]
    pub fn at(self, point: [i32; 2]) -> i64 {
        let [x, y] = each!(axis in 2 => i64::from(self.slope[axis]) * i64::from(point[axis].wrapping_sub(self.from[axis])));
        x.wrapping_add(y)
    }

    /// Not negative exactly where the pixel is inside. A centre on the edge belongs to a top or left edge.
    #[inline(always)]
    pub fn inside(self, x: i32, y: i32) -> i64 {
        // It rises to the right, or else is level and rises downwards.
        let top_or_left = (i64::from(self.slope[0]) << 32).wrapping_add(self.slope[1].into()) > 0;
        self.at([x << SUBPIXEL_BITS, y << SUBPIXEL_BITS]).wrapping_sub(i64::from(!top_or_left))
    }

    /// The most that it changes when a point moves one subpixel in each axis.
    #[inline(always)]
    pub fn steepness(self) -> i32 {
        self.slope[0].wrapping_abs().wrapping_add(self.slope[1].wrapping_abs())
    }
}

/// A triangle that is ready to rasterize. Its corners run clockwise.
pub(crate) struct Triangle<'a, G: VertexSource> {
    pub corners: [Screen; 3],
    pub vertices: [&'a G::Vertex; 3],
    /// One over twice the area in square pixels.
    pub inverse_area: f32,
    pub back: bool,
    /// Whether it is a piece of a triangle that was cut.
    pub clipped: bool,
    pub draw: u32,
    /// Its number in its draw.
    pub number: u32,
}

impl<G: VertexSource> Clone for Triangle<'_, G> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: VertexSource> Copy for Triangle<'_, G> {}

/// The order that makes corners run clockwise, and whether they show their back.
#[inline(always)]
pub(crate) fn orient(doubled_area: i64, faces: Culling) -> ([usize; 3], bool) {
    let clockwise = doubled_area > 0;
    (if clockwise { [0, 1, 2] } else { [0, 2, 1] }, clockwise != faces.front_is_clockwise)
}

#[inline(always)]
pub(super) fn inverse_area(doubled_area: i64) -> f32 {
    (1 << (2 * SUBPIXEL_BITS)) as f32 / doubled_area.wrapping_abs().max(1) as f32
}

/// A value that is linear on the screen.
#[derive(Clone, Copy, Default)]
pub(crate) struct Plane {
    origin: [f32; 2],
    value: f32,
    /// Its change for each pixel across and down.
    pub slope: [f32; 2],
}

impl Plane {
    #[inline(always)]
    pub fn at<L: Lanes>(&self, [x, y]: [L; 2]) -> L {
        (x.offset(-self.origin[0]).scale(self.slope[0]) + y.offset(-self.origin[1]).scale(self.slope[1]))
            .offset(self.value)
    }
}

impl<'a, G: VertexSource> Triangle<'a, G> {
    /// Triangle `number` of a draw, or a piece of it, unless it has no area or is culled.
    #[cfg(feature = "scenes")]
    pub fn set_up(geometry: &G, [draw, number]: [u32; 2], piece: [(Screen, &'a [f32]); 3]) -> Option<Self> {
        let area = doubled_area(piece.map(|(corner, _)| subpixels(&corner)));
        let (order, back) = orient(area, geometry.faces());
        let corners = order.map(|i| piece[i].0);
        let vertices = order.map(|i| geometry.first_of(piece[i].1));
        let is_drawn = area != 0 && !(back && geometry.faces().culls_back);
        is_drawn.then(|| Self {
            corners,
            vertices,
            inverse_area: inverse_area(area),
            back,
            clipped: true,
            draw,
            number,
        })
    }

    #[inline(always)]
    pub fn subpixels(&self) -> [[i32; 2]; 3] {
        each!(corner in 3 => subpixels(&self.corners[corner]))
    }

    #[inline(always)]
    pub fn depth(&self) -> Plane {
        self.plane(2)
    }

    #[inline(always)]
    pub fn inv_w(&self) -> Plane {
        self.plane(3)
    }

    #[inline(always)]
    fn plane(&self, component: usize) -> Plane {
        let [a, b, c] = &self.corners;
        let to_b = b[component] - a[component];
        let to_c = c[component] - a[component];
        let slope =
            [to_b * (c[1] - a[1]) - to_c * (b[1] - a[1]), to_c * (b[0] - a[0]) - to_b * (c[0] - a[0])];
        Plane {
            origin: [a[0], a[1]],
            value: a[component],
            slope: each!(axis in 2 => slope[axis] * self.inverse_area),
        }
    }

    pub fn covers(&self, x: i32, y: i32) -> bool {
        Edge::around(self.subpixels()).iter().all(|edge| edge.inside(x, y) >= 0)
    }
}
