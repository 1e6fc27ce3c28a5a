//! Bytes on their way to and from the device, and the work in flight that holds them.

use std::sync::{Arc, OnceLock};

use viewproof_core::backend::{BackendError, Event};
use viewproof_core::output::{ChannelOrder, Pixels};
use viewproof_core::plan::{FramePlan, ReadbackId, Submission, Write};
use viewproof_core::{Fault, Size};
use wgpu::{BufferUsages, CommandEncoder, MapMode};

use crate::resources::{Resources, fillable_buffer};
use crate::upload::Uploader;

/// A mappable buffer for one image, with the row padding that copies need.
#[derive(Clone)]
pub(crate) struct Readback {
    buffer: wgpu::Buffer,
    pub size: Size,
    pub stride_bytes: u32,
}

/// A readback whose copy has been recorded.
pub(crate) struct Reading {
    pub readback: Readback,
    order: ChannelOrder,
    mapped: Mapping,
}

type Mapping = Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>;

fn map_on_submit(encoder: &CommandEncoder, buffer: &wgpu::Buffer, mode: MapMode) -> Mapping {
    let mapping = Mapping::default();
    let shared = mapping.clone();
    encoder.map_buffer_on_submit(buffer, mode, .., move |result| drop(shared.set(result)));
    mapping
}

impl Readback {
    pub fn new(device: &wgpu::Device, size: Size, bytes_per_pixel: u32) -> Self {
        let stride_bytes =
            (size.width() * bytes_per_pixel).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let size_bytes = u64::from(stride_bytes) * u64::from(size.height());
        let buffer = fillable_buffer(device, size_bytes, BufferUsages::MAP_READ);
        Self { buffer, size, stride_bytes }
    }

    pub fn start(&self, encoder: &mut CommandEncoder, texture: &wgpu::Texture) -> Reading {
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(self.stride_bytes), ..Default::default() };
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &self.buffer, layout },
            texture.size(),
        );
        let order = if texture.format() == wgpu::TextureFormat::Bgra8Unorm {
            ChannelOrder::Bgra
        } else {
            ChannelOrder::Rgba
        };
        Reading { readback: self.clone(), order, mapped: map_on_submit(encoder, &self.buffer, MapMode::Read) }
    }
}

impl Reading {
    /// Lends the mapped bytes, and then unmaps them for the next copy.
    pub fn finish<T>(&self, take: impl FnOnce(Result<&[u8], Fault>) -> T) -> T {
        let buffer = &self.readback.buffer;
        let view = match self.mapped.get() {
            Some(Ok(())) => buffer.get_mapped_range(..).map_err(Fault::new),
            Some(Err(error)) => Err(Fault::new(error)),
            None => Err(Fault::new("the copy never ended")),
        };
        let taken = take(view.as_deref().map_err(Fault::clone));
        if view.map(drop).is_ok() {
            buffer.unmap();
        }
        taken
    }

    pub fn pixels<'a>(&self, bytes: &'a [u8]) -> Result<Pixels<'a>, Fault> {
        let pixels = Pixels::with_stride(bytes, self.readback.size, self.readback.stride_bytes as usize);
        Ok(pixels.map_err(Fault::new)?.in_order(self.order))
    }
}

/// A submitted plan that has not been reported yet.
pub(crate) struct InFlight {
    submission: Submission,
    pub index: Option<wgpu::SubmissionIndex>,
    work_done: Arc<OnceLock<()>>,
    staging: Vec<Mapping>,
    readings: Vec<(ReadbackId, Reading)>,
}

impl InFlight {
    /// Records the plan's writes.
    pub fn begin(
        plan: &FramePlan,
        resources: &Resources,
        uploader: &mut Uploader,
        encoder: &mut CommandEncoder,
    ) -> Result<Self, BackendError> {
        let mut writes: Vec<Write<'_>> = plan.writes().collect();
        writes.sort_by_key(|write| write.buffer);
        let mut staging = Vec::new();
        for writes in writes.chunk_by(|a, b| a.buffer == b.buffer) {
            let slot = resources.slots.get(writes[0].buffer)?;
            uploader.write(resources, encoder, slot, writes)?;
            staging.push(map_on_submit(encoder, &slot.staging, MapMode::Write));
        }
        let unwritten = plan.frame_data.filter(|id| writes.iter().all(|write| write.buffer != *id));
        if let Some(slot) =
            unwritten.map(|id| resources.slots.get(id)).transpose()?.filter(|slot| slot.is_its_own_staging())
        {
            // This also ends a mapping that an earlier plan still waits for.
            slot.staging.unmap();
            staging.push(map_on_submit(encoder, &slot.staging, MapMode::Write));
        }
        Ok(Self {
            submission: plan.submission,
            index: None,
            work_done: Arc::default(),
            staging,
            readings: Vec::new(),
        })
    }

    /// Records the plan's readbacks, and submits everything.
    pub fn submit(
        &mut self,
        plan: &FramePlan,
        resources: &Resources,
        mut encoder: CommandEncoder,
    ) -> Result<(), BackendError> {
        for &(image, id) in &plan.readbacks {
            self.readings.push((
                id,
                resources.readbacks.get(id)?.start(&mut encoder, resources.images.get(image)?.texture()),
            ));
        }
        let work_done = self.work_done.clone();
        encoder.on_submitted_work_done(move || *work_done.get_or_init(|| ()));
        self.index = resources.queue.submit([encoder.finish()]);
        self.index.as_ref().map(drop).ok_or_else(|| BackendError::refused("the queue did not take it"))
    }

    /// A slot is only free once its staging memory is mapped again.
    pub fn has_ended(&self) -> bool {
        let mut mappings =
            self.staging.iter().chain(self.readings.iter().map(|(_, reading)| &reading.mapped));
        self.work_done.get().is_some() && mappings.all(|mapping| mapping.get().is_some())
    }

    pub fn report(self, on_event: &mut dyn FnMut(Event<'_>)) {
        for (id, reading) in &self.readings {
            reading.finish(|bytes| {
                on_event(Event::ReadBack(*id, bytes.and_then(|bytes| reading.pixels(bytes))))
            });
        }
        on_event(Event::Completed(self.submission));
    }
}
