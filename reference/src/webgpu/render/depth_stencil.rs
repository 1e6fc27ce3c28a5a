//! The depth and stencil tests, for sixteen pixels at once. `merger.rs` has the rule for one sample.

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use wgpu_types::{CompareFunction, DepthStencilState, StencilFaceState, StencilOperation};

use super::attachments::Framebuffer;
use super::blocks::{Block, BlockSamples};
use super::draw::ShadedDraw;
use super::planes::{Plane, Quads};
use super::tile_buffer::{Part, TileBuffer};
use crate::number::{LaneSet, Number, Wide, lanes_of, set_lanes};
use crate::raster::Tile;
use crate::webgpu::portability::{DepthNote, NotePlace};
use crate::webgpu::resource::{Encoding, passing};

/// What one draw's fragments are tested against.
#[derive(Clone, Copy)]
pub(super) struct DepthStencilTests<'a> {
    state: &'a DepthStencilState,
    /// Each is left out if it can neither reject nor change anything.
    uses_depth: bool,
    uses_stencil: bool,
    depth_compare: CompareFunction,
    writes_depth: bool,
    has_16_bits: bool,
    stencil_reference: u32,
    /// For the check of portability: which pipeline wrote each depth, and which triangle.
    notes: Option<[&'a [AtomicU32]; 2]>,
    samples: usize,
    width: usize,
}

/// A plane for each sample.
pub(super) struct DepthStencilPlanes<'a> {
    depth: &'a mut [Plane],
    stencil: &'a mut [Plane],
}

/// One sample of one primitive, in sixteen lanes.
pub(super) struct Candidates<S: Simd> {
    pub quads: Quads,
    pub sample: usize,
    pub lanes: LaneSet,
    pub depths: Wide<S>,
    pub is_back: bool,
}

impl<'a> DepthStencilTests<'a> {
    pub fn new(
        framebuffer: &Framebuffer<'a>,
        draw: &ShadedDraw,
        state: &'a DepthStencilState,
        is_checked: bool,
    ) -> Self {
        let writes_depth = state.depth_write_enabled == Some(true);
        let depth_compare = state.depth_compare.unwrap_or(CompareFunction::Always);
        let uses_stencil = [state.stencil.front, state.stencil.back] != [StencilFaceState::IGNORE; 2];
        let noted = framebuffer.depth.filter(|_| is_checked);
        Self {
            state,
            uses_depth: framebuffer.depth.is_some()
                && (writes_depth || depth_compare != CompareFunction::Always),
            uses_stencil: framebuffer.stencil.is_some() && uses_stencil,
            depth_compare,
            writes_depth,
            has_16_bits: framebuffer.depth.is_some_and(|depth| depth.codec.encoding != Encoding::Float),
            stencil_reference: draw.dynamic.stencil_reference,
            notes: noted
                .map(|depth| [depth.grid.notes(depth.layer()), depth.grid.triangle_notes(depth.layer())]),
            samples: framebuffer.samples as usize,
            width: framebuffer.size.width() as usize,
        }
    }

    /// Opens the surfaces that the tests use.
    #[inline(always)]
    pub fn open<'b, S: Simd>(
        &self,
        simd: S,
        buffer: &'b mut TileBuffer,
        framebuffer: &Framebuffer<'_>,
        tile: &Tile,
    ) -> DepthStencilPlanes<'b> {
        if let Some(attached) = framebuffer.depth.as_ref().filter(|_| self.uses_depth) {
            buffer.depth.open(simd, Part { attached, tile }, self.writes_depth);
        }
        if let Some(attached) = framebuffer.stencil.as_ref().filter(|_| self.uses_stencil) {
            buffer.stencil.open(simd, Part { attached, tile }, !self.state.stencil.is_read_only(None));
        }
        DepthStencilPlanes { depth: &mut buffer.depth.planes, stencil: &mut buffer.stencil.planes }
    }

    /// Returns the notes beside these samples of a block.
    fn note_places<M: BlockSamples>(
        &self,
        block: &Block<M>,
        samples: M,
    ) -> impl Iterator<Item = NotePlace<'a>> {
        let lanes_at = move |sample| set_lanes(samples.lanes(sample)).map(move |lane| (lane, sample));
        (0..self.samples).flat_map(lanes_at).filter_map(move |(lane, sample)| {
            let [writers, triangles] = self.notes?;
            let [x, y] = block.pixel(lane);
            let index = (y as usize * self.width + x as usize) * self.samples + sample;
            Some(NotePlace { writer: writers.get(index)?, triangle: triangles.get(index)? })
        })
    }

    /// Says whether the check of portability must see each of the block's samples.
    pub fn may_find_in(&self, block: &Block<impl BlockSamples>, own: DepthNote) -> bool {
        !own.is_exact() && self.note_places(block, block.covered).any(|place| own.meets_itself(place.load()))
    }

    /// Leaves a note beside each depth that the block's test has written.
    pub fn leave_notes<M: BlockSamples>(&self, block: &Block<M>, own: DepthNote) {
        if self.writes_depth && block.passed == M::whole(self.samples) {
            let [x, y] = block.origin().map(|at| at as usize);
            for row in y..y + 4 {
                own.fill(self.notes, (row * self.width + x) * self.samples, 4 * self.samples);
            }
        } else if self.writes_depth {
            for place in self.note_places(block, block.passed) {
                place.store(own);
            }
        }
    }

    /// Runs both tests, writes what they change, and returns the lanes that pass.
    #[inline(always)]
    pub fn run<S: Simd>(
        &self,
        simd: S,
        planes: &mut DepthStencilPlanes<'_>,
        candidates: Candidates<S>,
    ) -> LaneSet {
        let Candidates { quads, sample, lanes, is_back, .. } = candidates;
        if !self.uses_stencil {
            return self.test_depth(simd, planes.depth, &candidates, lanes);
        }
        let stencil = &self.state.stencil;
        let face = if is_back { &stencil.back } else { &stencil.front };
        let held = planes.stencil[sample].read(simd, quads);
        let read_mask = stencil.read_mask & 0xff;
        let reference = f32x16::splat(simd, (self.stencil_reference & read_mask) as f32);
        let past_stencil = lanes
            & passing(face.compare, reference, (held & read_mask).cast_signed().to_float()).to_bitmask()
                as LaneSet;
        let past_depth = self.test_depth(simd, planes.depth, &candidates, past_stencil);
        let outcomes = [
            (face.fail_op, lanes & !past_stencil),
            (face.depth_fail_op, past_stencil & !past_depth),
            (face.pass_op, past_depth),
        ];
        let mut changed = 0;
        let mut values = held;
        for (operation, lanes) in outcomes {
            if operation != StencilOperation::Keep {
                changed |= lanes;
                values = lanes_of(simd, lanes)
                    .select(stencils_after(operation, held, self.stencil_reference), values);
            }
        }
        let write_mask = stencil.write_mask & 0xff;
        if write_mask != 0 && changed != 0 {
            planes.stencil[sample].write(quads, changed, values & write_mask | held & !write_mask);
        }
        past_depth
    }

    #[inline(always)]
    fn test_depth<S: Simd>(
        &self,
        simd: S,
        planes: &mut [Plane],
        candidates: &Candidates<S>,
        lanes: LaneSet,
    ) -> LaneSet {
        if !self.uses_depth {
            return lanes;
        }
        let plane = &mut planes[candidates.sample];
        let held = plane.read(simd, candidates.quads);
        // A depth is compared as it would be stored, or `Equal` could not pass.
        let (new, compared) = if self.has_16_bits {
            let levels = candidates.depths.clamp(0.0, 1.0).scale(65535.0).offset(0.5).whole();
            (levels.cast_unsigned(), [levels.to_float(), held.cast_signed().to_float()])
        } else {
            (candidates.depths.0.to_bits(), [candidates.depths.0, held.bitcast()])
        };
        let passed = lanes & passing(self.depth_compare, compared[0], compared[1]).to_bitmask() as LaneSet;
        if self.writes_depth {
            plane.write(candidates.quads, passed, new);
        }
        passed
    }
}

/// [`stencil_after`](super::merger::stencil_after), in each lane.
#[inline(always)]
fn stencils_after<S: Simd>(operation: StencilOperation, held: u32x16<S>, reference: u32) -> u32x16<S> {
    match operation {
        StencilOperation::Keep => held,
        StencilOperation::Zero => u32x16::splat(held.token(), 0),
        StencilOperation::Replace => u32x16::splat(held.token(), reference),
        StencilOperation::Invert => !held,
        StencilOperation::IncrementClamp => (held + 1).min(0xff),
        StencilOperation::DecrementClamp => held.max(1) - 1,
        StencilOperation::IncrementWrap => held + 1,
        StencilOperation::DecrementWrap => held - 1,
    }
}
