//! The reference as a WebGPU implementation, on which the test device runs any program.
//!
//! | Folder | Holds |
//! |---|---|
//! | `resource/` | Buffers, textures, formats and samplers |
//! | `shader/` | The compiler and the interpreter |
//! | `command/` | A queue's commands as plain data, and copies |
//! | `render/`, `compute/` | Render passes and dispatches, which `executor.rs` drives |
//! | `portability/` | Finds results that WebGPU leaves open. Each kind is in `finding/kinds.rs`. |
//! | `uniformity/` | Finds the shaders that WGSL's uniformity rules forbid |
//! | `verdict/` | Bounds what another device may make of a command |
//! | `debug/` | Texels, bindings and a pixel's history, for people to read |

pub(crate) mod command;
mod compute;
pub(crate) mod counts;
pub(crate) mod debug;
pub(crate) mod error;
pub(crate) mod executor;
pub(crate) mod finding;
pub(crate) mod portability;
mod render;
pub(crate) mod resource;
pub(crate) mod shader;
mod statistics;
mod uniformity;
pub(crate) mod verdict;
