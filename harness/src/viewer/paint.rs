//! A window's pixels: a picture, and then egui's triangles.
//!
//! It is done on the CPU, so the UI needs no adapter and outlives every device.

use std::collections::HashMap;

use egui::epaint::{Primitive, Vertex};
use egui::{ClippedPrimitive, ColorImage, ImageData, Pos2, Rect, TextureId, TexturesDelta};
use viewproof_core::Size;
use viewproof_core::output::Picture;

/// Each pixel is `0xAARRGGBB`, top row first.
pub(super) struct PanelFrame {
    pub size: Size,
    pub pixels: Vec<u32>,
}

fn packed([r, g, b]: [u8; 3]) -> u32 {
    u32::from_be_bytes([255, r, g, b])
}

impl PanelFrame {
    /// The picture is centred on black, as large as fits, by nearest neighbour.
    pub fn showing(picture: Option<&Picture>, size: Size) -> Self {
        let mut pixels = vec![packed([0; 3]); size.area()];
        if let Some(picture) = picture {
            let [[width, height], [from_width, from_height]] =
                [size, picture.size()].map(|size| [size.width() as usize, size.height() as usize]);
            let to_width = width.min(from_width * height / from_height);
            let to_height = height.min(from_height * width / from_width);
            let columns: Vec<usize> = (0..to_width).map(|x| x * from_width / to_width).collect();
            for (y, row) in
                pixels.chunks_exact_mut(width).skip((height - to_height) / 2).take(to_height).enumerate()
            {
                let from = &picture.pixels()[y * from_height / to_height * from_width..];
                for (pixel, &x) in row[(width - to_width) / 2..].iter_mut().zip(&columns) {
                    *pixel = packed([from[x][0], from[x][1], from[x][2]]);
                }
            }
        }
        Self { size, pixels }
    }

    /// egui's colours are premultiplied, and blend without decoding.
    fn triangle(&mut self, mut corners: [Vertex; 3], texture: &ColorImage, clip: Rect) {
        let cross =
            |a: Pos2, b: Pos2, point: Pos2| (a - point).x * (b - point).y - (a - point).y * (b - point).x;
        if cross(corners[0].pos, corners[1].pos, corners[2].pos) < 0.0 {
            corners.swap(1, 2);
        }
        let edges = [(1, 2), (2, 0), (0, 1)].map(|(from, to)| (corners[from].pos, corners[to].pos));
        let bounds = Rect::from_points(&corners.map(|corner| corner.pos)).expand(0.5).intersect(clip);
        let span = |from: f32, to: f32, side: u32| from.round() as u32..(to.round() as u32).min(side);
        for y in span(bounds.min.y, bounds.max.y, self.size.height()) {
            for x in span(bounds.min.x, bounds.max.x, self.size.width()) {
                let weights =
                    edges.map(|(from, to)| cross(from, to, Pos2::new(x as f32 + 0.5, y as f32 + 0.5)));
                // A pixel on a shared edge belongs to one side alone.
                let is_inside = |(weight, (from, to)): (&f32, &(Pos2, Pos2))| {
                    *weight > 0.0 || (*weight == 0.0 && (from.y, to.x) > (to.y, from.x))
                };
                if !weights.iter().zip(&edges).all(is_inside) {
                    continue;
                }
                let mix = |part: &dyn Fn(&Vertex) -> f32| {
                    (0..3).map(|index| weights[index] * part(&corners[index])).sum::<f32>()
                        / weights.iter().sum::<f32>()
                };
                let [column, row] = [0, 1].map(|axis| {
                    let side = texture.resolution()[axis];
                    ((mix(&|corner| corner.uv[axis]) * side as f32) as usize).min(side - 1)
                });
                let texel = texture[(column, row)];
                let [r, g, b, a] = [0, 1, 2, 3].map(|channel| {
                    mix(&|corner| corner.color[channel].into()) * f32::from(texel[channel]) / 255.0
                });
                let pixel = &mut self.pixels[(y * self.size.width() + x) as usize];
                let [_, under @ ..] = pixel.to_be_bytes();
                *pixel = packed([0, 1, 2].map(|channel| {
                    ([r, g, b][channel] + f32::from(under[channel]) * (1.0 - a / 255.0) + 0.5) as u8
                }));
            }
        }
    }
}

/// egui's textures.
#[derive(Default)]
pub(super) struct Painter(HashMap<TextureId, ColorImage>);

impl Painter {
    pub fn paint(
        &mut self,
        frame: &mut PanelFrame,
        mut changes: TexturesDelta,
        primitives: &[ClippedPrimitive],
        pixels_per_point: f32,
    ) {
        for (id, change) in
            changes.set.drain().flat_map(|(id, changes)| changes.into_iter().map(move |change| (id, change)))
        {
            let ImageData::Color(image) = change.image;
            let (Some([left, top]), Some(held)) = (change.pos, self.0.get_mut(&id)) else {
                self.0.insert(id, (*image).clone());
                continue;
            };
            for (index, pixel) in image.pixels().iter().enumerate() {
                held[(left + index % image.width(), top + index / image.width())] = *pixel;
            }
        }
        for ClippedPrimitive { clip_rect, primitive } in primitives {
            let Primitive::Mesh(mesh) = primitive else { continue };
            let Some(texture) = self.0.get(&mesh.texture_id) else { continue };
            let corner = |index: u32| Vertex {
                pos: mesh.vertices[index as usize].pos * pixels_per_point,
                ..mesh.vertices[index as usize]
            };
            for indices in mesh.indices.as_chunks::<3>().0 {
                frame.triangle(indices.map(corner), texture, *clip_rect * pixels_per_point);
            }
        }
        for id in changes.free.drain() {
            drop(self.0.remove(&id));
        }
    }
}
