//! A real device's shaders and pipelines.

use std::borrow::Cow;
use std::sync::Arc;

use super::super::super::own_wgsl;
use super::super::{convert, engine, wgpu};
use super::objects::Objects;

/// A shader that is not WGSL, as the program gave it.
pub(in super::super) enum Original {
    Naga(Box<wgpu::naga::Module>),
    SpirV(Vec<u32>),
    Glsl(String, wgpu::naga::ShaderStage, Vec<[String; 2]>),
}

impl Original {
    pub fn of(source: &wgpu::ShaderSource<'_>) -> Option<Self> {
        Some(match source {
            wgpu::ShaderSource::Naga(ir) => Self::Naga(Box::new(ir.clone().into_owned())),
            wgpu::ShaderSource::SpirV(words) => Self::SpirV(words.to_vec()),
            wgpu::ShaderSource::Glsl { shader, stage, defines } => Self::Glsl(
                shader.to_string(),
                *stage,
                defines.iter().map(|&(name, value)| [name.into(), value.into()]).collect(),
            ),
            _ => return None,
        })
    }
}

/// One stage, ready to be borrowed by a descriptor.
struct Stage<'a> {
    module: wgpu::ShaderModule,
    name: Option<&'a str>,
    constants: Vec<(&'a str, f64)>,
}

impl Stage<'_> {
    fn options(&self) -> wgpu::PipelineCompilationOptions<'_> {
        wgpu::PipelineCompilationOptions { constants: &self.constants, ..Default::default() }
    }
}

impl Objects {
    fn module(&mut self, own: &Arc<engine::shader::Module>) -> wgpu::ShaderModule {
        if let Some(real) = self.modules.get(own, [0; 2]) {
            return real;
        }
        let defines;
        let source = match own.original.as_ref().and_then(|original| original.downcast_ref()) {
            Some(Original::Naga(ir)) => wgpu::ShaderSource::Naga(Cow::Owned((**ir).clone())),
            Some(Original::SpirV(words)) => wgpu::ShaderSource::SpirV(words.into()),
            Some(Original::Glsl(shader, stage, given)) => {
                defines = Vec::from_iter(given.iter().map(|[name, value]| (&**name, &**value)));
                wgpu::ShaderSource::Glsl { shader: shader.into(), stage: *stage, defines: &defines }
            }
            None => wgpu::ShaderSource::Wgsl(own_wgsl(&own.text).into()),
        };
        let stand_in = own.has_read_write_textures().then(|| self.stand_ins.shader_for_twin(&source));
        let source = stand_in.flatten().unwrap_or(source);
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(&own.label), source };
        let checks = own.runtime_checks.as_ref().and_then(|checks| checks.downcast_ref()).copied();
        // SAFETY: a check is off only where the program turned it off itself, with the same promise.
        let real =
            unsafe { self.device.create_shader_module_trusted(descriptor, checks.unwrap_or_default()) };
        self.modules.put(own, [0; 2], real)
    }

    fn stage<'a>(&mut self, shader: &'a engine::shader::Shader) -> Stage<'a> {
        let engine::shader::EntryPoint { module, name, constants, .. } = &shader.entry_point;
        Stage {
            module: self.module(module),
            name: Some(name),
            constants: constants.iter().map(|(name, value)| (&**name, *value)).collect(),
        }
    }

    fn layout(&self, own: &engine::command::PipelineLayout) -> wgpu::PipelineLayout {
        let groups = Vec::from_iter(own.groups.iter().map(|entries| {
            let entries: Vec<_> = convert(entries.as_ref()?.to_vec());
            Some(self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &self.stand_ins.entries_for_twin(&entries),
            }))
        }));
        let bind_group_layouts = &Vec::from_iter(groups.iter().map(Option::as_ref));
        let immediate_size = own.immediate_size;
        self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts,
            immediate_size,
        })
    }

    pub fn compute_pipeline(&mut self, own: &Arc<engine::command::ComputePipeline>) -> wgpu::ComputePipeline {
        if let Some(real) = self.compute_pipelines.get(own, [0; 2]) {
            return real;
        }
        let stage = self.stage(&own.shader);
        let layout = own.layout.as_deref().map(|layout| self.layout(layout));
        let real = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: layout.as_ref(),
            module: &stage.module,
            entry_point: stage.name,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: own.zero_initialize_workgroup_memory,
                ..stage.options()
            },
            cache: None,
        });
        self.compute_pipelines.put(own, [0; 2], real)
    }

    pub fn render_pipeline(&mut self, own: &Arc<engine::command::RenderPipeline>) -> wgpu::RenderPipeline {
        if let Some(real) = self.render_pipelines.get(own, [0; 2]) {
            return real;
        }
        let vertex = self.stage(&own.vertex);
        let fragment = own.fragment.as_ref().map(|shader| self.stage(shader));
        let attributes = own
            .buffers
            .iter()
            .map(|slot| convert(slot.as_ref().map_or(Vec::new(), |layout| layout.attributes.clone())));
        let attributes: Vec<Vec<wgpu::VertexAttribute>> = attributes.collect();
        let buffers = own.buffers.iter().zip(&attributes).map(|(slot, attributes)| {
            let step_mode = if slot.as_ref()?.is_per_instance {
                wgpu::VertexStepMode::Instance
            } else {
                wgpu::VertexStepMode::Vertex
            };
            Some(wgpu::VertexBufferLayout { array_stride: slot.as_ref()?.stride, step_mode, attributes })
        });
        // A float that is not finite cannot be converted, so the bias goes by hand.
        let depth_stencil = own.depth_stencil.as_ref().map(|state| {
            let wgpu_types::DepthBiasState { constant, slope_scale, clamp } = state.bias;
            let rest: wgpu::DepthStencilState =
                convert(wgpu_types::DepthStencilState { bias: Default::default(), ..state.clone() });
            wgpu::DepthStencilState { bias: wgpu::DepthBiasState { constant, slope_scale, clamp }, ..rest }
        });
        let (targets, layout): (Vec<_>, _) =
            (convert(own.targets.clone()), own.layout.as_deref().map(|layout| self.layout(layout)));
        let real = self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: layout.as_ref(),
            vertex: wgpu::VertexState {
                module: &vertex.module,
                entry_point: vertex.name,
                compilation_options: vertex.options(),
                buffers: &Vec::from_iter(buffers),
            },
            primitive: convert(own.primitive),
            depth_stencil,
            multisample: wgpu::MultisampleState {
                count: self.sample_count(own.multisample.count),
                ..convert(own.multisample)
            },
            fragment: fragment.as_ref().map(|stage| wgpu::FragmentState {
                module: &stage.module,
                entry_point: stage.name,
                compilation_options: stage.options(),
                targets: &targets,
            }),
            multiview_mask: own.multiview_mask,
            cache: None,
        });
        self.render_pipelines.put(own, [0; 2], real)
    }
}
