//! Runs any shader on ranges, to bound what a conforming device may compute.
//!
//! | Part | In |
//! |---|---|
//! | What a register may hold | `bound.rs`, and `certainty.rs` for a condition |
//! | What each operation may give | `operations.rs`, and `affine.rs` where errors must be seen to cancel |
//! | Running 64 invocations, down both ways of an uncertain branch | `wave.rs`, and `lanes.rs` for SIMD |
//! | Buffers and storage textures | `memory.rs`, and `tickets.rs` for the results of `atomicAdd` |
//! | What a texel may be written and read as | `formats.rs` |
//! | Samplers | `sampler.rs` |

mod affine;
mod bound;
mod certainty;
mod formats;
mod lanes;
mod memory;
mod operations;
mod sampler;
mod tickets;
mod wave;

pub(super) use self::affine::Affine;
pub(crate) use self::bound::{Bound, Range};
pub(super) use self::certainty::Certainty;
pub(super) use self::formats::{Format, Grade, TIGHT_DEPTH, allows_word, fetched, tight_distance};
pub(crate) use self::memory::{Reach, Writes};
pub(super) use self::operations::{Domain, compared};
pub(super) use self::tickets::{Append, Store, Tickets};
pub(crate) use self::wave::{BoundedWave, Uniforms};
