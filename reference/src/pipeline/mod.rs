//! Draws a render pass: rasterizes it, runs its programs, and merges their fragments.
//!
//! `plain` reads like the rules. `tiled` is what runs, and a test holds it to the same bytes. Both draw a
//! plan's passes, whose state is fixed. `webgpu` has any state, and any shader.

mod custom;
mod multisample;
mod plain;
#[cfg(test)]
mod tests;
mod tile;
mod tiled;
pub(crate) mod webgpu;

use std::fmt;

pub(crate) use self::custom::draw_custom;
use fearless_simd::{Level, Simd};

use crate::commands::RenderPass;
use crate::output::Attachments;
use crate::program::DrawProgram;
use crate::raster::Bins;

/// Which code draws. All give the same bytes.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Rasterizer {
    name: &'static str,
    /// `None` for the plain one.
    pub(crate) level: Option<Level>,
}

impl fmt::Debug for Rasterizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Rasterizer {
    /// The plain one, which reads like the rules and uses one thread.
    pub const SCALAR: Self = Self { name: "scalar", level: None };

    /// The tuned one at each SIMD level that this CPU has, best first.
    pub fn tuned() -> Vec<Self> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            ("AVX-512", best.as_avx512().map(Simd::level)),
            ("AVX2", best.as_avx2().map(Simd::level)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [("baseline", Some(fearless_simd::dispatch!(best, simd => Simd::level(simd))))];
        levels
            .into_iter()
            .filter(|(_, level)| level.is_some())
            .map(|(name, level)| Self { name, level })
            .collect()
    }

    pub(crate) fn draw(
        self,
        pass: &mut RenderPass<'_, impl DrawProgram>,
        bins: &mut Bins,
        target: Attachments<'_>,
    ) {
        multisample::draw(pass, target, |pass, target| match self.level {
            Some(level) => tiled::draw(level, pass, bins, target),
            None => plain::draw(pass, target),
        });
    }
}
