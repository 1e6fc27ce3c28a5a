//! What a device's objects share: its twin, its errors and its queue's lock.
//!
//! Error scopes are kept here and not on the twin. That way the layer sees each error, and so knows that a call failed.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread::{self, ThreadId};

use viewproof_base::lock;
use viewproof_base::memory::{self, Activity, Shortage};

use super::adapter::Adapter;
use super::bindings::Layouts;
use super::capabilities::Capabilities;
use super::format_features::FormatFeatures;
use super::stand_ins::StandIns;
use super::wgpu::custom::AdapterInterface;
use super::{engine, faults, wgpu};
use crate::callbacks::{self, Callbacks};
use crate::census::{Census, ObjectKind};
use crate::machine::{Machine, Runner};
use crate::simulation::{Run, Timeline};
use crate::{Cost, Finding};

/// From this size on, only one thread at a time has a twin allocate.
const MIN_LARGE_BYTES: u64 = 16 << 20;

thread_local! {
    /// How many errors the twins have raised on this thread.
    static RAISED: Cell<u64> = const { Cell::new(0) };
    /// Whether they are dropped.
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(super) struct Errors {
    /// Each thread's open scopes, with the first error of each.
    scopes: HashMap<ThreadId, Vec<(wgpu::ErrorFilter, Option<wgpu::Error>)>>,
    pub handler: Option<Arc<dyn wgpu::UncapturedErrorHandler>>,
    /// The twin holds this, and must not be the last to hold the machine, whose drop may fail the test.
    machine: Weak<Machine>,
}

pub(super) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: wgpu::AdapterInfo,
    pub machine: Arc<Machine>,
    pub capabilities: Arc<Capabilities>,
    pub format_features: FormatFeatures,
    pub errors: Arc<Mutex<Errors>>,
    runner: Mutex<Runner>,
    callbacks: Callbacks,
    pub stand_ins: StandIns,
    pub layouts: Arc<Layouts>,
    pub census: Arc<Census>,
    /// A lost device raises no errors, so nothing that it is given can be trusted.
    pub is_lost: AtomicBool,
    /// Whether a simulation lost it, and not its own `destroy`.
    pub has_failed: Arc<AtomicBool>,
    pub last_submission: AtomicU64,
    /// How many handles of its queue the program has.
    pub queues: AtomicU64,
    /// It is set once the device has a storage texture that the twin may wrongly take for write-only.
    pub may_mix_storage_access: AtomicBool,
    /// A simulated device has one. On any other, work has ended when `submit` returns.
    pub timeline: Option<Arc<Timeline>>,
    /// The query sets whose timestamps a simulation may reset.
    pub timestamp_sets: Mutex<Vec<Weak<engine::command::QuerySet>>>,
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a test device")
    }
}

impl Errors {
    pub fn push_scope(&mut self, filter: wgpu::ErrorFilter) -> u32 {
        let scopes = self.scopes.entry(thread::current().id()).or_default();
        scopes.push((filter, None));
        scopes.len() as u32 - 1
    }

    pub fn pop_scope(&mut self, index: u32) -> Option<wgpu::Error> {
        let scopes = self.scopes.entry(thread::current().id()).or_default();
        let is_in_order = scopes.len() == index as usize + 1;
        assert!(
            is_in_order || thread::panicking(),
            "error scopes must be popped in the reverse order of their pushes"
        );
        scopes.pop()?.1
    }
}

/// To the innermost scope that wants it, or else the handler. With neither it is a panic, as on any wgpu device. A handler
/// often only logs, so an error that no scope takes is also a finding.
fn raise(errors: &Mutex<Errors>, error: wgpu::Error) {
    let kind = match error {
        wgpu::Error::OutOfMemory { .. } => wgpu::ErrorFilter::OutOfMemory,
        wgpu::Error::Validation { .. } => wgpu::ErrorFilter::Validation,
        wgpu::Error::Internal { .. } => wgpu::ErrorFilter::Internal,
    };
    let mut errors = lock(errors);
    let scopes = errors.scopes.get_mut(&thread::current().id());
    if let Some((_, first)) = scopes.and_then(|scopes| scopes.iter_mut().rfind(|(filter, _)| *filter == kind))
    {
        first.get_or_insert(error);
        return;
    }
    let handler = errors.handler.clone();
    let machine = errors.machine.upgrade();
    drop(errors);
    if let Some(machine) = machine {
        faults::on_uncaptured(&machine, &error, handler.is_some());
    }
    callbacks::call(move || match handler {
        Some(handler) => handler(error),
        None => panic!("wgpu error: {error}\n"),
    });
}

impl Context {
    /// `device` and `queue` are the twins.
    pub fn new(
        adapter: &Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        format_features: FormatFeatures,
        runner: Runner,
    ) -> Self {
        let machine = adapter.machine.clone();
        let errors = Arc::new(Mutex::new(Errors { machine: Arc::downgrade(&machine), ..Errors::default() }));
        let sink = errors.clone();
        device.on_uncaptured_error(Arc::new(move |error| {
            RAISED.set(RAISED.get() + 1);
            if !IS_QUIET.get() {
                raise(&sink, error);
            }
        }));
        Self {
            device,
            queue,
            info: adapter.get_info(),
            capabilities: adapter.capabilities.clone(),
            format_features,
            timestamp_sets: Mutex::default(),
            timeline: machine.simulated_run.as_ref().map(Run::new_timeline),
            has_failed: Arc::default(),
            machine,
            errors,
            runner: Mutex::new(runner),
            callbacks: Callbacks::default(),
            stand_ins: StandIns::default(),
            layouts: Arc::default(),
            census: Arc::default(),
            is_lost: false.into(),
            last_submission: 0.into(),
            queues: AtomicU64::new(0),
            may_mix_storage_access: false.into(),
        }
    }

    /// Calls the twin, and says whether it accepted the call.
    pub fn checked<T>(&self, call: impl FnOnce() -> T) -> (T, bool) {
        let before = RAISED.get();
        let result = self.watched(call);
        (result, RAISED.get() == before && !self.is_lost.load(Relaxed))
    }

    /// The same, for a call that gives the queue work. A destroyed device drops that and raises no error, so it is a
    /// finding here. After a simulated loss a program cannot know better.
    pub fn checked_work<T>(&self, name: &str, call: impl FnOnce() -> T) -> (T, bool) {
        if self.is_lost.load(Relaxed) && !self.has_failed.load(Relaxed) {
            let cause = format!("`{name}` did nothing, since the device had been destroyed");
            self.machine.add_findings([Finding::refused(cause)]);
        }
        self.checked(call)
    }

    /// A simulation's watchdog takes any call for a sign of life.
    pub fn watched<T>(&self, call: impl FnOnce() -> T) -> T {
        match self.simulated_run() {
            Some(run) => run.during(call),
            None => call(),
        }
    }

    pub fn cost(&self) -> MutexGuard<'_, Cost> {
        lock(&self.machine.meter.cost)
    }

    /// For making a twin that is invalid on purpose.
    pub fn quietly<T>(&self, call: impl FnOnce() -> T) -> T {
        IS_QUIET.set(true);
        let result = call();
        IS_QUIET.set(false);
        result
    }

    pub fn raise(&self, error: wgpu::Error) {
        raise(&self.errors, error);
    }

    pub fn raise_invalid(&self, description: String) {
        self.raise(wgpu::Error::Validation { source: description.clone().into(), description });
    }

    pub fn raise_out_of_memory(&self, cause: impl std::error::Error + Send + Sync + 'static) {
        self.raise(wgpu::Error::OutOfMemory { source: Box::new(cause) });
    }

    /// Says whether this much memory can be had, and raises wgpu's error if not.
    pub fn has_memory(&self, bytes: u64) -> bool {
        memory::ensure(Activity::Executing, bytes)
            .map_err(|shortage| self.raise_out_of_memory(shortage))
            .is_ok()
    }

    /// Fails if a new buffer or texture of this size would take the device past its limit.
    pub fn check_memory_limit(&self, wanted: u64) -> Result<(), engine::ExecutionError> {
        let held = self.census.bytes(ObjectKind::Buffer) + self.census.bytes(ObjectKind::Texture);
        let limit = self.machine.memory_limit.load(Relaxed);
        if held.saturating_add(wanted) <= limit {
            return Ok(());
        }
        Err(engine::ExecutionError::over_budget(format!(
            "the test device's buffers and textures hold {held} bytes, and {wanted} more would pass its limit of {limit}: \
             release some, or call `TestGpu::limit_memory`"
        )))
    }

    /// Makes something that takes this much memory, and whose allocation would abort the process if it failed.
    pub fn allocating<T>(
        &self,
        bytes: u64,
        make: impl FnOnce() -> Result<T, Shortage>,
    ) -> Result<T, Shortage> {
        static LARGE_ALLOCATION: Mutex<()> = Mutex::new(());
        let ask_and_make = || memory::ensure(Activity::Executing, bytes).and_then(|()| make());
        if bytes < MIN_LARGE_BYTES {
            return ask_and_make();
        }
        // Two tests must not both be granted the same free memory. An error's handler may allocate too.
        self.callbacks.held_back(|| {
            let _turn = lock(&LARGE_ALLOCATION);
            ask_and_make()
        })
    }

    /// Runs it when no other thread is submitting, and its callbacks afterwards.
    pub fn exclusively<T>(&self, work: impl FnOnce(&mut Runner) -> T) -> T {
        self.callbacks.held_back(|| self.watched(|| work(&mut lock(&self.runner))))
    }

    /// `awaited` is the submission that it waits for.
    pub fn poll(&self, awaited: Option<u64>) -> Result<wgpu::PollStatus, wgpu::PollError> {
        let status = self.exclusively(|_| {
            let status = self
                .device
                .poll(awaited.map_or(wgpu::PollType::Poll, |_| wgpu::PollType::wait_indefinitely()));
            match self.timeline.as_ref().is_none_or(|timeline| timeline.poll(awaited)) {
                true => status,
                false => Ok(if awaited.is_some() {
                    wgpu::PollStatus::WaitSucceeded
                } else {
                    wgpu::PollStatus::Poll
                }),
            }
        });
        // wgpu's wait may return while another thread still runs its callbacks. A simulation's does too, and a plain
        // device gives them a moment, so that tests which share it get the same result in every run.
        if awaited.is_some() && self.timeline.is_none() {
            self.callbacks.wait();
        }
        status
    }

    pub fn destroy(&self) {
        self.is_lost.store(true, Relaxed);
        self.device.destroy();
        self.timeline.iter().for_each(|timeline| timeline.lose());
    }
}
