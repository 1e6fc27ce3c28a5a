//! Gets a plan's writes into their slots, by copies or by a scatter on the device, whichever costs less.
//!
//! Every write goes to its own place in the slot's staging memory, which therefore mirrors the slot. So one copy may
//! span the clean bytes between two writes.

use std::ops::Range;

use viewproof_core::backend::BackendError;
use viewproof_core::plan::Write;
use wgpu::{BufferUsages, CommandEncoder, ComputePipeline, Device, WriteOnly};

use crate::layouts::{bind, fillable_buffer};
use crate::resources::{GpuSlot, Resources};
use crate::shaders;

/// Costs are counted in the bytes that a plain copy moves in the same time, as measured on lavapipe and on an H100.
const COST_OF_A_WRITE: usize = 512;
const COST_OF_A_COPY: usize = 32 << 10;
const COST_OF_A_SCATTER: usize = 1 << 20;
const COST_OF_A_SCATTERED_BYTE: usize = 32;
const MIN_WORK_FOR_A_THREAD: usize = 1 << 20;
/// More would only wait for memory.
const MAX_THREADS: usize = 4;

type PacketRow = [u8; 16];
const ROW_BYTES: usize = size_of::<PacketRow>();
const ROWS_PER_PACKET: usize = 4;
const ROWS_PER_WORKGROUP: usize = 64 * ROWS_PER_PACKET;

#[derive(Default)]
pub(crate) struct SlotUploader {
    scatter: Option<ComputePipeline>,
    copies: Vec<Range<usize>>,
    packed: Vec<PacketRow>,
    pub builds: u64,
}

impl SlotUploader {
    /// A pipeline whose build failed stays invalid, so it is not kept after an error.
    pub fn forget(&mut self) {
        self.scatter = None;
    }

    /// Leaves the slot's staging memory unmapped.
    pub fn write(
        &mut self,
        resources: &Resources,
        commands: &mut CommandEncoder,
        slot: &GpuSlot,
        writes: &[Write<'_>],
    ) -> Result<(), BackendError> {
        self.stage(slot, writes)?;
        if slot.is_its_own_staging() {
            return Ok(());
        }
        let bytes: usize = writes.iter().map(|write| write.bytes.len()).sum();
        let copying: usize = self.copies.iter().map(|copy| COST_OF_A_COPY + copy.len()).sum();
        let scattering = COST_OF_A_SCATTER + COST_OF_A_SCATTERED_BYTE * bytes;
        if scattering < copying && can_scatter(&resources.device, slot, writes, bytes) {
            self.pack(writes);
            self.scatter(resources, commands, slot);
            return Ok(());
        }
        for copy in &self.copies {
            let start = copy.start as u64;
            commands.copy_buffer_to_buffer(&slot.staging, start, &slot.buffer, start, copy.len() as u64);
        }
        Ok(())
    }

    fn stage(&mut self, slot: &GpuSlot, writes: &[Write<'_>]) -> Result<(), BackendError> {
        let busy = |error| {
            BackendError::refused(format_args!("{} cannot be written now: {error}", writes[0].buffer))
        };
        let mut mapped = slot.staging.get_mapped_range_mut(..).map_err(busy)?;
        self.copies.clear();
        for write in writes {
            let range = range_of(write);
            if range.end > mapped.len() {
                return Err(BackendError::refused("a write runs past the end of its buffer"));
            }
            match self.copies.last_mut() {
                Some(last) if (last.end..last.end + COST_OF_A_COPY).contains(&range.start) => {
                    last.end = range.end
                }
                _ => self.copies.push(range),
            }
        }
        let span = self.copies.iter().cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let span = span.unwrap_or_default();
        let work = writes.iter().map(|write| COST_OF_A_WRITE + write.bytes.len());
        let threads = (work.sum::<usize>() / MIN_WORK_FOR_A_THREAD).clamp(1, MAX_THREADS);
        fill(mapped.slice(span.clone()), span.start, writes, threads);
        drop(mapped);
        slot.staging.unmap();
        Ok(())
    }

    /// A packet is a row of places and then their rows. The last row is repeated to fill the last workgroup.
    fn pack(&mut self, writes: &[Write<'_>]) {
        self.packed.clear();
        let mut count = 0;
        let mut last = None;
        let mut push = |(row, place): (&PacketRow, u32)| {
            let lane = count % ROWS_PER_PACKET;
            if lane == 0 {
                self.packed.push([0; ROW_BYTES]);
            }
            let places = self.packed.len() - 1 - lane;
            self.packed[places][4 * lane..][..4].copy_from_slice(&place.to_le_bytes());
            self.packed.push(*row);
            count += 1;
            count
        };
        for write in writes {
            for row in write.bytes.as_chunks().0.iter().zip((write.offset_bytes / ROW_BYTES) as u32..) {
                last = Some((row, push(row)));
            }
        }
        if let Some((row, count)) = last {
            for _ in count..count.next_multiple_of(ROWS_PER_WORKGROUP) {
                push(row);
            }
        }
    }

    fn scatter(
        &mut self,
        Resources { device, queue, .. }: &Resources,
        commands: &mut CommandEncoder,
        slot: &GpuSlot,
    ) {
        let pipeline = self.scatter.get_or_insert_with(|| {
            self.builds += 1;
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("scatter"),
                layout: None,
                module: &shaders::module(device, &[shaders::SCATTER]),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
        });
        let bytes = self.packed.as_flattened();
        let mut packets = slot.packets.borrow_mut();
        packets.take_if(|(buffer, _)| buffer.size() < bytes.len() as u64);
        let (buffer, group) = packets.get_or_insert_with(|| {
            let buffer =
                fillable_buffer(device, bytes.len().next_power_of_two() as u64, BufferUsages::STORAGE);
            let bound = [buffer.as_entire_binding(), slot.buffer.as_entire_binding()];
            let group = bind(device, &pipeline.get_bind_group_layout(0), bound);
            (buffer, group)
        });
        queue.write_buffer(buffer, 0, bytes);
        let mut pass = commands.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &*group, &[]);
        let packets = self.packed.len() / (1 + ROWS_PER_PACKET);
        pass.dispatch_workgroups((packets * ROWS_PER_PACKET / ROWS_PER_WORKGROUP) as u32, 1, 1);
    }
}

/// Copies what falls in `memory`, which starts at `start` in the slot.
fn fill(mut memory: WriteOnly<'_, [u8]>, start: usize, writes: &[Write<'_>], threads: usize) {
    if threads > 1 {
        let middle = memory.len() / 2;
        let (first, second) = memory.split_at(middle);
        rayon::join(
            || fill(first, start, writes, threads / 2),
            || fill(second, start + middle, writes, threads / 2),
        );
        return;
    }
    for write in writes {
        let from = write.offset_bytes.max(start);
        let to = range_of(write).end.min(start + memory.len());
        if from < to {
            memory
                .slice(from - start..to - start)
                .copy_from_slice(&write.bytes[from - write.offset_bytes..to - write.offset_bytes]);
        }
    }
}

fn range_of(write: &Write<'_>) -> Range<usize> {
    write.offset_bytes..write.offset_bytes + write.bytes.len()
}

/// A device with no compute shaders allows no workgroups. Writes that overlap would race.
fn can_scatter(device: &Device, slot: &GpuSlot, writes: &[Write<'_>], bytes: usize) -> bool {
    let limits = device.limits();
    bytes.div_ceil(ROW_BYTES * ROWS_PER_WORKGROUP) <= limits.max_compute_workgroups_per_dimension as usize
        && slot.buffer.size() <= limits.max_storage_buffer_binding_size
        && writes.iter().all(|write| (write.offset_bytes | write.bytes.len()).is_multiple_of(ROW_BYTES))
        && writes.is_sorted_by(|a, b| range_of(a).end <= b.offset_bytes)
}
