//! From `[[view]]` and `[[camera]]` tables to cameras and settings.

use viewproof_core::camera::{Aim, Follow, Path};
use viewproof_core::engine::{ClearMode, RenderDistance, ViewSettings};
use viewproof_core::extraction::SceneCamera;
use viewproof_core::model::Layer;
use viewproof_core::plan::Transparency;
use viewproof_core::viewports::UpdateMode;
use viewproof_core::{FogModel, Pose, Projection, Rect, Size};
use viewproof_world::ViewStyle;

use super::format::{self, Exactly, Finite, Point, Triple, switched};
use super::tables::{CameraTable, PathKey, ViewTable};
use super::view_effects::name_in;
use crate::DEFAULT_SIZE;
use crate::cue::ViewState;
use crate::error::{Result, ensure};

impl From<format::Fog> for FogModel {
    fn from(fog: format::Fog) -> Self {
        match fog {
            format::Fog::None => Self::None,
            format::Fog::Linear => Self::Linear,
            format::Fog::Exponential => Self::Exponential,
        }
    }
}

fn pose(position: Option<Triple>, look_at: Option<Triple>, rotation: Option<Triple>) -> Result<Pose> {
    let at = Pose::at(position.map_or([0.0; 3], Triple::wide));
    match (look_at, rotation) {
        (Some(_), Some(_)) => Err("it has both `look_at` and `rotation`: keep one".into()),
        (Some(target), None) if at.position == target.wide().into() => {
            Err("`look_at` is its own position".into())
        }
        (Some(target), None) => Ok(at.looking_at(target.wide())),
        (None, rotation) => Ok(Pose { angles: rotation.map_or([0.0; 3], Triple::wide).into(), ..at }),
    }
}

fn projection(
    [fov, ortho_height, aspect, near, far]: [Option<Finite>; 5],
    shift: Option<Point>,
) -> Result<Projection> {
    let near = near.map_or(0.1, |near| near.0);
    let far = far.map_or(1000.0, |far| far.0);
    let projection = match (fov, ortho_height) {
        (Some(_), Some(_)) => return Err("it has both `fov` and `ortho_height`: keep one".into()),
        (None, Some(height)) => Projection::orthographic(height.0, near, far)?,
        (fov, None) => Projection::perspective(fov.map_or(60.0, |fov| fov.0), near, far)?,
    };
    Ok(projection
        .with_aspect(aspect.map_or(0.0, |aspect| aspect.0))
        .shifted(shift.map_or([0.0; 2], Point::wide))?)
}

fn path(keys: &[PathKey]) -> Result<Path> {
    let mut poses: Vec<(f64, Pose)> = Vec::new();
    for key in keys {
        let mut pose = pose(Some(key.position), key.look_at, key.rotation)?;
        // A direction says nothing of whole turns, so the camera turns the shorter way.
        if let Some((_, last)) = poses.last().filter(|_| key.look_at.is_some()) {
            pose.angles.x -= 360.0 * ((pose.angles.x - last.angles.x) / 360.0).round();
        }
        poses.push((key.time.0, pose));
    }
    Ok(Path::new(poses)?)
}

/// A change that gives one of two rival keys drops the other.
fn drop_rival<A, B>(newer: (&Option<A>, &Option<B>), held: (&mut Option<A>, &mut Option<B>)) {
    if newer.0.is_some() || newer.1.is_some() {
        *held.0 = None;
        *held.1 = None;
    }
}

impl CameraTable {
    pub fn change(&mut self, newer: Self) {
        drop_rival((&newer.look_at, &newer.rotation), (&mut self.look_at, &mut self.rotation));
        drop_rival((&newer.fov, &newer.ortho_height), (&mut self.fov, &mut self.ortho_height));
        self.overlay(newer);
    }

    pub fn camera(&self) -> Result<SceneCamera> {
        let projection =
            projection([self.fov, self.ortho_height, self.aspect, self.near, self.far], self.shift)?;
        let mut camera = SceneCamera::new(pose(self.position, self.look_at, self.rotation)?, projection);
        camera.order = self.order.unwrap_or(0);
        camera.paused = self.paused.unwrap_or(false);
        Ok(camera)
    }
}

impl ViewTable {
    /// Whether, as a change, it aims the camera anew.
    pub fn aims(&self) -> bool {
        let follows = self.follow.is_some() || self.offset.is_some() || self.absolute.is_some();
        follows || self.stands() || self.rotation.is_some() || self.path.is_some() || self.rank.is_some()
    }

    fn stands(&self) -> bool {
        self.position.is_some() || self.look_at.is_some()
    }

    pub fn change(&mut self, newer: Self) {
        let other_aim = newer.path.is_some() || newer.rank.is_some();
        if other_aim || (newer.follow.is_some() && self.follow.is_none()) {
            self.position = None;
            self.look_at = None;
            self.rotation = None;
        }
        if other_aim || newer.stands() {
            self.follow = None;
            self.offset = None;
            self.absolute = None;
        }
        if newer.aims() {
            self.path = None;
            self.rank = None;
        }
        drop_rival((&newer.look_at, &newer.rotation), (&mut self.look_at, &mut self.rotation));
        drop_rival((&newer.fov, &newer.ortho_height), (&mut self.fov, &mut self.ortho_height));
        self.overlay(newer);
    }

    pub fn aim(&self) -> Result<Aim> {
        let stray = self.follow.is_none() && (self.offset.is_some() || self.absolute.is_some());
        ensure!(!stray, "`offset` and `absolute` need `follow`");
        let posed = self.stands() || self.rotation.is_some();
        Ok(match (&self.follow, &self.path, self.rank) {
            (Some(target), None, None) if !self.stands() => {
                let offset = self.offset.map_or([0.0; 3], Triple::wide);
                let follow = Follow::new(target.as_str()).offset(offset);
                Aim::Follow(match (self.rotation, self.absolute) {
                    (None, None) if offset != [0.0; 3] => {
                        follow.absolute_angles(Pose::at(offset).looking_at([0.0; 3]).angles)
                    }
                    (angles, Some(true)) => follow.absolute_angles(angles.map_or([0.0; 3], Triple::wide)),
                    (angles, _) => follow.added_angles(angles.map_or([0.0; 3], Triple::wide)),
                })
            }
            (None, Some(keys), None) if !posed => Aim::Path(path(keys)?),
            (None, None, None) if posed => Aim::Pose(pose(self.position, self.look_at, self.rotation)?),
            (None, None, rank) if !posed => Aim::Rank(rank.unwrap_or(0)),
            _ => {
                return Err(
                    "it takes only one of a pose (`position`, `look_at`), `follow`, `path` and `rank`".into(),
                );
            }
        })
    }

    fn settings(&self, scene_background: Option<format::Color>) -> Result<ViewSettings> {
        let [width, height] = self.size.map_or(DEFAULT_SIZE, |size| size.0);
        let mut settings = ViewSettings::new(Size::new(width, height)?);
        settings.background =
            self.background.or(scene_background).map_or(settings.background, |color| color.0);
        settings.render_distance =
            self.render_distance.map_or(Ok(settings.render_distance), RenderDistance::new)?;
        settings.fog = self.fog.map_or(FogModel::None, Into::into);
        settings.fog_color = self.fog_color.map(format::Color::rgb);
        self.set_effects(&mut settings)?;
        settings.hidden = self.hidden.unwrap_or(false);
        if let Some(layers) = &self.layers {
            settings.layers = layers.iter().copied().map(Layer::from).collect();
        }
        if self.transparency == Some(format::Transparency::Sorted) {
            settings.transparency = Transparency::Sorted;
        }
        settings.clear = match self.clear {
            None | Some(format::Clear::Always) => ClearMode::Always,
            Some(format::Clear::Never) => ClearMode::Never,
            Some(format::Clear::NextFrame) => ClearMode::NextFrame,
        };
        settings.update = match self.update {
            Some(format::Update::Disabled) => UpdateMode::Disabled,
            Some(format::Update::Once) => UpdateMode::Once,
            None | Some(format::Update::WhenVisible) => UpdateMode::WhenVisible,
            Some(format::Update::WhenParentVisible) => UpdateMode::WhenParentVisible,
            Some(format::Update::Always) => UpdateMode::Always,
        };
        Ok(settings)
    }

    fn set_effects(&self, settings: &mut ViewSettings) -> Result<()> {
        let on = |key: Option<bool>| key == Some(true);
        settings.taa = on(self.taa);
        settings.velocity = on(self.velocity);
        settings.crosshair = on(self.crosshair);
        settings.distance_field = on(self.distance_field);
        settings.draw_3d = self.draw_3d != Some(false);
        settings.draw_2d = self.draw_2d != Some(false);
        settings.msaa = self.msaa.unwrap_or(1);
        settings.pixel_scale = self.pixel_scale.unwrap_or(1);
        settings.scale = self.scale.map_or(1.0, |scale| scale.0);
        settings.jitter_period = self.jitter_period.unwrap_or(settings.jitter_period);
        settings.motion_blur =
            switched(&self.motion_blur, Finite(ViewSettings::SHUTTER.into())).map(|shutter| shutter.0 as f32);
        settings.canvas_background = switched(&self.canvas_background, -1);
        let middle =
            [settings.size.width(), settings.size.height()].map(|side| Finite(f64::from(side) / 2.0));
        settings.pick = switched(&self.pick, Exactly(middle)).map(Exactly::wide);
        settings.pick_outline = switched(&self.pick_outline, format::Color([0.0; 4])).map(format::Color::rgb);
        ensure!(settings.pick_outline.is_none() || self.pick.is_some(), "`pick_outline` needs `pick`");
        Ok(())
    }

    pub fn state(
        &self,
        name: &str,
        aim: Aim,
        scene_background: Option<format::Color>,
        style: ViewStyle,
    ) -> Result<ViewState> {
        ensure!(self.origin.is_none() || self.target.is_some(), "`origin` needs `target`");
        ensure!(self.window_rect.is_none() || self.window.is_some(), "`window_rect` needs `window`");
        let rect = self
            .window_rect
            .map(|Exactly([x, y, width, height])| Size::new(width, height).map(|size| Rect { x, y, size }));
        let rect = rect.transpose()?;
        Ok(ViewState {
            window: name_in("window", &self.window)?.map(|window| (window.to_owned(), rect)),
            effects: Default::default(),
            name: name.into(),
            settings: self.settings(scene_background)?,
            aim,
            pivot: self.look_at.map(|target| target.wide().into()),
            projection: projection(
                [self.fov, self.ortho_height, self.aspect, self.near, self.far],
                self.shift,
            )?,
            parent: self.parent.clone(),
            target: self.target.clone().map(|target| (target, self.origin.map_or([0; 2], |origin| origin.0))),
            stamp: self.stamp.unwrap_or(false),
            style,
            names_dimension: self.dimension.is_some(),
        })
    }
}
