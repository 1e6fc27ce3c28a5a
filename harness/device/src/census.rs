//! Counts the objects that a program holds on one device, for `get_internal_counters`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ObjectKind {
    Buffer,
    Texture,
    TextureView,
    BindGroup,
    BindGroupLayout,
    RenderPipeline,
    ComputePipeline,
    PipelineLayout,
    Sampler,
    CommandEncoder,
    ShaderModule,
    QuerySet,
}

const KINDS: usize = ObjectKind::QuerySet as usize + 1;

#[derive(Debug, Default)]
pub(crate) struct Census {
    objects: [AtomicU64; KINDS],
    bytes: [AtomicU64; KINDS],
}

/// One object, which counts until this is dropped.
#[derive(Debug)]
pub(crate) struct Counted {
    census: Arc<Census>,
    kind: ObjectKind,
    bytes: u64,
}

impl Census {
    /// Counts an object that has no memory of its own.
    pub fn add(self: &Arc<Self>, kind: ObjectKind) -> Counted {
        self.add_with_memory(kind, 0)
    }

    pub fn add_with_memory(self: &Arc<Self>, kind: ObjectKind, bytes: u64) -> Counted {
        self.objects[kind as usize].fetch_add(1, Relaxed);
        self.bytes[kind as usize].fetch_add(bytes, Relaxed);
        Counted { census: self.clone(), kind, bytes }
    }

    pub fn objects(&self, kind: ObjectKind) -> u64 {
        self.objects[kind as usize].load(Relaxed)
    }

    pub fn bytes(&self, kind: ObjectKind) -> u64 {
        self.bytes[kind as usize].load(Relaxed)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.census.objects[self.kind as usize].fetch_sub(1, Relaxed);
        self.census.bytes[self.kind as usize].fetch_sub(self.bytes, Relaxed);
    }
}
