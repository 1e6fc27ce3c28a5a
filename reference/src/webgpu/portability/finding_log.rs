//! Counts what one pass's invocations have met, and keeps the first of each kind and line.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use naga::{BuiltIn, Span};
use viewproof_base::lock;

use super::witness::Probe;
use crate::webgpu::compute::Grid;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::finding::{Finding, FindingKind, kinds};
use crate::webgpu::render::varyings::VaryingLayout;
use crate::webgpu::render::vertices::{Indices, VaryingTaints};
use crate::webgpu::resource::Undefined;
use crate::webgpu::resource::buffer::load;
use crate::webgpu::shader::{Module, Port, Race, RaceList, Shader, Signal, TaintTracker, TrackedMemory};

/// Events with equal keys are counted as one finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    kind: FindingKind,
    /// The address of the shader's module, or 0 if no shader is at fault.
    module: usize,
    line: Option<u32>,
    /// Whether it came of an infinity or a NaN that the shader read.
    is_given: bool,
}

impl Key {
    /// For a finding that has no place in a shader.
    pub fn of(kind: FindingKind) -> Self {
        Self { kind, module: 0, line: None, is_given: false }
    }

    fn at(kind: FindingKind, shader: &Shader, span: Span) -> Self {
        let module = &shader.entry_point.module;
        Self { module: Arc::as_ptr(module).addr(), line: module.line_of(span), ..Self::of(kind) }
    }
}

/// The draw or dispatch, and a place in it. The least is the example, whichever thread met it.
pub(super) type Order = [u32; 3];

#[derive(Default)]
pub(crate) struct FindingLog {
    found: Mutex<BTreeMap<Key, (Order, Finding)>>,
    memory: Arc<Mutex<TrackedMemory>>,
    /// How many lanes have been given to fragments, so that each has a number.
    pub(super) fragments: AtomicU32,
    /// Whether the pass reads what an earlier one with a `domain` or `overflow` finding wrote.
    pub(super) has_spoiled_inputs: bool,
    /// If it has one, the pass is only being run again for some of its values.
    pub(super) probe: Option<Probe>,
}

/// Where the lanes of a wave are, for a message.
pub(super) struct Places<'a> {
    /// The shaders that their taints may come from. The last is the one that ran.
    pub shaders: &'a [&'a Shader],
    pub order: &'a dyn Fn(usize) -> Order,
    pub example: &'a dyn Fn(usize) -> String,
    /// From an invocation's number.
    pub name: &'a dyn Fn(u32) -> String,
}

impl FindingLog {
    /// Makes the log of one task of a dispatch, which [`add_tasks`](Self::add_tasks) takes.
    pub fn of_task() -> Self {
        Self { memory: Arc::new(Mutex::new(TrackedMemory::of_task())), ..Self::default() }
    }

    pub fn is_probe(&self) -> bool {
        self.probe.is_some()
    }

    pub fn tracker(&self) -> Box<TaintTracker> {
        let mut tracker = TaintTracker::sharing(&self.memory);
        tracker.recorder = self.probe.as_ref().map(|probe| probe.recorder.clone());
        tracker
    }

    pub fn start_dispatch(&self, workgroup_size: u32) {
        lock(&self.memory).start_dispatch(workgroup_size);
    }

    pub fn start_workgroup(&self, size: u32, words: usize, is_zeroed: bool) {
        lock(&self.memory).start_workgroup(size, words, is_zeroed);
    }

    pub fn end_workgroup(&self, shader: &Shader, dispatch: (&Grid, u32)) {
        let races = lock(&self.memory).end_workgroup();
        self.add_dispatch_races(&races, shader, dispatch);
    }

    /// Takes the logs of a round of tasks, which are in order, and searches those for races.
    pub fn add_tasks(&self, tasks: Vec<Self>, shader: &Shader, dispatch: (&Grid, u32)) {
        let mut memories = Vec::new();
        for task in tasks {
            for (key, (order, finding)) in std::mem::take(&mut *lock(&task.found)) {
                let more = finding.count - 1;
                self.add(key, order, || finding);
                lock(&self.found).entry(key).and_modify(|(_, finding)| finding.count += more);
            }
            memories.push(std::mem::take(&mut *lock(&task.memory)));
        }
        let races = lock(&self.memory).add_tasks(&mut memories);
        self.add_dispatch_races(&races, shader, dispatch);
    }

    /// Notes that a loop at this line has not ended. That is a finding of its own if the loop only waits.
    pub fn add_endless_loop(&self, shader: &Shader, line: u32, dispatch: u32) {
        if let Some((span, true)) = shader.loop_at(line) {
            let example = &|_| format!("dispatch {dispatch}");
            let places =
                Places { shaders: &[], order: &|_| [dispatch, 0, 0], example, name: &|_| String::new() };
            self.add_in_shader(
                Key::at(FindingKind::Order, shader, span),
                (shader, span),
                &places,
                0,
                &kinds::endless_wait,
            );
        }
    }

    /// Says whether a finding so far accounts for two devices parting at a line of this module.
    pub(super) fn explains(&self, module: &Arc<Module>, line: Option<u32>) -> bool {
        lock(&self.found).keys().any(|key| {
            let is_here = key.module == Arc::as_ptr(module).addr();
            match key.kind {
                FindingKind::Invariance => true,
                FindingKind::Race | FindingKind::Uninitialized => is_here,
                _ => is_here && key.line == line,
            }
        })
    }

    /// Counts one event. `describe` is called only if it is the earliest of its key so far.
    pub(super) fn add(&self, key: Key, order: Order, describe: impl FnOnce() -> Finding) {
        let mut found = lock(&self.found);
        match found.get_mut(&key) {
            Some((first, finding)) if *first <= order => finding.count += 1,
            earlier => {
                let count = earlier.map_or(0, |(_, finding)| finding.count) + 1;
                found.insert(key, (order, Finding { count, ..describe() }));
            }
        }
    }

    /// Counts the undefined samples among those that a copy or a resolve reads. `reader` says who reads what.
    pub(super) fn add_reads<'a>(&self, notes: impl Iterator<Item = &'a AtomicU32>, reader: &str) {
        let mut causes = notes.filter_map(|note| Undefined::of_note(load(note)));
        if let Some(first) = causes.next() {
            let finding = Finding { count: 1 + causes.count() as u64, ..kinds::undefined(first, reader) };
            lock(&self.found).insert(Key::of(finding.kind), ([0; 3], finding));
        }
    }

    fn add_in_shader(
        &self,
        key: Key,
        (shader, span): (&Shader, Span),
        places: &Places<'_>,
        lane: usize,
        describe: &dyn Fn() -> Finding,
    ) {
        let placed = || Finding {
            line: key.line,
            excerpt: shader.entry_point.module.excerpt(span),
            example: Some((places.example)(lane)),
            ..describe()
        };
        self.add(key, (places.order)(lane), placed);
    }

    /// Counts the taints that have reached a wave's outputs, and its races. An invocation counts once for each kind and line.
    pub(super) fn add_wave(&self, tracker: &TaintTracker, places: &Places<'_>) {
        let mut counted = Vec::new();
        for &(lane, ref taint) in &tracker.reached {
            for shader in places.shaders.iter().filter(|shader| shader.entry_point.stage == taint.stage) {
                let key = Key::at(kinds::kind_of(taint.hazard), shader, taint.span);
                let key = Key { is_given: taint.hazard.is_given(), ..key };
                if !counted.contains(&(lane, key)) {
                    counted.push((lane, key));
                    let describe = || kinds::of_taint(taint, shader.entry_point.module.excerpt(taint.span));
                    self.add_in_shader(key, (shader, taint.span), places, lane, &describe);
                }
            }
        }
        self.add_races(&tracker.races, tracker.first_invocation, places);
    }

    /// `first` is the invocation that the places call lane 0.
    fn add_races(&self, races: &RaceList, first: u32, places: &Places<'_>) {
        let Some(shader) = places.shaders.last() else { return };
        for &Race { span, touches } in races.iter() {
            let lane = touches[1].invocation.wrapping_sub(first) as usize;
            let key = Key::at(FindingKind::Race, shader, span);
            self.add_in_shader(key, (shader, span), places, lane, &|| kinds::of_race(touches, places.name));
        }
    }

    fn add_dispatch_races(&self, races: &RaceList, shader: &Shader, dispatch: (&Grid, u32)) {
        in_dispatch(shader, dispatch, 0, |places| self.add_races(races, 0, places));
    }

    pub fn add_invocations(&self, tracker: &TaintTracker, shader: &Arc<Shader>, dispatch: (&Grid, u32)) {
        if let Some((probe, recorder)) = self.probe.as_ref().zip(tracker.recorder.as_ref()) {
            return probe.add_invocations(recorder, shader, dispatch.1, tracker.first_invocation);
        }
        in_dispatch(shader, dispatch, tracker.first_invocation, |places| self.add_wave(tracker, places));
    }

    /// A position and a clip distance are outputs. A varying is one only if a fragment makes use of it, so its taint is kept.
    pub fn add_vertices(
        &self,
        tracker: &mut TaintTracker,
        (shader, layout): (&Arc<Shader>, &VaryingLayout),
        (draw, first, lanes, indices): (u32, usize, Range<usize>, &Indices),
        taints: &mut VaryingTaints,
    ) {
        if let Some((probe, recorder)) = self.probe.as_ref().zip(tracker.recorder.as_ref()) {
            return probe.add_invocations(recorder, shader, draw, first as u32);
        }
        let places_the_vertex =
            |port: &&Port| matches!(port.signal, Signal::Position | Signal::BuiltIn(BuiltIn::ClipDistances));
        for register in shader.outputs.iter().filter(places_the_vertex).map(|port| port.register) {
            for lane in lanes.clone() {
                tracker.output(register, lane);
            }
        }
        for (column, port) in layout.ports.iter().enumerate() {
            let Some(register) = shader.output(port.signal, port.component) else { continue };
            for lane in lanes.clone() {
                if let Some(taint) = tracker.get(register, lane) {
                    taints.insert(((first + lane) as u32, column), taint);
                }
            }
        }
        let example = &|lane: usize| {
            format!("draw {draw}, vertex {} of instance {}", indices.vertices[lane], indices.instances[lane])
        };
        let order = &|lane| [draw, 0, (first + lane) as u32];
        self.add_wave(tracker, &Places { shaders: &[shader], order, example, name: &|_| "a vertex".into() });
    }

    /// Returns the findings in the order in which they were met.
    pub(super) fn into_findings(self) -> Result<Vec<Finding>, ExecutionError> {
        lock(&self.memory).shortage.take().map_or(Ok(()), Err)?;
        let mut found = std::mem::take(&mut *lock(&self.found));
        // What a shader made infinite has its finding there, and not again in each one that reads it.
        if self.has_spoiled_inputs || found.keys().any(|key| !key.is_given && key.kind.spoils_floats()) {
            found.retain(|key, _| !key.is_given);
        }
        let mut found = Vec::from_iter(found.into_values());
        found.sort_by_key(|(order, finding)| (*order, finding.line, finding.kind));
        Ok(found.into_iter().map(|(_, finding)| finding).collect())
    }
}

/// Lends the places of a dispatch's invocations, from `first` on.
fn in_dispatch(shader: &Shader, (grid, dispatch): (&Grid, u32), first: u32, visit: impl FnOnce(&Places<'_>)) {
    let example = &|lane| format!("dispatch {dispatch}, {}", grid.name(first + lane as u32));
    let order = &|lane| [dispatch, 0, first + lane as u32];
    visit(&Places { shaders: &[shader], order, example, name: &|number| grid.name(number) });
}
