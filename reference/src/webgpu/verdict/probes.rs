//! Turns the [probes](crate::precision::probes) into commands that any device can run.

use std::sync::Arc;

use naga::ShaderStage;
use wgpu_types::{AddressMode, Extent3d, FilterMode, TexelCopyBufferLayout, TextureAspect};

use crate::precision::Profile;
use crate::precision::probes::{ProbeDraw, ProbeTexture};
use crate::webgpu::command::{
    BindGroup, ColorAttachment, Command, Digest, DrawCall, Operations, Output, PassCommand, RenderPipeline,
    RenderTargets, TextureBox,
};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Sampler, Texture, TextureShape, TextureView};
use crate::webgpu::shader::{Module, Resource, Stage};

const TRILINEAR: Sampler = Sampler {
    address_modes: [AddressMode::Repeat; 3],
    mag_filter: FilterMode::Linear,
    min_filter: FilterMode::Linear,
    mipmap_filter: FilterMode::Linear,
    lod_clamp: [0.0, 32.0],
    compare: None,
    anisotropy: 1,
    border: [0.0; 4],
};

/// One measurement of a device.
pub struct Probe {
    /// A hash of its shader and its size, by which a recorded answer is known to be to this very probe.
    pub id: u64,
    /// To be run in order.
    pub commands: Vec<Command>,
    /// What they draw, with a word for each pixel.
    pub output: Output,
    /// Takes those words into a profile.
    pub record: fn(&mut Profile, &[u32]),
}

impl Probe {
    /// One for which there is no memory is left out.
    pub fn all() -> impl Iterator<Item = Self> {
        ProbeDraw::all().into_iter().flat_map(Self::new)
    }

    fn new(draw: ProbeDraw) -> Result<Self, ExecutionError> {
        let mut commands = Vec::new();
        let mut resources = Vec::new();
        if !draw.inputs.is_empty() {
            resources.push(Resource::Sampler(TRILINEAR));
        }
        for input in draw.inputs {
            resources.push(Resource::Texture(upload(input, &mut commands)?));
        }
        let format = draw.target.format;
        let [width, height] = draw.target.size.map(u64::from);
        let id = Digest::of_numbers(&[Digest::of(draw.shader.as_bytes()), width, height]);
        let target = upload(draw.target, &mut commands)?;
        let output = Output::Texels(TextureBox::of_view(&target, TextureAspect::All));
        let module = Arc::new(Module::from_wgsl(&draw.shader)?);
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
                multiview_mask: None,
            }),
            commands: vec![
                PassCommand::SetRenderPipeline(Ok(Arc::new(RenderPipeline {
                    targets: vec![Some(format.into())],
                    ..shaders
                }))),
                PassCommand::SetBindGroup {
                    index: 0,
                    group: Some(Arc::new(BindGroup::new(entries, Vec::new()))),
                    offsets: Vec::new(),
                },
                PassCommand::Draw(DrawCall {
                    elements: 0..draw.vertices,
                    base_vertex: None,
                    instances: 0..1,
                    draw_index: 0,
                }),
            ],
        });
        Ok(Self { id, commands, output, record: draw.record })
    }
}

fn upload(
    ProbeTexture { size, format, levels }: ProbeTexture,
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
