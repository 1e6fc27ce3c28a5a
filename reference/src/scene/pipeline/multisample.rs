//! MSAA, as one drawing for each sample position.

use rayon::prelude::*;

use crate::number::srgb;
use crate::raster::{SAMPLES, resolve};
use crate::scene::output::Attachments;
use crate::scene::pass::RenderPass;
use crate::scene::shading::DrawProgram;

/// Draws a pass with `rasterize`, once or for each sample.
pub(super) fn draw<P: DrawProgram>(
    pass: &mut RenderPass<'_, P>,
    target: Attachments<'_>,
    mut rasterize: impl FnMut(&RenderPass<'_, P>, Attachments<'_>),
) {
    if !pass.multisampled {
        return rasterize(pass, target);
    }
    let Attachments { color, stride, left, surfaces } = target;
    let width = pass.size().width() as usize;
    if surfaces.is_some() {
        rasterize(pass, Attachments { color: None, stride, left, surfaces });
    }
    let Some(color) = color else { return };
    let samples = SAMPLES.map(|sample| {
        let mut pixels = bytemuck::zeroed_vec(pass.size().area());
        pass.volume.sample = sample;
        rasterize(pass, Attachments { color: Some(&mut pixels), stride: width, left: 0, surfaces: None });
        pixels
    });
    pass.volume.sample = [0.0; 2];
    color.par_chunks_mut(stride).enumerate().for_each(|(y, row)| {
        for (pixel, index) in row[left..left + width].iter_mut().zip(y * width..) {
            let held = samples.each_ref().map(|sample| sample[index]);
            *pixel = match held == [held[0]; 4] {
                true => held[0],
                false => srgb::encode(resolve(held.len(), |sample| srgb::decode(held[sample])))
                    .map(|level| level as u8),
            };
        }
    });
}
