//! The objects that commands name, other than buffers, textures and shaders.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use wgpu_types::{
    BindGroupLayoutEntry, ColorTargetState, DepthStencilState, MultisampleState, PipelineStatisticsTypes,
    PrimitiveState, VertexAttribute,
};

use crate::precision::freedoms::Freedoms;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::Buffer;
use crate::webgpu::shader::{Resource, Shader};
use crate::webgpu::statistics::Statistics;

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
    pub multiview_mask: Option<NonZeroU32>,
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
            multiview_mask: None,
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
    /// Whether any of its views has a swizzle.
    pub(super) has_swizzle: bool,
}

impl BindGroup {
    pub fn new(entries: BTreeMap<u32, Arc<[Resource]>>, dynamic: Vec<u32>) -> Self {
        let mut resources = entries.values().flat_map(|elements| elements.iter());
        let has_swizzle =
            resources.any(|one| matches!(one, Resource::Texture(view) if view.shape.swizzle.is_some()));
        Self { entries, dynamic, has_swizzle }
    }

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
pub struct QuerySet {
    results: Buffer,
    count: u32,
    /// `None` for occlusion queries and timestamps, which have one value each.
    statistics: Option<PipelineStatisticsTypes>,
}

impl QuerySet {
    const VALUE_BYTES: usize = 8;

    pub fn new(count: u32, statistics: Option<PipelineStatisticsTypes>) -> Self {
        Self {
            results: Buffer::holding(&vec![0; Self::query_bytes(statistics) * count as usize]),
            count,
            statistics,
        }
    }

    fn query_bytes(statistics: Option<PipelineStatisticsTypes>) -> usize {
        Self::VALUE_BYTES * statistics.map_or(1, |types| types.bits().count_ones()) as usize
    }

    fn offset_of(&self, query: u32) -> usize {
        Self::query_bytes(self.statistics) * query as usize
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn results(&self, queries: &Range<u32>) -> Vec<u8> {
        let mut results = vec![0; Self::query_bytes(self.statistics) * queries.len()];
        self.results.read(self.offset_of(queries.start), &mut results);
        results
    }

    pub fn set(&self, query: u32, result: u64) {
        self.results.write(self.offset_of(query), &result.to_le_bytes());
    }

    pub(crate) fn set_statistics(&self, query: u32, statistics: Statistics) {
        let Some(types) = self.statistics else { return };
        let bytes = Vec::from_iter(statistics.values(types).flat_map(u64::to_le_bytes));
        self.results.write(self.offset_of(query), &bytes);
    }
}
