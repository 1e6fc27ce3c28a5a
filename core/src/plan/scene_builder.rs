//! Turns posed models into one view's draws, and puts the blended triangles in order.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use glam::{DAffine3, DMat4, DVec3, Vec3};

use super::clip_scale::clip_scale;
use super::lease::PartHandles;
use super::spare::{Face, SpareLists};
use super::{
    Backdrop, BlendedRun, Draw, DrawRecord, FrameData, Geometry, ImageId, ScenePass, Source, Span, Step,
    Transparency, ViewRecord, strokes,
};
use crate::ids::InstanceId;
use crate::model::rig::{Part, PlacedPart, Rig, Sample, normal_matrix};
use crate::model::{Filter, Layer, Lighting, Topology, Vertex};
use crate::{Cascade, Fog, FogModel, Rect, Size, ViewMatrices};

/// An instance's pose for one frame. Each deformed part is uploaded once, when a view first draws it.
#[derive(Debug)]
pub(crate) struct Posed {
    pub sample: Arc<Sample>,
    streamed: RefCell<Vec<(usize, Span)>>,
}

impl Posed {
    pub fn new(sample: Arc<Sample>) -> Rc<Self> {
        Rc::new(Self { sample, streamed: RefCell::default() })
    }

    /// The same pose, for a frame whose data may not hold it yet.
    pub fn again(self: &Rc<Self>) -> Rc<Self> {
        self.streamed.borrow_mut().clear();
        self.clone()
    }

    fn stream(&self, part: usize, data: &mut FrameData) -> Option<Span> {
        let vertices = self.sample.parts[part].deformed.as_ref()?;
        let mut streamed = self.streamed.borrow_mut();
        let position = streamed.binary_search_by_key(&part, |entry| entry.0).unwrap_or_else(|position| {
            streamed.insert(position, (part, data.push(vertices)));
            position
        });
        Some(streamed[position].1)
    }
}

/// One part of one model, as a view is to draw it.
#[derive(Clone)]
pub(crate) struct DrawItem {
    pub model: Arc<str>,
    pub identity: InstanceId,
    /// For the id plane.
    pub instance: u32,
    pub lighting: Lighting,
    /// Whether the model is made of unit blocks.
    pub blocks: bool,
    pub rig: Arc<Rig>,
    pub posed: Rc<Posed>,
    /// Which of the rig's parts it is.
    pub index: usize,
    pub handles: PartHandles,
    pub world_from_object: DAffine3,
    /// The picture of the view that its material shows.
    pub shown: Option<ImageId>,
}

impl DrawItem {
    pub fn part(&self) -> &Part {
        &self.rig.parts[self.index]
    }

    pub fn placed(&self) -> &PlacedPart {
        &self.posed.sample.parts[self.index]
    }

    fn vertices(&self) -> &[Vertex] {
        self.placed().deformed.as_deref().unwrap_or(self.part().mesh.vertices())
    }

    /// In object space.
    pub fn corners(&self, triangle: usize) -> [DVec3; 3] {
        let indices = &self.part().mesh.indices()[3 * triangle..];
        [0, 1, 2].map(|corner| Vec3::from(self.vertices()[indices[corner] as usize].position).as_dvec3())
    }
}

pub(crate) struct SceneBuilder {
    pub pass: ScenePass,
    /// Whether the opaque draws that are added from now on only hide what is behind them.
    pub holdout: bool,
    pub with_light: bool,
    pub with_textures: bool,
    /// Draws that are no model's are numbered on from this.
    pub last_instance: u32,
    faces: [Vec<Face>; 2],
    record: ViewRecord,
}

impl SceneBuilder {
    /// A pass with no target yet.
    pub fn new(
        step: Step,
        size: Size,
        backdrop: Backdrop,
        transparency: Transparency,
        spare: &mut SpareLists,
    ) -> Self {
        let (draws, layers) = spare.of_passes.pop_front().unwrap_or_default();
        let rect = Rect::whole(size);
        Self {
            pass: ScenePass {
                step,
                target: Default::default(),
                rect,
                backdrop,
                surfaces: Default::default(),
                draws,
                record_offset_bytes: Default::default(),
                fog: Default::default(),
                shadow_maps: Default::default(),
                multisampled: Default::default(),
                transparency,
                layers,
                camera: None,
            },
            holdout: false,
            with_light: true,
            with_textures: true,
            last_instance: 0,
            faces: std::mem::take(&mut spare.faces),
            record: ViewRecord::default(),
        }
    }

    pub fn set_fog(&mut self, fog: Fog) {
        let [r, g, b] = fog.color;
        let [scale, offset] = fog.ramp();
        self.pass.fog = fog.model;
        self.record.fog_color = [r, g, b, 0.0];
        self.record.fog_ramp = [scale, offset, 0.0, 0.0];
    }

    /// Adds the next cascade outwards.
    pub fn add_shadow_map(&mut self, camera: &ViewMatrices, cascade: &Cascade, map: ImageId) {
        let index = self.pass.shadow_maps.len();
        let matrix = cascade.map_from(camera).as_mat4();
        self.record.cascade_ends[index..].fill(cascade.farthest as f32);
        self.record.texel_depths[index] = cascade.texel_depth as f32;
        self.record.map_from_view[index] = [0, 1, 2].map(|row| matrix.row(row).to_array());
        self.pass.shadow_maps.push(map);
    }

    pub fn add(&mut self, camera: &ViewMatrices, item: &DrawItem, data: &mut FrameData) {
        let Part { mesh, material, first_triangle, .. } = item.part();
        let vertices = item.vertices();
        let mut view_from_object = camera.view_from(&item.world_from_object);
        let triangles = mesh.triangle_count() as u32;
        let stroked = mesh.topology != Topology::Triangles;
        let blended = material.layer != Layer::Diffuse;
        // A growing list is held twice while it moves.
        let listed =
            2 * size_of::<Draw>() + usize::from(blended) * 2 * size_of::<Face>() * triangles as usize;
        if !data.has_room(listed + if stroked { strokes::bytes_for(mesh) } else { 0 }) {
            return;
        }
        let scale = clip_scale(&camera.projection, &view_from_object, item.placed().bounds);

        let streamed = if stroked {
            let expanded =
                strokes::expand(mesh, vertices, view_from_object, camera.projection, self.pass.rect.size);
            view_from_object = DMat4::IDENTITY;
            self.add_faces(material.layer, triangles, view_from_object, |corner| expanded[corner].position);
            Some(data.push(&expanded))
        } else {
            let position = |corner: usize| vertices[mesh.indices()[corner] as usize].position;
            self.add_faces(material.layer, triangles, view_from_object, position);
            item.posed.stream(item.index, data)
        };

        let normals = normal_matrix(item.world_from_object.matrix3);
        let record = DrawRecord {
            clip_from_object: (camera.projection * view_from_object * scale).as_mat4().to_cols_array_2d(),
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
        let shown = item.shown.map(|image| Source::View(image, Filter::Linear));
        self.last_instance = self.last_instance.max(item.instance);
        self.pass.draws.push(Draw {
            model: item.model.clone(),
            geometry: Geometry { mesh: item.handles.mesh, vertices: streamed, triangles },
            record_offset_bytes: data.push(&[record]).offset_bytes,
            paint: shown.or(item.handles.texture.map(Source::Texture)).filter(|_| self.with_textures),
            emissive_texture: item.handles.emissive_texture.filter(|_| self.with_textures),
            blended,
            masked: !blended && material.alpha_cutoff.is_some(),
            holdout: self.holdout && !blended,
            lit: self.with_light && !material.unlit && (mesh.has_normals || !stroked),
            double_sided: material.double_sided && !stroked,
            mirrored: !stroked && item.world_from_object.matrix3.determinant() < 0.0,
            topology: mesh.topology,
        });
    }

    pub(super) fn add_faces(
        &mut self,
        layer: Layer,
        triangles: u32,
        view_from_object: DMat4,
        position: impl Fn(usize) -> [f32; 3],
    ) {
        let [alpha, fluid] = &mut self.faces;
        let faces = match (layer, self.pass.transparency) {
            (Layer::Diffuse, _) => return,
            (Layer::Fluid, Transparency::Layers) => fluid,
            _ => alpha,
        };
        let draw = self.pass.draws.len();
        let z_row = view_from_object.row(2);
        faces.extend((0..triangles).map(|triangle| {
            let [a, b, c] =
                [0, 1, 2].map(|corner| Vec3::from(position(3 * triangle as usize + corner)).as_dvec3());
            // Adding zero turns −0 into 0, so that the two tie.
            Face { z: z_row.dot(((a + b + c) / 3.0).extend(1.0)) + 0.0, draw, triangle }
        }));
    }

    pub fn finish(mut self, data: &mut FrameData, spare: &mut SpareLists) -> ScenePass {
        let has_record = self.pass.fog != FogModel::None || !self.pass.shadow_maps.is_empty();
        if has_record && !self.pass.draws.is_empty() {
            self.pass.record_offset_bytes = Some(data.push(&[self.record]).offset_bytes);
        }
        for (faces, runs) in self.faces.iter_mut().zip(&mut self.pass.layers) {
            // Ties keep scene order.
            faces.sort_unstable_by(|a, b| {
                a.z.total_cmp(&b.z).then((a.draw, a.triangle).cmp(&(b.draw, b.triangle)))
            });
            spare.triangles.clear();
            spare.triangles.extend(faces.iter().map(|face| face.triangle));
            let mut offset_bytes = data.push(&spare.triangles).offset_bytes;
            for run in faces.chunk_by(|a, b| a.draw == b.draw) {
                runs.push(BlendedRun {
                    draw: run[0].draw,
                    triangles: Span { offset_bytes, count: run.len() as u32 },
                });
                offset_bytes = offset_bytes.wrapping_add(4 * run.len() as u32);
            }
            faces.clear();
        }
        spare.faces = self.faces;
        self.pass
    }
}
