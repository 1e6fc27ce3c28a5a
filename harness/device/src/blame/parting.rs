//! Finds the pass at which two pictures part, and the bytes that differ there.
//!
//! A snapshot has only hashes of the approved side. Here both sides have a capture, so each is run up to the pass, and
//! what the two are about to read is compared word by word.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use viewproof_reference::private::command::{Command, Memory, Output};
use viewproof_reference::private::pass_named;
use viewproof_reference::private::resource::BufferRange;

use super::cause::{Walk, listed, more_passes};
use super::pairing::{Changes, Pairing};
use super::recipe::for_each_call;
use super::replay::{LOADED_ATTACHMENTS, reads_of};
use super::shader_text::ShaderHashes;
use super::{Excerpt, InputDigest, PassDigest, PassDigests};
use crate::capture::{Capture, CaptureError, LastWrite, Moment, Work};

const MAX_PASSES: usize = 3;
const MAX_INPUTS: usize = 4;
/// Differing words with fewer equal bytes between them are one range, since they are likely to be one element.
const MIN_GAP_BYTES: usize = 64;

/// The work behind one of the two pictures.
#[derive(Clone, Copy)]
pub(crate) struct Recording<'a> {
    /// As a message names it, such as "the fresh renderer".
    pub name: &'a str,
    pub capture: &'a Capture,
    pub moment: &'a Moment,
}

/// A recording that has been run up to one pass.
struct Paused<'a> {
    recording: Recording<'a>,
    /// By the name of each input, the distinct regions that the pass's calls read through it.
    inputs: BTreeMap<String, Vec<Output>>,
    /// From the address of each of the capture's resources to the one that it had on the device.
    addresses: HashMap<usize, usize>,
    /// How many passes are yet to run.
    passes_left: usize,
}

fn inputs_of(pass: &Command) -> BTreeMap<String, Vec<Output>> {
    let mut inputs = BTreeMap::<String, Vec<Output>>::new();
    if let Command::Pass { targets: Some(targets), .. } = pass {
        inputs.insert(LOADED_ATTACHMENTS.into(), targets.loaded_aspects());
    }
    let mut shaders = ShaderHashes::default();
    let mut seen = HashSet::new();
    for_each_call(pass, |call, command, _| {
        for (name, mut regions, _) in reads_of(call, command, &mut shaders) {
            regions.retain(|region| seen.insert((name.clone(), region.key())));
            inputs.entry(name).or_default().append(&mut regions);
        }
    });
    inputs
}

impl<'a> Paused<'a> {
    /// `number` counts the capture's passes from 0.
    fn before(recording: Recording<'a>, number: usize) -> Result<Self, CaptureError> {
        let Recording { capture, .. } = recording;
        let work = Work::started(capture)?;
        let mut passes =
            work.steps.iter().enumerate().filter_map(|(place, step)| Some((place, step.as_pass()?)));
        let (place, pass) = passes.nth(number).ok_or(CaptureError::of("the capture lacks the pass"))?;
        let mut executor = capture.executor();
        for step in &work.steps[..place] {
            step.run(&mut executor);
        }
        let buffers = work.buffers.iter().map(Memory::Buffer).zip(&capture.past.buffer_addresses);
        let textures = work.textures.iter().map(Memory::Texture).zip(&capture.past.texture_addresses);
        let addresses =
            buffers.chain(textures).map(|(memory, &address)| (memory.address(), address)).collect();
        Ok(Self { recording, inputs: inputs_of(pass), addresses, passes_left: 1 + passes.count() })
    }

    fn last_write(&self, region: &Output) -> Option<LastWrite> {
        let (address, spans) = region.key();
        self.recording.moment.last_write(*self.addresses.get(&address)?, &spans, self.passes_left)
    }
}

/// How one region differs between the sides, in clauses, and who wrote it on the first side.
struct RegionDifference {
    clauses: Vec<String>,
    last_write: Option<LastWrite>,
}

/// Tells the first range of a buffer that differs. A range has one last write, so that what is said of it holds for all.
fn buffer_difference(
    range: &BufferRange,
    [own, other]: [&[u32]; 2],
    [first, second]: &[Paused<'_>; 2],
) -> RegionDifference {
    let words = own.iter().zip(other).enumerate();
    let mut offsets =
        words.filter(|(_, (own, other))| own != other).map(|(word, _)| range.bytes.start + 4 * word);
    let mut difference = RegionDifference { clauses: Vec::new(), last_write: None };
    if let Some(start) = offsets.next() {
        let first_word = Output::Words(BufferRange::new(range.buffer.clone(), start as u64, Some(4)));
        difference.last_write = first.last_write(&first_word);
        let limit = difference.last_write.as_ref().map_or(usize::MAX, |write| write.end);
        let mut end = start + 4;
        let mut last_end = end;
        for offset in offsets {
            last_end = offset + 4;
            if offset < limit.min(end + MIN_GAP_BYTES) {
                end = last_end;
            }
        }
        let more = if last_end > end { format!(" (and others up to {last_end})") } else { String::new() };
        difference.clauses.push(format!("bytes {start}..{end} of {}{more}", first_word.name()));
    }
    if own.len() != other.len() {
        let [own, other] = [own, other].map(size_of_val);
        difference
            .clauses
            .push(format!("bound with {own} bytes where {} has {other}", second.recording.name));
    }
    difference
}

/// Says how an input's contents differ between the sides, if they do. `writer` is the last pass known to write it.
fn input_difference(
    name: &str,
    sides: &[Paused<'_>; 2],
    writer: Option<&str>,
) -> Result<Option<String>, CaptureError> {
    let [regions, other_regions] =
        sides.each_ref().map(|side| side.inputs.get(name).map_or(&[][..], Vec::as_slice));
    for (region, other_region) in regions.iter().zip(other_regions) {
        let own = region.save().map_err(CaptureError::of)?;
        let other = other_region.save().map_err(CaptureError::of)?;
        if own == other {
            continue;
        }
        let RegionDifference { mut clauses, last_write } = match region {
            Output::Words(range) => buffer_difference(range, [&own, &other], sides),
            Output::Texels(_) => {
                let size = if own.len() == other.len() { "" } else { ", which have another size" };
                let clauses = vec![format!("the texels of {}{size}", region.name())];
                RegionDifference { clauses, last_write: sides[0].last_write(region) }
            }
        };
        let by_pass = || Some(format!("last written by {}", pass_named(writer?)));
        clauses.extend(last_write.map(|write| write.words).or_else(by_pass));
        return Ok(Some(format!("in {name}, {}", clauses.join(", "))));
    }
    Ok(None)
}

/// A pass whose output differs, though no pass that both sides ran before it accounts for that.
struct Root<'a> {
    passes: [&'a PassDigest; 2],
    changes: &'a Changes,
}

/// Returns the latest root of each label, in the order of a frame.
fn roots<'a>(walk: &'a Walk<'_>, [first, second]: &'a [PassDigests; 2]) -> Vec<Root<'a>> {
    let comparison = &walk.comparison;
    let has_parted = |&place: &usize| walk.reaches_picture[place] && comparison.pairs[place].is_some();
    let mut roots = Vec::<Root<'_>>::new();
    for (place, pass) in first.passes.iter().enumerate().rev() {
        let Pairing::Paired(changes) = &comparison.pairings[place] else { continue };
        let Some(pair) = comparison.pairs[place] else { continue };
        let mut writers = changes.inputs.iter().flat_map(|change| &pass.inputs[&change.name].writers);
        let is_repeat =
            !pass.label.is_empty() && roots.iter().any(|later| later.passes[0].label == pass.label);
        if walk.reaches_picture[place] && !writers.any(has_parted) && !is_repeat {
            roots.push(Root { passes: [pass, &second.passes[pair]], changes });
        }
    }
    roots.reverse();
    roots
}

impl Root<'_> {
    /// Names each thing that differs, so that another pass that shares them all need not be told.
    fn causes(&self) -> impl Iterator<Item = &str> {
        let Changes { shaders, state, inputs, .. } = self.changes;
        let inputs = inputs.iter().map(|change| &change.name);
        shaders.iter().flatten().chain(state).chain(inputs).map(String::as_str)
    }

    /// Returns a line for each difference.
    fn in_words(
        &self,
        recordings: [Recording<'_>; 2],
        digests: &PassDigests,
    ) -> Result<Vec<String>, CaptureError> {
        let mut lines = Vec::new();
        if let Some(names) = &self.changes.shaders {
            lines.push(listed("shader", names.clone()));
        }
        if !self.changes.state.is_empty() {
            lines.push(listed("state", self.changes.state.clone()));
        }
        let [pass, pair] = self.passes;
        let sides =
            [Paused::before(recordings[0], pass.number)?, Paused::before(recordings[1], pair.number)?];
        let writer = |input: &'_ InputDigest| match input.writers.last() {
            Some(&place) => Some(digests.passes[place].label.clone()),
            None => input.older_writers.last().cloned(),
        };
        let mut inputs = Vec::from_iter(
            self.changes.inputs.iter().map(|change| (writer(&pass.inputs[&change.name]), change)),
        );
        // Uploads come first. What a pass left in an earlier frame often differs, and is often never read.
        inputs.sort_by_key(|(writer, _)| writer.is_some());
        let mut differences = Vec::new();
        for (writer, change) in inputs {
            match input_difference(&change.name, &sides, writer.as_deref())? {
                Some(difference) => differences.push(difference),
                None if change.is_certain => differences.push(format!("in how {} is bound", change.name)),
                None => {}
            }
        }
        if differences.len() > MAX_INPUTS {
            differences.splice(MAX_INPUTS.., ["in more of its inputs".into()]);
        }
        lines.extend(differences);
        if lines.is_empty() {
            let has_other_order = self.changes.has_other_order;
            lines.push(
                if has_other_order { "in the order of its calls" } else { "in what its outputs held before" }
                    .into(),
            );
        }
        Ok(lines)
    }
}

/// Says which passes lead to the picture on one side alone, if any do.
fn unpaired(name: &str, labels: BTreeSet<&str>) -> Option<String> {
    let mut passes = Vec::from_iter(labels.iter().take(MAX_PASSES).map(|label| pass_named(label)));
    if labels.len() > MAX_PASSES {
        passes.push(format!("and {}", more_passes(labels.len() - MAX_PASSES)));
    }
    (!passes.is_empty()).then(|| format!("only {name} runs {} for this picture", passes.join(", ")))
}

/// Says in a few lines where two pictures part. It runs their passes again, on the current rayon pool.
/// With that come the lines of WGSL that the second has in place of the first's.
pub(crate) fn parting(recordings: [Recording<'_>; 2]) -> Result<(Vec<String>, Vec<Excerpt>), CaptureError> {
    let [first, second] = recordings.map(|Recording { capture, moment, .. }| {
        PassDigests::new(Some(capture), &moment.histories, String::new(), None)
    });
    let digests = [first?, second?];
    let walk = Walk::new(&digests[0], &digests[1]);
    let mut lines = Vec::new();
    let mut told = BTreeSet::new();
    let mut told_passes = 0;
    let roots = roots(&walk, &digests);
    for root in &roots {
        let has_news = told_passes == 0 || root.causes().any(|cause| !told.contains(cause));
        if !has_news || told_passes == MAX_PASSES {
            continue;
        }
        told.extend(root.causes());
        let again = if told_passes == 0 { "" } else { "also " };
        let [pass, pair] = root.passes.map(|pass| pass_named(&pass.label));
        let other =
            if pass == pair { String::new() } else { format!(", where {} has {pair}", recordings[1].name) };
        lines.push(format!("they {again}part at {pass}{other}:"));
        lines.extend(root.in_words(recordings, &digests[0])?.iter().map(|line| format!("  {line}")));
        told_passes += 1;
    }
    let passes = digests[0].passes.iter().zip(&walk.comparison.pairings).zip(&walk.reaches_picture);
    let new = passes.filter(|((_, pairing), reaches)| matches!(pairing, Pairing::New) && **reaches);
    lines.extend(unpaired(recordings[0].name, new.map(|((pass, _), _)| &*pass.label).collect()));
    lines.extend(unpaired(recordings[1].name, walk.comparison.gone.iter().map(String::as_str).collect()));
    if lines.is_empty() && digests[0].passes.is_empty() != digests[1].passes.is_empty() {
        // One side has not drawn the picture again, which an alignment takes for a shorter window.
        for (recording, side) in recordings.iter().zip(&digests) {
            lines.extend(unpaired(recording.name, side.passes.iter().map(|pass| &*pass.label).collect()));
        }
    }
    if lines.is_empty() {
        lines.push("no captured pass differs, so they part in a copy, an upload or earlier work".into());
    }
    Ok((lines, digests[1].shader_lines_since(&digests[0])))
}
