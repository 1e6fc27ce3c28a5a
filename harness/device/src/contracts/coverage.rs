//! What the cases have exercised, so that a contract that could not have failed does not pass.

use std::collections::{BTreeMap, BTreeSet};

use viewproof_base::Picture;

use super::steps::choice_of;
use super::{Contract, Contracts};
use crate::Fault;
use crate::simulation::Choice;

/// Something that a case must do for a contract's check to mean anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exercise {
    /// An operation came after a frame.
    Edited,
    /// A view ended with different pixels in two cases.
    PicturesVaried,
    DrawnAlone,
    Delivered,
    IdleFrame,
    SharedCopy,
    Released,
    Late,
    Struck(Choice),
}

#[derive(Default)]
pub(super) struct Coverage {
    exercised: BTreeSet<Exercise>,
    /// The first picture with which each view ended a case.
    first_pictures: BTreeMap<String, Picture>,
}

impl Exercise {
    /// Returns the contract that needs it, and what it means that no case had it.
    fn lack(self) -> (Contract, String) {
        let (contract, words) = match self {
            Self::Edited => (Contract::HistoryDoesNotShow, "no operation came after a frame"),
            Self::PicturesVaried => {
                (Contract::HistoryDoesNotShow, "no operation changed the picture of any view")
            }
            Self::DrawnAlone => {
                (Contract::ViewsAreIsolated, "no view was drawn both among others and with fewer")
            }
            Self::Delivered => (Contract::FramesArriveRightly, "no frame was delivered"),
            Self::IdleFrame => (Contract::WorkIsShared, "the device was given no work"),
            Self::SharedCopy => {
                (Contract::WorkIsShared, "no subscriber was added while frames were being copied")
            }
            Self::Released => (Contract::EverythingIsReleased, "undoing never freed a buffer or a texture"),
            Self::Late => (Contract::FaultsDoNotShow, "no work or callback was late while a view was drawn"),
            Self::Struck(what) => {
                let fault = what.needs().as_ref().map_or(String::new(), |fault: &Fault| format!("{fault:?}"));
                return (
                    Contract::FaultsDoNotShow,
                    format!("the fault {fault} never struck while a view was drawn"),
                );
            }
        };
        (contract, words.into())
    }

    /// Returns all that the chosen contracts need.
    pub fn needed_by<State, Op, Renderer>(contracts: &Contracts<State, Op, Renderer>) -> Vec<Self> {
        let needs = [
            (contracts.checks_history, Self::Edited),
            (contracts.checks_history, Self::PicturesVaried),
            (contracts.alone.is_some(), Self::DrawnAlone),
            (contracts.subscriptions.is_some(), Self::Delivered),
            (contracts.upload_floor.is_some(), Self::IdleFrame),
            (contracts.another_subscriber.is_some(), Self::SharedCopy),
            (contracts.undo.is_some(), Self::Released),
            (contracts.faults.is_some(), Self::Late),
        ];
        let failures = contracts.faults.iter().flatten().filter_map(|&fault| choice_of(fault));
        let needs = needs.into_iter().filter(|(is_chosen, _)| *is_chosen).map(|(_, exercise)| exercise);
        needs.chain(failures.map(Self::Struck)).collect()
    }
}

impl Coverage {
    pub fn add(&mut self, exercises: impl IntoIterator<Item = Exercise>) {
        self.exercised.extend(exercises);
    }

    /// Takes the picture with which a view has ended a case.
    pub fn add_picture(&mut self, view: &str, picture: &Picture) {
        if self.first_pictures.entry(view.into()).or_insert_with(|| picture.clone()) != picture {
            self.exercised.insert(Exercise::PicturesVaried);
        }
    }

    /// Returns each contract that lacks something, with what it lacks.
    pub fn lacks(&self, needed: &[Exercise]) -> Vec<(Contract, String)> {
        needed
            .iter()
            .filter(|exercise| !self.exercised.contains(exercise))
            .map(|exercise| exercise.lack())
            .collect()
    }
}
