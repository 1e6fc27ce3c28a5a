//! What both simulators need to search for a failure: a share of the seeds, a shrinker, and a reader of saved traces.

mod shard;
mod shrink;
mod trace;

pub use self::shard::{BadShard, Shard};
pub use self::shrink::{Shrink, shrink};
pub use self::trace::{BadTrace, MAX_TRACE_BYTES, TraceText};
