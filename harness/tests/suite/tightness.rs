//! The commands say what was judged and how tightly, and no more.

use crate::support::project::Project;
use crate::support::scenes::{square, view};
use crate::support::{Outcome, always, skips_gpu, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials =
        always![with_no_adapter_nothing_is_called_tight, verify_counts_drawn_pixels_through_effects];
    trials.extend(
        unless![skips_gpu(); a_users_shader_is_said_to_be_unjudged, check_holds_a_floor_on_tightness],
    );
    trials
}

/// The noise is too fine for its pixels, so few of them are tight. It covers a sixteenth of the view.
fn noise(view_keys: &str) -> Result<Project, image::ImageError> {
    let patch = square(
        "patch",
        0,
        "texture = 'noise.png'\nscale = [0.25, 0.25, 1]\nmip = 'none'\nrotation = [0, 0, 10]",
    );
    let project = Project::with_scene(&(patch + &view("main", 0, &format!("size = [64, 64]\n{view_keys}"))));
    let mut dice = fastrand::Rng::with_seed(1);
    image::GrayImage::from_fn(1024, 1024, |_, _| [dice.u8(..)].into()).save(project.path("noise.png"))?;
    Ok(project)
}

fn with_no_adapter_nothing_is_called_tight() -> Outcome {
    let project = noise("")?;
    let ran = project.run_headless("check scene.toml --no-snapshots --json").exits(0, &["wgpu not judged"]);
    let report = std::fs::read_to_string(project.path("viewproof-out/report.html"))?;
    assert!(!ran.stderr.contains("tight") && !report.contains("tight"), "{}", ran.stderr);
    let view = &ran.json()["views"][0];
    assert!(
        view["judged"] == false
            && view["tight_drawn_fraction"].is_null()
            && view["tight_fraction"].is_number()
    );
    project.run_headless("check scene.toml --no-snapshots --min-tight 0").exits(3, &["adapter"]);
    Ok(())
}

fn verify_counts_drawn_pixels_through_effects() -> Outcome {
    for keys in
        ["", "pixel_scale = 2", "shader_pack = 'p'\n[[shader_pack]]\nname = 'p'\ngrade = { gain = 0.5 }"]
    {
        let project = noise(keys)?;
        project.run("render scene.toml").exits(0, &[]);
        let verify = |flags| project.run(&format!("verify scene.toml viewproof-out/main/00001.png {flags}"));
        let found = verify("--json").exits(0, &["drawn pixels"]).json();
        let [drawn, of_drawn, of_all] = ["drawn_pixels", "tight_drawn_fraction", "tight_fraction"]
            .map(|key| found[key].as_f64().unwrap_or(f64::NAN));
        assert!((240.0..290.0).contains(&drawn) && of_drawn < 0.5 && of_all > 0.9, "{keys}: {found}");
        verify("--min-tight 50").exits(1, &["at least 50.0% of the drawn pixels should be tight"]);
        verify("--min-tight 0.5").exits(2, &["write 50% or 0.5%"]);
    }
    Ok(())
}

fn a_users_shader_is_said_to_be_unjudged() -> Outcome {
    let pack = "shader_pack = 'p'\n[[shader_pack]]\nname = 'p'\nshader = 'own.wgsl'";
    let project = Project::with_scene(&(square("wall", 0, "") + &view("main", 0, pack)));
    project
        .write("own.wgsl", "fn effect(pixel: vec2i) -> vec4f { return vec4f(dpdx(f32(pixel.x)), 0, 1, 1); }");
    let found = project.run("check scene.toml --no-snapshots --json").exits(0, &["1 pass not judged"]).json();
    assert_eq!(found["views"][0]["unjudged_passes"].as_array().map(Vec::len), Some(1));
    project.run("check scene.toml --no-snapshots --min-tight 10").exits(1, &["is not judged"]);
    Ok(())
}

fn check_holds_a_floor_on_tightness() -> Outcome {
    let project = noise("")?;
    let check = || project.run("check scene.toml --no-snapshots --min-tight 50%");
    check().exits(1, &["at least 50.0% of the drawn pixels should be tight"]);
    project.write("scene.toml", square("wall", 0, "") + &view("main", 0, ""));
    check().exits(0, &["100.0% of drawn pixels tight"]);
    project.write("scene.toml", view("main", 0, ""));
    check().exits(1, &["nothing is drawn"]);
    Ok(())
}
