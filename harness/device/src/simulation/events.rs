//! The choices that a device has, how a seed makes them, and how they read.

use std::fmt;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use viewproof_base::counted;

use crate::Platform;

/// The longest that anything is late, in polls and submits.
const LONGEST_STALL: u32 = 40;
/// Traces store a place in this list, so it grows only at its end.
const FRAME_STATUSES: [FrameStatus; 6] = [
    FrameStatus::Suboptimal,
    FrameStatus::Timeout,
    FrameStatus::Outdated,
    FrameStatus::LostUntilConfigured,
    FrameStatus::Occluded,
    FrameStatus::Lost,
];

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
    /// The same inside a poll, which then panics, as wgpu's does. So may any later poll of a lost device.
    DeviceLossInPoll,
    /// A frame is suboptimal, occluded or times out. Or its surface is outdated until it is configured again, or is lost,
    /// and another must be made.
    SurfaceChanges,
    /// Configuring a surface raises a validation error, as it does when the window is in use.
    SurfaceRefuses,
    /// The adapter has WebGPU's default limits, and no feature.
    LeastAdapter,
    /// Surfaces prefer another format, or lack the BGRA, the RGBA or the sRGB ones.
    OtherFormat,
    /// The device is another [conforming](crate::TestGpu::conforming) one, so results differ slightly. It may also
    /// reset its counter between two timestamps.
    OtherDevice,
    /// The adapter is that of a [`Platform`]. [`Simulation::on_platforms`](super::Simulation::on_platforms) picks which.
    OtherPlatform,
}

impl Fault {
    pub(super) const ALL: [Self; 11] = [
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
        Self::OtherPlatform,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameStatus {
    Suboptimal,
    Timeout,
    Outdated,
    /// A browser's canvas is lost in this way.
    LostUntilConfigured,
    Occluded,
    Lost,
}

/// How surfaces' formats differ from the adapter's usual ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FormatChange {
    /// The one at this place comes first.
    Prefers(usize),
    NoBgra,
    NoSrgb,
    NoRgba,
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
    OtherPlatform,
    PollAfterLoss,
    TimestampReset,
}

/// One departure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Event {
    pub what: Choice,
    /// Which of the run's choices of that kind it is, from 1.
    pub at: u32,
    /// How many polls late, or which status, format, device or platform. It is never 0.
    pub amount: u32,
    /// What it happened to, in words. A replay does not read it.
    #[serde(default)]
    pub subject: String,
}

/// What answers a run's choices.
#[derive(Clone)]
pub(crate) enum Script {
    Seeded { seed: u64, faults: Vec<Fault>, platforms: Vec<Platform> },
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
            Self::DeviceLossInPoll | Self::PollAfterLoss => Fault::DeviceLossInPoll,
            Self::SurfaceChanges => Fault::SurfaceChanges,
            Self::SurfaceRefuses => Fault::SurfaceRefuses,
            Self::LeastAdapter => Fault::LeastAdapter,
            Self::OtherFormat => Fault::OtherFormat,
            Self::OtherDevice | Self::TimestampReset => Fault::OtherDevice,
            Self::OtherPlatform => Fault::OtherPlatform,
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
    /// The amount of a choice, which is 0 for the plain way. `earlier` counts the run's events of this kind.
    ///
    /// Each seed first picks how often each kind happens, and often never. That reaches states which an even mixture
    /// would keep undoing.
    pub fn amount(&self, what: Choice, at: u32, earlier: usize) -> u32 {
        let (seed, faults, platforms) = match self {
            Self::Listed(events) => {
                return events
                    .iter()
                    .find(|event| (event.what, event.at) == (what, at))
                    .map_or(0, |event| event.amount);
            }
            Self::Seeded { seed, faults, platforms } => (*seed, faults, platforms),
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
            Choice::MapFails | Choice::WaitTimesOut | Choice::TimestampReset => (pick(&[0, 3, 20]), 1),
            Choice::SurfaceRefuses => (pick(&[0, 3, 20]), 2),
            Choice::PollAfterLoss => (pick(&[0, 1, 3]), 1),
            Choice::LeastAdapter => (2, 1),
            Choice::OtherFormat => (2, 6),
            Choice::OtherDevice => (2, 1 << 20),
            Choice::OtherPlatform => {
                // The plain adapter has as many seeds as each platform.
                let chosen = platforms.get(here.usize(..=platforms.len()));
                let place = Platform::ALL.iter().position(|platform| Some(platform) == chosen);
                return place.map_or(0, |place| place as u32 + 1);
            }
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
            Choice::PollAfterLoss => write!(f, "a poll of the lost device panicked"),
            Choice::SurfaceChanges => {
                write!(f, "frame {} of the surface was ", self.at)?;
                match FrameStatus::of(*amount) {
                    Some(FrameStatus::LostUntilConfigured) => write!(f, "Lost"),
                    Some(FrameStatus::Lost) => write!(f, "Lost, for good"),
                    Some(status) => write!(f, "{status:?}"),
                    None => write!(f, "as usual"),
                }
            }
            Choice::SurfaceRefuses => write!(f, "the surface would not be configured"),
            Choice::LeastAdapter => write!(f, "the adapter had the least limits, and no feature"),
            Choice::OtherFormat => f.write_str(match FormatChange::of(*amount as usize) {
                FormatChange::Prefers(_) => "surfaces preferred another format",
                FormatChange::NoBgra => "surfaces had no BGRA format",
                FormatChange::NoSrgb => "surfaces had no sRGB format",
                FormatChange::NoRgba => "surfaces had no RGBA format",
            }),
            Choice::OtherDevice => write!(f, "the device was TestGpu::conforming({amount})"),
            Choice::TimestampReset => write!(f, "the timestamp counter was reset just before {subject}"),
            Choice::OtherPlatform => match platform_of(*amount) {
                Some(platform) => write!(f, "the device was TestGpu::on(Platform::{platform:?})"),
                None => write!(f, "the device was on no platform"),
            },
        }
    }
}

/// Returns the item that an event's amount stands for, counting from 1.
fn item_of<T: Copy>(items: &[T], amount: u32) -> Option<T> {
    Some(items[amount.checked_sub(1)? as usize % items.len()])
}

pub(super) fn platform_of(amount: u32) -> Option<Platform> {
    item_of(Platform::ALL, amount)
}

impl FrameStatus {
    pub fn of(amount: u32) -> Option<Self> {
        item_of(&FRAME_STATUSES, amount)
    }
}

impl FormatChange {
    /// Returns the change that an event's amount stands for. 0 changes nothing.
    pub fn of(amount: usize) -> Self {
        match amount {
            4 => Self::NoBgra,
            5 => Self::NoSrgb,
            6 => Self::NoRgba,
            place => Self::Prefers(place),
        }
    }
}
