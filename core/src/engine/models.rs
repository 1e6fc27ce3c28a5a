//! Models as mounts of instances.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::Equivalent;

use super::shapes::{Shape, Shapes};
use super::{Engine, EngineError, ViewId};
use crate::model::{Model, Paint};
use crate::mounts::{Appearance, Factory, GeometryAdapter, MountError};
use crate::plan::Recorder;
use crate::plan::residency::Lease;
use crate::viewports::Read;
use crate::{Bounds, Fault, Transform};

slotmap::new_key_type! {
    /// Names a model with its animation state. Several mounts may show one instance.
    pub struct InstanceId;
}

/// The view that alone sees a mount, if one does, and its name.
pub(super) type MountKey = (Option<ViewId>, Arc<str>);

pub(super) fn shared(name: &str) -> MountKey {
    (None, name.into())
}

/// Finds the key that [`shared`] makes, without allocating it.
pub(super) struct SharedName<'a>(pub &'a str);

impl Hash for SharedName<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (None::<ViewId>, self.0).hash(state);
    }
}

impl Equivalent<MountKey> for SharedName<'_> {
    fn equivalent(&self, (owner, name): &MountKey) -> bool {
        owner.is_none() && **name == *self.0
    }
}

pub(super) struct Instance {
    model: Model,
    pub clip: Option<usize>,
    /// Holds the model throughout its clip.
    pub reach: Option<Bounds>,
    pub blocks: bool,
    mounts: usize,
}

#[derive(Clone, Debug)]
enum Subject {
    New(Model),
    Existing(InstanceId),
}

/// What to mount, and how it first appears.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mount {
    subject: Subject,
    clip: Option<usize>,
    blocks: bool,
    appearance: Appearance,
}

impl Mount {
    /// A new instance of the model, at rest at the origin.
    pub fn new(model: Model) -> Self {
        Self { subject: Subject::New(model), clip: None, blocks: false, appearance: Appearance::default() }
    }

    /// One more mount of an instance, which shares its policy, its marks and its sample.
    pub fn of(instance: InstanceId) -> Self {
        Self {
            subject: Subject::Existing(instance),
            clip: None,
            blocks: false,
            appearance: Appearance::default(),
        }
    }

    /// Loops one of the model's clips, on the host's clock.
    pub fn playing(self, clip: usize) -> Self {
        Self { clip: Some(clip), ..self }
    }

    /// Says that a new instance is made of unit blocks on the world's grid, so that a pick names the block.
    pub fn of_blocks(self) -> Self {
        Self { blocks: true, ..self }
    }

    /// Places it.
    pub fn at(self, transform: impl Into<Transform>) -> Self {
        self.appearance(Appearance { transform: transform.into(), ..Appearance::default() })
    }

    /// Sets its place, its light and its hard switch.
    pub fn appearance(self, appearance: Appearance) -> Self {
        Self { appearance, ..self }
    }
}

/// A mount's pre-render metadata.
pub(super) struct Mounted {
    pub instance: InstanceId,
    pub shape: Rc<Shape>,
    /// The views that its materials show.
    pub shows: Vec<Read<Arc<str>>>,
}

struct Flatten<'a> {
    shapes: &'a Shapes,
    instance: InstanceId,
}

impl GeometryAdapter<Model> for Flatten<'_> {
    type Geometry = Mounted;

    fn convert(&self, model: &Model) -> Result<Mounted, Fault> {
        let shape = self.shapes.of(model).map_err(Fault::new)?;
        let shows =
            shape.rig.parts.iter().filter_map(|part| shown_view(part.material.paint.as_ref()?)).collect();
        Ok(Mounted { instance: self.instance, shape, shows })
    }
}

pub(super) fn shown_view(paint: &Paint) -> Option<Read<Arc<str>>> {
    match paint {
        Paint::Texture(_) => None,
        Paint::View(name) => Some(Read::Current(name.clone())),
        Paint::PreviousView(name) => Some(Read::Previous(name.clone())),
    }
}

/// Makes a mount's meshes and textures resident.
pub(super) struct Resident;

impl Factory for Resident {
    type Geometry = Mounted;
    type Services = Recorder;
    type Resources = Lease;

    fn create(&self, mounted: &Mounted, recorder: &mut Recorder) -> Result<Lease, Fault> {
        Ok(Lease::take(&mounted.shape.rig, recorder))
    }

    fn release(&self, lease: Lease, recorder: &mut Recorder) -> Result<(), Fault> {
        lease.give_back(recorder);
        Ok(())
    }
}

impl Engine {
    /// Mounts a model under `key`, in place of any that is there. Nothing is uploaded until a view draws it.
    pub fn mount(&mut self, key: &str, mount: Mount) -> Result<InstanceId, EngineError> {
        self.mount_under(shared(key), mount)
    }

    pub(super) fn mount_under(&mut self, key: MountKey, mount: Mount) -> Result<InstanceId, EngineError> {
        let Mount { subject, clip, blocks, appearance } = mount;
        self.check_running()?;
        appearance.transform.validate()?;
        let model = match &subject {
            Subject::New(model) => model.clone(),
            Subject::Existing(id) => {
                self.instances.get(*id).ok_or(EngineError::Stale("instance"))?.model.clone()
            }
        };
        model.check_clip(clip)?;
        let instance = match subject {
            Subject::New(model) => {
                self.instances.insert(Instance { model, clip: None, reach: None, blocks, mounts: 0 })
            }
            Subject::Existing(id) => id,
        };
        let replaced = self.instance_under(&key);
        self.instances[instance].mounts += 1;
        if let Err(error) = self.mounts.add(
            key.clone(),
            &model,
            &Flatten { shapes: &self.shapes, instance },
            Resident,
            appearance,
        ) {
            self.drop_mount_of(instance);
            return Err(error.into());
        }
        replaced.into_iter().for_each(|old| self.drop_mount_of(old));
        self.play_under(&key, clip.or(self.instances[instance].clip))?;
        Ok(instance)
    }

    /// Removes a mount. An instance's last mount takes its policy and its marks with it.
    pub fn unmount(&mut self, key: &str) -> Result<(), EngineError> {
        self.unmount_key(&shared(key))
    }

    pub(super) fn unmount_key(&mut self, key: &MountKey) -> Result<(), EngineError> {
        self.drop_mount_of(self.instance_under(key).ok_or(MountError::Unknown)?);
        Ok(self.mounts.remove(key)?)
    }

    /// The instance that is mounted under `key`.
    pub fn instance(&self, key: &str) -> Option<InstanceId> {
        self.instance_under(&SharedName(key))
    }

    fn instance_under(&self, key: &(impl Hash + Equivalent<MountKey>)) -> Option<InstanceId> {
        self.mounts.get(key).map(|context| context.geometry().instance)
    }

    /// A mount's place, light and hard switch.
    pub fn appearance(&self, key: &str) -> Option<Appearance> {
        self.mounts.get(&SharedName(key)).map(|context| *context.appearance())
    }

    /// Moves, lights or switches a mount, without rebuilding it.
    pub fn set_appearance(&mut self, key: &str, appearance: Appearance) -> Result<(), EngineError> {
        appearance.transform.validate()?;
        Ok(self.mounts.set_appearance(&SharedName(key), appearance)?)
    }

    /// Loops another clip on the instance under `key`, or with `None` puts it at rest. No mount is rebuilt.
    pub fn play(&mut self, key: &str, clip: Option<usize>) -> Result<(), EngineError> {
        self.play_under(&shared(key), clip)
    }

    fn play_under(&mut self, key: &MountKey, clip: Option<usize>) -> Result<(), EngineError> {
        let Mounted { instance, shape, .. } = self.mounts.get(key).ok_or(MountError::Unknown)?.geometry();
        shape.rig.model.check_clip(clip)?;
        let instance = &mut self.instances[*instance];
        (instance.clip, instance.reach) = (clip, shape.rig.reach(clip));
        Ok(())
    }

    fn drop_mount_of(&mut self, instance: InstanceId) {
        self.instances[instance].mounts -= 1;
        if self.instances[instance].mounts == 0 {
            self.instances.remove(instance);
            self.scheduler.forget(&instance);
        }
    }
}
