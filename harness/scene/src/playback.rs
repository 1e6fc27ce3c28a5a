//! Plays a scene's cues on an engine.

use std::collections::BTreeMap;
use std::time::Duration;

use viewproof_core::camera::{Aim, Camera};
use viewproof_core::engine::{
    Engine, EngineError, Host, InstanceId, Mount, Scenery, TargetId, ViewHook, ViewId, ViewSettings, WindowId,
};
use viewproof_core::extraction::SceneCamera;
use viewproof_core::glam::DVec3;
use viewproof_core::xr::{SimulatedHeadset, XrInterface};
use viewproof_core::{Fault, Invalid, Pose, Rect, Size, srgb};
use viewproof_world::RemoteViews;

use crate::Scene;
use crate::canvases::Canvases;
use crate::cue::{CueChange, Headset, ModelSource, ModelState, ViewEdit, ViewEffects, ViewState};
use crate::error::{At, Result};
use crate::streaming::Streaming;

/// One run through a scene. Call [`Playback::advance`], and then draw a frame with this as the host.
pub struct Playback<'a> {
    scene: &'a Scene,
    frame: u32,
    next_cue: usize,
    targets: BTreeMap<&'a str, TargetId>,
    windows: BTreeMap<&'a str, (WindowId, Size)>,
    headsets: BTreeMap<ViewId, Option<Headset>>,
    /// For each instance, the views that mark it.
    marks: BTreeMap<InstanceId, &'a [String]>,
    cameras: Vec<SceneCamera>,
    canvases: Canvases<'a>,
    /// These views show the frame's number as their background colour.
    stamped: Vec<ViewId>,
    opened: Vec<ViewId>,
    streaming: Streaming<'a>,
}

impl<'a> Playback<'a> {
    /// Starts before the first frame. The engine should be a new one.
    pub fn new(scene: &'a Scene, engine: &mut Engine) -> Self {
        let targets =
            scene.targets.iter().map(|(name, size)| (name.as_str(), engine.add_target(*size))).collect();
        let windows =
            scene.windows.iter().map(|(name, size)| (name.as_str(), (engine.add_window(name, *size), *size)));
        Self {
            scene,
            windows: windows.collect(),
            headsets: BTreeMap::new(),
            frame: 0,
            next_cue: 0,
            targets,
            marks: BTreeMap::new(),
            cameras: Vec::new(),
            canvases: Canvases::default(),
            stamped: Vec::new(),
            opened: Vec::new(),
            streaming: Streaming::new(),
        }
    }

    /// Streams the scene's world through these views, in place of its own server and threads.
    #[must_use]
    pub fn through(mut self, views: RemoteViews) -> Self {
        self.streaming.views = Some(views);
        self
    }

    /// The views' subscriptions, once a frame with a world has been drawn.
    pub fn remote_views(&self) -> Option<&RemoteViews> {
        self.streaming.views.as_ref()
    }

    /// How long its frames have spent on loading the world, in all.
    #[doc(hidden)]
    pub fn loading_time(&self) -> Duration {
        self.streaming.waited
    }

    /// Applies the next frame's events. Returns the views that they opened, which nothing subscribes to yet.
    pub fn advance(&mut self, engine: &mut Engine) -> Result<Vec<ViewId>, Fault> {
        self.frame += 1;
        self.apply_through(self.frame, engine)
            .and_then(|()| self.update_canvases(engine))
            .and_then(|()| self.turn_views(engine))
            .map_err(|flaw| Fault::new(flaw.in_file(&self.scene.file)))?;
        self.streaming.advance(self.seconds());
        self.stamped.retain(|&view| is_open(engine, view));
        let [r, g, b, _] =
            self.frame.to_le_bytes().map(|level| srgb::to_linear(f64::from(level) / 255.0) as f32);
        for &view in &self.stamped {
            engine.configure(view, |settings| settings.background = [r, g, b, 1.0]).map_err(Fault::new)?;
        }
        Ok(self.opened.drain(..).filter(|&view| is_open(engine, view)).collect())
    }

    /// The frame that was advanced to last, from 1.
    pub fn frame(&self) -> u32 {
        self.frame
    }

    /// That frame's time.
    pub fn seconds(&self) -> f64 {
        f64::from(self.frame.saturating_sub(1)) / self.scene.fps
    }

    pub(crate) fn apply_through(&mut self, frame: u32, engine: &mut Engine) -> Result<()> {
        while let Some(cue) = self.scene.cues.get(self.next_cue).filter(|cue| cue.frame <= frame) {
            self.next_cue += 1;
            self.apply(&cue.change, engine).at(format_args!("{}", cue.place))?;
        }
        Ok(())
    }

    fn update_canvases(&mut self, engine: &mut Engine) -> Result<()> {
        for name in std::mem::take(&mut self.canvases.outdated) {
            if let Some(view) = engine.view_named(name).filter(|view| is_open(engine, *view)) {
                engine.set_canvases(view, self.canvases.of_view(name)?)?;
            }
        }
        Ok(())
    }

    /// On a turntable, carries each view that has a pivot about the upright axis through it.
    fn turn_views(&self, engine: &mut Engine) -> Result<()> {
        // Angles are yaw, pitch and roll, so X turns about the upright axis.
        let turn = DVec3::X * 360.0 * f64::from(self.frame - 1) / f64::from(self.scene.frames);
        for state in self.streaming.states.values().filter(|_| self.scene.turntable) {
            let view = engine.view_named(&state.name).filter(|view| is_open(engine, *view));
            if let (Some(view), Some(pivot), Aim::Pose(pose)) = (view, state.pivot, &state.aim) {
                let position = pivot + Pose { angles: turn, ..*pose }.rotation() * (pose.position - pivot);
                let turned = camera(&state.name, Aim::Pose(Pose { position, angles: pose.angles + turn }))?;
                engine.control(view, |held| held.take_aim_of(turned))?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, change: &'a CueChange, engine: &mut Engine) -> Result<()> {
        match change {
            CueChange::Dimension(name) => {
                if self.frame > 1 {
                    engine.switch_world();
                }
                self.streaming.dimension = name.clone();
            }
            CueChange::Edits(edits) => self.streaming.edit(edits),
            CueChange::Model { state, remount } => self.apply_model(state, *remount, engine)?,
            CueChange::RemoveModel(name) => engine.unmount(name)?,
            CueChange::Camera(index, camera) => {
                self.cameras.resize(self.cameras.len().max(index + 1), *camera);
                self.cameras[*index] = *camera;
                engine.set_scene_cameras(self.cameras.iter().copied())?;
            }
            CueChange::Canvas(index, edit) => self.canvases.apply(*index, edit),
            CueChange::View(state, edit) => self.apply_view(state, *edit, engine)?,
        }
        Ok(())
    }

    fn apply_model(&mut self, state: &'a ModelState, remount: bool, engine: &mut Engine) -> Result<()> {
        let ModelState { name, subject, clip, appearance, policy, .. } = state;
        let instance = match engine.instance(name).filter(|_| !remount) {
            Some(instance) => instance,
            None => engine.mount(
                name,
                match subject {
                    ModelSource::Model(model, None) => Mount::new(model.clone()),
                    ModelSource::Model(model, Some(keys)) => Mount::new(keys.apply(model)?),
                    ModelSource::InstanceOf(other) => Mount::of(
                        engine.instance(other).ok_or_else(|| format!("model {other:?} has been removed"))?,
                    ),
                },
            )?,
        };
        engine.set_appearance(name, *appearance)?;
        if matches!(subject, ModelSource::Model(..)) {
            engine.play(name, *clip)?;
        }
        if let Some(policy) = policy {
            engine.scheduler().set_visible(instance, policy.visible);
            engine.scheduler().set_mode(instance, policy.mode);
            engine.scheduler().set_max_distance(instance, policy.max_distance)?;
            self.marks.insert(instance, &policy.marked_by);
        }
        Ok(())
    }

    fn apply_view(
        &mut self,
        state: &'a ViewState,
        edit: ViewEdit,
        engine: &mut Engine,
    ) -> Result<(), EngineError> {
        let camera = || camera(&state.name, state.aim.clone());
        self.streaming.states.insert(&state.name, state);
        let mut settings: ViewSettings = state.settings;
        settings.shared_target =
            state.target.as_ref().map(|(name, origin)| (self.targets[name.as_str()], *origin));
        settings.window = state.window.as_ref().map(|(name, rect)| {
            let (window, size) = self.windows[name.as_str()];
            (window, rect.unwrap_or(Rect::whole(size)))
        });
        let named = engine.view_named(&state.name).ok_or(EngineError::Stale("view"));
        match edit {
            ViewEdit::Open => {
                let view =
                    engine.add_view(&state.name, settings, camera()?.with_projection(state.projection))?;
                self.opened.push(view);
                self.canvases.outdated.insert(&state.name);
                self.set_effects(view, &state.effects, engine)?;
                self.set_stamped(view, state.stamp);
            }
            ViewEdit::Set { aim: sets_aim, update: sets_update, clear: sets_clear } => {
                let view = named?;
                self.set_effects(view, &state.effects, engine)?;
                settings.parent = state.parent.as_ref().and_then(|parent| engine.view_named(parent));
                engine.configure(view, |held| {
                    settings.update = if sets_update { settings.update } else { held.update };
                    settings.clear = if sets_clear { settings.clear } else { held.clear };
                    *held = settings;
                })?;
                engine.control(view, |held| {
                    if sets_aim {
                        held.take_aim_of(camera()?)?;
                    }
                    held.set_projection(state.projection)
                })?;
                self.set_stamped(view, state.stamp);
            }
            ViewEdit::Effects => self.set_effects(named?, &state.effects, engine)?,
            ViewEdit::Pause => engine.control(named?, Camera::pause)?,
            ViewEdit::Resume => engine.control(named?, Camera::resume)?,
            ViewEdit::Close => engine.close_view(named?),
        }
        Ok(())
    }

    fn set_effects(
        &mut self,
        view: ViewId,
        effects: &ViewEffects,
        engine: &mut Engine,
    ) -> Result<(), EngineError> {
        if !is_open(engine, view) {
            return Ok(());
        }
        engine.set_outlines(view, effects.outlines.to_vec())?;
        engine.set_shader_pack(view, effects.pack.clone())?;
        if self.headsets.insert(view, effects.headset).flatten() != effects.headset {
            let simulate = |Headset { eye_size, eye_distance, mirror }| {
                SimulatedHeadset::new(engine, eye_size, eye_distance, mirror)
            };
            let headset = effects.headset.map(simulate).transpose()?;
            engine.set_xr(view, headset.map(|headset| Box::new(headset) as Box<dyn XrInterface>))?;
        }
        Ok(())
    }

    fn set_stamped(&mut self, view: ViewId, stamp: bool) {
        self.stamped.retain(|stamped| *stamped != view);
        if stamp {
            self.stamped.push(view);
        }
    }
}

fn camera(view: &str, aim: Aim) -> Result<Camera, Invalid> {
    if view == "main" { Camera::player(aim) } else { Camera::aimed(aim) }
}

fn is_open(engine: &Engine, view: ViewId) -> bool {
    engine.camera(view).is_ok_and(Camera::is_alive)
}

impl Host for Playback<'_> {
    fn target(&self, name: &str) -> Option<Pose> {
        self.streaming.target(name)
    }

    fn scenery(&mut self, scenery: &mut Scenery<'_>, seconds: f64) {
        if let Some(world) = &self.scene.world {
            self.streaming.update(world, scenery, seconds);
        }
    }

    fn view(&mut self, view: &ViewHook<'_>) -> Result<(), Fault> {
        let marked = self.marks.iter().filter(|(_, views)| views.iter().any(|name| name == view.name));
        for (instance, _) in marked {
            view.scheduler.mark(*instance);
        }
        Ok(())
    }
}
