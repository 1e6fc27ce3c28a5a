//! The revisions of the reference, and the wrong results that each has corrected.
//!
//! The same calls keep their bytes from one release to the next, but for the rows here. A change that moves a pinned pixel adds
//! a row with the next revision, and a row to `docs/upgrading.md`.

use wgpu_types::TextureFormat;

use super::Capture;
use super::format::{RenderPipeline, Stored};

/// The revision of the reference, which a snapshot records. It goes up when a release corrects a wrong result.
pub const REVISION: u32 = 2;
/// The revision that drew a snapshot which records none.
pub(crate) const FIRST_REVISION: u32 = 1;

struct Correction {
    /// The first revision that has it.
    revision: u32,
    words: &'static str,
    can_move: fn(&Stored) -> bool,
}

static CORRECTIONS: [Correction; 5] = [
    Correction {
        revision: 2,
        words: "with MSAA, a point, a line or a clipped triangle shades each pixel once",
        can_move: |stored| stored.render_pipelines.iter().any(|pipeline| pipeline.multisample.count > 1),
    },
    Correction {
        revision: 2,
        words: "in a fragment shader that uses subgroups, a point, a line or a clipped triangle shades each pixel once",
        can_move: |stored| stored.render_pipelines.iter().any(|pipeline| uses_subgroups(stored, pipeline)),
    },
    Correction {
        revision: 2,
        words: "with `unclipped_depth`, `position.z` is not clamped to the viewport's range",
        can_move: |stored| stored.render_pipelines.iter().any(|pipeline| pipeline.primitive.unclipped_depth),
    },
    Correction {
        revision: 2,
        words: "ASTC blocks that are HDR or illegal are magenta",
        can_move: |stored| {
            stored.textures.iter().any(|texture| matches!(texture.shape.format, TextureFormat::Astc { .. }))
        },
    },
    Correction {
        revision: 2,
        words: "on wgpu 30, immediates are zeroed when the pipeline layout changes",
        can_move: |stored| stored.modules.iter().any(|module| module.wgsl.contains("immediate>")),
    },
];

fn uses_subgroups(stored: &Stored, pipeline: &RenderPipeline) -> bool {
    let module = pipeline.fragment.as_ref().and_then(|stage| stored.modules.get(stage.module));
    module.is_some_and(|module| {
        module.wgsl.contains("subgroup")
            || ["quadSwap", "quadBroadcast"].iter().any(|name| module.wgsl.contains(name))
    })
}

/// Words the corrections since a revision that can have moved a capture's results. With no capture, any can have.
pub(crate) fn corrections_since(revision: u32, capture: Option<&Capture>) -> Vec<String> {
    let can_move = |one: &&Correction| capture.is_none_or(|capture| (one.can_move)(&capture.stored));
    CORRECTIONS
        .iter()
        .filter(|one| one.revision > revision)
        .filter(can_move)
        .map(|one| one.words.into())
        .collect()
}
