//! The views' finished pictures, and the pass that lays them out in the output.

use super::gpu::{Depth, Gpu, attachment_descriptor, begin_render_pass, cleared, draw_fullscreen};
use super::pipelines::OUTPUT_FORMAT;
use super::scene::Viewport;
use super::{Context, wgpu};

/// A texture that a host may sample or copy.
pub struct Output {
    pub texture: wgpu::Texture,
    pub target: wgpu::TextureView,
}

impl Output {
    pub fn new(gpu: &Gpu, label: &str, size: [u32; 2]) -> Self {
        let mut descriptor = attachment_descriptor(label, size, OUTPUT_FORMAT);
        descriptor.usage |= wgpu::TextureUsages::COPY_SRC;
        let texture = gpu.device.create_texture(&descriptor);
        Self { target: texture.create_view(&Default::default()), texture }
    }
}

/// One view's output, and its place among the others.
pub struct Layer {
    pub output: Output,
    viewport: Viewport,
    placement: wgpu::Buffer,
    group: wgpu::BindGroup,
}

impl Layer {
    pub fn new(context: &Context, view_name: &str, viewport: Viewport) -> Self {
        let gpu = &context.gpu;
        let output = Output::new(gpu, &format!("{view_name}: output"), viewport.size);
        let placement = gpu.uniform(&format!("{view_name}: placement"), &placement(viewport));
        let resources = [wgpu::BindingResource::TextureView(&output.target), placement.as_entire_binding()];
        let group = gpu.bind_group(&format!("{view_name}: compose"), &context.layouts.compose, &resources);
        Self { output, viewport, placement, group }
    }

    pub fn place(&mut self, gpu: &Gpu, viewport: Viewport) {
        debug_assert_eq!(viewport.size, self.viewport.size, "another size needs another texture");
        if viewport != self.viewport {
            self.viewport = viewport;
            gpu.write(&self.placement, &placement(viewport));
        }
    }
}

/// `Placement` in `compose.wgsl`.
fn placement(viewport: Viewport) -> [u32; 3] {
    [viewport.origin[0], viewport.origin[1], viewport.border]
}

/// Later layers cover earlier ones, and what lies beyond the output is cut off.
pub fn compose(context: &Context, layers: &[&Layer], output: &Output, encoder: &mut wgpu::CommandEncoder) {
    let mut pass = begin_render_pass(encoder, "compose", &[cleared(&output.target)], Depth::None);
    for layer in layers {
        let [x, y] = layer.viewport.origin;
        let width = layer.viewport.size[0].min(output.texture.width().saturating_sub(x));
        let height = layer.viewport.size[1].min(output.texture.height().saturating_sub(y));
        if width > 0 && height > 0 {
            pass.set_scissor_rect(x, y, width, height);
            draw_fullscreen(&mut pass, &context.pipelines.compose, &[&layer.group]);
        }
    }
}
