//! Runs for an output router, with their device.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use viewproof_core::{Fault, Size};

use super::ours;
use super::resources::{Call, SimulatedResources};
use crate::Canary;
use crate::broken::{Broken, Checked, Valid, check};
use crate::log::Log;
use crate::product::Drawing;
use crate::rules;
use crate::script::{Script, StepMaker, Subject, any_of, counted, spelt, steps, swarm};

/// A subscriber. It takes the frame's number, which counts its view's captures from 1, and the image.
pub type Callback = Box<dyn FnMut(u64, u64) -> Reaction>;

/// What a callback asks for. It holds before the next callback is called.
pub enum Reaction {
    /// Nothing.
    None,
    /// It has failed, and is to be closed.
    Fail,
    /// Close this subscriber: itself, a peer, or one that is closed already.
    Close(u32),
    /// Add a subscriber to the same view, from its next frame.
    Subscribe(u32, Callback),
}

/// Shares each view's frames among subscribers, through [`Captures`]. No subscriber's id is used twice.
pub trait OutputRouter {
    /// Adds a subscriber, after the view's others.
    fn subscribe(&mut self, view: u32, subscriber: u32, callback: Callback);
    /// Closes a subscriber, if it is open. A view's last one takes its storage with it.
    fn unsubscribe(&mut self, subscriber: u32);
    /// Captures the view once, if it has subscribers and an area, and calls each of them.
    /// A failed allocation or capture uses a number, and closes that view's subscribers.
    fn publish(&mut self, view: u32, size: Size);
    /// Closes every subscriber.
    fn close(&mut self);
}

struct CaptureImage {
    size: Size,
    /// The view and the tick of its last capture.
    holds: Option<(u32, u64)>,
}

struct CapturesState {
    resources: SimulatedResources<CaptureImage>,
    /// Each open subscriber's view. Ids rise in registration order.
    open: BTreeMap<u32, u32>,
    last_id: u32,
    numbers: BTreeMap<u32, u64>,
    /// The frame that is being published: its size, and who is still to be called.
    size: Size,
    waiting: VecDeque<u32>,
    captures: u32,
    has_failed: bool,
}

/// The device for an [`OutputRouter`]. Its clones are the same device.
#[derive(Clone)]
pub struct Captures(Rc<RefCell<CapturesState>>);

impl Captures {
    /// Makes an image.
    pub fn create(&self, size: Size) -> Result<u64, Fault> {
        let state = &mut *self.0.borrow_mut();
        state
            .resources
            .create(Call::Allocation, CaptureImage { size, holds: None })
            .inspect_err(|_| state.has_failed = true)
    }

    /// Copies the view's frame into an image of its size.
    pub fn capture(&self, view: u32, image: u64) -> Result<(), Fault> {
        let state = &mut *self.0.borrow_mut();
        state.resources.attempt(Call::Copy).inspect_err(|_| state.has_failed = true)?;
        let now = state.resources.log.now();
        state.captures += 1;
        state.resources.get(image).map(|image| image.holds = Some((view, now)))
    }

    /// Frees an image, even if it fails.
    pub fn release(&self, image: u64) -> Result<(), Fault> {
        self.0.borrow_mut().resources.release(image)
    }

    fn subscriber(&self, view: u32, habit: Habit, after_calls: u8) -> (u32, Callback) {
        let device = self.clone();
        let state = &mut *self.0.borrow_mut();
        state.last_id += 1;
        let id = state.last_id;
        let mut calls = 0u64;
        state.open.insert(id, view);
        let callback = move |number, image| {
            let checked = device.0.borrow_mut().called(id, number, image);
            device.0.borrow().resources.log.note(checked);
            calls += 1;
            if calls == u64::from(after_calls) + 1 { device.react(id, view, habit) } else { Reaction::None }
        };
        (id, Box::new(callback))
    }

    fn react(&self, id: u32, view: u32, habit: Habit) -> Reaction {
        let closing = |id, reaction| {
            self.0.borrow_mut().close(id);
            reaction
        };
        match habit {
            Habit::None => Reaction::None,
            Habit::Fail => closing(id, Reaction::Fail),
            Habit::CloseItself => closing(id, Reaction::Close(id)),
            Habit::CloseNext => closing(id + 1, Reaction::Close(id + 1)),
            Habit::ClosePrevious => closing(id - 1, Reaction::Close(id - 1)),
            Habit::Subscribe => {
                let (id, callback) = self.subscriber(view, Habit::None, 0);
                Reaction::Subscribe(id, callback)
            }
        }
    }
}

impl CapturesState {
    fn close(&mut self, id: u32) {
        self.open.remove(&id);
        self.waiting.retain(|waiting| *waiting != id);
    }

    fn called(&mut self, id: u32, number: u64, image: u64) -> Checked {
        self.resources.log.digest_numbers([id.into(), number]);
        let next = self.waiting.pop_front().filter(|_| !self.has_failed);
        let turn = next.map_or("none".into(), |next| format!("subscriber {next}"));
        check!(
            next == Some(id),
            rules::OPEN_SUBSCRIBERS_ARE_CALLED_IN_ORDER,
            "subscriber {id} was called, and {turn} is due"
        );
        let view = self.open[&id];
        let now = self.resources.log.now();
        check!(
            number == self.numbers[&view],
            rules::FRAMES_ARE_NUMBERED,
            "frame {} of view {view} came as {number}",
            self.numbers[&view]
        );
        let freed = || {
            Broken::new(
                rules::IMAGES_OUTLIVE_THEIR_DELIVERY,
                format_args!("subscriber {id} got an image that is freed"),
            )
        };
        let CaptureImage { size, holds } = *self.resources.live.get(&image).ok_or_else(freed)?;
        check!(
            (size, holds) == (self.size, Some((view, now))),
            rules::FRAMES_HAVE_THEIR_OWN_PIXELS,
            "subscriber {id} got another frame's image"
        );
        Ok(())
    }
}

/// What a subscriber does, once.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Habit {
    #[default]
    None,
    Fail,
    CloseItself,
    CloseNext,
    ClosePrevious,
    Subscribe,
}

impl Habit {
    fn words(self, after_calls: u8) -> String {
        let deed = match self {
            Self::None => return String::new(),
            Self::Fail => "fails",
            Self::CloseItself => "closes itself",
            Self::CloseNext => "closes the next subscriber",
            Self::ClosePrevious => "closes the previous subscriber",
            Self::Subscribe => "adds a subscriber",
        };
        format!(", with a callback that {deed} in call {}", usize::from(after_calls) + 1)
    }
}

steps! {
    Subscribe { view: u8, habit: Habit, after_calls: u8 } =>
        format!("subscribe to view {view}{}", habit.words(after_calls)),
    /// Closes the view's oldest subscriber.
    Unsubscribe { view: u8 } => format!("close the oldest subscriber of view {view}"),
    Publish { view: u8, width: u8 } => format!("publish a frame of view {view}, {} wide", counted(width, "pixel")),
    Refuse { call: Call } => format!("let the device's next {} fail", spelt(call)),
}

impl Script for Step {
    const SUBJECT: Subject = Subject::OutputRouter;

    fn generate(dice: &mut Rng) -> Vec<Self> {
        let usual: [(u32, StepMaker<Self>); 2] = [
            (8, |dice| Self::Publish { view: dice.u8(..2), width: 4 }),
            (2, |dice| Self::Subscribe { view: dice.u8(..2), habit: Habit::None, after_calls: 0 }),
        ];
        let optional: [(u32, StepMaker<Self>); 4] = [
            (2, |dice| Self::Publish { view: dice.u8(..3), width: dice.u8(..3) }),
            (4, |dice| {
                let habit = any_of(
                    dice,
                    &[
                        Habit::Fail,
                        Habit::CloseItself,
                        Habit::CloseNext,
                        Habit::ClosePrevious,
                        Habit::Subscribe,
                    ],
                );
                Self::Subscribe { view: dice.u8(..2), habit, after_calls: dice.u8(..3) }
            }),
            (3, |dice| Self::Unsubscribe { view: dice.u8(..2) }),
            (2, |dice| Self::Refuse { call: any_of(dice, &[Call::Allocation, Call::Copy, Call::Release]) }),
        ];
        swarm(dice, &usual, &optional, 10..60)
    }

    fn run_ours(steps: &[Self], canary: Option<&'static Canary>, _: &Drawing, log: &Rc<Log>) -> Checked {
        run(steps, |captures| ours::router(captures, canary), log)
    }
}

pub(super) fn run(
    steps: &[Step],
    make: impl Fn(Captures) -> Box<dyn OutputRouter>,
    log: &Rc<Log>,
) -> Checked {
    let state = CapturesState {
        resources: SimulatedResources::new(log),
        open: Default::default(),
        last_id: Default::default(),
        numbers: Default::default(),
        size: Default::default(),
        waiting: Default::default(),
        captures: Default::default(),
        has_failed: Default::default(),
    };
    let device = Captures(Rc::new(state.into()));
    let mut router = make(device.clone());
    let subscribers_of = |view: u8| {
        device
            .0
            .borrow()
            .open
            .iter()
            .filter(|(_, of)| **of == u32::from(view))
            .map(|(id, _)| *id)
            .collect::<Vec<_>>()
    };
    for step in steps {
        match *step {
            Step::Subscribe { view, habit, after_calls } => {
                let (id, callback) = device.subscriber(view.into(), habit, after_calls);
                router.subscribe(view.into(), id, callback);
            }
            Step::Unsubscribe { view } => {
                if let Some(&oldest) = subscribers_of(view).first() {
                    device.0.borrow_mut().close(oldest);
                    router.unsubscribe(oldest);
                }
            }
            Step::Publish { view, width } => publish(
                &mut *router,
                &device,
                view.into(),
                Size::new(width.into(), 1).valid()?,
                subscribers_of(view),
            )?,
            Step::Refuse { call } => device.0.borrow_mut().resources.refusals.push(call),
        }
        log.verdict()?;
        let state = device.0.borrow();
        let mut holders = state.resources.live.values().filter_map(|image| Some(image.holds?.0));
        let idle = holders.find(|view| !state.open.values().any(|open| open == view));
        check!(
            idle.is_none(),
            rules::STORAGE_GOES_WITH_THE_LAST_SUBSCRIBER,
            "view {} has an image and no subscriber",
            idle.unwrap_or(0)
        );
    }
    router.close();
    device.0.borrow().resources.check_empty()
}

fn publish(
    router: &mut dyn OutputRouter,
    device: &Captures,
    view: u32,
    size: Size,
    subscribers: Vec<u32>,
) -> Checked {
    let is_due = size.area() > 0 && !subscribers.is_empty();
    let mut state = device.0.borrow_mut();
    state.resources.log.tick();
    *state.numbers.entry(view).or_default() += u64::from(is_due);
    state.size = size;
    state.captures = 0;
    state.has_failed = false;
    state.waiting.extend(subscribers.into_iter().filter(|_| is_due));
    drop(state);
    router.publish(view, size);
    let state = &mut *device.0.borrow_mut();
    if state.has_failed {
        state.open.retain(|_, of| *of != view);
        state.waiting.clear();
    }
    check!(
        state.waiting.is_empty(),
        rules::OPEN_SUBSCRIBERS_ARE_CALLED_IN_ORDER,
        "subscriber {} missed a frame",
        state.waiting[0]
    );
    check!(
        state.captures <= is_due.into(),
        rules::SUBSCRIBERS_SHARE_ONE_CAPTURE,
        "one frame of view {view} made {} captures",
        state.captures
    );
    Ok(())
}
