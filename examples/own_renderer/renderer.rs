//! A small wgpu renderer that shares no code and few conventions with Viewproof's.
//!
//! It has forward depth, a hardware sRGB target in BGRA order, `textureSample`, and padded rows.

use viewproof::glam::Mat4;
use viewproof::wgpu::util::{BufferInitDescriptor, DeviceExt, TextureDataOrder};
use viewproof::wgpu::{self, BufferUsages, TextureFormat, TextureUsages};

const TARGETS: [TextureFormat; 2] = [TextureFormat::Bgra8UnormSrgb, TextureFormat::Rg32Uint];

pub struct Object {
    /// Position, normal and uv.
    pub vertices: Vec<[f32; 8]>,
    pub matrix: Mat4,
    pub color: [f32; 4],
}

pub struct World {
    pub size: [u32; 2],
    pub view: Mat4,
    pub projection: Mat4,
    pub objects: Vec<Object>,
    /// The side of a square texture, and its RGBA bytes.
    pub texture: (u32, Vec<u8>),
}

pub struct Frame {
    pub bgra: Vec<u8>,
    pub stride_bytes: usize,
    pub ids: Vec<u32>,
    pub depths: Vec<f32>,
}

pub struct Renderer {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
}

fn describe(
    [width, height]: [u32; 2],
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    let (size, dimension) =
        (wgpu::Extent3d { width, height, depth_or_array_layers: 1 }, wgpu::TextureDimension::D2);
    wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

impl Renderer {
    pub fn new() -> Option<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        // Debug builds name WGSL as the source language, which older validation layers refuse.
        descriptor.flags.remove(wgpu::InstanceFlags::DEBUG);
        let instance = wgpu::Instance::new(descriptor.with_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).ok()?;
        let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        pollster::block_on(adapter.request_device(&descriptor))
            .ok()
            .map(|(device, queue)| Self { device, queue })
    }

    fn pipeline(&self, fragment_entry: &str) -> wgpu::RenderPipeline {
        let module = &self.device.create_shader_module(wgpu::include_wgsl!("shader.wgsl"));
        let attributes = &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2];
        let buffers = &[Some(wgpu::VertexBufferLayout {
            array_stride: 32,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes,
        })];
        let targets = &TARGETS.map(|format| Some(format.into()));
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers,
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(fragment_entry),
                compilation_options: Default::default(),
                targets,
            }),
            primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
            depth_stencil: Some(wgpu::DepthStencilState {
                format: TextureFormat::Depth32Float,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
    }

    fn buffer(&self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
    }

    fn draw_objects(&self, pass: &mut wgpu::RenderPass<'_>, world: &World, fragment_entry: &str) {
        let (pipeline, (side, texels)) = (self.pipeline(fragment_entry), &world.texture);
        let texture = describe([*side; 2], TextureFormat::Rgba8UnormSrgb, TextureUsages::TEXTURE_BINDING);
        let texture =
            self.device.create_texture_with_data(&self.queue, &texture, TextureDataOrder::default(), texels);
        let (texture, linear) = (texture.create_view(&Default::default()), wgpu::FilterMode::Linear);
        let sampler = self.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: linear,
            min_filter: linear,
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        for (id, object) in (1..).zip(&world.objects) {
            let matrices = [world.projection * world.view * object.matrix, object.matrix]
                .map(|matrix| matrix.to_cols_array());
            let uniforms = self.buffer(
                bytemuck::cast_slice(&[matrices.as_flattened(), &object.color].concat()),
                BufferUsages::UNIFORM,
            );
            let resources = [
                uniforms.as_entire_binding(),
                wgpu::BindingResource::TextureView(&texture),
                wgpu::BindingResource::Sampler(&sampler),
            ];
            let entries: Vec<_> = (0..)
                .zip(resources)
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            let layout = &pipeline.get_bind_group_layout(0);
            pass.set_bind_group(
                0,
                &self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries: &entries,
                }),
                &[],
            );
            pass.set_vertex_buffer(
                0,
                self.buffer(bytemuck::cast_slice(&object.vertices), BufferUsages::VERTEX).slice(..),
            );
            pass.draw(0..object.vertices.len() as u32, id..id + 1);
        }
    }

    pub fn draw(&self, world: &World, fragment_entry: &str) -> Frame {
        let target = |format| {
            let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
            self.device.create_texture(&describe(world.size, format, usage)).create_view(&Default::default())
        };
        let (targets, depth) = (TARGETS.map(target), target(TextureFormat::Depth32Float));
        let attachment = |view| {
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })
        };
        let depth_ops =
            Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &targets.each_ref().map(attachment),
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth,
                depth_ops,
                stencil_ops: None,
            }),
            ..Default::default()
        });
        self.draw_objects(&mut pass, world, fragment_entry);
        drop(pass);
        self.queue.submit([encoder.finish()]);

        let [(bgra, stride_bytes), (planes, planes_stride_bytes)] =
            targets.map(|view| self.read(view.texture()));
        let pixels =
            planes.chunks(planes_stride_bytes).flat_map(|row| row.chunks(8).take(world.size[0] as usize));
        let pixels = pixels.map(bytemuck::pod_read_unaligned::<[u32; 2]>);
        let (ids, depths) =
            pixels.map(|[id, bits]| (id, if id == 0 { 1.0 } else { f32::from_bits(bits) })).unzip();
        Frame { bgra, stride_bytes, ids, depths }
    }

    fn read(&self, texture: &wgpu::Texture) -> (Vec<u8>, usize) {
        let row_bytes =
            texture.width() * texture.format().block_copy_size(None).expect("it is a colour format");
        let stride_bytes = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = &self.buffer(
            &vec![0; (stride_bytes * texture.height()) as usize],
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        );
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride_bytes), ..Default::default() };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer, layout },
            texture.size(),
        );
        encoder
            .map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., |result| result.expect("the buffer maps"));
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("the device works");
        (buffer.get_mapped_range(..).expect("it is mapped").to_vec(), stride_bytes as usize)
    }
}
