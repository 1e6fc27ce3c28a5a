//! Where columns are built and meshed.

use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};
use viewproof_core::Fault;

/// Work that owns all that it reads.
pub type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs, at any later time and in any order.
pub trait Executor {
    /// Takes a job, without waiting.
    fn spawn(&self, job: Job);
}

/// Threads that run jobs. Dropping it waits for them to stop.
pub struct Workers {
    pool: Option<ThreadPool>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    /// Starts as many threads as rayon's own pool has. They are apart from it, so that a frame never queues behind them.
    pub fn start() -> Result<Self, Fault> {
        let mut threads = Vec::new();
        let pool =
            ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).spawn_handler(|worker| {
                std::thread::Builder::new()
                    .name("viewproof world".into())
                    .spawn(|| worker.run())
                    .map(|thread| threads.push(thread))
            });
        let pool = pool
            .build()
            .map_err(|cause| Fault::new(format_args!("could not start the world's threads: {cause}")))?;
        Ok(Self { pool: Some(pool), threads })
    }
}

impl Executor for Workers {
    fn spawn(&self, job: Job) {
        self.pool.as_ref().expect("it is taken only by drop").spawn(job);
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.pool = None;
        for thread in self.threads.drain(..) {
            drop(thread.join());
        }
    }
}
