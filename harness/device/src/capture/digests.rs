//! A small digest of each pass that a picture hangs on. Two of these lists tell which pass changed first, and in what.
//!
//! A pass has changed only if what it writes has. So an edit that leaves a pass's result alone never gets the blame.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use flate2::Crc;
use serde::{Deserialize, Serialize};
use viewproof_reference::private::{Call, Command, Memory, Output, Resource, pass_named};

use super::player::reference;
use super::{Capture, CaptureError, Work};

const FORMAT: u32 = 1;
const MOST_NAMES: usize = 6;

/// A CRC-32 for each named part.
type Parts = BTreeMap<String, u32>;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct PassDigest {
    label: String,
    /// Among the capture's passes, from 0.
    number: usize,
    /// By entry point.
    shader: Parts,
    state: Parts,
    /// By the shaders' variables.
    inputs: Parts,
    output: u32,
}

/// What a snapshot keeps of its passes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassDigests {
    format: u32,
    /// The name of the file that a failure leaves. It has no folder.
    pub capture: String,
    passes: Vec<PassDigest>,
}

/// Why a picture has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cause {
    /// A sentence, without its capital and its stop.
    pub words: String,
    /// Among the passes of the new picture's capture.
    pub pass: Option<usize>,
}

fn add(parts: &mut Parts, name: &str, bytes: &[u8]) {
    let (hash, mut crc) = (parts.entry(name.into()).or_default(), Crc::new());
    crc.update(&hash.to_le_bytes());
    crc.update(bytes);
    *hash = crc.sum();
}

/// Hashes of memory, each kept until its resource is written.
#[derive(Default)]
struct Contents {
    /// By address, and then by a buffer's range.
    hashes: HashMap<usize, HashMap<Range<usize>, [u8; 4]>>,
    /// Immediates get a new buffer for each call, and no later one may have its address.
    kept: Vec<Resource>,
    /// Those of the current pass that have been hashed: each one's module, name and overrides.
    shaders: HashSet<(usize, String, String)>,
}

fn hash_of(outputs: &[Output]) -> Result<[u8; 4], CaptureError> {
    let mut crc = Crc::new();
    for output in outputs {
        let mut words = output.save().map_err(CaptureError::of)?;
        words.iter_mut().for_each(|word| *word = word.to_le());
        crc.update(bytemuck::cast_slice(&words));
    }
    Ok(crc.sum().to_le_bytes())
}

impl Contents {
    /// Of a buffer's range, or of all of a texture.
    fn of(&mut self, resource: &Resource) -> Result<[u8; 4], CaptureError> {
        let Some(memory) = Memory::of(resource) else { return Ok([0; 4]) };
        let range = if let Resource::Buffer(range) = resource { Some(range) } else { None };
        match self
            .hashes
            .entry(memory.address())
            .or_default()
            .entry(range.map_or(0..0, |range| range.bytes.clone()))
        {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(entry) => {
                self.kept.push(resource.clone());
                Ok(*entry.insert(hash_of(
                    &range.map_or_else(|| memory.parts(), |range| vec![Output::Words(range.clone())]),
                )?))
            }
        }
    }
}

impl PassDigest {
    fn add_call(&mut self, call: &Call<'_>, contents: &mut Contents) -> Result<(), CaptureError> {
        for entry in call.shaders().into_iter().map(|shader| &shader.entry_point) {
            // How many draws use it is state. Two modules may each have an entry point of this name.
            let constants = format!("{:?}", entry.constants);
            if contents.shaders.insert((
                Arc::as_ptr(&entry.module).addr(),
                entry.name.clone(),
                constants.clone(),
            )) {
                add(&mut self.shader, &entry.name, (entry.significant_text() + &constants).as_bytes());
            }
        }
        add(&mut self.state, "calls", call.in_words().as_bytes());
        call.state_in_words().iter().for_each(|(name, words)| add(&mut self.state, name, words.as_bytes()));
        let vertices = call.state.vertex_buffers.values().flatten().map(|range| ("the vertices", *range));
        for (name, range) in vertices.chain(call.state.index_buffer.map(|(range, _)| ("the indices", range)))
        {
            add(&mut self.inputs, name, &contents.of(&Resource::Buffer(range.clone()))?);
        }
        for input in call.inputs() {
            let name = format!("`{}`", input.name);
            for resource in input.resources.iter() {
                add(&mut self.inputs, &name, resource.in_words().as_bytes());
                add(&mut self.inputs, &name, &contents.of(resource)?);
            }
        }
        Ok(())
    }

    /// Of all but its output, before it runs.
    fn new(number: usize, pass: &Command, contents: &mut Contents) -> Result<Self, CaptureError> {
        contents.shaders.clear();
        let (shader, state, inputs) = Default::default();
        let (mut this, mut outcome) =
            (Self { label: pass.label().into(), number, shader, state, inputs, output: 0 }, Ok(()));
        if let Command::Pass { targets: Some(targets), .. } = pass {
            add(&mut this.state, "attachments", targets.in_words().concat().as_bytes());
            for texture in targets.loaded() {
                add(
                    &mut this.inputs,
                    "the attachments that it loads",
                    &hash_of(&Memory::Texture(texture).parts())?,
                );
            }
        }
        pass.for_each_call(|call| outcome = outcome.clone().and_then(|()| this.add_call(call, contents)));
        outcome.map(|()| this)
    }

    fn changes_from(&self, old: &Self) -> String {
        let kinds = [
            ("shader", &self.shader, &old.shader),
            ("state", &self.state, &old.state),
            ("inputs", &self.inputs, &old.inputs),
        ];
        let changed = kinds.into_iter().filter(|(_, new, old)| new != old).map(|(kind, new, old)| {
            let mut names = Vec::from_iter(
                new.keys()
                    .chain(old.keys().filter(|name| !new.contains_key(*name)))
                    .filter(|name| new.get(*name) != old.get(*name))
                    .map(String::as_str),
            );
            if names.len() > MOST_NAMES {
                names.splice(MOST_NAMES.., ["and more"]);
            }
            format!("in its {kind} ({})", names.join(", "))
        });
        match Vec::from_iter(changed).join(" and ") {
            words if words.is_empty() => "though all that it is given is the same".into(),
            words => words,
        }
    }
}

impl PassDigests {
    /// It runs those passes again, on the current rayon pool.
    pub fn new(capture: &Capture, file: String) -> Result<Self, CaptureError> {
        let (work, mut executor) = (Work::started(capture)?, reference());
        let (mut contents, mut passes) = (Contents::default(), Vec::new());
        let places =
            Vec::from_iter((0..work.steps.len()).filter(|&place| work.steps[place].as_pass().is_some()));
        for place in work.ancestors() {
            let step = &work.steps[place];
            let number = places.partition_point(|&earlier| earlier < place);
            let digest =
                step.as_pass().map(|pass| PassDigest::new(number, pass, &mut contents)).transpose()?;
            step.run(&mut executor);
            let outputs = step.outputs();
            outputs.iter().for_each(|output| _ = contents.hashes.remove(&output.memory().address()));
            if let Some(digest) = digest {
                passes.push(PassDigest { output: u32::from_le_bytes(hash_of(&outputs)?), ..digest });
            }
        }
        Ok(Self { format: FORMAT, capture: file, passes })
    }

    /// As a snapshot holds it.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    /// Nothing if it is damaged or of a later format. The pictures can still be compared.
    pub fn from_json(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().filter(|digests: &Self| digests.format == FORMAT)
    }

    /// Passes with one label are paired from the last back, since a list may start anywhere in a history of frames.
    pub fn cause_since(&self, old: &Self) -> Cause {
        fn with_label<'a>(
            list: &'a [PassDigest],
            label: &'a str,
        ) -> impl DoubleEndedIterator<Item = &'a PassDigest> {
            list.iter().filter(move |pass| pass.label == label)
        }
        // A pass that has moved, or has a new label, still writes what it did.
        let is_in =
            |list: &[PassDigest], pass: &PassDigest| list.iter().any(|other| other.output == pass.output);
        let gone = old.passes.iter().find(|pass| {
            with_label(&self.passes, &pass.label).next().is_none() && !is_in(&self.passes, pass)
        });
        let gone = gone.map(|pass| format!("{} no longer adds to it", pass_named(&pass.label)));
        for (place, pass) in self.passes.iter().enumerate().filter(|(_, pass)| !is_in(&old.passes, pass)) {
            let (name, later) =
                (pass_named(&pass.label), with_label(&self.passes[place + 1..], &pass.label).count());
            let words = match with_label(&old.passes, &pass.label).nth_back(later) {
                Some(old) if old.output != pass.output => {
                    format!("{name} changed first, {}", pass.changes_from(old))
                }
                None if with_label(&old.passes, &pass.label).next().is_none() => format!("{name} is new"),
                _ => continue,
            };
            return Cause {
                words: gone.iter().fold(words, |words, gone| format!("{words}; {gone}")),
                pass: Some(pass.number),
            };
        }
        Cause {
            words: gone
                .unwrap_or("no pass changed on the reference, so a copy, an upload or the device did".into()),
            pass: None,
        }
    }
}
