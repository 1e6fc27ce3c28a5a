//! The resources that plans have made.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use viewproof_core::backend::BackendError;
use viewproof_core::model::{Filter, Sampler, Texture, Wrap};
use viewproof_core::output::ChannelOrder;
use viewproof_core::plan::{
    BufferId, Creation, Draw, Handle, ImageDescriptor, ImageFormat, ImageId, MeshId, ReadbackId, ScenePass,
    Source, TextureId,
};
use viewproof_core::private::Table;
use wgpu::{
    BindGroup, BindingResource, BufferUsages, Device, Queue, TextureFormat, TextureUsages, TextureView,
};

use crate::formats::{COLOR, WORDS};
use crate::layouts::{Layouts, RECORD_SIZE, bind, fillable_buffer};
use crate::pipelines::MeshKey;
use crate::readback::{Mapping, Readback, map_on_submit};

/// A slot's buffer for packets, with its bind group.
pub(crate) type Packets = RefCell<Option<(wgpu::Buffer, BindGroup)>>;

/// A texture that passes draw into and read.
pub(crate) struct GpuImage {
    pub view: TextureView,
    /// Whether its words are floats, and not surfaces.
    pub holds_floats: bool,
    as_source: OnceCell<BindGroup>,
}

impl GpuImage {
    pub fn new(
        device: &Device,
        [width, height]: [u32; 2],
        format: TextureFormat,
        [levels, samples]: [u32; 2],
        usage: TextureUsages,
    ) -> Self {
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: levels,
            sample_count: samples,
            dimension: wgpu::TextureDimension::D2,
            format,
            // On GL a bound multisampled texture silently reads zeros.
            usage: if samples == 1 { usage | TextureUsages::TEXTURE_BINDING } else { usage },
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Self {
            view: texture.create_view(&Default::default()),
            holds_floats: false,
            as_source: OnceCell::new(),
        }
    }

    pub fn texture(&self) -> &wgpu::Texture {
        self.view.texture()
    }

    /// The bind group that a full-screen pass reads it through.
    pub fn as_source(&self, device: &Device, layouts: &Layouts) -> &BindGroup {
        self.as_source
            .get_or_init(|| bind(device, &layouts.source, [BindingResource::TextureView(&self.view)]))
    }

    fn write(&self, queue: &Queue, mip_level: u32, texels: &[[u8; 4]]) {
        let size = self.texture().size().mip_level_size(mip_level, wgpu::TextureDimension::D2);
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * size.width), ..Default::default() };
        queue.write_texture(
            wgpu::TexelCopyTextureInfo { mip_level, ..self.texture().as_image_copy() },
            texels.as_flattened(),
            layout,
            size,
        );
    }
}

pub(crate) struct GpuMesh {
    pub vertices: wgpu::Buffer,
    pub indices: wgpu::Buffer,
    /// Made only for a draw that fetches, since the limit on a storage binding is lower than that on a buffer.
    as_words: OnceCell<BindGroup>,
}

impl GpuMesh {
    fn new(device: &Device, queue: &Queue, vertices: &[u8], indices: &[u32]) -> Self {
        // `create_buffer_init` panics if the device is lost or out of memory.
        let buffer = |contents: &[u8], usage| {
            let buffer = fillable_buffer(device, contents.len() as u64, usage);
            queue.write_buffer(&buffer, 0, contents);
            buffer
        };
        Self {
            vertices: buffer(vertices, BufferUsages::VERTEX | BufferUsages::STORAGE),
            indices: buffer(bytemuck::cast_slice(indices), BufferUsages::INDEX | BufferUsages::STORAGE),
            as_words: OnceCell::new(),
        }
    }

    pub fn as_words(&self, device: &Device, layouts: &Layouts) -> &BindGroup {
        let buffers = || [self.vertices.as_entire_binding(), self.indices.as_entire_binding()];
        self.as_words.get_or_init(|| bind(device, &layouts.mesh_words, buffers()))
    }
}

/// A slot of the upload ring. Its staging half is mapped exactly while no work in flight reads it.
pub(crate) struct GpuSlot {
    pub staging: wgpu::Buffer,
    pub buffer: wgpu::Buffer,
    pub as_records: BindGroup,
    pub packets: Packets,
    as_words: OnceCell<BindGroup>,
    /// The latest map of the staging half.
    mapping: RefCell<Mapping>,
}

/// A software driver has one memory, so staging would only add a copy.
pub(crate) fn maps_slots(adapter: &wgpu::AdapterInfo, features: wgpu::Features) -> bool {
    adapter.device_type == wgpu::DeviceType::Cpu
        && features.contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS)
}

impl GpuSlot {
    pub fn is_its_own_staging(&self) -> bool {
        self.staging == self.buffer
    }

    /// Has the staging half mapped again once these commands have run.
    pub fn map_on_submit(&self, encoder: &wgpu::CommandEncoder) -> Mapping {
        let mapping = map_on_submit(encoder, &self.staging, wgpu::MapMode::Write);
        self.mapping.replace(mapping.clone());
        mapping
    }

    /// If the latest map failed, maps the staging half again and waits for that.
    pub fn mend_failed_map(&self, device: &Device, queue: &Queue) -> Result<(), BackendError> {
        const MAX_TRIES: usize = 4;
        for _ in 0..MAX_TRIES {
            if !self.mapping.borrow().get().is_some_and(Result::is_err) {
                break;
            }
            self.staging.unmap();
            let encoder = device.create_command_encoder(&Default::default());
            self.map_on_submit(&encoder);
            queue.submit([encoder.finish()]);
            device.poll(wgpu::PollType::wait_indefinitely()).map_err(BackendError::refused)?;
        }
        Ok(())
    }

    pub fn as_words(&self, device: &Device, layouts: &Layouts) -> &BindGroup {
        self.as_words.get_or_init(|| bind(device, &layouts.frame_words, [self.buffer.as_entire_binding()]))
    }
}

pub(crate) struct Resources {
    pub device: Device,
    pub queue: Queue,
    pub layouts: Layouts,
    pub meshes: Table<MeshId, GpuMesh>,
    pub images: Table<ImageId, GpuImage>,
    pub slots: Table<BufferId, GpuSlot>,
    pub readbacks: Table<ReadbackId, Readback>,
    /// Bound where a draw has no mesh.
    pub no_mesh: GpuMesh,
    pub no_texture: GpuImage,
    pub no_words: GpuImage,
    textures: Table<TextureId, (GpuImage, Sampler)>,
    samplers: HashMap<Sampler, wgpu::Sampler>,
    texture_groups: HashMap<TexturesKey, BindGroup>,
}

/// A draw's base colour texture, its emissive texture and its shadow maps.
type TexturesKey = (Option<Source>, Option<TextureId>, [Option<ImageId>; 4]);

fn textures_key(pass: &ScenePass, draw: &Draw) -> TexturesKey {
    let map = |index| pass.shadow_maps.get(index).copied().filter(|_| MeshKey::is_shadowed(pass, draw));
    (draw.paint, draw.emissive_texture, std::array::from_fn(map))
}

impl Resources {
    pub fn new(device: Device, queue: Queue) -> Self {
        Self {
            layouts: Layouts::new(&device),
            meshes: Table::default(),
            images: Table::default(),
            slots: Table::default(),
            readbacks: Table::default(),
            no_mesh: GpuMesh::new(&device, &queue, &[0; 4], &[0]),
            no_texture: GpuImage::new(&device, [1, 1], COLOR, [1, 1], TextureUsages::empty()),
            no_words: GpuImage::new(&device, [1, 1], WORDS, [1, 1], TextureUsages::empty()),
            textures: Table::default(),
            samplers: HashMap::new(),
            texture_groups: HashMap::new(),
            device,
            queue,
        }
    }

    pub fn create(&mut self, creation: &Creation) -> Result<(), BackendError> {
        match creation {
            Creation::Mesh(id, mesh) => {
                self.check_buffer_size(size_of_val(mesh.vertices()).max(size_of_val(mesh.indices())))?;
                self.meshes.put(
                    *id,
                    GpuMesh::new(
                        &self.device,
                        &self.queue,
                        bytemuck::cast_slice(mesh.vertices()),
                        mesh.indices(),
                    ),
                );
            }
            Creation::Texture(id, texture) => {
                self.textures.put(*id, (self.texture(texture), texture.sampler()))
            }
            Creation::Image(id, descriptor) => self.images.put(*id, self.image(descriptor)?),
            Creation::Buffer(id, size_bytes) => {
                self.check_buffer_size(*size_bytes)?;
                self.slots.put(*id, self.slot(*size_bytes as u64));
            }
            Creation::Readback(id, size) => self.readbacks.put(*id, Readback::new(&self.device, *size, 4)),
            other => {
                return Err(BackendError::refused(format_args!("the wgpu backend cannot create {other}")));
            }
        }
        Ok(())
    }

    pub fn release(&mut self, handle: Handle) {
        match handle {
            Handle::Mesh(id) => drop(self.meshes.take(id)),
            Handle::Texture(id) => {
                drop(self.textures.take(id));
                self.texture_groups.retain(|(base_color_texture, emissive_texture, _), _| {
                    *base_color_texture != Some(Source::Texture(id)) && *emissive_texture != Some(id)
                });
            }
            Handle::Image(id) => {
                drop(self.images.take(id));
                self.texture_groups.retain(|(base_color_texture, _, maps), _| {
                    !matches!(base_color_texture, Some(Source::View(shown, _)) if *shown == id)
                        && !maps.contains(&Some(id))
                });
            }
            Handle::Buffer(id) => drop(self.slots.take(id)),
            Handle::Readback(id) => drop(self.readbacks.take(id)),
            _ => {}
        }
    }

    pub fn count(&self) -> usize {
        self.meshes.count()
            + self.textures.count()
            + self.images.count()
            + self.slots.count()
            + self.readbacks.count()
    }

    /// Makes the draw's bind group of textures, so that [`Resources::textures_of`] finds it.
    pub fn prepare_textures(&mut self, pass: &ScenePass, draw: &Draw) -> Result<(), BackendError> {
        let key = textures_key(pass, draw);
        if self.texture_groups.contains_key(&key) {
            return Ok(());
        }
        let mut pair = |source| {
            let (image, sampler) = match source {
                None => (&self.no_texture, Sampler::default()),
                Some(Source::View(id, filter)) => (self.images.get(id)?, Sampler::for_view(filter)),
                Some(Source::Texture(id)) => {
                    self.textures.get(id).map(|(image, sampler)| (image, *sampler))?
                }
                Some(other) => {
                    return Err(BackendError::refused(format_args!(
                        "the wgpu backend cannot sample {other:?}"
                    )));
                }
            };
            Ok((
                &image.view,
                self.samplers.entry(sampler).or_insert_with(|| create_sampler(&self.device, sampler)).clone(),
            ))
        };
        let base_color_texture = pair(key.0)?;
        let emissive_texture = pair(key.1.map(Source::Texture))?;
        let view = BindingResource::TextureView;
        let sampler = BindingResource::Sampler;
        let mut layout = &self.layouts.textures;
        let mut bound = vec![
            view(base_color_texture.0),
            sampler(&base_color_texture.1),
            view(emissive_texture.0),
            sampler(&emissive_texture.1),
        ];
        if key.2[0].is_some() {
            layout = &self.layouts.shadowed_textures;
            for map in key.2 {
                bound.push(view(&map.map_or(Ok(&self.no_words), |id| self.images.get(id))?.view));
            }
        }
        let group = bind(&self.device, layout, bound);
        self.texture_groups.insert(key, group);
        Ok(())
    }

    pub fn textures_of(&self, pass: &ScenePass, draw: &Draw) -> Option<&BindGroup> {
        self.texture_groups.get(&textures_key(pass, draw))
    }

    fn check_buffer_size(&self, size_bytes: usize) -> Result<(), BackendError> {
        match self.device.limits().max_buffer_size {
            limit if size_bytes as u64 <= limit => Ok(()),
            limit => Err(BackendError::refused(format_args!(
                "a buffer of {size_bytes} bytes is past its limit of {limit}"
            ))),
        }
    }

    fn texture(&self, texture: &Texture) -> GpuImage {
        let levels = texture.levels();
        let format = TextureFormat::Rgba8UnormSrgb;
        let image = GpuImage::new(
            &self.device,
            [levels[0].width, levels[0].height],
            format,
            [levels.len() as u32, 1],
            TextureUsages::COPY_DST,
        );
        for (number, level) in (0..).zip(levels) {
            image.write(&self.queue, number, &level.texels);
        }
        image
    }

    fn image(
        &self,
        &ImageDescriptor { size, format, mut fill, .. }: &ImageDescriptor,
    ) -> Result<GpuImage, BackendError> {
        let holds_floats = format == ImageFormat::Floats;
        let format = match format {
            ImageFormat::Color(ChannelOrder::Rgba) => COLOR,
            ImageFormat::Color(ChannelOrder::Bgra) => {
                fill.swap(0, 2);
                TextureFormat::Bgra8Unorm
            }
            ImageFormat::Sampled => TextureFormat::Rgba8UnormSrgb,
            ImageFormat::Surfaces | ImageFormat::Floats => WORDS,
            other => {
                return Err(BackendError::refused(format_args!(
                    "the wgpu backend has no format for {other:?}"
                )));
            }
        };
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        let image = GpuImage::new(&self.device, [size.width(), size.height()], format, [1, 1], usage);
        if fill != [0; 4] {
            image.write(&self.queue, 0, &vec![fill; size.area()]);
        }
        Ok(GpuImage { holds_floats, ..image })
    }

    fn slot(&self, size: u64) -> GpuSlot {
        let mapped = |usage| {
            let usage = usage | BufferUsages::MAP_WRITE;
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("upload slot"),
                size,
                usage,
                mapped_at_creation: true,
            })
        };
        let used = BufferUsages::UNIFORM | BufferUsages::VERTEX | BufferUsages::STORAGE;
        let (staging, buffer) = if maps_slots(&self.device.adapter_info(), self.device.features()) {
            let both = mapped(used);
            (both.clone(), both)
        } else {
            (mapped(BufferUsages::COPY_SRC), fillable_buffer(&self.device, size, used))
        };
        let record =
            BindingResource::Buffer(wgpu::BufferBinding { buffer: &buffer, offset: 0, size: RECORD_SIZE });
        GpuSlot {
            as_records: bind(&self.device, &self.layouts.record, [record.clone(), record]),
            staging,
            buffer,
            packets: Packets::default(),
            mapping: RefCell::default(),
            as_words: OnceCell::new(),
        }
    }
}

fn create_sampler(device: &Device, sampler: Sampler) -> wgpu::Sampler {
    let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
    });
    let [mag_filter, min_filter] = [sampler.magnify, sampler.minify].map(|filter| match filter {
        Filter::Nearest => wgpu::FilterMode::Nearest,
        Filter::Linear => wgpu::FilterMode::Linear,
    });
    let mipmap_filter = match sampler.mip {
        Some(Filter::Linear) => wgpu::MipmapFilterMode::Linear,
        _ => wgpu::MipmapFilterMode::Nearest,
    };
    let descriptor = wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter,
        mipmap_filter,
        ..Default::default()
    };
    device.create_sampler(&descriptor)
}
