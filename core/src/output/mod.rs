//! How finished frames leave: a [`Router`] shares each capture, and a [`ReadbackRing`] brings it to the CPU.

mod readback;
mod router;
mod subscription;

pub use viewproof_base::{ChannelOrder, ColorSpace, ExactTexels, Origin, Picture, Pixels};

pub use self::readback::{ReadbackCounters, ReadbackDevice, ReadbackRing, Readout, Requested, WhenFull};
pub use self::router::{CaptureCounters, CaptureDevice, Notice, Router, RouterClosed};
pub use self::subscription::{Frame, FrameInfo, Requests, Routing, SubscriberId, Subscription};
