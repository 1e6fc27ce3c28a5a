//! Runs a pass on two other conforming devices, and looks for an area in which one of them differs visibly.
//!
//! At the edge of a triangle, or of a step in a shader, any two devices may differ. Such pixels form lines that are one
//! pixel thick. So a pixel counts only if it is in a square of four that all differ.
//!
//! A witness starts each pass from the reference's memory, but for depth and stencil. No real device tests its own
//! depths against another's, so each witness keeps those that it wrote, for the later passes that test them.

use naga::BuiltIn;
use viewproof_base::lock;
use wgpu_types::TextureAspect;

use crate::number::srgb;
use crate::webgpu::command::{Command, Memory, Output, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Executor;
use crate::webgpu::finding::{Finding, kinds};
use crate::webgpu::resource::{Codec, Encoding};
use crate::webgpu::shader::Signal;

const BLOCK: usize = 16;
/// A tenth of a block.
const MIN_PIXELS: usize = BLOCK * BLOCK / 10 + 1;
const VISIBLE_LEVELS: f32 = 16.0;

/// Each colour image that the pass writes, with what each witness left in it.
pub(super) struct Witnesses(Vec<(Output, Vec<Vec<u32>>)>);

fn is_color(output: &Output) -> bool {
    matches!(output, Output::Texels(part) if part.aspect == TextureAspect::All)
}

/// One layer of depth or stencil.
struct Tested(TextureBox);

impl Tested {
    /// Returns an output's layers, if it is depth or stencil.
    fn layers_of(output: &Output) -> Vec<Self> {
        let part = match output {
            Output::Texels(part) if !is_color(output) => part,
            _ => return Vec::new(),
        };
        let layers = part.origin.z..part.origin.z + part.size.depth_or_array_layers;
        let layer = |z| Self(TextureBox::layers(&part.texture, part.mip_level, part.aspect, z, Some(1)));
        layers.map(layer).collect()
    }

    /// Returns the layers whose contents can reach a pass's depth or stencil test.
    fn read_by(pass: &Command) -> Vec<Self> {
        let Command::Pass { targets: Some(targets), .. } = pass else { return Vec::new() };
        let mut outputs = targets.loaded_aspects();
        // A shader that writes `frag_depth` may be copying a depth texture into the attachment.
        let mut writes_depth = false;
        pass.for_each_call(|call| {
            let frag_depth = Signal::BuiltIn(BuiltIn::FragDepth);
            writes_depth |= call.shaders().iter().any(|shader| shader.output(frag_depth, 0).is_some());
        });
        if writes_depth {
            let mut visited = std::collections::HashSet::new();
            pass.for_each_read(&mut |memory| {
                if matches!(memory, Memory::Texture(_)) && visited.insert(memory.address()) {
                    outputs.extend(memory.parts());
                }
            });
        }
        outputs.iter().flat_map(Self::layers_of).collect()
    }

    fn output(&self) -> Output {
        Output::Texels(self.0.clone())
    }

    /// Returns each witness's words, if they have any of their own here.
    fn witnessed(&self) -> Option<Vec<Vec<u32>>> {
        lock(&self.output().grid()?.witnessed).get(&self.0.origin.z).cloned()
    }

    fn set_witnessed(&self, runs: Option<Vec<Vec<u32>>>) {
        let output = self.output();
        let Some(grid) = output.grid() else { return };
        match runs {
            Some(runs) => lock(&grid.witnessed).insert(self.0.origin.z, runs),
            None => lock(&grid.witnessed).remove(&self.0.origin.z),
        };
    }
}

/// The witnesses did not see this output written, so they go on from the reference's.
pub(super) fn forget_tested(output: &Output) {
    for layer in Tested::layers_of(output) {
        layer.set_witnessed(None);
    }
}

/// WebGPU copies depth and stencil only by whole layers.
pub(super) fn copy_tested(from: &TextureBox, to: &TextureBox) {
    let layers = |part: &TextureBox| Vec::from_iter(part.aspects().iter().flat_map(Tested::layers_of));
    for (source, target) in layers(from).iter().zip(layers(to)) {
        target.set_witnessed(source.witnessed());
    }
}

impl Witnesses {
    /// Runs the pass on each witness, and then puts back all that it wrote.
    pub fn run(executor: &Executor, pass: &Command) -> Result<Self, ExecutionError> {
        let outputs = pass.outputs();
        let own_inputs = Vec::from_iter(
            Tested::read_by(pass).iter().filter_map(|layer| Some((layer.output(), layer.witnessed()?))),
        );
        for output in &outputs {
            forget_tested(output);
        }
        let is_wanted = |output: &&Output| matches!(output, Output::Texels(_)) && !pass.discards(output);
        let mut images =
            Vec::from_iter(outputs.iter().filter(is_wanted).map(|output| (output.clone(), Vec::new())));
        if images.is_empty() {
            return Ok(Self(images));
        }
        let changed = Vec::from_iter(outputs.iter().chain(own_inputs.iter().map(|(input, _)| input)));
        let before = changed.iter().map(|output| output.save()).collect::<Result<Vec<_>, _>>()?;
        let witnesses = executor.freedoms.witnesses();
        for (number, freedoms) in witnesses.into_iter().enumerate() {
            for (input, runs) in &own_inputs {
                input.restore(&runs[number]);
            }
            let mut witness = Executor::at(executor.level, freedoms);
            witness.is_witness = true;
            witness.max_steps = executor.max_steps;
            witness.execute(pass, None);
            let mut kept = images.iter_mut().filter(|_| witness.errors.is_empty());
            let saved = kept.try_for_each(|(image, runs)| image.save().map(|words| runs.push(words)));
            for (output, words) in changed.iter().zip(&before) {
                output.restore(words);
            }
            saved?;
        }
        for (attachment, runs) in images.extract_if(.., |(image, _)| !is_color(image)) {
            if let (Output::Texels(layer), true) = (attachment, runs.len() == witnesses.len()) {
                Tested(layer).set_witnessed(Some(runs));
            }
        }
        Ok(Self(images))
    }

    /// Compares the witnesses' images with the reference's own, once the pass itself has run.
    pub fn finding(&self) -> Result<Option<Finding>, ExecutionError> {
        for (image, runs) in &self.0 {
            let own = image.save()?;
            if let Some(finding) = runs.iter().find_map(|other| compare(image, [&own, other])) {
                return Ok(Some(finding));
            }
        }
        Ok(None)
    }
}

/// Looks for an area in which two runs differ, by each pixel's first sample. Layers are taken as one tall image.
fn compare(image: &Output, runs: [&[u32]; 2]) -> Option<Finding> {
    let grid = image.grid()?;
    let codec = image.codec()?;
    let width = grid.size[0] as usize;
    let words = grid.bytes.div_ceil(4);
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
            for index in square {
                counts[index] = true;
            }
        }
    }
    let block_of = |index: usize| index / width / BLOCK * width.div_ceil(BLOCK) + index % width / BLOCK;
    let mut by_block = vec![0; block_of(pixels.end.checked_sub(1)?) + 1];
    for index in pixels.clone().filter(|&index| counts[index]) {
        by_block[block_of(index)] += 1;
    }
    let mut unstable = pixels.filter(|&index| counts[index] && by_block[block_of(index)] >= MIN_PIXELS);
    let first = unstable.next()?;
    let example = Some(format!("pixel ({}, {})", first % width, first / width % grid.size[1] as usize));
    let colors = [0, 1].map(|run| codec.show(color(run, first)));
    Some(Finding { count: 1 + unstable.count() as u64, example, ..kinds::unstable(&image.name(), colors) })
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
