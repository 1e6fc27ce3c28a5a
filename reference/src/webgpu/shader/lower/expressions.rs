//! Expressions, as the registers that hold their scalars.

use naga::{DerivativeAxis, DerivativeControl, Expression, Literal, RelationalFunction, Scalar};

use super::places::Place;
use super::{Expr, Lowerer, Outcome, Scalars, Value, unsupported};
use crate::webgpu::shader::code::{Collective, Register, Work};
use crate::webgpu::shader::ops::Op;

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
            Expression::Literal(literal) => vec![self.code.word(word_of(literal)?)],
            Expression::Constant(constant) => self.constant(self.module.constants[constant].init)?,
            Expression::ZeroValue(ty) => self.zeros(ty)?,
            Expression::Splat { size, value } => vec![part(self, value)?[0]; size as usize],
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
                let scalars = self.data(vector)?;
                pattern[..size as usize].iter().map(|&component| scalars[component as usize]).collect()
            }
            Expression::Select { condition, accept, reject } => {
                let operands = [self.data(condition)?, self.data(accept)?, self.data(reject)?];
                self.each(Op::Select, &operands.each_ref().map(Vec::as_slice))
            }
            Expression::Relational { fun, argument } => self.relation(fun, argument)?,
            Expression::Bitcast { expr, ty } => self.bitcast(expr, ty)?,
            Expression::ImageSample { .. } | Expression::ImageLoad { .. } | Expression::ImageQuery { .. } => {
                self.read_image(expression)?
            }
            Expression::Unary { .. }
            | Expression::Binary { .. }
            | Expression::As { .. }
            | Expression::Math { .. }
            | Expression::Derivative { .. } => {
                let results = self.calculate(expression)?;
                let types = self.scalars_of(self.type_of(handle))?;
                results.into_iter().zip(types).map(|(result, scalar)| self.rounded(scalar, result)).collect()
            }
            _ => self.construct(expression, Self::data)?,
        }))
    }

    /// An `f16` is computed as an `f32`, and rounded afterwards.
    fn calculate(&mut self, expression: &Expression) -> Outcome<Scalars> {
        match *expression {
            Expression::Unary { op, expr } => self.unary(op, expr),
            Expression::Binary { op, left, right } => self.binary(op, left, right),
            Expression::As { expr, target } => self.convert(expr, target),
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                self.builtin(fun, &Vec::from_iter([Some(arg), arg1, arg2, arg3].into_iter().flatten()))
            }
            Expression::Derivative { axis, ctrl, expr } => {
                Ok(self.data(expr)?.into_iter().map(|value| self.derivative(value, axis, ctrl)).collect())
            }
            _ => unsupported("this expression"),
        }
    }

    pub(super) fn rounded(&mut self, scalar: Scalar, value: Register) -> Register {
        if scalar == Scalar::F16 { self.code.op(Op::RoundToHalf, &[value]) } else { value }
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
        let scalars = self.data(argument)?;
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

fn word_of(literal: Literal) -> Outcome<u32> {
    Ok(match literal {
        Literal::F32(value) => value.to_bits(),
        Literal::F16(value) => value.to_f32().to_bits(),
        Literal::U32(value) => value,
        Literal::I32(value) => value as u32,
        Literal::Bool(value) => value.into(),
        other => return super::types::supported(other.scalar()).map(|_| 0),
    })
}
