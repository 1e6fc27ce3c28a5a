//! One view: what the host has given it, where it looks from, and what it remembers between frames.

use std::sync::Arc;

use super::models::shown_view;
use super::pictures::Pictures;
use super::{ClearMode, EngineError, ViewSettings};
use crate::buffers::{BufferConfig, RenderBuffers};
use crate::camera::{Camera, Kind, Sight, State};
use crate::canvas::Canvas;
use crate::extraction::{ExtractedView, Extractor, SceneCamera};
use crate::math::size::SizeExt;
use crate::plan::motion::Motion;
use crate::plan::{ImageId, Lease, ProgramId, Reason, Recorder};
use crate::shaders::ShaderPack;
use crate::view::xr::XrInterface;
use crate::viewports::{Read, UpdateMode};
use crate::{Fluid, Fog, Outline, Pick, Pose, Size, ViewMatrices};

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
    /// Whether it is disabled because it has drawn once. It then draws again if the device loses that picture.
    pub drew_once: bool,
    pub draws: u64,
    pub rebuilds: u64,
}

impl View {
    pub fn new(name: &str, settings: ViewSettings, camera: Camera) -> Self {
        Self {
            name: name.into(),
            settings,
            camera,
            head: ExtractedView::default(),
            eye_count: 1,
            eyes: Vec::new(),
            buffers: RenderBuffers::new(),
            canvases: Vec::new(),
            canvas_textures: Lease::default(),
            outlines: Vec::new(),
            picked: None,
            pack: ShaderPack::default(),
            program: None,
            xr: None,
            clock: None,
            blind: None,
            pictures: Pictures::default(),
            fluid: None,
            fog: None,
            drew_once: false,
            draws: 0,
            rebuilds: 0,
        }
    }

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

    /// All that it has on the backend.
    pub fn release(&mut self, recorder: &mut Recorder) {
        self.forget_history(recorder);
        self.pictures.release(recorder);
        std::mem::take(&mut self.canvas_textures).give_back(recorder);
        self.program.take().into_iter().for_each(|program| recorder.release(program));
    }

    pub fn rebuild(&mut self, recorder: &mut Recorder) {
        self.forget_history(recorder);
        self.pictures.release(recorder);
        self.rebuilds += 1;
    }

    /// Takes settings that have been checked.
    pub fn apply(&mut self, settings: ViewSettings, recorder: &mut Recorder) {
        self.drew_once &= settings.update == self.settings.update;
        if settings.rebuilds(&std::mem::replace(&mut self.settings, settings)) {
            self.rebuild(recorder);
        }
    }

    pub fn set_canvases(&mut self, mut canvases: Vec<Arc<Canvas>>) -> Result<(), EngineError> {
        canvases.iter().try_for_each(|canvas| canvas.validate())?;
        Canvas::check_totals(
            canvases.iter().map(|canvas| canvas.lights.len()).sum(),
            canvases.iter().flat_map(|canvas| canvas.edges()).count(),
        )?;
        canvases.sort_by_key(|canvas| canvas.layer);
        self.canvases = canvases;
        Ok(())
    }

    pub fn set_shader_pack(&mut self, pack: ShaderPack, recorder: &mut Recorder) -> Result<(), EngineError> {
        pack.validate()?;
        if pack.shader.is_none() {
            self.program.take().into_iter().for_each(|program| recorder.release(program));
        }
        if std::mem::replace(&mut self.pack, pack) != self.pack {
            self.rebuilds += 1;
            self.forget_history(recorder);
        }
        Ok(())
    }

    /// Runs the camera for `elapsed` seconds. Returns what it sees, unless it gives no picture.
    pub fn step_camera(&mut self, elapsed: f64, target: impl Fn(&str) -> Option<Pose>) -> Option<Sight> {
        let sight = self.camera.step(elapsed, target);
        self.blind = match (sight, self.camera.state()) {
            (Sight::TargetAbsent, _) => Some(Reason::TargetAbsent),
            (Sight::Stopped, State::Failed(cause)) => Some(Reason::Failed(cause.clone())),
            (Sight::Stopped, State::Closed) => Some(Reason::Closed),
            (Sight::Stopped, _) => Some(Reason::Paused),
            _ => None,
        };
        if self.blind.is_some() {
            return None;
        }
        self.clock = Some(self.clock.map_or(0.0, |clock| clock + elapsed));
        Some(sight)
    }

    /// Takes its number of eyes from its headset. Returns the settings that a headset needs it to have.
    pub fn follow_headset(&mut self) -> Result<Option<ViewSettings>, EngineError> {
        let Some((eye, count)) = self.xr.as_ref().map(|xr| (xr.eye_size(), xr.eye_count())) else {
            self.eye_count = 1;
            return Ok(None);
        };
        BufferConfig::new(eye, count, 1.0, 1)?;
        self.eye_count = count;
        Ok(Some(ViewSettings { size: Size::new(eye.width() * count, eye.height())?, ..self.settings }))
    }

    /// Works out each eye's matrices. `shared_size` is that of the target that it shares, if it does.
    pub fn aim(
        &mut self,
        sight: Sight,
        scene_cameras: &[SceneCamera],
        shared_size: Option<Size>,
    ) -> Result<(), EngineError> {
        let (settings, size) = (self.settings, self.settings.eye_size(self.eye_count));
        if size.area() == 0 {
            return Ok(());
        }
        let whole = shared_size.unwrap_or(size);
        let [width, height] = (size.as_dvec2() / whole.as_dvec2()).into();
        let extractor = |rank| Extractor::new(rank).aspect(whole.aspect()).viewport(width, height);
        let extraction = match sight {
            Sight::Pose(pose) => {
                extractor(0).extract([&SceneCamera::new(pose, self.camera.projection())], &mut self.head)?
            }
            Sight::Rank(rank) => extractor(rank).extract(scene_cameras, &mut self.head)?,
            Sight::TargetAbsent | Sight::Stopped => return Ok(()),
        };

        let config = settings.buffer_config(self.eye_count)?;
        if self.buffers.configure(config) {
            self.rebuilds += 1;
            self.eyes.clear();
        }
        self.eyes.resize_with(self.eye_count as usize, Eye::default);
        let jittered = if settings.taa { config.internal_size() } else { Size::default() };
        let extractor = extractor(0).jitter(jittered).jitter_period(settings.jitter_period);
        for (eye, index) in self.eyes.iter_mut().zip(0..) {
            let head = self.head.scalars().map(|head| SceneCamera::new(head.pose, head.projection));
            let camera = head.map(|head| self.xr.as_ref().map_or(head, |xr| xr.eye(index, head)));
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

    /// Its frame has been submitted. `update` is its mode from now on.
    pub fn mark_drawn(&mut self, update: UpdateMode) {
        self.draws += 1;
        self.drew_once = self.settings.update == UpdateMode::Once;
        self.settings.update = update;
        if self.settings.clear == ClearMode::NextFrame {
            self.settings.clear = ClearMode::Never;
        }
    }
}
