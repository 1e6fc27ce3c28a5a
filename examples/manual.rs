//! Runs the Rust in the manual as doc tests.

#[cfg(doctest)]
#[doc = include_str!("../docs/judging.md")]
#[doc = include_str!("../docs/simulation.md")]
#[doc = include_str!("../docs/embedding.md")]
struct Manual;
