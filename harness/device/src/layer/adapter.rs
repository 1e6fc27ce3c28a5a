//! The instance, and its one adapter.

use std::future::ready;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use viewproof_base::lock;

use super::capabilities::Capabilities;
use super::context::Context;
use super::device::Device;
use super::driver::Judged;
use super::format_features::{self, FormatFeatures};
use super::queue::Queue;
use super::surface::Surface;
use super::wgpu::custom::*;
use super::{platforms, wgpu};
use crate::Platform;
use crate::machine::Machine;
use crate::simulation::FormatChange;

#[derive(Debug)]
pub(super) struct Instance(pub Adapter);

#[derive(Clone, Debug)]
pub(super) struct Adapter {
    twin_instance: wgpu::Instance,
    pub twin: wgpu::Adapter,
    pub machine: Arc<Machine>,
    pub capabilities: Arc<Capabilities>,
    /// Its name, unless another is judged.
    name: String,
    pub judged: Option<Arc<Judged>>,
    pub settings: Settings,
    devices: Arc<Mutex<Vec<Weak<Context>>>>,
}

/// What a test has chosen for its adapter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    /// It is reported in place of the adapter's own.
    pub backend: Option<wgpu::Backend>,
    pub instance_flags: wgpu::InstanceFlags,
    pub hidden_features: wgpu::Features,
}

fn request_twin(
    machine: &Machine,
    capabilities: &Capabilities,
    judged: Option<&Judged>,
    settings: Settings,
    added_features: wgpu::Features,
) -> Result<(wgpu::Instance, wgpu::Adapter), wgpu::RequestAdapterError> {
    let mut limits = capabilities.limits.clone();
    let mut features = capabilities.features;
    if let Some(Judged { adapter, .. }) = judged {
        limits = limits.or_worse_values_from(&adapter.limits());
        features &= adapter.features();
    }
    if machine.is_least {
        limits = wgpu::Limits::default().or_worse_values_from(&limits);
        features = wgpu::Features::empty();
    }
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::NOOP;
    descriptor.flags = settings.instance_flags;
    descriptor.backend_options.noop = wgpu::NoopBackendOptions {
        enable: true,
        limits: Some(limits),
        features: Some((features - settings.hidden_features) | added_features),
        device_type: Some(capabilities.device_type),
        subgroup_min_size: Some(*capabilities.subgroup_sizes.start()),
        subgroup_max_size: Some(*capabilities.subgroup_sizes.end()),
    };
    let instance = wgpu::Instance::new(descriptor);
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    Ok((instance, adapter))
}

impl Adapter {
    pub fn new(machine: Machine, name: String, judged: Option<Judged>, platform: Option<Platform>) -> Self {
        let settings = Settings {
            backend: None,
            instance_flags: wgpu::InstanceFlags::empty(),
            hidden_features: wgpu::Features::empty(),
        };
        let mut capabilities = platform.map_or_else(Capabilities::of_reference, platforms::capabilities_of);
        capabilities.change_formats(FormatChange::of(machine.preferred_format));
        if let Some(size) = machine.freedoms.subgroup_size() {
            capabilities.subgroup_sizes = size..=size;
        }
        let (twin_instance, twin) =
            request_twin(&machine, &capabilities, judged.as_ref(), settings, wgpu::Features::empty())
                .expect("the noop backend is on");
        Self {
            twin,
            twin_instance,
            machine: Arc::new(machine),
            capabilities: Arc::new(capabilities),
            name: platform.map_or(name.clone(), |platform| format!("{name}, as {platform}")),
            judged: judged.map(Arc::new),
            settings,
            devices: Arc::default(),
        }
    }

    fn twin_with(
        &self,
        settings: Settings,
        added_features: wgpu::Features,
    ) -> Result<(wgpu::Instance, wgpu::Adapter), wgpu::RequestAdapterError> {
        request_twin(&self.machine, &self.capabilities, self.judged.as_deref(), settings, added_features)
    }

    /// Returns another adapter on the same machine. It is an error if the instance's flags rule it out.
    pub fn with(&self, settings: Settings) -> Result<Self, wgpu::RequestAdapterError> {
        let (twin_instance, twin) = self.twin_with(settings, wgpu::Features::empty())?;
        Ok(Self { twin, twin_instance, settings, ..self.clone() })
    }

    fn open_twin(
        &self,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<(wgpu::Device, wgpu::Queue), wgpu::RequestDeviceError> {
        let opened = pollster::block_on(self.twin.request_device(descriptor))?;
        let implied = self.capabilities.implied_features;
        if implied.is_empty() {
            return Ok(opened);
        }
        // The adapter's own twin has judged the request. Only one that lists the implied features can open them.
        let (_, twin) =
            self.twin_with(self.settings, implied).expect("wgpu hides no adapter for its features");
        let required_features = descriptor.required_features | implied;
        pollster::block_on(
            twin.request_device(&wgpu::DeviceDescriptor { required_features, ..descriptor.clone() }),
        )
    }

    /// Finishes the judging of all that its devices have run.
    pub fn audit(&self) {
        if self.judged.is_some() {
            let devices = Vec::from_iter(lock(&self.devices).iter().filter_map(Weak::upgrade));
            for device in devices {
                device.exclusively(crate::machine::Runner::audit);
            }
        }
    }

    pub fn open(&self, descriptor: &wgpu::DeviceDescriptor<'_>) -> Result<Context, wgpu::RequestDeviceError> {
        let is_added = (descriptor.required_features & self.features()).contains(format_features::FEATURE);
        let format_features = if is_added {
            FormatFeatures::Added(self.judged.as_ref().map(|judged| judged.adapter.clone()))
        } else {
            FormatFeatures::Guaranteed
        };
        let required_features = descriptor.required_features - format_features.feature();
        let (device, queue) =
            self.open_twin(&wgpu::DeviceDescriptor { required_features, ..descriptor.clone() })?;
        let judging =
            self.judged.as_ref().map(|judged| judged.open(&self.machine, descriptor)).transpose()?;
        Ok(Context::new(self, device, queue, format_features, self.machine.runner(judging)))
    }
}

impl InstanceInterface for Instance {
    fn new(_: wgpu::InstanceDescriptor) -> Self {
        Self(super::TestGpu::reference().adapter.clone())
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

    fn poll_all_devices(&self, waits: bool) -> bool {
        let devices = Vec::from_iter(lock(&self.0.devices).iter().filter_map(Weak::upgrade));
        lock(&self.0.machine.meter.cost).blocking_waits += u64::from(waits);
        let polls =
            devices.iter().map(|device| device.poll(waits.then(|| device.last_submission.load(Relaxed))));
        polls.filter(|status| !status.as_ref().is_ok_and(wgpu::PollStatus::is_queue_empty)).count() == 0
    }

    fn wgsl_language_features(&self) -> wgpu::WgslLanguageFeatures {
        self.0.twin_instance.wgsl_language_features()
    }
}

impl AdapterInterface for Adapter {
    fn request_device(&self, descriptor: &wgpu::DeviceDescriptor<'_>) -> Pin<Box<dyn RequestDeviceFuture>> {
        let opened = self.open(descriptor).map(Arc::new).map(|context| {
            let mut devices = lock(&self.devices);
            devices.retain(|device| device.strong_count() > 0);
            devices.push(Arc::downgrade(&context));
            (DispatchDevice::custom(Device(context.clone())), DispatchQueue::custom(Queue::new(context)))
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
        let adapter = self.judged.as_ref().map_or(&self.twin, |judged| &judged.adapter);
        let mut downlevel = adapter.get_downlevel_capabilities();
        downlevel.flags &= self.capabilities.downlevel_flags;
        downlevel
    }

    fn get_info(&self) -> wgpu::AdapterInfo {
        let driver = "viewproof".into();
        let driver_info = env!("CARGO_PKG_VERSION").into();
        let backend = self.capabilities.backend;
        let own = wgpu::AdapterInfo {
            name: self.name.clone(),
            driver,
            driver_info,
            backend,
            ..self.twin.get_info()
        };
        let info = self.judged.as_ref().map_or(own, |judged| judged.adapter.get_info());
        wgpu::AdapterInfo { backend: self.settings.backend.unwrap_or(info.backend), ..info }
    }

    /// The twin's adapter has none, and its devices allow just what WebGPU guarantees, and what `format_features` adds.
    fn get_texture_format_features(&self, format: wgpu::TextureFormat) -> wgpu::TextureFormatFeatures {
        let mut features =
            format.guaranteed_format_features(self.features() | self.capabilities.implied_features);
        if self.features().contains(format_features::FEATURE) {
            features.flags = format_features::with_added(format, features.flags);
        }
        if !self.features().contains(format.required_features()) {
            features.allowed_usages = wgpu::TextureUsages::empty();
            features.flags = wgpu::TextureFormatFeatureFlags::empty();
        }
        if let Some(real) =
            self.judged.as_ref().map(|judged| judged.adapter.get_texture_format_features(format))
        {
            features.allowed_usages &= real.allowed_usages;
            features.flags &= real.flags;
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
