//! What each effect gives at a pixel. `effects.wgsl` says the same for GPUs.

mod canvas;
mod temporal;

use fearless_simd::Level;
use rayon::prelude::*;
use viewproof_core::Rect;
use viewproof_core::backend::BackendError;
use viewproof_core::model::Filter;
use viewproof_core::plan::{Effect, EffectPass, EffectRecord, ImageId};

use crate::number::{Branching, Lanes, Number, Wide, constants, dispatch, each, srgb, weighted, whole_part};
use crate::scene::image::{Image, Input, bilinear};
use crate::scene::output::over;
use crate::scene::shading::builtin::elements;

/// Its column and row.
type Pixel<N> = [<N as Branching>::Exact; 2];

/// An effect with its handles looked up.
pub(crate) struct EffectProgram<'a> {
    effect: &'a Effect,
    pub record: EffectRecord,
    rows: &'a [[u32; 4]],
    pub inputs: Vec<Input<'a>>,
}

/// Premultiplied colour may not pass its alpha.
#[inline(always)]
fn bounded<N: Branching>(color: [N; 3], alpha: N) -> [N; 4] {
    let [r, g, b] = each!(c in 3 => color[c].max(alpha.constant(0.0)).min(alpha));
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

    /// With no level, it goes pixel by pixel.
    pub fn run(&self, level: Option<Level>, target: &mut Image, rect: Rect) -> Result<(), BackendError> {
        let stride = target.size().width() as usize;
        match target {
            Image::Color(image) => {
                rows(image.pixels_for(rect), stride, rect).for_each(|(y, row)| match level {
                    Some(level) => {
                        dispatch!(level, simd => self.fill_colors(Wide::splat(simd, y as f32), row))
                    }
                    None => self.fill_colors(y as f32, row),
                })
            }
            Image::Floats(_, floats) => rows(floats, stride, rect).for_each(|(y, row)| match level {
                Some(level) => dispatch!(level, simd => self.fill_floats(Wide::splat(simd, y as f32), row)),
                None => self.fill_floats(y as f32, row),
            }),
            Image::Surfaces(..) => return Err(BackendError::refused("an effect cannot write ids")),
        }
        Ok(())
    }

    #[inline(always)]
    fn fill_colors<L: Lanes>(&self, y: L, row: &mut [[u8; 4]]) {
        for (part, pixels) in row.chunks_mut(y.lanes().as_ref().len()).enumerate() {
            let levels = srgb::encode(self.along(part, y));
            let levels = each!(c in 4 => levels[c].lanes());
            for (lane, pixel) in pixels.iter_mut().enumerate() {
                let [r, g, b, a] = each!(c in 4 => whole_part(levels[c].as_ref()[lane]) << (8 * c));
                *pixel = (r | g | b | a).to_le_bytes();
            }
        }
    }

    #[inline(always)]
    fn fill_floats<L: Lanes>(&self, y: L, row: &mut [[f32; 4]]) {
        for (part, pixels) in row.chunks_mut(y.lanes().as_ref().len()).enumerate() {
            let numbers = self.along(part, y);
            let numbers = each!(c in 4 => numbers[c].lanes());
            for (lane, pixel) in pixels.iter_mut().enumerate() {
                *pixel = each!(c in 4 => numbers[c].as_ref()[lane]);
            }
        }
    }

    /// At the pixels of one part of a row, which has one for each lane.
    #[inline(always)]
    fn along<L: Lanes>(&self, part: usize, y: L) -> [L; 4] {
        let mut columns = y.lanes();
        let first = (part * columns.as_ref().len()) as i32;
        for (column, x) in columns.as_mut().iter_mut().zip(first..) {
            *column = x as f32;
        }
        y.apart(
            #[inline(always)]
            || self.at([y.with_lanes(columns), y]),
        )
    }

    #[inline(always)]
    pub fn at<N: Branching>(&self, pixel: Pixel<N>) -> [N; 4] {
        match self.effect {
            Effect::Place(filter) => self.place(pixel, *filter),
            Effect::Composite => self.composite(pixel),
            Effect::Velocity => self.velocity(pixel),
            Effect::Taa => self.taa(pixel),
            Effect::MotionBlur => self.motion_blur(pixel),
            Effect::Grade => {
                let color = self.load::<N>(0, pixel);
                bounded(
                    each!(c in 3 => weighted(color, constants(color[0], self.record.values[c]))),
                    color[3],
                )
            }
            Effect::Light => self.light(pixel),
            Effect::DistanceField => {
                let distance = self.distance::<N>(pixel);
                [distance, distance.constant(0.0), distance.constant(0.0), distance.constant(0.0)]
            }
            _ => self.load(0, pixel),
        }
    }

    #[inline(always)]
    fn load<N: Branching>(&self, input: usize, pixel: Pixel<N>) -> [N; 4] {
        pixel[0].apart(
            #[inline(always)]
            || self.inputs[input].load(pixel),
        )
    }

    #[inline(always)]
    fn filtered<N: Branching>(&self, input: usize, at: [N; 2]) -> [N; 4] {
        bilinear(
            at,
            #[inline(always)]
            |pixel| self.load(input, pixel),
        )
    }

    /// The pixel's centre, in the units of which `values[row]` says how many a pixel spans.
    #[inline(always)]
    fn center<N: Branching>(&self, pixel: Pixel<N>, row: usize) -> [N; 2] {
        each!(axis in 2 => N::exactly(pixel[axis].offset(0.5)).scale(self.record.values[row][axis]))
    }

    #[inline(always)]
    fn place<N: Branching>(&self, pixel: Pixel<N>, filter: Filter) -> [N; 4] {
        let from = [self.inputs[0].size.width(), self.inputs[0].size.height()];
        let to = self.record.size;
        let front = match filter {
            Filter::Nearest => self.load(
                0,
                each!(axis in 2 => {
                    let mut lanes = pixel[axis].lanes();
                    for at in lanes.as_mut().iter_mut().filter(|_| from[axis] != to[axis]) {
                        *at = ((2 * *at as u32 + 1) * from[axis] / (2 * to[axis])) as f32;
                    }
                    pixel[axis].with_lanes(lanes)
                }),
            ),
            Filter::Linear => {
                self.filtered(0, each!(axis in 2 => self.center::<N>(pixel, 0)[axis].offset(-0.5)))
            }
        };
        if self.inputs.len() > 1 { over(front, self.load(1, pixel)) } else { front }
    }

    #[inline(always)]
    fn composite<N: Branching>(&self, pixel: Pixel<N>) -> [N; 4] {
        let [diffuse, alpha, fluid] = each!(input in 3 => self.load::<N>(input, pixel));
        let [alpha_depth, fluid_depth] = each!(layer in 2 => self.load::<N>(3 + layer, pixel)[0]);
        fluid_depth
            .less_than(alpha_depth)
            .select_each(over(alpha, over(fluid, diffuse)), over(fluid, over(alpha, diffuse)))
    }
}

/// Each with its number in the rectangle.
fn rows<T: Send>(
    pixels: &mut [T],
    stride: usize,
    rect: Rect,
) -> impl ParallelIterator<Item = (usize, &mut [T])> {
    let rows = pixels.par_chunks_mut(stride).skip(rect.y as usize).take(rect.size.height() as usize);
    rows.map(move |row| &mut row[rect.x as usize..][..rect.size.width() as usize]).enumerate()
}
