//! Makes the commands that give a texture its contents on any device, so that a capture starts there as it did here.
//!
//! WebGPU has no copy into samples, or into most depth formats. Those are drawn, from a texture that can be copied into.

use std::sync::Arc;

use naga::ShaderStage;
use wgpu_types::{
    CompareFunction, DepthStencilState, MultisampleState, StencilFaceState, StencilOperation, StencilState,
    TexelCopyBufferLayout, TextureAspect, TextureFormat, TextureViewDimension,
};

use super::{
    BindGroup, ColorAttachment, Command, DepthStencilAttachment, DrawCall, Operations, Output, PassCommand,
    RenderPipeline, RenderTargets, TextureBox,
};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Encoding, Texture, TextureShape, TextureView, ViewShape, codec_of};
use crate::webgpu::shader::{Module, Resource, Stage};

const STENCIL_BITS: u32 = 8;

/// The instance is a bit of the stencil.
const COVER: &str =
    "struct Pixel { @builtin(position) at: vec4f, @location(0) @interpolate(flat, either) bit: u32 }
@vertex fn cover(@builtin(vertex_index) corner: u32, @builtin(instance_index) bit: u32) -> Pixel {
    return Pixel(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1), bit);
}";

impl Output {
    /// Returns the commands that give blank texels these words. Zeros follow the last of them.
    pub fn uploads(&self, words: &[u32]) -> Result<Vec<Command>, ExecutionError> {
        let (Self::Texels(part), Some(grid)) = (self, self.grid()) else { return Ok(Vec::new()) };
        let format = part.texture.shape.format.aspect_specific_format(part.aspect);
        let can_copy =
            |format: TextureFormat| !format.has_depth_aspect() || format == TextureFormat::Depth16Unorm;
        if grid.samples == 1 && format.is_some_and(can_copy) {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(grid.bytes));
            return Ok(vec![part.copy_of(bytes.collect())]);
        }
        let layer_words = (part.size.width * part.size.height * grid.samples) as usize * self.unit();
        let mut commands = Vec::new();
        for (layer, words) in (part.origin.z..).zip(words.chunks(layer_words)) {
            if words.iter().any(|&word| word != 0) {
                let (source, copy) = part.source_of(words)?;
                commands.push(copy);
                commands.push(part.drawing_from(source, layer)?);
            }
        }
        Ok(commands)
    }
}

impl TextureBox {
    /// Returns the copy of these bytes into the whole box. Zeros follow the last of them.
    fn copy_of(&self, mut bytes: Vec<u8>) -> Command {
        let rows = self.rows(Default::default()).count();
        bytes.resize(rows * self.row_bytes(), 0);
        let layout = TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(self.row_bytes() as u32),
            rows_per_image: Some(rows as u32 / self.size.depth_or_array_layers),
        };
        Command::WriteTexture { bytes, layout, to: self.clone() }
    }

    /// Returns a texture for the scalars of one layer, with a layer for each sample, and the copy that fills it.
    fn source_of(&self, words: &[u32]) -> Result<(TextureView, Command), ExecutionError> {
        let shape = &self.texture.shape;
        let codec = codec_of(shape.format, self.aspect)?;
        let format = if shape.format.is_depth_stencil_format() {
            TextureFormat::R32Uint
        } else {
            TextureFormat::Rgba32Uint
        };
        let channels = usize::from(format.components());
        let samples = shape.sample_count as usize;
        let pixels = (self.size.width * self.size.height) as usize;
        let mut bytes = Vec::with_capacity(4 * channels * samples * pixels);
        for sample in 0..samples {
            for pixel in 0..pixels {
                let first = (pixel * samples + sample) * codec.words();
                let texel = std::array::from_fn(|word| words.get(first + word).copied().unwrap_or(0));
                bytes.extend(codec.decode(texel)[..channels].iter().flat_map(|scalar| scalar.to_le_bytes()));
            }
        }
        let mut source_shape = TextureShape::flat([self.size.width, self.size.height], format);
        source_shape.size.depth_or_array_layers = shape.sample_count;
        let source = TextureView::new(Arc::new(Texture::new(source_shape)?), ViewShape::default())?;
        let copy = Self::of_view(&source, TextureAspect::All).copy_of(bytes);
        Ok((source, copy))
    }

    /// Returns the shaders that write what their source holds.
    fn drawing_wgsl(&self) -> Result<String, ExecutionError> {
        let (source, sample_input, place) = match self.texture.shape.sample_count {
            1 => ("texture_2d", "", "0"),
            _ => ("texture_2d_array", "@builtin(sample_index) index: u32", "index, 0"),
        };
        let (output, statement) =
            match (self.aspect, codec_of(self.texture.shape.format, self.aspect)?.encoding) {
                (TextureAspect::DepthOnly, _) => {
                    ("-> @builtin(frag_depth) f32", "return bitcast<f32>(scalars.x);")
                }
                (TextureAspect::StencilOnly, _) => {
                    ("", "if ((scalars.x >> pixel.bit) & 1) == 0 { discard; }")
                }
                (_, Encoding::Uint) => ("-> @location(0) vec4u", "return scalars;"),
                (_, Encoding::Sint) => ("-> @location(0) vec4i", "return bitcast<vec4i>(scalars);"),
                _ => ("-> @location(0) vec4f", "return bitcast<vec4f>(scalars);"),
            };
        Ok(format!(
            "{COVER}
@group(0) @binding(0) var source: {source}<u32>;
@fragment fn upload(pixel: Pixel, {sample_input}) {output} {{
    let scalars = textureLoad(source, vec2u(pixel.at.xy), {place});
    {statement}
}}"
        ))
    }

    /// Returns the depth and stencil state of each draw. A shader cannot write a stencil, so each bit has a draw.
    fn drawing_states(&self) -> Vec<Option<DepthStencilState>> {
        let format = self.texture.shape.format;
        let state = DepthStencilState {
            format,
            depth_write_enabled: format.has_depth_aspect().then_some(self.aspect == TextureAspect::DepthOnly),
            depth_compare: format.has_depth_aspect().then_some(CompareFunction::Always),
            stencil: StencilState::default(),
            bias: Default::default(),
        };
        let face = StencilFaceState { pass_op: StencilOperation::Invert, ..StencilFaceState::IGNORE };
        let setting_bit = |bit: u32| {
            let stencil = StencilState { front: face, back: face, read_mask: 0, write_mask: 1 << bit };
            Some(DepthStencilState { stencil, ..state.clone() })
        };
        match self.aspect {
            TextureAspect::DepthOnly => vec![Some(state.clone())],
            TextureAspect::StencilOnly => (0..STENCIL_BITS).map(setting_bit).collect(),
            _ => vec![None],
        }
    }

    /// Returns the pass that writes one layer.
    fn drawing_from(&self, source: TextureView, layer: u32) -> Result<Command, ExecutionError> {
        let shape = &self.texture.shape;
        let is_color = !shape.format.is_depth_stencil_format();
        let module = Arc::new(Module::from_wgsl(&self.drawing_wgsl()?)?);
        let compile =
            |stage| module.compile(Stage { stage, entry_point: None, constants: &[] }).map(Arc::new);
        let vertex = compile(ShaderStage::Vertex)?;
        let fragment = compile(ShaderStage::Fragment)?;
        let entries = [(0, Arc::from([Resource::Texture(Arc::new(source))]))];
        let mut commands = Vec::new();
        for (bit, depth_stencil) in (0..).zip(self.drawing_states()) {
            let pipeline = RenderPipeline {
                depth_stencil,
                multisample: MultisampleState { count: shape.sample_count, ..Default::default() },
                targets: if is_color { vec![Some(shape.format.into())] } else { Vec::new() },
                ..RenderPipeline::new(vertex.clone(), Some(fragment.clone()))
            };
            let group = BindGroup::new(entries.clone().into(), Vec::new());
            commands.extend([
                PassCommand::SetRenderPipeline(Ok(Arc::new(pipeline))),
                PassCommand::SetBindGroup { index: 0, group: Some(Arc::new(group)), offsets: Vec::new() },
                PassCommand::Draw(DrawCall {
                    elements: 0..3,
                    base_vertex: None,
                    instances: bit..bit + 1,
                    draw_index: 0,
                }),
            ]);
        }

        let view_shape = ViewShape {
            dimension: Some(TextureViewDimension::D2),
            base_mip_level: self.mip_level,
            mip_level_count: Some(1),
            base_array_layer: layer,
            array_layer_count: Some(1),
            ..ViewShape::default()
        };
        let view = Arc::new(TextureView::new(self.texture.clone(), view_shape)?);
        let mut targets = RenderTargets {
            colors: Vec::new(),
            depth_stencil: None,
            occlusion_queries: None,
            multiview_mask: None,
        };
        if is_color {
            let operations = Operations::default();
            targets.colors.push(Some(ColorAttachment {
                view,
                depth_slice: 0,
                resolve_target: None,
                operations,
            }));
        } else {
            targets.depth_stencil = Some(DepthStencilAttachment {
                view,
                depth: Operations::default(),
                stencil: Operations::default(),
            });
        }
        Ok(Command::Pass {
            label: format!("the first contents of {:?}", shape.label),
            targets: Some(targets),
            commands,
        })
    }
}
