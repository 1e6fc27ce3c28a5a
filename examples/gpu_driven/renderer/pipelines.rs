//! Every pipeline, with its shaders and fixed state.

use super::layouts::Layouts;
use super::scene::Vertex;
use super::world::LineVertex;
use super::{Settings, Shaders, wgpu};

pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
pub const HDR_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;
pub const BLOOM_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rg11b10Ufloat;
pub const OUTPUT_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

const MESH_VERTICES: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
    array_stride: size_of::<Vertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2],
};
const LINE_VERTICES: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
    array_stride: size_of::<LineVertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3],
};
const MIX_BY_CONSTANT: wgpu::BlendState = wgpu::BlendState {
    color: wgpu::BlendComponent {
        src_factor: wgpu::BlendFactor::Constant,
        dst_factor: wgpu::BlendFactor::OneMinusConstant,
        operation: wgpu::BlendOperation::Add,
    },
    alpha: wgpu::BlendComponent::REPLACE,
};

pub struct Pipelines {
    pub particle_simulation: wgpu::ComputePipeline,
    pub cull: wgpu::ComputePipeline,
    pub shadow: wgpu::RenderPipeline,
    pub prepass: wgpu::RenderPipeline,
    pub light_culling: wgpu::ComputePipeline,
    pub forward: wgpu::RenderPipeline,
    pub sky: wgpu::RenderPipeline,
    pub fog: wgpu::RenderPipeline,
    pub lines: wgpu::RenderPipeline,
    pub taa: wgpu::RenderPipeline,
    pub particle_drawing: wgpu::RenderPipeline,
    pub bloom_prefilter: wgpu::RenderPipeline,
    pub bloom_down: wgpu::RenderPipeline,
    pub bloom_up: wgpu::RenderPipeline,
    pub tone_map: wgpu::RenderPipeline,
    pub minimap: wgpu::RenderPipeline,
    pub minimap_markers: wgpu::RenderPipeline,
    pub compose: wgpu::RenderPipeline,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device, layouts: &Layouts, shaders: &Shaders, settings: &Settings) -> Self {
        use wgpu::CompareFunction::{Equal, GreaterEqual};

        let program = |label, sources: &[&str], groups: &[&wgpu::BindGroupLayout]| {
            Program::new(device, label, sources, groups)
        };
        let Shaders { common, fullscreen, particle, .. } = shaders;
        let Layouts { world, view, .. } = layouts;
        let bloom = program("bloom", &[&shaders.bloom, fullscreen], &[&layouts.bloom]);
        Self {
            particle_simulation: program(
                "particle simulation",
                &[&shaders.particle_simulation, particle],
                &[&layouts.particle_simulation],
            )
            .compute(),
            cull: program("cull", &[&shaders.cull, common], &[world, view, &layouts.cull]).compute(),
            shadow: program("shadow", &[&shaders.shadow, common], &[world, view])
                .render(State::to(&[]).meshes().writing_depth(settings.shadow_bias)),
            prepass: program("prepass", &[&shaders.prepass, common], &[world, view])
                .render(State::to(&[]).meshes().writing_depth(Default::default())),
            light_culling: program(
                "light culling",
                &[&shaders.light_culling, common],
                &[world, view, &layouts.light_culling],
            )
            .compute(),
            forward: program("forward", &[&shaders.forward, common], &[world, view, &layouts.forward])
                .render(State::to(&[HDR_FORMAT]).meshes().testing_depth(Equal)),
            sky: program("sky", &[&shaders.sky, common, fullscreen], &[world, view])
                .render(State::to(&[HDR_FORMAT]).testing_depth(GreaterEqual)),
            fog: program("fog", &[&shaders.fog, common, fullscreen], &[world, view, &layouts.fog])
                .render(State::to(&[HDR_FORMAT]).blending(wgpu::BlendState::ALPHA_BLENDING)),
            lines: program("lines", &[&shaders.lines, common], &[world, view])
                .render(State::to(&[HDR_FORMAT]).lines().testing_depth(settings.line_depth_compare)),
            taa: program("taa", &[&shaders.taa, common, fullscreen], &[world, view, &layouts.taa])
                .render(State::to(&[HDR_FORMAT, HDR_FORMAT])),
            particle_drawing: program(
                "particle drawing",
                &[&shaders.particle_drawing, common, particle],
                &[world, view, &layouts.particle_drawing],
            )
            .render(
                State::to(&[HDR_FORMAT])
                    .quads()
                    .testing_depth(GreaterEqual)
                    .blending(settings.particle_blend),
            ),
            bloom_prefilter: bloom.render_entry("bloom prefilter", "prefilter", State::to(&[BLOOM_FORMAT])),
            bloom_down: bloom.render_entry("bloom down", "downsample", State::to(&[BLOOM_FORMAT])),
            bloom_up: bloom.render_entry(
                "bloom up",
                "upsample",
                State::to(&[BLOOM_FORMAT]).blending(MIX_BY_CONSTANT),
            ),
            tone_map: program("tone map", &[&shaders.tone_map, fullscreen], &[&layouts.tone_map])
                .render(State::to(&[OUTPUT_FORMAT])),
            minimap: program("minimap", &[&shaders.minimap, common], &[world, view])
                .render(State::to(&[OUTPUT_FORMAT]).meshes().writing_depth(Default::default())),
            minimap_markers: program("minimap markers", &[&shaders.minimap_markers, common], &[world, view])
                .render(State::to(&[OUTPUT_FORMAT]).quads().blending(wgpu::BlendState::ALPHA_BLENDING)),
            compose: program("compose", &[&shaders.compose, fullscreen], &[&layouts.compose])
                .render(State::to(&[OUTPUT_FORMAT])),
        }
    }
}

/// A render pipeline's fixed state.
#[derive(Default)]
struct State {
    formats: &'static [wgpu::TextureFormat],
    blend: Option<wgpu::BlendState>,
    buffers: &'static [Option<wgpu::VertexBufferLayout<'static>>],
    primitive: wgpu::PrimitiveState,
    depth_stencil: Option<wgpu::DepthStencilState>,
}

impl State {
    /// Triangles with no vertex buffer, depth test or blending.
    fn to(formats: &'static [wgpu::TextureFormat]) -> Self {
        Self { formats, ..Self::default() }
    }

    fn meshes(mut self) -> Self {
        self.buffers = &[Some(MESH_VERTICES)];
        self.primitive.cull_mode = Some(wgpu::Face::Back);
        self
    }

    fn lines(mut self) -> Self {
        self.buffers = &[Some(LINE_VERTICES)];
        self.primitive.topology = wgpu::PrimitiveTopology::LineList;
        self
    }

    fn quads(mut self) -> Self {
        self.primitive.topology = wgpu::PrimitiveTopology::TriangleStrip;
        self
    }

    fn blending(mut self, blend: wgpu::BlendState) -> Self {
        self.blend = Some(blend);
        self
    }

    fn testing_depth(mut self, compare: wgpu::CompareFunction) -> Self {
        self.depth_stencil = Some(wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(false),
            depth_compare: Some(compare),
            stencil: Default::default(),
            bias: Default::default(),
        });
        self
    }

    fn writing_depth(mut self, bias: wgpu::DepthBiasState) -> Self {
        self.depth_stencil = Some(wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias,
        });
        self
    }
}

/// A shader module and the layout of its bindings.
struct Program<'a> {
    device: &'a wgpu::Device,
    label: &'static str,
    module: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
}

impl<'a> Program<'a> {
    /// A pass's own source comes first, so that the line numbers in a message are those of its file.
    fn new(
        device: &'a wgpu::Device,
        label: &'static str,
        sources: &[&str],
        groups: &[&wgpu::BindGroupLayout],
    ) -> Self {
        let source = wgpu::ShaderSource::Wgsl(sources.join("\n").into());
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source });
        let groups: Vec<_> = groups.iter().copied().map(Some).collect();
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some(label),
            bind_group_layouts: &groups,
            immediate_size: 0,
        });
        Self { device, label, module, layout }
    }

    fn compute(&self) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(self.label),
            layout: Some(&self.layout),
            module: &self.module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    fn render(&self, state: State) -> wgpu::RenderPipeline {
        self.render_entry(self.label, "fragment", state)
    }

    /// A pipeline with no colour target has no fragment stage.
    fn render_entry(&self, label: &str, fragment_entry_point: &str, state: State) -> wgpu::RenderPipeline {
        let target = |&format| {
            Some(wgpu::ColorTargetState { format, blend: state.blend, write_mask: wgpu::ColorWrites::ALL })
        };
        let targets: Vec<_> = state.formats.iter().map(target).collect();
        let fragment = wgpu::FragmentState {
            module: &self.module,
            entry_point: Some(fragment_entry_point),
            compilation_options: Default::default(),
            targets: &targets,
        };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(label),
            layout: Some(&self.layout),
            vertex: wgpu::VertexState {
                module: &self.module,
                entry_point: Some("vertex"),
                compilation_options: Default::default(),
                buffers: state.buffers,
            },
            primitive: state.primitive,
            depth_stencil: state.depth_stencil,
            multisample: Default::default(),
            fragment: (!targets.is_empty()).then_some(fragment),
            multiview_mask: None,
            cache: None,
        })
    }
}
