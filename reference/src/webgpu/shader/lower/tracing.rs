//! Which values a traced shader writes down.

use naga::{AddressSpace, DerivativeControl, Expression, Scalar, Span, Statement, TypeInner};

use super::{Expr, Lowerer};
use crate::webgpu::shader::code::{Access, Cell, Collective, Register, SampleOperands, Sampling};
use crate::webgpu::shader::notes::{Name, Site};

/// A larger value, such as a whole table, would hide the others.
const MAX_SCALARS: usize = 96;

impl Lowerer<'_> {
    /// A pointer or a texture has no value to show.
    fn note(&mut self, span: Span, name: Name, value: Option<Expr>) {
        let Ok(scalars) = value.map_or(Ok(Vec::new()), |value| self.data(value)) else { return };
        let ty = value.map(|value| self.type_of(value).clone());
        if let Some(sites) = self.sites.as_mut().filter(|_| scalars.len() <= MAX_SCALARS) {
            self.code.note(sites.len() as u32, &scalars);
            sites.push(Site { span, name, ty });
        }
    }

    fn note_access(&mut self, access: Access, bytes: u32, operands: &[Register]) {
        if let Some(sites) = &mut self.sites {
            self.code.note(sites.len() as u32, operands);
            sites.push(Site { span: self.code.span, name: Name::Access { access, bytes }, ty: None });
        }
    }

    /// Notes where a value lies in a buffer. The operands are the binding's element and the address.
    pub(super) fn note_words(
        &mut self,
        access_to: impl Fn(Cell) -> Access,
        cells: &[(Scalar, Cell)],
        operands: [Register; 2],
    ) {
        let Some((&(_, first), &(_, last))) = cells.first().zip(cells.last()) else { return };
        let access = access_to(first);
        if access.slot().is_some() {
            let last_bytes = if last.is_half { 2 } else { 4 << u32::from(last.is_wide) };
            self.note_access(access, last.offset.saturating_sub(first.offset) + last_bytes, &operands);
        }
    }

    /// Notes what a lookup, a load or a store asks of a texture.
    pub(super) fn note_texels(&mut self, access: Access, operands: &[Register]) {
        if self.sites.is_none() {
            return;
        }
        let mut operands = operands.to_vec();
        if let Access::Sample(Sampling { is_implicit: true, .. }) = access {
            // A wave never computes the derivatives that a lookup is given, so the note takes its own.
            let places = SampleOperands::from_fn(|index| index);
            for (is_vertical, side) in [(false, places.ddx), (true, places.ddy)] {
                let slope = Collective::Derivative {
                    is_vertical,
                    control: DerivativeControl::Coarse,
                    is_probed: false,
                };
                for (derivative, coordinate) in side.into_iter().zip(places.coordinates) {
                    operands[derivative] = self.code.collective(slope, &[operands[coordinate]]);
                }
            }
        }
        self.note_access(access, 0, &operands);
    }

    pub(super) fn note_arguments(&mut self) {
        for (handle, expression) in self.call.function.expressions.iter() {
            if let Expression::FunctionArgument(_) = expression {
                self.note_expression(handle);
            }
        }
    }

    /// What has a name, and the parts of a line that a reader cannot work out: lookups, calls and loads from memory.
    pub(super) fn note_expression(&mut self, handle: Expr) {
        if self.sites.is_none() {
            return;
        }
        let function = self.call.function;
        let span = function.expressions.get_span(handle);
        let is_telling = match function.expressions[handle] {
            Expression::Load { pointer } => {
                self.type_of(pointer).pointer_space() != Some(AddressSpace::Function)
            }
            Expression::ImageSample { .. }
            | Expression::ImageLoad { .. }
            | Expression::ImageQuery { .. }
            | Expression::Math { .. }
            | Expression::Derivative { .. }
            | Expression::CallResult(_)
            | Expression::AtomicResult { .. } => true,
            _ => false,
        };
        match function.named_expressions.get(&handle) {
            Some(name) => self.note(span, Name::Given(name.clone()), Some(handle)),
            None if is_telling => self.note(span, Name::Part, Some(handle)),
            None => {}
        }
    }

    pub(super) fn note_statement(&mut self, statement: &Statement, span: Span) {
        if self.sites.is_none() {
            return;
        }
        let function = self.call.function;
        let word = |word: &str| Some(Name::Given(word.into()));
        let (name, value) = match *statement {
            Statement::Store { pointer, value } => {
                // naga's own variables, as for `&&`, have no name.
                let name = match function.expressions[pointer] {
                    Expression::LocalVariable(local) => {
                        function.local_variables[local].name.clone().map(Name::Given)
                    }
                    Expression::GlobalVariable(global) => {
                        self.module.global_variables[global].name.clone().map(Name::Given)
                    }
                    _ => Some(Name::Target(function.expressions.get_span(pointer))),
                };
                (name, Some(value))
            }
            Statement::ImageStore { value, .. } => (word("stored"), Some(value)),
            Statement::Return { value: Some(value) } => (word("return"), Some(value)),
            Statement::If { condition, .. } => (word("condition"), Some(condition)),
            Statement::Switch { selector, .. } => (word("switch"), Some(selector)),
            Statement::Kill => (word("discard"), None),
            _ => return,
        };
        let is_value = value.is_none_or(|value| !matches!(self.type_of(value), TypeInner::Pointer { .. }));
        if let Some(name) = name.filter(|_| is_value) {
            self.note(span, name, value);
        }
    }
}
