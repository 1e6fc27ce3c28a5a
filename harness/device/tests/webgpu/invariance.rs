//! A depth prepass is clean with `@invariant`, and has just an `invariance` finding without it.

use viewproof_device::FindingKind::{self, Invariance, Unstable};
use viewproof_device::TestGpu;
use wgpu::CompareFunction::{self, Always, Equal, Greater, GreaterEqual, Less, LessEqual};
use wgpu::TextureFormat::{self, Depth16Unorm, Depth24PlusStencil8, Depth32Float};

use crate::support::{Bench, COVER, Drawing, Target, alone};

const SIZE: [u32; 2] = [64, 64];
const WHITE: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        only_a_prepass_without_it_is_found,
        a_prepass_s_depth_may_be_copied,
        an_id_in_the_depth_buffer_needs_none,
        layers_and_crossing_surfaces_need_none,
        a_fight_with_an_earlier_pass_is_still_found,
    ]
}

/// A triangle that covers the target, in perspective. `depth` is an expression of its `x` and `y`.
fn surface(attribute: &str, reach: f32, depth: &str) -> String {
    format!(
        "@vertex fn place(@builtin(vertex_index) corner: u32) -> {attribute} @builtin(position) vec4f {{
            let x = f32(corner & 1) * {reach:?} - 1.03;
            let y = f32(corner >> 1) * {reach:?} - 1.07;
            let w = 1.3 + x * 0.13;
            return vec4f(x * w, y * w, ({depth}) * w, w);
        }}"
    )
}

fn slope(attribute: &str) -> String {
    surface(attribute, 4.3, "(x * 0.13 + 0.37) / 1.7")
}

fn checked() -> Bench {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    Bench::on(gpu)
}

fn kinds(bench: &Bench) -> Vec<FindingKind> {
    bench.report().findings.iter().map(|finding| finding.kind).collect()
}

/// Draws into depth alone, and returns that.
fn prepass(bench: &Bench, drawing: &Drawing<'_>, text: &str, clear_depth: f32) -> wgpu::Texture {
    let drawing = Drawing { targets: Vec::new(), ..drawing.clone() };
    let target = Target { clear_depth, ..Target::new(bench, &drawing, SIZE) };
    target.pass(&drawing.build(bench, text), |pass| pass.draw(0..3, 0..1));
    target.depth_stencil.clone().expect("it has one")
}

/// Draws in white against that depth, and returns how many pixels passed.
fn forward(bench: &Bench, drawing: &Drawing<'_>, text: &str, depth: wgpu::Texture) -> usize {
    let target = Target { depth_stencil: Some(depth), loads: true, ..Target::new(bench, drawing, SIZE) };
    target.pass(&drawing.build(bench, &format!("{text} {WHITE}")), |pass| pass.draw(0..3, 0..1));
    target.read::<[u8; 4]>(0).iter().filter(|pixel| **pixel == [255; 4]).count()
}

fn testing(format: TextureFormat, compare: CompareFunction, samples: u32) -> Drawing<'static> {
    Drawing::default().with_depth(format, compare).with_samples(samples)
}

fn only_a_prepass_without_it_is_found() {
    let ways = [(Less, 1.0, Equal), (Less, 1.0, LessEqual), (Greater, 0.0, GreaterEqual)];
    for (format, samples) in [(Depth32Float, 1), (Depth24PlusStencil8, 4), (Depth16Unorm, 1)] {
        for (first, clear_depth, second) in ways {
            for attributes in [["@invariant", "@invariant"], ["", ""], ["@invariant", ""]] {
                let bench = checked();
                let depth =
                    prepass(&bench, &testing(format, first, samples), &slope(attributes[0]), clear_depth);
                let passed = forward(&bench, &testing(format, second, samples), &slope(attributes[1]), depth);
                assert_eq!(passed, 64 * 64);
                let wanted = if attributes[1].is_empty() { vec![Invariance] } else { Vec::new() };
                let mut found = kinds(&bench);
                // With one of the two alone, other devices do round them apart.
                found.retain(|kind| *kind != Unstable || attributes[0] == attributes[1]);
                assert_eq!(found, wanted, "{format:?}, {second:?}, {attributes:?}");
            }
        }
    }
}

fn a_prepass_s_depth_may_be_copied() {
    let text = slope("@invariant");
    let bench = checked();
    let depth = prepass(&bench, &testing(Depth32Float, Less, 1), &text, 1.0);
    let copy = bench.device.create_texture(&bench.shape(Depth32Float, [64, 64, 1]));
    bench.submit(|encoder| {
        encoder.copy_texture_to_texture(depth.as_image_copy(), copy.as_image_copy(), depth.size())
    });
    assert_eq!(forward(&bench, &testing(Depth32Float, Equal, 1), &text, copy), 64 * 64);

    let blit = format!(
        "{COVER} @group(0) @binding(0) var source: texture_depth_2d;
        @fragment fn main(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {{ return textureLoad(source, vec2u(at.xy), 0); }}"
    );
    let drawing = Drawing { targets: Vec::new(), ..testing(Depth32Float, Always, 1) };
    let pipeline = drawing.build(&bench, &blit);
    let source = depth.create_view(&Default::default());
    let target = Target::new(&bench, &drawing, SIZE);
    target.pass(&pipeline, |pass| {
        pass.set_bind_group(
            0,
            &bench.group(&pipeline.get_bind_group_layout(0), &[wgpu::BindingResource::TextureView(&source)]),
            &[],
        );
        pass.draw(0..3, 0..1);
    });
    let blitted = target.depth_stencil.clone().expect("it has one");
    assert_eq!(forward(&bench, &testing(Depth32Float, LessEqual, 1), &text, blitted), 64 * 64);
    assert_eq!(kinds(&bench), []);
}

/// A visibility buffer's material pass picks its pixels in this way.
fn an_id_in_the_depth_buffer_needs_none() {
    let ids = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {{ return floor(at.x / 16) / 65535; }}"
    );
    let layer = "@vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 2.0 / 65535, 1);
    }";
    let bench = checked();
    let depth = prepass(&bench, &testing(Depth16Unorm, Always, 1), &ids, 1.0);
    assert_eq!(forward(&bench, &testing(Depth16Unorm, Equal, 1), layer, depth), 16 * 64);
    assert_eq!(kinds(&bench), []);
}

fn layers_and_crossing_surfaces_need_none() {
    let drawing = testing(Depth32Float, LessEqual, 1);
    let bench = checked();
    assert_eq!(forward(&bench, &drawing, COVER, prepass(&bench, &drawing, COVER, 1.0)), 64 * 64);
    // Far away, two surfaces that cross are within a few roundings of each other in many pixels.
    let far = prepass(&bench, &drawing, &surface("", 4.3, "0.9999 + x * 0.00001"), 1.0);
    let passed = forward(&bench, &drawing, &surface("", 4.5, "0.9999 - x * 0.00001"), far);
    assert!((1900..2200).contains(&passed), "{passed}");
    assert_eq!(kinds(&bench), []);
}

fn a_fight_with_an_earlier_pass_is_still_found() {
    let drawing = testing(Depth32Float, LessEqual, 1);
    let bench = checked();
    let wall = prepass(&bench, &drawing, &slope("@invariant"), 1.0);
    forward(&bench, &drawing, &surface("@invariant", 5.1, "(x * 0.13 + 0.37) / 1.7"), wall);
    assert_eq!(kinds(&bench), [Unstable]);
}
