//! The queue. All earlier work is done by the time it is called, so a write takes effect at once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use viewproof_base::lock;

use super::absent::Absent;
use super::buffer::Buffer;
use super::context::Context;
use super::encoder::CommandBuffer;
use super::engine::command::{Command, Memory};
use super::mapping::Bytes;
use super::surface::Frame;
use super::texture::Texture;
use super::wgpu::custom::*;
use super::{convert, downlevel, engine, ours, wgpu};
use crate::callbacks;

/// The twin is given only the first word of a longer write.
const MAX_STAGED_BYTES: u64 = 1024;
const MAX_TEXEL_BYTES: u32 = 16;

/// Returns the length of a write that wgpu judges as it does this one. The twin would keep a staging buffer of that
/// length until the next submission, and nothing reads its bytes.
fn staged_length(buffer: &Buffer, offset: u64, length: u64) -> u64 {
    let fits = offset.checked_add(length).is_some_and(|end| end <= buffer.twin.size());
    let is_aligned = length.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
    if length > MAX_STAGED_BYTES && fits && is_aligned { wgpu::COPY_BUFFER_ALIGNMENT } else { length }
}

#[derive(Debug)]
pub(super) struct Queue(Arc<Context>);

/// wgpu's waits for its work, and runs the callbacks that are left.
impl Drop for Queue {
    fn drop(&mut self) {
        if self.0.queues.fetch_sub(1, Relaxed) == 1 && !std::thread::panicking() {
            _ = self.0.poll(Some(self.0.last_submission.load(Relaxed)));
        }
    }
}

/// Returns the buffers that these commands use. With `MAPPABLE_PRIMARY_BUFFERS`, any of them may be mapped.
fn used_buffers<'a>(commands: &[&'a Command]) -> Vec<&'a Arc<engine::resource::Buffer>> {
    let mut buffers = Vec::new();
    for command in commands {
        command.for_each_read(&mut |memory| {
            if let Memory::Buffer(buffer) = memory {
                buffers.push(buffer);
            }
        });
        match command {
            Command::CopyBuffer { to, .. }
            | Command::ClearBuffer(to)
            | Command::ResolveQueries { to, .. } => {
                buffers.push(&to.buffer);
            }
            Command::TextureToBuffer { to, .. } => buffers.push(to),
            _ => {}
        }
    }
    buffers
}

impl Queue {
    pub fn new(context: Arc<Context>) -> Self {
        context.queues.fetch_add(1, Relaxed);
        Self(context)
    }

    /// It gives the submission's index, unless wgpu refused it.
    fn run(&self, buffers: Vec<DispatchCommandBuffer>) -> Option<u64> {
        let buffers = Vec::from_iter(buffers.iter().map(|buffer| ours(buffer.as_custom::<CommandBuffer>())));
        self.0.may_be_lost(|| format!("submission {}", self.0.last_submission.load(Relaxed) + 1));
        if buffers.iter().any(|buffer| buffer.is_refused) {
            self.0.refuse(
                "Queue::submit",
                None,
                "A command buffer is invalid, since `CommandEncoder::finish` refused it",
            );
            return None;
        }
        self.0.exclusively(|runner| {
            let twins = buffers.iter().filter_map(|buffer| lock(&buffer.twin).take());
            let commands = Vec::from_iter(buffers.iter().flat_map(|buffer| &buffer.commands));
            let refusal = self.0.stand_ins.refusal_of(&commands, &self.0.device);
            let submit = || self.0.queue.submit(refusal.into_iter().chain(twins));
            let has_work = buffers.iter().any(|buffer| !buffer.commands.is_empty());
            let (_, is_valid) =
                if has_work { self.0.checked_work("submit", submit) } else { self.0.checked(submit) };
            if !is_valid {
                self.0.timeline.iter().for_each(|timeline| _ = timeline.poll(None));
                return None;
            }
            self.0.cost().submissions += 1;
            self.0.run_with_resets(runner, &commands);
            let index = self.0.last_submission.fetch_add(1, Relaxed) + 1;
            if let Some(timeline) = &self.0.timeline {
                timeline.submit(index, used_buffers(&commands).into_iter());
            }
            Some(index)
        })
    }
}

impl QueueInterface for Queue {
    fn write_buffer(&self, buffer: &DispatchBuffer, offset: u64, bytes: &[u8]) {
        let buffer = Buffer::of(buffer);
        self.0.may_be_lost(|| "write_buffer".into());
        let own = buffer.own.get();
        if let Some((timeline, own)) = self.0.timeline.as_ref().zip(own.as_ref()) {
            timeline.write(own);
        }
        let twin = &buffer.stand_in().unwrap_or_else(|| buffer.twin.clone());
        let staged = &bytes[..staged_length(buffer, offset, bytes.len() as u64) as usize];
        // The twin holds a staging buffer twice while it makes it.
        if !self.0.has_memory(2 * staged.len() as u64) {
            return;
        }
        self.0.exclusively(|_| {
            let write = || self.0.queue.write_buffer(twin, offset, staged);
            let (_, is_valid) = self.0.checked_work("write_buffer", write);
            if let Some(own) = own.filter(|_| is_valid) {
                self.0.machine.upload(&own, offset as usize, bytes);
            }
        });
    }

    fn validate_write_buffer(
        &self,
        buffer: &DispatchBuffer,
        offset: u64,
        size: wgpu::BufferSize,
    ) -> Option<()> {
        let buffer = Buffer::of(buffer);
        let size = wgpu::BufferSize::new(staged_length(buffer, offset, size.get()))?;
        let twin = &buffer.stand_in().unwrap_or_else(|| buffer.twin.clone());
        self.0.queue.write_buffer_with(twin, offset, size).map(drop)
    }

    fn create_staging_buffer(&self, size: wgpu::BufferSize) -> Option<DispatchQueueWriteBuffer> {
        self.0
            .has_memory(size.get())
            .then(|| DispatchQueueWriteBuffer::custom(Bytes::zeroed(size.get() as usize)))
    }

    fn write_texture(
        &self,
        to: wgpu::TexelCopyTextureInfo<'_>,
        bytes: &[u8],
        layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) {
        let (twin, own) = Texture::part(to, size);
        self.0.may_be_lost(|| "write_texture".into());
        // The twin stages the texels, and the command has a copy. A program may give a whole atlas for one glyph.
        let sides = [size.width, size.height, size.depth_or_array_layers, MAX_TEXEL_BYTES];
        let max_bytes = sides.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        if !self.0.has_memory(2 * max_bytes.min(bytes.len() as u64)) {
            return;
        }
        self.0.exclusively(|runner| {
            let (_, is_valid) = self
                .0
                .checked_work("write_texture", || self.0.queue.write_texture(twin, bytes, layout, size));
            if let Some(to) = own.filter(|_| is_valid) {
                let command = Command::writing(bytes, convert(layout), to);
                if self.0.require_flags("Queue::write_texture", None, || downlevel::of_command(&command)) {
                    self.0.machine.run(runner, &[&command]);
                }
            }
        });
    }

    fn get_timestamp_period(&self) -> f32 {
        1.0
    }

    fn on_submitted_work_done(&self, callback: BoxSubmittedWorkDoneCallback) {
        self.0.exclusively(|_| match &self.0.timeline {
            Some(timeline) => timeline.on_work_done(Box::new(|_| callback())),
            None => self.0.queue.on_submitted_work_done(|| callbacks::call(callback)),
        });
    }

    fn present(&self, frame: &DispatchSurfaceOutputDetail) {
        ours(frame.as_custom::<Frame>()).present();
    }

    fn compact_blas(&self, _: &DispatchBlas) -> (Option<u64>, DispatchBlas) {
        (None, DispatchBlas::custom(Absent::refused(&self.0, "EXPERIMENTAL_RAY_QUERY")))
    }

    since_31! {
        fn submit(&self, buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> Option<u64> {
            self.run(buffers.collect())
        }

        fn write_staging_buffer(&self, buffer: &DispatchBuffer, offset: u64, staging: DispatchQueueWriteBuffer) {
            self.write_buffer(buffer, offset, ours(staging.as_custom::<Bytes>()).get());
        }
    }

    until_30! {
        fn submit(&self, buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> u64 {
            self.run(buffers.collect()).unwrap_or_else(|| self.0.last_submission.load(Relaxed))
        }

        fn write_staging_buffer(&self, buffer: &DispatchBuffer, offset: u64, staging: &DispatchQueueWriteBuffer) {
            self.write_buffer(buffer, offset, ours(staging.as_custom::<Bytes>()).get());
        }
    }
}
