//! Any shader that naga reads, compiled to flat code and interpreted.
//!
//! | Step | In |
//! |---|---|
//! | naga's IR becomes flat code | `lower/`, through `builder.rs`, and then `registers.rs` |
//! | Compiling it again for a large draw, with its loops written out and its uniform branches taken | `specialization.rs` |
//! | What the instructions are | `code.rs` |
//! | What they do | `ops.rs` and `wide.rs`, which share `any_width.rs`, `access.rs` and `collective.rs` |
//! | Running 64 invocations side by side | `wave.rs`, `accumulator/`, `transcendental.rs`, `local_arrays.rs`, `words.rs` and `texels.rs`, which a test holds equal to `plain.rs` |
//! | Running workgroups side by side | `deferral.rs` |
//! | Another device's arithmetic | `conforming.rs` |
//! | Following undefined values | `tracker.rs`, with `taint.rs` and `tracked_memory.rs`. `screening.rs` and `suspects.rs` spare it most work. |
//! | Finding races | `race_watch.rs`, with `races.rs` |
//! | Where two devices may part, and where they did | `exposure.rs` and `recording.rs` |
//! | One invocation's values, line by line | `notes.rs`, which `lower/tracing.rs` asks for and `describe.rs` prints |

mod access;
mod accumulator;
mod any_width;
mod bindings;
mod builder;
pub(crate) mod code;
mod collective;
mod conforming;
mod deferral;
mod describe;
mod exposure;
mod interface;
mod listing;
mod local_arrays;
mod lower;
mod module;
mod notes;
mod ops;
mod plain;
mod race_watch;
mod races;
mod recording;
mod registers;
mod roundings;
mod screening;
mod specialization;
mod spelled_out;
mod suspects;
mod taint;
mod texels;
mod tracked_memory;
mod tracker;
mod transcendental;
mod wave;
mod wide;
mod words;

use std::sync::{Arc, Mutex, OnceLock};

use naga::ResourceBinding;
use viewproof_base::lock;

pub(crate) use self::access::Memories;
use self::accumulator::{Holding, Program, Usage};
pub(crate) use self::bindings::BoundShader;
pub use self::bindings::Resource;
use self::code::{Access, Control, Instruction, Kind};
pub(crate) use self::code::{Register, Work};
pub use self::collective::SUBGROUP_SIZE;
pub use self::describe::Override;
pub(crate) use self::describe::value_in_buffer;
use self::exposure::Exposure;
pub(crate) use self::interface::{Port, Signal};
pub use self::listing::BoundAs;
use self::lower::{Lowered, Options, Variant};
pub use self::module::{EntryPoint, Module, Stage};
use self::notes::Legend;
pub(crate) use self::notes::TraceBuffer;
pub use self::notes::{MemoryAccess, Note, Trace};
pub(crate) use self::ops::Op;
pub(crate) use self::race_watch::{Race, RaceList};
pub(crate) use self::races::{Clock, Races, Touch, WordMap};
pub(crate) use self::recording::{Difference, Recorder, Recording};
use self::registers::Allocation;
use self::specialization::Specializations;
pub(crate) use self::taint::{Hazard, Taint};
pub(crate) use self::tracked_memory::TrackedMemory;
pub(crate) use self::tracker::TaintTracker;
pub(crate) use self::wave::{Stop, Wave, whole_quads};
use crate::precision::freedoms::{Arithmetic, Freedoms};
use crate::webgpu::error::ExecutionError;

/// The invocations in a [`Wave`]. Fewer would spend more time decoding instructions, and more would leave the cache.
pub(crate) const LANES: usize = crate::number::BATCH;

/// One bit for each invocation of a wave.
pub(crate) type LaneMask = u64;

pub(crate) fn lanes_in(mut mask: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The first `count` lanes.
pub(crate) fn first_lanes(count: usize) -> LaneMask {
    !LaneMask::MAX.unbounded_shl(count as u32)
}

/// Immediates are taken for a buffer in this group.
pub(crate) const IMMEDIATES_GROUP: u32 = u32::MAX;
/// A [watched](Shader::watched) shader has buffers of its own in this group.
pub(crate) const WATCH_GROUP: u32 = u32::MAX - 1;

/// One entry point, with its overrides set.
#[derive(Debug)]
pub struct Shader {
    /// It computes what is the same for all invocations, in registers of its own.
    pub(crate) prologue: Vec<Instruction>,
    pub(crate) prologue_registers: usize,
    /// Each register of the prologue that the body reads, and the body's register for it.
    pub(crate) uniforms: Vec<(Register, Register)>,
    pub(crate) body: Vec<Instruction>,
    program: Program,
    /// For the check of portability, which makes it from the usages of the body's results.
    screened: OnceLock<Program>,
    usages: Vec<Usage>,
    /// One for each of the body's registers.
    holdings: Vec<Holding>,
    pub(crate) registers: usize,
    /// What it was compiled from.
    pub entry_point: EntryPoint,
    pub(crate) freedoms: Freedoms,
    pub(crate) exposure: Exposure,
    /// The same entry point on other devices.
    variants: Mutex<Vec<Arc<Self>>>,
    specializations: Specializations,
    variant: Variant,
    /// It is made when a view with a swizzle is first bound.
    swizzling: OnceLock<Result<Arc<Self>, ExecutionError>>,
    /// The bindings that it uses.
    pub slots: Vec<ResourceBinding>,
    /// Whether it writes each of them.
    pub(crate) is_written: Vec<bool>,
    /// Whether each is declared writable, so that another shader of the pass may be writing it.
    pub(crate) is_writable: Vec<bool>,
    /// Only those that it uses.
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    pub(crate) is_per_sample: bool,
    pub(crate) discards: bool,
    pub(crate) early_depth_test: Option<naga::EarlyDepthTest>,
    pub(crate) uses_subgroups: bool,
    /// What each invocation counts, if all take the same way through it.
    pub(crate) fixed_work: Option<Work>,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) workgroup_words: usize,
    /// What its notes mean, if it is traced.
    legend: Option<Legend>,
}

impl Shader {
    fn new(lowered: Lowered, entry_point: EntryPoint, freedoms: Freedoms, variant: Variant) -> Self {
        let Lowered {
            has_counted_loop,
            has_uniform_branch,
            assumptions: _,
            code,
            slots,
            mut inputs,
            mut outputs,
            early_depth_test,
            workgroup_size,
            workgroup_words,
            legend,
        } = lowered;
        let count = code.register_count();
        let mut prologue = code.prologue;
        let mut body = code.body;
        let registers_of = |ports: &[Port]| Vec::from_iter(ports.iter().map(|port| port.register));
        let results = registers_of(&outputs);
        let is_per_sample = inputs.iter().any(Port::is_per_sample);
        let is_used = registers::drop_dead_code([&mut prologue, &mut body], results.iter().copied(), count);
        inputs.retain(|input| is_used[input.register.index()]);
        registers::resolve_labels(&mut body);
        if freedoms.filtering.edge_side != 0 {
            roundings::mark_lookups(&prologue, &mut body, &inputs, entry_point.stage, count);
        }
        accumulator::put_beside_readers(&mut body, &results, count);
        let usages = accumulator::usages(&body, &results, count);
        let shows_nan = accumulator::showing_nans(&body, &results, count);
        for input in &mut inputs {
            input.shows_nan = shows_nan[input.register.index()];
        }
        for instruction in &mut body {
            instruction.shows_nan = instruction.results.iter().any(|result| shows_nan[result.index()]);
        }
        for output in &mut outputs {
            let last = prologue.iter().chain(&body).rfind(|one| one.results.contains(&output.register));
            output.span = last.map_or(output.span, |one| one.span);
        }

        let mut is_read = vec![false; count];
        let read = body.iter().flat_map(|instruction| &instruction.operands).chain(&results);
        for register in read {
            is_read[register.index()] = true;
        }
        let hoisted = prologue.iter().flat_map(|instruction| instruction.results.iter().copied());
        let uniforms = Vec::from_iter(hoisted.filter(|register| is_read[register.index()]));

        let mut constants = vec![None; count];
        for instruction in &prologue {
            if let Kind::Constant(word) = instruction.kind {
                constants[instruction.results[0].index()] = Some(word);
            }
        }

        let early = Allocation::new(&mut prologue, count, [&[], &uniforms, &[]]);
        let late = Allocation::new(&mut body, count, [&registers_of(&inputs), &uniforms, &results]);
        for port in inputs.iter_mut().chain(&mut outputs) {
            port.register = late.of(port.register);
        }
        let mut holdings = vec![Holding::Varying; late.count as usize];
        for &uniform in &uniforms {
            holdings[late.of(uniform).index()] =
                constants[uniform.index()].map_or(Holding::Uniform, Holding::Constant);
        }
        let writes_to = |slot: usize| {
            body.iter().any(|one| matches!(one.kind, Kind::Access(access) if access.writes() && access.slot() == Some(slot as code::Slot)))
        };
        Self {
            exposure: Exposure::new(prologue.iter().chain(&body), &inputs, code.reinterprets_floats),
            discards: body.iter().any(|instruction| instruction.kind == Kind::Control(Control::Discard)),
            uses_subgroups: body.iter().any(|instruction| {
                matches!(instruction.kind, Kind::Collective(one) if !matches!(one, code::Collective::Derivative { .. }))
            }),
            fixed_work: Work::of_every_invocation(&body),
            is_written: (0..slots.len()).map(writes_to).collect(),
            is_writable: slots.iter().map(|place| entry_point.module.is_writable(place)).collect(),
            prologue,
            prologue_registers: early.count as usize,
            uniforms: uniforms.iter().map(|&uniform| (early.of(uniform), late.of(uniform))).collect(),
            program: Program::new(&body, &usages, &holdings, false),
            screened: OnceLock::new(),
            usages,
            holdings,
            body,
            registers: late.count as usize,
            entry_point,
            freedoms,
            variants: Mutex::default(),
            specializations: Specializations::new(has_counted_loop, has_uniform_branch),
            variant,
            swizzling: OnceLock::new(),
            slots,
            inputs,
            outputs,
            is_per_sample,
            early_depth_test,
            workgroup_size,
            workgroup_words,
            legend,
        }
    }

    /// As another conforming device compiles it.
    pub(crate) fn on(self: &Arc<Self>, mut freedoms: Freedoms) -> Result<Arc<Self>, ExecutionError> {
        if self.is_invariant() {
            // These two depend on the code around an expression, which `@invariant` rules out.
            freedoms.arithmetic = Arithmetic { fuses: false, regroups: false, ..freedoms.arithmetic };
        }
        let mut variants = lock(&self.variants);
        let known =
            [self].into_iter().chain(&*variants).find(|variant| variant.freedoms == freedoms).cloned();
        match known {
            Some(variant) => Ok(variant),
            None => Ok(variants
                .push_mut(self.entry_point.clone().compile(freedoms, Variant::AsWritten)?.into())
                .clone()),
        }
    }

    /// The same, with a note of each value that the source names.
    pub(crate) fn traced(&self) -> Result<Arc<Self>, ExecutionError> {
        self.entry_point.clone().compile(self.freedoms, Variant::Traced).map(Arc::new)
    }

    /// The same, with the code of `lower/watching.rs`.
    pub(crate) fn watched(&self) -> Result<Arc<Self>, ExecutionError> {
        self.entry_point.clone().compile(self.freedoms, Variant::Watched).map(Arc::new)
    }

    /// The same, for views that may have a swizzle. Its registers are not this one's.
    pub(crate) fn swizzling(&self) -> Result<Arc<Self>, ExecutionError> {
        let options = Options { swizzles: true, ..self.variant.into() };
        let compile = || self.entry_point.clone().compile_with(self.freedoms, options).map(Arc::new);
        self.swizzling.get_or_init(compile).clone()
    }

    pub(crate) fn subgroup_size(&self) -> usize {
        self.freedoms.arithmetic.subgroup_size()
    }

    pub(crate) fn is_invariant(&self) -> bool {
        self.outputs.iter().any(|port| port.is_invariant)
    }

    pub(crate) fn output(&self, signal: Signal, component: u32) -> Option<Register> {
        let port = self.outputs.iter().find(|port| port.signal == signal && port.component == component);
        port.map(|port| port.register)
    }

    /// The bytes of one wave's registers.
    pub(crate) fn wave_bytes(&self) -> u64 {
        (self.registers * size_of::<ops::Words>()) as u64
    }

    fn accesses(&self) -> impl Iterator<Item = Access> {
        self.body.iter().filter_map(|instruction| match instruction.kind {
            Kind::Access(access) if access.slot().is_some() => Some(access),
            _ => None,
        })
    }

    /// Whether it writes a buffer or a texture.
    pub(crate) fn has_side_effects(&self) -> bool {
        self.is_written.contains(&true)
    }

    /// Whether its results may depend on the order of its invocations, or on which of them share a wave.
    pub(crate) fn can_see_its_order(&self) -> bool {
        self.uses_subgroups || self.has_side_effects()
    }

    /// Whether it reads a resource that it or another shader may write.
    pub(crate) fn reads_what_is_writable(&self) -> bool {
        let reads = |access: &Access| !matches!(access, Access::Store(_) | Access::StoreTexel(_));
        self.accesses()
            .filter(reads)
            .any(|access| access.slot().is_some_and(|slot| self.is_writable[usize::from(slot)]))
    }

    /// Whether its workgroups can run side by side, with their stores [deferred](deferral).
    pub(crate) fn can_defer_stores(&self) -> bool {
        self.accesses().all(|access| match access {
            Access::Load(_) | Access::Store(_) | Access::StoreTexel(_) => true,
            _ => access.slot().is_none_or(|slot| !self.is_writable[usize::from(slot)]),
        })
    }

    /// In bytes.
    pub fn immediate_size(&self) -> usize {
        let places = self.slots.iter().filter(|place| place.group == IMMEDIATES_GROUP);
        places.map(|place| self.entry_point.module.size_at(place)).max().unwrap_or(0)
    }
}
