//! Judges one dispatch.
//!
//! A small one is run on ranges whole. So is one that differs from the reference by over the tight distance. Of any
//! other, only the workgroups are run that write what must be bounded, by the same rule as [a pixel](super::comparison).

use std::collections::BTreeSet;
use std::sync::Arc;

use super::expected::Expected;
use super::interpreter::{Affine, Bound, BoundedWave, Domain, Reach, Uniforms, Writes};
use super::likeness::{Likeness, spot_checks};
use super::stores::{Difference, Stored, is_of_subgroups};
use super::{PassVerdict, Seen, appends};
use crate::precision::Profile;
use crate::precision::freedoms::Freedoms;
use crate::webgpu::command::{Command, ComputePipeline, Output, PassCommand, PassState};
use crate::webgpu::compute::Grid;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::within_budget;
use crate::webgpu::resource::BufferRange;
use crate::webgpu::shader::code::{Access, Kind};
use crate::webgpu::shader::{BoundShader, LANES, Resource, Stop, first_lanes};

/// A dispatch is run again, with affine forms, if more than one in this many of its results are loose.
const LOOSE_SHARE: u64 = 10;
/// A dispatch of no more shader steps is small.
const MAX_SMALL_STEPS: u64 = 1 << 17;
/// Each costs a whole workgroup, so there are fewer than in a render pass.
const SPOT_CHECKS: usize = 8;
/// A binding is sparsely written if it has more bytes than this, and more than so many for each invocation.
const MAX_DENSE_BYTES: u64 = 1 << 20;
const MAX_DENSE_BYTES_PER_INVOCATION: u64 = 256;
/// Each run of pages is read back on its own.
const MAX_RUNS: usize = 16;

pub(super) struct Dispatch<'a> {
    pub profile: &'a Profile,
    bound: BoundShader,
    zeroes_workgroup_memory: bool,
    counts: [u32; 3],
    grid: Grid,
}

impl<'a> Dispatch<'a> {
    /// The commands have at most one.
    fn new(profile: &'a Profile, commands: &[PassCommand]) -> Result<Option<Self>, ExecutionError> {
        let mut found = None;
        PassState::default().walk(commands, &mut |state, command| {
            let bind = |pipeline: Arc<ComputePipeline>| {
                let shader = pipeline.shader.on(Freedoms::spelled_out())?;
                Ok((state.bind(&shader)?, pipeline.zero_initialize_workgroup_memory))
            };
            let bound = state.compute_pipeline.map(|pipeline| pipeline.clone().and_then(bind));
            found = bound.zip(command.workgroups());
        });
        let Some((bound, counts)) = found else { return Ok(None) };
        let (bound, zeroes_workgroup_memory) = bound?;
        within_budget("a dispatch", counts.into_iter().chain(bound.shader.workgroup_size))?;
        let grid = Grid::new(&bound.shader, counts);
        Ok(Some(Self { profile, bound, zeroes_workgroup_memory, counts, grid }))
    }

    pub fn no_writes(&self, distrusts_atomics: bool) -> Writes {
        Writes::new(self.grid.size() as u32, distrusts_atomics)
    }

    pub fn run<D: Domain>(&self, writes: Writes) -> Writes {
        self.run_some::<D>(0..self.grid.workgroups(), writes)
    }

    fn run_some<D: Domain>(&self, workgroups: impl Iterator<Item = u64>, mut writes: Writes) -> Writes {
        let Self { profile, bound, grid, .. } = self;
        let size = grid.size();
        let uniforms = Uniforms::new(&mut Reach { bound, upper: None, profile, writes: None });
        let mut waves = Vec::from_iter((0..size.div_ceil(LANES)).map(|_| BoundedWave::<D>::new()));
        for workgroup in workgroups {
            if !writes.is_known() {
                break;
            }
            writes.start_workgroup(size as u32, bound.shader.workgroup_words, self.zeroes_workgroup_memory);
            let mut reach = Reach { bound, upper: None, profile, writes: Some(&mut writes) };
            for (first, wave) in (0..).step_by(LANES).zip(&mut waves) {
                wave.bind(&reach, &uniforms);
                wave.start(first_lanes(size - first), 0, (workgroup as usize * size + first) as u32);
                for port in &bound.shader.inputs {
                    let words = grid.input(port, grid.workgroup_id(workgroup), first);
                    let is_free = is_of_subgroups(port.signal);
                    for (lane, word) in words.into_iter().enumerate() {
                        wave.set(port.register, lane, if is_free { Bound::ANY } else { Bound::exact(word) });
                    }
                }
            }
            let mut running = Vec::from_iter(&mut waves);
            while !running.is_empty() {
                running.retain_mut(|wave| wave.run(&mut reach) == Stop::AtBarrier);
            }
        }
        writes
    }

    /// Runs every workgroup. Returns whether an atomic load has raced, so that such loads give anything.
    fn run_whole(&self) -> (Writes, bool) {
        let writes = self.run::<Bound>(self.no_writes(false));
        if writes.must_restart && !writes.is_lost {
            (self.run::<Bound>(self.no_writes(true)), true)
        } else {
            (writes, false)
        }
    }

    pub fn hold(&self, stored: Stored<'_>, writes: &Writes) -> PassVerdict {
        stored.judge(writes, &|invocation| self.grid.name(invocation))
    }

    fn judge_whole(&self, stored: Stored<'_>) -> PassVerdict {
        let (writes, distrusts_atomics) = self.run_whole();
        if !writes.is_known() {
            let is_rounded = |difference: &Difference<'_>| difference.likeness < Likeness::Near;
            let is_settled = stored.differences().is_some_and(|(_, all)| all.iter().all(is_rounded));
            let as_a_list = if is_settled { None } else { appends::judge(self, stored) };
            return as_a_list.unwrap_or_else(|| stored.judge_unbounded());
        }
        let verdict = self.hold(stored, &writes);
        // Wrong values count too, so that a failure shows the narrowest range.
        let loose = verdict.written - verdict.confirmed - verdict.narrow;
        let has_floats_to_gain = !distrusts_atomics && LOOSE_SHARE * loose > verdict.written;
        if has_floats_to_gain {
            self.hold(stored, &self.run::<Affine>(self.no_writes(false)))
        } else {
            verdict
        }
    }

    /// Returns `None` unless a few workgroups show that nothing is wrong.
    fn spot_check(&self, stored: Stored<'_>) -> Option<PassVerdict> {
        let (changed, differences) = stored.differences()?;
        let mut picked = Vec::new();
        let mut rounded = Vec::new();
        for difference in &differences {
            match difference.likeness {
                Likeness::Equal => {}
                Likeness::Rounded(distance) => rounded.push((distance, difference)),
                Likeness::Near => picked.push(difference),
                Likeness::Far => return None,
            }
        }
        picked.extend(spot_checks(rounded, SPOT_CHECKS));
        let mut workgroups = BTreeSet::from_iter(picked.iter().flat_map(|one| self.likely_writers(one)));
        if changed == 0 {
            // A dispatch may write what was there already, and has then not written nothing.
            workgroups.insert(0);
        }
        if 2 * workgroups.len() as u64 > self.grid.workgroups() {
            return None;
        }
        let writes = self.run_some::<Bound>(workgroups.into_iter(), self.no_writes(false));
        let are_right = writes.is_known() && picked.iter().all(|one| stored.allows(&writes, one));
        let written = changed.max(writes.places.len() as u64);
        are_right.then(|| PassVerdict { written, confirmed: written, ..PassVerdict::default() })
    }

    /// The workgroups that write a place in the usual layouts. If none of them does, the whole dispatch is run.
    fn likely_writers(&self, difference: &Difference<'_>) -> Vec<u64> {
        let size = self.bound.shader.workgroup_size;
        let [across, down, _] = self.counts.map(u64::from);
        let of_invocation = |id: [u32; 3]| {
            let [x, y, z] =
                [0, 1, 2].map(|axis| u64::from((id[axis] / size[axis]).min(self.counts[axis] - 1)));
            x + across * (y + down * z)
        };
        match difference.output {
            Output::Texels(part) => {
                let [width, height] = [part.size.width, part.size.height];
                let index = difference.index as u32;
                let [x, y, z] = [index % width, index / width % height, index / width / height];
                vec![of_invocation([x, y, z]), of_invocation([y, x, z])]
            }
            Output::Words(range) => {
                // The last workgroup may be partly idle, and the invocations may be those of a picture's rows.
                let last = self.grid.workgroups() - 1;
                let share = difference.index as f64 / range.words().len() as f64;
                let width = u64::from(size[0]) * across;
                let invocation = (share * (self.grid.workgroups() * self.grid.size() as u64) as f64) as u64;
                let in_order = (invocation / self.grid.size() as u64).min(last);
                let in_rows = of_invocation([(invocation % width) as u32, (invocation / width) as u32, 0]);
                vec![in_order, in_order.saturating_sub(1), in_rows]
            }
        }
    }

    /// Whether all that the shader stores to this output is an `f32`.
    fn stores_only_floats(&self, output: &Output) -> bool {
        let is_it = |resource: &Resource| {
            Output::of(resource).is_some_and(|own| own.memory().address() == output.memory().address())
        };
        self.bound.shader.body.iter().all(|instruction| match instruction.kind {
            Kind::Access(Access::Store(cell)) if cell.is_float => true,
            Kind::Access(access) if access.writes() => {
                access.slot().is_none_or(|slot| !self.bound.resources[usize::from(slot)].iter().any(is_it))
            }
            _ => true,
        })
    }

    /// The addresses of all that any device may write, if those are known.
    fn places(&self) -> Option<Vec<usize>> {
        let (writes, _) = self.run_whole();
        if writes.is_known() { Some(writes.places) } else { appends::places(self) }
    }
}

pub(super) fn judge(
    profile: &Profile,
    commands: &[PassCommand],
    seen: &Seen,
    expected: Option<&Expected>,
) -> Result<PassVerdict, ExecutionError> {
    let Some(dispatch) = Dispatch::new(profile, commands)? else { return Ok(PassVerdict::default()) };
    let holds_floats = &|output: &Output| dispatch.stores_only_floats(output);
    let stored = Stored { profile, seen, expected, holds_floats };
    let is_large = expected.is_some_and(|expected| expected.shader_steps > MAX_SMALL_STEPS);
    let checked = if is_large { dispatch.spot_check(stored) } else { None };
    Ok(checked.unwrap_or_else(|| dispatch.judge_whole(stored)))
}

/// What must be read back after a command.
pub struct Footprint {
    /// All that a conforming device may write.
    pub outputs: Vec<Output>,
    /// The large bindings of which `outputs` has only some pages. A faulty device may still write the rest.
    pub narrowed: Vec<Output>,
}

impl Footprint {
    /// A compute pass must have just one dispatch.
    pub fn of(profile: &Profile, command: &Command) -> Self {
        let outputs = command.outputs();
        Self::narrowing(profile, command, &outputs).unwrap_or(Self { outputs, narrowed: Vec::new() })
    }

    fn narrowing(profile: &Profile, command: &Command, outputs: &[Output]) -> Option<Self> {
        let Command::Pass { targets: None, commands, .. } = command else { return None };
        let larger_than = |bytes: u64, output: &Output| match output {
            Output::Words(range) if range.bytes.len() as u64 > bytes => Some(range.clone()),
            _ => None,
        };
        outputs.iter().find_map(|output| larger_than(MAX_DENSE_BYTES, output))?;
        let dispatch = Dispatch::new(profile, commands).ok()??;
        let invocations = dispatch.grid.workgroups() * dispatch.grid.size() as u64;
        let max_bytes = MAX_DENSE_BYTES.max(MAX_DENSE_BYTES_PER_INVOCATION * invocations);
        outputs.iter().find_map(|output| larger_than(max_bytes, output))?;

        let places = dispatch.places()?;
        let mut footprint = Self { outputs: Vec::new(), narrowed: Vec::new() };
        for output in outputs {
            match larger_than(max_bytes, output) {
                Some(range) => {
                    footprint.outputs.extend(pages_with(&places, &range).into_iter().map(Output::Words));
                    footprint.narrowed.push(output.clone());
                }
                None => footprint.outputs.push(output.clone()),
            }
        }
        Some(footprint)
    }
}

/// The runs of a binding's pages that hold any of these addresses.
fn pages_with(places: &[usize], binding: &BufferRange) -> Vec<BufferRange> {
    let first_address = binding.words().as_ptr().addr();
    let offsets = places.iter().filter_map(|place| place.checked_sub(first_address));
    let pages =
        offsets.filter(|&offset| offset < binding.bytes.len()).map(|offset| offset / Output::PAGE_BYTES);
    let mut runs = Vec::<BufferRange>::new();
    for page in BTreeSet::from_iter(pages) {
        let start = binding.bytes.start + page * Output::PAGE_BYTES;
        let end = binding.bytes.end.min(start + Output::PAGE_BYTES);
        let is_full = runs.len() == MAX_RUNS;
        match runs.last_mut() {
            Some(last) if is_full || last.bytes.end == start => last.bytes.end = end,
            _ => runs.push(BufferRange { buffer: binding.buffer.clone(), bytes: start..end }),
        }
    }
    runs
}
