//! What a conforming device may do differently from the reference. Both verdicts take every allowance from here.
//!
//! | What is known of a device | In |
//! |---|---|
//! | Its row of figures, by its maker | `profile.rs`, `maker.rs` |
//! | The rules that its driver breaks | `quirks.rs` |
//! | What it is seen to do | `probes/` |
//!
//! | Error terms, each with its source | In |
//! |---|---|
//! | A shader's arithmetic | `arithmetic.rs`, on the `range.rs` of one float |
//! | Where a triangle lands, and what it covers | `errors.rs`, `cuts.rs`, `coverage.rs`, `seams.rs` |
//! | What it interpolates, and its depth bias | `fragment.rs`, `depth_bias.rs` |
//! | The mip level, and filtering | `lod.rs`, `filter.rs` |
//! | Writing a texel, and reading one | `texel.rs` |
//! | Blending, and the resolve | `blend.rs` |
//!
//! `freedoms.rs` lets the reference act as another conforming device, and `mistakes.rs` names what no device may do.

pub(crate) mod arithmetic;
pub(crate) mod blend;
pub(crate) mod coverage;
pub(crate) mod cuts;
pub(crate) mod depth_bias;
pub(crate) mod errors;
pub(crate) mod filter;
pub(crate) mod fragment;
pub(crate) mod freedoms;
pub(crate) mod lod;
mod maker;
pub(crate) mod mistakes;
pub(crate) mod probes;
mod profile;
mod quirks;
pub(crate) mod range;
pub(crate) mod seams;
pub(crate) mod texel;

pub use self::maker::Api;
pub use self::profile::{DepthStorage, Profile};
pub use self::quirks::Quirk;
