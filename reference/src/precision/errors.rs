//! How far a device may put a triangle from where the reference puts it.
//!
//! Two things move it. Snapping moves each corner by up to a subpixel step. Rounding in the vertex shader and
//! the clipper moves it in clip space, which on the screen grows with 1/w. A value that the device then
//! interpolates at a pixel is the reference's own value at some point that near to the pixel.

use std::f32::consts::SQRT_2;

use super::arithmetic::{ROUNDING, step};
use super::{DepthStorage, Profile, Quirk};
use crate::number::{Lanes, each};
use crate::raster::{Dilation, Row, SUBPIXEL_BITS, Triangles, Volume};

/// Triangles are kept this far past the near and far planes, so that their depth ranges decide where they end.
pub(crate) const DEPTH_MARGIN: f32 = 1.0 / 64.0;
/// How far past its corners' values a sliver's plane is taken to run. A device that interpolates from
/// unsnapped corners passes this only on a triangle a thousand times thinner than a subpixel.
pub(super) const SLIVER_EXTRAPOLATION: f32 = 1000.0;
/// A matrix row is three products and three sums, which WGSL rounds correctly but in any order. They cost
/// four roundings of the terms' total size, on the device and again in the reference.
const TRANSFORM_ROUNDINGS: f32 = 8.0;
/// Cutting an edge costs as many again, of the size of the whole edge.
const CUT_ROUNDINGS: f32 = 2.0 * TRANSFORM_ROUNDINGS;
/// A plane that is evaluated from a far origin loses this many roundings of the distance to it.
const PLANE_ROUNDINGS: f32 = 8.0;
/// A plane's slopes are differences of products, over the area, which is such a difference too. Each product is as large
/// as the triangle's box, so a long thin triangle that lies aslant, as a line does, loses most of their digits. The
/// slopes cost 8 roundings of that size and the area 6 on the device, and the slopes 8 again in the reference.
const SETUP_ROUNDINGS: f32 = 22.0;
/// When the corners can move by this share of a triangle's height, nothing is known of what it interpolates.
const SLIVER_SHARE: f32 = 0.8;
/// How far a line's pixels may lie from the reference's parallelogram. That holds a rectangle, and Bresenham's rule.
pub(crate) const LINE_FREEDOM: f32 = 0.75;
/// How much further from its ends a line may stop. With [`LINE_FREEDOM`] that is the half pixel of the diamond-exit
/// rule, and the one fragment by which Vulkan lets a device differ from it.
pub(crate) const LINE_END_FREEDOM: f32 = 0.75;
/// How much further along a line a pixel's values may be taken. A device may project the pixel onto the line or onto
/// either axis, and may first move the line's ends to pixels' centres.
pub(crate) const LINE_INTERPOLATION_FREEDOM: f32 = 1.25;
/// The roundings of clipping a line and of interpolating along it, as a share of the sizes at its ends.
pub(crate) const LINE_INTERPOLATION_ERROR: f32 =
    (CUT_ROUNDINGS + SETUP_ROUNDINGS + PLANE_ROUNDINGS) * ROUNDING;

/// One draw's terms. A pair holds the term for a whole triangle, and that for one that a device may cut.
#[derive(Clone, Copy)]
pub(crate) struct DrawError {
    /// How far a corner may move on the screen, in pixels.
    fixed: f32,
    /// How much further, for each unit of 1/w.
    per_inv_w: [f32; 2],
    /// The part of `fixed` that comes from evaluating planes, in pixels.
    pub evaluation: f32,
    /// Like `per_inv_w`, but for what is interpolated across a triangle that crosses a depth plane or the guard band.
    clipped_interior: f32,
    /// The error in clip-space z.
    z_error: [f32; 2],
    /// The error in clip-space w.
    w_error: [f32; 2],
    /// The error in storing a depth.
    pub depth_step: f32,
    /// How far across from a sample its depth may be taken, in pixels.
    pub depth_shift: f32,
    /// The viewport's first and last pixel, in each axis.
    pub viewport: [[f32; 2]; 2],
}

impl DrawError {
    /// Each clip coordinate's magnitude is the greatest sum of the sizes of its terms, to which rounding is in proportion.
    pub fn new([x, y, z, w]: [f32; 4], Volume { size, sample, .. }: Volume, profile: &Profile) -> Self {
        let width = size.width() as f32;
        let height = size.height() as f32;
        let errors = |magnitude: f32| {
            [TRANSFORM_ROUNDINGS, CUT_ROUNDINGS].map(|roundings| roundings * ROUNDING * magnitude)
        };
        let per_inv_w = errors(((x + w) * width).max((y + w) * height) / 2.0);
        let evaluation = PLANE_ROUNDINGS * ROUNDING * (width + height);
        let snap = step(profile.subpixel_bits);
        // Where depth is kept near 1 or −1, z carries the rounding of a number the size of w.
        let (z_error, depth_step) = match profile.depth {
            DepthStorage::Reversed => (errors(z), 0.0),
            DepthStorage::Remapped => ([errors(z)[0], errors(z + w)[1]], 4.0 * ROUNDING),
            DepthStorage::Forward(bits) => (errors(z + w), step(bits.into()) + PLANE_ROUNDINGS * ROUNDING),
        };
        Self {
            // The reference's own snapping adds half a step.
            fixed: snap + step(SUBPIXEL_BITS + 1) + evaluation,
            per_inv_w,
            evaluation,
            clipped_interior: per_inv_w[1]
                + if profile.has(Quirk::SnapsBeforeClipping) { snap * w } else { 0.0 },
            z_error,
            w_error: errors(w),
            depth_step,
            depth_shift: if profile.has(Quirk::MirrorsSampleDepth) { 2.0 * sample[0].abs() } else { 0.0 },
            viewport: [[0.0, width - 1.0], [0.0, height - 1.0]],
        }
    }

    /// For what is interpolated from corners that the reference has not snapped.
    ///
    /// A device covers by snapped corners, so it may draw a pixel from a thin piece that does not hold it. That costs as
    /// much as snapping does.
    pub fn unsnapped(self, profile: &Profile, may_be_thin: bool) -> Self {
        let snap =
            if profile.interpolates_unsnapped && !may_be_thin { 0.0 } else { step(profile.subpixel_bits) };
        // A corner's place on the screen is rounded about as much as a plane is.
        Self { fixed: snap + 2.0 * self.evaluation, ..self }
    }

    /// For a line that the device rasterizes by a rule of its own.
    pub fn of_line(self) -> Self {
        Self { fixed: self.fixed + LINE_FREEDOM, ..self }
    }

    /// The magnitude for a clip coordinate that a shader's own ranges put within `radius` of `value`.
    pub fn magnitude_of(value: f32, radius: f32) -> f32 {
        value.abs() + radius / (TRANSFORM_ROUNDINGS * ROUNDING)
    }

    /// For the binner, which does not yet know which triangles may be cut.
    pub fn dilation(&self) -> Dilation {
        Dilation { fixed: self.fixed, per_inv_w: self.per_inv_w[1] }
    }
}

/// One triangle's terms, for each lane. Those that are per `inv_w` are multiplied by 1/w at a pixel.
#[derive(Clone, Copy)]
pub(crate) struct TriangleError<L: Lanes> {
    fixed: f32,
    edges_per_inv_w: L,
    pub interior_per_inv_w: L,
    /// The share by which moving its corners can change a slope.
    pub slope_error: L,
    /// The error in setting up a plane, as a share of the differences between the corners' values.
    pub setup_error: L,
    /// Whether it is so thin that it may turn round, and may extrapolate to any value.
    pub sliver: L::Mask,
    /// Whether a device may cut it.
    pub cut: L::Mask,
    /// Whether even a device with a guard band does.
    pub clipped: L::Mask,
    pub z_error: L,
    pub w_error: L,
}

impl<L: Lanes> TriangleError<L> {
    #[inline(always)]
    pub fn new(triangles: &impl Triangles<L>, draw: &DrawError) -> Self {
        let [a, b, c] = each!(corner in 3 => triangles.load(Row::Corner(corner)));
        let [inverse_area, _, clipped, piece_steepness] = triangles.load(Row::Face);
        let zero = clipped.constant(0.0);
        let least = each!(i in 4 => a[i].min(b[i]).min(c[i]));
        let most = each!(i in 3 => a[i].max(b[i]).max(c[i]));
        // A device with no guard band cuts whatever leaves the viewport.
        let leaves = each!(axis in 2 => least[axis].below(zero.offset(draw.viewport[axis][0])) | zero.offset(draw.viewport[axis][1]).below(most[axis]));
        // The verdict keeps triangles a little past the depth planes, where a device has already cut them.
        let clipped = zero.below(clipped) | least[2].below(zero) | zero.offset(1.0).below(most[2]);
        let cut = clipped | leaves[0] | leaves[1];
        let terms = [draw.per_inv_w, draw.z_error, draw.w_error];
        let [edges_per_inv_w, z_error, w_error] =
            each!(i in 3 => L::select(cut, zero.offset(terms[i][1]), zero.offset(terms[i][0])));
        let interior_per_inv_w = L::select(clipped, zero.offset(draw.clipped_interior), edges_per_inv_w);

        // Moving the corners changes the doubled area by at most the move times the box's perimeter, and each slope by
        // the same share. For a piece, that perimeter is at most 2√2 lengths, and the doubled area is length × height.
        let width = most[0] - least[0];
        let height = most[1] - least[1];
        let per_move = ((width + height).scale(2.0) * inverse_area).max(piece_steepness.scale(2.0 * SQRT_2));
        // A move in clip space grows with 1/w, which `reach` follows from pixel to pixel. Only its least part is a tilt.
        let mut share = (interior_per_inv_w * least[3]).offset(draw.fixed) * per_move;
        if L::any(clipped) {
            // The whole triangle may be a sliver though this piece is not, as a floor's is when all its corners lie near
            // the horizon. 1/w is its slope times the distance from the horizon, so this is the move as a share of that.
            let [to_b, to_c] = each!(corner in 2 => each!(i in 4 => [b, c][corner][i] - a[i]));
            let slopes = each!(axis in 2 => (to_b[3] * to_c[axis] - to_c[3] * to_b[axis]).abs());
            share = L::select(
                clipped,
                share.max(interior_per_inv_w * (slopes[0] + slopes[1]) * inverse_area),
                share,
            );
        }
        let sliver = !share.below(zero.offset(SLIVER_SHARE));
        let share = share.min(zero.offset(SLIVER_SHARE));
        let slope_error = share / (zero.offset(1.0) - share);
        // A triangle that fills half of its box has a thinness of 1, which `evaluation` allows for.
        let thinness = (width * height * inverse_area).max(width.min(height) * piece_steepness);
        Self {
            setup_error: thinness.offset(-1.0).max(zero).scale(SETUP_ROUNDINGS * ROUNDING),
            fixed: draw.fixed,
            edges_per_inv_w,
            interior_per_inv_w,
            slope_error,
            sliver,
            cut,
            clipped,
            z_error,
            w_error,
        }
    }

    /// How far an edge may move near a pixel, in each axis.
    #[inline(always)]
    pub fn edge_move<M: Lanes>(&self, inv_w: M) -> M
    where
        L: Into<f32>,
    {
        inv_w.scale(self.edges_per_inv_w.into()).offset(self.fixed)
    }

    /// How far from a pixel the point may lie whose values the device takes for it, in each axis.
    #[inline(always)]
    pub fn reach(&self, inv_w: L) -> L {
        // Just outside a triangle, extrapolation magnifies the corners' moves.
        (inv_w * self.interior_per_inv_w).offset(self.fixed) * self.slope_error.scale(2.0).offset(1.0)
    }
}
