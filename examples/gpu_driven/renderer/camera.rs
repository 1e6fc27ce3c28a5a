//! One camera's textures, and its passes from culling to the tone map.

use bytemuck::Zeroable;

use super::bloom::Bloom;
use super::compose::Layer;
use super::gpu::{Depth, begin_render_pass, bind, cleared, dispatch, draw_fullscreen, loaded};
use super::history::History;
use super::particles::Particles;
use super::pipelines::{DEPTH_FORMAT, HDR_FORMAT};
use super::scene::{Camera, CameraId};
use super::shadows::Shadows;
use super::view::{View, ViewUniform};
use super::wgpu::BindingResource::{Sampler, TextureView};
use super::world::{MAX_LIGHTS, World};
use super::{Context, wgpu};

/// As in `common.wgsl`.
const TILE_SIZE: u32 = 8;

/// Everything here has the camera's size, so a camera that is resized is made anew.
pub struct CameraView {
    pub camera: Camera,
    pub history: History,
    pub layer: Layer,
    view: View,
    depth: wgpu::TextureView,
    /// The jittered frame, before TAA.
    lit: wgpu::TextureView,
    /// The frame after TAA.
    resolved: wgpu::TextureView,
    history_textures: [wgpu::TextureView; 2],
    bloom: Bloom,
    light_culling_group: wgpu::BindGroup,
    forward_group: wgpu::BindGroup,
    fog_group: wgpu::BindGroup,
    /// Each reads the history texture of the same index.
    taa_groups: [wgpu::BindGroup; 2],
    tone_map_group: wgpu::BindGroup,
}

impl CameraView {
    pub fn new(context: &Context, shadows: &Shadows, id: CameraId, camera: Camera) -> Self {
        let Context { gpu, layouts, assets, .. } = context;
        let name = format!("camera {}", id.0);
        let size = camera.viewport.size;
        let view = View::new(context, &name, &ViewUniform::zeroed());

        let depth = gpu.attachment(&view.label("depth"), size, DEPTH_FORMAT);
        let hdr = |part| gpu.attachment(&view.label(part), size, HDR_FORMAT);
        let lit = hdr("lit");
        let resolved = hdr("resolved");
        let history_textures = [hdr("history 0"), hdr("history 1")];
        let bloom = Bloom::new(context, &view, &resolved, size);
        let [across, down] = tile_counts(size);
        let mask_bytes = (across * down) as usize * MAX_LIGHTS / 8;
        let tile_masks = gpu.buffer(&view.label("tile masks"), mask_bytes, wgpu::BufferUsages::STORAGE);

        let light_culling_group = gpu.bind_group(
            &view.label("light culling"),
            &layouts.light_culling,
            &[TextureView(&depth), tile_masks.as_entire_binding()],
        );
        let forward_group = gpu.bind_group(
            &view.label("forward"),
            &layouts.forward,
            &[
                tile_masks.as_entire_binding(),
                TextureView(&assets.paving),
                Sampler(&assets.trilinear),
                shadows.view.uniform.as_entire_binding(),
                TextureView(&shadows.map),
                Sampler(&assets.shadow_sampler),
            ],
        );
        let fog_group = gpu.bind_group(&view.label("fog"), &layouts.fog, &[TextureView(&depth)]);
        let taa_groups = history_textures.each_ref().map(|history| {
            let resources =
                [TextureView(&lit), TextureView(&depth), TextureView(history), Sampler(&assets.bilinear)];
            gpu.bind_group(&view.label("taa"), &layouts.taa, &resources)
        });
        let tone_map_group = gpu.bind_group(
            &view.label("tone map"),
            &layouts.tone_map,
            &[
                TextureView(&resolved),
                TextureView(bloom.result()),
                TextureView(&assets.color_table),
                Sampler(&assets.bilinear),
                assets.tone.as_entire_binding(),
            ],
        );
        Self {
            camera,
            history: History::default(),
            layer: Layer::new(context, &name, camera.viewport),
            view,
            depth,
            lit,
            resolved,
            history_textures,
            bloom,
            light_culling_group,
            forward_group,
            fog_group,
            taa_groups,
            tone_map_group,
        }
    }

    pub fn record(
        &mut self,
        context: &Context,
        world: &World,
        particles: &Particles,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let history_source = self.history.source();
        let uniform = self.history.advance(&self.camera, context.settings.max_history_weight);
        context.gpu.write(&self.view.uniform, &uniform);

        self.view.cull(context, world, encoder);
        self.draw_depth(context, world, encoder);
        self.cull_lights(context, world, encoder);
        self.shade(context, world, encoder);
        self.draw_sky(context, world, encoder);
        self.draw_fog(context, world, encoder);
        self.draw_lines(context, world, encoder);
        self.resolve(context, world, history_source, encoder);
        // Particles have no depth to be reprojected by, so they come after TAA.
        self.draw_particles(context, world, particles, encoder);
        self.bloom.record(context, &self.view, encoder);
        self.tone_map(context, encoder);
    }

    fn draw_depth(&self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        let label = self.view.label("depth prepass");
        let mut pass = begin_render_pass(encoder, &label, &[], Depth::Cleared(&self.depth));
        bind(&mut pass, &context.pipelines.prepass, &[world.group(), &self.view.group]);
        self.view.draw_instances(world, &mut pass);
    }

    fn cull_lights(&self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        let label = self.view.label("light culling");
        let groups = [world.group(), &self.view.group, &self.light_culling_group];
        dispatch(
            encoder,
            &label,
            &context.pipelines.light_culling,
            &groups,
            tile_counts(self.camera.viewport.size),
        );
    }

    fn shade(&self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        let label = self.view.label("forward");
        let mut pass =
            begin_render_pass(encoder, &label, &[cleared(&self.lit)], Depth::ReadOnly(&self.depth));
        bind(&mut pass, &context.pipelines.forward, &[world.group(), &self.view.group, &self.forward_group]);
        self.view.draw_instances(world, &mut pass);
    }

    fn draw_sky(&self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        let label = self.view.label("sky");
        let mut pass = begin_render_pass(encoder, &label, &[loaded(&self.lit)], Depth::ReadOnly(&self.depth));
        draw_fullscreen(&mut pass, &context.pipelines.sky, &[world.group(), &self.view.group]);
    }

    fn draw_fog(&self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        let label = self.view.label("fog");
        let mut pass = begin_render_pass(encoder, &label, &[loaded(&self.lit)], Depth::None);
        draw_fullscreen(
            &mut pass,
            &context.pipelines.fog,
            &[world.group(), &self.view.group, &self.fog_group],
        );
    }

    fn draw_lines(&self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        let label = self.view.label("lines");
        let mut pass = begin_render_pass(encoder, &label, &[loaded(&self.lit)], Depth::ReadOnly(&self.depth));
        bind(&mut pass, &context.pipelines.lines, &[world.group(), &self.view.group]);
        pass.set_vertex_buffer(0, world.lines.buffer().slice(..));
        pass.draw(0..world.lines.count(), 0..1);
    }

    fn resolve(
        &self,
        context: &Context,
        world: &World,
        history_source: usize,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let targets = [cleared(&self.resolved), cleared(&self.history_textures[1 - history_source])];
        let mut pass = begin_render_pass(encoder, &self.view.label("taa"), &targets, Depth::None);
        let groups = [world.group(), &self.view.group, &self.taa_groups[history_source]];
        draw_fullscreen(&mut pass, &context.pipelines.taa, &groups);
    }

    fn draw_particles(
        &self,
        context: &Context,
        world: &World,
        particles: &Particles,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let label = self.view.label("particles");
        let mut pass =
            begin_render_pass(encoder, &label, &[loaded(&self.resolved)], Depth::ReadOnly(&self.depth));
        let groups = [world.group(), &self.view.group, &particles.drawing_group];
        bind(&mut pass, &context.pipelines.particle_drawing, &groups);
        pass.draw(0..4, 0..context.settings.particle_count);
    }

    fn tone_map(&self, context: &Context, encoder: &mut wgpu::CommandEncoder) {
        let label = self.view.label("tone map");
        let mut pass = begin_render_pass(encoder, &label, &[cleared(&self.layer.output.target)], Depth::None);
        draw_fullscreen(&mut pass, &context.pipelines.tone_map, &[&self.tone_map_group]);
    }
}

fn tile_counts(size: [u32; 2]) -> [u32; 2] {
    size.map(|pixels| pixels.div_ceil(TILE_SIZE))
}
