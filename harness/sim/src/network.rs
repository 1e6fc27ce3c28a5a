//! The simulated network and worker threads.
//!
//! A camera's messages are datagrams, which may be late, repeated, out of order or lost. Edits and ticks are a
//! stream, which is only ever late.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use viewproof_core::Fault;
use viewproof_world::{Executor, Job, Link, Reply, Request};

use crate::log::Log;
use crate::marks::Mark;

/// How badly the network carries datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NetworkQuality {
    pub delay_ticks: u8,
    /// Each is later by up to this much more, which reorders them.
    pub jitter_ticks: u8,
    pub repeat_percent: u8,
    pub loss_percent: u8,
}

impl std::fmt::Display for NetworkQuality {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { delay_ticks, jitter_ticks, repeat_percent, loss_percent } = *self;
        let most = u16::from(delay_ticks) + u16::from(jitter_ticks);
        write!(
            f,
            "delay messages by {delay_ticks} to {most} ticks, repeat {repeat_percent}% and lose {loss_percent}%"
        )
    }
}

/// Things that are due at some tick, in the order in which they were added.
struct Timeline<T> {
    due: BTreeMap<(u64, u64), T>,
    added: u64,
}

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        Self { due: BTreeMap::new(), added: 0 }
    }
}

impl<T> Timeline<T> {
    fn add(&mut self, tick: u64, thing: T) {
        self.added += 1;
        self.due.insert((tick, self.added), thing);
    }

    fn next(&mut self, now: u64) -> Option<T> {
        self.due.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }

    fn last_tick(&self) -> u64 {
        self.due.last_key_value().map_or(0, |((tick, _), _)| *tick)
    }
}

/// One direction.
struct Wire<T> {
    messages: Timeline<T>,
    stream_tick: u64,
}

impl<T> Default for Wire<T> {
    fn default() -> Self {
        Self { messages: Timeline::default(), stream_tick: 0 }
    }
}

#[derive(Default)]
pub(crate) struct Network {
    pub quality: Cell<NetworkQuality>,
    pub parted_until: Cell<u64>,
    pub is_cut: Cell<bool>,
    requests: RefCell<Wire<Request>>,
    replies: RefCell<Wire<Reply>>,
}

impl Network {
    fn carry<T: Clone>(&self, wire: &mut Wire<T>, message: T, is_datagram: bool, log: &Log) {
        let quality = self.quality.get();
        let healed = self.parted_until.get();
        let due = log.now() + u64::from(quality.delay_ticks);
        if !is_datagram {
            wire.stream_tick = wire.stream_tick.max(due).max(healed);
            return wire.messages.add(wire.stream_tick, message);
        }
        if log.now() < healed || log.chance(quality.loss_percent) {
            return log.reach(Mark::MessageLost);
        }
        if log.chance(quality.repeat_percent) {
            log.reach(Mark::MessageRepeated);
            wire.messages.add(due + 1 + log.roll(quality.jitter_ticks), message.clone());
        }
        wire.messages.add(due + log.roll(quality.jitter_ticks), message);
    }

    /// A new connection gets none of the old one's messages.
    pub fn reconnect(&self) {
        self.is_cut.set(false);
        self.requests.take();
        self.replies.take();
    }

    pub fn send_request(&self, request: Request, log: &Log) {
        let is_datagram = matches!(request, Request::Camera(_));
        self.carry(&mut self.requests.borrow_mut(), request, is_datagram, log);
    }

    pub fn send_reply(&self, reply: Reply, log: &Log) {
        let is_datagram = matches!(reply, Reply::Camera(_));
        self.carry(&mut self.replies.borrow_mut(), reply, is_datagram, log);
    }

    pub fn next_request(&self, log: &Log) -> Option<Request> {
        self.requests.borrow_mut().messages.next(log.now())
    }

    /// When all that has been sent will have arrived.
    pub fn drained_tick(&self) -> u64 {
        self.requests.borrow().messages.last_tick().max(self.replies.borrow().messages.last_tick())
    }
}

/// The client's end.
pub(crate) struct SimulatedLink {
    network: Rc<Network>,
    log: Rc<Log>,
    newest_epochs: BTreeMap<u32, u64>,
}

impl SimulatedLink {
    pub fn new(network: Rc<Network>, log: Rc<Log>) -> Self {
        Self { network, log, newest_epochs: BTreeMap::new() }
    }

    fn check_connected(&self) -> Result<(), Fault> {
        if self.network.is_cut.get() { Err(Fault::new("the simulator cut the connection")) } else { Ok(()) }
    }
}

impl Link for SimulatedLink {
    fn send(&mut self, request: Request) -> Result<(), Fault> {
        if let Request::Camera(message) = &request {
            self.newest_epochs.insert(message.camera.0, message.epoch);
        }
        self.check_connected().map(|()| self.network.send_request(request, &self.log))
    }

    fn receive(&mut self, _: Duration) -> Result<Vec<Reply>, Fault> {
        self.check_connected()?;
        let mut wire = self.network.replies.borrow_mut();
        let replies: Vec<Reply> = std::iter::from_fn(|| wire.messages.next(self.log.now())).collect();
        for reply in &replies {
            if let Reply::Camera(message) = reply {
                self.log.digest_numbers([self.log.now(), message.camera.0.into(), message.epoch]);
                self.log.reach_if(
                    self.newest_epochs.get(&message.camera.0) > Some(&message.epoch),
                    Mark::StaleReply,
                );
            }
        }
        Ok(replies)
    }
}

/// Runs each job on the simulator's thread, some ticks after it was given.
pub(crate) struct SimulatedWorkers {
    pub max_delay_ticks: Cell<u8>,
    jobs: RefCell<Timeline<Job>>,
    log: Rc<Log>,
}

impl SimulatedWorkers {
    pub fn new(log: Rc<Log>) -> Self {
        Self { max_delay_ticks: Cell::new(0), jobs: RefCell::default(), log }
    }

    pub fn run_due(&self) {
        for job in std::iter::from_fn(|| self.jobs.borrow_mut().next(self.log.now())) {
            job();
        }
    }

    pub fn drained_tick(&self) -> u64 {
        self.jobs.borrow().last_tick()
    }
}

impl Executor for SimulatedWorkers {
    fn spawn(&self, job: Job) {
        let due = self.log.now() + self.log.roll(self.max_delay_ticks.get());
        self.log.reach_if(due < self.drained_tick(), Mark::JobOvertook);
        self.jobs.borrow_mut().add(due, job);
    }
}
