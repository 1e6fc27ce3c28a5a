//! The memory of this process that a plan takes, worked out before it is taken.
//!
//! A card reports its own memory running out. A software driver draws in ours, and may crash when that does.

use std::collections::HashSet;

use viewproof_core::plan::{Creation, FramePlan, ImageFormat, ScenePass};

use crate::scratch::ScratchPool;

/// Where the vertices' outputs and the binned triangles of a software driver go.
const BYTES_PER_TRIANGLE: usize = 64;

pub(crate) fn of_plan(plan: &FramePlan, scratch: &ScratchPool, is_software: bool) -> u64 {
    // Each is what is staged on its way, and what the device then holds.
    let of_creation = |creation: &Creation| match creation {
        Creation::Mesh(_, mesh) => [size_of_val(mesh.vertices()) + size_of_val(mesh.indices()); 2],
        Creation::Texture(_, texture) => {
            [texture.levels().iter().map(|level| 4 * level.texels.len()).sum(); 2]
        }
        Creation::Image(_, image) => {
            let texel =
                if matches!(image.format, ImageFormat::Surfaces | ImageFormat::Floats) { 16 } else { 4 };
            [if image.fill == [0; 4] { 0 } else { 8 }, texel].map(|bytes| bytes * image.size.area())
        }
        Creation::Buffer(_, bytes) => [*bytes; 2],
        Creation::Readback(_, size) => [4 * size.area(), 0],
        _ => [0; 2],
    };
    let created = plan.creations.iter().map(of_creation);
    let created: usize = created.map(|[staged, held]| staged + if is_software { held } else { 0 }).sum();
    if !is_software {
        return created as u64;
    }
    let mut counted = HashSet::new();
    let of_pass = |pass: &ScenePass| {
        let has_layers = pass.layers.iter().any(|runs| !runs.is_empty());
        // Depth; then three layers in `f16` and a second depth; then four samples of colour and depth.
        let per_pixel = 4 + if has_layers { 28 } else { 0 } + if pass.multisampled { 56 } else { 0 };
        let is_new = !scratch.has(pass.rect.size) && counted.insert((pass.rect.size, per_pixel));
        if is_new { per_pixel * pass.rect.size.area() } else { 0 }
    };
    let triangles = plan.scene_passes().flat_map(|pass| &pass.draws).map(|draw| draw.geometry.triangles);
    (created
        + plan.scene_passes().map(of_pass).sum::<usize>()
        + BYTES_PER_TRIANGLE * triangles.max().unwrap_or(0) as usize) as u64
}
