//! Pairs the calls of two passes, and lists all that they are given differently.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use similar::{Algorithm, capture_diff_slices};
use viewproof_device::blame::ShaderHashes;
use viewproof_reference::private::command::{Call, Output, Work};
use viewproof_reference::private::debug::{Bound, ChangedField, Image, Stepper};
use viewproof_reference::private::shader::{Resource, Shader};

use super::traces::paired_lines;
use crate::Error;
use crate::inspect::buffers::element_name;
use crate::inspect::{Field, Paused, Surface, operations_of};

/// Of one buffer. The rest can be paged through.
const MAX_FIELDS: usize = 32;
const MAX_CHANGES: usize = 500;

/// What a [`Change`] is of. They are listed in this order, which starts with what only the program can have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Shader,
    Override,
    State,
    Attachment,
    Binding,
    Field,
    Vertex,
    Texel,
    Call,
}

/// One thing that differs. A side that lacks it has `None`.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
    /// The first call of the new pass that has it.
    pub call: Option<u32>,
    /// How many calls have it.
    pub calls: usize,
    /// In a buffer, its part.
    pub part: Option<String>,
    /// In a texture, its surface and its texel.
    pub surface: Option<Surface>,
    pub texel: Option<[u32; 2]>,
}

impl Change {
    fn new(kind: ChangeKind, name: impl Into<String>, [old, new]: [Option<String>; 2]) -> Self {
        Self {
            kind,
            name: name.into(),
            old,
            new,
            call: None,
            calls: 0,
            part: None,
            surface: None,
            texel: None,
        }
    }
}

/// A call of either pass, or one of each.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CallPair {
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub differs: bool,
    /// How much later the old call's vertices and instances start, as numbers that wrap.
    #[serde(skip)]
    shift: [u32; 2],
}

impl CallPair {
    /// Takes a vertex and an instance of the new call.
    pub(super) fn in_old(&self, indices: [u32; 2]) -> [u32; 2] {
        [0, 1].map(|which| indices[which].wrapping_add(self.shift[which]))
    }

    pub(super) fn in_new(&self, indices: [u32; 2]) -> [u32; 2] {
        [0, 1].map(|which| indices[which].wrapping_sub(self.shift[which]))
    }
}

/// A call, with all that it is given but the contents of memory.
struct Described {
    pipeline: String,
    arguments: String,
    /// Its first vertex and its first instance.
    start: [u32; 2],
    state: Vec<(String, String)>,
    shaders: Vec<Arc<Shader>>,
    bound: Vec<Bound>,
}

impl Described {
    fn new(call: &Call<'_>) -> Self {
        let start = match &call.work {
            Work::Draw(_, draw) => {
                [draw.base_vertex.map_or(draw.elements.start, i32::cast_unsigned), draw.instances.start]
            }
            Work::Dispatch(..) => [0; 2],
        };
        let mut bound = call.bound();
        // What an indirect buffer says is in the arguments.
        bound.retain(|one| one.shader().is_some() || one.is_geometry());
        Self {
            pipeline: call.pipeline(),
            arguments: call.in_words(),
            start,
            state: call.state_to_show().into_iter().map(|(name, words)| (name.into(), words)).collect(),
            shaders: call.shaders().into_iter().cloned().collect(),
            bound,
        }
    }

    /// Two calls with the same are taken for one.
    fn identity(&self) -> String {
        let labels = self.bound.iter().filter_map(|one| Some(one.buffer(0)?.buffer.label.as_str()));
        format!("{} {} {:?}", self.pipeline, self.arguments, Vec::from_iter(labels))
    }
}

/// Pairs calls as a diff pairs lines. Then it pairs those that have moved, and last those that took each other's place.
fn pair_calls(olds: &[Described], news: &[Described]) -> Vec<CallPair> {
    let [old_keys, new_keys] =
        [olds, news].map(|calls| Vec::from_iter(calls.iter().map(Described::identity)));
    let mut partners = vec![None; news.len()];
    let mut replaced = Vec::<(Range<usize>, Range<usize>)>::new();
    for operation in capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys) {
        match operation.as_tag_tuple() {
            (similar::DiffTag::Equal, old, new) => {
                for (old, new) in old.zip(new) {
                    partners[new] = Some(old);
                }
            }
            (_, old, new) => replaced.push((old, new)),
        }
    }
    let mut free = HashMap::<&str, VecDeque<usize>>::new();
    for old in replaced.iter().flat_map(|(old, _)| old.clone()) {
        free.entry(&old_keys[old]).or_default().push_back(old);
    }
    for new in replaced.iter().flat_map(|(_, new)| new.clone()) {
        partners[new] = free.get_mut(&*new_keys[new]).and_then(VecDeque::pop_front);
    }
    let mut is_free = vec![false; olds.len()];
    for old in free.into_values().flatten() {
        is_free[old] = true;
    }
    for (old, new) in replaced {
        let unpaired = Vec::from_iter(new.filter(|&new| partners[new].is_none()));
        for (old, new) in Vec::from_iter(old.filter(|&old| is_free[old])).into_iter().zip(unpaired) {
            partners[new] = Some(old);
            is_free[old] = false;
        }
    }
    let pair = |old: Option<usize>, new: Option<usize>| CallPair {
        old: old.map(|old| old as u32),
        new: new.map(|new| new as u32),
        differs: true,
        shift: old.zip(new).map_or([0; 2], |(old, new)| {
            [0, 1].map(|which| olds[old].start[which].wrapping_sub(news[new].start[which]))
        }),
    };
    let gone = (0..olds.len()).filter(|&old| is_free[old]).map(|old| pair(Some(old), None));
    partners.iter().enumerate().map(|(new, &old)| pair(old, Some(new))).chain(gone).collect()
}

/// Compares two lists of named values.
fn changed_values(kind: ChangeKind, [olds, news]: [&[(String, String)]; 2]) -> Vec<Change> {
    let value_in = |values: &[(String, String)], name: &str| {
        values.iter().find(|(other, _)| other == name).map(|(_, value)| value.clone())
    };
    let only_old = olds.iter().filter(|(name, _)| value_in(news, name).is_none());
    let all = news
        .iter()
        .chain(only_old)
        .map(|(name, _)| Change::new(kind, name, [olds, news].map(|side| value_in(side, name))));
    all.filter(|change| change.old != change.new).collect()
}

fn changed_lines([old, new]: [&Shader; 2]) -> Vec<Change> {
    let modules = [old, new].map(|shader| &shader.entry_point.module);
    let lines = modules.map(|module| Vec::from_iter(module.text.lines()));
    let changes = paired_lines(&lines[0], &lines[1]).into_iter().filter_map(|places| {
        let texts = [0, 1].map(|side| places[side].map(|place| lines[side][place].trim().to_owned()));
        let line = match places {
            [_, Some(new)] => format!("line {}", new + 1),
            [old, None] => format!("old line {}", old? + 1),
        };
        let name = if modules[1].label.is_empty() { line } else { format!("{}, {line}", modules[1].label) };
        (texts[0] != texts[1]).then(|| Change::new(ChangeKind::Shader, name, texts))
    });
    changes.collect()
}

/// What tells two comparisons of a binding apart: the name, the shaders' addresses, and the memory on both sides.
type BindingKey = (String, [Option<usize>; 2], Vec<(usize, [Range<usize>; 5])>);

/// Gathers the changes of one pair of passes. Many calls share most of what they are given, which is compared once.
#[derive(Default)]
pub(super) struct Differ {
    hashes: ShaderHashes,
    shaders: HashMap<[usize; 2], Vec<Change>>,
    bindings: HashMap<BindingKey, Vec<Change>>,
    changes: Vec<Change>,
    /// The place of each of those, by its words.
    places: HashMap<(ChangeKind, String, Option<String>, Option<String>), usize>,
    /// Each surface of the new pass, with the old one's in its place.
    pub surfaces: Vec<[Surface; 2]>,
}

impl Differ {
    fn add(&mut self, call: Option<u32>, changes: Vec<Change>) {
        let mut counted = Vec::new();
        for change in changes {
            let words = (change.kind, change.name.clone(), change.old.clone(), change.new.clone());
            let place = *self.places.entry(words).or_insert(self.changes.len());
            if place == self.changes.len() {
                self.changes.push(Change { call, ..change });
            }
            // Both stages of a draw may come from one module.
            if call.is_some() && !counted.contains(&place) {
                self.changes[place].calls += 1;
                counted.push(place);
            }
        }
    }

    /// Returns them by their kinds, and how many are left out.
    pub fn into_changes(mut self) -> (Vec<Change>, usize) {
        self.changes.sort_by_key(|change| change.kind);
        let more = self.changes.len().saturating_sub(MAX_CHANGES);
        self.changes.truncate(MAX_CHANGES);
        (self.changes, more)
    }

    /// Compares one pair of calls, or else pairs them all and compares each pair. Returns those pairs.
    pub fn compare_passes(
        &mut self,
        sides: [Paused<'_>; 2],
        only: Option<CallPair>,
    ) -> Result<Vec<CallPair>, Error> {
        let operations = sides.map(|side| {
            let named =
                |words: String| words.split_once(": ").map(|(name, rest)| (name.to_owned(), rest.to_owned()));
            Vec::from_iter(operations_of(side.pass).into_iter().filter_map(named))
        });
        self.add(None, changed_values(ChangeKind::Attachment, [&operations[0], &operations[1]]));
        let [old_loaded, new_loaded] = sides.map(Paused::loaded_surfaces);
        if old_loaded.len() == new_loaded.len() {
            for (old, new) in old_loaded.into_iter().zip(new_loaded) {
                let change = self.compare_surfaces(sides, "as it is loaded", [old, new])?;
                self.add(None, change.into_iter().collect());
            }
        }

        let mut steppers = sides.map(Paused::stepper);
        let describe = |stepper: &mut Stepper<'_>, wanted: Option<Option<u32>>| {
            let mut calls = Vec::new();
            stepper.for_each_call(|call| {
                if wanted.is_none_or(|number| number == Some(call.number)) {
                    calls.push(Described::new(call));
                }
            })?;
            Ok::<_, Error>(calls)
        };
        let olds = describe(&mut steppers[0], only.map(|pair| pair.old))?;
        let news = describe(&mut steppers[1], only.map(|pair| pair.new))?;
        let mut pairs = only.map_or_else(|| pair_calls(&olds, &news), |pair| vec![pair]);
        let has_stores = sides.iter().any(|side| side.pass.has_stores());
        // Drawing a render pass again for each of its draws would take too long.
        let takes_turns = has_stores && (only.is_some() || operations[1].is_empty());
        for pair in &mut pairs {
            let place = |number: u32| if only.is_some() { 0 } else { number as usize };
            let calls = [pair.old.map(|old| &olds[place(old)]), pair.new.map(|new| &news[place(new)])];
            let changes = match (calls, pair.old.zip(pair.new)) {
                ([Some(old), Some(new)], Some((old_number, new_number))) => {
                    if takes_turns {
                        steppers[0].seek_bindings(old_number)?;
                        steppers[1].seek_bindings(new_number)?;
                        self.bindings.clear();
                    }
                    self.compare_calls(sides, [old, new], new_number)?
                }
                _ => {
                    let words =
                        calls.map(|call| call.map(|call| format!("{}, {}", call.pipeline, call.arguments)));
                    let name = match *pair {
                        CallPair { new: Some(new), .. } => format!("call {new}"),
                        CallPair { old, .. } => format!("old call {}", old.unwrap_or(0)),
                    };
                    vec![Change::new(ChangeKind::Call, name, words)]
                }
            };
            pair.differs = !changes.is_empty();
            self.add(pair.new, changes);
        }
        Ok(pairs)
    }

    fn compare_calls(
        &mut self,
        sides: [Paused<'_>; 2],
        calls: [&Described; 2],
        number: u32,
    ) -> Result<Vec<Change>, Error> {
        let [old, new] = calls;
        let mut changes = changed_values(ChangeKind::State, [&old.state, &new.state]);
        if old.arguments != new.arguments {
            let words = calls.map(|call| Some(call.arguments.clone()));
            changes.push(Change::new(ChangeKind::Call, format!("call {number}"), words));
        }
        let entry_points = calls.map(|call| {
            let named = |shader: &Arc<Shader>| {
                (
                    format!("{:?} entry point", shader.entry_point.stage).to_lowercase(),
                    shader.entry_point.name.clone(),
                )
            };
            Vec::from_iter(call.shaders.iter().map(named))
        });
        changes.extend(changed_values(ChangeKind::Shader, [&entry_points[0], &entry_points[1]]));
        for (old, new) in old.shaders.iter().zip(&new.shaders) {
            changes.extend(self.compare_shaders([old, new]));
        }
        let ways = calls.map(|call| {
            let way = |one: &Bound| {
                Vec::from_iter(one.resources.iter().map(Resource::in_words_with_label)).join("; ")
            };
            Vec::from_iter(call.bound.iter().map(|one| (one.name.clone(), way(one))))
        });
        changes.extend(changed_values(ChangeKind::Binding, [&ways[0], &ways[1]]));
        for own in &new.bound {
            if let Some(other) = old.bound.iter().find(|other| other.name == own.name) {
                changes.extend(self.compare_contents(sides, [other, own])?);
            }
        }
        Ok(changes)
    }

    /// A module's lines are listed only if the entry point can reach one that changed.
    fn compare_shaders(&mut self, shaders: [&Arc<Shader>; 2]) -> Vec<Change> {
        let compare = || {
            if self.hashes.of(shaders[0]) == self.hashes.of(shaders[1]) {
                return Vec::new();
            }
            let overrides = shaders.map(|shader| {
                Vec::from_iter(shader.overrides().into_iter().map(|one| (one.name, one.value)))
            });
            let mut changes = changed_lines(shaders.map(Arc::as_ref));
            changes.extend(changed_values(ChangeKind::Override, [&overrides[0], &overrides[1]]));
            changes
        };
        self.shaders.entry(shaders.map(|shader| Arc::as_ptr(shader).addr())).or_insert_with(compare).clone()
    }

    fn compare_contents(&mut self, sides: [Paused<'_>; 2], bound: [&Bound; 2]) -> Result<Vec<Change>, Error> {
        let [old, new] = bound;
        let regions = bound.iter().flat_map(|one| one.resources.iter().flat_map(Resource::contents));
        let shaders = bound.map(|one| one.shader().map(|shader| Arc::as_ptr(shader).addr()));
        let key = (new.name.clone(), shaders, regions.map(|region| region.key()).collect());
        if let Some(changes) = self.bindings.get(&key) {
            return Ok(changes.clone());
        }
        let mut changes = Vec::new();
        for (element, resources) in old.resources.iter().zip(new.resources.iter()).enumerate() {
            let name = element_name(new, element);
            if let (Resource::Texture(_), Resource::Texture(_)) = resources {
                let olds = surfaces_of(sides[0], resources.0);
                for (old, new) in olds.into_iter().zip(surfaces_of(sides[1], resources.1)) {
                    changes.extend(self.compare_surfaces(sides, &format!("as `{name}`"), [old, new])?);
                }
                continue;
            }
            let kind = if new.is_geometry() { ChangeKind::Vertex } else { ChangeKind::Field };
            let (fields, has_more) = old.changed_fields(new, element, MAX_FIELDS);
            let mut part = None;
            for ChangedField { old, new } in fields {
                let Some(field) = new.as_ref().or(old.as_ref()) else { continue };
                part = new.as_ref().map(|field| format!("{name}+{}", field.offset));
                let words = [&old, &new].map(|side| side.as_ref().map(|Field { value, .. }| value.clone()));
                changes.push(Change { part: part.clone(), ..Change::new(kind, &field.name, words) });
            }
            if has_more {
                changes.push(Change {
                    part,
                    ..Change::new(kind, format!("more fields of {name}"), [None, None])
                });
            }
        }
        self.bindings.insert(key, changes.clone());
        Ok(changes)
    }

    /// Tells the texel that differs most. `role` says how the pass uses the surface.
    fn compare_surfaces(
        &mut self,
        sides: [Paused<'_>; 2],
        role: &str,
        [old, new]: [Surface; 2],
    ) -> Result<Option<Change>, Error> {
        self.surfaces.push([new, old]);
        let old_image = Image::of(&sides[0].textures.region(old)?)?;
        let new_image = Image::of(&sides[1].textures.region(new)?)?;
        let Some(difference) = new_image.difference(&old_image) else { return Ok(None) };
        let texel @ [x, y] = difference.furthest;
        let words = [&old_image, &new_image].map(|image| {
            Some(Vec::from_iter(image.texels(texel).into_iter().map(|one| one.text)).join(", "))
        });
        let others = match difference.count {
            1 => String::new(),
            count => format!(", the furthest of {count}"),
        };
        let name = format!("{} {role}: texel ({x}, {y}){others}", new_image.name);
        Ok(Some(Change {
            surface: Some(new),
            texel: Some(texel),
            ..Change::new(ChangeKind::Texel, name, words)
        }))
    }
}

/// Returns each level and layer of a view.
fn surfaces_of(side: Paused<'_>, view: &Resource) -> Vec<Surface> {
    let mut surfaces = Vec::new();
    for level in view.contents() {
        let (Output::Texels(part), Some(first)) = (&level, side.textures.surface(&level)) else { continue };
        surfaces.extend(
            (first.layer..)
                .take(part.size.depth_or_array_layers as usize)
                .map(|layer| Surface { layer, ..first }),
        );
    }
    surfaces
}
