//! What the kit's devices share: numbered resources, and calls that fail on demand.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use viewproof_core::Fault;

use crate::broken::{Broken, Checked, check};
use crate::log::Log;
use crate::rules;

/// A kind of device call. Each device has some of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Call {
    #[default]
    Allocation,
    Write,
    Copy,
    Fence,
    Poll,
    Release,
}

pub(super) struct SimulatedResources<T> {
    pub live: BTreeMap<u64, T>,
    made: u64,
    /// The next of each kind fails.
    pub refusals: Vec<Call>,
    /// How many calls have failed.
    pub faults: u64,
    pub log: Rc<Log>,
}

impl<T> SimulatedResources<T> {
    pub fn new(log: &Rc<Log>) -> Self {
        Self { live: BTreeMap::new(), made: 0, refusals: Vec::new(), faults: 0, log: log.clone() }
    }

    pub fn attempt(&mut self, call: Call) -> Result<(), Fault> {
        self.log.digest_numbers([call as u64]);
        let Some(index) = self.refusals.iter().position(|due| *due == call) else { return Ok(()) };
        self.refusals.remove(index);
        self.faults += 1;
        Err(Fault::new(format_args!("the simulator failed one {call:?}")))
    }

    pub fn create(&mut self, call: Call, resource: T) -> Result<u64, Fault> {
        self.attempt(call)?;
        self.made += 1;
        self.live.insert(self.made, resource);
        Ok(self.made)
    }

    /// Breaks a rule, and fails the call that did.
    pub fn misuse(&self, rule: &'static str, message: impl std::fmt::Display) -> Fault {
        self.log.note(Err(Broken::new(rule, &message)));
        Fault::new(message)
    }

    pub fn get(&mut self, id: u64) -> Result<&mut T, Fault> {
        if !self.live.contains_key(&id) {
            return Err(
                self.misuse(rules::HANDLES_ARE_LIVE, format_args!("resource {id} is used after its release"))
            );
        }
        Ok(self.live.get_mut(&id).expect("it is live"))
    }

    /// The resource is gone even if the call fails.
    pub fn release(&mut self, id: u64) -> Result<(), Fault> {
        if self.live.remove(&id).is_none() {
            return Err(self
                .misuse(rules::EACH_RELEASE_IS_TRIED_ONCE, format_args!("resource {id} is released again")));
        }
        self.attempt(Call::Release)
    }

    pub fn check_empty(&self) -> Checked {
        check!(
            self.live.is_empty(),
            rules::NOTHING_LEAKS,
            "after close the device still holds {} resources",
            self.live.len()
        );
        Ok(())
    }
}
