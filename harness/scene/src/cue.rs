//! What a scene does to an engine, and in which frame.

use std::sync::Arc;

use viewproof_core::camera::Aim;
use viewproof_core::canvas::Canvas;
use viewproof_core::engine::ViewSettings;
use viewproof_core::extraction::SceneCamera;
use viewproof_core::model::Model;
use viewproof_core::mounts::Appearance;
use viewproof_core::scheduler::Mode;
use viewproof_core::shaders::ShaderPack;
use viewproof_core::xr::Mirror;
use viewproof_core::{Outline, Projection, Rect, Size};
use viewproof_world::{Edit, ViewStyle};

#[derive(Clone, Debug)]
pub(crate) enum Subject {
    Model(Model),
    InstanceOf(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub mode: Mode,
    pub visible: bool,
    pub max_distance: f64,
    /// The views whose hook marks it.
    pub marked_by: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct ModelState {
    pub name: String,
    pub subject: Subject,
    pub clip: Option<usize>,
    pub appearance: Appearance,
    pub policy: Option<Policy>,
    pub shows_a_view: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Headset {
    pub eye_size: Size,
    pub eye_distance: f64,
    pub mirror: Mirror,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Dressing {
    pub canvases: Vec<Arc<Canvas>>,
    pub outlines: Vec<Outline>,
    pub pack: ShaderPack,
    pub headset: Option<Headset>,
}

#[derive(Clone, Debug)]
pub(crate) struct ViewState {
    pub name: String,
    /// Less its parent, its target and its window, which have no ids until the scene plays.
    pub settings: ViewSettings,
    pub aim: Aim,
    pub projection: Projection,
    pub parent: Option<String>,
    pub target: Option<(String, [u32; 2])>,
    /// With no rectangle it fills the window.
    pub window: Option<(String, Option<Rect>)>,
    pub dressing: Dressing,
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
    /// Changes only its dressing, and only if it is open.
    Dress,
    Pause,
    Resume,
    Close,
}

#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// Views that name no dimension go to this one.
    Dimension(Arc<str>),
    Edits(Vec<Edit>),
    Model {
        state: Box<ModelState>,
        remount: bool,
    },
    RemoveModel(String),
    Cameras(Vec<SceneCamera>),
    View(Box<ViewState>, ViewEdit),
}

#[derive(Clone, Debug)]
pub(crate) struct Cue {
    /// It applies before this frame draws.
    pub frame: u32,
    /// Where in the file it comes from.
    pub place: String,
    pub change: Change,
}
