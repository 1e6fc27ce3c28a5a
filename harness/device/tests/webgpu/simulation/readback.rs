//! A ring of buffers that reads each frame back while later ones are drawn, on plain wgpu.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::session::{Broken, Bug, Session, until_it_works};

const SLOTS: usize = 3;
const FRAMES: u32 = 40;
const BYTES: u64 = 4 * wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as u64;

struct Slot {
    buffer: wgpu::Buffer,
    /// Whether it mapped, once that is known.
    outcome: Arc<Mutex<Option<bool>>>,
    frame: u32,
    size: [u32; 2],
}

struct Ring<'a> {
    session: &'a Session,
    free: Vec<Slot>,
    in_flight: VecDeque<Slot>,
    kept: Vec<wgpu::Buffer>,
    size: [u32; 2],
    /// Each frame with its bytes, or with none if its map failed.
    delivered: Vec<(u32, Option<Vec<u8>>)>,
    sender: mpsc::Sender<()>,
}

fn size_of(frame: u32) -> [u32; 2] {
    if frame < FRAMES / 2 { [5, 3] } else { [7, 4] }
}

fn pixels_of(frame: u32) -> Vec<u8> {
    (0..size_of(frame).iter().product::<u32>()).map(|index| (7 * frame + index + 1) as u8).collect()
}

/// Every frame must be heard of once, in order, with its own pixels.
pub fn run(adapter: &wgpu::Adapter, bug: Bug) {
    until_it_works(adapter, bug, |session| {
        let ((sender, mapped), (free, in_flight, kept, delivered)) = (mpsc::channel(), Default::default());
        let mut ring = Ring { session, free, in_flight, kept, size: [0; 2], delivered, sender };
        (0..SLOTS).try_for_each(|index| ring.add_slot(index))?;
        for frame in 0..FRAMES {
            ring.collect(frame)?;
            if ring.free.is_empty() {
                session.wait()?;
                ring.collect(frame)?;
            }
            ring.capture(frame)?;
        }
        if bug == Bug::NeverPolls {
            (0..FRAMES)
                .for_each(|_| mapped.recv_timeout(Duration::from_secs(5)).expect("the callback comes"));
        }
        session.wait()?;
        ring.collect(u32::MAX)?;
        assert!(
            ring.delivered.iter().map(|(frame, _)| *frame).eq(0..FRAMES),
            "frames are missing or out of order"
        );
        for (frame, pixels) in ring.delivered {
            assert!(pixels.is_none_or(|pixels| pixels == pixels_of(frame)), "frame {frame} has other pixels");
        }
        Ok(())
    });
}

impl Ring<'_> {
    fn add_slot(&mut self, index: usize) -> Result<(), Broken> {
        let buffer = self.session.buffer(
            &format!("readback {index}"),
            BYTES,
            wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        )?;
        self.free.push(Slot { buffer, outcome: Arc::default(), frame: 0, size: [0; 2] });
        Ok(())
    }

    fn draw(&self, frame: u32) -> wgpu::Texture {
        let [width, height] = size_of(frame);
        let texture = self.session.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("frame"),
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::R8Unorm,
            usage: wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(width), ..Default::default() };
        self.session.queue.write_texture(texture.as_image_copy(), &pixels_of(frame), layout, texture.size());
        texture
    }

    fn capture(&mut self, frame: u32) -> Result<(), Broken> {
        let (Session { device, queue, bug, .. }, texture) = (self.session, self.draw(frame));
        self.size = size_of(frame);
        let slot = Slot { frame, size: self.size, ..self.free.pop().expect("a slot is free") };
        let (layout, mut encoder) = (
            wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT),
                ..Default::default()
            },
            device.create_command_encoder(&Default::default()),
        );
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &slot.buffer, layout },
            texture.size(),
        );
        queue.submit([encoder.finish()]);
        if *bug != Bug::KeepsAStaleReadyFlag {
            *slot.outcome.lock().expect("nothing panics with it") = None;
        }
        let (outcome, sender) = (slot.outcome.clone(), self.sender.clone());
        slot.buffer.map_async(wgpu::MapMode::Read, .., move |mapped| {
            *outcome.lock().expect("nothing panics with it") = Some(mapped.is_ok());
            _ = sender.send(());
        });
        self.in_flight.push_back(slot);
        self.session.check()
    }

    fn collect(&mut self, now: u32) -> Result<(), Broken> {
        self.session.poll(wgpu::PollType::Poll)?;
        let bug = self.session.bug;
        let outcome = |slot: &Slot| {
            let trusted = (bug == Bug::TrustsTwoFrames && slot.frame + 2 <= now).then_some(true);
            slot.outcome.lock().expect("nothing panics with it").or(trusted)
        };
        let reach = if bug == Bug::DeliversOutOfOrder { SLOTS } else { 1 };
        while let Some(slot) = self
            .in_flight
            .iter()
            .take(reach)
            .position(|slot| outcome(slot).is_some())
            .and_then(|index| self.in_flight.remove(index))
        {
            let is_mapped = outcome(&slot) == Some(true);
            self.delivered.push((slot.frame, is_mapped.then(|| self.read(&slot))));
            match (is_mapped, bug) {
                (false, Bug::LeaksASlotOnError) => {}
                (true, Bug::KeepsEveryBuffer) => {
                    self.kept.push(slot.buffer);
                    self.add_slot(0)?;
                }
                (false, _) => self.add_slot(SLOTS)?,
                (true, Bug::NeverUnmaps) => self.free.push(slot),
                (true, _) => {
                    slot.buffer.unmap();
                    self.free.push(slot);
                }
            }
        }
        Ok(())
    }

    fn read(&self, slot: &Slot) -> Vec<u8> {
        let [width, height] = if self.session.bug == Bug::UsesAStaleSize { self.size } else { slot.size }
            .map(|side| side as usize);
        let stride = if self.session.bug == Bug::IgnoresRowPadding {
            width
        } else {
            wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize
        };
        let bytes = slot.buffer.get_mapped_range(..).expect("it is mapped");
        bytes.chunks(stride).take(height).flat_map(|row| row[..width].to_vec()).collect()
    }
}
