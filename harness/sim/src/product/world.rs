//! The real world server and the real client, with the simulated network and workers between them.

use std::rc::Rc;

use viewproof_core::stream::{ConnectionId, Policy};
use viewproof_world::{Link, RemoteViews, SharedStyle, WorldServer};

use super::props::{Hue, PropShape};
use crate::Canary;
use crate::broken::{Checked, Valid};
use crate::canaries::{Plant, Tamper};
use crate::checkers::tickets::TicketChecker;
use crate::log::Log;
use crate::network::{Network, SimulatedLink, SimulatedWorkers};

pub(crate) const ENTITY_KIND: &str = "rock";

pub(crate) struct SimulatedWorld {
    pub server: WorldServer,
    pub network: Rc<Network>,
    pub workers: Rc<SimulatedWorkers>,
    /// It outlives its connection by a frame, in which its views fail.
    pub client: Option<RemoteViews>,
    pub shared_style: SharedStyle,
    connection: Option<(ConnectionId, TicketChecker, Tamper)>,
    canary: Option<&'static Canary>,
    log: Rc<Log>,
}

impl SimulatedWorld {
    pub fn new(canary: Option<&'static Canary>, log: Rc<Log>) -> Self {
        let workers = Rc::new(SimulatedWorkers::new(log.clone()));
        let mut shared_style = SharedStyle::default();
        shared_style.models.insert(ENTITY_KIND.into(), PropShape::Rock.model().clone());
        let dimensions = [Hue::Red, Hue::Blue].map(|hue| (hue.name().into(), hue.dimension()));
        let server = WorldServer::new(dimensions.into(), Policy::default(), workers.clone());
        Self {
            server,
            network: Rc::default(),
            workers,
            client: None,
            shared_style,
            connection: None,
            canary,
            log,
        }
    }

    pub fn connect(&mut self) {
        self.network.reconnect();
        let mut link: Box<dyn Link> = Box::new(SimulatedLink::new(self.network.clone(), self.log.clone()));
        let mut tamper: Tamper = Box::new(Some);
        match self.canary.map(Canary::plant) {
            Some(Plant::Link(wrap)) => link = wrap(link),
            Some(Plant::Server(make)) => tamper = make(),
            _ => {}
        }
        self.connection = Some((self.server.connect(), TicketChecker::default(), tamper));
        self.client = Some(RemoteViews::new(link, self.workers.clone()));
    }

    pub fn disconnect(&mut self) {
        if let Some((id, ..)) = self.connection.take() {
            self.network.is_cut.set(true);
            self.server.logout(id);
        }
    }

    pub fn tick(&mut self) -> Checked {
        self.workers.run_due();
        let Some((id, tickets, tamper)) = &mut self.connection else { return Ok(()) };
        while let Some(request) = self.network.next_request(&self.log) {
            tickets.hear(&request, &self.log);
            tamper(request).map_or(Ok(()), |request| self.server.handle(*id, request)).valid()?;
        }
        let replies = self.server.tick();
        tickets.check_tick(&self.server, &replies, &self.log)?;
        for (_, reply) in replies {
            self.network.send_reply(reply, &self.log);
        }
        Ok(())
    }

    /// The tick by which every message and job so far has arrived.
    pub fn drained_tick(&self) -> u64 {
        let pending =
            [self.network.drained_tick(), self.network.parted_until.get(), self.workers.drained_tick()];
        pending.into_iter().fold(self.log.now(), u64::max)
    }
}
