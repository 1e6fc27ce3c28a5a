//! Views and their cameras.

use std::sync::Arc;

use super::aiming::Eye;
use super::models::shown_view;
use super::pictures::Pictures;
use super::{Engine, EngineError, TargetKind, ViewSettings};
use crate::buffers::RenderBuffers;
use crate::camera::{Camera, CameraError, Kind, State};
use crate::canvas::Canvas;
use crate::extraction::{ExtractedView, SceneCamera};
use crate::fault::require;
use crate::output::{CaptureCounters, FrameInfo, ReadbackCounters, ReadbackRing};
use crate::plan::residency::Lease;
use crate::plan::{ImageId, ProgramId, Reason, Recorder};
use crate::shaders::ShaderPack;
use crate::viewports::{Read, Viewport};
use crate::xr::XrInterface;
use crate::{Fault, Fluid, Fog, Outline, Pick, Pose, ViewMatrices};

slotmap::new_key_type! {
    /// Names a view. It goes stale when a new view takes the name of a closed or failed one.
    pub struct ViewId;
}

/// What has been done for one view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewCounters {
    /// Frames in which it drew.
    pub draws: u64,
    /// Times that new settings or a world switch dropped its state.
    pub rebuilds: u64,
    /// Its captures.
    pub capture: CaptureCounters,
    /// Its readbacks.
    pub readback: ReadbackCounters,
}

pub(super) struct View {
    pub name: Arc<str>,
    pub settings: ViewSettings,
    pub camera: Camera,
    /// Its camera, before eyes and jitter.
    pub head: ExtractedView,
    pub eye_count: u32,
    /// Empty until it is aimed.
    pub eyes: Vec<Eye>,
    pub buffers: RenderBuffers<ImageId>,
    /// By layer.
    pub canvases: Vec<Arc<Canvas>>,
    pub canvas_textures: Lease,
    pub outlines: Vec<Outline>,
    pub picked: Option<Pick>,
    pub pack: ShaderPack,
    pub program: Option<ProgramId>,
    pub xr: Option<Box<dyn XrInterface>>,
    /// Seconds that its camera has run, for effects.
    pub clock: Option<f64>,
    /// Why its camera gives no picture in this frame.
    pub blind: Option<Reason>,
    pub pictures: Pictures,
    pub fluid: Option<Fluid>,
    /// As it was last drawn.
    pub fog: Option<Fog>,
    pub readbacks: ReadbackRing<FrameInfo<ViewId>, Recorder>,
    /// Whether it is disabled because it has drawn once. It then draws again if the device loses that picture.
    pub drew_once: bool,
    pub draws: u64,
    pub rebuilds: u64,
    /// The router's counts from when the view ended, since the router then forgets it.
    final_captures: Option<CaptureCounters>,
}

impl View {
    pub fn is_main(&self) -> bool {
        self.camera.kind() == Kind::Player
    }

    pub fn is_on_screen(&self) -> bool {
        self.settings.on_screen || self.settings.window.is_some() || self.is_main()
    }

    /// Each eye's matrices, if it draws 3D.
    pub fn cameras(&self) -> impl Iterator<Item = &ViewMatrices> {
        self.eyes.iter().filter_map(|eye| eye.aimed.matrices()).filter(|_| self.settings.draw_3d)
    }

    pub fn drawn_canvases(&self) -> &[Arc<Canvas>] {
        if self.settings.draw_2d && self.eye_count == 1 { &self.canvases } else { &[] }
    }

    pub fn canvas_reads(&self) -> impl Iterator<Item = Read<Arc<str>>> {
        let items = self.drawn_canvases().iter().flat_map(|canvas| &canvas.items);
        items.filter_map(|item| shown_view(item.paint.as_ref()?))
    }

    pub fn forget_history(&mut self, recorder: &mut Recorder) {
        self.eyes.clear();
        self.buffers.clear();
        self.buffers.take_retired().into_iter().for_each(|image| recorder.release(image));
    }

    /// All that it has on the backend, apart from its readbacks.
    pub fn release(&mut self, recorder: &mut Recorder) {
        self.forget_history(recorder);
        self.pictures.release(recorder);
        std::mem::take(&mut self.canvas_textures).give_back(recorder);
        self.program.take().into_iter().for_each(|program| recorder.release(program));
    }

    fn rebuild(&mut self, recorder: &mut Recorder) {
        self.forget_history(recorder);
        self.pictures.release(recorder);
        self.rebuilds += 1;
    }
}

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
        let replaced = self.view_named(name);
        require!(
            replaced.is_none_or(|old| !self.views[old].camera.is_alive()),
            "a view named {name:?} is already open"
        );
        self.check_camera(None, &camera)?;
        if let Some(old) = replaced {
            self.views.remove(old);
            self.graph.remove(old);
        }
        let (head, eyes, buffers, canvases, canvas_textures, outlines, pack, pictures, readbacks) =
            Default::default();
        let view = View {
            name: name.into(),
            settings,
            camera,
            head,
            eye_count: 1,
            eyes,
            buffers,
            canvases,
            canvas_textures,
            outlines,
            picked: None,
            pack,
            program: None,
            xr: None,
            clock: None,
            blind: None,
            pictures,
            fluid: None,
            fog: None,
            readbacks,
            drew_once: false,
            draws: 0,
            rebuilds: 0,
            final_captures: None,
        };
        let id = self.views.insert(view);
        for (_, child) in self
            .views
            .iter_mut()
            .filter(|(other, view)| *other != id && replaced.is_some() && view.settings.parent == replaced)
        {
            child.settings.parent = Some(id);
        }
        self.graph.set(id, Viewport { parent: settings.parent, ..Viewport::default() })?;
        Ok(id)
    }

    /// The view with this name, open or not.
    pub fn view_named(&self, name: &str) -> Option<ViewId> {
        self.views.iter().find(|(_, view)| &*view.name == name).map(|(id, _)| id)
    }

    /// The view's settings. A draw turns `Once` into `Disabled`, and `NextFrame` into `Never`.
    pub fn settings(&self, view: ViewId) -> Result<ViewSettings, EngineError> {
        Ok(self.view(view)?.settings)
    }

    /// Changes the settings. A new size, target, scale, sample count or render distance rebuilds the view.
    pub fn configure(
        &mut self,
        id: ViewId,
        change: impl FnOnce(&mut ViewSettings),
    ) -> Result<(), EngineError> {
        self.view(id)?.camera.check_alive()?;
        let mut settings = self.views[id].settings;
        change(&mut settings);
        if self.views[id].xr.is_some() {
            settings.size = self.views[id].settings.size;
        }
        self.apply_settings(id, settings)
    }

    pub(super) fn apply_settings(&mut self, id: ViewId, settings: ViewSettings) -> Result<(), EngineError> {
        self.check_settings(&settings, self.views[id].eye_count)?;
        self.graph.set(id, Viewport { parent: settings.parent, ..Viewport::default() })?;
        let view = &mut self.views[id];
        view.drew_once &= settings.update == view.settings.update;
        if settings.rebuilds(&std::mem::replace(&mut view.settings, settings)) {
            view.rebuild(self.mounts.services_mut());
        }
        Ok(())
    }

    /// What lay at the view's place to pick at, when it last drew.
    pub fn picked(&self, view: ViewId) -> Result<Option<&Pick>, EngineError> {
        Ok(self.view(view)?.picked.as_ref())
    }

    /// Where the view looked from in the last frame that found it a camera.
    pub fn eye(&self, view: ViewId) -> Result<Option<Pose>, EngineError> {
        Ok(self.view(view)?.head.scalars().map(|scalars| scalars.pose))
    }

    /// The view's camera.
    pub fn camera(&self, view: ViewId) -> Result<&Camera, EngineError> {
        Ok(&self.view(view)?.camera)
    }

    /// Runs controls on the view's camera, all or none. If they close or fail it, the view releases everything.
    pub fn control(
        &mut self,
        id: ViewId,
        controls: impl FnOnce(&mut Camera) -> Result<(), CameraError>,
    ) -> Result<(), EngineError> {
        let mut camera = self.view(id)?.camera.clone();
        camera.check_alive()?;
        controls(&mut camera)?;
        if matches!(camera.state(), State::Failed(_) | State::Closed) {
            self.release_view(id);
        } else {
            self.check_camera(Some(id), &camera)?;
        }
        self.views[id].camera = camera;
        Ok(())
    }

    /// Closes the view and its subscribers, and releases its images. Closing it again does nothing.
    pub fn close_view(&mut self, id: ViewId) {
        if let Some(view) = self.views.get_mut(id) {
            view.camera.close();
            self.release_view(id);
        }
    }

    /// Moves the view in the activation order, which decides among views that do not need each other.
    pub fn move_view(&mut self, view: ViewId, position: usize) -> Result<(), EngineError> {
        self.view(view)?;
        self.graph.move_to(view, position);
        Ok(())
    }

    /// Sets the cameras that stand in the scene, in walk order, for views that take one by rank.
    pub fn set_scene_cameras(
        &mut self,
        cameras: impl IntoIterator<Item = SceneCamera>,
    ) -> Result<(), EngineError> {
        let cameras: Vec<SceneCamera> = cameras.into_iter().collect();
        cameras.iter().try_for_each(|camera| camera.pose.validate())?;
        self.scene_cameras = cameras;
        Ok(())
    }

    /// Drops all that each view remembers of the old world. Views, cameras and subscribers stay.
    pub fn switch_world(&mut self) {
        let recorder = self.mounts.services_mut();
        for view in self.views.values_mut() {
            view.rebuild(recorder);
            (view.head, view.fog, view.fluid, view.picked) = Default::default();
        }
        self.targets.values_mut().for_each(|target| target.image.release(recorder));
    }

    /// What has been done for the view.
    pub fn view_counters(&self, id: ViewId) -> Result<ViewCounters, EngineError> {
        let View { draws, rebuilds, readbacks, final_captures, .. } = self.view(id)?;
        Ok(ViewCounters {
            draws: *draws,
            rebuilds: *rebuilds,
            capture: final_captures.unwrap_or_else(|| self.router.counters(id)),
            readback: readbacks.counters(),
        })
    }

    pub(super) fn view(&self, id: ViewId) -> Result<&View, EngineError> {
        self.views.get(id).ok_or(EngineError::Stale("view"))
    }

    pub(super) fn fail_view(&mut self, id: ViewId, cause: Fault) {
        self.problems.push(super::Problem::ViewFailed(self.views[id].name.clone(), cause.clone()));
        self.views[id].blind = Some(Reason::Failed(cause.clone()));
        self.views[id].camera.fail(cause);
        self.release_view(id);
    }

    fn release_view(&mut self, id: ViewId) {
        let own: Vec<_> =
            self.mounts.iter().map(|(key, _)| key).filter(|key| key.0 == Some(id)).cloned().collect();
        own.iter().for_each(|key| self.unmount_key(key).expect("it is mounted, and recording never fails"));
        let (view, recorder) = (&mut self.views[id], self.mounts.services_mut());
        view.final_captures.get_or_insert(CaptureCounters { storage_bytes: 0, ..self.router.counters(id) });
        self.router.close_view(recorder, id);
        // Its subscribers are gone, so there is nobody to tell.
        view.readbacks.abandon(recorder, |_, _| {});
        view.release(recorder);
        (view.canvases, view.outlines, view.picked) = Default::default();
        self.replace_xr(id, None);
    }

    fn check_settings(&self, settings: &ViewSettings, eyes: u32) -> Result<(), EngineError> {
        settings.validate(eyes)?;
        settings
            .window
            .map(|(window, _)| self.windows.get(window).ok_or(EngineError::Stale("window")))
            .transpose()?;
        if let Some((target, _)) = settings.shared_target {
            let size = self.target_size(target, TargetKind::Color)?;
            require!(
                settings.rect().fits(size),
                "a view of {} does not fit its {size} target",
                settings.rect()
            );
        }
        Ok(())
    }

    fn check_camera(&self, owner: Option<ViewId>, camera: &Camera) -> Result<(), EngineError> {
        camera.check_alive()?;
        let taken =
            self.views.iter().any(|(id, view)| Some(id) != owner && view.is_main() && view.camera.is_alive());
        require!(!(taken && camera.kind() == Kind::Player), "there is already a player's view");
        Ok(())
    }
}
