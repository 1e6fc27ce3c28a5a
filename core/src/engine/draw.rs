//! One view's part of a frame: the gates, and then its passes.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::models::{MountKey, shown_view};
use super::{ClearMode, Engine, Host, InstanceId, ViewHook, ViewId};
use crate::output::ChannelOrder;
use crate::plan::scene_builder::{Item, Posed, SceneBuilder};
use crate::plan::{Backdrop, ImageFormat, ImageId, Omission, Pass, Reason};
use crate::scheduler::{Mode, Scheduler};
use crate::viewports::Read;
use crate::{Bounds, Fault, Fog, FogModel, Frustum, Rect, Size, ViewMatrices, srgb};

const RGBA: ImageFormat = ImageFormat::Color(ChannelOrder::Rgba);

/// A mount as every view of this frame sees it.
pub(super) struct Candidate {
    key: MountKey,
    pub instance: InstanceId,
    enabled: bool,
    world_from_model: DAffine3,
    center: DVec3,
    reach: Option<Bounds>,
    pub shows: Vec<Read<ViewId>>,
}

impl Candidate {
    pub fn is_for(&self, view: ViewId) -> bool {
        self.key.0.is_none_or(|owner| owner == view)
    }

    /// The first gate that stops it: the hard switch, policy, distance or the frustum.
    pub fn gate(&self, scheduler: &Scheduler<InstanceId>, eye: DVec3, frustum: &Frustum) -> Option<Reason> {
        let policy = scheduler.policy(&self.instance);
        if !self.enabled {
            Some(Reason::SwitchedOff)
        } else if policy.mode != Mode::Always && !scheduler.should_render(&self.instance) {
            Some(if policy.mode == Mode::Manual { Reason::NotVisible } else { Reason::NotMarked })
        } else if !policy.reaches(eye.distance(self.center)) {
            Some(Reason::TooFar)
        } else if !self.reach.is_some_and(|reach| frustum.may_see(reach)) {
            Some(Reason::OutOfView)
        } else {
            None
        }
    }
}

/// A view whose passes are in the plan.
pub(super) struct Recorded {
    pub id: ViewId,
    pub target: (ImageId, Rect),
    pub surfaces: Option<ImageId>,
    pub opaque: bool,
    /// The reads that could not be declared, because they hang on the host's marks.
    pub observed: Vec<Read<ViewId>>,
}

impl Engine {
    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let candidates = self.mounts.iter().map(|(key, context)| {
            let (mounted, appearance) = (context.geometry(), context.appearance());
            let world_from_model = appearance.transform.matrix();
            Candidate {
                key: key.clone(),
                instance: mounted.instance,
                enabled: appearance.enabled,
                world_from_model,
                center: world_from_model
                    .transform_point3(mounted.rig.bounds_at_rest.map_or(DVec3::ZERO, Bounds::center)),
                reach: self.instances[mounted.instance]
                    .reach
                    .map(|reach| reach.transformed(&world_from_model)),
                shows: mounted.shows.iter().filter_map(|read| self.resolve(read)).collect(),
            }
        });
        let mut candidates: Vec<_> = candidates.collect();
        // A view's own models come first and by name, so that ids and ties do not hang on when each arrived.
        candidates.sort_by_key(|candidate| {
            (candidate.key.0.is_none(), candidate.key.0.map(|_| candidate.key.1.clone()))
        });
        candidates
    }

    fn resolve(&self, read: &Read<Arc<str>>) -> Option<Read<ViewId>> {
        match read {
            Read::Current(name) => self.view_named(name).map(Read::Current),
            Read::Previous(name) => self.view_named(name).map(Read::Previous),
        }
    }

    pub(super) fn omit(&mut self, view: ViewId, model: Option<&Arc<str>>, reason: Reason) {
        let omission = Omission { view: self.views[view].name.clone(), model: model.cloned(), reason };
        self.mounts.services_mut().open.omissions.push(omission);
    }

    /// Records the view's passes. If the host's hook fails, it records nothing.
    pub(super) fn draw_view(
        &mut self,
        id: ViewId,
        candidates: &[Candidate],
        host: &mut dyn Host,
        seconds: f64,
    ) -> Result<Recorded, Fault> {
        let camera = self.views[id].extracted.matrices().copied();
        if let Some(matrices) = camera {
            let (view, scheduler, frustum) = (&self.views[id], &*self.scheduler, matrices.frustum());
            let (name, is_main, motion) = (&*view.name, view.is_main(), view.extracted.motion());
            scheduler.clear_marks();
            host.view(&ViewHook { id, name, is_main, frustum, matrices, motion, scheduler })?;
            scheduler.flip();
        }
        let (mut builder, mut recorded) = self.begin_pass(id);
        match camera {
            Some(camera) => self.add_models(&mut builder, &mut recorded, &camera, candidates, seconds),
            None => self.omit(id, None, Reason::NoCamera),
        }
        self.mounts.services_mut().open.passes.push(Pass::Scene(builder.finish(&mut self.frame_data)));
        self.views[id].pictures.drawn = Some(recorded.target);
        Ok(recorded)
    }

    fn begin_pass(&mut self, id: ViewId) -> (SceneBuilder, Recorded) {
        let (view, recorder) = (&mut self.views[id], self.mounts.services_mut());
        let (settings, pictures) = (view.settings, &mut view.pictures);
        let [r, g, b, _] = settings.background;
        let target = Fog::new(
            settings.fog,
            settings.render_distance,
            settings.fog_color.unwrap_or([r, g, b]),
            view.fluid,
        );
        let fog = *view.fog.insert(view.fog.unwrap_or(target).eased_towards(target));
        let (rect, mut background) = (settings.rect(), settings.premultiplied_background());
        if view.fluid.is_some() && fog.model != FogModel::None {
            background = [fog.color[0], fog.color[1], fog.color[2], 1.0];
        }
        let image = match settings.shared_target {
            Some((target, _)) => {
                let (size, image) = &mut self.targets[target];
                image.get(recorder, *size, RGBA, [0, 0, 0, 255])
            }
            None => pictures.target.get(recorder, rect.size, RGBA, srgb::encode(background)),
        };
        let backdrop = if settings.clear == ClearMode::Never {
            let copy = pictures.backdrop.get(recorder, rect.size, RGBA, [0; 4]);
            recorder.copy(image, rect, copy, false);
            Backdrop::Image(copy)
        } else {
            pictures.backdrop.release(recorder);
            Backdrop::Color(background)
        };
        if !settings.surfaces {
            pictures.surfaces.release(recorder);
        }
        let surfaces = settings
            .surfaces
            .then(|| pictures.surfaces.get(recorder, rect.size, ImageFormat::Surfaces, [0; 4]));
        let opaque = matches!(backdrop, Backdrop::Color([.., 1.0]));
        let builder =
            SceneBuilder::new(view.name.clone(), (image, rect), backdrop, surfaces, settings.transparency)
                .fog(fog);
        (builder, Recorded { id, target: (image, rect), surfaces, opaque, observed: Vec::new() })
    }

    fn add_models(
        &mut self,
        builder: &mut SceneBuilder,
        recorded: &mut Recorded,
        camera: &ViewMatrices,
        candidates: &[Candidate],
        seconds: f64,
    ) {
        let (frustum, view) = (camera.frustum(), recorded.id);
        for (number, candidate) in (1..).zip(candidates.iter().filter(|candidate| candidate.is_for(view))) {
            let stopped = candidate.gate(&self.scheduler, camera.eye, &frustum).or_else(|| {
                if !candidate.shows.is_empty()
                    && self.scheduler.policy(&candidate.instance).mode == Mode::HostRenderer
                {
                    recorded.observed.extend(&candidate.shows);
                }
                self.add_parts(builder, recorded.id, (camera, &frustum), (number, candidate), seconds).err()
            });
            if let Some(reason) = stopped {
                self.omit(recorded.id, Some(&candidate.key.1), reason);
            }
        }
    }

    fn add_parts(
        &mut self,
        builder: &mut SceneBuilder,
        view: ViewId,
        (camera, frustum): (&ViewMatrices, &Frustum),
        (number, candidate): (u32, &Candidate),
        seconds: f64,
    ) -> Result<(), Reason> {
        let Candidate { key, instance, world_from_model, .. } = candidate;
        let reads = self.mounts.get(key).map(|context| context.geometry().shows.clone()).unwrap_or_default();
        let shown: Vec<_> = reads.into_iter().map(|read| (self.shown_image(&read), read)).collect();
        let applied = self.mounts.apply(key).map_err(|error| Reason::Failed(Fault::new(error)))?;
        let (rig, settings, clip) =
            (&applied.geometry.rig, &self.views[view].settings, self.instances[*instance].clip);
        let posed = self
            .samples
            .get_or_sample(self.counters.frames, *instance, || Posed::new(rig.sample(clip, seconds)));
        let mut outcome = Err(Reason::OutOfView);
        for (index, (part, &handles)) in rig.parts.iter().zip(&applied.resources.parts).enumerate() {
            let world_from_object = *world_from_model * posed.sample.parts[index].matrix;
            let bounds = posed.sample.parts[index].bounds.transformed(&world_from_object);
            if settings.stages.contains(part.material.layer) && frustum.may_see(bounds) {
                let read = part.material.paint.as_ref().and_then(shown_view);
                let shown = shown.iter().find(|(_, of)| Some(of) == read.as_ref()).map(|(image, _)| *image);
                let lighting = applied.appearance.lighting;
                let item = Item {
                    model: &key.1,
                    instance: number,
                    lighting,
                    index,
                    part,
                    handles,
                    world_from_object,
                    shown,
                };
                builder.add(camera, &item, posed, &mut self.frame_data);
                outcome = Ok(());
            }
        }
        outcome
    }

    fn shown_image(&mut self, read: &Read<Arc<str>>) -> ImageId {
        let alive = |read: &Read<ViewId>| self.views[read.producer()].camera.is_alive();
        let Some(read) = self.resolve(read).filter(alive) else {
            return self.missing_view.get(
                self.mounts.services_mut(),
                Size::ONE_PIXEL,
                ImageFormat::Sampled,
                [0; 4],
            );
        };
        let view = &mut self.views[read.producer()];
        let shown = &mut view.pictures.shown;
        let picture = if matches!(read, Read::Current(_)) { shown.current } else { shown.at_frame_start };
        let clear_color = || srgb::encode(view.settings.premultiplied_background());
        picture.unwrap_or_else(|| shown.blank(self.mounts.services_mut(), clear_color()))
    }
}
