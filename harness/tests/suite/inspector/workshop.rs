//! A small program with an indirect dispatch, overrides, a cube, mipmaps, MSAA, an empty slot and a depth-only shader.

use viewproof::device::TestGpu;
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureUsages, TextureViewDimension};

use crate::support::project::Project;

const SIZE: [u32; 3] = [16, 8, 1];

/// What the new one of two captures changes.
#[derive(Clone, Copy, PartialEq)]
enum Edit {
    None,
    /// An override, one vertex and one texel.
    Inputs,
}

struct Workshop {
    device: wgpu::Device,
    queue: wgpu::Queue,
    module: wgpu::ShaderModule,
    edit: Edit,
}

fn shape(
    label: &str,
    [width, height, layers]: [u32; 3],
    format: TextureFormat,
) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

fn view(texture: &wgpu::Texture) -> wgpu::TextureView {
    texture.create_view(&Default::default())
}

impl Workshop {
    fn buffer(&self, label: &str, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some(label),
            contents,
            usage,
        })
    }

    fn group(
        &self,
        layout: &wgpu::BindGroupLayout,
        first: u32,
        resources: &[BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entries = (first..)
            .zip(resources)
            .map(|(binding, one)| wgpu::BindGroupEntry { binding, resource: one.clone() });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &Vec::from_iter(entries),
        })
    }

    /// The first dispatch writes the second one's arguments. Returns a copy of the texture that the second one stores.
    fn prepare(&self, encoder: &mut wgpu::CommandEncoder) -> wgpu::Texture {
        let gain = if self.edit == Edit::Inputs { 5.0 } else { 3.0 };
        let [plan, fill] = ["plan", "fill"].map(|entry_point| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &self.module,
                entry_point: Some(entry_point),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[("GAIN", gain)],
                    ..Default::default()
                },
                cache: None,
            })
        });
        let workgroups = self.buffer("workgroups", &[0; 12], BufferUsages::STORAGE | BufferUsages::INDIRECT);
        let cells = self.buffer("cells", &[0xab; 128 * 32], BufferUsages::STORAGE);
        let greatest = self.buffer("greatest", &[0; 4], BufferUsages::STORAGE);
        let [stamp, copy] = ["stamp", "stamp copy"].map(|label| {
            let usage = TextureUsages::STORAGE_BINDING | TextureUsages::TEXTURE_BINDING;
            let usage = usage | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
            self.device.create_texture(&wgpu::TextureDescriptor {
                usage,
                ..shape(label, SIZE, TextureFormat::Rgba16Float)
            })
        });
        // Each channel starts as 0.5, which is 0x3800 in 16 bits.
        let halves = [0, 0x38].repeat(4 * (SIZE[0] * SIZE[1]) as usize);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(8 * SIZE[0]), ..Default::default() };
        self.queue.write_texture(stamp.as_image_copy(), &halves, layout, stamp.size());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("prepare"),
            ..Default::default()
        });
        pass.set_pipeline(&plan);
        let resources = [workgroups.as_entire_binding(), cells.as_entire_binding()];
        pass.set_bind_group(0, &self.group(&plan.get_bind_group_layout(0), 0, &resources), &[]);
        pass.dispatch_workgroups(1, 1, 1);
        pass.set_pipeline(&fill);
        let stamped = view(&stamp);
        let resources =
            [cells.as_entire_binding(), greatest.as_entire_binding(), BindingResource::TextureView(&stamped)];
        pass.set_bind_group(0, &self.group(&fill.get_bind_group_layout(0), 1, &resources), &[]);
        pass.dispatch_workgroups_indirect(&workgroups, 0);
        drop(pass);
        encoder.copy_texture_to_texture(stamp.as_image_copy(), copy.as_image_copy(), stamp.size());
        copy
    }

    fn pipeline(
        &self,
        entry_point: &str,
        targets: &[Option<wgpu::ColorTargetState>],
        has_depth: bool,
        multisample: wgpu::MultisampleState,
    ) -> wgpu::RenderPipeline {
        let attributes = &wgpu::vertex_attr_array![0 => Float32x2];
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &self.module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(wgpu::VertexBufferLayout {
                    array_stride: 8,
                    step_mode: Default::default(),
                    attributes,
                })],
            },
            primitive: Default::default(),
            depth_stencil: has_depth.then(|| wgpu::DepthStencilState {
                format: TextureFormat::Depth32Float,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample,
            fragment: Some(wgpu::FragmentState {
                module: &self.module,
                entry_point: Some(entry_point),
                compilation_options: Default::default(),
                targets,
            }),
            multiview_mask: None,
            cache: None,
        })
    }

    /// Begins a pass into new attachments, with one triangle that covers them.
    fn begin<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
        label: &str,
        targets: &[Option<wgpu::ColorTargetState>],
        has_depth: bool,
        sample_count: u32,
    ) -> wgpu::RenderPass<'a> {
        let attachment = |format| {
            view(
                &self
                    .device
                    .create_texture(&wgpu::TextureDescriptor { sample_count, ..shape(label, SIZE, format) }),
            )
        };
        let views = Vec::from_iter(targets.iter().map(|target| Some(attachment(target.as_ref()?.format))));
        let colors = views.iter().map(|view| {
            let ops = Default::default();
            Some(wgpu::RenderPassColorAttachment {
                view: view.as_ref()?,
                depth_slice: None,
                resolve_target: None,
                ops,
            })
        });
        let depth = has_depth.then(|| attachment(TextureFormat::Depth32Float));
        let depth_ops =
            Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Store });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(label),
            color_attachments: &Vec::from_iter(colors),
            depth_stencil_attachment: depth.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops,
                stencil_ops: None,
            }),
            ..Default::default()
        });
        let top = if self.edit == Edit::Inputs { 2.0 } else { 3.0 };
        let corners: [f32; 6] = [-1.0, -1.0, 3.0, -1.0, -1.0, top];
        pass.set_vertex_buffer(
            0,
            self.buffer("corners", bytemuck::cast_slice(&corners), BufferUsages::VERTEX).slice(..),
        );
        pass
    }

    /// The first draw is nearer, and has only samples 0 and 1. So the second one draws only samples 2 and 3.
    fn draw_samples(&self, encoder: &mut wgpu::CommandEncoder) {
        let targets = &[None, Some(TextureFormat::Rgba16Float.into())];
        let mut pass = self.begin(encoder, "samples", targets, true, 4);
        for (layer, mask) in [(0, 0b0011), (1, 0b1111)] {
            let multisample = wgpu::MultisampleState { count: 4, mask, ..Default::default() };
            pass.set_pipeline(&self.pipeline("by_sample", targets, true, multisample));
            pass.draw(0..3, layer..layer + 1);
        }
    }

    fn look_up(&self, encoder: &mut wgpu::CommandEncoder, stamp: &wgpu::Texture) {
        let uploaded = |label, size, mip_level_count, dimension, bytes: &[u8]| {
            let shape =
                wgpu::TextureDescriptor { mip_level_count, ..shape(label, size, TextureFormat::R8Unorm) };
            let texture =
                self.device.create_texture_with_data(&self.queue, &shape, Default::default(), bytes);
            texture.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(dimension),
                ..Default::default()
            })
        };
        let mut bytes = Vec::from_iter((0..2 * (256 + 64 + 16)).map(|index: u32| (index * index / 7) as u8));
        let sky = uploaded("sky", [4, 4, 6], 1, TextureViewDimension::Cube, &bytes[..96]);
        if self.edit == Edit::Inputs {
            // Texel (3, 2) of the second level of the second layer.
            bytes[336 + 256 + 2 * 8 + 3] ^= 128;
        }
        let tiles = uploaded("tiles", [16, 16, 2], 3, TextureViewDimension::D2Array, &bytes);
        let trilinear = self.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });
        let targets = &[Some(TextureFormat::Rgba16Float.into())];
        let pipeline = self.pipeline("look_up", targets, false, Default::default());
        let stamp = view(stamp);
        let mut resources = Vec::from([&tiles, &sky, &stamp].map(BindingResource::TextureView));
        resources.push(BindingResource::Sampler(&trilinear));
        let mut pass = self.begin(encoder, "lookups", targets, false, 1);
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &self.group(&pipeline.get_bind_group_layout(0), 4, &resources), &[]);
        pass.draw(0..3, 0..1);
    }

    fn run(&self) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let stamp = self.prepare(&mut encoder);
        let mut pass = self.begin(&mut encoder, "cutout", &[], true, 1);
        pass.set_pipeline(&self.pipeline("cut_out", &[], true, Default::default()));
        pass.draw(0..3, 0..1);
        drop(pass);
        self.draw_samples(&mut encoder);
        self.look_up(&mut encoder, &stamp);
        self.queue.submit([encoder.finish()]);
    }
}

/// Uploads level 0 of a texture, and draws level 1 from it.
pub fn draw_mip_level(grey: u8) -> TestGpu {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let format = TextureFormat::R8Unorm;
    let shape = wgpu::TextureDescriptor { mip_level_count: 2, ..shape("albedo", [2, 2, 1], format) };
    let albedo =
        device.create_texture_with_data(&queue, &shape, Default::default(), &[grey, grey, grey, grey, 0]);
    let [source, target] = [0, 1].map(|base_mip_level| {
        albedo.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        })
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    wgpu::util::TextureBlitter::new(&device, format).copy(&device, &mut encoder, &source, &target);
    queue.submit([encoder.finish()]);
    gpu
}

/// It has `workshop.vpcap` and `edited.vpcap`, whose passes are "prepare", "cutout", "samples" and "lookups".
pub fn project() -> Project {
    let project = Project::new();
    for (edit, file) in [(Edit::None, "workshop.vpcap"), (Edit::Inputs, "edited.vpcap")] {
        let gpu = TestGpu::reference();
        let (device, queue) = gpu.open();
        let module = device.create_shader_module(wgpu::include_wgsl!("workshop.wgsl"));
        Workshop { device, queue, module, edit }.run();
        gpu.save_capture(project.path(file)).expect("the folder is writable");
    }
    project
}
