//! The passes of a view's canvases.

use std::sync::Arc;

use glam::{DAffine2, DVec2};

use super::ViewRecorder;
use super::chain::{EffectSetup, PassChain, PendingPicture, Planned};
use crate::canvas::{Canvas, LightSource};
use crate::engine::models::shown_view;
use crate::ids::ViewId;
use crate::math::size::SizeExt;
use crate::model::Paint;
use crate::plan::{Backdrop, Effect, ImageFormat, ImageId, Lease, Quad, Source, Transparency};
use crate::{Rect, Size};

/// One view's canvases in one frame.
pub(super) struct Scene2d {
    /// By layer, each with its items.
    canvases: Vec<(Arc<Canvas>, Vec<Quad>)>,
    /// The size that canvas positions are counted in.
    extent: Size,
    /// The size that they are drawn at.
    size: Size,
}

fn row(numbers: [f64; 4]) -> [u32; 4] {
    numbers.map(|number| (number as f32).to_bits())
}

impl ViewRecorder<'_> {
    /// Makes the items' textures resident, and finds the pictures that they show.
    pub(super) fn scene_2d(&mut self, id: ViewId, size: Size) -> Scene2d {
        let (mut lease, mut canvases) = (Lease::default(), Vec::new());
        for canvas in self.views[id].drawn_canvases().to_vec() {
            let quads = canvas.items.iter().map(|item| {
                let transform = DAffine2::from_translation(canvas.offset) * item.transform;
                let paint = item.paint.as_ref().and_then(|paint| match paint {
                    Paint::Texture(texture) => {
                        Some(Source::Texture(lease.hold_texture(texture, self.recorder)))
                    }
                    _ => {
                        let (image, size) = self.views.shown_image(&shown_view(paint)?, self.recorder);
                        Some(Source::View(image, Quad::filter_for(transform, size)))
                    }
                });
                Quad { name: canvas.name.clone(), transform, color: item.color, paint, across: [0.0, 1.0] }
            });
            canvases.push((canvas.clone(), quads.collect()));
        }
        std::mem::replace(&mut self.views[id].canvas_textures, lease).give_back(self.recorder);
        Scene2d { canvases, extent: self.views[id].settings.size, size }
    }
}

impl Scene2d {
    /// Draws the canvases whose layer is wanted over the picture. Unlit neighbours share a pass.
    pub fn draw(
        &self,
        chain: &mut PassChain<'_>,
        mut picture: PendingPicture,
        wanted: impl Fn(i32) -> bool,
    ) -> Planned<PendingPicture> {
        let chosen: Vec<_> = self
            .canvases
            .iter()
            .zip(0..)
            .filter(|((canvas, quads), _)| wanted(canvas.layer) && !quads.is_empty())
            .collect();
        for group in chosen.chunk_by(|((a, _), _), ((b, _), _)| !self.is_lit(a) && !self.is_lit(b)) {
            let ((first, _), index) = group[0];
            let (backdrop, behind) = match self.is_lit(first) {
                true => (Backdrop::Color([0.0; 4]), Some(chain.settle(picture, self.size)?)),
                false => (chain.backdrop(picture, self.size)?, None),
            };
            let mut builder =
                chain.begin_scene(chain.step("canvas", index), self.size, backdrop, Transparency::Sorted);
            group
                .iter()
                .flat_map(|((_, quads), _)| quads)
                .for_each(|quad| builder.add_quad(quad, self.extent, chain.data));
            picture = PendingPicture::Scene(chain.end_scene(builder));
            if let Some(behind) = behind {
                let (inputs, lights) = ([chain.settle(picture, self.size)?, behind], self.lights_on(first));
                let ([r, g, b], rows) = (first.ambient, &[lights.as_flattened(), &self.edges()].concat());
                let effect_setup = self.effect_setup(Effect::Light, [r, g, b, lights.len() as f32], rows);
                picture =
                    chain.effect(chain.step("canvas light", index), effect_setup, &inputs, self.size)?;
            }
        }
        Ok(picture)
    }

    pub fn distance_field(&self, chain: &mut PassChain<'_>) -> Planned<ImageId> {
        let (name, edges) = ("distance field", self.edges());
        let field = chain.effect(
            chain.step(name, 0),
            self.effect_setup(Effect::DistanceField, [0.0; 4], &edges),
            &[],
            self.size,
        )?;
        let buffer = chain.buffer(name, 0, self.size, ImageFormat::Floats);
        let image = chain.image(buffer, self.size)?;
        chain.draw_into(field, image, Rect::whole(self.size)).map(|()| image)
    }

    fn effect_setup<'a>(
        &self,
        effect: Effect,
        first_values: [f32; 4],
        rows: &'a [[u32; 4]],
    ) -> EffectSetup<'a> {
        let [across, down] = (self.extent.as_dvec2() / self.size.as_dvec2()).as_vec2().into();
        EffectSetup { effect, values: [first_values, [across, down, 0.0, 0.0], [0.0; 4]], rows }
    }

    fn is_lit(&self, canvas: &Canvas) -> bool {
        canvas.ambient != [1.0; 3] || !self.lights_on(canvas).is_empty()
    }

    fn lights_on(&self, lit: &Canvas) -> Vec<[[u32; 4]; 2]> {
        let lights = self
            .canvases
            .iter()
            .flat_map(|(canvas, _)| canvas.lights.iter().map(|light| (canvas.offset, light)));
        let rows = lights.filter(|(_, light)| light.layers.contains(&lit.layer)).map(|(offset, light)| {
            let (DVec2 { x, y }, radius) = match light.source {
                LightSource::Point(position, radius) => (position + offset, radius),
                LightSource::Directional(towards) => (towards, 0.0),
            };
            let [r, g, b] = light.color.map(f64::from);
            [row([x, y, radius, 0.0]), row([r, g, b, light.shadows.into()])]
        });
        rows.collect()
    }

    fn edges(&self) -> Vec<[u32; 4]> {
        self.canvases
            .iter()
            .flat_map(|(canvas, _)| canvas.edges())
            .map(|[a, b]| row([a.x, a.y, b.x, b.y]))
            .collect()
    }
}
