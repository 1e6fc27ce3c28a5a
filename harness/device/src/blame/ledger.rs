//! A running account of all that a device has been given, by the labels of its passes.
//!
//! The capture's window holds only the latest passes. The ledger lets a failure name an older cause, such as a pass that
//! baked a table at the start. It holds no contents, so it does not grow with the number of frames.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, Weak};

use viewproof_reference::private::command::{Command, Digest, Memory, Output};
use viewproof_reference::private::resource::BufferRange;

use super::HistoryDigest;
use super::recipe::{Recipe, Tally, parts_of};
use super::shader_text::ShaderHashes;

/// A program may put a frame's number in each label. Passes with further labels share the last history.
const MAX_HISTORIES: usize = 1024;
/// Resources with further labels share one name.
const MAX_UPLOAD_LABELS: usize = 64;

type Spans = [Range<usize>; 5];

/// All the passes with one label.
#[derive(Clone, Default)]
struct History {
    label: String,
    recipe: Recipe,
    uploads: BTreeMap<String, Tally>,
    /// The places of the histories whose results they have read.
    reads_from: BTreeSet<usize>,
}

/// Where a resource's contents have come from.
struct Origin {
    /// It keeps the resource's address from being used again.
    resource: Weak<dyn Any + Send + Sync>,
    /// The sum of the hashes of the uploads that no pass has read yet.
    unread_uploads: Option<u64>,
    /// The part that was last hashed, with its hash, if nothing has written the resource since.
    last_hashed: Option<(Spans, u64)>,
    /// The places of the histories that have written it, each with the number of its first such step.
    writers: BTreeMap<usize, usize>,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// A picture shares these, and each is copied when it next changes.
    histories: Vec<Arc<History>>,
    places: HashMap<String, usize>,
    origins: HashMap<usize, Origin>,
    /// How many origins were left when those of dropped resources were last removed.
    live_origins: usize,
}

impl Ledger {
    fn origin(&mut self, memory: Memory<'_>) -> &mut Origin {
        if self.origins.len() > 2 * self.live_origins {
            self.origins.retain(|_, origin| origin.resource.strong_count() > 0);
            self.live_origins = self.origins.len().max(64);
        }
        self.origins.entry(memory.address()).or_insert_with(|| Origin {
            resource: match memory {
                Memory::Buffer(buffer) => Arc::downgrade(buffer) as _,
                Memory::Texture(texture) => Arc::downgrade(texture) as _,
            },
            unread_uploads: None,
            last_hashed: None,
            writers: BTreeMap::new(),
        })
    }

    /// Notes that the program has put bytes with this hash there.
    fn add_upload(&mut self, to: &Output, bytes: u64) {
        let (_, spans) = to.key();
        let mut digest = Digest::default();
        digest.add(bytes);
        for span in spans {
            digest.add(span.start as u64);
        }
        let origin = self.origin(to.memory());
        origin.last_hashed = None;
        let sum = origin.unread_uploads.get_or_insert(0);
        *sum = sum.wrapping_add(digest.finish());
    }

    pub fn add_write(&mut self, to: &BufferRange, bytes: &[u8]) {
        let to = Output::Words(to.clone());
        let hash = Digest::of(bytes);
        self.add_upload(&to, hash);
        self.origin(to.memory()).last_hashed = Some((to.key().1, hash));
    }

    /// Hashes a part of a resource that no pass has written. A staging buffer's bytes were hashed as they came.
    fn hash_of(&mut self, source: &Output) -> u64 {
        let (_, spans) = source.key();
        let known = &mut self.origin(source.memory()).last_hashed;
        known.take_if(|(hashed, _)| *hashed != spans);
        known.get_or_insert_with(|| (spans, Digest::of_memory(source))).1
    }

    /// Takes a command before it runs. `step` is its number among all that the window has seen.
    pub fn add_command(&mut self, command: &Command, outputs: &[Output], step: usize) {
        let bytes = match command {
            Command::Pass { .. } => return self.add_pass(command, outputs, step),
            Command::WriteTexture { bytes, .. } => Digest::of(bytes),
            _ => {
                let sources = command.copied();
                let writers = sources.first().map(|source| self.origin(source.memory()).writers.clone());
                if let Some(writers) = writers.filter(|writers| !writers.is_empty()) {
                    for output in outputs {
                        for &writer in writers.keys() {
                            self.origin(output.memory()).writers.entry(writer).or_insert(step);
                        }
                    }
                    return;
                }
                // A copy from a staging buffer is an upload, and so is a clear.
                Digest::of_numbers(&Vec::from_iter(sources.iter().map(|source| self.hash_of(source))))
            }
        };
        for output in outputs {
            self.add_upload(output, bytes);
        }
    }

    fn place_of(&mut self, label: &str) -> usize {
        if let Some(&place) = self.places.get(label) {
            return place;
        }
        if self.histories.len() < MAX_HISTORIES {
            let is_last = self.histories.len() + 1 == MAX_HISTORIES;
            let shown = if is_last { format!("{label}, or one with a later label") } else { label.into() };
            self.places.insert(label.into(), self.histories.len());
            self.histories.push(Arc::new(History { label: shown, ..History::default() }));
        }
        self.histories.len() - 1
    }

    fn add_pass(&mut self, pass: &Command, outputs: &[Output], step: usize) {
        let place = self.place_of(pass.label());
        let history = Arc::make_mut(&mut self.histories[place]);
        history.recipe.add_pass(pass);
        pass.for_each_read(&mut |memory| {
            let Some(origin) = self.origins.get_mut(&memory.address()) else { return };
            history.reads_from.extend(origin.writers.keys());
            if let Some(hash) = origin.unread_uploads.take() {
                let has_room =
                    history.uploads.len() < MAX_UPLOAD_LABELS || history.uploads.contains_key(memory.label());
                let label = if has_room { memory.label() } else { "" };
                history.uploads.entry(label.into()).or_default().add(hash, 1);
            }
        });
        for output in outputs {
            self.origin(output.memory()).writers.entry(place).or_insert(step);
        }
    }

    /// Returns the labels of the passes that wrote a resource before this step.
    pub fn writers_before(&self, memory: Memory<'_>, step: usize) -> Vec<String> {
        let writers = self.origins.get(&memory.address()).into_iter().flat_map(|origin| &origin.writers);
        writers
            .filter(|(_, first)| **first < step)
            .map(|(&place, _)| self.histories[place].label.clone())
            .collect()
    }

    /// Returns the histories as they are now, for a picture of this resource.
    pub fn histories_of(&self, picture: Memory<'_>) -> Histories {
        let writers =
            self.origins.get(&picture.address()).into_iter().flat_map(|origin| origin.writers.keys());
        Histories { all: self.histories.clone(), picture_writers: writers.copied().collect() }
    }
}

/// The ledger's histories at the moment when a picture was taken.
#[derive(Clone, Default)]
pub(crate) struct Histories {
    all: Vec<Arc<History>>,
    picture_writers: Vec<usize>,
}

impl Histories {
    fn labels<'a>(&self, places: impl IntoIterator<Item = &'a usize>) -> Vec<String> {
        places.into_iter().map(|&place| self.all[place].label.clone()).collect()
    }

    pub(super) fn picture_writers(&self) -> Vec<String> {
        self.labels(&self.picture_writers)
    }

    /// Hashes those that the picture depends on.
    pub(super) fn digests(&self) -> Vec<HistoryDigest> {
        let mut reached = BTreeSet::new();
        let mut frontier = self.picture_writers.clone();
        while let Some(place) = frontier.pop() {
            if reached.insert(place) {
                frontier.extend(&self.all[place].reads_from);
            }
        }
        let mut hashes = ShaderHashes::default();
        let digest = |history: &History| HistoryDigest {
            label: history.label.clone(),
            recipe: history.recipe.clone().into_digest(&mut hashes),
            uploads: parts_of(&history.uploads),
            reads_from: self.labels(&history.reads_from),
        };
        reached.into_iter().map(|place| &*self.all[place]).map(digest).collect()
    }
}
