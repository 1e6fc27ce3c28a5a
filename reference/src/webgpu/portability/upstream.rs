//! Keeps, beside each buffer and texture, the findings of the passes that its contents came from.

use std::sync::Arc;

use super::witness::written_by;
use crate::webgpu::command::Command;
use crate::webgpu::finding::Finding;

fn add(findings: &mut Vec<Arc<Finding>>, more: &[Arc<Finding>]) {
    for finding in more {
        if !findings.iter().any(|known| Arc::ptr_eq(known, finding) || known.repeats(finding)) {
            findings.push(finding.clone());
        }
    }
}

/// Returns those of all that a command may read.
pub(super) fn of_inputs(command: &Command) -> Vec<Arc<Finding>> {
    let mut findings = Vec::new();
    command.for_each_read(&mut |memory| add(&mut findings, &memory.witnessed().upstream));
    findings
}

/// Gives a command's outputs the findings of its inputs, and its own.
pub(super) fn pass_on<'a>(
    command: &Command,
    mut findings: Vec<Arc<Finding>>,
    own: impl Iterator<Item = &'a Finding>,
) {
    for finding in own {
        add(&mut findings, &[Arc::new(Finding { pass: command.label().into(), ..finding.clone() })]);
    }
    let overwritten = command.overwritten();
    for output in written_by(command) {
        let memory = output.memory();
        let mut witnessed = memory.witnessed();
        if !witnessed.upstream.is_empty()
            && memory.parts().iter().all(|part| overwritten.iter().any(|one| one.is(part)))
        {
            witnessed.upstream.clear();
        }
        add(&mut witnessed.upstream, &findings);
    }
}
