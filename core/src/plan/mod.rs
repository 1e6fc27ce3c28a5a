//! One frame's work as plain data.
//!
//! A backend makes the plan's creations, applies its writes, runs its passes in order, starts its readbacks,
//! and then makes its releases. It draws only from what plans have given it.
//!
//! # Writing a backend
//!
//! Implement [`Backend`](crate::backend::Backend), and keep a resource for each [`Creation`] until it is released.
//!
//! A renderer with a scene of its own needs no model mounted. It draws each of [`FramePlan::views`] from its camera.
//! Of the passes it runs only the copies, and puts its own picture in place of each that
//! [finishes a view](FramePlan::view_finished_by). The rest of this page is for a backend that draws the core's models.
//!
//! All that changes from frame to frame lies in one buffer, [`FramePlan::frame_data`], which the plan's
//! [`writes`](FramePlan::writes) bring up to date. Passes give byte offsets into it:
//!
//! | Offset | Leads to |
//! |---|---|
//! | [`Draw::record_offset_bytes`] | A [`DrawRecord`]: the draw's matrices, material and light |
//! | [`ScenePass::record_offset_bytes`] | A [`ViewRecord`]: the pass's fog and shadow cascades |
//! | [`EffectPass::record_offset_bytes`] | An [`EffectRecord`]: the effect's numbers |
//! | [`Geometry::vertices`] | [`Vertex`](crate::model::Vertex) values that were skinned or expanded for this frame |
//! | [`BlendedRun::triangles`] | The numbers of blended triangles, as `u32`, far to near |
//!
//! Each record is `bytemuck::Pod`, has WGSL's layout and starts at a multiple of 256, so it can be cast or bound as it is.
//! The engine writes to that buffer again only after you report the plan that read it as
//! [`Completed`](crate::backend::Event::Completed).

mod clip_scale;
mod effects;
mod explain;
mod frame_data;
mod handles;
mod lease;
pub(crate) mod motion;
mod overlays;
mod passes;
mod record;
pub(crate) mod recorder;
mod residency;
pub(crate) mod scene_builder;
mod spare;
mod step;
mod strokes;
mod views;
mod writes;

use std::sync::Arc;

pub use self::effects::{CustomEffect, Effect, EffectPass};
pub(crate) use self::frame_data::FrameData;
pub use self::handles::{BufferId, Handle, ImageId, MeshId, ProgramId, ReadbackId, Submission, TextureId};
pub(crate) use self::lease::Lease;
pub(crate) use self::overlays::Quad;
pub use self::passes::{
    Backdrop, BlendedRun, CopyPass, Draw, Geometry, Pass, ScenePass, Source, Span, Transparency,
};
pub use self::record::{DrawRecord, EffectRecord, ViewRecord};
pub(crate) use self::recorder::{Alpha, Recorder};
pub use self::step::Step;
pub use self::views::PlannedView;
pub use self::writes::Write;
use self::writes::Writes;
use crate::Size;
use crate::model::{Mesh, Texture};
use crate::output::ChannelOrder;
use crate::viewports::Skip;

/// What an image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageFormat {
    /// Premultiplied 8-bit sRGB, which passes write exactly.
    Color(ChannelOrder),
    /// The same in RGBA order, to be copied into and then sampled in linear light.
    Sampled,
    /// An id and a depth for each pixel.
    Surfaces,
    /// Four `f32` for each pixel, which start as zeros.
    Floats,
}

/// How to make an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageDescriptor {
    /// Never zero.
    pub size: Size,
    /// What it holds.
    pub format: ImageFormat,
    /// The RGBA colour that it starts with.
    pub fill: [u8; 4],
}

/// A resource to make before the passes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Creation {
    /// A mesh that stays resident.
    Mesh(MeshId, Arc<Mesh>),
    /// A texture that stays resident.
    Texture(TextureId, Arc<Texture>),
    /// An image for passes to read and write.
    Image(ImageId, ImageDescriptor),
    /// A slot of an upload ring, of this many bytes.
    Buffer(BufferId, usize),
    /// A slot of a readback ring, for an image of this size.
    Readback(ReadbackId, Size),
    /// A place for a user's shader, which is built when a pass first needs it.
    Program(ProgramId),
}

impl Creation {
    /// What it makes.
    pub fn handle(&self) -> Handle {
        match *self {
            Self::Mesh(id, _) => id.into(),
            Self::Texture(id, _) => id.into(),
            Self::Image(id, _) => id.into(),
            Self::Buffer(id, _) => id.into(),
            Self::Readback(id, _) => id.into(),
            Self::Program(id) => id.into(),
        }
    }
}

/// Why a view or a model is not drawn.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// The view's update rules skip it.
    Viewport(Skip),
    /// The view's camera is paused.
    Paused,
    /// The view's camera is closed.
    Closed,
    /// The view's camera, or the model's mount, has failed.
    Failed(crate::Fault),
    /// The view's camera follows a target that is absent.
    TargetAbsent,
    /// No camera has had the view's rank, so only its background is drawn.
    NoCamera,
    /// The view has more than one eye, so its canvases are not drawn.
    SeveralEyes,
    /// The model's hard switch is off.
    SwitchedOff,
    /// The model's manual flag is off.
    NotVisible,
    /// The host did not mark the model for this view.
    NotMarked,
    /// The model is past its distance limit.
    TooFar,
    /// The model is outside the view's frustum.
    OutOfView,
}

/// A view that is left out, or a model that is left out of a view.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Omission {
    /// The view's name.
    pub view: Arc<str>,
    /// The model's key, unless this is about the whole view.
    pub model: Option<Arc<str>>,
    /// Why.
    pub reason: Reason,
}

/// Everything that one frame does. It prints readably.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FramePlan {
    /// What its [`Completed`](crate::backend::Event::Completed) event carries.
    pub submission: Submission,
    /// Resources to make.
    pub creations: Vec<Creation>,
    /// The buffer that every [`Span`] and record of this plan lies in.
    pub frame_data: Option<BufferId>,
    /// Each eye of each view that draws, in drawing order.
    pub views: Vec<PlannedView>,
    /// The work, in order.
    pub passes: Vec<Pass>,
    /// Colour images to bring to the CPU.
    pub readbacks: Vec<(ImageId, ReadbackId)>,
    /// Each window that is presented, with its image.
    pub presents: Vec<(Arc<str>, ImageId)>,
    /// Resources that no later plan uses.
    pub releases: Vec<Handle>,
    /// What was left out, and why.
    pub omissions: Vec<Omission>,
    writes: Writes,
}

impl FramePlan {
    /// The bytes to upload, in order.
    pub fn writes(&self) -> impl Iterator<Item = Write<'_>> {
        self.writes.iter()
    }

    /// The passes that draw the view or the window of this name, in order.
    pub fn passes_of(&self, view: &str) -> impl Iterator<Item = &Pass> {
        self.passes.iter().filter(move |pass| pass.step().is_some_and(|step| &*step.view == view))
    }

    /// The view whose finished picture this pass writes, if it writes one. Each of [`Self::views`] has one such pass.
    pub fn view_finished_by(&self, pass: &Pass) -> Option<&PlannedView> {
        let step = pass.step()?;
        let output = pass.output()?;
        self.views.iter().find(|view| view.name == step.view && (view.target, view.rect) == output)
    }

    /// The passes that draw triangles.
    pub fn scene_passes(&self) -> impl Iterator<Item = &ScenePass> {
        self.passes.iter().filter_map(|pass| if let Pass::Scene(scene) = pass { Some(scene) } else { None })
    }

    fn clear_all_but_releases(&mut self) {
        self.creations.clear();
        self.frame_data = None;
        self.views.clear();
        self.passes.clear();
        self.readbacks.clear();
        self.presents.clear();
        self.omissions.clear();
        self.writes.clear();
    }
}
