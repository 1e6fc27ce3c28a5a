//! Finds results that WebGPU leaves open. Each finding is something that happened in this run, and reached an output.
//!
//! | Kind | Found by |
//! |---|---|
//! | `domain`, `overflow`, `out-of-bounds`, `derivative`, `race`, `uninitialized` | Tracking taints through each wave, in `shader/tracker.rs` |
//! | `invariance`, `discarded`, `uninitialized` | A note beside each sample, of what last wrote it |
//! | `unstable`, `order` | Running the whole program on other devices, in `witness/` |

mod finding_log;
mod invariance;
mod render;
mod upstream;
mod witness;

use std::sync::atomic::Ordering::Relaxed;

use wgpu_types::TextureAspect;

pub(crate) use self::finding_log::FindingLog;
pub(crate) use self::invariance::{DepthNote, NotePlace};
pub(crate) use self::render::{ColorWrite, DepthTest, can_find_in_tests, can_find_in_writes};
pub use self::witness::UnreadImages;
pub(crate) use self::witness::{Journal, Witnessed, Witnesses};
use crate::webgpu::command::{Command, Output, TextureBox, Treatment};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::finding::Finding;
use crate::webgpu::resource::runs::fill_words;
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
    let Some(grid) = output.grid().filter(|grid| !grid.notes(grid.words()).is_empty()) else { return };
    let rows = output.rows();
    for row in &rows {
        fill_words(grid.notes(row), [cause.map_or(0, Undefined::note); 4]);
    }
    let is_whole = rows.iter().map(|row| row.len()).sum::<usize>() == grid.words().len();
    if cause.is_some() || is_whole {
        grid.may_be_undefined.store(cause.is_some(), Relaxed);
    }
}

impl TextureView {
    /// Returns a finding if its picture would show texels that nothing has written since `LoadOp::DontCare`.
    fn uninitialized_texels(&self) -> Option<Finding> {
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
    /// What the witnesses find is left with them, since it names the pass of its cause.
    pub(crate) fn run_checked(&mut self, command: &Command) -> Result<Vec<Finding>, ExecutionError> {
        self.has_checked = true;
        let upstream = if self.has_found { upstream::of_inputs(command) } else { Vec::new() };
        let mut finding_log = FindingLog::default();
        finding_log.has_spoiled_inputs = upstream.iter().any(|finding| finding.kind.spoils_floats());
        match command {
            Command::Pass { targets: Some(targets), .. } => {
                let attachments = targets.outputs();
                start_notes(&attachments)?;
                self.witnessed(command, &finding_log, |this| this.execute(command, Some(&finding_log)));
                for (output, _) in attachments.iter().filter(|(_, treatment)| treatment.discards) {
                    set_notes(output, Some(Undefined::Discarded));
                }
            }
            // Each of its dispatches is witnessed by itself.
            Command::Pass { targets: None, .. } => self.execute(command, Some(&finding_log)),
            _ => {
                if let Command::TextureToBuffer { from, .. } | Command::CopyTexture { from, .. } = command {
                    for source in from.aspects() {
                        finding_log.add_reads(source.notes(), &format!("a copy reads {}", source.name()));
                    }
                }
                self.witnessed(command, &finding_log, |this| this.execute(command, None));
                for output in command.outputs() {
                    set_notes(&output, None);
                }
            }
        }
        let mut findings = finding_log.into_findings()?;
        self.has_found |= !findings.is_empty() || !self.witnesses.findings.is_empty();
        if self.has_found {
            upstream::pass_on(command, upstream, findings.iter().chain(&self.witnesses.findings));
        }
        findings.retain(|finding| !finding.is_allowed_by_comment());
        Ok(findings)
    }

    /// For a command whose writes were not followed.
    pub(crate) fn forget_checks(&self, command: &Command) {
        if self.has_checked {
            for output in witness::written_by(command) {
                set_notes(&output, None);
                output.memory().witnessed().forget_replicas();
            }
        }
    }
}

/// Gives a render pass's attachments the notes that they start with.
fn start_notes(attachments: &[(Output, Treatment)]) -> Result<(), ExecutionError> {
    for (output, treatment) in attachments {
        let Some(grid) = output.grid() else { continue };
        let is_depth = matches!(output, Output::Texels(part) if part.aspect == TextureAspect::DepthOnly);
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
    Ok(())
}
