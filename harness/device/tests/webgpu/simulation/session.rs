//! A device as a careful program holds it, and the bugs that can be planted in the two rings.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    None,
    DeliversOutOfOrder,
    LeaksASlotOnError,
    UsesAStaleSize,
    KeepsAStaleReadyFlag,
    NeverUnmaps,
    IgnoresRowPadding,
    TrustsTwoFrames,
    NeverPolls,
    KeepsEveryBuffer,
    IgnoresATimeout,
    UnwrapsAfterALoss,
    LetsAPollPanic,
    TakesMapsToComeInOrder,
    IgnoresAFailedMap,
    MapsBeforeItSubmits,
}

/// The device is lost, or has had no memory. Another must be opened.
#[derive(Debug)]
pub struct Broken;

pub struct Session {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub bug: Bug,
    is_broken: Arc<AtomicBool>,
}

/// Starts afresh for as long as the device breaks.
pub fn until_it_works(adapter: &wgpu::Adapter, bug: Bug, work: impl Fn(&Session) -> Result<(), Broken>) {
    while let Err(broken) = work(&Session::open(adapter, bug)) {
        assert!(bug != Bug::UnwrapsAfterALoss, "{broken:?}");
    }
}

impl Session {
    fn open(adapter: &wgpu::Adapter, bug: Bug) -> Self {
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Default::default())).expect("it opens");
        let is_broken = Arc::new(AtomicBool::new(false));
        let (on_loss, on_error) = (is_broken.clone(), is_broken.clone());
        device.set_device_lost_callback(move |_, _| on_loss.store(true, SeqCst));
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.fetch_or(matches!(error, wgpu::Error::OutOfMemory { .. }), SeqCst);
            assert!(on_error.load(SeqCst), "{error}");
        }));
        Self { device, queue, bug, is_broken }
    }

    pub fn check(&self) -> Result<(), Broken> {
        if self.is_broken.load(SeqCst) { Err(Broken) } else { Ok(()) }
    }

    /// It says whether it ended in time.
    pub fn poll(&self, how: wgpu::PollType) -> Result<bool, Broken> {
        let poll = || self.device.poll(how).is_ok();
        let is_in_time = if self.bug == Bug::LetsAPollPanic {
            poll()
        } else {
            catch_unwind(AssertUnwindSafe(poll)).unwrap_or(false)
        };
        self.check().map(|()| is_in_time)
    }

    pub fn wait(&self) -> Result<(), Broken> {
        let patiently = || wgpu::PollType::Wait {
            submission_index: None,
            timeout: Some(std::time::Duration::from_secs(5)),
        };
        while !self.poll(patiently())? && self.bug != Bug::IgnoresATimeout {}
        Ok(())
    }

    pub fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer, Broken> {
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation,
        });
        self.check().map(|()| buffer)
    }
}
