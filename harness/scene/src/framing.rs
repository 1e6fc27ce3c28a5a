//! A scene for a bare model file: a view that frames it, and one for each of its cameras.

use glam::{BVec3, DVec3};
use viewproof_core::camera::Aim;
use viewproof_core::engine::ViewSettings;
use viewproof_core::mounts::Appearance;
use viewproof_core::{Bounds, Pose, Projection, Size};
use viewproof_world::ViewStyle;

use crate::cue::{Cue, CueChange, ModelSource, ModelState, ViewEdit, ViewState};
use crate::error::Result;
use crate::file::clip_named;
use crate::model_file::ModelFile;
use crate::{DEFAULT_SIZE, Options, Scene};

const FOV_DEGREES: f64 = 40.0;
/// From the front, a little to the right and above, so that a box shows three faces.
const ANGLES: DVec3 = DVec3::new(25.0, -20.0, 0.0);
/// The share of the picture that the model's box may fill.
const FILL: f64 = 0.92;
/// How many moments of an animation its framing looks at.
const MOMENTS: u32 = 16;

/// A camera that has the bounds in view. With `turns`, they fit from every side.
fn frame(bounds: Bounds, size: Size, turns: bool) -> Result<(Pose, Projection)> {
    let pose = Pose { position: bounds.center(), angles: ANGLES };
    let radius = Some(bounds.half_extent().length()).filter(|radius| *radius > 0.0).unwrap_or(1.0);
    let slope_y = FILL * libm::tan(FOV_DEGREES.to_radians() / 2.0);
    let slope_x = slope_y * f64::from(size.width().max(1)) / f64::from(size.height().max(1));
    let needed = |(yaw, corner): (u16, u8)| {
        let corner = DVec3::select(
            BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0),
            bounds.max,
            bounds.min,
        );
        let turned = Pose { angles: ANGLES + DVec3::X * f64::from(yaw), ..pose };
        let seen = turned.rotation().inverse() * (corner - pose.position);
        seen.z + (seen.x.abs() / slope_x).max(seen.y.abs() / slope_y)
    };
    let yaws = (0..if turns { 360 } else { 1 }).step_by(5);
    let distance =
        yaws.flat_map(|yaw| (0..8).map(move |corner| (yaw, corner))).map(needed).fold(1.2 * radius, f64::max);
    let position = pose.position + pose.rotation() * DVec3::Z * distance;
    Ok((
        Pose { position, ..pose },
        Projection::perspective(FOV_DEGREES, (distance - radius) / 2.0, distance + 2.0 * radius)?,
    ))
}

pub(crate) fn scene_of(
    name: &str,
    ModelFile { model, cameras, gaps }: ModelFile,
    options: &Options,
) -> Result<Scene> {
    let clip = options.animation.as_deref().map(|name| clip_named(&model, name)).transpose()?;
    let duration = clip.map_or(0.0, |clip| model.clips()[clip].duration_seconds());
    let moments = (0..if clip.is_some() { MOMENTS } else { 1 })
        .map(|moment| duration * f64::from(moment) / f64::from(MOMENTS));
    let boxes = moments.map(|seconds| model.bounds(clip, seconds)).collect::<Result<Vec<_>, _>>()?;
    let bounds = Bounds::around(boxes.into_iter().flatten().flat_map(|bounds| [bounds.min, bounds.max]));

    let size = options.size.map_or(Size::new(DEFAULT_SIZE[0], DEFAULT_SIZE[1]), Ok)?;
    let bounds = bounds.ok_or("the model has nothing to draw")?;
    let (pose, projection) = frame(bounds, size, options.turntable)?;
    let mut views = vec![("main".to_owned(), size, pose, projection)];
    for (number, camera) in cameras.into_iter().enumerate() {
        let mut name = camera.name.filter(|name| !name.is_empty()).unwrap_or(format!("camera{number}"));
        while views.iter().any(|view| view.0.eq_ignore_ascii_case(&name)) {
            name = format!("{name}-{number}");
        }
        // A size that is asked for wins over the camera's own shape, which would otherwise stretch the picture.
        let aspect = camera.projection.aspect().filter(|_| options.size.is_none());
        let width = aspect.map_or(size.width(), |aspect| {
            ((f64::from(size.height()) * aspect).round() as u32).clamp(1, Size::MAX_SIDE)
        });
        let projection = camera.projection.with_aspect(aspect.unwrap_or(0.0));
        views.push((name, Size::new(width, size.height())?, Pose::from_matrix(camera.matrix), projection));
    }

    let state = ModelState {
        name: name.into(),
        subject: ModelSource::Model(model, None),
        clip,
        appearance: Appearance::default(),
        policy: None,
        shows_a_view: false,
    };
    let open = views.into_iter().map(|(name, size, pose, projection)| {
        let settings = ViewSettings::new(size);
        let aim = Aim::Pose(pose);
        CueChange::View(
            Box::new(ViewState {
                pivot: (name == "main").then(|| bounds.center()),
                name,
                settings,
                aim,
                projection,
                parent: None,
                target: None,
                stamp: false,
                style: ViewStyle::default(),
                names_dimension: false,
                window: None,
                effects: Default::default(),
            }),
            ViewEdit::Open,
        )
    });
    let changes = [CueChange::Model { state: state.into(), remount: true }].into_iter().chain(open);
    let cues = changes.map(|change| Cue { frame: 1, place: "the model".into(), change }).collect();
    Ok(Scene { cues, gaps, ..Scene::empty() })
}
