//! Finding an adapter and opening a device on it.

use std::sync::OnceLock;

use viewproof_core::Fault;
use viewproof_core::backend::Reopening;

use crate::{Gpu, OpenError};

/// It keeps the drivers loaded. NVIDIA's offers no adapter once it has been unloaded a few dozen times.
static FIRST_INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();

/// The backends that `WGPU_BACKEND` allows, or all if it is empty.
///
/// wgpu only logs a name that it does not know, so a misspelt one would look like a machine with no driver.
#[doc(hidden)]
pub fn chosen_backends() -> Result<wgpu::Backends, OpenError> {
    let list = std::env::var_os("WGPU_BACKEND").unwrap_or_default();
    let mut chosen = wgpu::Backends::empty();
    for name in list.to_string_lossy().split(',').map(str::trim).filter(|name| !name.is_empty()) {
        let backend = wgpu::Backends::from_comma_list(name);
        if backend.is_empty() {
            return Err(OpenError::UnknownBackend(name.into()));
        }
        chosen |= backend;
    }
    Ok(if chosen.is_empty() { wgpu::Backends::all() } else { chosen })
}

/// The adapters that both `WGPU_BACKEND` and `WGPU_ADAPTER_NAME` allow, best first.
///
/// A name that matches none is an error, even on a machine that has no adapter.
#[doc(hidden)]
pub fn chosen_adapters() -> Result<Vec<wgpu::Adapter>, OpenError> {
    chosen_backends()?;
    let mut adapters = adapters();
    let found = Vec::from_iter(adapters.iter().map(|adapter| adapter.get_info().name));
    // wgpu's own helper for this variable panics when nothing matches.
    let wanted = std::env::var_os("WGPU_ADAPTER_NAME").unwrap_or_default().to_string_lossy().into_owned();
    adapters.retain(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted.to_lowercase()));
    if adapters.is_empty() && !wanted.is_empty() {
        return Err(OpenError::NoSuchAdapter { wanted, found });
    }
    Ok(adapters)
}

/// The adapters of the backends that `WGPU_BACKEND` allows, best first.
pub fn adapters() -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // A debug build would otherwise load the validation layers wherever they happen to be installed.
    descriptor.flags = wgpu::InstanceFlags::empty();
    descriptor = descriptor.with_env();
    descriptor.backends = chosen_backends().unwrap_or(descriptor.backends);
    let instance = wgpu::Instance::new(descriptor);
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
        let adapters = chosen_adapters()?;
        let mut attempts = adapters.iter().map(Self::on_adapter);
        let best = attempts.next().ok_or(OpenError::NoAdapter)?;
        best.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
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
