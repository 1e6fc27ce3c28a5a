//! The shading that plans use. The `gpu` crate's WGSL says the same.

pub(crate) mod shade;
mod sunlight;

use std::sync::Arc;

use bytemuck::Pod;
use viewproof_core::FogModel;
use viewproof_core::backend::{BackendError, Surface};
use viewproof_core::glam::DMat4;
use viewproof_core::model::{Mesh, Vertex};
use viewproof_core::plan::{Draw, DrawRecord, ViewRecord};

use self::shade::SurfaceInputs;
use super::DrawProgram;
use crate::number::{Lanes, Number, Rgba, each};
use crate::raster::{Culling, Gradients, Row, Triangles, Varying, VertexSource, Weights};
pub(crate) use crate::scene::effects::EffectProgram;
use crate::scene::image::Input;
use crate::scene::texture::Texels;

const VERTEX_FLOATS: usize = size_of::<Vertex>() / 4;
/// Where each attribute starts in a vertex.
pub(crate) const POSITION: usize = std::mem::offset_of!(Vertex, position) / 4;
pub(crate) const NORMAL: usize = std::mem::offset_of!(Vertex, normal) / 4;
/// The base texture's coordinates, and then the emissive texture's.
pub(crate) const UVS: usize = std::mem::offset_of!(Vertex, uv) / 4;
pub(crate) const COLOR: usize = std::mem::offset_of!(Vertex, color) / 4;

/// Part of a plan's frame data.
pub(crate) fn elements<T: Pod>(data: &[u32], offset_bytes: u32, count: u32) -> Result<&[T], BackendError> {
    let words = data
        .get(offset_bytes as usize / 4..)
        .and_then(|rest| rest.get(..count as usize * size_of::<T>() / 4));
    words
        .map(bytemuck::cast_slice)
        .ok_or_else(|| BackendError::refused("a draw reads past the end of the frame data"))
}

/// Which attributes differ between the corners of some triangle.
#[derive(Clone, Copy)]
pub(crate) struct Varies {
    pub normal: bool,
    pub color: bool,
}

impl Varies {
    pub const ALL: Self = Self { normal: true, color: true };

    pub fn of(mesh: &Mesh) -> Self {
        let varies = |same: fn(&Vertex, &Vertex) -> bool| {
            let triangles = mesh.indices().as_chunks::<3>().0.iter();
            let mut corners = triangles.map(|triangle| triangle.map(|i| &mesh.vertices()[i as usize]));
            !corners.all(|[a, b, c]| same(a, b) && same(a, c))
        };
        Self { normal: varies(|a, b| a.normal == b.normal), color: varies(|a, b| a.color == b.color) }
    }
}

/// What all of a pass's draws read.
pub(crate) struct PassUniforms<'a> {
    pub record: ViewRecord,
    pub fog: FogModel,
    /// Near to far.
    pub shadow_maps: Vec<Input<'a>>,
}

/// One draw of a plan, with its handles looked up.
pub(crate) struct BuiltIn<'a> {
    pub plan: &'a Draw,
    pub record: DrawRecord,
    pub pass: Arc<PassUniforms<'a>>,
    pub vertices: &'a [Vertex],
    /// With none, the vertices are used in order.
    pub indices: Option<&'a [[u32; 3]]>,
    pub base_color_texture: Option<&'a Texels>,
    /// The most that it may hold, if it is known only within a range. `base_color_texture` then has the least.
    pub brightest_base_color: Option<&'a Texels>,
    /// Whether the base colour is a view's picture.
    pub is_premultiplied: bool,
    pub emissive_texture: Option<&'a Texels>,
    pub varies: Varies,
    /// If a user's shading function takes this one's place. It may ask for any attribute.
    pub world_from_view: Option<Arc<DMat4>>,
}

impl BuiltIn<'_> {
    #[inline(always)]
    pub fn is_shadowed(&self) -> bool {
        self.plan.lit && !self.pass.shadow_maps.is_empty()
    }

    #[inline(always)]
    pub fn needs_position(&self) -> bool {
        self.pass.fog != FogModel::None || self.is_shadowed() || self.world_from_view.is_some()
    }

    #[inline(always)]
    pub fn needs_normal(&self) -> bool {
        self.plan.lit || self.world_from_view.is_some()
    }

    #[inline(always)]
    pub fn needs_uvs(&self) -> bool {
        self.base_color_texture.is_some() || self.emissive_texture.is_some() || self.world_from_view.is_some()
    }
}

impl VertexSource for BuiltIn<'_> {
    type Vertex = [f32; VERTEX_FLOATS];

    #[inline(always)]
    fn vertices(&self) -> &[f32] {
        bytemuck::cast_slice(self.vertices)
    }
    #[inline(always)]
    fn stride(&self) -> usize {
        VERTEX_FLOATS
    }
    #[inline(always)]
    fn first_of<'a>(&self, floats: &'a [f32]) -> &'a Self::Vertex {
        floats.first_chunk().expect("a vertex is whole")
    }
    #[inline(always)]
    fn indices(&self, triangle: u32) -> [u32; 3] {
        match self.indices {
            Some(indices) => indices[triangle as usize],
            None => [3 * triangle, 3 * triangle + 1, 3 * triangle + 2],
        }
    }
    #[inline(always)]
    fn clip_position<L: Lanes>(&self, [x, y, z, _]: [L; 4]) -> [L; 4] {
        let matrix = &self.record.clip_from_object;
        each!(row in 4 => L::weighted_sum([x, y, z], each!(axis in 3 => matrix[axis][row])).offset(matrix[3][row]))
    }
    #[inline(always)]
    fn position_inputs<'a>(&self, vertex: &'a Self::Vertex) -> &'a [f32] {
        &vertex[POSITION..POSITION + 3]
    }
    #[inline(always)]
    fn faces(&self) -> Culling {
        Culling { front_is_clockwise: self.plan.mirrored, culls_back: !self.plan.double_sided }
    }
}

#[inline(always)]
fn sampled<L: Lanes>(texels: Option<&Texels>, uv: &[Varying<L>], at: &Weights<L>) -> Option<[L; 4]> {
    Some(texels?.sample(each!(axis in 2 => uv[axis].at(at)), &each!(axis in 2 => uv[axis].slopes(at))))
}

/// With no weights, the corners are known to be equal.
#[inline(always)]
fn interpolated<L: Lanes>(triangles: &impl Triangles<L>, first: usize, at: Option<&Weights<L>>) -> [L; 4] {
    let Some(at) = at else { return triangles.load(Row::Varyings { corner: 0, first }) };
    let varyings = triangles.varyings(first, true);
    each!(c in 4 => varyings[c].at(at))
}

impl DrawProgram for BuiltIn<'_> {
    /// Each attribute is loaded where it is used, so few are held at once.
    #[inline(always)]
    fn fragment<L: Lanes>(&self, triangles: &impl Triangles<L>, pixel: [L; 2], sample: [f32; 2]) -> Rgba<L> {
        let zero = pixel[0].constant(0.0);
        let mut inputs = SurfaceInputs {
            position: None,
            normal: [zero; 3],
            vertex_color: [zero; 4],
            base_color: None,
            emissive: None,
        };
        let (weights, facing) = if self.is_flat() {
            (None, triangles.load(Row::Face)[1])
        } else {
            let gradients = Gradients::new(triangles, sample);
            (Some(gradients.weights(pixel)), gradients.facing)
        };
        let at = weights.as_ref();
        if let Some(at) = at.filter(|_| self.needs_uvs()) {
            let uvs = triangles.varyings(UVS, true);
            inputs.base_color = sampled(self.base_color_texture, &uvs[..2], at);
            inputs.emissive = sampled(self.emissive_texture, &uvs[2..], at);
        }
        if self.needs_position() {
            let [x, y, z, _] = interpolated(triangles, POSITION, at);
            inputs.position = Some([x, y, z]);
        }
        if self.needs_normal() {
            let normal = interpolated(triangles, NORMAL, at.filter(|_| self.varies.normal));
            inputs.normal = each!(c in 3 => facing * normal[c]);
        }
        inputs.vertex_color = interpolated(triangles, COLOR, at.filter(|_| self.varies.color));
        if self.varies.color {
            // With MSAA a pixel's centre may lie outside the triangle.
            inputs.vertex_color = each!(c in 4 => inputs.vertex_color[c].positive_part());
        }
        shade::surface(self, &inputs)
    }

    #[inline(always)]
    fn is_flat(&self) -> bool {
        !(self.needs_uvs() || self.varies.color || self.varies.normal || self.needs_position())
    }

    #[inline(always)]
    fn may_discard(&self) -> bool {
        self.plan.masked || self.plan.blended
    }

    #[inline(always)]
    fn survives<L: Lanes>(&self, alpha: L) -> L::Mask {
        if self.plan.blended {
            alpha.constant(0.0).below(alpha)
        } else {
            alpha.constant(self.record.alpha_cutoff).at_most(alpha)
        }
    }

    #[inline(always)]
    fn opaque<N: Number>(&self, like: N, shade: impl FnOnce() -> Rgba<N>) -> Rgba<N> {
        if self.plan.holdout {
            return [like.constant(0.0); 4];
        }
        let [r, g, b, _] = shade();
        [r, g, b, like.constant(1.0)]
    }

    fn surface(&self, triangle: u32, depth: f32) -> Surface {
        Surface {
            instance: self.record.instance,
            triangle: self.record.first_triangle.wrapping_add(triangle),
            depth,
        }
    }
}
