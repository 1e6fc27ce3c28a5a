//! Draws a render pass.
//!
//! | Step | In |
//! |---|---|
//! | Driving the rest | `pass.rs` |
//! | A draw's vertices and primitives | `draw.rs`, with `assembly.rs`, `vertices.rs` and `overrun.rs` |
//! | Points, lines and wireframes as triangles | `expansion.rs` |
//! | From triangles to blocks | `quads.rs`, with `primitive.rs`, `blocks.rs` and `pieces.rs` |
//! | Early tests, and leaving out what is hidden | `fragments.rs` and `visibility.rs` |
//! | From blocks to waves, and shading those | `shading.rs`, with `queue.rs`, `varyings.rs` and `outputs.rs` |
//! | Tests and blending, for one sample | `merger.rs`, which `each_sample.rs` calls |
//! | The same for many lanes at once | `depth_stencil.rs`, `blend.rs` and `writes.rs` |
//! | A tile's copy of the attachments, which those work on | `tile_buffer.rs` and `planes.rs` |
//! | The attachments themselves | `attachments.rs` |
//! | What shaders gave at one pixel, for its history | `pixel_log.rs` |
//! | What became of each draw's primitives and samples | `draw_log.rs` |

pub(super) mod assembly;
pub(super) mod attachments;
mod blend;
pub(super) mod blend_factors;
pub(super) mod blocks;
mod depth_stencil;
pub(super) mod draw;
pub(super) mod draw_log;
pub(super) mod each_sample;
pub(super) mod expansion;
pub(super) mod fragments;
pub(super) mod merger;
pub(super) mod outputs;
mod overrun;
mod pass;
pub(super) mod pieces;
pub(super) mod pixel_log;
mod planes;
pub(super) mod primitive;
mod quads;
pub(super) mod queue;
mod shading;
mod tile_buffer;
pub(super) mod varyings;
pub(super) mod vertices;
mod visibility;
mod writes;
