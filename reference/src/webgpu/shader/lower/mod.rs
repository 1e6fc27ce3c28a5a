//! Lowers one entry point of naga's IR to flat code.
//!
//! WGSL has no recursion, so every call is inlined. Then each pointer's variable and each handle's binding is known
//! here, and neither exists at run time.

mod arithmetic;
mod assumptions;
mod builtins;
mod expressions;
mod images;
mod packing;
mod places;
mod statements;
mod subgroups;
mod tracing;
mod types;
mod unrolling;
mod watching;
mod widths;

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, Binding, Expression, Function, GlobalVariable, Handle, Module, ResourceBinding, Span, Type,
    TypeInner,
};

pub(super) use self::assumptions::Assumption;
use self::assumptions::Assumptions;
use self::places::Place;
use self::watching::Watch;
use super::builder::Builder;
use super::code::{Label, Memory, Register, Slot};
use super::notes::{Legend, Site};
use super::{BoundShader, Port, interface};
use crate::precision::freedoms::Arithmetic;
use crate::webgpu::error::ExecutionError;

/// Blocks and calls within each other. Lowering recurses, so this keeps it on the stack.
const MAX_DEPTH: usize = 200;
/// Statements, expressions and operands, once calls are inlined.
const MAX_WORK: usize = 1 << 21;

type Outcome<T> = Result<T, ExecutionError>;
type Expr = Handle<Expression>;
/// A value's scalars, in the order of their declaration.
type Scalars = Vec<Register>;

/// All give the same results and the same counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variant {
    AsWritten,
    /// It takes a note of each value that the source names.
    Traced,
    /// It tells which invocation writes one word or texel.
    Watched,
    /// Loops whose counts are known are written out, and code that cannot be reached is left out.
    Specialized,
}

#[derive(Clone, Copy)]
pub(super) struct Options<'m> {
    pub variant: Variant,
    /// Whether it heeds the swizzles of views. Few have one, so the usual code spends nothing on them.
    pub swizzles: bool,
    /// If there are any, each branch on a uniform goes only the way that these resources make it go.
    pub resources: Option<&'m BoundShader>,
}

impl From<Variant> for Options<'_> {
    fn from(variant: Variant) -> Self {
        Self { variant, swizzles: false, resources: None }
    }
}

pub(super) struct Lowered {
    /// Whether it has a loop that [`Variant::Specialized`] may write out.
    pub has_counted_loop: bool,
    pub has_uniform_branch: bool,
    pub assumptions: Vec<Assumption>,
    pub code: Builder,
    pub slots: Vec<ResourceBinding>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub early_depth_test: Option<naga::EarlyDepthTest>,
    pub workgroup_size: [u32; 3],
    pub workgroup_words: usize,
    pub legend: Option<Legend>,
}

#[derive(Clone)]
enum Value {
    Data(Scalars),
    Pointer(Place),
    /// A texture or a sampler, with its index in a binding array.
    Handle(Slot, Register),
}

/// One inlined call.
struct Call<'m> {
    function: &'m Function,
    info: &'m FunctionInfo,
    arguments: Vec<Value>,
    /// The first register of each local variable.
    locals: Vec<Register>,
    /// Of each expression that has been evaluated.
    values: Vec<Option<Value>>,
    breaks_to: Vec<Label>,
    continues_at: Vec<Label>,
    /// Where `return` goes, and the first variable of the result.
    returns_to: Option<(Label, Register)>,
}

struct Lowerer<'m> {
    module: &'m Module,
    info: &'m ModuleInfo,
    code: Builder,
    globals: Vec<Option<Value>>,
    slots: Vec<ResourceBinding>,
    workgroup_words: usize,
    call: Call<'m>,
    depth: usize,
    work: usize,
    variant: Variant,
    swizzles: bool,
    assumptions: Option<Assumptions<'m>>,
    has_counted_loop: bool,
    has_uniform_branch: bool,
    /// Where it takes notes, if it is traced.
    sites: Option<Vec<Site>>,
    watch: Option<Watch>,
}

/// A failure comes with the source that was being lowered.
pub(super) fn entry_point(
    module: &Module,
    info: &ModuleInfo,
    index: usize,
    arithmetic: Arithmetic,
    Options { variant, swizzles, resources }: Options<'_>,
) -> Result<Lowered, (ExecutionError, Span)> {
    let entry = &module.entry_points[index];
    let entry_info = info.get_entry_point(index);
    let mut lowerer = Lowerer {
        module,
        info,
        code: Builder::new(arithmetic),
        globals: Vec::new(),
        slots: Vec::new(),
        workgroup_words: 0,
        call: Call::new(&entry.function, entry_info, Vec::new()),
        depth: 0,
        work: 0,
        variant,
        swizzles,
        assumptions: resources.map(Assumptions::of),
        has_counted_loop: false,
        has_uniform_branch: false,
        sites: (variant == Variant::Traced).then(Vec::new),
        watch: None,
    };
    let [inputs, outputs] = lowerer.entry(entry, entry_info).map_err(|error| (error, lowerer.code.span))?;
    let Lowerer {
        code,
        slots,
        workgroup_words,
        sites,
        has_counted_loop,
        has_uniform_branch,
        assumptions,
        ..
    } = lowerer;
    let legend = sites.map(|sites| Legend { types: module.types.clone(), sites });
    Ok(Lowered {
        has_counted_loop,
        has_uniform_branch,
        assumptions: assumptions.map_or(Vec::new(), |assumptions| assumptions.made),
        code,
        slots,
        inputs,
        outputs,
        early_depth_test: entry.early_depth_test,
        workgroup_size: entry.workgroup_size,
        workgroup_words,
        legend,
    })
}

fn unsupported<T>(what: &str) -> Outcome<T> {
    Err(ExecutionError::unsupported(format!("the reference cannot run {what}")))
}

impl<'m> Call<'m> {
    fn new(function: &'m Function, info: &'m FunctionInfo, arguments: Vec<Value>) -> Self {
        Self {
            function,
            info,
            arguments,
            locals: Vec::new(),
            values: vec![None; function.expressions.len()],
            breaks_to: Vec::new(),
            continues_at: Vec::new(),
            returns_to: None,
        }
    }
}

impl<'m> Lowerer<'m> {
    /// Returns the inputs and the outputs.
    fn entry(&mut self, entry: &'m naga::EntryPoint, info: &'m FunctionInfo) -> Outcome<[Vec<Port>; 2]> {
        use naga::ShaderStage::{Compute, Fragment, Vertex};
        if !matches!(entry.stage, Vertex | Fragment | Compute) {
            return unsupported("this kind of entry point");
        }
        for (handle, global) in self.module.global_variables.iter() {
            self.code.span = self.module.global_variables.get_span(handle);
            let value = if info[handle].is_empty() { None } else { Some(self.global(global)?) };
            self.globals.push(value);
        }
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        let mut arguments = Vec::new();
        self.start_watch(entry.stage, &mut inputs);
        for argument in &entry.function.arguments {
            let registers = Scalars::from_iter((0..self.count(argument.ty)?).map(|_| self.code.register()));
            self.add_ports(
                argument.ty,
                argument.binding.as_ref(),
                entry.stage == Fragment,
                &registers,
                &mut inputs,
            )?;
            // A vertex buffer may give a 16-bit number more bits than it has.
            let kinds = self.scalars_of(self.inner(argument.ty))?;
            let rounded =
                registers.iter().zip(kinds).map(|(&register, scalar)| self.rounded(scalar, register));
            arguments.push(Value::Data(rounded.collect()));
        }
        let registers = self.inline(&entry.function, info, arguments)?;
        if let Some(result) = &entry.function.result {
            self.add_ports(
                result.ty,
                result.binding.as_ref(),
                entry.stage == Vertex,
                &registers,
                &mut outputs,
            )?;
        }
        Ok([inputs, outputs])
    }

    fn add_ports(
        &self,
        ty: Handle<Type>,
        binding: Option<&Binding>,
        is_between_stages: bool,
        mut registers: &[Register],
        ports: &mut Vec<Port>,
    ) -> Outcome<()> {
        match (binding, self.inner(ty)) {
            (Some(binding), ty)
                if ty.scalar().is_some_and(widths::is_wide)
                    && !(is_between_stages && interface::is_flat(binding)) =>
            {
                return unsupported("a 64-bit input or output, unless it is a flat varying");
            }
            (Some(binding), _) if interface::is_supported(binding) => {
                for (component, &register) in (0..).zip(registers) {
                    ports.push(Port::new(binding, component, registers.len() as u32, register));
                }
            }
            (None, TypeInner::Struct { members, .. }) => {
                for member in members {
                    let own;
                    (own, registers) = registers.split_at(self.count(member.ty)?);
                    self.add_ports(member.ty, member.binding.as_ref(), is_between_stages, own, ports)?;
                }
            }
            _ => return unsupported(&format!("an input or output with {binding:?}")),
        }
        Ok(())
    }

    fn global(&mut self, global: &GlobalVariable) -> Outcome<Value> {
        let zero = self.code.word(0);
        let mut add_slot = |binding| {
            self.slots.push(binding);
            (self.slots.len() - 1) as Slot
        };
        let in_memory = |memory, offset| {
            Value::Pointer(Place::Memory { memory, element: zero, address: zero, offset, vector: None })
        };
        Ok(match (global.space, global.binding) {
            (AddressSpace::Private, _) => {
                let first = match global.init {
                    Some(init) => self.constant(init)?,
                    None => self.zeros(global.ty)?,
                };
                Value::Pointer(Place::variable(self.code.declare(&first)))
            }
            (AddressSpace::WorkGroup, _) => {
                let offset = 4 * self.workgroup_words as u32;
                self.workgroup_words += self.count(global.ty)?;
                in_memory(Memory::Workgroup, offset)
            }
            (AddressSpace::Uniform | AddressSpace::Storage { .. }, Some(binding)) => {
                in_memory(Memory::Buffer(add_slot(binding)), 0)
            }
            (AddressSpace::Handle, Some(binding)) => Value::Handle(add_slot(binding), zero),
            (space, _) => return unsupported(&format!("a variable in {space:?}")),
        })
    }

    fn spend(&mut self, work: usize) -> Outcome<()> {
        self.work += work;
        if self.work + self.code.register_count() > MAX_WORK {
            let message = format!("with its calls inlined, the shader has over {MAX_WORK} operations");
            return Err(ExecutionError::over_budget(message));
        }
        Ok(())
    }

    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.depth == MAX_DEPTH {
            return Err(ExecutionError::over_budget(format!(
                "blocks and calls are nested over {MAX_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let outcome = lower(self);
        self.depth -= 1;
        outcome
    }
}
