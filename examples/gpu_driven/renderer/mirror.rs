//! An array that is edited on the CPU, and whose changes alone are uploaded.

use std::ops::Range;

use bytemuck::{Pod, bytes_of, cast_slice};

use super::gpu::Gpu;
use super::wgpu;

const MIN_CAPACITY: usize = 4;
/// Dirty ranges with at most this many clean elements between them are uploaded as one.
const MERGE_GAP: usize = 2;

pub struct MirroredBuffer<T> {
    label: &'static str,
    elements: Vec<T>,
    dirty: Vec<Range<usize>>,
    buffer: wgpu::Buffer,
}

/// Whether bind groups that name the buffer are still good after an upload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Upload {
    InPlace,
    NewBuffer,
}

impl<T: Pod> MirroredBuffer<T> {
    pub fn new(gpu: &Gpu, label: &'static str, usage: wgpu::BufferUsages) -> Self {
        let buffer = gpu.buffer(label, MIN_CAPACITY * size_of::<T>(), usage | wgpu::BufferUsages::COPY_DST);
        Self { label, elements: Vec::new(), dirty: Vec::new(), buffer }
    }

    pub fn elements(&self) -> &[T] {
        &self.elements
    }

    pub fn count(&self) -> u32 {
        self.elements.len() as u32
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// Any elements that this adds are `filler`.
    pub fn resize(&mut self, length: usize, filler: T) {
        if length > self.elements.len() {
            self.dirty.push(self.elements.len()..length);
        }
        self.elements.resize(length, filler);
    }

    /// Overwrites the elements from `start` on, and adds those that lie past the end.
    pub fn write(&mut self, start: usize, values: &[T]) {
        self.resize(self.elements.len().max(start + values.len()), T::zeroed());
        for (index, value) in (start..).zip(values) {
            if bytes_of(value) != bytes_of(&self.elements[index]) {
                self.elements[index] = *value;
                self.mark_dirty(index);
            }
        }
    }

    pub fn replace(&mut self, values: &[T]) {
        self.resize(values.len(), T::zeroed());
        self.write(0, values);
    }

    fn mark_dirty(&mut self, index: usize) {
        match self.dirty.last_mut() {
            Some(last) if (last.start..=last.end).contains(&index) => last.end = last.end.max(index + 1),
            _ => self.dirty.push(index..index + 1),
        }
    }

    /// Brings the buffer up to date. Its capacity follows the length both ways, so removals give memory back.
    pub fn upload(&mut self, gpu: &Gpu) -> Upload {
        let size = self.elements.len().next_power_of_two().max(MIN_CAPACITY) * size_of::<T>();
        let mut upload = Upload::InPlace;
        if size as u64 != self.buffer.size() {
            self.buffer = gpu.buffer(self.label, size, self.buffer.usage());
            self.dirty.push(0..self.elements.len());
            upload = Upload::NewBuffer;
        }
        for range in self.take_dirty_ranges() {
            let offset = range.start * size_of::<T>();
            gpu.queue.write_buffer(&self.buffer, offset as u64, cast_slice(&self.elements[range]));
        }
        upload
    }

    fn take_dirty_ranges(&mut self) -> Vec<Range<usize>> {
        self.dirty.sort_by_key(|range| range.start);
        let mut merged: Vec<Range<usize>> = Vec::new();
        for range in self.dirty.drain(..) {
            // The array may have shrunk since the range was marked.
            let range = range.start..range.end.min(self.elements.len());
            if range.is_empty() {
                continue;
            }
            match merged.last_mut() {
                Some(last) if range.start <= last.end + MERGE_GAP => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        merged
    }
}
