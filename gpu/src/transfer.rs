//! A plan that is in flight, with the uploads and readbacks that it holds.

use std::sync::{Arc, OnceLock};

use viewproof_core::backend::{BackendError, Event};
use viewproof_core::plan::{FramePlan, ReadbackId, Submission, Write};
use wgpu::CommandEncoder;

use crate::readback::{Mapping, Reading};
use crate::resources::Resources;
use crate::upload::SlotUploader;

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
        uploader: &mut SlotUploader,
        encoder: &mut CommandEncoder,
    ) -> Result<Self, BackendError> {
        let mut writes: Vec<Write<'_>> = plan.writes().collect();
        writes.sort_by_key(|write| write.buffer);
        let mut staging = Vec::new();
        for writes in writes.chunk_by(|a, b| a.buffer == b.buffer) {
            let slot = resources.slots.get(writes[0].buffer)?;
            slot.mend_failed_map(&resources.device, &resources.queue)?;
            uploader.write(resources, encoder, slot, writes)?;
            staging.push(slot.map_on_submit(encoder));
        }
        let unwritten = plan.frame_data.filter(|id| writes.iter().all(|write| write.buffer != *id));
        if let Some(slot) =
            unwritten.map(|id| resources.slots.get(id)).transpose()?.filter(|slot| slot.is_its_own_staging())
        {
            // This also ends a mapping that an earlier plan still waits for.
            slot.staging.unmap();
            staging.push(slot.map_on_submit(encoder));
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
