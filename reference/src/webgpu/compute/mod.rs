//! Dispatches. The result is always that of running the workgroups in order, and within one its waves in turn.

mod rounds;

use naga::BuiltIn;
use smallvec::SmallVec;
use viewproof_base::memory::{self, Activity};

use self::rounds::Rounds;
use crate::number::{batch, dispatch};
use crate::webgpu::command::{ComputePipeline, PassState};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, within_budget};
use crate::webgpu::shader::{
    BoundShader, LANES, Memories, Port, Shader, Signal, Stop, Trace, TraceBuffer, Wave, first_lanes,
};

/// A task has about this many instructions, counted once for each invocation, between these many invocations.
const INSTRUCTIONS_PER_TASK: u64 = 1 << 18;
const INVOCATIONS_PER_TASK: [u64; 2] = [64, 2048];

/// Returns the number of invocations. `number` is the dispatch's in its pass.
pub(crate) fn dispatch(
    context: Context<'_>,
    state: &PassState<'_>,
    pipeline: &ComputePipeline,
    counts: [u32; 3],
    number: u32,
) -> Result<u64, ExecutionError> {
    let shader = pipeline.shader.on(context.freedoms)?;
    let invocations = within_budget("a dispatch", counts.into_iter().chain(shader.workgroup_size))?;
    let quickest =
        &state.bind(&Context { finding_log: None, ..context }.quickest(&shader, state, invocations))?;
    // The check of portability counts its findings by instruction, so it tracks the shader as it is written.
    let as_written = context.finding_log.map(|_| state.bind(&shader)).transpose()?;
    let bound = as_written.as_ref().unwrap_or(quickest);
    let size = u64::from(shader.workgroup_size.iter().product::<u32>());
    let wave_count = size.div_ceil(LANES as u64);
    memory::ensure(
        Activity::Drawing,
        rayon::current_num_threads() as u64
            * wave_count
            * quickest.shader.wave_bytes().max(bound.shader.wave_bytes()),
    )?;
    let workgroups = invocations / size;
    let [least, most] = INVOCATIONS_PER_TASK;
    let per_task =
        (INSTRUCTIONS_PER_TASK / quickest.shader.body.len() as u64).clamp(least, most).div_ceil(size);
    let grid = &Grid::new(&shader, counts);
    let job = Job { grid, number, is_zeroed: pipeline.zero_initialize_workgroup_memory };
    if let Some(finding_log) = context.finding_log {
        finding_log.start_dispatch(size as u32);
    }
    let rounds = Rounds { context, bound, workgroups, per_task };
    let can_share = workgroups > per_task && context.level.is_some() && bound.shader.can_defer_stores();
    let run = || {
        let done = match context.finding_log {
            None if can_share && rayon::current_num_threads() > 1 => rounds.run_plain(job)?,
            // Even on one thread, deferred stores let a task be screened.
            Some(finding_log) if can_share && !finding_log.is_probe() => {
                rounds.run_checked(job, quickest, finding_log)?
            }
            _ => 0,
        };
        if done < workgroups {
            let mut workgroup = Workgroup::new(context, bound, job);
            let mut memories = Memories::new(bound);
            for turn in done..workgroups {
                workgroup.run(turn, &mut memories)?;
            }
            workgroup.count_work();
        }
        Ok(invocations)
    };
    run().inspect_err(|error: &ExecutionError| {
        if let Some((finding_log, line)) = context.finding_log.zip(error.line).filter(|_| invocations > 1) {
            finding_log.add_endless_loop(&bound.shader, line, number);
        }
    })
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
    let mut workgroup = Workgroup::new(context, bound, Job { grid: &grid, number: 0, is_zeroed: true });
    if bound.shader.reads_what_is_writable() {
        (0..own).try_for_each(|earlier| workgroup.run(earlier, &mut memories).map(drop))?;
    }
    workgroup.waves[local / LANES].trace_buffer = Some(TraceBuffer::of_lane(local % LANES));
    // A loop that never ends still has its notes.
    _ = workgroup.run(own, &mut memories);
    Ok(workgroup.waves[local / LANES].take_trace(bound))
}

/// The invocations of a dispatch.
pub(crate) struct Grid {
    counts: [u32; 3],
    workgroup_size: [u32; 3],
    subgroup_size: usize,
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
        Self { counts, workgroup_size, subgroup_size: shader.subgroup_size(), local_ids }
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
            BuiltIn::NumSubgroups => [self.size().div_ceil(self.subgroup_size) as u32; LANES],
            BuiltIn::SubgroupId => std::array::from_fn(|lane| ((first + lane) / self.subgroup_size) as u32),
            _ => port.signal.in_any_stage(self.subgroup_size),
        }
    }

    /// For a message. Invocations are counted through the workgroups in turn.
    pub fn name(&self, invocation: u32) -> String {
        let [x, y, z] = self.local_ids.each_ref().map(|ids| ids[invocation as usize % self.size()]);
        let [across, down, deep] = id_of((invocation as usize / self.size()) as u64, self.counts);
        format!("invocation ({x}, {y}, {z}) of workgroup ({across}, {down}, {deep})")
    }
}

/// What all workgroups of a dispatch share.
#[derive(Clone, Copy)]
struct Job<'a> {
    grid: &'a Grid,
    /// In its pass.
    number: u32,
    /// Whether the program may count on workgroup memory starting as zeros.
    is_zeroed: bool,
}

struct Workgroup<'a> {
    context: Context<'a>,
    job: Job<'a>,
    waves: Vec<Wave>,
}

impl<'a> Workgroup<'a> {
    fn new(context: Context<'a>, bound: &BoundShader, job: Job<'a>) -> Self {
        let mut waves = Vec::from_iter((0..job.grid.size().div_ceil(LANES)).map(|_| context.wave()));
        for wave in waves.iter_mut() {
            wave.bind(bound);
        }
        Self { context, job, waves }
    }

    /// Runs the one whose turn this is. If its waves only screen, it may stop at a suspect.
    fn run(&mut self, turn: u64, memories: &mut Memories<'_>) -> Result<Stop, ExecutionError> {
        let bound = memories.bound;
        let Job { grid, number, is_zeroed } = self.job;
        let size = grid.size();
        let is_backwards = self.context.freedoms.runs_backwards;
        let index = if is_backwards { grid.workgroups() - 1 - turn } else { turn };
        let first_invocation = |first: usize| (index as usize * size + first) as u32;
        let id = grid.workgroup_id(index);
        for (first, wave) in (0..).step_by(LANES).zip(&mut self.waves) {
            dispatch!(self.context.level_or_baseline(), _simd => {
                for port in &bound.shader.inputs {
                    *wave.input(port.register) = grid.input(port, id, first);
                }
            });
            wave.start(first_lanes(size - first), 0);
            if let Some(tracker) = &mut wave.tracker {
                tracker.start(bound, first_invocation(first));
            }
        }
        memories.start_workgroup();
        if let Some(finding_log) = self.context.finding_log {
            finding_log.start_workgroup(size as u32, bound.shader.workgroup_words, is_zeroed);
        }
        let mut running = SmallVec::<[_; 4]>::from_iter(&mut self.waves);
        if is_backwards {
            running.reverse();
        }
        while !running.is_empty() {
            for wave in std::mem::take(&mut running) {
                match wave.run(self.context.level, memories)? {
                    Stop::AtBarrier => running.push(wave),
                    Stop::AtSuspect => return Ok(Stop::AtSuspect),
                    Stop::Finished => {}
                }
            }
        }
        drop(running);
        if let Some(finding_log) = self.context.finding_log {
            for tracker in self.waves.iter().filter_map(|wave| wave.tracker.as_deref()) {
                finding_log.add_invocations(tracker, &bound.shader, (grid, number));
            }
            finding_log.end_workgroup(&bound.shader, (grid, number));
        }
        Ok(Stop::Finished)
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
