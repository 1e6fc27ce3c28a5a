//! Draws a render pass.
//!
//! | Step | In |
//! |---|---|
//! | Driving the rest | `pass.rs` |
//! | A draw's vertices and primitives | `draw.rs`, with `assembly.rs`, `vertices.rs` and `overrun.rs` |
//! | From triangles to blocks, and from those to waves | `quads.rs` and `queue.rs` |
//! | Shading a wave | `fragments.rs`, with `varyings.rs` and `outputs.rs` |
//! | Tests and blending, for one sample | `merger.rs`, which `each_sample.rs` calls |
//! | The same for many lanes at once | `depth_stencil.rs`, `blend.rs` and `writes.rs` |
//! | Clearing and resolving | `attachments.rs` |

pub(super) mod assembly;
pub(super) mod attachments;
mod blend;
pub(super) mod blend_factors;
mod depth_stencil;
pub(super) mod draw;
pub(super) mod each_sample;
pub(super) mod fragments;
pub(super) mod merger;
pub(super) mod outputs;
mod overrun;
mod pass;
pub(super) mod quads;
pub(super) mod queue;
pub(super) mod varyings;
pub(super) mod vertices;
mod writes;
