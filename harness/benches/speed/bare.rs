//! The least wgpu program that draws a plan's opaque meshes: one pass for each view, and no error handling.

use std::collections::HashMap;

use viewproof::Gpu;
use viewproof::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof::model::{Filter, Vertex};
use viewproof::output::Pixels;
use viewproof::plan::{
    Creation, FramePlan, Handle, ImageId, Pass, ReadbackId, ScenePass, Source, Submission,
};
use viewproof::wgpu::util::DeviceExt;
use viewproof::wgpu::{self, BufferUsages, TextureFormat, TextureUsages};

const COLOR: TextureFormat = TextureFormat::Rgba8UnormSrgb;

pub struct Bare {
    device: wgpu::Device,
    queue: wgpu::Queue,
    layout: wgpu::BindGroupLayout,
    /// By whether it is painted, and then by whether it is double-sided.
    pipelines: [[wgpu::RenderPipeline; 2]; 2],
    no_paint: (wgpu::TextureView, wgpu::Sampler),
    meshes: HashMap<Handle, [wgpu::Buffer; 2]>,
    textures: HashMap<Handle, (wgpu::TextureView, wgpu::Sampler)>,
    /// Colour and depth.
    images: HashMap<Handle, [wgpu::TextureView; 2]>,
    buffers: HashMap<Handle, wgpu::Buffer>,
    groups: HashMap<(Handle, Option<Source>), wgpu::BindGroup>,
    in_flight: Option<(Submission, Vec<(ImageId, ReadbackId)>)>,
}

pub fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    let usage = usage | BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

fn stride_bytes(width: u32) -> u32 {
    (4 * width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

pub fn readback_buffer(device: &wgpu::Device, width: u32, height: u32) -> wgpu::Buffer {
    buffer(device, u64::from(stride_bytes(width) * height), BufferUsages::MAP_READ)
}

pub fn copy_and_map(commands: &mut wgpu::CommandEncoder, texture: &wgpu::Texture, buffer: &wgpu::Buffer) {
    let layout = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(stride_bytes(texture.width())),
        ..Default::default()
    };
    commands.copy_texture_to_buffer(
        texture.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer, layout },
        texture.size(),
    );
    commands.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., Result::unwrap);
}

pub fn wait(device: &wgpu::Device) {
    device.poll(wgpu::PollType::wait_indefinitely()).expect("the device works");
}

fn described(
    width: u32,
    height: u32,
    levels: usize,
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: levels as u32,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

impl Bare {
    pub fn can_draw(plan: &FramePlan) -> bool {
        let is_simple = |scene: &ScenePass| {
            scene.inputs().next().is_none()
                && scene.draws.iter().all(|draw| !draw.blended && draw.geometry.mesh.is_some())
        };
        plan.passes
            .iter()
            .all(|pass| matches!(pass, Pass::Scene(scene) if scene.target.is_some() && is_simple(scene)))
    }

    pub fn new(gpu: &Gpu) -> Self {
        let device = gpu.device().clone();
        let types = [
            wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Uniform,
                has_dynamic_offset: true,
                min_binding_size: None,
            },
            wgpu::BindingType::Texture {
                sample_type: Default::default(),
                view_dimension: Default::default(),
                multisampled: false,
            },
            wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        ];
        let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
        let entries = &[0, 1, 2].map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty: types[binding as usize],
            count: None,
        });
        let layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let pipelines = ["plain", "painted"].map(|entry| {
            [Some(wgpu::Face::Back), None].map(|culled| pipeline(&device, &layout, entry, culled))
        });
        let no_paint = device.create_texture(&described(1, 1, 1, COLOR, TextureUsages::TEXTURE_BINDING));
        let no_paint =
            (no_paint.create_view(&Default::default()), device.create_sampler(&Default::default()));
        let (meshes, textures, images, buffers, groups, in_flight) = Default::default();
        Self {
            device,
            queue: gpu.queue().clone(),
            layout,
            pipelines,
            no_paint,
            meshes,
            textures,
            images,
            buffers,
            groups,
            in_flight,
        }
    }

    fn create(&mut self, creation: &Creation) {
        let (device, handle) = (&self.device, creation.handle());
        match creation {
            Creation::Mesh(_, mesh) => {
                let filled = |contents, usage| {
                    device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                        label: None,
                        contents,
                        usage,
                    })
                };
                let vertices = filled(bytemuck::cast_slice(mesh.vertices()), BufferUsages::VERTEX);
                self.meshes.insert(
                    handle,
                    [vertices, filled(bytemuck::cast_slice(mesh.indices()), BufferUsages::INDEX)],
                );
            }
            Creation::Texture(_, texture) => {
                let (levels, sampler) = (texture.levels(), texture.sampler());
                let texels: Vec<u8> =
                    levels.iter().flat_map(|level| level.texels.as_flattened()).copied().collect();
                let described = described(
                    levels[0].width,
                    levels[0].height,
                    levels.len(),
                    COLOR,
                    TextureUsages::TEXTURE_BINDING,
                );
                let texture =
                    device.create_texture_with_data(&self.queue, &described, Default::default(), &texels);
                let filter = |filter| {
                    if filter == Filter::Linear {
                        wgpu::FilterMode::Linear
                    } else {
                        wgpu::FilterMode::Nearest
                    }
                };
                let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
                    address_mode_u: wgpu::AddressMode::Repeat,
                    address_mode_v: wgpu::AddressMode::Repeat,
                    mag_filter: filter(sampler.magnify),
                    min_filter: filter(sampler.minify),
                    mipmap_filter: if sampler.mip == Some(Filter::Linear) {
                        wgpu::MipmapFilterMode::Linear
                    } else {
                        wgpu::MipmapFilterMode::Nearest
                    },
                    ..Default::default()
                });
                self.textures.insert(handle, (texture.create_view(&Default::default()), sampler));
            }
            Creation::Image(_, image) => {
                let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
                let view = |format| {
                    device
                        .create_texture(&described(image.size.width(), image.size.height(), 1, format, usage))
                        .create_view(&Default::default())
                };
                self.images.insert(handle, [COLOR, TextureFormat::Depth32Float].map(view));
            }
            Creation::Buffer(_, size) => {
                drop(self.buffers.insert(
                    handle,
                    buffer(device, *size as u64, BufferUsages::UNIFORM | BufferUsages::VERTEX),
                ))
            }
            Creation::Readback(_, size) => {
                drop(self.buffers.insert(handle, readback_buffer(device, size.width(), size.height())))
            }
            _ => {}
        }
    }

    fn draw(&mut self, commands: &mut wgpu::CommandEncoder, scene: &ScenePass, frame_data: Handle) {
        let ([color, depth], data) =
            (&self.images[&scene.target.expect("it has one").into()], &self.buffers[&frame_data]);
        let mut pass = commands.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: color,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(Default::default()),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        for draw in &scene.draws {
            let group = self.groups.entry((frame_data, draw.paint)).or_insert_with(|| {
                let (view, sampler) = if let Some(Source::Texture(id)) = draw.paint {
                    &self.textures[&id.into()]
                } else {
                    &self.no_paint
                };
                let record =
                    wgpu::BufferBinding { buffer: data, offset: 0, size: wgpu::BufferSize::new(256) };
                let resources = [
                    wgpu::BindingResource::Buffer(record),
                    wgpu::BindingResource::TextureView(view),
                    wgpu::BindingResource::Sampler(sampler),
                ];
                let entries = &Vec::from_iter(
                    (0..)
                        .zip(resources)
                        .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
                );
                self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout: &self.layout,
                    entries,
                })
            });
            let [vertices, indices] = &self.meshes[&draw.geometry.mesh.expect("it has one").into()];
            pass.set_pipeline(
                &self.pipelines[usize::from(draw.paint.is_some())][usize::from(draw.double_sided)],
            );
            pass.set_bind_group(0, &*group, &[draw.record_offset_bytes]);
            pass.set_vertex_buffer(
                0,
                draw.geometry
                    .vertices
                    .map_or(vertices.slice(..), |span| data.slice(u64::from(span.offset_bytes)..)),
            );
            pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..3 * draw.geometry.triangles, 0, 0..1);
        }
    }
}

fn pipeline(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    entry: &str,
    cull_mode: Option<wgpu::Face>,
) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("bare.wgsl"));
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(layout)],
        ..Default::default()
    });
    let buffers = &[Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x4],
    })];
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers,
        },
        primitive: wgpu::PrimitiveState { cull_mode, ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: TextureFormat::Depth32Float,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            targets: &[Some(COLOR.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}

impl Backend for Bare {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        plan.creations.iter().for_each(|creation| self.create(creation));
        for write in plan.writes() {
            self.queue.write_buffer(
                &self.buffers[&write.buffer.into()],
                write.offset_bytes as u64,
                write.bytes,
            );
        }
        let mut commands = self.device.create_command_encoder(&Default::default());
        for (scene, data) in plan.scene_passes().filter_map(|scene| Some((scene, plan.frame_data?))) {
            self.draw(&mut commands, scene, data.into());
        }
        for &(image, buffer) in &plan.readbacks {
            copy_and_map(
                &mut commands,
                self.images[&image.into()][0].texture(),
                &self.buffers[&buffer.into()],
            );
        }
        self.queue.submit([commands.finish()]);
        self.in_flight = Some((plan.submission, plan.readbacks.clone()));
        Ok(())
    }

    fn poll(&mut self, _: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        let Some((submission, readbacks)) = self.in_flight.take() else { return Ok(()) };
        wait(&self.device);
        for (image, id) in readbacks {
            let (texture, buffer) = (self.images[&image.into()][0].texture(), &self.buffers[&id.into()]);
            let size =
                viewproof::Size::new(texture.width(), texture.height()).map_err(BackendError::refused)?;
            let bytes = buffer.get_mapped_range(..).map_err(BackendError::refused)?;
            let pixels = Pixels::with_stride(&bytes, size, stride_bytes(size.width()) as usize);
            on_event(Event::ReadBack(id, pixels.map_err(viewproof::Fault::new)));
            drop(bytes);
            buffer.unmap();
        }
        on_event(Event::Completed(submission));
        Ok(())
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        Err(BackendError::StaleHandle(image.into()))
    }
}
