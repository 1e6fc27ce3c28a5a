//! A temporary folder in which the real command runs.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use tempfile::TempDir;

pub struct Project(TempDir);

/// A process that is killed when this is dropped.
pub struct Running(pub Child);

impl Running {
    /// Starts the command, and waits for the first line that it prints.
    pub fn until_it_prints(command: &mut Command) -> Result<(Self, String), Box<dyn std::error::Error>> {
        let mut running = Self(command.stdout(Stdio::piped()).spawn()?);
        let stdout = BufReader::new(running.0.stdout.as_mut().ok_or("it is piped")?);
        let line = stdout.lines().next().ok_or("it printed nothing")??;
        Ok((running, line))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the command starts");
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }

    /// Asserts the exit status, and that each phrase was printed.
    #[track_caller]
    pub fn exits(self, status: i32, phrases: &[&str]) -> Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, Some(status), "{printed}");
        phrases
            .iter()
            .for_each(|phrase| assert!(printed.contains(phrase), "{phrase:?} is not in:\n{printed}"));
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect("stdout is one JSON value")
    }
}

/// Waits for something that another process does. The limit only keeps a failing test from hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Project {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("viewproof é ").tempdir().expect("there is a temporary folder"))
    }

    pub fn with_scene(text: &str) -> Self {
        let project = Self::new();
        project.write("scene.toml", text);
        project
    }

    /// With a copy of `tests/files`, which other programs' writers made.
    pub fn with_files() -> Self {
        let project = Self::new();
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"))
            .into_iter()
            .flatten()
            .flatten()
        {
            std::fs::copy(file.path(), project.0.path().join(file.file_name()))
                .expect("the folder is writable");
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        viewproof::files::write(&self.path(name), contents.as_ref()).expect("the folder is writable");
    }

    /// The words are split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_viewproof"));
        command.current_dir(self.0.path()).args(words.split(' '));
        command
    }

    /// As on a machine with no driver.
    pub fn headless(&self, words: &str) -> Command {
        let mut command = self.command(words);
        command
            .env("WGPU_BACKEND", "vulkan")
            .env_remove("VIEWPROOF_REQUIRE_GPU")
            .env_remove("WGPU_ADAPTER_NAME");
        command.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, self.path("no-driver.json"))));
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    pub fn run_headless(&self, words: &str) -> Ran {
        Ran::of(&mut self.headless(words))
    }

    /// Runs a shell script, in which `$0` is the command.
    pub fn run_script(&self, script: &str) -> Ran {
        Ran::of(
            Command::new("sh")
                .args(["-c", script, env!("CARGO_BIN_EXE_viewproof")])
                .current_dir(self.0.path()),
        )
    }

    /// Within this many MiB of address space. Each thread takes some, so there are two.
    pub fn run_capped(&self, mebibytes: u32, words: &str) -> Ran {
        self.run_script(&format!(
            "ulimit -v {}; LP_NUM_THREADS=2 exec \"$0\" {words} --threads 2",
            1024 * mebibytes
        ))
    }

    /// Decoded by the `image` crate, and not by the product.
    pub fn png(&self, name: &str) -> image::RgbaImage {
        image::open(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}")).into_rgba8()
    }

    /// Each file below a folder, with its bytes and when it was written.
    pub fn files(&self, folder: &str) -> BTreeMap<String, (Vec<u8>, SystemTime)> {
        let entries = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten();
        let file = |entry: walkdir::DirEntry| {
            let name = entry.path().strip_prefix(self.path(folder)).ok()?.to_str()?.replace('\\', "/");
            Some((name, (std::fs::read(entry.path()).ok()?, entry.metadata().ok()?.modified().ok()?)))
        };
        entries.filter_map(file).collect()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_keys().collect()
    }
}
