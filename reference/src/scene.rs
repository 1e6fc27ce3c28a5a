//! A scene pass with its handles looked up and its ranges checked.

use std::sync::Arc;

use bytemuck::Pod;
use viewproof_core::backend::{BackendError, Surface};
use viewproof_core::glam::DMat4;
use viewproof_core::model::{Topology, Vertex};
use viewproof_core::plan::{
    Backdrop, Draw, DrawRecord, ImageId, ScenePass, Source, Transparency, ViewRecord,
};
use viewproof_core::{FogModel, Size, ViewMatrices};

use crate::clip::Volume;
use crate::images::Input;
use crate::setup::Triangle;
use crate::shade;
use crate::store::{Store, Varies};
use crate::sunlight::Sunlight;
use crate::texels::Texels;

pub(crate) struct DrawState<'a> {
    pub plan: &'a Draw,
    pub record: DrawRecord,
    pub vertices: &'a [Vertex],
    /// With none, the vertices are used in order.
    indices: Option<&'a [[u32; 3]]>,
    pub paint: Option<&'a Texels>,
    /// The greatest that the paint may hold, if that is a range and `paint` has its least.
    pub brightest_paint: Option<&'a Texels>,
    pub premultiplied_paint: bool,
    pub glow: Option<&'a Texels>,
    pub needs_normal: bool,
    pub needs_uvs: bool,
    /// Whether a user's shading may ask for the position.
    exposes_position: bool,
    pub fog: FogModel,
    pub fog_color: [f32; 4],
    pub fog_ramp: [f32; 4],
    pub sunlight: Option<Arc<Sunlight<'a>>>,
    /// As [`Volume::sample`].
    pub sample: [f32; 2],
    pub varies: Varies,
}

impl DrawState<'_> {
    #[inline(always)]
    pub fn corners(&self, triangle: u32) -> [u32; 3] {
        match self.indices {
            Some(indices) => indices[triangle as usize],
            None => [3 * triangle, 3 * triangle + 1, 3 * triangle + 2],
        }
    }

    /// Whether each triangle has one colour all over.
    #[inline(always)]
    pub fn is_flat(&self) -> bool {
        !(self.needs_uvs || self.varies.color || self.varies.normal || self.needs_position())
    }

    #[inline(always)]
    pub fn needs_position(&self) -> bool {
        self.fog != FogModel::None || self.sunlight.is_some() || self.exposes_position
    }
}

/// Some triangles of one draw, in drawing order.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub draw: u32,
    /// With none, the numbers count up from `first`.
    listed: Option<&'a [u32]>,
    first: u32,
    pub count: u32,
}

impl Segment<'_> {
    #[inline(always)]
    pub fn number(&self, position: u32) -> u32 {
        match self.listed {
            Some(listed) => listed[(self.first + position) as usize],
            None => self.first + position,
        }
    }

    pub fn split_at(self, count: u32) -> (Self, Self) {
        (Self { count, ..self }, Self { first: self.first + count, count: self.count - count, ..self })
    }
}

pub(crate) enum Behind<'a> {
    Color([f32; 4]),
    /// At least and at most.
    Image([&'a [[u8; 4]]; 2]),
}

pub(crate) struct Scene<'a> {
    pub size: Size,
    pub behind: Behind<'a>,
    pub draws: Vec<DrawState<'a>>,
    /// The diffuse, alpha and fluid layers.
    pub layers: [Vec<Segment<'a>>; 3],
    pub layers_write_depth: bool,
    pub multisampled: bool,
    /// The identity, until the attributes are exposed.
    pub world_from_view: DMat4,
    sample: [f32; 2],
}

/// Where a pass's pixels go.
pub(crate) struct Canvas<'a> {
    /// The target's rows that the view covers, whole.
    pub color: Option<&'a mut [[u8; 4]]>,
    pub stride: usize,
    pub left: usize,
    pub surfaces: Option<&'a mut [Surface]>,
}

pub(crate) fn elements<T: Pod>(data: &[u32], offset_bytes: u32, count: u32) -> Result<&[T], BackendError> {
    let words = data
        .get(offset_bytes as usize / 4..)
        .and_then(|rest| rest.get(..count as usize * size_of::<T>() / 4));
    words
        .map(bytemuck::cast_slice)
        .ok_or_else(|| BackendError::refused("a draw reads past the end of the frame data"))
}

impl<'a> Scene<'a> {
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
        let view = Arc::new(Sunlight { maps: maps.collect::<Result<_, _>>()?, record });
        let draws = pass.draws.iter().map(|draw| resolve((pass.fog, &view), draw, data, store, &image));
        let draws: Vec<_> = draws.collect::<Result<_, _>>()?;
        let opaque = (0..).zip(&pass.draws).filter(|(_, draw)| !draw.blended);
        let opaque = opaque.map(|(draw, plan)| Segment {
            draw,
            listed: None,
            first: 0,
            count: plan.geometry.triangles,
        });
        let mut layers = [opaque.collect(), Vec::new(), Vec::new()];
        for (segments, runs) in layers[1..].iter_mut().zip(&pass.layers) {
            for run in runs {
                let listed: &[u32] = elements(data, run.triangles.offset_bytes, run.triangles.count)?;
                let available = pass.draws.get(run.draw).map_or(0, |draw| draw.geometry.triangles);
                if listed.iter().any(|&number| number >= available) {
                    return Err(BackendError::refused("a run lists a triangle that its draw lacks"));
                }
                segments.push(Segment {
                    draw: run.draw as u32,
                    listed: Some(listed),
                    first: 0,
                    count: run.triangles.count,
                });
            }
        }
        let behind = match pass.backdrop {
            Backdrop::Color(color) => Behind::Color(color),
            Backdrop::Image(id) if image(id)?.size == pass.rect.size => {
                Behind::Image(image(id)?.colors()?.map(|end| &end.color.pixels[..]))
            }
            _ => return Err(BackendError::refused("the backdrop does not fit the view")),
        };
        Ok(Self {
            size: pass.rect.size,
            behind,
            draws,
            layers,
            layers_write_depth: pass.transparency == Transparency::Layers,
            multisampled: pass.multisampled,
            world_from_view: DMat4::IDENTITY,
            sample: [0.0; 2],
        })
    }

    pub fn set_sample(&mut self, sample: [f32; 2]) {
        self.sample = sample;
        self.draws.iter_mut().for_each(|draw| draw.sample = sample);
    }

    pub fn volume(&self, depth_margin: f32) -> Volume {
        Volume { size: self.size, depth_margin, sample: self.sample }
    }

    /// Drops the shortcuts for attributes that do not vary, so that the plain rasterizer checks them.
    pub fn interpolate_everything(&mut self) {
        self.draws.iter_mut().for_each(|draw| draw.varies = Varies::ALL);
    }

    /// Makes every attribute available, for a shading function of the user's.
    pub fn expose_attributes(&mut self, camera: Option<ViewMatrices>) {
        if let Some(ViewMatrices { eye, view, .. }) = camera.filter(|camera| camera.view.determinant() != 0.0)
        {
            self.world_from_view = DMat4::from_translation(eye) * view.inverse();
        }
        self.interpolate_everything();
        self.draws
            .iter_mut()
            .for_each(|draw| [draw.needs_normal, draw.needs_uvs, draw.exposes_position] = [true; 3]);
    }

    /// Leaves out one model's triangles.
    pub fn remove_instance(&mut self, instance: u32) {
        let kept = |segment: &Segment<'_>| self.draws[segment.draw as usize].record.instance != instance;
        self.layers.iter_mut().for_each(|segments| segments.retain(kept));
    }

    /// What shows at a pixel where nothing is drawn, at its least or for `end` 1 its most. Past the edge it repeats the last pixel.
    #[inline(always)]
    pub fn backdrop(&self, end: usize, x: usize, y: usize) -> [f32; 4] {
        match &self.behind {
            Behind::Color(color) => *color,
            Behind::Image(ends) => {
                shade::decode(ends[end][(y * self.size.width() as usize + x).min(ends[end].len() - 1)])
            }
        }
    }

    /// What a surface is part of: a triangle by its number in its model, or a line or a point by that in its mesh.
    pub fn primitive(&self, Surface { instance, triangle, .. }: Surface) -> Option<(Topology, u32)> {
        let number = |draw: &DrawState<'_>| triangle.wrapping_sub(draw.record.first_triangle);
        let holds = |draw: &&DrawState<'_>| {
            draw.record.instance == instance && number(draw) < draw.plan.geometry.triangles
        };
        let draw = self.draws.iter().find(holds)?;
        Some((
            draw.plan.topology,
            if draw.plan.topology == Topology::Triangles { triangle } else { number(draw) / 2 },
        ))
    }

    pub fn surface(&self, triangle: &Triangle<'_>, depth: f32) -> Surface {
        let record = &self.draws[triangle.draw as usize].record;
        Surface {
            instance: record.instance,
            triangle: record.first_triangle.wrapping_add(triangle.number),
            depth,
        }
    }
}

fn resolve<'a>(
    (fog, view): (FogModel, &Arc<Sunlight<'a>>),
    plan: &'a Draw,
    data: &'a [u32],
    store: &'a Store,
    image: &impl Fn(ImageId) -> Result<Input<'a>, BackendError>,
) -> Result<DrawState<'a>, BackendError> {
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
    let [paint, brightest_paint] = match plan.paint {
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
    let glow = plan.emissive_texture.map(|id| store.textures.get(id)).transpose()?;
    Ok(DrawState {
        plan,
        record: elements(data, plan.record_offset_bytes, 1)?[0],
        vertices,
        indices,
        paint,
        brightest_paint,
        premultiplied_paint: matches!(plan.paint, Some(Source::View(..))),
        glow,
        needs_normal: plan.lit,
        exposes_position: false,
        needs_uvs: paint.is_some() || glow.is_some(),
        fog,
        fog_color: view.record.fog_color,
        fog_ramp: view.record.fog_ramp,
        sunlight: (plan.lit && !view.maps.is_empty()).then(|| view.clone()),
        sample: [0.0; 2],
        varies,
    })
}
