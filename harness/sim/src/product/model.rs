//! A plain model of what the engine should do: the facts that the steps have set, and the checkers that follow them.
//!
//! Each frame has two halves. [`Model::plan`] runs in the host's hook, and works out which views should draw and what
//! each should deliver. [`Model::frame_drew`] then holds the engine's report to that. Subscribers' callbacks run in
//! between and may change things, so they share the model with the hooks.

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

    /// Forgets a view that has closed, and expects nothing more for its subscribers.
    pub fn close(&mut self, slot: ViewSlot) {
        self.facts.views.remove(&slot);
        self.deliveries.close_view(slot);
        self.pixels.forget(slot);
    }

    /// Resizes a view in the engine and in the model. A callback may ask this for a view that has closed since, and the
    /// engine then refuses.
    pub fn resize(&mut self, engine: &mut Engine, id: ViewId, size: Size) -> Result<(), EngineError> {
        let found = self.facts.views.iter().find(|(_, view)| view.id == id);
        // A view that shares a target must stay within its cell of that target.
        if found.is_some_and(|(_, view)| view.is_sharing && !fits_a_cell(size)) {
            return Ok(());
        }
        engine.configure(id, |settings| settings.size = size)?;
        // A view with a headset keeps the size of its eyes.
        let Some((&slot, _)) = found.filter(|(_, view)| view.headset.is_none()) else { return Ok(()) };
        self.note_size(slot, size);
        self.facts.place(slot, engine)
    }

    /// A view that changes size loses its picture and its history.
    fn note_size(&mut self, slot: ViewSlot, size: Size) {
        if let Some(view) = self.facts.views.get_mut(&slot)
            && view.size != size
        {
            view.size = size;
            self.pixels.forget(slot);
        }
    }

    /// Forgets every view's picture and history, and expects the shared target to be black.
    pub fn forget_pictures(&mut self) {
        self.pixels.forget_all();
        self.screens.clear_target();
    }

    /// Notes what changes in a view as its camera runs, whether or not the view then draws.
    fn aim(&mut self, slot: ViewSlot, host_frame: u64, client: Option<&RemoteViews>) {
        let has_sight = self.facts.has_sight(slot);
        let Some(view) = self.facts.views.get_mut(&slot) else { return };
        // An entity that was shown before keeps the frame in which it first was.
        let entities = client.into_iter().flat_map(|client| client.entities_shown(view.id));
        let since = |name: &str| view.entities_since.get(name).copied().unwrap_or(host_frame);
        view.entities_since = entities.map(|(name, _)| (name.to_owned(), since(name))).collect();
        if !has_sight {
            return;
        }
        // A headset takes effect only once the camera runs.
        let is_stereo = view.headset.is_some();
        if view.is_stereo != is_stereo {
            view.is_stereo = is_stereo;
            self.pixels.forget_history(slot);
        }
        if is_stereo {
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
        for due in self.drawn.clone() {
            if self.facts.views[&due.slot].hook_fails {
                self.expect_hook_failure(&due);
            } else {
                self.expect_draw(&due, host_frame, seconds, client)?;
            }
        }
        Ok(())
    }

    /// A view whose hook fails closes, and does not draw.
    fn expect_hook_failure(&mut self, view: &DueView) {
        self.log.reach(Mark::HookFailed);
        self.failing.push(view.id);
        self.drawn.retain(|due| due.id != view.id);
        self.close(view.slot);
    }

    /// Works out a view's picture, and tells the screens and the subscribers to expect it.
    fn expect_draw(
        &mut self,
        due: &DueView,
        host_frame: u64,
        seconds: f64,
        client: Option<&RemoteViews>,
    ) -> Checked {
        let &DueView { slot, id, is_in_cycle, .. } = due;
        let is_on_screen = self.facts.is_on_screen(slot);
        let view = self.facts.views.get_mut(&slot).expect("a view that is due is open");
        let has_whole_world = client.is_some_and(|client| client.missing(id).is_none());
        view.ready_frames = if has_whole_world { view.ready_frames + 1 } else { 0 };
        view.drew_once = view.update == UpdateRule::Once;
        if view.drew_once {
            view.update = UpdateRule::Disabled;
        }
        let size = view.size;
        let is_paused = view.paused;

        let mut expected = self.pixels.expect(slot, &self.facts, client, seconds)?;
        if is_in_cycle && let Some(expected) = &mut expected {
            expected.marks.push(Mark::CycleChecked);
        }
        self.screens.view_draws(slot, &self.facts, expected.clone());
        self.deliveries.view_draws(id, is_on_screen);
        // The player's view draws while it is paused, but its subscribers get nothing.
        if !is_paused {
            self.deliveries.capture(slot, id, host_frame, size, &expected);
        }
        Ok(())
    }

    /// Holds the engine's report of a frame to what [`Model::plan`] expected.
    pub fn frame_drew(&mut self, engine: &Engine, report: &FrameReport) -> Checked {
        schedule::check_order(&self.drawn, report)?;
        self.cycles.check(report)?;
        let taken = self.deliveries.check_frame(report)?;
        self.screens.check_frame(&self.facts, report, &taken, engine.last_plan().submission)?;
        self.check_problems(&report.problems)?;
        self.check_open_views(engine)
    }

    /// Each callback that failed must be reported, and each problem that is reported must have a cause.
    fn check_problems(&mut self, problems: &[Problem]) -> Checked {
        for problem in problems {
            let has_cause = match problem {
                Problem::SubscriberFailed(..) if self.unreported_failures > 0 => {
                    self.unreported_failures -= 1;
                    true
                }
                // These two have checks of their own: of the views that are open, and of the warnings of cycles.
                Problem::ViewFailed(..) | Problem::Cycle(_) => true,
                // A callback may resize a view that has closed since.
                Problem::ChangeRefused(_) => true,
                _ => false,
            };
            check!(has_cause, rules::FAILURES_ARE_REPORTED, "nothing caused this: {problem}");
        }
        check!(
            self.unreported_failures == 0,
            rules::FAILURES_ARE_REPORTED,
            "a callback failed, and the report is silent"
        );
        Ok(())
    }

    /// The engine must have just those views open that the model has.
    fn check_open_views(&self, engine: &Engine) -> Checked {
        for slot in ViewSlot::ALL {
            let camera = engine.view_named(slot.name()).and_then(|id| engine.camera(id).ok());
            let is_open = camera.is_some_and(|camera| camera.is_alive());
            let should_be_open = self.facts.views.contains_key(&slot);
            check!(
                is_open == should_be_open,
                rules::VIEWS_END_ONLY_WITH_CAUSE,
                "view {} is {}",
                slot.name(),
                if is_open { "still open" } else { "closed" }
            );
        }
        Ok(())
    }

    /// Forgets all that was on the device. Views, cameras and subscribers stay.
    pub fn device_failed(&mut self) -> Checked {
        self.forget_pictures();
        self.screens.due.take();
        // A view that was to draw once has lost that picture, so it draws again.
        for view in self.facts.views.values_mut().filter(|view| view.drew_once) {
            self.log.reach(Mark::OnceRedrawn);
            view.update = UpdateRule::Once;
            view.drew_once = false;
        }
        self.deliveries.device_failed()
    }
}
