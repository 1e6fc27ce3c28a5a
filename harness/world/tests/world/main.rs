//! Light, faces, edits and packs, each against something plainer.

mod edits;
mod light;
mod mesher;
mod packs;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
