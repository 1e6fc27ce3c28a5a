//! Where each view, and each of its eyes, looks from in this frame.

use super::models::SharedName;
use super::{Engine, EngineError, Host, ViewId};
use crate::camera::{Sight, State};
use crate::extraction::{ExtractedView, Extractor, SceneCamera};
use crate::plan::Reason;
use crate::plan::motion::Motion;
use crate::{Fault, Size};

/// What one eye remembers from frame to frame.
#[derive(Default)]
pub(super) struct Eye {
    /// As it was last drawn. Only a draw moves this on, so jitter and velocity count the view's own frames.
    pub drawn: ExtractedView,
    pub aimed: ExtractedView,
    pub motion: Motion,
    /// How many frames its TAA history holds.
    pub blended_frames: u64,
}

impl Engine {
    /// Runs after the host's tick, so that no pose lags a frame.
    pub(super) fn aim_cameras(&mut self, host: &dyn Host, seconds: f64) {
        let elapsed = self.last_seconds.replace(seconds).map_or(0.0, |last| seconds - last);
        let mut ids = std::mem::take(&mut self.lists.views);
        ids.extend(self.views.keys());
        for id in ids.drain(..) {
            let target = |name: &str| {
                host.target(name)
                    .or_else(|| Some(self.mounts.get(&SharedName(name))?.appearance().transform.pose))
            };
            let view = &mut self.views[id];
            let sight = view.camera.step(elapsed, target);
            view.blind = match (sight, view.camera.state()) {
                (Sight::TargetAbsent, _) => Some(Reason::TargetAbsent),
                (Sight::Stopped, State::Failed(cause)) => Some(Reason::Failed(cause.clone())),
                (Sight::Stopped, State::Closed) => Some(Reason::Closed),
                (Sight::Stopped, _) => Some(Reason::Paused),
                _ => None,
            };
            if view.blind.is_none() {
                view.clock = Some(view.clock.map_or(0.0, |clock| clock + elapsed));
                if let Err(error) = self.follow_headset(id).and_then(|()| self.aim(id, sight)) {
                    self.fail_view(id, Fault::new(error));
                }
            }
        }
        self.lists.views = ids;
    }

    fn follow_headset(&mut self, id: ViewId) -> Result<(), EngineError> {
        let view = &mut self.views[id];
        let Some((eye, count)) = view.xr.as_ref().map(|xr| (xr.eye_size(), xr.eye_count())) else {
            view.eye_count = 1;
            return Ok(());
        };
        crate::buffers::BufferConfig::new(eye, count, 1.0, 1)?;
        view.eye_count = count;
        let size = Size::new(eye.width() * count, eye.height())?;
        self.apply_settings(id, super::ViewSettings { size, ..self.views[id].settings })
    }

    fn aim(&mut self, id: ViewId, sight: Sight) -> Result<(), EngineError> {
        let view = &mut self.views[id];
        let (settings, size) = (view.settings, view.settings.eye_size(view.eye_count));
        if size.area() == 0 {
            return Ok(());
        }
        let whole = settings.shared_target.map_or(size, |(target, _)| self.targets[target].size);
        let [width, height] = (size.as_dvec2() / whole.as_dvec2()).into();
        let extractor = |rank| Extractor::new(rank).aspect(whole.aspect()).viewport(width, height);
        let extraction = match sight {
            Sight::Pose(pose) => {
                extractor(0).extract([&SceneCamera::new(pose, view.camera.projection())], &mut view.head)?
            }
            Sight::Rank(rank) => extractor(rank).extract(&self.scene_cameras, &mut view.head)?,
            Sight::TargetAbsent | Sight::Stopped => return Ok(()),
        };

        let config = settings.buffer_config(view.eye_count)?;
        if view.buffers.configure(config) {
            view.rebuilds += 1;
            view.eyes.clear();
        }
        view.eyes.resize_with(view.eye_count as usize, Eye::default);
        let jittered = if settings.taa { config.internal_size() } else { Size::default() };
        let extractor = extractor(0).jitter(jittered).jitter_period(settings.jitter_period);
        for (eye, index) in view.eyes.iter_mut().zip(0..) {
            let head = view.head.scalars().map(|head| SceneCamera::new(head.pose, head.projection));
            let camera = head.map(|head| view.xr.as_ref().map_or(head, |xr| xr.eye(index, head)));
            // With no camera found it stays as it was, unless it has yet to draw the last one that was.
            let drawn = eye.drawn.scalars().map(|drawn| SceneCamera::new(drawn.pose, drawn.projection));
            eye.aimed = eye.drawn;
            extractor.extract(
                &camera.filter(|_| extraction.chosen.is_some() || camera != drawn),
                &mut eye.aimed,
            )?;
        }
        Ok(())
    }
}
