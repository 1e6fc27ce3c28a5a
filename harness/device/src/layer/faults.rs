//! Where a simulated device departs from the plain one. On any other, these do nothing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::context::Context;
use super::{TestGpu, wgpu};
use crate::Finding;
use crate::machine::Machine;
use crate::simulation::{Choice, Run, Simulation, SimulationFailure};

/// Runs `program` once for each seed, on a device whose work and callbacks are late. It gives the first failure, shrunk.
///
/// `seeds` is a number, or a [`Simulation`] that asks for more faults. A run fails on a panic, an uncaptured wgpu error, a
/// finding, a hang, or resources that keep growing.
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
        if self.choose(Choice::DeviceLossInPoll, || "a poll".into()) > 0 {
            self.lose();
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
