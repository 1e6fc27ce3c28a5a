//! Chooses the adapter by its name, and describes it.

use std::error::Error;

use serde::Deserialize;
use serde_json::{Value, json};
use viewproof_device::TestGpu;

pub struct Adapter {
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    /// A driver has none.
    gpu: Option<TestGpu>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceDescriptor {
    required_features: Vec<String>,
    required_limits: wgpu::Limits,
}

#[derive(Default)]
pub struct Outcome {
    /// These include any work that the test device could not run.
    pub findings: Vec<String>,
    /// The first value of a judged driver's that is out of range.
    pub alarm: Option<String>,
}

impl Adapter {
    pub fn named(name: &str) -> Result<Self, Box<dyn Error>> {
        let gpu = match name.split_once(':') {
            None if name == "driver" => return Self::driver(),
            None if name == "judged" => TestGpu::judged(Self::driver()?.adapter),
            None if name == "reference" => TestGpu::reference(),
            Some(("witness", witness)) => TestGpu::witness(witness)?,
            Some(("conforming", seed)) => TestGpu::conforming(seed.parse()?),
            _ => {
                let names = "reference, witness:NAME, conforming:SEED, driver or judged";
                return Err(format!("{name} is not {names}").into());
            }
        };
        Ok(Self { instance: gpu.instance(), adapter: gpu.adapter(), gpu: Some(gpu) })
    }

    fn driver() -> Result<Self, Box<dyn Error>> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.backends = wgpu::Backends::PRIMARY;
        // WebGPU drops an indirect call whose arguments are out of range, which wgpu does only with this flag.
        descriptor.flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
        let instance = wgpu::Instance::new(descriptor);
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        Ok(Self { instance, adapter, gpu: None })
    }

    pub fn describe(&self) -> Value {
        let info = self.adapter.get_info();
        let features = self.adapter.features().iter().filter_map(|feature| feature.as_str());
        let language_features = self.instance.wgsl_language_features().iter_names().map(|(name, _)| name);
        json!({
            "description": format!("{} {}", info.name, info.driver_info).trim(),
            "subgroupMinSize": info.subgroup_min_size,
            "subgroupMaxSize": info.subgroup_max_size,
            "features": Vec::from_iter(features.filter(|name| !name.starts_with("wgpu-"))),
            "wgslLanguageFeatures": Vec::from_iter(language_features),
            "limits": self.adapter.limits(),
            "defaultLimits": wgpu::Limits::default(),
        })
    }

    pub fn request_device(
        &self,
        descriptor: DeviceDescriptor,
    ) -> Result<(wgpu::Device, wgpu::Queue), wgpu::RequestDeviceError> {
        let mut required_features = wgpu::Features::empty();
        for name in &descriptor.required_features {
            required_features |= name.parse().expect("JavaScript asks only for the adapter's features");
        }
        pollster::block_on(self.adapter.request_device(&wgpu::DeviceDescriptor {
            required_features,
            required_limits: descriptor.required_limits,
            ..Default::default()
        }))
    }

    /// Returns what a test device has found since the last call.
    pub fn take_outcome(&self) -> Outcome {
        let Some(gpu) = &self.gpu else { return Outcome::default() };
        // Nobody inspects a case afterwards, and its capture would keep its resources alive.
        gpu.restart_capture();
        let report = gpu.take_report();
        Outcome {
            findings: report.findings.iter().map(ToString::to_string).collect(),
            alarm: report.first_wrong.map(|pass| pass.to_string()),
        }
    }
}
