//! Turns posed models into one view's draws, and puts the blended triangles in order.

use std::sync::Arc;

use glam::{DAffine3, DMat4, Vec3};

use super::residency::PartHandles;
use super::{
    Backdrop, Draw, DrawRecord, FrameData, Geometry, ImageId, Run, ScenePass, Source, Span, Transparency,
    ViewRecord, strokes,
};
use crate::model::rig::{Part, Sample, normal_matrix};
use crate::model::{Layer, Lighting, Topology};
use crate::{Fog, FogModel, Rect, ViewMatrices};

/// An instance's pose for one frame. Each deformed part is uploaded once, when a view first draws it.
#[derive(Debug)]
pub(crate) struct Posed {
    pub sample: Arc<Sample>,
    streamed: Vec<(usize, Span)>,
}

impl Posed {
    pub fn new(sample: Arc<Sample>) -> Self {
        Self { sample, streamed: Vec::new() }
    }

    fn stream(&mut self, part: usize, data: &mut FrameData) -> Option<Span> {
        let vertices = self.sample.parts[part].deformed.as_ref()?;
        let position =
            self.streamed.binary_search_by_key(&part, |entry| entry.0).unwrap_or_else(|position| {
                self.streamed.insert(position, (part, data.push(vertices)));
                position
            });
        Some(self.streamed[position].1)
    }
}

/// One part of one model, as a view is to draw it.
pub(crate) struct Item<'a> {
    pub model: &'a Arc<str>,
    pub instance: u32,
    pub lighting: Lighting,
    pub index: usize,
    pub part: &'a Part,
    pub handles: PartHandles,
    pub world_from_object: DAffine3,
    /// The picture of the view that its material shows.
    pub shown: Option<ImageId>,
}

struct Face {
    /// Along the view's Z axis, so the farthest is the least.
    z: f64,
    draw: usize,
    triangle: u32,
}

pub(crate) struct SceneBuilder {
    pass: ScenePass,
    faces: [Vec<Face>; 2],
    fog: Fog,
}

impl SceneBuilder {
    pub fn new(
        view: Arc<str>,
        (target, rect): (ImageId, Rect),
        backdrop: Backdrop,
        surfaces: Option<ImageId>,
        transparency: Transparency,
    ) -> Self {
        let (draws, layers, record_offset_bytes, fog) = Default::default();
        Self {
            pass: ScenePass {
                view,
                target,
                rect,
                backdrop,
                surfaces,
                draws,
                record_offset_bytes,
                fog,
                transparency,
                layers,
            },
            fog: Fog::default(),
            faces: Default::default(),
        }
    }

    pub fn fog(mut self, fog: Fog) -> Self {
        (self.fog, self.pass.fog) = (fog, fog.model);
        self
    }

    pub fn add(&mut self, camera: &ViewMatrices, item: &Item<'_>, posed: &mut Posed, data: &mut FrameData) {
        let Part { mesh, material, first_triangle, .. } = item.part;
        let sample = posed.sample.clone();
        let vertices = sample.parts[item.index].deformed.as_deref().unwrap_or(mesh.vertices());
        let mut view_from_object = camera.view_from(&item.world_from_object);
        let triangles = mesh.triangle_count() as u32;
        let stroked = mesh.topology != Topology::Triangles;

        let streamed = if stroked {
            let expanded =
                strokes::expand(mesh, vertices, view_from_object, camera.projection, self.pass.rect.size);
            view_from_object = DMat4::IDENTITY;
            self.add_faces(material.layer, triangles, view_from_object, |corner| expanded[corner].position);
            Some(data.push(&expanded))
        } else {
            let position = |corner: usize| vertices[mesh.indices()[corner] as usize].position;
            self.add_faces(material.layer, triangles, view_from_object, position);
            posed.stream(item.index, data)
        };

        let blended = material.layer != Layer::Diffuse;
        let normals = normal_matrix(item.world_from_object.matrix3);
        let record = DrawRecord {
            clip_from_object: (camera.projection * view_from_object).as_mat4().to_cols_array_2d(),
            normal_from_object: [0, 1, 2].map(|column| normals.col(column).extend(0.0).to_array()),
            color: material.color,
            emissive: material.emissive,
            alpha_cutoff: material.alpha_cutoff.unwrap_or(0.0),
            light_direction: item.lighting.direction().as_vec3().to_array(),
            ambient: item.lighting.ambient(),
            diffuse: item.lighting.diffuse(),
            instance: item.instance,
            first_triangle: *first_triangle,
            first_vertex_word: streamed.map_or(0, |span| span.offset_bytes / 4),
            view_from_object: [0, 1, 2].map(|row| view_from_object.row(row).as_vec4().to_array()),
        };
        self.pass.draws.push(Draw {
            model: item.model.clone(),
            geometry: Geometry { mesh: item.handles.mesh, vertices: streamed, triangles },
            record_offset_bytes: data.push(&[record]).offset_bytes,
            paint: item.shown.map(Source::View).or(item.handles.texture.map(Source::Texture)),
            emissive_texture: item.handles.emissive_texture,
            blended,
            masked: !blended && material.alpha_cutoff.is_some(),
            lit: !material.unlit && (mesh.has_normals || !stroked),
            double_sided: material.double_sided && !stroked,
            mirrored: !stroked && item.world_from_object.matrix3.determinant() < 0.0,
        });
    }

    fn add_faces(
        &mut self,
        layer: Layer,
        triangles: u32,
        view_from_object: DMat4,
        position: impl Fn(usize) -> [f32; 3],
    ) {
        let faces = match (layer, self.pass.transparency) {
            (Layer::Diffuse, _) => return,
            (Layer::Fluid, Transparency::Layers) => &mut self.faces[1],
            _ => &mut self.faces[0],
        };
        let (draw, z_row) = (self.pass.draws.len(), view_from_object.row(2));
        faces.extend((0..triangles).map(|triangle| {
            let [a, b, c] =
                [0, 1, 2].map(|corner| Vec3::from(position(3 * triangle as usize + corner)).as_dvec3());
            // Adding zero turns −0 into 0, so that the two tie.
            Face { z: z_row.dot(((a + b + c) / 3.0).extend(1.0)) + 0.0, draw, triangle }
        }));
    }

    pub fn finish(mut self, data: &mut FrameData) -> ScenePass {
        if self.fog.model != FogModel::None && !self.pass.draws.is_empty() {
            let ([r, g, b], [scale, offset]) = (self.fog.color, self.fog.ramp());
            let record = ViewRecord { fog_color: [r, g, b, 0.0], fog_ramp: [scale, offset, 0.0, 0.0] };
            self.pass.record_offset_bytes = Some(data.push(&[record]).offset_bytes);
        }
        for (mut faces, runs) in self.faces.into_iter().zip(&mut self.pass.layers) {
            // The sort is stable, so ties keep scene order.
            faces.sort_by(|a, b| a.z.total_cmp(&b.z));
            let mut offset_bytes =
                data.push(&faces.iter().map(|face| face.triangle).collect::<Vec<_>>()).offset_bytes;
            for run in faces.chunk_by(|a, b| a.draw == b.draw) {
                runs.push(Run {
                    draw: run[0].draw,
                    triangles: Span { offset_bytes, count: run.len() as u32 },
                });
                offset_bytes = offset_bytes.wrapping_add(4 * run.len() as u32);
            }
        }
        self.pass
    }
}
