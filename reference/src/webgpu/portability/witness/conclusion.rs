//! Notes what a step has come to on one witness: which outputs have parted, and why.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wgpu_types::TextureAspect;

use super::cause::{Cause, Inquiry};
use super::devices::{Freedom, Witness};
use super::parting::{Comparison, Parting};
use super::replicas::{overlap, region_of_bytes};
use super::step::{Outcome, Run, Step};
use super::{Witnesses, images};
use crate::webgpu::command::{Command, Memory, Output};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::finding::{Finding, kinds};
use crate::webgpu::resource::BufferRange;

/// Returns the partings of one witness that overlap some memory of the reference's.
fn partings_in(part: &Output, witness: Witness) -> Vec<Arc<Parting>> {
    let mut witnessed = part.memory().witnessed();
    let Some(replica) = witnessed.replica(witness) else { return Vec::new() };
    replica.partings_in(&part.key().1).map(|(_, parting)| parting.clone()).collect()
}

impl Witnesses {
    /// A loop that ends on the reference but not on a witness is a finding. Any other error is the check's own.
    pub(super) fn add_error(
        &mut self,
        step: &Step<'_>,
        witness: Witness,
        error: &ExecutionError,
    ) -> Result<(), ExecutionError> {
        let endless = step.shaders.iter().find_map(|shader| Some((shader, shader.loop_at(error.line?)?.0)));
        let Some((shader, span)) = endless else {
            return Err(ExecutionError { message: format!("on another device, {error}"), ..error.clone() });
        };
        self.endless.retain(|(_, shader)| shader.strong_count() > 0);
        self.endless.push((witness, Arc::downgrade(shader)));
        let finding = Finding {
            pass: step.command.label().into(),
            line: error.line,
            excerpt: shader.entry_point.module.excerpt(span),
            ..kinds::endless_elsewhere(witness.reason())
        };
        if !finding.is_allowed_by_comment() {
            self.findings.push(finding);
        }
        Ok(())
    }

    /// Leaves a parting beside each output that has one. `reported` has the outputs that have a finding, with its freedom.
    pub(super) fn conclude(
        &mut self,
        step: &Step<'_>,
        own: &Run,
        outcome: &Outcome,
        inputs: &[Output],
        reported: &mut Vec<(usize, Freedom)>,
    ) {
        let witness = outcome.witness;
        let mut causes = Vec::new();
        for input in inputs {
            for parting in partings_in(input, witness) {
                parting.is_consumed.store(true, Relaxed);
                causes.push((input.memory().address(), parting.cause.clone()));
            }
        }
        match (step.command, &outcome.run.command) {
            (Command::CopyBuffer { from, to }, _) => return copy_partings(witness, from, to),
            (Command::TextureToBuffer { from, .. }, Command::TextureToBuffer { from: other, .. }) => {
                for (part, other) in from.aspects().iter().zip(other.aspects()) {
                    self.read_back(witness, [part, &other]);
                }
            }
            _ => {}
        }
        let mut partings = Vec::new();
        for (index, comparison) in outcome.comparisons.iter().enumerate() {
            let output = &step.outputs[index];
            let cause = self.cause_of(step, own, outcome, index, &causes);
            partings.push(cause.map(|cause| {
                let visible = comparison.visible.as_ref();
                // Two witnesses of one freedom would count each pixel twice.
                let is_repeated = reported.contains(&(index, witness.freedom()));
                let finding = visible
                    .filter(|_| !is_repeated)
                    .and_then(|visible| cause.finding(&output.name(), visible));
                let parting = Parting::new(cause, visible.map_or(0, |visible| visible.count), finding);
                if parting.finding.is_some() {
                    reported.push((index, witness.freedom()));
                    if matches!(output, Output::Texels(part) if part.aspect == TextureAspect::All) {
                        self.unread.add(parting.clone());
                    }
                }
                parting
            }));
        }
        for index in 0..partings.len() {
            if let Some(samples) = step.resolved_into(index) {
                partings[samples] = partings[index].clone();
            }
        }
        for ((output, comparison), parting) in step.outputs.iter().zip(&outcome.comparisons).zip(partings) {
            keep(witness, output, comparison, parting, step.is_pass());
        }
    }

    /// Returns why one output has parted, if it has.
    fn cause_of(
        &mut self,
        step: &Step<'_>,
        own: &Run,
        outcome: &Outcome,
        output: usize,
        inputs: &[(usize, Arc<Cause>)],
    ) -> Option<Arc<Cause>> {
        let Outcome { witness, is_exposed, .. } = *outcome;
        let Comparison { places, visible, .. } = &outcome.comparisons[output];
        if places.is_empty() {
            return None;
        }
        // A pass that draws over a difference, and adds little to it, has not caused it.
        let loaded = step.resolved_into(output).unwrap_or(output);
        if let Some(visible) = visible.as_ref().filter(|_| !step.is_overwritten[loaded])
            && let Some(earlier) = partings_in(&step.outputs[loaded], witness)
                .iter()
                .find(|earlier| visible.count <= 2 * earlier.count)
        {
            return Some(earlier.cause.clone());
        }
        let earliest = inputs.iter().map(|(_, cause)| cause).min_by_key(|cause| cause.number);
        let has_one =
            inputs.iter().all(|(_, cause)| Some(cause.number) == earliest.map(|cause| cause.number));
        let is_visible = visible.is_some() || matches!(step.outputs[output], Output::Words(_));
        let only_passes_on = !is_exposed && has_one && (earliest.is_some() || witness.freedom().is_exact());
        if !step.is_pass() || only_passes_on || !is_visible && earliest.is_some() {
            return earliest.cloned();
        }
        let Step { ref shaders, finding_log, .. } = *step;
        let runs = [own, &outcome.run];
        self.causes.find(&Inquiry { witness, runs, shaders, inputs, output, places, is_visible, finding_log })
    }

    /// Texels that are copied to a buffer are on their way to the program.
    fn read_back(&mut self, witness: Witness, parts: [&Output; 2]) {
        let partings = partings_in(parts[0], witness);
        if !partings.is_empty() && images::compare(parts, witness.freedom()).visible.is_some() {
            self.findings.extend(partings.iter().filter_map(|parting| parting.report()));
        }
    }
}

/// Puts an output's new parting in place of those that it had.
fn keep(
    witness: Witness,
    output: &Output,
    comparison: &Comparison,
    parting: Option<Arc<Parting>>,
    is_of_pass: bool,
) {
    let memory = output.memory();
    // The witness can then skip what only reads this.
    if comparison.is_same && matches!(&memory.parts()[..], [whole] if whole.is(output)) {
        return memory.witnessed().forget_replica(witness);
    }
    let region = match (&comparison.region, output) {
        (Some(region), _) => region.clone(),
        (None, Output::Words(_)) if is_of_pass => return,
        (None, _) => output.key().1,
    };
    let mut witnessed = memory.witnessed();
    let Some(replica) = witnessed.replica(witness) else { return };
    if let Some(parting) =
        parting.as_ref().filter(|parting| comparison.region.is_some() && parting.cause.has_atomics)
    {
        // A list that is shorter than in the last frame leaves a tail that means nothing.
        let is_tail = |(own, earlier): &(_, Arc<Parting>)| {
            earlier.cause.number == parting.cause.number && overlap(own, &region)
        };
        replica.partings.retain(|one| !is_tail(one));
    }
    replica.cut(&region);
    replica.partings.extend(parting.map(|parting| (region, parting)));
}

fn copy_partings(witness: Witness, from: &BufferRange, to: &BufferRange) {
    let source = region_of_bytes(from.bytes.clone());
    let moved =
        |byte: usize| byte.clamp(from.bytes.start, from.bytes.end) - from.bytes.start + to.bytes.start;
    let mut partings = Vec::new();
    if let Some(replica) = Memory::Buffer(&from.buffer).witnessed().replica(witness) {
        for ([bytes, ..], parting) in replica.partings_in(&source) {
            partings.push((region_of_bytes(moved(bytes.start)..moved(bytes.end)), parting.clone()));
        }
    }
    if let Some(replica) = Memory::Buffer(&to.buffer).witnessed().replica(witness) {
        replica.cut(&region_of_bytes(to.bytes.clone()));
        replica.partings.append(&mut partings);
    }
}
