//! Pipelines, each built when it is first needed.

use std::collections::HashMap;

use viewproof_core::FogModel;
use viewproof_core::model::Vertex;
use viewproof_core::plan::{Draw, ScenePass, Source};
use wgpu::{
    BindGroupLayout, CompareFunction, Device, PipelineLayout, RenderPipeline, ShaderModule, TextureFormat,
};

use crate::layouts::Layouts;

pub(crate) const COLOR: TextureFormat = TextureFormat::Rgba8Unorm;
/// Blending in 8-bit sRGB drifts by two levels over four layers. In this format it stays under one.
pub(crate) const LAYER: TextureFormat = TextureFormat::Rgba16Float;
pub(crate) const DEPTH: TextureFormat = TextureFormat::Depth32Float;
pub(crate) const SURFACES: TextureFormat = TextureFormat::Rgba32Uint;

/// What a mesh pipeline writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Output {
    Encoded,
    Linear { blended_writes_depth: bool },
    Surfaces,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MeshKey {
    output: Output,
    constants: [(&'static str, bool); 10],
    blended: bool,
    double_sided: bool,
    mirrored: bool,
}

impl MeshKey {
    pub fn new(pass: &ScenePass, draw: &Draw, output: Output) -> Self {
        let output = match output {
            Output::Linear { .. } if !draw.blended => Output::Linear { blended_writes_depth: true },
            other => other,
        };
        let fetches = draw.blended || output == Output::Surfaces;
        let fog = if output == Output::Surfaces { FogModel::None } else { pass.fog };
        let constants = [
            ("LIT", draw.lit),
            ("PAINTED", draw.paint.is_some()),
            ("PREMULTIPLIED_PAINT", matches!(draw.paint, Some(Source::View(_)))),
            ("GLOWING", draw.emissive_texture.is_some()),
            ("MASKED", draw.masked),
            ("BLENDED", draw.blended),
            ("LINEAR_FOG", fog == FogModel::Linear),
            ("EXPONENTIAL_FOG", fog == FogModel::Exponential),
            ("STREAMED", fetches && draw.geometry.vertices.is_some()),
            ("INDEXED", fetches && draw.geometry.mesh.is_some()),
        ];
        Self {
            output,
            constants,
            blended: draw.blended,
            double_sided: draw.double_sided,
            mirrored: draw.mirrored,
        }
    }

    /// Whether the shader fetches its own vertices, which is slower but tells it the triangle.
    pub fn fetches(self) -> bool {
        self.blended || self.output == Output::Surfaces
    }
}

/// A pass of one full-screen triangle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Screen {
    Capture(TextureFormat),
    Decode,
    Encode,
    CopyDepth,
    Composite,
}

pub(crate) struct Pipelines {
    device: Device,
    scene_shader: ShaderModule,
    screen_shader: ShaderModule,
    bound_layout: PipelineLayout,
    fetching_layout: PipelineLayout,
    source_layout: PipelineLayout,
    composite_layout: PipelineLayout,
    meshes: HashMap<MeshKey, RenderPipeline>,
    screens: HashMap<Screen, RenderPipeline>,
}

fn depth_state(write: bool, compare: CompareFunction) -> wgpu::DepthStencilState {
    let (stencil, bias) = Default::default();
    wgpu::DepthStencilState {
        format: DEPTH,
        depth_write_enabled: Some(write),
        depth_compare: Some(compare),
        stencil,
        bias,
    }
}

impl Pipelines {
    pub fn new(device: &Device, layouts: &Layouts) -> Self {
        let shader = |label, source: &str| {
            let source =
                wgpu::ShaderSource::Wgsl([source, include_str!("shaders/srgb.wgsl")].concat().into());
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source })
        };
        let layout = |groups: &[&BindGroupLayout]| {
            let groups: Vec<_> = groups.iter().copied().map(Some).collect();
            device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &groups,
                ..Default::default()
            })
        };
        Self {
            device: device.clone(),
            scene_shader: shader("scene.wgsl", include_str!("shaders/scene.wgsl")),
            screen_shader: shader("screen.wgsl", include_str!("shaders/screen.wgsl")),
            bound_layout: layout(&[&layouts.record, &layouts.textures]),
            fetching_layout: layout(&[
                &layouts.record,
                &layouts.textures,
                &layouts.frame_words,
                &layouts.mesh_words,
            ]),
            source_layout: layout(&[&layouts.source]),
            composite_layout: layout(&[&layouts.layers]),
            meshes: HashMap::new(),
            screens: HashMap::new(),
        }
    }

    /// A pipeline whose build failed stays invalid, so none is kept after an error.
    pub fn forget(&mut self) {
        self.meshes.clear();
        self.screens.clear();
    }

    pub fn mesh(&mut self, key: MeshKey) -> &RenderPipeline {
        self.meshes.entry(key).or_insert_with(|| {
            let constants = key.constants.map(|(name, value)| (name, f64::from(value)));
            let compilation_options = wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
            let bound = [Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<Vertex>() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x4],
            })];
            let (layout, vertex_entry, buffers) = match key.fetches() {
                true => (&self.fetching_layout, "fetch_vertex", &[][..]),
                false => (&self.bound_layout, "bound_vertex", &bound[..]),
            };
            let (fragment_entry, format, writes_depth) = match key.output {
                Output::Encoded => ("encoded_color", COLOR, true),
                Output::Linear { blended_writes_depth } => ("linear_color", LAYER, blended_writes_depth),
                Output::Surfaces => ("surface", SURFACES, true),
            };
            let blend = (key.blended && format == LAYER).then_some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
            let (module, compare) = (&self.scene_shader, if key.blended { CompareFunction::GreaterEqual } else { CompareFunction::Greater });
            self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(fragment_entry),
                layout: Some(layout),
                vertex: wgpu::VertexState { module, entry_point: Some(vertex_entry), compilation_options: compilation_options.clone(), buffers },
                primitive: wgpu::PrimitiveState {
                    front_face: if key.mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
                    cull_mode: (!key.double_sided).then_some(wgpu::Face::Back),
                    ..Default::default()
                },
                depth_stencil: Some(depth_state(writes_depth, compare)),
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(fragment_entry),
                    compilation_options,
                    targets: &[Some(wgpu::ColorTargetState { blend, ..format.into() })],
                }),
                multiview_mask: None,
                cache: None,
            })
        })
    }

    pub fn screen(&mut self, screen: Screen) -> &RenderPipeline {
        self.screens.entry(screen).or_insert_with(|| {
            let (entry, format) = match screen {
                Screen::Capture(format) => ("capture", Some(format)),
                Screen::Decode => ("decode", Some(LAYER)),
                Screen::Encode => ("encode", Some(COLOR)),
                Screen::CopyDepth => ("copy_depth", None),
                Screen::Composite => ("composite", Some(COLOR)),
            };
            let (module, targets) = (&self.screen_shader, format.map(|format| Some(format.into())));
            let (compilation_options, entry_point) =
                (wgpu::PipelineCompilationOptions::default(), Some(entry));
            self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: entry_point,
                layout: Some(if screen == Screen::Composite {
                    &self.composite_layout
                } else {
                    &self.source_layout
                }),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some("cover"),
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                primitive: Default::default(),
                depth_stencil: format.is_none().then(|| depth_state(true, CompareFunction::Always)),
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point,
                    compilation_options,
                    targets: targets.as_slice(),
                }),
                multiview_mask: None,
                cache: None,
            })
        })
    }
}
