//! The world from above, with north at the top and a dot for each light.

use super::compose::Layer;
use super::gpu::{Depth, begin_render_pass, bind, cleared, loaded};
use super::math::Pose;
use super::pipelines::DEPTH_FORMAT;
use super::scene::Viewport;
use super::view::{View, ViewUniform};
use super::world::World;
use super::{Context, wgpu};

pub struct Minimap {
    view: View,
    depth: wgpu::TextureView,
    pub layer: Layer,
}

impl Minimap {
    pub fn new(context: &Context, viewport: Viewport) -> Self {
        let radius = context.settings.world_radius;
        let pose = Pose::looking_at([0.0, radius, 0.0], [0.0; 3], [0.0, 0.0, -1.0]);
        let view = View::new(
            context,
            "minimap",
            &ViewUniform::orthographic(pose, viewport.size, radius, 2.0 * radius),
        );
        let depth = context.gpu.attachment(&view.label("depth"), viewport.size, DEPTH_FORMAT);
        Self { view, depth, layer: Layer::new(context, "minimap", viewport) }
    }

    pub fn record(&mut self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        self.view.cull(context, world, encoder);
        let target = &self.layer.output.target;
        let groups = [world.group(), &self.view.group];
        {
            let label = self.view.label("terrain");
            let mut pass =
                begin_render_pass(encoder, &label, &[cleared(target)], Depth::Cleared(&self.depth));
            bind(&mut pass, &context.pipelines.minimap, &groups);
            self.view.draw_instances(world, &mut pass);
        }
        let mut pass =
            begin_render_pass(encoder, &self.view.label("markers"), &[loaded(target)], Depth::None);
        bind(&mut pass, &context.pipelines.minimap_markers, &groups);
        pass.draw(0..4, 0..world.light_count());
    }
}
