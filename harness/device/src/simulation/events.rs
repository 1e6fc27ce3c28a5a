//! The choices that a device has, how a seed makes them, and how they read.

use std::fmt;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use viewproof_base::counted;

/// The longest that anything is late, in polls and submits.
const LONGEST_STALL: u32 = 40;
const FRAME_STATUSES: [FrameStatus; 4] =
    [FrameStatus::Suboptimal, FrameStatus::Timeout, FrameStatus::Outdated, FrameStatus::Lost];

/// What a [`Simulation`](super::Simulation) does only on request, since not every program has to survive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// A map's callback is given an error.
    MapFails,
    /// A poll that waits with a timeout gives `PollError::Timeout`.
    WaitTimesOut,
    /// A buffer or a texture raises wgpu's out-of-memory error, and is invalid.
    OutOfMemory,
    /// The device is lost in any call but a poll. The adapter opens another if it is asked to.
    DeviceLoss,
    /// The same inside a poll, which then panics, as wgpu's does.
    DeviceLossInPoll,
    /// A surface's frame is suboptimal or times out, or the surface is outdated or lost until it is configured again.
    SurfaceChanges,
    /// Configuring a surface raises a validation error, as it does when the window is in use.
    SurfaceRefuses,
    /// The adapter has WebGPU's default limits, and no feature.
    LeastAdapter,
    /// Surfaces prefer another format.
    OtherFormat,
    /// The device is another [conforming](crate::TestGpu::conforming) one, so results differ slightly.
    OtherDevice,
}

impl Fault {
    pub(super) const ALL: [Self; 10] = [
        Self::MapFails,
        Self::WaitTimesOut,
        Self::OutOfMemory,
        Self::DeviceLoss,
        Self::DeviceLossInPoll,
        Self::SurfaceChanges,
        Self::SurfaceRefuses,
        Self::LeastAdapter,
        Self::OtherFormat,
        Self::OtherDevice,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameStatus {
    Suboptimal,
    Timeout,
    Outdated,
    Lost,
}

/// A kind of place at which a device can depart from the plain way. Traces store these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Choice {
    LateWork,
    LateMap,
    LateWorkDone,
    MapFails,
    WaitTimesOut,
    OutOfMemory,
    DeviceLoss,
    DeviceLossInPoll,
    SurfaceChanges,
    SurfaceRefuses,
    LeastAdapter,
    OtherFormat,
    OtherDevice,
}

/// One departure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Event {
    pub what: Choice,
    /// Which of the run's choices of that kind it is, from 1.
    pub at: u32,
    /// How many polls late, or which status, format or device. It is never 0.
    pub amount: u32,
    /// What it happened to, in words. A replay does not read it.
    #[serde(default)]
    pub subject: String,
}

/// What answers a run's choices.
pub(crate) enum Script {
    Seeded { seed: u64, faults: Vec<Fault> },
    Listed(Vec<Event>),
}

impl Choice {
    pub fn needs(self) -> Option<Fault> {
        Some(match self {
            Self::LateWork | Self::LateMap | Self::LateWorkDone => return None,
            Self::MapFails => Fault::MapFails,
            Self::WaitTimesOut => Fault::WaitTimesOut,
            Self::OutOfMemory => Fault::OutOfMemory,
            Self::DeviceLoss => Fault::DeviceLoss,
            Self::DeviceLossInPoll => Fault::DeviceLossInPoll,
            Self::SurfaceChanges => Fault::SurfaceChanges,
            Self::SurfaceRefuses => Fault::SurfaceRefuses,
            Self::LeastAdapter => Fault::LeastAdapter,
            Self::OtherFormat => Fault::OtherFormat,
            Self::OtherDevice => Fault::OtherDevice,
        })
    }

    /// A run has at most this many events of the kind, so that a program that tries again gets through.
    fn max_events(self) -> usize {
        match self {
            Self::LateWork | Self::LateMap | Self::LateWorkDone => usize::MAX,
            Self::DeviceLoss | Self::DeviceLossInPoll => 2,
            _ => 16,
        }
    }
}

impl Script {
    pub fn from_seed(seed: u64, faults: &[Fault]) -> Self {
        Self::Seeded { seed, faults: faults.into() }
    }

    /// The amount of a choice, which is 0 for the plain way. `earlier` counts the run's events of this kind.
    ///
    /// Each seed first picks how often each kind happens, and often never. That reaches states which an even mixture
    /// would keep undoing.
    pub fn amount(&self, what: Choice, at: u32, earlier: usize) -> u32 {
        let (seed, faults) = match self {
            Self::Listed(events) => {
                return events
                    .iter()
                    .find(|event| (event.what, event.at) == (what, at))
                    .map_or(0, |event| event.amount);
            }
            Self::Seeded { seed, faults } => (*seed, faults),
        };
        if what.needs().is_some_and(|fault| !faults.contains(&fault)) || earlier >= what.max_events() {
            return 0;
        }
        let mut of_run = Rng::with_seed(Rng::with_seed(seed).u64(..) ^ what as u64);
        let mut here = Rng::with_seed(of_run.u64(..) ^ u64::from(at));
        let mut pick = |choices: &[u32]| choices[of_run.u32(..choices.len() as u32) as usize];
        let (one_in, max_amount) = match what {
            Choice::LateWork | Choice::LateMap | Choice::LateWorkDone => {
                (pick(&[0, 1, 2, 6, 20]), pick(&[1, 3, 3, 8, LONGEST_STALL]))
            }
            Choice::DeviceLoss => (pick(&[0, 0, 10, 100, 1000]), 1),
            Choice::OutOfMemory | Choice::DeviceLossInPoll => (pick(&[0, 0, 8, 60]), 1),
            Choice::SurfaceChanges => (pick(&[0, 3, 20]), FRAME_STATUSES.len() as u32),
            Choice::MapFails | Choice::WaitTimesOut | Choice::SurfaceRefuses => (pick(&[0, 3, 20]), 1),
            Choice::LeastAdapter => (2, 1),
            Choice::OtherFormat => (2, 3),
            Choice::OtherDevice => (2, 1 << 20),
        };
        if one_in > 0 && here.u32(..one_in) == 0 { here.u32(1..=max_amount) } else { 0 }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, amount, subject, .. } = self;
        match what {
            Choice::LateWork | Choice::LateMap => {
                write!(f, "{subject} finished {} late", counted(*amount as usize, "poll"))
            }
            Choice::LateWorkDone => write!(f, "{subject} came {} late", counted(*amount as usize, "poll")),
            Choice::MapFails => write!(f, "{subject} failed"),
            Choice::WaitTimesOut => write!(f, "the wait for {subject} timed out"),
            Choice::OutOfMemory => write!(f, "there was no memory for {subject}"),
            Choice::DeviceLoss | Choice::DeviceLossInPoll => write!(f, "the device was lost in {subject}"),
            Choice::SurfaceChanges => {
                write!(f, "frame {} of the surface was {:?}", self.at, FrameStatus::of(*amount))
            }
            Choice::SurfaceRefuses => write!(f, "the surface would not be configured"),
            Choice::LeastAdapter => write!(f, "the adapter had the least limits, and no feature"),
            Choice::OtherFormat => write!(f, "surfaces preferred another format"),
            Choice::OtherDevice => write!(f, "the device was TestGpu::conforming({amount})"),
        }
    }
}

impl FrameStatus {
    /// The status that an event's amount stands for.
    pub fn of(amount: u32) -> Self {
        FRAME_STATUSES[amount.saturating_sub(1) as usize % FRAME_STATUSES.len()]
    }
}
