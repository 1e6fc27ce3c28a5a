//! Lists tests, and the devices that they run on.

mod bench;
pub mod channels;
mod drawing;
pub mod snapshots;

use std::sync::LazyLock;

use libtest_mimic::{Completion, Trial};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use viewproof_device::TestGpu;
use viewproof_reference::Rasterizer;
use wgpu::Features;

pub use self::bench::Bench;
pub use self::drawing::{COVER, Drawing, Target};

/// The seed of a conforming device that has a card's precision.
pub const CARD: u64 = 1;
pub static FAST: LazyLock<Bench> = LazyLock::new(|| Bench::on(TestGpu::reference()));
pub static PLAIN: LazyLock<Bench> = LazyLock::new(|| Bench::on(TestGpu::tuned(Rasterizer::SCALAR, None)));
static ADAPTER: LazyLock<Option<wgpu::Adapter>> = LazyLock::new(Bench::driver);
static DRIVER: LazyLock<Option<Bench>> = LazyLock::new(|| Bench::on_driver(ADAPTER.as_ref()?));

pub fn trial(path: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(path.trim_start_matches(concat!(env!("CARGO_CRATE_NAME"), "::tests::")), || {
        test();
        Ok(())
    })
}

/// On wgpu 30 these tests show as ignored, with the reason.
pub fn only_on_wgpu31(reason: &'static str, trials: impl IntoIterator<Item = Trial>) -> Vec<Trial> {
    since_31! { let is_skipped = false; }
    until_30! { let is_skipped = true; }
    let skipped =
        |trial: Trial| Trial::ignorable_test(trial.name(), move || Ok(Completion::ignored_with(reason)));
    trials.into_iter().map(|trial| if is_skipped { skipped(trial) } else { trial }).collect()
}

pub fn on_driver(path: &str, needs: Features, test: impl FnOnce(&Bench) + Send + 'static) -> Trial {
    let is_required =
        std::env::var("VIEWPROOF_REQUIRE_GPU").is_ok_and(|value| !["", "0", "false"].contains(&&*value));
    let is_skipped = DRIVER.as_ref().map_or(!is_required, |driver| !driver.device.features().contains(needs));
    trial(&format!("{path}::driver"), || test(DRIVER.as_ref().expect("there is an adapter")))
        .with_ignored_flag(is_skipped)
}

/// With the driver's adapter, and with that of a conforming device.
pub fn on_adapters(path: &str, test: impl Fn(wgpu::Adapter) + Clone + Send + 'static) -> [Trial; 2] {
    let again = test.clone();
    let on_card = move || {
        let card = TestGpu::conforming(CARD);
        again(card.adapter());
        // The card stands for a driver, so what it has found itself is no part of the test.
        card.report();
    };
    let real = move |_: &Bench| test(ADAPTER.clone().expect("there is an adapter"));
    [on_driver(path, Features::empty(), real), trial(&format!("{path}::conforming"), on_card)]
}

/// On the interpreter, the plain evaluator and the driver.
pub fn on_each(path: &str, needs: Features, test: impl Fn(&Bench) + Clone + Send + 'static) -> [Trial; 3] {
    let on = |name: &str, bench: &'static LazyLock<Bench>| {
        let test = test.clone();
        trial(&format!("{path}::{name}"), move || test(bench))
    };
    [on("reference", &FAST), on("plain", &PLAIN), on_driver(path, needs, test.clone())]
}

/// Tests that take a [`Bench`]. The features that one needs may follow it.
macro_rules! everywhere {
    ($($test:ident $(: $($feature:ident)|+)?),* $(,)?) => {
        Vec::from_iter([$($crate::support::on_each(
            concat!(module_path!(), "::", stringify!($test)),
            wgpu::Features::empty() $($(| wgpu::Features::$feature)+)?,
            $test,
        )),*].into_iter().flatten())
    };
}

/// Tests that open their own device.
macro_rules! alone {
    ($($test:ident),* $(,)?) => {
        vec![$($crate::support::trial(concat!(module_path!(), "::", stringify!($test)), $test)),*]
    };
}

/// A row for each variant of an enum. It is a `match`, so a variant that has none does not compile.
macro_rules! table {
    ($enum:ident: $($variant:ident => $row:expr,)* $(; $others:pat)?) => {
        [$($enum::$variant),*].map(|variant| (variant, match variant {
            $($enum::$variant => $row,)*
            $($others => unreachable!("it is listed apart"),)?
        }))
    };
}

pub(crate) use {alone, everywhere, table};

/// Runs seeded cases, and shrinks a failure. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give more and other ones.
pub fn for_all<T: std::fmt::Debug>(
    cases: u32,
    strategy: impl Strategy<Value = T>,
    test: impl Fn(T) -> Result<(), TestCaseError>,
) {
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    if let Err(failure) =
        TestRunner::new(proptest::test_runner::contextualize_config(config)).run(&strategy, test)
    {
        panic!("{failure}");
    }
}
