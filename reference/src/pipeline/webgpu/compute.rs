//! Dispatches. The result is always that of running the workgroups in order, and within one its waves in turn.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::Level;
use naga::BuiltIn;
use rayon::prelude::*;
use viewproof_core::private::memory::{self, Activity};

use super::within_budget;
use crate::obstacle::Obstacle;
use crate::program::wgsl::{BoundShader, LANES, Memories, SUBGROUP_SIZE, Signal, Stop, Wave, first_lanes};

/// About how many invocations one thread takes at a time.
const INVOCATIONS_PER_TASK: u64 = 2048;
/// How many tasks run before their stores are made. It bounds the memory for those, whatever the number of threads.
const TASKS_PER_ROUND: u64 = 32;

/// It gives the number of invocations.
pub(super) fn dispatch(level: Option<Level>, bound: &BoundShader, counts: [u32; 3]) -> Result<u64, Obstacle> {
    let invocations = within_budget("a dispatch", counts.into_iter().chain(bound.shader.workgroup_size))?;
    let size = u64::from(bound.shader.workgroup_size.iter().product::<u32>());
    let wave_count = size.div_ceil(LANES as u64);
    memory::ensure(
        Activity::Drawing,
        rayon::current_num_threads() as u64 * wave_count * bound.shader.wave_bytes(),
    )?;
    let (workgroups, per_task) = (invocations / size, INVOCATIONS_PER_TASK.div_ceil(size));
    let start = || Workgroup::new(level, bound, counts, wave_count);
    let in_order = |first: u64| {
        let (mut workgroup, mut memories) = (start(), Memories::new(bound));
        (first..workgroups).try_for_each(|index| workgroup.run(index, &mut memories)).map(|()| invocations)
    };
    if bound.shader.reads_its_writes() || workgroups <= per_task {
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
        let tasks: Result<Vec<_>, _> =
            (0..TASKS_PER_ROUND).into_par_iter().map_init(start, run_task).collect();
        let tasks = tasks?;
        if tasks.iter().any(Memories::is_full) {
            return in_order(first);
        }
        tasks.into_iter().for_each(Memories::make_deferred_stores);
    }
    Ok(invocations)
}

struct Workgroup {
    level: Option<Level>,
    counts: [u32; 3],
    waves: Vec<Wave>,
    /// Each invocation's local id.
    local_ids: Vec<[u32; 3]>,
}

impl Workgroup {
    fn new(level: Option<Level>, bound: &BoundShader, counts: [u32; 3], wave_count: u64) -> Self {
        let mut waves = Vec::from_iter((0..wave_count).map(|_| Wave::default()));
        waves.iter_mut().for_each(|wave| wave.bind(bound));
        let local_ids = (0..wave_count * LANES as u64).map(|index| id_of(index, bound.shader.workgroup_size));
        Self { level, counts, waves, local_ids: local_ids.collect() }
    }

    fn run(&mut self, index: u64, memories: &mut Memories<'_>) -> Result<(), Obstacle> {
        let (shader, id) = (&memories.bound.shader, id_of(index, self.counts));
        let size = shader.workgroup_size.iter().product::<u32>() as usize;
        for (first, wave) in (0..).step_by(LANES).zip(&mut self.waves) {
            let local_ids = &self.local_ids[first..first + LANES];
            for port in &shader.inputs {
                let (Signal::BuiltIn(built_in), axis) = (port.signal, port.component as usize) else {
                    continue;
                };
                let start = id[axis] * shader.workgroup_size[axis];
                *wave.input(port.register) = match built_in {
                    BuiltIn::GlobalInvocationId => std::array::from_fn(|lane| start + local_ids[lane][axis]),
                    BuiltIn::LocalInvocationId => std::array::from_fn(|lane| local_ids[lane][axis]),
                    BuiltIn::LocalInvocationIndex => std::array::from_fn(|lane| (first + lane) as u32),
                    BuiltIn::WorkGroupId => [id[axis]; LANES],
                    BuiltIn::WorkGroupSize => [shader.workgroup_size[axis]; LANES],
                    BuiltIn::NumWorkGroups => [self.counts[axis]; LANES],
                    BuiltIn::NumSubgroups => [size.div_ceil(SUBGROUP_SIZE) as u32; LANES],
                    BuiltIn::SubgroupId => {
                        std::array::from_fn(|lane| ((first + lane) / SUBGROUP_SIZE) as u32)
                    }
                    _ => port.signal.in_any_stage(),
                };
            }
            wave.start(first_lanes(size - first), 0);
        }
        memories.start_workgroup();
        let mut running = Vec::from_iter(&mut self.waves);
        while !running.is_empty() {
            for wave in std::mem::take(&mut running) {
                if wave.run(self.level, memories)? == Stop::AtBarrier {
                    running.push(wave);
                }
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
