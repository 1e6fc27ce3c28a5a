//! The manual's commands run, its samples load, and its links lead somewhere.
//!
//! Its Rust is run by `examples/manual.rs`, and its `cargo` commands by `.ci/release`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use viewproof::sim::Trace;

use crate::support::project::{Project, Running};
use crate::support::scenes::view;
use crate::support::{Outcome, courtyard, fixtures, lacks, skips_gpu, trial};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let pages = std::fs::read_dir(root().join("docs"))
        .expect("there is a manual")
        .flatten()
        .map(|entry| entry.path());
    let mut pages: Vec<PathBuf> =
        pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect();
    pages.sort();
    let of_page = |path: PathBuf| {
        let (name, text) = (path.file_stem().unwrap_or_default().display().to_string(), read(&path));
        let runnable = blocks(&text).filter(|(language, body)| {
            *language != "text" && (*language != "sh" || body.contains("viewproof "))
        });
        let samples: String = runnable.map(|(_, body)| body).collect();
        let needs = [
            ("--video", lacks("ffmpeg")),
            ("--require-gpu", skips_gpu()),
            (
                "viewproof view",
                !cfg!(all(target_os = "linux", feature = "windows")) || lacks("Xvfb") || lacks("xdotool"),
            ),
        ];
        let skipped =
            lacks("sh") || needs.iter().any(|(words, is_missing)| *is_missing && samples.contains(words));
        let runs = (!samples.is_empty())
            .then(|| trial(&format!("manual::{name}::its_samples_run"), skipped, move || samples_run(&text)));
        runs.into_iter().chain([trial(
            &format!("manual::{name}::its_links_lead_somewhere"),
            false,
            move || links_resolve(&path),
        )])
    };
    [root().join("README.md")].into_iter().chain(pages).flat_map(of_page).collect()
}

/// `.ci/released` sets the variable, to run the samples in the last release's manual.
fn root() -> PathBuf {
    std::env::var_os("VIEWPROOF_MANUAL").map_or_else(|| fixtures().join(".."), PathBuf::from)
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Each fenced block's language and body.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn links_resolve(page: &Path) -> Outcome {
    for link in read(page).split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.into() } else { page.with_file_name(file) };
        assert!(link.starts_with("https:") || target.exists(), "{link} leads nowhere");
        let names = |heading: &str| {
            let kept = heading
                .trim_start_matches(['#', ' '])
                .chars()
                .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
            kept.collect::<String>().to_lowercase().replace(' ', "-") == anchor
        };
        let has_heading = || read(&target).lines().any(|line| line.starts_with('#') && names(line));
        assert!(anchor.is_empty() || link.starts_with("https:") || has_heading(), "{link} names no heading");
    }
    Ok(())
}

/// The files that the manual takes its reader to have.
fn reader_s_project() -> Result<Project, Box<dyn std::error::Error>> {
    let project = Project::new();
    project.write("model.glb", std::fs::read(fixtures().join("assets/tentacle.glb"))?);
    project.run("new .").exits(0, &[]);
    project.run("render scene.toml --frames 1 --out own").exits(0, &[]);
    std::fs::rename(project.path("own/main/00001.png"), project.path("frame.png"))?;
    for (file, bug) in [("frame.vpcap", None), ("changed.vpcap", Some(courtyard::Bug::BlendFactor))] {
        let gpu = viewproof::device::TestGpu::reference();
        let (device, queue) = gpu.open();
        courtyard::draw(&device, &queue, bug);
        gpu.save_capture(project.path(file))?;
    }
    Ok(project)
}

fn samples_run(page: &str) -> Outcome {
    let project = reader_s_project()?;
    for (language, body) in blocks(page) {
        match language {
            "sh" => commands_run(&project, body.lines())?,
            "yaml" => {
                project.run("new scenes").exits(0, &[]);
                project.run_headless("check scenes").exits(1, &[]);
                project.run("review scenes --accept").exits(0, &[]);
                commands_run(&project, body.lines().filter_map(|line| Some(line.split_once("run: ")?.1)))?;
            }
            "toml" if body.contains("dependencies]") => drop(body.parse::<toml::Table>()?),
            "toml" => {
                let main = if body.contains("[[view]]") { String::new() } else { view("main", 0, "") };
                project.write("world.toml", format!("{body}{main}"));
                project.run("render world.toml --frames 2").exits(0, &[]);
            }
            "wgsl" => {
                project.write("sample.wgsl", body);
                let pack = "[[shader_pack]]\nname = 'pack'\nshader = 'sample.wgsl'\n";
                project.write("shaded.toml", view("main", 0, "shader_pack = 'pack'") + pack);
                project.run("check shaded.toml --no-snapshots").exits(0, &[]);
            }
            "json" => Trace::parse(body)?.replay()?,
            "rust" => {
                let listed = read(&root().join("examples/manual.rs"));
                let is_listed =
                    |name: &str| name.starts_with("../") && read(&root().join("examples").join(name)) == page;
                assert!(listed.split('"').any(is_listed), "examples/manual.rs does not run this page");
            }
            // It is quoted from an example that runs.
            "rust,ignore" => {
                let files = walkdir::WalkDir::new(root().join("examples")).max_depth(2).into_iter().flatten();
                let mut sources =
                    files.filter(|file| file.path().extension().is_some_and(|ending| ending == "rs"));
                let squeezed = |text: &str| String::from_iter(text.split_whitespace());
                assert!(
                    sources.any(|file| squeezed(&read(file.path())).contains(&squeezed(body))),
                    "no example has:\n{body}"
                );
            }
            _ => assert_eq!(language, "text", "nothing runs this block"),
        }
    }
    Ok(())
}

/// A command whose comment says that it fails must exit with 1.
fn commands_run<'a>(project: &Project, lines: impl Iterator<Item = &'a str>) -> Outcome {
    let (mut address, mut servers) = ("127.0.0.1:0".to_owned(), Vec::new());
    for line in lines.filter_map(|line| line.strip_prefix("viewproof ")) {
        let (words, comment) = line.split_once('#').unwrap_or((line, ""));
        let words = words.trim_end_matches([' ', '&']).replace("127.0.0.1:7000", &address);
        match words.split(' ').next() {
            Some("serve" | "review") => {
                let (server, ready) =
                    Running::until_it_prints(project.command(&words).stderr(Stdio::null()))?;
                address = ready
                    .split_whitespace()
                    .last()
                    .filter(|word| word.contains("127.0.0.1:"))
                    .ok_or(line)?
                    .into();
                servers.push(server);
            }
            #[cfg(all(target_os = "linux", feature = "windows"))]
            Some("view") => {
                let desktop =
                    crate::support::desktop::Desktop::new(crate::support::On::Reference, Project::new())?;
                let _viewer = Running(desktop.command(&words).current_dir(project.path("")).spawn()?);
                desktop.window("main");
            }
            _ => {
                project
                    .run_script(&format!("exec \"$0\" {words}"))
                    .exits(comment.contains("fails").into(), &[]);
            }
        }
    }
    Ok(())
}
