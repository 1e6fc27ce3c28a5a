//! Measures how a device picks a mip level, which Vulkan leaves open by a level and a half.
//!
//! Each level of a texture holds its own number, and each quad of a picture samples it with another footprint. The formula
//! that fits best becomes the device's rule, with half as much again as its worst miss.

use wgpu_types::TextureFormat;

use super::{ProbeDraw, ProbeTexture};
use crate::number::{elementary, scramble};
use crate::precision::Profile;
use crate::precision::lod::{Length, LodRule, Logarithm};
use crate::precision::range::Range;

/// Of the picture, in quads.
const SIDE: u32 = 48;
const TEXELS: u32 = 128;
/// A formula that misses by more is taken not to be the device's.
const MAX_MISS: f32 = 0.2;
const SHADER: &str = "@group(0) @binding(1) var levels: texture_2d<f32>;
@group(0) @binding(2) var footprints: texture_2d<u32>;
@fragment fn probe(@builtin(position) at: vec4f) -> @location(0) vec4u {
    let sides = bitcast<vec4f>(textureLoad(footprints, vec2u(at.xy) / 2, 0));
    let within = vec2f(vec2u(at.xy) % 2);
    return bitcast<vec4u>(textureSample(levels, trilinear, within.x * sides.xy + within.y * sides.zw));
}";

/// Its longer side is from about 2 to 45 texels.
fn footprint(number: u32) -> [f32; 4] {
    let share = |index: u32| (scramble(u64::from(8 * number + index)) >> 40) as f32 / (1 << 24) as f32;
    let length = elementary::exp2(1.0 + 4.5 * share(0)) / TEXELS as f32;
    let ratio = (2.0 * share(1)).min(1.0);
    let [first, second] = [2, 3]
        .map(|index| std::f32::consts::TAU * share(index))
        .map(|angle| [elementary::cos(angle), elementary::sin(angle)]);
    let lengths = if number.is_multiple_of(2) { [length, length * ratio] } else { [length * ratio, length] };
    [first[0] * lengths[0], first[1] * lengths[0], second[0] * lengths[1], second[1] * lengths[1]]
}

pub(super) fn probe() -> ProbeDraw {
    let numbered = |level: u32| {
        half::f16::from_f32(level as f32).to_le_bytes().repeat((TEXELS >> level).pow(2) as usize)
    };
    let footprints = Vec::from_iter((0..SIDE * SIDE).map(footprint));
    let inputs = vec![
        ProbeTexture {
            size: [TEXELS; 2],
            format: TextureFormat::R16Float,
            levels: (0..=TEXELS.ilog2()).map(numbered).collect(),
        },
        ProbeTexture {
            size: [SIDE; 2],
            format: TextureFormat::Rgba32Uint,
            levels: vec![bytemuck::cast_slice(&footprints).to_vec()],
        },
    ];
    ProbeDraw { inputs, ..ProbeDraw::covering(SHADER, [2 * SIDE; 2], record) }
}

/// If no formula fits, it has all of Vulkan's freedom.
fn record(profile: &mut Profile, words: &[u32]) {
    let footprints = Vec::from_iter((0..SIDE * SIDE).map(footprint));
    let fitted = |length, logarithm| {
        let mut rule = LodRule { length, logarithm, below: 0.0, above: 0.0 };
        for (index, &word) in (0..).zip(words) {
            let [a, b, c, d] = footprints[(index / (4 * SIDE) * SIDE + index % (2 * SIDE) / 2) as usize]
                .map(|side| side * TEXELS as f32);
            let [level, _] = rule.levels([[a, b, 0.0], [c, d, 0.0]].map(|side| side.map(Range::exact)));
            let miss = f32::from_bits(word) - level;
            if miss.is_nan() {
                return LodRule { below: f32::MAX, above: f32::MAX, ..rule };
            }
            rule.below = rule.below.max(-1.5 * miss);
            rule.above = rule.above.max(1.5 * miss);
        }
        rule
    };
    let logarithms = [Logarithm::Exact, Logarithm::Linear, Logarithm::LinearInSquare];
    let rules = [Length::Euclidean, Length::LongestComponent, Length::Octagonal]
        .into_iter()
        .flat_map(|length| logarithms.map(|logarithm| fitted(length, logarithm)));
    let best = rules.min_by(|a, b| (a.below + a.above).total_cmp(&(b.below + b.above)));
    profile.lod_rule =
        best.filter(|rule| rule.below.max(rule.above) <= 1.5 * MAX_MISS).unwrap_or(LodRule::VULKAN);
}
