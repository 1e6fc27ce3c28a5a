//! The sun's shadow map, which all cameras share.

use super::gpu::{Depth, begin_render_pass, bind};
use super::math::{self, Pose};
use super::pipelines::DEPTH_FORMAT;
use super::view::{View, ViewUniform};
use super::world::World;
use super::{Context, wgpu};

pub struct Shadows {
    pub view: View,
    pub map: wgpu::TextureView,
}

impl Shadows {
    pub fn new(context: &Context) -> Self {
        let settings = &context.settings;
        let size = [settings.shadow_map_size; 2];
        let distance = 2.0 * settings.world_radius;
        let position = math::scale(math::normalize(settings.to_sun), distance);
        let pose = Pose::looking_at(position, [0.0; 3], [0.0, 1.0, 0.0]);
        let uniform = ViewUniform::orthographic(pose, size, settings.world_radius, 2.0 * distance);
        let view = View::new(context, "sun", &uniform);
        let map = context.gpu.attachment(&view.label("shadow map"), size, DEPTH_FORMAT);
        Self { view, map }
    }

    pub fn record(&mut self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        self.view.cull(context, world, encoder);
        let mut pass =
            begin_render_pass(encoder, &self.view.label("shadow map"), &[], Depth::Cleared(&self.map));
        bind(&mut pass, &context.pipelines.shadow, &[world.group(), &self.view.group]);
        self.view.draw_instances(world, &mut pass);
    }
}
