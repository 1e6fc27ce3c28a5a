//! Answers questions about a capture, or about what differs between two.
//!
//! | Question | In |
//! |---|---|
//! | A pass, a call, a pixel's history, and an invocation's values | This file, with `answers.rs` |
//! | Any texture, and any part of a buffer | `textures.rs` and `buffers.rs` |
//! | What wrote a texel or a word | `writers.rs` |
//! | Where the failure that left the capture lies | `opening.rs` |
//! | What differs between two captures | `comparison/` |
//! | Findings and the verdict, as they come | `checks.rs` |
//!
//! `page.rs` serves those answers to the page in `web/`.

mod answers;
mod buffers;
mod checks;
mod comparison;
mod opening;
mod page;
mod textures;
mod writers;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use viewproof_core::Size;
use viewproof_core::private::lock;
use viewproof_device::capture::{Capture, Player, Work};
use viewproof_reference::private::Executor;
use viewproof_reference::private::command::{Call, Command, Memory};
pub use viewproof_reference::private::debug::{
    Binding, DrawOutcome, Fate, Field, Fragment, Held, Invocation, Lookup, Surface, Tap, Texel,
};
use viewproof_reference::private::debug::{Stepper, Textures};
use viewproof_reference::private::shader::MemoryAccess;
pub use viewproof_reference::private::shader::{Note, Override, Trace};

pub use self::answers::{
    BufferAccess, CallDetail, CallEntry, ImageEntry, Invoked, LookupEntry, PassDetail, PassEntry,
    PixelHistory, PixelValues,
};
pub use self::buffers::{BufferRow, BufferView};
pub use self::comparison::{
    BufferComparison, BufferDifference, Change, ChangeKind, Comparison, LinePair, PairEntry, PassDifference,
    PixelComparison, SideBySide, ValuePair,
};
pub use self::opening::Opening;
pub use self::page::InspectorPage;
pub(crate) use self::page::Routes;
use self::textures::ImageCache;
pub use self::textures::TextureEntry;
pub use self::writers::{Moment, Writer};
use crate::Error;

/// Later calls of a pass are not listed, but can be asked for.
const MAX_CALLS: usize = 2000;
/// Of one invocation.
const MAX_LOOKUPS: usize = 500;

/// A capture that has been run.
pub struct Inspector {
    capture: Arc<Capture>,
    passes: Vec<PassEntry>,
    textures: Vec<TextureEntry>,
    player: Mutex<Player>,
    images: Mutex<ImageCache>,
    /// Those of the pass that was last asked for, with its number.
    outcomes: Mutex<Option<(usize, Arc<[DrawOutcome]>)>>,
}

/// A capture whose memory is as one of its passes finds it.
#[derive(Clone, Copy)]
struct Paused<'a> {
    number: usize,
    pass: &'a Command,
    work: &'a Work,
    executor: &'a Executor,
    textures: Textures<'a>,
}

impl<'a> Paused<'a> {
    fn stepper(self) -> Stepper<'a> {
        Stepper::new(self.executor, self.pass)
    }

    /// Looks at a call. Its indirect arguments are those that memory holds now.
    fn with_call<T>(self, number: u32, look: impl FnMut(&Call<'_>) -> T) -> Result<T, Error> {
        let missing = || Error::Input(format!("pass {} has no call {number}", self.number));
        self.pass.with_call(number, look).ok_or_else(missing)
    }
}

impl Inspector {
    /// Runs it once.
    pub fn new(capture: Capture) -> Result<Self, Error> {
        let capture = Arc::new(capture);
        let mut player = Player::new(capture.clone())?;
        player.seek(usize::MAX)?;
        Ok(Self {
            capture,
            passes: PassEntry::all_of(&player),
            textures: TextureEntry::all_of(player.work()),
            player: player.into(),
            images: Mutex::default(),
            outcomes: Mutex::default(),
        })
    }

    /// The failure for which it was saved, or nothing.
    pub fn note(&self) -> &str {
        self.capture.note()
    }

    /// In order.
    pub fn passes(&self) -> &[PassEntry] {
        &self.passes
    }

    /// By its number, or else the last with this label.
    pub fn pass_named(&self, name: &str) -> Result<usize, Error> {
        number_named(["pass", "passes"], name, self.passes.iter().map(|pass| &pass.label))
    }

    /// The render passes that lead to the last picture, and are of its size. A pixel means the same in all of them.
    pub fn passes_of_the_picture(&self) -> Vec<usize> {
        let leading = || self.passes.iter().filter(|pass| pass.leads_to_the_picture && pass.size.is_some());
        let size = leading().next_back().map(|last| last.size);
        leading().filter(|pass| Some(pass.size) == size).map(|pass| pass.number).collect()
    }

    fn step_of(&self, pass: usize) -> Result<usize, Error> {
        let missing =
            || Error::Input(format!("there is no pass {pass}: the capture has {}", self.passes.len()));
        Ok(self.passes.get(pass).ok_or_else(missing)?.step)
    }

    /// Calls a closure with memory as it is just before the pass.
    fn before<T>(&self, pass: usize, look: impl FnOnce(Paused<'_>) -> Result<T, Error>) -> Result<T, Error> {
        let step = self.step_of(pass)?;
        let player = &mut *lock(&self.player);
        player.seek(step)?;
        let work = player.work();
        look(Paused {
            number: pass,
            pass: work.steps[step].as_pass().expect("only passes are listed"),
            work,
            executor: player.executor(),
            textures: Textures(&work.textures),
        })
    }

    /// Returns what becomes of each of its draws.
    fn outcomes(&self, pass: usize) -> Result<Arc<[DrawOutcome]>, Error> {
        let kept = &mut *lock(&self.outcomes);
        if let Some((_, outcomes)) = kept.as_ref().filter(|(number, _)| *number == pass) {
            return Ok(outcomes.clone());
        }
        let outcomes = self.before(pass, |paused| Ok(paused.executor.outcomes(paused.pass)?))?;
        Ok(kept.insert((pass, outcomes.into())).1.clone())
    }

    /// Its attachments and its calls.
    pub fn pass(&self, pass: usize) -> Result<PassDetail, Error> {
        let images = self.attachments(pass)?;
        let outcomes = self.outcomes(pass)?;
        self.before(pass, |paused| {
            let mut calls = Vec::new();
            let mut addresses = BTreeSet::new();
            paused.stepper().for_each_call(|call| {
                if calls.len() < MAX_CALLS {
                    let bound = call.bound();
                    let resources = bound.iter().flat_map(|one| one.resources.iter());
                    addresses.extend(resources.filter_map(Memory::of).map(Memory::address));
                    calls.push(CallEntry::new(call, &bound, &outcomes));
                }
            })?;
            let Textures(textures) = paused.textures;
            // An attachment that is only read is no output, but it is worth seeing.
            let loaded = paused.loaded_surfaces().into_iter().map(|surface| &textures[surface.texture]);
            addresses.extend(loaded.map(|texture| Memory::Texture(texture).address()));
            let is_bound =
                |&number: &usize| addresses.contains(&Memory::Texture(&textures[number]).address());
            Ok(PassDetail {
                entry: self.passes[pass].clone(),
                operations: operations_of(paused.pass),
                attachments: images.iter().map(|images| ImageEntry::new(images)).collect(),
                textures: (0..textures.len()).filter(is_bound).collect(),
                calls,
            })
        })
    }

    /// One draw's or dispatch's state and bindings. Buffers are as the calls before it leave them.
    pub fn call(&self, pass: usize, number: u32) -> Result<CallDetail, Error> {
        let outcomes = self.outcomes(pass)?;
        self.before(pass, |paused| {
            let mut stepper = paused.stepper();
            stepper.seek_bindings(number)?;
            paused.with_call(number, |call| CallDetail::new(call, &call.bound(), &outcomes, paused.textures))
        })
    }

    /// What each of the pass's attachments holds at a pixel.
    pub fn values(&self, pass: usize, pixel: [u32; 2]) -> Result<Vec<PixelValues>, Error> {
        Ok(self.attachments(pass)?.iter().map(|images| PixelValues::new(images, pixel)).collect())
    }

    /// A compute pass has values, but no fragments.
    pub fn history(&self, pass: usize, pixel: [u32; 2]) -> Result<PixelHistory, Error> {
        let attachments = self.values(pass, pixel)?;
        let fragments = match self.passes[pass].size {
            Some(_) => self.before(pass, |paused| Ok(paused.executor.history(paused.pass, pixel)?))?,
            None => Vec::new(),
        };
        Ok(PixelHistory { pass, label: self.passes[pass].label.clone(), pixel, attachments, fragments })
    }

    /// Its values, line by line, with the memory that it used, and its call's state and bindings.
    pub fn invocation(&self, pass: usize, invocation: Invocation) -> Result<Invoked, Error> {
        let outcomes = self.outcomes(pass)?;
        self.before(pass, |paused| {
            let (number, trace) = paused.executor.trace(paused.pass, invocation)?;
            let mut stepper = paused.stepper();
            stepper.seek_bindings(number)?;
            let (call, bound) = paused.with_call(number, |call| {
                let bound = call.bound();
                (CallDetail::new(call, &bound, &outcomes, paused.textures), bound)
            })?;
            let mut lookups = Vec::new();
            let mut more_lookups = 0;
            let mut buffer_accesses = Vec::new();
            for access in &trace.accesses {
                let Some(own) = bound.iter().find(|one| one.has(access)) else { continue };
                let binding = buffers::element_name(own, access.element as usize);
                let writes = access.writes();
                let MemoryAccess { line, note, .. } = *access;
                if let Some(offset) = access.offset() {
                    buffer_accesses.push(BufferAccess {
                        line,
                        note,
                        part: format!("{binding}+{offset}"),
                        writes,
                    });
                } else if lookups.len() == MAX_LOOKUPS {
                    more_lookups += 1;
                } else if let Some(lookup) = access.lookup(paused.textures) {
                    lookups.push(LookupEntry { line, note, binding, writes, lookup, writer: None });
                }
            }
            Ok(Invoked { call, trace, lookups, more_lookups, buffer_accesses })
        })
    }
}

/// Finds one of some labelled things by its number, or else the last that has this label.
fn number_named<'a>(
    [noun, nouns]: [&str; 2],
    name: &str,
    labels: impl Iterator<Item = &'a String>,
) -> Result<usize, Error> {
    let labels = Vec::from_iter(labels);
    let numbered = name.parse().ok().filter(|number| *number < labels.len());
    numbered.or_else(|| labels.iter().rposition(|label| *label == name)).ok_or_else(|| {
        let distinct = Vec::from_iter(BTreeSet::from_iter(&labels));
        Error::Input(format!(
            "there is no {noun} {name:?} among {} {nouns}, whose labels are {distinct:?}",
            labels.len()
        ))
    })
}

fn size_of(command: &Command) -> Option<Size> {
    let Command::Pass { targets: Some(targets), .. } = command else { return None };
    targets.size()
}

/// Says what a pass does with each attachment first and last.
fn operations_of(pass: &Command) -> Vec<String> {
    if let Command::Pass { targets: Some(targets), .. } = pass { targets.in_words() } else { Vec::new() }
}
