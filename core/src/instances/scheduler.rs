//! Which instances are drawn, and sampling each of them once a frame.
//!
//! ```
//! use viewproof_core::scheduler::{Mode, Scheduler};
//!
//! let scheduler = Scheduler::new();
//! scheduler.set_mode("fox", Mode::HostRenderer);
//! scheduler.mark("fox");
//! scheduler.flip();
//! assert!(scheduler.should_render(&"fox"));
//! scheduler.flip();
//! assert!(!scheduler.should_render(&"fox"));
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use crate::fault::{Invalid, require};

/// What decides whether an instance is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// It is always drawn.
    #[default]
    Always,
    /// Its manual flag decides.
    Manual,
    /// It is drawn in the views where the host marks it.
    HostRenderer,
}

/// What the scheduler holds for one instance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Policy {
    /// What decides.
    pub mode: Mode,
    /// The manual flag.
    pub visible: bool,
    /// In world units, from the camera to the centre of the bounds.
    pub max_distance: Option<f64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { mode: Mode::Always, visible: true, max_distance: None }
    }
}

impl Policy {
    /// Whether an instance this far away is within the limit. The limit itself is within it.
    pub fn reaches(self, distance: f64) -> bool {
        self.max_distance.is_none_or(|limit| distance <= limit)
    }
}

#[derive(Debug)]
struct SchedulerState<K> {
    policies: BTreeMap<K, Policy>,
    pending: BTreeSet<K>,
    consumed: BTreeSet<K>,
}

/// Policies and marks for instances, told apart by a key of the caller's. Threads may share one.
#[derive(Debug)]
pub struct Scheduler<K>(Mutex<SchedulerState<K>>);

impl<K: Ord> Default for Scheduler<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Ord> Scheduler<K> {
    /// A scheduler in which every instance has the default policy.
    pub fn new() -> Self {
        Self(Mutex::new(SchedulerState {
            policies: BTreeMap::new(),
            pending: BTreeSet::new(),
            consumed: BTreeSet::new(),
        }))
    }

    fn state(&self) -> MutexGuard<'_, SchedulerState<K>> {
        // No call leaves the state half changed, so a panic elsewhere does it no harm.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The instance's policy.
    pub fn policy(&self, instance: &K) -> Policy {
        self.state().policies.get(instance).copied().unwrap_or_default()
    }

    /// Changes the mode, and keeps the flag and the distance.
    pub fn set_mode(&self, instance: K, mode: Mode) {
        self.state().policies.entry(instance).or_default().mode = mode;
    }

    /// Sets the manual flag, and selects [`Mode::Manual`].
    pub fn set_visible(&self, instance: K, visible: bool) {
        let mut state = self.state();
        let policy = state.policies.entry(instance).or_default();
        policy.mode = Mode::Manual;
        policy.visible = visible;
    }

    /// Sets the distance limit. Zero or less turns it off.
    pub fn set_max_distance(&self, instance: K, distance: f64) -> Result<(), Invalid> {
        require!(distance.is_finite(), "a distance limit must be finite, not {distance}");
        self.state().policies.entry(instance).or_default().max_distance =
            (distance > 0.0).then_some(distance);
        Ok(())
    }

    /// Marks the instance. The mark counts at once, and dies at the second flip.
    pub fn mark(&self, instance: K) {
        self.state().pending.insert(instance);
    }

    /// Drops the marks from before the last flip.
    pub fn flip(&self) {
        let mut state = self.state();
        state.consumed = std::mem::take(&mut state.pending);
    }

    /// Drops every mark, and keeps the policies.
    pub fn clear_marks(&self) {
        let mut state = self.state();
        state.pending.clear();
        state.consumed.clear();
    }

    /// Whether the mode allows the instance. Distance and the frustum are later gates.
    pub fn should_render(&self, instance: &K) -> bool {
        let state = self.state();
        state.policies.get(instance).is_none_or(|policy| match policy.mode {
            Mode::Always => true,
            Mode::Manual => policy.visible,
            Mode::HostRenderer => state.pending.contains(instance) || state.consumed.contains(instance),
        })
    }

    /// Drops the instance's policy and marks.
    pub fn forget(&self, instance: &K) {
        let mut state = self.state();
        state.policies.remove(instance);
        state.pending.remove(instance);
        state.consumed.remove(instance);
    }

    /// Drops everything.
    pub fn reset(&self) {
        let mut state = self.state();
        state.policies.clear();
        state.pending.clear();
        state.consumed.clear();
    }
}

/// Each instance's sample for one frame, shared by all views and passes.
///
/// ```
/// let mut cache = viewproof_core::scheduler::SampleCache::new();
/// assert_eq!(*cache.get_or_sample(1, "fox", || "running"), "running");
/// assert_eq!(*cache.get_or_sample(1, "fox", || "sampled twice"), "running");
/// assert_eq!(*cache.get_or_sample(2, "fox", || "resting"), "resting");
/// ```
#[derive(Debug)]
pub struct SampleCache<K, V> {
    token: u64,
    samples: IndexMap<K, V, FixedState>,
    taken: u64,
}

impl<K: Hash + Eq, V> Default for SampleCache<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Hash + Eq, V> SampleCache<K, V> {
    /// An empty cache.
    pub fn new() -> Self {
        Self { token: 0, samples: IndexMap::default(), taken: 0 }
    }

    /// The instance's sample under this frame token. Only a change of token empties the cache.
    pub fn get_or_sample(&mut self, token: u64, instance: K, sample: impl FnOnce() -> V) -> &mut V {
        if token != self.token {
            self.token = token;
            self.samples.clear();
        }
        self.samples.entry(instance).or_insert_with(|| {
            self.taken += 1;
            sample()
        })
    }

    /// How many samples have been taken, in all frames.
    pub(crate) fn samples_taken(&self) -> u64 {
        self.taken
    }
}
