//! Who owns a model's resources, and when they are made and released.
//!
//! A [`GeometryAdapter`] converts a model. A [`Factory`] makes resources for it from the services that it is
//! handed. A [`Context`] caches those for one mount. The [`Registry`] owns the mounts and the services.
//!
//! ```
//! use viewproof_core::Fault;
//! use viewproof_core::mounts::{Appearance, Factory, GeometryAdapter, Registry};
//!
//! /// Its own factory. The services are a count of bytes in use.
//! struct Bytes;
//! impl GeometryAdapter<str> for Bytes {
//!     type Geometry = usize;
//!     fn convert(&self, source: &str) -> Result<usize, Fault> { Ok(source.len()) }
//! }
//! impl Factory for Bytes {
//!     type Geometry = usize;
//!     type Services = usize;
//!     type Resources = Vec<u8>;
//!     fn create(&self, size: &usize, used: &mut usize) -> Result<Vec<u8>, Fault> {
//!         *used += size;
//!         Ok(vec![0; *size])
//!     }
//!     fn release(&self, bytes: Vec<u8>, used: &mut usize) -> Result<(), Fault> {
//!         *used -= bytes.len();
//!         Ok(())
//!     }
//! }
//!
//! let mut registry = Registry::new(0);
//! registry.add("fox", "a mesh", &Bytes, Bytes, Appearance::default())?;
//! assert_eq!(*registry.services(), 0);
//! registry.apply(&"fox")?;
//! assert_eq!(*registry.services(), 6);
//! registry.remove(&"fox")?;
//! assert_eq!(*registry.services(), 0);
//! # Ok::<(), viewproof_core::mounts::MountError>(())
//! ```

use std::hash::Hash;

use foldhash::fast::FixedState;
use indexmap::{Equivalent, IndexMap};

use crate::model::Lighting;
use crate::{Fault, Transform};

/// Converts a model of the host's into what a factory takes, and picks its skin bindings.
pub trait GeometryAdapter<Source: ?Sized> {
    /// The converted model, with its pre-render metadata such as bounds.
    type Geometry;

    /// Converts without allocating anything on a device.
    fn convert(&self, source: &Source) -> Result<Self::Geometry, Fault>;
}

/// Makes and releases one mount's resources.
pub trait Factory {
    /// What the adapter made.
    type Geometry;
    /// What all mounts share, such as a device.
    type Services;
    /// What one mount owns.
    type Resources;

    /// On failure it must leave nothing allocated.
    fn create(
        &self,
        geometry: &Self::Geometry,
        services: &mut Self::Services,
    ) -> Result<Self::Resources, Fault>;

    /// Called once for each successful `create`.
    fn release(&self, resources: Self::Resources, services: &mut Self::Services) -> Result<(), Fault>;
}

/// Why a call on a mount failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MountError {
    /// Nothing is mounted under the key.
    #[error("nothing is mounted under that key")]
    Unknown,
    /// The context is closed, or the registry has shut down.
    #[error("the mount is closed")]
    Closed,
    /// The adapter failed, and nothing changed.
    #[error("the model could not be converted: {0}")]
    Convert(Fault),
    /// The factory failed. The next apply tries again.
    #[error("the model's resources could not be made: {0}")]
    Create(Fault),
    /// The old mount is gone all the same, and its release is not tried again.
    #[error("the model's resources could not be released: {0}")]
    Release(Fault),
}

/// What the host says about a mount.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Appearance {
    /// The hard switch, which is the first gate.
    pub enabled: bool,
    /// Where the model is.
    pub transform: Transform,
    /// How it is lit.
    pub lighting: Lighting,
}

impl Default for Appearance {
    fn default() -> Self {
        Self { enabled: true, transform: Transform::default(), lighting: Lighting::default() }
    }
}

/// One mount: its geometry, and its resources once it has been applied.
pub struct Context<F: Factory> {
    geometry: F::Geometry,
    factory: F,
    appearance: Appearance,
    resources: Option<F::Resources>,
    closed: bool,
}

/// A mount that is ready to draw.
#[non_exhaustive]
pub struct Applied<'a, F: Factory> {
    /// What the adapter made.
    pub geometry: &'a F::Geometry,
    /// What the host says about it.
    pub appearance: &'a Appearance,
    /// What the factory made, which animation may update in place.
    pub resources: &'a mut F::Resources,
}

impl<F: Factory> Context<F> {
    /// Allocates nothing.
    pub fn new(geometry: F::Geometry, factory: F, appearance: Appearance) -> Self {
        Self { geometry, factory, appearance, resources: None, closed: false }
    }

    /// The pre-render metadata. Reading it samples nothing and allocates nothing.
    pub fn geometry(&self) -> &F::Geometry {
        &self.geometry
    }

    /// What the host says about it.
    pub fn appearance(&self) -> &Appearance {
        &self.appearance
    }

    /// Makes the resources, unless an earlier call did.
    pub fn apply(&mut self, services: &mut F::Services) -> Result<Applied<'_, F>, MountError> {
        if self.closed {
            return Err(MountError::Closed);
        }
        let resources = match self.resources.take() {
            Some(resources) => resources,
            None => self.factory.create(&self.geometry, services).map_err(MountError::Create)?,
        };
        Ok(Applied {
            geometry: &self.geometry,
            appearance: &self.appearance,
            resources: self.resources.insert(resources),
        })
    }

    /// Releases the resources for good. A second call does nothing.
    pub fn close(&mut self, services: &mut F::Services) -> Result<(), MountError> {
        self.closed = true;
        self.evict(services)
    }

    fn evict(&mut self, services: &mut F::Services) -> Result<(), MountError> {
        self.resources
            .take()
            .map_or(Ok(()), |made| self.factory.release(made, services).map_err(MountError::Release))
    }
}

/// A [`Registry`] less its services, for an owner that shares those with others.
pub(crate) struct MountTable<K, F: Factory> {
    mounts: IndexMap<K, Context<F>, FixedState>,
    shut_down: bool,
}

impl<K, F: Factory> Default for MountTable<K, F> {
    fn default() -> Self {
        Self { mounts: IndexMap::default(), shut_down: false }
    }
}

impl<K: Hash + Eq, F: Factory> MountTable<K, F> {
    pub fn add<S: ?Sized>(
        &mut self,
        key: K,
        (source, adapter): (&S, &impl GeometryAdapter<S, Geometry = F::Geometry>),
        factory: F,
        appearance: Appearance,
        services: &mut F::Services,
    ) -> Result<(), MountError> {
        self.check_open()?;
        let context =
            Context::new(adapter.convert(source).map_err(MountError::Convert)?, factory, appearance);
        self.mounts.insert(key, context).map_or(Ok(()), |mut old| old.close(services))
    }

    pub fn remove(
        &mut self,
        key: &(impl Hash + Equivalent<K> + ?Sized),
        services: &mut F::Services,
    ) -> Result<(), MountError> {
        self.mounts.shift_remove(key).ok_or(MountError::Unknown)?.close(services)
    }

    pub fn apply(
        &mut self,
        key: &(impl Hash + Equivalent<K> + ?Sized),
        services: &mut F::Services,
    ) -> Result<Applied<'_, F>, MountError> {
        self.check_open()?;
        self.mounts.get_mut(key).ok_or(MountError::Unknown)?.apply(services)
    }

    pub fn set_appearance(
        &mut self,
        key: &(impl Hash + Equivalent<K> + ?Sized),
        appearance: Appearance,
    ) -> Result<(), MountError> {
        self.mounts.get_mut(key).ok_or(MountError::Unknown)?.appearance = appearance;
        Ok(())
    }

    pub fn get(&self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Option<&Context<F>> {
        self.mounts.get(key)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &Context<F>)> {
        self.mounts.iter()
    }

    pub fn evict_all(&mut self, services: &mut F::Services) -> Vec<MountError> {
        self.mounts.values_mut().filter_map(|context| context.evict(services).err()).collect()
    }

    pub fn shutdown(&mut self, services: &mut F::Services) -> Vec<MountError> {
        self.shut_down = true;
        self.mounts.drain(..).filter_map(|(_, mut context)| context.close(services).err()).collect()
    }

    fn check_open(&self) -> Result<(), MountError> {
        if self.shut_down { Err(MountError::Closed) } else { Ok(()) }
    }
}

/// Mounts by the caller's key, in the order in which the keys were first added.
pub struct Registry<K, F: Factory> {
    mounts: MountTable<K, F>,
    services: F::Services,
}

impl<K: Hash + Eq, F: Factory> Registry<K, F> {
    /// An empty registry that owns `services`.
    pub fn new(services: F::Services) -> Self {
        Self { mounts: MountTable::default(), services }
    }

    /// Mounts `source`. A mount under the same key is replaced in its place, and then closed.
    pub fn add<S: ?Sized>(
        &mut self,
        key: K,
        source: &S,
        adapter: &impl GeometryAdapter<S, Geometry = F::Geometry>,
        factory: F,
        appearance: Appearance,
    ) -> Result<(), MountError> {
        self.mounts.add(key, (source, adapter), factory, appearance, &mut self.services)
    }

    /// Unregisters the mount, and then releases it.
    pub fn remove(&mut self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Result<(), MountError> {
        self.mounts.remove(key, &mut self.services)
    }

    /// Readies the mount for drawing.
    pub fn apply(
        &mut self,
        key: &(impl Hash + Equivalent<K> + ?Sized),
    ) -> Result<Applied<'_, F>, MountError> {
        self.mounts.apply(key, &mut self.services)
    }

    /// Changes what the host says about a mount, and keeps its resources.
    pub fn set_appearance(
        &mut self,
        key: &(impl Hash + Equivalent<K> + ?Sized),
        appearance: Appearance,
    ) -> Result<(), MountError> {
        self.mounts.set_appearance(key, appearance)
    }

    /// The mount under the key.
    pub fn get(&self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Option<&Context<F>> {
        self.mounts.get(key)
    }

    /// Every mount, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &Context<F>)> {
        self.mounts.iter()
    }

    /// What the mounts share.
    pub fn services(&self) -> &F::Services {
        &self.services
    }

    /// What the mounts share.
    pub fn services_mut(&mut self) -> &mut F::Services {
        &mut self.services
    }

    /// Releases every mount's resources but keeps the mounts, as after a device loss. Returns every error.
    pub fn evict_all(&mut self) -> Vec<MountError> {
        self.mounts.evict_all(&mut self.services)
    }

    /// Tries every release and returns every error. Adding and applying then fail.
    pub fn shutdown(&mut self) -> Vec<MountError> {
        self.mounts.shutdown(&mut self.services)
    }
}
