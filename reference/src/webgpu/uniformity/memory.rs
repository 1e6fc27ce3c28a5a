//! The rules for arguments, loads, stores and calls, which follow a value through pointers.

use naga::{
    AddressSpace, Binding, BuiltIn, Expression, Function, Handle, ShaderStage, Span, StorageAccess, Type,
    TypeInner,
};

use super::analysis::{Input, Output, Scope};
use super::graph::{Graph, Node, StepKind};
use super::walk::Walk;

/// The variable or argument that a pointer, or an element of a binding array, is a part of.
pub(super) struct Root<'a> {
    pub name: Option<&'a str>,
    pub ty: Handle<Type>,
    space: Option<AddressSpace>,
    /// Its place among the walk's variables, if it is in the `function` address space.
    slot: Option<usize>,
    /// Whether the pointer is to all of it.
    is_whole: bool,
}

fn is_uniform(binding: Option<&Binding>, stage: ShaderStage, scope: Scope) -> bool {
    let Some(Binding::BuiltIn(built_in)) = binding else { return false };
    match built_in {
        BuiltIn::WorkGroupId | BuiltIn::WorkGroupSize | BuiltIn::NumWorkGroups | BuiltIn::NumSubgroups => {
            true
        }
        BuiltIn::SubgroupSize => stage == ShaderStage::Compute,
        BuiltIn::SubgroupId => scope == Scope::Subgroup,
        _ => false,
    }
}

fn is_read_only(space: AddressSpace) -> bool {
    match space {
        AddressSpace::Storage { access } => !access.intersects(StorageAccess::STORE | StorageAccess::ATOMIC),
        AddressSpace::Uniform | AddressSpace::Handle | AddressSpace::Immediate => true,
        _ => false,
    }
}

pub(super) fn name_or_blank(name: Option<&str>) -> String {
    name.unwrap_or("_").into()
}

impl<'a> Walk<'a> {
    pub fn slot_of_argument(&self, index: usize) -> usize {
        self.function.local_variables.len() + index
    }

    /// `stage` is that of an entry point, whose arguments come from no caller.
    pub fn declare_arguments(&mut self, stage: Option<ShaderStage>) {
        let mut nodes = Vec::new();
        for (index, argument) in self.function.arguments.iter().enumerate() {
            let node = self.graph.add([]);
            nodes.push(node);
            self.graph.inputs.push((Input::Argument(index), node));
            if self.module.types[argument.ty].inner.pointer_space() == Some(AddressSpace::Function) {
                let slot = self.slot_of_argument(index);
                self.variables[slot] = self.graph.add([]);
                self.graph.inputs.push((Input::Contents(index), self.variables[slot]));
                let at_return = self.graph.add([]);
                self.graph.outputs.push((Output::Contents(index), at_return));
            }
        }
        for (handle, expression) in self.function.expressions.iter() {
            let Expression::FunctionArgument(index) = *expression else { continue };
            let argument = &self.function.arguments[index as usize];
            let node = if stage.is_some_and(|stage| !self.is_uniform_input(argument, stage)) {
                let kind = StepKind::ReadsInput(name_or_blank(argument.name.as_deref()));
                self.graph.add_step(
                    Graph::MAY_BE_NON_UNIFORM,
                    self.function.expressions.get_span(handle),
                    kind,
                )
            } else {
                nodes[index as usize]
            };
            self.values[handle.index()] = Some(node);
        }
    }

    /// The analysis does not tell a struct's members apart.
    fn is_uniform_input(&self, argument: &naga::FunctionArgument, stage: ShaderStage) -> bool {
        match &self.module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => {
                members.iter().all(|member| is_uniform(member.binding.as_ref(), stage, self.scope))
            }
            _ => is_uniform(argument.binding.as_ref(), stage, self.scope),
        }
    }

    pub fn root_of(&self, pointer: Handle<Expression>) -> Option<Root<'a>> {
        let mut root = pointer;
        while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
            self.function.expressions[root]
        {
            root = base;
        }
        let (name, ty, space, slot) = match self.function.expressions[root] {
            Expression::LocalVariable(handle) => {
                let local = &self.function.local_variables[handle];
                (&local.name, local.ty, Some(AddressSpace::Function), Some(handle.index()))
            }
            Expression::GlobalVariable(handle) => {
                let global = &self.module.global_variables[handle];
                (&global.name, global.ty, Some(global.space), None)
            }
            Expression::FunctionArgument(index) => {
                let argument = &self.function.arguments[index as usize];
                let space = self.module.types[argument.ty].inner.pointer_space();
                let slot =
                    (space == Some(AddressSpace::Function)).then(|| self.slot_of_argument(index as usize));
                (&argument.name, argument.ty, space, slot)
            }
            _ => return None,
        };
        Some(Root { name: name.as_deref(), ty, space, slot, is_whole: root == pointer })
    }

    pub fn load(&mut self, pointer: Handle<Expression>, span: Span) -> Node {
        let value = self.value_of([pointer]);
        let Some(root) = self.root_of(pointer) else { return value };
        if let Some(slot) = root.slot {
            self.graph.depend(value, self.variables[slot]);
        } else if !root.space.is_some_and(is_read_only) {
            let kind = StepKind::ReadsMutable(name_or_blank(root.name));
            let source = self.graph.add_step(Graph::MAY_BE_NON_UNIFORM, span, kind);
            self.graph.depend(value, source);
        }
        value
    }

    /// `value` must depend on the control flow and on the address. A store to a part keeps what the rest held.
    pub fn store(&mut self, pointer: Handle<Expression>, value: Node, span: Span) {
        let Some(Root { name, slot: Some(slot), is_whole, .. }) = self.root_of(pointer) else { return };
        // naga makes a variable with no name for each `&&` and `||`.
        let stored = match name {
            Some(name) => self.graph.add_step(value, span, StepKind::Assigns(name.into())),
            None => value,
        };
        self.variables[slot] = if is_whole { stored } else { self.graph.add([stored, self.variables[slot]]) };
    }

    /// Applies the summary of a function of the module.
    pub fn call(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
        span: Span,
    ) {
        let summary = &self.summaries[callee.index()];
        let name = name_or_blank(self.module.functions[callee].name.as_deref());
        let mut sources = Vec::new();
        for effects in &summary.inputs {
            let (given, kind) = match effects.input {
                Input::ControlFlow => (self.control_flow, StepKind::Calls(name.clone())),
                Input::Argument(index) => {
                    (self.value_of([arguments[index]]), StepKind::PassesTo(name.clone()))
                }
                Input::Contents(index) => {
                    (self.load(arguments[index], span), StepKind::PassesTo(name.clone()))
                }
            };
            if let Some(violation) = &effects.violation {
                let required = self.graph.add_step(given, span, kind);
                self.graph.requirements.push((required, violation.clone()));
            }
            sources.extend(effects.outputs.iter().map(|&output| (output, given)));
        }
        for (output, chain) in &summary.non_uniform_outputs {
            sources.push((*output, self.graph.add_steps(Graph::MAY_BE_NON_UNIFORM, chain.clone())));
        }
        let pointers = summary.inputs.iter().filter_map(|effects| match effects.input {
            Input::Contents(index) => Some(Output::Contents(index)),
            _ => None,
        });
        for output in pointers.chain([Output::Result]) {
            let own_sources = sources.iter().filter(|(target, _)| *target == output).map(|&(_, node)| node);
            let inside = self.graph.add(own_sources);
            let returned = self.graph.add_step(inside, span, StepKind::ComesBackFrom(name.clone()));
            self.graph.depend(returned, self.control_flow);
            match (output, result) {
                (Output::Contents(index), _) => self.store(arguments[index], returned, span),
                (Output::Result, Some(result)) => self.define(result, returned),
                (Output::Result, None) => {}
            }
        }
    }
}
