//! Draws that measure how a device uses a freedom, so that it is held to that and not to all that Vulkan allows.

mod interpolation;
mod mip_level;
mod quads;
mod srgb;
mod weights;

use std::sync::Arc;

use naga::ShaderStage;
use wgpu_types::{AddressMode, Extent3d, TexelCopyBufferLayout, TextureAspect, TextureFormat};

use crate::precision::Profile;
use crate::webgpu::command::{
    BindGroup, ColorAttachment, Command, DrawCall, Operations, PassCommand, RenderPipeline, RenderTargets,
    TextureBox,
};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Sampler, Texture, TextureShape, TextureView};
use crate::webgpu::shader::{Module, Resource, Stage};

/// A vertex shader for the whole picture, and the sampler.
const COVER: &str = "@group(0) @binding(0) var trilinear: sampler;
@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}";
const TRILINEAR: Sampler = Sampler {
    address_modes: [AddressMode::Repeat; 3],
    magnifies_linearly: true,
    minifies_linearly: true,
    mixes_levels: true,
    lod_clamp: [0.0, 32.0],
    compare: None,
    anisotropy: 1,
    border: [0.0; 4],
};

/// One measurement.
pub struct Probe {
    /// In order. The last one has a single output, with a word for each pixel.
    pub commands: Vec<Command>,
    /// Takes those words into a profile.
    pub narrow: fn(&mut Profile, &[u32]),
}

/// A texture's size, its format, and the bytes of each of its levels.
type Input = ([u32; 2], TextureFormat, Vec<Vec<u8>>);

impl Probe {
    /// One for which there is no memory is left out.
    pub fn all() -> impl Iterator<Item = Self> {
        [mip_level::probe(), quads::probe(), srgb::probe(), weights::probe(), interpolation::probe()]
            .into_iter()
            .flatten()
    }

    /// If there are inputs, the sampler is bound at 0 and they follow it.
    fn new(
        shader: &str,
        inputs: Vec<Input>,
        size: [u32; 2],
        narrow: fn(&mut Profile, &[u32]),
    ) -> Result<Self, ExecutionError> {
        let (mut commands, mut resources) =
            (Vec::new(), Vec::from_iter(inputs.first().map(|_| Resource::Sampler(TRILINEAR))));
        for input in inputs {
            resources.push(Resource::Texture(upload(input, &mut commands)?));
        }
        let target = upload((size, TextureFormat::R32Uint, Vec::new()), &mut commands)?;
        let module = Arc::new(Module::from_wgsl(shader)?);
        let compile =
            |stage| module.compile(Stage { stage, entry_point: None, constants: &[] }).map(Arc::new);
        let shaders =
            RenderPipeline::new(compile(ShaderStage::Vertex)?, Some(compile(ShaderStage::Fragment)?));
        let entries = (0..).zip(resources.into_iter().map(|one| Arc::from([one]))).collect();
        let color = ColorAttachment {
            view: target,
            depth_slice: 0,
            resolve_target: None,
            operations: Operations::default(),
        };
        commands.push(Command::Pass {
            label: "probe".into(),
            targets: Some(RenderTargets {
                colors: vec![Some(color)],
                depth_stencil: None,
                occlusion_queries: None,
            }),
            commands: vec![
                PassCommand::SetRenderPipeline(Ok(Arc::new(RenderPipeline {
                    targets: vec![Some(TextureFormat::R32Uint.into())],
                    ..shaders
                }))),
                PassCommand::SetBindGroup {
                    index: 0,
                    group: Some(Arc::new(BindGroup { entries, dynamic: Vec::new() })),
                    offsets: Vec::new(),
                },
                PassCommand::Draw(DrawCall { elements: 0..3, base_vertex: None, instances: 0..1 }),
            ],
        });
        Ok(Self { commands, narrow })
    }
}

fn upload(
    (size, format, levels): Input,
    commands: &mut Vec<Command>,
) -> Result<Arc<TextureView>, ExecutionError> {
    let shape =
        TextureShape { mip_level_count: levels.len().max(1) as u32, ..TextureShape::flat(size, format) };
    let texture = Arc::new(Texture::new(shape)?);
    for (mip_level, bytes) in (0..).zip(levels) {
        let size =
            Extent3d { width: size[0] >> mip_level, height: size[1] >> mip_level, depth_or_array_layers: 1 };
        let layout = TexelCopyBufferLayout {
            bytes_per_row: Some(bytes.len() as u32 / size.height),
            ..Default::default()
        };
        let to = TextureBox {
            texture: texture.clone(),
            mip_level,
            aspect: TextureAspect::All,
            origin: Default::default(),
            size,
        };
        commands.push(Command::WriteTexture { bytes, layout, to });
    }
    TextureView::new(texture, Default::default()).map(Arc::new)
}
