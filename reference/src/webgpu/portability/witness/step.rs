//! Runs one render pass, dispatch or copy on the reference, and then on each witness that may give another result.

use std::collections::HashSet;
use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;
use wgpu_types::{FilterMode, TextureAspect};

use super::devices::{Freedom, Witness};
use super::journal::{Earlier, keeping_earlier};
use super::parting::Comparison;
use super::replicas::{Owned, written_by};
use super::translation::Translation;
use super::{Witnesses, images, words};
use crate::precision::freedoms::Freedoms;
use crate::raster::Bins;
use crate::webgpu::command::{Command, Memory, Output, PassState, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Executor;
use crate::webgpu::portability::FindingLog;
use crate::webgpu::shader::{Resource, Shader};

/// A witness may take this many times the reference's limit on loops, since its arithmetic has more instructions.
const STEP_MARGIN: u64 = 4;

/// A step as one device has run it.
pub(super) struct Run {
    pub command: Command,
    pub outputs: Vec<Output>,
    /// One for each output of a pass. A copy has none.
    pub earlier: Vec<Earlier>,
    pub freedoms: Freedoms,
    pub level: Level,
    pub max_steps: u64,
}

pub(super) struct Step<'a> {
    pub command: &'a Command,
    pub outputs: Vec<Output>,
    pub is_overwritten: Vec<bool>,
    /// All that it may read or write.
    memories: Vec<Owned>,
    pub shaders: Vec<Arc<Shader>>,
    takes_nearest: bool,
    pub finding_log: &'a FindingLog,
}

/// What came of a step on one witness.
pub(super) struct Outcome {
    pub witness: Witness,
    /// Whether its own freedom could change anything. If not, only its inputs differed.
    pub is_exposed: bool,
    pub run: Run,
    /// One for each output.
    pub comparisons: Vec<Comparison>,
    /// What stopped it, before it went on as the reference does.
    errors: Vec<ExecutionError>,
}

impl Executor {
    /// Does `work`, which runs this command on the reference, and then has the witnesses follow.
    pub(crate) fn witnessed(
        &mut self,
        command: &Command,
        finding_log: &FindingLog,
        work: impl FnOnce(&mut Self),
    ) {
        let step = Step::new(command, finding_log);
        let witnesses = step.witnesses(&self.witnesses);
        if witnesses.is_empty() {
            return work(self);
        }
        let replicate = |&(witness, _): &(Witness, bool)| {
            step.outputs.iter().try_for_each(|output| output.memory().replicate(witness))
        };
        let replicated = witnesses.iter().try_for_each(replicate);
        let error_count = self.errors.len();
        let earlier = step.keeping_earlier(&step.outputs, || work(self));
        // What the reference could not run has its finding, and leaves nothing to compare.
        let has_run = self.errors.len() == error_count;
        let outcome = replicated.and(earlier).and_then(|earlier| match has_run {
            true => self.follow(&step, &witnesses, earlier),
            false => Ok(()),
        });
        if !has_run || outcome.is_err() {
            for output in &step.outputs {
                output.memory().witnessed().forget_replicas();
            }
        }
        self.errors.extend(outcome.err());
    }

    fn follow(
        &mut self,
        step: &Step<'_>,
        witnesses: &[(Witness, bool)],
        earlier: Vec<Earlier>,
    ) -> Result<(), ExecutionError> {
        let own = Run {
            command: step.command.clone(),
            outputs: step.outputs.clone(),
            earlier,
            freedoms: self.freedoms,
            // Every level gives the same bytes, and the plain evaluator does not play the order of lanes.
            level: self.level.unwrap_or(Level::baseline()),
            max_steps: self.step_limit().saturating_mul(STEP_MARGIN),
        };
        let all = Witness::ALL.iter().zip(&mut self.witnesses.bins);
        let jobs = all
            .filter_map(|(witness, bins)| Some((*witnesses.iter().find(|(one, _)| one == witness)?, bins)));
        let run = |((witness, is_exposed), bins)| step.run_on(witness, is_exposed, &own, bins);
        let outcomes: Vec<_> = Vec::from_iter(jobs).into_par_iter().map(run).collect::<Result<_, _>>()?;
        let inputs = step.inputs();
        let mut reported = Vec::new();
        for outcome in outcomes {
            for error in &outcome.errors {
                self.witnesses.add_error(step, outcome.witness, error)?;
            }
            self.witnesses.conclude(step, &own, &outcome, &inputs, &mut reported);
        }
        Ok(())
    }
}

pub(super) fn is_nearest(resource: &Resource) -> bool {
    matches!(resource, Resource::Sampler(one) if [one.mag_filter, one.min_filter].contains(&FilterMode::Nearest))
}

impl<'a> Step<'a> {
    fn new(command: &'a Command, finding_log: &'a FindingLog) -> Self {
        let outputs = written_by(command);
        let overwritten = command.overwritten();
        let is_overwritten =
            outputs.iter().map(|output| overwritten.iter().any(|other| other.is(output))).collect();
        let mut addresses = HashSet::new();
        let mut memories = Vec::new();
        let mut add = |memory: Memory<'_>| {
            if addresses.insert(memory.address()) {
                memories.push(Owned::of(memory));
            }
        };
        command.for_each_read(&mut add);
        for output in &outputs {
            add(output.memory());
        }
        let mut shaders = Vec::new();
        let mut takes_nearest = false;
        if let Command::Pass { commands, .. } = command {
            PassState::for_each_bound_shader(commands, |state, shader| {
                if addresses.insert(Arc::as_ptr(shader).addr()) {
                    shaders.push(shader.clone());
                }
                for &slot in &shader.exposure.samplers {
                    takes_nearest = takes_nearest
                        || state.resources(&shader.slots[usize::from(slot)]).iter().any(is_nearest);
                }
            });
        }
        Self { command, outputs, is_overwritten, memories, shaders, takes_nearest, finding_log }
    }

    pub fn is_pass(&self) -> bool {
        matches!(self.command, Command::Pass { .. })
    }

    /// Returns the witnesses that must run it, each with whether its own freedom can change the result.
    fn witnesses(&self, state: &Witnesses) -> Vec<(Witness, bool)> {
        let is_drawn = matches!(self.command, Command::Pass { targets: Some(_), .. });
        let mut witnesses = Vec::new();
        for witness in Witness::ALL.into_iter().filter(|_| !self.outputs.is_empty()) {
            let exposes = |shader: &Arc<Shader>| match witness.freedom() {
                Freedom::Rounding => is_drawn || shader.exposure.rounding,
                Freedom::Order => shader.exposure.atomics,
                Freedom::SubgroupSize => shader.exposure.subgroups,
                Freedom::TexelEdge => self.takes_nearest,
                Freedom::ProvokingVertex => shader.exposure.provoking_vertex,
            };
            let never_ends = |shader: &Arc<Shader>| {
                state
                    .endless
                    .iter()
                    .any(|(other, endless)| *other == witness && endless.as_ptr() == Arc::as_ptr(shader))
            };
            let is_exposed = self.shaders.iter().any(exposes) && !self.shaders.iter().any(never_ends);
            if is_exposed
                || self.memories.iter().any(|memory| memory.get().witnessed().replica(witness).is_some())
            {
                witnesses.push((witness, is_exposed));
            }
        }
        witnesses
    }

    /// Only a pass is ever run again.
    fn keeping_earlier(
        &self,
        outputs: &[Output],
        work: impl FnOnce(),
    ) -> Result<Vec<Earlier>, ExecutionError> {
        keeping_earlier(if self.is_pass() { outputs } else { &[] }, &self.is_overwritten, work)
    }

    fn run_on(
        &self,
        witness: Witness,
        is_exposed: bool,
        own: &Run,
        bins: &mut Bins,
    ) -> Result<Outcome, ExecutionError> {
        let mut translation = Translation::default();
        for memory in self.memories.iter().map(Owned::get) {
            if let Some(replica) = memory.witnessed().replica(witness) {
                translation.stand_ins.insert(memory.address(), replica.memory.clone());
            }
        }
        let command = translation.command(self.command);
        let outputs = Vec::from_iter(self.outputs.iter().map(|output| translation.output(output)));
        let freedoms = if is_exposed { witness.beside(own.freedoms) } else { own.freedoms };
        let mut executor = Executor::at(Some(own.level), freedoms);
        executor.max_steps = Some(own.max_steps);
        std::mem::swap(&mut executor.bins, bins);
        // Its other memory may be in an order of its own, so it cannot just take the reference's results.
        let run_again = |executor: &mut Executor, earlier: Vec<Earlier>| {
            for (earlier, output) in earlier.iter().zip(&outputs) {
                earlier.restore(output);
            }
            self.keeping_earlier(&outputs, || executor.execute(&command, None))
        };
        executor.freedoms.reverses_primitives =
            witness == Witness::Reversed && is_exposed && self.draws_without_writing_tests();
        let mut earlier = self.keeping_earlier(&outputs, || executor.execute(&command, None))?;
        if executor.freedoms.reverses_primitives && !self.has_the_same_attachments(&outputs) {
            // A device may shade a pixel's fragments in any order, but must blend them in the order of their primitives.
            executor.freedoms.reverses_primitives = false;
            executor.errors.clear();
            earlier = run_again(&mut executor, earlier)?;
        }
        let errors = std::mem::take(&mut executor.errors);
        if !errors.is_empty() {
            executor.freedoms = own.freedoms;
            earlier = run_again(&mut executor, earlier)?;
        }
        std::mem::swap(&mut executor.bins, bins);
        let run = Run { command, outputs, earlier, freedoms: executor.freedoms, ..*own };
        let comparisons = (0..self.outputs.len())
            .map(|index| self.compare(index, [own, &run], witness.freedom()))
            .collect();
        Ok(Outcome { witness, is_exposed: is_exposed && errors.is_empty(), run, comparisons, errors })
    }

    /// Whether it is a render pass that writes no depth or stencil. Otherwise its order decides which fragments are shaded.
    fn draws_without_writing_tests(&self) -> bool {
        let Command::Pass { targets: Some(_), commands, .. } = self.command else { return false };
        let mut writes_tests = false;
        PassState::default().walk(commands, &mut |state, _| {
            if let Some(Ok(pipeline)) = state.render_pipeline
                && let Some(tests) = &pipeline.depth_stencil
            {
                writes_tests |=
                    !tests.is_depth_read_only() || !tests.stencil.is_read_only(pipeline.primitive.cull_mode);
            }
        });
        !writes_tests
    }

    /// Takes a witness's outputs.
    fn has_the_same_attachments(&self, outputs: &[Output]) -> bool {
        let Command::Pass { targets: Some(targets), .. } = self.command else { return true };
        let attachments = targets.outputs();
        self.outputs.iter().zip(outputs).all(|(own, other)| {
            !attachments.iter().any(|(attachment, _)| attachment.is(own))
                || other.save().is_ok_and(|words| own.holds(&words))
        })
    }

    fn compare(&self, index: usize, runs: [&Run; 2], freedom: Freedom) -> Comparison {
        match (runs.map(|run| &run.outputs[index]), runs.map(|run| run.earlier.get(index))) {
            (
                [Output::Words(own), Output::Words(other)],
                [Some(Earlier::Pages(a)), Some(Earlier::Pages(b))],
            ) => words::compare_changed([&own.buffer, &other.buffer], [a, b], freedom),
            (outputs @ [own @ Output::Texels(part), _], _) => {
                // Samples take the parting of what they are resolved to, and a stencil shows only through what it lets pass.
                let is_resolved =
                    (0..self.outputs.len()).any(|other| self.resolved_into(other) == Some(index));
                let is_stencil = part.aspect == TextureAspect::StencilOnly && !freedom.is_exact();
                let is_skipped = is_resolved || is_stencil || self.command.discards(own);
                if is_skipped { Comparison::default() } else { images::compare(outputs, freedom) }
            }
            _ => Comparison::default(),
        }
    }

    /// Returns the index of the output that is resolved into this one.
    pub fn resolved_into(&self, index: usize) -> Option<usize> {
        let Command::Pass { targets: Some(targets), .. } = self.command else { return None };
        let is_in = |output: &Output, view| {
            output.overlaps(&Output::Texels(TextureBox::of_view(view, TextureAspect::All)))
        };
        let mut colors = targets.colors.iter().flatten();
        let color = colors.find(|color| {
            color.resolve_target.as_ref().is_some_and(|view| is_in(&self.outputs[index], view))
        })?;
        self.outputs.iter().position(|output| is_in(output, &color.view))
    }

    /// Returns what it reads, if any witness has parted there.
    fn inputs(&self) -> Vec<Output> {
        let has_parted =
            |memory: Memory<'_>| memory.witnessed().replicas.iter().any(|one| !one.partings.is_empty());
        let parted =
            Vec::from_iter(self.memories.iter().map(Owned::get).filter(|&memory| has_parted(memory)));
        let Command::Pass { targets, commands, .. } = self.command else { return self.command.copied() };
        let mut inputs = Vec::new();
        for memory in parted.iter().filter(|memory| matches!(memory, Memory::Buffer(_))) {
            inputs.extend(memory.parts());
        }
        if parted.iter().any(|memory| matches!(memory, Memory::Texture(_))) {
            inputs.extend(targets.iter().flat_map(|targets| targets.loaded_aspects()));
            let mut views = HashSet::new();
            PassState::for_each_bound_shader(commands, |state, shader| {
                for place in &shader.slots {
                    for resource in state.resources(place).iter() {
                        if matches!(resource, Resource::Texture(view) if views.insert(Arc::as_ptr(view))) {
                            inputs.extend(resource.contents());
                        }
                    }
                }
            });
        }
        inputs
    }
}
