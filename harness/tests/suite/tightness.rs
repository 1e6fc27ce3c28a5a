//! The commands say what was judged and how tightly, and no more.

use crate::support::project::Project;
use crate::support::scenes::{square, view};
use crate::support::{Outcome, always, skips_gpu, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        with_no_adapter_nothing_is_called_tight,
        verify_counts_drawn_pixels_through_effects,
        a_users_undefined_results_are_findings
    ];
    trials.extend(
        unless![skips_gpu(); a_thorough_trial_of_an_adapter_prints_a_table, check_holds_a_floor_on_tightness],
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

fn a_users_undefined_results_are_findings() -> Outcome {
    let pack = "shader_pack = 'p'\n[[shader_pack]]\nname = 'p'\nshader = 'own.wgsl'";
    let project = Project::with_scene(&(square("wall", 0, "") + &view("main", 0, pack)));
    let check =
        |flags| project.run_headless(format!("check scene.toml --no-snapshots --json {flags}").trim_end());
    for (kind, faulty, mended) in [
        ("out-of-bounds", "array(0.2, 0.4)[pixel.x / 2]", "array(0.2, 0.4)[pixel.x % 2]"),
        ("domain", "pow(f32(pixel.x - 2), 2 + seconds())", "pow(f32(pixel.x + 2), 2 + seconds())"),
    ] {
        let write = |value| {
            project.write(
                "own.wgsl",
                format!("fn effect(pixel: vec2i) -> vec4f {{\n    return vec4f({value});\n}}"),
            )
        };
        write(faulty);
        let found = check("").exits(1, &[&format!("FAIL  scene.toml · {kind}"), "own.wgsl:2:"]).json();
        assert!(found["findings"][0]["kind"] == kind && found["findings"][0]["line"] == 2, "{found}");
        write(mended);
        assert_eq!(check("").exits(0, &[]).json()["findings"], serde_json::json!([]));
    }
    Ok(())
}

fn a_thorough_trial_of_an_adapter_prints_a_table() -> Outcome {
    let ran = Project::new()
        .run("adapters --thorough --programs 3 --json")
        .exits(0, &["| random programs from seed 0"]);
    let found = ran.json();
    let rows = found["adapters"][0]["thorough"]["rows"].as_array().ok_or("there are no rows")?;
    assert!(rows.iter().all(|row| row["failed"] == 0 && row["tight"].as_u64() > Some(0)), "{found}");
    assert_eq!(rows.last().map(|row| &row["programs"]), Some(&3.into()));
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
