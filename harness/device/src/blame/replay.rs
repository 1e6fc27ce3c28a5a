//! Runs a capture's passes again, to hash what each reads and writes, and to follow who wrote what it reads.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use viewproof_reference::private::command::{Call, Command, Digest, Memory, Output, PassCommand};
use viewproof_reference::private::resource::BufferRange;
use viewproof_reference::private::shader::Resource;

use super::recipe::{Recipe, Tally, for_each_call};
use super::shader_text::ShaderHashes;
use super::{InputDigest, PassDigest, PassDigests, Past, format_1};
use crate::capture::{Capture, CaptureError, Step, Work};

pub(super) const VERTICES: &str = "the vertices";
pub(super) const INDICES: &str = "the indices";
pub(super) const LOADED_ATTACHMENTS: &str = "the attachments that it loads";
pub(super) const INDIRECT_ARGUMENTS: &str = "the indirect arguments";

/// Nothing says which words of a binding a shader has written, so all of it is hashed again after each pass. For bindings
/// of this size, passes that repeat a later one's write are digested only until they sum to the limit.
const MIN_LARGE_BINDING_BYTES: usize = 8 << 20;
const MAX_REPEATED_BYTES: usize = 384 << 20;

/// Splits an input's name, such as `` `frame`.eye ``, into its variable and its member, which may be empty.
pub(super) fn variable_and_member(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or((name, ""))
}

/// The passes whose results some memory holds.
#[derive(Clone, Default)]
struct Writers {
    /// Places among the window's passes.
    in_window: BTreeSet<usize>,
    /// Labels.
    older: BTreeSet<String>,
}

impl Writers {
    fn include(&mut self, other: &Self) {
        self.in_window.extend(&other.in_window);
        self.older.extend(other.older.iter().cloned());
    }
}

/// What is known of one buffer or texture.
#[derive(Default)]
struct Tracked {
    /// The regions that passes have written, by themselves or through copies.
    written: Vec<(Output, Writers)>,
    /// The hash of each region that has been read, until a step writes there. Keeping the region keeps the resource
    /// alive, so that the buffer of a later call's immediates cannot get its address.
    hashes: HashMap<[Range<usize>; 5], (Output, u64)>,
}

/// All resources, by their addresses.
#[derive(Default)]
struct Memories(HashMap<usize, Tracked>);

impl Memories {
    fn of(&mut self, region: &Output) -> &mut Tracked {
        self.0.entry(region.memory().address()).or_default()
    }

    fn hash(&mut self, region: &Output) -> u64 {
        let (_, spans) = region.key();
        if let Some((_, hash)) = self.of(region).hashes.get(&spans) {
            return *hash;
        }
        // A large region is hashed in pieces, so that after a small write only one is hashed again.
        let hash = match &region.pieces()[..] {
            [_] => Digest::of_memory(region),
            pieces => Digest::of_numbers(&Vec::from_iter(pieces.iter().map(|piece| self.hash(piece)))),
        };
        self.of(region).hashes.insert(spans, (region.clone(), hash));
        hash
    }

    fn add_writers_of(&mut self, region: &Output, writers: &mut Writers) {
        for (_, own) in self.of(region).written.iter().filter(|(written, _)| written.overlaps(region)) {
            writers.include(own);
        }
    }

    /// Notes a step that has run. With no writers, its bytes are the program's own.
    fn add_step(&mut self, step: &Step, writers: &Writers) {
        for region in step.overwritten() {
            self.of(&region).written.retain(|(written, _)| !region.contains(written));
        }
        for region in step.outputs() {
            let tracked = self.of(&region);
            tracked.hashes.retain(|_, (hashed, _)| !hashed.overlaps(&region));
            if !writers.in_window.is_empty() || !writers.older.is_empty() {
                tracked.written.push((region, writers.clone()));
            }
        }
    }
}

/// An [`InputDigest`] that is being made.
#[derive(Default)]
struct Input {
    contents: Tally,
    resource: Option<String>,
    writers: Writers,
}

impl Input {
    /// Takes in what one call sees, and returns its hash. `how` is the hash of the way in which it is bound.
    fn add(&mut self, regions: &[Output], how: u64, memories: &mut Memories) -> u64 {
        let mut digest = Digest::default();
        digest.add(how);
        for region in regions {
            digest.add(memories.hash(region));
            memories.add_writers_of(region, &mut self.writers);
            self.resource.get_or_insert_with(|| region.memory().label().into());
        }
        self.contents.add(digest.finish(), 1);
        digest.finish()
    }

    fn into_digest(self) -> InputDigest {
        InputDigest {
            contents: self.contents.part(),
            resource: self.resource.unwrap_or_default(),
            writers: self.writers.in_window.into_iter().collect(),
            older_writers: self.writers.older.into_iter().collect(),
        }
    }
}

/// Returns each thing that a call reads: its name, its memory, and the way in which it is bound, in words.
pub(super) fn reads_of(
    call: &Call<'_>,
    command: &PassCommand,
    shaders: &mut ShaderHashes,
) -> Vec<(String, Vec<Output>, String)> {
    let words = |range: &BufferRange| Output::Words(range.clone());
    let first_bytes = |range: &BufferRange, count: u64| {
        Output::Words(BufferRange::new(range.buffer.clone(), range.bytes.start as u64, Some(count)))
    };
    let mut reads = Vec::new();
    let vertices = Vec::from_iter(call.state.vertex_buffers.values().flatten().map(|range| words(range)));
    if !vertices.is_empty() {
        reads.push((VERTICES.into(), vertices, String::new()));
    }
    if let Some((range, format)) = call.state.index_buffer {
        reads.push((INDICES.into(), vec![words(range)], format!("{format:?}")));
    }
    let arguments = match command {
        PassCommand::DrawIndirect(draws) => {
            let bytes_per_draw = if draws.is_indexed { 20 } else { 16 };
            let arguments = first_bytes(&draws.arguments, bytes_per_draw * u64::from(draws.count));
            draws.count_buffer.iter().map(|count| first_bytes(count, 4)).chain([arguments]).collect()
        }
        PassCommand::DispatchIndirect { arguments, .. } => vec![first_bytes(arguments, 12)],
        _ => Vec::new(),
    };
    if !arguments.is_empty() {
        reads.push((INDIRECT_ARGUMENTS.into(), arguments, String::new()));
    }
    for input in call.inputs() {
        // Many passes may share one struct of uniforms, and each depends only on the members that it names.
        let mut is_named =
            |member| call.shaders().into_iter().any(|shader| shaders.accesses(shader, &input.name, member));
        let members = if is_named(None) { Vec::new() } else { input.members() };
        let named = Vec::from_iter(members.iter().filter(|(member, _)| is_named(Some(member))));
        if !named.is_empty() {
            for (member, memory) in named {
                reads.push((format!("`{}`.{member}", input.name), vec![memory.clone()], String::new()));
            }
            continue;
        }
        let regions = input.resources.iter().flat_map(Resource::contents).collect();
        let how = input.resources.iter().map(Resource::in_words).collect();
        reads.push((format!("`{}`", input.name), regions, how));
    }
    reads
}

/// Hashes all of a pass but its output, before it runs.
fn digest_of(
    pass: &Command,
    number: usize,
    memories: &mut Memories,
    shaders: &mut ShaderHashes,
) -> PassDigest {
    let mut inputs = BTreeMap::<String, Input>::new();
    if let Command::Pass { targets: Some(targets), .. } = pass {
        let loaded = targets.loaded_aspects();
        if !loaded.is_empty() {
            inputs.entry(LOADED_ATTACHMENTS.into()).or_default().add(&loaded, 0, memories);
        }
    }
    let mut sequence = Digest::default();
    let mut sources = Vec::new();
    let mut seen_shaders = HashSet::new();
    for_each_call(pass, |call, command, arguments| {
        sequence.add(arguments);
        sequence.add(Digest::of(format!("{:?}", call.state_in_words()).as_bytes()));
        for shader in call.shaders() {
            sequence.add(shaders.of(shader));
            if seen_shaders.insert(Arc::as_ptr(shader)) {
                sources.extend(shaders.sources(shader));
            }
        }
        for (name, regions, how) in reads_of(call, command, shaders) {
            sequence.add(inputs.entry(name).or_default().add(&regions, Digest::of(how.as_bytes()), memories));
        }
    });
    let mut recipe = Recipe::default();
    recipe.add_pass(pass);
    PassDigest {
        label: pass.label().into(),
        number,
        recipe: recipe.into_digest(shaders),
        inputs: inputs.into_iter().map(|(name, input)| (name, input.into_digest())).collect(),
        sequence: sequence.finish() as u32,
        output: 0,
        sources,
    }
}

/// Returns the place of the first step to be digested. Earlier passes are run, and count as older than the window.
fn first_digested(steps: &[Step], ancestors: &[usize]) -> usize {
    let mut writes = HashSet::new();
    let mut repeated_bytes = 0;
    for &place in ancestors.iter().rev() {
        let Some(pass) = steps[place].as_pass() else { continue };
        for output in pass.outputs() {
            let Output::Words(BufferRange { bytes, .. }) = &output else { continue };
            if bytes.len() < MIN_LARGE_BINDING_BYTES {
                continue;
            }
            let mut shaders = BTreeSet::new();
            for_each_call(pass, |call, _, _| shaders.extend(call.shaders().into_iter().map(Arc::as_ptr)));
            if !writes.insert((shaders, output.key())) {
                repeated_bytes += bytes.len();
            }
        }
        if repeated_bytes > MAX_REPEATED_BYTES {
            return place + 1;
        }
    }
    0
}

/// A region that passes may have written before the capture.
pub(super) struct OlderWrite {
    pub region: Output,
    pub labels: Vec<String>,
}

fn older_writes(work: &Work, past: &Past) -> Vec<OlderWrite> {
    let buffers = work.buffers.iter().map(Memory::Buffer).zip(&past.buffer_writers);
    let textures = work.textures.iter().map(Memory::Texture).zip(&past.texture_writers);
    let mut writes = Vec::new();
    for (memory, labels) in buffers.chain(textures).filter(|(_, labels)| !labels.is_empty()) {
        for region in memory.parts() {
            writes.push(OlderWrite { region, labels: labels.clone() });
        }
    }
    writes
}

pub(super) fn add_passes(
    capture: &Capture,
    digests: &mut PassDigests,
    wants_format_1: bool,
) -> Result<(), CaptureError> {
    let work = Work::started(capture)?;
    digests.has_older_work = capture.past.has_work;
    add_passes_of(capture, &work, older_writes(&work, &capture.past), digests, wants_format_1)
}

/// Runs the capture's work, which has just been started.
pub(super) fn add_passes_of(
    capture: &Capture,
    work: &Work,
    older_writes: Vec<OlderWrite>,
    digests: &mut PassDigests,
    wants_format_1: bool,
) -> Result<(), CaptureError> {
    let mut memories = Memories::default();
    for OlderWrite { region, labels } in older_writes {
        let writers = Writers { older: labels.into_iter().collect(), ..Writers::default() };
        memories.of(&region).written.push((region, writers));
    }
    let mut executor = capture.executor();
    let mut shaders = ShaderHashes::default();
    let mut format_1 = wants_format_1.then(format_1::Hasher::default);
    let pass_places =
        Vec::from_iter((0..work.steps.len()).filter(|&place| work.steps[place].as_pass().is_some()));
    let ancestors = work.ancestors();
    let first_digested = first_digested(&work.steps, &ancestors);
    for place in ancestors {
        let step = &work.steps[place];
        let is_digested = place >= first_digested;
        let mut writers = Writers::default();
        if let Some(pass) = step.as_pass().filter(|_| !is_digested) {
            writers.older.insert(pass.label().into());
        } else if let Some(pass) = step.as_pass() {
            writers.in_window.insert(digests.passes.len());
            let number = pass_places.partition_point(|&earlier| earlier < place);
            digests.passes.push(digest_of(pass, number, &mut memories, &mut shaders));
        } else if let Step::Run(copy) = step {
            for source in copy.copied() {
                memories.add_writers_of(&source, &mut writers);
            }
        }
        if let Some(hasher) = format_1.as_mut().filter(|_| is_digested) {
            hasher.before(step)?;
        }
        step.run(&mut executor);
        memories.add_step(step, &writers);
        if let Some(hasher) = &mut format_1 {
            hasher.after(step)?;
        }
        if let (Some(_), Some(digest)) = (step.as_pass(), digests.passes.last_mut()) {
            let hashes = Vec::from_iter(step.outputs().iter().map(|output| memories.hash(output)));
            digest.output = Digest::of_numbers(&hashes) as u32;
        }
    }
    let mut picture = Input::default();
    if let Some(texture) = &work.picture {
        picture.add(&Memory::Texture(texture).parts(), 0, &mut memories);
    }
    digests.picture = picture.into_digest();
    digests.has_older_work |= first_digested > 0;
    digests.format_1 = format_1.map_or(Vec::new(), |hasher| hasher.passes);
    Ok(())
}
