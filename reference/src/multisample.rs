//! MSAA, as one drawing for each sample position.

use rayon::prelude::*;

use crate::scene::{Canvas, Scene};
use crate::shade;

/// The standard pattern, in pixels from the centre.
pub(crate) const SAMPLES: [[f32; 2]; 4] =
    [[-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125], [0.125, 0.375]];

pub(crate) fn mean(samples: [[f32; 4]; 4]) -> [f32; 4] {
    [0, 1, 2, 3].map(|c| (samples[0][c] + samples[1][c] + samples[2][c] + samples[3][c]) / 4.0)
}

/// Draws a scene with `rasterize`, once or for each sample.
pub(crate) fn draw(
    scene: &mut Scene<'_>,
    canvas: Canvas<'_>,
    mut rasterize: impl FnMut(&Scene<'_>, Canvas<'_>),
) {
    if !scene.multisampled {
        return rasterize(scene, canvas);
    }
    let (Canvas { color, stride, left, surfaces }, width) = (canvas, scene.size.width() as usize);
    if surfaces.is_some() {
        rasterize(scene, Canvas { color: None, stride, left, surfaces });
    }
    let Some(color) = color else { return };
    let samples = SAMPLES.map(|sample| {
        let mut pixels = bytemuck::zeroed_vec(scene.size.area());
        scene.set_sample(sample);
        rasterize(scene, Canvas { color: Some(&mut pixels), stride: width, left: 0, surfaces: None });
        pixels
    });
    scene.set_sample([0.0; 2]);
    color.par_chunks_mut(stride).enumerate().for_each(|(y, row)| {
        for (pixel, index) in row[left..left + width].iter_mut().zip(y * width..) {
            let held = samples.each_ref().map(|sample| sample[index]);
            *pixel = match held == [held[0]; 4] {
                true => held[0],
                false => shade::encode(mean(held.map(shade::decode))).map(|level| level as u8),
            };
        }
    });
}
