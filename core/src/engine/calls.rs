//! What a host asks of an engine between frames. Each call is checked, and handed to the owners that it touches.

use std::sync::Arc;

use super::models::{SharedName, shared};
use super::{
    Counters, Engine, EngineError, Mount, Problem, Subscription, TargetKind, ViewCounters, ViewSettings,
};
use crate::camera::{Camera, CameraError, State};
use crate::canvas::Canvas;
use crate::extraction::SceneCamera;
use crate::fault::{invalid, require};
use crate::ids::{InstanceId, TargetId, ViewId, WindowId};
use crate::mounts::Appearance;
use crate::output::SubscriberId;
use crate::plan::{FramePlan, Reason};
use crate::scheduler::Scheduler;
use crate::shaders::ShaderPack;
use crate::view::xr::XrInterface;
use crate::{Fault, Outline, Pick, Pose, Size};

impl Engine {
    /// An engine with no models and no views.
    pub fn new() -> Self {
        Self::default()
    }

    /// The plan that was submitted last.
    pub fn last_plan(&self) -> &FramePlan {
        self.recorder.last_plan()
    }

    /// What it has done so far.
    pub fn counters(&self) -> Counters {
        let (samples, captures, ring) =
            (self.models.samples_taken(), self.outputs.captures, &self.uploads.ring);
        Counters {
            samples,
            captures,
            upload: ring.counters(),
            upload_retained_bytes: ring.retained_bytes(),
            ..self.counters
        }
    }

    /// What has gone wrong since the last frame's report, as in a callback during [`Engine::flush`].
    pub fn take_problems(&mut self) -> Vec<Problem> {
        std::mem::take(&mut self.problems)
    }

    pub(super) fn check_running(&self) -> Result<(), EngineError> {
        if self.is_shut_down { Err(EngineError::ShutDown) } else { Ok(()) }
    }
}

/// Models.
impl Engine {
    /// Mounts a model under `key`, in place of any that is there. Nothing is uploaded until a view draws it.
    pub fn mount(&mut self, key: &str, mount: Mount) -> Result<InstanceId, EngineError> {
        self.check_running()?;
        self.models.mount(shared(key), mount, &mut self.recorder)
    }

    /// Removes a mount. An instance's last mount takes its policy and its marks with it.
    pub fn unmount(&mut self, key: &str) -> Result<(), EngineError> {
        self.models.unmount(&shared(key), &mut self.recorder)
    }

    /// The instance that is mounted under `key`.
    pub fn instance(&self, key: &str) -> Option<InstanceId> {
        self.models.instance(&SharedName(key))
    }

    /// A mount's place, light and hard switch.
    pub fn appearance(&self, key: &str) -> Option<Appearance> {
        self.models.appearance(key)
    }

    /// Moves, lights or switches a mount, without rebuilding it.
    pub fn set_appearance(&mut self, key: &str, appearance: Appearance) -> Result<(), EngineError> {
        self.models.set_appearance(&SharedName(key), appearance)
    }

    /// Loops another clip on the instance under `key`, or with `None` puts it at rest. No mount is rebuilt.
    pub fn play(&mut self, key: &str, clip: Option<usize>) -> Result<(), EngineError> {
        self.models.play(&shared(key), clip)
    }

    /// Decides which instances are drawn. A tick thread may hold a clone.
    pub fn scheduler(&self) -> &Arc<Scheduler<InstanceId>> {
        self.models.scheduler()
    }
}

/// Views.
impl Engine {
    /// Adds a view, last in activation order. It replaces a closed or failed view of the same name, and adopts its children.
    pub fn add_view(
        &mut self,
        name: &str,
        settings: ViewSettings,
        camera: Camera,
    ) -> Result<ViewId, EngineError> {
        self.check_running()?;
        self.check_settings(&settings, 1)?;
        let (id, replaced) = self.views.add(name, settings, camera)?;
        self.outputs.open_view(id, replaced);
        self.views.set_parent(id, settings.parent).map(|()| id)
    }

    /// The view with this name, open or not.
    pub fn view_named(&self, name: &str) -> Option<ViewId> {
        self.views.named(name)
    }

    /// The view's settings. A draw turns `Once` into `Disabled`, and `NextFrame` into `Never`.
    pub fn settings(&self, view: ViewId) -> Result<ViewSettings, EngineError> {
        Ok(self.views.get(view)?.settings)
    }

    /// What lay at the view's place to pick at, when it last drew.
    pub fn picked(&self, view: ViewId) -> Result<Option<&Pick>, EngineError> {
        Ok(self.views.get(view)?.picked.as_ref())
    }

    /// Where the view looked from in the last frame that found it a camera.
    pub fn eye(&self, view: ViewId) -> Result<Option<Pose>, EngineError> {
        Ok(self.views.get(view)?.head.scalars().map(|scalars| scalars.pose))
    }

    /// The view's camera.
    pub fn camera(&self, view: ViewId) -> Result<&Camera, EngineError> {
        Ok(&self.views.get(view)?.camera)
    }

    /// Changes the settings. A new size, target, scale, sample count or render distance rebuilds the view.
    pub fn configure(
        &mut self,
        id: ViewId,
        change: impl FnOnce(&mut ViewSettings),
    ) -> Result<(), EngineError> {
        let view = self.views.alive(id)?;
        let mut settings = view.settings;
        change(&mut settings);
        if view.xr.is_some() {
            settings.size = view.settings.size;
        }
        self.apply_settings(id, settings)
    }

    /// Runs controls on the view's camera, all or none. If they close or fail it, the view releases everything.
    pub fn control(
        &mut self,
        id: ViewId,
        controls: impl FnOnce(&mut Camera) -> Result<(), CameraError>,
    ) -> Result<(), EngineError> {
        let mut camera = self.views.alive(id)?.camera.clone();
        controls(&mut camera)?;
        if matches!(camera.state(), State::Failed(_) | State::Closed) {
            self.release_view(id);
        } else {
            self.views.check_camera(Some(id), &camera)?;
        }
        self.views[id].camera = camera;
        Ok(())
    }

    /// Closes the view and its subscribers, and releases its images. Closing it again does nothing.
    pub fn close_view(&mut self, id: ViewId) {
        if self.views.get(id).is_ok() {
            self.views[id].camera.close();
            self.release_view(id);
        }
    }

    /// Moves the view in the activation order, which decides among views that do not need each other.
    pub fn move_view(&mut self, view: ViewId, position: usize) -> Result<(), EngineError> {
        self.views.move_to(view, position)
    }

    /// Sets the cameras that stand in the scene, in walk order, for views that take one by rank.
    pub fn set_scene_cameras(
        &mut self,
        cameras: impl IntoIterator<Item = SceneCamera>,
    ) -> Result<(), EngineError> {
        self.views.set_scene_cameras(cameras.into_iter().collect())
    }

    /// Replaces the view's canvases. Those of the main view are the HUD.
    pub fn set_canvases(
        &mut self,
        id: ViewId,
        canvases: impl IntoIterator<Item: Into<Arc<Canvas>>>,
    ) -> Result<(), EngineError> {
        self.views.alive(id)?.set_canvases(canvases.into_iter().map(Into::into).collect())
    }

    /// Replaces the view's outlines.
    pub fn set_outlines(&mut self, id: ViewId, outlines: Vec<Outline>) -> Result<(), EngineError> {
        let view = self.views.alive(id)?;
        outlines.iter().try_for_each(Outline::validate)?;
        view.outlines = outlines;
        Ok(())
    }

    /// Gives the view a shader pack. A different one drops its history, and an equal one changes nothing.
    pub fn set_shader_pack(&mut self, id: ViewId, pack: ShaderPack) -> Result<(), EngineError> {
        self.views.alive(id)?.set_shader_pack(pack, &mut self.recorder)
    }

    /// Draws the view for a headset, which then decides its size. With `None` it keeps its last size and has one eye.
    pub fn set_xr(&mut self, id: ViewId, interface: Option<Box<dyn XrInterface>>) -> Result<(), EngineError> {
        self.views.alive(id)?;
        self.replace_xr(id, interface);
        Ok(())
    }

    /// Drops all that each view remembers of the old world. Views, cameras and subscribers stay.
    pub fn switch_world(&mut self) {
        for view in self.views.each_mut() {
            view.rebuild(&mut self.recorder);
            (view.head, view.fog, view.fluid, view.picked) = (Default::default(), None, None, None);
        }
        self.targets.release_images(&mut self.recorder);
    }

    /// What has been done for the view.
    pub fn view_counters(&self, id: ViewId) -> Result<ViewCounters, EngineError> {
        let (view, (capture, readback)) = (self.views.get(id)?, self.outputs.counters(id));
        Ok(ViewCounters { draws: view.draws, rebuilds: view.rebuilds, capture, readback })
    }

    pub(super) fn apply_settings(&mut self, id: ViewId, settings: ViewSettings) -> Result<(), EngineError> {
        self.check_settings(&settings, self.views[id].eye_count)?;
        self.views.set_parent(id, settings.parent)?;
        self.views[id].apply(settings, &mut self.recorder);
        Ok(())
    }

    fn check_settings(&self, settings: &ViewSettings, eyes: u32) -> Result<(), EngineError> {
        settings.validate(eyes)?;
        settings.window.iter().try_for_each(|(window, _)| self.windows.check(*window))?;
        if let Some((target, _)) = settings.shared_target {
            let size = self.targets.size(target, TargetKind::Color)?;
            require!(
                settings.rect().fits(size),
                "a view of {} does not fit its {size} target",
                settings.rect()
            );
        }
        Ok(())
    }

    pub(super) fn fail_view(&mut self, id: ViewId, cause: Fault) {
        self.problems.push(Problem::ViewFailed(self.views[id].name.clone(), cause.clone()));
        self.views[id].blind = Some(Reason::Failed(cause.clone()));
        self.views[id].camera.fail(cause);
        self.release_view(id);
    }

    fn release_view(&mut self, id: ViewId) {
        self.models.unmount_those_of(id, &mut self.recorder);
        self.outputs.close_view(id, &mut self.recorder);
        let view = &mut self.views[id];
        view.release(&mut self.recorder);
        (view.canvases, view.outlines, view.picked) = (Vec::new(), Vec::new(), None);
        self.replace_xr(id, None);
    }

    fn replace_xr(&mut self, id: ViewId, interface: Option<Box<dyn XrInterface>>) {
        let old = std::mem::replace(&mut self.views[id].xr, interface);
        // One that a view shares, or that is gone already, is the host's to remove.
        old.into_iter()
            .flat_map(|old| old.owned_targets())
            .for_each(|target| drop(self.remove_target(target)));
    }
}

/// Targets, windows and subscribers.
impl Engine {
    /// Makes a render target for views to share. It starts black.
    pub fn add_target(&mut self, size: Size) -> TargetId {
        self.add_target_of(TargetKind::Color, size)
    }

    /// Makes a render target of any kind, for an [`XrInterface`] to lend.
    pub fn add_target_of(&mut self, kind: TargetKind, size: Size) -> TargetId {
        self.targets.add(kind, size)
    }

    /// Releases a render target that no open view shares.
    pub fn remove_target(&mut self, target: TargetId) -> Result<(), EngineError> {
        if let Some(view) = self.views.sharing(target) {
            return Err(invalid(format!("view {:?} still draws into that target", view.name)).into());
        }
        self.targets.remove(target, &mut self.recorder)
    }

    /// Makes a window for views to be blitted into. One with no area is never presented.
    pub fn add_window(&mut self, name: &str, size: Size) -> WindowId {
        self.windows.add(name, size)
    }

    /// Gives a window another size. Its views keep their rectangles.
    pub fn resize_window(&mut self, id: WindowId, size: Size) -> Result<(), EngineError> {
        self.windows.resize(id, size, &mut self.recorder)
    }

    /// Releases a window, and detaches its views.
    pub fn remove_window(&mut self, id: WindowId) -> Result<(), EngineError> {
        self.windows.remove(id, &mut self.recorder)?;
        for view in self.views.each_mut() {
            view.settings.window.take_if(|(window, _)| *window == id);
        }
        Ok(())
    }

    /// Adds a subscriber, which starts with the view's next frame and counts as a use of the view.
    pub fn subscribe(
        &mut self,
        view: ViewId,
        subscription: Subscription,
    ) -> Result<SubscriberId, EngineError> {
        self.views.alive(view)?;
        Ok(self.outputs.subscribe(view, subscription)?)
    }

    /// Closes a subscriber, if it is open. Frames that are still in flight never reach it.
    pub fn unsubscribe(&mut self, subscriber: SubscriberId) {
        self.outputs.unsubscribe(subscriber, &mut self.recorder);
        self.heed_notices();
    }
}
