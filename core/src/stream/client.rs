//! The client's end: each camera's epoch, heartbeat and failure.

use std::collections::{BTreeMap, VecDeque};

use super::{Area, CameraId, HEARTBEAT_TICKS, Missing, Replica, Role, Subscribe, ToClient, ToServer, Update};
use crate::Fault;

struct RemoteCamera<C> {
    role: Role,
    epoch: u64,
    /// `None` while it is paused. It runs ahead of the replica's area while a move is held back.
    wanted: Option<Area>,
    replica: Option<Replica<C>>,
    failure: Option<Fault>,
    opened_tick: u64,
    answered_tick: Option<u64>,
    spoke_tick: u64,
}

/// The subscriptions of one connection.
pub struct Client<C> {
    cameras: BTreeMap<CameraId, RemoteCamera<C>>,
    next_camera: u32,
    now: u64,
    sync: u64,
    failure: Option<Fault>,
    outbox: VecDeque<ToServer>,
}

impl<C> Default for Client<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> RemoteCamera<C> {
    /// A move makes all that is in flight stale, so a camera that moved at every step could get nothing.
    /// A step therefore waits until answers have flowed for as long as the first took to come.
    fn may_move(&self, area: &Area, now: u64) -> bool {
        let Some(replica) = &self.replica else { return true };
        let from = replica.area();
        let is_a_step = (from.dimension(), from.radius()) == (area.dimension(), area.radius())
            && from.covers(area.center());
        let has_flowed = self.answered_tick.is_some_and(|tick| now - tick >= tick - self.opened_tick);
        !is_a_step || has_flowed || replica.is_caught_up(0)
    }
}

impl<C> Client<C> {
    /// A client with no cameras.
    pub fn new() -> Self {
        Self {
            cameras: BTreeMap::new(),
            next_camera: 0,
            now: 0,
            sync: 0,
            failure: None,
            outbox: VecDeque::new(),
        }
    }

    /// Adds a camera, which watches nothing yet.
    pub fn open(&mut self, role: Role) -> CameraId {
        let id = CameraId(self.next_camera);
        let failure = self.failure.clone();
        self.next_camera += 1;
        let camera = RemoteCamera {
            role,
            epoch: 0,
            wanted: None,
            replica: None,
            failure,
            opened_tick: 0,
            answered_tick: None,
            spoke_tick: 0,
        };
        self.cameras.insert(id, camera);
        id
    }

    /// Sets what a camera watches. With `None` it gives up its tickets, and keeps its chunks for when it resumes.
    pub fn watch(&mut self, id: CameraId, area: Option<Area>) {
        let Some(camera) =
            self.cameras.get_mut(&id).filter(|camera| camera.failure.is_none() && camera.wanted != area)
        else {
            return;
        };
        let resumes = std::mem::replace(&mut camera.wanted, area).is_none();
        if camera.wanted.is_none() {
            camera.epoch += 1;
            self.outbox.push_back(ToServer { camera: id, epoch: camera.epoch, subscribe: None });
        } else {
            self.advance(id, if resumes { Urgency::NewEpoch } else { Urgency::WhenDue });
        }
    }

    /// Removes a camera, and gives up its tickets.
    pub fn close(&mut self, id: CameraId) {
        self.watch(id, None);
        self.cameras.remove(&id);
    }

    /// Makes every camera wait for all that the server has when it hears this. Call it after changing the world.
    pub fn sync(&mut self) {
        self.sync += 1;
        for id in self.cameras.keys().copied().collect::<Vec<_>>() {
            self.advance(id, Urgency::Now);
        }
    }

    /// One tick passes: heartbeats and moves that were held back go out.
    pub fn tick(&mut self) {
        self.now += 1;
        for id in self.cameras.keys().copied().collect::<Vec<_>>() {
            self.advance(id, Urgency::WhenDue);
        }
    }

    /// Takes the server's message. One of another epoch is dropped.
    pub fn handle(&mut self, ToClient { camera, epoch, update }: ToClient<C>) {
        let Some(camera) = self.cameras.get_mut(&camera).filter(|camera| camera.epoch == epoch) else {
            return;
        };
        camera.answered_tick.get_or_insert(self.now);
        match (update, &mut camera.replica) {
            (Update::Failed(reason), _) => {
                camera.failure.get_or_insert(Fault::new(reason));
                camera.wanted = None;
                camera.replica = None;
            }
            (update, Some(replica)) => replica.apply(update),
            _ => {}
        }
    }

    /// The connection is gone, or was never made. Every camera fails with the cause, later ones too.
    pub fn disconnect(&mut self, cause: Fault) {
        let cause = self.failure.get_or_insert(cause);
        for camera in self.cameras.values_mut() {
            camera.failure.get_or_insert(cause.clone());
            camera.wanted = None;
            camera.replica = None;
        }
        self.outbox.clear();
    }

    /// The next message to send.
    pub fn poll_message(&mut self) -> Option<ToServer> {
        self.outbox.pop_front()
    }

    /// Why a camera has failed, if it has.
    pub fn failure(&self, id: CameraId) -> Option<&Fault> {
        self.cameras.get(&id)?.failure.as_ref()
    }

    /// What a camera holds.
    pub fn replica(&self, id: CameraId) -> Option<&Replica<C>> {
        self.cameras.get(&id)?.replica.as_ref()
    }

    /// What a camera holds, for a [`MeshCache`](super::MeshCache).
    pub fn replica_mut(&mut self, id: CameraId) -> Option<&mut Replica<C>> {
        self.cameras.get_mut(&id)?.replica.as_mut()
    }

    /// Whether a camera holds all of the area that it wants, as the server last reported it.
    pub fn is_ready(&self, id: CameraId) -> bool {
        let wanted = self.cameras.get(&id).and_then(|camera| camera.wanted.as_ref());
        self.replica(id)
            .is_some_and(|replica| Some(replica.area()) == wanted && replica.is_caught_up(self.sync))
    }

    /// What a camera is waiting for. `None` if it is ready, or watches nothing.
    pub fn missing(&self, id: CameraId) -> Option<Missing> {
        let wanted = self.cameras.get(&id)?.wanted.as_ref().filter(|_| !self.is_ready(id))?;
        Some(self.replica(id)?.missing_of(wanted))
    }

    /// Moves a camera's subscription to the area that it wants, if it may, and tells the server where it stands.
    fn advance(&mut self, id: CameraId, urgency: Urgency) {
        let Some(camera) = self.cameras.get_mut(&id) else { return };
        let Some(area) = camera.wanted.clone() else { return };
        let heartbeat = self.now - camera.spoke_tick >= HEARTBEAT_TICKS;
        let differs = camera.replica.as_ref().is_none_or(|replica| *replica.area() != area);
        if urgency == Urgency::NewEpoch || (differs && (heartbeat || camera.may_move(&area, self.now))) {
            camera.replica = Some(Replica::moved(camera.replica.take(), area));
            camera.epoch += 1;
            camera.opened_tick = self.now;
            camera.answered_tick = None;
        } else if !heartbeat && urgency == Urgency::WhenDue {
            return;
        }
        camera.spoke_tick = self.now;
        let subscribe = camera.replica.as_ref().map(|replica| Subscribe {
            role: camera.role,
            area: replica.area().clone(),
            held: replica.revisions().collect(),
            entities_tick: replica.entities_tick,
            sync: self.sync,
        });
        self.outbox.push_back(ToServer { camera: id, epoch: camera.epoch, subscribe });
    }
}

/// How soon the server must hear from a camera.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Urgency {
    /// When the camera moves, or at its next heartbeat.
    WhenDue,
    /// Now, even if nothing has changed.
    Now,
    /// Now, and in a new epoch, since the camera resumes.
    NewEpoch,
}
