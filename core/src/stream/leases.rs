//! One loaded copy of a resource for all who use it.

use std::sync::{Arc, Weak};

/// Hands out leases on resources by key. A resource lives for as long as a view or a job holds a lease on it.
///
/// ```
/// use viewproof_core::stream::Shared;
///
/// let mut atlases = Shared::default();
/// let view = atlases.lease(("base", 4), || vec![0u8; 1024]);
/// let job = atlases.lease(("base", 4), || unreachable!("it is loaded"));
/// drop(view);
/// assert_eq!((job.len(), atlases.loaded()), (1024, 1));
/// drop(job);
/// assert_eq!(atlases.loaded(), 0);
/// ```
#[derive(Debug)]
pub struct Shared<K, V>(Vec<(K, Weak<V>)>);

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V> Shared<K, V> {
    /// The resource under `key`, which is loaded only if nobody holds it.
    pub fn lease(&mut self, key: K, load: impl FnOnce() -> V) -> Arc<V> {
        self.0.retain(|(_, resource)| resource.strong_count() > 0);
        self.0
            .iter()
            .filter(|(held, _)| *held == key)
            .find_map(|(_, resource)| resource.upgrade())
            .unwrap_or_else(|| {
                let resource = Arc::new(load());
                self.0.push((key, Arc::downgrade(&resource)));
                resource
            })
    }

    /// How many resources are held.
    pub fn loaded(&self) -> usize {
        self.0.iter().filter(|(_, resource)| resource.strong_count() > 0).count()
    }
}
