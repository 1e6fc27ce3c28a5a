//! The depth and stencil tests, for sixteen pixels at once. `merger.rs` has the rule for one sample.

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use wgpu_types::{CompareFunction, DepthStencilState, StencilFaceState, StencilOperation};

use super::attachments::Framebuffer;
use super::draw::ShadedDraw;
use super::quads::QUAD_ORDER;
use crate::number::{LANES, LaneSet, Number, OfArray, Wide, each, lanes_of, set_lanes};
use crate::webgpu::portability::{DepthNote, NotePlace};
use crate::webgpu::resource::buffer::{load, store};
use crate::webgpu::resource::{Encoding, passing};

/// What one draw's fragments are tested against.
#[derive(Clone, Copy)]
pub(super) struct DepthStencilTests<'a> {
    state: &'a DepthStencilState,
    /// It is left out if it can neither reject nor change anything.
    depth: Option<&'a [AtomicU32]>,
    stencil: Option<&'a [AtomicU32]>,
    has_16_bits: bool,
    stencil_reference: u32,
    /// For the check of portability: which pipeline wrote each depth, and which triangle.
    notes: Option<[&'a [AtomicU32]; 2]>,
    samples: usize,
    size: [usize; 2],
}

/// Where sixteen lanes have their first samples in an attachment.
pub(super) enum Places {
    /// They are a block that lies wholly inside it, and this is its first.
    Block(usize),
    /// They are four quads that lie wholly inside it, and these are their first.
    Quads([usize; 4]),
    Scattered([u32; LANES]),
}

/// One sample of one primitive, in sixteen lanes.
pub(super) struct Candidates<S: Simd> {
    pub sample: usize,
    pub lanes: LaneSet,
    pub depths: Wide<S>,
    pub is_back: bool,
    /// What is noted beside each depth that is written, if portability is checked.
    pub note: Option<DepthNote>,
}

impl<'a> DepthStencilTests<'a> {
    pub fn new(
        framebuffer: &Framebuffer<'a>,
        draw: &ShadedDraw,
        state: &'a DepthStencilState,
        is_checked: bool,
    ) -> Self {
        let uses_depth = state.depth_write_enabled == Some(true)
            || state.depth_compare.is_some_and(|function| function != CompareFunction::Always);
        let uses_stencil = [state.stencil.front, state.stencil.back] != [StencilFaceState::IGNORE; 2];
        let noted = framebuffer.depth.filter(|_| is_checked);
        Self {
            state,
            depth: framebuffer.depth.filter(|_| uses_depth).map(|depth| depth.layer()),
            stencil: framebuffer.stencil.filter(|_| uses_stencil).map(|stencil| stencil.layer()),
            has_16_bits: framebuffer.depth.is_some_and(|depth| depth.codec.encoding != Encoding::Float),
            stencil_reference: draw.dynamic.stencil_reference,
            notes: noted
                .map(|depth| [depth.grid.notes(depth.layer()), depth.grid.triangle_notes(depth.layer())]),
            samples: framebuffer.samples as usize,
            size: [framebuffer.size.width() as usize, framebuffer.size.height() as usize],
        }
    }

    #[inline(always)]
    pub fn places_of_block<S: Simd>(&self, simd: S, origin: [i32; 2]) -> Places {
        let [x, y] = each!(axis in 2 => origin[axis] as usize);
        if x + 4 <= self.size[0] && y + 4 <= self.size[1] {
            return Places::Block((y * self.size[0] + x) * self.samples);
        }
        self.places_of(
            each!(axis in 2 => (i32x16::of_array(simd, QUAD_ORDER[axis]) + origin[axis]).cast_unsigned()),
        )
    }

    #[inline(always)]
    pub fn places_of<S: Simd>(&self, [x, y]: [u32x16<S>; 2]) -> Places {
        let places: [u32; LANES] = ((y * self.size[0] as u32 + x) * self.samples as u32).into();
        if (x.simd_lt(self.size[0] as u32) & y.simd_lt(self.size[1] as u32)).all_true() {
            return Places::Quads(each!(quad in 4 => places[4 * quad] as usize));
        }
        Places::Scattered(places)
    }

    #[inline(always)]
    fn index(&self, places: &Places, lane: usize) -> usize {
        match places {
            Places::Block(first) => {
                first
                    + (QUAD_ORDER[1][lane] as usize * self.size[0] + QUAD_ORDER[0][lane] as usize)
                        * self.samples
            }
            Places::Quads(firsts) => {
                firsts[lane / 4] + (lane / 2 % 2 * self.size[0] + lane % 2) * self.samples
            }
            Places::Scattered(places) => places[lane] as usize,
        }
    }

    fn note_places(
        &self,
        places: &Places,
        sample: usize,
        lanes: LaneSet,
    ) -> impl Iterator<Item = NotePlace<'a>> {
        set_lanes(lanes).filter_map(move |lane| {
            let [writers, triangles] = self.notes?;
            let index = self.index(places, lane) + sample;
            Some(NotePlace { writer: writers.get(index)?, triangle: triangles.get(index)? })
        })
    }

    /// Says whether the check of portability must see each of these samples.
    #[inline(never)]
    pub fn may_find_in(&self, places: &Places, lanes: [LaneSet; 4], own: DepthNote) -> bool {
        (0..self.samples).any(|sample| {
            self.note_places(places, sample, lanes[sample]).any(|place| own.meets_itself(place.load()))
        })
    }

    #[inline(never)]
    fn leave_notes(&self, places: &Places, sample: usize, lanes: LaneSet, own: DepthNote) {
        for place in self.note_places(places, sample, lanes) {
            place.store(own);
        }
    }

    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, memory: &[AtomicU32], places: &Places, sample: usize) -> u32x16<S> {
        let words = match *places {
            Places::Block(first) if self.samples == 1 => self.block::<1>(memory, first).load(),
            Places::Block(first) => self.block::<4>(memory, first + sample).load(),
            Places::Quads(firsts) => {
                let quads = each!(quad in 4 => self.quad(memory, firsts[quad] + sample));
                each!(lane in 16 => load(quads[lane / 4][lane % 4]))
            }
            Places::Scattered(ref places) => {
                each!(lane in 16 => memory.get(places[lane] as usize + sample).map_or(0, load))
            }
        };
        u32x16::of_array(simd, words)
    }

    /// `words` must have what was held in the other lanes. A block or a quad lies in one tile, so it may be written whole.
    #[inline(always)]
    fn write(
        &self,
        memory: &[AtomicU32],
        places: &Places,
        sample: usize,
        lanes: LaneSet,
        words: [u32; LANES],
    ) {
        match *places {
            _ if lanes == 0 => {}
            Places::Block(first) if self.samples == 1 => self.block::<1>(memory, first).store(words),
            Places::Block(first) => self.block::<4>(memory, first + sample).store(words),
            Places::Quads(firsts) => {
                each!(quad in 4 => if lanes >> (4 * quad) & 0xf != 0 {
                    let places = self.quad(memory, firsts[quad] + sample);
                    each!(lane in 4 => store(places[lane], words[4 * quad + lane]));
                });
            }
            Places::Scattered(ref places) => {
                for lane in set_lanes(lanes) {
                    store(&memory[places[lane] as usize + sample], words[lane]);
                }
            }
        }
    }

    #[inline(always)]
    fn block<'m, const SAMPLES: usize>(
        &self,
        memory: &'m [AtomicU32],
        first: usize,
    ) -> BlockRows<'m, SAMPLES> {
        let stride = self.size[0].wrapping_mul(SAMPLES);
        BlockRows(
            each!(row in 4 => &memory[first.wrapping_add(stride.wrapping_mul(row))..][..3 * SAMPLES + 1]),
        )
    }

    #[inline(always)]
    fn quad<'m>(&self, memory: &'m [AtomicU32], first: usize) -> [&'m AtomicU32; 4] {
        let below = self.size[0].wrapping_mul(self.samples);
        each!(lane in 4 => &memory[first.wrapping_add([0, self.samples, below, below.wrapping_add(self.samples)][lane])])
    }

    /// Runs both tests, writes what they change, and returns the lanes that pass.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, places: &Places, candidates: Candidates<S>) -> LaneSet {
        let Some(memory) = self.stencil else {
            return self.test_depth(simd, places, &candidates, candidates.lanes);
        };
        let Candidates { sample, lanes, is_back, .. } = candidates;
        let stencil = &self.state.stencil;
        let face = if is_back { &stencil.back } else { &stencil.front };
        let held = self.read(simd, memory, places, sample);
        let read_mask = stencil.read_mask & 0xff;
        let reference = f32x16::splat(simd, (self.stencil_reference & read_mask) as f32);
        let past_stencil = lanes
            & passing(face.compare, reference, (held & read_mask).cast_signed().to_float()).to_bitmask()
                as LaneSet;
        let past_depth = self.test_depth(simd, places, &candidates, past_stencil);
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
        if write_mask != 0 {
            self.write(memory, places, sample, changed, (values & write_mask | held & !write_mask).into());
        }
        past_depth
    }

    #[inline(always)]
    fn test_depth<S: Simd>(
        &self,
        simd: S,
        places: &Places,
        candidates: &Candidates<S>,
        lanes: LaneSet,
    ) -> LaneSet {
        let Some(memory) = self.depth.filter(|_| lanes != 0) else { return lanes };
        let held = self.read(simd, memory, places, candidates.sample);
        let function = self.state.depth_compare.unwrap_or(CompareFunction::Always);
        // A depth is compared as it would be stored, or `Equal` could not pass.
        let (new, passes) = if self.has_16_bits {
            let levels = candidates.depths.clamp(0.0, 1.0).scale(65535.0).offset(0.5).whole();
            (levels.cast_unsigned(), passing(function, levels.to_float(), held.cast_signed().to_float()))
        } else {
            (candidates.depths.0.to_bits(), passing(function, candidates.depths.0, held.bitcast()))
        };
        let passed = lanes & passes.to_bitmask() as LaneSet;
        if self.state.depth_write_enabled == Some(true) {
            self.write(
                memory,
                places,
                candidates.sample,
                passed,
                lanes_of(simd, passed).select(new, held).into(),
            );
            if let Some(own) = candidates.note {
                self.leave_notes(places, candidates.sample, passed, own);
            }
        }
        passed
    }
}

/// One sample of a block's four rows. Slicing them first spares a check for each lane.
struct BlockRows<'a, const SAMPLES: usize>([&'a [AtomicU32]; 4]);

impl<const SAMPLES: usize> BlockRows<'_, SAMPLES> {
    #[inline(always)]
    fn word(&self, lane: usize) -> &AtomicU32 {
        &self.0[QUAD_ORDER[1][lane] as usize][QUAD_ORDER[0][lane] as usize * SAMPLES]
    }

    #[inline(always)]
    fn load(&self) -> [u32; LANES] {
        each!(lane in 16 => load(self.word(lane)))
    }

    #[inline(always)]
    fn store(&self, words: [u32; LANES]) {
        // From memory, so that each word costs a load and not a shuffle.
        let words = std::hint::black_box(&words);
        each!(lane in 16 => store(self.word(lane), words[lane]));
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
