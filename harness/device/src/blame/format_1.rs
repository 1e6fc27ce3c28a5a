//! Reads the digests of format 1, and hashes new passes in the same way so that the two can be compared.
//!
//! That format chains a CRC-32 through a pass's calls for each part, and hashes whole textures. So it tells less: after a
//! change of the calls, nothing is known of the other parts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use flate2::Crc;
use serde::{Deserialize, Serialize};
use viewproof_reference::private::command::{Call, Command, Memory, Output};
use viewproof_reference::private::shader::{EntryPoint, Resource};

use super::PassDigests;
use super::pairing::{Changes, InputChange};
use super::recipe::{ATTACHMENTS, CALLS};
use super::replay::{INDICES, INDIRECT_ARGUMENTS, LOADED_ATTACHMENTS, VERTICES, variable_and_member};
use super::shader_text::without_comments;
use crate::capture::{CaptureError, Step};

pub(super) const FORMAT: u32 = 1;

type Parts = BTreeMap<String, u32>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct PassDigest {
    pub label: String,
    shader: Parts,
    state: Parts,
    inputs: Parts,
    output: u32,
}

pub(super) fn read(text: &str) -> Option<PassDigests> {
    #[derive(Deserialize)]
    struct Stored {
        format: u32,
        capture: String,
        passes: Vec<PassDigest>,
    }
    let Stored { format, capture, passes } = serde_json::from_str(text).ok()?;
    let digests =
        PassDigests { format, capture, has_older_work: true, format_1: passes, ..PassDigests::default() };
    (format == FORMAT).then_some(digests)
}

fn changed_parts(new: &Parts, old: &Parts) -> Vec<String> {
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    names.filter(|name| new.get(*name) != old.get(*name)).cloned().collect()
}

/// `new_as_old` is the new pass in this format.
pub(super) fn changes(new: &super::PassDigest, new_as_old: &PassDigest, old: &PassDigest) -> Changes {
    let mut shaders = changed_parts(&new_as_old.shader, &old.shader);
    let has_other_shaders = !shaders.is_empty();
    // An edit to any function that is no entry point changes every entry point's hash.
    if shaders.len() > 1 && shaders.len() == new_as_old.shader.len() {
        shaders.clear();
    }
    let mut state = changed_parts(&new_as_old.state, &old.state);
    let has_same_calls = !state.iter().any(|name| name == CALLS);
    let mut inputs = changed_parts(&new_as_old.inputs, &old.inputs);
    if !has_same_calls {
        // The arguments of indirect calls were hashed among the calls.
        let is_indirect = new.inputs.contains_key(INDIRECT_ARGUMENTS);
        state.retain(|name| name == ATTACHMENTS || name == CALLS && !is_indirect);
        if is_indirect {
            inputs.push(INDIRECT_ARGUMENTS.into());
        }
    }
    let has_changed = |name: &&String| inputs.iter().any(|changed| changed == variable_and_member(name).0);
    let change = |name: &String| InputChange {
        name: name.clone(),
        is_certain: has_same_calls || name == INDIRECT_ARGUMENTS,
        is_rebound: false,
        lacks_a_writer: false,
    };
    Changes {
        shaders: has_other_shaders.then_some(shaders),
        state,
        inputs: new.inputs.keys().filter(has_changed).map(change).collect(),
        has_other_order: false,
        has_other_output: new_as_old.output != old.output,
        has_coarse_inputs: true,
    }
}

fn add(parts: &mut Parts, name: &str, bytes: &[u8]) {
    let hash = parts.entry(name.into()).or_default();
    let mut crc = Crc::new();
    crc.update(&hash.to_le_bytes());
    crc.update(bytes);
    *hash = crc.sum();
}

fn hash_of(outputs: &[Output]) -> Result<[u8; 4], CaptureError> {
    let mut crc = Crc::new();
    for output in outputs {
        let words = Vec::from_iter(output.save().map_err(CaptureError::of)?.into_iter().map(u32::to_le));
        crc.update(bytemuck::cast_slice(&words));
    }
    Ok(crc.sum().to_le_bytes())
}

/// Returns the module's WGSL with no comments, no white space and no body of another entry point.
fn significant_text(entry: &EntryPoint) -> String {
    let others = entry.module.to_ir().entry_points.into_iter().filter(|other| other.name != entry.name);
    let heads = Vec::from_iter(others.map(|other| format!("fn{}(", other.name)));
    let mut kept = String::new();
    let mut head_start = 0;
    let mut depth = 0;
    let mut is_another = false;
    for letter in without_comments(&entry.module.text).chars().filter(|letter| !letter.is_whitespace()) {
        if letter == '{' && depth == 0 {
            is_another = heads.iter().any(|head| kept[head_start..].contains(head));
        }
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        if depth == 0 || !is_another {
            kept.push(letter);
        }
        if letter == '}' && depth == 0 {
            head_start = kept.len();
        }
    }
    kept
}

/// Sees each step of a replay, before and after it runs.
#[derive(Default)]
pub(super) struct Hasher {
    pub passes: Vec<PassDigest>,
    /// By address, and then by a buffer's range. Each is kept until its resource is written.
    contents: HashMap<usize, HashMap<Range<usize>, [u8; 4]>>,
    /// Immediates get a new buffer for each call, and no later one may have its address.
    kept: Vec<Resource>,
    /// Those of the current pass that have been hashed: each one's module, name and overrides.
    shaders: HashSet<(usize, String, String)>,
}

impl Hasher {
    pub fn before(&mut self, step: &Step) -> Result<(), CaptureError> {
        let Some(pass) = step.as_pass() else { return Ok(()) };
        self.shaders.clear();
        let mut digest = PassDigest { label: pass.label().into(), ..PassDigest::default() };
        if let Command::Pass { targets: Some(targets), .. } = pass {
            add(&mut digest.state, ATTACHMENTS, targets.in_words().concat().as_bytes());
            for texture in targets.loaded() {
                add(&mut digest.inputs, LOADED_ATTACHMENTS, &hash_of(&Memory::Texture(texture).parts())?);
            }
        }
        let mut outcome = Ok(());
        pass.for_each_call(|call| outcome = outcome.clone().and_then(|()| self.add_call(&mut digest, call)));
        self.passes.push(digest);
        outcome
    }

    pub fn after(&mut self, step: &Step) -> Result<(), CaptureError> {
        let outputs = step.outputs();
        for output in &outputs {
            self.contents.remove(&output.memory().address());
        }
        if let (Some(_), Some(digest)) = (step.as_pass(), self.passes.last_mut()) {
            digest.output = u32::from_le_bytes(hash_of(&outputs)?);
        }
        Ok(())
    }

    /// Hashes a buffer's range, or all of a texture.
    fn contents_of(&mut self, resource: &Resource) -> Result<[u8; 4], CaptureError> {
        let Some(memory) = Memory::of(resource) else { return Ok([0; 4]) };
        let (range, parts) = match resource {
            Resource::Buffer(range) => (range.bytes.clone(), resource.contents()),
            _ => (0..0, memory.parts()),
        };
        let known = self.contents.entry(memory.address()).or_default();
        if let Some(hash) = known.get(&range) {
            return Ok(*hash);
        }
        self.kept.push(resource.clone());
        Ok(*known.entry(range).or_insert(hash_of(&parts)?))
    }

    fn add_call(&mut self, digest: &mut PassDigest, call: &Call<'_>) -> Result<(), CaptureError> {
        for entry in call.shaders().into_iter().map(|shader| &shader.entry_point) {
            let constants = format!("{:?}", entry.constants);
            if self.shaders.insert((Arc::as_ptr(&entry.module).addr(), entry.name.clone(), constants.clone()))
            {
                add(&mut digest.shader, &entry.name, (significant_text(entry) + &constants).as_bytes());
            }
        }
        add(&mut digest.state, CALLS, call.in_words().as_bytes());
        for (name, words) in call.state_in_words().into_iter().filter(|(name, _)| *name != "workgroup memory")
        {
            add(&mut digest.state, name, words.as_bytes());
        }
        let vertices = call.state.vertex_buffers.values().flatten().map(|range| (VERTICES, *range));
        for (name, range) in vertices.chain(call.state.index_buffer.map(|(range, _)| (INDICES, range))) {
            add(&mut digest.inputs, name, &self.contents_of(&Resource::Buffer(range.clone()))?);
        }
        for input in call.inputs() {
            let name = format!("`{}`", input.name);
            for resource in input.resources.iter() {
                add(&mut digest.inputs, &name, resource.in_words().as_bytes());
                add(&mut digest.inputs, &name, &self.contents_of(resource)?);
            }
        }
        Ok(())
    }
}
