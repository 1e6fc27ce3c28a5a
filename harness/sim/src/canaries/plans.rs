//! Bugs that rewrite each plan into the one that a faulty core would have made.

use std::collections::{BTreeMap, BTreeSet};

use viewproof_core::backend::{Backend, BackendError};
use viewproof_core::plan::{Effect, EffectPass, FramePlan, Handle, Pass, Reason, ScenePass, Step};

use super::devices::{Bug, FaultyDevice, wrap};

struct Rewriting<F>(F);

impl<F: FnMut(&mut FramePlan) + 'static> Bug for Rewriting<F> {
    fn submit(&mut self, plan: &FramePlan, device: &mut dyn Backend) -> Result<(), BackendError> {
        let mut plan = plan.clone();
        self.0(&mut plan);
        device.submit(&plan)
    }
}

fn rewriting(device: FaultyDevice, change: impl FnMut(&mut FramePlan) + 'static) -> FaultyDevice {
    wrap(device, Rewriting(change))
}

fn scenes(passes: &mut [Pass]) -> impl Iterator<Item = &mut ScenePass> {
    passes
        .iter_mut()
        .filter_map(|pass| if let Pass::Scene(scene) = pass { Some(scene) } else { None })
        .filter(|scene| scene.step.name == Step::SCENE)
}

/// What one view leaves out for this reason, all do.
fn gate_shared(device: FaultyDevice, reason: Reason) -> FaultyDevice {
    rewriting(device, move |plan| {
        let gated: Vec<_> = plan
            .omissions
            .iter()
            .filter(|omission| omission.reason == reason)
            .flat_map(|omission| &omission.model)
            .collect();
        for ScenePass { draws, layers, .. } in scenes(&mut plan.passes) {
            for runs in layers.iter_mut() {
                runs.retain(|run| !gated.contains(&&draws[run.draw].model));
            }
            // A blended draw with no runs draws nothing.
            for draw in draws.iter_mut() {
                draw.blended |= gated.contains(&&draw.model);
            }
        }
    })
}

pub(super) fn marks_shared(device: FaultyDevice) -> FaultyDevice {
    gate_shared(device, Reason::NotMarked)
}

pub(super) fn distance_shared(device: FaultyDevice) -> FaultyDevice {
    gate_shared(device, Reason::TooFar)
}

pub(super) fn meshes_leak(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| plan.releases.retain(|handle| !matches!(handle, Handle::Mesh(_))))
}

pub(super) fn images_leak(device: FaultyDevice) -> FaultyDevice {
    let mut targets = BTreeSet::new();
    rewriting(device, move |plan| {
        targets.extend(scenes(&mut plan.passes).flat_map(|scene| scene.target).map(Handle::from));
        plan.releases.retain(|handle| !targets.contains(handle));
    })
}

pub(super) fn shared_mesh_freed(device: FaultyDevice) -> FaultyDevice {
    let mut meshes = BTreeMap::new();
    rewriting(device, move |plan| {
        let draws = plan.scene_passes().flat_map(|scene| &scene.draws);
        let drawn: BTreeMap<_, _> =
            draws.filter_map(|draw| Some((draw.model.clone(), draw.geometry.mesh?))).collect();
        let is_mounted = |key: &_| {
            drawn.contains_key(key)
                || plan.omissions.iter().any(|omission| omission.model.as_ref() == Some(key))
        };
        let unmounted = meshes.extract_if(.., |key, _| !drawn.is_empty() && !is_mounted(key));
        plan.releases.extend(unmounted.map(|(_, mesh)| Handle::Mesh(mesh)));
        meshes.extend(drawn);
    })
}

pub(super) fn capture_shared(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        let size_of = |image| {
            plan.passes
                .iter()
                .filter_map(Pass::output)
                .find(|(written, _)| *written == image)
                .map(|(_, rect)| rect.size)
        };
        if let Some(&(last, _)) = plan.readbacks.last() {
            for (image, _) in plan.readbacks.iter_mut().filter(|(image, _)| size_of(*image) == size_of(last))
            {
                *image = last;
            }
        }
    })
}

pub(super) fn camera_shared(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        let draws = scenes(&mut plan.passes).flat_map(|scene| &scene.draws);
        let last: BTreeMap<_, _> = draws.map(|draw| (draw.model.clone(), draw.record_offset_bytes)).collect();
        for draw in scenes(&mut plan.passes).flat_map(|scene| &mut scene.draws) {
            draw.record_offset_bytes = last[&draw.model];
        }
    })
}

pub(super) fn history_shared(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        let mut by_size = BTreeMap::new();
        for pass in &mut plan.passes {
            if let Pass::Effect(EffectPass { effect: Effect::Taa, inputs, rect, .. }) = pass {
                inputs[1] = *by_size.entry([rect.size.width(), rect.size.height()]).or_insert(inputs[1]);
            }
        }
    })
}

/// While a frame has the last one's draws, it takes the last one's data.
pub(super) fn poses_lag(device: FaultyDevice) -> FaultyDevice {
    let mut last = (Vec::new(), None);
    rewriting(device, move |plan| {
        let draws = plan.scene_passes().flat_map(|scene| &scene.draws);
        let layout: Vec<_> = draws.map(|draw| (draw.record_offset_bytes, draw.geometry)).collect();
        let (old_layout, old_data) = std::mem::replace(&mut last, (layout, plan.frame_data));
        if old_layout == last.0 && !old_layout.is_empty() && plan.releases.is_empty() {
            plan.frame_data = old_data;
        }
    })
}

pub(super) fn velocity_is_stale(device: FaultyDevice) -> FaultyDevice {
    let mut written = BTreeSet::new();
    rewriting(device, move |plan| {
        plan.passes.retain(|pass| match pass {
            Pass::Effect(EffectPass { effect: Effect::Velocity, target, .. }) => written.insert(*target),
            _ => true,
        });
    })
}

/// The copy that a reader samples is made after the reader has drawn.
pub(super) fn reader_is_early(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        let sampled: Vec<_> = plan.scene_passes().flat_map(ScenePass::inputs).collect();
        plan.passes.sort_by_key(|pass| matches!(pass, Pass::Copy(copy) if sampled.contains(&copy.to)));
    })
}

pub(super) fn translucent_reversed(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        for runs in scenes(&mut plan.passes).flat_map(|scene| &mut scene.layers) {
            runs.reverse();
        }
    })
}

/// Where two views overlap in a window, the first lies on top.
pub(super) fn blits_reversed(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        for pass in &mut plan.passes {
            if let Pass::Scene(scene) = pass
                && plan.presents.iter().any(|(_, image)| scene.target == Some(*image))
            {
                for runs in &mut scene.layers {
                    runs.reverse();
                }
            }
        }
    })
}

pub(super) fn right_eye_sees_the_left(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        let mut first = BTreeMap::new();
        for ScenePass { step, draws, .. } in scenes(&mut plan.passes) {
            for draw in draws {
                let key = (step.view.clone(), draw.model.clone());
                let offset = *first.entry(key).or_insert(draw.record_offset_bytes);
                draw.record_offset_bytes = if step.eye == 0 { draw.record_offset_bytes } else { offset };
            }
        }
    })
}

/// A view in the lower half of a shared target also draws over the upper half.
pub(super) fn shared_view_spills(device: FaultyDevice) -> FaultyDevice {
    rewriting(device, |plan| {
        let spills = scenes(&mut plan.passes).filter(|scene| scene.rect.y > 0).map(|scene| {
            let mut spill = scene.clone();
            spill.rect.y = 0;
            Pass::Scene(spill)
        });
        let spills = Vec::from_iter(spills);
        plan.passes.extend(spills);
    })
}
