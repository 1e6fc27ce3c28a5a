//! What all devices of one `TestGpu` share: the threads that run their work, and the report.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use viewproof_core::private::invalid;
use viewproof_reference::Rasterizer;
use viewproof_reference::private::{Command, Executor, IS_OPTIMIZED};

use crate::{Invalid, Report};

/// A test may catch a panic from wgpu and go on, and no state here is left half changed by one.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug)]
pub(crate) struct Machine {
    rasterizer: Rasterizer,
    /// Not rayon's global pool, whose threads may all be in the user's code, waiting for this queue.
    pool: Arc<ThreadPool>,
    pub report: Mutex<Report>,
}

fn pool_of(threads: usize) -> Arc<ThreadPool> {
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("viewproof {index}"));
    Arc::new(builder.build().expect("threads can be started"))
}

impl Machine {
    /// With no count, it has the threads that all such machines share.
    pub fn new(rasterizer: Rasterizer, threads: Option<NonZeroUsize>) -> Self {
        static SHARED: LazyLock<Arc<ThreadPool>> = LazyLock::new(|| pool_of(0));
        static ADVICE: Once = Once::new();
        if !IS_OPTIMIZED {
            ADVICE.call_once(|| {
                eprintln!("The test device is not optimised, and so is very slow. Add this to Cargo.toml:");
                eprintln!("[profile.dev.package.viewproof-reference]\nopt-level = 3");
            });
        }
        let pool = threads.map_or_else(|| SHARED.clone(), |threads| pool_of(threads.get()));
        Self { rasterizer, pool, report: Mutex::new(Report::new()) }
    }

    pub fn executor(&self) -> Executor {
        Executor::new(self.rasterizer)
    }

    pub fn ran_everything(&self) -> Result<(), Invalid> {
        let report = lock(&self.report);
        if report.clean { Ok(()) } else { Err(invalid(report.to_string())) }
    }

    pub fn run(&self, executor: &mut Executor, commands: &[&Command]) {
        let mut run = || self.pool.install(|| executor.run(commands.iter().copied()));
        // While it waits, a thread of the user's own pool would take their other jobs, which may want this queue.
        let obstacles = match rayon::current_thread_index() {
            Some(_) => {
                std::thread::scope(|scope| scope.spawn(run).join()).expect("the reference does not panic")
            }
            None => run(),
        };
        obstacles.into_iter().for_each(|(pass, obstacle)| lock(&self.report).add(pass, obstacle));
    }
}
