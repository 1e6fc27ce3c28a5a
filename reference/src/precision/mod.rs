//! What a conforming device may do differently from the reference. Both verdicts take every allowance from here.

pub(crate) mod coverage;
pub(crate) mod cuts;
pub(crate) mod errors;
pub(crate) mod fragment;
pub(crate) mod freedoms;
pub(crate) mod lod;
pub(crate) mod maker;
pub(crate) mod mistakes;
pub(crate) mod profile;
pub(crate) mod range;
pub(crate) mod seams;

pub use self::maker::Api;
pub use self::profile::{DepthStorage, Profile, Quirk};
