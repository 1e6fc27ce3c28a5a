//! What an inspector says. The page and `--json` get these as they are.
#![expect(missing_docs, reason = "the manual lists the fields")]

use serde::Serialize;
use viewproof_device::PassCost;
use viewproof_device::capture::Player;
use viewproof_reference::private::command::{Call, Command};
use viewproof_reference::private::debug::{Binding, Fragment, Input, Texel};
use viewproof_reference::private::shader::{Resource, Trace};

use super::{Attachment, size_of};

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
}

#[derive(Clone, Debug, Serialize)]
pub struct PassDetail {
    #[serde(flatten)]
    pub entry: PassEntry,
    /// What it does with each attachment first and last.
    pub operations: Vec<String>,
    pub attachments: Vec<ImageEntry>,
    pub calls: Vec<CallEntry>,
}

impl PassDetail {
    pub(super) fn new(
        entry: PassEntry,
        pass: &Command,
        images: &[Attachment],
        calls: Vec<CallEntry>,
    ) -> Self {
        let operations = if let Command::Pass { targets: Some(targets), .. } = pass {
            targets.in_words()
        } else {
            Vec::new()
        };
        let image = |Attachment { after, .. }: &Attachment| ImageEntry {
            name: after.name.clone(),
            format: after.format.clone(),
            size: [after.size.width(), after.size.height()],
        };
        Self { entry, operations, attachments: images.iter().map(image).collect(), calls }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CallEntry {
    pub number: u32,
    pub pipeline: String,
    pub arguments: String,
    /// The labels of the buffers that its shaders use, which often say what it draws.
    pub buffers: Vec<String>,
}

impl CallEntry {
    pub(super) fn new(call: &Call<'_>) -> Self {
        let label = |input: &Input<'_>| match input.resources.first() {
            Some(Resource::Buffer(range)) => {
                Some(range.buffer.label.clone()).filter(|label| !label.is_empty())
            }
            _ => None,
        };
        let buffers = call.inputs().iter().filter_map(label).collect();
        Self { number: call.number, pipeline: call.pipeline(), arguments: call.in_words(), buffers }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CallDetail {
    #[serde(flatten)]
    pub entry: CallEntry,
    pub state: Vec<(&'static str, String)>,
    pub bindings: Vec<Binding>,
}

impl CallDetail {
    pub(super) fn new(call: &Call<'_>) -> Self {
        let bindings = call.inputs().iter().map(|input| input.binding()).collect();
        Self { entry: CallEntry::new(call), state: call.state_in_words(), bindings }
    }
}

/// Each has one texel, or one for each sample if those differ.
#[derive(Clone, Debug, Serialize)]
pub struct PixelValues {
    pub name: String,
    pub format: String,
    pub before: Vec<Texel>,
    pub after: Vec<Texel>,
    /// Whether the pass ends by throwing `after` away.
    pub is_discarded: bool,
}

impl PixelValues {
    pub(super) fn new(Attachment { before, after, is_discarded }: &Attachment, pixel: [u32; 2]) -> Self {
        Self {
            name: after.name.clone(),
            format: after.format.clone(),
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

#[derive(Clone, Debug, Serialize)]
pub struct Invoked {
    pub call: CallDetail,
    #[serde(flatten)]
    pub trace: Trace,
}
