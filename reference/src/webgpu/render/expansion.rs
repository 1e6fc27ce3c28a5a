//! Turns a draw's primitives into the triangles that the rasterizer takes, where they are not those already.

use naga::Interpolation;
use wgpu_types::{FrontFace, PolygonMode, PrimitiveState, PrimitiveTopology};

use super::varyings::VaryingLayout;
use crate::number::each;

/// What a primitive is rasterized as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Point,
    Line,
    Triangle,
}

impl Shape {
    pub fn of(state: &PrimitiveState) -> Self {
        match (state.topology, state.polygon_mode) {
            (PrimitiveTopology::PointList, _) => Self::Point,
            (PrimitiveTopology::LineList | PrimitiveTopology::LineStrip, _) => Self::Line,
            (_, PolygonMode::Point) => Self::Point,
            (_, PolygonMode::Line) => Self::Line,
            (_, PolygonMode::Fill) => Self::Triangle,
        }
    }
}

/// Says whether triangles are drawn as their edges or their corners.
pub(crate) fn is_unfilled(state: &PrimitiveState) -> bool {
    state.topology.is_triangles() && state.polygon_mode != PolygonMode::Fill
}

/// Returns the two corners that each point or line of one primitive runs between.
fn segments(state: &PrimitiveState) -> &'static [[usize; 2]] {
    match Shape::of(state) {
        Shape::Triangle => &[],
        Shape::Point if !is_unfilled(state) => &[[0, 0]],
        Shape::Line if !is_unfilled(state) => &[[0, 1]],
        Shape::Line => &[[0, 1], [1, 2], [2, 0]],
        Shape::Point => &[[0, 0], [1, 1], [2, 2]],
    }
}

pub(super) fn triangles_per_primitive(state: &PrimitiveState) -> u32 {
    (2 * segments(state).len() as u32).max(1)
}

fn must_unshare(state: &PrimitiveState, layout: &VaryingLayout) -> bool {
    layout.ports.iter().any(|port| {
        port.needs_own_vertices() || port.interpolation == Interpolation::Flat && is_unfilled(state)
    })
}

/// Returns how many rows are made for each primitive.
pub(super) fn rows_per_primitive(state: &PrimitiveState, layout: &VaryingLayout) -> usize {
    4 * segments(state).len() + if must_unshare(state, layout) { 3 } else { 0 }
}

/// Rows of floats, and the three that each primitive has.
#[derive(Clone, Copy)]
pub(super) struct Mesh<'a> {
    pub rows: &'a [f32],
    pub primitives: &'a [[u32; 3]],
    pub layout: &'a VaryingLayout,
    pub state: &'a PrimitiveState,
    /// Its width and height.
    pub viewport: [f32; 2],
}

/// The determinant of three columns of a triangle's clip positions.
fn determinant(corners: [&[f32]; 3], columns: [usize; 3]) -> f64 {
    let [a, b, c] = corners.map(|corner| columns.map(|column| f64::from(corner[column])));
    a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
}

impl<'a> Mesh<'a> {
    fn corners(&self, primitive: [u32; 3]) -> [&'a [f32]; 3] {
        let stride = self.layout.stride;
        each!(corner in 3 => &self.rows[primitive[corner] as usize * stride..][..stride])
    }

    /// Returns new rows, and their triangles. Each primitive has the same number of those.
    pub fn expand(&self) -> (Vec<f32>, Vec<[u32; 3]>) {
        if !must_unshare(self.state, self.layout) {
            return self.widen();
        }
        let (rows, primitives) = self.unshare();
        if Shape::of(self.state) == Shape::Triangle {
            return (rows, primitives);
        }
        Mesh { rows: &rows, primitives: &primitives, ..*self }.widen()
    }

    /// Gives each primitive three rows of its own, which all have its flat values, and each its barycentrics.
    fn unshare(&self) -> (Vec<f32>, Vec<[u32; 3]>) {
        let mut rows = Vec::with_capacity(3 * self.primitives.len() * self.layout.stride);
        for &primitive in self.primitives {
            let corners = self.corners(primitive);
            for (corner, row) in (0..).zip(corners) {
                let start = rows.len();
                rows.extend_from_slice(row);
                for (column, port) in (4..).zip(&self.layout.ports) {
                    if port.interpolation == Interpolation::Flat {
                        rows[start + column] = corners[usize::from(port.corner)][column];
                    } else if port.is_barycentric() && port.component == corner {
                        // See `varyings.rs` for why a linear one is multiplied by w.
                        rows[start + column] =
                            if port.interpolation == Interpolation::Linear { row[3] } else { 1.0 };
                    }
                }
            }
        }
        (
            rows,
            (0..self.primitives.len() as u32)
                .map(|index| each!(corner in 3 => 3 * index + corner as u32))
                .collect(),
        )
    }

    /// Makes two triangles of each point or line. A point is a square of one pixel. A line is a parallelogram, one
    /// pixel thick along the axis in which it moves less, as Vulkan allows.
    ///
    /// Those of an unfilled triangle wind as it does, so that they face and are culled as it would be.
    fn widen(&self) -> (Vec<f32>, Vec<[u32; 3]>) {
        let viewport = self.viewport;
        let is_point = Shape::of(self.state) == Shape::Point;
        let is_unfilled = is_unfilled(self.state);
        let segments = segments(self.state);
        let mut rows: Vec<[f32; 4]> =
            Vec::with_capacity(segments.len() * self.primitives.len() * self.layout.stride);
        let mut triangles = Vec::with_capacity(2 * segments.len() * self.primitives.len());
        for &primitive in self.primitives {
            let corners = self.corners(primitive);
            let must_be_clockwise = is_unfilled.then(|| self.is_clockwise(corners));
            for &[from, to] in segments {
                let ends = [corners[from], corners[to]];
                // The line's direction on the screen, times both w, so that it holds for a line through the eye's plane too.
                let run = each!(axis in 2 => (ends[1][axis] * ends[0][3] - ends[0][axis] * ends[1][3]) * viewport[axis]);
                let runs_across = run[0].abs() >= run[1].abs();
                for (end, row) in ends.into_iter().enumerate() {
                    let (&[x, y, z, w], varyings) =
                        row.as_chunks().0.split_first().expect("a row starts with a position");
                    let half_pixel = each!(axis in 2 => w / viewport[axis]);
                    let along = if is_point { [-1.0, 1.0][end] } else { 0.0 };
                    for side in [-1.0, 1.0] {
                        let [across, down] = if runs_across { [along, side] } else { [side, along] };
                        rows.push([x + across * half_pixel[0], y + down * half_pixel[1], z, w]);
                        // A call to copy so few floats would take longer than the rest.
                        for &four in varyings {
                            rows.push(four);
                        }
                    }
                }
                let is_clockwise = if runs_across { run[0] >= 0.0 } else { run[1] < 0.0 };
                let [a, b, c, d] = each!(corner in 4 => 2 * triangles.len() as u32 + corner as u32);
                let is_turned = must_be_clockwise == Some(!is_clockwise);
                triangles.extend(if is_turned { [[a, c, b], [b, c, d]] } else { [[a, b, c], [b, d, c]] });
            }
        }
        (rows.into_flattened(), triangles)
    }

    /// This holds for a triangle through the eye's plane too. One with no area faces back, as in Vulkan.
    fn is_clockwise(&self, corners: [&[f32]; 3]) -> bool {
        let area = determinant(corners, [0, 1, 3]);
        if self.state.front_face == FrontFace::Cw { area < 0.0 } else { area <= 0.0 }
    }

    /// Returns how steep each triangle's depth is, for each pixel. One that is seen edge on counts as flat.
    pub fn depth_slopes(&self) -> Vec<f32> {
        let slope = |&primitive: &[u32; 3]| {
            let corners = self.corners(primitive);
            let area = determinant(corners, [0, 1, 3]);
            let [across, down] = each!(axis in 2 => {
                let columns = [[2, 1, 3], [0, 2, 3]][axis];
                (determinant(corners, columns) / area * 2.0 / f64::from(self.viewport[axis])).abs() as f32
            });
            Some(across.max(down)).filter(|slope| slope.is_finite()).unwrap_or(0.0)
        };
        self.primitives.iter().map(slope).collect()
    }
}
