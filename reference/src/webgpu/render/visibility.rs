//! Puts off the shading of opaque draws until their tile's tests are done, so that what later ones hide is never shaded.
//!
//! A hidden fragment still counts as shaded in a pass's cost. So only a shader with a fixed count of steps can be left out.

use super::attachments::Framebuffer;
use super::blocks::{Block, BlockSamples};
use super::draw::ShadedDraw;
use crate::raster::{BLOCKS, TILE};
use crate::webgpu::shader::Work;

/// A tile shades what it has put off once that is this many blocks, which bounds its memory and keeps it in the cache.
const MAX_BLOCKS: usize = 16 * BLOCKS;

/// What the order of a tile's fragments may make of one draw's.
#[derive(Clone, Copy)]
pub(super) struct Opacity {
    /// What each of its fragments counts, if one that is hidden need not be shaded.
    pub hidden_work: Option<Work>,
}

impl Opacity {
    /// Returns nothing unless each sample that passes the draw's early tests gets a whole new value in every target.
    pub fn of(draw: &ShadedDraw, framebuffer: &Framebuffer<'_>) -> Option<Self> {
        let shader = &draw.fragment.as_ref().filter(|_| draw.outputs.tests_early)?.shader;
        let targets = draw.outputs.targets(draw, framebuffer);
        let replaced = targets.filter(|(target, ..)| target.blend.is_none() && target.write_mask.is_all());
        let may_be_left_out = draw.outputs.runs == 1 && !shader.can_see_its_order();
        (replaced.count() == framebuffer.colors.iter().flatten().count())
            .then_some(Self { hidden_work: shader.fixed_work.filter(|_| may_be_left_out) })
    }
}

pub(super) struct DeferredPrimitive {
    /// Its place in the stage's list of primitives.
    pub primitive: usize,
    hidden_work: Option<Work>,
    /// The pixels in which it has passed the tests.
    pixels: u32,
    /// Its place in the list of blocks.
    pub blocks: std::ops::Range<usize>,
}

/// The opaque primitives that wait, in drawing order.
#[derive(Default)]
pub(super) struct Deferred<M> {
    pub primitives: Vec<DeferredPrimitive>,
    pub blocks: Vec<Block<M>>,
}

impl<M: BlockSamples> Deferred<M> {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.blocks.len() >= MAX_BLOCKS
    }

    #[inline(always)]
    pub fn add(&mut self, primitive: usize, opacity: Opacity, blocks: &[Block<M>], pixels: u32) {
        let start = self.blocks.len();
        self.blocks.extend_from_slice(blocks);
        let blocks = start..self.blocks.len();
        self.primitives.push(DeferredPrimitive {
            primitive,
            hidden_work: opacity.hidden_work,
            pixels,
            blocks,
        });
    }

    /// Takes from each block the samples that a later one replaces. It adds what those would have counted to `work`.
    #[inline(always)]
    pub fn hide(&mut self, samples: u32, work: &mut Work) {
        let mut replaced = [M::NONE; BLOCKS];
        let mut unreplaced = samples * (TILE[0] * TILE[1]) as u32;
        for DeferredPrimitive { hidden_work, pixels, blocks, .. } in self.primitives.iter_mut().rev() {
            let mut visible_pixels = 0u32;
            if unreplaced > 0 || hidden_work.is_none() {
                for block in &mut self.blocks[blocks.clone()] {
                    let visible = block.passed & !replaced[block.index()];
                    replaced[block.index()] |= visible;
                    unreplaced = unreplaced.wrapping_sub(visible.count());
                    if hidden_work.is_some() {
                        block.passed = visible;
                    }
                    visible_pixels = visible_pixels.wrapping_add(block.passed.pixels().count_ones());
                }
            }
            work.add(hidden_work.unwrap_or_default(), *pixels - visible_pixels);
            if visible_pixels == 0 {
                blocks.end = blocks.start;
            }
        }
    }
}
