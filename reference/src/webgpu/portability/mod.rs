//! Finds results that WebGPU leaves open. Each finding is something that happened in this run, and reached an output.
//!
//! | Kind | Found by |
//! |---|---|
//! | `domain`, `overflow`, `out-of-bounds`, `derivative`, `race`, `uninitialized` | Tracking taints through each wave, in `shader/tracker.rs` |
//! | `invariance`, `discarded`, `uninitialized` | A note beside each sample, of what last wrote it |
//! | `unstable` | Running the pass on two other devices, in `witness.rs` |

mod finding_log;
mod invariance;
mod render;
mod witness;

use std::sync::atomic::Ordering::Relaxed;

use wgpu_types::TextureAspect;

pub(crate) use self::finding_log::FindingLog;
pub(crate) use self::invariance::{DepthNote, NotePlace};
pub(crate) use self::render::{ColorWrite, DepthTest, can_find_in_tests, can_find_in_writes};
use self::witness::Witnesses;
use crate::webgpu::command::{Command, Output, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::finding::Finding;
use crate::webgpu::resource::buffer::store;
use crate::webgpu::resource::{TextureView, Undefined};
use crate::webgpu::shader::Wave;

impl Context<'_> {
    pub(crate) fn wave(self) -> Wave {
        let mut wave = Wave::new(self.max_steps);
        wave.tracker = self.finding_log.map(FindingLog::tracker);
        wave
    }
}

/// Notes that all of an output is undefined for this cause, or else that it is defined.
fn set_notes(output: &Output, cause: Option<Undefined>) {
    for word in output.notes() {
        store(word, cause.map_or(0, Undefined::note));
    }
    if let Some(grid) = output.grid() {
        let is_whole = output.rows().iter().map(|row| row.len()).sum::<usize>() == grid.words().len();
        if cause.is_some() || is_whole {
            grid.may_be_undefined.store(cause.is_some(), Relaxed);
        }
    }
}

impl TextureView {
    /// Returns a finding if its picture would show texels that nothing has written since `LoadOp::DontCare`.
    pub fn uninitialized_texels(&self) -> Option<Finding> {
        let finding_log = FindingLog::default();
        for part in TextureBox::first_layer_of(self).aspects() {
            if part.grid()?.may_be_undefined.load(Relaxed) {
                let unwritten =
                    part.notes().filter(|note| note.load(Relaxed) == Undefined::Uninitialized.note());
                finding_log.add_reads(unwritten, &format!("a picture shows {}", part.name()));
            }
        }
        let finding = finding_log.into_findings().ok()?.pop()?;
        Some(Finding { pass: "picture".into(), ..finding })
    }
}

impl Executor {
    pub(crate) fn run_checked(&mut self, command: &Command) -> Result<Vec<Finding>, ExecutionError> {
        let finding_log = FindingLog::default();
        if let Command::TextureToBuffer { from, .. } | Command::CopyTexture { from, .. } = command {
            for source in from.aspects() {
                finding_log.add_reads(source.notes(), &format!("a copy reads {}", source.name()));
            }
        }
        let Command::Pass { targets, .. } = command else {
            self.execute(command, None);
            self.forget_notes(command);
            if let Command::CopyTexture { from, to } = command {
                witness::copy_tested(from, to);
            }
            return finding_log.into_findings();
        };
        let attachments = targets.as_ref().map_or(Vec::new(), |targets| targets.outputs());
        for (output, treatment) in &attachments {
            let Some(grid) = output.grid() else { continue };
            let is_depth = matches!(output, Output::Texels(part) if part.aspect == TextureAspect::DepthOnly);
            self.has_left_notes = true;
            if is_depth {
                grid.start_triangle_notes()?;
            }
            if is_depth || treatment.discards || treatment.dont_care {
                grid.start_notes()?;
            }
            if treatment.clears {
                set_notes(output, None);
            } else if treatment.dont_care {
                set_notes(output, Some(Undefined::Uninitialized));
            }
        }
        let witnesses = Witnesses::run(self, command);
        self.execute(command, Some(&finding_log));
        for (output, _) in attachments.iter().filter(|(_, treatment)| treatment.discards) {
            set_notes(output, Some(Undefined::Discarded));
        }
        let mut findings = finding_log.into_findings()?;
        findings.extend(witnesses?.finding()?);
        findings.retain(|finding| !finding.is_allowed_by_comment());
        Ok(findings)
    }

    /// For a command whose writes were not followed.
    pub(crate) fn forget_notes(&self, command: &Command) {
        if self.has_left_notes {
            for output in command.outputs() {
                set_notes(&output, None);
                witness::forget_tested(&output);
            }
        }
    }
}
