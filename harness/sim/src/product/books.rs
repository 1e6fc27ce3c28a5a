//! The facts and the checkers that follow them. The host's hooks and the subscribers' callbacks share these.

use std::rc::Rc;

use viewproof_core::Size;
use viewproof_core::engine::{Engine, FrameReport, Problem, ViewId};

use super::Drawing;
use super::facts::Facts;
use super::props::ViewSlot;
use super::steps::UpdateRule;
use crate::broken::{Checked, check};
use crate::checkers::deliveries::Deliveries;
use crate::checkers::pixels::PixelChecker;
use crate::checkers::schedule::{self, DueView};
use crate::log::Log;
use crate::marks::Mark;
use crate::rules;

pub(crate) struct Books {
    pub facts: Facts,
    pub deliveries: Deliveries,
    pub pixels: PixelChecker,
    /// The views that this frame should draw.
    drawn: Vec<DueView>,
    /// The views whose hook fails in this frame.
    pub failing: Vec<ViewId>,
    /// Changes that callbacks have asked for, and the engine has yet to make.
    pub deferred: usize,
    /// Callbacks that have failed, and the engine has yet to report.
    pub unreported_failures: usize,
    pub log: Rc<Log>,
}

impl Books {
    pub fn new(drawing: &Drawing, log: Rc<Log>) -> Checked<Self> {
        Ok(Self {
            facts: Facts::default(),
            deliveries: Deliveries::new(log.clone()),
            pixels: PixelChecker::new(drawing, log.clone())?,
            drawn: Vec::new(),
            failing: Vec::new(),
            deferred: 0,
            unreported_failures: 0,
            log,
        })
    }

    pub fn close(&mut self, slot: ViewSlot) {
        self.facts.views.remove(&slot);
        self.deliveries.close_view(slot);
        self.pixels.forget(slot);
    }

    pub fn resize(&mut self, slot: ViewSlot, size: Size) {
        if self.facts.views.get_mut(&slot).is_some_and(|view| std::mem::replace(&mut view.size, size) != size)
        {
            self.pixels.forget(slot);
        }
    }

    /// Works out what the frame should draw and deliver, at the moment when the engine does.
    pub fn plan(&mut self, host_frame: u64, seconds: f64, is_ready: impl Fn(ViewId) -> bool) -> Checked {
        check!(
            self.deferred == 0,
            rules::CHANGES_APPLY_FROM_THE_NEXT_FRAME,
            "frame {host_frame} lacks a callback's change"
        );
        self.drawn.clear();
        let due = schedule::due(&self.facts, &self.deliveries, &self.log);
        for &slot in &due {
            let view = self.facts.views.get_mut(&slot).expect("a view that is due is open");
            if view.hook_fails {
                self.log.reach(Mark::HookFailed);
                self.failing.push(view.id);
                self.close(slot);
                continue;
            }
            view.ready_frames = if is_ready(view.id) { view.ready_frames + 1 } else { 0 };
            view.drew_once = view.update == UpdateRule::Once;
            if view.drew_once {
                view.update = UpdateRule::Disabled;
            }
            let (size, films) = (view.size, !view.paused);
            let waits_for = view.inset.filter(|producer| due.contains(producer));
            self.drawn.push(DueView { slot, id: view.id, rank: view.rank, waits_for });
            let expected = self.pixels.expect(slot, &self.facts, seconds)?;
            if films {
                self.deliveries.capture(slot, host_frame, size, &expected);
            }
        }
        Ok(())
    }

    pub fn frame_drew(&mut self, engine: &Engine, report: &FrameReport) -> Checked {
        schedule::check_order(&self.drawn, report)?;
        self.deliveries.check_frame(report)?;
        for problem in &report.problems {
            match problem {
                Problem::SubscriberFailed(..) if self.unreported_failures > 0 => {
                    self.unreported_failures -= 1
                }
                // A callback may resize a view that has closed since.
                Problem::ViewFailed(..) | Problem::ChangeRefused(_) => {}
                other => {
                    check!(false, rules::FAILURES_ARE_REPORTED, "nothing caused this: {other}");
                }
            }
        }
        check!(
            self.unreported_failures == 0,
            rules::FAILURES_ARE_REPORTED,
            "a callback failed, and the report is silent"
        );
        for slot in ViewSlot::ALL {
            let camera = engine.view_named(slot.name()).and_then(|id| engine.camera(id).ok());
            let (is, should) =
                (camera.is_some_and(|camera| camera.is_alive()), self.facts.views.contains_key(&slot));
            check!(
                is == should,
                rules::VIEWS_END_ONLY_WITH_CAUSE,
                "view {} is {}",
                slot.name(),
                if is { "still open" } else { "closed" }
            );
        }
        Ok(())
    }

    /// Views, cameras and subscribers stay, and all that was on the device goes.
    pub fn device_failed(&mut self) -> Checked {
        self.pixels.forget_all();
        for view in self.facts.views.values_mut().filter(|view| view.drew_once) {
            self.log.reach(Mark::OnceRedrawn);
            (view.update, view.drew_once) = (UpdateRule::Once, false);
        }
        self.deliveries.device_failed()
    }
}
