//! All that decides what an adapter is held to: what it says of itself, and its answers to the probes.

use serde::{Deserialize, Serialize};
use viewproof_base::lock;
use viewproof_reference::private::verdict::{PassVerdict, Probe};
use viewproof_reference::verdict::{Api, Profile};
use wgpu_types::Backend;

use super::Driver;
use crate::machine::Machine;

/// Part of wgpu's `AdapterInfo`. Captures store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub name: String,
    pub vendor: u32,
    pub backend: Backend,
    pub driver_info: String,
}

impl Identity {
    /// Its row of the table of profiles.
    pub fn profile(&self) -> Profile {
        let api = match self.backend {
            Backend::Vulkan => Some(Api::Vulkan),
            Backend::Metal => Some(Api::Metal),
            Backend::Dx12 => Some(Api::Direct3d),
            Backend::Gl => Some(Api::OpenGl),
            _ => None,
        };
        Profile::for_driver(&self.name, self.vendor, api, &self.driver_info)
    }
}

pub(crate) struct Card {
    pub identity: Identity,
    /// The words of each probe that has run, by its id.
    pub probes: Vec<(u64, Vec<u32>)>,
    pub profile: Profile,
}

impl Card {
    /// Narrows the adapter's profile by what `answer` gives for each probe.
    ///
    /// A probe with no answer leaves its freedom whole, and one that finds what no device may do is reported as a wrong pass.
    pub fn probed(
        machine: &Machine,
        identity: Identity,
        mut answer: impl FnMut(&Probe) -> Option<Vec<u32>>,
    ) -> Self {
        let mut profile = identity.profile();
        let mut probes = Vec::new();
        for probe in Probe::all() {
            if let Some(words) = answer(&probe) {
                (probe.record)(&mut profile, &words);
                probes.push((probe.id, words));
            }
        }
        if let failure @ Some(_) = profile.failed_probe() {
            let verdict = PassVerdict { written: 1, wrong: 1, failure, ..PassVerdict::default() };
            lock(&machine.report).add_pass("probe of filter weights", false, verdict);
        }
        Self { identity, probes, profile }
    }
}

/// Returns the words that a probe draws.
pub(crate) fn run_probe(driver: &mut dyn Driver, probe: &Probe) -> Result<Vec<u32>, String> {
    for command in &probe.commands {
        driver.run(command)?;
    }
    driver.read(&probe.output)?.ok_or_else(|| "a probe's picture cannot be read back".into())
}
