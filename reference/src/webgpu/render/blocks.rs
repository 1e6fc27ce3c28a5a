//! The early depth and stencil tests, for a block of sixteen pixels at once. `merger.rs` has the rule for one sample.

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use wgpu_types::{CompareFunction, DepthStencilState, StencilFaceState, StencilOperation};

use super::attachments::Framebuffer;
use super::merger::stencil_after;
use super::quads::{Primitive, sample_offset};
use crate::number::{LANES, LaneSet, Wide, each, set_lanes};
use crate::raster::PixelBlock;
use crate::webgpu::portability::{DepthNote, NotePlace, can_find_in_tests};
use crate::webgpu::resource::Encoding;
use crate::webgpu::resource::buffer::{load, store, store_bits};

/// What one primitive's blocks are tested against.
pub(crate) struct BlockTests<'a> {
    primitive: &'a Primitive<'a>,
    state: &'a DepthStencilState,
    /// Each is left out if it can neither reject nor change anything.
    depth: Option<&'a [AtomicU32]>,
    stencil: Option<(&'a [AtomicU32], &'a StencilFaceState)>,
    notes: Option<Notes<'a>>,
    samples: u32,
    width: u32,
    /// From a block's first sample to that of each lane.
    steps: [u32; LANES],
}

/// For the check of portability: the notes of who wrote each depth, and this primitive's own.
struct Notes<'a> {
    writers: &'a [AtomicU32],
    triangles: &'a [AtomicU32],
    own: DepthNote,
}

impl Notes<'_> {
    #[inline(always)]
    fn at(&self, index: usize) -> Option<NotePlace<'_>> {
        Some(NotePlace { writer: self.writers.get(index)?, triangle: self.triangles.get(index)? })
    }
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
            notes: framebuffer.depth.filter(|_| is_checked).map(|depth| Notes {
                writers: depth.grid.notes(depth.layer()),
                triangles: depth.grid.triangle_notes(depth.layer()),
                own: DepthNote::of(primitive),
            }),
            samples,
            width,
            steps: each!(lane in 16 => (lane as u32 / 4).wrapping_mul(width).wrapping_add(lane as u32 % 4).wrapping_mul(samples)),
        })
    }

    #[inline(always)]
    fn first_sample(&self, block: PixelBlock) -> usize {
        ((block.origin[1] as u32 * self.width + block.origin[0] as u32) * self.samples) as usize
    }

    /// Says whether the check of portability must see each sample of this block, which has these lanes for each.
    #[inline(always)]
    pub fn may_find_in(&self, block: PixelBlock, lanes_by_sample: [LaneSet; 4]) -> bool {
        let Some(notes) = &self.notes else { return false };
        let first = self.first_sample(block);
        (0..self.samples as usize).any(|sample| {
            set_lanes(lanes_by_sample[sample])
                .filter_map(|lane| notes.at(first + sample + self.steps[lane] as usize))
                .any(|place| notes.own.meets_itself(place.load()))
        })
    }

    /// Runs both tests at one sample of these lanes, writes what they change, and gives those that pass.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, block: PixelBlock, sample: usize, lanes: LaneSet) -> LaneSet {
        let first = self.first_sample(block) + sample;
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
                if let Some(notes) = &self.notes {
                    for place in
                        set_lanes(past_depth).filter_map(|lane| notes.at(first + self.steps[lane] as usize))
                    {
                        place.store(notes.own);
                    }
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
