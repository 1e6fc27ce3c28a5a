//! Just the views that are due draw, each after the view that it shows.

use std::collections::BTreeSet;

use viewproof_core::engine::{FrameReport, Problem, ViewId};

use super::deliveries::Deliveries;
use crate::broken::{Checked, check};
use crate::log::Log;
use crate::marks::Mark;
use crate::product::facts::{Facts, ViewFacts};
use crate::product::props::ViewSlot;
use crate::product::steps::UpdateRule;
use crate::rules;
use crate::script::counted;

#[derive(Clone, Copy)]
pub(crate) struct DueView {
    pub slot: ViewSlot,
    pub id: ViewId,
    rank: i64,
    /// The view that it shows, if that is due, even if its hook then fails.
    producer: Option<ViewSlot>,
    pub is_in_cycle: bool,
    /// Whether another that is due shows it.
    is_shown: bool,
}

/// The view, the one that it shows, the one that that shows, and so on, each once.
fn chain_from(slot: ViewSlot, producer_of: impl Fn(ViewSlot) -> Option<ViewSlot>) -> Vec<ViewSlot> {
    let mut chain = vec![slot];
    while let Some(next) = producer_of(chain[chain.len() - 1]).filter(|next| !chain.contains(next)) {
        chain.push(next);
    }
    chain
}

/// Producers come before their readers. The members of a cycle come in activation order.
pub(crate) fn due(facts: &Facts, deliveries: &Deliveries, log: &Log) -> Vec<DueView> {
    let is_able = |slot: &ViewSlot| {
        let may_draw = |view: &ViewFacts| view.size.area() > 0 && view.update != UpdateRule::Disabled;
        facts.views.get(slot).is_some_and(may_draw) && facts.has_sight(*slot)
    };
    let is_wanted = |slot: &ViewSlot| {
        let view = &facts.views[slot];
        facts.is_on_screen(*slot)
            || view.headset.is_some()
            || view.update != UpdateRule::WhenVisible
            || deliveries.subscribers(*slot).next().is_some()
    };
    let producer_of = |slot| facts.views[&slot].producer().filter(is_able);
    let wanted = facts.views.keys().copied().filter(is_able).filter(is_wanted);
    let slots: BTreeSet<ViewSlot> = wanted.flat_map(|slot| chain_from(slot, producer_of)).collect();
    log.reach_if(facts.views.values().any(|view| facts.eye(view).is_none()), Mark::TargetAbsent);
    log.reach_if(!slots.iter().all(is_wanted), Mark::WokenByReader);

    let mut due = Vec::from_iter(slots.iter().map(|&slot| {
        let view = &facts.views[&slot];
        let producer = producer_of(slot);
        let is_in_cycle = producer.is_some_and(|producer| chain_from(producer, producer_of).contains(&slot));
        let is_shown = slots.iter().any(|other| *other != slot && producer_of(*other) == Some(slot));
        DueView { slot, id: view.id, rank: view.rank, producer, is_in_cycle, is_shown }
    }));
    // A reader's chain is longer than its producer's, except within a cycle, where all are as long.
    due.sort_by_key(|view| (chain_from(view.slot, producer_of).len(), view.rank));
    due
}

/// Each cycle is reported once.
#[derive(Default)]
pub(crate) struct CycleWarnings {
    known: BTreeSet<BTreeSet<ViewId>>,
    unreported: usize,
}

impl CycleWarnings {
    pub fn note(&mut self, due: &[DueView]) {
        let find = |slot| due.iter().find(|view| view.slot == slot);
        for member in due.iter().filter(|view| view.is_in_cycle) {
            let members = chain_from(member.slot, |slot| find(slot)?.producer);
            let is_new =
                self.known.insert(members.into_iter().filter_map(find).map(|view| view.id).collect());
            self.unreported += usize::from(is_new);
        }
    }

    pub fn check(&mut self, report: &FrameReport) -> Checked {
        let reported = report.problems.iter().filter(|problem| matches!(problem, Problem::Cycle(_))).count();
        let new = std::mem::take(&mut self.unreported);
        check!(
            reported == new,
            rules::FAILURES_ARE_REPORTED,
            "frame {} warns of {}, and has {new} that are new",
            report.frame,
            counted(reported, "cycle")
        );
        Ok(())
    }
}

pub(crate) fn check_order(due: &[DueView], report: &FrameReport) -> Checked {
    let place = |view: &DueView| report.views.iter().position(|drawn| drawn.id == view.id);
    let names = || report.views.iter().map(|view| &*view.name).collect::<Vec<_>>();
    check!(
        due.len() == report.views.len() && due.iter().all(|view| place(view).is_some()),
        rules::DUE_VIEWS_DRAW,
        "frame {} drew {:?}, not {:?}",
        report.frame,
        names(),
        due.iter().map(|view| view.slot.name()).collect::<Vec<_>>()
    );
    for (first, second) in due.iter().flat_map(|first| due.iter().map(move |second| (first, second))) {
        let is_free = first.slot != ViewSlot::Main && first.producer.is_none();
        let is_older = first.rank < second.rank;
        let must_lead = if second.is_in_cycle {
            first.is_in_cycle
                && is_older
                && (second.producer == Some(first.slot) || first.producer == Some(second.slot))
        } else {
            second.producer == Some(first.slot)
                || (second.slot == ViewSlot::Main && !second.is_shown)
                || (is_free && is_older)
        };
        check!(
            !must_lead || place(first) <= place(second),
            rules::VIEWS_DRAW_IN_ORDER,
            "frame {} drew {:?}",
            report.frame,
            names()
        );
    }
    Ok(())
}
