//! When a model is resident, and when it is animated and drawn.

pub mod mounts;
pub mod scheduler;
