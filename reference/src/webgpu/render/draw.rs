//! One draw with its vertices shaded, as the rasterizer takes it.
//!
//! All draws of a pass are binned together, over the whole attachment. So a draw's viewport is folded into its clip
//! positions, and what then falls outside the viewport is cut off with the scissor.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use viewproof_base::Size;
use viewproof_base::memory::{self, Activity};
use wgpu_types::{Face, FrontFace, PrimitiveTopology};

use super::assembly::Assembly;
use super::expansion::{Mesh, Shape, is_unfilled, rows_per_primitive, triangles_per_primitive};
use super::outputs::Outputs;
use super::overrun::Overrun;
use super::varyings::VaryingLayout;
use super::vertices::{VaryingTaints, VertexStage};
use crate::number::{Lanes, each};
use crate::raster::{Culling, VertexSource};
use crate::webgpu::command::{DrawCall, DynamicState, PassState, RenderPipeline};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::within_budget;
use crate::webgpu::shader::BoundShader;

/// For each vertex or triangle, in the rasterizer's own lists.
const BINNING_BYTES: u64 = 96;

/// A pipeline with its resources. Draws that follow each other with the same share one.
pub(crate) struct BoundPipeline {
    pipeline: Arc<RenderPipeline>,
    pub(super) vertex: BoundShader,
    fragment: Option<Arc<BoundShader>>,
    layout: Arc<VaryingLayout>,
    outputs: Arc<Outputs>,
}

impl BoundPipeline {
    pub fn new(state: &PassState<'_>, pipeline: &Arc<RenderPipeline>) -> Result<Self, ExecutionError> {
        let vertex = state.bind(&pipeline.vertex)?;
        let fragment = pipeline.fragment.as_ref().map(|shader| state.bind(shader)).transpose()?;
        let mut pipeline = pipeline.clone();
        if !Arc::ptr_eq(&vertex.shader, &pipeline.vertex) {
            // Inputs and outputs must be looked for in the registers of the shaders that run.
            let changed = Arc::make_mut(&mut pipeline);
            changed.vertex = vertex.shader.clone();
            changed.fragment = fragment.as_ref().map(|bound| bound.shader.clone());
        }
        Ok(Self {
            vertex,
            fragment: fragment.map(Arc::new),
            layout: VaryingLayout::new(&pipeline.vertex, pipeline.fragment.as_deref()).into(),
            outputs: Outputs::new(&pipeline).into(),
            pipeline,
        })
    }

    /// Cuts a draw into calls of about `size` vertices, each with the number of its first primitive.
    ///
    /// It returns nothing if the draw is refused as a whole, or if a shader could tell the pieces from it. One instance is
    /// only cut if it is a list with no indices, since pieces would otherwise shade some vertices twice.
    pub fn pieces(
        &self,
        state: &PassState<'_>,
        call: &DrawCall,
        size: u32,
    ) -> Option<impl Iterator<Item = (DrawCall, u32)> + use<>> {
        let pipeline = &self.pipeline;
        let can_tell =
            pipeline.fragment.iter().chain([&pipeline.vertex]).any(|shader| shader.can_see_its_order());
        let count = call.elements.len() as u32;
        within_budget("a draw", [count, call.instances.len() as u32]).ok()?;
        if can_tell || Overrun::of(state, &VertexStage::new(state, pipeline, &self.vertex), call).is_some() {
            return None;
        }
        let corners = match pipeline.primitive.topology {
            _ if call.base_vertex.is_some() => None,
            PrimitiveTopology::PointList => Some(1),
            PrimitiveTopology::LineList => Some(2),
            PrimitiveTopology::TriangleList => Some(3),
            PrimitiveTopology::LineStrip | PrimitiveTopology::TriangleStrip => None,
        };
        let elements_per_piece = corners.map_or(count, |corners| size.next_multiple_of(corners));
        let instances_per_piece = (size / count).max(1);
        let DrawCall { elements, base_vertex, instances, draw_index } = call.clone();
        let cut = |whole: Range<u32>, step: u32| {
            whole
                .clone()
                .step_by(step as usize)
                .map(move |start| start..start.saturating_add(step).min(whole.end))
        };
        Some(cut(instances, instances_per_piece).flat_map(move |instances| {
            let first = elements.start;
            cut(elements.clone(), elements_per_piece).map(move |elements| {
                let first_primitive = (elements.start - first) / corners.unwrap_or(1);
                (
                    DrawCall { elements, base_vertex, instances: instances.clone(), draw_index },
                    first_primitive,
                )
            })
        }))
    }
}

pub(crate) struct ShadedDraw {
    /// In its pass.
    pub number: u32,
    /// If it has one, nothing is drawn.
    pub overrun: Option<Overrun>,
    pub pipeline: Arc<RenderPipeline>,
    pub fragment: Option<Arc<BoundShader>>,
    pub outputs: Arc<Outputs>,
    pub dynamic: DynamicState,
    pub layout: Arc<VaryingLayout>,
    rows: Vec<f32>,
    /// The layout's, which is read for each triangle.
    stride: usize,
    pub triangles: Vec<[u32; 3]>,
    pub shape: Shape,
    /// If its primitives were [expanded](super::expansion), the vertices that each had.
    unexpanded: Vec<[u32; 3]>,
    triangles_per_primitive: u32,
    /// One for each unfilled triangle, if there is a depth bias.
    polygon_slopes: Vec<f32>,
    pub(super) vertex_invocations: u64,
    /// Of the varyings that are undefined, by their vertex and their place in the layout.
    pub taints: VaryingTaints,
    primitives_per_instance: u32,
    /// If it is a piece of a draw, the primitives of its instance that come before it.
    pub(super) first_primitive: u32,
    /// For x and y, the scale and the offset that put the viewport in its place.
    pub placing: [[f32; 2]; 2],
    /// The first and last column and row that it may touch.
    pub span: [[i32; 2]; 2],
    pub depth_range: [f32; 2],
    pub(super) has_depth_bias: bool,
    /// For an occlusion query.
    pub samples_passed: AtomicU64,
    /// The statistics query that it counts in, and its fragments for that.
    pub(super) statistics_query: Option<usize>,
    pub(super) fragments: AtomicU64,
    /// A pixel's history also lists the faces that are culled.
    pub keeps_culled: bool,
    /// Whether the [pieces](super::pieces) of one primitive are shaded as one.
    pub joins_pieces: bool,
    /// Whether any triangle may go that way. It spares the others all further tests.
    pub(super) may_have_pieces: bool,
}

/// With one sample at its centre, a pixel has one piece anyway, and only a subgroup can tell that a quad is shaded twice. Joining
/// moves depths by a rounding, so it must not depend on the shader where depths are tested.
fn joins_pieces(pipeline: &RenderPipeline) -> bool {
    let uses_subgroups = pipeline.fragment.as_ref().is_some_and(|shader| shader.uses_subgroups);
    pipeline.multisample.count > 1
        || pipeline.primitive.conservative
        || uses_subgroups && pipeline.depth_stencil.is_none()
}

impl ShadedDraw {
    /// `shade` gives the row of each of some vertices, for one instance after another.
    pub fn new(
        (state, bound): (&PassState<'_>, &BoundPipeline),
        (call, number): (&DrawCall, u32),
        size: Size,
        shade: impl FnOnce(
            &VertexStage<'_>,
            &[u32],
            &VaryingLayout,
        ) -> Result<(Vec<f32>, VaryingTaints), ExecutionError>,
    ) -> Result<Self, ExecutionError> {
        let pipeline = &bound.pipeline;
        let stage = VertexStage::new(state, pipeline, &bound.vertex);
        let topology = pipeline.primitive.topology;
        let overrun = Overrun::of(state, &stage, call);
        let is_drawn = overrun.is_none() && !call.elements.is_empty() && !call.instances.is_empty();
        let instances = if is_drawn { call.instances.len() as u32 } else { 0 };
        within_budget("a draw", [call.elements.len() as u32, instances])?;
        let Assembly { vertices, primitives } =
            if is_drawn { Assembly::new(state, call, topology)? } else { Assembly::default() };
        let layout = bound.layout.clone();
        let row_bytes = 4 * layout.stride as u64 + BINNING_BYTES;
        let added_rows = rows_per_primitive(&pipeline.primitive, &layout) * primitives.len();
        let triangles_per_primitive = triangles_per_primitive(&pipeline.primitive);
        let triangle_bytes = u64::from(triangles_per_primitive.div_ceil(2)) * BINNING_BYTES;
        let bytes =
            (vertices.len() + added_rows) as u64 * row_bytes + primitives.len() as u64 * triangle_bytes;
        memory::ensure(Activity::Drawing, bytes * u64::from(instances))?;

        let whole = [size.width() as f32, size.height() as f32];
        let ([left, top, width, height], depth_range) =
            state.dynamic.viewport.unwrap_or(([0.0, 0.0, whole[0], whole[1]], [0.0, 1.0]));
        let scissor =
            state.dynamic.scissor.unwrap_or([0, 0, size.width(), size.height()]).map(|side| side as i32);
        let start = [left, top];
        let extent = [width, height];
        let first_pixel_from = |edge: f32| (edge - 0.5).ceil() as i32;
        let (rows, taints) = shade(&stage, &vertices, &layout)?;
        let primitives_per_instance = primitives.len();
        let mut triangles = primitives;
        triangles.reserve_exact(primitives_per_instance * instances.saturating_sub(1) as usize);
        for first in (1..instances)
            .map(|instance| instance * vertices.len() as u32)
            .take_while(|_| primitives_per_instance > 0)
        {
            let start = triangles.len();
            triangles.extend_from_within(..primitives_per_instance);
            for corner in triangles[start..].as_flattened_mut() {
                *corner += first;
            }
        }
        let joins_pieces = joins_pieces(pipeline);
        let mut draw = Self {
            number,
            overrun,
            shape: Shape::of(&pipeline.primitive),
            unexpanded: Vec::new(),
            triangles_per_primitive,
            polygon_slopes: Vec::new(),
            vertex_invocations: vertices.len() as u64 * u64::from(instances),
            joins_pieces,
            may_have_pieces: joins_pieces || !layout.clip_distances.is_empty(),
            taints,
            pipeline: pipeline.clone(),
            fragment: bound.fragment.clone(),
            outputs: bound.outputs.clone(),
            dynamic: state.dynamic,
            rows,
            stride: layout.stride,
            layout,
            triangles,
            primitives_per_instance: primitives_per_instance as u32,
            placing: each!(axis in 2 => {
                let centre = (2.0 * start[axis] + extent[axis]) / whole[axis] - 1.0;
                [extent[axis] / whole[axis], [centre, -centre][axis]]
            }),
            span: each!(axis in 2 => [
                first_pixel_from(start[axis]).max(scissor[axis]),
                first_pixel_from(start[axis] + extent[axis]).min(scissor[axis] + scissor[2 + axis]) - 1,
            ]),
            depth_range,
            has_depth_bias: pipeline.depth_stencil.as_ref().is_some_and(|tests| tests.bias.is_enabled()),
            samples_passed: AtomicU64::new(0),
            statistics_query: None,
            fragments: AtomicU64::new(0),
            first_primitive: 0,
            keeps_culled: false,
        };
        if added_rows > 0 {
            draw.expand(extent);
        }
        Ok(draw)
    }

    fn expand(&mut self, viewport: [f32; 2]) {
        let state = &self.pipeline.primitive;
        let mesh =
            Mesh { rows: &self.rows, primitives: &self.triangles, layout: &self.layout, state, viewport };
        if is_unfilled(state) && self.has_depth_bias {
            self.polygon_slopes = mesh.depth_slopes();
        }
        let (rows, triangles) = mesh.expand();
        self.unexpanded = std::mem::replace(&mut self.triangles, triangles);
        self.rows = rows;
    }

    pub fn vertex_count(&self) -> usize {
        self.rows.len() / self.layout.stride
    }

    pub fn primitive_count(&self) -> usize {
        self.triangles.len() / self.triangles_per_primitive as usize
    }

    /// Returns the place of a triangle's primitive among those of all instances.
    pub(super) fn primitive_of(&self, triangle: u32) -> u32 {
        triangle / self.triangles_per_primitive
    }

    /// The shaded vertices that a triangle comes from.
    pub fn sources(&self, triangle: u32) -> [u32; 3] {
        if self.unexpanded.is_empty() {
            self.triangles[triangle as usize]
        } else {
            self.unexpanded[self.primitive_of(triangle) as usize]
        }
    }

    pub fn primitive_index(&self, triangle: u32) -> u32 {
        self.first_primitive + self.primitive_of(triangle) % self.primitives_per_instance
    }

    /// Returns the corner of a triangle that came last in the draw. A strip swaps two in every second triangle.
    pub(super) fn last_corner(&self, triangle: u32) -> usize {
        let is_strip = self.pipeline.primitive.topology == PrimitiveTopology::TriangleStrip;
        if is_strip && self.primitive_index(triangle) % 2 == 1 { 1 } else { 2 }
    }

    /// An edge or a corner of an unfilled triangle has the depth bias of that triangle's slope, and not of its own.
    pub(super) fn polygon_slope(&self, triangle: u32) -> Option<f32> {
        self.polygon_slopes.get(self.primitive_of(triangle) as usize).copied()
    }

    /// Whether a triangle that the rasterizer calls a back face is one. Points and lines always face front.
    #[inline(always)]
    pub fn shows_back(&self, back: bool) -> bool {
        let primitive = &self.pipeline.primitive;
        primitive.topology.is_triangles() && back != (primitive.cull_mode == Some(Face::Front))
    }
}

impl VertexSource for ShadedDraw {
    type Vertex = [f32];

    #[inline(always)]
    fn vertices(&self) -> &[f32] {
        &self.rows
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    fn first_of<'a>(&self, floats: &'a [f32]) -> &'a [f32] {
        &floats[..self.stride]
    }

    #[inline(always)]
    fn indices(&self, triangle: u32) -> [u32; 3] {
        self.triangles[triangle as usize]
    }

    /// Where depth is not clipped, the rasterizer is given one that is always inside. The true one stays in the row.
    #[inline(always)]
    fn clip_position<L: Lanes>(&self, [x, y, z, w]: [L; 4]) -> [L; 4] {
        let [x, y] =
            each!(axis in 2 => [x, y][axis].scale(self.placing[axis][0]) + w.scale(self.placing[axis][1]));
        [x, y, if self.pipeline.primitive.unclipped_depth { w.scale(0.5) } else { z }, w]
    }

    fn position_inputs<'a>(&self, vertex: &'a [f32]) -> &'a [f32] {
        &vertex[..4]
    }

    /// The rasterizer culls only back faces, so to cull front ones the two change places.
    #[inline(always)]
    fn faces(&self) -> Culling {
        let primitive = &self.pipeline.primitive;
        Culling {
            front_is_clockwise: (primitive.front_face == FrontFace::Cw)
                != (primitive.cull_mode == Some(Face::Front)),
            culls_back: primitive.cull_mode.is_some()
                && primitive.topology.is_triangles()
                && !self.keeps_culled,
        }
    }
}
