//! Judges what a device made of one command of a queue.
//!
//! The reference's memory holds what the device really had before the command, so ranges never grow from pass to pass.
//! Afterwards it is given what the device wrote.
//!
//! The reference runs the command first, which gives what is `expected`. By its `likeness` to that, a device's
//! value is taken as it is, or is bounded:
//!
//! - A render pass's `comparison` selects pixels. They go through `draws`, and then for each `tile` through `surfaces`,
//!   `shading`, `merger` and `blender`. `segment` bounds what a line interpolates, `gaps` finds lines and points that
//!   are missing, and `explanation` says what is wrong with a picture.
//! - A `dispatch` runs some or all of its workgroups, and `appends` finds the order in which a device filled a list.
//!   `stores` holds all that shaders write to those ranges.

mod appends;
mod blender;
mod comparison;
mod dispatch;
mod draws;
mod expected;
mod explanation;
mod gaps;
mod inputs;
pub(crate) mod interpreter;
mod likeness;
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

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::Level;

pub use self::dispatch::Footprint;
pub use self::expected::{Expectations, Expected};
use self::interpreter::Grade;
pub use self::probes::Probe;
pub use self::stores::judge_unwritten;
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
    pub confirmed: u64,
    pub narrow: u64,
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

/// What is known of one value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// It is the reference's own, or is near that and not out of range.
    Confirmed,
    Narrow,
    Wide,
    Unjudged,
    Wrong,
}

/// That of a value that is in a range of this grade, and is not confirmed.
impl From<Grade> for Class {
    fn from(grade: Grade) -> Self {
        match grade {
            Grade::Tight => Self::Narrow,
            Grade::Loose => Self::Wide,
            Grade::Unjudged => Self::Unjudged,
        }
    }
}

/// Whether memory holds these words.
fn holds(memory: &[AtomicU32], words: &[u32]) -> bool {
    memory.iter().map(|word| word.load(Relaxed)).eq(words.iter().copied())
}

impl PassVerdict {
    /// Those that are in a wide range, and are not confirmed. A gap in a line is one of them that has turned out wrong.
    pub fn wide(&self) -> u64 {
        self.written.saturating_sub(self.confirmed + self.narrow + self.unjudged + self.wrong)
    }

    fn count(&mut self, class: Class) {
        self.count_many(class, 1);
    }

    fn count_many(&mut self, class: Class, count: u64) {
        self.written += count;
        match class {
            Class::Confirmed => self.confirmed += count,
            Class::Narrow => self.narrow += count,
            Class::Wide => {}
            Class::Unjudged => self.unjudged += count,
            Class::Wrong => self.wrong += count,
        }
    }

    /// The pixel's place is given if doubts are listed.
    fn count_pixel(&mut self, class: Class, place: Option<[i32; 2]>) {
        self.count(class);
        let doubt = match class {
            Class::Confirmed | Class::Narrow => return,
            Class::Wide => Doubt::Loose,
            Class::Unjudged => Doubt::Unjudged,
            Class::Wrong => Doubt::Wrong,
        };
        if let Some(place) = place {
            self.doubts.push((place, doubt));
        }
    }

    /// Takes in a later part of the same pass.
    pub fn add(&mut self, later: Self) {
        self.written += later.written;
        self.confirmed += later.confirmed;
        self.narrow += later.narrow;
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
            before.zip(after).filter(|(before, after)| !holds(before, after)).count() as u64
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
///
/// If nothing is `expected`, every value is bounded, and none is confirmed.
pub fn judge(
    rasterizer: Rasterizer,
    profile: &Profile,
    (command, seen): (&Command, &Seen),
    expected: Option<&Expected>,
    wanted: Wanted,
) -> PassVerdict {
    let level = rasterizer.level.unwrap_or(Level::baseline());
    let judged = match command {
        Command::Pass { targets: Some(targets), commands, .. } => {
            render::judge(level, profile, render::Pass { targets, commands, seen, expected }, wanted)
        }
        Command::Pass { commands, .. } => dispatch::judge(profile, commands, seen, expected),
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
        let is_clear = matches!(command, Command::ClearBuffer(_) | Command::ClearTexture(..));
        if let Some(words) = words.filter(|words| output.holds(words)) {
            verdict.count_many(Class::Confirmed, if is_clear { 0 } else { (words.len() / unit) as u64 });
            continue;
        }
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
            if is_wrong || !is_clear {
                verdict.count(match got {
                    Some(_) if is_wrong => Class::Wrong,
                    Some(_) => Class::Confirmed,
                    None => Class::Unjudged,
                });
            }
        }
    }
    verdict
}
