//! One view's part of a frame: its hook, what each eye sees, and the order of its passes.

use smallvec::SmallVec;

use super::chain::{Buffer, Chain, Picture, Planned};
use super::gates::{Candidate, Lookout};
use super::scene_2d::Scene2d;
use super::scene_3d::{Planes, Scene3d, Sights};
use super::targets::RGBA;
use super::{ClearMode, Engine, Host, TargetKind, ViewHook, ViewId};
use crate::buffers::{BufferConfig, Descriptor};
use crate::model::Filter;
use crate::plan::{CustomEffect, Effect, ImageId, Reason};
use crate::viewports::Read;
use crate::xr::EyeImages;
use crate::{Fault, Fog, FogModel, Outline, Pick, Rect, srgb};

/// A view whose passes are in the plan.
pub(super) struct Recorded {
    pub id: ViewId,
    pub target: (ImageId, Rect),
    /// The first eye's.
    pub planes: Planes,
    pub distance_field: Option<ImageId>,
    pub opaque: bool,
    /// The reads that could not be declared, because they hang on the host's marks.
    pub observed: Vec<Read<ViewId>>,
    /// What a headset lent to each eye.
    pub lent: SmallVec<[EyeImages<ImageId>; 2]>,
}

/// What all of a view's eyes share in one frame.
struct Setup {
    config: BufferConfig,
    fog: Fog,
    /// With none, the view draws over what its target holds.
    background: Option<[f32; 4]>,
    canvases: Scene2d,
}

impl Engine {
    /// Records the view's passes. If it fails, it records none.
    pub(super) fn draw_view(
        &mut self,
        id: ViewId,
        candidates: &[Candidate],
        host: &mut dyn Host,
        seconds: f64,
    ) -> Result<Recorded, Fault> {
        self.run_hook(id, host)?;
        let view = &self.views[id];
        let (config, eyes) =
            (view.settings.buffer_config(view.eye_count).map_err(Fault::new)?, view.eye_count);
        let lent = (0..eyes).map(|eye| self.borrow_targets(id, eye, config)).collect::<Result<_, _>>()?;
        let (setup, target) = self.set_up(id, config);
        let opaque = matches!(setup.background, Some([.., 1.0])) && self.views[id].pack.shader.is_none();
        let (planes, distance_field, observed) = Default::default();
        let mut recorded = Recorded { id, target, planes, distance_field, opaque, observed, lent };
        let passes_before = self.mounts.services().open.passes.len();
        for eye in 0..eyes {
            let sights = self.look(&mut recorded, eye, candidates, seconds);
            if let Err(error) = self.draw_eye(&mut recorded, eye, &setup, sights.as_ref()) {
                self.mounts.services_mut().open.passes.truncate(passes_before);
                return Err(Fault::new(error));
            }
            if let Some(Sights { mut items, .. }) = sights {
                items.clear();
                self.lists.items = items;
            }
        }
        let (view, recorder) = (&mut self.views[id], self.mounts.services_mut());
        view.pictures.drawn = Some(target);
        view.buffers.end_frame();
        view.buffers.take_retired().into_iter().for_each(|image| recorder.release(image));
        Ok(recorded)
    }

    fn run_hook(&self, id: ViewId, host: &mut dyn Host) -> Result<(), Fault> {
        let (view, scheduler) = (&self.views[id], &*self.scheduler);
        let eyes: &SmallVec<[_; 2]> = &view.eyes.iter().map(|eye| eye.aimed).collect();
        if let Some(&matrices) = view.cameras().next() {
            let (name, is_main, motion) = (&*view.name, view.is_main(), view.head.motion());
            scheduler.clear_marks();
            host.view(&ViewHook {
                id,
                name,
                is_main,
                frustum: matrices.frustum(),
                matrices,
                eyes,
                motion,
                scheduler,
            })?;
            scheduler.flip();
        }
        Ok(())
    }

    fn borrow_targets(
        &mut self,
        id: ViewId,
        eye: u32,
        config: BufferConfig,
    ) -> Result<EyeImages<ImageId>, Fault> {
        let view = &mut self.views[id];
        let (eye_size, offered) = (
            view.settings.eye_size(view.eye_count),
            view.xr.as_mut().map(|xr| xr.targets(eye)).unwrap_or_default(),
        );
        let mut borrow = |target: Option<_>, kind, name, needed| {
            let Some(target) = target else { return Ok::<_, Fault>(None) };
            let [found, needed] = [self.target_size(target, kind).map_err(Fault::new)?, needed]
                .map(|size| Descriptor { eye, ..Descriptor::new(size) });
            found.check(name, needed).map_err(Fault::new)?;
            Ok(Some(self.targets[target].image(self.mounts.services_mut())))
        };
        Ok(EyeImages {
            color: borrow(offered.color, TargetKind::Color, "headset's colour", eye_size)?,
            depth: borrow(offered.depth, TargetKind::Depth, "headset's depth", config.internal_size())?,
            velocity: borrow(
                offered.velocity,
                TargetKind::Velocity,
                "headset's velocity",
                config.internal_size(),
            )?,
        })
    }

    fn set_up(&mut self, id: ViewId, config: BufferConfig) -> (Setup, (ImageId, Rect)) {
        let (view, recorder) = (&mut self.views[id], self.mounts.services_mut());
        let (settings, [r, g, b, _]) = (view.settings, view.settings.background);
        let model = view.pack.fog.unwrap_or(settings.fog);
        let settled =
            Fog::new(model, settings.render_distance, settings.fog_color.unwrap_or([r, g, b]), view.fluid);
        let fog = *view.fog.insert(view.fog.unwrap_or(settled).eased_towards(settled));
        let mut background = settings.premultiplied_background();
        if view.fluid.is_some() && fog.model != FogModel::None {
            background = [fog.color[0], fog.color[1], fog.color[2], 1.0];
        }
        let image = match settings.shared_target {
            Some((target, _)) => self.targets[target].image(recorder),
            None => view.pictures.target.get(recorder, settings.size, RGBA, srgb::encode(background)),
        };
        if settings.draw_2d && view.eye_count > 1 && !view.canvases.is_empty() {
            self.omit(id, None, Reason::SeveralEyes);
        }
        let background = (settings.clear != ClearMode::Never).then_some(background);
        (
            Setup { config, fog, background, canvases: self.scene_2d(id, config.size()) },
            (image, settings.rect()),
        )
    }

    /// What an eye sees, if it draws 3D. The first eye also picks, and says what it left out.
    fn look(
        &mut self,
        recorded: &mut Recorded,
        eye: u32,
        candidates: &[Candidate],
        seconds: f64,
    ) -> Option<Sights> {
        let (id, view) = (recorded.id, &mut self.views[recorded.id]);
        let (settings, aimed, eye_size) =
            (view.settings, view.eyes[eye as usize].aimed, view.settings.eye_size(view.eye_count));
        view.picked.take_if(|_| eye == 0);
        let Some((&camera, &scalars)) = aimed.matrices().zip(aimed.scalars()).filter(|_| settings.draw_3d)
        else {
            if settings.draw_3d && eye == 0 {
                self.omit(id, None, Reason::NoCamera);
            }
            return None;
        };
        let lookout = Lookout {
            view: id,
            eye: camera.eye,
            frustum: camera.frustum(),
            candidates,
            seconds,
            casts: false,
            explains: eye == 0,
        };
        let gathered = self.gather(&lookout);
        recorded.observed.extend(gathered.observed);
        if eye == 0 {
            self.views[id].picked =
                settings.pick.and_then(|pixel| scalars.ray(pixel.into(), eye_size).pick(&gathered.items));
        }
        let view = &self.views[id];
        let picked = view
            .picked
            .as_ref()
            .zip(settings.pick_outline)
            .map(|(Pick { bounds, .. }, color)| Outline::around(*bounds, color));
        let outlines = view.outlines.iter().cloned().chain(picked).collect();
        let cascades = view.pack.shadows.map_or(Vec::new(), |shadows| shadows.fit(&scalars));
        let casters = |cascade: crate::Cascade| {
            (
                cascade,
                self.gather(&Lookout {
                    frustum: cascade.matrices.frustum(),
                    casts: true,
                    explains: false,
                    ..lookout
                })
                .items,
            )
        };
        let cascades = cascades.into_iter().map(casters).collect();
        Some(Sights { scalars, camera, items: gathered.items, cascades, outlines, models: gathered.models })
    }

    fn draw_eye(
        &mut self,
        recorded: &mut Recorded,
        eye: u32,
        setup: &Setup,
        sights: Option<&Sights>,
    ) -> Planned<()> {
        let (view, recorder) = (&mut self.views[recorded.id], self.mounts.services_mut());
        let custom = view.pack.shader.clone().map(|source| {
            let values = source.variants().map(|(index, name)| (index, view.pack.value(name))).collect();
            let program = *view.program.get_or_insert_with(|| recorder.create_program());
            (Effect::Custom(CustomEffect { program, source, values }), view.clock.unwrap_or(0.0) as f32)
        });
        let chain = &mut Chain {
            view: view.name.clone(),
            eye,
            recorder,
            data: &mut self.frame_data,
            buffers: &mut view.buffers,
        };
        let (settings, memory, lent) =
            (&view.settings, &mut view.eyes[eye as usize], recorded.lent[eye as usize]);
        let (target, rect, size) =
            (recorded.target.0, recorded.target.1.column(eye, view.eye_count), setup.config.size());

        let base = match setup.background {
            Some(color) => Picture::Flat(color),
            None => held_by(chain, target, rect)?,
        };
        // What the target held stays at full size, under the enlarged picture.
        let (mut picture, under) = match base {
            Picture::Drawn(_) if size != rect.size => (Picture::Flat([0.0; 4]), Some(base)),
            _ => (base, None),
        };
        let is_behind = |layer| settings.canvas_background.is_some_and(|last| layer <= last);
        picture = setup.canvases.draw(chain, picture, is_behind)?;
        if let Some(sights) = sights {
            let internal_size = setup.config.internal_size();
            let scene =
                Scene3d { sights, settings, pack: &view.pack, fog: setup.fog, internal_size, custom, lent };
            let (drawn, planes) = scene.draw(chain, memory, picture, size)?;
            (picture, recorded.planes) = (drawn, if eye == 0 { planes } else { recorded.planes });
            memory.drawn = memory.aimed;
        } else {
            *memory = Default::default();
        }
        picture = setup.canvases.draw(chain, picture, |layer| !is_behind(layer))?;
        if settings.distance_field && settings.draw_2d && view.eye_count == 1 {
            recorded.distance_field = Some(setup.canvases.distance_field(chain)?);
        }
        if size != rect.size {
            picture = chain.place(("enlargement", Filter::Nearest), (picture, size), under, rect.size)?;
        }
        if let Some(color) = lent.color {
            chain.draw_into(picture, color, Rect::whole(rect.size))?;
            picture = chain.place(
                ("eye", Filter::Nearest),
                (Picture::Drawn(Buffer::Lent(color)), rect.size),
                None,
                rect.size,
            )?;
        }
        chain.draw_into(picture, target, rect)
    }
}

/// A copy of what a target holds, since no pass may read the image that it writes.
fn held_by(chain: &mut Chain<'_>, target: ImageId, rect: Rect) -> Planned<Picture> {
    let copy = chain.buffer("backdrop", 0, rect.size, RGBA);
    let image = chain.image(copy, rect.size)?;
    chain.recorder.copy(target, rect, image, false);
    Ok(Picture::Drawn(copy))
}
