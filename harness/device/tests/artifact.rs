//! What failing tests leave in `viewproof-out`, and what later runs take away.
//!
//! Each test runs this program again in a workspace of its own, for some of the tests in `inner`, which are otherwise ignored.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use viewproof_device::artifact::{RECORD, Record};
use viewproof_device::{TestGpu, assert_picture_snapshot, assert_same_picture, simulate, wgpu};

const BROKEN: (&str, &str) = ("BROKEN", "1");

struct Workspace {
    root: tempfile::TempDir,
    program: PathBuf,
}

impl Workspace {
    /// It has this file, and the approved snapshots.
    fn new() -> Self {
        let root = tempfile::tempdir().expect("there is a temporary folder");
        let workspace = Self { root, program: std::env::current_exe().expect("the test has a path") };
        std::fs::create_dir_all(workspace.path(file!()).with_file_name("")).expect("there is room");
        std::fs::write(workspace.path(file!()), include_str!("artifact.rs")).expect("there is room");
        for test in ["snapshot_one", "snapshot_two"] {
            assert!(workspace.run(test, &[("INSTA_UPDATE", "always")]));
        }
        assert!(
            !workspace.path("viewproof-out").exists(),
            "a snapshot that is approved at once is no failure"
        );
        workspace
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    fn start(&self, tests: &str, variables: &[(&str, &str)]) -> Child {
        let mut command = Command::new(&self.program);
        command.args(["--ignored", &format!("inner::{tests}")]).current_dir(self.root.path());
        command.env_remove("CI").env_remove("NEXTEST_TEST_NAME").env("INSTA_UPDATE", "no");
        command.env("INSTA_WORKSPACE_ROOT", self.root.path()).envs(variables.iter().copied());
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("it starts")
    }

    /// Returns whether they passed.
    fn run(&self, tests: &str, variables: &[(&str, &str)]) -> bool {
        self.start(tests, variables).wait().expect("it ends").success()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path("viewproof-out").join(name)).unwrap_or_default()
    }

    /// Returns the titles of the records, once it has seen that the page and the summary have just those.
    fn failures(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path("viewproof-out")).into_iter().flatten().flatten();
        let records = entries.filter_map(|entry| Record::read(&entry.path().join(RECORD)).ok());
        let mut titles = Vec::from_iter(records.map(|record| record.title));
        titles.sort();
        for (file, start) in [("index.html", "<article "), ("failures.md", "\n### ")] {
            let text = self.read(file);
            assert_eq!(text.matches(start).count(), titles.len(), "{file}");
            assert!(titles.iter().all(|title| text.contains(title)), "{file}");
        }
        titles.iter().map(|title| title.trim_start_matches("inner::").into()).collect()
    }
}

const EVERY_KIND: [&str; 9] = [
    "finding_asserted",
    "finding_never_seen",
    "finding_returned",
    "finding_unwrapped",
    "same_picture",
    "simulation",
    "snapshot_one: one",
    "snapshot_shared: two",
    "snapshot_two: two",
];

#[test]
fn every_kind_of_failure_is_on_one_page_until_its_test_passes() {
    let workspace = Workspace::new();
    assert!(!workspace.run("", &[BROKEN]));
    assert_eq!(workspace.failures(), EVERY_KIND);
    assert!(workspace.run("snapshot_one", &[]) && workspace.run("finding_", &[]));
    assert_eq!(
        workspace.failures(),
        ["same_picture", "simulation", "snapshot_shared: two", "snapshot_two: two"]
    );
    assert!(workspace.run("", &[]));
    let files = std::fs::read_dir(workspace.path("viewproof-out")).expect("it is there").flatten();
    let names = Vec::from_iter(files.map(|file| file.file_name().display().to_string()));
    assert!(names.iter().all(|name| name == ".lock" || name.ends_with(".faults.json")), "{names:?}");
}

#[test]
fn processes_that_fail_at_once_lose_nothing() {
    let workspace = Workspace::new();
    // The second round also removes the first one's failures, while it adds its own.
    for _ in 0..2 {
        let start = |title: &str| workspace.start(title.split(':').next().expect("it has one"), &[BROKEN]);
        for mut process in EVERY_KIND.map(start) {
            assert!(!process.wait().expect("it ends").success());
        }
        assert_eq!(workspace.failures(), EVERY_KIND);
    }
}

#[test]
fn another_failure_does_not_hide_a_finding() {
    let workspace = Workspace::new();
    assert!(!workspace.run("two_failures", &[("HAS_TWO_FAILURES", "1")]));
    assert_eq!(workspace.failures(), ["two_failures"; 2]);
    assert!(workspace.read("failures.md").contains("1 finding"));
}

#[test]
fn a_test_that_expects_its_failure_is_not_on_the_page() {
    let workspace = Workspace::new();
    assert!(workspace.run("expected_", &[]));
    assert_eq!(workspace.failures(), [""; 0]);
}

#[test]
fn the_changed_lines_are_shown_and_a_snapshot_holds_none_of_them() {
    let workspace = Workspace::new();
    workspace.run("snapshot_one", &[BROKEN]);
    let expected = "`shade` of \"flat <b>\" has changed\n     5 | fn shade() -> @location(0) vec4f {\n     7 |     let green = 0.5;\n\
        -      | (1 line of the approved shader)\n+    8 |     let red = 0.75;\n     9 |     return vec4f(red, green, 0, 1);\n";
    let summary = workspace.read("failures.md");
    assert!(summary.contains(expected) && !summary.contains("`cover`"), "{summary}");
    assert!(!workspace.read("index.html").contains("<b>"));
    let png = std::fs::read(entry_of(&workspace).join("new.png"));
    let digests = viewproof_device::snapshot::png::digests_in(&png.expect("it is left"));
    assert!(!digests.expect("it has them").to_json().contains("green"));

    workspace.run("same_picture", &[BROKEN]);
    assert!(
        workspace.read("failures.md").contains("-      |     let red = 0.25;\n+    8 |     let red = 0.75;")
    );
    assert!(workspace.read("index.html").contains("first.vpcap viewproof-out/"));
}

fn entry_of(workspace: &Workspace) -> PathBuf {
    let entries = std::fs::read_dir(workspace.path("viewproof-out")).expect("it is there").flatten();
    entries.map(|entry| entry.path()).find(|path| path.is_dir()).expect("a test has failed")
}

#[test]
fn a_failure_goes_once_its_source_has_changed_though_its_test_never_runs_again() {
    let workspace = Workspace::new();
    workspace.run("same_picture", &[BROKEN]);
    assert!(workspace.run("snapshot_one", &[]));
    assert_eq!(workspace.failures(), ["same_picture"]);
    std::fs::remove_file(workspace.path(file!())).expect("it is there");
    assert!(workspace.run("snapshot_one", &[]));
    assert_eq!(workspace.failures(), [""; 0]);
}

#[test]
fn in_ci_a_pass_in_another_build_does_not_hide_a_failure() {
    let mut workspace = Workspace::new();
    workspace.run("same_picture", &[BROKEN]);
    let builds = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("there is room");
    let other = builds.path().join(workspace.program.file_name().expect("it has a name"));
    std::fs::hard_link(&workspace.program, &other).expect("both are in the build's folder");
    std::fs::copy(workspace.program.with_extension("d"), other.with_extension("d")).expect("rustc wrote it");
    workspace.program = other;
    assert!(workspace.run("same_picture", &[("CI", "true")]));
    assert_eq!(workspace.failures(), ["same_picture"]);
    assert!(workspace.run("same_picture", &[]));
    assert_eq!(workspace.failures(), [""; 0]);
}

mod inner {
    use super::*;

    const SHADER: &str = "@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}
@fragment
fn shade() -> @location(0) vec4f {
    /* NOTE */
    let green = 0.5;
    let red = RED;
    return vec4f(red, green, 0, 1);
}";

    fn is_broken() -> bool {
        std::env::var_os(BROKEN.0).is_some()
    }

    fn draw(gpu: &TestGpu, is_edited: bool) -> wgpu::Texture {
        let (device, queue) = gpu.open();
        let target = gpu.target(&device, [4, 4], wgpu::TextureFormat::Rgba8Unorm);
        let [red, note] = if is_edited { ["0.75", "edited"] } else { ["0.25", "first"] };
        let text = SHADER.replace("RED", red).replace("NOTE", note);
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let module =
            &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("flat <b>"), source });
        let compilation_options = wgpu::PipelineCompilationOptions::default;
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: compilation_options(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: compilation_options(),
                targets: &[Some(target.format().into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let color = wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.draw(0..3, 0..1);
        drop(pass);
        queue.submit([encoder.finish()]);
        target
    }

    fn picture(is_edited: bool) -> viewproof_device::Picture {
        let gpu = TestGpu::reference();
        gpu.picture(&draw(&gpu, is_edited)).expect("it is a picture")
    }

    fn drawn_with_a_finding_if(has_finding: bool) -> (TestGpu, wgpu::Texture) {
        let gpu = TestGpu::reference();
        let target = draw(&gpu, false);
        if has_finding {
            let (device, _queue) = gpu.open();
            device.on_uncaptured_error(std::sync::Arc::new(drop));
            gpu.target(&device, [0, 0], wgpu::TextureFormat::Rgba8Unorm);
        }
        (gpu, target)
    }

    #[test]
    #[ignore = "another test runs it"]
    fn snapshot_one() {
        assert_picture_snapshot!("one", picture(is_broken()));
    }

    #[test]
    #[ignore = "another test runs it"]
    fn snapshot_two() {
        assert_picture_snapshot!("two", picture(is_broken()));
    }

    #[test]
    #[ignore = "another test runs it"]
    fn snapshot_shared() {
        snapshot_two();
    }

    #[test]
    #[ignore = "another test runs it"]
    fn same_picture() {
        assert_same_picture!(picture(false), picture(is_broken()));
    }

    #[test]
    #[ignore = "another test runs it"]
    fn simulation() -> Result<(), viewproof_device::SimulationFailure> {
        simulate(4, |gpu| {
            draw(gpu, false);
            assert!(!is_broken());
        })
    }

    #[test]
    #[ignore = "another test runs it"]
    fn finding_asserted() {
        drawn_with_a_finding_if(is_broken()).0.report().assert_clean();
    }

    #[test]
    #[ignore = "another test runs it"]
    fn two_failures() {
        let is_broken = std::env::var_os("HAS_TWO_FAILURES").is_some();
        let _with_a_finding = drawn_with_a_finding_if(is_broken);
        assert_same_picture!(picture(false), picture(is_broken));
    }

    #[test]
    #[ignore = "another test runs it"]
    fn finding_never_seen() {
        drawn_with_a_finding_if(is_broken());
    }

    #[test]
    #[ignore = "another test runs it"]
    fn finding_returned() -> Result<(), viewproof_device::Invalid> {
        let (gpu, target) = drawn_with_a_finding_if(is_broken());
        gpu.picture(&target).map(drop)
    }

    #[test]
    #[ignore = "another test runs it"]
    fn finding_unwrapped() {
        let (gpu, target) = drawn_with_a_finding_if(is_broken());
        gpu.picture(&target).expect("it is a picture");
    }

    #[test]
    #[ignore = "another test runs it"]
    #[should_panic(expected = "1 finding")]
    fn expected_panic() {
        drawn_with_a_finding_if(true).0.report().assert_clean();
    }

    #[test]
    #[ignore = "another test runs it"]
    fn expected_error() {
        let (gpu, target) = drawn_with_a_finding_if(true);
        assert!(gpu.picture(&target).is_err());
    }
}
