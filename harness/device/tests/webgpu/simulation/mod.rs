//! `simulate` passes correct transfer code, and finds and shrinks each bug that is planted in it.
//!
//! `VIEWPROOF_SIM_RUNS` sets how many seeds the correct code gets.

mod native;
mod promises;
mod readback;
mod session;
mod staging;
mod surfaces;

use std::time::Duration;

use viewproof_device::{Fault, Simulation, SimulationFailure, TestGpu, simulate};

use self::session::Bug;
use crate::support::{alone, on_adapters, trial};

type Ring = fn(&wgpu::Adapter, Bug);

/// Each with the fault that it needs, the most events that it may shrink to, and words of its failure.
const BUGS: [(Bug, Ring, Option<Fault>, usize, &str); 15] = [
    (Bug::DeliversOutOfOrder, readback::run, None, 1, "late"),
    (Bug::LeaksASlotOnError, readback::run, Some(Fault::MapFails), 3, "` failed"),
    (Bug::UsesAStaleSize, readback::run, None, 1, "frame 19 has other pixels"),
    (Bug::KeepsAStaleReadyFlag, readback::run, None, 1, "it is mapped"),
    (Bug::NeverUnmaps, readback::run, None, 0, "an uncaptured wgpu error"),
    (Bug::IgnoresRowPadding, readback::run, None, 0, "frame 0 has other pixels"),
    (Bug::TrustsTwoFrames, readback::run, None, 1, "finished 3 polls late"),
    (Bug::NeverPolls, readback::run, None, 0, "the map of `readback 2` is pending, and nothing polls"),
    (Bug::KeepsEveryBuffer, readback::run, None, 0, "like the buffer `readback 0`"),
    (Bug::IgnoresATimeout, readback::run, Some(Fault::WaitTimesOut), 2, "timed out"),
    (Bug::UnwrapsAfterALoss, readback::run, Some(Fault::DeviceLoss), 1, "the device was lost in"),
    (Bug::LetsAPollPanic, readback::run, Some(Fault::DeviceLossInPoll), 1, "the device was lost in a poll"),
    (Bug::TakesMapsToComeInOrder, staging::run, None, 1, "the map of `staging"),
    (Bug::IgnoresAFailedMap, staging::run, Some(Fault::MapFails), 1, "the map of `staging"),
    (Bug::MapsBeforeItSubmits, staging::run, None, 0, "an uncaptured wgpu error"),
];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![
        a_readback_ring_passes,
        a_staging_ring_passes,
        wgpus_belt_passes,
        a_bad_trace_is_refused,
        shards_share_out_the_seeds,
        each_stored_format_still_replays
    ];
    trials.extend(BUGS.map(|(bug, ring, fault, most, words)| {
        trial(&format!("simulation::finds::{bug:?}"), move || is_found((bug, ring), fault, most, words))
    }));
    trials.extend(
        on_adapters("simulation::a_plain_loop_finds_only_some", a_plain_loop_finds_only_some)
            .into_iter()
            .take(1)
            .map(|trial| trial.with_ignored_flag(true)),
    );
    trials.into_iter().chain(promises::trials()).chain(native::trials()).chain(surfaces::trials()).collect()
}

fn runs() -> u32 {
    std::env::var("VIEWPROOF_SIM_RUNS")
        .map_or(200, |runs| runs.parse().expect("VIEWPROOF_SIM_RUNS is a whole number"))
}

#[track_caller]
fn passes(seeds: Simulation, program: impl Fn(&TestGpu) + Sync) {
    simulate(seeds.saving_in(env!("CARGO_TARGET_TMPDIR")), program).expect("it is correct");
}

#[track_caller]
fn failure(seeds: Simulation, program: impl Fn(&TestGpu) + Sync) -> SimulationFailure {
    simulate(seeds.saving_in(env!("CARGO_TARGET_TMPDIR")), program).expect_err("it has a bug")
}

fn a_readback_ring_passes() {
    for seeds in [Simulation::new(runs()), Simulation::new(runs()).with_every_fault()] {
        passes(seeds, |gpu| readback::run(&gpu.adapter(), Bug::None));
    }
}

fn a_staging_ring_passes() {
    for seeds in [Simulation::new(runs()), Simulation::new(runs()).with_every_fault()] {
        passes(seeds, |gpu| staging::run(&gpu.adapter(), Bug::None));
    }
}

fn wgpus_belt_passes() {
    passes(Simulation::new(runs()), |gpu| staging::run_belt(&gpu.adapter()));
}

fn is_found((bug, ring): (Bug, Ring), fault: Option<Fault>, most: usize, words: &str) {
    let patience = Duration::from_millis(if bug == Bug::NeverPolls { 400 } else { 2000 });
    let (seeds, folder) = (
        fault.into_iter().fold(Simulation::new(200), Simulation::with).hanging_after(patience),
        tempfile::tempdir().expect("it is made"),
    );
    let found = simulate(seeds.clone().saving_in(folder.path()), |gpu| ring(&gpu.adapter(), bug))
        .expect_err("it has a bug");
    println!("{bug:?}: {found}");
    assert!(found.faults().len() <= most && found.to_string().contains(words), "{found}");
    let replay = seeds.replaying(found.trace().expect("it was saved"));
    assert_eq!(failure(replay.clone(), |gpu| ring(&gpu.adapter(), bug)).to_string(), found.to_string());
    passes(replay, |gpu| ring(&gpu.adapter(), Bug::None));
}

/// It prints which. A hang costs it 5 s.
fn a_plain_loop_finds_only_some(adapter: wgpu::Adapter) {
    let fails = |ring: Ring, bug| {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| ring(&adapter, bug))).is_err()
    };
    let finds = |ring, bug| (0..50).any(|_| fails(ring, bug));
    assert!(!finds(readback::run, Bug::None) && !finds(staging::run, Bug::None));
    let found =
        Vec::from_iter(BUGS.into_iter().filter(|&(bug, ring, ..)| finds(ring, bug)).map(|(bug, ..)| bug));
    println!("50 plain runs find {found:?}");
    assert!(found.contains(&Bug::NeverUnmaps) && !found.contains(&Bug::LeaksASlotOnError));
}

fn a_bad_trace_is_refused() {
    let folder = tempfile::tempdir().expect("it is made");
    for (text, cause) in [
        ("", "EOF"),
        (r#"{"format": 3}"#, "format 3"),
        (r#"{"format": 1, "faults": [{"what": "rain", "at": 1, "amount": 1}]}"#, "rain"),
        (&" ".repeat(2 << 20), "limit"),
    ] {
        let path = folder.path().join("bad.json");
        std::fs::write(&path, text).expect("it is written");
        let message = failure(Simulation::new(1).replaying(&path), |_| {}).to_string();
        assert!(message.contains("bad.json: ") && message.contains(cause), "{message}");
    }
    assert!(failure(Simulation::new(0), |_| {}).to_string().contains("no seeds"));
}

fn shards_share_out_the_seeds() {
    let seeds = || Simulation::new(40).with(Fault::MapFails);
    let first_of = |seeds| {
        simulate(Simulation::saving_in(seeds, env!("CARGO_TARGET_TMPDIR")), |gpu| {
            staging::run(&gpu.adapter(), Bug::IgnoresAFailedMap)
        })
        .err()?
        .seed()
    };
    let firsts = [0, 1, 2].map(|index| first_of(seeds().shard(index, 3.try_into().expect("it is not zero"))));
    assert_eq!(firsts.map(|seed| seed.map(|seed| seed % 3)), [0, 1, 2].map(Some));
    assert_eq!(firsts.into_iter().min(), Some(first_of(seeds())));
}

fn each_stored_format_still_replays() {
    for name in ["late-map", "late-map-2"] {
        let path = format!("{}/../../fixtures/formats/{name}.faults.json", env!("CARGO_MANIFEST_DIR"));
        let found = failure(Simulation::new(1).replaying(path), |gpu| {
            readback::run(&gpu.adapter(), Bug::TrustsTwoFrames)
        });
        assert!(found.faults().eq(["the map of `readback 2` finished 3 polls late"]), "{found}");
    }
}
