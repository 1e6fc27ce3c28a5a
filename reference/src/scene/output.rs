//! What becomes of a fragment: the depth test, blending, and the resolve of samples.
//!
//! `over` serves exact numbers and intervals alike. The verdict has its own `composite`, since an order may be in doubt.

use viewproof_core::backend::Surface;

use crate::number::{Lanes, Number, Rgba, each};

/// A pass draws these in order. Each blended one has a colour and a depth of its own, and starts from the opaque depth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PassLayer {
    Opaque,
    Alpha,
    Fluid,
}

impl PassLayer {
    pub const ALL: [Self; 3] = [Self::Opaque, Self::Alpha, Self::Fluid];
    pub const BLENDED: [Self; 2] = [Self::Alpha, Self::Fluid];

    /// Depth is reversed, so nearer is greater. A blended fragment passes in a tie, and an opaque one does not.
    #[inline(always)]
    pub fn passes_depth_test<L: Lanes>(self, depth: L, held: L) -> L::Mask {
        if self == Self::Opaque { held.below(depth) } else { held.at_most(depth) }
    }
}

/// What one layer holds at a pixel.
#[derive(Clone, Copy)]
pub(crate) struct LayerSample<L> {
    pub color: Rgba<L>,
    pub depth: L,
}

/// Where a pass's pixels go.
pub(crate) struct Attachments<'a> {
    /// The target's rows that the view covers, whole.
    pub color: Option<&'a mut [[u8; 4]]>,
    pub stride: usize,
    pub left: usize,
    pub surfaces: Option<&'a mut [Surface]>,
}

/// The one blend mode.
#[inline(always)]
pub(crate) fn over<N: Number>(front: Rgba<N>, behind: Rgba<N>) -> Rgba<N> {
    let through = front[3].complement();
    each!(c in 4 => front[c].add_product(behind[c], through))
}

/// Lays the alpha and fluid layers over the opaque one, far to near. In a tie the fluid is nearer.
#[inline(always)]
pub(crate) fn composite<L: Lanes>(opaque: Rgba<L>, [alpha, fluid]: [LayerSample<L>; 2]) -> Rgba<L> {
    let fluid_is_nearer = alpha.depth.at_most(fluid.depth);
    let near = each!(c in 4 => L::select(fluid_is_nearer, fluid.color[c], alpha.color[c]));
    let far = each!(c in 4 => L::select(fluid_is_nearer, alpha.color[c], fluid.color[c]));
    over(near, over(far, opaque))
}
