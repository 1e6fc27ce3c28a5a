//! The objects that commands name, other than buffers, textures and shaders.

use std::collections::BTreeMap;
use std::sync::Arc;

use wgpu_types::{ColorTargetState, DepthStencilState, MultisampleState, PrimitiveState, VertexAttribute};

use crate::buffer::Buffer;
use crate::program::wgsl::{Resource, Shader};

#[derive(Debug)]
pub struct RenderPipeline {
    pub vertex: Arc<Shader>,
    pub buffers: Vec<Option<VertexLayout>>,
    pub primitive: PrimitiveState,
    pub depth_stencil: Option<DepthStencilState>,
    pub multisample: MultisampleState,
    pub fragment: Option<Arc<Shader>>,
    pub targets: Vec<Option<ColorTargetState>>,
}

#[derive(Debug)]
pub struct VertexLayout {
    pub stride: u64,
    pub is_per_instance: bool,
    pub attributes: Vec<VertexAttribute>,
}

#[derive(Debug)]
pub struct BindGroup {
    /// The elements of each binding.
    pub entries: BTreeMap<u32, Arc<[Resource]>>,
    /// The bindings that have a dynamic offset, in order.
    pub dynamic: Vec<u32>,
}

impl BindGroup {
    pub(super) fn resources(&self, binding: u32, offsets: &[u32]) -> Option<Arc<[Resource]>> {
        let resources = self.entries.get(&binding)?;
        let offset = self.dynamic.iter().zip(offsets).find(|(dynamic, _)| **dynamic == binding);
        Some(match (offset, &resources[..]) {
            (Some((_, &offset)), [Resource::Buffer(range)]) => {
                Arc::new([Resource::Buffer(range.moved(offset))])
            }
            _ => resources.clone(),
        })
    }
}

#[derive(Debug)]
pub struct QuerySet(pub(crate) Buffer);

impl QuerySet {
    pub(crate) const RESULT_BYTES: usize = 8;

    pub fn new(count: u32) -> Self {
        Self(Buffer::holding(&vec![0; Self::RESULT_BYTES * count as usize]))
    }

    pub(crate) fn set(&self, query: u32, result: u64) {
        self.0.write(Self::RESULT_BYTES * query as usize, &result.to_le_bytes());
    }
}
