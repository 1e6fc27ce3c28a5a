//! What a draw computes: where its vertices go, and what colour its fragments have.

pub(crate) mod builtin;
pub(crate) mod custom;

use viewproof_core::backend::Surface;

use crate::number::{Lanes, Number, Rgba};
use crate::raster::{Triangles, VertexSource};

/// One draw, with its shaders and all that they read.
pub(crate) trait DrawProgram: VertexSource {
    /// The colour of each lane's triangle at its pixel. `sample` is that of the [`Volume`](crate::raster::Volume).
    fn fragment<L: Lanes>(&self, triangles: &impl Triangles<L>, pixel: [L; 2], sample: [f32; 2]) -> Rgba<L>;

    /// Whether each triangle has one colour all over, so that it need be shaded only once.
    fn is_flat(&self) -> bool;

    /// Whether some fragments may be discarded. If not, an opaque draw is shaded after visibility is known.
    fn may_discard(&self) -> bool;

    /// Where a fragment with this alpha is not discarded. More alpha never discards more.
    fn survives<L: Lanes>(&self, alpha: L) -> L::Mask;

    /// What it leaves in the opaque layer. It calls `shade` for the fragment's colour, if it needs that.
    fn opaque<N: Number>(&self, like: N, shade: impl FnOnce() -> Rgba<N>) -> Rgba<N>;

    /// What it writes to the id and depth planes.
    fn surface(&self, triangle: u32, depth: f32) -> Surface;
}
