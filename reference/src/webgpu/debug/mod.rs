//! A command's state, bindings and images, put so that a person can read them.
//!
//! | Question | In |
//! |---|---|
//! | What is a call's state, and what is it given? | `calls.rs` and `bindings.rs` |
//! | What does a buffer hold, field by field? | `layout.rs` |
//! | What does a texture hold? | `surfaces.rs`, `images.rs` and `scale.rs`. `texels.rs` is the same for snapshots. |
//! | What does memory hold between two calls? | `stepper.rs` |
//! | What happens at one pixel? | `history.rs` |
//! | What does one invocation compute, and which texels does it take? | `invocations.rs` and `lookups.rs` |
//! | What becomes of each draw? | `outcomes.rs` |
//! | Which invocation writes a word or a texel? | `writers.rs` |

mod bindings;
mod calls;
mod history;
mod images;
mod invocations;
mod layout;
mod lookups;
mod outcomes;
mod scale;
mod stepper;
mod surfaces;
mod texels;
mod writers;

pub use self::bindings::{Binding, Bound, BoundView, ChangedField, Input};
pub use self::history::{Fate, Fragment, Held};
pub use self::images::{Image, Texel, TexelDifference};
pub use self::invocations::Invocation;
pub use self::layout::Field;
pub use self::lookups::{Lookup, Tap};
pub use self::stepper::Stepper;
pub use self::surfaces::{Surface, Textures};
pub use self::texels::{Distance, TexelLayout, Texels};
pub use self::writers::Write;
pub use crate::webgpu::render::draw_log::{DrawOutcome, PrimitiveCounts, SampleCounts};
