//! Buffers. The twin keeps the state of a map, and a mapped range is a copy that is written back when it is dropped.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use viewproof_base::invalid;
use viewproof_base::memory::{self, Activity};

use super::context::Context;
use super::faults::named;
use super::wgpu::custom::*;
use super::{engine, ours, wgpu};
use crate::cost::Allocation;
use crate::machine::Machine;
use crate::simulation::Timeline;
use crate::{BufferContents, Invalid, callbacks};

#[derive(Debug)]
pub(super) struct Buffer {
    pub twin: wgpu::Buffer,
    pub own: Option<Arc<engine::resource::Buffer>>,
    pub allocation: Arc<Allocation>,
    is_mapped_to_write: AtomicBool,
    label: String,
    context: Arc<Context>,
}

impl Buffer {
    pub fn new(context: &Arc<Context>, descriptor: &wgpu::BufferDescriptor<'_>) -> Self {
        // The twin holds the bytes too, and for a moment twice. Its allocation would abort the process.
        let is_allowed = descriptor.size <= context.device.limits().max_buffer_size;
        let size = if is_allowed { descriptor.size } else { 0 };
        let own =
            memory::ensure(Activity::Drawing, 3 * size).and_then(|()| engine::resource::Buffer::new(size));
        let mut own = own.map_err(engine::ExecutionError::from);
        if context.may_lack_memory("buffer", descriptor.label) {
            own = Err(engine::ExecutionError::over_budget("the simulation has no memory for it"));
        }
        let (twin, own) = match own {
            Ok(mut own) => {
                own.label = descriptor.label.unwrap_or_default().into();
                let (twin, is_valid) = context.checked(|| context.device.create_buffer(descriptor));
                (twin, is_valid.then(|| Arc::new(own)))
            }
            Err(shortage) => {
                context.raise_out_of_memory(shortage);
                let invalid = wgpu::BufferDescriptor {
                    usage: wgpu::BufferUsages::empty(),
                    mapped_at_creation: false,
                    ..descriptor.clone()
                };
                (context.quietly(|| context.device.create_buffer(&invalid)), None)
            }
        };
        if let Some((run, own)) = context.simulated_run().zip(own.as_ref()) {
            run.add_resource(own, named("buffer", descriptor.label), size);
        }
        let label = descriptor.label.unwrap_or_default().into();
        context.cost().buffers_created += u64::from(own.is_some());
        Self {
            twin,
            allocation: context.machine.meter.allocate(if own.is_some() { size } else { 0 }),
            own,
            is_mapped_to_write: descriptor.mapped_at_creation.into(),
            label,
            context: context.clone(),
        }
    }

    fn simulated(&self) -> Option<(&Arc<Timeline>, &Arc<engine::resource::Buffer>)> {
        self.context.timeline.as_ref().zip(self.own.as_ref())
    }

    /// The twin maps at once, so that it refuses what wgpu refuses of a pending map. The program hears of it later.
    fn map_late(
        &self,
        (timeline, own): (&Timeline, &Arc<engine::resource::Buffer>),
        (mode, range): (wgpu::MapMode, Range<u64>),
        callback: BufferMapCallback,
    ) {
        let (sender, outcome) = mpsc::channel();
        self.context.exclusively(|_| {
            self.twin.map_async(mode, range, move |mapped| _ = sender.send(mapped));
            _ = self.context.device.poll(wgpu::PollType::Poll);
        });
        if outcome.try_recv() != Ok(Ok(())) {
            return callback(Err(wgpu::BufferAsyncError));
        }
        let (twin, context) = (self.twin.clone(), self.context.clone());
        timeline.map(
            own,
            &self.label,
            Box::new(move |is_well| {
                if !is_well {
                    context.quietly(|| twin.unmap());
                }
                callback(if is_well { Ok(()) } else { Err(wgpu::BufferAsyncError) });
            }),
        );
    }

    /// It says whether a map was pending, which has now failed.
    fn abort_late_map(&self) -> bool {
        let pending = self.simulated().filter(|(timeline, own)| timeline.is_mapping(own));
        pending.inspect(|(timeline, own)| timeline.abort_map(own)).is_some()
    }

    pub fn of(buffer: &DispatchBuffer) -> &Self {
        ours(buffer.as_custom())
    }

    pub fn contents(&self) -> Result<BufferContents, Invalid> {
        let own = self.own.as_ref().ok_or_else(|| invalid("the buffer is invalid"))?;
        self.context.machine.ran_everything()?;
        memory::ensure(Activity::Saving, own.size() as u64)?;
        Ok(self.context.exclusively(|_| BufferContents::of(own)))
    }

    pub fn range(&self, offset: u64, size: Option<u64>) -> Option<engine::resource::BufferRange> {
        Some(engine::resource::BufferRange::new(self.own.clone()?, offset, size))
    }
}

impl BufferInterface for Buffer {
    fn map_async(&self, mode: wgpu::MapMode, range: Range<u64>, callback: BufferMapCallback) {
        self.is_mapped_to_write.store(mode == wgpu::MapMode::Write, Relaxed);
        self.context.may_be_lost(|| format!("mapping {}", named("buffer", Some(&self.label))));
        self.context.cost().bytes_read_back +=
            if mode == wgpu::MapMode::Read { range.end.saturating_sub(range.start) } else { 0 };
        match self.simulated() {
            Some((timeline, own)) => self.map_late((timeline, own), (mode, range), callback),
            None => self.twin.map_async(mode, range, |outcome| callbacks::call(|| callback(outcome))),
        }
    }

    fn get_mapped_range(&self, range: Range<u64>) -> Result<DispatchBufferMappedRange, wgpu::MapRangeError> {
        if self.context.watched(|| self.simulated().is_some_and(|(timeline, own)| timeline.is_mapping(own))) {
            // Only wgpu can make this error, and the twin is mapped by now.
            let descriptor = wgpu::BufferDescriptor {
                label: Some(&self.label),
                size: 4,
                usage: wgpu::BufferUsages::MAP_READ,
                mapped_at_creation: false,
            };
            self.context.device.create_buffer(&descriptor).get_mapped_range(..)?;
        }
        if self.is_mapped_to_write.load(Relaxed) {
            self.twin.get_mapped_range_mut(range.clone())?;
        } else {
            self.twin.get_mapped_range(range.clone())?;
        }
        let (offset, mut bytes) = (range.start as usize, Bytes::zeroed((range.end - range.start) as usize));
        self.own.iter().for_each(|own| own.read(offset, bytes.get_mut()));
        Ok(DispatchBufferMappedRange::custom(MappedRange {
            bytes,
            machine: self.context.machine.clone(),
            buffer: self.own.clone(),
            offset,
            is_written: false,
        }))
    }

    fn unmap(&self) {
        if !self.abort_late_map() {
            self.twin.unmap();
        }
    }

    fn destroy(&self) {
        self.abort_late_map();
        self.allocation.release();
        self.twin.destroy();
    }

    since_31! {
        fn size(&self) -> u64 {
            self.twin.size()
        }

        fn usage(&self) -> wgpu::BufferUsages {
            self.twin.usage()
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.abort_late_map();
    }
}

/// Aligned for any vector type that a program may cast them to.
#[derive(Debug)]
pub(super) struct Bytes {
    storage: Vec<u128>,
    length: usize,
}

impl Bytes {
    pub fn zeroed(length: usize) -> Self {
        Self { storage: vec![0; length.div_ceil(size_of::<u128>())], length }
    }

    pub fn get(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.storage)[..self.length]
    }

    fn get_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.storage)[..self.length]
    }
}

impl QueueWriteBufferInterface for Bytes {
    fn len(&self) -> usize {
        self.length
    }

    unsafe fn write_slice(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        wgpu::WriteOnly::from_mut(self.get_mut())
    }
}

#[derive(Debug)]
struct MappedRange {
    bytes: Bytes,
    machine: Arc<Machine>,
    buffer: Option<Arc<engine::resource::Buffer>>,
    offset: usize,
    is_written: bool,
}

impl BufferMappedRangeInterface for MappedRange {
    unsafe fn read_slice(&self) -> &[u8] {
        self.bytes.get()
    }

    unsafe fn write_slice(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        self.is_written = true;
        wgpu::WriteOnly::from_mut(self.bytes.get_mut())
    }

    until_30! {
        fn len(&self) -> usize {
            self.bytes.length
        }
    }
}

impl Drop for MappedRange {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.as_ref().filter(|_| self.is_written) {
            self.machine.upload(buffer, self.offset, self.bytes.get());
        }
    }
}
