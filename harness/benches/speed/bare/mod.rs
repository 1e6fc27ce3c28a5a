//! The least wgpu program that draws a plan's meshes: one pass for each view, and no error handling.
//!
//! It blends in the sRGB target, from an index buffer of sorted triangles.

mod pipelines;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use viewproof::Gpu;
use viewproof::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof::model::{Filter, Mesh, Wrap};
use viewproof::output::Pixels;
use viewproof::plan::{
    Backdrop, Creation, Draw, FramePlan, Handle, ImageId, Pass, ReadbackId, ScenePass, Source, Submission,
};
use viewproof::wgpu::util::DeviceExt;
use viewproof::wgpu::{self, BufferUsages, TextureFormat, TextureUsages};

use self::pipelines::{Kind, pipeline};

const SORTED_BYTES: u64 = 16 << 20;
const COLOR: TextureFormat = TextureFormat::Rgba8UnormSrgb;

pub struct Bare {
    device: wgpu::Device,
    queue: wgpu::Queue,
    layout: wgpu::BindGroupLayout,
    pipelines: HashMap<Kind, wgpu::RenderPipeline>,
    /// The indices of a frame's blended triangles.
    sorted: (Vec<u32>, wgpu::Buffer),
    /// A copy of each buffer of frame data, which holds their order.
    frame_data: HashMap<Handle, Vec<u32>>,
    no_paint: (wgpu::TextureView, wgpu::Sampler),
    meshes: HashMap<Handle, (Arc<Mesh>, [wgpu::Buffer; 2])>,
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
            scene.inputs().next().is_none() && scene.draws.iter().all(|draw| draw.geometry.mesh.is_some())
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
        let sorted = (Vec::new(), buffer(&device, SORTED_BYTES, BufferUsages::INDEX));
        let no_paint = device.create_texture(&described(1, 1, 1, COLOR, TextureUsages::TEXTURE_BINDING));
        let no_paint =
            (no_paint.create_view(&Default::default()), device.create_sampler(&Default::default()));
        Self {
            device,
            queue: gpu.queue().clone(),
            layout,
            pipelines: Default::default(),
            sorted,
            frame_data: Default::default(),
            no_paint,
            meshes: Default::default(),
            textures: Default::default(),
            images: Default::default(),
            buffers: Default::default(),
            groups: Default::default(),
            in_flight: Default::default(),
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
                    (
                        mesh.clone(),
                        [vertices, filled(bytemuck::cast_slice(mesh.indices()), BufferUsages::INDEX)],
                    ),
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
                let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
                    Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
                    Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
                    _ => wgpu::AddressMode::Repeat,
                });
                let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
                    address_mode_u,
                    address_mode_v,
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
                self.frame_data.insert(handle, vec![0; size.div_ceil(4)]);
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

    /// Each draw in order, with its indices: the mesh's own, or those in the sorted buffer if it blends.
    fn order<'a>(&mut self, scene: &'a ScenePass, frame_data: Handle) -> Vec<(&'a Draw, Range<u32>)> {
        let opaque = scene.draws.iter().filter(|draw| !draw.blended);
        let mut order = Vec::from_iter(opaque.map(|draw| (draw, 0..3 * draw.geometry.triangles)));
        for run in scene.layers.iter().flatten() {
            let (draw, sorted) = (&scene.draws[run.draw], &mut self.sorted.0);
            let (indices, start) =
                (self.meshes[&draw.geometry.mesh.expect("it has one").into()].0.indices(), sorted.len());
            let numbers = &self.frame_data[&frame_data][run.triangles.offset_bytes as usize / 4..]
                [..run.triangles.count as usize];
            sorted.extend(numbers.iter().flat_map(|number| &indices[3 * *number as usize..][..3]));
            order.push((draw, start as u32..sorted.len() as u32));
        }
        order
    }

    fn draw(&mut self, commands: &mut wgpu::CommandEncoder, scene: &ScenePass, frame_data: Handle) {
        let order = self.order(scene, frame_data);
        let [r, g, b, a] =
            if let Backdrop::Color(color) = scene.backdrop { color.map(f64::from) } else { [0.0; 4] };
        let ([color, depth], data) =
            (&self.images[&scene.target.expect("it has one").into()], &self.buffers[&frame_data]);
        let mut pass = commands.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: color,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a }),
                    ..Default::default()
                },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(Default::default()),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        for (draw, range) in order {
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
            let (_, [vertices, indices]) = &self.meshes[&draw.geometry.mesh.expect("it has one").into()];
            let kind = Kind::of(scene, draw);
            pass.set_pipeline(
                self.pipelines.entry(kind).or_insert_with(|| pipeline(&self.device, &self.layout, kind)),
            );
            pass.set_bind_group(0, &*group, &[draw.record_offset_bytes]);
            pass.set_vertex_buffer(
                0,
                draw.geometry
                    .vertices
                    .map_or(vertices.slice(..), |span| data.slice(u64::from(span.offset_bytes)..)),
            );
            pass.set_index_buffer(
                if draw.blended { &self.sorted.1 } else { indices }.slice(..),
                wgpu::IndexFormat::Uint32,
            );
            pass.draw_indexed(range, 0, 0..1);
        }
    }
}

impl Backend for Bare {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        plan.creations.iter().for_each(|creation| self.create(creation));
        let blends = plan.scene_passes().any(|scene| scene.layers.iter().any(|runs| !runs.is_empty()));
        for write in plan.writes() {
            if let Some(copy) = self.frame_data.get_mut(&write.buffer.into()).filter(|_| blends) {
                bytemuck::cast_slice_mut(copy)[write.offset_bytes..][..write.bytes.len()]
                    .copy_from_slice(write.bytes);
            }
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
        self.queue.write_buffer(&self.sorted.1, 0, bytemuck::cast_slice(&self.sorted.0));
        self.sorted.0.clear();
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
