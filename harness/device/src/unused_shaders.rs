//! The `uniformity` findings of shader modules that no checked pass uses. A browser refuses those too.
//!
//! A finding should name its pass, by which a test may allow it. So a module waits here until a report is made.

use std::sync::{Arc, Mutex};

use viewproof_base::lock;
use viewproof_reference::private::shader::Module;

use crate::Finding;

/// It stands where a finding has the label of its pass.
const LABEL: &str = "create_shader_module";

#[derive(Debug, Default)]
pub(crate) struct UnusedShaders(Mutex<Vec<Arc<Module>>>);

impl UnusedShaders {
    pub fn add(&self, module: &Arc<Module>) {
        if !module.uniformity_findings().is_empty() {
            let mut modules = lock(&self.0);
            modules.retain(|earlier| !earlier.is_checked_in_a_pass());
            modules.push(module.clone());
        }
    }

    pub fn take_findings(&self) -> Vec<Finding> {
        let modules = std::mem::take(&mut *lock(&self.0));
        let unused = modules.iter().filter(|module| !module.is_checked_in_a_pass());
        let mut findings = Vec::from_iter(unused.flat_map(|module| module.uniformity_findings()).cloned());
        for finding in &mut findings {
            finding.pass = LABEL.into();
        }
        findings
    }
}
