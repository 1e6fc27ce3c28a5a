//! The rules for expressions and for built-in functions: which need uniformity, and which may not give it.

use naga::{
    Barrier, CollectiveOperation, DerivativeAxis, DerivativeControl, Expression, GatherMode, Handle,
    ImageClass, ImageQuery, SampleLevel, Span, Statement, StorageAccess, SubgroupOperation, TypeInner,
};

use super::analysis::{Collective, Rule, Scope, Violation};
use super::graph::{Graph, Node, StepKind};
use super::memory::name_or_blank;
use super::walk::Walk;

type Operand = Handle<Expression>;

impl Walk<'_> {
    /// Returns a node that depends on these expressions, and on the control flow in which they are used.
    pub fn value_of(&mut self, operands: impl IntoIterator<Item = Operand>) -> Node {
        let nodes = operands.into_iter().filter_map(|operand| self.values[operand.index()]);
        self.graph.add(nodes.chain([self.control_flow]))
    }

    /// Gives an expression its node. One that a `let` names shows in chains.
    pub fn define(&mut self, handle: Operand, mut value: Node) {
        if let Some(name) = self.function.named_expressions.get(&handle) {
            let span = self.function.expressions.get_span(handle);
            value = self.graph.add_step(value, span, StepKind::Assigns(name.clone()));
        }
        self.values[handle.index()] = Some(value);
    }

    /// Walks a statement that always goes on to the next.
    pub fn operation(&mut self, statement: &Statement, span: Span) {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    let value = self.expression(handle);
                    self.define(handle, value);
                }
            }
            Statement::Store { pointer, value } => {
                let value = self.value_of([value, pointer]);
                self.store(pointer, value, span);
            }
            Statement::Call { function, ref arguments, result } => {
                self.call(function, arguments, result, span)
            }
            // On the web, wgpu writes both as WGSL's barriers.
            Statement::ControlBarrier(barrier) | Statement::MemoryBarrier(barrier) => {
                if let Some(name) = barrier_name(barrier) {
                    self.require(Rule::Synchronization, name, span, None);
                }
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.require(Rule::Synchronization, "workgroupUniformLoad", span, None);
                self.require(Rule::Synchronization, "workgroupUniformLoad", span, Some(("pointer", pointer)));
                let value = self.value_of([pointer]);
                self.define(result, value);
            }
            Statement::Atomic { result: Some(result), .. } => {
                let value = self.non_uniform_result("an atomic operation", span);
                self.define(result, value);
            }
            Statement::SubgroupBallot { result, predicate } => {
                self.subgroup_call("subgroupBallot", predicate, result, true, span);
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                let is_reduction = collective_op == CollectiveOperation::Reduce;
                self.subgroup_call(
                    collective_name(op, collective_op),
                    Some(argument),
                    result,
                    is_reduction,
                    span,
                );
            }
            Statement::SubgroupGather { mode, argument, result } => {
                let (name, uniform_parameter) = describe_gather(mode);
                let is_broadcast = matches!(mode, GatherMode::BroadcastFirst | GatherMode::Broadcast(_));
                self.subgroup_call(name, Some(argument), result, is_broadcast, span);
                if uniform_parameter.is_some() {
                    self.require(Rule::Subgroup, name, span, uniform_parameter);
                }
            }
            Statement::SubgroupBallotFindBit { argument, result, .. } => {
                let value = self.value_of([argument]);
                self.define(result, value);
            }
            // The rest write only memory that is never uniform, or need features that the device lacks.
            _ => {}
        }
    }

    fn expression(&mut self, handle: Operand) -> Node {
        let span = self.function.expressions.get_span(handle);
        let expression = &self.function.expressions[handle];
        if let Some(name) = derivative_name(expression) {
            self.require(Rule::Derivative, name, span, None);
            return self.non_uniform_result(name, span);
        }
        match *expression {
            Expression::Load { pointer } => self.load(pointer, span),
            Expression::ImageLoad { image, .. } if self.is_read_write_texture(image) => {
                self.non_uniform_result("a load from a read_write texture", span)
            }
            _ => self.value_of(operands(expression)),
        }
    }

    fn is_read_write_texture(&self, image: Operand) -> bool {
        let Some(root) = self.root_of(image) else { return false };
        let ty = match self.module.types[root.ty].inner {
            TypeInner::BindingArray { base, .. } => base,
            _ => root.ty,
        };
        match self.module.types[ty].inner {
            TypeInner::Image { class: ImageClass::Storage { access, .. }, .. } => {
                access.contains(StorageAccess::STORE)
            }
            _ => false,
        }
    }

    fn non_uniform_result(&mut self, name: &'static str, span: Span) -> Node {
        self.graph.add_step(Graph::MAY_BE_NON_UNIFORM, span, StepKind::CallsBuiltIn(name))
    }

    /// `is_shared` says whether a whole subgroup gets one result.
    fn subgroup_call(
        &mut self,
        name: &'static str,
        argument: Option<Operand>,
        result: Operand,
        is_shared: bool,
        span: Span,
    ) {
        self.require(Rule::Subgroup, name, span, None);
        let value = if is_shared && self.scope == Scope::Subgroup {
            self.value_of(argument)
        } else {
            self.non_uniform_result(name, span)
        };
        self.define(result, value);
    }

    /// Notes that a call needs this named argument to be uniform, or with none, its control flow.
    fn require(
        &mut self,
        rule: Rule,
        name: &'static str,
        span: Span,
        argument: Option<(&'static str, Operand)>,
    ) {
        if rule.scope() != self.scope || !rule.is_error_in(self.module, self.function) {
            return;
        }
        let (parameter, operand) = argument.unzip();
        let node = self.value_of(operand);
        let collective = Collective { name, span, rule, parameter };
        let function = name_or_blank(self.function.name.as_deref());
        self.graph.requirements.push((node, Violation { collective, function, chain: Vec::new() }));
    }
}

fn operands(expression: &Expression) -> Vec<Operand> {
    let with = |required: &[Operand], optional: &[Option<Operand>]| {
        Vec::from_iter(required.iter().chain(optional.iter().flatten()).copied())
    };
    match *expression {
        Expression::Compose { ref components, .. } => components.clone(),
        Expression::AccessIndex { base: operand, .. }
        | Expression::Splat { value: operand, .. }
        | Expression::Swizzle { vector: operand, .. }
        | Expression::Unary { expr: operand, .. }
        | Expression::Relational { argument: operand, .. }
        | Expression::As { expr: operand, .. }
        | Expression::Bitcast { expr: operand, .. }
        | Expression::ArrayLength(operand) => vec![operand],
        Expression::Access { base, index } => vec![base, index],
        Expression::Binary { left, right, .. } => vec![left, right],
        Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
        Expression::Math { arg, arg1, arg2, arg3, .. } => with(&[arg], &[arg1, arg2, arg3]),
        Expression::ImageQuery { image, query: ImageQuery::Size { level } } => with(&[image], &[level]),
        Expression::ImageQuery { image, .. } => vec![image],
        Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
            with(&[image, coordinate], &[array_index, sample, level])
        }
        Expression::ImageSample {
            image, sampler, coordinate, array_index, offset, level, depth_ref, ..
        } => {
            let mut all = with(&[image, sampler, coordinate], &[array_index, offset, depth_ref]);
            match level {
                SampleLevel::Auto | SampleLevel::Zero => {}
                SampleLevel::Exact(level) | SampleLevel::Bias(level) => all.push(level),
                SampleLevel::Gradient { x, y } => all.extend([x, y]),
            }
            all
        }
        // The rest have no operand, get their node from a statement, or need features that the device lacks.
        _ => Vec::new(),
    }
}

/// Returns the name of a built-in function that computes a derivative.
fn derivative_name(expression: &Expression) -> Option<&'static str> {
    use {DerivativeAxis as Axis, DerivativeControl as Control};
    Some(match *expression {
        Expression::ImageSample { gather: Some(_), .. } => return None,
        Expression::ImageSample { level: SampleLevel::Auto, depth_ref: None, .. } => "textureSample",
        Expression::ImageSample { level: SampleLevel::Auto, .. } => "textureSampleCompare",
        Expression::ImageSample { level: SampleLevel::Bias(_), .. } => "textureSampleBias",
        Expression::Derivative { axis, ctrl, .. } => match (axis, ctrl) {
            (Axis::X, Control::None) => "dpdx",
            (Axis::X, Control::Coarse) => "dpdxCoarse",
            (Axis::X, Control::Fine) => "dpdxFine",
            (Axis::Y, Control::None) => "dpdy",
            (Axis::Y, Control::Coarse) => "dpdyCoarse",
            (Axis::Y, Control::Fine) => "dpdyFine",
            (Axis::Width, Control::None) => "fwidth",
            (Axis::Width, Control::Coarse) => "fwidthCoarse",
            (Axis::Width, Control::Fine) => "fwidthFine",
        },
        _ => return None,
    })
}

/// `subgroupBarrier` has none, since it is wgpu's own and WGSL has no rule for it.
fn barrier_name(barrier: Barrier) -> Option<&'static str> {
    let names = [
        (Barrier::WORK_GROUP, "workgroupBarrier"),
        (Barrier::STORAGE, "storageBarrier"),
        (Barrier::TEXTURE, "textureBarrier"),
    ];
    names.into_iter().find(|&(flag, _)| barrier.contains(flag)).map(|(_, name)| name)
}

fn collective_name(operation: SubgroupOperation, collective: CollectiveOperation) -> &'static str {
    use {CollectiveOperation as Collective, SubgroupOperation as Operation};
    match (operation, collective) {
        (Operation::Add, Collective::Reduce) => "subgroupAdd",
        (Operation::Add, Collective::InclusiveScan) => "subgroupInclusiveAdd",
        (Operation::Add, Collective::ExclusiveScan) => "subgroupExclusiveAdd",
        (Operation::Mul, Collective::Reduce) => "subgroupMul",
        (Operation::Mul, Collective::InclusiveScan) => "subgroupInclusiveMul",
        (Operation::Mul, Collective::ExclusiveScan) => "subgroupExclusiveMul",
        (Operation::All, _) => "subgroupAll",
        (Operation::Any, _) => "subgroupAny",
        (Operation::Min, _) => "subgroupMin",
        (Operation::Max, _) => "subgroupMax",
        (Operation::And, _) => "subgroupAnd",
        (Operation::Or, _) => "subgroupOr",
        (Operation::Xor, _) => "subgroupXor",
    }
}

/// Returns the function's name, and the parameter that must be uniform if it has one.
fn describe_gather(mode: GatherMode) -> (&'static str, Option<(&'static str, Operand)>) {
    match mode {
        GatherMode::BroadcastFirst => ("subgroupBroadcastFirst", None),
        GatherMode::Broadcast(_) => ("subgroupBroadcast", None),
        GatherMode::Shuffle(_) => ("subgroupShuffle", None),
        GatherMode::ShuffleDown(delta) => ("subgroupShuffleDown", Some(("delta", delta))),
        GatherMode::ShuffleUp(delta) => ("subgroupShuffleUp", Some(("delta", delta))),
        GatherMode::ShuffleXor(mask) => ("subgroupShuffleXor", Some(("mask", mask))),
        GatherMode::QuadBroadcast(_) => ("quadBroadcast", None),
        GatherMode::QuadSwap(naga::Direction::X) => ("quadSwapX", None),
        GatherMode::QuadSwap(naga::Direction::Y) => ("quadSwapY", None),
        GatherMode::QuadSwap(naga::Direction::Diagonal) => ("quadSwapDiagonal", None),
    }
}
