//! The plain rasterizer: one triangle and one pixel at a time, as the rules are written.

use viewproof_core::backend::Surface;

use crate::interpolate::Alone;
use crate::scene::{Canvas, Scene};
use crate::setup::{Triangle, doubled_area, inverse_area, orient, pixel_box, subpixels};
use crate::shade::{self, Color};

#[derive(Clone, Copy)]
struct Pixel {
    /// The colour and depth of the diffuse, alpha and fluid layers.
    layers: [(Color<f32>, f32); 3],
    nearest: Surface,
}

pub(crate) fn draw(scene: &Scene<'_>, mut canvas: Canvas<'_>) {
    let width = scene.size.width() as usize;
    let blank = |index: usize| Pixel {
        layers: [(scene.backdrop(0, index % width, index / width), 0.0), ([0.0; 4], 0.0), ([0.0; 4], 0.0)],
        nearest: Surface::default(),
    };
    let mut pixels: Vec<Pixel> = (0..scene.size.area()).map(blank).collect();
    for (layer, segments) in scene.layers.iter().enumerate() {
        pixels.iter_mut().for_each(|pixel| pixel.layers[layer].1 = pixel.layers[0].1);
        for segment in segments {
            for position in 0..segment.count {
                for_each_piece(scene, segment.draw, segment.number(position), |piece| {
                    fill(scene, piece, layer, &mut pixels)
                });
            }
        }
    }
    for (index, Pixel { layers: [diffuse, alpha, fluid], nearest }) in pixels.into_iter().enumerate() {
        let color = shade::encode(shade::composite(diffuse.0, [alpha, fluid])).map(|level| level as u8);
        if let Some(pixels) = &mut canvas.color {
            pixels[index / width * canvas.stride + canvas.left + index % width] = color;
        }
        if let Some(surfaces) = &mut canvas.surfaces {
            surfaces[index] = nearest;
        }
    }
}

/// Clips a triangle, and visits each piece that has an area and is not culled.
fn for_each_piece(scene: &Scene<'_>, draw: u32, number: u32, mut visit: impl FnMut(&Triangle<'_>)) {
    let (state, mut polygon) = (&scene.draws[draw as usize], Vec::new());
    let vertices = state.corners(number).map(|index| &state.vertices[index as usize]);
    scene.volume(0.0).clip(&state.record.clip_from_object, vertices, &mut polygon);
    for last in 2..polygon.len() {
        let piece = [&polygon[0], &polygon[last - 1], &polygon[last]];
        let area = doubled_area(piece.map(|corner| subpixels(&corner.0)));
        let (order, back) = orient(area, state.plan.mirrored);
        if area != 0 && (!back || state.plan.double_sided) {
            let (corners, vertices) = (order.map(|i| piece[i].0), order.map(|i| &piece[i].1));
            visit(&Triangle {
                corners,
                vertices,
                inverse_area: inverse_area(area),
                back,
                clipped: true,
                draw,
                number,
            });
        }
    }
}

fn fill(scene: &Scene<'_>, triangle: &Triangle<'_>, layer: usize, pixels: &mut [Pixel]) {
    let draw = &scene.draws[triangle.draw as usize];
    let plane = triangle.depth();
    let (width, height) = (scene.size.width() as i32, scene.size.height() as i32);
    let [[left, right], [top, bottom]] = pixel_box(triangle.subpixels(), 0);
    for y in top.max(0)..=bottom.min(height - 1) {
        for x in (left.max(0)..=right.min(width - 1)).filter(|&x| triangle.covers(x, y)) {
            let Pixel { layers, nearest } = &mut pixels[(y * width + x) as usize];
            let ((held, held_depth), center) = (&mut layers[layer], [x as f32, y as f32]);
            let depth = plane.at(center);
            if !(depth > *held_depth || (layer > 0 && depth == *held_depth)) {
                continue;
            }
            let color = shade::fragment(draw, &Alone(triangle, 0.0), center);
            if (draw.plan.blended || draw.plan.masked) && !shade::survives(draw, color[3]) {
                continue;
            }
            *held = if layer == 0 { shade::opaque(draw, 0.0, || color) } else { shade::over(color, *held) };
            if layer == 0 || scene.layers_write_depth {
                *held_depth = depth;
            }
            if depth >= nearest.depth {
                *nearest = scene.surface(triangle, depth);
            }
        }
    }
}
