//! Runs a WebGPU queue's commands.
//!
//! A draw goes through `assembly`, `vertices`, `raster/`, `quads` and `fragments`, which `render` drives. `compute`
//! has dispatches, and `copies` the rest.

mod assembly;
mod attachments;
mod compute;
mod copies;
mod draw;
mod fragments;
mod quads;
mod render;
mod varyings;
mod vertices;

use fearless_simd::Level;
use wgpu_types::TexelCopyBufferLayout;

use super::Rasterizer;
use crate::commands::webgpu::{Command, PassCommand, PassState, TextureBox};
use crate::obstacle::Obstacle;
use crate::raster::Bins;

/// The most invocations of a vertex or compute shader in one call.
const MOST_INVOCATIONS: u64 = 1 << 28;

/// One queue. It runs work on the current rayon pool, and gives the same bytes on any.
pub struct Executor {
    /// None for the plain evaluator.
    level: Option<Level>,
    bins: Bins,
    /// Timestamps count vertices, fragments and compute invocations, so that they are the same in every run.
    clock: u64,
    obstacles: Vec<Obstacle>,
}

impl Executor {
    /// [`Rasterizer::SCALAR`] picks the plain evaluator.
    pub fn new(rasterizer: Rasterizer) -> Self {
        Self { level: rasterizer.level, bins: Bins::default(), clock: 0, obstacles: Vec::new() }
    }

    /// It gives what it could not run, each with its pass's label. What such a pass has written is unspecified.
    pub fn run<'a>(&mut self, commands: impl IntoIterator<Item = &'a Command>) -> Vec<(&'a str, Obstacle)> {
        let mut obstacles = Vec::new();
        for command in commands {
            self.clock += 1;
            match command {
                Command::Pass { label, targets, commands } => {
                    match targets {
                        Some(targets) => self.render(targets, commands),
                        None => self.compute(commands),
                    }
                    obstacles.extend(self.obstacles.drain(..).map(|obstacle| (label.as_str(), obstacle)));
                }
                Command::Timestamp(set, query) => set.set(*query, self.clock),
                _ => copies::run(command),
            }
        }
        obstacles
    }

    /// For `Queue::write_texture`.
    pub fn write_texture(bytes: &[u8], layout: TexelCopyBufferLayout, to: &TextureBox) {
        copies::write_texture(to, layout, |offset, row| row.copy_from_slice(&bytes[offset..][..row.len()]));
    }

    fn compute(&mut self, commands: &[PassCommand]) {
        PassState::default().walk(commands, &mut |state, command| {
            let counts = match command {
                PassCommand::Dispatch(counts) => *counts,
                PassCommand::DispatchIndirect { arguments, most_workgroups } => {
                    let counts = [0, 1, 2].map(|axis| arguments.word(axis));
                    if counts.iter().all(|count| count <= most_workgroups) { counts } else { [0; 3] }
                }
                PassCommand::Timestamp(set, query) => return set.set(*query, self.clock),
                _ => return,
            };
            let Some(shader) = state.compute_pipeline else { return };
            match shader
                .clone()
                .and_then(|shader| compute::dispatch(self.level, &state.bind(&shader), counts))
            {
                Ok(invocations) => self.clock += invocations,
                Err(obstacle) => self.obstacles.push(obstacle),
            }
        });
    }
}

fn within_budget(what: &str, factors: impl IntoIterator<Item = u32>) -> Result<u64, Obstacle> {
    match factors.into_iter().map(u128::from).fold(1, u128::saturating_mul) {
        count if count <= MOST_INVOCATIONS.into() => Ok(count as u64),
        count => Err(Obstacle::over_budget(format!(
            "{what} has {count} invocations, and the most is {MOST_INVOCATIONS}"
        ))),
    }
}
