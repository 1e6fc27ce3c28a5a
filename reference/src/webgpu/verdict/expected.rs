//! Runs a command on the reference, from the device's real inputs, for the values that the device's are compared with.
//!
//! One input is not quite the device's. A pass that follows a depth prepass tests its depths against the prepass's, and
//! the reference's are not the device's to the last bit. So the reference keeps the depths that it wrote itself, and
//! takes those wherever the device's are near them. Ranges are always found from the device's own.

use std::sync::{Arc, Weak};

use wgpu_types::TextureAspect;

use super::interpreter::TIGHT_DEPTH;
use crate::webgpu::command::{Command, Output, PassCommand, PassState, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Executor;
use crate::webgpu::finding::{Finding, FindingKind};
use crate::webgpu::render::outputs::Outputs;
use crate::webgpu::resource::Texture;

/// What the reference has made of one render pass or one dispatch.
pub struct Expected {
    outputs: Vec<(Output, Vec<u32>)>,
    /// The distinct pixels that it is known to have shaded, whether or not they changed.
    pub(super) shaded_pixels: u64,
    pub(super) shader_steps: u64,
}

impl Expected {
    pub(super) fn words_of(&self, output: &Output) -> Option<&[u32]> {
        self.outputs.iter().find(|(own, _)| own.is(output)).map(|(_, words)| &words[..])
    }
}

/// The depths that the reference last left in one attachment.
struct OwnDepth {
    texture: Weak<Texture>,
    mip_level: u32,
    layer: u32,
    words: Vec<u32>,
}

impl OwnDepth {
    fn is_of(&self, part: &TextureBox) -> bool {
        self.texture.as_ptr() == Arc::as_ptr(&part.texture)
            && self.mip_level == part.mip_level
            && self.layer == part.origin.z
    }
}

/// A depth attachment, while it holds the reference's own depths.
struct Substitution {
    output: Output,
    real: Vec<u32>,
    substituted: Vec<u32>,
}

/// The reference's side of one judged queue.
#[derive(Default)]
pub struct Expectations {
    depths: Vec<OwnDepth>,
}

impl Expectations {
    /// Runs a render pass or one dispatch, and leaves memory as it was. `outputs` is all that it may write.
    ///
    /// Nothing is expected of work that the reference has left undone.
    pub fn of(
        &mut self,
        executor: &mut Executor,
        command: &Command,
        outputs: &[Output],
    ) -> Result<(Option<Expected>, Vec<Finding>), ExecutionError> {
        let before = saved(outputs)?;
        let substitutions = self.substitutions(command)?;
        for Substitution { output, substituted, .. } in &substitutions {
            output.restore(substituted);
        }
        let earlier = executor.counts;
        let findings = executor.run(command);
        let after = saved(outputs);
        for (output, words) in &before {
            output.restore(words);
        }
        for Substitution { output, real, .. } in &substitutions {
            output.restore(real);
        }

        let mut after = after?;
        for (output, words) in &mut after {
            self.keep_depths(output, words);
            if let Some(substitution) = substitutions.iter().find(|one| one.output.is(output)) {
                substitution.undo_in(words);
            }
        }
        let counts = executor.counts;
        let shaded_pixels = (counts.fragments - earlier.fragments) - (counts.overdraw - earlier.overdraw);
        let expected = Expected {
            outputs: after,
            shaded_pixels: if may_drop_what_it_shades(command) { 0 } else { shaded_pixels },
            shader_steps: counts.shader_steps.wrapping_sub(earlier.shader_steps),
        };
        // Without the check of portability, only a draw that runs past its data is out of bounds.
        let is_undone = |one: &Finding| one.is_work_not_run() || one.kind == FindingKind::OutOfBounds;
        Ok(((!findings.iter().any(is_undone)).then_some(expected), findings))
    }

    fn substitutions(&self, command: &Command) -> Result<Vec<Substitution>, ExecutionError> {
        let Command::Pass { targets: Some(targets), .. } = command else { return Ok(Vec::new()) };
        let mut substitutions = Vec::new();
        for (output, treatment) in targets.attachments() {
            let own = depth_in(&output).and_then(|part| self.depths.iter().find(|own| own.is_of(part)));
            let (Some(own), Some(codec), false) = (own, output.codec(), treatment.clears) else { continue };
            let depth = |word: u32| f32::from_bits(codec.decode([word, 0, 0, 0])[0]);
            let real = output.save()?;
            let mut substituted = output.save()?;
            for (word, &own) in substituted.iter_mut().zip(&own.words) {
                if own != *word && (depth(own) - depth(*word)).abs() <= TIGHT_DEPTH {
                    *word = own;
                }
            }
            substitutions.push(Substitution { output, real, substituted });
        }
        Ok(substitutions)
    }

    fn keep_depths(&mut self, output: &Output, words: &[u32]) {
        let Some(part) = depth_in(output) else { return };
        self.depths.retain(|own| own.texture.strong_count() > 0 && !own.is_of(part));
        self.depths.push(OwnDepth {
            texture: Arc::downgrade(&part.texture),
            mip_level: part.mip_level,
            layer: part.origin.z,
            words: words.into(),
        });
    }
}

impl Substitution {
    /// A depth that the reference has left as it was should be as the device had it.
    fn undo_in(&self, expected: &mut [u32]) {
        for ((word, &substituted), &real) in expected.iter_mut().zip(&self.substituted).zip(&self.real) {
            if *word == substituted {
                *word = real;
            }
        }
    }
}

fn saved(outputs: &[Output]) -> Result<Vec<(Output, Vec<u32>)>, ExecutionError> {
    outputs.iter().map(|output| Ok((output.clone(), output.save()?))).collect()
}

fn depth_in(output: &Output) -> Option<&TextureBox> {
    match output {
        Output::Texels(part) if part.aspect == TextureAspect::DepthOnly => Some(part),
        _ => None,
    }
}

/// Whether a pixel may be shaded and yet not be written.
fn may_drop_what_it_shades(command: &Command) -> bool {
    let Command::Pass { commands, .. } = command else { return false };
    let mut may_drop = false;
    PassState::default().walk(commands, &mut |state, command| {
        if let (PassCommand::Draw(_) | PassCommand::DrawIndirect(_), Some(Ok(pipeline))) =
            (command, state.render_pipeline)
        {
            may_drop |= !Outputs::new(pipeline).tests_early;
        }
    });
    may_drop
}
