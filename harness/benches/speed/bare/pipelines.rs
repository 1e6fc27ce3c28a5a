//! One pipeline for each kind of draw.

use viewproof::model::Vertex;
use viewproof::plan::{Draw, ScenePass, Transparency};
use viewproof::wgpu::{self, TextureFormat};

use super::COLOR;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind {
    painted: bool,
    masked: bool,
    lit: bool,
    double_sided: bool,
    blended: bool,
    writes_depth: bool,
}

impl Kind {
    pub fn of(scene: &ScenePass, draw: &Draw) -> Self {
        let writes_depth = !draw.blended || scene.transparency == Transparency::Layers;
        Self {
            painted: draw.paint.is_some(),
            masked: draw.masked,
            lit: draw.lit,
            double_sided: draw.double_sided,
            blended: draw.blended,
            writes_depth,
        }
    }
}

pub fn pipeline(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, kind: Kind) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("shader.wgsl"));
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(layout)],
        ..Default::default()
    });
    let buffers = &[Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x4],
    })];
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers,
        },
        primitive: wgpu::PrimitiveState {
            cull_mode: (!kind.double_sided).then_some(wgpu::Face::Back),
            ..Default::default()
        },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: TextureFormat::Depth32Float,
            depth_write_enabled: Some(kind.writes_depth),
            depth_compare: Some(if kind.blended {
                wgpu::CompareFunction::GreaterEqual
            } else {
                wgpu::CompareFunction::Greater
            }),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(if kind.painted { "painted" } else { "plain" }),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[
                    ("MASKED", f64::from(kind.masked)),
                    ("LIT", f64::from(kind.lit)),
                    ("DOUBLE_SIDED", f64::from(kind.double_sided)),
                ],
                ..Default::default()
            },
            targets: &[Some(wgpu::ColorTargetState {
                blend: kind.blended.then_some(wgpu::BlendState::ALPHA_BLENDING),
                ..COLOR.into()
            })],
        }),
        multiview_mask: None,
        cache: None,
    })
}
