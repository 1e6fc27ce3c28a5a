//! The owner of models: mounts, the instances that they show, and the poses of those.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::Equivalent;
use slotmap::SlotMap;

use super::EngineError;
use super::mount::{Mount, MountSource};
use super::shapes::{Shapes, SharedRig};
use crate::ids::{InstanceId, ViewId};
use crate::model::{Model, Paint};
use crate::mounts::{Appearance, Factory, GeometryAdapter, MountError, MountTable};
use crate::plan::scene_builder::{DrawItem, Posed};
use crate::plan::{Lease, Recorder};
use crate::scheduler::{SampleCache, Scheduler};
use crate::viewports::Read;
use crate::{Bounds, Fault};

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

struct Instance {
    model: Model,
    clip: Option<usize>,
    /// Holds the model throughout its clip.
    reach: Option<Bounds>,
    blocks: bool,
    mounts: usize,
}

/// A mount's pre-render metadata.
pub(super) struct Mounted {
    pub instance: InstanceId,
    pub shape: Rc<SharedRig>,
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

/// Puts a mount's meshes and textures on the backend.
struct MakeResident;

impl Factory for MakeResident {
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

#[derive(Default)]
pub(super) struct Models {
    mounts: MountTable<MountKey, MakeResident>,
    instances: SlotMap<InstanceId, Instance>,
    shapes: Shapes,
    samples: SampleCache<InstanceId, Rc<Posed>>,
    scheduler: Arc<Scheduler<InstanceId>>,
}

impl Models {
    pub fn scheduler(&self) -> &Arc<Scheduler<InstanceId>> {
        &self.scheduler
    }

    pub fn samples_taken(&self) -> u64 {
        self.samples.samples_taken()
    }

    pub fn mount(
        &mut self,
        key: MountKey,
        mount: Mount,
        recorder: &mut Recorder,
    ) -> Result<InstanceId, EngineError> {
        let Mount { source, clip, blocks, appearance } = mount;
        appearance.transform.validate()?;
        let model = match &source {
            MountSource::New(model) => model.clone(),
            MountSource::Existing(id) => {
                self.instances.get(*id).ok_or(EngineError::Stale("instance"))?.model.clone()
            }
        };
        model.check_clip(clip)?;
        let instance = match source {
            MountSource::New(model) => {
                self.instances.insert(Instance { model, clip: None, reach: None, blocks, mounts: 0 })
            }
            MountSource::Existing(id) => id,
        };
        let replaced = self.instance(&key);
        self.instances[instance].mounts += 1;
        let adapter = Flatten { shapes: &self.shapes, instance };
        if let Err(error) =
            self.mounts.add(key.clone(), (&model, &adapter), MakeResident, appearance, recorder)
        {
            self.drop_mount_of(instance);
            return Err(error.into());
        }
        if let Some(old) = replaced {
            self.drop_mount_of(old);
        }
        self.play(&key, clip.or(self.instances[instance].clip))?;
        Ok(instance)
    }

    pub fn unmount(&mut self, key: &MountKey, recorder: &mut Recorder) -> Result<(), EngineError> {
        self.drop_mount_of(self.instance(key).ok_or(MountError::Unknown)?);
        Ok(self.mounts.remove(key, recorder)?)
    }

    /// Unmounts all that only this view sees.
    pub fn unmount_those_of(&mut self, view: ViewId, recorder: &mut Recorder) {
        let own: Vec<_> =
            self.mounts.iter().map(|(key, _)| key).filter(|key| key.0 == Some(view)).cloned().collect();
        for key in &own {
            self.unmount(key, recorder).expect("it is mounted, and recording never fails");
        }
    }

    pub fn instance(&self, key: &(impl Hash + Equivalent<MountKey>)) -> Option<InstanceId> {
        self.mounts.get(key).map(|context| context.geometry().instance)
    }

    pub fn appearance(&self, name: &str) -> Option<Appearance> {
        self.mounts.get(&SharedName(name)).map(|context| *context.appearance())
    }

    pub fn set_appearance(
        &mut self,
        key: &(impl Hash + Equivalent<MountKey>),
        appearance: Appearance,
    ) -> Result<(), EngineError> {
        appearance.transform.validate()?;
        Ok(self.mounts.set_appearance(key, appearance)?)
    }

    pub fn play(&mut self, key: &MountKey, clip: Option<usize>) -> Result<(), EngineError> {
        let Mounted { instance, shape, .. } = self.mounts.get(key).ok_or(MountError::Unknown)?.geometry();
        shape.rig.model.check_clip(clip)?;
        let instance = &mut self.instances[*instance];
        instance.clip = clip;
        instance.reach = shape.rig.reach(clip);
        Ok(())
    }

    /// Each mount in order, with the bounds that hold it throughout its clip.
    pub fn iter(&self) -> impl Iterator<Item = (&MountKey, &Mounted, &Appearance, Option<Bounds>)> {
        self.mounts.iter().map(|(key, context)| {
            (key, context.geometry(), context.appearance(), self.instances[context.geometry().instance].reach)
        })
    }

    /// The views that a mount's materials ask for.
    pub fn shown_by(&self, key: &MountKey) -> &[Read<Arc<str>>] {
        self.mounts.get(key).map_or(&[], |context| &context.geometry().shows)
    }

    /// Readies a mount, poses it once for this frame, and adds its parts with their bounds in the world.
    pub fn place(
        &mut self,
        (key, world_from_model): (&MountKey, &glam::DAffine3),
        (frame, seconds): (u64, f64),
        parts: &mut Vec<(Bounds, DrawItem)>,
        recorder: &mut Recorder,
    ) -> Result<(), MountError> {
        let applied = self.mounts.apply(key, recorder)?;
        let Mounted { instance, shape, .. } = applied.geometry;
        let state = &self.instances[*instance];
        let posed = self.samples.get_or_sample(frame, *instance, || shape.pose(state.clip, seconds));
        for (index, (placed, &handles)) in posed.sample.parts.iter().zip(&applied.resources.parts).enumerate()
        {
            let item = DrawItem {
                model: key.1.clone(),
                identity: *instance,
                instance: 0,
                lighting: applied.appearance.lighting,
                blocks: state.blocks,
                rig: shape.rig.clone(),
                posed: posed.clone(),
                index,
                handles,
                world_from_object: *world_from_model * placed.matrix,
                shown: None,
            };
            parts.push((placed.bounds.transformed(&item.world_from_object), item));
        }
        Ok(())
    }

    /// Releases all that is on the backend. The mounts stay, and make it again when they are next drawn.
    pub fn evict_all(&mut self, recorder: &mut Recorder) {
        self.mounts.evict_all(recorder);
    }

    pub fn shut_down(&mut self, recorder: &mut Recorder) {
        self.mounts.shutdown(recorder);
        self.instances.clear();
        self.scheduler.reset();
    }

    fn drop_mount_of(&mut self, instance: InstanceId) {
        self.instances[instance].mounts -= 1;
        if self.instances[instance].mounts == 0 {
            self.instances.remove(instance);
            self.scheduler.forget(&instance);
        }
    }
}
