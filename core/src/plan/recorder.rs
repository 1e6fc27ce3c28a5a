//! A device that does nothing but write down what it is asked.

use bytemuck::Pod;

use super::residency::Residency;
use super::spare::SpareLists;
use super::{
    BufferId, CopyPass, Creation, FramePlan, Handle, ImageDescriptor, ImageFormat, ImageId, Pass, ProgramId,
    ReadbackId, Submission,
};
use crate::output::ReadbackDevice;
use crate::upload::{TypedBuffer, Upload, UploadDevice, UploadError, UploadRing};
use crate::{Fault, Rect, Size};

/// A write costs about as much to start as this many bytes cost to move.
const MERGE_GAP_BYTES: usize = 256;
/// From one dirty element in this many, finding the runs costs more than moving what lies between them.
const DENSE_FROM_ONE_IN: usize = 16;
const DENSE_MERGE_GAP_BYTES: usize = 8192;

/// What a copy does with alpha.
#[derive(Clone, Copy)]
pub(crate) enum Alpha {
    Keep,
    MakeOpaque,
}

/// Turns the calls of the upload and readback rings into a [`FramePlan`], and allocates every handle.
#[derive(Debug, Default)]
pub struct Recorder {
    pub(crate) open: FramePlan,
    sealed: FramePlan,
    last_handle: u64,
    completed: Submission,
    pub(super) residency: Residency,
    pub(crate) spare: SpareLists,
}

impl Recorder {
    /// Uploads the buffer's changes through the ring, and marks it clean. The plan shares its bytes.
    pub fn upload<T: Pod + Send + Sync>(
        &mut self,
        ring: &mut UploadRing<Self>,
        buffer: &mut TypedBuffer<T>,
    ) -> Result<BufferId, UploadError> {
        let elements = buffer.shared().map_err(|_| UploadError::Closed)?;
        let stride_bytes = size_of::<T>();
        let is_dense = buffer.dirty().count() >= elements.len() / DENSE_FROM_ONE_IN;
        let gap_bytes = if is_dense { DENSE_MERGE_GAP_BYTES } else { MERGE_GAP_BYTES };
        self.open.writes.share(elements.clone());
        let upload = Upload::new(bytemuck::cast_slice(elements), buffer.dirty(), stride_bytes);
        let uploaded = ring.upload(self, upload.merge_gap(gap_bytes / stride_bytes.max(1))).copied();
        // The ring has noted the changes, even if it failed.
        buffer.mark_clean();
        uploaded
    }

    /// Drops the sealed plan's writes. Until then, a change to a buffer that it shares copies all of that buffer.
    pub fn forget_writes(&mut self) {
        self.sealed.writes.clear();
    }

    /// Ends the plan that is being recorded, and starts another.
    pub fn seal(&mut self) -> &FramePlan {
        self.residency.release_unused(&mut self.open.releases);
        self.open.submission = Submission(self.sealed.submission.0 + 1);
        std::mem::swap(&mut self.open, &mut self.sealed);
        self.spare.take_back(self.open.passes.drain(..));
        self.open.clear_all_but_releases();
        self.open.releases.clear();
        &self.sealed
    }

    /// Signals the fences of this plan and all earlier ones.
    pub fn complete(&mut self, submission: Submission) {
        self.completed = self.completed.max(submission);
    }

    /// Whether every sealed plan has completed.
    pub fn is_idle(&self) -> bool {
        self.completed >= self.sealed.submission
    }

    pub(crate) fn last_plan(&self) -> &FramePlan {
        &self.sealed
    }

    /// Gives up on all work, sealed or not. The sealed plan may not have made its releases, so they stay due.
    pub(crate) fn abandon_work(&mut self) {
        self.residency.release_unused(&mut self.open.releases);
        self.open.clear_all_but_releases();
        self.open.releases.extend(&self.sealed.releases);
        self.completed = self.sealed.submission;
    }

    pub(super) fn next_handle(&mut self) -> u64 {
        self.last_handle += 1;
        self.last_handle
    }

    pub(crate) fn create_image(&mut self, size: Size, format: ImageFormat, fill: [u8; 4]) -> ImageId {
        let image = ImageId(self.next_handle());
        self.open.creations.push(Creation::Image(image, ImageDescriptor { size, format, fill }));
        image
    }

    pub(crate) fn create_program(&mut self) -> ProgramId {
        let program = ProgramId(self.next_handle());
        self.open.creations.push(Creation::Program(program));
        program
    }

    pub(crate) fn copy(&mut self, from: ImageId, rect: Rect, to: ImageId, alpha: Alpha) {
        let force_opaque = matches!(alpha, Alpha::MakeOpaque);
        self.open.passes.push(Pass::Copy(CopyPass { from, rect, to, force_opaque }));
    }

    pub(crate) fn release(&mut self, handle: impl Into<Handle>) {
        self.open.releases.push(handle.into());
    }
}

impl UploadDevice for Recorder {
    type Buffer = BufferId;
    type Fence = Submission;

    fn create_buffer(&mut self, size_bytes: usize) -> Result<BufferId, Fault> {
        let buffer = BufferId(self.next_handle());
        self.open.creations.push(Creation::Buffer(buffer, size_bytes));
        Ok(buffer)
    }

    fn write(&mut self, buffer: &BufferId, offset_bytes: usize, bytes: &[u8]) -> Result<(), Fault> {
        self.open.writes.push(*buffer, offset_bytes, bytes);
        Ok(())
    }

    fn create_fence(&mut self) -> Result<Submission, Fault> {
        Ok(self.sealed.submission)
    }

    fn is_signalled(&mut self, fence: &Submission) -> Result<bool, Fault> {
        Ok(*fence <= self.completed)
    }

    fn release_buffer(&mut self, buffer: BufferId) -> Result<(), Fault> {
        self.release(buffer);
        Ok(())
    }

    fn release_fence(&mut self, _: Submission) -> Result<(), Fault> {
        Ok(())
    }
}

impl ReadbackDevice for Recorder {
    type Image = ImageId;
    type Buffer = ReadbackId;

    fn create_readback(&mut self, size: Size) -> Result<ReadbackId, Fault> {
        let buffer = ReadbackId(self.next_handle());
        self.open.creations.push(Creation::Readback(buffer, size));
        Ok(buffer)
    }

    fn start_readback(&mut self, image: &ImageId, buffer: &ReadbackId) -> Result<(), Fault> {
        self.open.readbacks.push((*image, *buffer));
        Ok(())
    }

    fn release_readback(&mut self, buffer: ReadbackId) -> Result<(), Fault> {
        self.release(buffer);
        Ok(())
    }
}
