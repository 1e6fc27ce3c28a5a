//! The built-in WGSL, and the pipeline of one full-screen triangle.

use std::sync::LazyLock;

use viewproof_core::private::wgsl::SRGB;
use viewproof_core::shaders::ShaderSource;
use wgpu::{Device, PipelineLayout, RenderPipeline, ShaderModule, TextureFormat};

use crate::formats::depth_state;

pub(crate) const SCREEN: &str = include_str!("shaders/screen.wgsl");
pub(crate) const SCATTER: &str = include_str!("shaders/scatter.wgsl");
pub(crate) const SUNLIGHT: &str = include_str!("shaders/sunlight.wgsl");
/// A shader that names the shadow maps needs them bound, even in a branch that it never takes.
pub(crate) const NO_SHADOWS: &str = "fn sunlit(seen: vec3f, facing: f32) -> f32 { return 1.0; }";

pub(crate) static SCENE: LazyLock<ShaderSource> =
    LazyLock::new(|| built_in(include_str!("shaders/scene.wgsl")));
pub(crate) static EFFECTS: LazyLock<ShaderSource> =
    LazyLock::new(|| built_in(include_str!("shaders/effects.wgsl")));

fn built_in(text: &str) -> ShaderSource {
    ShaderSource::parse("built-in", text).expect("its pragmas are valid")
}

/// The source with these values for its variants. Any other is 0.
pub(crate) fn specialized(source: &ShaderSource, values: &[(&str, i32)]) -> String {
    source
        .specialize(|_, name| values.iter().find(|(known, _)| *known == name).map_or(0, |(_, value)| *value))
}

pub(crate) fn module(device: &Device, parts: &[&str]) -> ShaderModule {
    let source = wgpu::ShaderSource::Wgsl([parts, &[SRGB]].concat().join("\n").into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

/// A pipeline that draws one triangle over its whole target. With no colour format, it writes depth.
pub(crate) fn cover_pipeline(
    device: &Device,
    layout: &PipelineLayout,
    (module, entry): (&ShaderModule, &str),
    format: Option<TextureFormat>,
) -> RenderPipeline {
    let targets = format.map(|format| Some(format.into()));
    let entry_point = Some(entry);
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: entry_point,
        layout: Some(layout),
        vertex: wgpu::VertexState {
            module,
            entry_point: Some("cover"),
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: format.is_none().then(|| depth_state(true, wgpu::CompareFunction::Always)),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point,
            compilation_options: Default::default(),
            targets: targets.as_slice(),
        }),
        multiview_mask: None,
        cache: None,
    })
}
