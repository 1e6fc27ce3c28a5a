//! Finds results that WebGPU leaves open. Each finding is something that happened in this run, and reached an output.
//!
//! | Kind | Found by |
//! |---|---|
//! | `domain`, `overflow`, `out-of-bounds`, `derivative`, `race` | Watching each wave, in `program/wgsl/watch.rs` |
//! | `invariance`, `discarded` | A note beside each sample, of what last wrote it |
//! | `unstable` | Running the pass on two other devices, in `witness.rs` |

mod render;
mod sightings;
mod witness;
mod wording;

use std::sync::atomic::Ordering::Relaxed;

pub(super) use self::render::{ColorWrite, can_find_in_tests, can_find_in_writes, depth_note};
pub(super) use self::sightings::Sightings;
use self::witness::Witnesses;
use super::{Executor, Setting};
use crate::buffer::{load, store};
use crate::commands::webgpu::{Command, DISCARDED, Output};
use crate::finding::Finding;
use crate::obstacle::Obstacle;
use crate::program::wgsl::Wave;

impl Setting<'_> {
    pub(super) fn wave(self) -> Wave {
        let mut wave = Wave::default();
        wave.watch = self.sightings.map(Sightings::watch);
        wave
    }
}

fn set_notes(output: &Output, note: u32) {
    output.notes().for_each(|word| store(word, note));
    if let Some(grid) = output.grid() {
        let is_whole = output.rows().iter().map(|row| row.len()).sum::<usize>() == grid.words().len();
        if note == DISCARDED || is_whole {
            grid.may_hold_discards.store(note == DISCARDED, Relaxed);
        }
    }
}

impl Executor {
    pub(super) fn run_checked(&mut self, command: &Command) -> Result<Vec<Finding>, Obstacle> {
        let sightings = Sightings::default();
        if let Command::TextureToBuffer { from, .. } | Command::CopyTexture { from, .. } = command {
            for source in from.aspects() {
                let count = source.notes().filter(|note| load(note) == DISCARDED).count() as u64;
                sightings.add_copy(count, || wording::discarded(&format!("a copy reads {}", source.name())));
            }
        }
        let Command::Pass { targets, .. } = command else {
            self.execute(command, None);
            self.forget_notes(command);
            return sightings.into_findings();
        };
        let attachments = targets.as_ref().map_or(Vec::new(), |targets| targets.outputs());
        for (output, treatment) in &attachments {
            let is_depth =
                matches!(output, Output::Texels(part) if part.aspect == wgpu_types::TextureAspect::DepthOnly);
            if let Some(grid) = output.grid().filter(|_| is_depth || treatment.discards) {
                grid.start_notes()?;
                self.has_left_notes = true;
            }
            if treatment.clears {
                set_notes(output, 0);
            }
        }
        let witnesses = Witnesses::run(self, command);
        self.execute(command, Some(&sightings));
        attachments
            .iter()
            .filter(|(_, treatment)| treatment.discards)
            .for_each(|(output, _)| set_notes(output, DISCARDED));
        let mut findings = sightings.into_findings()?;
        findings.extend(witnesses?.finding()?);
        findings.retain(|finding| !finding.is_allowed_by_comment());
        Ok(findings)
    }

    /// For a command whose writes were not followed.
    pub(super) fn forget_notes(&self, command: &Command) {
        if self.has_left_notes {
            command.outputs().iter().for_each(|output| set_notes(output, 0));
        }
    }
}
