//! Dispatches. The result is always that of running the workgroups in order, and within one its waves in turn.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use naga::BuiltIn;
use rayon::prelude::*;
use smallvec::SmallVec;
use viewproof_base::memory::{self, Activity};

use crate::number::{batch, dispatch};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, within_budget};
use crate::webgpu::shader::{
    BoundShader, LANES, Memories, Port, SUBGROUP_SIZE, Shader, Signal, Stop, Trace, TraceBuffer, Wave,
    first_lanes,
};

/// A task has about this many instructions, counted once for each invocation, between these many invocations.
const INSTRUCTIONS_PER_TASK: u64 = 1 << 18;
const INVOCATIONS_PER_TASK: [u64; 2] = [64, 2048];
/// How many tasks run before their stores are made. It bounds the memory for those, whatever the number of threads.
const TASKS_PER_ROUND: usize = 32;
/// The first round is short, since it is wasted if the workgroups turn out to depend on each other.
const TASKS_IN_FIRST_ROUND: usize = 4;

/// Returns the number of invocations.
pub(crate) fn dispatch(
    context: Context<'_>,
    bound: &BoundShader,
    counts: [u32; 3],
    number: u32,
    zeroes_workgroup_memory: bool,
) -> Result<u64, ExecutionError> {
    let invocations = within_budget("a dispatch", counts.into_iter().chain(bound.shader.workgroup_size))?;
    let size = u64::from(bound.shader.workgroup_size.iter().product::<u32>());
    let wave_count = size.div_ceil(LANES as u64);
    memory::ensure(
        Activity::Drawing,
        rayon::current_num_threads() as u64 * wave_count * bound.shader.wave_bytes(),
    )?;
    let workgroups = invocations / size;
    let [least, most] = INVOCATIONS_PER_TASK;
    let per_task = (INSTRUCTIONS_PER_TASK / bound.shader.body.len() as u64).clamp(least, most).div_ceil(size);
    let grid = Grid::new(&bound.shader, counts);
    let start = || Workgroup {
        is_zeroed: zeroes_workgroup_memory,
        ..Workgroup::new(context, bound, (&grid, number))
    };
    if let Some(finding_log) = context.finding_log {
        finding_log.start_dispatch(size as u32);
    }
    let can_share =
        workgroups > per_task && rayon::current_num_threads() > 1 && bound.shader.can_defer_stores();
    let mut done = 0;
    if can_share && context.finding_log.is_none() && context.level.is_some() {
        done = run_side_by_side(context, bound, workgroups, per_task, start)?;
    }
    if done < workgroups {
        let mut workgroup = start();
        let mut memories = Memories::new(bound);
        for turn in done..workgroups {
            workgroup.run(turn, &mut memories)?;
        }
        workgroup.count_work();
    }
    Ok(invocations)
}

/// Runs rounds of tasks with their stores deferred, until one is void. It returns how many workgroups are then done.
fn run_side_by_side<'a>(
    context: Context<'_>,
    bound: &BoundShader,
    workgroups: u64,
    per_task: u64,
    start: impl Fn() -> Workgroup<'a> + Sync,
) -> Result<u64, ExecutionError> {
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
        let run_task = |workgroup: &mut Workgroup<'a>, (task, memories): (usize, &mut Memories<'_>)| {
            let turns = (done + task as u64 * per_task..workgroups).take(per_task as usize);
            for turn in turns.take_while(|_| !has_stopped.load(Relaxed)) {
                let outcome = workgroup.run(turn, memories);
                if outcome.is_err() || memories.deferral.as_ref().is_some_and(|deferral| deferral.is_void) {
                    has_stopped.store(true, Relaxed);
                }
                outcome?;
            }
            workgroup.count_work();
            Ok(())
        };
        let run_round = || round.par_iter_mut().enumerate().try_for_each_init(&start, run_task);
        let (_, outcome): ((), Result<(), ExecutionError>) =
            rayon::join(|| commit(&mut uncommitted), run_round);
        // A loop may have failed to end only because it did not see an earlier store.
        if !may_be_void {
            outcome?;
        }
        let deferrals = Vec::from_iter(round.iter_mut().flat_map(|memories| &mut memories.deferral));
        let depends =
            |task: usize| deferrals[..task].iter().any(|earlier| deferrals[task].reads_from(earlier));
        if has_stopped.into_inner() || (0..count).any(depends) {
            context.work.take();
            context.work.add(earlier_work);
            break;
        }
        context.work.add(earlier_work);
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

/// Runs as much of a dispatch as one invocation depends on, for a shader that is traced. `id` is its global one.
pub(crate) fn trace(
    context: Context<'_>,
    bound: &BoundShader,
    counts: [u32; 3],
    id: [u32; 3],
) -> Result<Trace, ExecutionError> {
    let size = bound.shader.workgroup_size;
    within_budget("a dispatch", counts.into_iter().chain(size))?;
    let ends = [0, 1, 2].map(|axis| counts[axis] * size[axis]);
    if (0..3).any(|axis| id[axis] >= ends[axis]) {
        return Err(ExecutionError::unsupported(format!("there is no invocation {id:?} among {ends:?}")));
    }
    let index_of = |[x, y, z]: [u32; 3], [width, height, _]: [u32; 3]| x + width * (y + height * z);
    let own = u64::from(index_of([0, 1, 2].map(|axis| id[axis] / size[axis]), counts));
    let local = index_of([0, 1, 2].map(|axis| id[axis] % size[axis]), size) as usize;
    let grid = Grid::new(&bound.shader, counts);
    let mut memories = Memories::new(bound);
    let mut workgroup = Workgroup::new(context, bound, (&grid, 0));
    if bound.shader.reads_what_is_writable() {
        (0..own).try_for_each(|earlier| workgroup.run(earlier, &mut memories))?;
    }
    workgroup.waves[local / LANES].trace_buffer = Some(TraceBuffer::of_lane(local % LANES));
    // A loop that never ends still has its notes.
    _ = workgroup.run(own, &mut memories);
    Ok(workgroup.waves[local / LANES].take_trace(&bound.shader))
}

/// The invocations of a dispatch.
pub(crate) struct Grid {
    counts: [u32; 3],
    workgroup_size: [u32; 3],
    /// For each axis, each invocation's local id, up to the end of the last wave.
    local_ids: [Vec<u32>; 3],
}

impl Grid {
    pub fn new(shader: &Shader, counts: [u32; 3]) -> Self {
        let workgroup_size = shader.workgroup_size;
        let size = shader.workgroup_size.iter().product::<u32>();
        let mut local_ids = [const { Vec::new() }; 3];
        let mut id = [0; 3];
        for _ in 0..size.next_multiple_of(LANES as u32) {
            for (ids, coordinate) in local_ids.iter_mut().zip(id) {
                ids.push(coordinate);
            }
            // X changes fastest. Counting spares a small dispatch three divisions for each invocation.
            id = match id {
                [x, y, z] if x + 1 < workgroup_size[0] => [x + 1, y, z],
                [_, y, z] if y + 1 < workgroup_size[1] => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
        Self { counts, workgroup_size, local_ids }
    }

    pub fn workgroups(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).product()
    }

    /// The invocations in a workgroup.
    pub fn size(&self) -> usize {
        self.workgroup_size.iter().product::<u32>() as usize
    }

    pub fn workgroup_id(&self, workgroup: u64) -> [u32; 3] {
        id_of(workgroup, self.counts)
    }

    /// For the wave that starts at this invocation of the workgroup that has this id.
    #[inline(always)]
    pub fn input(&self, port: &Port, id: [u32; 3], first: usize) -> [u32; LANES] {
        let Signal::BuiltIn(built_in) = port.signal else { return [0; LANES] };
        let axis = port.component as usize;
        let local_ids: [u32; LANES] =
            *self.local_ids[axis][first..].first_chunk().expect("they reach the last wave's end");
        let start = id[axis] * self.workgroup_size[axis];
        match built_in {
            BuiltIn::GlobalInvocationId => batch!(lane => start.wrapping_add(local_ids[lane])),
            BuiltIn::LocalInvocationId => local_ids,
            BuiltIn::LocalInvocationIndex => batch!(lane => first.wrapping_add(lane) as u32),
            BuiltIn::WorkGroupId => [id[axis]; LANES],
            BuiltIn::WorkGroupSize => [self.workgroup_size[axis]; LANES],
            BuiltIn::NumWorkGroups => [self.counts[axis]; LANES],
            BuiltIn::NumSubgroups => [self.size().div_ceil(SUBGROUP_SIZE) as u32; LANES],
            BuiltIn::SubgroupId => std::array::from_fn(|lane| ((first + lane) / SUBGROUP_SIZE) as u32),
            _ => port.signal.in_any_stage(),
        }
    }

    /// For a message. Invocations are counted through the workgroups in turn.
    pub fn name(&self, invocation: u32) -> String {
        let [x, y, z] = self.local_ids.each_ref().map(|ids| ids[invocation as usize % self.size()]);
        let [across, down, deep] = id_of((invocation as usize / self.size()) as u64, self.counts);
        format!("invocation ({x}, {y}, {z}) of workgroup ({across}, {down}, {deep})")
    }
}

struct Workgroup<'a> {
    context: Context<'a>,
    grid: &'a Grid,
    /// In its pass.
    dispatch: u32,
    /// Whether the program may count on its memory starting as zeros.
    is_zeroed: bool,
    waves: Vec<Wave>,
}

impl<'a> Workgroup<'a> {
    fn new(context: Context<'a>, bound: &BoundShader, (grid, dispatch): (&'a Grid, u32)) -> Self {
        let mut waves = Vec::from_iter((0..grid.size().div_ceil(LANES)).map(|_| context.wave()));
        for wave in waves.iter_mut() {
            wave.bind(bound);
        }
        Self { context, grid, dispatch, is_zeroed: true, waves }
    }

    /// Runs the one whose turn this is.
    fn run(&mut self, turn: u64, memories: &mut Memories<'_>) -> Result<(), ExecutionError> {
        let bound = memories.bound;
        let size = self.grid.size();
        let is_backwards = self.context.freedoms.runs_backwards;
        let index = if is_backwards { self.grid.workgroups() - 1 - turn } else { turn };
        let first_invocation = |first: usize| (index as usize * size + first) as u32;
        let id = self.grid.workgroup_id(index);
        for (first, wave) in (0..).step_by(LANES).zip(&mut self.waves) {
            dispatch!(self.context.level_or_baseline(), _simd => {
                for port in &bound.shader.inputs {
                    *wave.input(port.register) = self.grid.input(port, id, first);
                }
            });
            wave.start(first_lanes(size - first), 0);
            if let Some(tracker) = &mut wave.tracker {
                tracker.start(bound, first_invocation(first));
            }
        }
        memories.start_workgroup();
        if let Some(finding_log) = self.context.finding_log {
            let invocations = first_invocation(0)..first_invocation(size);
            finding_log.start_workgroup(invocations, bound.shader.workgroup_words, self.is_zeroed);
        }
        let mut running = SmallVec::<[_; 4]>::from_iter(&mut self.waves);
        if is_backwards {
            running.reverse();
        }
        while !running.is_empty() {
            for wave in std::mem::take(&mut running) {
                if wave.run(self.context.level, memories)? == Stop::AtBarrier {
                    running.push(wave);
                }
            }
        }
        drop(running);
        for (first, wave) in (0..).step_by(LANES).zip(&mut self.waves) {
            if let Some((finding_log, tracker)) = self.context.finding_log.zip(wave.tracker.as_ref()) {
                finding_log.add_invocations(
                    tracker,
                    &bound.shader,
                    (self.grid, self.dispatch),
                    first_invocation(first),
                );
            }
        }
        Ok(())
    }

    /// Adds what its waves have done to the dispatch's count. All threads share that, so it is done once for each task.
    fn count_work(&mut self) {
        for wave in &mut self.waves {
            self.context.work.take_from(wave);
        }
    }
}

/// X changes fastest.
fn id_of(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    let row = index / width;
    [index % width, row % height, row / height].map(|coordinate| coordinate as u32)
}
