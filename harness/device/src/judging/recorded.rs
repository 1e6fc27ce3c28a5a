//! Judges the answers that a capture has kept of its adapter, with no adapter.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use viewproof_base::lock;
use viewproof_reference::Rasterizer;
use viewproof_reference::private::command::{Command, Output, TextureBox};
use viewproof_reference::private::precision::Freedoms;
use viewproof_reference::private::verdict::PassVerdict;
use viewproof_reference::verdict::Quirk;

use super::{Answer, Card, Driver, Judging};
use crate::capture::{Capture, Step, Work};
use crate::machine::Machine;
use crate::{CaptureError, Report};

/// How recorded answers are judged. The default is as a test does it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rejudging {
    /// As `TestGpu::bound_every_value`.
    pub bounds_every_value: bool,
    /// A quirk that is not allowed for, to see whether the answers still need it.
    pub without: Option<Quirk>,
}

/// A driver that gives the answers in its queue, one for each command.
struct Recorded {
    queue: Arc<Mutex<VecDeque<Answer>>>,
    current: Answer,
}

impl Driver for Recorded {
    fn run(&mut self, _: &Command) -> Result<(), String> {
        self.current = lock(&self.queue).pop_front().unwrap_or_default();
        Ok(())
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        let mut words = output.save().map_err(|cause| cause.message)?;
        for (recorded, given) in &self.current {
            match (output, recorded, given) {
                (Output::Texels(wanted), Output::Texels(part), _) if are_the_same(wanted, part) => {
                    let fits = given.as_ref().is_none_or(|given| given.len() == words.len());
                    return if fits { Ok(given.clone()) } else { Err("its answer has another size".into()) };
                }
                // Only the pages of a large buffer that could change have been kept.
                (Output::Words(wanted), Output::Words(part), Some(given))
                    if Arc::ptr_eq(&wanted.buffer, &part.buffer) =>
                {
                    let [wanted, kept] = [wanted, part].map(|range| range.bytes.start / 4);
                    let to = words.iter_mut().skip(kept.saturating_sub(wanted));
                    for (word, &given) in to.zip(given.iter().skip(wanted.saturating_sub(kept))) {
                        *word = given;
                    }
                }
                _ => {}
            }
        }
        Ok(matches!(output, Output::Words(_)).then_some(words))
    }
}

/// A damaged capture may have any box, so nothing is computed from it.
fn are_the_same(a: &TextureBox, b: &TextureBox) -> bool {
    let place = |part: &TextureBox| (part.mip_level, part.aspect, part.origin, part.size);
    Arc::ptr_eq(&a.texture, &b.texture) && place(a) == place(b)
}

impl Capture {
    /// Those that its adapter is known to have, if it is from a judged run.
    pub fn adapter_quirks(&self) -> Vec<Quirk> {
        self.identity().map_or_else(Vec::new, |identity| identity.profile().quirks().into())
    }

    /// Judges what the adapter of a judged run answered. Returns `None` for a capture of any other run.
    pub fn judge_answers(&self, how: Rejudging) -> Result<Option<Report>, CaptureError> {
        let Some(identity) = self.identity() else { return Ok(None) };
        let machine = Arc::new(Machine::new(Rasterizer::tuned()[0], Freedoms::default(), None));
        machine.keeps_work.store(false, Relaxed);
        machine.bounds_every_value.store(how.bounds_every_value, Relaxed);
        machine.window.lock().allowed = self.allowed().into();
        machine.window.lock().max_steps = self.executor().max_steps;
        *lock(&machine.report) = Report::new(Some(identity.name.clone()));

        let card = Card::probed(&machine, identity.clone(), |probe| {
            let size = probe.output.save().ok()?.len();
            self.probe_answer(probe.id).filter(|words| words.len() == size)
        });
        let profile = how.without.into_iter().fold(card.profile, |profile, quirk| profile.without(quirk));
        let queue = Arc::<Mutex<VecDeque<Answer>>>::default();
        let driver = Recorded { queue: queue.clone(), current: Answer::new() };
        let judging = Judging::new(machine.clone(), Box::new(driver), profile);
        let outcome = self.play_answers(&machine, judging, &queue);
        // A machine that is dropped with a report that nobody has seen fails its test.
        let report = machine.report();
        outcome.map(|()| Some(report))
    }

    fn play_answers(
        &self,
        machine: &Machine,
        judging: Judging,
        queue: &Mutex<VecDeque<Answer>>,
    ) -> Result<(), CaptureError> {
        let mut judged = machine.runner(Some(judging));
        let mut plain = machine.runner(None);
        let work = Work::started(self)?;
        self.forget_unknown(&work);
        for (place, step) in work.steps.iter().enumerate() {
            match (step, self.answers_to(place, &work)?) {
                (Step::Write(range, bytes), _) => machine.upload(&range.buffer, range.bytes.start, bytes),
                (Step::Run(command), Some(answers)) => {
                    *lock(queue) = answers.into();
                    machine.run(&mut judged, &[command]);
                }
                (Step::Run(command), None) => {
                    machine.run(&mut plain, &[command]);
                    if step.as_pass().is_some() && !command.outputs().is_empty() {
                        let verdict = PassVerdict { written: 1, unjudged: 1, ..PassVerdict::default() };
                        lock(&machine.report).add_pass(command.label(), false, verdict);
                    }
                }
            }
        }
        Ok(())
    }
}
