//! Runs a user's own wgpu code many times, on devices that are late, and on request failing.
//!
//! Work still runs inside `submit`. A program can only tell when it *ends*, by its callbacks and polls, so `timeline` holds
//! those back. Wherever a device has a choice, the layer asks the `run`, which answers from a seed or from a list of
//! `events`. A failure is shrunk by taking events off that list.

mod events;
mod failure;
mod growth;
mod run;
mod shrink;
mod timeline;
mod trace;
mod watchdog;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use viewproof_base::search::Shard;

pub use self::events::Fault;
pub(crate) use self::events::{Choice, Event, FormatChange, FrameStatus, Script};
pub use self::failure::SimulationFailure;
use self::failure::Symptom;
pub(crate) use self::run::Run;
pub(crate) use self::timeline::Timeline;
use self::trace::{Caller, Trace};
use crate::artifact::{self, Subject};
use crate::report::NO_WORK;
use crate::{Platform, Report};

/// Names a trace, which its own test then runs in place of the seeds.
const REPLAY: &str = "VIEWPROOF_REPLAY";
/// As `2/8`.
const SHARD: &str = "VIEWPROOF_SHARD";

/// Makes a test device for a run, and calls the user's closure with it.
pub(crate) type Program<'a> = &'a (dyn Fn(Arc<Run>) -> Report + Sync);

/// Which seeds `simulate` runs, and with which faults. A number stands for that many seeds, with none.
#[derive(Clone, Debug)]
#[must_use]
pub struct Simulation {
    first_seed: u64,
    runs: u32,
    shard: Option<Shard>,
    faults: Vec<Fault>,
    /// Those that `Fault::OtherPlatform` picks from, if the test has said.
    platforms: Option<Vec<Platform>>,
    patience: Duration,
    out: PathBuf,
    replayed: Option<PathBuf>,
}

impl From<u32> for Simulation {
    fn from(runs: u32) -> Self {
        Self::new(runs)
    }
}

impl Simulation {
    /// This many seeds, from 0. The device is only late, which every correct program must survive.
    pub fn new(runs: u32) -> Self {
        let patience = Duration::from_secs(2);
        let out = "viewproof-out".into();
        Self {
            first_seed: 0,
            runs,
            shard: None,
            faults: Vec::new(),
            platforms: None,
            patience,
            out,
            replayed: None,
        }
    }

    /// From another seed on.
    pub fn starting_at(self, first_seed: u64) -> Self {
        Self { first_seed, ..self }
    }

    /// Only every `count`th seed, starting with the one at `index`, from 0. `VIEWPROOF_SHARD=2/8` is index 1 of 8.
    pub fn shard(self, index: u32, count: NonZeroU32) -> Self {
        Self { shard: Some(Shard { index, count }), ..self }
    }

    /// This may happen too.
    pub fn with(mut self, fault: Fault) -> Self {
        if fault == Fault::OtherPlatform {
            self.platforms.get_or_insert_with(|| Platform::ALL.into());
        }
        self.faults.push(fault);
        self
    }

    /// [`Fault::OtherPlatform`] may happen too, and picks only from these.
    pub fn on_platforms(self, platforms: impl IntoIterator<Item = Platform>) -> Self {
        Self { platforms: Some(platforms.into_iter().collect()), ..self }.with(Fault::OtherPlatform)
    }

    /// Every [`Fault`] may happen, with those that later releases add.
    ///
    /// The platforms are those that have all of WebGPU, unless [`Fault::OtherPlatform`] or some platforms are asked for
    /// by name. A program that needs compute shaders is not wrong to fail on WebGL 2.
    pub fn with_every_fault(self) -> Self {
        Self { faults: Fault::ALL.into(), ..self }
    }

    /// How long callbacks may be pending, with no wgpu call, before it looks for a blocked thread. At first it is 2 s.
    pub fn hanging_after(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Where a failure's trace is saved. At first it is `viewproof-out`, and the failure is on the page there too.
    pub fn saving_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: folder.into(), ..self }
    }

    /// Runs this trace in place of the seeds, whichever test saved it.
    pub fn replaying(self, trace: impl Into<PathBuf>) -> Self {
        Self { replayed: Some(trace.into()), ..self }
    }

    /// `name` is that of the user's closure.
    #[track_caller]
    pub(crate) fn run(&self, name: &'static str, program: Program<'_>) -> Result<(), SimulationFailure> {
        let subject = Subject::Call(std::panic::Location::caller());
        artifact::begin(&subject);
        let is_for_the_page = self.out == Path::new(crate::capture::FOLDER);
        self.search(name, program).inspect_err(|failure| {
            if is_for_the_page {
                failure.leave(subject);
            }
        })
    }

    fn search(&self, name: &'static str, program: Program<'_>) -> Result<(), SimulationFailure> {
        let caller = Caller::next(name);
        let read = |path: &Path| {
            trace::read(path)
                .map_err(|cause| SimulationFailure::refusal(format!("{}: {cause}", path.display())))
        };
        if let Some(path) = &self.replayed {
            return self.replay(path, read(path)?, program);
        }
        if let Some(path) = std::env::var_os(REPLAY).filter(|path| !path.is_empty()).map(PathBuf::from) {
            let trace = read(&path)?;
            if trace.is_of(&caller, &path) {
                eprintln!("{REPLAY} names this test's trace, so that is run in place of its seeds");
                return self.replay(&path, trace, program);
            }
            eprintln!("{REPLAY} names another test's trace, so this one runs its seeds");
        }
        let was_used = AtomicBool::new(false);
        let watched = |run: Arc<Run>| {
            let report = program(run.clone());
            was_used.fetch_or(report.has_worked || run.has_met_work(), Relaxed);
            report
        };
        let Some((seed, symptom, events)) = self.first_failure(&watched)? else {
            let has_seeds = self.chosen_shard()?.index < self.runs;
            let is_idle = has_seeds && !was_used.load(Relaxed);
            return if is_idle { Err(SimulationFailure::refusal(NO_WORK.into())) } else { Ok(()) };
        };
        let (symptom, events) = shrink::fewest(symptom, events, |events| {
            Run::attempt(Script::Listed(events), self.patience, program)
        });
        let saved = trace::save(&self.out, caller, seed, &events);
        Err(SimulationFailure::new(seed, symptom, events, saved))
    }

    fn replay(&self, path: &Path, trace: Trace, program: Program<'_>) -> Result<(), SimulationFailure> {
        match Run::attempt_surely(Script::Listed(trace.faults), self.patience, program) {
            Some((symptom, events)) => {
                Err(SimulationFailure::new(trace.seed, symptom, events, Ok(path.into())))
            }
            None => Ok(()),
        }
    }

    fn script_of(&self, seed: u64) -> Script {
        let platforms = self.platforms.clone().unwrap_or_else(|| vec![Platform::WebGpu, Platform::Apple]);
        Script::Seeded { seed, faults: self.faults.clone(), platforms }
    }

    fn chosen_shard(&self) -> Result<Shard, SimulationFailure> {
        if let Some(shard) = self.shard {
            return Ok(shard);
        }
        let Ok(text) = std::env::var(SHARD) else { return Ok(Shard::WHOLE) };
        text.parse()
            .map_err(|_| SimulationFailure::refusal(format!("{SHARD} is {text:?}, and should be like 2/8")))
    }

    /// Runs the seeds on all cores. Returns the failure of the lowest seed, whatever the number of threads.
    fn first_failure(
        &self,
        program: Program<'_>,
    ) -> Result<Option<(u64, Symptom, Vec<Event>)>, SimulationFailure> {
        let Shard { index, count } = self.chosen_shard()?;
        if self.runs == 0 {
            return Err(SimulationFailure::refusal("a simulation of no seeds would test nothing".into()));
        }
        let taken = AtomicU32::new(0);
        let end = AtomicU32::new(self.runs);
        let work = || loop {
            let number = taken
                .fetch_add(1, Relaxed)
                .checked_mul(count.get())?
                .checked_add(index)
                .filter(|number| *number < end.load(Relaxed))?;
            let seed = self.first_seed.wrapping_add(number.into());
            if let Some((symptom, events)) = Run::attempt_surely(self.script_of(seed), self.patience, program)
            {
                end.fetch_min(number, Relaxed);
                return Some((number, (seed, symptom, events)));
            }
        };
        // Not rayon's threads, since the user's code may block them or use them itself.
        let failures = std::thread::scope(|scope| {
            let threads = Vec::from_iter(
                (0..std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
                    .map(|_| scope.spawn(work)),
            );
            Vec::from_iter(
                threads.into_iter().filter_map(|thread| thread.join().expect("a run catches its panics")),
            )
        });
        Ok(failures.into_iter().min_by_key(|(number, _)| *number).map(|(_, failure)| failure))
    }
}
