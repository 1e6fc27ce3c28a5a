//! Render pipelines and passes in a few lines.

use std::num::NonZeroU32;

use wgpu::{TextureAspect, TextureFormat, TextureUsages};

use super::Bench;

/// The vertex shader of a triangle that covers the target, at depth 0.5.
pub const COVER: &str = "@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0.5, 1);
}";

/// A pipeline's state. The default draws triangles into one `Rgba8Unorm` target.
#[derive(Clone, Debug)]
pub struct Drawing<'a> {
    pub layout: Option<&'a wgpu::PipelineLayout>,
    pub buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    pub primitive: wgpu::PrimitiveState,
    pub depth_stencil: Option<wgpu::DepthStencilState>,
    pub multisample: wgpu::MultisampleState,
    pub targets: Vec<Option<wgpu::ColorTargetState>>,
    pub multiview_mask: Option<NonZeroU32>,
}

impl Default for Drawing<'_> {
    fn default() -> Self {
        Self::to(TextureFormat::Rgba8Unorm)
    }
}

impl Drawing<'_> {
    pub fn to(target: impl Into<wgpu::ColorTargetState>) -> Self {
        let (primitive, multisample, targets) =
            (Default::default(), Default::default(), vec![Some(target.into())]);
        Self {
            layout: None,
            buffers: &[],
            primitive,
            depth_stencil: None,
            multisample,
            targets,
            multiview_mask: None,
        }
    }

    /// With a depth attachment that it tests and writes.
    pub fn with_depth(self, format: TextureFormat, compare: wgpu::CompareFunction) -> Self {
        let (stencil, bias) = Default::default();
        let state = wgpu::DepthStencilState {
            format,
            depth_compare: Some(compare),
            depth_write_enabled: Some(true),
            stencil,
            bias,
        };
        Self { depth_stencil: Some(state), ..self }
    }

    pub fn with_samples(self, count: u32) -> Self {
        Self { multisample: wgpu::MultisampleState { count, ..Default::default() }, ..self }
    }

    pub fn build(&self, bench: &Bench, text: &str) -> wgpu::RenderPipeline {
        let (module, entry_point) = (&bench.wgsl(text), None);
        bench.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: self.layout,
            vertex: wgpu::VertexState {
                module,
                entry_point,
                compilation_options: Default::default(),
                buffers: self.buffers,
            },
            primitive: self.primitive,
            depth_stencil: self.depth_stencil.clone(),
            multisample: self.multisample,
            fragment: text.contains("@fragment").then(|| wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: Default::default(),
                targets: &self.targets,
            }),
            multiview_mask: self.multiview_mask,
            cache: None,
        })
    }

    /// The first target, after one pass of this pipeline into a cleared one.
    pub fn draw<T: bytemuck::Pod>(
        &self,
        bench: &Bench,
        size: [u32; 2],
        text: &str,
        record: impl FnOnce(&mut wgpu::RenderPass<'_>),
    ) -> Vec<T> {
        let target = Target::new(bench, self, size);
        target.pass(&self.build(bench, text), record);
        target.read(0)
    }
}

/// The attachments for a [`Drawing`].
pub struct Target<'a> {
    pub bench: &'a Bench,
    /// Each that is read, and the multisampled one that is resolved into it.
    pub colors: Vec<(wgpu::Texture, Option<wgpu::Texture>)>,
    pub depth_stencil: Option<wgpu::Texture>,
    pub label: &'a str,
    /// If not, a pass clears.
    pub loads: bool,
    /// If so, a pass neither loads nor clears.
    pub dont_care: bool,
    pub store: wgpu::StoreOp,
    pub clear: wgpu::Color,
    pub clear_depth: f32,
    pub clear_stencil: u32,
    pub queries: Option<&'a wgpu::QuerySet>,
    pub multiview_mask: Option<NonZeroU32>,
}

impl<'a> Target<'a> {
    pub fn new(bench: &'a Bench, drawing: &Drawing<'_>, [width, height]: [u32; 2]) -> Self {
        let layers = drawing.multiview_mask.map_or(1, |mask| mask.ilog2() + 1);
        let texture = |format, sample_count| {
            let reads = match sample_count {
                1 => TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC,
                // There wgpu draws nothing into samples that can be bound.
                _ if bench.device.adapter_info().backend == wgpu::Backend::Gl => TextureUsages::empty(),
                _ => TextureUsages::TEXTURE_BINDING,
            };
            let usage = TextureUsages::RENDER_ATTACHMENT | reads;
            bench.device.create_texture(&wgpu::TextureDescriptor {
                sample_count,
                usage,
                ..bench.shape(format, [width, height, layers])
            })
        };
        let samples = drawing.multisample.count;
        let color = |target: &wgpu::ColorTargetState| {
            (texture(target.format, 1), (samples > 1).then(|| texture(target.format, samples)))
        };
        Self {
            bench,
            colors: drawing.targets.iter().flatten().map(color).collect(),
            depth_stencil: drawing.depth_stencil.as_ref().map(|state| texture(state.format, samples)),
            label: "drawing",
            loads: false,
            dont_care: false,
            store: wgpu::StoreOp::Store,
            clear: wgpu::Color::TRANSPARENT,
            clear_depth: 1.0,
            clear_stencil: 0,
            queries: None,
            multiview_mask: drawing.multiview_mask,
        }
    }

    fn operations<V>(&self, clear: V) -> wgpu::Operations<V> {
        #[allow(unsafe_code, reason = "the tests break wgpu's rule on purpose, and only look at pixels")]
        let load = match (self.dont_care, self.loads) {
            (true, _) => wgpu::LoadOp::DontCare(unsafe { wgpu::LoadOpDontCare::enabled() }),
            (false, true) => wgpu::LoadOp::Load,
            (false, false) => wgpu::LoadOp::Clear(clear),
        };
        wgpu::Operations { load, store: self.store }
    }

    pub fn pass(&self, pipeline: &wgpu::RenderPipeline, record: impl FnOnce(&mut wgpu::RenderPass<'_>)) {
        let view = |texture: &wgpu::Texture| texture.create_view(&Default::default());
        let views = Vec::from_iter(
            self.colors.iter().map(|(single, multiple)| (view(single), multiple.as_ref().map(view))),
        );
        let colors = views.iter().map(|(single, multiple)| {
            let (view, resolve_target) =
                (multiple.as_ref().unwrap_or(single), multiple.as_ref().map(|_| single));
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target,
                ops: self.operations(self.clear),
            })
        });
        let depth = self.depth_stencil.as_ref().map(|texture| (view(texture), texture.format()));
        let depth_stencil_attachment =
            depth.as_ref().map(|(view, format)| wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops: format.has_depth_aspect().then(|| self.operations(self.clear_depth)),
                stencil_ops: format.has_stencil_aspect().then(|| self.operations(self.clear_stencil)),
            });
        let color_attachments = &Vec::from_iter(colors);
        self.bench.submit(|encoder| {
            let descriptor = wgpu::RenderPassDescriptor {
                label: Some(self.label),
                color_attachments,
                depth_stencil_attachment,
                occlusion_query_set: self.queries,
                multiview_mask: self.multiview_mask,
                ..Default::default()
            };
            let mut pass = encoder.begin_render_pass(&descriptor);
            pass.set_pipeline(pipeline);
            record(&mut pass);
        });
    }

    pub fn read<T: bytemuck::Pod>(&self, index: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.bench.read_texture(&self.colors[index].0, TextureAspect::All))
    }

    pub fn read_aspect<T: bytemuck::Pod>(&self, aspect: TextureAspect) -> Vec<T> {
        bytemuck::pod_collect_to_vec(
            &self.bench.read_texture(self.depth_stencil.as_ref().expect("it has one"), aspect),
        )
    }
}

impl Bench {
    /// The words of a vector of four, at each pixel `at`. Each binding is a name and a type, with its resource.
    ///
    /// It is a fragment shader, since in a compute shader SwiftShader reads cubes and compressed textures wrong.
    pub fn shade(
        &self,
        size: [u32; 2],
        expression: &str,
        bindings: &[(&str, wgpu::BindingResource<'_>)],
    ) -> Vec<u32> {
        let declare =
            |(index, (name, _)): (usize, &(&str, _))| format!("@group(0) @binding({index}) var {name};\n");
        let text = format!(
            "{COVER}{}@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4u {{ return bitcast<vec4u>({expression}); }}",
            String::from_iter(bindings.iter().enumerate().map(declare))
        );
        let drawing = Drawing::to(TextureFormat::Rgba32Uint);
        let (pipeline, target) = (drawing.build(self, &text), Target::new(self, &drawing, size));
        let group = self.group(
            &pipeline.get_bind_group_layout(0),
            &Vec::from_iter(bindings.iter().map(|(_, one)| one.clone())),
        );
        target.pass(&pipeline, |pass| {
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..3, 0..1);
        });
        target.read(0)
    }

    pub fn evaluate(&self, expression: &str, bindings: &[(&str, wgpu::BindingResource<'_>)]) -> Vec<u32> {
        self.shade([1, 1], expression, bindings)
    }
}
