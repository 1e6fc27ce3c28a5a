use proptest::prelude::*;
use viewproof_core::Fault;
use viewproof_core::mounts::{Appearance, Context, Factory, GeometryAdapter, MountError, Registry};

use crate::machine::{Model, check, rarely};

#[derive(Clone, Debug, Default, PartialEq)]
struct Device {
    failing: bool,
    /// Each call: whether it was a creation, and the geometry that it was for.
    calls: Vec<(bool, u8)>,
}

impl Device {
    fn call(&mut self, creates: bool, geometry: u8) -> Result<(), Fault> {
        self.calls.push((creates, geometry));
        if self.failing { Err(fault()) } else { Ok(()) }
    }
}

fn fault() -> Fault {
    Fault::new("injected")
}

struct Both;

impl GeometryAdapter<Option<u8>> for Both {
    type Geometry = u8;
    fn convert(&self, source: &Option<u8>) -> Result<u8, Fault> {
        source.ok_or_else(fault)
    }
}

impl Factory for Both {
    type Geometry = u8;
    type Services = Device;
    type Resources = u8;
    fn create(&self, geometry: &u8, device: &mut Device) -> Result<u8, Fault> {
        device.call(true, *geometry).map(|()| *geometry)
    }
    fn release(&self, resources: u8, device: &mut Device) -> Result<(), Fault> {
        device.call(false, resources)
    }
}

#[derive(Clone, Debug)]
enum Op {
    Add(u8, Option<u8>),
    Remove(u8),
    Apply(u8),
    Move(u8),
    EvictAll,
    Shutdown,
}

#[derive(Clone, Debug, Default)]
struct Plain {
    /// Key, geometry, and whether it has resources.
    mounts: Vec<(u8, u8, bool)>,
    shut_down: bool,
}

struct Real(Registry<u8, Both>);

impl Default for Real {
    fn default() -> Self {
        Self(Registry::new(Device::default()))
    }
}

impl Model for Plain {
    /// With whether the device fails during it.
    type Op = (Op, bool);
    type Seen = (Vec<MountError>, Device, Vec<(u8, u8)>);
    type Real = Real;

    fn ops() -> BoxedStrategy<Self::Op> {
        let op = prop_oneof![
            12 => (0..4u8, prop::option::weighted(0.85, any::<u8>())).prop_map(|(key, source)| Op::Add(key, source)),
            5 => (0..4u8).prop_map(Op::Remove),
            18 => (0..4u8).prop_map(Op::Apply),
            3 => (0..4u8).prop_map(Op::Move),
            2 => Just(Op::EvictAll),
            1 => Just(Op::Shutdown),
        ];
        (op, rarely()).boxed()
    }

    fn expect(&mut self, (op, failing): &Self::Op) -> Self::Seen {
        let mut device = Device { failing: *failing, calls: Vec::new() };
        let mut errors = Vec::new();
        let mut released = Vec::new();
        let find = |key: u8| self.mounts.iter().position(|mount| mount.0 == key);
        match *op {
            Op::Add(..) | Op::Apply(_) if self.shut_down => errors.push(MountError::Closed),
            Op::Add(_, None) => errors.push(MountError::Convert(fault())),
            Op::Add(key, Some(geometry)) => match find(key) {
                Some(index) => {
                    released.push(std::mem::replace(&mut self.mounts[index], (key, geometry, false)))
                }
                None => self.mounts.push((key, geometry, false)),
            },
            Op::Remove(key) | Op::Apply(key) | Op::Move(key) => match (find(key), op) {
                (None, _) => errors.push(MountError::Unknown),
                (Some(index), Op::Remove(_)) => released.push(self.mounts.remove(index)),
                (Some(index), Op::Apply(_)) if !self.mounts[index].2 => {
                    errors.extend(device.call(true, self.mounts[index].1).err().map(MountError::Create));
                    self.mounts[index].2 = !failing;
                }
                _ => {}
            },
            Op::EvictAll => {
                released = self.mounts.clone();
                for mount in &mut self.mounts {
                    mount.2 = false;
                }
            }
            Op::Shutdown => {
                released = std::mem::take(&mut self.mounts);
                self.shut_down = true;
            }
        }
        errors.extend(
            released
                .iter()
                .filter(|mount| mount.2)
                .filter_map(|mount| device.call(false, mount.1).err().map(MountError::Release)),
        );
        (errors, device, self.mounts.iter().map(|mount| (mount.0, mount.1)).collect())
    }

    fn observe(Real(registry): &mut Real, (op, failing): &Self::Op) -> Self::Seen {
        *registry.services_mut() = Device { failing: *failing, calls: Vec::new() };
        let errors = match *op {
            Op::Add(key, source) => {
                Vec::from_iter(registry.add(key, &source, &Both, Both, Appearance::default()).err())
            }
            Op::Remove(key) => Vec::from_iter(registry.remove(&key).err()),
            Op::Apply(key) => Vec::from_iter(registry.apply(&key).err()),
            Op::Move(key) => Vec::from_iter(registry.set_appearance(&key, Appearance::default()).err()),
            Op::EvictAll => registry.evict_all(),
            Op::Shutdown => registry.shutdown(),
        };
        let metadata = registry.iter().map(|(key, context)| (*key, *context.geometry())).collect();
        (errors, registry.services().clone(), metadata)
    }
}

#[test]
fn every_creation_and_release_matches_the_model() {
    check::<Plain>();
}

#[test]
fn a_context_closes_once_and_then_refuses_to_apply() {
    let mut context = Context::new(7, Both, Appearance::default());
    let mut device = Device::default();
    assert_eq!(context.apply(&mut device).map(|applied| *applied.resources), Ok(7));
    assert_eq!([context.close(&mut device), context.close(&mut device)], [Ok(()), Ok(())]);
    assert_eq!(context.apply(&mut device).err(), Some(MountError::Closed));
    assert_eq!(device.calls, [(true, 7), (false, 7)]);
}
