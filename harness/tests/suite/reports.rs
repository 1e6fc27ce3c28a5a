//! `report.html` and `sim.html`, in a real browser.

use serde_json::json;
use viewproof::check::Checker;
use viewproof::verdict::Profile;

use crate::support::browser::Browser;
use crate::support::project::Project;
use crate::support::review::{GREEN, ORANGE, changed_from, flat};
use crate::support::scenes::{square, view};
use crate::support::{Outcome, fixtures, lacks, open_gpu, skips_gpu, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = unless![lacks("chromium");
        many_changed_snapshots_have_an_index_and_show_the_change_first,
        a_failed_expectation_shows_its_frame,
        a_simulated_failure_explains_its_rule_and_marks_its_pixels,
        a_canary_that_was_not_found_is_not_green,
    ];
    trials.extend(unless![lacks("chromium") || skips_gpu(); a_mismatch_of_the_gpu_is_shown_first_and_marked]);
    trials
}

/// From a copy in another folder, since a page must stand alone.
fn open(project: &Project, name: &str) -> Result<(Browser, tempfile::TempDir), Box<dyn std::error::Error>> {
    let elsewhere = tempfile::tempdir()?;
    std::fs::rename(project.path(&format!("viewproof-out/{name}")), elsewhere.path().join(name))?;
    let mut page = Browser::open(&format!("file://{}", elsewhere.path().join(name).display()))?;
    page.wait_for_text("h1", "Viewproof");
    page.wait_until(
        "document.readyState == 'complete' && [...document.images].every(image => image.naturalWidth > 0)",
    );
    Ok((page, elsewhere))
}

/// Of the first section: each caption, with its number of marks.
fn figures(page: &mut Browser) -> serde_json::Value {
    page.eval(
        "[...document.querySelector('section').querySelectorAll('figure')]
            .map(figure => [figure.innerText.trim(), figure.querySelectorAll('.mark').length])",
    )
}

fn many_changed_snapshots_have_an_index_and_show_the_change_first() -> Outcome {
    let scene = |color| {
        format!(
            "frames = 12\n{}{}",
            view("<b>main", 0, "size = [640, 360]"),
            square("wall", 0, &format!("color = [{color}]"))
        )
    };
    let project = changed_from(&scene(GREEN), &scene(ORANGE));
    project.run("check .").exits(1, &[]);
    let (mut page, _folder) = open(&project, "report.html")?;
    page.wait_for_text("body", "run: viewproof review ./scene.toml");
    assert!(page.text("nav li").contains("<b>main · frame 1"));
    assert_eq!(
        page.eval(
            "[...document.querySelectorAll('nav a')].filter(a => document.querySelector(a.hash)).length"
        ),
        12
    );
    assert_eq!(
        figures(&mut page),
        json!([["Changed pixels in red", 1], ["Approved snapshot", 0], ["Reference", 0]])
    );
    assert_eq!(page.eval("document.body.scrollHeight < 6000"), true);
    page.screenshot("report.png")?;
    let closings: [fn(&mut Browser); 2] = [|page| page.type_keys("\x1b"), |page| page.click("dialog img", 1)];
    for close in closings {
        page.click("section img", 1);
        page.wait_until("enlarged.open && enlarged.querySelector('img').width > 1000");
        page.screenshot("report-enlarged.png")?;
        close(&mut page);
        page.wait_until("!enlarged.open");
    }
    Ok(())
}

fn a_failed_expectation_shows_its_frame() -> Outcome {
    let expectation = "[[expect]]\nframe = 3\nview = 'a'\npixel = [2, 5]\nsrgb = [1, 2, 3]\n";
    let project = Project::with_scene(&format!("frames = 4\n{}{expectation}", flat(&[("a", GREEN)])));
    project.run_headless("check --no-snapshots .").exits(1, &["expected [1, 2, 3]"]);
    let (mut page, _folder) = open(&project, "report.html")?;
    assert!(page.text("#scene-a-3").contains("expected [1, 2, 3] at (2, 5)"));
    assert_eq!(figures(&mut page), json!([["Reference", 1]]));
    assert!(!page.text("body").contains("viewproof review"));
    Ok(())
}

/// No software driver is wrong on demand, so this one is held to a precision that no device has.
fn a_mismatch_of_the_gpu_is_shown_first_and_marked() -> Outcome {
    let exact = Profile::for_adapter("llvmpipe", false).with_output_error(0.1);
    let (project, mut checker) =
        (Project::new(), Checker::new(Some(open_gpu()?)).without_snapshots().with_profile(exact));
    assert!(!checker.check(&fixtures().join("gallery.toml"), |_, _| {})?.passed());
    project.write("viewproof-out/report.html", checker.report().html()?);
    let (mut page, _folder) = open(&project, "report.html")?;
    assert!(page.text("section pre").contains("out of range"));
    let shown = figures(&mut page);
    assert!(
        shown[0][0] == "Verdict: wrong in red, loose in blue" && shown[0][1] != 0 && shown[2][0] == "GPU",
        "{shown}"
    );
    page.screenshot("report-gpu.png")
}

fn a_simulated_failure_explains_its_rule_and_marks_its_pixels() -> Outcome {
    let project = Project::new();
    project.run("sim --canary stale-epoch-accepted").exits(1, &[]);
    let (mut page, _folder) = open(&project, "sim.html")?;
    page.wait_for_text("section", "a view shows no block or entity that its dimension never had");
    page.wait_for_text("section ol", "connect to the world's server");
    let shown = figures(&mut page);
    assert!(shown[0][0] == "Wrong pixels" && shown[1][1] != 0, "{shown}");
    page.screenshot("sim.png")
}

fn a_canary_that_was_not_found_is_not_green() -> Outcome {
    let project = Project::new();
    project.run("sim --canary stale-epoch-accepted --runs 1").exits(0, &["no run caught the canary"]);
    let (mut page, _folder) = open(&project, "sim.html")?;
    assert_eq!(page.text("h1 .fail"), "the canary was not found");
    assert_eq!(page.eval("document.querySelector('.pass') === null"), true);
    Ok(())
}
