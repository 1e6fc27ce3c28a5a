//! Has a real device run each command, and holds what it wrote to the verdict.
//!
//! The reference's memory stays the only one that a program maps or reads. The driver has a copy of each resource that
//! it is asked to use, and all that it writes is read back before the next command.

use std::sync::atomic::Ordering::Relaxed;

use viewproof_base::lock;
use viewproof_reference::private::command::{Command, Output};
use viewproof_reference::private::verdict::{PassVerdict, Probe, Wanted, judge};
use viewproof_reference::private::{ExecutionError, Executor};
use viewproof_reference::verdict::Profile;

use crate::machine::Machine;

/// A device that runs a queue's commands. An error is its own, in words.
pub trait Driver: Send {
    /// Runs a copy, a render pass or one dispatch.
    fn run(&mut self, command: &Command) -> Result<(), String>;
    /// Its words, as the reference lays them out, or `None` if the device cannot give them back.
    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String>;
}

pub(crate) struct Judging {
    driver: Box<dyn Driver>,
    profile: Profile,
}

/// Narrows a profile to what the device does. A probe that it cannot run leaves that freedom whole, and one that
/// finds what no device may do is reported as a wrong pass.
pub(crate) fn probed(machine: &Machine, driver: &mut dyn Driver, mut profile: Profile) -> Profile {
    for probe in Probe::all() {
        _ = run_probe(driver, &probe, &mut profile);
    }
    if let failure @ Some(_) = profile.failed_probe() {
        let verdict = PassVerdict { written: 1, wrong: 1, failure, ..PassVerdict::default() };
        lock(&machine.report).add_pass("probe of filter weights", false, verdict);
    }
    profile
}

/// Runs one probe, and records what it finds in the profile.
pub(crate) fn run_probe(driver: &mut dyn Driver, probe: &Probe, profile: &mut Profile) -> Result<(), String> {
    for command in &probe.commands {
        driver.run(command)?;
    }
    let words = driver.read(&probe.output)?.ok_or("a probe's picture cannot be read back")?;
    (probe.record)(profile, &words);
    Ok(())
}

impl Judging {
    pub fn new(driver: Box<dyn Driver>, profile: Profile) -> Self {
        Self { driver, profile }
    }

    pub fn run(&mut self, machine: &Machine, executor: &mut Executor, command: &Command) {
        // The reference's own run also gives the pass's cost.
        if executor.checks_portability || matches!(command, Command::Pass { .. }) {
            let findings = machine.on_workers(|| executor.rehearse(command));
            let findings = findings.unwrap_or_else(|error| vec![error.in_pass(command.label())]);
            // The verdict says for itself what it cannot run.
            let is_wanted =
                |finding: &crate::Finding| executor.checks_portability || !finding.is_work_not_run();
            machine.add_findings(findings.into_iter().filter(is_wanted));
        }
        let mut verdict = PassVerdict::default();
        let parts = command.with_discards_apart();
        for step in parts.as_ref().map_or(command, |[storing, _]| storing).steps() {
            if let Command::Timestamp(..) | Command::ResolveQueries { .. } = step {
                executor.run(&step);
            } else {
                verdict.add(self.judge(machine, &step, verdict.wrong == 0));
            }
        }
        if let Some([_, discarding]) = &parts {
            machine.on_workers(|| executor.run(discarding));
            verdict.error =
                verdict.error.or(self.driver.run(discarding).err().map(|cause| refusal(command, &cause)));
        }
        machine.add_findings(verdict.error.take());
        let is_pass = matches!(command, Command::Pass { .. });
        if is_pass
            || verdict.wrong > 0
            || verdict.written > 0 && !matches!(command, Command::WriteTexture { .. })
        {
            lock(&machine.report).add_pass(command.label(), !is_pass, verdict);
        }
    }

    /// The driver is not called from a worker, since it may be a test device that needs one too.
    fn judge(&mut self, machine: &Machine, step: &Command, is_first: bool) -> PassVerdict {
        let seen = self.driver.run(step).and_then(|()| {
            step.outputs()
                .into_iter()
                .map(|output| self.driver.read(&output).map(|words| (output, words)))
                .collect::<Result<Vec<_>, _>>()
        });
        let cause = is_first && lock(&machine.report).first_wrong.is_none();
        let wanted = Wanted { cause, doubts: machine.lists_doubts.load(Relaxed) };
        let profile = &self.profile;
        match seen {
            Ok(seen) => machine.on_workers(|| judge(machine.rasterizer, profile, (step, &seen), wanted)),
            Err(cause) => PassVerdict { error: Some(refusal(step, &cause)), ..PassVerdict::default() },
        }
    }
}

fn refusal(command: &Command, cause: &str) -> crate::Finding {
    ExecutionError::unsupported(format!("the adapter could not run it: {}", cause.trim()))
        .in_pass(command.label())
}
