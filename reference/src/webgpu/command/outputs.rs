//! The memory that a command may write, so that it can be saved, compared and put back.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use viewproof_base::lock;
use viewproof_base::memory::{self, Activity};
use wgpu_types::{Extent3d, Origin3d, TexelCopyBufferLayout, TextureAspect, TextureDimension};

use super::{Command, Operations, PassState, RenderTargets, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::buffer::{load, store};
use crate::webgpu::resource::{
    Buffer, BufferRange, Codec, TexelGrid, Texture, TextureView, ViewShape, codec_of,
};
use crate::webgpu::shader::{BoundAs, Resource, Shader};

#[derive(Clone, Debug)]
pub enum Output {
    Words(BufferRange),
    /// Of one aspect.
    Texels(TextureBox),
}

impl Command {
    /// Whether it is a render pass that ends by discarding this attachment.
    pub fn discards(&self, output: &Output) -> bool {
        let Self::Pass { targets: Some(targets), .. } = self else { return false };
        targets.outputs().iter().any(|(own, treatment)| treatment.discards && own.is(output))
    }

    /// Has each buffer that its shaders use remember the last variable that it was bound as.
    pub fn note_bindings(&self) {
        let Self::Pass { commands, .. } = self else { return };
        PassState::for_each_bound_shader(commands, |state, shader| {
            for &place in &shader.slots {
                for resource in state.resources(&place).iter() {
                    if let Resource::Buffer(BufferRange { buffer, bytes }) = resource {
                        *lock(&buffer.last_bound_as) =
                            Some(BoundAs { shader: shader.clone(), place, bytes: bytes.clone() });
                    }
                }
            }
        });
    }

    /// Returns all that the command may write, each once. A render pass's attachments come first.
    pub fn outputs(&self) -> Vec<Output> {
        match self {
            Self::CopyBuffer { to, .. } | Self::ClearBuffer(to) => vec![Output::Words(to.clone())],
            Self::BufferToTexture { to, .. }
            | Self::WriteTexture { to, .. }
            | Self::CopyTexture { to, .. } => to.aspects(),
            Self::TextureToBuffer { from, to, layout } => vec![from.in_buffer(to, *layout)],
            Self::ClearTexture(texture, range) => {
                let ViewShape {
                    base_mip_level,
                    mip_level_count,
                    aspect,
                    base_array_layer,
                    array_layer_count,
                    ..
                } = *range;
                let levels = (base_mip_level..texture.shape.mip_level_count)
                    .take(mip_level_count.unwrap_or(u32::MAX) as usize);
                let part =
                    |level| TextureBox::layers(texture, level, aspect, base_array_layer, array_layer_count);
                levels.flat_map(|level| part(level).aspects()).collect()
            }
            Self::Timestamp(..) | Self::ResolveQueries { .. } => Vec::new(),
            Self::Pass { targets, commands, .. } => {
                let mut outputs = targets.as_ref().map_or(Vec::new(), |targets| {
                    targets.outputs().into_iter().map(|(output, _)| output).collect()
                });
                PassState::for_each_bound_shader(commands, |state, shader| {
                    state.add_written(shader, &mut outputs)
                });
                outputs
            }
        }
    }
}

impl PassState<'_> {
    fn add_written(&self, shader: &Shader, outputs: &mut Vec<Output>) {
        let written = shader.slots.iter().enumerate().filter(|(slot, _)| shader.is_written[*slot]);
        for (_, place) in written {
            for output in self.resources(place).iter().filter_map(Output::of) {
                if !outputs.iter().any(|earlier| earlier.is(&output)) {
                    outputs.push(output);
                }
            }
        }
    }
}

/// What a pass does to an attachment.
#[derive(Clone, Copy)]
pub(crate) struct Treatment {
    pub clears: bool,
    pub dont_care: bool,
    pub discards: bool,
    pub is_read_only: bool,
}

impl Treatment {
    const RESOLVE: Self = Self { clears: true, dont_care: false, discards: false, is_read_only: false };

    fn of<V>(operations: &Operations<V>) -> Self {
        let Operations { ref clear, dont_care, discards, is_read_only } = *operations;
        Self { clears: clear.is_some(), dont_care, discards, is_read_only }
    }
}

impl RenderTargets {
    /// Returns the attachments that the pass may write.
    pub(crate) fn outputs(&self) -> Vec<(Output, Treatment)> {
        let mut outputs = self.attachments();
        outputs.retain(|(_, treatment)| !treatment.is_read_only);
        outputs
    }

    /// Returns each aspect of each attachment and resolve target, in each view.
    pub(crate) fn attachments(&self) -> Vec<(Output, Treatment)> {
        let mut attachments = Vec::new();
        let mut add = |view: &TextureView, slice, aspect, treatment| {
            let mut part = TextureBox::of_view(view, aspect);
            part.size.depth_or_array_layers = 1;
            for view_index in self.views() {
                part.origin.z = view.layers.start + slice + view_index;
                attachments.extend(part.aspects().into_iter().map(|output| (output, treatment)));
            }
        };
        for color in self.colors.iter().flatten() {
            add(&color.view, color.depth_slice, TextureAspect::All, Treatment::of(&color.operations));
            if let Some(target) = &color.resolve_target {
                add(target, 0, TextureAspect::All, Treatment::RESOLVE);
            }
        }
        if let Some(super::DepthStencilAttachment { view, depth, stencil }) = &self.depth_stencil {
            add(view, 0, TextureAspect::DepthOnly, Treatment::of(depth));
            add(view, 0, TextureAspect::StencilOnly, Treatment::of(stencil));
        }
        attachments
    }
}

impl TextureBox {
    /// With no count, up to the last. A 3D texture's slices are all one layer.
    pub(crate) fn layers(
        texture: &Arc<Texture>,
        mip_level: u32,
        aspect: TextureAspect,
        first: u32,
        count: Option<u32>,
    ) -> Self {
        let shape = &texture.shape;
        let whole = shape.size.mip_level_size(mip_level, shape.dimension).physical_size(shape.format);
        let count = count
            .filter(|_| shape.dimension == TextureDimension::D2)
            .unwrap_or(whole.depth_or_array_layers - first);
        let origin = Origin3d { x: 0, y: 0, z: first };
        let size = Extent3d { depth_or_array_layers: count, ..whole };
        Self { texture: texture.clone(), mip_level, aspect, origin, size }
    }

    /// Of one row of one aspect, in a buffer.
    pub fn row_bytes(&self) -> usize {
        self.texture.stored(self.mip_level, self.aspect).next().map_or(0, |grid| grid.bytes)
            * self.blocks_across() as usize
    }

    /// The whole words that its rows span in a buffer.
    pub(super) fn in_buffer(&self, buffer: &Arc<Buffer>, layout: TexelCopyBufferLayout) -> Output {
        let start = layout.offset / 4 * 4;
        let end =
            self.rows(layout).last().map_or(layout.offset, |(_, offset)| (offset + self.row_bytes()) as u64);
        Output::Words(BufferRange::new(buffer.clone(), start, Some(end.next_multiple_of(4) - start)))
    }

    /// Without any padding.
    pub fn bytes(&self) -> u64 {
        (self.rows(Default::default()).count() * self.row_bytes()) as u64
    }

    /// Its first level.
    pub(crate) fn of_view(view: &TextureView, aspect: TextureAspect) -> Self {
        Self::layers(
            &view.texture,
            view.levels.start,
            aspect,
            view.layers.start,
            Some(view.layers.len() as u32),
        )
    }

    /// Its first level and layer. All the slices of a 3D texture are one layer.
    pub(crate) fn first_layer_of(view: &TextureView) -> Self {
        Self::layers(&view.texture, view.levels.start, view.shape.aspect, view.layers.start, Some(1))
    }

    pub fn aspects(&self) -> Vec<Output> {
        let format = self.texture.shape.format;
        let held = [
            (TextureAspect::All, !format.is_depth_stencil_format()),
            (TextureAspect::DepthOnly, format.has_depth_aspect()),
            (TextureAspect::StencilOnly, format.has_stencil_aspect()),
        ];
        let wanted = held
            .into_iter()
            .filter(|&(aspect, is_held)| is_held && [TextureAspect::All, aspect].contains(&self.aspect));
        wanted.map(|(aspect, _)| Output::Texels(Self { aspect, ..self.clone() })).collect()
    }
}

impl Output {
    pub(crate) fn of(resource: &Resource) -> Option<Self> {
        match resource {
            Resource::Buffer(range) => Some(Self::Words(range.clone())),
            Resource::Texture(view) => Some(Self::Texels(TextureBox::of_view(view, TextureAspect::All))),
            Resource::Sampler(_) => None,
        }
    }

    /// A compressed texture's is that of its blocks.
    pub(crate) fn grid(&self) -> Option<&TexelGrid> {
        let Self::Texels(part) = self else { return None };
        part.texture.stored(part.mip_level, part.aspect).next()
    }

    pub(crate) fn codec(&self) -> Option<Codec> {
        let Self::Texels(part) = self else { return None };
        codec_of(part.texture.shape.format, part.aspect).ok()
    }

    /// Its words, in order.
    pub(crate) fn rows(&self) -> Vec<&[AtomicU32]> {
        match (self, self.grid()) {
            (Self::Words(range), _) => vec![range.words()],
            (Self::Texels(part), Some(grid)) => part
                .rows(Default::default())
                .map(|(start, _)| grid.run(start, 0, part.blocks_across() * grid.samples))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the two are the very same memory.
    pub fn is(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    /// A copy of its words.
    pub fn save(&self) -> Result<Vec<u32>, ExecutionError> {
        let rows = self.rows();
        memory::ensure(Activity::Judging, 4 * rows.iter().map(|row| row.len() as u64).sum::<u64>())?;
        let mut words = Vec::with_capacity(rows.iter().map(|row| row.len()).sum());
        for row in rows {
            words.extend(row.iter().map(load));
        }
        Ok(words)
    }

    /// The same, without the zeros at the end. A large buffer is often mostly unused.
    pub fn save_trimmed(&self) -> Result<Vec<u32>, ExecutionError> {
        let rows = self.rows();
        let words = || rows.iter().copied().flatten().map(load);
        let count = rows.iter().map(|row| row.len()).sum::<usize>()
            - words().rev().take_while(|word| *word == 0).count();
        memory::ensure(Activity::Saving, 4 * count as u64)?;
        let mut saved = Vec::with_capacity(count);
        for row in &rows {
            saved.extend(row.iter().take(count - saved.len()).map(load));
        }
        Ok(saved)
    }

    /// Zeros follow the last of `words`. Those that are the same are left alone, so that untouched pages still cost nothing.
    pub fn restore(&self, words: &[u32]) {
        let mut values = words.iter().copied().chain(std::iter::repeat(0));
        for row in self.rows() {
            for (word, value) in row.iter().zip(&mut values) {
                if load(word) != value {
                    store(word, value);
                }
            }
        }
        if let (Self::Texels(part), Some(grid)) = (self, self.grid())
            && part.texture.shape.format.is_compressed()
        {
            // Writing the blocks again decodes them.
            let mut row = vec![0; part.row_bytes()];
            for (start, _) in part.rows(Default::default()) {
                grid.read_row(start, &mut row);
                part.texture.write_row(part.mip_level, grid, start, &row);
            }
        }
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = &AtomicU32> {
        self.grid().into_iter().flat_map(|grid| self.rows().into_iter().flat_map(|row| grid.notes(row)))
    }

    /// Marks its texels unknown, since a judged device cannot give them back.
    pub fn forget(&self) {
        if let Some(grid) = self.grid() {
            grid.is_unknown.store(true, Relaxed);
        }
    }

    /// Whether it has been [forgotten](Self::forget).
    pub fn is_unknown(&self) -> bool {
        self.grid().is_some_and(|grid| grid.is_unknown.load(Relaxed))
    }

    /// Its words, from rows of packed texels or blocks.
    pub fn words_from_rows<'a>(&self, rows: impl Iterator<Item = &'a [u8]>) -> Vec<u32> {
        let word_of = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        rows.flat_map(|row| row.chunks(self.grid().map_or(4, |grid| grid.bytes.min(4))))
            .map(word_of)
            .collect()
    }

    /// Its words, from the scalars that a shader loads from each sample in turn.
    pub fn words_from_scalars(&self, samples: impl Iterator<Item = [u32; 4]>) -> Vec<u32> {
        let Some(codec) = self.codec() else { return Vec::new() };
        samples
            .flat_map(|scalars| codec.encode(scalars).into_iter().take(codec.bytes().div_ceil(4)))
            .collect()
    }

    /// The words of one sample or block, or 1 in a buffer.
    pub(crate) fn unit(&self) -> usize {
        self.grid().map_or(1, |grid| grid.bytes.div_ceil(4))
    }

    /// Where one of those units is, for a message.
    pub(crate) fn place(&self, index: usize) -> String {
        match self {
            Self::Words(range) => format!("byte {} of a buffer", range.bytes.start + 4 * index),
            Self::Texels(part) => {
                let texel = index as u32 / part.texture.shape.sample_count;
                let across = part.blocks_across();
                let [x, y, z] = part
                    .rows(Default::default())
                    .nth((texel / across) as usize)
                    .map_or([0; 3], |(start, _)| start);
                format!("texel ({}, {y}, {z}) of {}", x + texel % across, self.name())
            }
        }
    }

    /// For a message.
    pub fn name(&self) -> String {
        let part = match self {
            Self::Words(range) if range.buffer.label.is_empty() => return "a buffer".into(),
            Self::Words(range) => return format!("{:?}", range.buffer.label),
            Self::Texels(part) => part,
        };
        let aspect = match part.aspect {
            TextureAspect::DepthOnly => "the depth of ",
            TextureAspect::StencilOnly => "the stencil of ",
            _ => "",
        };
        match &part.texture.shape {
            shape if shape.label.is_empty() => format!("{aspect}the {:?} texture", shape.format),
            shape => format!("{aspect}{:?}", shape.label),
        }
    }
}
