//! Judges what a device made of one command of a queue.
//!
//! The reference's memory holds what the device really had before the command, so ranges never grow from pass to pass.
//! Afterwards it is given what the device wrote.
//!
//! A render pass goes through `draws`, and then for each `tile` through `surfaces`, `shading`, `merger` and `blender`.
//! `segment` bounds what a line interpolates, and `gaps` finds lines and points that are missing.
//! `stores` has dispatches and all else that shaders write, and `explanation` says what is wrong with a picture.

mod blender;
mod draws;
mod explanation;
mod gaps;
mod inputs;
pub(crate) mod interpreter;
mod merger;
mod planes;
mod probes;
mod render;
mod segment;
mod shading;
mod stores;
mod surfaces;
mod tile;
mod viewport;

use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::Level;

use self::interpreter::Grade;
pub use self::probes::Probe;
use crate::number::Rasterizer;
use crate::precision::Profile;
use crate::webgpu::command::{Command, Output, copies};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::finding::Finding;

/// Each output of a command, with its words on the device if they can be read.
type Seen = [(Output, Option<Vec<u32>>)];

/// The distinct pixels, texels or words that a command may have written.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "as in the device's report")]
pub struct PassVerdict {
    pub written: u64,
    pub tight: u64,
    pub wrong: u64,
    pub unjudged: u64,
    /// The first that is wrong, in words.
    pub failure: Option<String>,
    /// Why the reference could not bound the work.
    pub error: Option<Finding>,
    /// Each pixel of a render pass that is not tight and right, if they were asked for.
    pub doubts: Vec<([i32; 2], Doubt)>,
}

/// Why a pixel is not known to be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "as in the device's report")]
pub enum Doubt {
    Loose,
    Unjudged,
    Wrong,
}

impl PassVerdict {
    fn count(&mut self, grade: Grade, is_wrong: bool) {
        self.written += 1;
        self.wrong += u64::from(is_wrong);
        self.tight += u64::from(grade == Grade::Tight);
        self.unjudged += u64::from(grade == Grade::Unjudged && !is_wrong);
    }

    /// Takes in a later part of the same pass.
    pub fn add(&mut self, later: Self) {
        self.written += later.written;
        self.tight += later.tight;
        self.wrong += later.wrong;
        self.unjudged += later.unjudged;
        self.doubts.extend(later.doubts);
        self.failure = self.failure.take().or(later.failure);
        self.error = self.error.take().or(later.error);
    }

    /// All that has changed, of which nothing is known.
    fn of_unknown(seen: &Seen) -> Self {
        let changed = |(output, words): &(Output, Option<Vec<u32>>)| {
            let unit = output.unit();
            let before = output.rows().into_iter().flat_map(|row| row.chunks(unit));
            let after = words.iter().flat_map(|words| words.chunks(unit));
            before
                .zip(after)
                .filter(|(before, after)| {
                    !before.iter().map(|word| word.load(Relaxed)).eq(after.iter().copied())
                })
                .count() as u64
        };
        // Even if nothing has, that is not known to be right.
        let written = seen.iter().map(changed).sum::<u64>().max(1);
        Self { written, unjudged: written, ..Self::default() }
    }
}

/// What a verdict has only on request.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// The cause of a wrong picture, which takes two more runs.
    pub cause: bool,
    /// [`PassVerdict::doubts`].
    pub doubts: bool,
}

/// Judges one command, on the current rayon pool. A compute pass must have just one dispatch.
pub fn judge(
    rasterizer: Rasterizer,
    profile: &Profile,
    (command, seen): (&Command, &Seen),
    wanted: Wanted,
) -> PassVerdict {
    let level = rasterizer.level.unwrap_or(Level::baseline());
    let judged = match command {
        Command::Pass { targets: Some(targets), commands, .. } => {
            render::judge(level, profile, targets, commands, seen, wanted)
        }
        Command::Pass { commands, .. } => stores::judge_dispatch(profile, commands, seen),
        _ => Ok(judge_copy(command, seen)),
    };
    let verdict = judged.unwrap_or_else(|error: ExecutionError| PassVerdict {
        error: Some(error.in_pass(command.label())),
        ..PassVerdict::of_unknown(seen)
    });
    for (output, words) in seen {
        match words {
            Some(words) => output.restore(words),
            // The reference has made the same copy.
            None if !matches!(command, Command::Pass { .. }) && has_known_source(command) => {}
            None => output.forget(),
        }
    }
    verdict
}

fn has_known_source(copy: &Command) -> bool {
    let (Command::TextureToBuffer { from, .. } | Command::CopyTexture { from, .. }) = copy else {
        return true;
    };
    from.aspects().iter().filter_map(Output::grid).all(|grid| !grid.is_unknown.load(Relaxed))
}

/// Holds a copy or a clear to the reference's own, which it must match exactly.
fn judge_copy(command: &Command, seen: &Seen) -> PassVerdict {
    copies::run(command);
    let is_known = has_known_source(command);
    let mut verdict = PassVerdict::default();
    for (output, words) in seen {
        let unit = output.unit();
        let words = words.as_deref().filter(|_| is_known);
        for (index, wanted) in output.rows().into_iter().flat_map(|row| row.chunks(unit)).enumerate() {
            let wanted = wanted.iter().map(|word| word.load(Relaxed));
            let got = words.map(|words| &words[index * unit..][..unit]);
            let is_wrong = got.is_some_and(|got| !wanted.clone().eq(got.iter().copied()));
            if let Some(got) = got.filter(|_| is_wrong && verdict.failure.is_none()) {
                let place = output.place(index);
                let wanted = Vec::from_iter(wanted);
                verdict.failure =
                    Some(format!("first at {place}: got {got:08x?}, but {wanted:08x?} was copied"));
            }
            if is_wrong || !matches!(command, Command::ClearBuffer(_) | Command::ClearTexture(..)) {
                verdict.count(if got.is_some() { Grade::Tight } else { Grade::Unjudged }, is_wrong);
            }
        }
    }
    verdict
}
