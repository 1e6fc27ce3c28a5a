//! Each contract passes a right renderer, finds its own kind of bug, and refuses to pass when it has tested nothing.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::test_runner::{FileFailurePersistence, RngSeed};
use proptest_state_machine::ReferenceStateMachine;
use viewproof_device::Fault;

use super::TestGpu;
use super::contracts::{Contract, ContractFailure, Contracts, Model, proptest_state_machine};
use super::tiles::{BYTES_PER_VIEW, Bug, Op, State, Tiles, operations};

type Tested = Contracts<State, Op, Tiles>;

const FAULTS: [Fault; 3] = [Fault::MapFails, Fault::OutOfMemory, Fault::DeviceLoss];

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn model() -> Model<State, Op> {
    Model::new(State::with_one_view(), operations, State::apply)
}

fn of_model(model: Model<State, Op>, bug: Option<Bug>) -> Tested {
    let build = move |gpu: &TestGpu, state: &State| Tiles::new(gpu, state, bug);
    Contracts::new(model, build, Tiles::edit, Tiles::draw).config(config())
}

fn with_all_six(contracts: Tested, bug: Option<Bug>) -> Tested {
    let alone = |state: &State| {
        let only = |(&view, subscribers): (&u32, _)| {
            (view, State { views: [(view, Clone::clone(subscribers))].into(), ..state.clone() })
        };
        state.views.iter().map(only).collect()
    };
    let subscriptions = |state: &State| {
        state
            .views
            .iter()
            .flat_map(|(&view, all)| all.iter().map(move |&subscriber| (view, subscriber)))
            .collect()
    };
    contracts
        .history_does_not_show()
        .views_are_isolated(alone)
        .frames_arrive_rightly(subscriptions, Tiles::take_deliveries)
        .work_is_shared(|state| BYTES_PER_VIEW * state.views.len() as u64)
        .subscribers_add_no_copy(|state| {
            state.views.iter().find(|(_, all)| !all.is_empty()).map(|(&view, _)| Op::Subscribe(view, 9))
        })
        .everything_is_released(|state| state.views.keys().copied().map(Op::Close).collect())
        .faults_do_not_show(FAULTS)
        .recovering(move |renderer, gpu, state| *renderer = Tiles::new(gpu, state, bug))
}

/// The folder has the failure's files for as long as it is kept.
fn failure_of(contracts: Tested) -> (ContractFailure, tempfile::TempDir) {
    let folder = tempfile::tempdir().expect("there is room");
    (contracts.saving_in(folder.path()).check().expect_err("it should fail"), folder)
}

fn failure_with(bug: Bug) -> (ContractFailure, tempfile::TempDir) {
    failure_of(with_all_six(of_model(model(), Some(bug)), Some(bug)))
}

#[track_caller]
fn assert_says(failure: &ContractFailure, phrases: &[&str]) {
    for phrase in phrases {
        assert!(failure.to_string().contains(phrase), "it does not say `{phrase}`:\n{failure}");
    }
}

#[track_caller]
fn assert_breaks(bug: Bug, contract: Contract, [operations, faults]: [usize; 2], phrases: &[&str]) {
    let (failure, _) = failure_with(bug);
    assert_eq!(failure.contract(), Some(contract), "{failure}");
    assert_eq!([failure.operations().len(), failure.faults().len()], [operations, faults], "{failure}");
    assert_says(&failure, phrases);
}

#[test]
fn a_right_renderer_keeps_all_six() -> Result<(), ContractFailure> {
    with_all_six(of_model(model(), None), None).check()
}

#[test]
fn a_forgotten_upload_is_traced_to_its_bytes_and_to_the_operation_that_last_wrote_them() {
    let (failure, folder) = failure_with(Bug::PaintsLastTileOnce);
    assert_eq!(failure.contract(), Some(Contract::HistoryDoesNotShow));
    assert_eq!(failure.operations().len(), 2, "{failure}");
    assert_says(
        &failure,
        &[
            "each view equals that of a renderer built afresh",
            "operation 2: Paint(7, ",
            "1 pixel differs, by up to 1 level, at (7, 0)",
            "they part at pass \"paint\":\n  in `tiles`, bytes 28..32 of \"tiles <b>\", last written by operation 1\n",
        ],
    );

    let page = std::fs::read_to_string(failure.page().expect("it has a page")).expect("it can be read");
    assert!(page.contains("tiles &lt;b&gt;") && !page.contains("<b>"), "{page}");
    assert_eq!(page.matches("src=\"data:image/png").count(), 3);
    let picture = |name: &str| {
        viewproof_device::snapshot::png::decode(
            &std::fs::read(folder.path().join(name)).expect("it is there"),
        )
        .expect("it is a PNG")
    };
    let [first, second, difference] = ["first.png", "second.png", "difference.png"].map(picture);
    assert_ne!(first.get(7, 0), second.get(7, 0));
    assert_ne!(difference.get(7, 0), difference.get(6, 0));
    #[cfg(feature = "wgpu31")]
    for name in ["first.vpcap", "second.vpcap"] {
        let file = std::fs::File::open(folder.path().join(name)).expect("it is there");
        let capture = viewproof_device::read_capture(file).expect("it opens");
        assert!(capture.note().contains("history does not show"));
    }
}

#[test]
fn a_uniform_that_views_share_breaks_isolation() {
    assert_breaks(
        Bug::SharesTint,
        Contract::ViewsAreIsolated,
        [1, 0],
        &["operation 1: Open(1)", "in `tint`, bytes 0..4"],
    );
}

#[test]
fn a_frame_with_the_last_one_s_pixels_does_not_arrive_rightly() {
    let phrases =
        ["with pixels that are not that frame's", "for the delivery, and", "to inspect the view's texture"];
    assert_breaks(Bug::DeliversStalePixels, Contract::FramesArriveRightly, [1, 0], &phrases);
}

#[test]
fn a_frame_from_before_a_subscription_does_not_arrive_rightly() {
    let phrases = ["got frame 1, which was drawn before it subscribed"];
    assert_breaks(Bug::DeliversToNewcomers, Contract::FramesArriveRightly, [2, 0], &phrases);
}

#[test]
fn an_idle_upload_and_a_second_copy_are_work_that_is_not_shared() {
    assert_breaks(
        Bug::UploadsEveryFrame,
        Contract::WorkIsShared,
        [0, 0],
        &["uploaded 36 bytes, where the floor is 4"],
    );
    assert_breaks(
        Bug::CopiesForEachSubscriber,
        Contract::WorkIsShared,
        [2, 0],
        &["bytes copied from 32 to 64"],
    );
}

#[test]
fn a_closed_view_that_is_kept_is_not_released_unless_the_test_lets_it() {
    let phrases = [
        "operation 1: Close(0)",
        "1 buffer with the label \"tint\", of 4 bytes, where a fresh renderer holds 0",
    ];
    assert_breaks(Bug::KeepsClosedViews, Contract::EverythingIsReleased, [1, 0], &phrases);

    let undo = |state: &State| state.views.keys().copied().map(Op::Close).collect();
    let leaky = of_model(model(), Some(Bug::KeepsClosedViews)).everything_is_released(undo).keeping("tint");
    let (failure, _) = failure_of(leaky);
    assert!(
        failure.to_string().contains("\"target\"") && !failure.to_string().contains("\"tint\""),
        "{failure}"
    );
}

#[test]
fn operations_and_faults_shrink_together() {
    let phrases = [
        "finished 1 poll late",
        "only the device with none runs pass \"paint\"",
        "differs between the device with faults and the device with none",
    ];
    assert_breaks(Bug::SkipsWhenBehind, Contract::FaultsDoNotShow, [2, 1], &phrases);
}

#[test]
fn a_renderer_that_never_recovers_shows_a_loss() {
    let (failure, _) = failure_of(of_model(model(), None).faults_do_not_show([Fault::DeviceLoss]));
    assert_eq!(failure.contract(), Some(Contract::FaultsDoNotShow));
    assert!(matches!(failure.faults(), [fault] if fault.starts_with("the device was lost in")), "{failure}");
}

#[test]
fn a_panic_is_shrunk_too_and_is_blamed_on_no_contract() {
    let (failure, _) = failure_with(Bug::PanicsOnThirdTile);
    assert_eq!(failure.contract(), None);
    assert_eq!(failure.operations(), ["Paint(2, 0)"]);
    assert_says(&failure, &["the third tile is cursed", "tiles.rs"]);
}

#[test]
#[cfg(feature = "wgpu31")]
fn a_failure_with_no_picture_leaves_a_capture_of_its_run() {
    // The panic comes in an operation, before any frame.
    for (bug, has_drawn) in
        [(Bug::KeepsClosedViews, true), (Bug::UploadsEveryFrame, true), (Bug::PanicsOnThirdTile, false)]
    {
        let (failure, folder) = failure_with(bug);
        assert_says(&failure, &["to see why, run: viewproof inspect "]);
        let file = std::fs::File::open(folder.path().join("capture.vpcap")).expect("it is there");
        let capture = viewproof_device::read_capture(file).expect("it opens");
        assert!(!capture.note().is_empty() && failure.to_string().starts_with(capture.note()));
        let steps = capture.work().expect("it runs").steps;
        assert_eq!(steps.iter().any(|step| step.as_pass().is_some()), has_drawn, "{failure}");
    }
}

#[test]
fn each_contract_that_was_never_exercised_fails_and_says_so() {
    let idle = Model::new(State::default(), |_| Just(Op::Close(0)), State::apply);
    let (failure, _) = failure_of(with_all_six(of_model(idle, None), None));
    assert_eq!((failure.contract(), failure.page()), (None, None));
    assert_says(
        &failure,
        &[
            "\"history does not show\" was never exercised: in 256 cases, no operation changed the picture",
            "\"views are isolated\" was never exercised",
            "\"frames arrive rightly\" was never exercised",
            "\"work is shared\" was never exercised",
            "\"everything is released\" was never exercised",
            "\"faults do not show\" was never exercised",
        ],
    );
}

#[test]
fn a_fault_that_never_strikes_is_not_counted_as_survived() {
    let (failure, _) = failure_of(of_model(model(), None).faults_do_not_show([Fault::WaitTimesOut]));
    assert_says(&failure, &["the fault WaitTimesOut never struck"]);
}

#[test]
fn a_check_that_could_test_nothing_is_refused() {
    let right = || of_model(model(), None);
    let no_cases = ProptestConfig { cases: 0, ..config() };
    for (contracts, words) in [
        (right(), "no contract was chosen"),
        (right().history_does_not_show().config(no_cases), "never exercised: in 0 cases"),
        (of_model(model().max_steps(0), None).history_does_not_show(), "`max_steps`"),
        (right().faults_do_not_show([Fault::OtherFormat]), "cannot have the fault OtherFormat"),
    ] {
        assert_says(&failure_of(contracts).0, &[words]);
    }
}

#[test]
fn a_failure_is_kept_in_a_regression_file_and_is_run_first() {
    let folder = tempfile::tempdir().expect("there is room");
    let file: &'static str = folder.path().join("regressions.txt").display().to_string().leak();
    let check = |cases| {
        let failure_persistence = Some(Box::new(FileFailurePersistence::Direct(file)) as _);
        let contracts = of_model(model(), Some(Bug::PaintsLastTileOnce)).history_does_not_show();
        failure_of(contracts.config(ProptestConfig { cases, failure_persistence, ..config() })).0
    };
    check(256);
    assert!(std::fs::read_to_string(Path::new(file)).expect("it was written").contains("Paint(7, "));
    assert_eq!(check(0).contract(), Some(Contract::HistoryDoesNotShow));
}

#[test]
fn with_shrinking_off_a_failure_is_still_explained() {
    let contracts = of_model(model(), Some(Bug::PaintsLastTileOnce)).history_does_not_show();
    let (failure, _) = failure_of(contracts.config(ProptestConfig { max_shrink_iters: 0, ..config() }));
    assert!(failure.operations().len() > 2);
    assert_says(&failure, &["bytes 28..32"]);
}

#[test]
fn a_renderer_that_is_not_deterministic_is_told_so() {
    let builds = Arc::new(AtomicUsize::new(0));
    let build = move |gpu: &TestGpu, state: &State| {
        let tiles = [builds.fetch_add(1, Relaxed) as u32 % 251; 8];
        Tiles::new(gpu, &State { tiles, ..state.clone() }, None)
    };
    let contracts = Contracts::new(model(), build, Tiles::edit, Tiles::draw).config(config());
    assert_says(&failure_of(contracts.history_does_not_show()).0, &["it is not deterministic"]);
}

/// Tiles may be painted only while a second view is open.
struct Machine;

impl ReferenceStateMachine for Machine {
    type State = State;
    type Transition = Op;

    fn init_state() -> BoxedStrategy<State> {
        (0..9u32).prop_map(|red| State { tiles: [red; 8], ..State::with_one_view() }).boxed()
    }

    fn transitions(state: &State) -> BoxedStrategy<Op> {
        prop_oneof![operations(state), Just(Op::Open(1))].boxed()
    }

    fn apply(mut state: State, op: &Op) -> State {
        state.apply(op);
        state
    }

    fn preconditions(state: &State, op: &Op) -> bool {
        !matches!(op, Op::Paint(..)) || state.views.contains_key(&1)
    }
}

#[test]
fn a_state_machine_s_first_state_is_told_and_its_preconditions_are_kept() {
    let contracts = of_model(Model::of::<Machine>(), Some(Bug::PanicsOnThirdTile)).history_does_not_show();
    let (failure, _) = failure_of(contracts);
    assert_eq!(failure.operations(), ["Open(1)", "Paint(2, 0)"]);
    assert_says(&failure, &["from the state State { tiles: ["]);
}
