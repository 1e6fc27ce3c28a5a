//! The reference as a backend for the core's frame plans, and the verdict on another renderer's frames.
//!
//! | Part | Holds |
//! |---|---|
//! | `backend.rs` | Runs a plan |
//! | `float_mode.rs` | Refuses a thread that would compute other bytes |
//! | `pass/` | A render pass as plain data, and the resources that it names |
//! | `shading/`, `effects/` | What a draw and an effect compute, over exact numbers and intervals alike |
//! | `image.rs`, `texture.rs` | The images that passes read and write, and how a model's textures are sampled |
//! | `pipeline/`, `output.rs` | Draws a pass. `plain.rs` reads like the rules, and `tiled.rs` is what runs. |
//! | `verdict/` | Bounds a pass |

pub(crate) mod backend;
mod effects;
mod float_mode;
mod image;
mod output;
mod pass;
mod pipeline;
mod shading;
mod texture;
pub(crate) mod verdict;
