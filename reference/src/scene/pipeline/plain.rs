//! The plain pipeline: one triangle and one pixel at a time, as the rules are written.

use viewproof_core::backend::Surface;

use crate::number::srgb;
use crate::raster::{Alone, Polygon, Triangle, pixel_box};
use crate::scene::output::{self, Attachments, LayerSample, PassLayer};
use crate::scene::pass::{End, RenderPass};
use crate::scene::shading::DrawProgram;

#[derive(Clone, Copy)]
struct PixelState {
    /// By [`PassLayer`].
    layers: [LayerSample<f32>; 3],
    nearest: Surface,
}

pub(super) fn draw<P: DrawProgram>(pass: &RenderPass<'_, P>, mut target: Attachments<'_>) {
    let width = pass.size().width() as usize;
    let clear = LayerSample { color: [0.0; 4], depth: 0.0 };
    let blank = |index: usize| PixelState {
        layers: [
            LayerSample { color: pass.background_at(End::Least, index % width, index / width), ..clear },
            clear,
            clear,
        ],
        nearest: Surface::default(),
    };
    let mut pixels: Vec<PixelState> = (0..pass.size().area()).map(blank).collect();
    for layer in PassLayer::ALL {
        for PixelState { layers, .. } in &mut pixels {
            layers[layer as usize].depth = layers[PassLayer::Opaque as usize].depth;
        }
        for segment in pass.segments(layer) {
            for number in (0..segment.count).map(|position| segment.number(position)) {
                for_each_piece(pass, segment.draw, number, |piece| fill(pass, piece, layer, &mut pixels));
            }
        }
    }
    for (index, PixelState { layers: [opaque, alpha, fluid], nearest }) in pixels.into_iter().enumerate() {
        let color = srgb::encode(output::composite(opaque.color, [alpha, fluid])).map(|level| level as u8);
        if let Some(pixels) = &mut target.color {
            pixels[index / width * target.stride + target.left + index % width] = color;
        }
        if let Some(surfaces) = &mut target.surfaces {
            surfaces[index] = nearest;
        }
    }
}

/// Clips a triangle, and visits each piece that has an area and is not culled.
fn for_each_piece<P: DrawProgram>(
    pass: &RenderPass<'_, P>,
    draw: u32,
    number: u32,
    mut visit: impl FnMut(&Triangle<'_, P>),
) {
    let program = &pass.draws[draw as usize];
    let mut polygon = Polygon::default();
    pass.volume.clip(program, program.indices(number), &mut polygon);
    let corners = Vec::from_iter(polygon.corners());
    for last in 2..corners.len() {
        let piece = [corners[0], corners[last - 1], corners[last]];
        if let Some(triangle) = Triangle::set_up(program, [draw, number], piece) {
            visit(&triangle);
        }
    }
}

fn fill<P: DrawProgram>(
    pass: &RenderPass<'_, P>,
    triangle: &Triangle<'_, P>,
    layer: PassLayer,
    pixels: &mut [PixelState],
) {
    let program = pass.program_of(triangle);
    let plane = triangle.depth();
    let width = pass.size().width() as i32;
    let height = pass.size().height() as i32;
    let [[left, right], [top, bottom]] = pixel_box(triangle.subpixels(), 0);
    for y in top.max(0)..=bottom.min(height - 1) {
        for x in (left.max(0)..=right.min(width - 1)).filter(|&x| triangle.covers(x, y)) {
            let PixelState { layers, nearest } = &mut pixels[(y * width + x) as usize];
            let held = &mut layers[layer as usize];
            let center = [x as f32, y as f32];
            let depth = plane.at(center);
            if !layer.passes_depth_test(depth, held.depth) {
                continue;
            }
            let color = program.fragment(&Alone(triangle, 0.0), center, pass.volume.sample);
            if program.may_discard() && !program.survives(color[3]) {
                continue;
            }
            held.color = if layer == PassLayer::Opaque {
                program.opaque(0.0, || color)
            } else {
                output::over(color, held.color)
            };
            if layer == PassLayer::Opaque || pass.layers_write_depth {
                held.depth = depth;
            }
            if depth >= nearest.depth {
                *nearest = program.surface(triangle.number, depth);
            }
        }
    }
}
