//! Shader modules and pipelines.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::device::Device;
use crate::objects::{Id, Objects};

#[derive(Deserialize)]
pub struct ShaderModuleDescriptor {
    label: String,
    code: String,
}

impl ShaderModuleDescriptor {
    pub fn create(self, device: &Device) -> wgpu::ShaderModule {
        let scope = device.inner.push_error_scope(wgpu::ErrorFilter::Validation);
        let module = device.inner.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(&self.label),
            source: wgpu::ShaderSource::Wgsl(self.code.into()),
        });
        if let Some(error) = pollster::block_on(scope.pop()) {
            // wgpu's error does not say what is wrong with the shader, and expected failures are told apart by that.
            let info = pollster::block_on(module.get_compilation_info());
            let cause = info.messages.into_iter().next().map(|first| first.message);
            device.raise_validation_error(cause.unwrap_or_else(|| error.to_string()));
        }
        module
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProgrammableStage {
    module: Id<wgpu::ShaderModule>,
    entry_point: Option<String>,
    constants: BTreeMap<String, f64>,
}

impl ProgrammableStage {
    fn constants(&self) -> Vec<(&str, f64)> {
        self.constants.iter().map(|(name, &value)| (name.as_str(), value)).collect()
    }
}

fn compilation_options<'a>(constants: &'a [(&'a str, f64)]) -> wgpu::PipelineCompilationOptions<'a> {
    wgpu::PipelineCompilationOptions { constants, zero_initialize_workgroup_memory: true }
}

#[derive(Deserialize)]
pub struct ComputePipelineDescriptor {
    label: String,
    layout: Option<Id<wgpu::PipelineLayout>>,
    compute: ProgrammableStage,
}

impl ComputePipelineDescriptor {
    pub fn create(self, device: &wgpu::Device, objects: &Objects) -> wgpu::ComputePipeline {
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&self.label),
            layout: objects.optional(self.layout),
            module: &objects[self.compute.module],
            entry_point: self.compute.entry_point.as_deref(),
            compilation_options: compilation_options(&self.compute.constants()),
            cache: None,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RenderPipelineDescriptor {
    label: String,
    layout: Option<Id<wgpu::PipelineLayout>>,
    vertex: ProgrammableStage,
    buffers: Vec<Option<VertexBufferLayout>>,
    primitive: PrimitiveState,
    depth_stencil: Option<DepthStencilState>,
    multisample: wgpu::MultisampleState,
    fragment: Option<ProgrammableStage>,
    targets: Vec<Option<ColorTargetState>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VertexBufferLayout {
    array_stride: u64,
    step_mode: wgpu::VertexStepMode,
    attributes: Vec<wgpu::VertexAttribute>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PrimitiveState {
    topology: wgpu::PrimitiveTopology,
    strip_index_format: Option<wgpu::IndexFormat>,
    front_face: wgpu::FrontFace,
    cull_mode: Option<wgpu::Face>,
    unclipped_depth: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DepthStencilState {
    format: wgpu::TextureFormat,
    depth_write_enabled: Option<bool>,
    depth_compare: Option<wgpu::CompareFunction>,
    stencil_front: wgpu::StencilFaceState,
    stencil_back: wgpu::StencilFaceState,
    stencil_read_mask: u32,
    stencil_write_mask: u32,
    depth_bias: i32,
    depth_bias_slope_scale: f32,
    depth_bias_clamp: f32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ColorTargetState {
    format: wgpu::TextureFormat,
    blend: Option<wgpu::BlendState>,
    write_mask: u32,
}

impl VertexBufferLayout {
    fn resolve(&self) -> wgpu::VertexBufferLayout<'_> {
        wgpu::VertexBufferLayout {
            array_stride: self.array_stride,
            step_mode: self.step_mode,
            attributes: &self.attributes,
        }
    }
}

impl From<PrimitiveState> for wgpu::PrimitiveState {
    fn from(state: PrimitiveState) -> Self {
        Self {
            topology: state.topology,
            strip_index_format: state.strip_index_format,
            front_face: state.front_face,
            cull_mode: state.cull_mode,
            unclipped_depth: state.unclipped_depth,
            ..Self::default()
        }
    }
}

impl From<DepthStencilState> for wgpu::DepthStencilState {
    fn from(state: DepthStencilState) -> Self {
        Self {
            format: state.format,
            depth_write_enabled: state.depth_write_enabled,
            depth_compare: state.depth_compare,
            stencil: wgpu::StencilState {
                front: state.stencil_front,
                back: state.stencil_back,
                read_mask: state.stencil_read_mask,
                write_mask: state.stencil_write_mask,
            },
            bias: wgpu::DepthBiasState {
                constant: state.depth_bias,
                slope_scale: state.depth_bias_slope_scale,
                clamp: state.depth_bias_clamp,
            },
        }
    }
}

impl From<ColorTargetState> for wgpu::ColorTargetState {
    fn from(state: ColorTargetState) -> Self {
        let write_mask = wgpu::ColorWrites::from_bits_retain(state.write_mask);
        Self { format: state.format, blend: state.blend, write_mask }
    }
}

impl RenderPipelineDescriptor {
    pub fn create(self, device: &wgpu::Device, objects: &Objects) -> wgpu::RenderPipeline {
        let buffers =
            Vec::from_iter(self.buffers.iter().map(|one| one.as_ref().map(VertexBufferLayout::resolve)));
        let targets = Vec::from_iter(self.targets.into_iter().map(|target| target.map(Into::into)));
        let fragment_constants = self.fragment.as_ref().map(ProgrammableStage::constants).unwrap_or_default();
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(&self.label),
            layout: objects.optional(self.layout),
            vertex: wgpu::VertexState {
                module: &objects[self.vertex.module],
                entry_point: self.vertex.entry_point.as_deref(),
                compilation_options: compilation_options(&self.vertex.constants()),
                buffers: &buffers,
            },
            primitive: self.primitive.into(),
            depth_stencil: self.depth_stencil.map(Into::into),
            multisample: self.multisample,
            fragment: self.fragment.as_ref().map(|stage| wgpu::FragmentState {
                module: &objects[stage.module],
                entry_point: stage.entry_point.as_deref(),
                compilation_options: compilation_options(&fragment_constants),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
