//! A ring of mapped buffers that uploads a word each frame, on plain wgpu. It grows when none has come back.

use std::collections::VecDeque;
use std::sync::mpsc;

use wgpu::BufferUsages;

use super::session::{Broken, Bug, Session, until_it_works};

const FRAMES: u32 = 40;

/// Each frame's word must arrive.
pub fn run(adapter: &wgpu::Adapter, bug: Bug) {
    until_it_works(adapter, bug, |session| {
        let (target, (sender, returned)) = (target(session)?, mpsc::channel::<(wgpu::Buffer, bool)>());
        let (mut free, mut in_flight, mut made) = (Vec::new(), VecDeque::new(), 0..);
        for frame in 0..FRAMES {
            session.poll(wgpu::PollType::Poll)?;
            for (chunk, is_mapped) in returned.try_iter() {
                let oldest = in_flight.pop_front().filter(|_| bug == Bug::TakesMapsToComeInOrder);
                free.extend((is_mapped || bug == Bug::IgnoresAFailedMap).then_some(oldest.unwrap_or(chunk)));
            }
            let new = || {
                session.buffer(
                    &format!("staging {}", made.next().unwrap_or(0)),
                    4,
                    BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
                )
            };
            let chunk = free.pop().map_or_else(new, Ok)?;
            chunk.get_mapped_range_mut(..).expect("it is mapped").copy_from_slice(&(frame + 1).to_le_bytes());
            chunk.unmap();
            let mut encoder = session.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&chunk, 0, &target, 4 * u64::from(frame), 4);
            let (again, sender) = (chunk.clone(), sender.clone());
            let recall = move |mapped: Result<(), _>| _ = sender.send((again, mapped.is_ok()));
            if bug == Bug::MapsBeforeItSubmits {
                chunk.map_async(wgpu::MapMode::Write, .., recall);
            } else {
                encoder.map_buffer_on_submit(&chunk, wgpu::MapMode::Write, .., recall);
            }
            session.queue.submit([encoder.finish()]);
            in_flight.push_back(chunk);
        }
        has_every_word(session, &target)
    });
}

/// The same, with wgpu's own.
pub fn run_belt(adapter: &wgpu::Adapter) {
    until_it_works(adapter, Bug::None, |session| {
        let (target, mut belt) = (target(session)?, wgpu::util::StagingBelt::new(session.device.clone(), 64));
        for frame in 0..FRAMES {
            let mut encoder = session.device.create_command_encoder(&Default::default());
            let size = wgpu::BufferSize::new(4).expect("it is not zero");
            belt.write_buffer(&mut encoder, &target, 4 * u64::from(frame), size)
                .copy_from_slice(&(frame + 1).to_le_bytes());
            belt.finish();
            session.queue.submit([encoder.finish()]);
            belt.recall();
        }
        has_every_word(session, &target)
    });
}

fn target(session: &Session) -> Result<wgpu::Buffer, Broken> {
    session.buffer("target", 4 * u64::from(FRAMES), BufferUsages::MAP_READ | BufferUsages::COPY_DST)
}

fn has_every_word(session: &Session, target: &wgpu::Buffer) -> Result<(), Broken> {
    let (sender, mapped) = mpsc::channel();
    target.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
    session.wait()?;
    mapped.try_recv().expect("a wait brings the callback").map_err(|_| Broken)?;
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&target.get_mapped_range(..).expect("it is mapped"));
    assert!(words.into_iter().eq(1..=FRAMES), "a word is missing");
    Ok(())
}
