//! Which values a traced shader writes down.

use naga::{AddressSpace, Expression, Span, Statement, TypeInner};

use super::{Expr, Lowerer};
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
