//! Vertices in clip space: meshes whose triangles share edges, and loose primitives that may be thin or cut.

use fastrand::Rng;
use wgpu::PrimitiveTopology;

use super::{between, one_in, pick};

pub(super) struct Mesh {
    /// A position, texture coordinates, and the bits of a colour.
    pub vertices: Vec<[u32; 7]>,
    pub indices: Vec<u32>,
}

impl Mesh {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: 28,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x2, 2 => Unorm8x4],
    };

    pub fn new(dice: &mut Rng, topology: PrimitiveTopology) -> Self {
        let mut mesh = Self { vertices: Vec::new(), indices: Vec::new() };
        let perspective = pick(dice, &[0.0, 0.4, 0.4, 1.3]);
        let repeats = pick(dice, &[0.3, 1.0, 1.0, 3.0, 9.0]);
        let mut add = |dice: &mut Rng, [x, y, z, w]: [f32; 4], [u, v]: [f32; 2]| {
            let [x, y, z, w, u, v] = [x, y, z, w, u * repeats, v * repeats].map(f32::to_bits);
            mesh.vertices.push([x, y, z, w, u, v, dice.u32(..) | if dice.bool() { 0xff << 24 } else { 0 }]);
        };
        if topology != PrimitiveTopology::TriangleList || one_in(dice, 3) {
            for _ in 0..3 * dice.usize(1..4) {
                let w = 1.0 + perspective * between(dice, -1.0, 1.0);
                let reach = pick(dice, &[1.0, 1.0, 1.5, 6.0]);
                let position =
                    [between(dice, -reach, reach), between(dice, -reach, reach), between(dice, -0.1, 1.1)];
                let uv = [dice.f32(), dice.f32()];
                add(dice, [position[0] * w, position[1] * w, position[2] * w, w], uv);
            }
            return mesh;
        }
        // A sheet in a plane. One that lies along the axes has its diagonals on the centres of pixels.
        let cells = pick(dice, &[1, 1, 2, 4, 7]);
        let is_aligned = one_in(dice, 3);
        let mut axes = [(); 2].map(|()| {
            [
                between(dice, -1.4, 1.4),
                between(dice, -1.4, 1.4),
                between(dice, -0.3, 0.3),
                perspective * between(dice, -1.0, 1.0),
            ]
        });
        if is_aligned {
            let side = pick(dice, &[0.5, 0.75, 1.0]);
            axes = [[side, 0.0, 0.0, 0.0], [0.0, side, 0.0, 0.0]];
        }
        let center = [
            0.0,
            0.0,
            if is_aligned { pick(dice, &[0.0, 0.25, 0.5, 1.0]) } else { between(dice, 0.2, 0.8) },
            1.0,
        ];
        for corner in 0..(cells + 1) * (cells + 1) {
            let uv = [corner % (cells + 1), corner / (cells + 1)].map(|step| step as f32 / cells as f32);
            add(
                dice,
                std::array::from_fn(|c| {
                    center[c] + axes[0][c] * (2.0 * uv[0] - 1.0) + axes[1][c] * (2.0 * uv[1] - 1.0)
                }),
                uv,
            );
        }
        let firsts = (0..cells * cells).map(|cell| cell / cells * (cells + 1) + cell % cells);
        mesh.indices = firsts
            .flat_map(|first| [0, 1, cells + 2, 0, cells + 2, cells + 1].map(|step| first + step))
            .collect();
        mesh
    }
}
