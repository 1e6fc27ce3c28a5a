//! Draws a render pass.
//!
//! A draw goes through `assembly`, `vertices`, the rasterizer, `quads` and `fragments`, which `pass` drives. `merger` has
//! the tests and the blending for one sample, and `blocks`, `blend` and `writes` do the same for many at once.

pub(super) mod assembly;
pub(super) mod attachments;
mod blend;
mod blocks;
pub(super) mod draw;
pub(super) mod fragments;
pub(super) mod merger;
pub(super) mod outputs;
mod overrun;
mod pass;
pub(super) mod quads;
pub(super) mod varyings;
pub(super) mod vertices;
mod writes;
