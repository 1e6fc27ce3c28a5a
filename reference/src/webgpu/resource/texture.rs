//! A WebGPU texture's memory, and views of it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
#[cfg(feature = "scenes")]
use viewproof_base::Size;
use wgpu_types::{
    ComponentSwizzle, Extent3d, TextureAspect, TextureComponentSwizzle, TextureDimension, TextureFormat,
    TextureUsages, TextureViewDimension,
};

use super::buffer::{load, store};
use super::codec::Codec;
use super::runs::{fill_words, read_words, write_words};
use super::{Buffer, compressed};
use crate::number::each;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::portability::Witnessed;

/// For a clear. It is a whole number of texels.
const WORDS_PER_TASK: usize = 1 << 16;

/// The words after a grid's last, so that four can be loaded from any texel.
const PADDING: usize = 3;
const CACHE_LINE_BYTES: usize = 64;

/// One aspect of one mip level. Each texel has whole words, so that two threads never share one.
#[derive(Debug)]
pub(crate) struct TexelGrid {
    memory: Buffer,
    /// The words of `memory` that it uses. They start a cache line, so that a vector of a row seldom lies in two.
    used: Range<usize>,
    /// Width, height, and depth or layers.
    pub size: [u32; 3],
    pub samples: u32,
    /// Of one sample.
    pub bytes: usize,
    /// A word for each sample, in which the check of portability says what last wrote it.
    notes: OnceLock<Buffer>,
    /// A word for each sample of depth, which names the triangle that last wrote it.
    triangle_notes: OnceLock<Buffer>,
    /// If not, no note says that its sample is undefined.
    pub may_be_undefined: AtomicBool,
    /// Whether a judged device has written it, and cannot give it back.
    pub is_unknown: AtomicBool,
}

#[derive(Debug)]
struct MipLevel {
    /// Colour or depth.
    texels: Option<TexelGrid>,
    stencil: Option<TexelGrid>,
    /// A compressed format's blocks, which copies move.
    blocks: Option<TexelGrid>,
}

/// What a texture is made with. Captures store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in wgpu's descriptor")]
pub struct TextureShape {
    pub label: String,
    pub size: Extent3d,
    pub mip_level_count: u32,
    pub sample_count: u32,
    pub dimension: TextureDimension,
    pub format: TextureFormat,
    pub usage: TextureUsages,
    pub view_formats: Vec<TextureFormat>,
    pub binding_dimension: Option<TextureViewDimension>,
}

impl TextureShape {
    /// Of all its levels and samples, with no padding.
    pub fn bytes(&self) -> u64 {
        let level =
            |level| self.format.theoretical_memory_footprint(self.size.mip_level_size(level, self.dimension));
        (0..self.mip_level_count).map(level).sum::<u64>() * u64::from(self.sample_count)
    }

    /// With one level, layer and sample, to be drawn into and sampled.
    pub(crate) fn flat([width, height]: [u32; 2], format: TextureFormat) -> Self {
        Self {
            label: String::new(),
            size: Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format,
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
            view_formats: Vec::new(),
            binding_dimension: None,
        }
    }
}

/// Texels that start as zeros.
#[derive(Debug)]
pub struct Texture {
    /// What it was made with.
    pub shape: TextureShape,
    levels: Vec<MipLevel>,
    pub(crate) witnessed: Mutex<Witnessed>,
}

/// The part of a texture that a view or a clear takes. Captures store it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in wgpu's descriptor")]
pub struct ViewShape {
    pub format: Option<TextureFormat>,
    pub dimension: Option<TextureViewDimension>,
    pub usage: Option<TextureUsages>,
    pub aspect: TextureAspect,
    pub base_mip_level: u32,
    pub mip_level_count: Option<u32>,
    pub base_array_layer: u32,
    pub array_layer_count: Option<u32>,
    /// `None` if each channel stays in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub swizzle: Option<TextureComponentSwizzle>,
}

/// Some levels and layers of a texture, in some format.
#[derive(Debug)]
pub struct TextureView {
    /// What it is a view of.
    pub texture: Arc<Texture>,
    /// What it was made with.
    pub shape: ViewShape,
    pub(crate) codec: Codec,
    pub(crate) dimension: TextureViewDimension,
    pub(crate) levels: Range<u32>,
    pub(crate) layers: Range<u32>,
}

pub(crate) fn codec_of(format: TextureFormat, aspect: TextureAspect) -> Result<Codec, ExecutionError> {
    let is_both = aspect == TextureAspect::All && format.is_combined_depth_stencil_format();
    let one_aspect = format.aspect_specific_format(if is_both { TextureAspect::DepthOnly } else { aspect });
    let codec = one_aspect.and_then(compressed::decoded_format).and_then(Codec::of_texture);
    codec.ok_or_else(|| ExecutionError::unsupported(format!("the reference has no {format:?} textures")))
}

impl TexelGrid {
    fn new(size: [u32; 3], samples: u32, bytes: usize) -> Result<Self, ExecutionError> {
        let count = size.iter().chain([&samples]).map(|&side| u64::from(side)).product::<u64>();
        let words = count * bytes.div_ceil(4) as u64 + PADDING as u64;
        // An allocation that is aligned by the allocator would be zeroed at once, and so cost its pages.
        let memory = Buffer::new(4 * words + CACHE_LINE_BYTES as u64)?;
        let first = memory.words().as_ptr().addr().wrapping_neg() % CACHE_LINE_BYTES / 4;
        Ok(Self {
            memory,
            used: first..first + words as usize,
            size,
            samples,
            bytes,
            notes: OnceLock::new(),
            triangle_notes: OnceLock::new(),
            may_be_undefined: false.into(),
            is_unknown: false.into(),
        })
    }

    /// The note of each of these samples, which are a [`run`](Self::run). There are none until they are started.
    pub fn notes(&self, run: &[AtomicU32]) -> &[AtomicU32] {
        self.beside(run, &self.notes)
    }

    /// The same, for the notes of triangles.
    pub fn triangle_notes(&self, run: &[AtomicU32]) -> &[AtomicU32] {
        self.beside(run, &self.triangle_notes)
    }

    fn beside<'a>(&self, run: &[AtomicU32], notes: &'a OnceLock<Buffer>) -> &'a [AtomicU32] {
        let first = (run.as_ptr().addr() - self.words().as_ptr().addr()) / 4;
        let words = self.bytes.div_ceil(4);
        notes.get().map_or(&[], |notes| &notes.words()[first / words..][..run.len() / words])
    }

    pub fn start_notes(&self) -> Result<(), ExecutionError> {
        self.start(&self.notes)
    }

    pub fn start_triangle_notes(&self) -> Result<(), ExecutionError> {
        self.start(&self.triangle_notes)
    }

    fn start(&self, notes: &OnceLock<Buffer>) -> Result<(), ExecutionError> {
        if notes.get().is_none() {
            let samples = self.words().len() / self.bytes.div_ceil(4);
            _ = notes.set(Buffer::new(4 * samples as u64)?);
        }
        Ok(())
    }

    /// The words of `count` samples in a row, from this one on. It must be in the grid.
    #[inline(always)]
    pub fn run(&self, [x, y, z]: [u32; 3], sample: u32, count: u32) -> &[AtomicU32] {
        let texel = (z as usize * self.size[1] as usize + y as usize) * self.size[0] as usize + x as usize;
        let words = self.bytes.div_ceil(4);
        &self.words()[(texel * self.samples as usize + sample as usize) * words..][..count as usize * words]
    }

    #[inline(always)]
    pub fn texel(&self, position: [u32; 3], sample: u32) -> &[AtomicU32] {
        self.run(position, sample, 1)
    }

    /// Fills `bytes` from this texel on, packed as in a buffer.
    pub fn read_row(&self, start: [u32; 3], bytes: &mut [u8]) {
        let words = self.run(start, 0, (bytes.len() / self.bytes) as u32);
        match self.bytes {
            4.. => read_words(words, bytes.as_chunks_mut().0),
            used => {
                for (to, word) in bytes.chunks_mut(used).zip(words) {
                    to.copy_from_slice(&load(word).to_le_bytes()[..used]);
                }
            }
        }
    }

    fn write_row(&self, start: [u32; 3], bytes: &[u8]) {
        let words = self.run(start, 0, (bytes.len() / self.bytes) as u32);
        let word_of = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        match self.bytes {
            4.. => write_words(bytes.as_chunks().0, words),
            used => {
                for (from, word) in bytes.chunks(used).zip(words) {
                    store(word, word_of(from));
                }
            }
        }
    }

    /// Of all its samples.
    #[inline(always)]
    pub fn words(&self) -> &[AtomicU32] {
        let padded = self.padded_words();
        &padded[..padded.len().saturating_sub(PADDING)]
    }

    /// The same, with some zeros after them.
    #[inline(always)]
    pub fn padded_words(&self) -> &[AtomicU32] {
        &self.memory.words()[self.used.clone()]
    }

    /// Gives every sample of one layer these words.
    pub fn fill(&self, z: u32, words: [u32; 4]) {
        let layer = self.run([0, 0, z], 0, self.size[0] * self.size[1] * self.samples);
        let pattern = each!(index in 4 => words[index % self.bytes.div_ceil(4)]);
        layer.par_chunks(WORDS_PER_TASK).for_each(|part| fill_words(part, pattern));
    }
}

impl Texture {
    /// The shape must be one that wgpu accepts.
    pub fn new(shape: TextureShape) -> Result<Self, ExecutionError> {
        let TextureShape { format, sample_count, .. } = shape;
        let bytes = codec_of(format, TextureAspect::All)?.bytes();
        let (across, down) = format.block_dimensions();
        let level = |level: u32| {
            let Extent3d { width, height, depth_or_array_layers: depth } =
                shape.size.mip_level_size(level, shape.dimension);
            let size = [width, height, depth];
            let in_blocks = [width.div_ceil(across), height.div_ceil(down), depth];
            let grid = |is_held: bool, size, bytes| {
                is_held.then(|| TexelGrid::new(size, sample_count, bytes)).transpose()
            };
            Ok(MipLevel {
                texels: grid(format != TextureFormat::Stencil8, size, bytes)?,
                stencil: grid(format.has_stencil_aspect(), size, 1)?,
                blocks: grid(
                    format.is_compressed(),
                    in_blocks,
                    format.block_copy_size(None).unwrap_or(0) as usize,
                )?,
            })
        };
        let levels: Vec<_> = (0..shape.mip_level_count).map(level).collect::<Result<_, ExecutionError>>()?;
        if let Some(blocks) = &levels[0].blocks {
            // A block of zeros need not decode to zeros, but all its texels are the same.
            let texel = compressed::decode(format, &[0; 16][..blocks.bytes]);
            for grid in levels.iter().flat_map(|level| &level.texels) {
                for z in 0..grid.size[2] {
                    grid.fill(z, [texel[0], texel[1], 0, 0]);
                }
            }
        }
        Ok(Self { levels, shape, witnessed: Mutex::default() })
    }

    /// The grids that a copy or a clear of this aspect touches.
    pub(crate) fn stored(&self, level: u32, aspect: TextureAspect) -> impl Iterator<Item = &TexelGrid> {
        let MipLevel { texels, stencil, blocks } = &self.levels[level as usize];
        let main = blocks.as_ref().or(texels.as_ref()).filter(|_| aspect != TextureAspect::StencilOnly);
        main.into_iter().chain(stencil.as_ref().filter(|_| aspect != TextureAspect::DepthOnly))
    }

    /// Writes a row of texels or blocks into one of [`stored`](Self::stored).
    pub(crate) fn write_row(&self, level: u32, grid: &TexelGrid, [column, row, z]: [u32; 3], bytes: &[u8]) {
        grid.write_row([column, row, z], bytes);
        let MipLevel { texels: Some(texels), blocks: Some(_), .. } = &self.levels[level as usize] else {
            return;
        };
        let (across, down) = self.shape.format.block_dimensions();
        for (x, block) in (column * across..).step_by(across as usize).zip(bytes.chunks(grid.bytes)) {
            let decoded = compressed::decode(self.shape.format, block);
            // A block may hang over the edge of a small level.
            for (y, values) in (row * down..texels.size[1]).zip(decoded.chunks(decoded.len() / down as usize))
            {
                let words = texels.run([x, y, z], 0, across.min(texels.size[0] - x));
                for (word, &value) in words.iter().zip(values) {
                    store(word, value);
                }
            }
        }
    }
}

impl TextureView {
    /// Says whether two views share a level and a layer of one texture.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |one: &Range<u32>, other: &Range<u32>| one.start < other.end && other.start < one.end;
        Arc::ptr_eq(&self.texture, &other.texture)
            && meet(&self.levels, &other.levels)
            && meet(&self.layers, &other.layers)
    }

    /// The shape must be one that wgpu accepts for this texture.
    pub fn new(texture: Arc<Texture>, shape: ViewShape) -> Result<Self, ExecutionError> {
        use TextureViewDimension::{Cube, D1, D2, D2Array, D3};
        let whole = &texture.shape;
        let depth = whole.size.depth_or_array_layers;
        let dimension = shape.dimension.unwrap_or(match whole.dimension {
            TextureDimension::D1 => D1,
            TextureDimension::D2 if depth == 1 => D2,
            TextureDimension::D2 => D2Array,
            TextureDimension::D3 => D3,
        });
        let layers = shape.array_layer_count.unwrap_or(match dimension {
            D1 | D2 | D3 => 1,
            Cube => 6,
            _ => depth - shape.base_array_layer,
        });
        let levels = shape.mip_level_count.unwrap_or(whole.mip_level_count - shape.base_mip_level);
        let format = shape.format.filter(|_| !whole.format.is_depth_stencil_format()).unwrap_or(whole.format);
        Ok(Self {
            codec: codec_of(format, shape.aspect)?,
            dimension,
            shape,
            levels: shape.base_mip_level..shape.base_mip_level + levels,
            layers: shape.base_array_layer..shape.base_array_layer + layers,
            texture,
        })
    }

    /// Of a new `Rgba8Unorm` texture, which starts with these bytes.
    #[cfg(feature = "scenes")]
    pub(crate) fn holding(size: Size, bytes: &[u8]) -> Result<Self, ExecutionError> {
        let texture =
            Texture::new(TextureShape::flat([size.width(), size.height()], TextureFormat::Rgba8Unorm))?;
        for grid in texture.stored(0, TextureAspect::All) {
            grid.write_row([0; 3], bytes);
        }
        Self::new(Arc::new(texture), ViewShape::default())
    }

    /// The colour or depth of a level, counted from the view's first.
    #[inline(always)]
    pub(crate) fn texels(&self, level: u32) -> Option<&TexelGrid> {
        self.level(level)?.texels.as_ref().filter(|_| self.shape.aspect != TextureAspect::StencilOnly)
    }

    pub(crate) fn stencil(&self, level: u32) -> Option<&TexelGrid> {
        self.level(level)?.stencil.as_ref()
    }

    /// What a shader reads.
    #[inline(always)]
    pub(crate) fn grid(&self, level: u32) -> Option<&TexelGrid> {
        self.texels(level).or_else(|| self.stencil(level))
    }

    #[inline(always)]
    fn level(&self, level: u32) -> Option<&MipLevel> {
        self.texture.levels[self.levels.start as usize..self.levels.end as usize].get(level as usize)
    }

    /// Its depth at this level, or its layers.
    #[inline(always)]
    pub(crate) fn depth(&self, grid: &TexelGrid) -> u32 {
        if self.dimension == TextureViewDimension::D3 { grid.size[2] } else { self.layers.len() as u32 }
    }

    /// None outside the view.
    pub(crate) fn texel(&self, [x, y, z]: [u32; 3], level: u32, sample: u32) -> Option<&[AtomicU32]> {
        let grid = self.grid(level)?;
        let is_inside = x < grid.size[0] && y < grid.size[1] && z < self.depth(grid) && sample < grid.samples;
        is_inside.then(|| grid.texel([x, y, self.layers.start + z], sample))
    }

    /// Returns what a shader gets in each channel, as a place among red, green, blue, alpha, zero and one.
    pub(crate) fn swizzle_sources(&self) -> [u32; 4] {
        let TextureComponentSwizzle { r, g, b, a } = self.shape.swizzle.unwrap_or_default();
        [r, g, b, a].map(|source| match source {
            ComponentSwizzle::R => 0,
            ComponentSwizzle::G => 1,
            ComponentSwizzle::B => 2,
            ComponentSwizzle::A => 3,
            ComponentSwizzle::Zero => 4,
            ComponentSwizzle::One => 5,
        })
    }

    /// Its width, height, depth or layers or cubes, levels and samples.
    pub(crate) fn counts(&self, level: u32) -> [u32; 5] {
        let Some(grid) = self.grid(level) else { return [0; 5] };
        let faces = if self.dimension == TextureViewDimension::CubeArray { 6 } else { 1 };
        [grid.size[0], grid.size[1], self.depth(grid) / faces, self.levels.len() as u32, grid.samples]
    }
}
