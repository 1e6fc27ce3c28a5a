//! One run of the whole product: its steps, a calm in which every view must converge, and a shutdown.

mod actions;
pub(crate) mod consumers;
pub(crate) mod facts;
mod host;
mod model;
pub(crate) mod props;
pub(crate) mod screens;
pub(crate) mod steps;
pub(crate) mod world;

use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;
use viewproof_core::Fault;
use viewproof_core::backend::{Backend, Reopening};
use viewproof_core::engine::{Engine, EngineError};
use viewproof_core::stream::TICKS_PER_SECOND;
use viewproof_reference::Reference;

use self::host::Hooks;
use self::model::Model;
pub(crate) use self::steps::Step;
use self::world::SimulatedWorld;
use crate::Canary;
use crate::broken::{Checked, Valid, check};
use crate::canaries::Plant;
use crate::checkers::handles::{Handles, Watched};
use crate::checkers::screens::DueImages;
use crate::checkers::{convergence, leaks};
use crate::device::{Blank, FaultState, SimulatedDevice};
use crate::log::Log;
use crate::marks::Mark;
use crate::rules;
use crate::script::{Script, Subject};

pub(crate) type Opener = Rc<dyn Fn() -> Result<Box<dyn Backend>, Fault>>;

/// What draws the product's frames, and the expected ones.
#[derive(Clone)]
pub(crate) struct Drawing(pub Option<Opener>);

impl Drawing {
    pub const NOTHING: Self = Self(None);

    pub fn on_the_reference() -> Self {
        Self::on(|| Ok(Reference::new()))
    }

    pub fn on<B: Backend + 'static>(open: fn() -> Result<B, Fault>) -> Self {
        Self(Some(Rc::new(move || Ok(Box::new(open()?)))))
    }
}

pub(crate) struct Simulation {
    pub engine: Engine,
    backend: Box<dyn Backend>,
    faults: Rc<RefCell<FaultState>>,
    pub handles: Handles,
    pub world: SimulatedWorld,
    pub model: Rc<RefCell<Model>>,
    frames: u64,
    pub log: Rc<Log>,
}

impl Script for Step {
    const SUBJECT: Subject = Subject::Product;

    fn generate(dice: &mut Rng) -> Vec<Self> {
        steps::generate(dice)
    }

    fn run_ours(
        steps: &[Self],
        canary: Option<&'static Canary>,
        drawing: &Drawing,
        log: &Rc<Log>,
    ) -> Checked {
        let mut simulation = Simulation::new(canary, drawing, log)?;
        for step in steps {
            simulation.apply(*step)?;
        }
        simulation.calm();
        convergence::check(&mut simulation)?;
        leaks::check(&mut simulation)
    }
}

impl Simulation {
    fn new(canary: Option<&'static Canary>, drawing: &Drawing, log: &Rc<Log>) -> Checked<Self> {
        let faults = Rc::<RefCell<FaultState>>::default();
        let handles = Handles::default();
        let due = DueImages::default();
        let open = {
            let drawing = drawing.clone();
            let faults = faults.clone();
            let handles = handles.clone();
            let due = due.clone();
            let log = log.clone();
            move || {
                faults.borrow_mut().call(&log, Mark::LostInOpen)?;
                let inner =
                    drawing.0.as_ref().map_or_else(|| Ok(Box::<Blank>::default() as _), |open| open())?;
                Ok(SimulatedDevice::new(
                    Box::new(Watched::new(inner, &handles, due.clone(), log.clone())),
                    faults.clone(),
                    log.clone(),
                ))
            }
        };
        let mut backend: Box<dyn Backend> = Box::new(Reopening::new(open().valid()?, open));
        if let Some(Plant::Device(wrap)) = canary.map(Canary::plant) {
            backend = wrap(backend);
        }
        Ok(Self {
            engine: Engine::new(),
            backend,
            faults,
            handles,
            world: SimulatedWorld::new(canary, log.clone()),
            model: Rc::new(RefCell::new(Model::new(drawing, due, log.clone())?)),
            frames: 0,
            log: log.clone(),
        })
    }

    /// One tick of the server, and one frame.
    pub fn frame(&mut self) -> Checked {
        self.log.tick();
        self.world.tick()?;
        let now = self.log.now();
        let waits = self.engine.counters().waits;
        let hooks = &mut Hooks { model: &self.model, world: &mut self.world, frames: &mut self.frames };
        let drawn = self.engine.frame(&mut *self.backend, hooks, now as f64 / f64::from(TICKS_PER_SECOND));
        self.log.verdict()?;
        let model = &mut *self.model.borrow_mut();
        let counters = self.engine.counters();
        self.log.reach_if(counters.waits > waits, Mark::FrameWaited);
        self.log.reach_if(counters.upload.orphans > 0, Mark::SlotOrphaned);
        match drawn {
            Ok(report) => {
                self.log.count_draws(report.views.len());
                model.frame_drew(&self.engine, &report)
            }
            Err(EngineError::Backend(_)) => model.device_failed(),
            Err(EngineError::Stalled) => {
                let is_stuck = now < self.faults.borrow().stuck_until;
                self.log.reach(Mark::FrameStalled);
                check!(
                    is_stuck,
                    rules::EACH_REQUEST_ENDS_ONCE,
                    "a frame waits for a readback that will never end"
                );
                Ok(())
            }
            Err(other) => Err(other).valid(),
        }
    }

    /// No new fault comes. What is already late stays late.
    fn calm(&mut self) {
        self.faults.take();
        self.world.network.quality.take();
        self.world.workers.max_delay_ticks.take();
    }

    /// Waits for the device.
    pub fn finish(&mut self) -> Checked {
        let finished = self.engine.flush(&mut *self.backend);
        self.log.verdict()?;
        self.model.borrow().deliveries.check_all_ended("the device is idle")?;
        finished.valid()
    }

    pub fn shutdown(&mut self) -> Checked {
        self.engine.shutdown(&mut *self.backend).valid()
    }
}
