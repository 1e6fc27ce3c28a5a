//! What an inspector says. The page and `--json` get these as they are.
#![expect(missing_docs, reason = "the manual lists the fields")]

use serde::Serialize;
use viewproof_device::PassCost;
use viewproof_device::capture::Player;
use viewproof_reference::private::command::{Call, Command};
use viewproof_reference::private::debug::{
    Binding, Bound, DrawOutcome, Fate, Fragment, Lookup, Surface, Texel, Textures,
};
use viewproof_reference::private::shader::{Override, Trace};

use super::textures::Images;
use super::{Writer, size_of};

#[derive(Clone, Debug, Serialize)]
pub struct PassEntry {
    pub number: usize,
    pub label: String,
    /// A compute pass has none.
    pub size: Option<[u32; 2]>,
    /// True for all if the capture is of no snapshot.
    pub leads_to_the_picture: bool,
    pub cost: PassCost,
    /// Among passes, copies and uploads.
    #[serde(skip)]
    pub(super) step: usize,
}

impl PassEntry {
    /// Lists the passes of a player that has been to the end.
    pub(super) fn all_of(player: &Player) -> Vec<Self> {
        let work = player.work();
        let ancestors = player.work().ancestors();
        let passes = work.steps.iter().enumerate().filter_map(|(step, one)| Some((step, one.as_pass()?)));
        let entry = |(number, (step, pass)): (usize, (usize, &Command))| Self {
            number,
            label: pass.label().into(),
            size: size_of(pass).map(|size| [size.width(), size.height()]),
            leads_to_the_picture: ancestors.binary_search(&step).is_ok(),
            cost: player.cost(step).cloned().unwrap_or_default(),
            step,
        };
        passes.enumerate().map(entry).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ImageEntry {
    pub name: String,
    pub format: String,
    pub size: [u32; 2],
    pub surface: Surface,
    /// If not, the pass's shaders store in it, or only read it.
    pub is_attachment: bool,
}

impl ImageEntry {
    pub(super) fn new(Images { surface, after, is_attachment, .. }: &Images) -> Self {
        let size = [after.size.width(), after.size.height()];
        Self {
            name: after.name.clone(),
            format: after.format.clone(),
            size,
            surface: *surface,
            is_attachment: *is_attachment,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PassDetail {
    #[serde(flatten)]
    pub entry: PassEntry,
    /// What it does with each attachment first and last.
    pub operations: Vec<String>,
    pub attachments: Vec<ImageEntry>,
    /// The numbers of the textures that it binds or loads.
    pub textures: Vec<usize>,
    pub calls: Vec<CallEntry>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallEntry {
    pub number: u32,
    pub pipeline: String,
    pub arguments: String,
    /// The labels of the buffers that its shaders use, which often say what it draws.
    pub buffers: Vec<String>,
    /// Those of its vertex and index buffers.
    pub geometry: Vec<String>,
    /// A dispatch has none.
    pub outcome: Option<DrawOutcome>,
}

impl CallEntry {
    pub(super) fn new(call: &Call<'_>, bound: &[Bound], outcomes: &[DrawOutcome]) -> Self {
        let labels = |is_geometry: bool| {
            let buffers =
                bound.iter().filter(|one| one.is_geometry() == is_geometry).filter_map(|one| one.buffer(0));
            buffers.map(|range| range.buffer.label.clone()).filter(|label| !label.is_empty()).collect()
        };
        Self {
            number: call.number,
            pipeline: call.pipeline(),
            arguments: call.in_words(),
            buffers: labels(false),
            geometry: labels(true),
            outcome: outcomes.get(call.number as usize).cloned(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CallDetail {
    #[serde(flatten)]
    pub entry: CallEntry,
    pub state: Vec<(&'static str, String)>,
    pub overrides: Vec<Override>,
    pub bindings: Vec<Binding>,
}

impl CallDetail {
    pub(super) fn new(
        call: &Call<'_>,
        bound: &[Bound],
        outcomes: &[DrawOutcome],
        textures: Textures<'_>,
    ) -> Self {
        let mut overrides = Vec::new();
        for one in call.shaders().into_iter().flat_map(|shader| shader.overrides()) {
            if !overrides.contains(&one) {
                overrides.push(one);
            }
        }
        Self {
            entry: CallEntry::new(call, bound, outcomes),
            state: call.state_to_show(),
            overrides,
            bindings: bound.iter().map(|one| one.binding(textures)).collect(),
        }
    }
}

/// Each has one texel, or one for each sample if those differ.
#[derive(Clone, Debug, Serialize)]
pub struct PixelValues {
    pub name: String,
    pub format: String,
    pub surface: Surface,
    pub before: Vec<Texel>,
    pub after: Vec<Texel>,
    /// Whether the pass ends by throwing `after` away.
    pub is_discarded: bool,
}

impl PixelValues {
    pub(super) fn new(Images { surface, before, after, is_discarded, .. }: &Images, pixel: [u32; 2]) -> Self {
        Self {
            name: after.name.clone(),
            format: after.format.clone(),
            surface: *surface,
            before: before.texels(pixel),
            after: after.texels(pixel),
            is_discarded: *is_discarded,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PixelHistory {
    pub pass: usize,
    pub label: String,
    pub pixel: [u32; 2],
    pub attachments: Vec<PixelValues>,
    pub fragments: Vec<Fragment>,
}

impl PixelHistory {
    /// The place of the last fragment that a shader drew, which is the likeliest question.
    pub fn last_shaded(&self) -> Option<usize> {
        self.fragments.iter().rposition(|one| one.fate == Fate::Drawn && one.is_shaded)
    }
}

/// One use of a texture by an invocation.
#[derive(Clone, Debug, Serialize)]
pub struct LookupEntry {
    pub line: u32,
    /// The place among the invocation's notes of what it gave.
    pub note: Option<usize>,
    /// The variable's name.
    pub binding: String,
    pub writes: bool,
    #[serde(flatten)]
    pub lookup: Lookup,
    /// Of its first texel, once [`Inspector::add_writers`](super::Inspector::add_writers) has found it.
    pub writer: Option<Writer>,
}

/// One use of a buffer by an invocation.
#[derive(Clone, Debug, Serialize)]
pub struct BufferAccess {
    pub line: u32,
    pub note: Option<usize>,
    /// As [`Inspector::buffer`](super::Inspector::buffer) takes it.
    pub part: String,
    pub writes: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Invoked {
    pub call: CallDetail,
    #[serde(flatten)]
    pub trace: Trace,
    pub lookups: Vec<LookupEntry>,
    /// How many later ones are left out.
    pub more_lookups: usize,
    pub buffer_accesses: Vec<BufferAccess>,
}
