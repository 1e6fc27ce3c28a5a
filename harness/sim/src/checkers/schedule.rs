//! Just the views that are due draw, each after the view that it shows.

use viewproof_core::engine::{FrameReport, ViewId};

use super::deliveries::Deliveries;
use crate::broken::{Checked, check};
use crate::log::Log;
use crate::marks::Mark;
use crate::product::facts::Facts;
use crate::product::props::ViewSlot;
use crate::product::steps::UpdateRule;
use crate::rules;

pub(crate) struct DueView {
    pub slot: ViewSlot,
    pub id: ViewId,
    pub rank: i64,
    /// A producer that is due, even if its hook then fails.
    pub waits_for: Option<ViewSlot>,
}

/// Producers come first, since a view shows only an earlier slot.
pub(crate) fn due(facts: &Facts, deliveries: &Deliveries, log: &Log) -> Vec<ViewSlot> {
    let mut due: Vec<ViewSlot> = Vec::new();
    for (&slot, view) in facts.views.iter().rev() {
        let (is_main, has_eye) = (slot == ViewSlot::Main, facts.eye(view).is_some());
        let is_able = has_eye
            && view.size.area() > 0
            && view.update != UpdateRule::Disabled
            && (is_main || !view.paused);
        let is_wanted = is_main
            || view.update != UpdateRule::WhenVisible
            || deliveries.subscribers(slot).next().is_some();
        let is_read = due.iter().any(|reader| facts.views[reader].inset == Some(slot));
        log.reach_if(!has_eye, Mark::TargetAbsent);
        log.reach_if(is_able && is_read && !is_wanted, Mark::WokenByReader);
        if is_able && (is_wanted || is_read) {
            due.insert(0, slot);
        }
    }
    due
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
        let is_free = first.slot != ViewSlot::Main && first.waits_for.is_none();
        let must_lead = second.waits_for == Some(first.slot)
            || second.slot == ViewSlot::Main
            || (is_free && first.rank < second.rank);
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
