//! One function's graph, in which a node is uniform only if all that it depends on is.

use std::collections::VecDeque;

use naga::Span;

use super::analysis::{Effects, Input, Output, Summary, Violation};

/// A longer chain loses its middle, so that a deep tree of calls takes little memory and its message can be read.
const MAX_CHAIN_STEPS: usize = 12;

/// A value, the contents of a variable, or the control flow at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node(usize);

/// One link of a chain, for the person who must mend the shader.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Step {
    pub span: Span,
    pub kind: StepKind,
}

/// Each `String` is a name in the shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum StepKind {
    ReadsInput(String),
    ReadsMutable(String),
    CallsBuiltIn(&'static str),
    Assigns(String),
    /// With the condition's name, if it has one. Otherwise the step's span is the condition.
    Branches(Option<String>),
    Returns,
    Breaks,
    Continues,
    /// The function is called in this control flow.
    Calls(String),
    PassesTo(String),
    ComesBackFrom(String),
    Omitted,
}

#[derive(Default)]
struct Links {
    dependents: Vec<Node>,
    steps: Vec<Step>,
}

pub(super) struct Graph {
    nodes: Vec<Links>,
    pub inputs: Vec<(Input, Node)>,
    pub outputs: Vec<(Output, Node)>,
    /// The nodes that must be uniform, each with the rest of the chain from there.
    pub requirements: Vec<(Node, Violation)>,
}

/// The nodes that depend on one node. Each has the node before it on a shortest path, and the first has itself.
struct Reach(Vec<Option<Node>>);

impl Graph {
    pub const MAY_BE_NON_UNIFORM: Node = Node(0);

    pub fn new() -> Self {
        Self {
            nodes: vec![Links::default()],
            inputs: Vec::new(),
            outputs: Vec::new(),
            requirements: Vec::new(),
        }
    }

    /// Adds a node that depends on these.
    pub fn add(&mut self, dependencies: impl IntoIterator<Item = Node>) -> Node {
        let node = Node(self.nodes.len());
        self.nodes.push(Links::default());
        for dependency in dependencies {
            self.depend(node, dependency);
        }
        node
    }

    /// Adds a node that shows as these steps in a chain.
    pub fn add_steps(&mut self, dependency: Node, steps: Vec<Step>) -> Node {
        let node = self.add([dependency]);
        self.nodes[node.0].steps = steps;
        node
    }

    pub fn add_step(&mut self, dependency: Node, span: Span, kind: StepKind) -> Node {
        self.add_steps(dependency, vec![Step { span, kind }])
    }

    pub fn depend(&mut self, node: Node, dependency: Node) {
        self.nodes[dependency.0].dependents.push(node);
    }

    fn reach(&self, start: Node) -> Reach {
        let mut previous = vec![None; self.nodes.len()];
        previous[start.0] = Some(start);
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            for &dependent in &self.nodes[node.0].dependents {
                if previous[dependent.0].is_none() {
                    previous[dependent.0] = Some(node);
                    queue.push_back(dependent);
                }
            }
        }
        Reach(previous)
    }

    /// Returns the steps up to `end` and then the `rest`, or `None` if `end` was not reached.
    fn chain(&self, Reach(previous): &Reach, end: Node, rest: &[Step]) -> Option<Vec<Step>> {
        previous[end.0]?;
        let before = |node: &Node| previous[node.0].filter(|before| before != node);
        let path = Vec::from_iter(std::iter::successors(Some(end), before));
        let steps = path.iter().rev().flat_map(|node| &self.nodes[node.0].steps);
        let mut chain = Vec::from_iter(steps.chain(rest).cloned());
        chain.dedup();
        if chain.len() > MAX_CHAIN_STEPS {
            let middle = MAX_CHAIN_STEPS / 2 - 1..chain.len() - MAX_CHAIN_STEPS / 2;
            chain.splice(middle, [Step { span: Span::UNDEFINED, kind: StepKind::Omitted }]);
        }
        Some(chain)
    }

    fn violations_within(&self, reach: &Reach) -> impl Iterator<Item = Violation> {
        self.requirements.iter().filter_map(|(node, rest)| {
            Some(Violation { chain: self.chain(reach, *node, &rest.chain)?, ..rest.clone() })
        })
    }

    /// Returns the requirements that fail whoever calls the function.
    pub fn violations(&self) -> Vec<Violation> {
        self.violations_within(&self.reach(Self::MAY_BE_NON_UNIFORM)).collect()
    }

    pub fn summary(&self) -> Summary {
        let effects_of = |&(input, node): &(Input, Node)| {
            let reach = self.reach(node);
            let reached = self.outputs.iter().filter(|(_, node)| reach.0[node.0].is_some());
            let outputs = reached.map(|&(output, _)| output).collect();
            let violation = self.violations_within(&reach).next();
            Effects { input, violation, outputs }
        };
        let reach = self.reach(Self::MAY_BE_NON_UNIFORM);
        let with_chain = |&(output, node): &(Output, Node)| Some((output, self.chain(&reach, node, &[])?));
        Summary {
            inputs: self.inputs.iter().map(effects_of).collect(),
            non_uniform_outputs: self.outputs.iter().filter_map(with_chain).collect(),
        }
    }
}
