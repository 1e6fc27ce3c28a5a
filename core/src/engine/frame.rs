//! The steps of a frame, in order.

use std::sync::Arc;

use super::draw::Recorded;
use super::gates::Candidate;
use super::outputs::EarlyEnd;
use super::{
    ClearMode, Counters, DrawnView, Engine, EngineError, FrameReport, Host, Problem, Scenery, ViewId,
};
use crate::backend::{Backend, BackendError};
use crate::camera::State;
use crate::fault::require;
use crate::plan::{Omission, Reason};
use crate::upload::UploadError;
use crate::viewports::{Skip, UpdateMode, Viewport};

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
        self.poll(backend)?;
        self.apply_deferred();
        self.counters.frames += 1;
        host.before_frame(self);
        host.tick(self, seconds);
        self.check_running()?;
        while self.must_wait() {
            self.wait(backend)?;
            self.apply_deferred();
        }

        self.aim_cameras(host, seconds);
        host.scenery(&mut Scenery(self), seconds);
        let mut recorded = self.record(host, seconds)?;
        let blits = self
            .blits(recorded.iter().map(|(view, _)| view.id).filter(|&id| !self.router.keeps_off_screen(id)));
        let mut windows = self.draw_windows(blits.clone());
        if let Err(error) = self.submit(backend) {
            // These never entered a ring, so the failure did not end them.
            for (info, readout) in recorded.into_iter().filter_map(|(_, early)| early) {
                self.router.deliver_pixels(self.mounts.services_mut(), &info, &readout);
            }
            self.heed_notices();
            return Err(error);
        }
        let mut views =
            Arc::get_mut(&mut self.report).map_or_else(Vec::new, |last| std::mem::take(&mut last.views));
        views.clear();
        views.extend(recorded.drain(..).filter_map(|(view, early)| self.deliver(view, early)));
        self.lists.recorded = recorded;
        // A callback may have closed the subscriber that kept its view off the screen.
        let due = self.blits(views.iter().filter(|view| view.present).map(|view| view.id));
        if due.iter().flat_map(|(_, due)| due).any(|blit| blits.iter().all(|(_, made)| !made.contains(blit)))
        {
            self.frame_data.restart(self.mounts.services_mut());
            windows = self.draw_windows(due);
            self.submit(backend)?;
        }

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

    /// What it has done so far.
    pub fn counters(&self) -> Counters {
        let (upload, upload_retained_bytes) = (self.uploads.counters(), self.uploads.retained_bytes());
        Counters { samples: self.samples.samples_taken(), upload, upload_retained_bytes, ..self.counters }
    }

    /// What has gone wrong since the last frame's report, as in a callback during [`Engine::flush`].
    pub fn take_problems(&mut self) -> Vec<Problem> {
        std::mem::take(&mut self.problems)
    }

    /// Delivers what is in flight, closes everything, and releases all that it made on the backend.
    pub fn shutdown(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        if std::mem::replace(&mut self.shut_down, true) {
            return Ok(());
        }
        let finished = self.flush(backend);
        self.views.keys().collect::<Vec<_>>().into_iter().for_each(|id| self.close_view(id));
        self.mounts.shutdown();
        self.instances.clear();
        self.scheduler.reset();
        self.frame_data.close();
        let recorder = self.mounts.services_mut();
        self.router.close(recorder);
        self.uploads.close(recorder);
        self.targets.drain().for_each(|(_, mut target)| target.image.release(recorder));
        self.windows.drain().for_each(|(_, mut window)| window.image.release(recorder));
        self.missing_view.release(recorder);
        let released = backend.submit(recorder.seal());
        finished?;
        released?;
        self.flush(backend)
    }

    fn apply_deferred(&mut self) {
        for change in std::mem::take(&mut self.deferred) {
            if let Err(error) = change(self) {
                self.problems.push(Problem::ChangeRefused(error));
            }
        }
    }

    fn record(
        &mut self,
        host: &mut dyn Host,
        seconds: f64,
    ) -> Result<Vec<(Recorded, Option<EarlyEnd>)>, EngineError> {
        let mut candidates = self.candidates();
        let mut order = self.order_views(&candidates)?;
        let recorded = self.record_views(&order, &candidates, host, seconds);
        candidates.clear();
        order.clear();
        self.lists.parts.clear();
        (self.lists.candidates, self.lists.views) = (candidates, order);
        Ok(recorded)
    }

    fn order_views(&mut self, candidates: &[Candidate]) -> Result<Vec<ViewId>, EngineError> {
        // With no marks, the gates stop just those models whose reads only a draw can tell.
        self.scheduler.clear_marks();
        let screens: Vec<&Candidate> =
            candidates.iter().filter(|candidate| !candidate.shows.is_empty()).collect();
        for (id, view) in &self.views {
            let viewport = Viewport {
                parent: view.settings.parent,
                mode: view.settings.update,
                on_screen: view.is_on_screen(),
                xr: view.xr.is_some(),
                subscribed: self.router.subscribers(id).next().is_some(),
                hidden: view.settings.hidden || view.blind.is_some(),
                empty: view.settings.size.area() == 0,
                main: view.is_main(),
            };
            self.graph.set(id, viewport)?;
            let seen = view.cameras().flat_map(|camera| {
                let (frustum, scheduler) = (camera.frustum(), &self.scheduler);
                screens.iter().filter(move |screen| {
                    screen.is_for(id) && screen.gate(scheduler, camera.eye, &frustum).is_none()
                })
            });
            let on_canvases: Vec<_> = view.canvas_reads().filter_map(|read| self.resolve(&read)).collect();
            self.graph
                .declare_reads(id, seen.flat_map(|screen| screen.shows.iter().copied()).chain(on_canvases));
        }
        let schedule = self.graph.schedule();
        let name = |id: ViewId| self.views[id].name.clone();
        self.mounts.services_mut().open.omissions.extend(schedule.skipped.iter().map(|&(id, skip)| {
            let blind = self.views[id].blind.clone().filter(|_| skip == Skip::Hidden);
            Omission { view: name(id), model: None, reason: blind.unwrap_or(Reason::Viewport(skip)) }
        }));
        for cycle in &schedule.warnings {
            self.problems
                .push(Problem::Cycle(cycle.lagging.iter().map(|&(a, b)| (name(a), name(b))).collect()));
        }
        self.lists.views.extend(&schedule.order);
        Ok(std::mem::take(&mut self.lists.views))
    }

    fn record_views(
        &mut self,
        order: &[ViewId],
        candidates: &[Candidate],
        host: &mut dyn Host,
        seconds: f64,
    ) -> Vec<(Recorded, Option<EarlyEnd>)> {
        let on_canvases =
            self.views.values().flat_map(|view| view.canvas_reads()).filter_map(|read| self.resolve(&read));
        let reads = candidates.iter().flat_map(|mount| &mount.shows).copied().chain(on_canvases);
        let on_windows =
            self.views.iter().filter(|(_, view)| view.settings.window.is_some()).map(|(id, _)| id);
        let shown: Vec<ViewId> = reads.map(|read| read.producer()).chain(on_windows).collect();
        for (id, view) in &mut self.views {
            let (pictures, recorder) = (&mut view.pictures, self.mounts.services_mut());
            match pictures.drawn {
                _ if !shown.contains(&id) => pictures.shown.release(recorder),
                Some(drawn) if pictures.shown.current.is_none() => pictures.shown.refresh(recorder, drawn),
                _ => {}
            }
            pictures.shown.at_frame_start = pictures.shown.current;
        }
        self.frame_data.restart(self.mounts.services_mut());
        let mut recorded = std::mem::take(&mut self.lists.recorded);
        for &id in order {
            match self.draw_view(id, candidates, host, seconds) {
                Ok(view) => {
                    if shown.contains(&id) {
                        self.views[id].pictures.shown.refresh(self.mounts.services_mut(), view.target);
                    }
                    // A paused player's view still draws, for the screen.
                    let filming = *self.views[id].camera.state() == State::Ready;
                    let early = filming.then(|| self.capture(id, view.target, view.opaque));
                    recorded.push((view, early.flatten()));
                }
                Err(cause) => {
                    self.omit(id, None, Reason::Failed(cause.clone()));
                    self.fail_view(id, cause);
                }
            }
        }
        recorded
    }

    fn submit(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        if let Err(cause) = self.frame_data.check() {
            return Err(self.forget_device(BackendError::refused(cause)));
        }
        while !self.frame_data.is_empty() {
            let recorder = self.mounts.services_mut();
            match self.frame_data.upload(&mut self.uploads, recorder) {
                Ok(buffer) => {
                    recorder.open.frame_data = Some(buffer);
                    break;
                }
                Err(UploadError::BackPressure) => self.wait(backend)?,
                Err(error) => return Err(self.forget_device(BackendError::refused(error))),
            }
        }
        let recorder = self.mounts.services_mut();
        let mut submitted = backend.submit(recorder.seal());
        if submitted.is_ok() && !self.frame_data.is_empty() {
            submitted = self.uploads.mark_submitted(recorder).map_err(BackendError::refused);
        }
        submitted.map_err(|error| self.forget_device(error))
    }

    fn deliver(&mut self, recorded: Recorded, early: Option<EarlyEnd>) -> Option<DrawnView> {
        let Recorded { id, target: (target, rect), planes, distance_field, observed, lent, .. } = recorded;
        self.graph.mark_drawn(id, observed);
        self.counters.draws += 1;
        let view = &mut self.views[id];
        view.draws += 1;
        view.xr.iter_mut().for_each(|xr| xr.submit(&lent));
        view.drew_once = view.settings.update == UpdateMode::Once;
        view.settings.update = self.graph.get(id)?.mode;
        if view.settings.clear == ClearMode::NextFrame {
            view.settings.clear = ClearMode::Never;
        }
        let recorder = self.mounts.services_mut();
        let present = self.router.deliver(recorder, id) && view.is_on_screen();
        if let Some((info, readout)) = early {
            self.router.deliver_pixels(recorder, &info, &readout);
        }
        let name = view.name.clone();
        self.heed_notices();
        Some(DrawnView {
            id,
            name,
            target,
            rect,
            surfaces: planes.surfaces,
            velocity: planes.velocity,
            distance_field,
            present,
        })
    }
}
