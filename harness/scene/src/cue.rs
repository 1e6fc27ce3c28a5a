//! What a scene does to an engine, and in which frame.

use std::sync::Arc;

use viewproof_core::camera::Aim;
use viewproof_core::engine::ViewSettings;
use viewproof_core::extraction::SceneCamera;
use viewproof_core::glam::DVec3;
use viewproof_core::model::{Layer, Model, Paint};
use viewproof_core::mounts::Appearance;
use viewproof_core::scheduler::Mode;
use viewproof_core::shaders::ShaderPack;
use viewproof_core::xr::Mirror;
use viewproof_core::{Invalid, Outline, Projection, Rect, Size};
use viewproof_world::{Edit, ViewStyle};

use crate::canvases::CanvasEdit;

#[derive(Clone, Debug)]
pub(crate) struct MaterialKeys {
    pub tint: [f32; 4],
    pub emissive: Option<[f32; 3]>,
    pub paint: Option<Paint>,
    pub layer: Option<Layer>,
    pub alpha_cutoff: Option<f32>,
    pub unlit: bool,
    pub double_sided: bool,
}

impl MaterialKeys {
    pub fn apply(&self, model: &Model) -> Result<Model, Invalid> {
        model.with_materials(|material| {
            material.color = [0, 1, 2, 3].map(|channel| material.color[channel] * self.tint[channel]);
            material.emissive = self.emissive.unwrap_or(material.emissive);
            material.paint = self.paint.clone().or(material.paint.take());
            material.layer = self.layer.unwrap_or(material.layer);
            material.alpha_cutoff = self.alpha_cutoff.or(material.alpha_cutoff);
            material.unlit |= self.unlit;
            material.double_sided |= self.double_sided;
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum ModelSource {
    /// The keys apply when it is mounted, so that a model's events all share its meshes and its nodes.
    Model(Model, Option<MaterialKeys>),
    InstanceOf(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Scheduling {
    pub mode: Mode,
    pub visible: bool,
    pub max_distance: f64,
    /// The views whose hook marks it.
    pub marked_by: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct ModelState {
    pub name: String,
    pub subject: ModelSource,
    pub clip: Option<usize>,
    pub appearance: Appearance,
    pub policy: Option<Scheduling>,
    pub shows_a_view: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Headset {
    pub eye_size: Size,
    pub eye_distance: f64,
    pub mirror: Mirror,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ViewEffects {
    pub outlines: Arc<[Outline]>,
    pub pack: ShaderPack,
    pub headset: Option<Headset>,
}

#[derive(Clone, Debug)]
pub(crate) struct ViewState {
    pub name: String,
    /// Less its parent, its target and its window, which have no ids until the scene plays.
    pub settings: ViewSettings,
    pub aim: Aim,
    /// The point that it looks at, if it stands still and names one.
    pub pivot: Option<DVec3>,
    pub projection: Projection,
    pub parent: Option<String>,
    pub target: Option<(String, [u32; 2])>,
    /// With no rectangle it fills the window.
    pub window: Option<(String, Option<Rect>)>,
    pub effects: ViewEffects,
    pub stamp: bool,
    pub style: ViewStyle,
    /// If not, it goes wherever the world's events send it.
    pub names_dimension: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ViewEdit {
    Open,
    /// A path's clock, `once` and `next_frame` run on unless the change names them.
    Set {
        aim: bool,
        update: bool,
        clear: bool,
    },
    /// Changes only its effects, and only if it is open.
    Effects,
    Pause,
    Resume,
    Close,
}

#[derive(Clone, Debug)]
pub(crate) enum CueChange {
    /// Views that name no dimension go to this one.
    Dimension(Arc<str>),
    Edits(Vec<Edit>),
    Model {
        state: Box<ModelState>,
        remount: bool,
    },
    RemoveModel(String),
    /// The camera at this place in the file.
    Camera(usize, SceneCamera),
    /// The canvas at this place in the file.
    Canvas(usize, Box<CanvasEdit>),
    View(Box<ViewState>, ViewEdit),
}

#[derive(Clone, Debug)]
pub(crate) struct Cue {
    /// It applies before this frame draws.
    pub frame: u32,
    /// Where in the file it comes from.
    pub place: String,
    pub change: CueChange,
}
