//! Exact counts of what a program asks of its device.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use viewproof_base::lock;
use viewproof_reference::private::Counts;
use viewproof_reference::private::command::Command;

use crate::report::MAX_PASSES;

/// What a program's work has cost. The counts are the same on every machine, so a snapshot of them has no noise.
///
/// It prints as a table, which suits `insta::assert_snapshot!`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// The sum of [`PassCost::draws`] over all passes, as for the next six.
    pub draws: u64,
    /// See [`PassCost::dispatches`].
    pub dispatches: u64,
    /// See [`PassCost::primitives`].
    pub primitives: u64,
    /// See [`PassCost::fragments`].
    pub fragments: u64,
    /// See [`PassCost::overdraw`].
    pub overdraw: u64,
    /// See [`PassCost::shader_steps`].
    pub shader_steps: u64,
    /// See [`PassCost::texture_reads`].
    pub texture_reads: u64,
    /// By the queue's writes, and through mapped ranges that were written.
    pub bytes_uploaded: u64,
    /// By an encoder's copies, without the padding between rows.
    pub bytes_copied: u64,
    /// In the ranges that were mapped for reading.
    pub bytes_read_back: u64,
    /// Polls that wait.
    pub blocking_waits: u64,
    /// Calls of `submit`.
    pub submissions: u64,
    /// Render and compute pipelines.
    pub pipelines_created: u64,
    /// Valid ones.
    pub buffers_created: u64,
    /// Valid ones.
    pub textures_created: u64,
    /// The most that buffers and textures have held at once, while the program had them, a view or a bind group of them.
    pub peak_bytes: u64,
    /// The latest 1,000, in order.
    pub passes: Vec<PassCost>,
}

/// What one render or compute pass has cost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PassCost {
    /// The program's own.
    pub label: String,
    /// Direct and indirect, and those in bundles.
    pub draws: u64,
    /// Direct and indirect.
    pub dispatches: u64,
    /// Points, lines and triangles of all instances, before culling.
    pub primitives: u64,
    /// Runs of a fragment shader, less helpers. Hidden fragments do not run, where the shader allows an early test.
    pub fragments: u64,
    /// Those of them at a pixel that the pass had already shaded.
    pub overdraw: u64,
    /// The statements and expressions of the source that all invocations have run.
    pub shader_steps: u64,
    /// Those that sample, gather or load from a texture.
    pub texture_reads: u64,
}

impl PassCost {
    pub(crate) fn new(label: &str, counts: Counts) -> Self {
        let Counts { draws, dispatches, primitives, fragments, overdraw, shader_steps, texture_reads } =
            counts;
        Self {
            label: label.into(),
            draws,
            dispatches,
            primitives,
            fragments,
            overdraw,
            shader_steps,
            texture_reads,
        }
    }
}

impl Cost {
    pub(crate) fn add(&mut self, command: &Command, counts: Counts) {
        match command {
            Command::CopyBuffer { from, .. } => self.bytes_copied += from.bytes.len() as u64,
            Command::BufferToTexture { to: texels, .. }
            | Command::TextureToBuffer { from: texels, .. }
            | Command::CopyTexture { from: texels, .. } => self.bytes_copied += texels.bytes(),
            Command::WriteTexture { to, .. } => self.bytes_uploaded += to.bytes(),
            Command::Pass { label, .. } => {
                self.draws += counts.draws;
                self.dispatches += counts.dispatches;
                self.primitives += counts.primitives;
                self.fragments += counts.fragments;
                self.overdraw += counts.overdraw;
                self.shader_steps += counts.shader_steps;
                self.texture_reads += counts.texture_reads;
                if self.passes.len() == MAX_PASSES {
                    self.passes.remove(0);
                }
                self.passes.push(PassCost::new(label, counts));
            }
            _ => {}
        }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = [
            ("bytes uploaded", self.bytes_uploaded),
            ("bytes copied", self.bytes_copied),
            ("bytes read back", self.bytes_read_back),
            ("blocking waits", self.blocking_waits),
            ("submissions", self.submissions),
            ("pipelines created", self.pipelines_created),
            ("buffers created", self.buffers_created),
            ("textures created", self.textures_created),
            ("peak bytes", self.peak_bytes),
        ];
        totals.iter().try_for_each(|(name, count)| writeln!(f, "{name:18}{count:>12}"))?;
        if self.passes.is_empty() {
            return Ok(());
        }
        // The label comes last, so that a long one moves no other line.
        let mut row = |cells: [&dyn fmt::Display; 7], label: &str| {
            writeln!(f)?;
            cells
                .iter()
                .zip([6, 10, 10, 10, 10, 13, 13])
                .try_for_each(|(cell, width)| write!(f, "{cell:>width$}  "))?;
            f.write_str(label)
        };
        row(
            [
                &"draws",
                &"dispatches",
                &"primitives",
                &"fragments",
                &"overdraw",
                &"shader steps",
                &"texture reads",
            ],
            "pass",
        )?;
        for PassCost {
            label,
            draws,
            dispatches,
            primitives,
            fragments,
            overdraw,
            shader_steps,
            texture_reads,
        } in &self.passes
        {
            row(
                [draws, dispatches, primitives, fragments, overdraw, shader_steps, texture_reads],
                &format!("{label:?}"),
            )?;
        }
        let Self { draws, dispatches, primitives, fragments, overdraw, shader_steps, texture_reads, .. } =
            self;
        row([draws, dispatches, primitives, fragments, overdraw, shader_steps, texture_reads], "all")
    }
}

/// One `TestGpu`'s costs so far.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub cost: Mutex<Cost>,
    held_bytes: Arc<AtomicU64>,
}

/// A buffer's or a texture's bytes, which count until this is dropped.
#[derive(Debug)]
pub(crate) struct Allocation {
    bytes: u64,
    held_bytes: Arc<AtomicU64>,
}

impl Meter {
    pub fn allocate(&self, bytes: u64) -> Allocation {
        let cost = &mut *lock(&self.cost);
        let held = self.held_bytes.fetch_add(bytes, Relaxed) + bytes;
        cost.peak_bytes = cost.peak_bytes.max(held);
        Allocation { bytes, held_bytes: self.held_bytes.clone() }
    }

    pub fn reset(&self) {
        *lock(&self.cost) = Cost { peak_bytes: self.held_bytes.load(Relaxed), ..Cost::default() };
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.held_bytes.fetch_sub(self.bytes, Relaxed);
    }
}
