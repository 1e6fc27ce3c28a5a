//! Dispatches. The result is always that of running the workgroups in order, and within one its waves in turn.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use naga::BuiltIn;
use rayon::prelude::*;
use smallvec::SmallVec;
use viewproof_base::memory::{self, Activity};

use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, within_budget};
use crate::webgpu::shader::{
    BoundShader, LANES, Memories, Port, SUBGROUP_SIZE, Shader, Signal, Stop, Trace, TraceBuffer, Wave,
    first_lanes,
};

/// About how many invocations one thread takes at a time.
const INVOCATIONS_PER_TASK: u64 = 2048;
/// How many tasks run before their stores are made. It bounds the memory for those, whatever the number of threads.
const TASKS_PER_ROUND: u64 = 32;

/// It gives the number of invocations.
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
    let (workgroups, per_task) = (invocations / size, INVOCATIONS_PER_TASK.div_ceil(size));
    let grid = Grid::new(&bound.shader, counts);
    let start = || Workgroup {
        is_zeroed: zeroes_workgroup_memory,
        ..Workgroup::new(context, bound, (&grid, number))
    };
    if let Some(finding_log) = context.finding_log {
        finding_log.start_dispatch(size as u32);
    }
    let in_order = |first: u64| {
        let (mut workgroup, mut memories) = (start(), Memories::new(bound));
        (first..workgroups).try_for_each(|index| workgroup.run(index, &mut memories)).map(|()| invocations)
    };
    if bound.shader.reads_what_is_writable() || context.finding_log.is_some() || workgroups <= per_task {
        return in_order(0);
    }
    // No workgroup reads what another writes, so they can run side by side if their stores are then made in order.
    let has_failed = AtomicBool::new(false);
    for first in (0..workgroups).step_by((per_task * TASKS_PER_ROUND) as usize) {
        let run_task = |workgroup: &mut Workgroup, task: u64| {
            let mut memories = Memories::deferring(bound);
            let indices = (first + task * per_task..workgroups).take(per_task as usize);
            let outcome = indices
                .take_while(|_| !has_failed.load(Relaxed))
                .try_for_each(|index| workgroup.run(index, &mut memories));
            outcome.inspect_err(|_| has_failed.store(true, Relaxed)).map(|()| memories)
        };
        let earlier = context.work.take();
        let tasks: Result<Vec<_>, _> =
            (0..TASKS_PER_ROUND).into_par_iter().map_init(start, run_task).collect();
        let tasks = tasks?;
        if tasks.iter().any(Memories::is_full) {
            context.work.take();
            context.work.add(earlier);
            return in_order(first);
        }
        context.work.add(earlier);
        tasks.into_iter().for_each(Memories::make_deferred_stores);
    }
    Ok(invocations)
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
    let (grid, mut memories) = (Grid::new(&bound.shader, counts), Memories::new(bound));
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
    /// Each invocation's local id, up to the end of the last wave.
    local_ids: Vec<[u32; 3]>,
}

impl Grid {
    pub fn new(shader: &Shader, counts: [u32; 3]) -> Self {
        let (workgroup_size, size) = (shader.workgroup_size, shader.workgroup_size.iter().product::<u32>());
        let local_ids =
            (0..size.next_multiple_of(LANES as u32)).map(|index| id_of(index.into(), workgroup_size));
        Self { counts, workgroup_size, local_ids: local_ids.collect() }
    }

    pub fn workgroups(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).product()
    }

    /// The invocations in a workgroup.
    pub fn size(&self) -> usize {
        self.workgroup_size.iter().product::<u32>() as usize
    }

    /// For the wave that starts at this invocation of this workgroup.
    pub fn input(&self, port: &Port, workgroup: u64, first: usize) -> [u32; LANES] {
        let (id, local_ids, axis) =
            (id_of(workgroup, self.counts), &self.local_ids[first..first + LANES], port.component as usize);
        let Signal::BuiltIn(built_in) = port.signal else { return [0; LANES] };
        let start = id[axis] * self.workgroup_size[axis];
        match built_in {
            BuiltIn::GlobalInvocationId => std::array::from_fn(|lane| start + local_ids[lane][axis]),
            BuiltIn::LocalInvocationId => std::array::from_fn(|lane| local_ids[lane][axis]),
            BuiltIn::LocalInvocationIndex => std::array::from_fn(|lane| (first + lane) as u32),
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
        let [x, y, z] = self.local_ids[invocation as usize % self.size()];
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
        waves.iter_mut().for_each(|wave| wave.bind(bound));
        Self { context, grid, dispatch, is_zeroed: true, waves }
    }

    /// Runs the one whose turn this is.
    fn run(&mut self, turn: u64, memories: &mut Memories<'_>) -> Result<(), ExecutionError> {
        let (bound, size, is_backwards) =
            (memories.bound, self.grid.size(), self.context.freedoms.runs_backwards);
        let index = if is_backwards { self.grid.workgroups() - 1 - turn } else { turn };
        let first_invocation = |first: usize| (index as usize * size + first) as u32;
        for (first, wave) in (0..).step_by(LANES).zip(&mut self.waves) {
            for port in &bound.shader.inputs {
                *wave.input(port.register) = self.grid.input(port, index, first);
            }
            wave.start(first_lanes(size - first), 0);
            wave.tracker.iter_mut().for_each(|tracker| tracker.start(bound, first_invocation(first)));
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
            self.context.work.take_from(wave);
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
}

/// X changes fastest.
fn id_of(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [index % width, index / width % height, index / (width * height)].map(|coordinate| coordinate as u32)
}
