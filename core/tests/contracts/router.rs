use std::cell::RefCell;
use std::rc::Rc;

use proptest::prelude::*;
use viewproof_core::output::{CaptureDevice, Notice, Router, Routing, SubscriberId, Subscription};
use viewproof_core::{Fault, Size};

use crate::machine::{Model, check, rarely};

/// Everything that the router did, in order.
#[derive(Clone, Debug, PartialEq)]
enum Did {
    Create { factory: usize, width: u32 },
    Capture,
    Release { width: u32 },
    Call { subscriber: usize, number: u64, width: u32 },
    Blit(bool),
}

/// What a subscriber does in each callback.
#[derive(Clone, Copy, Debug)]
enum Act {
    Nothing,
    Fail,
    Close(usize),
    HandOver,
    CloseView(usize),
    CloseRouter,
}

#[derive(Clone, Debug)]
enum Op {
    Subscribe {
        view: usize,
        act: Act,
        offscreen: bool,
    },
    Unsubscribe(usize),
    CloseView(usize),
    /// `failing` is for the creation, the capture and the releases.
    Publish {
        view: usize,
        width: u32,
        failing: [bool; 3],
    },
}

#[derive(Default)]
struct Shared {
    log: Vec<Did>,
    ids: Vec<Option<SubscriberId>>,
    failing: [bool; 3],
}

#[derive(Clone, Default)]
struct Host(Rc<RefCell<Shared>>);

impl Routing for Host {
    type View = usize;
    type Image = u32;
    type Factory = usize;
    type Change = ();
}

impl Host {
    fn did(&self, did: Did, kind: usize) -> Result<(), Fault> {
        self.0.borrow_mut().log.push(did);
        if self.0.borrow().failing[kind] { Err(Fault::new("injected")) } else { Ok(()) }
    }

    /// Its number is also its factory.
    fn subscription(&self, act: Act) -> Subscription<Self> {
        let host = self.clone();
        let subscriber = self.0.borrow().ids.len();
        Subscription::new(subscriber).on_frame(move |frame, requests| {
            assert_eq!(*frame.image, frame.info.size.width());
            host.0.borrow_mut().log.push(Did::Call {
                subscriber,
                number: frame.info.number,
                width: *frame.image,
            });
            match act {
                Act::Nothing => {}
                Act::Fail => return Err(Fault::new("injected")),
                Act::Close(peer) => {
                    for id in host.0.borrow().ids.get(peer).into_iter().flatten() {
                        requests.close(*id);
                    }
                }
                Act::HandOver => {
                    requests.close(requests.caller());
                    let id = requests.subscribe(frame.info.view, host.subscription(Act::Nothing));
                    host.0.borrow_mut().ids.push(Some(id));
                }
                Act::CloseView(view) => requests.close_view(view),
                Act::CloseRouter => requests.close_router(),
            }
            Ok(())
        })
    }
}

impl CaptureDevice<Self> for Host {
    type Source = ();
    fn create_capture(&mut self, &factory: &usize, size: Size) -> Result<u32, Fault> {
        self.did(Did::Create { factory, width: size.width() }, 0).map(|()| size.width())
    }
    fn capture(&mut self, (): &(), _: &u32) -> Result<(), Fault> {
        self.did(Did::Capture, 1)
    }
    fn release_capture(&mut self, width: u32) -> Result<(), Fault> {
        self.did(Did::Release { width }, 2)
    }
}

#[derive(Clone, Debug, Default)]
struct View {
    number: u64,
    factory: Option<usize>,
    width: Option<u32>,
    closed: bool,
}

#[derive(Clone, Debug, Default)]
struct Plain {
    /// The view of each open subscriber, with its act and whether it is offscreen only.
    subscribers: Vec<(Option<usize>, Act, bool)>,
    views: [View; 2],
    closed: bool,
}

impl Plain {
    fn of(&self, view: usize) -> Vec<usize> {
        (0..self.subscribers.len()).filter(|&index| self.subscribers[index].0 == Some(view)).collect()
    }

    fn close(&mut self, subscribers: Vec<usize>) {
        for index in subscribers {
            if let Some(held) = self.subscribers.get_mut(index) {
                held.0 = None;
            }
        }
    }

    fn close_view(&mut self, view: usize) {
        self.close(self.of(view));
        self.views[view].closed = true;
    }

    fn add(&mut self, view: usize, act: Act, offscreen: bool) {
        if !self.closed {
            self.views[view].factory.get_or_insert(self.subscribers.len());
        }
        self.subscribers.push(((!self.closed).then_some(view), act, offscreen));
    }

    /// Returns how many failures it reported.
    fn publish(&mut self, view: usize, width: u32, failing: [bool; 3], log: &mut Vec<Did>) -> usize {
        let state = &mut self.views[view];
        state.number += 1;
        let number = state.number;
        let resized = state.width != Some(width);
        if resized {
            log.push(Did::Create { factory: state.factory.unwrap(), width });
        }
        if !(resized && failing[0]) {
            log.extend(state.width.replace(width).filter(|_| resized).map(|width| Did::Release { width }));
            log.push(Did::Capture);
        }
        if (resized && failing[0]) || failing[1] {
            self.close(self.of(view));
            return 1;
        }
        let mut failures = 0;
        for subscriber in self.of(view) {
            let (Some(_), act, _) = self.subscribers[subscriber] else { continue };
            log.push(Did::Call { subscriber, number, width });
            failures += usize::from(matches!(act, Act::Fail));
            match act {
                Act::Nothing => {}
                Act::Fail => self.close(vec![subscriber]),
                Act::Close(peer) => self.close(vec![peer]),
                Act::HandOver => {
                    self.close(vec![subscriber]);
                    self.add(view, Act::Nothing, false);
                }
                Act::CloseView(view) => self.close_view(view),
                Act::CloseRouter => {
                    self.closed = true;
                    self.close((0..self.subscribers.len()).collect());
                }
            }
        }
        failures
    }
}

/// Two views' images may go in either order.
fn settled(mut log: Vec<Did>) -> Vec<Did> {
    for run in log.chunk_by_mut(|a, b| matches!((a, b), (Did::Release { .. }, Did::Release { .. }))) {
        run.sort_by_key(|did| format!("{did:?}"));
    }
    log
}

impl Model for Plain {
    type Op = Op;
    /// What it did, how many failures it reported, and each view's storage.
    type Seen = (Vec<Did>, usize, [usize; 2]);
    type Real = (Router<Host>, Host);

    fn ops() -> BoxedStrategy<Op> {
        let act = prop_oneof![
            20 => Just(Act::Nothing),
            4 => Just(Act::Fail),
            8 => (0..8usize).prop_map(Act::Close),
            4 => Just(Act::HandOver),
            3 => (0..2usize).prop_map(Act::CloseView),
            1 => Just(Act::CloseRouter),
        ];
        let failing = prop::array::uniform3(prop::bool::weighted(0.1));
        prop_oneof![
            8 => (0..2usize, act, rarely()).prop_map(|(view, act, offscreen)| Op::Subscribe { view, act, offscreen }),
            3 => (0..12usize).prop_map(Op::Unsubscribe),
            1 => (0..2usize).prop_map(Op::CloseView),
            12 => (0..2usize, 0..4u32, failing).prop_map(|(view, width, failing)| Op::Publish { view, width, failing }),
        ]
        .boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        let mut log = Vec::new();
        let mut failures = 0;
        match *op {
            Op::Subscribe { view, act, offscreen } => self.add(view, act, offscreen),
            Op::Unsubscribe(subscriber) => self.close(vec![subscriber]),
            Op::CloseView(view) => self.close_view(view),
            Op::Publish { view, width, .. } if width == 0 || self.of(view).is_empty() => {}
            Op::Publish { view, width, failing } => failures = self.publish(view, width, failing, &mut log),
        }
        for view in 0..2 {
            if self.of(view).is_empty() {
                let old = std::mem::take(&mut self.views[view]);
                log.extend(old.width.map(|width| Did::Release { width }));
                self.views[view].number = if old.closed { 0 } else { old.number };
            }
        }
        if let Op::Publish { view, width, failing } = *op {
            failures += log.iter().filter(|did| failing[2] && matches!(did, Did::Release { .. })).count();
            log.push(Did::Blit(width == 0 || !self.of(view).iter().any(|&index| self.subscribers[index].2)));
        }
        (settled(log), failures, [0, 1].map(|view| 4 * self.views[view].width.unwrap_or(0) as usize))
    }

    fn observe((router, host): &mut Self::Real, op: &Op) -> Self::Seen {
        host.0.borrow_mut().failing = [false; 3];
        match *op {
            Op::Subscribe { view, act, offscreen } => {
                let subscription = host.subscription(act);
                let id = router
                    .subscribe(view, if offscreen { subscription.offscreen_only() } else { subscription });
                host.0.borrow_mut().ids.push(id.ok());
            }
            Op::Unsubscribe(subscriber) => {
                let id = host.0.borrow().ids.get(subscriber).copied().flatten();
                if let Some(id) = id {
                    router.unsubscribe(host, id);
                }
            }
            Op::CloseView(view) => router.close_view(host, view),
            Op::Publish { view, width, failing } => {
                host.0.borrow_mut().failing = failing;
                router.capture(host, view, &(), Size::new(width, 1).unwrap(), 0);
                let blit = router.deliver(host, view);
                host.0.borrow_mut().log.push(Did::Blit(blit));
            }
        }
        let failures =
            router.take_notices().iter().filter(|notice| !matches!(notice, Notice::ViewClosed(_))).count();
        let log = std::mem::take(&mut host.0.borrow_mut().log);
        (settled(log), failures, [0, 1].map(|view| router.counters(view).storage_bytes))
    }
}

#[test]
fn captures_calls_and_releases_match_the_model() {
    check::<Plain>();
}
