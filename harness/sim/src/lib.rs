//! Runs the whole product from one seed, on virtual time, and checks it down to the pixels.
//!
//! A seed gives a list of steps: changes, faults and frames. They drive the real engine and world server, on a
//! simulated device, network and workers, beside a plain model of what should happen. A run that breaks a rule is
//! shrunk to a short [`Trace`]. The [`kit`] does the same for one part of your own.
//!
//! ```
//! use viewproof_sim::{Campaign, Canary};
//!
//! assert!(Campaign::new(0, 3).run(|_| {}).failures.is_empty());
//!
//! let planted = Campaign::new(0, 100).with_canary(Canary::named("unmount-leaks-its-mesh").unwrap());
//! let failure = &planted.run(|_| {}).failures[0];
//! assert_eq!(failure.broken.rule, "nothing-leaks");
//! assert!(failure.trace.replay().is_err());
//! ```

mod broken;
mod campaign;
mod canaries;
mod checkers;
mod device;
pub mod kit;
mod log;
mod marks;
mod network;
mod product;
mod rules;
mod script;
mod shrink;
mod trace;

pub use self::broken::{Broken, Failure};
pub use self::campaign::{Campaign, Summary};
pub use self::canaries::Canary;
pub use self::trace::{Trace, TraceError};
