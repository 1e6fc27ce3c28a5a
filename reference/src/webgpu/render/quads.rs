//! Cuts a tile's triangles into quads of 2×2 pixels, each with the samples that are covered.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::draw::ShadedDraw;
use super::fragments::FragmentStage;
use crate::number::{Number, Wide, dispatch, each, scramble};
use crate::raster::{
    BLOCKS, Bins, PixelBlock, Plane, SAMPLES, Tile, Triangle, VertexSource, doubled_area, for_each_block,
};
use crate::webgpu::resource::Encoding;

/// One bit for each sample of a pixel.
pub(crate) type Coverage = u8;

/// A triangle, or a piece of one, with what its fragments share.
#[derive(Clone, Copy)]
pub(crate) struct Primitive<'a> {
    pub draw: &'a ShadedDraw,
    pub triangle: Triangle<'a, ShadedDraw>,
    pub is_back: bool,
    /// Before the viewport's range is applied.
    depth: Plane,
    depth_bias: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Quad {
    /// Its top left pixel.
    pub origin: [i32; 2],
    /// In reading order.
    pub coverage: [Coverage; 4],
}

impl Quad {
    #[inline(always)]
    pub fn pixel(&self, index: usize) -> [i32; 2] {
        [self.origin[0] + index as i32 % 2, self.origin[1] + index as i32 / 2]
    }
}

/// From the pixel's centre.
#[inline(always)]
pub(crate) fn sample_offset(samples: u32, sample: usize) -> [f32; 2] {
    if samples == 1 { [0.0; 2] } else { SAMPLES[sample % 4] }
}

impl<'a> Primitive<'a> {
    pub fn new(
        draw: &'a ShadedDraw,
        mut triangle: Triangle<'a, ShadedDraw>,
        encoding: Option<Encoding>,
        lean: i32,
    ) -> Self {
        if draw.pipeline.primitive.unclipped_depth {
            (0..3).for_each(|corner| {
                triangle.corners[corner][2] = triangle.vertices[corner][2] * triangle.corners[corner][3]
            });
        }
        let mut this = Self {
            draw,
            triangle,
            is_back: draw.shows_back(triangle.back),
            depth: triangle.depth(),
            depth_bias: 0.0,
        };
        if let Some(state) = draw.pipeline.depth_stencil.as_ref().filter(|state| state.bias.is_enabled()) {
            let ([near, far], bias) = (draw.depth_range, state.bias);
            let step = match encoding {
                Some(Encoding::Unorm) => 1.0 / 65535.0,
                // It is stored as a float, but programs tune their bias on cards that give it 24 bits.
                _ if state.format.aspect_specific_format(wgpu_types::TextureAspect::DepthOnly)
                    == Some(wgpu_types::TextureFormat::Depth24Plus) =>
                {
                    f32::EPSILON / 2.0
                }
                _ => {
                    let deepest = triangle
                        .corners
                        .iter()
                        .map(|corner| (near + corner[2] * (far - near)).abs())
                        .fold(0.0, f32::max);
                    f32::from_bits(deepest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
                }
            };
            let slope = this.depth.slope[0].abs().max(this.depth.slope[1].abs()) * (far - near).abs();
            let whole = bias.constant as f32 * step + bias.slope_scale * slope;
            let is_past = bias.clamp > 0.0 && whole > bias.clamp || bias.clamp < 0.0 && whole < bias.clamp;
            this.depth_bias = if is_past { bias.clamp } else { whole };
        }
        if lean != 0 && this.depth.slope != [0.0; 2] {
            // Another device rounds each sloping plane in its own way, but the same plane always alike.
            let corners = triangle
                .corners
                .as_flattened()
                .iter()
                .fold(0, |bits, float| scramble(bits ^ u64::from(float.to_bits())));
            let roundings = (lean * ((corners % 9) as i32 - 4)) as f32;
            this.depth_bias += roundings * f32::EPSILON / 2.0
                * triangle.corners.iter().map(|corner| corner[2]).fold(0.0, f32::max)
                * (draw.depth_range[1] - draw.depth_range[0]);
        }
        this
    }

    /// At a point on the screen, where pixel centres are whole numbers.
    #[inline(always)]
    pub fn depth_at(&self, point: [f32; 2]) -> f32 {
        let [near, far] = self.draw.depth_range;
        self.within_range(near + self.depth.at(point) * (far - near) + self.depth_bias)
    }

    /// The same, in each lane.
    #[inline(always)]
    pub fn depths_at<S: Simd>(&self, points: [Wide<S>; 2]) -> Wide<S> {
        let [near, far] = self.draw.depth_range;
        let Wide(depths) = self.depth.at(points).scale(far - near).offset(near).offset(self.depth_bias);
        let [near, far] = each!(end in 2 => points[0].constant([near, far][end]).0);
        Wide(depths.simd_gt(far).select(far, depths.simd_gt(near).select(depths, near)))
    }

    /// A NaN gives the near end.
    #[inline(always)]
    pub fn within_range(&self, depth: f32) -> f32 {
        let [near, far] = self.draw.depth_range;
        if depth > far {
            far
        } else if depth > near {
            depth
        } else {
            near
        }
    }
}

/// Gives the stage each quad of the tile that has a covered sample, in drawing order.
pub(crate) fn draw_tile<'a>(
    level: Level,
    (bins, draws): (&'a Bins, &'a [ShadedDraw]),
    tile: &Tile,
    stage: &mut FragmentStage<'a, '_>,
) {
    let (samples, encoding) =
        (stage.framebuffer.samples, stage.framebuffer.depth.map(|depth| depth.codec.encoding));
    let (mut lanes_by_sample, mut touched) = ([[0u16; 4]; BLOCKS], Vec::new());
    bins.for_each(draws, 0, tile, |triangle| {
        let draw = &draws[triangle.draw as usize];
        let span = each!(axis in 2 => [tile.span[axis][0].max(draw.span[axis][0]), tile.span[axis][1].min(draw.span[axis][1])]);
        // Binning for samples also keeps thin triangles that are culled or have no area.
        let is_culled = triangle.back && draw.faces().culls_back || doubled_area(triangle.subpixels()) == 0;
        if is_culled || span.iter().any(|[first, last]| first > last) {
            return;
        }
        for sample in (0..samples as usize).filter(|sample| draw.pipeline.multisample.mask >> sample & 1 == 1) {
            // Moving the triangle puts the sample on the pixel's centre. Samples lie on the subpixel grid, so this is exact.
            let (mut moved, offset) = (*triangle, sample_offset(samples, sample));
            moved.corners.iter_mut().for_each(|corner| (0..2).for_each(|axis| corner[axis] -= offset[axis]));
            dispatch!(level, simd => for_each_block(simd, &moved, &Tile { span, ..*tile }, #[inline(always)] |block, lanes| {
                if lanes_by_sample[block.index] == [0; 4] {
                    touched.push(block);
                }
                lanes_by_sample[block.index][sample] = lanes.to_bitmask() as u16;
            }));
        }
        if touched.is_empty() {
            return;
        }
        stage.begin_primitive(Primitive::new(draw, *triangle, encoding, stage.context.freedoms.arithmetic.lean));
        let blocks = touched.drain(..).map(|block| {
            let (lanes, within) = (std::mem::take(&mut lanes_by_sample[block.index]), lanes_within(block, span));
            (block, each!(sample in 4 => lanes[sample] & within))
        });
        dispatch!(level, simd => stage.add_blocks(simd, blocks));
    });
}

/// Of a block's sixteen lanes, in reading order.
#[inline(always)]
fn lanes_within(block: PixelBlock, span: [[i32; 2]; 2]) -> u16 {
    let [columns, rows] = each!(axis in 2 => {
        let [first, last] = span[axis].map(|end| end - block.origin[axis]);
        let bits = [1, 4][axis];
        (1u32 << (bits * (last + 1).clamp(0, 4))) - (1 << (bits * first.clamp(0, 4)))
    });
    ((columns * 0x1111) & rows) as u16
}

/// The first lane of each quad of a block.
pub(crate) const QUADS_OF_A_BLOCK: [usize; 4] = [0, 2, 8, 10];

/// That of the quad which starts at this lane of a block.
#[inline(always)]
pub(crate) fn coverage_of(lanes_by_sample: [u16; 4], first: usize) -> [Coverage; 4] {
    let lanes =
        (0..4).fold(0, |all, sample| all | u64::from(lanes_by_sample[sample]) << (16 * sample)) >> first;
    // A product moves the bit that each sample has for one pixel, 16 apart, to lie side by side.
    each!(pixel in 4 => ((lanes >> [0, 1, 4, 5][pixel] & 0x1_0001_0001_0001).wrapping_mul(0x1_0002_0004_0008) >> 48 & 0xf) as Coverage)
}
