//! The steps of a frame, in order.

use std::sync::Arc;

use smallvec::SmallVec;

use super::recording::{Frame, ViewRecorder};
use super::{
    DrawnView, Engine, EngineError, FrameReport, Host, PresentedWindow, Problem, Scenery, TargetKind,
    ViewHook,
};
use crate::Fault;
use crate::backend::Backend;
use crate::camera::{Sight, State};
use crate::fault::require;
use crate::ids::ViewId;
use crate::plan::{Omission, Reason};

impl Engine {
    /// Plans one frame at the host's time, submits it and delivers it. Pixels follow in later polls.
    pub fn frame(
        &mut self,
        backend: &mut dyn Backend,
        host: &mut dyn Host,
        seconds: f64,
    ) -> Result<Arc<FrameReport>, EngineError> {
        self.check_running()?;
        require!(seconds.is_finite(), "the time must be finite, not {seconds}");
        self.let_the_host_act(backend, host, seconds)?;

        let mut frame = Frame::begin(self.counters.frames, seconds, std::mem::take(&mut self.spare));
        self.aim_cameras(&mut frame, host);
        host.scenery(&mut Scenery(self), seconds);
        self.order_views(&mut frame)?;
        self.record_views(&mut frame, host);
        let windows = self.upload_and_submit(&mut frame, backend)?;
        let views = self.deliver(&mut frame);
        let windows = self.present_late_views(&frame, &views, backend)?.unwrap_or(windows);
        self.spare = frame.end();

        let report =
            FrameReport { frame: self.counters.frames, views, windows, problems: self.take_problems() };
        match Arc::get_mut(&mut self.report) {
            Some(last) => *last = report,
            None => self.report = Arc::new(report),
        }
        let report = self.report.clone();
        host.after_frame(self, &report);
        Ok(report)
    }

    /// Earlier frames' pixels, what their callbacks deferred, the host's own changes, and any wait for room.
    fn let_the_host_act(
        &mut self,
        backend: &mut dyn Backend,
        host: &mut dyn Host,
        seconds: f64,
    ) -> Result<(), EngineError> {
        self.poll(backend)?;
        self.apply_deferred();
        self.counters.frames += 1;
        host.before_frame(self);
        host.tick(self, seconds);
        self.check_running()?;
        while self.outputs.must_wait() {
            self.wait(backend)?;
            self.apply_deferred();
        }
        Ok(())
    }

    fn apply_deferred(&mut self) {
        for change in std::mem::take(&mut self.outputs.deferred) {
            if let Err(error) = change(self) {
                self.problems.push(Problem::ChangeRefused(error));
            }
        }
    }

    /// Runs after the host's tick, so that no pose lags a frame.
    fn aim_cameras(&mut self, frame: &mut Frame, host: &dyn Host) {
        let elapsed = self.views.advance_clock(frame.seconds);
        frame.views.extend(self.views.iter().map(|(id, _)| id));
        for &id in &frame.views {
            let target =
                |name: &str| host.target(name).or_else(|| Some(self.models.appearance(name)?.transform.pose));
            if let Some(Err(error)) =
                self.views[id].step_camera(elapsed, target).map(|sight| self.aim(id, sight))
            {
                self.fail_view(id, Fault::new(error));
            }
        }
    }

    fn aim(&mut self, id: ViewId, sight: Sight) -> Result<(), EngineError> {
        if let Some(settings) = self.views[id].follow_headset()? {
            self.apply_settings(id, settings)?;
        }
        let shared = self.views[id].settings.shared_target;
        let shared_size =
            shared.map(|(target, _)| self.targets.size(target, TargetKind::Color)).transpose()?;
        self.views.aim(id, sight, shared_size)
    }

    /// A view draws after the views that it shows, so this needs to know which screens each can see.
    fn order_views(&mut self, frame: &mut Frame) -> Result<(), EngineError> {
        frame.list_mounts(&self.models, &self.views);
        // With no marks, the gates stop just those models whose reads only a draw can tell.
        self.models.scheduler().clear_marks();
        for &id in &frame.views {
            let reads = frame.reads_of(id, &self.views, self.models.scheduler());
            self.views.declare(id, self.outputs.has_subscribers(id), &reads)?;
        }
        frame.order.extend(self.views.schedule(&mut self.recorder, &mut self.problems));
        Ok(())
    }

    /// Each view in turn: its hook, its gates and passes, and the copies for those who show it or subscribe to it.
    fn record_views(&mut self, frame: &mut Frame, host: &mut dyn Host) {
        let shown = frame.shown_views(&self.views);
        self.views.keep_pictures_of(&shown, &mut self.recorder);
        self.uploads.data.restart(&mut self.recorder);
        for position in 0..frame.order.len() {
            let id = frame.order[position];
            let drawn = self.run_hook(id, host).and_then(|()| {
                let Self { views, models, targets, recorder, uploads, .. } = self;
                ViewRecorder { frame, views, models, targets, recorder, data: &mut uploads.data }
                    .draw_view(id)
            });
            match drawn {
                Ok(mut recorded) => {
                    let view = &mut self.views[id];
                    let picture = recorded.picture;
                    if shown.contains(&id) {
                        view.pictures.shown.refresh(&mut self.recorder, (picture.target, picture.rect));
                    }
                    // A paused player's view still draws, for the screen.
                    if *view.camera.state() == State::Ready {
                        recorded.early_end =
                            self.outputs.capture(id, picture, frame.number, &mut self.recorder);
                    }
                    frame.recorded.push(recorded);
                }
                Err(cause) => {
                    let view = self.views[id].name.clone();
                    let reason = Reason::Failed(cause.clone());
                    self.recorder.open.omissions.push(Omission { view, model: None, reason });
                    self.fail_view(id, cause);
                }
            }
        }
    }

    fn run_hook(&self, id: ViewId, host: &mut dyn Host) -> Result<(), Fault> {
        let view = &self.views[id];
        let scheduler = &**self.models.scheduler();
        let eyes: &SmallVec<[_; 2]> = &view.eyes.iter().map(|eye| eye.aimed).collect();
        if let Some(&matrices) = view.cameras().next() {
            let name = &*view.name;
            let is_main = view.is_main();
            let motion = view.head.motion();
            scheduler.clear_marks();
            host.view(&ViewHook {
                id,
                name,
                is_main,
                frustum: matrices.frustum(),
                matrices,
                eyes,
                motion,
                scheduler,
            })?;
            scheduler.flip();
        }
        Ok(())
    }

    /// Draws the windows last, since they show the views.
    fn upload_and_submit(
        &mut self,
        frame: &mut Frame,
        backend: &mut dyn Backend,
    ) -> Result<Vec<PresentedWindow>, EngineError> {
        let on_screens =
            frame.recorded.iter().map(|view| view.id).filter(|&id| !self.outputs.keeps_off_screen(id));
        frame.blits = self.windows.blits(&self.views, on_screens);
        let windows =
            self.windows.draw(frame.blits.clone(), &self.views, &mut self.uploads.data, &mut self.recorder);
        if let Err(error) = self.submit(backend) {
            // These never entered a ring, so the failure did not end them.
            for view in frame.recorded.drain(..) {
                self.outputs.deliver_early_end(view.early_end, &mut self.recorder);
            }
            self.heed_notices();
            return Err(error);
        }
        Ok(windows)
    }

    fn deliver(&mut self, frame: &mut Frame) -> Vec<DrawnView> {
        let mut drawn =
            Arc::get_mut(&mut self.report).map_or_else(Vec::new, |last| std::mem::take(&mut last.views));
        drawn.clear();
        for recorded in frame.recorded.drain(..) {
            let id = recorded.id;
            let picture = recorded.picture;
            let planes = recorded.planes;
            self.counters.draws += 1;
            self.views.mark_drawn(id, recorded.observed);
            let view = &mut self.views[id];
            if let Some(xr) = &mut view.xr {
                xr.submit(&recorded.lent);
            }
            let present = self.outputs.deliver(id, &mut self.recorder) && view.is_on_screen();
            self.outputs.deliver_early_end(recorded.early_end, &mut self.recorder);
            drawn.push(DrawnView {
                id,
                name: view.name.clone(),
                target: picture.target,
                rect: picture.rect,
                surfaces: planes.surfaces,
                velocity: planes.velocity,
                distance_field: recorded.distance_field,
                present,
            });
            self.heed_notices();
        }
        drawn
    }

    /// A callback may have closed the subscriber that kept its view off the screen. The windows are then drawn again.
    fn present_late_views(
        &mut self,
        frame: &Frame,
        views: &[DrawnView],
        backend: &mut dyn Backend,
    ) -> Result<Option<Vec<PresentedWindow>>, EngineError> {
        let due =
            self.windows.blits(&self.views, views.iter().filter(|view| view.present).map(|view| view.id));
        let was_made = |blit| frame.blits.iter().any(|(_, made)| made.contains(blit));
        if due.iter().flat_map(|(_, blits)| blits).all(was_made) {
            return Ok(None);
        }
        self.uploads.data.restart(&mut self.recorder);
        let windows = self.windows.draw(due, &self.views, &mut self.uploads.data, &mut self.recorder);
        self.submit(backend).map(|()| Some(windows))
    }
}
