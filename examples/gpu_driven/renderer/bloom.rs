//! One camera's bloom, in the mip levels of a texture of half its size.

use super::gpu::{Depth, attachment_descriptor, begin_render_pass, cleared, draw_fullscreen, loaded};
use super::pipelines::BLOOM_FORMAT;
use super::view::View;
use super::wgpu::BindingResource::{Sampler, TextureView};
use super::{Context, wgpu};

const MAX_LEVELS: u32 = 6;

pub struct Bloom {
    frame_group: wgpu::BindGroup,
    levels: Vec<Level>,
}

struct Level {
    target: wgpu::TextureView,
    /// It makes this level the source of a pass.
    group: wgpu::BindGroup,
}

impl Bloom {
    pub fn new(context: &Context, view: &View, frame: &wgpu::TextureView, frame_size: [u32; 2]) -> Self {
        let Context { gpu, layouts, assets, .. } = context;
        let label = view.label("bloom");
        let mut descriptor =
            attachment_descriptor(&label, frame_size.map(|pixels| pixels.div_ceil(2)), BLOOM_FORMAT);
        descriptor.mip_level_count = descriptor.size.max_mips(descriptor.dimension).min(MAX_LEVELS);
        let texture = gpu.device.create_texture(&descriptor);

        let reading = |source: &wgpu::TextureView| {
            let resources =
                [TextureView(source), Sampler(&assets.bilinear), assets.bloom_threshold.as_entire_binding()];
            gpu.bind_group(&label, &layouts.bloom, &resources)
        };
        let level = |base_mip_level| {
            let descriptor = wgpu::TextureViewDescriptor {
                base_mip_level,
                mip_level_count: Some(1),
                ..Default::default()
            };
            let target = texture.create_view(&descriptor);
            Level { group: reading(&target), target }
        };
        Self { frame_group: reading(frame), levels: (0..descriptor.mip_level_count).map(level).collect() }
    }

    pub fn result(&self) -> &wgpu::TextureView {
        &self.levels[0].target
    }

    /// A pass is numbered by the level that it writes.
    pub fn record(&self, context: &Context, view: &View, encoder: &mut wgpu::CommandEncoder) {
        let pipelines = &context.pipelines;
        {
            let label = view.label("bloom prefilter");
            let mut pass = begin_render_pass(encoder, &label, &[cleared(self.result())], Depth::None);
            draw_fullscreen(&mut pass, &pipelines.bloom_prefilter, &[&self.frame_group]);
        }
        for index in 1..self.levels.len() {
            let label = view.label(&format!("bloom down {index}"));
            let mut pass =
                begin_render_pass(encoder, &label, &[cleared(&self.levels[index].target)], Depth::None);
            draw_fullscreen(&mut pass, &pipelines.bloom_down, &[&self.levels[index - 1].group]);
        }
        let scatter = context.settings.bloom_scatter;
        for index in (0..self.levels.len() - 1).rev() {
            let label = view.label(&format!("bloom up {index}"));
            let mut pass =
                begin_render_pass(encoder, &label, &[loaded(&self.levels[index].target)], Depth::None);
            pass.set_blend_constant(wgpu::Color { r: scatter, g: scatter, b: scatter, a: 1.0 });
            draw_fullscreen(&mut pass, &pipelines.bloom_up, &[&self.levels[index + 1].group]);
        }
    }
}
