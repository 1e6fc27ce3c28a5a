//! The pipeline of one triangle that covers its target, for readbacks and probes.

use super::wgpu;

const COVER: &str =
    "struct Pixel { @builtin(position) at: vec4f, @location(0) @interpolate(flat, either) index: u32 }
@vertex fn cover(@builtin(vertex_index) corner: u32, @builtin(instance_index) index: u32) -> Pixel {
    return Pixel(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1), index);
}";

/// A pipeline that runs `fragment` once for each pixel, when it is drawn with three vertices.
///
/// `fragment` is WGSL with one entry point. That may take a `Pixel`, whose `at` is its position and whose `index` is the
/// instance.
pub fn cover_pipeline(
    device: &wgpu::Device,
    label: &str,
    layout: Option<&wgpu::PipelineLayout>,
    fragment: &str,
    format: wgpu::TextureFormat,
) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(format!("{COVER}\n{fragment}").into()),
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(label),
        layout,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
