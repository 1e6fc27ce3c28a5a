//! A render pass's attachments: clearing them, finding a sample in them, and ending the pass.

use std::sync::atomic::AtomicU32;

use viewproof_base::Size;

use super::merger::DepthStencilSample;
use crate::number::Word;
use crate::raster::resolve;
use crate::webgpu::command::{Operations, RenderTargets};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Codec, Encoding, TexelGrid, TextureView};

/// One layer of one aspect.
#[derive(Clone, Copy)]
pub(crate) struct Attached<'a> {
    pub grid: &'a TexelGrid,
    layer: u32,
    pub codec: Codec,
    /// With the clear value as it is stored.
    pub operations: Operations<[u32; 4]>,
}

pub(crate) struct Framebuffer<'a> {
    pub colors: Vec<Option<Attached<'a>>>,
    pub depth: Option<Attached<'a>>,
    pub stencil: Option<Attached<'a>>,
    /// The place of each multisampled attachment among the colours, and its target.
    pub resolves: Vec<(usize, Attached<'a>)>,
    pub size: Size,
    pub samples: u32,
}

impl<'a> Attached<'a> {
    fn new<V>(
        (view, grid): (&TextureView, Option<&'a TexelGrid>),
        slice: u32,
        operations: Operations<V>,
        encode: impl Fn(V) -> [u32; 4],
    ) -> Option<Self> {
        let operations = operations.map(encode);
        Some(Self { grid: grid?, layer: view.layers.start + slice, codec: view.codec, operations })
    }

    fn color(view: &'a TextureView, slice: u32, operations: Operations<[f64; 4]>) -> Option<Self> {
        let scalar = |value: f64| match view.codec.encoding {
            Encoding::Uint => value as u32,
            Encoding::Sint => (value as i32).to_word(),
            _ => (value as f32).to_word(),
        };
        Self::new((view, view.texels(0)), slice, operations, |color| view.codec.encode(color.map(scalar)))
    }

    /// The words of each sample of each pixel.
    pub fn row(&self, y: u32) -> &'a [AtomicU32] {
        self.span([0, y], self.grid.size[0])
    }

    /// The same, for all rows.
    #[inline(always)]
    pub fn layer(&self) -> &'a [AtomicU32] {
        self.grid.run([0, 0, self.layer], 0, self.grid.size[0] * self.grid.size[1] * self.grid.samples)
    }

    /// The same, for some pixels of one row.
    #[inline(always)]
    pub fn span(&self, [x, y]: [u32; 2], width: u32) -> &'a [AtomicU32] {
        self.grid.run([x, y, self.layer], 0, width * self.grid.samples)
    }

    /// See [`TexelGrid::notes`].
    pub fn note(&self, pixel: [i32; 2], sample: usize) -> Option<&'a AtomicU32> {
        self.grid.notes(self.sample(pixel, sample)).first()
    }

    #[inline(always)]
    pub fn sample(&self, [x, y]: [i32; 2], sample: usize) -> &'a [AtomicU32] {
        self.grid.texel([x as u32, y as u32, self.layer], sample as u32)
    }
}

impl<'a> Framebuffer<'a> {
    /// Takes the layers of one of the pass's views.
    pub fn new(targets: &'a RenderTargets, view_index: u32) -> Result<Self, ExecutionError> {
        let mut colors = Vec::new();
        let mut resolves = Vec::new();
        let mut depth = None;
        let mut stencil = None;
        for slot in &targets.colors {
            let color = slot
                .as_ref()
                .and_then(|one| Attached::color(&one.view, one.depth_slice + view_index, one.operations));
            let target = slot.as_ref().and_then(|one| {
                Attached::color(one.resolve_target.as_ref()?, view_index, Operations::default())
            });
            resolves.extend(target.map(|target| (colors.len(), target)));
            colors.push(color);
        }
        if let Some(both) = &targets.depth_stencil {
            let view = &*both.view;
            depth = Attached::new((view, view.texels(0)), view_index, both.depth, |depth| {
                view.codec.encode([depth.to_word(), 0, 0, 0])
            });
            stencil = Attached::new((view, view.stencil(0)), view_index, both.stencil, |value| {
                [value & 0xff, 0, 0, 0]
            });
            stencil = stencil
                .zip(Codec::of_texture(wgpu_types::TextureFormat::Stencil8))
                .map(|(stencil, codec)| Attached { codec, ..stencil });
        }
        let any = colors.iter().chain([&depth, &stencil]).flatten().next();
        let grid = any.ok_or_else(|| ExecutionError::unsupported("a render pass has no attachment"))?.grid;
        let size = Size::new(grid.size[0], grid.size[1])
            .map_err(|cause| ExecutionError::over_budget(cause.to_string()))?;
        Ok(Self { colors, depth, stencil, resolves, size, samples: grid.samples })
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Attached<'a>> {
        self.colors.iter().chain([&self.depth, &self.stencil]).flatten()
    }

    fn fill(&self, words: impl Fn(Operations<[u32; 4]>) -> Option<[u32; 4]>) {
        for attached in self.attachments() {
            if let Some(words) = words(attached.operations) {
                attached.grid.fill(attached.layer, words);
            }
        }
    }

    // The next three work on whole attachments. Where tiles are drawn, `tile_buffer.rs` does the same for each.

    pub fn clear(&self) {
        self.fill(|operations| operations.clear);
    }

    /// Resolves one pixel at a time, as the plain evaluator does.
    pub fn resolve(&self) {
        for (slot, to) in &self.resolves {
            let Some(from) = &self.colors[*slot] else { continue };
            for y in 0..self.size.height() as i32 {
                for x in 0..self.size.width() as i32 {
                    let mean = resolve(self.samples as usize, |sample| {
                        from.codec.read_floats(from.sample([x, y], sample))
                    });
                    to.codec.write(to.sample([x, y], 0), mean.map(Word::to_word));
                }
            }
        }
    }

    /// What is discarded reads as zeros, as wgpu promises.
    pub fn discard(&self) {
        self.fill(|operations| operations.discards.then_some([0; 4]));
    }

    #[inline(always)]
    pub fn depth_stencil(&self, pixel: [i32; 2], sample: usize) -> DepthStencilSample<'_> {
        DepthStencilSample {
            depth: self.depth.as_ref().map(|depth| (&depth.codec, &depth.sample(pixel, sample)[0])),
            stencil: self.stencil.as_ref().map(|stencil| &stencil.sample(pixel, sample)[0]),
        }
    }
}
