//! The early depth and stencil tests, for a block of sixteen pixels at once. `merger.rs` has the rule for one sample.

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use wgpu_types::{CompareFunction, DepthStencilState, StencilFaceState, StencilOperation};

use super::attachments::Framebuffer;
use super::portability::{can_find_in_tests, depth_note};
use super::quads::{Primitive, sample_offset};
use crate::buffer::{load, store, store_bits};
use crate::number::{LANES, LaneSet, Wide, each, set_lanes};
use crate::output::merger::stencil_after;
use crate::raster::PixelBlock;
use crate::texture::Encoding;

/// What one primitive's blocks are tested against.
pub(super) struct BlockTests<'a> {
    primitive: &'a Primitive<'a>,
    state: &'a DepthStencilState,
    /// Each is left out if it can neither reject nor change anything.
    depth: Option<&'a [AtomicU32]>,
    stencil: Option<(&'a [AtomicU32], &'a StencilFaceState)>,
    /// For the check of portability: where to say who wrote a depth, and what to say.
    notes: Option<(&'a [AtomicU32], u32)>,
    samples: u32,
    width: u32,
    /// From a block's first sample to that of each lane.
    steps: [u32; LANES],
}

impl<'a> BlockTests<'a> {
    /// There are none for a depth of 16 bits, or where the check of portability must see each sample.
    #[inline(always)]
    pub fn new(
        framebuffer: &Framebuffer<'a>,
        primitive: &'a Primitive<'a>,
        state: &'a DepthStencilState,
        is_checked: bool,
    ) -> Option<Self> {
        if framebuffer.depth.is_some_and(|depth| depth.codec.encoding != Encoding::Float)
            || is_checked && can_find_in_tests(framebuffer, state)
        {
            return None;
        }
        let face = if primitive.is_back { &state.stencil.back } else { &state.stencil.front };
        let uses_depth = state.depth_write_enabled == Some(true)
            || state.depth_compare.is_some_and(|function| function != CompareFunction::Always);
        let (samples, width) = (framebuffer.samples, framebuffer.size.width());
        Some(Self {
            primitive,
            state,
            depth: framebuffer.depth.filter(|_| uses_depth).map(|depth| depth.layer()),
            stencil: framebuffer
                .stencil
                .filter(|_| *face != StencilFaceState::IGNORE)
                .map(|stencil| (stencil.layer(), face)),
            notes: framebuffer
                .depth
                .filter(|_| is_checked)
                .map(|depth| (depth.grid.notes(depth.layer()), depth_note(primitive.draw))),
            samples,
            width,
            steps: each!(lane in 16 => (lane as u32 / 4).wrapping_mul(width).wrapping_add(lane as u32 % 4).wrapping_mul(samples)),
        })
    }

    /// Runs both tests at one sample of these lanes, writes what they change, and gives those that pass.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, block: PixelBlock, sample: usize, lanes: LaneSet) -> LaneSet {
        let first =
            ((block.origin[1] as u32 * self.width + block.origin[0] as u32) * self.samples) as usize + sample;
        // A block may hang over the end of the attachment.
        let held = |memory: &[AtomicU32]| {
            let memory = &memory[first..];
            each!(lane in 16 => memory.get(self.steps[lane] as usize).map_or(0, load))
        };
        let (reference, read_mask) =
            (self.primitive.draw.dynamic.stencil_reference, self.state.stencil.read_mask & 0xff);
        let mut past_stencil = lanes;
        if let Some((memory, face)) = self.stencil {
            let values = held(memory);
            let values = Wide::load(simd, each!(lane in 16 => (values[lane] & read_mask) as i32 as f32));
            past_stencil &= passing(face.compare, Wide::splat(simd, (reference & read_mask) as f32), values);
        }
        let mut past_depth = past_stencil;
        if let Some(memory) = self.depth.filter(|_| past_stencil != 0) {
            let (offset, origin) = (sample_offset(self.samples, sample), block.origin);
            let point = each!(axis in 2 => {
                Wide::load(simd, each!(lane in 16 => [lane % 4, lane / 4][axis] as f32)) + Wide::splat(simd, origin[axis] as f32 + offset[axis])
            });
            let (depths, values) = (self.primitive.depths_at(point), held(memory));
            let function = self.state.depth_compare.unwrap_or(CompareFunction::Always);
            past_depth &= passing(
                function,
                depths,
                Wide::load(simd, each!(lane in 16 => f32::from_bits(values[lane]))),
            );
            if self.state.depth_write_enabled == Some(true) {
                let (memory, depths): (_, [f32; LANES]) = (&memory[first..], depths.0.into());
                let put = |lane: usize| store(&memory[self.steps[lane] as usize], depths[lane].to_bits());
                if past_depth == 0xffff {
                    _ = each!(lane in 16 => put(lane))
                } else {
                    set_lanes(past_depth).for_each(put)
                }
                if let Some((notes, note)) = self.notes {
                    set_lanes(past_depth)
                        .filter_map(|lane| notes.get(first + self.steps[lane] as usize))
                        .for_each(|word| store(word, note));
                }
            }
        }
        if let Some((memory, face)) = self.stencil {
            let outcomes = [
                (face.fail_op, lanes & !past_stencil),
                (face.depth_fail_op, past_stencil & !past_depth),
                (face.pass_op, past_depth),
            ];
            for (operation, lanes) in
                outcomes.into_iter().filter(|(operation, _)| *operation != StencilOperation::Keep)
            {
                for word in set_lanes(lanes).map(|lane| &memory[first + self.steps[lane] as usize]) {
                    store_bits(
                        word,
                        stencil_after(operation, load(word), reference),
                        self.state.stencil.write_mask & 0xff,
                    );
                }
            }
        }
        past_depth
    }
}

#[inline(always)]
fn passing<S: Simd>(function: CompareFunction, Wide(new): Wide<S>, Wide(held): Wide<S>) -> LaneSet {
    (match function {
        CompareFunction::Never => 0,
        CompareFunction::Less => new.simd_lt(held).to_bitmask(),
        CompareFunction::Equal => new.simd_eq(held).to_bitmask(),
        CompareFunction::LessEqual => new.simd_le(held).to_bitmask(),
        CompareFunction::Greater => new.simd_gt(held).to_bitmask(),
        CompareFunction::NotEqual => !new.simd_eq(held).to_bitmask(),
        CompareFunction::GreaterEqual => new.simd_ge(held).to_bitmask(),
        CompareFunction::Always => u64::MAX,
    }) as LaneSet
}
