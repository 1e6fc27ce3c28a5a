//! Draws that are no model's: canvas items, blits, outlines and the crosshair.

use std::sync::Arc;

use bytemuck::Zeroable;
use glam::{DAffine2, DMat4, DVec2, DVec3};

use super::clip_scale::clip_scale;
use super::scene_builder::SceneBuilder;
use super::{Draw, DrawRecord, FrameData, Geometry, Source, strokes};
use crate::math::size::SizeExt;
use crate::model::{Filter, Mesh, Topology, Vertex};
use crate::{CameraScalars, Outline, Size, ViewMatrices};

/// An outline is drawn this many pixels' worth nearer the eye, so that the faces that it borders do not hide it.
const OUTLINE_LIFT_PIXELS: f64 = 2.0;
/// Just behind the near plane.
const FLAT_DEPTH: f32 = 0.999;

/// A parallelogram on the screen.
#[derive(Clone, Debug)]
pub(crate) struct Quad {
    pub name: Arc<str>,
    /// From the unit square to pixels.
    pub transform: DAffine2,
    pub color: [f32; 4],
    pub paint: Option<Source>,
    /// The shares of the paint's width that its left and right edges show.
    pub across: [f32; 2],
}

impl Quad {
    /// A picture that lies on the pixels one to one needs no filter, and is then exact.
    pub fn filter_for(transform: DAffine2, picture: Size) -> Filter {
        let one_to_one = DAffine2::from_translation(transform.translation.round())
            * DAffine2::from_scale(picture.as_dvec2());
        if transform == one_to_one { Filter::Nearest } else { Filter::Linear }
    }

    fn vertices(&self) -> [Vertex; 6] {
        [[0, 0], [0, 1], [1, 1], [0, 0], [1, 1], [1, 0]].map(|[right, down]: [u8; 2]| {
            let position = self.transform.transform_point2(DVec2::new(right.into(), down.into())).as_vec2();
            Vertex {
                uv: [self.across[usize::from(right)], down.into()],
                ..Vertex::at(position.extend(FLAT_DEPTH).into())
            }
        })
    }
}

struct Flat<'a> {
    name: &'a Arc<str>,
    vertices: &'a [Vertex],
    clip_from_object: DMat4,
    color: [f32; 4],
    paint: Option<Source>,
    blended: bool,
    topology: Topology,
}

impl SceneBuilder {
    /// Blends a quad over what came before. `extent` is the size that its pixels are counted in.
    pub fn add_quad(&mut self, quad: &Quad, extent: Size, data: &mut FrameData) {
        let (vertices, clip_from_object) = (&quad.vertices(), extent.pixels_from_clip().inverse());
        let Quad { ref name, color, paint, .. } = *quad;
        self.add_faces(crate::model::Layer::Alpha, 2, DMat4::ZERO, |_| [0.0; 3]);
        self.add_flat(
            &Flat {
                name,
                vertices,
                clip_from_object,
                color,
                paint,
                blended: true,
                topology: Topology::Triangles,
            },
            data,
        );
    }

    pub fn add_crosshair(&mut self, data: &mut FrameData) {
        let (size, name) = (self.pass.rect.size, "[crosshair]".into());
        // Its bars are centred on whole pixels, so their width is odd or even as the view's is.
        let (thickness, arm) = (2.0 - size.as_dvec2() % 2.0, f64::from((size.height() / 40).max(2)));
        let bars = [DVec2::X, DVec2::Y].map(|along| {
            let extent = thickness + 2.0 * arm * along;
            let transform =
                DAffine2::from_translation((size.as_dvec2() - extent) / 2.0) * DAffine2::from_scale(extent);
            Quad { name: Arc::clone(&name), transform, color: [1.0; 4], paint: None, across: [0.0; 2] }
                .vertices()
        });
        let (vertices, clip_from_object) = (bars.as_flattened(), size.pixels_from_clip().inverse());
        self.add_flat(
            &Flat {
                name: &name,
                vertices,
                clip_from_object,
                color: [1.0; 4],
                paint: None,
                blended: false,
                topology: Topology::Triangles,
            },
            data,
        );
    }

    pub fn add_outline(
        &mut self,
        outline: &Outline,
        (scalars, camera): (&CameraScalars, &ViewMatrices),
        data: &mut FrameData,
    ) {
        let size = self.pass.rect.size;
        let lifted = |point: &DVec3| {
            let seen = camera.view.transform_point3(*point - camera.eye);
            let lift = OUTLINE_LIFT_PIXELS / scalars.screen_height_scale(size.height(), 1.0);
            if scalars.projection.orthographic {
                seen + lift * DVec3::Z
            } else {
                seen * (1.0 - lift.min(0.5))
            }
        };
        let ends: Vec<_> =
            outline.segments.as_flattened().iter().map(|end| lifted(end).as_vec3().to_array()).collect();
        // It fails only for a line beyond the range of `f32`, which no view can see.
        let Ok(mesh) = Mesh::builder(ends).topology(Topology::Lines).build() else { return };
        if !data.has_room(strokes::bytes_for(&mesh)) {
            return;
        }
        let vertices = &strokes::expand(&mesh, mesh.vertices(), DMat4::IDENTITY, camera.projection, size);
        let ([r, g, b], name) = (outline.color, &"[outline]".into());
        let color = [r, g, b, 1.0];
        let clip_from_object =
            camera.projection * clip_scale(&camera.projection, &DMat4::IDENTITY, mesh.bounds);
        self.add_flat(
            &Flat {
                name,
                vertices,
                clip_from_object,
                color,
                paint: None,
                blended: false,
                topology: Topology::Lines,
            },
            data,
        );
    }

    fn add_flat(&mut self, flat: &Flat<'_>, data: &mut FrameData) {
        let span = data.push(flat.vertices);
        self.last_instance += 1;
        // With no position in view space, it is at distance 0, where there is no fog.
        let record = DrawRecord {
            clip_from_object: flat.clip_from_object.as_mat4().to_cols_array_2d(),
            color: flat.color,
            instance: self.last_instance,
            first_vertex_word: span.offset_bytes / 4,
            ..DrawRecord::zeroed()
        };
        self.pass.draws.push(Draw {
            model: flat.name.clone(),
            geometry: Geometry { mesh: None, vertices: Some(span), triangles: span.count / 3 },
            record_offset_bytes: data.push(&[record]).offset_bytes,
            paint: flat.paint,
            emissive_texture: None,
            blended: flat.blended,
            masked: false,
            holdout: self.holdout && !flat.blended,
            lit: false,
            double_sided: true,
            mirrored: false,
            topology: flat.topology,
        });
    }
}
