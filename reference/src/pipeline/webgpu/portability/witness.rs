//! Runs a pass on two other conforming devices, and looks for an area in which one of them differs visibly.
//!
//! At the edge of a triangle, or of a step in a shader, any two devices may differ. Such pixels form lines that are one
//! pixel thick. So a pixel counts only if it is in a square of four that all differ.

use wgpu_types::TextureAspect;

use super::super::Executor;
use super::wording;
use crate::commands::webgpu::{Command, Output};
use crate::finding::Finding;
use crate::obstacle::Obstacle;
use crate::texture::{Codec, Encoding, srgb};

const BLOCK: usize = 16;
/// A tenth of a block.
const LEAST_PIXELS: usize = BLOCK * BLOCK / 10 + 1;
const VISIBLE_LEVELS: f32 = 16.0;

/// Each colour image that the pass writes, with what each witness left in it.
pub(super) struct Witnesses(Vec<(Output, Vec<Vec<u32>>)>);

impl Witnesses {
    /// It leaves all that the pass writes as it was.
    pub fn run(executor: &Executor, pass: &Command) -> Result<Self, Obstacle> {
        let outputs = pass.outputs();
        let is_color =
            |output: &&Output| matches!(output, Output::Texels(part) if part.aspect == TextureAspect::All);
        let mut images =
            Vec::from_iter(outputs.iter().filter(is_color).map(|output| (output.clone(), Vec::new())));
        if images.is_empty() {
            return Ok(Self(images));
        }
        let before = outputs.iter().map(Output::save).collect::<Result<Vec<_>, _>>()?;
        for freedoms in executor.freedoms.witnesses() {
            let mut witness = Executor::at(executor.level, freedoms);
            witness.execute(pass, None);
            let mut kept = images.iter_mut().filter(|_| witness.obstacles.is_empty());
            let saved = kept.try_for_each(|(image, runs)| image.save().map(|words| runs.push(words)));
            outputs.iter().zip(&before).for_each(|(output, words)| output.restore(words));
            saved?;
        }
        Ok(Self(images))
    }

    /// Once the pass itself has run.
    pub fn finding(&self) -> Result<Option<Finding>, Obstacle> {
        for (image, runs) in &self.0 {
            let own = image.save()?;
            if let Some(finding) = runs.iter().find_map(|other| compare(image, [&own, other])) {
                return Ok(Some(finding));
            }
        }
        Ok(None)
    }
}

/// By each pixel's first sample. Layers are taken as one tall image.
fn compare(image: &Output, runs: [&[u32]; 2]) -> Option<Finding> {
    let (grid, codec) = (image.grid()?, image.codec()?);
    let (width, words) = (grid.size[0] as usize, grid.bytes.div_ceil(4));
    let texel = |run: usize, index: usize| &runs[run][index * words * grid.samples as usize..][..words];
    let color = |run, index| {
        codec.decode(std::array::from_fn(|word| texel(run, index).get(word).copied().unwrap_or(0)))
    };
    let pixels = 0..runs[0].len() / words / grid.samples as usize;
    let differs = Vec::from_iter(pixels.clone().map(|index| {
        texel(0, index) != texel(1, index) && is_visible(codec, [color(0, index), color(1, index)])
    }));

    let mut counts = vec![false; differs.len()];
    for first in pixels.clone().filter(|first| differs[*first] && first % width + 1 < width) {
        let square = [first, first + 1, first + width, first + width + 1];
        if square.iter().all(|&index| differs.get(index) == Some(&true)) {
            square.iter().for_each(|&index| counts[index] = true);
        }
    }
    let block_of = |index: usize| index / width / BLOCK * width.div_ceil(BLOCK) + index % width / BLOCK;
    let mut by_block = vec![0; block_of(pixels.end.checked_sub(1)?) + 1];
    pixels.clone().filter(|&index| counts[index]).for_each(|index| by_block[block_of(index)] += 1);
    let mut unstable = pixels.filter(|&index| counts[index] && by_block[block_of(index)] >= LEAST_PIXELS);
    let first = unstable.next()?;
    let example = Some(format!("pixel ({}, {})", first % width, first / width % grid.size[1] as usize));
    let colors = [0, 1].map(|run| codec.show(color(run, first)));
    Some(Finding { count: 1 + unstable.count() as u64, example, ..wording::unstable(&image.name(), colors) })
}

fn is_visible(codec: Codec, colors: [[u32; 4]; 2]) -> bool {
    (0..4).any(|c| {
        let [a, b] = colors.map(|color| f32::from_bits(color[c]));
        match codec.encoding {
            // As a share, so that a float's bits may differ in their last places, and a small index may not.
            Encoding::Uint | Encoding::Sint => {
                let [a, b] = colors.map(|color| color[c].cast_signed());
                a.abs_diff(b) > a.unsigned_abs().max(b.unsigned_abs()) / VISIBLE_LEVELS as u32
            }
            Encoding::Srgb if c < 3 => (srgb::level(a) - srgb::level(b)).abs() > VISIBLE_LEVELS + 0.5,
            Encoding::Float => {
                a.is_finite() != b.is_finite()
                    || (a - b).abs() > a.abs().max(b.abs()).max(1.0) / VISIBLE_LEVELS
            }
            _ => 255.0 * (a - b).abs() > VISIBLE_LEVELS + 0.5,
        }
    })
}
