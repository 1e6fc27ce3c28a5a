//! What differs between two captures.
//!
//! The device's blame pairs their passes. `changes.rs` pairs the calls of two passes and lists what those are given
//! differently, `results.rs` compares the buffers that they leave, and `traces.rs` lays two invocations side by side. A
//! number in a question is always the new capture's.
#![expect(missing_docs, reason = "the manual lists the fields")]

mod changes;
mod results;
mod traces;

use std::sync::{Arc, Mutex};

use serde::Serialize;
use viewproof_core::private::lock;
use viewproof_device::blame::{Cause, pair_captures};
use viewproof_reference::private::debug::TexelDifference;

use self::changes::{CallPair, Differ};
pub use self::changes::{Change, ChangeKind};
pub use self::results::BufferDifference;
use self::results::buffer_differences;
pub use self::traces::{LinePair, SideBySide, ValuePair};
use super::textures::Images;
use super::{BufferView, Fate, Fragment, Inspector, Invocation, Opening, PixelHistory, PixelValues, Surface};
use crate::Error;

/// A pass of either capture, or one of each.
#[derive(Clone, Debug, Serialize)]
pub struct PairEntry {
    pub label: String,
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub has_other_output: bool,
    /// Whether its shaders, state, calls or uploads differ, and not only what earlier passes gave it.
    pub has_own_change: bool,
}

/// An attachment or a storage texture that the two passes leave with other texels.
#[derive(Clone, Debug, Serialize)]
pub struct OutputDifference {
    pub name: String,
    pub surface: Surface,
    #[serde(flatten)]
    pub texels: TexelDifference,
}

#[derive(Clone, Debug, Serialize)]
pub struct PassDifference {
    pub label: String,
    pub old: usize,
    pub new: usize,
    pub outputs: Vec<OutputDifference>,
    pub buffers: Vec<BufferDifference>,
    pub changes: Vec<Change>,
    /// How many more changes there are.
    pub more_changes: usize,
    pub calls: Vec<CallPair>,
    /// Each surface of the new pass, with the old one's in its place.
    #[serde(skip)]
    surfaces: Vec<[Surface; 2]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PixelComparison {
    pub old: PixelHistory,
    pub new: PixelHistory,
    /// Of a fragment in each history. If either has no fragment shader's values, it is of one of its vertices.
    pub side_by_side: Option<SideBySide>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BufferComparison {
    /// It is `None` if the old call has no such part.
    pub old: Option<BufferView>,
    pub new: BufferView,
    /// The first byte past the rows at which the two differ, before the call or after it.
    pub next_difference: Option<u32>,
}

/// Two captures that have been run and paired.
pub struct Comparison {
    pub old: Arc<Inspector>,
    pub new: Arc<Inspector>,
    pairs: Vec<PairEntry>,
    cause: Option<Cause>,
    /// That of the pass that was last asked for.
    difference: Mutex<Option<Arc<PassDifference>>>,
}

impl PassDifference {
    fn pair_of(&self, call: u32) -> Result<&CallPair, Error> {
        let missing = || Error::Input(format!("pass {} has no call {call}", self.new));
        self.calls.iter().find(|pair| pair.new == Some(call)).ok_or_else(missing)
    }

    fn old_call(&self, call: u32) -> Result<u32, Error> {
        let unpaired = || Error::Input(format!("only the new capture has call {call} of pass {}", self.new));
        self.pair_of(call)?.old.ok_or_else(unpaired)
    }

    /// Returns the place in the old history of the fragment that comes from the same primitive as a new one.
    fn partner_of(&self, new: &Fragment, olds: &[Fragment]) -> Option<usize> {
        let pair = self.pair_of(new.draw).ok()?;
        let [_, instance] = pair.in_old([0, new.instance]);
        let own = (pair.old?, instance, new.primitive, new.view);
        olds.iter().rposition(|old| (old.draw, old.instance, old.primitive, old.view) == own)
    }
}

impl Comparison {
    /// Runs both once more.
    pub fn new(old: Inspector, new: Inspector) -> Result<Self, Error> {
        let pairing = pair_captures(&old.capture, &new.capture)?;
        let entries = pairing.passes.iter().map(|pair| {
            let either =
                pair.new.map(|number| &new.passes[number]).or(pair.old.map(|number| &old.passes[number]));
            PairEntry {
                label: either.map_or(String::new(), |pass| pass.label.clone()),
                old: pair.old,
                new: pair.new,
                has_other_output: pair.has_other_output,
                has_own_change: pair.has_own_change,
            }
        });
        let pairs = entries.collect();
        Ok(Self {
            old: old.into(),
            new: new.into(),
            pairs,
            cause: pairing.cause,
            difference: Mutex::default(),
        })
    }

    /// In the new capture's order, and then those that only the old one has.
    pub fn pairs(&self) -> &[PairEntry] {
        &self.pairs
    }

    /// A sentence, without its capital and its stop. It is `None` if the results are the same.
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_ref().map(|cause| cause.words.as_str())
    }

    /// The pass at which the two part, at the pixel that differs most there.
    pub fn opening(&self) -> Result<Option<Opening>, Error> {
        let differing = || self.pairs.iter().filter(|pair| pair.has_other_output);
        // A failure that left both captures knew more of their past than the files do.
        let label = self.new.blamed_label();
        let named =
            differing().filter(|pair| Some(&*pair.label) == label).max_by_key(|pair| pair.has_own_change);
        let blamed = named.and_then(|pair| pair.new).or(self.cause.as_ref().and_then(|cause| cause.pass));
        let Some(pass) = blamed.or_else(|| differing().next()?.new) else { return self.new.opening() };
        let difference = self.old_pass(pass).is_ok().then(|| self.pass(pass)).transpose()?;
        let output = difference.as_ref().and_then(|difference| difference.outputs.first());
        Ok(Some(Opening {
            pass,
            surface: output.map(|output| output.surface),
            pixel: output.map(|output| output.texels.furthest),
        }))
    }

    fn old_pass(&self, pass: usize) -> Result<usize, Error> {
        self.new.step_of(pass)?;
        match self.pairs.iter().find(|pair| pair.new == Some(pass)) {
            Some(pair) => {
                pair.old.ok_or_else(|| Error::Input(format!("only the new capture has pass {pass}")))
            }
            None => Err(Error::Input(format!(
                "pass {pass} is not compared, since the picture does not depend on it"
            ))),
        }
    }

    /// What the pass is given differently, and where its results differ.
    pub fn pass(&self, pass: usize) -> Result<Arc<PassDifference>, Error> {
        let kept = &mut *lock(&self.difference);
        if let Some(difference) = kept.as_ref().filter(|difference| difference.new == pass) {
            return Ok(difference.clone());
        }
        let old = self.old_pass(pass)?;
        let mut differ = Differ::default();
        let (calls, buffers) = self.old.before(old, |old| {
            self.new.before(pass, |new| {
                let calls = differ.compare_passes([old, new], None)?;
                let buffers = buffer_differences([old, new], &calls)?;
                Ok((calls, buffers))
            })
        })?;
        let olds = self.old.attachments(old)?;
        let news = self.new.attachments(pass)?;
        let mut outputs = Vec::new();
        for (place, new) in news.iter().enumerate() {
            let is_same = |old: &&Arc<Images>| old.after.name == new.after.name;
            let old = if olds.len() == news.len() { olds.get(place) } else { olds.iter().find(is_same) };
            let Some(old) = old else { continue };
            differ.surfaces.insert(0, [new.surface, old.surface]);
            if let Some(texels) = new.after.difference(&old.after) {
                outputs.push(OutputDifference { name: new.after.name.clone(), surface: new.surface, texels });
            }
        }
        let surfaces = std::mem::take(&mut differ.surfaces);
        let (changes, more_changes) = differ.into_changes();
        let label = self.new.passes[pass].label.clone();
        let difference = PassDifference {
            label,
            old,
            new: pass,
            outputs,
            buffers,
            changes,
            more_changes,
            calls,
            surfaces,
        };
        Ok(kept.insert(difference.into()).clone())
    }

    /// What one call is given differently.
    pub fn call(&self, pass: usize, call: u32) -> Result<Vec<Change>, Error> {
        let difference = self.pass(pass)?;
        let pair = *difference.pair_of(call)?;
        let mut differ = Differ::default();
        self.old.before(difference.old, |old| {
            self.new.before(pass, |new| differ.compare_passes([old, new], Some(pair)))
        })?;
        Ok(differ.into_changes().0)
    }

    /// Returns what the old capture has in the place of a surface, around the old pass.
    pub(super) fn old_images(&self, pass: usize, surface: Surface) -> Result<Arc<Images>, Error> {
        let difference = self.pass(pass)?;
        let known = |is_match: &dyn Fn(&Surface) -> bool| {
            difference.surfaces.iter().find(|[new, _]| is_match(new)).map(|&[_, old]| old)
        };
        let by_label = || {
            let label = &self.new.textures.get(surface.texture)?.label;
            self.old.textures.iter().rposition(|old| old.label == *label && !label.is_empty())
        };
        let texture = known(&|new| new.texture == surface.texture).map(|old| old.texture).or_else(by_label);
        let old = known(&|new| *new == surface).or(texture.map(|texture| Surface { texture, ..surface }));
        let unpaired = || {
            Error::Input(format!("the old capture has nothing in the place of texture {}", surface.texture))
        };
        self.old.images(difference.old, None, old.ok_or_else(unpaired)?)
    }

    /// What a texel holds around the old pass, and around the new one.
    pub fn texel(&self, pass: usize, surface: Surface, texel: [u32; 2]) -> Result<[PixelValues; 2], Error> {
        let new = self.new.texel(pass, None, surface, texel)?;
        Ok([PixelValues::new(&*self.old_images(pass, surface)?, texel), new])
    }

    /// One part of a binding in both captures.
    pub fn buffer(&self, pass: usize, call: u32, part: &str) -> Result<BufferComparison, Error> {
        let difference = self.pass(pass)?;
        let (new, new_copies) = self.new.buffer_with_copies(pass, call, part)?;
        let old = difference
            .old_call(call)
            .and_then(|call| self.old.buffer_with_copies(difference.old, call, part));
        let (old, old_copies) = match old {
            Ok(found) => found,
            Err(Error::Input(_)) => return Ok(BufferComparison { old: None, new, next_difference: None }),
            Err(error) => return Err(error),
        };
        let differences =
            old_copies.iter().zip(&new_copies).filter_map(|(old, own)| old.first_difference(own, new.next?));
        Ok(BufferComparison { next_difference: differences.min(), old: Some(old), new })
    }

    fn side_by_side(&self, pass: usize, [old, new]: [Invocation; 2]) -> Result<SideBySide, Error> {
        let old_values = self.old.invocation(self.old_pass(pass)?, old)?;
        let new_values = self.new.invocation(pass, new)?;
        let changes = self.call(pass, new_values.call.entry.number)?;
        Ok(SideBySide::new([old, new], old_values, new_values, changes))
    }

    /// An invocation of the new capture, beside the one that the old capture has in its place.
    pub fn invocation(&self, pass: usize, new: Invocation) -> Result<SideBySide, Error> {
        let difference = self.pass(pass)?;
        let old = match new {
            Invocation::Fragment { pixel, index } => {
                let unpaired =
                    || Error::Input("the old capture has no invocation in the place of that fragment".into());
                return self.pixel(pass, pixel, Some(index))?.side_by_side.ok_or_else(unpaired);
            }
            Invocation::Vertex { draw, vertex, instance } => {
                let [vertex, instance] = difference.pair_of(draw)?.in_old([vertex, instance]);
                Invocation::Vertex { draw: difference.old_call(draw)?, vertex, instance }
            }
            Invocation::Compute { dispatch, global_id } => {
                Invocation::Compute { dispatch: difference.old_call(dispatch)?, global_id }
            }
        };
        self.side_by_side(pass, [old, new])
    }

    /// Lays the vertices of a primitive side by side, and returns the first that differs, or else the last.
    fn vertices(
        &self,
        pass: usize,
        draw: u32,
        corners: impl Iterator<Item = [u32; 2]>,
    ) -> Result<Option<SideBySide>, Error> {
        let mut last = None;
        for [vertex, instance] in corners {
            match self.invocation(pass, Invocation::Vertex { draw, vertex, instance }) {
                Ok(both) if both.parting().is_some() => return Ok(Some(both)),
                Ok(both) => last = Some(both),
                // One side does not draw that vertex.
                Err(Error::Input(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(last)
    }

    /// Both histories of a pixel, with one fragment of each side by side.
    ///
    /// Unless one is `chosen`, that is the last one drawn whose result differs, or else the last one drawn.
    pub fn pixel(
        &self,
        pass: usize,
        pixel: [u32; 2],
        chosen: Option<usize>,
    ) -> Result<PixelComparison, Error> {
        let difference = self.pass(pass)?;
        let new = self.new.history(pass, pixel)?;
        let old = self.old.history(difference.old, pixel).map_err(|error| match error {
            Error::Input(words) => Error::Input(format!("in the old capture, {words}")),
            error => error,
        })?;
        if let Some(index) = chosen.filter(|&index| index >= new.fragments.len()) {
            return Err(Error::Input(format!("the pass has no fragment {index} there")));
        }
        let partner_of = |own: &Fragment| difference.partner_of(own, &old.fragments);
        let differs = |own: &Fragment| match partner_of(own).map(|index| &old.fragments[index]) {
            Some(other) if own.fate != Fate::Drawn => other.fate == Fate::Drawn,
            Some(other) => (other.fate, &other.output, other.depth) != (own.fate, &own.output, own.depth),
            None => own.fate == Fate::Drawn,
        };
        let last_drawn =
            |history: &PixelHistory| history.fragments.iter().rposition(|one| one.fate == Fate::Drawn);
        let index = chosen.or_else(|| new.fragments.iter().rposition(differs));
        // A fragment that only the old pass draws here has moved, which its vertices show.
        let is_gone = |index: usize| !new.fragments.iter().any(|own| partner_of(own) == Some(index));
        let gone = last_drawn(&old)
            .filter(|&gone| index.is_none() && is_gone(gone))
            .map(|gone| &old.fragments[gone]);
        let moved = gone
            .and_then(|gone| Some((gone, difference.calls.iter().find(|pair| pair.old == Some(gone.draw))?)));

        let side_by_side = match (moved, index.or_else(|| last_drawn(&new))) {
            (Some((gone, pair @ &CallPair { new: Some(draw), .. })), _) => self.vertices(
                pass,
                draw,
                gone.vertices.iter().map(|&vertex| pair.in_new([vertex, gone.instance])),
            )?,
            (_, Some(index)) => {
                let own = &new.fragments[index];
                let fragments = |other| [other, index].map(|index| Invocation::Fragment { pixel, index });
                let partner =
                    partner_of(own).filter(|&other| own.is_shaded && old.fragments[other].is_shaded);
                let corners = own.vertices.iter().map(|&vertex| [vertex, own.instance]);
                let vertices = if partner.is_none() { self.vertices(pass, own.draw, corners)? } else { None };
                // If its vertices are as they were, or the old pass lacks them, another primitive was drawn in its place.
                let has_moved = vertices.as_ref().is_some_and(|both| both.parting().is_some());
                match partner.or(old.last_shaded().filter(|_| own.is_shaded && !has_moved)) {
                    Some(other) => Some(self.side_by_side(pass, fragments(other))?),
                    None => vertices,
                }
            }
            _ => None,
        };
        Ok(PixelComparison { old, new, side_by_side })
    }
}
