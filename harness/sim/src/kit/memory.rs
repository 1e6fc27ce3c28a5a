//! A device with buffers and fences, whose draws run late.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use viewproof_core::Fault;
use viewproof_core::upload::UploadDevice;

use super::Placement;
use super::resources::{Call, SimulatedResources};
use crate::broken::{Checked, Valid, check};
use crate::log::Log;
use crate::rules;

const LARGEST_BUFFER_BYTES: usize = 64 << 20;
/// No snapshot has this byte, so storage that was never written shows.
const UNWRITTEN: u8 = 0;

type Bytes = Rc<RefCell<Vec<u8>>>;

pub(super) enum Resource {
    Buffer(Bytes),
    /// Behind this many draws.
    Fence(u64),
}

struct QueuedDraw {
    due_tick: u64,
    bytes: Bytes,
    offset_bytes: usize,
    snapshot: Vec<u8>,
}

pub(super) struct MemoryState {
    pub resources: SimulatedResources<Resource>,
    in_flight: VecDeque<QueuedDraw>,
    finished_draws: u64,
}

/// The device for an [`Uploader`](super::Uploader). Its clones are the same device.
///
/// A write lands at once, as in mapped memory. A draw reads its buffer when it runs, some frames later, and keeps
/// a released buffer alive until then.
#[derive(Clone)]
pub struct Memory(pub(super) Rc<RefCell<MemoryState>>);

impl MemoryState {
    fn bytes(&mut self, buffer: u64) -> Result<Bytes, Fault> {
        match self.resources.get(buffer)? {
            Resource::Buffer(bytes) => Ok(bytes.clone()),
            Resource::Fence(_) => {
                Err(self.resources.misuse(rules::THE_DEVICE_TAKES_EVERY_CALL, "a fence is used as a buffer"))
            }
        }
    }

    pub fn draw(&mut self, placement: Placement, snapshot: &[u8], due_tick: u64) -> Checked {
        let bytes = self.bytes(placement.buffer).valid()?;
        let offset_bytes = placement.offset_bytes;
        self.in_flight.push_back(QueuedDraw { due_tick, bytes, offset_bytes, snapshot: snapshot.into() });
        Ok(())
    }

    pub fn run_until(&mut self, tick: u64) -> Checked {
        while let Some(QueuedDraw { bytes, offset_bytes, snapshot, .. }) =
            self.in_flight.pop_front_if(|draw| draw.due_tick <= tick)
        {
            self.finished_draws += 1;
            let bytes = bytes.borrow();
            let found = bytes.get(offset_bytes..).unwrap_or_default();
            let wrong = (0..snapshot.len()).find(|&index| found.get(index) != Some(&snapshot[index]));
            check!(
                wrong.is_none(),
                rules::DRAWS_READ_THEIR_SNAPSHOT,
                "draw {} found another value in byte {} of {}",
                self.finished_draws,
                wrong.unwrap_or(0),
                snapshot.len()
            );
        }
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        !self.in_flight.is_empty()
    }

    /// A fence counts as one byte.
    pub fn held_bytes(&self) -> usize {
        let size = |resource: &Resource| {
            if let Resource::Buffer(bytes) = resource { bytes.borrow().len() } else { 1 }
        };
        self.resources.live.values().map(size).sum()
    }
}

impl Memory {
    pub(super) fn new(log: &Rc<Log>) -> Self {
        Self(Rc::new(
            MemoryState {
                resources: SimulatedResources::new(log),
                in_flight: VecDeque::new(),
                finished_draws: 0,
            }
            .into(),
        ))
    }
}

impl UploadDevice for Memory {
    type Buffer = u64;
    type Fence = u64;

    fn create_buffer(&mut self, size_bytes: usize) -> Result<u64, Fault> {
        let resources = &mut self.0.borrow_mut().resources;
        if size_bytes > LARGEST_BUFFER_BYTES {
            return Err(resources.misuse(
                rules::MEMORY_IS_BOUNDED,
                format_args!("it asks for a buffer of {size_bytes} bytes"),
            ));
        }
        resources.create(Call::Allocation, Resource::Buffer(Rc::new(vec![UNWRITTEN; size_bytes].into())))
    }

    fn write(&mut self, buffer: &u64, offset_bytes: usize, bytes: &[u8]) -> Result<(), Fault> {
        let state = &mut *self.0.borrow_mut();
        let storage = state.bytes(*buffer)?;
        let length = bytes.len();
        let storage = &mut *storage.borrow_mut();
        let range = storage.get_mut(offset_bytes..).and_then(|rest| rest.get_mut(..length));
        let Some(range) = range.filter(|_| (offset_bytes | length).is_multiple_of(4)) else {
            let message = format_args!(
                "a write of {length} bytes at {offset_bytes} is past the end, or not aligned to 4"
            );
            return Err(state.resources.misuse(rules::THE_DEVICE_TAKES_EVERY_CALL, message));
        };
        state.resources.attempt(Call::Write).map(|()| range.copy_from_slice(bytes))
    }

    fn create_fence(&mut self) -> Result<u64, Fault> {
        let state = &mut *self.0.borrow_mut();
        state
            .resources
            .create(Call::Fence, Resource::Fence(state.finished_draws + state.in_flight.len() as u64))
    }

    fn is_signalled(&mut self, fence: &u64) -> Result<bool, Fault> {
        let MemoryState { resources, finished_draws, .. } = &mut *self.0.borrow_mut();
        match *resources.get(*fence)? {
            Resource::Fence(draws) => resources.attempt(Call::Poll).map(|()| draws <= *finished_draws),
            Resource::Buffer(_) => {
                Err(resources.misuse(rules::THE_DEVICE_TAKES_EVERY_CALL, "a buffer is used as a fence"))
            }
        }
    }

    fn release_buffer(&mut self, buffer: u64) -> Result<(), Fault> {
        self.0.borrow_mut().resources.release(buffer)
    }

    fn release_fence(&mut self, fence: u64) -> Result<(), Fault> {
        self.0.borrow_mut().resources.release(fence)
    }
}
