//! A plan's scene pass as a render pass, with its handles looked up and its ranges checked.

use std::sync::Arc;

use viewproof_core::ViewMatrices;
use viewproof_core::backend::{BackendError, Surface};
use viewproof_core::glam::DMat4;
use viewproof_core::model::Topology;
use viewproof_core::plan::{
    Backdrop, BlendedRun, Draw, ImageId, ScenePass, Source, Transparency, ViewRecord,
};

use super::{Background, RenderPass, Store};
use crate::raster::{TriangleRun, Volume};
use crate::scene::image::Input;
use crate::scene::shading::builtin::{BuiltIn, PassUniforms, Varies, elements};

pub(crate) type ScenePrograms<'a> = RenderPass<'a, BuiltIn<'a>>;

impl<'a> ScenePrograms<'a> {
    /// `image` looks up the pass's inputs.
    pub fn new(
        pass: &'a ScenePass,
        data: &'a [u32],
        store: &'a Store,
        image: impl Fn(ImageId) -> Result<Input<'a>, BackendError>,
    ) -> Result<Self, BackendError> {
        let record: ViewRecord = pass.record_offset_bytes.map_or(Ok(ViewRecord::default()), |offset| {
            elements(data, offset, 1).map(|records| records[0])
        })?;
        let maps = pass.shadow_maps.iter().take(record.cascade_ends.len()).map(|map| image(*map));
        let uniforms =
            Arc::new(PassUniforms { record, fog: pass.fog, shadow_maps: maps.collect::<Result<_, _>>()? });
        let draws = pass.draws.iter().map(|draw| resolve(draw, &uniforms, data, store, &image));
        let draws = draws.collect::<Result<_, _>>()?;
        let opaque = (0..).zip(&pass.draws).filter(|(_, draw)| !draw.blended);
        let opaque = opaque.map(|(index, draw)| TriangleRun::whole(index, draw.geometry.triangles)).collect();
        let [alpha, fluid] = pass
            .layers
            .each_ref()
            .map(|runs| runs.iter().map(|run| segment_of(run, &pass.draws, data)).collect::<Result<_, _>>());
        let background = match pass.backdrop {
            Backdrop::Color(color) => Background::Color(color),
            Backdrop::Image(id) if image(id)?.size == pass.rect.size => {
                Background::Image(image(id)?.colors()?.map(|end| &end.color.pixels[..]))
            }
            _ => return Err(BackendError::refused("the backdrop does not fit the view")),
        };
        Ok(Self {
            volume: Volume::new(pass.rect.size, [0.0; 2]),
            background,
            draws,
            layers: [opaque, alpha?, fluid?],
            layers_write_depth: pass.transparency == Transparency::Layers,
            multisampled: pass.multisampled,
        })
    }

    /// Drops the shortcuts for attributes that do not vary, so that the plain rasterizer checks them.
    pub fn interpolate_everything(&mut self) {
        for draw in &mut self.draws {
            draw.varies = Varies::ALL;
        }
    }

    /// Makes every attribute available, for a shading function of the user's.
    pub fn expose_attributes(&mut self, camera: Option<ViewMatrices>) {
        let world_from_view = camera
            .filter(|camera| camera.view.determinant() != 0.0)
            .map_or(DMat4::IDENTITY, |ViewMatrices { eye, view, .. }| {
                DMat4::from_translation(eye) * view.inverse()
            });
        let world_from_view = Arc::new(world_from_view);
        self.interpolate_everything();
        for draw in &mut self.draws {
            draw.world_from_view = Some(world_from_view.clone());
        }
    }

    /// Leaves out one model's triangles.
    pub fn remove_instance(&mut self, instance: u32) {
        let kept = |segment: &TriangleRun<'_>| self.draws[segment.draw as usize].record.instance != instance;
        for segments in &mut self.layers {
            segments.retain(kept);
        }
    }

    /// What a surface is part of: a triangle by its number in its model, or a line or a point by that in its mesh.
    pub fn primitive(&self, Surface { instance, triangle, .. }: Surface) -> Option<(Topology, u32)> {
        let number = |draw: &BuiltIn<'_>| triangle.wrapping_sub(draw.record.first_triangle);
        let holds = |draw: &&BuiltIn<'_>| {
            draw.record.instance == instance && number(draw) < draw.plan.geometry.triangles
        };
        let draw = self.draws.iter().find(holds)?;
        Some((
            draw.plan.topology,
            if draw.plan.topology == Topology::Triangles { triangle } else { number(draw) / 2 },
        ))
    }
}

fn segment_of<'a>(
    run: &BlendedRun,
    draws: &[Draw],
    data: &'a [u32],
) -> Result<TriangleRun<'a>, BackendError> {
    let listed: &[u32] = elements(data, run.triangles.offset_bytes, run.triangles.count)?;
    let available = draws.get(run.draw).map_or(0, |draw| draw.geometry.triangles);
    if listed.iter().any(|&number| number >= available) {
        return Err(BackendError::refused("a run lists a triangle that its draw lacks"));
    }
    Ok(TriangleRun::listing(run.draw as u32, listed))
}

fn resolve<'a>(
    plan: &'a Draw,
    pass: &Arc<PassUniforms<'a>>,
    data: &'a [u32],
    store: &'a Store,
    image: &impl Fn(ImageId) -> Result<Input<'a>, BackendError>,
) -> Result<BuiltIn<'a>, BackendError> {
    let mesh = plan.geometry.mesh.map(|id| store.meshes.get(id)).transpose()?;
    let indices = mesh.map(|stored| stored.mesh.indices().as_chunks().0);
    let resident = mesh.map_or(&[][..], |stored| stored.mesh.vertices());
    let mut varies = mesh.map_or(Varies::ALL, |stored| stored.varies);
    let vertices = match plan.geometry.vertices {
        Some(span) => {
            varies = Varies::ALL;
            elements(data, span.offset_bytes, span.count)?
        }
        None => resident,
    };
    if vertices.len() < resident.len()
        || plan.geometry.triangles as usize > indices.map_or(vertices.len() / 3, <[_]>::len)
    {
        return Err(BackendError::refused("a draw has too few vertices"));
    }
    varies.normal &= plan.lit;
    let [base_color_texture, brightest_base_color] = match plan.paint {
        None => [None; 2],
        Some(Source::Texture(id)) => [Some(store.textures.get(id)?), None],
        Some(Source::View(id, filter)) => {
            let [low, high] = image(id)?.colors()?;
            [Some(low.texels(filter)), (!std::ptr::eq(low, high)).then(|| high.texels(filter))]
        }
        Some(other) => {
            return Err(BackendError::refused(format_args!("the reference cannot sample {other:?}")));
        }
    };
    Ok(BuiltIn {
        plan,
        record: elements(data, plan.record_offset_bytes, 1)?[0],
        pass: pass.clone(),
        vertices,
        indices,
        base_color_texture,
        brightest_base_color,
        is_premultiplied: matches!(plan.paint, Some(Source::View(..))),
        emissive_texture: plan.emissive_texture.map(|id| store.textures.get(id)).transpose()?,
        varies,
        world_from_view: None,
    })
}
