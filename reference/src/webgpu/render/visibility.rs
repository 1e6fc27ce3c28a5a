//! Puts off the shading of opaque draws until their tile's tests are done, so that what later ones hide is never shaded.
//!
//! A hidden fragment still counts as shaded in a pass's cost. So only a shader with a fixed count of steps can be left out.

use super::attachments::Framebuffer;
use super::draw::ShadedDraw;
use super::quads::{Block, Primitive, pixels_of};
use crate::raster::BLOCKS;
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

pub(super) struct DeferredPrimitive<'a> {
    pub primitive: Primitive<'a>,
    hidden_work: Option<Work>,
    /// Its place in the list of blocks.
    pub blocks: std::ops::Range<usize>,
}

/// The opaque primitives that wait, in drawing order.
pub(super) struct Deferred<'a> {
    pub primitives: Vec<DeferredPrimitive<'a>>,
    pub blocks: Vec<Block>,
}

impl<'a> Deferred<'a> {
    pub fn is_full(&self) -> bool {
        self.blocks.len() >= MAX_BLOCKS
    }

    #[inline(always)]
    pub fn add(&mut self, primitive: &Primitive<'a>, opacity: Opacity, blocks: &[Block]) {
        let start = self.blocks.len();
        self.blocks.extend_from_slice(blocks);
        self.primitives.push(DeferredPrimitive {
            primitive: *primitive,
            hidden_work: opacity.hidden_work,
            blocks: start..self.blocks.len(),
        });
    }

    /// Takes from each block the samples that a later one replaces. It adds what those would have counted to `work`.
    #[inline(always)]
    pub fn hide(&mut self, work: &mut Work) {
        let mut replaced = [0; BLOCKS];
        for DeferredPrimitive { hidden_work, blocks, .. } in self.primitives.iter_mut().rev() {
            let mut hidden = 0;
            let mut left = 0;
            for block in &mut self.blocks[blocks.clone()] {
                let later = replaced[block.index()];
                replaced[block.index()] |= block.passed;
                if hidden_work.is_some() {
                    let visible = block.passed & !later;
                    hidden += (pixels_of(block.passed) & !pixels_of(visible)).count_ones();
                    block.passed = visible;
                }
                left |= block.passed;
            }
            work.add(hidden_work.unwrap_or_default(), hidden);
            if left == 0 {
                blocks.end = blocks.start;
            }
        }
    }
}
