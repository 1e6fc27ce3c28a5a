//! One file for each kind of rule.

pub(crate) mod convergence;
pub(crate) mod deliveries;
mod from_scratch;
pub(crate) mod handles;
pub(crate) mod leaks;
pub(crate) mod pixels;
pub(crate) mod schedule;
pub(crate) mod screens;
pub(crate) mod tickets;
mod worlds;
