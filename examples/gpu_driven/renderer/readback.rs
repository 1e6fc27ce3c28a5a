//! Brings cameras' frames back to their subscribers, without ever waiting for the device.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};

use super::gpu::Gpu;
use super::scene::{CameraId, SubscriberId};
use super::wgpu;

/// A camera's frame is skipped while this many of its earlier ones are still on their way.
pub const RING_SLOTS: usize = 3;
const BYTES_PER_PIXEL: u32 = 4;

/// One frame of one camera, for one subscriber.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub subscriber: SubscriberId,
    pub camera: CameraId,
    /// The number that was given to `render`.
    pub frame: u64,
    pub size: [u32; 2],
    /// Packed sRGB and alpha, top row first. All subscribers share them.
    pub pixels: Arc<[u8]>,
}

#[derive(Default)]
pub struct Readbacks {
    /// A camera has a ring only while it has a subscriber.
    rings: BTreeMap<CameraId, Ring>,
    /// Each subscription starts a new epoch.
    epoch: u64,
}

#[derive(Default)]
struct Ring {
    /// The epoch that each subscription started.
    subscribers: BTreeMap<SubscriberId, u64>,
    /// The oldest is first.
    in_flight: VecDeque<Transfer>,
    idle: Vec<wgpu::Buffer>,
}

struct Transfer {
    buffer: wgpu::Buffer,
    frame: u64,
    size: [u32; 2],
    /// Subscriptions of a later epoch began after this frame, and do not get it.
    epoch: u64,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
}

impl Readbacks {
    pub fn subscribe(&mut self, camera: CameraId, subscriber: SubscriberId) {
        self.epoch += 1;
        self.rings.entry(camera).or_default().subscribers.entry(subscriber).or_insert(self.epoch);
    }

    pub fn unsubscribe(&mut self, camera: CameraId, subscriber: SubscriberId) {
        if let Some(ring) = self.rings.get_mut(&camera) {
            ring.subscribers.remove(&subscriber);
            if ring.subscribers.is_empty() {
                self.rings.remove(&camera);
            }
        }
    }

    pub fn remove_camera(&mut self, camera: CameraId) {
        self.rings.remove(&camera);
    }

    /// Copies a camera's output once, if it has any subscriber and a free slot.
    pub fn record(
        &mut self,
        gpu: &Gpu,
        camera: CameraId,
        output: &wgpu::Texture,
        frame: u64,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let Some(ring) = self.rings.get_mut(&camera) else {
            return;
        };
        if ring.in_flight.len() == RING_SLOTS {
            return;
        }
        let bytes_per_row = padded_bytes_per_row(output.width());
        let size = bytes_per_row as usize * output.height() as usize;
        // The camera may have been resized since an idle buffer was made.
        ring.idle.retain(|buffer| buffer.size() == size as u64);
        let buffer = ring.idle.pop().unwrap_or_else(|| {
            let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
            gpu.buffer(&format!("camera {}: readback", camera.0), size, usage)
        });

        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(bytes_per_row), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(output.as_image_copy(), destination, output.size());

        let mapped = Arc::new(OnceLock::new());
        let answer = Arc::clone(&mapped);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            answer.get_or_init(|| result);
        });
        let size = [output.width(), output.height()];
        ring.in_flight.push_back(Transfer { buffer, frame, size, epoch: self.epoch, mapped });
    }

    pub fn take_deliveries(&mut self) -> Vec<Delivery> {
        let mut deliveries = Vec::new();
        for (&camera, ring) in &mut self.rings {
            // Maps may end in any order, so a frame waits for those before it.
            while let Some(transfer) = ring.in_flight.pop_front_if(|transfer| transfer.mapped.get().is_some())
            {
                // A failed map loses its frame and its buffer. The slot is free again, and gets a new buffer.
                let Some(pixels) = transfer.read() else {
                    continue;
                };
                for (&subscriber, &epoch) in &ring.subscribers {
                    if epoch <= transfer.epoch {
                        let Transfer { frame, size, .. } = transfer;
                        deliveries.push(Delivery {
                            subscriber,
                            camera,
                            frame,
                            size,
                            pixels: Arc::clone(&pixels),
                        });
                    }
                }
                transfer.buffer.unmap();
                ring.idle.push(transfer.buffer);
            }
        }
        deliveries
    }
}

impl Transfer {
    /// The pixels without the padding between rows, unless the map failed.
    fn read(&self) -> Option<Arc<[u8]>> {
        if !matches!(self.mapped.get(), Some(Ok(()))) {
            return None;
        }
        let padded = self.buffer.get_mapped_range(..).ok()?;
        let width = self.size[0];
        let mut pixels = Vec::with_capacity(padded.len());
        for row in padded.chunks_exact(padded_bytes_per_row(width) as usize) {
            pixels.extend_from_slice(&row[..(width * BYTES_PER_PIXEL) as usize]);
        }
        Some(pixels.into())
    }
}

fn padded_bytes_per_row(width: u32) -> u32 {
    (width * BYTES_PER_PIXEL).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}
