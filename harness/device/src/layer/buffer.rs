//! Buffers. The twin keeps the state of a map, and `mapping.rs` has the bytes that a map shows.

use std::ops::Range;
use std::slice::from_ref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};

use viewproof_base::memory::{self, Activity};
use viewproof_base::{invalid, lock};

use super::context::Context;
use super::faults::named;
use super::mapping::{InPlace, MappedRange};
use super::wgpu::custom::*;
use super::{engine, ours, stand_ins, wgpu};
use crate::census::ObjectKind;
use crate::cost::ResourceName;
use crate::lifetime::{Held, Lifetime};
use crate::simulation::Timeline;
use crate::{BufferContents, Invalid, callbacks};

// In wgpu 31 a pending map keeps its buffer alive, and succeeds.
until_30! { const DROP_ABORTS_A_MAP: bool = true; }
since_31! { const DROP_ABORTS_A_MAP: bool = false; }

#[derive(Debug)]
pub(super) struct Buffer {
    pub twin: wgpu::Buffer,
    pub own: Held<engine::resource::Buffer>,
    pub lifetime: Arc<Lifetime>,
    is_mapped_to_write: AtomicBool,
    /// Each mapped range that writes in place has a clone.
    write_token: Mutex<Arc<()>>,
    /// It has one while a stand-in is mapped in place of the twin.
    stand_in_key: Mutex<Option<usize>>,
    label: String,
    context: Arc<Context>,
}

impl Buffer {
    pub fn new(context: &Arc<Context>, descriptor: &wgpu::BufferDescriptor<'_>) -> Self {
        let is_allowed = descriptor.size <= context.device.limits().max_buffer_size;
        let size = if is_allowed { descriptor.size } else { 0 };
        let has_stand_in = stand_ins::needs_stand_in(descriptor);
        let mapped_at_creation = descriptor.mapped_at_creation && !has_stand_in;
        let for_twin = wgpu::BufferDescriptor { mapped_at_creation, ..descriptor.clone() };
        // The twin holds the bytes too, and twice while it is made, so ours come after it.
        let copies = 2 + u64::from(stand_ins::is_staged(&for_twin));
        let make = || {
            let (twin, is_valid) = context.checked(|| context.device.create_buffer(&for_twin));
            Ok((twin, is_valid, engine::resource::Buffer::new(size)?))
        };
        let made = if context.may_lack_memory("buffer", descriptor.label) {
            Err(engine::ExecutionError::over_budget("the simulation has no memory for it"))
        } else {
            context.check_memory_limit(size).and_then(|()| Ok(context.allocating(copies * size, make)?))
        };
        let (twin, own) = match made {
            Ok((twin, is_valid, mut own)) => {
                own.label = descriptor.label.unwrap_or_default().into();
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
        let label = descriptor.label.unwrap_or_default().to_owned();
        context.cost().buffers_created += u64::from(own.is_some());
        let stand_in_key = own.as_ref().filter(|_| has_stand_in).map(|own| Arc::as_ptr(own).addr());
        if let Some(address) = stand_in_key {
            context.stand_ins.add(address, &context.device, descriptor);
        }
        let name = ResourceName { kind: "buffer", label: label.clone() };
        let counted = context.census.add_with_memory(ObjectKind::Buffer, size);
        let lifetime = context.machine.start_lifetime(own.as_ref(), name, size, counted);
        Self {
            twin,
            own: Held::new(own, from_ref(&lifetime)),
            lifetime,
            write_token: Mutex::default(),
            stand_in_key: Mutex::new(stand_in_key),
            is_mapped_to_write: descriptor.mapped_at_creation.into(),
            label,
            context: context.clone(),
        }
    }

    /// Returns the buffer that is mapped in place of the twin, if any is.
    pub fn stand_in(&self) -> Option<wgpu::Buffer> {
        self.context.stand_ins.get((*lock(&self.stand_in_key))?)
    }

    /// Says whether it had one.
    fn drop_stand_in(&self) -> bool {
        lock(&self.stand_in_key).take().inspect(|&address| self.context.stand_ins.remove(address)).is_some()
    }

    fn simulated(&self) -> Option<(&Arc<Timeline>, Arc<engine::resource::Buffer>)> {
        Some((self.context.timeline.as_ref()?, self.own.get()?))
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
        let own = self.own.get().ok_or_else(|| invalid("the buffer is invalid or destroyed"))?;
        self.context.machine.ran_everything()?;
        memory::ensure(Activity::Executing, own.size() as u64)?;
        self.context.exclusively(|_| {
            let mut write_token = lock(&self.write_token);
            match Arc::get_mut(&mut write_token) {
                Some(()) => {
                    self.context.machine.note_read(&own, 0..own.size());
                    Ok(BufferContents::of(&own))
                }
                None => Err(invalid("the buffer is being written through a mapped range: drop that first")),
            }
        })
    }

    /// Returns wgpu's error for a buffer that is not mapped, which only wgpu can make.
    fn unmapped_error(&self) -> wgpu::MapRangeError {
        let descriptor = wgpu::BufferDescriptor {
            label: Some(&self.label),
            size: 4,
            usage: wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        };
        self.context.device.create_buffer(&descriptor).get_mapped_range(..).expect_err("it was never mapped")
    }

    /// Returns the buffer's own bytes for a mapped range, unless that must be a copy.
    fn in_place(&self, own: &Arc<engine::resource::Buffer>, bytes: &Range<usize>) -> Option<InPlace> {
        let mut in_place = InPlace::new(own, bytes)?;
        if self.is_mapped_to_write.load(Relaxed) {
            if !self.context.machine.window.change(|window| window.forgoes_write(own, bytes.len())) {
                return None;
            }
            in_place.write_token = Some(lock(&self.write_token).clone());
        }
        Some(in_place)
    }

    pub fn range(&self, offset: u64, size: Option<u64>) -> Option<engine::resource::BufferRange> {
        Some(engine::resource::BufferRange::new(self.own.get()?, offset, size))
    }
}

impl BufferInterface for Buffer {
    fn map_async(&self, mode: wgpu::MapMode, range: Range<u64>, callback: BufferMapCallback) {
        if let Some(stand_in) = self.stand_in() {
            let range = stand_ins::aligned_like(&range);
            return stand_in.map_async(mode, range, |outcome| callbacks::call(|| callback(outcome)));
        }
        self.is_mapped_to_write.store(mode == wgpu::MapMode::Write, Relaxed);
        self.context.may_be_lost(|| format!("mapping {}", named("buffer", Some(&self.label))));
        self.context.cost().bytes_read_back +=
            if mode == wgpu::MapMode::Read { range.end.saturating_sub(range.start) } else { 0 };
        match self.simulated() {
            Some((timeline, own)) => self.map_late((timeline, &own), (mode, range), callback),
            None => self.twin.map_async(mode, range, |outcome| callbacks::call(|| callback(outcome))),
        }
        // With its queue gone a device has no work to wait for, and wgpu maps at once.
        if self.context.queues.load(Relaxed) == 0 {
            _ = self.context.poll(Some(self.context.last_submission.load(Relaxed)));
        }
    }

    fn get_mapped_range(&self, range: Range<u64>) -> Result<DispatchBufferMappedRange, wgpu::MapRangeError> {
        if self.context.watched(|| self.simulated().is_some_and(|(timeline, own)| timeline.is_mapping(&own)))
        {
            // The twin is mapped by now, and would not refuse.
            return Err(self.unmapped_error());
        }
        if let Some(stand_in) = self.stand_in() {
            // Ranges of the stand-in overlap, so two threads must not have one at once.
            let _turn = lock(&self.stand_in_key);
            stand_in.get_mapped_range_mut(stand_ins::aligned_like(&range))?;
        } else if self.is_mapped_to_write.load(Relaxed) {
            self.twin.get_mapped_range_mut(range.clone())?;
        } else {
            self.twin.get_mapped_range(range.clone())?;
        }
        let own = self.own.get();
        let bytes = range.start as usize..range.end as usize;
        let in_place = own.as_ref().and_then(|own| self.in_place(own, &bytes));
        if in_place.is_none() && !self.context.has_memory(bytes.len() as u64) {
            return Err(self.unmapped_error());
        }
        let machine = self.context.machine.clone();
        Ok(DispatchBufferMappedRange::custom(MappedRange::new(machine, own, bytes, in_place)))
    }

    fn unmap(&self) {
        if !self.drop_stand_in() && !self.abort_late_map() {
            self.twin.unmap();
        }
    }

    fn destroy(&self) {
        self.drop_stand_in();
        self.abort_late_map();
        self.twin.destroy();
        self.lifetime.destroy();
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
        self.drop_stand_in();
        if DROP_ABORTS_A_MAP {
            self.abort_late_map();
        }
    }
}
