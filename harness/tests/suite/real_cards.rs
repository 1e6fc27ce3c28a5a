//! What graphics cards do that no software driver does, acted out on the CPU.

use std::sync::Arc;

use viewproof::device::{TestGpu, measure_precision};
use viewproof::glam::DAffine3;
use viewproof::model::{Filter, Material, Mesh, Model, Paint, Sampler, Texture, Wrap};
use viewproof::output::Picture;
use viewproof::verdict::{Api, Evidence, Profile, Quirk};
use viewproof::{Judge, Pose, Projection, Reference, Run, Scene, Size, Still, srgb};
use viewproof_reference::private::precision::{Freedoms, output_error, output_ramp};

use crate::support::project::Project;
use crate::support::{Outcome, always, skips_gpu, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        a_profile_is_chosen_by_vendor_and_backend,
        each_way_of_rounding_output_passes_only_the_profiles_that_allow_it,
        the_output_probe_tells_the_ways_of_rounding_apart,
        the_probes_find_the_bits_that_a_conforming_device_keeps,
        a_driver_has_the_quirks_of_its_own_version,
        what_nvidia_filters_passes_only_with_its_quirks,
    ];
    trials.extend(unless![skips_gpu(); the_adapter_rounds_output_as_its_profile_says]);
    trials
}

const AMD: u32 = 0x1002;
const NVIDIA: u32 = 0x10de;
const MICROSOFT: u32 = 0x1414;

fn a_profile_is_chosen_by_vendor_and_backend() -> Outcome {
    for (name, vendor, api, row) in [
        ("Tesla T4", NVIDIA, Api::Vulkan, "Direct3D 11 class"),
        ("Quadro P2000/PCIe/SSE2", 0, Api::OpenGl, "Direct3D 11 class"),
        ("Microsoft Basic Render Driver", MICROSOFT, Api::Direct3d, "Direct3D 11 class"),
        ("A card of tomorrow", 0x7777, Api::Direct3d, "Direct3D 11 class"),
        ("Apple M2", 0, Api::Metal, "Vulkan minimums"),
        ("RADV NAVI21", AMD, Api::Vulkan, "AMD"),
        ("AMD Radeon Pro 5500M", 0, Api::Metal, "AMD on Metal"),
        ("A card of tomorrow", 0x7777, Api::Vulkan, "Vulkan minimums"),
    ] {
        assert_eq!(Profile::for_device(name, vendor, Some(api)).name(), row, "{name}");
    }
    let on_metal = Profile::for_device("AMD Radeon Pro 5500M", 0, Some(Api::Metal));
    assert!(
        0.5f32.powi(on_metal.mip_bits() as i32) > 0.094,
        "its weights between mip levels are that far off"
    );
    Ok(())
}

fn to_nearest(value: f64) -> u8 {
    (255.0 * value).round() as u8
}

/// `f16` has 13 bits fewer than `f32`.
fn by_way_of_a_truncated_half(value: f64) -> u8 {
    to_nearest(f32::from_bits((value as f32).to_bits() & !0x1fff).into())
}

/// Vulkan asks only for one of the two neighbouring levels.
fn nearly_always_down(value: f64) -> u8 {
    (255.0 * value + 0.01) as u8
}

const WAYS: [fn(f64) -> u8; 3] = [to_nearest, by_way_of_a_truncated_half, nearly_always_down];

fn each_way_of_rounding_output_passes_only_the_profiles_that_allow_it() -> Outcome {
    let profiles = [NVIDIA, AMD, 0x7777].map(|vendor| Profile::for_device("", vendor, Some(Api::Vulkan)));
    let mut always_passes = [[true; 3]; 3];
    // The last pass grades white, so only its rounding differs. A truncation can take 0.615 below a half.
    for level in (128..255).map(|level| f64::from(level) + 0.615).chain([200.95]) {
        let exact = level / 255.0;
        let text = format!(
            "background = [1, 1, 1]
            shader_pack = [{{ name = 'p', grade = {{ gain = {} }} }}]
            view = [{{ size = [1, 1], position = [0, 0, 1], shader_pack = 'p' }}]",
            srgb::to_linear(exact)
        );
        let scene = Scene::from_toml(&text, ".")?;
        let (mut run, mut reference) = (Run::new(&scene), Reference::new());
        let size = run.next_frame(&mut reference)?.views[0].picture.size();
        let plan = run.engine().last_plan();
        let grade = plan.passes_of("main").last().ok_or("it has passes")?;
        for (round, row) in WAYS.iter().zip(&mut always_passes) {
            let picture = Picture::from_fn(size, |_, _| [round(exact), round(exact), round(exact), 255]);
            for (profile, passes) in profiles.iter().zip(row) {
                *passes &=
                    reference.judge(plan, grade, profile, &Evidence::default().color(&picture))?.passed();
            }
        }
    }
    assert_eq!(always_passes, [[true, true, true], [false, true, true], [false, false, true]]);
    Ok(())
}

fn the_output_probe_tells_the_ways_of_rounding_apart() -> Outcome {
    let errors = WAYS.map(|round| output_error(output_ramp().map(round)));
    assert_eq!(errors.map(|error| (100.0 * error).round()), [50.0, 62.0, 99.0]);
    Ok(())
}

/// A device that rounds to the nearest step passes with one bit more than it keeps.
fn the_probes_find_the_bits_that_a_conforming_device_keeps() -> Outcome {
    for is_minimal in [true, false] {
        let seed =
            (0..).find(|&seed| Freedoms::from_seed(seed).is_minimal() == is_minimal).ok_or("no seed")?;
        let measured = measure_precision(&TestGpu::conforming(seed).adapter())?;
        let expected = if is_minimal { 4..=5 } else { 8..=10 };
        assert!(expected.contains(&measured.subpixel_bits), "{measured:?}");
        assert!(expected.contains(&measured.subtexel_bits), "{measured:?}");
        let nvidia = Profile::for_device("", NVIDIA, Some(Api::Vulkan)).with_output_error(0.63);
        assert_eq!(measured.supports(&nvidia), !is_minimal, "{measured:?}");
    }
    Ok(())
}

fn a_driver_has_the_quirks_of_its_own_version() -> Outcome {
    let has = |api, version, quirk| {
        Profile::for_driver("llvmpipe", 0, Some(api), version).quirks().contains(&quirk)
    };
    for (version, is_old, is_new) in
        [("Mesa 22.3.6 (LLVM 15.0.6)", true, false), ("Mesa 26.0.1", false, true), ("", false, false)]
    {
        assert_eq!(has(Api::Vulkan, version, Quirk::SharesOneW), is_old, "{version}");
        assert_eq!(has(Api::Vulkan, version, Quirk::StrandsHelpers), is_new, "{version}");
        assert!(has(Api::OpenGl, version, Quirk::ScissorsResolves));
        assert!(!has(Api::Vulkan, version, Quirk::ScissorsResolves));
    }
    Ok(())
}

/// A wall shows one point of a texture, just past three dark texels and towards a white one. That one's weight comes to
/// 1/256 both times, and the dark ones to nothing, which is level 13.
fn what_nvidia_filters_passes_only_with_its_quirks() -> Outcome {
    let size = Size::new(4, 4)?;
    let picture = Picture::from_fn(size, |_, _| [13, 13, 13, 255]);
    for (quirk, dark, steps) in [(Quirk::RoundsEachWeight, 0, 12.0), (Quirk::TruncatesSrgbTexels, 20, 16.0)] {
        let [dark, white] = [dark, 255].map(|level| [level, level, level, 255]);
        let sampler = Sampler::new(Wrap::Repeat, Filter::Linear, None);
        let texture = Texture::new(2, 2, &[dark, dark, dark, white].concat(), sampler)?;
        let wall = Mesh::builder([[-9.0, -9.0, -1.0], [27.0, -9.0, -1.0], [-9.0, 27.0, -1.0]])
            .uvs([[0.25 + steps / 512.0; 2]; 3]);
        let material = Material::default().painted(Paint::Texture(Arc::new(texture))).unlit();
        let model = Model::from_mesh(wall.build()?, material)?;
        let still = Still::new(size, Pose::default(), Projection::default()).model(
            "wall",
            &model,
            DAffine3::IDENTITY,
        );
        let card = Profile::for_device("", NVIDIA, Some(Api::Vulkan));
        for (profile, passes) in
            [(Profile::any_renderer(), true), (card.clone(), true), (card.without(quirk), false)]
        {
            assert_eq!(
                Judge::new(&still)?.profile(profile).image(picture.as_pixels())?.passed(),
                passes,
                "{quirk:?}"
            );
        }
    }
    Ok(())
}

fn the_adapter_rounds_output_as_its_profile_says() -> Outcome {
    let listed = Project::new().run("adapters --json").exits(0, &["output within"]).json();
    let [probed, allowed] =
        ["probed_output_error", "profile_output_error"].map(|key| listed["adapters"][0][key].as_f64());
    assert!(Some(0.5) <= probed && probed <= allowed, "{listed}");
    Ok(())
}
