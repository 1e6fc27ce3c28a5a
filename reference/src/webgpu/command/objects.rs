//! The objects that commands name, other than buffers, textures and shaders.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use wgpu_types::{
    BindGroupLayoutEntry, ColorTargetState, DepthStencilState, MultisampleState, PrimitiveState,
    VertexAttribute,
};

use crate::precision::freedoms::Freedoms;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::Buffer;
use crate::webgpu::shader::{Resource, Shader};

/// Captures store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PipelineLayout {
    pub groups: Vec<Option<Arc<[BindGroupLayoutEntry]>>>,
    pub immediate_size: u32,
}

#[derive(Clone, Debug)]
pub struct ComputePipeline {
    pub label: String,
    pub layout: Option<Arc<PipelineLayout>>,
    pub shader: Arc<Shader>,
    /// The reference zeroes it either way, but if not, a read before a write is a finding.
    pub zero_initialize_workgroup_memory: bool,
}

#[derive(Clone, Debug)]
pub struct RenderPipeline {
    /// No two pipelines have the same.
    pub number: u32,
    pub label: String,
    pub layout: Option<Arc<PipelineLayout>>,
    pub vertex: Arc<Shader>,
    pub buffers: Vec<Option<VertexLayout>>,
    pub primitive: PrimitiveState,
    pub depth_stencil: Option<DepthStencilState>,
    pub multisample: MultisampleState,
    pub fragment: Option<Arc<Shader>>,
    pub targets: Vec<Option<ColorTargetState>>,
}

impl RenderPipeline {
    /// A list of triangles from no buffer, with no test and no target.
    pub fn new(vertex: Arc<Shader>, fragment: Option<Arc<Shader>>) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        Self {
            number: MADE.fetch_add(1, Relaxed),
            label: String::new(),
            layout: None,
            vertex,
            buffers: Vec::new(),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            fragment,
            targets: Vec::new(),
        }
    }

    /// As another conforming device compiles it.
    pub(crate) fn on(self: &Arc<Self>, freedoms: Freedoms) -> Result<Arc<Self>, ExecutionError> {
        if freedoms == Freedoms::default() {
            return Ok(self.clone());
        }
        let fragment = self.fragment.as_ref().map(|shader| shader.on(freedoms)).transpose()?;
        Ok(Arc::new(Self { vertex: self.vertex.on(freedoms)?, fragment, ..(**self).clone() }))
    }
}

/// Captures store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
pub struct QuerySet(Buffer);

impl QuerySet {
    const RESULT_BYTES: usize = 8;

    pub fn new(count: u32) -> Self {
        Self(Buffer::holding(&vec![0; Self::RESULT_BYTES * count as usize]))
    }

    pub fn count(&self) -> u32 {
        (self.0.size() / Self::RESULT_BYTES) as u32
    }

    pub fn results(&self, queries: &Range<u32>) -> Vec<u8> {
        let mut results = vec![0; Self::RESULT_BYTES * queries.len()];
        self.0.read(Self::RESULT_BYTES * queries.start as usize, &mut results);
        results
    }

    pub fn set(&self, query: u32, result: u64) {
        self.0.write(Self::RESULT_BYTES * query as usize, &result.to_le_bytes());
    }
}
