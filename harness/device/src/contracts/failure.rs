//! A broken contract, in words.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;
use std::path::{Path, PathBuf};

use viewproof_base::{Picture, counted};

use super::case::{Case, Role};
use super::steps::Sequence;
use super::story::{Entry, Story};
use super::{Contracts, Plain, name_of};
use crate::artifact::{Captures, Failure, Kind, Subject};
use crate::cost::ResourceName;
use crate::explanation::{self, Side};

/// A rule that a renderer may be held to. Each has a method of the same name on [`Contracts`]. It prints as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contract {
    /// After any operations, each view equals that of a renderer that is built afresh.
    HistoryDoesNotShow,
    /// A view that is drawn among others equals that view drawn alone.
    ViewsAreIsolated,
    /// Each subscriber gets its own frames, in order.
    FramesArriveRightly,
    /// More subscribers add no copy, and a frame with no change uploads little.
    WorkIsShared,
    /// Undoing the operations leaves the resources of a fresh renderer.
    EverythingIsReleased,
    /// Pictures are the same on a late device, and are again after a loss or a failed allocation.
    FaultsDoNotShow,
}

impl Contract {
    /// Returns its name, and the rule in words.
    fn words(self) -> [&'static str; 2] {
        match self {
            Self::HistoryDoesNotShow => [
                "history does not show",
                "after any operations, each view equals that of a renderer built afresh from the state",
            ],
            Self::ViewsAreIsolated => {
                ["views are isolated", "a view drawn among others equals that view drawn alone"]
            }
            Self::FramesArriveRightly => [
                "frames arrive rightly",
                "each subscriber gets frames in order, with their own pixels and size, and none from before it \
                 subscribed or after it left",
            ],
            Self::WorkIsShared => [
                "work is shared",
                "more subscribers add no copy, and a frame with no change uploads no more than the stated floor",
            ],
            Self::EverythingIsReleased => [
                "everything is released",
                "undoing the operations leaves the live resources of a fresh renderer",
            ],
            Self::FaultsDoNotShow => [
                "faults do not show",
                "on a late device the pictures are the same, and after a loss or a failed allocation they are again",
            ],
        }
    }
}

impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.words()[0])
    }
}

/// Where a failure is left.
pub(super) struct Destination<'a> {
    /// The call of `check`.
    pub caller: &'static Location<'static>,
    /// With none, it goes on the workspace's page.
    pub own_folder: Option<&'a Path>,
}

impl Destination<'_> {
    fn failure(&self, message: String) -> Failure {
        Failure::new(Kind::Contract, Subject::Call(self.caller), message)
    }
}

/// Where a picture can be drawn again.
pub(super) struct Source {
    pub role: Role,
    pub frame: u64,
    pub view: String,
}

/// One of two pictures that should have been the same.
pub(super) struct Shown {
    pub name: String,
    pub picture: Picture,
    /// A delivery has none.
    pub source: Option<Source>,
}

impl Shown {
    pub fn of_view(name: &str, picture: &Picture, role: &Role, frame: u64, view: &str) -> Self {
        let source = Source { role: role.clone(), frame, view: view.into() };
        Self { name: name.into(), picture: picture.clone(), source: Some(source) }
    }
}

/// How one case failed.
pub(super) struct Violation {
    /// There is none if the renderer could not be run, even with no faults.
    pub contract: Option<Contract>,
    /// The renderer whose story it is.
    role: Role,
    pub cause: String,
    pub story: Story,
    pub pictures: Option<[Shown; 2]>,
    /// The resources that were not released.
    pub leaked: BTreeSet<ResourceName>,
}

impl Violation {
    pub fn new(contract: Option<Contract>, role: &Role, cause: String) -> Box<Self> {
        Box::new(Self {
            contract,
            role: role.clone(),
            cause,
            story: Story::default(),
            pictures: None,
            leaked: BTreeSet::new(),
        })
    }

    /// For a panic, a hang, an uncaptured error or a finding.
    pub fn of_run(role: &Role, cause: String) -> Box<Self> {
        Self::new((*role == Role::Faulty).then_some(Contract::FaultsDoNotShow), role, cause)
    }

    /// Says whether it may stand for an earlier one. A renderer may rightly keep other resources while a part of its
    /// state is left, so a leak must be of the same ones.
    pub fn is_like(&self, earlier: &Self) -> bool {
        self.contract == earlier.contract && self.leaked.is_subset(&earlier.leaked)
    }

    /// A renderer that was built afresh took no operations, so those that led to its state are told first.
    fn whole_story<State, Op: Plain>(&self, sequence: &Sequence<State, Op>) -> Story {
        let state = match &self.role {
            Role::Edited | Role::Faulty => return self.story.clone(),
            Role::Fresh => "that state".into(),
            Role::Alone(view) => format!("that state, with view {view} alone"),
            Role::Undone => "the state that undoing those leaves".into(),
        };
        let mut entries = Vec::from_iter(sequence.operations().map(|op| Entry::Operation(name_of(op))));
        entries.push(Entry::Note(format!("a renderer is built afresh from {state}")));
        entries.extend(self.story.0.iter().cloned());
        Story(entries)
    }

    /// Draws its pictures again with their captures, or with none its whole run, and leaves the page.
    pub fn explain<State: Plain, Op: Plain, Renderer>(
        self,
        contracts: &Contracts<State, Op, Renderer>,
        sequence: &Sequence<State, Op>,
        destination: &Destination<'_>,
    ) -> ContractFailure {
        let story = self.whole_story(sequence);
        let operations = Vec::from_iter(story.operations().map(String::from));
        let faults = Vec::from_iter(story.faults().map(String::from));
        let title = match self.contract.map(Contract::words) {
            Some([name, rule]) => format!("the contract \"{name}\" is broken: {rule}"),
            None => "the renderer fails, so no contract can hold".into(),
        };
        let mut lines = vec![
            title,
            format!(
                "it fails with {} and {}:",
                counted(operations.len(), "operation"),
                counted(faults.len(), "device fault")
            ),
        ];
        if contracts.model.has_generated_start {
            lines.push(format!("  from the state {:?}", sequence.initial));
        }
        lines.extend(story.lines());
        lines.push(self.cause.trim_end().into());
        let case = Case::new(contracts, sequence);
        let side = |Shown { name, picture, source }| {
            let Some(source) = source else { return Side::new(name, picture) };
            match case.as_ref().and_then(|case| case.redraw(&source)) {
                Some(again) if again == picture => Side::new(name, again),
                _ => {
                    lines.push(format!(
                        "{name} gave another picture when it was run again, so it is not deterministic"
                    ));
                    Side::new(name, picture)
                }
            }
        };
        let sides = self.pictures.map(|pictures| pictures.map(side));
        let mut failure = destination.failure(lines.join("\n"));
        match sides {
            Some(sides) => failure = explanation::explain(failure, sides),
            None => failure.captures = Captures::of(case.and_then(|case| case.capture_run(&self.role))),
        }
        let message = failure.message.clone();
        let left = match destination.own_folder {
            Some(folder) => failure.leave_alone_in(folder),
            None => failure.leave(),
        };
        ContractFailure {
            message: left.after(&message),
            contract: self.contract,
            operations,
            faults,
            page: left.page,
        }
    }
}

/// The first case that failed, shrunk, or why the cases prove nothing. `Debug` prints the same as `Display`, so a test may
/// return it.
///
/// It gives the contract in words, the operations, frames and faults in order, the pixels that differ, the pass at which
/// the two pictures part, and the bytes that differ there. It ends with the paths of its page and captures.
#[derive(Clone)]
pub struct ContractFailure {
    message: String,
    contract: Option<Contract>,
    operations: Vec<String>,
    faults: Vec<String>,
    page: Option<PathBuf>,
}

impl ContractFailure {
    /// For a check in which no case has failed.
    pub(super) fn refusal(message: String, destination: &Destination<'_>) -> Self {
        // It has nothing to show, but the workspace's page must still say why the test is red.
        let page = match destination.own_folder {
            Some(_) => None,
            None => destination.failure(message.clone()).leave().page,
        };
        Self { message, contract: None, operations: Vec::new(), faults: Vec::new(), page }
    }

    /// The contract that was broken. There is none if the renderer failed by itself, or if no case failed.
    pub fn contract(&self) -> Option<Contract> {
        self.contract
    }

    /// The operations that the failure needs, each as it prints.
    pub fn operations(&self) -> &[String] {
        &self.operations
    }

    /// What the device did that the failure needs, each in words.
    pub fn faults(&self) -> &[String] {
        &self.faults
    }

    /// The page that explains it, among the other failures unless it has [a folder of its own](Contracts::saving_in).
    pub fn page(&self) -> Option<&Path> {
        self.page.as_deref()
    }
}

impl fmt::Display for ContractFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for ContractFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ContractFailure {}
