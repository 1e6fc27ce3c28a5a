//! Shader modules and pipelines.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use naga::ShaderStage;

use super::super::{module_from_ir, module_from_wgsl};
use super::bindings::{Layouts, PipelineLayout};
use super::context::Context;
use super::driver::Original;
use super::engine::command::Compiled;
use super::engine::{self, ExecutionError};
use super::wgpu::custom::*;
use super::{convert, downlevel, ours, wgpu};
use crate::Platform;
use crate::census::{Counted, ObjectKind};
use crate::float_mode::in_default_mode;

#[derive(Debug)]
pub(super) struct ShaderModule {
    twin: wgpu::ShaderModule,
    /// The twin's pipelines take this in its place, if it has a storage texture that the twin cannot both read and write.
    stand_in: Option<wgpu::ShaderModule>,
    own: Option<Compiled<engine::shader::Module>>,
    _counted: Counted,
}

type Layout = Option<Arc<engine::command::PipelineLayout>>;

#[derive(Debug)]
pub(super) struct Pipeline<Twin, Own> {
    pub twin: Twin,
    pub own: Option<Compiled<Own>>,
    layout: Layout,
    group_layouts: Arc<Layouts>,
    _counted: Counted,
}

pub(super) type RenderPipeline = Pipeline<wgpu::RenderPipeline, engine::command::RenderPipeline>;
pub(super) type ComputePipeline = Pipeline<wgpu::ComputePipeline, engine::command::ComputePipeline>;

/// The reference has no machine code to keep, so a cache stays empty, and its first data are not read.
#[derive(Debug)]
pub(super) struct PipelineCache;

impl PipelineCacheInterface for PipelineCache {
    fn get_data(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }
}

impl ShaderModuleInterface for ShaderModule {
    fn get_compilation_info(&self) -> Pin<Box<dyn ShaderCompilationInfoFuture>> {
        Box::pin(std::future::ready(pollster::block_on(self.twin.get_compilation_info())))
    }
}

impl RenderPipelineInterface for RenderPipeline {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.group_layouts.of_pipeline(self.twin.get_bind_group_layout(index), self.layout.as_deref(), index)
    }
}

impl ComputePipelineInterface for ComputePipeline {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.group_layouts.of_pipeline(self.twin.get_bind_group_layout(index), self.layout.as_deref(), index)
    }

    since_31! {
        fn get_subgroup_size(&self) -> Option<u32> {
            self.twin.get_subgroup_size()
        }
    }
}

/// wgpu keeps its own parse to itself.
fn parse(source: &wgpu::ShaderSource<'_>) -> Result<engine::shader::Module, ExecutionError> {
    let refusal = |error: &dyn std::error::Error| ExecutionError::unsupported(error.to_string());
    match source {
        wgpu::ShaderSource::Wgsl(text) => module_from_wgsl(text),
        wgpu::ShaderSource::Naga(ir) => module_from_ir(ir),
        wgpu::ShaderSource::Glsl { shader, stage, defines } => {
            let stage = match stage {
                wgpu::naga::ShaderStage::Vertex => ShaderStage::Vertex,
                wgpu::naga::ShaderStage::Fragment => ShaderStage::Fragment,
                _ => ShaderStage::Compute,
            };
            let defines = defines.iter().map(|&(name, value)| (name.into(), value.into())).collect();
            let ir = naga::front::glsl::Frontend::default()
                .parse(&naga::front::glsl::Options { stage, defines }, shader);
            engine::shader::Module::from_ir(ir.map_err(|error| refusal(&error))?, shader)
        }
        wgpu::ShaderSource::SpirV(words) => {
            let options = naga::front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
            let ir = naga::front::spv::Frontend::new(words.iter().copied(), &options).parse();
            engine::shader::Module::from_ir(ir.map_err(|error| refusal(&error))?, "")
        }
        _ => Err(ExecutionError::unsupported("the reference cannot read this kind of shader")),
    }
}

impl ShaderModule {
    fn of(module: &wgpu::ShaderModule) -> &Self {
        ours(module.as_custom())
    }

    /// Returns the module that a twin's pipeline takes for one stage.
    fn twin_for(
        &self,
        stage: ShaderStage,
        entry_point: Option<&str>,
        layout: &Layout,
    ) -> &wgpu::ShaderModule {
        let (Some(stand_in), Some(Ok(own))) = (&self.stand_in, &self.own) else { return &self.twin };
        let is_write_only = |place: naga::ResourceBinding| {
            use wgpu_types::{BindingType::StorageTexture, StorageTextureAccess::WriteOnly};
            let group =
                layout.as_ref().and_then(|layout| layout.groups.get(place.group as usize)?.as_deref());
            let entry = group.and_then(|entries| entries.iter().find(|entry| entry.binding == place.binding));
            entry.is_some_and(|entry| matches!(entry.ty, StorageTexture { access: WriteOnly, .. }))
        };
        // A stand-in would fit a write-only entry, which the shader itself does not.
        if own.read_write_textures(stage, entry_point).any(is_write_only) { &self.twin } else { stand_in }
    }

    fn compile(
        &self,
        stage: ShaderStage,
        entry_point: Option<&str>,
        options: &wgpu::PipelineCompilationOptions<'_>,
    ) -> Compiled<engine::shader::Shader> {
        let module =
            self.own.as_ref().ok_or_else(|| ExecutionError::unsupported("the shader module is invalid"))?;
        let module = module.as_ref().map_err(ExecutionError::clone)?;
        let wanted = engine::shader::Stage { stage, entry_point, constants: options.constants };
        in_default_mode(|| module.compile(wanted)).map(Arc::new)
    }
}

fn layout_of(layout: Option<&wgpu::PipelineLayout>) -> (Option<&wgpu::PipelineLayout>, Layout) {
    let layout = layout.map(|layout| ours(layout.as_custom::<PipelineLayout>()));
    (layout.map(|layout| &layout.twin), layout.map(|layout| layout.own.clone()))
}

fn compile_render(
    descriptor: &wgpu::RenderPipelineDescriptor<'_>,
) -> Compiled<engine::command::RenderPipeline> {
    let vertex = &descriptor.vertex;
    let fragment = descriptor.fragment.as_ref();
    let layout = |layout: &wgpu::VertexBufferLayout<'_>| engine::command::VertexLayout {
        stride: layout.array_stride,
        is_per_instance: layout.step_mode == wgpu::VertexStepMode::Instance,
        attributes: convert(layout.attributes.to_vec()),
    };
    // A float that is not finite cannot be converted, so the bias goes by hand.
    let depth_stencil = |state: &wgpu::DepthStencilState| {
        let wgpu::DepthBiasState { constant, slope_scale, clamp } = state.bias;
        let rest: wgpu_types::DepthStencilState =
            convert(wgpu::DepthStencilState { bias: Default::default(), ..state.clone() });
        wgpu_types::DepthStencilState {
            bias: wgpu_types::DepthBiasState { constant, slope_scale, clamp },
            ..rest
        }
    };
    let vertex_shader = ShaderModule::of(vertex.module).compile(
        ShaderStage::Vertex,
        vertex.entry_point,
        &vertex.compilation_options,
    )?;
    let fragment_shader = fragment.map(|one| {
        ShaderModule::of(one.module).compile(ShaderStage::Fragment, one.entry_point, &one.compilation_options)
    });
    Ok(Arc::new(engine::command::RenderPipeline {
        label: descriptor.label.unwrap_or_default().into(),
        layout: layout_of(descriptor.layout).1,
        buffers: vertex.buffers.iter().map(|slot| slot.as_ref().map(layout)).collect(),
        primitive: convert(descriptor.primitive),
        depth_stencil: descriptor.depth_stencil.as_ref().map(depth_stencil),
        multisample: convert(descriptor.multisample),
        targets: convert(fragment.map_or(Vec::new(), |fragment| fragment.targets.to_vec())),
        multiview_mask: descriptor.multiview_mask,
        ..engine::command::RenderPipeline::new(vertex_shader, fragment_shader.transpose()?)
    }))
}

impl Context {
    pub(super) fn shader_module(
        &self,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> ShaderModule {
        let (twin, is_valid) = self.checked(|| self.device.create_shader_module(descriptor.clone()));
        let named = |mut module: engine::shader::Module| {
            module.label = descriptor.label.unwrap_or_default().into();
            module.original = Original::of(&descriptor.source).map(|original| Box::new(original) as _);
            module.runtime_checks = Some(Box::new(checks));
            Arc::new(module)
        };
        let own = is_valid.then(|| in_default_mode(|| parse(&descriptor.source)).map(named));
        let mut stand_in = None;
        if let Some(Ok(module)) = &own {
            if module.has_read_write_textures()
                && let Some(source) = self.format_features.shader_for_twin(&descriptor.source)
            {
                let descriptor = wgpu::ShaderModuleDescriptor { label: descriptor.label, source };
                let (twin, is_valid) =
                    self.quietly(|| self.checked(|| self.device.create_shader_module(descriptor)));
                // naga passes no write-only texture to a function. The shader's own twin then refuses its pipelines.
                stand_in = is_valid.then_some(twin);
            }
            self.require_flags("Device::create_shader_module", descriptor.label, || {
                downlevel::of_shader(module)
            });
            if self.machine.checks_portability.load(Relaxed)
                || self.capabilities.platform == Some(Platform::WebGpu)
            {
                self.machine.unused_shaders.add(module);
            }
        }
        ShaderModule { twin, stand_in, own, _counted: self.census.add(ObjectKind::ShaderModule) }
    }

    /// The groups of an automatic layout belong to their pipeline alone, and go with it.
    fn group_layouts_for(&self, layout: &Layout) -> Arc<Layouts> {
        if layout.is_some() { self.layouts.clone() } else { Arc::default() }
    }

    /// Says whether the platform can have a pipeline that the twin has accepted, and raises wgpu's error if not.
    fn suits_platform(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
        pipeline: &engine::command::RenderPipeline,
    ) -> bool {
        let needed = || downlevel::of_render_pipeline(descriptor);
        self.require_flags("Device::create_render_pipeline", descriptor.label, needed)
            && (self.capabilities.platform != Some(Platform::WebGl2) || self.suits_webgl(pipeline))
    }

    pub(super) fn render_pipeline(&self, descriptor: &wgpu::RenderPipelineDescriptor<'_>) -> RenderPipeline {
        let (layout, own_layout) = layout_of(descriptor.layout);
        let mut twin = wgpu::RenderPipelineDescriptor { layout, cache: None, ..descriptor.clone() };
        let vertex = &mut twin.vertex;
        vertex.module =
            ShaderModule::of(vertex.module).twin_for(ShaderStage::Vertex, vertex.entry_point, &own_layout);
        if let Some(fragment) = &mut twin.fragment {
            fragment.module = ShaderModule::of(fragment.module).twin_for(
                ShaderStage::Fragment,
                fragment.entry_point,
                &own_layout,
            );
        }
        let targets = descriptor.fragment.iter().flat_map(|fragment| fragment.targets).flatten();
        let formats = targets
            .map(|target| target.format)
            .chain(descriptor.depth_stencil.iter().map(|state| state.format));
        twin.multisample.count =
            self.format_features.sample_count_for_twin(descriptor.multisample.count, formats);
        let (twin, is_valid) = self.checked(|| self.device.create_render_pipeline(&twin));
        let own = is_valid.then(|| self.counted(compile_render(descriptor)));
        if let Some(Ok(pipeline)) = &own
            && !self.suits_platform(descriptor, pipeline)
        {
            return self.invalid_render_pipeline();
        }
        Pipeline {
            twin,
            own,
            group_layouts: self.group_layouts_for(&own_layout),
            layout: own_layout,
            _counted: self.census.add(ObjectKind::RenderPipeline),
        }
    }

    pub(super) fn compute_pipeline(
        &self,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
    ) -> ComputePipeline {
        let (layout, own_layout) = layout_of(descriptor.layout);
        let module = ShaderModule::of(descriptor.module);
        let twin = wgpu::ComputePipelineDescriptor {
            layout,
            module: module.twin_for(ShaderStage::Compute, descriptor.entry_point, &own_layout),
            cache: None,
            ..descriptor.clone()
        };
        let create = || self.checked(|| self.device.create_compute_pipeline(&twin));
        let needed = || wgpu::DownlevelFlags::COMPUTE_SHADERS;
        let has_compute = self.require_flags("Device::create_compute_pipeline", descriptor.label, needed);
        // Without the flag the limits are 0, so the twin refuses it too.
        let (twin, is_valid) = if has_compute { create() } else { self.quietly(create) };
        let compile = || {
            let shader = module.compile(
                ShaderStage::Compute,
                descriptor.entry_point,
                &descriptor.compilation_options,
            )?;
            Ok(Arc::new(engine::command::ComputePipeline {
                label: descriptor.label.unwrap_or_default().into(),
                layout: own_layout.clone(),
                shader,
                zero_initialize_workgroup_memory: descriptor
                    .compilation_options
                    .zero_initialize_workgroup_memory,
            }))
        };
        Pipeline {
            twin,
            own: is_valid.then(|| self.counted(compile())),
            group_layouts: self.group_layouts_for(&own_layout),
            layout: own_layout,
            _counted: self.census.add(ObjectKind::ComputePipeline),
        }
    }

    /// Takes a pipeline that the twin has accepted. wgpu 30 leaves overrides to a driver's backend, so its twin does not check them.
    fn counted<T>(&self, compiled: Compiled<T>) -> Compiled<T> {
        self.cost().pipelines_created += 1;
        compiled.inspect_err(|error| {
            if error.kind == engine::ExecutionErrorKind::InvalidOverrides {
                self.raise_invalid(format!("Pipeline constant error: {error}"));
            }
        })
    }

    pub(super) fn invalid_shader_module(&self) -> ShaderModule {
        let source = wgpu::ShaderSource::Wgsl("invalid".into());
        self.quietly(|| {
            self.shader_module(wgpu::ShaderModuleDescriptor { label: None, source }, Default::default())
        })
    }

    pub(super) fn invalid_render_pipeline(&self) -> RenderPipeline {
        let module = &self.invalid_shader_module().twin;
        let descriptor = wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            fragment: None,
            multiview_mask: None,
            cache: None,
        };
        Pipeline {
            twin: self.quietly(|| self.device.create_render_pipeline(&descriptor)),
            own: None,
            layout: None,
            group_layouts: Arc::default(),
            _counted: self.census.add(ObjectKind::RenderPipeline),
        }
    }
}
