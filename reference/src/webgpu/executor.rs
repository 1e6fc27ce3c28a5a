//! Runs a WebGPU queue's commands in order, and gathers their findings and counts.

use std::sync::Arc;

use fearless_simd::Level;

use super::command::copies;
use super::command::{Command, PassCommand, PassState};
use super::compute;
use super::counts::Counts;
use super::counts::SharedWork;
use super::error::ExecutionError;
use super::finding::Finding;
use super::portability::{FindingLog, UnreadImages, Witnesses};
use super::render::draw_log::DrawLog;
use super::render::pixel_log::PixelLog;
use super::shader::Shader;
use super::statistics::StatisticsQueries;
use crate::number::Rasterizer;
use crate::precision::freedoms::Freedoms;
use crate::raster::Bins;

/// The most invocations of a vertex or compute shader in one call.
const MAX_INVOCATIONS: u64 = 1 << 28;

/// For less work than this, compiling a shader a second time takes longer than it saves.
const MIN_SPECIALIZED_INVOCATIONS: u64 = 1 << 12;
/// The instructions that one wave may pass in its loops, unless a test sets another limit. They take about ten seconds.
const DEFAULT_MAX_STEPS: u64 = 1 << 32;
/// The check of portability and the plain evaluator take about this many times as long for a step.
const SLOW_STEP_COST: u64 = 64;

/// One queue. It runs work on the current rayon pool, and gives the same bytes on any.
pub struct Executor {
    /// None for the plain evaluator.
    pub(crate) level: Option<Level>,
    pub(crate) freedoms: Freedoms,
    pub(crate) bins: Bins,
    /// Timestamps count vertices, fragments and compute invocations, so that they are the same in every run.
    pub(crate) clock: u64,
    pub(crate) errors: Vec<ExecutionError>,
    /// Of indirect draws that ran past their data, and were left out.
    pub(crate) overruns: Vec<Finding>,
    /// The instructions that one wave may pass in its loops, if that is not the default.
    pub max_steps: Option<u64>,
    /// Whether it looks for results that WebGPU leaves open.
    pub checks_portability: bool,
    /// Whether it ever has, so that resources may have notes and replicas.
    pub(crate) has_checked: bool,
    /// Whether that has found anything, so that resources may have findings upstream.
    pub(crate) has_found: bool,
    pub(crate) witnesses: Witnesses,
    /// Since they were last taken.
    pub counts: Counts,
}

/// What each stage of a draw or a dispatch needs to know of the device.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) level: Option<Level>,
    pub(crate) freedoms: Freedoms,
    pub(crate) finding_log: Option<&'a FindingLog>,
    /// Only a pixel's history has one.
    pub(crate) pixel_log: Option<&'a PixelLog>,
    /// Only the inspector's count of what became of each draw has one.
    pub(crate) draw_log: Option<&'a DrawLog>,
    pub(crate) work: &'a SharedWork,
    pub(crate) max_steps: u64,
    /// Whether the test has chosen that limit.
    pub(crate) has_own_step_limit: bool,
}

impl Context<'_> {
    /// Returns the form of a shader in which to run about this many invocations.
    pub(crate) fn quickest(
        self,
        shader: &Arc<Shader>,
        state: &PassState<'_>,
        invocations: u64,
    ) -> Arc<Shader> {
        // The check of portability counts its findings by instruction, and a test's limit on loops counts instructions too.
        let must_be_as_written =
            self.level.is_none() || self.finding_log.is_some() || self.has_own_step_limit;
        if must_be_as_written || invocations < MIN_SPECIALIZED_INVOCATIONS || state.has_swizzle() {
            return shader.clone();
        }
        shader.specialized(|place| state.resources(place)).unwrap_or_else(|| shader.clone())
    }

    /// Says whether the check of portability or the inspector looks at each step.
    #[inline(always)]
    pub(crate) fn is_observed(self) -> bool {
        self.finding_log.is_some() || self.pixel_log.is_some() || self.draw_log.is_some()
    }

    /// Returns the SIMD level for the steps that the plain evaluator shares.
    pub(crate) fn level_or_baseline(self) -> Level {
        self.level.unwrap_or(Level::baseline())
    }
}

impl Executor {
    /// [`Rasterizer::SCALAR`] picks the plain evaluator.
    pub fn new(rasterizer: Rasterizer, freedoms: Freedoms) -> Self {
        Self::at(rasterizer.level, freedoms)
    }

    pub(crate) fn at(level: Option<Level>, freedoms: Freedoms) -> Self {
        let (bins, errors, counts) = Default::default();
        Self {
            level,
            freedoms,
            bins,
            clock: 0,
            errors,
            overruns: Vec::new(),
            max_steps: None,
            checks_portability: false,
            has_checked: false,
            has_found: false,
            witnesses: Witnesses::default(),
            counts,
        }
    }

    /// Has it list here the images that differ on another device, and that nothing has read yet.
    pub fn list_unread_in(&mut self, unread: Arc<UnreadImages>) {
        self.witnesses.unread = unread;
    }

    /// What a pass has written is unspecified if it has a finding of work that could not be run.
    pub fn run(&mut self, command: &Command) -> Vec<Finding> {
        self.clock += 1;
        let mut findings = Vec::new();
        if self.checks_portability {
            findings = self.run_checked(command).unwrap_or_else(|error| vec![error.into()]);
            findings.extend(command.uniformity_findings());
        } else {
            self.execute(command, None);
            self.forget_checks(command);
        }
        findings.append(&mut self.overruns);
        findings.extend(self.errors.drain(..).map(Finding::from));
        for finding in findings.iter_mut() {
            finding.pass = command.label().into();
        }
        findings.append(&mut self.witnesses.findings);
        findings
    }

    /// The findings of a command, with all that it writes left as it was.
    pub fn rehearse(&mut self, command: &Command) -> Result<Vec<Finding>, ExecutionError> {
        let outputs = command.outputs();
        let saved = outputs.iter().map(|output| output.save()).collect::<Result<Vec<_>, _>>()?;
        let findings = self.run(command);
        for (output, words) in outputs.iter().zip(saved) {
            output.restore(&words);
        }
        Ok(findings)
    }

    /// Returns the instructions that one wave may pass in its loops.
    pub(crate) fn step_limit(&self) -> u64 {
        let cost = if self.checks_portability || self.level.is_none() { SLOW_STEP_COST } else { 1 };
        self.max_steps.unwrap_or(DEFAULT_MAX_STEPS) / cost
    }

    pub(crate) fn context<'a>(&self, work: &'a SharedWork) -> Context<'a> {
        Context {
            level: self.level,
            freedoms: self.freedoms,
            finding_log: None,
            pixel_log: None,
            draw_log: None,
            work,
            max_steps: self.step_limit(),
            has_own_step_limit: self.max_steps.is_some(),
        }
    }

    pub(crate) fn execute(&mut self, command: &Command, finding_log: Option<&FindingLog>) {
        let work = &SharedWork::default();
        let context = Context { finding_log, ..self.context(work) };
        match command {
            Command::Pass { targets: Some(targets), commands, .. } => self.render(context, targets, commands),
            Command::Pass { label, commands, .. } => self.compute(context, label, commands),
            Command::Timestamp(set, query) => set.set(*query, self.clock),
            _ => copies::run(command),
        }
        let work = work.take();
        self.counts.shader_steps += work.steps;
        self.counts.texture_reads += work.texture_reads;
    }

    fn compute(&mut self, context: Context<'_>, label: &str, commands: &[PassCommand]) {
        let mut numbers = 0..;
        let mut queries = StatisticsQueries::default();
        PassState::default().walk(commands, &mut |state, command| {
            match command {
                PassCommand::Timestamp(set, query) => set.set(*query, self.clock),
                PassCommand::SetStatisticsQuery(query) => queries.switch_to(query),
                _ => {}
            }
            let Some((pipeline, counts)) = state.compute_pipeline.zip(command.workgroups()) else { return };
            self.counts.dispatches += 1;
            let number = numbers.next().unwrap_or(0);
            let mut run = |this: &mut Self| match pipeline
                .clone()
                .and_then(|pipeline| compute::dispatch(context, state, &pipeline, counts, number))
            {
                Ok(invocations) => {
                    this.clock += invocations;
                    if let Some(statistics) = queries.counts_of(queries.open()) {
                        statistics.compute_invocations += invocations;
                    }
                }
                Err(error) => this.errors.push(error),
            };
            match context.finding_log.filter(|_| self.checks_portability) {
                Some(finding_log) => {
                    let commands = state.compute_commands().chain([command.clone()]).collect();
                    self.witnessed(
                        &Command::Pass { label: label.into(), targets: None, commands },
                        finding_log,
                        run,
                    );
                }
                None => run(self),
            }
        });
        queries.store();
    }
}

pub(crate) fn within_budget(
    what: &str,
    factors: impl IntoIterator<Item = u32>,
) -> Result<u64, ExecutionError> {
    match factors.into_iter().map(u128::from).fold(1, u128::saturating_mul) {
        count if count <= MAX_INVOCATIONS.into() => Ok(count as u64),
        count => Err(ExecutionError::over_budget(format!(
            "{what} has {count} invocations, and the most is {MAX_INVOCATIONS}"
        ))),
    }
}
