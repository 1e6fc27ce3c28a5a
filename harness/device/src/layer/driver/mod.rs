//! Gives the reference's commands to a real wgpu device, and reads back what they wrote.
//!
//! Its objects are made when a command first names them, from the descriptors that the reference's own have kept.

mod encode;
mod objects;
mod pipelines;
mod readback;

use std::sync::{Arc, Mutex, OnceLock};

use viewproof_base::lock;

use self::objects::Objects;
pub(super) use self::pipelines::Original;
use super::engine::command::{Command, Output};
use super::format_features::sample_counts;
use super::{convert, engine, wgpu};
use crate::capture::Validator;
use crate::judging::{Card, Driver, Identity, Judging, run_probe};
use crate::machine::Machine;

pub(super) type Wrapper = Box<dyn Fn(Box<dyn Driver>) -> Box<dyn Driver> + Send + Sync>;

/// An adapter that is judged.
pub(super) struct Judged {
    pub adapter: wgpu::Adapter,
    /// It is probed on its first device.
    pub card: OnceLock<Arc<Card>>,
    wrap: Wrapper,
}

impl std::fmt::Debug for Judged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.adapter.fmt(f)
    }
}

fn identity_of(adapter: &wgpu::AdapterInfo) -> Identity {
    let wgpu::AdapterInfo { name, vendor, backend, driver_info, .. } = adapter.clone();
    Identity { name, vendor, backend: convert(backend), driver_info }
}

since_31! {
    /// An adapter's row of the table of profiles.
    pub fn profile_for(adapter: &wgpu::AdapterInfo) -> viewproof_reference::verdict::Profile {
        identity_of(adapter).profile()
    }

    /// Runs the probes on a device of its own, and returns the figures that they find.
    pub fn measure_precision(adapter: &wgpu::Adapter) -> Result<engine::precision::Measured, String> {
        let mut driver =
            RealDevice::open(adapter, &Default::default()).map_err(|error| error.to_string())?;
        let mut profile = profile_for(&adapter.get_info());
        for probe in engine::verdict::Probe::all() {
            (probe.record)(&mut profile, &run_probe(&mut driver, &probe)?);
        }
        profile.measured().ok_or_else(|| "there is no memory for the probes".into())
    }
}

impl Judged {
    pub fn new(adapter: wgpu::Adapter, wrap: Wrapper) -> Self {
        Self { adapter, card: OnceLock::new(), wrap }
    }

    pub fn open(
        &self,
        machine: &Arc<Machine>,
        asked: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<Judging, wgpu::RequestDeviceError> {
        let mut driver = RealDevice::open(&self.adapter, asked)?;
        let card = self.card.get_or_init(|| {
            let identity = identity_of(&self.adapter.get_info());
            Arc::new(Card::probed(machine, identity, |probe| run_probe(&mut driver, probe).ok()))
        });
        machine.window.lock().card = Some(card.clone());
        Ok(Judging::new(machine.clone(), (self.wrap)(Box::new(driver)), card.profile.clone()))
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

    since_31! {
        /// Opens a twin's device with all that it has, to validate a capture.
        pub fn validating(twin: &wgpu::Adapter) -> Result<Self, wgpu::RequestDeviceError> {
            let required_features = twin.features() - super::format_features::FEATURE;
            let asked = wgpu::DeviceDescriptor {
                required_features,
                required_limits: twin.limits(),
                ..Default::default()
            };
            let mut this = Self::open(twin, &asked)?;
            this.objects.stand_ins = super::format_features::FormatFeatures::Added(None);
            Ok(this)
        }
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
        Driver::run(self, command)?;
        sample_counts::check_command(command).map_err(|mismatch| mismatch.to_string())
    }
}
