//! The plain pipeline: one triangle and one pixel at a time, as the rules are written.

use viewproof_core::backend::Surface;

use crate::commands::{End, RenderPass};
use crate::output::{self, Attachments, Layer, Sample};
use crate::program::Program;
use crate::raster::{Alone, Polygon, Triangle, pixel_box};
use crate::texture::srgb;

#[derive(Clone, Copy)]
struct Pixel {
    /// By [`Layer`].
    layers: [Sample<f32>; 3],
    nearest: Surface,
}

pub(super) fn draw<P: Program>(pass: &RenderPass<'_, P>, mut target: Attachments<'_>) {
    let (width, clear) = (pass.size().width() as usize, Sample { color: [0.0; 4], depth: 0.0 });
    let blank = |index: usize| Pixel {
        layers: [
            Sample { color: pass.background_at(End::Least, index % width, index / width), ..clear },
            clear,
            clear,
        ],
        nearest: Surface::default(),
    };
    let mut pixels: Vec<Pixel> = (0..pass.size().area()).map(blank).collect();
    for layer in Layer::ALL {
        for Pixel { layers, .. } in &mut pixels {
            layers[layer as usize].depth = layers[Layer::Opaque as usize].depth;
        }
        for segment in pass.segments(layer) {
            for number in (0..segment.count).map(|position| segment.number(position)) {
                for_each_piece(pass, segment.draw, number, |piece| fill(pass, piece, layer, &mut pixels));
            }
        }
    }
    for (index, Pixel { layers: [opaque, alpha, fluid], nearest }) in pixels.into_iter().enumerate() {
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
fn for_each_piece<P: Program>(
    pass: &RenderPass<'_, P>,
    draw: u32,
    number: u32,
    mut visit: impl FnMut(&Triangle<'_, P>),
) {
    let (program, mut polygon) = (&pass.draws[draw as usize], Polygon::default());
    pass.volume.clip(program, program.indices(number), &mut polygon);
    let corners = Vec::from_iter(polygon.corners());
    for last in 2..corners.len() {
        let piece = [corners[0], corners[last - 1], corners[last]];
        Triangle::set_up(program, [draw, number], piece).iter().for_each(&mut visit);
    }
}

fn fill<P: Program>(
    pass: &RenderPass<'_, P>,
    triangle: &Triangle<'_, P>,
    layer: Layer,
    pixels: &mut [Pixel],
) {
    let (program, plane) = (pass.program_of(triangle), triangle.depth());
    let (width, height) = (pass.size().width() as i32, pass.size().height() as i32);
    let [[left, right], [top, bottom]] = pixel_box(triangle.subpixels(), 0);
    for y in top.max(0)..=bottom.min(height - 1) {
        for x in (left.max(0)..=right.min(width - 1)).filter(|&x| triangle.covers(x, y)) {
            let Pixel { layers, nearest } = &mut pixels[(y * width + x) as usize];
            let (held, center) = (&mut layers[layer as usize], [x as f32, y as f32]);
            let depth = plane.at(center);
            if !layer.passes_depth_test(depth, held.depth) {
                continue;
            }
            let color = program.fragment(&Alone(triangle, 0.0), center, pass.volume.sample);
            if program.may_discard() && !program.survives(color[3]) {
                continue;
            }
            held.color = if layer == Layer::Opaque {
                program.opaque(0.0, || color)
            } else {
                output::over(color, held.color)
            };
            if layer == Layer::Opaque || pass.layers_write_depth {
                held.depth = depth;
            }
            if depth >= nearest.depth {
                *nearest = program.surface(triangle.number, depth);
            }
        }
    }
}
