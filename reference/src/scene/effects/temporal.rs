//! The effects that follow motion: the velocity plane, TAA and motion blur.

use std::cell::Cell;

use super::{EffectProgram, Pixel};
use crate::number::{Branching, Lanes, Number, constants, each, length, weighted};

/// No velocity is greater, in pixels, in either axis.
const FASTEST: f32 = 4096.0;
/// Below this radius in pixels motion blur copies, so that jitter alone never blurs.
const MIN_BLUR: f32 = 0.5;
const MAX_BLUR: f32 = 32.0;
/// Motion blur takes this many samples to each side.
const BLUR_TAPS: i32 = 4;
const NEIGHBORS: [[f32; 2]; 8] =
    [[-1.0, -1.0], [0.0, -1.0], [1.0, -1.0], [-1.0, 0.0], [1.0, 0.0], [-1.0, 1.0], [0.0, 1.0], [1.0, 1.0]];

impl EffectProgram<'_> {
    /// The place in the picture that lies `step` from the pixel, with +y up.
    #[inline(always)]
    fn moved<N: Branching>([x, y]: Pixel<N>, step: [N; 2]) -> [N; 2] {
        [N::exactly(x) + step[0], N::exactly(y) - step[1]]
    }

    #[inline(always)]
    pub(super) fn velocity<N: Branching>(&self, pixel: Pixel<N>) -> [N; 4] {
        let motions = self.rows.as_chunks::<4>().0;
        let depth = self.load::<N>(0, pixel)[0];
        // Neighbours mostly show the same surface.
        let last_found = Cell::new(None);
        let motion_of = |id: [u32; 2]| match last_found.get() {
            Some((same, motion)) if same == id => motion,
            _ => {
                let motion =
                    motions.partition_point(|[first, ..]| first[..2] <= id[..]).saturating_sub(1) as f32;
                last_found.set(Some((id, motion)));
                motion
            }
        };
        let [first, last] = self.inputs[0].ids::<N>(pixel, motion_of).ends();
        let now = each!(axis in 2 => N::exactly(pixel[axis].offset(0.5)));
        let [x, y, w] = each!(row in 3 => {
            let row = Lanes::fetch_four([first.constant(1.0 + row as f32), first], (bytemuck::cast_slice(self.rows), 4));
            weighted([now[0], now[1], depth, depth.constant(1.0)], each!(c in 4 => N::exactly(row[c])))
        });
        let w = w.max(w.constant(1e-6));
        let any = N::between(first.constant(-FASTEST), first.constant(FASTEST));
        let speeds = [now[0] - x / w, y / w - now[1]];
        let is_in_doubt = N::Exact::any(first.below(last) | last.below(first));
        let [right, up] =
            each!(axis in 2 => if is_in_doubt { any } else { speeds[axis].clamp(-FASTEST, FASTEST) });
        [right, up, depth, depth.constant(0.0)]
    }

    #[inline(always)]
    pub(super) fn taa<N: Branching>(&self, pixel @ [x, y]: Pixel<N>) -> [N; 4] {
        let color = self.load::<N>(0, pixel);
        let [jitter_x, jitter_y, weight, _] = constants(color[0], self.record.values[0]);
        let mut least = color;
        let mut most = color;
        let mut nearest = self.load::<N>(2, pixel);
        for [right, down] in NEIGHBORS {
            let neighbor = [x.offset(right), y.offset(down)];
            let color = self.load(0, neighbor);
            let motion = self.load::<N>(2, neighbor);
            least = each!(c in 4 => least[c].min(color[c]));
            most = each!(c in 4 => most[c].max(color[c]));
            // An edge moves with the nearer of its two sides.
            nearest = nearest[2].less_than(motion[2]).select_each(motion, nearest);
        }
        let history = self.filtered(1, Self::moved(pixel, [jitter_x - nearest[0], jitter_y - nearest[1]]));
        each!(c in 4 => history[c].max(least[c]).min(most[c]).mix(color[c], weight))
    }

    #[inline(always)]
    pub(super) fn motion_blur<N: Branching>(&self, pixel: Pixel<N>) -> [N; 4] {
        let velocity = self.load::<N>(1, pixel);
        let color = self.load::<N>(0, pixel);
        let values = constants(color[0], self.record.values[0]);
        let reach = each!(axis in 2 => (velocity[axis] - values[axis]) * values[2]);
        let radius = length(reach);
        let is_still = radius.less_than(radius.constant(MIN_BLUR));
        if !is_still.may_fail() {
            return color;
        }
        let per_tap = radius.constant(MAX_BLUR / BLUR_TAPS as f32) / radius.max(radius.constant(MAX_BLUR));
        let mut sum = [radius.constant(0.0); 4];
        for tap in -BLUR_TAPS..BLUR_TAPS + 1 {
            let step = each!(axis in 2 => (reach[axis] * per_tap).scale(tap as f32));
            let tapped = self.filtered(0, Self::moved(pixel, step));
            sum = each!(c in 4 => sum[c] + tapped[c]);
        }
        is_still.select_each(color, each!(c in 4 => sum[c] / radius.constant((2 * BLUR_TAPS + 1) as f32)))
    }
}
