//! The analysis of a whole module: each function in turn, at each of the two scopes.

use naga::diagnostic_filter::{FilterableTriggeringRule, Severity, StandardFilterableTriggeringRule};
use naga::{Function, Module, Span};

use super::graph::Step;
use super::walk::Walk;

/// The invocations among which something must be uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    /// For barriers and derivatives.
    WorkgroupOrDraw,
    /// For subgroup and quad operations.
    Subgroup,
}

/// Why a built-in function needs uniformity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Derivative,
    Subgroup,
    Synchronization,
}

/// A call of a built-in function that needs uniformity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Collective {
    pub name: &'static str,
    pub span: Span,
    pub rule: Rule,
    /// The parameter that must be uniform, or `None` if control flow must be.
    pub parameter: Option<&'static str>,
}

/// A collective call, and the steps that lead to it from something that may not be uniform.
#[derive(Clone, Debug)]
pub(super) struct Violation {
    pub collective: Collective,
    /// The name of the function that has the call.
    pub function: String,
    pub chain: Vec<Step>,
}

/// What a caller gives a function.
#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    ControlFlow,
    Argument(usize),
    /// What a pointer into the `function` address space points to.
    Contents(usize),
}

/// What a caller gets back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Output {
    Result,
    Contents(usize),
}

/// What follows in a function if one of its inputs is not uniform.
#[derive(Debug)]
pub(super) struct Effects {
    pub input: Input,
    pub violation: Option<Violation>,
    pub outputs: Vec<Output>,
}

/// All that a caller needs to know of a function. The specification calls these its tags.
#[derive(Debug)]
pub(super) struct Summary {
    pub inputs: Vec<Effects>,
    /// The outputs that may not be uniform whatever the inputs are, each with its chain.
    pub non_uniform_outputs: Vec<(Output, Vec<Step>)>,
}

impl Rule {
    pub fn scope(self) -> Scope {
        match self {
            Self::Derivative | Self::Synchronization => Scope::WorkgroupOrDraw,
            Self::Subgroup => Scope::Subgroup,
        }
    }

    fn is_named_by(self, name: &FilterableTriggeringRule) -> bool {
        match (self, name) {
            (Self::Derivative, FilterableTriggeringRule::Standard(rule)) => {
                *rule == StandardFilterableTriggeringRule::DerivativeUniformity
            }
            // naga keeps the filters whose rules it does not know.
            (Self::Subgroup, FilterableTriggeringRule::Unknown(name)) => &**name == "subgroup_uniformity",
            _ => false,
        }
    }

    /// Returns `false` if the nearest `diagnostic` filter lets a browser accept a breach in this function.
    pub fn is_error_in(self, module: &Module, function: &Function) -> bool {
        let leaf = function.diagnostic_filter_leaf;
        let nodes = std::iter::successors(leaf, |&node| module.diagnostic_filters[node].parent);
        let mut filters = nodes.map(|node| &module.diagnostic_filters[node].inner);
        let nearest = filters.find(|filter| self.is_named_by(&filter.triggering_rule));
        nearest.is_none_or(|filter| filter.new_severity == Severity::Error)
    }
}

/// Returns each collective call for which WGSL refuses the module, in the order of the source.
pub(super) fn violations(module: &Module, text: &str) -> Vec<Violation> {
    let mut violations = Vec::new();
    for scope in [Scope::WorkgroupOrDraw, Scope::Subgroup] {
        // naga puts each function after those that it calls.
        let mut summaries = Vec::new();
        let functions = module.functions.iter().map(|(_, function)| (function, None));
        let entry_points = module.entry_points.iter().map(|entry| (&entry.function, Some(entry.stage)));
        for (function, stage) in functions.chain(entry_points) {
            let graph = Walk::graph_of(module, text, function, stage, scope, &summaries);
            violations.extend(graph.violations());
            summaries.push(graph.summary());
        }
    }
    violations.sort_by_key(|violation| violation.collective.span.to_range().map(|range| range.start));
    violations.dedup_by(|one, other| one.collective.span == other.collective.span && one.is_like(other));
    violations
}

impl Violation {
    /// A module with no text has no spans to tell its calls apart.
    fn is_like(&self, other: &Self) -> bool {
        self.collective.name == other.collective.name && self.function == other.function
    }
}
