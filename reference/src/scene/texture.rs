//! Textures as the rasterizers keep and sample them.

use viewproof_core::model::{Filter, Sampler, Wrap};
use viewproof_core::srgb;

use crate::number::{Lanes, each};

/// The stored value of full intensity. A power of two, so that 1 stays exactly 1.
pub(super) const FULL: f32 = 32768.0;

/// Every mip level in linear light. Each has a border of one texel that holds what wrapping would read
/// there, so a bilinear footprint is always two pairs of neighbours.
pub(crate) struct Texels {
    texels: Vec<[u16; 4]>,
    /// Each level is its width, height, first index and row stride, so that one lookup fetches all four. The index is
    /// the bits of a `u32`, since an `f32` is exact only to 2²⁴.
    levels: Vec<[f32; 4]>,
    pub sampler: Sampler,
    /// The least and greatest value of each channel, in any level.
    pub extremes: [[f32; 4]; 2],
}

/// The four texels around a point, and where the point lies among them.
pub(crate) struct TexelQuad<L> {
    /// By row and then column, as stored.
    pub texels: [[[L; 4]; 2]; 2],
    pub fraction: [L; 2],
}

impl<L: Lanes> TexelQuad<L> {
    #[inline(always)]
    pub fn blend(&self, [across, down]: [L; 2]) -> [L; 4] {
        let [top, bottom] = &self.texels;
        each!(c in 4 => top[0][c].lerp(top[1][c], across).lerp(bottom[0][c].lerp(bottom[1][c], across), down))
    }
}

/// The weight that a nearest filter gives in place of a bilinear one.
#[inline(always)]
pub(crate) fn nearest<L: Lanes>(fraction: L) -> L {
    L::select(fraction.below(fraction.constant(0.5)), fraction.constant(0.0), fraction.constant(1.0))
}

impl Texels {
    /// Each level is its width, its height and its sRGB texels.
    pub fn new<'a>(
        levels: impl Iterator<Item = (u32, u32, &'a [[u8; 4]])> + Clone,
        sampler: Sampler,
    ) -> Self {
        let color = srgb::decoding_table().map(|linear| (linear * FULL + 0.5) as u16);
        let alpha: [u16; 256] = std::array::from_fn(|level| (level as f32 / 255.0 * FULL + 0.5) as u16);
        let decode =
            |texel: &[u8; 4]| each!(c in 4 => if c < 3 { &color } else { &alpha }[usize::from(texel[c])]);
        let mut this = Self { texels: Vec::new(), levels: Vec::new(), sampler, extremes: [[0.0; 4]; 2] };
        this.texels.reserve_exact(
            levels.clone().map(|(width, height, _)| ((width + 2) * (height + 2)) as usize).sum(),
        );
        for (width, height, source) in levels {
            this.levels.push([
                width as f32,
                height as f32,
                f32::from_bits(this.texels.len() as u32),
                width as f32 + 2.0,
            ]);
            let width = width as usize;
            let height = height as usize;
            let borders =
                |wrap, count: usize| if wrap == Wrap::Repeat { [count - 1, 0] } else { [0, count - 1] };
            let [left, right] = borders(sampler.wrap[0], width);
            let [top, bottom] = borders(sampler.wrap[1], height);
            for y in [top].into_iter().chain(0..height).chain([bottom]) {
                let row = &source[y * width..][..width];
                this.texels.extend([&row[left]].into_iter().chain(row).chain([&row[right]]).map(decode));
            }
        }
        let fold = |start: u16, pick: fn(u16, u16) -> u16| {
            this.texels
                .iter()
                .fold([start; 4], |held, texel| each!(c in 4 => pick(held[c], texel[c])))
                .map(f32::from)
        };
        this.extremes = [fold(u16::MAX, Ord::min), fold(0, Ord::max)];
        this
    }

    pub fn full_size(&self) -> [f32; 2] {
        [self.levels[0][0], self.levels[0][1]]
    }

    pub fn last_level(&self) -> f32 {
        (self.levels.len() - 1) as f32
    }

    /// Whether the result depends on the level of detail at all.
    pub fn needs_lod(&self) -> bool {
        self.levels.len() > 1 || self.sampler.magnify != self.sampler.minify
    }

    /// The width, height, first index and stride of each lane's level.
    #[inline(always)]
    pub fn layout<L: Lanes>(&self, level: L) -> [L; 4] {
        level.look_up(&self.levels)
    }

    #[inline(always)]
    pub fn quad<L: Lanes>(&self, layout: &[L; 4], uv: [L; 2]) -> TexelQuad<L> {
        // Adding a half gives the position among texel centres, counted from the border.
        let at = each!(axis in 2 => (wrapped(uv[axis], self.sampler.wrap[axis]) * layout[axis]).offset(0.5));
        let [column, row] = each!(axis in 2 => at[axis].floor());
        TexelQuad {
            texels: each!(step in 2 => layout[2].texel_pair(&self.texels, row.offset(step as f32), layout[3], column)),
            fraction: [at[0] - column, at[1] - row],
        }
    }

    /// The longer of the two steps, in texels, that one pixel across and one pixel down make; squared.
    #[inline(always)]
    pub fn footprint_squared<L: Lanes>(&self, slopes: &[[L; 2]; 2]) -> L {
        let size = self.full_size();
        let [across, down] = each!(step in 2 => slopes[0][step].scale(size[0]).square() + slopes[1][step].scale(size[1]).square());
        across.max(down).max(across.constant(1e-12))
    }

    /// Linear RGBA. `slopes` holds, for u and for v, the change per pixel across and down.
    #[inline(always)]
    pub fn sample<L: Lanes>(&self, uv: [L; 2], slopes: &[[L; 2]; 2]) -> [L; 4] {
        let zero = uv[0].constant(0.0);
        let lod = if self.needs_lod() { self.footprint_squared(slopes).log2().scale(0.5) } else { zero };
        let magnified = lod.at_most(zero);
        let level = lod.clamp(0.0, self.last_level());
        let lower =
            if self.sampler.mip == Some(Filter::Nearest) { level.offset(0.5).floor() } else { level.floor() };
        let toward_upper = if self.sampler.mip == Some(Filter::Linear) { level - lower } else { zero };

        let mut color = [zero; 4];
        for step in 0..1 + usize::from(L::any(zero.below(toward_upper))) {
            let quad =
                self.quad(&self.layout(lower.offset(step as f32).min(zero.offset(self.last_level()))), uv);
            let filtered = quad.blend(each!(axis in 2 => self.weight(quad.fraction[axis], magnified)));
            color =
                if step == 0 { filtered } else { each!(c in 4 => color[c].lerp(filtered[c], toward_upper)) };
        }
        each!(c in 4 => color[c].scale(1.0 / FULL))
    }

    #[inline(always)]
    fn weight<L: Lanes>(&self, fraction: L, magnified: L::Mask) -> L {
        match (self.sampler.magnify, self.sampler.minify) {
            (Filter::Linear, Filter::Linear) => fraction,
            (Filter::Nearest, Filter::Nearest) => nearest(fraction),
            (Filter::Linear, Filter::Nearest) => L::select(magnified, fraction, nearest(fraction)),
            (Filter::Nearest, Filter::Linear) => L::select(magnified, nearest(fraction), fraction),
        }
    }
}

/// Always from 0 to 1, even for NaN, so that no texel index is out of range.
#[inline(always)]
fn wrapped<L: Lanes>(coordinate: L, wrap: Wrap) -> L {
    let folded = match wrap {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::Mirror => (coordinate - coordinate.scale(0.5).offset(0.5).floor().scale(2.0)).abs(),
        Wrap::Clamp => coordinate,
    };
    folded.clamp(0.0, 1.0)
}
