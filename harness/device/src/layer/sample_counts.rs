//! The sample counts that `TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES` adds: 2 and 8, for each format that has 4.
//!
//! wgpu's `noop` backend has no format features of its own, so a twin is never given that feature. It is told of 4 samples
//! in place of 2 or 8. It then cannot see that two counts differ, so that is checked here.

use super::engine::command::{Command, PassCommand};
use super::wgpu::{self, TextureFormatFeatureFlags as Flags};

pub(super) const FEATURE: wgpu::Features = wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;

/// Returns a format's flags on an adapter that has the feature.
pub(super) fn with_added(guaranteed: Flags) -> Flags {
    if guaranteed.contains(Flags::MULTISAMPLE_X4) {
        guaranteed | Flags::MULTISAMPLE_X2 | Flags::MULTISAMPLE_X8
    } else {
        guaranteed
    }
}

/// Returns the count that a twin is told of. It is valid just where the true one is.
pub(super) fn stand_in(count: u32) -> u32 {
    if matches!(count, 2 | 8) { 4 } else { count }
}

/// The counts that one device may use.
#[derive(Debug)]
pub(super) enum SampleCounts {
    Guaranteed,
    /// With the adapter that is judged, if there is one, since that may lack some.
    Added(Option<wgpu::Adapter>),
}

impl SampleCounts {
    pub fn feature(&self) -> wgpu::Features {
        match self {
            Self::Guaranteed => wgpu::Features::empty(),
            Self::Added(_) => FEATURE,
        }
    }

    /// A count that the device lacks for one of these formats goes to the twin as it is, which then gives wgpu's error.
    pub fn for_twin(&self, count: u32, mut formats: impl Iterator<Item = wgpu::TextureFormat>) -> u32 {
        let is_offered = match self {
            Self::Guaranteed => false,
            Self::Added(None) => true,
            Self::Added(Some(judged)) => formats
                .all(|format| judged.get_texture_format_features(format).flags.sample_count_supported(count)),
        };
        if is_offered { stand_in(count) } else { count }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SampleCountMismatch {
    #[error("Attachments have differing sample counts: one has {0}, and another has {1}")]
    Attachments(u32, u32),
    #[error(
        "Incompatible sample count: the attachments have {targets}, but the pipeline {label:?} has {pipeline}"
    )]
    Pipeline { label: String, targets: u32, pipeline: u32 },
    #[error("Source sample count ({from}) and destination sample count ({to}) are not equal")]
    Copy { from: u32, to: u32 },
}

/// The twin must have accepted the command.
pub(super) fn check_command(command: &Command) -> Result<(), SampleCountMismatch> {
    match command {
        Command::CopyTexture { from, to } => {
            let from = from.texture.shape.sample_count;
            let to = to.texture.shape.sample_count;
            if from == to { Ok(()) } else { Err(SampleCountMismatch::Copy { from, to }) }
        }
        Command::Pass { targets: Some(targets), commands, .. } => {
            let colors = targets.colors.iter().flatten().map(|color| &color.view);
            let views = colors.chain(targets.depth_stencil.iter().map(|depth| &depth.view));
            let mut counts = views.map(|view| view.texture.shape.sample_count);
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
pub(super) fn check_pipelines(commands: &[PassCommand], targets: u32) -> Result<(), SampleCountMismatch> {
    commands.iter().try_for_each(|command| match command {
        PassCommand::SetRenderPipeline(Ok(pipeline)) if pipeline.multisample.count != targets => {
            let label = pipeline.label.clone();
            Err(SampleCountMismatch::Pipeline { label, targets, pipeline: pipeline.multisample.count })
        }
        PassCommand::Bundle(commands) => check_pipelines(commands, targets),
        _ => Ok(()),
    })
}
