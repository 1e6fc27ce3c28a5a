//! A model's or a canvas's share in the resident meshes and textures.

use std::sync::Arc;

use super::residency::Resident;
use super::{Creation, Handle, MeshId, Recorder, TextureId};
use crate::model::rig::{Part, Rig};
use crate::model::{Paint, Texture, Topology};

#[derive(Clone, Copy, Debug)]
pub(crate) struct PartHandles {
    pub mesh: Option<MeshId>,
    pub texture: Option<TextureId>,
    pub emissive_texture: Option<TextureId>,
}

#[derive(Debug, Default)]
pub(crate) struct Lease {
    pub parts: Vec<PartHandles>,
    held: Vec<(usize, Handle)>,
}

impl Lease {
    pub fn take(rig: &Rig, recorder: &mut Recorder) -> Self {
        let mut lease = Self::default();
        lease.parts = rig.parts.iter().map(|part| lease.hold_part(part, recorder)).collect();
        lease
    }

    pub fn hold_texture(&mut self, texture: &Arc<Texture>, recorder: &mut Recorder) -> TextureId {
        self.hold(recorder, texture, TextureId, Creation::Texture)
    }

    pub fn give_back(self, recorder: &mut Recorder) {
        for (address, handle) in self.held {
            let resident = recorder.residency.residents.get_mut(&address).expect("a lease keeps it resident");
            resident.users -= 1;
            if resident.users == 0 {
                recorder.residency.unused.push((address, handle));
            }
        }
    }

    fn hold_part(&mut self, part: &Part, recorder: &mut Recorder) -> PartHandles {
        // Lines and points become new triangles for each view, so nothing of theirs is resident.
        let triangles = part.mesh.topology == Topology::Triangles;
        let mesh = triangles.then(|| self.hold(recorder, &part.mesh, MeshId, Creation::Mesh));
        let mut texture = |texture: &Arc<Texture>| self.hold_texture(texture, recorder);
        PartHandles {
            mesh,
            texture: if let Some(Paint::Texture(paint)) = &part.material.paint {
                Some(texture(paint))
            } else {
                None
            },
            emissive_texture: part.material.emissive_texture.as_ref().map(texture),
        }
    }

    fn hold<T, Id: Copy + Into<Handle>>(
        &mut self,
        recorder: &mut Recorder,
        shared: &Arc<T>,
        id: fn(u64) -> Id,
        creation: fn(Id, Arc<T>) -> Creation,
    ) -> Id {
        let address = Arc::as_ptr(shared).addr();
        if !recorder.residency.residents.contains_key(&address) {
            let number = recorder.next_handle();
            let creation = creation(id(number), shared.clone());
            recorder.open.creations.push(creation.clone());
            recorder.residency.residents.insert(address, Resident { number, users: 0, _creation: creation });
        }
        let resident = recorder.residency.residents.get_mut(&address).expect("it was just made");
        resident.users += 1;
        self.held.push((address, id(resident.number).into()));
        id(resident.number)
    }
}
