//! Finding an adapter and opening a device on it.

use std::sync::OnceLock;

use viewproof_core::Fault;
use viewproof_core::backend::Reopening;

use crate::{Gpu, OpenError};

/// It keeps the drivers loaded. NVIDIA's offers no adapter once it has been unloaded a few dozen times.
static FIRST_INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();

/// The adapters of the backends that `WGPU_BACKEND` allows, best first.
pub fn adapters() -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // A debug build would otherwise load the validation layers wherever they happen to be installed.
    descriptor.flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(descriptor.with_env());
    FIRST_INSTANCE.get_or_init(|| instance.clone());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| {
        let info = adapter.get_info();
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => 0,
            wgpu::DeviceType::IntegratedGpu => 1,
            wgpu::DeviceType::Cpu => 3,
            _ => 2,
        };
        (kind, info.backend == wgpu::Backend::Gl)
    });
    adapters
}

impl Gpu {
    /// Opens the best usable adapter that `WGPU_BACKEND` and `WGPU_ADAPTER_NAME` allow.
    pub fn open() -> Result<Self, OpenError> {
        let adapters = adapters();
        let found: Vec<String> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
        // wgpu's own helper for this variable panics when nothing matches.
        let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default();
        let named = adapters
            .iter()
            .zip(&found)
            .filter(|(_, name)| name.to_lowercase().contains(&wanted.to_lowercase()));
        let mut attempts = named.map(|(adapter, _)| Self::on_adapter(adapter));
        match attempts.next() {
            Some(best) => best.or_else(|error| attempts.find_map(Result::ok).ok_or(error)),
            None if found.is_empty() => Err(OpenError::NoAdapter),
            None => Err(OpenError::NoSuchAdapter { wanted, found }),
        }
    }

    /// This backend, and after each device loss another from [`Gpu::open`].
    pub fn reopening(self) -> Reopening<Self> {
        Reopening::new(self, || Self::open().map_err(Fault::new))
    }

    /// Opens a device of its own on the adapter, with the adapter's full limits.
    pub fn on_adapter(adapter: &wgpu::Adapter) -> Result<Self, OpenError> {
        let mut descriptor =
            wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let maps_slots = crate::resources::maps_slots(&adapter.get_info(), adapter.features());
        descriptor.required_features.set(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS, maps_slots);
        let opened = pollster::block_on(adapter.request_device(&descriptor));
        let (device, queue) = opened.map_err(|error| OpenError::Unusable(error.to_string()))?;
        let gpu = Self::on_device(device, queue)?;
        gpu.watch_for_loss();
        Ok(gpu)
    }
}
