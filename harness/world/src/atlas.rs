//! One texture that holds a pack stack's block textures.
//!
//! Each lies in a cell twice its size, over which it repeats. No filter or mip level then reads a neighbour.

use std::sync::Arc;

use image::RgbaImage;
use viewproof_core::model::{Filter, Sampler, Texture, Wrap};

use crate::Pack;
use crate::base_pack::{self, TEXTURES};

const CELLS_ACROSS: u32 = 4;

#[derive(Debug)]
pub(crate) struct Atlas(pub Arc<Texture>);

impl Atlas {
    /// Later packs win.
    pub fn new(packs: &[Arc<Pack>], mip_levels: u32) -> Self {
        let topmost = |name| packs.iter().rev().find_map(|pack| pack.texture(name)).cloned();
        let textures = TEXTURES.map(|name| topmost(name).unwrap_or_else(|| base_pack::texture(name)));
        let tile = textures.iter().map(RgbaImage::width).fold(base_pack::SIDE, u32::max).next_power_of_two();
        let side = 2 * tile * CELLS_ACROSS;
        let image = RgbaImage::from_fn(side, side, |x, y| {
            let texture =
                &textures[(y / (2 * tile) * CELLS_ACROSS + x / (2 * tile)) as usize % textures.len()];
            let [x, y] = [x, y].map(|at| (at + tile / 2) % tile * texture.width() / tile);
            texture[(x, y)]
        });
        let mut sampler = Sampler::new(Wrap::Clamp, Filter::Nearest, None);
        if mip_levels > 0 {
            sampler.minify = Filter::Linear;
            sampler.mip = Some(Filter::Linear);
        }
        let texture = Texture::new(side, side, &image, sampler).expect("a pack's textures are small enough");
        Self(Arc::new(texture.with_mip_levels(mip_levels)))
    }

    /// The coordinates of a texture's top left corner.
    pub fn corner_of(name: &str) -> [f32; 2] {
        let index =
            TEXTURES.iter().position(|known| *known == name).expect("every kind has its textures") as u32;
        [index % CELLS_ACROSS, index / CELLS_ACROSS].map(|cell| (cell as f32 + 0.25) / CELLS_ACROSS as f32)
    }

    /// The side of a texture, in coordinates.
    pub const TILE: f32 = 0.5 / CELLS_ACROSS as f32;
}
