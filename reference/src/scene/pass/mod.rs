//! The work that the reference is given, as plain data, and the resources that it names.

pub(crate) mod needs;
mod scene;
mod store;

use fearless_simd::{Level, Simd};
use viewproof_core::Size;

pub(crate) use self::scene::ScenePrograms;
pub(crate) use self::store::Store;
use crate::number::{LANES, Rgba, Wide, each, srgb};
use crate::raster::{Bins, Dilation, PixelBlock, Tile, Triangle, TriangleRun, Volume};
use crate::scene::output::PassLayer;
use crate::scene::shading::DrawProgram;

/// What shows where nothing opaque is drawn.
pub(crate) enum Background<'a> {
    Color([f32; 4]),
    /// By [`End`].
    Image([&'a [[u8; 4]]; 2]),
}

/// Which end to take of something that is known only within a range. Drawing takes the least.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Least,
    Most,
}

/// Draws of one kind of program, into one target.
pub(crate) struct RenderPass<'a, P> {
    pub volume: Volume,
    pub background: Background<'a>,
    pub draws: Vec<P>,
    /// By [`PassLayer`].
    pub layers: [Vec<TriangleRun<'a>>; 3],
    pub layers_write_depth: bool,
    pub multisampled: bool,
}

impl<P: DrawProgram> RenderPass<'_, P> {
    #[inline(always)]
    pub fn size(&self) -> Size {
        self.volume.size
    }

    #[inline(always)]
    pub fn program_of(&self, triangle: &Triangle<'_, P>) -> &P {
        &self.draws[triangle.draw as usize]
    }

    pub fn segments(&self, layer: PassLayer) -> &[TriangleRun<'_>] {
        &self.layers[layer as usize]
    }

    pub fn bin(&self, level: Level, bins: &mut Bins, volume: Volume, dilations: Option<&[Dilation]>) {
        bins.fill(level, (&self.draws, &self.layers), volume, dilations);
    }

    pub fn blends_in(&self, bins: &Bins, tile: &Tile) -> bool {
        PassLayer::BLENDED.iter().any(|layer| !bins.is_empty(*layer as usize, tile))
    }

    #[inline(always)]
    pub fn for_each_triangle<'a>(
        &'a self,
        bins: &'a Bins,
        layer: PassLayer,
        tile: &Tile,
        visit: impl FnMut(&Triangle<'a, P>),
    ) {
        bins.for_each(&self.draws, layer as usize, tile, visit);
    }

    /// Past the edge it repeats the last pixel.
    #[inline(always)]
    pub fn background_at(&self, end: End, x: usize, y: usize) -> Rgba<f32> {
        match &self.background {
            Background::Color(color) => *color,
            Background::Image(ends) => {
                let pixels = ends[end as usize];
                srgb::decode(pixels[(y * self.size().width() as usize + x).min(pixels.len() - 1)])
            }
        }
    }

    #[inline(always)]
    pub fn background_of<S: Simd>(&self, simd: S, end: End, block: PixelBlock) -> Rgba<Wide<S>> {
        if let Background::Color(color) = &self.background {
            return each!(c in 4 => Wide::splat(simd, color[c]));
        }
        let mut colors = [[0.0; 4]; LANES];
        for (lane, color) in colors.iter_mut().enumerate() {
            let [x, y] = block.pixel(lane);
            *color = self.background_at(end, x as usize, y as usize);
        }
        Wide::gather(simd, colors)
    }
}
