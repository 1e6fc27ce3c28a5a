//! The facts and the checkers that follow them. The host's hooks and the subscribers' callbacks share these.

use std::mem::replace;
use std::rc::Rc;

use viewproof_core::Size;
use viewproof_core::engine::{Engine, EngineError, FrameReport, Problem, ViewId};
use viewproof_world::RemoteViews;

use super::Drawing;
use super::facts::Facts;
use super::props::ViewSlot;
use super::screens::{both_eyes_size, fits_a_cell};
use super::steps::UpdateRule;
use crate::broken::{Checked, check};
use crate::checkers::deliveries::Deliveries;
use crate::checkers::pixels::PixelChecker;
use crate::checkers::schedule::{self, CycleWarnings, DueView};
use crate::checkers::screens::{DueImages, Screens};
use crate::log::Log;
use crate::marks::Mark;
use crate::rules;

pub(crate) struct Model {
    pub facts: Facts,
    pub deliveries: Deliveries,
    pub pixels: PixelChecker,
    pub screens: Screens,
    cycles: CycleWarnings,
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

impl Model {
    pub fn new(drawing: &Drawing, due: DueImages, log: Rc<Log>) -> Checked<Self> {
        Ok(Self {
            facts: Facts::default(),
            deliveries: Deliveries::new(log.clone()),
            pixels: PixelChecker::new(drawing, log.clone())?,
            screens: Screens::new(due),
            cycles: CycleWarnings::default(),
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

    /// A callback may ask this of a view that has closed since. The engine refuses that.
    pub fn resize(&mut self, engine: &mut Engine, id: ViewId, size: Size) -> Result<(), EngineError> {
        let found = self.facts.views.iter().find(|(_, view)| view.id == id);
        if found.is_some_and(|(_, view)| view.is_sharing && !fits_a_cell(size)) {
            return Ok(());
        }
        engine.configure(id, |settings| settings.size = size)?;
        let Some((&slot, _)) = found.filter(|(_, view)| view.headset.is_none()) else { return Ok(()) };
        self.note_size(slot, size);
        self.facts.place(slot, engine)
    }

    fn note_size(&mut self, slot: ViewSlot, size: Size) {
        if self.facts.views.get_mut(&slot).is_some_and(|view| replace(&mut view.size, size) != size) {
            self.pixels.forget(slot);
        }
    }

    /// No view has a picture or a history, and the shared target is black.
    pub fn forget_pictures(&mut self) {
        self.pixels.forget_all();
        self.screens.clear_target();
    }

    /// What changes in a view as its camera runs, whether or not it then draws.
    fn aim(&mut self, slot: ViewSlot, host_frame: u64, client: Option<&RemoteViews>) {
        let has_sight = self.facts.has_sight(slot);
        let Some(view) = self.facts.views.get_mut(&slot) else { return };
        let entities = client.into_iter().flat_map(|client| client.entities_shown(view.id));
        let since = |name: &str| view.entities_since.get(name).copied().unwrap_or(host_frame);
        view.entities_since = entities.map(|(name, _)| (name.to_owned(), since(name))).collect();
        let is_stereo = view.headset.is_some();
        if has_sight && replace(&mut view.is_stereo, is_stereo) != is_stereo {
            self.pixels.forget_history(slot);
        }
        if has_sight && is_stereo {
            self.note_size(slot, both_eyes_size());
        }
    }

    /// Works out what the frame should draw and deliver, at the moment when the engine does.
    pub fn plan(&mut self, host_frame: u64, seconds: f64, client: Option<&RemoteViews>) -> Checked {
        check!(
            self.deferred == 0,
            rules::CHANGES_APPLY_FROM_THE_NEXT_FRAME,
            "frame {host_frame} lacks a callback's change"
        );
        for slot in Vec::from_iter(self.facts.views.keys().copied()) {
            self.aim(slot, host_frame, client);
        }
        self.screens.begin_frame();
        self.drawn = schedule::due(&self.facts, &self.deliveries, &self.log);
        self.cycles.note(&self.drawn);
        for DueView { slot, id, is_in_cycle, .. } in self.drawn.clone() {
            let is_on_screen = self.facts.is_on_screen(slot);
            let view = self.facts.views.get_mut(&slot).expect("a view that is due is open");
            if view.hook_fails {
                self.log.reach(Mark::HookFailed);
                self.failing.push(id);
                self.drawn.retain(|due| due.id != id);
                self.close(slot);
                continue;
            }
            let is_ready = client.is_some_and(|client| client.missing(id).is_none());
            view.ready_frames = if is_ready { view.ready_frames + 1 } else { 0 };
            view.drew_once = view.update == UpdateRule::Once;
            if view.drew_once {
                view.update = UpdateRule::Disabled;
            }
            let size = view.size;
            let films = !view.paused;
            let mut expected = self.pixels.expect(slot, &self.facts, client, seconds)?;
            if let Some(expected) = &mut expected {
                if is_in_cycle {
                    expected.marks.push(Mark::CycleChecked);
                }
            }
            self.screens.view_draws(slot, &self.facts, expected.clone());
            self.deliveries.view_draws(id, is_on_screen);
            if films {
                self.deliveries.capture(slot, id, host_frame, size, &expected);
            }
        }
        Ok(())
    }

    pub fn frame_drew(&mut self, engine: &Engine, report: &FrameReport) -> Checked {
        schedule::check_order(&self.drawn, report)?;
        self.cycles.check(report)?;
        let taken = self.deliveries.check_frame(report)?;
        self.screens.check_frame(&self.facts, report, &taken, engine.last_plan().submission)?;
        for problem in &report.problems {
            match problem {
                Problem::SubscriberFailed(..) if self.unreported_failures > 0 => {
                    self.unreported_failures -= 1
                }
                // A callback may resize a view that has closed since.
                Problem::ViewFailed(..) | Problem::ChangeRefused(_) => {}
                Problem::Cycle(_) => {}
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
            let is = camera.is_some_and(|camera| camera.is_alive());
            let should = self.facts.views.contains_key(&slot);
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
        self.forget_pictures();
        self.screens.due.take();
        for view in self.facts.views.values_mut().filter(|view| view.drew_once) {
            self.log.reach(Mark::OnceRedrawn);
            view.update = UpdateRule::Once;
            view.drew_once = false;
        }
        self.deliveries.device_failed()
    }
}
