//! Pipelines, each built when it is first needed.

use std::collections::HashMap;

use viewproof_core::FogModel;
use viewproof_core::model::Vertex;
use viewproof_core::plan::{Draw, ScenePass, Source};
use viewproof_core::private::wgsl::COVER;
use wgpu::{CompareFunction, Device, PipelineLayout, RenderPipeline, ShaderModule, TextureFormat};

use crate::formats::{COLOR, LAYER, SAMPLES, WORDS, depth_state};
use crate::layouts::{Layouts, pipeline_layout};
use crate::shaders::{self, NO_SHADOWS, SCENE, SCREEN, SUNLIGHT, cover_pipeline};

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
    variants: [(&'static str, i32); 11],
    shadowed: bool,
    multisampled: bool,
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
        let colored = output != Output::Surfaces;
        let shadowed = Self::is_shadowed(pass, draw);
        let fog = match pass.fog {
            FogModel::Linear if colored => 1,
            FogModel::Exponential if colored => 2,
            _ => 0,
        };
        let variants = [
            ("LIT", draw.lit.into()),
            ("TEXTURED", draw.paint.is_some().into()),
            ("PREMULTIPLIED", matches!(draw.paint, Some(Source::View(..))).into()),
            ("EMISSIVE_MAP", draw.emissive_texture.is_some().into()),
            ("MASKED", draw.masked.into()),
            ("BLENDED", draw.blended.into()),
            ("HOLDOUT", (draw.holdout && colored).into()),
            ("FOG", fog),
            ("CASCADES", if shadowed { pass.shadow_maps.len() as i32 } else { 0 }),
            ("STREAMED", (fetches && draw.geometry.vertices.is_some()).into()),
            ("INDEXED", (fetches && draw.geometry.mesh.is_some()).into()),
        ];
        Self {
            output,
            variants,
            shadowed,
            multisampled: pass.multisampled && colored,
            blended: draw.blended,
            double_sided: draw.double_sided,
            mirrored: draw.mirrored,
        }
    }

    pub fn is_shadowed(pass: &ScenePass, draw: &Draw) -> bool {
        draw.lit && !pass.shadow_maps.is_empty()
    }

    /// Whether the shader fetches its own vertices, which is slower but tells it the triangle.
    pub fn fetches(self) -> bool {
        self.blended || self.output == Output::Surfaces
    }
}

/// A pass of one full-screen triangle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ScreenPass {
    Capture(TextureFormat),
    Decode,
    Encode,
    CopyDepth,
    Composite,
}

pub(crate) struct Pipelines {
    device: Device,
    screen_shader: ShaderModule,
    /// By whether it is shadowed, and then by whether it fetches.
    mesh_layouts: [[PipelineLayout; 2]; 2],
    source_layout: PipelineLayout,
    composite_layout: PipelineLayout,
    meshes: HashMap<MeshKey, RenderPipeline>,
    screens: HashMap<ScreenPass, RenderPipeline>,
    pub builds: u64,
}

impl Pipelines {
    pub fn new(device: &Device, layouts: &Layouts) -> Self {
        let layout = |groups: &[_]| pipeline_layout(device, groups);
        let mesh_layouts = [&layouts.textures, &layouts.shadowed_textures].map(|textures| {
            let groups = [&layouts.record, textures, &layouts.frame_words, &layouts.mesh_words];
            [layout(&groups[..2]), layout(&groups)]
        });
        Self {
            device: device.clone(),
            screen_shader: shaders::module(device, &[SCREEN, COVER]),
            mesh_layouts,
            builds: 0,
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
            self.builds += 1;
            mesh_pipeline(
                &self.device,
                &self.mesh_layouts[usize::from(key.shadowed)][usize::from(key.fetches())],
                key,
            )
        })
    }

    pub fn screen(&mut self, screen: ScreenPass) -> &RenderPipeline {
        self.screens.entry(screen).or_insert_with(|| {
            let (entry, format) = match screen {
                ScreenPass::Capture(format) => ("capture", Some(format)),
                ScreenPass::Decode => ("decode", Some(LAYER)),
                ScreenPass::Encode => ("encode", Some(COLOR)),
                ScreenPass::CopyDepth => ("copy_depth", None),
                ScreenPass::Composite => ("composite", Some(COLOR)),
            };
            self.builds += 1;
            let layout =
                if screen == ScreenPass::Composite { &self.composite_layout } else { &self.source_layout };
            cover_pipeline(&self.device, layout, (&self.screen_shader, entry), format)
        })
    }
}

fn mesh_pipeline(device: &Device, layout: &PipelineLayout, key: MeshKey) -> RenderPipeline {
    let sunlight = if key.shadowed { SUNLIGHT } else { NO_SHADOWS };
    let module = &shaders::module(device, &[&shaders::specialized(&SCENE, &key.variants), sunlight]);
    let bound = [Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x4],
    })];
    let (vertex_entry, buffers) =
        if key.fetches() { ("fetch_vertex", &[][..]) } else { ("bound_vertex", &bound[..]) };
    let (fragment_entry, format, writes_depth) = match key.output {
        Output::Encoded => ("encoded_color", COLOR, true),
        Output::Linear { blended_writes_depth } => ("linear_color", LAYER, blended_writes_depth),
        Output::Surfaces => ("surface", WORDS, true),
    };
    let blend = (key.blended && format == LAYER).then_some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
    let compare = if key.blended { CompareFunction::GreaterEqual } else { CompareFunction::Greater };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(fragment_entry),
        layout: Some(layout),
        vertex: wgpu::VertexState {
            module,
            entry_point: Some(vertex_entry),
            compilation_options: Default::default(),
            buffers,
        },
        primitive: wgpu::PrimitiveState {
            front_face: if key.mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
            cull_mode: (!key.double_sided).then_some(wgpu::Face::Back),
            ..Default::default()
        },
        depth_stencil: Some(depth_state(writes_depth, compare)),
        multisample: wgpu::MultisampleState {
            count: if key.multisampled { SAMPLES } else { 1 },
            ..Default::default()
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(fragment_entry),
            compilation_options: Default::default(),
            targets: &[Some(wgpu::ColorTargetState { blend, ..format.into() })],
        }),
        multiview_mask: None,
        cache: None,
    })
}
