//! Spares a large buffer that is mapped at creation the twin's staging buffer, which would be a third copy of it.
//!
//! Its twin is made unmapped. Until `unmap`, a tiny buffer with the same label is mapped in its place, and is given each
//! call that wgpu refuses of a mapped buffer. So those errors are still wgpu's own.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use viewproof_base::lock;

use super::engine::command::{Command, Memory};
use super::wgpu;

const MIN_BUFFER_BYTES: u64 = 16 << 20;
/// It has room for a range with any misalignment.
const STAND_IN_BYTES: u64 = 16;

/// Says whether wgpu would give a new buffer a staging buffer.
pub(super) fn is_staged(descriptor: &wgpu::BufferDescriptor<'_>) -> bool {
    descriptor.mapped_at_creation && !descriptor.usage.contains(wgpu::BufferUsages::MAP_WRITE)
}

/// A size that wgpu cannot map is left to the twin to refuse.
pub(super) fn needs_stand_in(descriptor: &wgpu::BufferDescriptor<'_>) -> bool {
    is_staged(descriptor)
        && descriptor.size >= MIN_BUFFER_BYTES
        && descriptor.size.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT)
}

/// Returns a range of a stand-in whose start and length are as well or as badly aligned.
pub(super) fn aligned_like(range: &Range<u64>) -> Range<u64> {
    let start = range.start % wgpu::MAP_ALIGNMENT;
    let length = wgpu::COPY_BUFFER_ALIGNMENT + (range.end - range.start) % wgpu::COPY_BUFFER_ALIGNMENT;
    start..start + length
}

/// One device's, by the addresses of the reference's buffers.
#[derive(Default)]
pub(super) struct StandIns(Mutex<HashMap<usize, wgpu::Buffer>>);

impl StandIns {
    pub fn add(&self, address: usize, device: &wgpu::Device, descriptor: &wgpu::BufferDescriptor<'_>) {
        let usage = descriptor.usage | wgpu::BufferUsages::COPY_DST;
        let stand_in = device.create_buffer(&wgpu::BufferDescriptor {
            size: STAND_IN_BYTES,
            usage,
            ..descriptor.clone()
        });
        lock(&self.0).insert(address, stand_in);
    }

    pub fn get(&self, address: usize) -> Option<wgpu::Buffer> {
        lock(&self.0).get(&address).cloned()
    }

    pub fn remove(&self, address: usize) {
        lock(&self.0).remove(&address);
    }

    /// If these commands use a buffer that is still mapped, returns work that has wgpu refuse their submission.
    pub fn refusal_of(&self, commands: &[&Command], device: &wgpu::Device) -> Option<wgpu::CommandBuffer> {
        let stand_ins = lock(&self.0);
        if stand_ins.is_empty() {
            return None;
        }
        let mut addresses = Vec::new();
        for command in commands {
            command.for_each_read(&mut |memory| addresses.push(memory.address()));
            addresses.extend(command.outputs().iter().map(|output| output.memory().address()));
            if let Command::ResolveQueries { to, .. } = command {
                addresses.push(Memory::Buffer(&to.buffer).address());
            }
        }
        let stand_in = addresses.iter().find_map(|address| stand_ins.get(address))?;
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.clear_buffer(stand_in, 0, None);
        Some(encoder.finish())
    }
}
