//! What all devices of one `TestGpu` share: the threads that run their work, and the report.

use std::any::Any;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, Once};

use rayon::{ThreadPool, ThreadPoolBuilder};
use viewproof_base::{invalid, lock};
use viewproof_reference::Rasterizer;
use viewproof_reference::private::command::Command;
use viewproof_reference::private::precision::Freedoms;
use viewproof_reference::private::resource::{Buffer, Texture, TextureView};
use viewproof_reference::private::{Executor, IS_OPTIMIZED, UnreadImages};

use crate::capture::{Moment, Ownership, SharedWindow, Window};
use crate::census::Counted;
use crate::cost::{Meter, ResourceName};
use crate::judging::{Answer, Judging};
use crate::lifetime::Lifetime;
use crate::simulation::{Choice, Run};
use crate::unseen::Seen;
use crate::unused_shaders::UnusedShaders;
use crate::{Finding, FindingKind, Invalid, Report, float_mode};

#[derive(Debug)]
pub(crate) struct Machine {
    pub rasterizer: Rasterizer,
    pub freedoms: Freedoms,
    /// Not rayon's global pool, whose threads may all be in the user's code, waiting for this queue.
    pool: Arc<ThreadPool>,
    pub report: Mutex<Report>,
    pub seen: Mutex<Seen>,
    /// Whether any pass, copy or upload has reached it.
    has_worked: AtomicBool,
    pub checks_portability: AtomicBool,
    /// Whether any pass has run without that.
    has_unchecked_pass: AtomicBool,
    unread_images: Arc<UnreadImages>,
    pub unused_shaders: UnusedShaders,
    pub meter: Meter,
    /// The bytes that the buffers and textures of each of its devices may hold.
    pub memory_limit: AtomicU64,
    pub window: Arc<SharedWindow>,
    /// Whether work goes into the window. In a simulation it does not, since that would keep resources alive.
    pub keeps_work: AtomicBool,
    /// Whether its report says where the verdict is loose or wrong.
    pub lists_doubts: AtomicBool,
    /// Whether a judged adapter's values are all held to their ranges, and none is compared with the reference's.
    pub bounds_every_value: AtomicBool,
    pub simulated_run: Option<Arc<Run>>,
    /// Whether its adapter has only WebGPU's default limits, and no feature.
    pub is_least: bool,
    /// The amount of a simulation's `OtherFormat`, or 0.
    pub preferred_format: usize,
}

/// What runs one device's queue.
pub(crate) struct Runner {
    executor: Executor,
    judging: Option<Judging>,
}

impl Runner {
    /// Finishes the judging of all that it has run.
    pub fn audit(&mut self) {
        if let Some(judging) = &mut self.judging {
            judging.audit();
        }
    }
}

/// A common graphics card has this much. Linux overcommits memory, so without a limit it would kill a test that leaks.
const DEFAULT_MEMORY_LIMIT: u64 = 8 << 30;

/// With no optimisation, the reference needs more than the 2 MiB that a thread has by default.
const STACK_BYTES: usize = 16 << 20;

fn pool_of(threads: usize) -> Arc<ThreadPool> {
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .thread_name(|index| format!("viewproof {index}"))
        .start_handler(|_| float_mode::reset());
    Arc::new(builder.build().expect("threads can be started"))
}

/// The threads of all machines that ask for no number of their own.
pub(crate) static SHARED_POOL: LazyLock<Arc<ThreadPool>> = LazyLock::new(|| pool_of(0));

pub(crate) fn run_on<T: Send>(pool: &ThreadPool, work: impl FnOnce() -> T + Send) -> T {
    // While it waits, a thread of the user's own pool would take their other jobs, which may want this queue.
    match rayon::current_thread_index() {
        Some(_) => std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join())
            .expect("the reference does not panic"),
        None => pool.install(work),
    }
}

impl Machine {
    /// With no count, it has the threads that all such machines share.
    pub fn new(rasterizer: Rasterizer, freedoms: Freedoms, threads: Option<NonZeroUsize>) -> Self {
        static ADVICE: Once = Once::new();
        if !IS_OPTIMIZED {
            ADVICE.call_once(|| {
                eprintln!("The test device is not optimised, and so is very slow. Add this to Cargo.toml:");
                eprintln!("[profile.dev.package.viewproof-reference]\nopt-level = 3");
            });
        }
        let pool = threads.map_or_else(|| SHARED_POOL.clone(), |threads| pool_of(threads.get()));
        Self {
            rasterizer,
            freedoms,
            pool,
            report: Mutex::new(Report::new(None)),
            seen: Mutex::default(),
            has_worked: false.into(),
            checks_portability: false.into(),
            has_unchecked_pass: false.into(),
            unread_images: Arc::default(),
            unused_shaders: UnusedShaders::default(),
            meter: Meter::default(),
            memory_limit: DEFAULT_MEMORY_LIMIT.into(),
            window: SharedWindow::new(),
            keeps_work: true.into(),
            lists_doubts: false.into(),
            bounds_every_value: false.into(),
            simulated_run: None,
            is_least: false,
            preferred_format: 0,
        }
    }

    pub fn simulated(run: Arc<Run>) -> Self {
        let [device, least, format] = [Choice::OtherDevice, Choice::LeastAdapter, Choice::OtherFormat]
            .map(|what| run.choose(what, String::new));
        let freedoms = if device > 0 { Freedoms::from_seed(device.into()) } else { Freedoms::default() };
        let mut machine = Self::new(Rasterizer::tuned()[0], freedoms, None);
        machine.simulated_run = Some(run);
        machine.keeps_work = false.into();
        machine.is_least = least > 0;
        machine.preferred_format = format as usize;
        machine
    }

    pub fn runner(&self, judging: Option<Judging>) -> Runner {
        let mut executor = Executor::new(self.rasterizer, self.freedoms);
        executor.list_unread_in(self.unread_images.clone());
        Runner { executor, judging }
    }

    /// Takes each image that nothing has read as one of the program's results, since the test is about to judge it.
    pub fn show_unread_images(&self) {
        self.add_findings(self.unread_images.take_findings());
    }

    /// Notes that the program looks at a view's picture.
    pub fn note_picture(&self, view: &TextureView) {
        if self.checks_portability.load(Relaxed) {
            self.add_findings(view.findings_when_read());
        }
    }

    /// Notes that the program reads these bytes.
    pub fn note_read(&self, buffer: &Arc<Buffer>, bytes: Range<usize>) {
        if self.checks_portability.load(Relaxed) {
            self.add_findings(float_mode::in_default_mode(|| buffer.findings_when_read(bytes)));
        }
    }

    /// Fails if another device may give a view another picture, or if that is not known.
    pub fn holds_on_other_devices(&self, view: &TextureView) -> Result<(), Invalid> {
        if self.has_unchecked_pass.load(Relaxed) || !self.checks_portability.load(Relaxed) {
            return Err(invalid(
                "no other device has drawn it: call `gpu.check_portability(true)` before the first pass",
            ));
        }
        let findings = view.findings_in_picture().into_iter().filter(|finding| !self.is_allowed(finding));
        let findings = Vec::from_iter(findings.map(|finding| finding.to_string()));
        if findings.is_empty() {
            return Ok(());
        }
        // The test has now been told, so it need not also ask for the report.
        self.report();
        Err(invalid(format!("the picture may be another on other devices:\n\n{}", findings.join("\n\n"))))
    }

    /// Returns all that it has found, which the test has then seen.
    pub fn report(&self) -> Report {
        self.show_unread_images();
        self.add_findings(self.unused_shaders.take_findings());
        let mut report = lock(&self.report).clone();
        *lock(&self.seen) = Seen::all_of(&report);
        report.cost = lock(&self.meter.cost).clone();
        report.has_worked = self.has_worked.load(Relaxed);
        report.moment = self.now(None).map(Arc::new);
        report
    }

    /// Returns what it has found since this was last called, with no cost and no capture.
    pub fn take_report(&self) -> Report {
        self.show_unread_images();
        let mut report = lock(&self.report);
        let blank = Report::new(report.adapter.clone());
        *lock(&self.seen) = Seen::default();
        std::mem::replace(&mut report, blank)
    }

    pub fn has_unseen(&self) -> bool {
        self.show_unread_images();
        self.add_findings(self.unused_shaders.take_findings());
        let seen = *lock(&self.seen);
        !seen.covers(&lock(&self.report))
    }

    pub fn ran_everything(&self) -> Result<(), Invalid> {
        let lacks_work = lock(&self.report).findings.iter().any(Finding::is_work_not_run);
        if !lacks_work {
            return Ok(());
        }
        let error = invalid(self.report().to_string());
        lock(&self.seen).is_by_error = true;
        Err(error)
    }

    pub fn run(&self, Runner { executor, judging }: &mut Runner, commands: &[&Command]) {
        executor.checks_portability = self.checks_portability.load(Relaxed);
        executor.max_steps = self.window.lock().max_steps;
        self.has_worked.fetch_or(!commands.is_empty(), Relaxed);
        if !executor.checks_portability
            && commands.iter().any(|command| matches!(command, Command::Pass { .. }))
        {
            self.has_unchecked_pass.store(true, Relaxed);
        }
        // The window must see each command just before it runs.
        let run = |executor: &mut Executor, command: &Command, work: &mut dyn FnMut(&mut Executor)| {
            self.keep(|window| window.add_command(command));
            command.note_bindings();
            work(executor);
            lock(&self.meter.cost).add(command, std::mem::take(&mut executor.counts));
        };
        match judging {
            Some(judging) => commands
                .iter()
                .for_each(|command| run(executor, command, &mut |executor| judging.run(executor, command))),
            None => {
                let mut findings = Vec::new();
                self.on_workers(|| {
                    for command in commands {
                        run(executor, command, &mut |executor| findings.extend(executor.run(command)));
                    }
                });
                // A worker prints into the output of whichever test started it.
                self.add_findings(findings);
            }
        }
    }

    fn keep(&self, add: impl FnOnce(&mut Window)) {
        if self.keeps_work.load(Relaxed) {
            self.window.change(add);
        }
    }

    pub fn keep_answers(&self, answers: Vec<Answer>) {
        self.keep(|window| window.add_answers(answers));
    }

    /// The program's own write, by the queue or through a map.
    pub fn upload(&self, buffer: &Arc<Buffer>, offset: usize, bytes: &[u8]) {
        self.note_upload(buffer, offset, bytes);
        buffer.write(offset, bytes);
    }

    /// Notes a write before it is made, or after it if the window [forgoes](Window::forgoes_write) it.
    pub fn note_upload(&self, buffer: &Arc<Buffer>, offset: usize, bytes: &[u8]) {
        self.keep(|window| window.add_write(buffer, offset, bytes));
        buffer.write_replicas(offset, bytes);
        self.has_worked.store(true, Relaxed);
        lock(&self.meter.cost).bytes_uploaded += bytes.len() as u64;
    }

    /// Starts to account for a new buffer or texture of this size. An invalid one is `None`.
    pub fn start_lifetime<T: Any + Send + Sync>(
        &self,
        resource: Option<&Arc<T>>,
        name: ResourceName,
        bytes: u64,
        counted: Counted,
    ) -> Arc<Lifetime> {
        Lifetime::new(resource.map(|resource| {
            (
                self.meter.allocate(name, bytes),
                Ownership::new(&self.window, Arc::downgrade(resource) as _),
                counted,
            )
        }))
    }

    pub fn now(&self, picture: Option<Arc<Texture>>) -> Option<Moment> {
        self.keeps_work.load(Relaxed).then(|| Moment::now(&self.window, picture))
    }

    pub fn on_workers<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        run_on(&self.pool, work)
    }

    /// Work that the reference cannot run is never allowed.
    pub fn is_allowed(&self, finding: &Finding) -> bool {
        let can_be_allowed = !finding.is_work_not_run() || finding.kind == FindingKind::Refused;
        let names_it = |(kind, pass): &(FindingKind, String)| *kind == finding.kind && *pass == finding.pass;
        can_be_allowed && self.window.lock().allowed.iter().any(names_it)
    }

    /// It may print, so it must run on the caller's thread.
    pub fn add_findings(&self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings.into_iter().filter(|finding| !self.is_allowed(finding)) {
            let is_work_not_run = finding.is_work_not_run();
            let mut report = lock(&self.report);
            let is_new = report.add_finding(finding);
            // A program that reads its own pixels back may fail an assertion before it asks for the report. A simulation
            // runs many times, and prints its one failure itself.
            if is_new && is_work_not_run && self.simulated_run.is_none() {
                eprintln!("{}", report.findings.last().expect("one has just been added"));
            }
        }
    }
}
