//! A program that is not the built-in one: its vertices are clip positions, and then any number of varyings.

use viewproof_core::Size;
use viewproof_core::backend::Surface;

use crate::number::{Lanes, Number, Rasterizer, Rgba, each};
use crate::raster::{Bins, Culling, Gradients, TriangleRun, Triangles, VertexSource, Volume};
use crate::scene::output::Attachments;
use crate::scene::pass::{Background, RenderPass};
use crate::scene::shading::DrawProgram;

/// Its colour is its last four varyings.
struct LastFour {
    floats: Vec<f32>,
    stride: usize,
}

impl VertexSource for LastFour {
    type Vertex = [f32];

    fn vertices(&self) -> &[f32] {
        &self.floats
    }
    fn stride(&self) -> usize {
        self.stride
    }
    fn first_of<'a>(&self, floats: &'a [f32]) -> &'a [f32] {
        &floats[..self.stride]
    }
    fn indices(&self, triangle: u32) -> [u32; 3] {
        [0, 1, 2].map(|corner| 3 * triangle + corner)
    }
    fn clip_position<L: Lanes>(&self, start: [L; 4]) -> [L; 4] {
        start
    }
    fn position_inputs<'a>(&self, vertex: &'a [f32]) -> &'a [f32] {
        &vertex[..4]
    }
    fn faces(&self) -> Culling {
        Culling { front_is_clockwise: false, culls_back: true }
    }
}

impl DrawProgram for LastFour {
    fn fragment<L: Lanes>(&self, triangles: &impl Triangles<L>, pixel: [L; 2], sample: [f32; 2]) -> Rgba<L> {
        let varyings = triangles.varyings(self.stride - 4, true);
        let at = Gradients::new(triangles, sample).weights(pixel);
        each!(c in 4 => varyings[c].at(&at))
    }
    fn is_flat(&self) -> bool {
        false
    }
    fn may_discard(&self) -> bool {
        false
    }
    fn survives<L: Lanes>(&self, alpha: L) -> L::Mask {
        alpha.at_most(alpha)
    }
    fn opaque<N: Number>(&self, _: N, shade: impl FnOnce() -> Rgba<N>) -> Rgba<N> {
        shade()
    }
    fn surface(&self, triangle: u32, depth: f32) -> Surface {
        Surface { instance: 1, triangle, depth }
    }
}

/// One triangle over the whole view, so large that it is cut. Its alpha runs from 0 at the left edge to 1 at the right.
fn alphas(rasterizer: Rasterizer, unused_varyings: usize) -> Vec<u8> {
    let vertex = |[x, y, w]: [f32; 3]| {
        [vec![x * w, y * w, 0.5, w], vec![9.0; unused_varyings], vec![(x + 1.0) / 2.0; 4]]
    };
    let floats = [[-1.0, -1.0, 2.0], [7.0, -1.0, 2.0], [-1.0, 7.0, 2.0]].map(vertex).concat().concat();
    let mut pass = RenderPass {
        volume: Volume::new(Size::new(5, 1).expect("it is small"), [0.0; 2]),
        background: Background::Color([0.0; 4]),
        draws: vec![LastFour { floats, stride: 8 + unused_varyings }],
        layers: [vec![TriangleRun::whole(0, 1)], Vec::new(), Vec::new()],
        layers_write_depth: false,
        multisampled: false,
    };
    let mut pixels = [[0; 4]; 5];
    let target = Attachments { color: Some(&mut pixels), stride: 5, left: 0, surfaces: None };
    rasterizer.draw(&mut pass, &mut Bins::default(), target);
    pixels.map(|pixel| pixel[3]).into()
}

#[test]
fn any_number_of_varyings_is_cut_and_interpolated() {
    for rasterizer in [Rasterizer::SCALAR, Rasterizer::tuned()[0]] {
        for unused_varyings in [0, 3, 60] {
            let exact = [25.5, 76.5, 127.5, 178.5, 229.5];
            let found = alphas(rasterizer, unused_varyings);
            assert!(
                found.iter().zip(exact).all(|(found, exact)| (f32::from(*found) - exact).abs() <= 0.5),
                "{found:?}"
            );
        }
    }
}
