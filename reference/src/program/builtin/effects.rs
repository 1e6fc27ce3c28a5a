//! What each effect gives at one pixel. `effects.wgsl` says the same for GPUs.

use rayon::prelude::*;
use viewproof_core::Rect;
use viewproof_core::backend::BackendError;
use viewproof_core::model::Filter;
use viewproof_core::plan::{Effect, EffectPass, EffectRecord, ImageId};

use super::elements;
use crate::number::{Scalar, Truth, dot, length, zip};
use crate::output::over;
use crate::texture::{Image, Input, bilinear, srgb};

/// No velocity is greater, in pixels, in either axis.
const FASTEST: f32 = 4096.0;
/// Below this radius in pixels motion blur copies, so that jitter alone never blurs.
const LEAST_BLUR: f32 = 0.5;
const MOST_BLUR: f32 = 32.0;
/// Motion blur takes this many samples to each side.
const BLUR_TAPS: i32 = 4;
/// The distance field's value where there is no occluder.
const FARTHEST: f32 = 16384.0;

type Pixel = [i32; 2];

/// An effect with its handles looked up.
pub(crate) struct EffectProgram<'a> {
    effect: &'a Effect,
    pub record: EffectRecord,
    rows: &'a [[u32; 4]],
    pub inputs: Vec<Input<'a>>,
}

fn cross<N: Scalar>(a: [N; 2], b: [N; 2]) -> N {
    a[0] * b[1] - a[1] * b[0]
}

fn minus<N: Scalar>(a: [N; 2], b: [N; 2]) -> [N; 2] {
    zip(a, b, N::sub)
}

fn numbers(row: &[u32; 4]) -> [f32; 4] {
    row.map(f32::from_bits)
}

fn ends_of<N: Scalar>(edge: &[u32; 4]) -> [[N; 2]; 2] {
    let [ax, ay, bx, by] = numbers(edge).map(N::from);
    [[ax, ay], [bx, by]]
}

fn neighbors([x, y]: Pixel) -> impl Iterator<Item = Pixel> {
    [[-1, -1], [0, -1], [1, -1], [-1, 0], [1, 0], [-1, 1], [0, 1], [1, 1]]
        .into_iter()
        .map(move |[right, down]| [x + right, y + down])
}

/// Premultiplied colour may not pass its alpha.
fn bounded<N: Scalar>([r, g, b]: [N; 3], alpha: N) -> [N; 4] {
    let [r, g, b] = [r, g, b].map(|channel| channel.max(0.0.into()).min(alpha));
    [r, g, b, alpha]
}

impl<'a> EffectProgram<'a> {
    pub fn new(
        pass: &'a EffectPass,
        data: &'a [u32],
        input: impl Fn(ImageId) -> Result<Input<'a>, BackendError>,
    ) -> Result<Self, BackendError> {
        let record: EffectRecord = elements(data, pass.record_offset_bytes, 1)?[0];
        let rows = elements(data, record.first_row.saturating_mul(16), record.rows)?;
        let (inputs, least_rows) = match pass.effect {
            Effect::DistanceField => (0, 0),
            Effect::Place(_) | Effect::Grade | Effect::Custom(_) => (1, 0),
            Effect::Velocity => (1, 4),
            Effect::MotionBlur => (2, 0),
            Effect::Light => (2, (record.values[0][3] as usize).saturating_mul(2)),
            Effect::Taa => (3, 0),
            Effect::Composite => (5, 0),
            ref other => {
                return Err(BackendError::refused(format_args!("the reference cannot run {other:?}")));
            }
        };
        if pass.inputs.len() < inputs
            || rows.len() < least_rows
            || record.size != [pass.rect.size.width(), pass.rect.size.height()]
        {
            return Err(BackendError::refused("an effect lacks an input, or its record does not fit it"));
        }
        let inputs = pass.inputs.iter().map(|image| input(*image)).collect::<Result<_, _>>()?;
        Ok(Self { effect: &pass.effect, record, rows, inputs })
    }

    pub fn run(&self, target: &mut Image, rect: Rect) -> Result<(), BackendError> {
        let stride = target.size().width() as usize;
        match target {
            Image::Color(image) => self.fill(image.pixels_for(rect), stride, rect, |color| {
                srgb::encode(color).map(|level| level as u8)
            }),
            Image::Floats(_, floats) => self.fill(floats, stride, rect, |numbers| numbers),
            Image::Surfaces(..) => return Err(BackendError::refused("an effect cannot write ids")),
        }
        Ok(())
    }

    fn fill<T: Send>(
        &self,
        pixels: &mut [T],
        stride: usize,
        rect: Rect,
        store: impl Fn([f32; 4]) -> T + Sync,
    ) {
        let rows = pixels.par_chunks_mut(stride).skip(rect.y as usize).take(rect.size.height() as usize);
        rows.enumerate().for_each(|(y, row)| {
            for (pixel, x) in row[rect.x as usize..][..rect.size.width() as usize].iter_mut().zip(0..) {
                *pixel = store(self.at([x, y as i32]));
            }
        });
    }

    pub fn at<N: Scalar>(&self, pixel: Pixel) -> [N; 4] {
        match self.effect {
            Effect::Place(filter) => self.place(pixel, *filter),
            Effect::Composite => self.composite(pixel),
            Effect::Velocity => self.velocity(pixel),
            Effect::Taa => self.taa(pixel),
            Effect::MotionBlur => self.motion_blur(pixel),
            Effect::Grade => {
                let color = self.inputs[0].load(pixel);
                bounded(self.record.values.map(|weights| dot(color, weights)), color[3])
            }
            Effect::Light => self.light(pixel),
            Effect::DistanceField => [self.distance(pixel), 0.0.into(), 0.0.into(), 0.0.into()],
            _ => self.inputs[0].load(pixel),
        }
    }

    /// The pixel's centre, in the units of which `values[row]` says how many a pixel spans.
    fn center<N: Scalar>(&self, pixel: Pixel, row: usize) -> [N; 2] {
        [0, 1].map(|axis| N::from(pixel[axis] as f32 + 0.5) * self.record.values[row][axis].into())
    }

    fn filtered<N: Scalar>(&self, input: usize, at: [N; 2]) -> [N; 4] {
        bilinear(at, |pixel| self.inputs[input].load(pixel))
    }

    /// The place in the picture that lies `step` from the pixel, with +y up.
    fn moved<N: Scalar>([x, y]: Pixel, step: [N; 2]) -> [N; 2] {
        [N::from(x as f32) + step[0], N::from(y as f32) - step[1]]
    }

    fn place<N: Scalar>(&self, pixel: Pixel, filter: Filter) -> [N; 4] {
        let (from, to) = ([self.inputs[0].size.width(), self.inputs[0].size.height()], self.record.size);
        let front = match filter {
            Filter::Nearest => self.inputs[0]
                .load([0, 1].map(|axis| ((2 * pixel[axis] as u32 + 1) * from[axis] / (2 * to[axis])) as i32)),
            Filter::Linear => self.filtered(0, self.center(pixel, 0).map(|at: N| at - 0.5.into())),
        };
        self.inputs.get(1).map_or(front, |behind| over(front, behind.load(pixel)))
    }

    fn composite<N: Scalar>(&self, pixel: Pixel) -> [N; 4] {
        let [diffuse, alpha, fluid, alpha_depth, fluid_depth] =
            [0, 1, 2, 3, 4].map(|input| self.inputs[input].load::<N>(pixel));
        fluid_depth[0]
            .less_than(alpha_depth[0])
            .choose(|| over(alpha, over(fluid, diffuse)), || over(fluid, over(alpha, diffuse)))
    }

    fn velocity<N: Scalar>(&self, pixel: Pixel) -> [N; 4] {
        let (motions, depth) = (self.rows.as_chunks::<4>().0, self.inputs[0].load::<N>(pixel)[0]);
        let motion_of =
            |id: [u32; 2]| motions.partition_point(|[first, ..]| first[..2] <= id[..]).saturating_sub(1);
        let [first, last] = self.inputs[0].ids(pixel).map(motion_of);
        let now = pixel.map(|axis| N::from(axis as f32 + 0.5));
        let [x, y, w] =
            [1, 2, 3].map(|row| dot([now[0], now[1], depth, 1.0.into()], numbers(&motions[first][row])));
        let w = w.max(1e-6.into());
        let [right, up] = [now[0] - x / w, y / w - now[1]].map(|speed| match first == last {
            true => speed.clamp(-FASTEST, FASTEST),
            false => N::between(-FASTEST, FASTEST),
        });
        [right, up, depth, 0.0.into()]
    }

    fn taa<N: Scalar>(&self, pixel: Pixel) -> [N; 4] {
        let ([jitter_x, jitter_y, weight, _], color) =
            (self.record.values[0].map(N::from), self.inputs[0].load::<N>(pixel));
        let (mut least, mut most, mut nearest) = (color, color, self.inputs[2].load::<N>(pixel));
        for neighbor in neighbors(pixel) {
            let (color, motion) = (self.inputs[0].load(neighbor), self.inputs[2].load::<N>(neighbor));
            (least, most) = (zip(least, color, N::min), zip(most, color, N::max));
            // An edge moves with the nearer of its two sides.
            nearest = nearest[2].less_than(motion[2]).choose(|| motion, || nearest);
        }
        let history = self.filtered(1, Self::moved(pixel, [jitter_x - nearest[0], jitter_y - nearest[1]]));
        [0, 1, 2, 3].map(|c| history[c].max(least[c]).min(most[c]).mix(color[c], weight))
    }

    fn motion_blur<N: Scalar>(&self, pixel: Pixel) -> [N; 4] {
        let velocity = self.inputs[1].load::<N>(pixel);
        let values = self.record.values[0].map(N::from);
        let reach = [0, 1].map(|axis| (velocity[axis] - values[axis]) * values[2]);
        let radius = length(reach);
        let smeared = || {
            let per_tap = N::from(MOST_BLUR / BLUR_TAPS as f32) / radius.max(MOST_BLUR.into());
            let tap = |tap: i32| {
                self.filtered(0, Self::moved(pixel, reach.map(|axis| axis * per_tap * (tap as f32).into())))
            };
            let sum =
                (-BLUR_TAPS..=BLUR_TAPS).fold([0.0.into(); 4], |sum, index| zip(sum, tap(index), N::add));
            sum.map(|channel| channel / ((2 * BLUR_TAPS + 1) as f32).into())
        };
        radius.less_than(LEAST_BLUR.into()).choose(|| self.inputs[0].load(pixel), smeared)
    }

    fn light<N: Scalar>(&self, pixel: Pixel) -> [N; 4] {
        let ([r, g, b, count], color) = (self.record.values[0], self.inputs[0].load::<N>(pixel));
        let ((lights, edges), here) = (self.rows.split_at(2 * count as usize), self.center::<N>(pixel, 1));
        let mut total = [r, g, b].map(N::from);
        for [source, shine] in lights.as_chunks().0.iter().filter(|_| color[3].ends()[1] > 0.0) {
            let ([x, y, radius, _], [r, g, b, shadows]) = (numbers(source), numbers(shine));
            let (mut towards, mut strength) = ([x, y].map(N::from), N::from(1.0));
            if radius > 0.0 {
                towards = minus(towards, here);
                let falloff = (strength - length(towards) / radius.into()).max(0.0.into());
                strength = falloff * falloff;
            }
            if shadows > 0.0 && strength.ends()[1] > 0.0 {
                strength = strength * (N::from(1.0) - is_blocked(here, towards, edges).value());
            }
            total = zip(total, [r, g, b], |total, channel| total + strength * channel.into());
        }
        over(bounded([0, 1, 2].map(|c| color[c] * total[c]), color[3]), self.inputs[1].load(pixel))
    }

    fn distance<N: Scalar>(&self, pixel: Pixel) -> N {
        let (here, zero) = (self.center::<N>(pixel, 1), N::from(0.0));
        let (mut nearest, mut winding) = (N::from(FARTHEST), zero);
        for [a, b] in self.rows.iter().map(ends_of) {
            let (along, from_a) = (minus(b, a), minus(here, a));
            let share = (dot(from_a, along) / dot(along, along).max(1e-12.into())).clamp(0.0, 1.0);
            nearest = nearest.min(length(minus(from_a, along.map(|axis| axis * share))));
            // An edge to the right counts 1 if it runs down past the pixel, and −1 if it runs up.
            let (above_a, above_b, side) =
                (here[1].less_than(a[1]), here[1].less_than(b[1]), cross(along, from_a));
            let passes = above_a.differs(above_b);
            winding = winding + passes.min(above_b).min(zero.less_than(side)).value()
                - passes.min(above_a).min(side.less_than(zero)).value();
        }
        N::from(0.5).less_than(winding).choose(|| [zero - nearest], || [nearest])[0]
    }
}

/// Whether an edge crosses the way from `here` along `towards`. Two edges judge the corner that they share alike.
fn is_blocked<N: Scalar>(here: [N; 2], towards: [N; 2], edges: &[[u32; 4]]) -> Truth {
    let mut blocked = Truth::No;
    for edge in edges {
        let [a, b] = ends_of(edge).map(|end| minus(end, here));
        let is_left = |line, point| cross::<N>(line, point).less_than(0.0.into());
        let straddles = is_left(towards, a).differs(is_left(towards, b));
        if straddles != Truth::No {
            let along = minus(b, a);
            blocked =
                blocked.max(straddles.min(is_left(along, a).differs(is_left(along, minus(a, towards)))));
        }
    }
    blocked
}
