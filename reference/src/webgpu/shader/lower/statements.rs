//! Statements, as labels and jumps.

use naga::valid::FunctionInfo;
use naga::{Barrier, Block, Function, Span, Statement, SwitchCase, SwitchValue};

use super::{Call, Expr, Lowerer, Outcome, Scalars, Value, Variant, unsupported};
use crate::webgpu::shader::code::{Control, Label, Register, Work};
use crate::webgpu::shader::ops::Op;

impl<'m> Lowerer<'m> {
    /// Returns the function's result.
    pub(super) fn inline(
        &mut self,
        function: &'m Function,
        info: &'m FunctionInfo,
        arguments: Vec<Value>,
    ) -> Outcome<Scalars> {
        self.spend(function.expressions.len())?;
        let caller = std::mem::replace(&mut self.call, Call::new(function, info, arguments));
        self.note_arguments();
        for (_, local) in function.local_variables.iter() {
            let first = match local.init {
                Some(init) => self.data(init)?,
                None => self.zeros(local.ty)?,
            };
            let variable = self.code.declare(&first);
            self.call.locals.push(variable);
        }
        let zeros = function.result.as_ref().map_or(Ok(Vec::new()), |result| self.zeros(result.ty))?;
        let end = self.code.label();
        let variable = self.code.declare(&zeros);
        // Where all invocations leave by the last statement, what the function computed stays at hand.
        if returns_early(&function.body) {
            self.call.returns_to = Some((end, variable));
            self.code.open_region();
            self.block(&function.body)?;
            self.close_region_at(end);
        } else {
            self.block(&function.body)?;
            if let Some(&Statement::Return { value: Some(value) }) = function.body.last() {
                self.assign_all(variable, value)?;
            }
        }
        self.call = caller;
        Ok((0..zeros.len() as u32).map(|part| self.code.read(Register(variable.0 + part))).collect())
    }

    fn assign_all(&mut self, first: Register, value: Expr) -> Outcome<()> {
        for (variable, part) in (first.0..).zip(self.data(value)?) {
            self.code.assign(Register(variable), part);
        }
        Ok(())
    }

    pub(super) fn block(&mut self, block: &'m Block) -> Outcome<()> {
        self.statements(block.span_iter())
    }

    pub(super) fn statements(
        &mut self,
        mut statements: impl Iterator<Item = (&'m Statement, &'m Span)>,
    ) -> Outcome<()> {
        self.nested(|this| {
            statements.try_for_each(|(statement, &span)| {
                if this.is_left_out() {
                    return Ok(());
                }
                this.code.span = span;
                this.spend(1)?;
                if !matches!(statement, Statement::Emit(_) | Statement::Block(_)) {
                    this.code.count(Work { steps: 1, texture_reads: 0 });
                }
                this.note_statement(statement, span);
                this.statement(statement)
            })
        })
    }

    /// The shader as it is written keeps what cannot be reached, since even a `discard` there turns early tests off.
    fn is_left_out(&self) -> bool {
        self.variant == Variant::Specialized && !self.code.is_reachable
    }

    fn close_region_at(&mut self, end: Label) {
        if self.variant == Variant::Specialized {
            self.code.close_region_at(end);
        } else {
            self.code.close_region();
            self.code.control(Control::Label(end));
        }
    }

    /// A block that some invocations may skip, or leave early.
    fn region(&mut self, block: &'m Block) -> Outcome<()> {
        self.code.open_region();
        self.block(block)?;
        self.code.close_region();
        Ok(())
    }

    fn statement(&mut self, statement: &'m Statement) -> Outcome<()> {
        match *statement {
            Statement::Emit(ref range) => range.clone().try_for_each(|expression| self.emit(expression))?,
            Statement::Block(ref block) => self.block(block)?,
            Statement::If { condition, ref accept, ref reject } => self.branch(condition, accept, reject)?,
            Statement::Switch { selector, ref cases } => self.switch(selector, cases)?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                let span = self.code.span;
                if break_if.is_some() || !self.unroll(body, continuing)? {
                    self.code.span = span;
                    self.repeat(body, continuing, break_if)?;
                }
            }
            Statement::Break => self.jump(self.call.breaks_to.last().copied()),
            Statement::Continue => self.jump(self.call.continues_at.last().copied()),
            Statement::Return { value } => {
                if let (Some((_, variable)), Some(value)) = (self.call.returns_to, value) {
                    self.assign_all(variable, value)?;
                }
                self.jump(self.call.returns_to.map(|(end, _)| end));
            }
            Statement::Kill => self.code.control(Control::Discard),
            Statement::ControlBarrier(Barrier::SUB_GROUP) => self.code.control(Control::SubgroupBarrier),
            Statement::ControlBarrier(memory) => self.code.control(Control::WorkgroupBarrier(memory.bits())),
            // Every store is seen at once.
            Statement::MemoryBarrier(_) => {}
            Statement::Store { pointer, value } => {
                let scalars = self.data(value)?;
                self.store(pointer, &scalars)?;
            }
            Statement::Atomic { pointer, fun, value, result } => {
                let old = self.atomic(pointer, fun, value)?;
                self.give(result, old);
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.code.control(Control::WorkgroupBarrier(Barrier::WORK_GROUP.bits()));
                let value = self.load(pointer)?;
                self.code.control(Control::WorkgroupBarrier(Barrier::WORK_GROUP.bits()));
                self.give(Some(result), value);
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments =
                    arguments.iter().map(|&argument| self.value(argument)).collect::<Outcome<_>>()?;
                let value = self.inline(&self.module.functions[function], &self.info[function], arguments)?;
                self.give(result, value);
            }
            Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => self.write_image(statement)?,
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. } => {
                let value = self.subgroup(statement)?;
                self.give(Some(result), value);
            }
            Statement::RayQuery { .. } | Statement::RayPipelineFunction(_) | Statement::HitObject { .. } => {
                return unsupported("ray tracing");
            }
            Statement::CooperativeStore { .. } => return unsupported("cooperative matrices"),
            Statement::DebugPrintf { .. } => return unsupported("debugPrintf"),
        }
        Ok(())
    }

    fn give(&mut self, result: Option<Expr>, value: Scalars) {
        if let Some(result) = result {
            self.call.values[result.index()] = Some(Value::Data(value));
            self.note_expression(result);
        }
    }

    fn jump(&mut self, label: Option<Label>) {
        if let Some(label) = label
            && !self.is_left_out()
        {
            self.code.control(Control::Jump(label));
        }
    }

    fn branch(&mut self, condition: Expr, accept: &'m Block, reject: &'m Block) -> Outcome<()> {
        let condition = self.scalar(condition)?;
        if let Some(known) = self.decide(condition) {
            return self.block(if known == 0 { reject } else { accept });
        }
        let otherwise = self.code.label();
        let end = self.code.label();
        self.code.jump_unless(condition, if reject.is_empty() { end } else { otherwise });
        self.region(accept)?;
        if !reject.is_empty() {
            self.jump(Some(end));
            self.code.control(Control::Label(otherwise));
            self.region(reject)?;
        }
        self.code.control(Control::Label(end));
        Ok(())
    }

    fn switch(&mut self, selector: Expr, cases: &'m [SwitchCase]) -> Outcome<()> {
        let selector = self.scalar(selector)?;
        if let Some(known) = self.decide(selector)
            && self.variant == Variant::Specialized
        {
            return self.switch_on_known(known, cases);
        }
        let end = self.code.label();
        let labels = Vec::from_iter(cases.iter().map(|_| self.code.label()));
        let mut default = end;
        self.code.open_region();
        for (case, &label) in cases.iter().zip(&labels) {
            let Some(word) = word_of(case) else {
                default = label;
                continue;
            };
            let differs = self.code.op_with(Op::NotEqualInt, selector, word);
            self.code.jump_unless(differs, label);
        }
        self.code.close_region();
        self.jump(Some(default));
        self.call.breaks_to.push(end);
        for (case, label) in cases.iter().zip(labels) {
            self.code.control(Control::Label(label));
            self.region(&case.body)?;
            self.jump((!case.fall_through).then_some(end));
        }
        self.call.breaks_to.pop();
        self.code.control(Control::Label(end));
        Ok(())
    }

    fn switch_on_known(&mut self, selector: u32, cases: &'m [SwitchCase]) -> Outcome<()> {
        let case_of = |word| cases.iter().position(|case| word_of(case) == word);
        let first = case_of(Some(selector)).or_else(|| case_of(None)).unwrap_or(cases.len());
        let end = self.code.label();
        self.call.breaks_to.push(end);
        self.code.open_region();
        for case in &cases[first..] {
            self.block(&case.body)?;
            if !case.fall_through {
                break;
            }
        }
        self.call.breaks_to.pop();
        self.code.close_region_at(end);
        Ok(())
    }

    fn repeat(&mut self, body: &'m Block, continuing: &'m Block, break_if: Option<Expr>) -> Outcome<()> {
        let [start, next, end] = [(); 3].map(|()| self.code.label());
        let span = self.code.span;
        self.code.control(Control::Label(start));
        self.code.open_loop();
        self.call.breaks_to.push(end);
        self.call.continues_at.push(next);
        self.region(body)?;
        self.call.breaks_to.pop();
        self.call.continues_at.pop();
        self.code.control(Control::Label(next));
        self.block(continuing)?;
        if let Some(is_done) = break_if
            && !self.is_left_out()
        {
            let is_done = self.scalar(is_done)?;
            let goes_on = self.code.op_with(Op::Xor, is_done, 1);
            self.code.jump_unless(goes_on, end);
        }
        self.code.close_region();
        self.code.span = span;
        self.code.control(Control::Repeat(start));
        self.code.control(Control::Label(end));
        Ok(())
    }
}

/// Returns nothing for the default.
fn word_of(case: &SwitchCase) -> Option<u32> {
    match case.value {
        SwitchValue::I32(value) => Some(value as u32),
        SwitchValue::U32(value) => Some(value),
        SwitchValue::Default => None,
    }
}

fn returns_early(body: &Block) -> bool {
    match body.split_last() {
        Some((Statement::Return { .. }, before)) => has_return(before),
        _ => has_return(body),
    }
}

pub(super) fn has_return(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::Return { .. } => true,
        Statement::Block(block) | Statement::Loop { body: block, .. } => has_return(block),
        Statement::If { accept, reject, .. } => has_return(accept) || has_return(reject),
        Statement::Switch { cases, .. } => cases.iter().any(|case| has_return(&case.body)),
        _ => false,
    })
}
