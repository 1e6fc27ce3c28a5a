//! Finds the pass and the pixel that a capture's failure names.
//!
//! Captures store the failure only as its message. Its pixel is one of the picture, and the blamed pass may draw into
//! another texture, so the pixel is followed back through each shader's lookups.

use std::collections::{HashSet, VecDeque};

use serde::Serialize;
use viewproof_core::private::lock;
use viewproof_reference::private::command::Memory;
use viewproof_reference::private::debug::Textures;
use viewproof_reference::private::pass_named;

use super::{Inspector, Moment, PassEntry, Surface};
use crate::Error;

/// Following a pixel gives up after this many texels, so that the page still opens quickly.
const MAX_FOLLOWED: usize = 48;
/// What only the line that blames a pass says.
const BLAMES: [&str; 2] = [" changed first", " part at pass "];

/// A place in a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "the manual lists the fields")]
pub struct Opening {
    pub pass: usize,
    pub surface: Option<Surface>,
    pub pixel: Option<[u32; 2]>,
}

fn first_pixel_in(text: &str) -> Option<[u32; 2]> {
    text.split("pixel (").skip(1).find_map(|rest| {
        let (x, y) = rest.split_once(')')?.0.split_once(", ")?;
        Some([x.parse().ok()?, y.parse().ok()?])
    })
}

impl Inspector {
    /// Returns the label of the pass that its note blames, or else of the first that the note names.
    pub(super) fn blamed_label(&self) -> Option<&str> {
        let note = self.note();
        let text = note.lines().find(|line| BLAMES.iter().any(|words| line.contains(words))).unwrap_or(note);
        let named =
            self.passes.iter().filter_map(|pass| Some((text.find(&pass_named(&pass.label))?, &*pass.label)));
        named.min().map(|(_, label)| label)
    }

    /// The last pass that writes the picture that a snapshot was taken of, with the surface that it writes there.
    pub fn place_of_the_picture(&self) -> Option<Opening> {
        let player = lock(&self.player);
        let work = player.work();
        let picture = Memory::Texture(work.picture.as_ref()?).address();
        self.passes.iter().rev().find_map(|pass| {
            let outputs = work.steps[pass.step].outputs();
            let output = outputs.iter().find(|output| output.memory().address() == picture)?;
            Some(Opening {
                pass: pass.number,
                surface: Textures(&work.textures).surface(output),
                pixel: None,
            })
        })
    }

    /// Returns the texel of a pass's outputs that a texel of a later moment comes from, if one is found.
    fn follow_back(
        &self,
        start: (Moment, Surface, [u32; 2]),
        wanted: usize,
    ) -> Result<Option<Opening>, Error> {
        let outputs = self.before(wanted, |paused| Ok(paused.written_surfaces()))?;
        let mut queue = VecDeque::from([start]);
        let mut seen = HashSet::new();
        for _ in 0..MAX_FOLLOWED {
            if let Some(&(_, surface, texel)) = queue.iter().find(|(_, surface, _)| outputs.contains(surface))
            {
                return Ok(Some(Opening { pass: wanted, surface: Some(surface), pixel: Some(texel) }));
            }
            let Some((moment, surface, texel)) = queue.pop_front() else { break };
            // What cannot be traced only ends its own branch.
            let Ok(writer) = self.writer_of_texel(moment, surface, texel) else { continue };
            let (Some(pass), Some(surface), Some(texel)) = (writer.pass, writer.surface, writer.texel) else {
                continue;
            };
            if pass == wanted {
                return Ok(Some(Opening { pass, surface: Some(surface), pixel: Some(texel) }));
            } else if pass < wanted {
                continue;
            }
            let sources = self.before(pass, |paused| Ok(paused.loaded_surfaces()))?;
            let start_of_pass = Moment { pass, calls: Some(0) };
            let mut next = Vec::from_iter(sources.into_iter().map(|source| (start_of_pass, source, texel)));
            if let Some(Ok(invoked)) = writer.invocation.map(|invocation| self.invocation(pass, invocation)) {
                let moment = Moment { pass, calls: writer.call };
                let taps = invoked
                    .lookups
                    .iter()
                    .filter(|entry| !entry.writes)
                    .filter_map(|entry| entry.lookup.texels.first());
                next.extend(taps.map(|tap| (moment, tap.surface, tap.texel)));
            }
            queue.extend(next.into_iter().filter(|(_, source, _)| seen.insert((pass, *source))));
        }
        Ok(None)
    }

    /// The pass that its failure blames, at the pixel that the failure names. With no failure, it is the last pass.
    pub fn opening(&self) -> Result<Option<Opening>, Error> {
        let last_of = |is_wanted: &dyn Fn(&PassEntry) -> bool| {
            let wanted = self.passes.iter().filter(|pass| is_wanted(pass));
            wanted.max_by_key(|pass| (pass.leads_to_the_picture, pass.number)).map(|pass| pass.number)
        };
        let label = self.blamed_label();
        let Some(pass) = last_of(&|pass| label.is_none_or(|label| pass.label == label)) else {
            return Ok(None);
        };
        let alone = Opening { pass, surface: None, pixel: None };
        let Some(pixel) = first_pixel_in(self.note()) else { return Ok(Some(alone)) };
        Ok(Some(match self.place_of_the_picture() {
            Some(Opening { pass: last, surface: Some(surface), .. }) => {
                self.follow_back((Moment { pass: last, calls: None }, surface, pixel), pass)?.unwrap_or(alone)
            }
            // A finding names a pixel of its own pass.
            _ => Opening { pixel: Some(pixel), ..alone },
        }))
    }
}
