//! What a program gives a pass besides memory: shaders, state and calls.
//!
//! Each named part is hashed as a multiset over the pass's calls. So one more draw with the same blending changes the
//! calls, and can be told from a change of the blending.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use viewproof_reference::private::command::{
    Call, Command, Digest, DrawCall, DynamicState, PassCommand, PassState, Work,
};
use viewproof_reference::private::shader::Shader;

use super::shader_text::ShaderHashes;

/// Past this many values, a part's set is not known.
const MAX_DISTINCT: usize = 64;
/// Shaders are hashed only on demand, since that takes time. Past this many, they are hashed so that they can be freed.
const MAX_UNHASHED_SHADERS: usize = 256;
pub(super) const CALLS: &str = "calls";
pub(super) const ATTACHMENTS: &str = "attachments";

/// The hashes of the values that one part has had.
#[derive(Clone, Default)]
pub(super) struct Tally {
    sum: u64,
    distinct: BTreeSet<u64>,
}

impl Tally {
    pub fn add(&mut self, hash: u64, times: u64) {
        self.sum = self.sum.wrapping_add(hash.wrapping_mul(times));
        if self.distinct.len() < MAX_DISTINCT {
            self.distinct.insert(hash);
        }
    }

    pub fn part(&self) -> Part {
        Part {
            multiset: Digest::of_numbers(&[self.sum]) as u32,
            set: Digest::of_numbers(&Vec::from_iter(self.distinct.iter().copied())) as u32,
            distinct: self.distinct.len(),
        }
    }
}

/// A [`Tally`] as a snapshot stores it. The default is that of a part that a pass lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Part {
    pub multiset: u32,
    pub set: u32,
    distinct: usize,
}

pub(super) type Parts = BTreeMap<String, Part>;

impl Part {
    /// If the number of calls has changed, values that came or went with those calls do not count.
    pub fn differs_from(self, old: Self, has_same_calls: bool) -> bool {
        if has_same_calls {
            self.multiset != old.multiset
        } else {
            self.distinct == old.distinct && self.distinct < MAX_DISTINCT && self.set != old.set
        }
    }
}

/// Returns the names of the parts that differ, of which either side may lack some.
pub(super) fn changed_parts(new: &Parts, old: &Parts, has_same_calls: bool) -> Vec<String> {
    let of = |parts: &Parts, name: &str| parts.get(name).copied().unwrap_or_default();
    let names = BTreeSet::from_iter(new.keys().chain(old.keys()));
    names
        .into_iter()
        .filter(|name| of(new, name).differs_from(of(old, name), has_same_calls))
        .cloned()
        .collect()
}

pub(super) fn parts_of<Name: ToString>(tallies: &BTreeMap<Name, Tally>) -> Parts {
    tallies.iter().map(|(name, tally)| (name.to_string(), tally.part())).collect()
}

/// Of one pass, or of several.
#[derive(Clone, Default)]
pub(super) struct Recipe {
    calls: u64,
    state: BTreeMap<&'static str, Tally>,
    /// By entry point.
    shaders: BTreeMap<String, Tally>,
    /// Each with the number of calls that used it.
    unhashed_shaders: Vec<(Arc<Shader>, u64)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct RecipeDigest {
    pub calls: u64,
    pub shaders: Parts,
    pub state: Parts,
}

impl RecipeDigest {
    pub fn changed_shaders(&self, old: &Self) -> Vec<String> {
        changed_parts(&self.shaders, &old.shaders, self.calls == old.calls)
    }

    pub fn changed_state(&self, old: &Self) -> Vec<String> {
        let mut names = changed_parts(&self.state, &old.state, self.calls == old.calls);
        if self.calls != old.calls && !names.iter().any(|name| name == CALLS) {
            names.push(CALLS.into());
        }
        names
    }
}

/// Visits each command that draws or dispatches, with the hash of its arguments. An indirect command is one call, and
/// its arguments are left to be an input, since another pass may have computed them.
pub(super) fn for_each_call<'a>(pass: &'a Command, mut visit: impl FnMut(&Call<'_>, &'a PassCommand, u64)) {
    let Command::Pass { commands, .. } = pass else { return };
    PassState::default().walk(commands, &mut |state, command| {
        let numbers = match command {
            PassCommand::Draw(DrawCall { elements, base_vertex, instances, .. }) => {
                let base_vertex = base_vertex.map_or(u64::MAX, |base| base.cast_unsigned().into());
                let pair = |start: u32, end: u32| u64::from(start) << 32 | u64::from(end);
                [0, pair(elements.start, elements.end), base_vertex, pair(instances.start, instances.end)]
            }
            PassCommand::DrawIndirect(draws) => {
                [1, draws.count.into(), draws.is_indexed.into(), draws.arguments.bytes.start as u64]
            }
            &PassCommand::Dispatch([x, y, z]) => [2, x.into(), y.into(), z.into()],
            PassCommand::DispatchIndirect { arguments, .. } => [3, arguments.bytes.start as u64, 0, 0],
            _ => return,
        };
        let work = match (state.render_pipeline, state.compute_pipeline) {
            (Some(pipeline), _) => Work::Draw(
                pipeline,
                DrawCall { elements: 0..0, base_vertex: None, instances: 0..0, draw_index: 0 },
            ),
            (None, Some(pipeline)) => Work::Dispatch(pipeline, [0; 3]),
            (None, None) => return,
        };
        visit(&Call { number: 0, state, work, command }, command, Digest::of_numbers(&numbers));
    });
}

/// Returns the hash of each part that is not at its default.
fn dynamic_parts(state: &DynamicState) -> impl Iterator<Item = (&'static str, u64)> {
    let viewport = state.viewport.map(|([x, y, width, height], [near, far])| {
        Digest::of_numbers(&[x, y, width, height, near, far].map(|float| float.to_bits().into()))
    });
    let scissor = state.scissor.map(|sides| Digest::of_numbers(&sides.map(u64::from)));
    let blend_constant = (state.blend_constant != [0.0; 4])
        .then(|| Digest::of_numbers(&state.blend_constant.map(|float| float.to_bits().into())));
    let stencil_reference =
        (state.stencil_reference != 0).then(|| Digest::of_numbers(&[state.stencil_reference.into()]));
    let parts = [
        ("viewport", viewport),
        ("scissor", scissor),
        ("blend constant", blend_constant),
        ("stencil reference", stencil_reference),
    ];
    parts.into_iter().filter_map(|(name, hash)| Some((name, hash?)))
}

/// What one pipeline gives each call that uses it.
struct PipelineUse {
    /// Its first shader stands for it, since no two pipelines share one.
    shaders: Vec<Arc<Shader>>,
    state: Vec<(&'static str, String)>,
    calls: u64,
}

impl Recipe {
    pub fn add_pass(&mut self, pass: &Command) {
        if let Command::Pass { targets: Some(targets), .. } = pass {
            self.state
                .entry(ATTACHMENTS)
                .or_default()
                .add(Digest::of(targets.in_words().concat().as_bytes()), 1);
        }
        let mut pipelines = Vec::<PipelineUse>::new();
        for_each_call(pass, |call, _, arguments| {
            self.calls += 1;
            for (name, hash) in dynamic_parts(&call.state.dynamic).chain([(CALLS, arguments)]) {
                self.state.entry(name).or_default().add(hash, 1);
            }
            let first_shader = match call.work {
                Work::Draw(Ok(pipeline), _) => &pipeline.vertex,
                Work::Dispatch(Ok(pipeline), _) => &pipeline.shader,
                _ => return,
            };
            if let Some(known) =
                pipelines.iter_mut().rfind(|known| Arc::ptr_eq(&known.shaders[0], first_shader))
            {
                known.calls += 1;
                return;
            }
            let shaders = call.shaders().into_iter().cloned().collect();
            pipelines.push(PipelineUse { shaders, state: call.pipeline_state_in_words(), calls: 1 });
        });
        for PipelineUse { shaders, state, calls } in pipelines {
            for (name, words) in state {
                self.state.entry(name).or_default().add(Digest::of(words.as_bytes()), calls);
            }
            for shader in shaders {
                match self.unhashed_shaders.iter_mut().find(|(known, _)| Arc::ptr_eq(known, &shader)) {
                    Some((_, earlier_calls)) => *earlier_calls += calls,
                    None => self.unhashed_shaders.push((shader, calls)),
                }
            }
        }
        if self.unhashed_shaders.len() > MAX_UNHASHED_SHADERS {
            self.hash_shaders(&mut ShaderHashes::default());
        }
    }

    fn hash_shaders(&mut self, hashes: &mut ShaderHashes) {
        for (shader, calls) in std::mem::take(&mut self.unhashed_shaders) {
            self.shaders.entry(shader.entry_point.name.clone()).or_default().add(hashes.of(&shader), calls);
        }
    }

    pub fn into_digest(mut self, hashes: &mut ShaderHashes) -> RecipeDigest {
        self.hash_shaders(hashes);
        RecipeDigest { calls: self.calls, shaders: parts_of(&self.shaders), state: parts_of(&self.state) }
    }
}
