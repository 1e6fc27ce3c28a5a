//! What the two ends say. Any change to these shapes needs a new [`Greeting::VERSION`].

use serde::{Deserialize, Serialize};

use super::{Area, ChunkPos, EntityChange};
use crate::Fault;

/// What each end sends first. Its shape is the same in every version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Greeting {
    /// The protocol's version.
    pub version: u32,
    /// Whether the sender has remote cameras.
    pub cameras: bool,
}

impl Default for Greeting {
    fn default() -> Self {
        Self { version: Self::VERSION, cameras: true }
    }
}

impl Greeting {
    /// The version that this crate speaks.
    pub const VERSION: u32 = 1;

    /// Says why this end cannot work with the sender, if it cannot.
    pub fn check(self) -> Result<(), Fault> {
        match self {
            Self { version: Self::VERSION, cameras: true } => Ok(()),
            Self { version: Self::VERSION, .. } => Err(Fault::new("it has no remote cameras")),
            Self { version, .. } => {
                Err(Fault::new(format_args!("it speaks protocol version {version}, not {}", Self::VERSION)))
            }
        }
    }
}

/// Names a camera within its connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CameraId(pub u32);

/// Whose eyes a subscription is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// Its tickets make chunks tick.
    Player,
    /// Its tickets only load them.
    Camera,
}

/// All that a client wants and holds for one camera. Opening, moving and the heartbeat are all this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subscribe {
    /// Whose it is.
    pub role: Role,
    /// What it wants.
    pub area: Area,
    /// Each chunk that it holds, with its revision.
    pub held: Vec<(ChunkPos, u64)>,
    /// The tick of the entities that it holds.
    pub entities_tick: Option<u64>,
    /// Comes back in [`Update::CaughtUp`], so the client knows that the answer is not an old one.
    pub sync: u64,
}

/// From a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToServer {
    /// The camera that it is about.
    pub camera: CameraId,
    /// Rises with each new area, pause and close.
    pub epoch: u64,
    /// With none, the camera is paused or closed.
    pub subscribe: Option<Subscribe>,
}

/// From the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToClient<C> {
    /// The camera that it is for.
    pub camera: CameraId,
    /// That of the subscription that it answers.
    pub epoch: u64,
    /// What it says.
    pub update: Update<C>,
}

/// What the server has to say to one camera.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Update<C> {
    /// A whole chunk.
    Snapshot {
        /// Where it is.
        position: ChunkPos,
        /// Higher is newer.
        revision: u64,
        /// What it holds.
        chunk: C,
    },
    /// The entities within the radius.
    Entities {
        /// When they were sent.
        tick: u64,
        /// The tick of the state that the changes apply to. With none they apply to an empty one.
        base_tick: Option<u64>,
        /// Each entity's name, with what changed.
        changes: Vec<(String, EntityChange)>,
    },
    /// Nothing is left to send. It describes what was sent, since it may overtake some of that.
    CaughtUp {
        /// When it was sent.
        tick: u64,
        /// The highest that the client has sent.
        sync: u64,
        /// Of the positions and revisions of all the area's chunks.
        digest: u64,
        /// The tick of the last entities.
        entities_tick: u64,
    },
    /// The subscription was refused or has failed, for this reason.
    Failed(String),
}

/// One chunk's term in a digest, which is the wrapping sum of them all.
pub(super) fn digest_term(position: ChunkPos, revision: u64) -> u64 {
    let mix = |value: u64| (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    let place = u64::from(position.x as u32) << 32 | u64::from(position.z as u32);
    mix(mix(mix(place).wrapping_add(revision)).wrapping_add(1))
}
