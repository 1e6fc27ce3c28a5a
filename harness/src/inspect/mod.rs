//! Answers questions about a capture: its passes, a pixel's history, and an invocation's values.
//!
//! `page.rs` serves those answers to a browser, and `checks.rs` adds findings and the verdict as they come.

mod answers;
mod checks;
mod page;

use std::sync::{Arc, Mutex};

use viewproof_core::Size;
use viewproof_core::private::lock;
use viewproof_device::capture::{Capture, Player};
use viewproof_reference::private::ExecutionError;
use viewproof_reference::private::command::Command;
use viewproof_reference::private::debug::Image;
pub use viewproof_reference::private::debug::{Binding, Fate, Fragment, Held, Invocation, Texel};
pub use viewproof_reference::private::shader::Trace;

pub use self::answers::{CallDetail, CallEntry, Invoked, PassDetail, PassEntry, PixelHistory, PixelValues};
pub use self::page::InspectorPage;
pub(crate) use self::page::Routes;
use crate::Error;

/// Later calls of a pass are not listed, but can be asked for.
const MAX_CALLS: usize = 2000;

/// One attachment or storage texture of a pass.
pub(crate) struct Attachment {
    pub before: Image,
    pub after: Image,
    pub is_discarded: bool,
}

/// A capture that has been run.
pub struct Inspector {
    capture: Arc<Capture>,
    passes: Vec<PassEntry>,
    player: Mutex<Player>,
    /// Those of the pass that was last asked for, with its number.
    attachments: Mutex<Option<(usize, Arc<[Attachment]>)>>,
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
            player: player.into(),
            attachments: Mutex::default(),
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
        let numbered = name.parse().ok().filter(|number| *number < self.passes.len());
        numbered.or_else(|| self.passes.iter().rposition(|pass| pass.label == name)).ok_or_else(|| {
            let mut labels = Vec::from_iter(self.passes.iter().map(|pass| &pass.label));
            labels.sort();
            labels.dedup();
            Error::Input(format!(
                "there is no pass {name:?} among {}, whose labels are {labels:?}",
                self.passes.len()
            ))
        })
    }

    /// The render passes that lead to the last picture, and are of its size. A pixel means the same in all of them.
    pub fn passes_of_the_picture(&self) -> Vec<usize> {
        let leading = || self.passes.iter().filter(|pass| pass.leads_to_the_picture && pass.size.is_some());
        let size = leading().next_back().map(|last| last.size);
        leading().filter(|pass| Some(pass.size) == size).map(|pass| pass.number).collect()
    }

    /// Calls a closure with memory as it is just before the pass.
    fn before<T>(
        &self,
        pass: usize,
        look: impl FnOnce(&mut Player, &Command) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let missing =
            || Error::Input(format!("there is no pass {pass}: the capture has {}", self.passes.len()));
        let step = self.passes.get(pass).ok_or_else(missing)?.step;
        let player = &mut *lock(&self.player);
        player.seek(step)?;
        let command = player.work().steps[step].as_pass().ok_or_else(missing)?.clone();
        look(player, &command)
    }

    pub(crate) fn attachments(&self, pass: usize) -> Result<Arc<[Attachment]>, Error> {
        let kept = &mut *lock(&self.attachments);
        if let Some((_, attachments)) = kept.as_ref().filter(|(number, _)| *number == pass) {
            return Ok(attachments.clone());
        }
        let attachments = self.before(pass, |player, command| {
            let outputs = command.outputs();
            let images = || outputs.iter().map(Image::of).collect::<Result<Vec<_>, ExecutionError>>();
            let before = images()?;
            // What a pass discards is shown as it was just before that.
            let after = match command.with_discards_apart() {
                Some([storing, _]) => player.trying(&storing, images)??,
                None => player.seek(self.passes[pass].step + 1).map(|()| images())??,
            };
            let attachment = |((before, after), output): ((Option<Image>, Option<Image>), _)| {
                Some(Attachment { before: before?, after: after?, is_discarded: command.discards(output) })
            };
            Ok(before.into_iter().zip(after).zip(&outputs).filter_map(attachment).collect())
        })?;
        Ok(kept.insert((pass, attachments)).1.clone())
    }

    /// Its attachments and its calls.
    pub fn pass(&self, pass: usize) -> Result<PassDetail, Error> {
        let images = self.attachments(pass)?;
        self.before(pass, |_, command| {
            let mut calls = Vec::new();
            command.for_each_call(|call| {
                if calls.len() < MAX_CALLS {
                    calls.push(CallEntry::new(call));
                }
            });
            Ok(PassDetail::new(self.passes[pass].clone(), command, &images, calls))
        })
    }

    /// One draw's or dispatch's state and bindings. Buffers are as the pass finds them.
    pub fn call(&self, pass: usize, number: u32) -> Result<CallDetail, Error> {
        let missing = || Error::Input(format!("pass {pass} has no call {number}"));
        self.before(pass, |_, command| command.with_call(number, CallDetail::new).ok_or_else(missing))
    }

    /// What each of the pass's attachments holds at a pixel.
    pub fn values(&self, pass: usize, pixel: [u32; 2]) -> Result<Vec<PixelValues>, Error> {
        Ok(self.attachments(pass)?.iter().map(|attachment| PixelValues::new(attachment, pixel)).collect())
    }

    /// A compute pass has values, but no fragments.
    pub fn history(&self, pass: usize, pixel: [u32; 2]) -> Result<PixelHistory, Error> {
        let attachments = self.values(pass, pixel)?;
        let fragments = match self.passes[pass].size {
            Some(_) => {
                self.before(pass, |player, command| Ok(player.executor().history(command, pixel)?))?
            }
            None => Vec::new(),
        };
        Ok(PixelHistory { pass, label: self.passes[pass].label.clone(), pixel, attachments, fragments })
    }

    /// Its values, line by line, with its call's state and bindings.
    pub fn invocation(&self, pass: usize, invocation: Invocation) -> Result<Invoked, Error> {
        let (number, trace) =
            self.before(pass, |player, command| Ok(player.executor().trace(command, invocation)?))?;
        Ok(Invoked { call: self.call(pass, number)?, trace })
    }
}

fn size_of(command: &Command) -> Option<Size> {
    let Command::Pass { targets: Some(targets), .. } = command else { return None };
    targets.size()
}
