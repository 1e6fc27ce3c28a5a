//! Draws a render pass: rasterizes it, runs its programs, and merges their fragments.
//!
//! `plain` reads like the rules. `tiled` is what runs, and a test holds it to the same bytes. Both draw a
//! plan's passes, whose state is fixed.

mod custom;
mod multisample;
mod plain;
#[cfg(test)]
mod tests;
mod tile;
mod tiled;

pub(crate) use self::custom::draw_custom;
use crate::number::Rasterizer;
use crate::raster::Bins;
use crate::scene::output::Attachments;
use crate::scene::pass::RenderPass;
use crate::scene::shading::DrawProgram;

impl Rasterizer {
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
