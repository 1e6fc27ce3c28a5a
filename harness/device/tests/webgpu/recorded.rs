//! A judged run's capture keeps the adapter's answers, which are judged again with no adapter.
//!
//! `answers/` has those of drivers that a machine may lack, each with a list of the quirks that it shows.
//! `VIEWPROOF_RECORD=NAME` adds those of the one at hand.

use std::path::{Path, PathBuf};

use viewproof_device::capture::Capture;
use viewproof_device::judging::Rejudging;
use viewproof_device::{Report, TestGpu, random, read_capture};

use super::faults::miscompiling;
use super::judged::ONCE_CALLED_WRONG;
use super::quirks::QUIRKS;
use crate::programs;
use crate::support::{Bench, alone, on_adapters, on_driver, trial};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![a_capture_of_the_reference_has_no_answers];
    trials.extend(on_adapters("recorded::a_failure_is_found_again", a_failure_is_found_again));
    trials
        .push(on_driver("recorded::the_adapter_at_hand", wgpu::Features::empty(), |_| the_adapter_at_hand()));
    let paths =
        std::fs::read_dir(folder()).expect("it is there").map(|entry| entry.expect("it is listed").path());
    for path in paths.filter(|path| Capture::is_at(path)) {
        let name = format!("recorded::stored::{}", path.file_stem().expect("it has a name").display());
        trials.push(trial(&name, move || needs_the_quirks_that_it_did(&path)));
    }
    trials
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/webgpu/answers")
}

fn opened(path: &Path) -> Capture {
    read_capture(std::fs::File::open(path).expect("it is there")).expect("it is read")
}

fn saved_and_opened(gpu: &TestGpu) -> Capture {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("judged.vpcap");
    gpu.save_capture(&path).expect("it is saved");
    opened(&path)
}

fn judged(capture: &Capture, how: Rejudging) -> Report {
    capture.judge_answers(how).expect("it is whole").expect("it has answers")
}

fn a_capture_of_the_reference_has_no_answers() {
    let bench = Bench::on(TestGpu::reference());
    programs::blur(&bench, [8, 8])();
    assert_eq!(saved_and_opened(bench.gpu()).judge_answers(Rejudging::default()), Ok(None));
}

fn a_failure_is_found_again(adapter: wgpu::Adapter) {
    let bench = miscompiling(&adapter, "sum / sum.w", "sum / sum.w * 0.9");
    programs::lit(&bench, [48, 32], 1)();
    programs::blur(&bench, [70, 20])();
    let live = bench.report();
    let again = judged(&saved_and_opened(bench.gpu()), Rejudging::default());
    assert_eq!(live.first_wrong.as_ref().map(|pass| &*pass.label), Some("blur"));
    assert_eq!((again.adapter, again.passes), (live.adapter, live.passes));
}

/// Asserts that no answer is wrong, and lists the quirks without which one would be.
fn needed_quirks(capture: &Capture) -> String {
    let bounding = Rejudging { bounds_every_value: true, without: None };
    for how in [Rejudging::default(), bounding] {
        let report = judged(capture, how);
        assert!(report.clean && 2 * report.total.tight > report.total.written, "{report}");
    }
    let is_needed =
        |&quirk: &_| !judged(capture, Rejudging { without: Some(quirk), ..Rejudging::default() }).clean;
    capture.adapter_quirks().into_iter().filter(is_needed).map(|quirk| format!("{quirk:?}\n")).collect()
}

fn needs_the_quirks_that_it_did(path: &Path) {
    let listed = std::fs::read_to_string(path.with_extension("txt")).expect("each capture has a list");
    assert_eq!(needed_quirks(&opened(path)), listed.replace('\r', ""));
}

fn the_adapter_at_hand() {
    let bench = Bench::on(TestGpu::judged(Bench::driver().expect("there is an adapter")));
    let profile = bench.gpu().profile().expect("a device is open");
    for (_, shows) in QUIRKS.iter().filter(|(quirk, _)| profile.quirks().contains(quirk)) {
        shows(&bench);
    }
    for seed in ONCE_CALLED_WRONG {
        random::run(seed, &bench.device, &bench.queue);
    }
    bench.report().assert_clean();
    let capture = saved_and_opened(bench.gpu());
    assert!(judged(&capture, Rejudging::default()).clean);
    if let Ok(name) = std::env::var("VIEWPROOF_RECORD") {
        capture.save(&folder().join(format!("{name}.vpcap"))).expect("it is saved");
        std::fs::write(folder().join(format!("{name}.txt")), needed_quirks(&capture)).expect("it is written");
    }
}
