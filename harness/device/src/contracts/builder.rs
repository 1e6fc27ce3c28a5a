//! How a test describes its renderer, and chooses its contracts.

use std::fmt::Debug;
use std::panic::Location;
use std::path::PathBuf;

use proptest::test_runner::Config;

use super::failure::Destination;
use super::subscribers::Subscription;
use super::{ContractFailure, Delivery, Model, Plain, TestGpu, name_of, search, wgpu};
use crate::Fault;
use crate::artifact::{self, Subject};

type OfState<State, T> = Box<dyn Fn(&State) -> T + Sync>;
type Build<State, Renderer> = Box<dyn Fn(&TestGpu, &State) -> Renderer + Sync>;
type Edit<State, Op, Renderer> = Box<dyn Fn(&mut Renderer, &Op, &State) + Sync>;
type Draw<Renderer> = Box<dyn Fn(&mut Renderer, u64) -> Vec<(String, wgpu::Texture)> + Sync>;
type Recover<State, Renderer> = Box<dyn Fn(&mut Renderer, &TestGpu, &State) + Sync>;
type OnRenderer<Renderer, T> = Box<dyn Fn(&mut Renderer) -> T + Sync>;

/// A renderer, and the contracts that it should keep. [`check`](Self::check) runs the cases.
///
/// Each renderer has a device and a thread of its own, and several live at once. So they must share nothing that changes.
#[must_use = "nothing is tested until `check` is called"]
pub struct Contracts<State, Op, Renderer> {
    pub(super) model: Model<State, Op>,
    pub(super) build: Build<State, Renderer>,
    pub(super) edit: Edit<State, Op, Renderer>,
    pub(super) draw: Draw<Renderer>,
    pub(super) reset_history: Option<OnRenderer<Renderer, ()>>,
    pub(super) settling_frames: u32,
    pub(super) checks_history: bool,
    pub(super) alone: Option<OfState<State, Vec<(String, State)>>>,
    pub(super) subscriptions: Option<OfState<State, Vec<Subscription>>>,
    pub(super) take_deliveries: Option<OnRenderer<Renderer, Vec<Delivery>>>,
    pub(super) upload_floor: Option<OfState<State, u64>>,
    pub(super) another_subscriber: Option<OfState<State, Option<Op>>>,
    pub(super) undo: Option<OfState<State, Vec<Op>>>,
    pub(super) kept_labels: Vec<String>,
    /// With none, the device is not even late.
    pub(super) faults: Option<Vec<Fault>>,
    pub(super) recover: Option<Recover<State, Renderer>>,
    pub(super) config: Config,
    folder: Option<PathBuf>,
}

impl<State: Plain, Op: Plain, Renderer> Contracts<State, Op, Renderer> {
    /// Describes a renderer, with no contract yet.
    ///
    /// - `build` makes one that shows a state, on a device that it opens from the `TestGpu`.
    /// - `edit` tells it of one operation. It is given the state as that operation leaves it.
    /// - `draw` submits one frame, and returns each view's key and texture. Frames are numbered from 1, and the number
    ///   must change no pixel: a clock belongs in the state.
    pub fn new<View: Debug, Views: IntoIterator<Item = (View, wgpu::Texture)>>(
        model: Model<State, Op>,
        build: impl Fn(&TestGpu, &State) -> Renderer + Sync + 'static,
        edit: impl Fn(&mut Renderer, &Op, &State) + Sync + 'static,
        draw: impl Fn(&mut Renderer, u64) -> Views + Sync + 'static,
    ) -> Self {
        Self {
            model,
            build: Box::new(build),
            edit: Box::new(edit),
            draw: Box::new(move |renderer, frame| {
                draw(renderer, frame).into_iter().map(|(view, texture)| (name_of(view), texture)).collect()
            }),
            reset_history: None,
            settling_frames: 0,
            checks_history: false,
            alone: None,
            subscriptions: None,
            take_deliveries: None,
            upload_floor: None,
            another_subscriber: None,
            undo: None,
            kept_labels: Vec::new(),
            faults: None,
            recover: None,
            config: Config::default(),
            folder: None,
        }
    }

    /// For a renderer that is meant to remember earlier frames, as TAA does: this makes it forget them.
    pub fn resetting_history(self, reset: impl Fn(&mut Renderer) + Sync + 'static) -> Self {
        Self { reset_history: Some(Box::new(reset)), ..self }
    }

    /// For a renderer that takes some frames to show a change or to free a resource: so many are drawn before any check.
    pub fn settling_in(self, frames: u32) -> Self {
        Self { settling_frames: frames, ..self }
    }

    /// After any operations, each view equals that of a renderer that is built afresh from the state.
    pub fn history_does_not_show(self) -> Self {
        Self { checks_history: true, ..self }
    }

    /// A view that is drawn among others equals that view drawn alone.
    ///
    /// `alone` gives the key of each view that should be isolated, with the state from which the other views are gone.
    pub fn views_are_isolated<View: Debug>(
        self,
        alone: impl Fn(&State) -> Vec<(View, State)> + Sync + 'static,
    ) -> Self {
        let named = move |state: &State| {
            alone(state).into_iter().map(|(view, state)| (name_of(view), state)).collect()
        };
        Self { alone: Some(Box::new(named)), ..self }
    }

    /// Each subscriber gets frames in order, with their own pixels and size, and none from before it subscribed or after
    /// it left. It may miss frames while the device is behind, but gets them again once that has caught up.
    ///
    /// `subscriptions` lists each view and subscriber in a state. `take_deliveries` returns the frames that have
    /// arrived since it was last called, and must not wait.
    pub fn frames_arrive_rightly<View: Debug, Subscriber: Debug>(
        self,
        subscriptions: impl Fn(&State) -> Vec<(View, Subscriber)> + Sync + 'static,
        take_deliveries: impl Fn(&mut Renderer) -> Vec<Delivery> + Sync + 'static,
    ) -> Self {
        let named = move |state: &State| {
            subscriptions(state)
                .into_iter()
                .map(|(view, subscriber)| Subscription::new(view, subscriber))
                .collect()
        };
        Self {
            subscriptions: Some(Box::new(named)),
            take_deliveries: Some(Box::new(take_deliveries)),
            ..self
        }
    }

    /// A frame with no change uploads no more than `floor` gives for the state, in bytes.
    pub fn work_is_shared(self, floor: impl Fn(&State) -> u64 + Sync + 'static) -> Self {
        Self { upload_floor: Some(Box::new(floor)), ..self }
    }

    /// The other half of [`work_is_shared`](Self::work_is_shared): one more subscriber adds no copy, readback or pass.
    ///
    /// `another` gives an operation that adds a subscriber to a view that has one, if the state has such a view.
    pub fn subscribers_add_no_copy(self, another: impl Fn(&State) -> Option<Op> + Sync + 'static) -> Self {
        Self { another_subscriber: Some(Box::new(another)), ..self }
    }

    /// Once the operations are undone, the renderer holds no more buffers and textures, and no larger ones, than a
    /// renderer that is built afresh.
    ///
    /// `undo` gives operations that take away what a state has gained. They need not lead back to the very first state.
    pub fn everything_is_released(self, undo: impl Fn(&State) -> Vec<Op> + Sync + 'static) -> Self {
        Self { undo: Some(Box::new(undo)), ..self }
    }

    /// Lets the renderer keep the buffers and textures with this label, such as a pool that never shrinks.
    pub fn keeping(mut self, label: impl Into<String>) -> Self {
        self.kept_labels.push(label.into());
        self
    }

    /// On a late device the pictures are the same, and after a loss or a failed allocation they are again.
    ///
    /// The device is late in any case. `faults` may add [`Fault::MapFails`], [`Fault::WaitTimesOut`],
    /// [`Fault::OutOfMemory`], [`Fault::DeviceLoss`] and [`Fault::DeviceLossInPoll`]. The other contracts that are about
    /// frames and resources are then held on that device too.
    pub fn faults_do_not_show(self, faults: impl IntoIterator<Item = Fault>) -> Self {
        Self { faults: Some(faults.into_iter().collect()), ..self }
    }

    /// Says what the renderer's host does about a lost device or a failed allocation. It is called after the operation or
    /// the frame in which that happened. Without it, the renderer must recover by itself within two frames.
    pub fn recovering(self, recover: impl Fn(&mut Renderer, &TestGpu, &State) + Sync + 'static) -> Self {
        Self { recover: Some(Box::new(recover)), ..self }
    }

    /// Sets proptest's configuration. As in `proptest!`, variables such as `PROPTEST_CASES` override it. Cases always run
    /// in this process, so `fork` and `timeout` have no effect.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Gives a failure's page and captures a folder of their own. It is then not on the page in `viewproof-out`, which
    /// suits a test that expects it.
    pub fn saving_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Runs the cases in the caller's regression file, and then new ones: 256, unless the configuration says otherwise.
    ///
    /// It returns the first failure, shrunk. It also fails if a contract was chosen that no case exercised.
    #[track_caller]
    pub fn check(&self) -> Result<(), ContractFailure> {
        let caller = Location::caller();
        artifact::begin(&Subject::Call(caller));
        search::check(self, &Destination { caller, own_folder: self.folder.as_deref() })
    }
}
