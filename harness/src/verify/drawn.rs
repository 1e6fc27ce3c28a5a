//! Follows which pixels are drawn through a view's passes, so that its last effect does not count the sky.

use std::collections::HashMap;

use viewproof_core::Size;
use viewproof_core::plan::{Backdrop, CopyPass, ImageId, Pass};
use viewproof_reference::verdict::Verdict;

/// For each image, the size of the part that was written last, and whether a triangle may reach each pixel of it.
#[derive(Default)]
pub(super) struct Drawn(HashMap<ImageId, (Size, Vec<bool>)>);

impl Drawn {
    /// Makes the verdict count as drawn what the pass's own triangles reach, and what they did in the pictures under it.
    pub fn carry(&mut self, pass: &Pass, verdict: &mut Verdict) {
        let Some((target, rect)) = pass.output() else { return };
        let (own, under) = match pass {
            Pass::Scene(scene) => {
                let backdrop =
                    if let Backdrop::Image(image) = scene.backdrop { vec![image] } else { Vec::new() };
                (Some((rect.size, verdict.drawn_mask())), backdrop)
            }
            _ => (None, pass.inputs()),
        };
        let masks: Vec<_> = own.iter().chain(under.iter().filter_map(|image| self.0.get(image))).collect();
        verdict.set_drawn(|[x, y]| {
            masks.iter().any(|(size, mask)| {
                let [x, y] = [x * size.width() / rect.size.width(), y * size.height() / rect.size.height()];
                mask[(y * size.width() + x) as usize]
            })
        });
        self.0.insert(target, (rect.size, verdict.drawn_mask()));
    }

    pub fn copy(&mut self, copy: &CopyPass) {
        let mask = self.0.get(&copy.from).cloned();
        self.0.extend(mask.map(|mask| (copy.to, mask)));
    }
}
