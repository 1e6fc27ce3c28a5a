//! Probe draws, which measure the precision that a device really has.
//!
//! Each draws a picture in which one kind of rounding is magnified, and finds the most bits at which it still passes.

pub mod output;

use std::sync::Arc;

use viewproof_core::backend::Backend;
use viewproof_core::glam::DAffine3;
use viewproof_core::model::{Filter, Material, Mesh, Model, Paint, Sampler, Texture, Wrap};
use viewproof_core::{Pose, Projection, Size, Still};
use viewproof_gpu::Gpu;
use viewproof_reference::verdict::Profile;

use crate::device::profile_for;
use crate::{Error, Judge};

const SIDE: u32 = 128;
/// The reference's own rounding hides anything finer.
pub const MAX_BITS: u32 = 10;
/// Stretches a sixteenth of a filter's range over all 256 levels.
const GAIN: f32 = 16.0;

/// The most bits of each kind that a device passes with, up to [`MAX_BITS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measured {
    /// Of a vertex's position within a pixel.
    pub subpixel_bits: u32,
    /// Of a bilinear filter's weights.
    pub subtexel_bits: u32,
    /// Of the weight between two mip levels.
    pub mip_bits: u32,
    /// In thousandths of a level, the farthest that a conversion to 8 bits was from the exact value.
    pub output_error_thousandths: u32,
}

impl Measured {
    /// Whether the device is at least as precise as the profile says.
    pub fn supports(self, profile: &Profile) -> bool {
        self.subpixel_bits >= profile.subpixel_bits()
            && self.subtexel_bits >= profile.subtexel_bits()
            && self.mip_bits >= profile.mip_bits()
            && self.output_error() <= profile.output_error()
    }

    /// In levels.
    pub fn output_error(self) -> f32 {
        self.output_error_thousandths as f32 / 1000.0
    }
}

/// One strip for each row of pixels. `row` gives its left edge in pixels, and u at its two ends, for a share from 0 to 1.
fn strips(material: Material, row: impl Fn(f32) -> (f32, [f32; 2])) -> Result<Still, Error> {
    let mut positions = Vec::new();
    let mut uvs = Vec::new();
    for y in 0..SIDE {
        let (left, [start, end]) = row(y as f32 / SIDE as f32);
        for [right, up] in [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]] {
            positions.push([[left, SIDE as f32][right], (y + up as u32) as f32, -1.0]);
            uvs.push([[start, end][right], 0.5]);
        }
    }
    let model = Model::from_mesh(Mesh::builder(positions).uvs(uvs).build()?, material.unlit())?;
    let middle = f64::from(SIDE) / 2.0;
    let still = Still::new(
        Size::new(SIDE, SIDE)?,
        Pose::at([middle, middle, 0.0]),
        Projection::orthographic(SIDE.into(), 0.5, 2.0)?,
    );
    Ok(still.model("probe", &model, DAffine3::IDENTITY))
}

/// A black texel beside a white one, whose next level is their mean.
fn black_and_white(mip: Option<Filter>) -> Result<Material, Error> {
    let texture = Texture::new(
        2,
        1,
        &[0, 0, 0, 255, 255, 255, 255, 255],
        Sampler::new(Wrap::Repeat, Filter::Linear, mip),
    )?;
    Ok(Material::colored([GAIN, GAIN, GAIN, 1.0]).painted(Paint::Texture(Arc::new(texture))))
}

fn max_bits(gpu: &Gpu, still: &Still, with_bits: fn(Profile, u32) -> Profile) -> Result<u32, Error> {
    let mut fresh = Gpu::on_device(gpu.device().clone(), gpu.queue().clone())?;
    let plan = still.plan()?;
    fresh.submit(&plan.plan)?;
    let picture = fresh
        .read_image(plan.color)?
        .into_picture()
        .ok_or_else(|| Error::Machine("the probe drew no picture".into()))?;
    // The other kinds are held tight, so that their allowances hide nothing.
    let tight = profile_for(&gpu.device().adapter_info())
        .with_subpixel_bits(MAX_BITS)
        .with_subtexel_bits(16)
        .with_mip_bits(16);
    for bits in (1..=MAX_BITS).rev() {
        if Judge::new(still)?.profile(with_bits(tight.clone(), bits)).image(picture.as_pixels())?.passed() {
            return Ok(bits);
        }
    }
    Ok(0)
}

/// Runs the four probes.
pub fn measure(gpu: &Gpu) -> Result<Measured, Error> {
    // Edges from half a pixel to a 4,096th past a column's centre.
    let edges = strips(Material::default(), |share| (0.5 + (-1.0 - 11.0 * share).exp2(), [0.0; 2]))?;
    let weights = strips(black_and_white(None)?, |share| (0.0, [0.25 + share / (2.0 * GAIN); 2]))?;
    // Each row starts on the black texel's centre, and steps a little more than one texel a pixel.
    let levels = strips(black_and_white(Some(Filter::Linear))?, |share| {
        let step = (share * 2.0 / GAIN).exp2() / 2.0;
        (0.0, [0.25 - step / 2.0, 0.25 + step * (SIDE as f32 - 0.5)])
    })?;
    let subtexel_bits = max_bits(gpu, &weights, Profile::with_subtexel_bits)?;
    Ok(Measured {
        subpixel_bits: max_bits(gpu, &edges, Profile::with_subpixel_bits)?,
        subtexel_bits,
        mip_bits: max_bits(gpu, &levels, |profile, bits| profile.with_subtexel_bits(8).with_mip_bits(bits))?,
        output_error_thousandths: (1000.0 * output::error(&output::draw(gpu)?)).ceil() as u32,
    })
}
