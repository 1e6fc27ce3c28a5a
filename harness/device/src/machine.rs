//! What all devices of one `TestGpu` share: the threads that run their work, and the report.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, Once};

use rayon::{ThreadPool, ThreadPoolBuilder};
use viewproof_core::private::{invalid, lock};
use viewproof_reference::Rasterizer;
use viewproof_reference::private::{Buffer, Command, Executor, Freedoms, IS_OPTIMIZED, Texture};

use crate::capture::{Moment, Window};
use crate::cost::Meter;
use crate::judging::Judging;
use crate::simulation::{Choice, Run};
use crate::{Finding, Invalid, Report};

#[derive(Debug)]
pub(crate) struct Machine {
    pub rasterizer: Rasterizer,
    freedoms: Freedoms,
    /// Not rayon's global pool, whose threads may all be in the user's code, waiting for this queue.
    pool: Arc<ThreadPool>,
    pub report: Mutex<Report>,
    pub checks_portability: AtomicBool,
    pub meter: Meter,
    /// A simulated machine keeps no work in it, since that would keep its resources alive.
    pub window: Arc<Mutex<Window>>,
    /// Whether its report says where the verdict is loose or wrong.
    pub lists_doubts: AtomicBool,
    pub simulated_run: Option<Arc<Run>>,
    /// Whether its adapter has only WebGPU's default limits, and no feature.
    pub is_least: bool,
    /// Which of the surface formats comes first.
    pub preferred_format: usize,
}

/// What runs one device's queue.
pub(crate) struct Runner {
    executor: Executor,
    judging: Option<Judging>,
}

fn pool_of(threads: usize) -> Arc<ThreadPool> {
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("viewproof {index}"));
    Arc::new(builder.build().expect("threads can be started"))
}

impl Machine {
    /// With no count, it has the threads that all such machines share.
    pub fn new(rasterizer: Rasterizer, freedoms: Freedoms, threads: Option<NonZeroUsize>) -> Self {
        static SHARED: LazyLock<Arc<ThreadPool>> = LazyLock::new(|| pool_of(0));
        static ADVICE: Once = Once::new();
        if !IS_OPTIMIZED {
            ADVICE.call_once(|| {
                eprintln!("The test device is not optimised, and so is very slow. Add this to Cargo.toml:");
                eprintln!("[profile.dev.package.viewproof-reference]\nopt-level = 3");
            });
        }
        let pool = threads.map_or_else(|| SHARED.clone(), |threads| pool_of(threads.get()));
        let (checks_portability, meter, window, lists_doubts) = Default::default();
        Self {
            rasterizer,
            freedoms,
            pool,
            report: Mutex::new(Report::new(None)),
            checks_portability,
            meter,
            window,
            lists_doubts,
            simulated_run: None,
            is_least: false,
            preferred_format: 0,
        }
    }

    pub fn simulated(run: Arc<Run>) -> Self {
        let [device, least, format] = [Choice::OtherDevice, Choice::LeastAdapter, Choice::OtherFormat]
            .map(|what| run.choose(what, String::new));
        let freedoms = if device > 0 { Freedoms::from_seed(device.into()) } else { Freedoms::default() };
        let plain = Self::new(Rasterizer::tuned()[0], freedoms, None);
        Self { simulated_run: Some(run), is_least: least > 0, preferred_format: format as usize, ..plain }
    }

    pub fn runner(&self, judging: Option<Judging>) -> Runner {
        Runner { executor: Executor::new(self.rasterizer, self.freedoms), judging }
    }

    pub fn ran_everything(&self) -> Result<(), Invalid> {
        let report = lock(&self.report);
        if report.findings.iter().any(Finding::is_obstacle) {
            Err(invalid(report.to_string()))
        } else {
            Ok(())
        }
    }

    pub fn run(&self, Runner { executor, judging }: &mut Runner, commands: &[&Command]) {
        executor.checks_portability = self.checks_portability.load(Relaxed);
        // The window must see each command just before it runs.
        let run = |executor: &mut Executor, command: &Command, work: &mut dyn FnMut(&mut Executor)| {
            self.keep(|window| window.add_command(command));
            work(executor);
            lock(&self.meter.cost).add(command, std::mem::take(&mut executor.counts));
        };
        match judging {
            Some(judging) => commands.iter().for_each(|command| {
                run(executor, command, &mut |executor| judging.run(self, executor, command))
            }),
            None => self.on_workers(|| {
                commands.iter().for_each(|command| {
                    run(executor, command, &mut |executor| self.add_findings(executor.run(command)))
                })
            }),
        }
    }

    fn keep(&self, add: impl FnOnce(&mut Window)) {
        if self.simulated_run.is_none() {
            add(&mut lock(&self.window));
        }
    }

    /// The program's own write, by the queue or through a map.
    pub fn upload(&self, buffer: &Arc<Buffer>, offset: usize, bytes: &[u8]) {
        self.keep(|window| window.add_write(buffer, offset, bytes));
        buffer.write(offset, bytes);
        lock(&self.meter.cost).bytes_uploaded += bytes.len() as u64;
    }

    pub fn now(&self, picture: Option<Arc<Texture>>) -> Option<Moment> {
        self.simulated_run.is_none().then(|| Moment::now(&self.window, picture))
    }

    pub fn on_workers<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        // While it waits, a thread of the user's own pool would take their other jobs, which may want this queue.
        match rayon::current_thread_index() {
            Some(_) => std::thread::scope(|scope| scope.spawn(|| self.pool.install(work)).join())
                .expect("the reference does not panic"),
            None => self.pool.install(work),
        }
    }

    pub fn add_findings(&self, findings: impl IntoIterator<Item = Finding>) {
        let is_allowed = |finding: &Finding| {
            !finding.is_obstacle()
                && lock(&self.window)
                    .allowed
                    .iter()
                    .any(|(kind, pass)| (kind, pass) == (&finding.kind, &finding.pass))
        };
        findings
            .into_iter()
            .filter(|finding| !is_allowed(finding))
            .for_each(|finding| lock(&self.report).add_finding(finding));
    }
}
