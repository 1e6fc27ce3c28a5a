//! The product's own server and mesher, with their messages and jobs a set number of ticks late.

use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use viewproof::stream::{ChunkKey, Policy};
use viewproof::world::{Executor, InProcess, Job, Link, RemoteViews, Reply, Request, WorldServer};
use viewproof::{Fault, Scene};

struct Delay<T> {
    ticks: u64,
    now: Cell<u64>,
    waiting: RefCell<VecDeque<(u64, T)>>,
}

impl<T> Delay<T> {
    fn new(ticks: u64) -> Self {
        Self { ticks, now: Cell::new(0), waiting: RefCell::default() }
    }

    fn push(&self, item: T) {
        self.waiting.borrow_mut().push_back((self.now.get() + self.ticks, item));
    }

    fn tick(&self) -> Vec<T> {
        let (now, mut waiting) = (self.now.replace(self.now.get() + 1), self.waiting.borrow_mut());
        std::iter::from_fn(|| waiting.pop_front_if(|(due, _)| *due <= now)).map(|(_, item)| item).collect()
    }
}

impl Executor for Delay<Job> {
    fn spawn(&self, job: Job) {
        self.push(job);
    }
}

pub struct Lagging {
    inner: RefCell<InProcess>,
    jobs: Rc<Delay<Job>>,
    requests: Delay<Request>,
    replies: Delay<Reply>,
    /// Loses all that the client says.
    pub is_silent: Cell<bool>,
    /// Loses the replies that it matches.
    pub loses: Cell<fn(&Reply) -> bool>,
}

impl Lagging {
    pub fn serving(scene: &Scene, ticks: u64) -> Result<(Rc<Self>, RemoteViews), Fault> {
        let jobs = Rc::new(Delay::new(ticks));
        let server = WorldServer::new(
            scene.dimensions().cloned().unwrap_or_default(),
            Policy::default(),
            jobs.clone(),
        );
        let (inner, requests, replies) =
            (InProcess::new(server)?.into(), Delay::new(ticks), Delay::new(ticks));
        let this = Rc::new(Self {
            inner,
            jobs: jobs.clone(),
            requests,
            replies,
            is_silent: Cell::new(false),
            loses: Cell::new(|_| false),
        });
        Ok((this.clone(), RemoteViews::new(Box::new(Wire(this)), jobs)))
    }

    pub fn server(&self) -> Ref<'_, WorldServer> {
        Ref::map(self.inner.borrow(), InProcess::server)
    }

    pub fn held(&self) -> Vec<ChunkKey> {
        let held: Vec<_> = self.server().ledger().iter().map(|(key, _)| key.clone()).collect();
        assert_eq!(held.len(), self.server().loaded_chunks());
        held
    }
}

struct Wire(Rc<Lagging>);

impl Link for Wire {
    fn send(&mut self, request: Request) -> Result<(), Fault> {
        if !self.0.is_silent.get() {
            self.0.requests.push(request);
        }
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Vec<Reply>, Fault> {
        let Lagging { inner, jobs, requests, replies, loses, .. } = &*self.0;
        requests.tick().into_iter().try_for_each(|request| inner.borrow_mut().send(request))?;
        jobs.tick().into_iter().for_each(|job| job());
        let sent = inner.borrow_mut().receive(Duration::ZERO)?;
        sent.into_iter().filter(|reply| !loses.get()(reply)).for_each(|reply| replies.push(reply));
        Ok(replies.tick())
    }
}
