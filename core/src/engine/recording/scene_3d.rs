//! The passes of one eye's 3D scene: shadows, layers, and the effects that follow them.

use super::chain::{EffectSetup, PassChain, PassImage, PendingPicture, Planned};
use crate::engine::ViewSettings;
use crate::engine::view::Eye;
use crate::model::{Filter, Layer};
use crate::plan::scene_builder::{DrawItem, SceneBuilder};
use crate::plan::{Backdrop, Effect, ImageFormat, ImageId, Pass, Step, Transparency};
use crate::shaders::ShaderPack;
use crate::view::xr::EyeImages;
use crate::{CameraScalars, Cascade, Fog, Outline, Rect, Size, ViewMatrices};

const CLEAR: Backdrop = Backdrop::Color([0.0; 4]);
/// A history's first frames weigh alike. After that, each new frame has this share.
const MIN_NEW_WEIGHT: f32 = 0.1;

/// What one eye sees in one frame.
pub(super) struct VisibleSet {
    pub scalars: CameraScalars,
    pub camera: ViewMatrices,
    pub items: Vec<DrawItem>,
    /// Each with what casts shadows in it.
    pub cascades: Vec<(Cascade, Vec<DrawItem>)>,
    pub outlines: Vec<Outline>,
    /// How many models the view has. The id plane numbers outlines and the crosshair after them.
    pub models: u32,
}

pub(super) struct Scene3d<'a> {
    pub visible: &'a VisibleSet,
    pub settings: &'a ViewSettings,
    pub pack: &'a ShaderPack,
    pub fog: Fog,
    pub internal_size: Size,
    /// The user's shader, with the view's clock.
    pub custom: Option<(Effect, f32)>,
    pub lent: EyeImages<ImageId>,
}

/// The planes that an eye drew beside its colour.
#[derive(Clone, Copy, Default)]
pub(in crate::engine) struct Planes {
    pub surfaces: Option<ImageId>,
    pub velocity: Option<ImageId>,
}

impl Scene3d<'_> {
    /// Draws the scene over `behind`, which is of `size`.
    pub fn draw(
        &self,
        chain: &mut PassChain<'_>,
        eye: &mut Eye,
        behind: PendingPicture,
        size: Size,
    ) -> Planned<(PendingPicture, Planes)> {
        let settings = self.settings;
        let internal = self.internal_size;
        let wants_velocity = self.is_temporal() || settings.velocity || self.lent.velocity.is_some();
        let has_effects = self.is_temporal() || self.pack.grade.is_some() || self.custom.is_some();
        // Effects must not touch what lies behind, and samples cannot start from an image.
        let (backdrop, behind) = match behind {
            PendingPicture::Flat(color) => (Backdrop::Color(color), None),
            _ if has_effects || internal != size || settings.msaa > 1 => (CLEAR, Some(behind)),
            _ => (chain.backdrop(behind, size)?, None),
        };
        let mut plane = |lent: Option<ImageId>, wanted: bool, name, format| {
            lent.map(PassImage::Lent).or_else(|| wanted.then(|| chain.buffer(name, 0, internal, format)))
        };
        let surfaces =
            plane(self.lent.depth, settings.surfaces || wants_velocity, "surfaces", ImageFormat::Surfaces);
        let velocity = plane(self.lent.velocity, wants_velocity, "velocity", ImageFormat::Floats);
        let [surfaces_image, velocity_image] =
            [surfaces, velocity].map(|plane| plane.map(|plane| chain.image(plane, internal)).transpose());
        let planes = Planes { surfaces: surfaces_image?, velocity: velocity_image? };

        let mut picture = self.draw_layers(chain, backdrop, planes.surfaces)?;
        if let Some((surfaces, velocity)) = surfaces.zip(velocity) {
            let color = chain.settle(picture, internal)?;
            self.draw_velocity(chain, eye, surfaces, velocity)?;
            picture = self.blend_over_time(chain, eye, color, velocity)?;
        } else {
            eye.motion = Default::default();
        }
        eye.blended_frames = if settings.taa { eye.blended_frames + 1 } else { 0 };
        picture = self.finish_colors(chain, picture)?;
        if behind.is_some() || internal != size {
            picture = chain.place(("scaling", Filter::Linear), (picture, internal), behind, size)?;
        }
        Ok((picture, planes))
    }

    fn is_temporal(&self) -> bool {
        self.settings.taa || self.settings.motion_blur.is_some()
    }

    fn builder(
        &self,
        chain: &mut PassChain<'_>,
        step: Step,
        camera: &ViewMatrices,
        size: Size,
        backdrop: Backdrop,
    ) -> SceneBuilder {
        let mut builder = chain.begin_scene(step, size, backdrop, self.settings.transparency);
        builder.pass.camera = Some(*camera);
        [builder.with_light, builder.with_textures] =
            ShaderPack::BUILT_IN_VARIANTS.map(|name| self.pack.value(name) == 0);
        builder.last_instance = self.visible.models;
        builder
    }

    fn draw_shadow_maps(&self, chain: &mut PassChain<'_>) -> Planned<Vec<ImageId>> {
        let draw = |((cascade, casters), index): (&(Cascade, Vec<DrawItem>), u32)| {
            let map = chain.buffer("shadow map", index, cascade.size, ImageFormat::Surfaces);
            let mut builder =
                self.builder(chain, chain.step("shadow map", index), &cascade.matrices, cascade.size, CLEAR);
            let map = *builder.pass.surfaces.insert(chain.image(map, cascade.size)?);
            builder.holdout = true;
            for item in casters {
                builder.add(&cascade.matrices, item, chain.data);
            }
            // A single face casts a shadow whichever side the sun is on.
            for draw in &mut builder.pass.draws {
                draw.double_sided = true;
            }
            let pass = chain.end_scene(builder);
            chain.recorder.open.passes.push(Pass::Scene(pass));
            Ok(map)
        };
        self.visible.cascades.iter().zip(0..).map(draw).collect()
    }

    fn draw_layers(
        &self,
        chain: &mut PassChain<'_>,
        backdrop: Backdrop,
        surfaces: Option<ImageId>,
    ) -> Planned<PendingPicture> {
        let VisibleSet { camera, items, cascades, .. } = self.visible;
        let size = self.internal_size;
        let maps = self.draw_shadow_maps(chain)?;
        // With `only`, the other blended layer is left out, and for a blended layer opaque things are holdouts.
        let pass = |chain: &mut PassChain<'_>, name, backdrop, only: Option<Layer>, surfaces| {
            let mut builder = self.builder(chain, chain.step(name, 0), camera, size, backdrop);
            builder.set_fog(self.fog);
            for ((cascade, _), map) in cascades.iter().zip(&maps) {
                builder.add_shadow_map(camera, cascade, *map);
            }
            builder.pass.surfaces = surfaces;
            builder.pass.multisampled = self.settings.msaa > 1;
            builder.holdout = only.is_some_and(|layer| layer != Layer::Diffuse);
            let wanted = |item: &&DrawItem| {
                only.is_none_or(|only| [Layer::Diffuse, only].contains(&item.part().material.layer))
            };
            for item in items.iter().filter(wanted) {
                builder.add(camera, item, chain.data);
            }
            if !self.is_temporal() {
                self.add_overlays(chain, &mut builder, camera);
            }
            chain.end_scene(builder)
        };
        let has = |layer| items.iter().any(|item| item.part().material.layer == layer);
        let has_two_layers =
            self.settings.transparency == Transparency::Layers && has(Layer::Alpha) && has(Layer::Fluid);
        if self.settings.msaa == 1 || !has_two_layers {
            return Ok(PendingPicture::Scene(pass(chain, Step::SCENE, backdrop, None, surfaces)));
        }

        // Samples cannot be read back on every driver, so each layer is resolved first, and ordered by its centre's depth.
        if surfaces.is_some() {
            let mut planes = pass(chain, "surfaces", CLEAR, None, surfaces);
            planes.multisampled = false;
            chain.recorder.open.passes.push(Pass::Scene(planes));
        }
        let depths = [0, 1].map(|layer| chain.buffer("layer depth", layer, size, ImageFormat::Surfaces));
        let mut inputs = Vec::new();
        for (name, backdrop, layer, depth) in [
            (Step::SCENE, backdrop, Layer::Diffuse, None),
            ("alpha layer", CLEAR, Layer::Alpha, Some(chain.image(depths[0], size)?)),
            ("fluid layer", CLEAR, Layer::Fluid, Some(chain.image(depths[1], size)?)),
        ] {
            let layer = PendingPicture::Scene(pass(chain, name, backdrop, Some(layer), depth));
            inputs.push(chain.settle(layer, size)?);
        }
        inputs.extend(depths);
        chain.effect(chain.step("composite", 0), EffectSetup::of(Effect::Composite, [0.0; 4]), &inputs, size)
    }

    fn add_overlays(&self, chain: &mut PassChain<'_>, builder: &mut SceneBuilder, camera: &ViewMatrices) {
        for outline in &self.visible.outlines {
            builder.add_outline(outline, (&self.visible.scalars, camera), chain.data);
        }
        if self.settings.crosshair {
            builder.add_crosshair(chain.data);
        }
    }

    fn draw_velocity(
        &self,
        chain: &mut PassChain<'_>,
        eye: &mut Eye,
        surfaces: PassImage,
        velocity: PassImage,
    ) -> Planned<()> {
        let VisibleSet { camera, items, .. } = self.visible;
        let size = self.internal_size;
        let rows =
            &eye.motion.advance(items, [eye.aimed.previous_matrices().unwrap_or(camera), camera], size);
        let effect_setup = EffectSetup { rows, ..EffectSetup::of(Effect::Velocity, [0.0; 4]) };
        let picture = chain.effect(chain.step("velocity", 0), effect_setup, &[surfaces], size)?;
        chain.draw_into(picture, chain.image(velocity, size)?, Rect::whole(size))
    }

    fn blend_over_time(
        &self,
        chain: &mut PassChain<'_>,
        eye: &Eye,
        color: PassImage,
        velocity: PassImage,
    ) -> Planned<PendingPicture> {
        let size = self.internal_size;
        let mut picture = PendingPicture::Drawn(color);
        let change = eye.aimed.jitter_change().as_vec2();
        if self.settings.taa {
            // The two buffers take turns.
            let [old, new] = [0, 1].map(|age| {
                chain.buffer("history", ((eye.blended_frames + age) % 2) as u32, size, ImageFormat::Floats)
            });
            let weight = 1.0 / (eye.blended_frames + 1) as f32;
            let effect_setup =
                EffectSetup::of(Effect::Taa, [change.x, change.y, weight.max(MIN_NEW_WEIGHT), 0.0]);
            let blended = chain.effect(chain.step("TAA", 0), effect_setup, &[color, old, velocity], size)?;
            chain.draw_into(blended, chain.image(new, size)?, Rect::whole(size))?;
            picture =
                chain.place(("resolve", Filter::Nearest), (PendingPicture::Drawn(new), size), None, size)?;
        }
        if let Some(shutter) = self.settings.motion_blur {
            let inputs = [chain.settle(picture, size)?, velocity];
            picture = chain.effect(
                chain.step("motion blur", 0),
                EffectSetup::of(Effect::MotionBlur, [change.x, change.y, shutter, 0.0]),
                &inputs,
                size,
            )?;
        }
        if self.is_temporal() && (self.settings.crosshair || !self.visible.outlines.is_empty()) {
            picture = self.overlay(chain, picture)?;
        }
        Ok(picture)
    }

    /// The scene's depth is drawn again with the plain matrix, since the jittered one would make the outlines tremble.
    fn overlay(&self, chain: &mut PassChain<'_>, picture: PendingPicture) -> Planned<PendingPicture> {
        let camera = self.visible.scalars.plain_matrices();
        let size = self.internal_size;
        let mut builder = self.builder(chain, chain.step("overlay", 0), &camera, size, CLEAR);
        builder.holdout = true;
        builder.pass.multisampled = self.settings.msaa > 1;
        let hides = |item: &&DrawItem| {
            item.part().material.layer == Layer::Diffuse && !self.visible.outlines.is_empty()
        };
        for item in self.visible.items.iter().filter(hides) {
            builder.add(&camera, item, chain.data);
        }
        builder.holdout = false;
        self.add_overlays(chain, &mut builder, &camera);
        let overlay = PendingPicture::Scene(chain.end_scene(builder));
        chain.place(("overlay blend", Filter::Nearest), (overlay, size), Some(picture), size)
    }

    fn finish_colors(
        &self,
        chain: &mut PassChain<'_>,
        mut picture: PendingPicture,
    ) -> Planned<PendingPicture> {
        let grade = self
            .pack
            .grade
            .map(|grade| ("grade", EffectSetup { effect: Effect::Grade, values: grade.rows(), rows: &[] }));
        let custom =
            self.custom.clone().map(|(effect, seconds)| ("shader", EffectSetup::of(effect, [seconds; 4])));
        for (name, effect_setup) in grade.into_iter().chain(custom) {
            let input = chain.settle(picture, self.internal_size)?;
            picture = chain.effect(chain.step(name, 0), effect_setup, &[input], self.internal_size)?;
        }
        Ok(picture)
    }
}
