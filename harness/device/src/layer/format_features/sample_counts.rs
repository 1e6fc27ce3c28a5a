//! The sample counts 2 and 8, for each format that has 4.
//!
//! A twin is told of 4 samples in place of those. It then cannot see that two counts differ, so that is checked here.

use super::super::engine::command::{Command, PassCommand, RenderTargets};
use super::super::wgpu;
use super::FormatFeatures;

impl FormatFeatures {
    /// Returns the count that a twin is told of. It is valid just where the true one is.
    pub fn sample_count_for_twin(
        &self,
        count: u32,
        formats: impl IntoIterator<Item = wgpu::TextureFormat>,
    ) -> u32 {
        let is_offered = |format| self.offers(format, |flags| flags.sample_count_supported(count));
        let is_added = matches!(self, Self::Added(_)) && matches!(count, 2 | 8);
        if is_added && formats.into_iter().all(is_offered) { 4 } else { count }
    }
}

#[derive(Debug, thiserror::Error)]
pub(in super::super) enum SampleCountMismatch {
    #[error("Attachments have differing sample counts: one has {0}, and another has {1}")]
    Attachments(u32, u32),
    #[error(
        "Incompatible sample count: the attachments have {targets}, but the pipeline {label:?} has {pipeline}"
    )]
    Pipeline { label: String, targets: u32, pipeline: u32 },
    #[error("Incompatible sample count: the attachments have {targets}, but a render bundle has {bundle}")]
    Bundle { targets: u32, bundle: u32 },
    #[error("A render bundle is invalid, since one of its pipelines has another sample count")]
    InvalidBundle,
    #[error("Source sample count ({from}) and destination sample count ({to}) are not equal")]
    Copy { from: u32, to: u32 },
}

pub(in super::super) fn of_attachments(targets: &RenderTargets) -> impl Iterator<Item = u32> {
    let colors = targets.colors.iter().flatten().map(|color| &color.view);
    let views = colors.chain(targets.depth_stencil.iter().map(|depth| &depth.view));
    views.map(|view| view.texture.shape.sample_count)
}

/// The twin must have accepted the command.
pub(in super::super) fn check_command(command: &Command) -> Result<(), SampleCountMismatch> {
    match command {
        Command::CopyTexture { from, to } => {
            let from = from.texture.shape.sample_count;
            let to = to.texture.shape.sample_count;
            if from == to { Ok(()) } else { Err(SampleCountMismatch::Copy { from, to }) }
        }
        Command::Pass { targets: Some(targets), commands, .. } => {
            let mut counts = of_attachments(targets);
            let Some(first) = counts.next() else { return Ok(()) };
            match counts.find(|&count| count != first) {
                Some(other) => Err(SampleCountMismatch::Attachments(first, other)),
                None => check_pipelines(commands, first),
            }
        }
        _ => Ok(()),
    }
}

/// Holds the pipelines of a pass or a bundle to the count of its attachments.
pub(in super::super) fn check_pipelines(
    commands: &[PassCommand],
    targets: u32,
) -> Result<(), SampleCountMismatch> {
    commands.iter().try_for_each(|command| match command {
        PassCommand::SetRenderPipeline(Ok(pipeline)) if pipeline.multisample.count != targets => {
            let label = pipeline.label.clone();
            Err(SampleCountMismatch::Pipeline { label, targets, pipeline: pipeline.multisample.count })
        }
        _ => Ok(()),
    })
}
