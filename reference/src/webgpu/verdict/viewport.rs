//! A draw as a device's clipper sees it. Ours places the viewport in the target first, and then cuts to the target.

use viewproof_base::Size;

use crate::number::Lanes;
use crate::raster::{Culling, VertexSource, Volume};
use crate::webgpu::render::draw::ShadedDraw;

/// Its positions are the shader's own.
pub(super) struct Unplaced<'a>(pub &'a ShadedDraw);

impl Unplaced<'_> {
    /// The viewport's own, to the nearest pixel. It projects to the target's pixels.
    pub fn volume(&self, target: Volume) -> Volume {
        let Some(([left, top, width, height], _)) = self.0.dynamic.viewport else { return target };
        Size::new(width.round() as u32, height.round() as u32).map_or(target, |size| Volume {
            size,
            sample: [-left.round(), -top.round()],
            ..target
        })
    }
}

impl VertexSource for Unplaced<'_> {
    type Vertex = [f32];

    fn vertices(&self) -> &[f32] {
        self.0.vertices()
    }

    fn stride(&self) -> usize {
        self.0.stride()
    }

    fn first_of<'a>(&self, floats: &'a [f32]) -> &'a [f32] {
        self.0.first_of(floats)
    }

    fn indices(&self, triangle: u32) -> [u32; 3] {
        self.0.indices(triangle)
    }

    fn clip_position<L: Lanes>(&self, start: [L; 4]) -> [L; 4] {
        let [.., z, w] = self.0.clip_position(start);
        [start[0], start[1], z, w]
    }

    fn position_inputs<'a>(&self, vertex: &'a [f32]) -> &'a [f32] {
        self.0.position_inputs(vertex)
    }

    fn faces(&self) -> Culling {
        self.0.faces()
    }
}
