//! Runs a dispatch's workgroups side by side, in rounds of tasks whose stores are deferred, until a round is void.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Job, Workgroup};
use crate::number::dispatch;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Context;
use crate::webgpu::portability::FindingLog;
use crate::webgpu::shader::{BoundShader, Memories, Stop};

/// How many tasks run before their stores are made. It bounds the memory for those, whatever the number of threads.
const TASKS_PER_ROUND: usize = 32;
/// The first round is short, since it is wasted if the workgroups turn out to depend on each other.
const TASKS_IN_FIRST_ROUND: usize = 4;

pub(super) struct Rounds<'a> {
    pub context: Context<'a>,
    pub bound: &'a BoundShader,
    pub workgroups: u64,
    pub per_task: u64,
}

struct Task<'a> {
    turns: Range<u64>,
    /// Whether any task of the round has failed, or is void.
    has_stopped: &'a AtomicBool,
}

impl Task<'_> {
    /// If it stops at a suspect, its work is not counted.
    fn run(
        &self,
        workgroup: &mut Workgroup<'_>,
        memories: &mut Memories<'_>,
    ) -> Result<Stop, ExecutionError> {
        for turn in self.turns.clone().take_while(|_| !self.has_stopped.load(Relaxed)) {
            let outcome = workgroup.run(turn, memories);
            if outcome.is_err() || memories.deferral.as_ref().is_some_and(|deferral| deferral.is_void) {
                self.has_stopped.store(true, Relaxed);
            }
            if outcome? == Stop::AtSuspect {
                return Ok(Stop::AtSuspect);
            }
        }
        workgroup.count_work();
        Ok(Stop::Finished)
    }
}

impl<'a> Rounds<'a> {
    /// Like the next, it returns how many workgroups are done.
    pub fn run_plain(&self, job: Job<'_>) -> Result<u64, ExecutionError> {
        let start = || Workgroup::new(self.context, self.bound, job);
        self.run(start, |workgroup, task, memories| task.run(workgroup, memories), drop)
    }

    /// Each task is screened in the shader's quickest form. One that meets a suspect starts again, and is tracked.
    pub fn run_checked(
        &self,
        job: Job<'_>,
        quickest: &'a BoundShader,
        finding_log: &FindingLog,
    ) -> Result<u64, ExecutionError> {
        let attempt = |task: &Task<'_>, memories: &mut Memories<'a>, only_screens: bool| {
            let bound = if only_screens { quickest } else { self.bound };
            if !only_screens || !std::ptr::eq(memories.bound, bound) {
                *memories = Memories::deferring(bound);
            }
            let own_log = FindingLog::of_task();
            let mut workgroup =
                Workgroup::new(Context { finding_log: Some(&own_log), ..self.context }, bound, job);
            for tracker in workgroup.waves.iter_mut().filter_map(|wave| wave.tracker.as_mut()) {
                tracker.only_screens = only_screens;
            }
            let stop = task.run(&mut workgroup, memories)?;
            Ok::<_, ExecutionError>((stop == Stop::Finished).then_some(own_log))
        };
        let starts_clean = quickest.uniform_taints().is_empty();
        let run_task = |(): &mut (), task: &Task<'_>, memories: &mut Memories<'a>| {
            if starts_clean && let Some(own_log) = attempt(task, memories, true)? {
                return Ok(own_log);
            }
            Ok(attempt(task, memories, false)?.expect("a tracked wave stops at no suspect"))
        };
        self.run(
            || (),
            run_task,
            |logs| finding_log.add_tasks(logs, &self.bound.shader, (job.grid, job.number)),
        )
    }

    /// `start` makes what a thread keeps from task to task. `accept` is given the results of each round that is not void.
    fn run<W, T: Send>(
        &self,
        start: impl Fn() -> W + Sync,
        run_task: impl Fn(&mut W, &Task<'_>, &mut Memories<'a>) -> Result<T, ExecutionError> + Sync,
        mut accept: impl FnMut(Vec<T>),
    ) -> Result<u64, ExecutionError> {
        let Self { context, bound, workgroups, per_task } = *self;
        let task_count = workgroups.div_ceil(per_task).min(TASKS_PER_ROUND as u64);
        let mut tasks = Vec::new();
        let may_be_void = bound.shader.reads_what_is_writable();
        let mut uncommitted = Vec::new();
        let commit = |tasks: &mut Vec<Memories<'_>>| {
            for deferral in tasks.iter_mut().flat_map(|memories| &mut memories.deferral) {
                dispatch!(context.level_or_baseline(), simd => deferral.commit(simd));
            }
        };
        let mut done = 0;
        while done < workgroups {
            tasks.resize_with(task_count as usize, || Memories::deferring(bound));
            let count =
                if done == 0 && may_be_void { TASKS_IN_FIRST_ROUND.min(tasks.len()) } else { tasks.len() };
            let round = &mut tasks[..count];
            let has_stopped = AtomicBool::new(false);
            let earlier_work = context.work.take();
            let run_task = |worker: &mut W, (task, memories): (usize, &mut Memories<'a>)| {
                let first = done + task as u64 * per_task;
                let task = Task { turns: first..workgroups.min(first + per_task), has_stopped: &has_stopped };
                run_task(worker, &task, memories)
            };
            let run_round = || round.par_iter_mut().enumerate().map_init(&start, run_task).collect();
            let ((), outcome): ((), Result<Vec<T>, ExecutionError>) =
                rayon::join(|| commit(&mut uncommitted), run_round);
            // A loop may have failed to end only because it did not see an earlier store.
            let results = if may_be_void { outcome.unwrap_or_default() } else { outcome? };
            let deferrals = Vec::from_iter(round.iter_mut().flat_map(|memories| &mut memories.deferral));
            let depends =
                |task: usize| deferrals[..task].iter().any(|earlier| deferrals[task].reads_from(earlier));
            if has_stopped.into_inner() || (0..count).any(depends) {
                context.work.take();
                context.work.add(earlier_work);
                break;
            }
            context.work.add(earlier_work);
            accept(results);
            if may_be_void {
                commit(&mut tasks);
            } else {
                // No task reads these stores, so they are made while the next round runs.
                std::mem::swap(&mut tasks, &mut uncommitted);
            }
            done += count as u64 * per_task;
        }
        commit(&mut uncommitted);
        Ok(done)
    }
}
