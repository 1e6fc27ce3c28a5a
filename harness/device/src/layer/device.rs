//! The device. Each kind of object is made in its own file.

use std::future::ready;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use viewproof_base::lock;

use super::absent::Absent;
use super::buffer::Buffer;
use super::bundle::BundleEncoder;
use super::context::Context;
use super::encoder::{Encoder, QuerySet};
use super::faults::named;
use super::format_features::read_write;
use super::pipelines::PipelineCache;
use super::texture::Texture;
use super::wgpu::custom::*;
use super::{downlevel, engine, wgpu};
use crate::callbacks;
use crate::census::ObjectKind;

#[derive(Debug)]
pub(super) struct Device(pub Arc<Context>);

impl DeviceInterface for Device {
    fn features(&self) -> wgpu::Features {
        (self.0.device.features() - self.0.capabilities.implied_features) | self.0.format_features.feature()
    }

    fn limits(&self) -> wgpu::Limits {
        self.0.device.limits()
    }

    fn adapter_info(&self) -> wgpu::AdapterInfo {
        self.0.info.clone()
    }

    fn create_shader_module(
        &self,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        DispatchShaderModule::custom(self.0.shader_module(descriptor, checks))
    }

    fn create_bind_group_layout(
        &self,
        descriptor: &wgpu::BindGroupLayoutDescriptor<'_>,
    ) -> DispatchBindGroupLayout {
        self.0.bind_group_layout(descriptor)
    }

    fn create_bind_group(&self, descriptor: &wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup {
        let name = || named("bind group", descriptor.label);
        self.0.may_be_lost(|| format!("making {}", name()));
        let group = self.0.bind_group(descriptor);
        if let Some((run, own)) = self.0.simulated_run().zip(group.own.get()) {
            run.add_resource(&own, name(), 0);
        }
        DispatchBindGroup::custom(group)
    }

    fn create_pipeline_layout(
        &self,
        descriptor: &wgpu::PipelineLayoutDescriptor<'_>,
    ) -> DispatchPipelineLayout {
        DispatchPipelineLayout::custom(self.0.pipeline_layout(descriptor))
    }

    fn create_render_pipeline(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        self.0.may_be_lost(|| format!("making {}", named("pipeline", descriptor.label)));
        DispatchRenderPipeline::custom(self.0.watched(|| self.0.render_pipeline(descriptor)))
    }

    fn create_compute_pipeline(
        &self,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
    ) -> DispatchComputePipeline {
        self.0.may_be_lost(|| format!("making {}", named("pipeline", descriptor.label)));
        DispatchComputePipeline::custom(self.0.watched(|| self.0.compute_pipeline(descriptor)))
    }

    fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        self.0.require_flags("Device::create_buffer", descriptor.label, || downlevel::of_buffer(descriptor));
        DispatchBuffer::custom(Buffer::new(&self.0, descriptor))
    }

    fn create_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> DispatchTexture {
        self.0
            .require_flags("Device::create_texture", descriptor.label, || downlevel::of_texture(descriptor));
        if descriptor.usage.contains(wgpu::TextureUsages::STORAGE_BINDING)
            && read_write::is_added_to(descriptor.format)
        {
            self.0.may_mix_storage_access.store(true, Relaxed);
        }
        let lacks_memory = self.0.may_lack_memory("texture", descriptor.label);
        DispatchTexture::custom(Texture::new(&self.0, descriptor, lacks_memory))
    }

    fn create_sampler(&self, descriptor: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler {
        DispatchSampler::custom(self.0.sampler(descriptor))
    }

    fn create_query_set(&self, descriptor: &wgpu::QuerySetDescriptor<'_>) -> DispatchQuerySet {
        let (twin, is_valid) = self.0.checked(|| self.0.device.create_query_set(descriptor));
        let statistics = match descriptor.ty {
            wgpu::QueryType::PipelineStatistics(types) => {
                Some(wgpu_types::PipelineStatisticsTypes::from_bits_truncate(types.bits()))
            }
            _ => None,
        };
        let own = is_valid.then(|| Arc::new(engine::command::QuerySet::new(descriptor.count, statistics)));
        if let (Some(own), wgpu::QueryType::Timestamp) = (&own, descriptor.ty) {
            self.0.add_timestamp_set(own);
        }
        DispatchQuerySet::custom(QuerySet {
            twin,
            own,
            _counted: Some(self.0.census.add(ObjectKind::QuerySet)),
        })
    }

    fn create_command_encoder(
        &self,
        descriptor: &wgpu::CommandEncoderDescriptor<'_>,
    ) -> DispatchCommandEncoder {
        self.0.may_be_lost(|| "making a command encoder".into());
        // The twin would not panic, since the layer keeps its queue.
        assert!(
            self.0.queues.load(Relaxed) > 0 || self.0.is_lost.load(Relaxed),
            "wgpu panics in `create_command_encoder` once the device's queue has been dropped: keep the queue"
        );
        DispatchCommandEncoder::custom(Encoder::new(&self.0, descriptor))
    }

    fn create_render_bundle_encoder(
        &self,
        descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>,
    ) -> DispatchRenderBundleEncoder {
        DispatchRenderBundleEncoder::custom(BundleEncoder::new(&self.0, descriptor))
    }

    fn set_device_lost_callback(&self, callback: BoxDeviceLostCallback) {
        let callback = Mutex::new(Some(callback));
        let has_failed = self.0.has_failed.clone();
        self.0.device.set_device_lost_callback(move |reason, message| {
            let failure = (wgpu::DeviceLostReason::Unknown, "Device is lost".into());
            let (reason, message) = if has_failed.load(Relaxed) { failure } else { (reason, message) };
            if let Some(callback) = lock(&callback).take() {
                callbacks::call(move || callback(reason, message));
            }
        });
    }

    fn on_uncaptured_error(&self, handler: Arc<dyn wgpu::UncapturedErrorHandler>) {
        lock(&self.0.errors).handler = Some(handler);
    }

    fn push_error_scope(&self, filter: wgpu::ErrorFilter) -> u32 {
        lock(&self.0.errors).push_scope(filter)
    }

    fn pop_error_scope(&self, index: u32) -> Pin<Box<dyn PopErrorScopeFuture>> {
        Box::pin(ready(lock(&self.0.errors).pop_scope(index)))
    }

    fn poll(&self, poll: wgpu::wgt::PollType<u64>) -> Result<wgpu::PollStatus, wgpu::PollError> {
        let last = self.0.last_submission.load(Relaxed);
        let (awaited, has_timeout) = match poll {
            wgpu::wgt::PollType::Poll => (None, false),
            wgpu::wgt::PollType::Wait { submission_index: Some(index), .. } if index > last => {
                return Err(wgpu::PollError::WrongSubmissionIndex(index, last));
            }
            wgpu::wgt::PollType::Wait { submission_index, timeout } => {
                (submission_index.or(Some(last)), timeout.is_some())
            }
        };
        self.0.cost().blocking_waits += u64::from(awaited.is_some());
        self.0.may_fail_to_poll(awaited.filter(|_| has_timeout))?;
        self.0.poll(awaited)
    }

    fn destroy(&self) {
        self.0.destroy();
    }

    /// The twin counts nothing. As on any device, each counter reads 0 unless wgpu has its feature `counters`.
    fn get_internal_counters(&self) -> wgpu::InternalCounters {
        use ObjectKind as Kind;
        let census = &self.0.census;
        let counters = wgpu::InternalCounters::default();
        let hal = &counters.hal;
        let counts = [
            (&hal.buffers, census.objects(Kind::Buffer)),
            (&hal.textures, census.objects(Kind::Texture)),
            (&hal.texture_views, census.objects(Kind::TextureView)),
            (&hal.bind_groups, census.objects(Kind::BindGroup)),
            (&hal.bind_group_layouts, census.objects(Kind::BindGroupLayout)),
            (&hal.render_pipelines, census.objects(Kind::RenderPipeline)),
            (&hal.compute_pipelines, census.objects(Kind::ComputePipeline)),
            (&hal.pipeline_layouts, census.objects(Kind::PipelineLayout)),
            (&hal.samplers, census.objects(Kind::Sampler)),
            (&hal.command_encoders, census.objects(Kind::CommandEncoder)),
            (&hal.shader_modules, census.objects(Kind::ShaderModule)),
            (&hal.query_sets, census.objects(Kind::QuerySet)),
            (&hal.buffer_memory, census.bytes(Kind::Buffer)),
            (&hal.texture_memory, census.bytes(Kind::Texture)),
            (&hal.memory_allocations, census.objects(Kind::Buffer) + census.objects(Kind::Texture)),
        ];
        for (counter, count) in counts {
            counter.set(count as isize);
        }
        counters
    }

    fn generate_allocator_report(&self) -> Option<wgpu::AllocatorReport> {
        None
    }

    unsafe fn start_graphics_debugger_capture(&self) {}

    unsafe fn stop_graphics_debugger_capture(&self) {}

    unsafe fn create_shader_module_passthrough(
        &self,
        _: &wgpu::ShaderModuleDescriptorPassthrough<'_>,
    ) -> DispatchShaderModule {
        Absent::refused(&self.0, "PASSTHROUGH_SHADERS");
        DispatchShaderModule::custom(self.0.invalid_shader_module())
    }

    fn create_mesh_pipeline(&self, _: &wgpu::MeshPipelineDescriptor<'_>) -> DispatchRenderPipeline {
        Absent::refused(&self.0, "EXPERIMENTAL_MESH_SHADER");
        DispatchRenderPipeline::custom(self.0.invalid_render_pipeline())
    }

    unsafe fn create_pipeline_cache(&self, _: &wgpu::PipelineCacheDescriptor<'_>) -> DispatchPipelineCache {
        // A lost device raises no error.
        if self.features().contains(wgpu::Features::PIPELINE_CACHE) || self.0.is_lost.load(Relaxed) {
            return DispatchPipelineCache::custom(PipelineCache);
        }
        DispatchPipelineCache::custom(Absent::refused(&self.0, "PIPELINE_CACHE"))
    }

    fn create_external_texture(
        &self,
        _: &wgpu::ExternalTextureDescriptor<'_>,
        _: &[&wgpu::TextureView],
    ) -> DispatchExternalTexture {
        DispatchExternalTexture::custom(Absent::refused(&self.0, "EXTERNAL_TEXTURE"))
    }

    fn create_blas(
        &self,
        _: &wgpu::CreateBlasDescriptor<'_>,
        _: wgpu::BlasGeometrySizeDescriptors,
    ) -> (Option<u64>, DispatchBlas) {
        (None, DispatchBlas::custom(Absent::refused(&self.0, "EXPERIMENTAL_RAY_QUERY")))
    }

    fn create_tlas(&self, _: &wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas {
        DispatchTlas::custom(Absent::refused(&self.0, "EXPERIMENTAL_RAY_QUERY"))
    }

    since_31! {
        fn create_ray_tracing_pipeline(&self, _: &wgpu::RayTracingPipelineDescriptor<'_>) -> DispatchRayTracingPipeline {
            DispatchRayTracingPipeline::custom(Absent::refused(&self.0, "EXPERIMENTAL_RAY_TRACING_PIPELINES"))
        }

        fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
            surface.as_custom::<super::surface::Surface>().is_some()
        }

        fn queue(&self) -> DispatchQueue {
            DispatchQueue::custom(super::queue::Queue::new(self.0.clone()))
        }
    }
}
