//! Builds a function's graph from its statements, by the specification's rules for control flow and for variables.

use naga::{Block, Expression, Function, Handle, Module, ShaderStage, Span, Statement, SwitchCase};

use super::analysis::{Input, Output, Scope, Summary};
use super::graph::{Graph, Node, StepKind};

/// The contents of each local variable, and then of what each argument points to.
type Variables = Vec<Node>;

/// The ways in which a statement may end. Each but the first has a statement that ends that way.
#[derive(Clone, Copy, Default)]
struct Behaviors {
    next: bool,
    returns: Option<Span>,
    breaks: Option<Span>,
    continues: Option<Span>,
}

pub(super) struct Walk<'a> {
    pub module: &'a Module,
    /// What the module's spans point into, or nothing.
    text: &'a str,
    pub function: &'a Function,
    pub scope: Scope,
    /// Those of the module's earlier functions.
    pub summaries: &'a [Summary],
    pub graph: Graph,
    /// The control flow at the statement that is being walked.
    pub control_flow: Node,
    pub variables: Variables,
    /// The node of each expression so far. For a pointer, that is its address. A constant has none.
    pub values: Vec<Option<Node>>,
    /// The variables at the `break`s of the innermost loop or switch so far.
    at_breaks: Option<Variables>,
    /// The variables at the `continue`s of the innermost loop so far.
    at_continues: Option<Variables>,
}

impl Behaviors {
    const NEXT: Self = Self { next: true, returns: None, breaks: None, continues: None };

    fn or(self, other: Self) -> Self {
        Self {
            next: self.next || other.next,
            returns: self.returns.or(other.returns),
            breaks: self.breaks.or(other.breaks),
            continues: self.continues.or(other.continues),
        }
    }

    /// Returns the behaviors of a loop or a switch, where a `break` leads to the next statement.
    fn outside_of_breaks(self) -> Self {
        Self { next: self.next || self.breaks.is_some(), breaks: None, ..self }
    }

    /// Returns a statement by which invocations may leave the others behind.
    fn exit(self) -> Option<(Span, StepKind)> {
        let returns = self.returns.map(|span| (span, StepKind::Returns));
        let breaks = self.breaks.map(|span| (span, StepKind::Breaks));
        let continues = self.continues.map(|span| (span, StepKind::Continues));
        returns.or(breaks).or(continues)
    }
}

impl<'a> Walk<'a> {
    /// `stage` is that of an entry point.
    pub fn graph_of(
        module: &'a Module,
        text: &'a str,
        function: &'a Function,
        stage: Option<ShaderStage>,
        scope: Scope,
        summaries: &'a [Summary],
    ) -> Graph {
        let mut graph = Graph::new();
        let start = graph.add([]);
        graph.inputs.push((Input::ControlFlow, start));
        if function.result.is_some() {
            let result = graph.add([]);
            graph.outputs.push((Output::Result, result));
        }
        let mut walk = Self {
            module,
            text,
            function,
            scope,
            summaries,
            graph,
            control_flow: start,
            variables: vec![start; function.local_variables.len() + function.arguments.len()],
            values: vec![None; function.expressions.len()],
            at_breaks: None,
            at_continues: None,
        };
        walk.declare_arguments(stage);
        if walk.block(&function.body).next {
            walk.leave(None);
        }
        walk.graph
    }

    fn block(&mut self, block: &Block) -> Behaviors {
        let mut behaviors = Behaviors::NEXT;
        for (statement, &span) in block.span_iter() {
            behaviors = Behaviors { next: false, ..behaviors }.or(self.statement(statement, span));
            // The specification does not analyse what cannot be reached.
            if !behaviors.next {
                break;
            }
        }
        behaviors
    }

    fn statement(&mut self, statement: &Statement, span: Span) -> Behaviors {
        match statement {
            Statement::Block(block) => {
                let before = self.variables.clone();
                let behaviors = self.block(block);
                if !behaviors.next {
                    self.variables = before;
                }
                behaviors
            }
            Statement::If { condition, accept, reject } => {
                let selected = self.condition(*condition, span);
                self.branch(selected, [(accept, false), (reject, false)], false)
            }
            Statement::Switch { selector, cases } => {
                let selected = self.condition(*selector, span);
                self.switch(selected, cases)
            }
            Statement::Loop { body, continuing, break_if } => {
                let source = span.to_range().and_then(|range| self.text.get(range));
                let is_while = source.is_some_and(|source| source.starts_with("while"));
                self.repeat(body, continuing, *break_if, is_while)
            }
            Statement::Break => {
                merge(&mut self.graph, &mut self.at_breaks, &self.variables);
                Behaviors { breaks: Some(span), ..Behaviors::default() }
            }
            Statement::Continue => {
                merge(&mut self.graph, &mut self.at_continues, &self.variables);
                Behaviors { continues: Some(span), ..Behaviors::default() }
            }
            Statement::Return { value } => {
                self.leave(*value);
                Behaviors { returns: Some(span), ..Behaviors::default() }
            }
            // A discarded invocation goes on as a helper, so `discard` is among these.
            _ => {
                self.operation(statement, span);
                Behaviors::NEXT
            }
        }
    }

    fn leave(&mut self, value: Option<Handle<Expression>>) {
        for (output, node) in self.graph.outputs.clone() {
            let source = match output {
                Output::Result => self.value_of(value),
                Output::Contents(index) => self.variables[self.slot_of_argument(index)],
            };
            self.graph.depend(node, source);
        }
    }

    fn condition(&mut self, condition: Handle<Expression>, statement: Span) -> Node {
        let value = self.value_of([condition]);
        let name = self.function.named_expressions.get(&condition).cloned();
        // A named expression has the span of its declaration.
        let span = if name.is_some() { statement } else { self.function.expressions.get_span(condition) };
        self.graph.add_step(value, span, StepKind::Branches(name))
    }

    fn switch(&mut self, selected: Node, cases: &[SwitchCase]) -> Behaviors {
        let outer_breaks = self.at_breaks.take();
        let behaviors = self.branch(selected, cases.iter().map(|case| (&case.body, case.fall_through)), true);
        self.at_breaks = outer_breaks;
        behaviors
    }

    /// Walks an `if` or a `switch`. Each arm says whether it falls through to the next.
    fn branch<'b>(
        &mut self,
        selected: Node,
        arms: impl IntoIterator<Item = (&'b Block, bool)>,
        takes_breaks: bool,
    ) -> Behaviors {
        let outer_control_flow = self.control_flow;
        let before = self.variables.clone();
        let mut behaviors = Behaviors::default();
        let mut arm_ends = Vec::new();
        let mut after = None;
        let mut is_fallen_into = false;
        for (body, falls_through) in arms {
            if is_fallen_into {
                join(&mut self.graph, &mut self.variables, &before);
            } else {
                self.control_flow = selected;
                self.variables.clone_from(&before);
            }
            let own = self.block(body);
            is_fallen_into = own.next && falls_through;
            if own.next && !falls_through {
                merge(&mut self.graph, &mut after, &self.variables);
            }
            behaviors = behaviors.or(Behaviors { next: own.next && !falls_through, ..own });
            arm_ends.push(self.control_flow);
        }
        if takes_breaks {
            behaviors = behaviors.outside_of_breaks();
            if let Some(at_breaks) = self.at_breaks.take() {
                merge(&mut self.graph, &mut after, &at_breaks);
            }
        }
        self.variables = after.unwrap_or(before);
        // Invocations come together again, unless some may have left.
        self.control_flow = match behaviors.exit() {
            None => outer_control_flow,
            Some((span, kind)) => {
                let any_end = self.graph.add(arm_ends);
                self.graph.add_step(any_end, span, kind)
            }
        };
        behaviors
    }

    /// Chrome's compiler, Tint, is stricter than the specification in two ways where a loop's body ends by leaving it.
    /// Since Chrome refuses such a shader, this is too.
    fn repeat(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Handle<Expression>>,
        is_while: bool,
    ) -> Behaviors {
        let outer_control_flow = self.control_flow;
        let outer_breaks = self.at_breaks.take();
        let outer_continues = self.at_continues.take();
        let iteration = self.graph.add([outer_control_flow]);
        let at_start = Vec::from_iter(self.variables.iter().map(|&value| self.graph.add([value])));
        self.control_flow = iteration;
        self.variables.clone_from(&at_start);

        let mut behaviors = self.block(body);
        // In a loop that repeats and has no `continuing`, Tint carries the variables over from the body's end in any case.
        let has_continuing = !continuing.is_empty() || break_if.is_some();
        if behaviors.next || (behaviors.continues.is_some() && !has_continuing) {
            merge(&mut self.graph, &mut self.at_continues, &self.variables);
        }
        if let Some(at_continues) = self.at_continues.take() {
            self.variables = at_continues;
            behaviors = behaviors.or(self.block(continuing));
            if let Some(condition) = break_if {
                let span = self.function.expressions.get_span(condition);
                let decision = self.condition(condition, span);
                self.control_flow = self.graph.add_step(decision, span, StepKind::Breaks);
                behaviors = behaviors.or(self.statement(&Statement::Break, span));
            }
            self.graph.depend(iteration, self.control_flow);
            for (&start, &end) in at_start.iter().zip(&self.variables) {
                if start != end {
                    self.graph.depend(start, end);
                }
            }
        } else if is_while {
            // Tint takes a `while` to repeat, even if it cannot.
            self.graph.depend(iteration, self.control_flow);
        }

        if behaviors.returns.is_none() {
            self.control_flow = outer_control_flow;
        }
        self.variables = std::mem::replace(&mut self.at_breaks, outer_breaks).unwrap_or(at_start);
        self.at_continues = outer_continues;
        Behaviors { next: false, continues: None, ..behaviors }.outside_of_breaks()
    }
}

/// Makes each variable depend on its value on another path too.
fn join(graph: &mut Graph, variables: &mut Variables, others: &Variables) {
    for (own, &other) in variables.iter_mut().zip(others) {
        if *own != other {
            *own = graph.add([*own, other]);
        }
    }
}

/// Adds one more path to those that reach a point.
fn merge(graph: &mut Graph, so_far: &mut Option<Variables>, variables: &Variables) {
    match so_far {
        Some(so_far) => join(graph, so_far, variables),
        None => *so_far = Some(variables.clone()),
    }
}
