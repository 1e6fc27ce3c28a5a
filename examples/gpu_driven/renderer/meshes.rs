//! All meshes, in one vertex buffer and one index buffer, so that any indirect draw can name any of them.

use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::gpu::Gpu;
use super::mirror::{MirroredBuffer, Upload};
use super::scene::{Mesh, MeshId, Vertex};
use super::{math, wgpu};

/// `Mesh` in `common.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct MeshRecord {
    index_count: u32,
    first_index: u32,
    base_vertex: i32,
    radius: f32,
}

pub struct Meshes {
    vertices: Arena<Vertex>,
    indices: Arena<u32>,
    pub table: MirroredBuffer<MeshRecord>,
}

impl Meshes {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            vertices: Arena::new(gpu, "vertices", wgpu::BufferUsages::VERTEX),
            indices: Arena::new(gpu, "indices", wgpu::BufferUsages::INDEX),
            table: MirroredBuffer::new(gpu, "meshes", wgpu::BufferUsages::STORAGE),
        }
    }

    /// A replacement may take the old mesh's ranges, since a queue's write comes after all submitted work.
    pub fn set(&mut self, id: MeshId, mesh: &Mesh) {
        assert!(
            mesh.indices.iter().all(|&index| (index as usize) < mesh.vertices.len()),
            "an index of {id:?} names no vertex"
        );
        let record = MeshRecord {
            index_count: mesh.indices.len() as u32,
            first_index: self.indices.store(id, &mesh.indices) as u32,
            base_vertex: self.vertices.store(id, &mesh.vertices) as i32,
            radius: mesh.vertices.iter().map(|vertex| math::length(vertex.position)).fold(0.0, f32::max),
        };
        self.table.write(id.0 as usize, &[record]);
    }

    pub fn remove(&mut self, id: MeshId) {
        self.vertices.free(id);
        self.indices.free(id);
        if id.0 < self.table.count() {
            self.table.write(id.0 as usize, &[MeshRecord::zeroed()]);
        }
        let last = self.table.elements().iter().rposition(|record| record.index_count > 0);
        self.table.resize(last.map_or(0, |index| index + 1), MeshRecord::zeroed());
    }

    /// The answer is the table's, since no bind group names the other two buffers.
    pub fn upload(&mut self, gpu: &Gpu) -> Upload {
        self.vertices.mirror.upload(gpu);
        self.indices.mirror.upload(gpu);
        self.table.upload(gpu)
    }

    pub fn bind(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_vertex_buffer(0, self.vertices.mirror.buffer().slice(..));
        pass.set_index_buffer(self.indices.mirror.buffer().slice(..), wgpu::IndexFormat::Uint32);
    }
}

/// A buffer in which each mesh has one range.
struct Arena<T> {
    mirror: MirroredBuffer<T>,
    ranges: BTreeMap<MeshId, Range<usize>>,
}

impl<T: Pod> Arena<T> {
    fn new(gpu: &Gpu, label: &'static str, usage: wgpu::BufferUsages) -> Self {
        Self { mirror: MirroredBuffer::new(gpu, label, usage), ranges: BTreeMap::new() }
    }

    /// Puts the values in the first gap that holds them, and returns their start.
    fn store(&mut self, id: MeshId, values: &[T]) -> usize {
        self.free(id);
        let mut taken: Vec<_> = self.ranges.values().collect();
        taken.sort_by_key(|range| range.start);
        let mut start = 0;
        for range in taken {
            if start + values.len() <= range.start {
                break;
            }
            start = start.max(range.end);
        }
        self.mirror.write(start, values);
        self.ranges.insert(id, start..start + values.len());
        start
    }

    fn free(&mut self, id: MeshId) {
        self.ranges.remove(&id);
        let end = self.ranges.values().map(|range| range.end).max();
        self.mirror.resize(end.unwrap_or(0), T::zeroed());
    }
}
