//! One picture of some models, planned from scratch: with no ring, cache, router or culling.

use std::sync::Arc;

use glam::DAffine3;

use crate::fault::{Invalid, require};
use crate::math::size::SizeExt;
use crate::model::rig::Rig;
use crate::model::{Lighting, Model, Paint};
use crate::output::ChannelOrder;
use crate::plan::Lease;
use crate::plan::scene_builder::{DrawItem, Posed, SceneBuilder};
use crate::plan::{
    Backdrop, FrameData, FramePlan, ImageFormat, ImageId, Pass, PlannedView, Recorder, Step, Transparency,
};
use crate::upload::UploadDevice;
use crate::{Fog, Pose, Projection, Size, ViewMatrices};

#[derive(Clone, Debug)]
struct StillModel {
    name: Arc<str>,
    model: Model,
    matrix: DAffine3,
    clip: Option<usize>,
    seconds: f64,
}

/// A scene built in code, for a single picture.
#[derive(Clone, Debug)]
#[must_use]
pub struct Still {
    size: Size,
    camera: ViewMatrices,
    background: [f32; 3],
    transparency: Transparency,
    lighting: Lighting,
    fog: Fog,
    models: Vec<StillModel>,
}

/// The plan for a [`Still`], with the images that it draws.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StillPlan {
    /// For a backend that holds nothing of another plan's.
    pub plan: FramePlan,
    /// The picture.
    pub color: ImageId,
    /// The id and depth planes.
    pub surfaces: ImageId,
}

impl Still {
    /// An empty scene on black, seen from `pose`.
    pub fn new(size: Size, pose: Pose, projection: Projection) -> Self {
        Self::from_matrices(
            size,
            ViewMatrices::new(pose, projection.matrix(projection.aspect().unwrap_or(size.aspect()))),
        )
    }

    /// An empty scene on black, seen through these matrices.
    pub fn from_matrices(size: Size, camera: ViewMatrices) -> Self {
        Self {
            size,
            camera,
            background: [0.0; 3],
            transparency: Default::default(),
            lighting: Default::default(),
            fog: Default::default(),
            models: Default::default(),
        }
    }

    /// In linear light.
    pub fn background(self, background: [f32; 3]) -> Self {
        Self { background, ..self }
    }

    /// How blended surfaces are put in order.
    pub fn transparency(self, transparency: Transparency) -> Self {
        Self { transparency, ..self }
    }

    /// The light on every model.
    pub fn lighting(self, lighting: Lighting) -> Self {
        Self { lighting, ..self }
    }

    /// The fog over every model.
    pub fn fog(self, fog: Fog) -> Self {
        Self { fog, ..self }
    }

    /// Adds a model at rest. `matrix` takes it to world space.
    pub fn model(mut self, name: &str, model: &Model, matrix: DAffine3) -> Self {
        self.models.push(StillModel {
            name: name.into(),
            model: model.clone(),
            matrix,
            clip: None,
            seconds: 0.0,
        });
        self
    }

    /// Poses the model that was added last, `seconds` into one of its clips.
    pub fn animated(mut self, clip: usize, seconds: f64) -> Self {
        if let Some(placed) = self.models.last_mut() {
            placed.clip = Some(clip);
            placed.seconds = seconds;
        }
        self
    }

    /// Pixels across and down.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Plans the picture.
    pub fn plan(&self) -> Result<StillPlan, Invalid> {
        require!(self.size.area() > 0, "a picture of {} has no pixels", self.size);
        let ViewMatrices { eye, view, projection } = self.camera;
        require!(
            eye.is_finite() && view.is_finite() && projection.is_finite(),
            "the camera's matrices must be finite"
        );
        let mut recorder = Recorder::default();
        let mut data = FrameData::default();
        let color = recorder.create_image(self.size, ImageFormat::Color(ChannelOrder::Rgba), [0; 4]);
        let surfaces = recorder.create_image(self.size, ImageFormat::Surfaces, [0; 4]);
        let [r, g, b] = self.background;
        let step = Step::new("still".into(), Step::SCENE);
        let backdrop = Backdrop::Color([r, g, b, 1.0]);
        let mut builder =
            SceneBuilder::new(step, self.size, backdrop, self.transparency, &mut recorder.spare);
        builder.pass.target = Some(color);
        builder.pass.surfaces = Some(surfaces);
        builder.pass.camera = Some(self.camera);
        builder.set_fog(self.fog);
        recorder.open.views.push(PlannedView {
            name: builder.pass.step.view.clone(),
            eye: 0,
            matrices: Some(self.camera),
            scalars: None,
            target: color,
            rect: builder.pass.rect,
        });
        for (instance, StillModel { name, model, matrix, clip, seconds }) in (1..).zip(&self.models) {
            model.check_clip(*clip)?;
            require!(
                matrix.is_finite() && seconds.is_finite(),
                "model {name:?} has a matrix or time that is not finite"
            );
            let rig = Arc::new(Rig::new(model.clone())?);
            let lease = Lease::take(&rig, &mut recorder);
            let posed = Posed::new(rig.sample(*clip, *seconds));
            for (index, (part, &handles)) in rig.parts.iter().zip(&lease.parts).enumerate() {
                let shows_view = matches!(part.material.paint, Some(Paint::View(_) | Paint::PreviousView(_)));
                require!(!shows_view, "model {name:?} shows a view, and a still has none");
                let item = DrawItem {
                    model: name.clone(),
                    identity: Default::default(),
                    instance,
                    lighting: self.lighting,
                    blocks: false,
                    rig: rig.clone(),
                    posed: posed.clone(),
                    index,
                    handles,
                    world_from_object: *matrix * posed.sample.parts[index].matrix,
                    shown: None,
                };
                builder.add(&self.camera, &item, &mut data);
            }
        }
        recorder.open.passes.push(Pass::Scene(builder.finish(&mut data, &mut recorder.spare)));
        data.check()?;
        if !data.is_empty() {
            let buffer = recorder.create_buffer(data.bytes().len()).expect("recording never fails");
            recorder.write(&buffer, 0, data.bytes()).expect("recording never fails");
            recorder.open.frame_data = Some(buffer);
        }
        Ok(StillPlan { plan: recorder.seal().clone(), color, surfaces })
    }
}
