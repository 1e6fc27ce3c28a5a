//! Has a real device run each command, and holds what it wrote to the verdict.
//!
//! The reference's memory stays the only one that a program maps or reads. The driver has a copy of each resource that
//! it is asked to use, and all that it writes is read back before the next command. Of a large buffer, that is only the
//! pages that a dispatch may write, and the rest is *audited* later.
//!
//! `card.rs` has what is known of the adapter, and `recorded.rs` judges a capture's answers with no adapter.

mod card;
mod recorded;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use viewproof_base::lock;
use viewproof_reference::private::command::{Command, Output, PassCommand};
use viewproof_reference::private::precision::Freedoms;
use viewproof_reference::private::verdict::{
    Expectations, Expected, Footprint, PassVerdict, Wanted, judge, judge_unwritten,
};
use viewproof_reference::private::{ExecutionError, Executor};
use viewproof_reference::verdict::Profile;

pub(crate) use self::card::{Card, Identity, run_probe};
pub use self::recorded::Rejudging;
use crate::Finding;
use crate::machine::Machine;

/// Past this many bindings that wait for an audit, all get it. They keep their buffers alive.
const MAX_UNAUDITED: usize = 16;

/// A device that runs a queue's commands. An error is its own, in words.
pub trait Driver: Send {
    /// Runs a copy, a render pass or one dispatch.
    fn run(&mut self, command: &Command) -> Result<(), String>;
    /// Its words, as the reference lays them out, or `None` if the device cannot give them back.
    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String>;
}

/// What was read back after a copy, a render pass or one dispatch.
pub(crate) type Answer = Vec<(Output, Option<Vec<u32>>)>;

pub(crate) struct Judging {
    machine: Arc<Machine>,
    driver: Box<dyn Driver>,
    profile: Profile,
    expectations: Expectations,
    /// It runs the steps of a pass whose findings and cost have been taken from a rehearsal of the whole.
    spare: Executor,
    /// Each binding of which only a part has been read back, with the label of the last pass that had it.
    unaudited: Vec<(Output, String)>,
}

impl Judging {
    pub fn new(machine: Arc<Machine>, driver: Box<dyn Driver>, profile: Profile) -> Self {
        let spare = Executor::new(machine.rasterizer, Freedoms::default());
        Self { machine, driver, profile, expectations: Expectations::default(), spare, unaudited: Vec::new() }
    }

    pub fn run(&mut self, executor: &mut Executor, command: &Command) {
        let machine = self.machine.clone();
        let is_pass = matches!(command, Command::Pass { .. });
        let compares = is_pass && !machine.bounds_every_value.load(Relaxed);
        // The reference's own run also gives the pass's findings and cost. Its steps give the same, but for these.
        let is_rehearsed =
            executor.checks_portability || is_pass && (!compares || counts_statistics(command));
        if is_rehearsed {
            let findings = machine.on_workers(|| executor.rehearse(command));
            let findings = findings.unwrap_or_else(|error| vec![error.in_pass(command.label())]);
            self.add_findings(executor, findings);
        }

        let mut verdict = PassVerdict::default();
        let mut answers = Vec::new();
        let parts = command.with_discards_apart();
        for step in parts.as_ref().map_or(command, |[storing, _]| storing).steps() {
            if let Command::Timestamp(..) | Command::ResolveQueries { .. } = step {
                executor.run(&step);
                continue;
            }
            let Footprint { outputs, narrowed } = machine.on_workers({
                let profile = &self.profile;
                || Footprint::of(profile, &step)
            });
            let expected = if compares { self.expect(executor, is_rehearsed, &step, &outputs) } else { None };
            match self.ask(&step, outputs) {
                Ok(answer) => {
                    verdict.add(self.judge(&step, &answer, expected.as_ref(), verdict.wrong == 0));
                    answers.push(answer);
                }
                Err(cause) => _ = verdict.error.get_or_insert_with(|| refusal(command.label(), &cause)),
            }
            self.put_off(narrowed, command.label());
        }
        if let Some([_, discarding]) = &parts {
            machine.on_workers(|| executor.run(discarding));
            if let Err(cause) = self.driver.run(discarding) {
                verdict.error.get_or_insert_with(|| refusal(command.label(), &cause));
            }
        }

        // A copy that is right has the reference's own answer, and a pass that was refused has none.
        if verdict.error.is_none() && (is_pass || verdict.confirmed < verdict.written) {
            machine.keep_answers(answers);
        }
        machine.add_findings(verdict.error.take());
        if is_pass
            || verdict.wrong > 0
            || verdict.written > 0 && !matches!(command, Command::WriteTexture { .. })
        {
            lock(&machine.report).add_pass(command.label(), !is_pass, verdict);
        }
    }

    /// The verdict says for itself what it cannot run.
    fn add_findings(&self, executor: &Executor, mut findings: Vec<Finding>) {
        findings.retain(|finding| executor.checks_portability || !finding.is_work_not_run());
        self.machine.add_findings(findings);
    }

    fn expect(
        &mut self,
        executor: &mut Executor,
        is_rehearsed: bool,
        step: &Command,
        outputs: &[Output],
    ) -> Option<Expected> {
        let Self { machine, expectations, spare, .. } = self;
        spare.max_steps = executor.max_steps;
        let reference = if is_rehearsed { spare } else { &mut *executor };
        // Without the memory to compare, every value is bounded.
        let (expected, findings) = machine.on_workers(|| expectations.of(reference, step, outputs)).ok()?;
        if !is_rehearsed {
            self.add_findings(executor, findings);
        }
        expected
    }

    /// The driver is not called from a worker, since it may be a test device that needs one too.
    fn ask(&mut self, step: &Command, outputs: Vec<Output>) -> Result<Answer, String> {
        self.driver.run(step)?;
        outputs.into_iter().map(|output| self.driver.read(&output).map(|words| (output, words))).collect()
    }

    fn judge(
        &self,
        step: &Command,
        answer: &Answer,
        expected: Option<&Expected>,
        is_first: bool,
    ) -> PassVerdict {
        let Self { machine, profile, .. } = self;
        let cause = is_first && lock(&machine.report).first_wrong.is_none();
        let wanted = Wanted { cause, doubts: machine.lists_doubts.load(Relaxed) };
        machine.on_workers(|| judge(machine.rasterizer, profile, (step, answer), expected, wanted))
    }

    fn put_off(&mut self, bindings: Vec<Output>, label: &str) {
        for binding in bindings {
            self.unaudited.retain(|(earlier, _)| !earlier.is(&binding));
            self.unaudited.push((binding, label.into()));
        }
        if self.unaudited.len() > MAX_UNAUDITED {
            self.audit();
        }
    }

    /// Reads back the whole of each binding of which only a part was, to find writes where there should be none.
    pub fn audit(&mut self) {
        for (binding, label) in std::mem::take(&mut self.unaudited) {
            let mut verdict = PassVerdict::default();
            for piece in binding.pieces() {
                match self.driver.read(&piece) {
                    Ok(Some(words)) => verdict.add(judge_unwritten(&self.profile, piece, words)),
                    Ok(None) => {}
                    Err(cause) => {
                        self.machine.add_findings([refusal(&label, &cause)]);
                        break;
                    }
                }
            }
            if let Some(failure) = &mut verdict.failure {
                failure.push_str("\nan earlier dispatch that has this buffer may have written it");
                lock(&self.machine.report).add_pass(&label, false, verdict);
            }
        }
    }
}

impl Drop for Judging {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.audit();
        }
    }
}

/// The steps of a compute pass have no queries of statistics.
fn counts_statistics(command: &Command) -> bool {
    let Command::Pass { targets: None, commands, .. } = command else { return false };
    commands.iter().any(|command| matches!(command, PassCommand::SetStatisticsQuery(_)))
}

fn refusal(label: &str, cause: &str) -> Finding {
    ExecutionError::unsupported(format!("the adapter could not run it: {}", cause.trim())).in_pass(label)
}
