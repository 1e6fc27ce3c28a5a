//! Counts what one pass's invocations have met, and keeps the first of each kind and line.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use naga::BuiltIn;
use viewproof_base::lock;

use crate::webgpu::compute::Grid;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::finding::{Finding, FindingKind, kinds};
use crate::webgpu::render::varyings::VaryingLayout;
use crate::webgpu::render::vertices::{Indices, VaryingTaints};
use crate::webgpu::resource::Undefined;
use crate::webgpu::resource::buffer::load;
use crate::webgpu::shader::{Port, Shader, Signal, TaintTracker, TrackedMemory};

/// Events with equal keys are counted as one finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    kind: FindingKind,
    /// The address of the shader's module, or 0 if no shader is at fault.
    module: usize,
    line: Option<u32>,
}

impl Key {
    /// For a finding that has no place in a shader.
    pub fn of(kind: FindingKind) -> Self {
        Self { kind, module: 0, line: None }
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
    pub fn tracker(&self) -> Box<TaintTracker> {
        TaintTracker::sharing(&self.memory)
    }

    /// Forgets all earlier accesses, since dispatches are in order with each other.
    pub fn start_dispatch(&self, workgroup_size: u32) {
        let mut memory = lock(&self.memory);
        let shortage = memory.shortage.take();
        *memory = TrackedMemory::new(workgroup_size);
        memory.shortage = shortage;
    }

    pub fn start_workgroup(&self, invocations: Range<u32>, words: usize, is_zeroed: bool) {
        lock(&self.memory).start_workgroup(invocations, words, is_zeroed);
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

    /// Counts the taints that have reached a wave's outputs, and its races. An invocation counts once for each kind and line.
    pub(super) fn add_wave(&self, tracker: &TaintTracker, places: &Places<'_>) {
        let mut counted = Vec::new();
        let mut add = |lane: usize, kind, shader: &Shader, span, describe: &dyn Fn() -> Finding| {
            let module = &shader.entry_point.module;
            let key = Key { kind, module: Arc::as_ptr(module).addr(), line: module.line_of(span) };
            if !counted.contains(&(lane, key)) {
                counted.push((lane, key));
                let placed = || Finding {
                    line: key.line,
                    excerpt: module.excerpt(span),
                    example: Some((places.example)(lane)),
                    ..describe()
                };
                self.add(key, (places.order)(lane), placed);
            }
        };
        for (lane, taint) in &tracker.reached {
            for shader in places.shaders.iter().filter(|shader| shader.entry_point.stage == taint.stage) {
                let describe = || kinds::of_taint(taint, shader.entry_point.module.excerpt(taint.span));
                add(*lane, kinds::kind_of(taint.hazard), shader, taint.span, &describe);
            }
        }
        for (race, shader) in tracker.races.iter().filter_map(|race| Some((race, places.shaders.last()?))) {
            add(race.lane, FindingKind::Race, shader, race.span, &|| {
                kinds::of_race(race.touches, places.name)
            });
        }
    }

    pub fn add_invocations(
        &self,
        tracker: &TaintTracker,
        shader: &Shader,
        (grid, dispatch): (&Grid, u32),
        first: u32,
    ) {
        let example = &|lane| format!("dispatch {dispatch}, {}", grid.name(first + lane as u32));
        let order = &|lane| [dispatch, 0, first + lane as u32];
        self.add_wave(
            tracker,
            &Places { shaders: &[shader], order, example, name: &|number| grid.name(number) },
        );
    }

    /// A position and a clip distance are outputs. A varying is one only if a fragment makes use of it, so its taint is kept.
    pub fn add_vertices(
        &self,
        tracker: &mut TaintTracker,
        (shader, layout): (&Shader, &VaryingLayout),
        (draw, first, lanes, indices): (u32, usize, Range<usize>, &Indices),
        taints: &mut VaryingTaints,
    ) {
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
        let mut found = Vec::from_iter(std::mem::take(&mut *lock(&self.found)).into_values());
        found.sort_by_key(|(order, finding)| (*order, finding.line, finding.kind));
        Ok(found.into_iter().map(|(_, finding)| finding).collect())
    }
}
