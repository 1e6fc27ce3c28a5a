//! A real device's buffers, textures and bind groups, each found by the reference's own.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use super::super::format_features::FormatFeatures;
use super::super::texture::Texture;
use super::super::{convert, engine, wgpu};

/// Real objects, by the addresses of the reference's. A weak pointer keeps such an address from being used again.
pub(super) struct Mirror<T> {
    objects: HashMap<[usize; 3], (Weak<dyn Any + Send + Sync>, T)>,
    /// How many were left when those that are gone were last dropped.
    alive: usize,
}

impl<T> Default for Mirror<T> {
    fn default() -> Self {
        Self { objects: HashMap::new(), alive: 0 }
    }
}

impl<T: Clone> Mirror<T> {
    /// `variant` tells apart several that are made of one.
    pub fn get<Own>(&self, own: &Arc<Own>, variant: [usize; 2]) -> Option<T> {
        self.objects.get(&[Arc::as_ptr(own).addr(), variant[0], variant[1]]).map(|(_, real)| real.clone())
    }

    pub fn put<Own: Any + Send + Sync>(&mut self, own: &Arc<Own>, variant: [usize; 2], real: T) -> T {
        if self.objects.len() > self.alive + self.alive / 4 {
            self.objects.retain(|_, (own, _)| own.strong_count() > 0);
            self.alive = self.objects.len();
        }
        self.objects.insert(
            [Arc::as_ptr(own).addr(), variant[0], variant[1]],
            (Arc::<Own>::downgrade(own), real.clone()),
        );
        real
    }
}

pub(super) struct Objects {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub is_opengl: bool,
    /// What the device is told of only through stand-ins. That is nothing, unless it is a twin that validates a capture.
    pub stand_ins: FormatFeatures,
    buffers: Mirror<wgpu::Buffer>,
    textures: Mirror<wgpu::Texture>,
    views: Mirror<wgpu::TextureView>,
    /// By their descriptors, in words.
    samplers: HashMap<String, wgpu::Sampler>,
    groups: Mirror<(wgpu::BindGroup, Weak<engine::shader::Shader>)>,
    pub modules: Mirror<wgpu::ShaderModule>,
    pub render_pipelines: Mirror<wgpu::RenderPipeline>,
    pub compute_pipelines: Mirror<wgpu::ComputePipeline>,
    /// Those that read textures back, by their source.
    pub readers: HashMap<String, wgpu::RenderPipeline>,
}

/// One group of a pipeline.
pub(super) struct GroupPlace<'a> {
    pub index: u32,
    /// It stands for the pipeline, whose own it is.
    pub shader: &'a Arc<engine::shader::Shader>,
    pub layout: Option<&'a engine::command::PipelineLayout>,
    pub real_layout: &'a dyn Fn(u32) -> wgpu::BindGroupLayout,
}

impl Objects {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, is_opengl: bool) -> Self {
        Self {
            device,
            queue,
            is_opengl,
            stand_ins: FormatFeatures::Guaranteed,
            buffers: Mirror::default(),
            textures: Mirror::default(),
            views: Mirror::default(),
            samplers: HashMap::new(),
            groups: Mirror::default(),
            modules: Mirror::default(),
            render_pipelines: Mirror::default(),
            compute_pipelines: Mirror::default(),
            readers: HashMap::new(),
        }
    }

    /// Returns the count of samples that the device is asked for.
    pub fn sample_count(&self, count: u32) -> u32 {
        self.stand_ins.sample_count_for_twin(count, [])
    }

    pub fn new_buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// With all that the program has written to it.
    pub fn buffer(&mut self, own: &Arc<engine::resource::Buffer>) -> wgpu::Buffer {
        use wgpu::BufferUsages as U;
        let size = own.size().next_multiple_of(4);
        let usage = U::STORAGE | U::UNIFORM | U::VERTEX | U::INDEX | U::INDIRECT | U::COPY_SRC | U::COPY_DST;
        let real = self
            .buffers
            .get(own, [0; 2])
            .unwrap_or_else(|| self.buffers.put(own, [0; 2], self.new_buffer(size as u64, usage)));
        for run in own.take_written() {
            let mut bytes = vec![0; run.len()];
            own.read(run.start, &mut bytes);
            self.queue.write_buffer(&real, run.start as u64, &bytes);
        }
        real
    }

    pub fn texture(&mut self, own: &Arc<engine::resource::Texture>) -> wgpu::Texture {
        self.textures
            .get(own, [0; 2])
            .unwrap_or_else(|| self.textures.put(own, [0; 2], self.new_texture(&own.shape)))
    }

    /// It also has the usages that reading it back takes, and drawing its first depths.
    pub fn new_texture(&self, shape: &engine::resource::TextureShape) -> wgpu::Texture {
        use wgpu::TextureUsages as U;
        let usage: U = convert(shape.usage);
        let is_loaded =
            if shape.sample_count > 1 { !self.is_opengl } else { shape.format.is_depth_stencil_format() };
        // On OpenGL, samples are drawn right only in a renderbuffer, which has no other usage.
        let copies =
            if shape.sample_count > 1 && self.is_opengl { U::empty() } else { U::COPY_SRC | U::COPY_DST };
        let usage = (usage - U::TRANSIENT_ATTACHMENT)
            | copies
            | if shape.format.is_depth_stencil_format() { U::RENDER_ATTACHMENT } else { U::empty() }
            | if is_loaded { U::TEXTURE_BINDING } else { U::empty() };
        let view_formats: Vec<_> = convert(shape.view_formats.clone());
        let descriptor = wgpu::TextureDescriptor {
            label: Some(&*shape.label),
            size: convert(shape.size),
            mip_level_count: shape.mip_level_count,
            sample_count: self.sample_count(shape.sample_count),
            dimension: convert(shape.dimension),
            view_formats: &view_formats[..],
            ..Texture::flat("", [1; 2], convert(shape.format), usage)
        };
        since_31! { let descriptor = wgpu::TextureDescriptor { texture_binding_view_dimension: shape.binding_dimension, ..descriptor }; }
        self.device.create_texture(&descriptor)
    }

    pub fn view(&mut self, own: &Arc<engine::resource::TextureView>) -> wgpu::TextureView {
        if let Some(real) = self.views.get(own, [0; 2]) {
            return real;
        }
        let real = self.new_view(&own.texture, own.shape);
        self.views.put(own, [0; 2], real)
    }

    pub fn new_view(
        &mut self,
        texture: &Arc<engine::resource::Texture>,
        shape: engine::resource::ViewShape,
    ) -> wgpu::TextureView {
        let engine::resource::ViewShape {
            base_mip_level,
            mip_level_count,
            base_array_layer,
            array_layer_count,
            ..
        } = shape;
        let usage: Option<wgpu::TextureUsages> = convert(shape.usage);
        let descriptor = wgpu::TextureViewDescriptor {
            format: convert(shape.format),
            dimension: convert(shape.dimension),
            usage: usage.map(|usage| usage - wgpu::TextureUsages::TRANSIENT_ATTACHMENT),
            aspect: convert(shape.aspect),
            base_mip_level,
            mip_level_count,
            base_array_layer,
            array_layer_count,
            ..Default::default()
        };
        since_31! {
            let descriptor = wgpu::TextureViewDescriptor { swizzle: shape.swizzle.unwrap_or_default(), ..descriptor };
        }
        self.texture(texture).create_view(&descriptor)
    }

    fn sampler(&mut self, own: &engine::resource::Sampler) -> wgpu::Sampler {
        let [address_mode_u, address_mode_v, address_mode_w] = convert(own.address_modes);
        let border = match own.border {
            [1.0, ..] => wgpu::SamplerBorderColor::OpaqueWhite,
            [.., 1.0] => wgpu::SamplerBorderColor::OpaqueBlack,
            _ => wgpu::SamplerBorderColor::TransparentBlack,
        };
        let descriptor = wgpu::SamplerDescriptor {
            label: None,
            address_mode_u,
            address_mode_v,
            address_mode_w,
            mag_filter: convert(own.mag_filter),
            min_filter: convert(own.min_filter),
            mipmap_filter: if own.mipmap_filter == wgpu_types::FilterMode::Linear {
                wgpu::MipmapFilterMode::Linear
            } else {
                wgpu::MipmapFilterMode::Nearest
            },
            lod_min_clamp: own.lod_clamp[0],
            lod_max_clamp: own.lod_clamp[1],
            compare: convert(own.compare),
            anisotropy_clamp: own.anisotropy,
            border_color: own
                .address_modes
                .contains(&wgpu_types::AddressMode::ClampToBorder)
                .then_some(border),
        };
        self.samplers
            .entry(format!("{descriptor:?}"))
            .or_insert_with(|| self.device.create_sampler(&descriptor))
            .clone()
    }

    /// It is made for each pipeline, since an automatic layout fits no other.
    pub fn group(
        &mut self,
        own: &Arc<engine::command::BindGroup>,
        place: &GroupPlace<'_>,
    ) -> wgpu::BindGroup {
        let mut parts = Vec::new();
        for (&binding, resources) in &own.entries {
            let mut buffers = Vec::new();
            let mut views = Vec::new();
            let mut samplers = Vec::new();
            for resource in resources.iter() {
                match resource {
                    engine::shader::Resource::Buffer(range) => {
                        buffers.push((self.buffer(&range.buffer), range.bytes.clone()))
                    }
                    engine::shader::Resource::Texture(view) => views.push(self.view(view)),
                    engine::shader::Resource::Sampler(sampler) => samplers.push(self.sampler(sampler)),
                }
            }
            let entries = place
                .layout
                .and_then(|layout| layout.groups.get(place.index as usize)?.as_deref())
                .unwrap_or_default();
            let is_array = resources.len() != 1
                || entries.iter().any(|entry| entry.binding == binding && entry.count.is_some());
            parts.push((binding, is_array, buffers, views, samplers));
        }
        let variant = [Arc::as_ptr(place.shader).addr(), place.index as usize];
        if let Some((real, _)) = self.groups.get(own, variant) {
            return real;
        }
        let borrowed = Vec::from_iter(parts.iter().map(|(_, _, buffers, views, samplers)| {
            let buffers = buffers.iter().map(|(buffer, bytes)| wgpu::BufferBinding {
                buffer,
                offset: bytes.start as u64,
                size: wgpu::BufferSize::new(bytes.len() as u64),
            });
            (Vec::from_iter(buffers), Vec::from_iter(views), Vec::from_iter(samplers))
        }));
        let entries =
            parts.iter().zip(&borrowed).map(|(&(binding, is_array, ..), (buffers, views, samplers))| {
                use wgpu::BindingResource as R;
                let resource = match (&buffers[..], &views[..], &samplers[..]) {
                    ([one], ..) if !is_array => R::Buffer(one.clone()),
                    (_, [one], _) if !is_array => R::TextureView(one),
                    (.., [one]) if !is_array => R::Sampler(one),
                    ([_, ..], ..) => R::BufferArray(buffers),
                    (.., [_, ..]) => R::SamplerArray(samplers),
                    _ => R::TextureViewArray(views),
                };
                wgpu::BindGroupEntry { binding, resource }
            });
        let layout = &(place.real_layout)(place.index);
        let entries = &Vec::from_iter(entries);
        let real = self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        self.groups.put(own, variant, (real, Arc::downgrade(place.shader))).0
    }
}
