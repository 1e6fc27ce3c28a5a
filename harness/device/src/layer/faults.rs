//! Where a simulated device departs from the plain one. On any other, these do nothing.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use viewproof_base::lock;

use super::context::Context;
use super::engine::command::{Command, QuerySet};
use super::{TestGpu, wgpu};
use crate::Finding;
use crate::machine::{Machine, Runner};
use crate::simulation::{Choice, Run, Simulation, SimulationFailure};

/// Runs `program` once for each seed, on a device whose work and callbacks are late. It gives the first failure, shrunk.
///
/// `seeds` is a number, or a [`Simulation`] that asks for more faults. A run fails on a panic, an uncaptured wgpu error, a
/// finding, a hang, or resources that keep growing.
#[track_caller]
pub fn simulate(
    seeds: impl Into<Simulation>,
    program: impl Fn(&TestGpu) + Sync,
) -> Result<(), SimulationFailure> {
    seeds.into().run(std::any::type_name_of_val(&program), &|run| {
        let gpu = TestGpu::simulated(run);
        program(&gpu);
        gpu.report()
    })
}

/// For a message.
pub(super) fn named(kind: &str, label: wgpu::Label<'_>) -> String {
    label
        .filter(|label| !label.is_empty())
        .map_or(format!("a {kind} with no label"), |label| format!("the {kind} `{label}`"))
}

impl Context {
    pub fn simulated_run(&self) -> Option<&Arc<Run>> {
        self.machine.simulated_run.as_ref()
    }

    /// Returns 0 for the plain way, which is all that a lost device has.
    pub fn choose(&self, what: Choice, subject: impl FnOnce() -> String) -> u32 {
        self.simulated_run()
            .filter(|_| !self.is_lost.load(Relaxed))
            .map_or(0, |run| run.choose(what, subject))
    }

    /// Before each call in which a driver could notice that the device is gone.
    pub fn may_be_lost(&self, call: impl FnOnce() -> String) {
        if self.choose(Choice::DeviceLoss, call) > 0 {
            self.lose();
        }
    }

    /// The twin can only be destroyed, so the layer gives the callback its true reason.
    fn lose(&self) {
        self.has_failed.store(true, Relaxed);
        self.destroy();
        _ = self.exclusively(|_| self.device.poll(wgpu::PollType::Poll));
    }

    /// Before a buffer or a texture is made. It says whether there is no memory for it.
    pub fn may_lack_memory(&self, kind: &str, label: wgpu::Label<'_>) -> bool {
        self.may_be_lost(|| format!("making {}", named(kind, label)));
        self.choose(Choice::OutOfMemory, || named(kind, label)) > 0
    }

    /// Before a poll. `timed` is the submission that it waits for, if it has a timeout.
    pub fn may_fail_to_poll(&self, timed: Option<u64>) -> Result<(), wgpu::PollError> {
        let is_lost_now = self.choose(Choice::DeviceLossInPoll, || "a poll".into()) > 0;
        if is_lost_now {
            self.lose();
        }
        // A driver that has lost its device may say so again whenever wgpu reads its fence.
        let fails_again = |run: &Arc<Run>| run.choose(Choice::PollAfterLoss, String::new) > 0;
        if is_lost_now || (self.has_failed.load(Relaxed) && self.simulated_run().is_some_and(fails_again)) {
            panic!("Error in Device::poll: Parent device is lost");
        }
        match timed.filter(|&index| self.timeline.as_ref().is_some_and(|timeline| !timeline.has_ended(index)))
        {
            Some(index) if self.choose(Choice::WaitTimesOut, || format!("submission {index}")) > 0 => {
                Err(wgpu::PollError::Timeout)
            }
            _ => Ok(()),
        }
    }

    pub fn add_timestamp_set(&self, set: &Arc<QuerySet>) {
        if self.timeline.is_some() {
            let mut sets = lock(&self.timestamp_sets);
            sets.retain(|earlier| earlier.strong_count() > 0);
            sets.push(Arc::downgrade(set));
        }
    }

    /// Runs a submission's commands. A program sees timestamps only when it resolves them, so a simulation decides then
    /// whether the device reset its counter between two, which WebGPU allows.
    pub fn run_with_resets(&self, runner: &mut Runner, commands: &[&Command]) {
        let is_resolve = |command: &Command| match command {
            Command::ResolveQueries { from, .. } => {
                lock(&self.timestamp_sets).iter().any(|set| set.as_ptr() == Arc::as_ptr(from))
            }
            _ => false,
        };
        for part in commands.chunk_by(|_, next| !is_resolve(next)) {
            if let Command::ResolveQueries { from, queries, .. } = part[0]
                && is_resolve(part[0])
            {
                self.may_reset_counter(from, queries.clone());
            }
            self.machine.run(runner, part);
        }
    }

    fn may_reset_counter(&self, set: &QuerySet, resolved: Range<u32>) {
        let value = |query: u32| bytemuck::pod_read_unaligned::<u64>(&set.results(&(query..query + 1)));
        // A query that has not been written holds 0.
        for first in resolved.filter(|&query| value(query) > 0) {
            if self.choose(Choice::TimestampReset, || format!("query {first}")) == 0 {
                continue;
            }
            let reset_time = value(first);
            for query in 0..set.count() {
                if let Some(since_reset) = value(query).checked_sub(reset_time) {
                    set.set(query, since_reset);
                }
            }
        }
    }
}

/// An error that no scope took is a finding, unless the program's own handler has it and a simulated fault is to blame.
pub(super) fn on_uncaptured(machine: &Machine, error: &wgpu::Error, has_handler: bool) {
    let causes = [Choice::OutOfMemory, Choice::SurfaceRefuses, Choice::DeviceLoss, Choice::DeviceLossInPoll];
    let run = machine.simulated_run.as_ref();
    if has_handler && run.is_some_and(|run| causes.into_iter().any(|cause| run.has_had(cause))) {
        return;
    }
    let cause = match error {
        wgpu::Error::OutOfMemory { source } => format!("{error}: {source}"),
        _ => error.to_string(),
    };
    let finding = Finding::refused(format!("an uncaptured wgpu error: {}", cause.trim_end()));
    if machine.is_allowed(&finding) {
        return;
    }
    if let Some(run) = run {
        run.fail("error", finding.to_string());
    }
    machine.add_findings([finding]);
}
