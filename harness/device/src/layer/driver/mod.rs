//! Gives the reference's commands to a real wgpu device, and reads back what they wrote.
//!
//! Its objects are made when a command first names them, from the descriptors that the reference's own have kept.

mod encode;
mod objects;
mod pipelines;
mod readback;

use std::sync::{Arc, Mutex, OnceLock};

use viewproof_base::lock;
use viewproof_reference::verdict::{Api, Profile};

use self::objects::Objects;
pub(super) use self::pipelines::Original;
use super::engine::command::{Command, Output};
use super::{engine, wgpu};
use crate::capture::Validator;
use crate::judging::{self, Driver, Judging};
use crate::machine::Machine;

pub(super) type Wrapper = Box<dyn Fn(Box<dyn Driver>) -> Box<dyn Driver> + Send + Sync>;

/// An adapter that is judged.
pub(super) struct Judged {
    pub adapter: wgpu::Adapter,
    /// Narrowed by probes on its first device.
    pub profile: OnceLock<Profile>,
    wrap: Wrapper,
}

impl std::fmt::Debug for Judged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.adapter.fmt(f)
    }
}

/// An adapter's row of the table of profiles.
pub fn profile_for(adapter: &wgpu::AdapterInfo) -> Profile {
    let api = match adapter.backend {
        wgpu::Backend::Vulkan => Some(Api::Vulkan),
        wgpu::Backend::Metal => Some(Api::Metal),
        wgpu::Backend::Dx12 => Some(Api::Direct3d),
        wgpu::Backend::Gl => Some(Api::OpenGl),
        _ => None,
    };
    Profile::for_driver(&adapter.name, adapter.vendor, api, &adapter.driver_info)
}

since_31! {
    /// Runs the probes on a device of its own, and returns the figures that they find.
    pub fn measure_precision(adapter: &wgpu::Adapter) -> Result<engine::precision::Measured, String> {
        let mut driver =
            RealDevice::open(adapter, &Default::default()).map_err(|error| error.to_string())?;
        let mut profile = profile_for(&adapter.get_info());
        for probe in engine::verdict::Probe::all() {
            judging::run_probe(&mut driver, &probe, &mut profile)?;
        }
        profile.measured().ok_or_else(|| "there is no memory for the probes".into())
    }
}

impl Judged {
    pub fn new(adapter: wgpu::Adapter, wrap: Wrapper) -> Self {
        Self { adapter, profile: OnceLock::new(), wrap }
    }

    pub fn open(
        &self,
        machine: &Machine,
        asked: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<Judging, wgpu::RequestDeviceError> {
        let mut driver = RealDevice::open(&self.adapter, asked)?;
        let profile = self
            .profile
            .get_or_init(|| judging::probed(machine, &mut driver, profile_for(&self.adapter.get_info())));
        Ok(Judging::new((self.wrap)(Box::new(driver)), profile.clone()))
    }
}

pub(super) struct RealDevice {
    objects: Objects,
    /// The first since it was last taken.
    error: Arc<Mutex<Option<String>>>,
}

impl RealDevice {
    /// Opens the device that a program has `asked` for, with the higher limits that reading its results back may take.
    pub fn open(
        adapter: &wgpu::Adapter,
        asked: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<Self, wgpu::RequestDeviceError> {
        // The twin holds the program to its own limits, but for this one, which wgpu checks as an indirect dispatch runs.
        let max_compute_workgroups_per_dimension = asked.required_limits.max_compute_workgroups_per_dimension;
        let required_limits = wgpu::Limits { max_compute_workgroups_per_dimension, ..adapter.limits() }
            .or_worse_values_from(&adapter.limits());
        let descriptor = wgpu::DeviceDescriptor { required_limits, ..asked.clone() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        let error = Arc::<Mutex<Option<String>>>::default();
        let on_error = error.clone();
        let on_loss = error.clone();
        device
            .on_uncaptured_error(Arc::new(move |error| _ = lock(&on_error).get_or_insert(error.to_string())));
        device.set_device_lost_callback(move |_, cause| {
            *lock(&on_loss) = Some(format!("its device was lost: {cause}"))
        });
        Ok(Self {
            objects: Objects::new(device, queue, adapter.get_info().backend == wgpu::Backend::Gl),
            error,
        })
    }

    /// wgpu's own error says more than what follows from it.
    fn unless_refused<T>(&self, outcome: Result<T, String>) -> Result<T, String> {
        lock(&self.error).take().map_or(outcome, Err)
    }
}

impl Driver for RealDevice {
    fn run(&mut self, command: &Command) -> Result<(), String> {
        let outcome = self.objects.run(command);
        self.unless_refused(outcome)
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        let outcome = self.objects.read(output);
        self.unless_refused(outcome)
    }
}

/// On wgpu's `noop` backend it only validates.
impl Validator for RealDevice {
    fn texture(&mut self, shape: &engine::resource::TextureShape) -> Result<(), String> {
        self.objects.new_texture(shape);
        self.unless_refused(Ok(()))
    }

    fn view(
        &mut self,
        texture: &Arc<engine::resource::Texture>,
        shape: engine::resource::ViewShape,
    ) -> Result<(), String> {
        self.objects.new_view(texture, shape);
        self.unless_refused(Ok(()))
    }

    fn command(&mut self, command: &Command) -> Result<(), String> {
        Driver::run(self, command)
    }
}
