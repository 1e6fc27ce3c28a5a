//! A device, with buffers, textures and dispatches in a line each.

use viewproof_device::TestGpu;
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureUsages};

pub struct Bench {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// `None` on a driver.
    pub gpu: Option<TestGpu>,
}

impl Bench {
    pub fn on(gpu: TestGpu) -> Self {
        let (device, queue) = gpu.open();
        Self { device, queue, gpu: Some(gpu) }
    }

    /// Every value that the adapter writes is held to its range, which tests the ranges too.
    pub fn bounding(adapter: wgpu::Adapter) -> Self {
        Self::on(TestGpu::judged(adapter)).bounding_every_value()
    }

    pub fn bounding_every_value(self) -> Self {
        self.gpu().bound_every_value(true);
        self
    }

    pub fn driver() -> Option<wgpu::Adapter> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
        pollster::block_on(wgpu::Instance::new(descriptor.with_env()).request_adapter(&Default::default()))
            .ok()
    }

    /// With the features that the reference has too.
    pub fn on_driver(adapter: &wgpu::Adapter) -> Option<Self> {
        let mut required_features = adapter.features() & TestGpu::reference().adapter().features();
        if adapter.get_info().driver_info.contains("Mesa 22.") {
            // That lavapipe clears each view's layer, but leaves all after the first undrawn.
            required_features.remove(wgpu::Features::MULTIVIEW | wgpu::Features::SELECTIVE_MULTIVIEW);
        }
        if adapter.get_info().backend == wgpu::Backend::Vulkan {
            // naga writes wrong SPIR-V for these. wgpu's own tests expect that to fail, and to crash lavapipe.
            required_features.remove(wgpu::Features::UNIFORM_BUFFER_BINDING_ARRAYS);
        }
        if adapter.get_info().name.contains("SwiftShader") {
            // It gives each edge its own flat values and no depth bias, and culls the wrong face's corners.
            required_features.remove(wgpu::Features::POLYGON_MODE_LINE | wgpu::Features::POLYGON_MODE_POINT);
        }
        let descriptor = wgpu::DeviceDescriptor {
            required_features,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).ok()?;
        Some(Self { device, queue, gpu: None })
    }

    pub fn gpu(&self) -> &TestGpu {
        self.gpu.as_ref().expect("it is a test device")
    }

    pub fn report(&self) -> viewproof_device::Report {
        self.gpu().report()
    }

    /// The reference is held to an `f32`'s rounding, and a driver to what its specification allows.
    #[track_caller]
    pub fn assert_near(&self, found: &[f32], wanted: &[f64], on_drivers: f64) {
        let allowed = if self.gpu.is_some() { 1e-6 } else { on_drivers };
        let is_near = |(&found, wanted): (&f32, &f64)| {
            (f64::from(found) - wanted).abs() <= allowed * wanted.abs().max(1.0)
        };
        assert!(
            found.len() >= wanted.len() && found.iter().zip(wanted).all(is_near),
            "{found:?} is not {wanted:?}"
        );
    }

    /// It has every usage but mapping.
    pub fn buffer<T: bytemuck::Pod>(&self, contents: &[T]) -> wgpu::Buffer {
        use BufferUsages as U;
        let usage = U::STORAGE
            | U::UNIFORM
            | U::VERTEX
            | U::INDEX
            | U::INDIRECT
            | U::COPY_SRC
            | U::COPY_DST
            | U::QUERY_RESOLVE;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(contents),
            usage,
        })
    }

    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    pub fn read<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer) -> Vec<T> {
        let (size, usage) = (buffer.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        self.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None));
        // Another thread's poll may be the one that finishes the map.
        let (sender, mapped) = std::sync::mpsc::channel();
        copy.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
        mapped.recv().expect("the callback is called").expect("it maps");
        bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).expect("it is mapped"))
    }

    /// It has one level and sample, and the usages that its format allows.
    pub fn shape(
        &self,
        format: TextureFormat,
        [width, height, layers]: [u32; 3],
    ) -> wgpu::TextureDescriptor<'static> {
        let allowed = format.guaranteed_format_features(self.device.features()).allowed_usages;
        wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: allowed - TextureUsages::TRANSIENT_ATTACHMENT - TextureUsages::STORAGE_ATOMIC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        }
    }

    /// The bytes are each layer's levels in turn.
    pub fn texture(&self, shape: &wgpu::TextureDescriptor<'_>, bytes: &[u8]) -> wgpu::Texture {
        let shape = wgpu::TextureDescriptor {
            usage: shape.usage - TextureUsages::RENDER_ATTACHMENT,
            ..shape.clone()
        };
        self.device.create_texture_with_data(&self.queue, &shape, Default::default(), bytes)
    }

    /// Its first level and layer, with no padding.
    pub fn read_texture(&self, texture: &wgpu::Texture, aspect: wgpu::TextureAspect) -> Vec<u8> {
        let row = texture.width() * texture.format().block_copy_size(Some(aspect)).expect("it can be copied");
        let padded = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = &self.buffer(&vec![0u8; (padded * texture.height()) as usize]);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(padded), ..Default::default() };
        let (from, size) = (
            wgpu::TexelCopyTextureInfo { aspect, ..texture.as_image_copy() },
            wgpu::Extent3d { depth_or_array_layers: 1, ..texture.size() },
        );
        self.submit(|encoder| {
            encoder.copy_texture_to_buffer(from, wgpu::TexelCopyBufferInfo { buffer, layout }, size)
        });
        self.read::<u8>(buffer)
            .chunks(padded as usize)
            .flat_map(|bytes| bytes[..row as usize].to_vec())
            .collect()
    }

    pub fn module(&self, source: wgpu::ShaderSource<'_>) -> wgpu::ShaderModule {
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    pub fn wgsl(&self, text: &str) -> wgpu::ShaderModule {
        self.module(wgpu::ShaderSource::Wgsl(text.into()))
    }

    /// With one group.
    pub fn layout(
        &self,
        entries: &[wgpu::BindGroupLayoutEntry],
        immediate_size: u32,
    ) -> wgpu::PipelineLayout {
        let group =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group)],
            immediate_size,
        })
    }

    /// The resources are bindings 0, 1 and so on.
    pub fn group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entries = (0..)
            .zip(resources)
            .map(|(binding, one)| wgpu::BindGroupEntry { binding, resource: one.clone() });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &Vec::from_iter(entries),
        })
    }

    pub fn pipeline(
        &self,
        module: &wgpu::ShaderModule,
        layout: Option<&wgpu::PipelineLayout>,
        constants: &[(&str, f64)],
    ) -> wgpu::ComputePipeline {
        let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: None,
            layout,
            module,
            entry_point: None,
            compilation_options,
            cache: None,
        };
        self.device.create_compute_pipeline(&descriptor)
    }

    /// Binding 0 starts as `words`, and is given back. `others` follow it.
    pub fn dispatch(
        &self,
        pipeline: &wgpu::ComputePipeline,
        [x, y, z]: [u32; 3],
        words: &[u32],
        others: &[BindingResource<'_>],
    ) -> Vec<u32> {
        let data = self.buffer(words);
        let group =
            self.group(&pipeline.get_bind_group_layout(0), &[&[data.as_entire_binding()], others].concat());
        self.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some("work"),
                ..Default::default()
            });
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(x, y, z);
        });
        self.read(&data)
    }

    /// One workgroup of a shader, which is given `data: array<u32>`.
    pub fn run(&self, text: &str, words: &[u32], others: &[BindingResource<'_>]) -> Vec<u32> {
        self.dispatch(&self.pipeline(&self.with_data(text), None, &[]), [1; 3], words, others)
    }

    /// Returns a module that also declares `data`.
    pub fn with_data(&self, text: &str) -> wgpu::ShaderModule {
        self.wgsl(&format!("{text}\n@group(0) @binding(0) var<storage, read_write> data: array<u32>;"))
    }

    /// Whether it is a driver with this in its name and version.
    pub fn is(&self, words: &[&str]) -> bool {
        let wgpu::AdapterInfo { name, driver_info, .. } = self.device.adapter_info();
        words.iter().all(|word| name.contains(word) || driver_info.contains(word))
    }
}
