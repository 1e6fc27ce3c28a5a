//! Expressions, as the registers that hold their scalars.

use naga::{DerivativeAxis, DerivativeControl, Expression, Literal, RelationalFunction};

use super::places::Place;
use super::widths::{is_wide, registers_in};
use super::{Expr, Lowerer, Outcome, Scalars, Value, unsupported};
use crate::webgpu::shader::code::{Collective, Register, Work};
use crate::webgpu::shader::ops::Op;
use crate::webgpu::shader::wide::halves;

impl Lowerer<'_> {
    /// Evaluates an expression here, since a load must see the stores before it and no later one.
    pub(super) fn emit(&mut self, expression: Expr) -> Outcome<()> {
        self.code.span = self.call.function.expressions.get_span(expression);
        let value = self.evaluate(expression)?;
        self.spend(if let Value::Data(scalars) = &value { scalars.len() } else { 1 })?;
        self.call.values[expression.index()] = Some(value);
        let reads = matches!(
            self.call.function.expressions[expression],
            Expression::ImageSample { .. } | Expression::ImageLoad { .. }
        );
        self.code.count(Work { steps: 1, texture_reads: reads.into() });
        self.note_expression(expression);
        Ok(())
    }

    /// Constants, arguments and the addresses of variables are never emitted.
    pub(super) fn value(&mut self, expression: Expr) -> Outcome<Value> {
        match &self.call.values[expression.index()] {
            Some(value) => Ok(value.clone()),
            None => self.nested(|this| this.evaluate(expression)),
        }
    }

    pub(super) fn data(&mut self, expression: Expr) -> Outcome<Scalars> {
        match self.value(expression)? {
            Value::Data(scalars) => Ok(scalars),
            _ => unsupported("a pointer or a handle as a value"),
        }
    }

    pub(super) fn scalar(&mut self, expression: Expr) -> Outcome<Register> {
        Ok(self.data(expression)?[0])
    }

    /// Of an expression at module scope.
    pub(super) fn constant(&mut self, expression: Expr) -> Outcome<Scalars> {
        self.nested(|this| this.construct(&this.module.global_expressions[expression], Self::constant))
    }

    /// The expressions that are the same at module scope and in a function. `part` evaluates their operands.
    fn construct(
        &mut self,
        expression: &Expression,
        part: fn(&mut Self, Expr) -> Outcome<Scalars>,
    ) -> Outcome<Scalars> {
        Ok(match *expression {
            Expression::Literal(literal) => {
                words_of(literal)?.into_iter().map(|word| self.code.word(word)).collect()
            }
            Expression::Constant(constant) => self.constant(self.module.constants[constant].init)?,
            Expression::ZeroValue(ty) => self.zeros(ty)?,
            Expression::Splat { size, value } => part(self, value)?.repeat(size as usize),
            Expression::Compose { ty, ref components } => {
                self.spend(self.count(ty)?)?;
                components
                    .iter()
                    .map(|&component| part(self, component))
                    .collect::<Outcome<Vec<_>>>()?
                    .concat()
            }
            _ => return unsupported("ray tracing, cooperative matrices or an override with no value"),
        })
    }

    fn evaluate(&mut self, handle: Expr) -> Outcome<Value> {
        let expression = &self.call.function.expressions[handle];
        Ok(Value::Data(match *expression {
            Expression::FunctionArgument(index) => return Ok(self.call.arguments[index as usize].clone()),
            Expression::LocalVariable(local) => {
                return Ok(Value::Pointer(Place::variable(self.call.locals[local.index()])));
            }
            Expression::GlobalVariable(global) => {
                // One that nothing reads or writes has no binding, but its address may still be taken.
                let unused = Value::Pointer(Place::variable(Register(0)));
                return Ok(self.globals[global.index()].clone().unwrap_or(unused));
            }
            Expression::Access { base, index } => {
                let index = self.scalar(index)?;
                return self.index(base, index);
            }
            Expression::AccessIndex { base, index } => {
                let index = self.code.word(index);
                return self.index(base, index);
            }
            Expression::Load { pointer } => self.load(pointer)?,
            Expression::ArrayLength(pointer) => vec![self.array_length(pointer)?],
            Expression::Swizzle { size, vector, pattern } => {
                let registers = self.data(vector)?;
                let step = registers_in(self.scalar_of(vector)?);
                let of_component =
                    |&component: &naga::SwizzleComponent| &registers[component as usize * step..][..step];
                pattern[..size as usize].iter().flat_map(of_component).copied().collect()
            }
            Expression::Select { condition, accept, reject } => {
                let mut operands = [self.data(condition)?, self.data(accept)?, self.data(reject)?];
                if self.type_of(accept).scalar().is_some_and(is_wide) {
                    operands[0] = operands[0].iter().flat_map(|&condition| [condition; 2]).collect();
                }
                self.each(Op::Select, &operands.each_ref().map(Vec::as_slice))
            }
            Expression::Bitcast { expr, ty } => self.bitcast(expr, ty)?,
            Expression::ImageSample { .. } | Expression::ImageLoad { .. } | Expression::ImageQuery { .. } => {
                self.read_image(expression)?
            }
            Expression::Unary { .. }
            | Expression::Binary { .. }
            | Expression::As { .. }
            | Expression::Math { .. }
            | Expression::Relational { .. }
            | Expression::Derivative { .. } => {
                let types = self.scalars_of(self.type_of(handle))?;
                let results = if self.is_of_wide_numbers(expression) {
                    let results = self.in_pairs(|this| this.calculate(expression))?;
                    self.unpaired(&results, &types)
                } else {
                    let is_half = self.code.arithmetic.spells_out && types[0] == naga::Scalar::F16;
                    let was_half = std::mem::replace(&mut self.code.is_half, is_half);
                    let results = self.calculate(expression);
                    self.code.is_half = was_half;
                    results?
                };
                results.into_iter().zip(types).map(|(result, scalar)| self.rounded(scalar, result)).collect()
            }
            _ => self.construct(expression, Self::data)?,
        }))
    }

    fn is_of_wide_numbers(&self, expression: &Expression) -> bool {
        match *expression {
            Expression::As { target, .. } if is_wide(target) => true,
            Expression::Unary { expr: first, .. }
            | Expression::Binary { left: first, .. }
            | Expression::As { expr: first, .. }
            | Expression::Math { arg: first, .. }
            | Expression::Derivative { expr: first, .. }
            | Expression::Relational { argument: first, .. } => {
                self.type_of(first).scalar().is_some_and(is_wide)
            }
            _ => false,
        }
    }

    /// A number of 16 bits is computed in 32, and rounded afterwards.
    fn calculate(&mut self, expression: &Expression) -> Outcome<Scalars> {
        match *expression {
            Expression::Unary { op, expr } => self.unary(op, expr),
            Expression::Binary { op, left, right } => self.binary(op, left, right),
            Expression::As { expr, target } => self.convert(expr, target),
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                self.builtin(fun, &Vec::from_iter([Some(arg), arg1, arg2, arg3].into_iter().flatten()))
            }
            Expression::Relational { fun, argument } => self.relation(fun, argument),
            Expression::Derivative { .. } if self.code.is_wide => unsupported("the derivative of an `f64`"),
            Expression::Derivative { axis, ctrl, expr } => {
                Ok(self.data(expr)?.into_iter().map(|value| self.derivative(value, axis, ctrl)).collect())
            }
            _ => unsupported("this expression"),
        }
    }

    fn derivative(&mut self, value: Register, axis: DerivativeAxis, control: DerivativeControl) -> Register {
        let is_coarse = control == DerivativeControl::None && self.code.arithmetic.has_coarse_derivatives;
        let control = if is_coarse { DerivativeControl::Coarse } else { control };
        let mut along = |is_vertical| {
            self.code.collective(Collective::Derivative { is_vertical, control, is_probed: false }, &[value])
        };
        if axis != DerivativeAxis::Width {
            return along(axis == DerivativeAxis::Y);
        }
        let both = [along(false), along(true)];
        let sizes = self.each(Op::Abs, &[&both]);
        self.code.op(Op::Add, &sizes)
    }

    fn relation(&mut self, function: RelationalFunction, argument: Expr) -> Outcome<Scalars> {
        let scalars = self.operand(argument)?;
        Ok(match function {
            RelationalFunction::All => vec![self.fold(Op::And, &scalars)],
            RelationalFunction::Any => vec![self.fold(Op::Or, &scalars)],
            RelationalFunction::IsNan => self.each(Op::NotEqual, &[&scalars, &scalars]),
            RelationalFunction::IsInf => {
                let sizes = self.each(Op::Abs, &[&scalars]);
                let infinity = self.code.float(f32::INFINITY);
                self.each(Op::Equal, &[&sizes, &[infinity]])
            }
        })
    }
}

fn words_of(literal: Literal) -> Outcome<Vec<u32>> {
    Ok(match literal {
        Literal::F64(value) => halves(value.to_bits()).into(),
        Literal::U64(value) => halves(value).into(),
        Literal::I64(value) => halves(value.cast_unsigned()).into(),
        Literal::F32(value) => vec![value.to_bits()],
        Literal::F16(value) => vec![value.to_f32().to_bits()],
        Literal::U32(value) => vec![value],
        Literal::I32(value) => vec![value.cast_unsigned()],
        Literal::U16(value) => vec![value.into()],
        Literal::I16(value) => vec![i32::from(value).cast_unsigned()],
        Literal::Bool(value) => vec![value.into()],
        Literal::AbstractInt(_) | Literal::AbstractFloat(_) => return unsupported("an abstract number"),
    })
}
