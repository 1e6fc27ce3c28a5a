//! Which test is running, and whether a failure that an earlier process left still stands.
//!
//! A new run does not clear the folder, since one job may run `cargo test` several times. A failure stands until its own
//! test runs again, or until what it was found in has changed: the test's program, its source or its approved picture.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::thread::ThreadId;
use std::time::{Duration, SystemTime};

use insta::_macro_support::{Workspace, get_cargo_workspace};
use serde::{Deserialize, Serialize};
use viewproof_base::lock;
use viewproof_reference::private::command::Digest;

use super::Subject;
use super::test_source::SOURCES;
use crate::capture;
use crate::simulation::Run;

/// Cargo ends the name of a test's program with a hash of this many digits.
const CARGO_HASH_DIGITS: usize = 16;

pub(super) static EXECUTABLE: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_exe().unwrap_or_default());
/// The system's own number for a process is used again, above all in containers.
static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(SystemTime::now()));
/// It is taken once, since a test may change its working folder.
static PACKAGE_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let named = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    named.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
});

thread_local! {
    static HAS_FAILED: Cell<bool> = const { Cell::new(false) };
}

/// Returns the folder from which insta finds snapshots. The first call may run `cargo metadata`.
pub(crate) fn workspace_root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let package = PACKAGE_FOLDER.to_string_lossy().into_owned().leak();
        let workspace = if PACKAGE_FOLDER.join("Cargo.toml").exists() {
            Workspace::DetectWithCargo(package)
        } else {
            Workspace::UseAsIs(package)
        };
        let root = get_cargo_workspace(workspace);
        std::path::absolute(&*root).unwrap_or_else(|_| root.to_path_buf())
    });
    &ROOT
}

/// Says whether any folder that may be the workspace's root has output. It spares a passing test `cargo metadata`.
pub(super) fn may_have_failures() -> bool {
    let has_output = |folder: &Path| folder.join(capture::FOLDER).is_dir();
    match std::env::var_os("INSTA_WORKSPACE_ROOT") {
        Some(root) => has_output(Path::new(&root)),
        None => PACKAGE_FOLDER.ancestors().chain(EXECUTABLE.ancestors().skip(1)).any(has_output),
    }
}

/// Returns the program's name, and whether cargo had put a hash after it.
fn program_name() -> (String, bool) {
    let stem = EXECUTABLE.file_stem().unwrap_or_default().to_string_lossy();
    let is_hash = |text: &str| text.len() == CARGO_HASH_DIGITS && u64::from_str_radix(text, 16).is_ok();
    match stem.rsplit_once('-') {
        Some((name, hash)) if is_hash(hash) => (name.into(), true),
        _ => (stem.into(), false),
    }
}

/// Says whether cargo built this program for its tests. Any other may use a test device, and be no test at all.
pub(crate) fn is_test_program() -> bool {
    program_name().1
}

/// nextest names the test for all its threads, and Rust's own harness names the test's thread after it.
pub(super) fn running_test() -> Option<String> {
    let of_thread = || std::thread::current().name().filter(|name| *name != "main").map(String::from);
    std::env::var("NEXTEST_TEST_NAME").ok().or_else(of_thread)
}

pub(super) fn set_has_failed(has_failed: bool) {
    HAS_FAILED.set(has_failed);
}

/// Says whether this thread has left a failure, and has begun no assertion since.
pub(crate) fn has_failed_on_this_thread() -> bool {
    HAS_FAILED.get()
}

/// Says whether this process has yet to begin the running test. For a test with no name, each subject counts.
pub(super) fn is_first_time(subject: &Subject) -> bool {
    static BEGUN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    lock(&BEGUN).insert(running_test().unwrap_or_else(|| subject.key()))
}

impl Subject {
    fn key(&self) -> String {
        match self {
            Self::Call(place) => format!("{}:{}", place.file(), place.line()),
            Self::Device => "its device".into(),
            Self::Snapshot(snapshot) => snapshot.capture.clone(),
        }
    }
}

/// A file's length, and when it was written.
type Stamp = (u64, Duration);

fn stamp_of(path: impl AsRef<Path>) -> Option<Stamp> {
    let file = std::fs::metadata(path).ok()?;
    Some((file.len(), file.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?))
}

/// One assertion of one test, in one process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Origin {
    package: String,
    program: String,
    /// It tells a library from a binary or a test of the same name.
    crate_root: String,
    executable: String,
    build: Option<Stamp>,
    arguments: Vec<String>,
    process: u64,
    /// There is none in a doctest, under some harnesses, or on a thread that the test has started.
    test: Option<String>,
    subject: String,
    /// The files on which the failure depends, as they were. One that was missing has no stamp.
    files: BTreeMap<String, Option<Stamp>>,
}

impl Origin {
    pub fn now(subject: &Subject) -> Self {
        let own_file = match subject {
            Subject::Call(place) => Some(workspace_root().join(place.file())),
            Subject::Device => None,
            Subject::Snapshot(snapshot) => Some(snapshot.approved_png.clone()),
        };
        let files = SOURCES.first().into_iter().chain(&own_file).filter_map(|path| path.to_str());
        Self {
            package: std::env::var("CARGO_PKG_NAME").unwrap_or_default(),
            program: program_name().0,
            crate_root: SOURCES.first().map_or(String::new(), |path| path.display().to_string()),
            executable: EXECUTABLE.display().to_string(),
            build: stamp_of(&*EXECUTABLE),
            arguments: std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect(),
            process: *PROCESS,
            test: running_test(),
            subject: subject.key(),
            files: files.map(|path| (path.into(), stamp_of(path))).collect(),
        }
    }

    /// Returns the package and the program, as the page groups failures.
    pub fn program_in_words(&self) -> String {
        if self.package.is_empty() || self.package.replace('-', "_") == self.program {
            self.program.clone()
        } else {
            format!("{}/{}", self.package, self.program)
        }
    }

    pub fn title(&self, subject: &Subject) -> String {
        match (&self.test, subject) {
            (Some(test), Subject::Snapshot(snapshot)) => format!("{test}: {}", snapshot.name),
            (None, Subject::Snapshot(snapshot)) => snapshot.name.clone(),
            (Some(test), _) => test.clone(),
            (None, _) => self.subject.clone(),
        }
    }

    /// Returns a few letters that tell this test from any other.
    pub fn test_mark(&self) -> String {
        let arguments = if self.test.is_some() { &[][..] } else { &self.arguments };
        let identity = format!("{:?}", (&self.package, &self.crate_root, &self.test, arguments));
        format!("{:08x}", Digest::of(identity.as_bytes()) as u32)
    }

    /// Returns the name for the failure's capture, after which its folder is named too.
    ///
    /// An assertion that fails again, as it does while proptest shrinks, gets the same name. Any other gets its own.
    pub fn capture_name(&self, subject: &Subject) -> String {
        type Assertion = (Option<ThreadId>, String);
        static FAILED: Mutex<BTreeMap<String, Vec<Assertion>>> = Mutex::new(BTreeMap::new());
        if let Subject::Snapshot(snapshot) = subject {
            return snapshot.capture.clone();
        }
        let name = format!("{}::{}@{}", self.program, self.title(subject), self.test_mark());
        // A simulation runs one assertion on many threads.
        let thread = (!Run::is_on_this_thread()).then(|| std::thread::current().id());
        let assertion = (thread, self.subject.clone());
        let mut failed = lock(&FAILED);
        let known = failed.entry(name.clone()).or_default();
        // A thread with no name may run one test after another.
        let may_repeat = self.test.is_some() || thread.is_none();
        let place = known.iter().position(|other| may_repeat && *other == assertion).unwrap_or(known.len());
        if place == known.len() {
            known.push(assertion);
        }
        capture::file_name(&if place == 0 { name } else { format!("{name}-{}", place + 1) })
    }

    /// Says whether the failure with this origin no longer stands, once `now` has begun.
    pub fn is_stale(&self, now: &Self) -> bool {
        self.process != now.process && (self.is_run_again_by(now) || self.has_changed())
    }

    fn is_run_again_by(&self, now: &Self) -> bool {
        // At a desk, another build of a test has the mended code. In CI the code is the same and the features differ, so
        // a pass in one build does not make up for a failure in another.
        let is_other_build = std::env::var_os("CI").is_none()
            && [&self.package, &self.program, &self.crate_root]
                == [&now.package, &now.program, &now.crate_root];
        // Tests with no name may share a subject, and then only their arguments tell them apart.
        let is_same_test = match &self.test {
            Some(_) => self.test == now.test,
            None => {
                self.subject == now.subject && (self.arguments == now.arguments || now.arguments.is_empty())
            }
        };
        is_same_test && (self.executable == now.executable || is_other_build)
    }

    fn has_changed(&self) -> bool {
        // A program that is gone has not changed: a doctest's and an archive's are removed as soon as they have run.
        let is_rebuilt = stamp_of(&self.executable).is_some_and(|build| Some(build) != self.build);
        is_rebuilt || self.files.iter().any(|(path, stamp)| stamp_of(path) != *stamp)
    }
}
