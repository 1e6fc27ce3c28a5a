//! Planted bugs, which show that the checkers can fail.
//!
//! Each wraps the device, the transport or one of the kit's traits. The product has no switch for any of them.

mod devices;
mod links;
mod parts;
mod plans;

use viewproof_core::backend::Backend;
use viewproof_world::{Link, Request};

use crate::kit::{Captures, Copier, Memory, OutputRouter, ReadbackQueue, Uploader, ViewportSorter};
use crate::script::Subject;

/// Changes or drops a request on its way into the server.
pub(crate) type Tamper = Box<dyn FnMut(Request) -> Option<Request>>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Plant {
    Device(fn(Box<dyn Backend>) -> Box<dyn Backend>),
    Link(fn(Box<dyn Link>) -> Box<dyn Link>),
    Server(fn() -> Tamper),
    Uploader(fn(Memory) -> Box<dyn Uploader>),
    Queue(fn(Copier) -> Box<dyn ReadbackQueue>),
    Router(fn(Captures) -> Box<dyn OutputRouter>),
    Sorter(fn() -> Box<dyn ViewportSorter>),
}

/// A planted bug.
#[derive(Debug)]
pub struct Canary {
    section: &'static str,
    name: &'static str,
    plant: Plant,
}

macro_rules! canaries {
    ($($section:literal { $($name:literal: $kind:ident($plant:path),)* })*) => {
        &[$($(Canary { section: $section, name: $name, plant: Plant::$kind($plant) },)*)*]
    };
}

impl Canary {
    /// Every one, in the order of the contracts.
    pub const ALL: &[Self] = canaries! {
        "scheduler" {
            "marks-shared-between-views": Device(plans::marks_shared),
            "distance-from-another-camera": Device(plans::distance_shared),
        }
        "mounts" {
            "unmount-leaks-its-mesh": Device(plans::meshes_leak),
            "shared-mesh-freed-with-one-mount": Device(plans::shared_mesh_freed),
        }
        "buffers" {
            "forgotten-mark-submitted": Uploader(parts::forgets_mark_submitted),
            "slot-skips-its-catch-up": Uploader(parts::skips_catch_up),
            "failed-write-is-forgotten": Uploader(parts::ignores_failed_writes),
            "failed-release-is-retried": Uploader(parts::retries_releases),
            "fence-signals-early": Device(devices::signals_early),
        }
        "output" {
            "target-freed-inside-its-callback": Router(parts::frees_in_callback),
            "failed-subscriber-stays-open": Router(parts::keeps_failed_subscribers),
            "readbacks-out-of-order": Queue(parts::delivers_out_of_order),
            "lost-readback-is-blank": Queue(parts::blanks_lost_frames),
            "views-share-a-capture": Device(plans::capture_shared),
            "old-pixels-with-a-new-number": Device(devices::repeats_pixels),
            "failed-readback-never-ends": Device(devices::swallows_failed_readbacks),
        }
        "views" {
            "every-view-sees-the-last-camera": Device(plans::camera_shared),
            "history-shared-between-views": Device(plans::history_shared),
            "closed-view-leaks-its-target": Device(plans::images_leak),
        }
        "extraction" {
            "pose-lags-a-frame": Device(plans::poses_lag),
            "velocity-is-never-updated": Device(plans::velocity_is_stale),
        }
        "viewports" {
            "reader-draws-before-its-producer": Device(plans::reader_is_early),
            "blits-drawn-in-reverse": Device(plans::blits_reversed),
            "right-eye-sees-the-left": Device(plans::right_eye_sees_the_left),
            "view-spills-in-a-shared-target": Device(plans::shared_view_spills),
            "siblings-draw-in-reverse": Sorter(parts::reverses_siblings),
            "only-the-last-reader-is-remembered": Sorter(parts::forgets_readers),
        }
        "layers" {
            "translucent-drawn-near-to-far": Device(plans::translucent_reversed),
            "meshes-not-restored-after-a-loss": Device(devices::forgets_meshes_after_a_loss),
        }
        "subscriptions" {
            "stale-epoch-accepted": Link(links::accepts_stale_epochs),
            "changed-chunk-is-not-resent": Link(links::drops_changes),
            "server-accepts-an-old-epoch": Server(links::accepts_old_requests),
            "close-keeps-its-tickets": Server(links::ignores_closes),
        }
    };

    /// The one of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|canary| canary.name == name)
    }

    /// Says what the bug is.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The section of the contracts that it breaks.
    pub fn section(&self) -> &'static str {
        self.section
    }

    pub(crate) fn plant(&self) -> Plant {
        self.plant
    }

    pub(crate) fn subject(&self) -> Subject {
        match self.plant {
            Plant::Device(_) | Plant::Link(_) | Plant::Server(_) => Subject::Product,
            Plant::Uploader(_) => Subject::Uploader,
            Plant::Queue(_) => Subject::ReadbackQueue,
            Plant::Router(_) => Subject::OutputRouter,
            Plant::Sorter(_) => Subject::ViewportSorter,
        }
    }
}
