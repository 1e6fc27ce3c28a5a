//! Where a driver breaks the rules in a way that only other people's shaders meet. Each test fails once the driver and
//! its profile disagree, so a quirk cannot outlive its cause.

use viewproof_device::TestGpu;
use viewproof_reference::verdict::Quirk;
use wgpu::{BindingResource, TextureFormat};

use crate::support::{Bench, COVER, Drawing, on_adapters};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    type Shows = fn(&Bench) -> bool;
    let quirks: [(Quirk, Shows); 3] = [
        (Quirk::ScissorsThroughCenters, scissors_through_centers),
        (Quirk::FiltersAnisotropicGathers, filters_anisotropic_gathers),
        (Quirk::SharesOneW, shares_one_w),
    ];
    let trials = quirks.map(|(quirk, shows)| {
        on_adapters(&format!("quirks::{quirk:?}"), move |adapter| {
            let gpu = TestGpu::judged(adapter);
            let is_shown = shows(&Bench::on(gpu.clone()));
            assert!(gpu.report().clean, "{}", gpu.report());
            assert_eq!(is_shown, gpu.profile().is_some_and(|profile| profile.quirks().contains(&quirk)));
        })
    });
    trials.into_iter().flatten().collect()
}

/// A scissor takes whole pixels, so none may be partly covered.
fn scissors_through_centers(bench: &Bench) -> bool {
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let levels = Drawing::default().with_samples(4).draw::<u8>(bench, [8, 8], &text, |pass| {
        pass.set_scissor_rect(2, 2, 4, 4);
        pass.draw(0..3, 0..1);
    });
    levels.iter().any(|level| ![0, 255].contains(level))
}

fn filters_anisotropic_gathers(bench: &Bench) -> bool {
    let texture = bench.texture(&bench.shape(TextureFormat::R8Unorm, [2, 2, 1]), &[0, 255, 255, 0]);
    let (view, sampler) = (texture.create_view(&Default::default()), crate::programs::trilinear(bench, 16));
    let bindings = [
        ("board: texture_2d<f32>", BindingResource::TextureView(&view)),
        ("wide: sampler", BindingResource::Sampler(&sampler)),
    ];
    bench.evaluate("round(255 * textureGather(0, board, wide, at.xy))", &bindings)
        != [255f32, 0.0, 255.0, 0.0].map(f32::to_bits)
}

/// Both varyings are a half at every corner, so they must be a half wherever they are taken.
fn shares_one_w(bench: &Bench) -> bool {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) a: f32, @location(1) @interpolate(perspective, centroid) b: f32 }
        @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
            let w = 1 + 2 * f32(corner);
            return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 1.7 - 0.9, 0.5, 1) * w, 0.5, 0.5);
        }
        @fragment fn main(in: Out) -> @location(0) vec4f { return vec4f(f32(abs(in.a - 0.5) + abs(in.b - 0.5) > 0.01)); }";
    Drawing::default()
        .with_samples(4)
        .draw::<u8>(bench, [8, 8], text, |pass| pass.draw(0..3, 0..1))
        .iter()
        .any(|&level| level > 0)
}
