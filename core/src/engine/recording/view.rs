//! One view's part of a frame: what each eye sees, and the order of its passes.

use super::ViewRecorder;
use super::chain::{PassChain, PassImage, PendingPicture, Planned};
use super::frame::Recorded;
use super::gates::{CullQuery, Purpose};
use super::scene_2d::Scene2d;
use super::scene_3d::{Planes, Scene3d, VisibleSet};
use crate::buffers::{BufferConfig, Descriptor};
use crate::engine::outputs::ViewPicture;
use crate::engine::pictures::RGBA;
use crate::engine::view::View;
use crate::engine::{ClearMode, TargetKind};
use crate::ids::ViewId;
use crate::model::Filter;
use crate::plan::{Alpha, CustomEffect, Effect, ImageId, PlannedView, Reason};
use crate::view::xr::EyeImages;
use crate::{Fault, Fog, FogModel, Outline, Pick, Rect, srgb};

/// What all of a view's eyes share in one frame.
struct Setup {
    config: BufferConfig,
    fog: Fog,
    /// With none, the view draws over what its target holds.
    background: Option<[f32; 4]>,
    canvases: Scene2d,
}

impl ViewRecorder<'_> {
    /// Records the view's passes. If it fails, it records none.
    pub fn draw_view(&mut self, id: ViewId) -> Result<Recorded, Fault> {
        let view = &self.views[id];
        let config = view.settings.buffer_config(view.eye_count).map_err(Fault::new)?;
        let eyes = view.eye_count;
        let lent = (0..eyes).map(|eye| self.borrow_targets(id, eye, config)).collect::<Result<_, _>>()?;
        let (setup, target) = self.set_up(id, config);
        let View { pack, settings, .. } = &self.views[id];
        let is_opaque = matches!(setup.background, Some([.., 1.0])) && pack.shader.is_none();
        let picture = ViewPicture {
            target: target.0,
            rect: target.1,
            is_opaque,
            is_shared: settings.shared_target.is_some(),
        };
        let mut recorded = Recorded {
            id,
            picture,
            planes: Planes::default(),
            distance_field: None,
            observed: Vec::new(),
            lent,
            early_end: None,
        };
        let passes_before = self.recorder.open.passes.len();
        let views_before = self.recorder.open.views.len();
        for eye in 0..eyes {
            let visible = self.look(&mut recorded, eye);
            if let Err(error) = self.draw_eye(&mut recorded, eye, &setup, visible.as_ref()) {
                self.recorder.open.passes.truncate(passes_before);
                self.recorder.open.views.truncate(views_before);
                return Err(Fault::new(error));
            }
            if let Some(VisibleSet { mut items, .. }) = visible {
                items.clear();
                self.frame.spare_items = items;
            }
        }
        let view = &mut self.views[id];
        let recorder = &mut *self.recorder;
        view.pictures.drawn = Some(target);
        view.buffers.end_frame();
        for image in view.buffers.take_retired() {
            recorder.release(image);
        }
        Ok(recorded)
    }

    fn borrow_targets(
        &mut self,
        id: ViewId,
        eye: u32,
        config: BufferConfig,
    ) -> Result<EyeImages<ImageId>, Fault> {
        let view = &mut self.views[id];
        let eye_size = view.settings.eye_size(view.eye_count);
        let offered = view.xr.as_mut().map(|xr| xr.targets(eye)).unwrap_or_default();
        let mut borrow = |target: Option<_>, kind, name, needed| {
            let Some(target) = target else { return Ok::<_, Fault>(None) };
            let [found, needed] = [self.targets.size(target, kind).map_err(Fault::new)?, needed]
                .map(|size| Descriptor { eye, ..Descriptor::new(size) });
            found.check(name, needed).map_err(Fault::new)?;
            Ok(Some(self.targets.image(target, self.recorder)))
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
        let view = &mut self.views[id];
        let recorder = &mut *self.recorder;
        let settings = view.settings;
        let [r, g, b, _] = view.settings.background;
        let model = view.pack.fog.unwrap_or(settings.fog);
        let settled =
            Fog::new(model, settings.render_distance, settings.fog_color.unwrap_or([r, g, b]), view.fluid);
        let fog = *view.fog.insert(view.fog.unwrap_or(settled).eased_towards(settled));
        let mut background = settings.premultiplied_background();
        if view.fluid.is_some() && fog.model != FogModel::None {
            background = [fog.color[0], fog.color[1], fog.color[2], 1.0];
        }
        let image = match settings.shared_target {
            Some((target, _)) => self.targets.image(target, recorder),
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
    fn look(&mut self, recorded: &mut Recorded, eye: u32) -> Option<VisibleSet> {
        let id = recorded.id;
        let view = &mut self.views[recorded.id];
        let settings = view.settings;
        let aimed = view.eyes[eye as usize].aimed;
        let eye_size = view.settings.eye_size(view.eye_count);
        view.picked.take_if(|_| eye == 0);
        let Some((&camera, &scalars)) = aimed.matrices().zip(aimed.scalars()).filter(|_| settings.draw_3d)
        else {
            if settings.draw_3d && eye == 0 {
                self.omit(id, None, Reason::NoCamera);
            }
            return None;
        };
        let purpose = if eye == 0 { Purpose::FirstEye } else { Purpose::OtherEye };
        let query = CullQuery { view: id, eye: camera.eye, frustum: camera.frustum(), purpose };
        let gathered = self.gather(&query);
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
            let query =
                CullQuery { frustum: cascade.matrices.frustum(), purpose: Purpose::ShadowMap, ..query };
            (cascade, self.gather(&query).items)
        };
        let cascades = cascades.into_iter().map(casters).collect();
        Some(VisibleSet {
            scalars,
            camera,
            items: gathered.items,
            cascades,
            outlines,
            models: gathered.models,
        })
    }

    fn draw_eye(
        &mut self,
        recorded: &mut Recorded,
        eye: u32,
        setup: &Setup,
        visible: Option<&VisibleSet>,
    ) -> Planned<()> {
        let view = &mut self.views[recorded.id];
        let recorder = &mut *self.recorder;
        let custom = view.pack.shader.clone().map(|source| {
            let values = source.variants().map(|(index, name)| (index, view.pack.value(name))).collect();
            let program = *view.program.get_or_insert_with(|| recorder.create_program());
            (Effect::Custom(CustomEffect { program, source, values }), view.clock.unwrap_or(0.0) as f32)
        });
        let chain = &mut PassChain {
            view: view.name.clone(),
            eye,
            recorder,
            data: self.data,
            buffers: &mut view.buffers,
        };
        let settings = &view.settings;
        let memory = &mut view.eyes[eye as usize];
        let lent = recorded.lent[eye as usize];
        let target = recorded.picture.target;
        let rect = recorded.picture.rect.column(eye, view.eye_count);
        let size = setup.config.size();
        chain.recorder.open.views.push(PlannedView {
            name: view.name.clone(),
            eye,
            matrices: memory.aimed.matrices().copied(),
            scalars: memory.aimed.scalars().copied(),
            target,
            rect,
        });

        let base = match setup.background {
            Some(color) => PendingPicture::Flat(color),
            None => held_by(chain, target, rect)?,
        };
        // What the target held stays at full size, under the enlarged picture.
        let (mut picture, under) = match base {
            PendingPicture::Drawn(_) if size != rect.size => (PendingPicture::Flat([0.0; 4]), Some(base)),
            _ => (base, None),
        };
        let is_behind = |layer| settings.canvas_background.is_some_and(|last| layer <= last);
        picture = setup.canvases.draw(chain, picture, is_behind)?;
        if let Some(visible) = visible {
            let internal_size = setup.config.internal_size();
            let scene =
                Scene3d { visible, settings, pack: &view.pack, fog: setup.fog, internal_size, custom, lent };
            let (drawn, planes) = scene.draw(chain, memory, picture, size)?;
            picture = drawn;
            recorded.planes = if eye == 0 { planes } else { recorded.planes };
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
                (PendingPicture::Drawn(PassImage::Lent(color)), rect.size),
                None,
                rect.size,
            )?;
        }
        chain.draw_into(picture, target, rect)
    }
}

/// A copy of what a target holds, since no pass may read the image that it writes.
fn held_by(chain: &mut PassChain<'_>, target: ImageId, rect: Rect) -> Planned<PendingPicture> {
    let copy = chain.buffer("backdrop", 0, rect.size, RGBA);
    let image = chain.image(copy, rect.size)?;
    chain.recorder.copy(target, rect, image, Alpha::Keep);
    Ok(PendingPicture::Drawn(copy))
}
