//! Colour textures, their mip levels and how they are sampled.

use std::fmt;

use crate::fault::{Invalid, require};
use crate::private::memory::{self, Activity};
use crate::srgb;

/// What a coordinate outside 0 to 1 reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The texture tiles.
    #[default]
    Repeat,
    /// The texture tiles, with every other tile mirrored.
    Mirror,
    /// The edge stretches on.
    Clamp,
}

/// How texels or mip levels are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest one alone.
    Nearest,
    /// The neighbours, weighted by distance.
    #[default]
    Linear,
}

/// How a texture is read. The default repeats and is trilinear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sampler {
    /// Across and down.
    pub wrap: [Wrap; 2],
    /// Where a texel covers a pixel or more.
    pub magnify: Filter,
    /// Where a texel covers less than a pixel.
    pub minify: Filter,
    /// Between mip levels. With `None` the texture has only its full-size level.
    pub mip: Option<Filter>,
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new(Wrap::Repeat, Filter::Linear, Some(Filter::Linear))
    }
}

impl Sampler {
    /// How a view's picture is read.
    pub const fn for_view(filter: Filter) -> Self {
        Self::new(Wrap::Clamp, filter, None)
    }

    /// One wrap mode for both axes, and one filter for both magnifying and minifying.
    pub const fn new(wrap: Wrap, filter: Filter, mip: Option<Filter>) -> Self {
        Self { wrap: [wrap; 2], magnify: filter, minify: filter, mip }
    }
}

/// One mip level.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureLevel {
    /// Texels across.
    pub width: u32,
    /// Texels down.
    pub height: u32,
    /// sRGB with straight alpha, top row first.
    pub texels: Vec<[u8; 4]>,
}

/// An sRGB image with its sampler.
#[derive(Clone, PartialEq, Eq)]
pub struct Texture {
    levels: Vec<TextureLevel>,
    sampler: Sampler,
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}, {} levels", self.levels[0].width, self.levels[0].height, self.levels.len())
    }
}

impl Texture {
    /// The longest side.
    pub const MAX_SIDE: u32 = 8192;

    /// Takes RGBA bytes, top row first, and builds the mip levels that the sampler needs.
    pub fn new(width: u32, height: u32, rgba: &[u8], sampler: Sampler) -> Result<Self, Invalid> {
        let limit = Self::MAX_SIDE;
        require!(
            width.min(height) > 0 && width.max(height) <= limit,
            "a texture must be 1 to {limit} texels a side, not {width}x{height}"
        );
        let needed = 4 * width as usize * height as usize;
        require!(rgba.len() == needed, "a {width}x{height} texture takes {needed} bytes, not {}", rgba.len());
        memory::ensure(Activity::Loading, (needed + needed / 3) as u64)?;
        let mut levels = vec![TextureLevel { width, height, texels: bytemuck::cast_slice(rgba).to_vec() }];
        while let Some(last) = levels.last().filter(|last| sampler.mip.is_some() && last.texels.len() > 1) {
            levels.push(halve(last));
        }
        Ok(Self { levels, sampler })
    }

    /// Limits the texture to this many mip levels below the full-size one.
    #[must_use]
    pub fn with_mip_levels(mut self, count: u32) -> Self {
        self.levels.truncate(1 + count as usize);
        self
    }

    /// From full size down.
    pub fn levels(&self) -> &[TextureLevel] {
        &self.levels
    }

    /// How it is read.
    pub fn sampler(&self) -> Sampler {
        self.sampler
    }
}

/// The next mip level: a box filter in linear light.
fn halve(level: &TextureLevel) -> TextureLevel {
    let width = (level.width / 2).max(1);
    let height = (level.height / 2).max(1);
    let linear = srgb::decoding_table();
    // Searching these is exact, and much faster than a power for each texel.
    let thresholds: [f32; 255] =
        std::array::from_fn(|below| srgb::to_linear((below as f64 + 0.5) / 255.0) as f32);
    let columns = box_taps(level.width, width);
    let rows = box_taps(level.height, height);
    let mut texels = Vec::with_capacity(width as usize * height as usize);
    for row in &rows {
        for column in &columns {
            let mut sum = [0.0f32; 4];
            for &(y, row_weight) in row {
                for &(x, column_weight) in column {
                    let [r, g, b, a] = level.texels[y * level.width as usize + x].map(usize::from);
                    for (total, value) in sum.iter_mut().zip([linear[r], linear[g], linear[b], a as f32]) {
                        *total += value * row_weight * column_weight;
                    }
                }
            }
            let encode = |light: f32| thresholds.partition_point(|&threshold| threshold <= light) as u8;
            texels.push([encode(sum[0]), encode(sum[1]), encode(sum[2]), (sum[3] + 0.5) as u8]);
        }
    }
    TextureLevel { width, height, texels }
}

/// For each new texel, the old ones under it and their weights. An odd side splits some between two.
fn box_taps(from: u32, to: u32) -> Vec<Vec<(usize, f32)>> {
    let taps = |texel: u32| {
        let start = texel * from;
        let end = (texel + 1) * from;
        let share = |old: u32| (end.min((old + 1) * to) - start.max(old * to)) as f32 / from as f32;
        (start / to..end.div_ceil(to)).map(|old| (old as usize, share(old))).collect()
    };
    (0..to).map(taps).collect()
}
