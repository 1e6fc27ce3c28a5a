//! A witness's own copies of buffers and textures.
//!
//! A resource has a replica only once that witness has run something that writes it. Until then the witness reads the
//! reference's. A replica lies inside its resource, and so is freed with it.

use std::ops::Range;
use std::sync::{Arc, MutexGuard};

use viewproof_base::lock;

use super::devices::Witness;
use super::parting::Parting;
use crate::webgpu::command::{Command, Memory, Output};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::finding::Finding;
use crate::webgpu::resource::{Buffer, Texture};

/// A [`Memory`] that is kept alive.
#[derive(Clone)]
pub(super) enum Owned {
    Buffer(Arc<Buffer>),
    Texture(Arc<Texture>),
}

/// A box in a resource, as in [`Output::key`]. In a buffer, its first range is one of bytes.
pub(super) type Region = [Range<usize>; 5];

pub(super) struct Replica {
    pub witness: Witness,
    pub memory: Owned,
    /// Where it differs from the reference's memory for a known cause.
    pub partings: Vec<(Region, Arc<Parting>)>,
}

/// What the check of portability keeps beside one buffer or texture.
#[derive(Default)]
pub(crate) struct Witnessed {
    pub(super) replicas: Vec<Replica>,
    /// The findings of the passes that its contents came from, including those that are allowed.
    pub(in super::super) upstream: Vec<Arc<Finding>>,
}

impl std::fmt::Debug for Witnessed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.replicas.iter().map(|replica| replica.witness)).finish()
    }
}

impl Witnessed {
    pub(super) fn replica(&mut self, witness: Witness) -> Option<&mut Replica> {
        self.replicas.iter_mut().find(|replica| replica.witness == witness)
    }

    /// Has a witness go on from the reference's contents.
    pub(super) fn forget_replica(&mut self, witness: Witness) {
        self.replicas.retain(|replica| replica.witness != witness);
    }

    /// For a write that no witness has seen.
    pub(in super::super) fn forget_replicas(&mut self) {
        self.replicas.clear();
    }
}

impl<'a> Memory<'a> {
    pub(in super::super) fn witnessed(self) -> MutexGuard<'a, Witnessed> {
        match self {
            Self::Buffer(buffer) => lock(&buffer.witnessed),
            Self::Texture(texture) => lock(&texture.witnessed),
        }
    }

    /// Gives it a replica for this witness, if it has none.
    pub(super) fn replicate(self, witness: Witness) -> Result<(), ExecutionError> {
        let mut witnessed = self.witnessed();
        if witnessed.replica(witness).is_none() {
            witnessed.replicas.push(Replica { witness, memory: Owned::copy_of(self)?, partings: Vec::new() });
        }
        Ok(())
    }
}

impl Owned {
    pub fn of(memory: Memory<'_>) -> Self {
        match memory {
            Memory::Buffer(buffer) => Self::Buffer(buffer.clone()),
            Memory::Texture(texture) => Self::Texture(texture.clone()),
        }
    }

    /// Pages of zeros are left alone, so that they still cost nothing.
    pub fn copy_of(memory: Memory<'_>) -> Result<Self, ExecutionError> {
        let copy = match memory {
            Memory::Buffer(buffer) => Self::Buffer(Buffer::new(buffer.size() as u64)?.into()),
            Memory::Texture(texture) => Self::Texture(Texture::new(texture.shape.clone())?.into()),
        };
        for (from, to) in memory.parts().iter().zip(copy.get().parts()) {
            if (0..from.page_count()).all(|page| from.is_page_blank(page)) {
                continue;
            }
            for (from, to) in from.pieces().iter().zip(to.pieces()) {
                to.restore(&from.save()?);
            }
        }
        Ok(copy)
    }

    pub fn get(&self) -> Memory<'_> {
        match self {
            Self::Buffer(buffer) => Memory::Buffer(buffer),
            Self::Texture(texture) => Memory::Texture(texture),
        }
    }
}

pub(super) fn overlap(a: &Region, b: &Region) -> bool {
    a.iter().zip(b).all(|(a, b)| a.start < b.end && b.start < a.end)
}

pub(super) fn region_of_bytes(bytes: Range<usize>) -> Region {
    [bytes, 0..1, 0..1, 0..1, 0..1]
}

impl Replica {
    pub fn partings_in<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = &'a (Region, Arc<Parting>)> {
        self.partings.iter().filter(|(own, _)| overlap(own, region))
    }

    /// Forgets the partings in a region that has been written. One in a texture stays unless it lies wholly inside.
    pub fn cut(&mut self, region: &Region) {
        for (own, parting) in std::mem::take(&mut self.partings) {
            let is_inside =
                own.iter().zip(region).all(|(own, cut)| cut.start <= own.start && own.end <= cut.end);
            match self.memory {
                Owned::Buffer(_) if overlap(&own, region) => {
                    for rest in [own[0].start..region[0].start, region[0].end..own[0].end] {
                        if !rest.is_empty() {
                            self.partings.push((region_of_bytes(rest), parting.clone()));
                        }
                    }
                }
                _ if is_inside => {}
                _ => self.partings.push((own, parting)),
            }
        }
    }
}

impl Buffer {
    /// Gives each witness what the program has written here, by the queue or through a map.
    pub fn write_replicas(&self, offset: usize, bytes: &[u8]) {
        for replica in &mut lock(&self.witnessed).replicas {
            if let Owned::Buffer(own) = &replica.memory {
                own.write(offset, bytes);
            }
            replica.cut(&region_of_bytes(offset..offset + bytes.len()));
        }
    }
}

/// Returns all that a command may write, including resolved queries. A pass's buffers are given whole.
pub(in super::super) fn written_by(command: &Command) -> Vec<Output> {
    match command {
        Command::ResolveQueries { from, queries, to } => {
            let mut range = to.clone();
            range.bytes.end = range.bytes.start + from.results(queries).len();
            vec![Output::Words(range)]
        }
        Command::Pass { .. } => {
            let mut outputs = Vec::<Output>::new();
            for output in command.outputs() {
                let output = if let Output::Words(_) = output { output.whole() } else { output };
                if !outputs.iter().any(|earlier| earlier.is(&output)) {
                    outputs.push(output);
                }
            }
            outputs
        }
        _ => command.outputs(),
    }
}
