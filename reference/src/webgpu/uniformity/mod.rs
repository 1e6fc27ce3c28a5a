//! WGSL's uniformity analysis, on naga's IR. A browser refuses a module that fails it, and naga does not run it.
//!
//! | Step | In |
//! |---|---|
//! | Functions are taken in turn, and each leaves a summary for its callers | `analysis.rs` |
//! | A function becomes a graph | `walk.rs` for control flow, `memory.rs` for pointers and calls, `operations.rs` for the rest |
//! | A path from a non-uniform value to a requirement is a violation | `graph.rs` |
//! | The path is put into words | `wording.rs` |

mod analysis;
mod graph;
mod memory;
mod operations;
mod walk;
mod wording;

use std::sync::Arc;

use crate::webgpu::command::{Command, PassCommand};
use crate::webgpu::finding::Finding;
use crate::webgpu::shader::Module;

/// Analyses a module, whose IR this is. A comment may allow a finding on its line.
pub(super) fn findings(module: &Module, ir: &naga::Module) -> Vec<Finding> {
    let violations = analysis::violations(ir, &module.text);
    let findings = violations.iter().map(|violation| wording::finding(module, violation));
    findings.filter(|finding| !finding.is_allowed_by_comment()).collect()
}

impl Command {
    /// Returns the `uniformity` findings of the modules whose pipelines a pass sets. A browser refuses a module whole,
    /// so it does not matter which of its functions run.
    pub(super) fn uniformity_findings(&self) -> Vec<Finding> {
        let Self::Pass { commands, .. } = self else { return Vec::new() };
        let mut modules = Vec::new();
        for command in commands {
            let shaders = match command {
                PassCommand::SetRenderPipeline(Ok(pipeline)) => {
                    [Some(&pipeline.vertex), pipeline.fragment.as_ref()]
                }
                PassCommand::SetComputePipeline(Ok(pipeline)) => [Some(&pipeline.shader), None],
                _ => continue,
            };
            for module in shaders.into_iter().flatten().map(|shader| &shader.entry_point.module) {
                let is_new = !modules.iter().any(|&known| Arc::ptr_eq(known, module));
                if is_new && !module.uniformity_findings().is_empty() {
                    modules.push(module);
                }
            }
        }
        modules.into_iter().flat_map(|module| module.take_up_uniformity_findings()).cloned().collect()
    }
}
