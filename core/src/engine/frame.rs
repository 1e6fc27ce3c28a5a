//! The steps of a frame, in order.

use std::fmt;
use std::sync::Arc;

use super::draw::{Candidate, Recorded};
use super::models::shared;
use super::outputs::EarlyEnd;
use super::{ClearMode, Engine, EngineError, Host, Scenery, ViewId};
use crate::backend::{Backend, BackendError};
use crate::camera::{Sight, State};
use crate::extraction::{Extractor, SceneCamera};
use crate::fault::require;
use crate::output::SubscriberId;
use crate::plan::{ImageId, Reason};
use crate::upload::{UploadCounters, UploadError};
use crate::viewports::{Skip, Viewport};
use crate::{Fault, Rect};

/// What an engine has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames begun.
    pub frames: u64,
    /// Times that a view drew.
    pub draws: u64,
    /// Times that an instance was posed.
    pub samples: u64,
    /// Captures, of all views.
    pub captures: u64,
    /// Times that it blocked on the backend.
    pub waits: u64,
    /// The upload ring's.
    pub upload: UploadCounters,
    /// What the upload ring holds now.
    pub upload_retained_bytes: usize,
}

/// A view that drew in this frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DrawnView {
    /// The view.
    pub id: ViewId,
    /// Its name.
    pub name: Arc<str>,
    /// The image that it drew into.
    pub target: ImageId,
    /// Its part of that image.
    pub rect: Rect,
    /// Its id and depth planes, if its settings ask for them.
    pub surfaces: Option<ImageId>,
    /// Whether the host should blit it to its screen.
    pub present: bool,
}

/// Something that went wrong without stopping the frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Problem {
    /// The named view failed, and released everything.
    ViewFailed(Arc<str>, Fault),
    /// A callback failed, and its subscriber was closed.
    SubscriberFailed(SubscriberId, Fault),
    /// A view's capture image failed.
    CaptureFailed(ViewId, Fault),
    /// A change that a callback deferred was refused.
    ChangeRefused(EngineError),
    /// Views show each other. Each pair is a reader and the view whose picture it gets a frame late.
    Cycle(Vec<(Arc<str>, Arc<str>)>),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ViewFailed(name, cause) => write!(f, "view {name:?} failed: {cause}"),
            Self::SubscriberFailed(_, cause) => write!(f, "a subscriber failed and was closed: {cause}"),
            Self::CaptureFailed(_, cause) => write!(f, "a capture failed: {cause}"),
            Self::ChangeRefused(error) => write!(f, "a callback's change was refused: {error}"),
            Self::Cycle(lagging) => {
                f.write_str("views show each other in a cycle")?;
                lagging.iter().try_for_each(|(reader, producer)| {
                    write!(f, "; {reader:?} shows {producer:?} a frame late")
                })
            }
        }
    }
}

/// What one frame did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrameReport {
    /// Counts the engine's frames, from 1.
    pub frame: u64,
    /// In drawing order.
    pub views: Vec<DrawnView>,
    /// Everything that went wrong since the last report.
    pub problems: Vec<Problem>,
}

impl Engine {
    /// Plans one frame at the host's time, submits it and delivers it. Pixels follow in later polls.
    pub fn frame(
        &mut self,
        backend: &mut dyn Backend,
        host: &mut dyn Host,
        seconds: f64,
    ) -> Result<FrameReport, EngineError> {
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
        let candidates = self.candidates();
        let order = self.order_views(&candidates)?;
        let recorded = self.record_views(&order, &candidates, host, seconds);
        self.submit(backend)?;
        let views = recorded.into_iter().filter_map(|(view, early)| self.deliver(view, early)).collect();

        let report = FrameReport { frame: self.counters.frames, views, problems: self.take_problems() };
        host.after_frame(self, &report);
        Ok(report)
    }

    /// What it has done so far.
    pub fn counters(&self) -> Counters {
        let (upload, upload_retained_bytes) = (self.uploads.counters(), self.uploads.retained_bytes());
        Counters { samples: self.samples.samples_taken(), upload, upload_retained_bytes, ..self.counters }
    }

    /// What has gone wrong since the last frame's report, as in a callback during [`Engine::finish`].
    pub fn take_problems(&mut self) -> Vec<Problem> {
        std::mem::take(&mut self.problems)
    }

    /// Delivers what is in flight, closes everything, and releases all that it made on the backend.
    pub fn shutdown(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        if std::mem::replace(&mut self.shut_down, true) {
            return Ok(());
        }
        let finished = self.finish(backend);
        self.views.keys().collect::<Vec<_>>().into_iter().for_each(|id| self.close_view(id));
        self.mounts.shutdown();
        self.instances.clear();
        self.scheduler.reset();
        self.frame_data.close();
        let recorder = self.mounts.services_mut();
        self.router.close(recorder);
        self.uploads.close(recorder);
        self.targets.drain().for_each(|(_, (_, mut image))| image.release(recorder));
        self.missing_view.release(recorder);
        let released = backend.submit(recorder.seal());
        finished?;
        released?;
        self.finish(backend)
    }

    fn apply_deferred(&mut self) {
        for change in std::mem::take(&mut self.deferred) {
            if let Err(error) = change(self) {
                self.problems.push(Problem::ChangeRefused(error));
            }
        }
    }

    /// Runs after the host's tick, so that no pose lags a frame.
    fn aim_cameras(&mut self, host: &dyn Host, seconds: f64) {
        let elapsed = self.last_seconds.replace(seconds).map_or(0.0, |last| seconds - last);
        let target = |name: &str| {
            host.target(name).or_else(|| Some(self.mounts.get(&shared(name))?.appearance().transform.pose))
        };
        let mut failed = Vec::new();
        for (id, view) in &mut self.views {
            let sight = view.camera.step(elapsed, target);
            view.blind = match (sight, view.camera.state()) {
                (Sight::TargetAbsent, _) => Some(Reason::TargetAbsent),
                (Sight::Stopped, State::Failed(cause)) => Some(Reason::Failed(cause.clone())),
                (Sight::Stopped, State::Closed) => Some(Reason::Closed),
                (Sight::Stopped, _) => Some(Reason::Paused),
                _ => None,
            };
            let size = view.settings.size;
            if view.blind.is_some() || size.area() == 0 {
                continue;
            }
            let whole = view.settings.shared_target.map_or(size, |(target, _)| self.targets[target].0);
            let share = |part: u32, all: u32| f64::from(part) / f64::from(all);
            let extractor = |rank| {
                let extractor = Extractor::new(rank).aspect(whole.aspect());
                extractor.viewport(share(size.width(), whole.width()), share(size.height(), whole.height()))
            };
            let extracted = match sight {
                Sight::Pose(pose) => extractor(0)
                    .extract([&SceneCamera::new(pose, view.camera.projection())], &mut view.extracted),
                Sight::Rank(rank) => extractor(rank).extract(&self.scene_cameras, &mut view.extracted),
                Sight::TargetAbsent | Sight::Stopped => continue,
            };
            if let Err(error) = extracted {
                failed.push((id, Fault::new(error)));
            }
        }
        failed.into_iter().for_each(|(id, cause)| self.fail_view(id, cause));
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
                subscribed: self.router.subscribers(id).next().is_some(),
                hidden: view.settings.hidden || view.blind.is_some(),
                empty: view.settings.size.area() == 0,
                main: view.is_main(),
            };
            self.graph.set(id, viewport)?;
            let seen = view.extracted.matrices().into_iter().flat_map(|camera| {
                let (frustum, scheduler) = (camera.frustum(), &self.scheduler);
                screens.iter().filter(move |screen| {
                    screen.is_for(id) && screen.gate(scheduler, camera.eye, &frustum).is_none()
                })
            });
            self.graph.declare_reads(id, seen.flat_map(|screen| screen.shows.iter().copied()));
        }
        let schedule = self.graph.schedule();
        for (id, skip) in schedule.skipped {
            let blind = self.views[id].blind.clone().filter(|_| skip == Skip::Hidden);
            self.omit(id, None, blind.unwrap_or(Reason::Viewport(skip)));
        }
        let name = |id: ViewId| self.views[id].name.clone();
        for cycle in schedule.warnings {
            self.problems
                .push(Problem::Cycle(cycle.lagging.iter().map(|&(a, b)| (name(a), name(b))).collect()));
        }
        Ok(schedule.order)
    }

    fn record_views(
        &mut self,
        order: &[ViewId],
        candidates: &[Candidate],
        host: &mut dyn Host,
        seconds: f64,
    ) -> Vec<(Recorded, Option<EarlyEnd>)> {
        let shown: Vec<ViewId> =
            candidates.iter().flat_map(|mount| &mount.shows).map(|read| read.producer()).collect();
        for (id, view) in &mut self.views {
            let (pictures, recorder) = (&mut view.pictures, self.mounts.services_mut());
            match pictures.drawn {
                _ if !shown.contains(&id) => pictures.shown.release(recorder),
                Some(drawn) if pictures.shown.current.is_none() => pictures.shown.refresh(recorder, drawn),
                _ => {}
            }
            pictures.shown.at_frame_start = pictures.shown.current;
        }
        self.frame_data.restart();
        let mut recorded = Vec::with_capacity(order.len());
        for &id in order {
            match self.draw_view(id, candidates, host, seconds) {
                Ok(view) => {
                    if shown.contains(&id) {
                        self.views[id].pictures.shown.refresh(self.mounts.services_mut(), view.target);
                    }
                    // A paused player's view still draws, for the screen.
                    let filming = *self.views[id].camera.state() == State::Ready;
                    let early =
                        filming.then(|| self.capture(id, (view.target.0, view.target.1, view.opaque)));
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
        if !self.frame_data.is_addressable() {
            return Err(
                self.forget_device(BackendError::refused("the frame needs over 4 GiB of changing data"))
            );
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
        let Recorded { id, target: (target, rect), surfaces, observed, .. } = recorded;
        self.graph.mark_drawn(id, observed);
        self.counters.draws += 1;
        let view = &mut self.views[id];
        view.draws += 1;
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
        Some(DrawnView { id, name, target, rect, surfaces, present })
    }
}
