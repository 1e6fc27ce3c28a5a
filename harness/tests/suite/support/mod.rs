//! Lists tests, and says what each needs.

pub mod browser;
pub mod courtyard;
#[cfg(all(target_os = "linux", feature = "windows"))]
pub mod desktop;
pub mod lagging;
pub mod late;
pub mod project;
pub mod review;
pub mod scenes;
pub mod stage;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libtest_mimic::Trial;
use viewproof::device::{FindingKind, TestGpu, profile_for};
use viewproof::verdict::Profile;
use viewproof::{Error, Gpu, OpenError, wgpu};

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

pub static ADAPTER: LazyLock<Option<wgpu::AdapterInfo>> =
    LazyLock::new(|| Gpu::open().ok().map(|gpu| gpu.device().adapter_info()));

thread_local! {
    /// The test devices that were opened inside [`destroying_devices`].
    static DOOMED: RefCell<Option<Vec<TestGpu>>> = const { RefCell::new(None) };
}

/// Runs a test that destroys devices under a backend. A test device reports the calls that it then refuses, and must
/// report nothing else.
pub fn destroying_devices(test: impl FnOnce() -> Outcome) -> Outcome {
    DOOMED.set(Some(Vec::new()));
    let outcome = test();
    for gpu in DOOMED.take().into_iter().flatten() {
        let report = gpu.report();
        assert!(report.findings.iter().all(|finding| finding.kind == FindingKind::Refused), "{report}");
    }
    outcome
}

/// With no adapter, tests in this process draw wgpu on the test device. The command's `--backend gpu` never does.
pub fn adapter() -> Result<wgpu::Adapter, OpenError> {
    if skips_gpu() {
        let gpu = TestGpu::reference();
        DOOMED.with_borrow_mut(|doomed| doomed.as_mut().map(|doomed| doomed.push(gpu.clone())));
        return Ok(gpu.adapter());
    }
    let is_chosen =
        |adapter: &wgpu::Adapter| ADAPTER.as_ref().is_some_and(|info| info.name == adapter.get_info().name);
    viewproof::adapters().into_iter().find(is_chosen).ok_or(OpenError::NoAdapter)
}

pub fn open_gpu() -> Result<Gpu, OpenError> {
    Gpu::on_adapter(&adapter()?)
}

/// Which backend a test draws on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum On {
    Reference,
    Gpu,
}

impl On {
    pub fn name(self) -> &'static str {
        if self == Self::Gpu { "gpu" } else { "reference" }
    }

    pub fn profile(self) -> Profile {
        match (self, &*ADAPTER) {
            (Self::Gpu, Some(adapter)) => profile_for(adapter),
            (Self::Gpu, None) => profile_for(&TestGpu::reference().adapter().get_info()),
            _ => Profile::for_adapter("llvmpipe", false),
        }
    }

    /// A translucent picture's alpha is rounded to 8 bits between two passes, on any backend.
    #[track_caller]
    pub fn assert_rounded(found: Option<[u8; 4]>, color: [u8; 3]) {
        Self::Gpu.assert_color(found, color);
    }

    /// A device's blending may round the other way.
    #[track_caller]
    pub fn assert_color(self, found: Option<[u8; 4]>, [r, g, b]: [u8; 3]) {
        let near =
            |found: [u8; 4]| (0..3).all(|c| found[c].abs_diff([r, g, b][c]) <= u8::from(self == Self::Gpu));
        assert!(
            found.is_some_and(|found| near(found) && found[3] == 255),
            "{found:?} is not {:?}",
            [r, g, b]
        );
    }
}

/// It has no optional feature, so its uploads are staged on any driver, as on a graphics card.
pub fn caller_s_device(limits: wgpu::Limits) -> Result<Gpu, Error> {
    let adapter = adapter()?;
    let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
    let opened = pollster::block_on(adapter.request_device(&descriptor));
    let (device, queue) = opened.map_err(|error| OpenError::Unusable(error.to_string()))?;
    Ok(Gpu::on_device(device, queue)?)
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures")
}

pub fn read_json(path: PathBuf) -> Result<serde_json::Value, Box<dyn std::error::Error>> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

pub fn skips_gpu() -> bool {
    let required =
        std::env::var("VIEWPROOF_REQUIRE_GPU").is_ok_and(|value| !["", "0", "false"].contains(&&*value));
    ADAPTER.is_none() && !required
}

pub fn lacks(program: &str) -> bool {
    !std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

pub fn trial(path: &str, skipped: bool, test: impl FnOnce() -> Outcome + Send + 'static) -> Trial {
    Trial::test(path.trim_start_matches("suite::"), || Ok(test()?)).with_ignored_flag(skipped)
}

/// Tests that take no argument, and are skipped if the condition holds.
macro_rules! unless {
    ($skipped:expr; $($test:ident),* $(,)?) => {
        vec![$($crate::support::trial(concat!(module_path!(), "::", stringify!($test)), $skipped, $test)),*]
    };
}

macro_rules! always {
    ($($test:ident),* $(,)?) => { $crate::support::unless!(false; $($test),*) };
}

/// Tests that take an [`On`], once for each backend.
///
/// Those that run the command need a real adapter. For them a condition comes first, as in [`unless`].
macro_rules! on_both {
    ($($test:ident),* $(,)?) => { $crate::support::on_both!(@ |_| false; $($test),*) };
    (@ $is_skipped:expr; $($test:ident),*) => {{
        use $crate::support::{On, trial};
        let on = |on: On| [$(trial(
            &format!("{}::{}::{}", module_path!(), stringify!($test), on.name()),
            ($is_skipped)(on),
            move || $test(on),
        )),*];
        [On::Reference, On::Gpu].into_iter().flat_map(on).collect::<Vec<_>>()
    }};
    ($skipped:expr; $($test:ident),* $(,)?) => {
        $crate::support::on_both!(@ |on| $skipped || (on == $crate::support::On::Gpu && $crate::support::skips_gpu()); $($test),*)
    };
}

pub(crate) use {always, on_both, unless};
