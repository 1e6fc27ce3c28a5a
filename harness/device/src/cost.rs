//! Exact counts of what a program asks of its device.

use std::collections::BTreeMap;
use std::fmt;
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
    pub holdings: Arc<Mutex<Holdings>>,
}

/// The buffers and textures that a program has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Holdings {
    bytes: u64,
    by_name: BTreeMap<ResourceName, Holding>,
}

#[cfg(feature = "contracts")]
impl Holdings {
    /// Returns each name under which it has more resources or more bytes than the other, with what each of the two has.
    pub fn excess_over(&self, other: &Self) -> impl Iterator<Item = (&ResourceName, [Holding; 2])> {
        self.by_name.iter().filter_map(|(name, &own)| {
            let other = other.by_name.get(name).copied().unwrap_or_default();
            (own.count > other.count || own.bytes > other.bytes).then_some((name, [own, other]))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ResourceName {
    /// "buffer" or "texture".
    pub kind: &'static str,
    pub label: String,
}

/// All resources of one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Holding {
    pub count: usize,
    pub bytes: u64,
}

/// A buffer or a texture, which counts until this is dropped.
#[derive(Debug)]
pub(crate) struct Allocation {
    name: ResourceName,
    bytes: u64,
    holdings: Arc<Mutex<Holdings>>,
}

impl Meter {
    pub fn allocate(&self, name: ResourceName, bytes: u64) -> Allocation {
        let cost = &mut *lock(&self.cost);
        let mut holdings = lock(&self.holdings);
        holdings.bytes += bytes;
        cost.peak_bytes = cost.peak_bytes.max(holdings.bytes);
        let holding = holdings.by_name.entry(name.clone()).or_default();
        holding.count += 1;
        holding.bytes += bytes;
        Allocation { name, bytes, holdings: self.holdings.clone() }
    }

    pub fn reset(&self) {
        let peak_bytes = lock(&self.holdings).bytes;
        *lock(&self.cost) = Cost { peak_bytes, ..Cost::default() };
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut holdings = lock(&self.holdings);
        holdings.bytes -= self.bytes;
        if let Some(holding) = holdings.by_name.get_mut(&self.name) {
            holding.count -= 1;
            holding.bytes -= self.bytes;
            if holding.count == 0 {
                holdings.by_name.remove(&self.name);
            }
        }
    }
}
