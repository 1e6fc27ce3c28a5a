//! The one budget that the windows of all devices in a process share.
//!
//! Past it, the window that holds most drops its oldest work. So a heavy test does not shorten a light one's window.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use viewproof_base::lock;

use super::Window;

const DEFAULT_BYTES: u64 = 256 << 20;

static BUDGET_BYTES: AtomicU64 = AtomicU64::new(DEFAULT_BYTES);
/// The sum over all windows.
static HELD_BYTES: AtomicU64 = AtomicU64::new(0);
static WINDOWS: Mutex<Vec<Weak<SharedWindow>>> = Mutex::new(Vec::new());

pub(super) fn budget() -> u64 {
    BUDGET_BYTES.load(Relaxed)
}

pub(crate) fn set_budget(bytes: u64) {
    BUDGET_BYTES.store(bytes, Relaxed);
    enforce_budget();
}

/// The caller must have no window locked, since this locks others.
fn enforce_budget() {
    if HELD_BYTES.load(Relaxed) <= budget() {
        return;
    }
    let windows = Vec::from_iter(lock(&WINDOWS).iter().filter_map(Weak::upgrade));
    // The sum is taken afresh, since `HELD_BYTES` also counts a window that is being dropped.
    while windows.iter().map(|window| window.bytes()).sum::<u64>() > budget() {
        if let Some(largest) = windows.iter().max_by_key(|window| window.bytes()) {
            largest.change_and_count(Window::shrink);
        }
    }
}

/// A [`Window`] that counts against the budget.
#[derive(Debug, Default)]
pub(crate) struct SharedWindow {
    window: Mutex<Window>,
    /// What it holds, for threads that do not have it locked.
    bytes: AtomicU64,
}

impl SharedWindow {
    pub fn new() -> Arc<Self> {
        let window = Arc::default();
        let mut windows = lock(&WINDOWS);
        windows.retain(|other| other.strong_count() > 0);
        windows.push(Arc::downgrade(&window));
        window
    }

    fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// For all that leaves its size as it is.
    pub fn lock(&self) -> MutexGuard<'_, Window> {
        lock(&self.window)
    }

    /// Changes the window, and then brings all windows back within the budget.
    pub fn change<T>(&self, change: impl FnOnce(&mut Window) -> T) -> T {
        let result = self.change_and_count(change);
        enforce_budget();
        result
    }

    fn change_and_count<T>(&self, change: impl FnOnce(&mut Window) -> T) -> T {
        let mut window = self.lock();
        let result = change(&mut window);
        let bytes = window.bytes();
        HELD_BYTES.fetch_add(bytes.wrapping_sub(self.bytes.swap(bytes, Relaxed)), Relaxed);
        result
    }
}

impl Drop for SharedWindow {
    fn drop(&mut self) {
        HELD_BYTES.fetch_sub(self.bytes(), Relaxed);
    }
}

/// Says that the program still has a buffer or a texture. Once this is dropped, a window that keeps the resource pays
/// for it.
#[derive(Debug)]
pub(crate) struct Ownership {
    window: Weak<SharedWindow>,
    /// It keeps the resource's address from being used again.
    resource: Weak<dyn Any + Send + Sync>,
}

impl Ownership {
    pub fn new(window: &Arc<SharedWindow>, resource: Weak<dyn Any + Send + Sync>) -> Self {
        window.lock().add_owned(resource.as_ptr().addr());
        Self { window: Arc::downgrade(window), resource }
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        if let Some(window) = self.window.upgrade() {
            window.change(|window| window.release(self.resource.as_ptr().addr()));
        }
    }
}
