//! The instance, and its one adapter.

use std::future::ready;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};

use super::context::Context;
use super::device::Device;
use super::queue::Queue;
use super::surface::Surface;
use super::wgpu::custom::*;
use super::{capabilities, engine, wgpu};
use crate::machine::{Machine, lock};

#[derive(Debug)]
pub(super) struct Instance(pub Adapter);

#[derive(Clone, Debug)]
pub(super) struct Adapter {
    twin_instance: wgpu::Instance,
    twin: wgpu::Adapter,
    pub machine: Arc<Machine>,
    devices: Arc<Mutex<Vec<Weak<Context>>>>,
}

impl Adapter {
    pub fn new(machine: Arc<Machine>) -> Self {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        (descriptor.backends, descriptor.flags) = (wgpu::Backends::NOOP, wgpu::InstanceFlags::empty());
        descriptor.backend_options.noop = wgpu::NoopBackendOptions {
            enable: true,
            limits: Some(capabilities::limits()),
            features: Some(capabilities::features()),
            device_type: Some(wgpu::DeviceType::Cpu),
            subgroup_min_size: Some(engine::SUBGROUP_SIZE as u32),
            subgroup_max_size: Some(engine::SUBGROUP_SIZE as u32),
        };
        let twin_instance = wgpu::Instance::new(descriptor);
        let twin = pollster::block_on(twin_instance.request_adapter(&Default::default()));
        Self { twin: twin.expect("the noop backend is on"), twin_instance, machine, devices: Arc::default() }
    }
}

pub(super) fn info_from(twin: wgpu::AdapterInfo) -> wgpu::AdapterInfo {
    let (driver, driver_info) = ("viewproof".into(), env!("CARGO_PKG_VERSION").into());
    wgpu::AdapterInfo { name: "Viewproof reference".into(), driver, driver_info, ..twin }
}

impl InstanceInterface for Instance {
    fn new(_: wgpu::InstanceDescriptor) -> Self {
        Self(Adapter::new(Arc::new(Machine::new(viewproof_reference::Rasterizer::tuned()[0], None))))
    }

    unsafe fn create_surface(
        &self,
        _: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        Ok(DispatchSurface::custom(Surface::default()))
    }

    fn request_adapter(&self, _: &wgpu::RequestAdapterOptions<'_, '_>) -> Pin<Box<dyn RequestAdapterFuture>> {
        Box::pin(ready(Ok(DispatchAdapter::custom(self.0.clone()))))
    }

    /// It stands in for whichever backend a program asks for.
    fn enumerate_adapters(&self, _: wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>> {
        Box::pin(ready(vec![DispatchAdapter::custom(self.0.clone())]))
    }

    fn poll_all_devices(&self, _: bool) -> bool {
        let devices = Vec::from_iter(lock(&self.0.devices).iter().filter_map(Weak::upgrade));
        devices.iter().for_each(|device| _ = device.poll(wgpu::PollType::Poll));
        true
    }

    fn wgsl_language_features(&self) -> wgpu::WgslLanguageFeatures {
        self.0.twin_instance.wgsl_language_features()
    }
}

impl AdapterInterface for Adapter {
    fn request_device(&self, descriptor: &wgpu::DeviceDescriptor<'_>) -> Pin<Box<dyn RequestDeviceFuture>> {
        let opened = pollster::block_on(self.twin.request_device(descriptor)).map(|(device, queue)| {
            let context = Arc::new(Context::new(device, queue, self.machine.clone()));
            let mut devices = lock(&self.devices);
            devices.retain(|device| device.strong_count() > 0);
            devices.push(Arc::downgrade(&context));
            (DispatchDevice::custom(Device(context.clone())), DispatchQueue::custom(Queue(context)))
        });
        Box::pin(ready(opened))
    }

    fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
        surface.as_custom::<Surface>().is_some()
    }

    fn features(&self) -> wgpu::Features {
        self.twin.features()
    }

    fn limits(&self) -> wgpu::Limits {
        self.twin.limits()
    }

    fn downlevel_capabilities(&self) -> wgpu::DownlevelCapabilities {
        self.twin.get_downlevel_capabilities()
    }

    fn get_info(&self) -> wgpu::AdapterInfo {
        info_from(self.twin.get_info())
    }

    /// The twin's adapter has none, and its devices allow just what WebGPU guarantees.
    fn get_texture_format_features(&self, format: wgpu::TextureFormat) -> wgpu::TextureFormatFeatures {
        let mut features = format.guaranteed_format_features(self.features());
        if !self.features().contains(format.required_features()) {
            (features.allowed_usages, features.flags) =
                (wgpu::TextureUsages::empty(), wgpu::TextureFormatFeatureFlags::empty());
        }
        features
    }

    fn get_presentation_timestamp(&self) -> wgpu::PresentationTimestamp {
        wgpu::PresentationTimestamp::INVALID_TIMESTAMP
    }

    fn cooperative_matrix_properties(&self) -> Vec<wgpu::CooperativeMatrixProperties> {
        Vec::new()
    }

    since_31! {
        fn ray_tracing_invocation_reorder_mode(&self) -> wgpu::RayTracingInvocationReorderMode {
            self.twin.ray_tracing_invocation_reorder_mode()
        }
    }
}
