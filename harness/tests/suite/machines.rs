//! The command on a machine that is set up wrongly, or that it may not write to.

use std::process::Command;

use crate::support::project::{Project, Ran};
use crate::support::review::{BLUE, GREEN, check, flat};
use crate::support::{ADAPTER, Outcome, always, skips_gpu, unless};

/// Runs a command that permissions hold back, even for root.
const WITHOUT_PRIVILEGE: &str = r#"[ "$(id -u)" = 0 ] && set -- setpriv --bounding-set=-dac_override --inh-caps=-dac_override "$@"; exec "$@""#;
/// Runs a command with its working folder mounted read-only.
const ON_A_READ_ONLY_MOUNT: &str =
    r#"exec unshare -rm sh -c 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && exec "$@"' sh "$@""#;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![a_misspelt_backend_is_bad_usage, with_no_adapter_asking_for_one_fails];
    trials.extend(unless![skips_gpu(); the_adapter_s_name_must_match, an_empty_backend_allows_all]);
    trials.extend(unless![!works(WITHOUT_PRIVILEGE); a_checkout_with_no_permission_to_write_passes]);
    trials.extend(unless![!works(ON_A_READ_ONLY_MOUNT); a_checkout_on_a_read_only_mount_passes]);
    trials
}

fn works(wrapper: &str) -> bool {
    Command::new("sh").args(["-c", wrapper, "sh", "true"]).output().is_ok_and(|ran| ran.status.success())
}

fn approved() -> Project {
    let project = Project::new();
    check(&project, &flat(&[("a", GREEN)]));
    project.run("review --accept").exits(0, &[]);
    project
}

fn a_misspelt_backend_is_bad_usage() -> Outcome {
    let project = approved();
    for command in
        ["check .", "adapters", "render scene.toml", "inspect scene.toml --list", "sim --runs 1", "review"]
    {
        for list in ["vulcan", "gl, vulcan"] {
            Ran::of(project.command(command).env("WGPU_BACKEND", list))
                .exits(2, &["WGPU_BACKEND", "\"vulcan\""]);
        }
    }
    Ran::of(project.headless("check .").env("WGPU_BACKEND", " VK ,")).exits(0, &[]);
    Ok(())
}

fn with_no_adapter_asking_for_one_fails() -> Outcome {
    let project = approved();
    project.run_headless("adapters").exits(0, &["no wgpu adapter"]);
    assert_eq!(
        project.run_headless("adapters --thorough --json").exits(3, &["no wgpu adapter"]).json()["passed"],
        false
    );
    for command in ["check .", "adapters", "inspect scene.toml"] {
        Ran::of(project.headless(command).env("WGPU_ADAPTER_NAME", "Voodoo")).exits(3, &["\"Voodoo\""]);
    }
    Ok(())
}

fn the_adapter_s_name_must_match() -> Outcome {
    let project = approved();
    let name = &ADAPTER.as_ref().ok_or("there is no adapter")?.name;
    for command in ["check .", "adapters", "adapters --thorough", "render scene.toml --backend gpu"] {
        Ran::of(project.command(command).env("WGPU_ADAPTER_NAME", "Voodoo")).exits(3, &["\"Voodoo\"", name]);
    }
    Ran::of(project.command("check .").env("WGPU_ADAPTER_NAME", name.to_uppercase()))
        .exits(0, &["judged on"]);
    Ok(())
}

fn an_empty_backend_allows_all() -> Outcome {
    Ran::of(approved().command("check .").env("WGPU_BACKEND", "")).exits(0, &["wgpu was judged on"]);
    Ok(())
}

/// `wrapper` is a script that runs its arguments so that they cannot write to the project.
fn passes_read_only(project: &Project, wrapper: &str) {
    let run = |words: &[&str]| {
        Ran::of(Command::new("sh").args(["-c", wrapper, "sh"]).args(words).current_dir(project.path("")))
    };
    let command = env!("CARGO_BIN_EXE_viewproof");
    run(&["touch", "snapshots/probe"]).exits(1, &[]);
    let before = project.files("");
    let checked =
        run(&[command, "check", ".", "--json"]).exits(0, &["1 scene passed", "no report was written"]);
    assert!(checked.json()["report"].is_null());
    run(&[command, "check", ".", "--out", "asked-for"]).exits(3, &["could not write"]);
    let elsewhere = Project::new();
    run(&[command, "check", ".", "--out", &elsewhere.path("").to_string_lossy()]).exits(0, &[]);
    assert_eq!(elsewhere.names(""), ["junit.xml", "report.html", "summary.md"]);
    assert!(project.files("") == before);
}

fn a_checkout_with_no_permission_to_write_passes() -> Outcome {
    let project = approved();
    // A picture that an earlier run left pending cannot be cleared, and is no reason to fail.
    check(&project, &flat(&[("a", BLUE)]));
    project.write("scene.toml", flat(&[("a", GREEN)]));
    project.run_script("chmod -R a-w .").exits(0, &[]);
    passes_read_only(&project, WITHOUT_PRIVILEGE);
    project.run_script("chmod -R u+w .").exits(0, &[]);
    Ok(())
}

fn a_checkout_on_a_read_only_mount_passes() -> Outcome {
    let project = approved();
    std::fs::remove_dir_all(project.path("viewproof-out"))?;
    passes_read_only(&project, ON_A_READ_ONLY_MOUNT);
    Ok(())
}
