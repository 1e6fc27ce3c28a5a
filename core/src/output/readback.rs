//! A bounded queue of copies from the device to the CPU.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use super::{Picture, Pixels};
use crate::{Fault, Size};

/// What a [`ReadbackRing`] asks of a device. No call may block.
pub trait ReadbackDevice {
    /// What is read.
    type Image;
    /// Memory that the CPU can map.
    type Buffer: PartialEq;

    /// Room for an image of this size.
    fn create_readback(&mut self, size: Size) -> Result<Self::Buffer, Fault>;
    /// Starts a copy. The host calls [`ReadbackRing::complete`] when it has ended.
    fn start_readback(&mut self, image: &Self::Image, buffer: &Self::Buffer) -> Result<(), Fault>;
    /// Called once for each buffer, perhaps with its copy still in flight.
    fn release_readback(&mut self, buffer: Self::Buffer) -> Result<(), Fault>;
}

/// What a consumer wants when every slot is in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum WhenFull {
    /// Drop the new frame, and count it.
    Drop,
    /// Hold the frame until a slot is free.
    Wait,
}

/// How a request ended. Each ends exactly once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Readout<'a> {
    /// The pixels, which last only for this call.
    Pixels(Pixels<'a>),
    /// The ring was full.
    Dropped,
    /// The device was lost, or the ring closed, before the copy ended.
    Lost,
    /// The copy failed.
    Failed(Fault),
}

/// What became of a request.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub enum Requested {
    /// It is in flight, and ends through [`ReadbackRing::complete`] or [`ReadbackRing::abandon`].
    Started,
    /// It has ended already.
    Ended(Readout<'static>),
    /// It was not taken. Complete an earlier one, and ask again.
    MustWait,
}

/// How many requests have ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadbackCounters {
    /// With pixels.
    pub delivered: u64,
    /// Because the ring was full.
    pub dropped: u64,
    /// With the device.
    pub lost: u64,
    /// In an error.
    pub failed: u64,
}

struct PendingReadback<T, B> {
    tag: T,
    buffer: B,
    size: Size,
    /// The result, if it came before an earlier request's.
    early: Option<Result<Picture, Fault>>,
}

/// Hands results back in the order of their requests, each with the caller's tag.
///
/// ```
/// use viewproof_core::output::{Pixels, ReadbackDevice, ReadbackRing, Readout, Requested, WhenFull};
/// use viewproof_core::{Fault, Size};
///
/// struct Device(u32);
/// impl ReadbackDevice for Device {
///     type Image = ();
///     type Buffer = u32;
///     fn create_readback(&mut self, _: Size) -> Result<u32, Fault> { self.0 += 1; Ok(self.0) }
///     fn start_readback(&mut self, _: &(), _: &u32) -> Result<(), Fault> { Ok(()) }
///     fn release_readback(&mut self, _: u32) -> Result<(), Fault> { Ok(()) }
/// }
///
/// let mut device = Device(0);
/// let mut ring = ReadbackRing::new();
/// let size = Size::new(1, 1)?;
/// for frame in ["first", "second"] {
///     assert!(matches!(ring.request(&mut device, &(), size, frame, WhenFull::Drop), Requested::Started));
/// }
/// let mut arrived = Vec::new();
/// for buffer in [2, 1] {
///     ring.complete(&buffer, Ok(Pixels::new(&[0; 4], size)?), |frame, _: Readout<'_>| arrived.push(frame));
/// }
/// assert_eq!(arrived, ["first", "second"]);
/// # Ok::<(), viewproof_core::Invalid>(())
/// ```
pub struct ReadbackRing<T, D: ReadbackDevice> {
    slots: usize,
    in_flight: VecDeque<PendingReadback<T, D::Buffer>>,
    idle: Vec<(D::Buffer, Size)>,
    counters: ReadbackCounters,
}

impl<T, D: ReadbackDevice> Default for ReadbackRing<T, D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, D: ReadbackDevice> ReadbackRing<T, D> {
    /// A ring of 4 slots.
    pub fn new() -> Self {
        Self::with_slots(const { NonZeroUsize::new(4).unwrap() })
    }

    /// A ring that holds at most this many buffers.
    pub fn with_slots(slots: NonZeroUsize) -> Self {
        Self {
            slots: slots.get(),
            in_flight: VecDeque::new(),
            idle: Vec::new(),
            counters: Default::default(),
        }
    }

    /// How many requests have not ended.
    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// Whether a new request would wait or be dropped.
    pub fn is_full(&self) -> bool {
        self.in_flight.len() == self.slots
    }

    /// How many requests have ended in each way.
    pub fn counters(&self) -> ReadbackCounters {
        self.counters
    }

    /// Asks for the pixels of `image`.
    pub fn request(
        &mut self,
        device: &mut D,
        image: &D::Image,
        size: Size,
        tag: T,
        when_full: WhenFull,
    ) -> Requested {
        let ending = match (self.is_full(), when_full) {
            (true, WhenFull::Wait) => return Requested::MustWait,
            (true, WhenFull::Drop) => Readout::Dropped,
            (false, _) => match self.start(device, image, size) {
                Ok(buffer) => {
                    self.in_flight.push_back(PendingReadback { tag, buffer, size, early: None });
                    return Requested::Started;
                }
                Err(fault) => Readout::Failed(fault),
            },
        };
        Requested::Ended(self.counted(ending))
    }

    fn start(&mut self, device: &mut D, image: &D::Image, size: Size) -> Result<D::Buffer, Fault> {
        while let Some(outdated) = self.idle.iter().position(|(_, held)| *held != size) {
            device.release_readback(self.idle.remove(outdated).0)?;
        }
        let buffer = match self.idle.pop() {
            Some((buffer, _)) => buffer,
            None => device.create_readback(size)?,
        };
        match device.start_readback(image, &buffer) {
            Ok(()) => Ok(buffer),
            Err(fault) => {
                self.idle.push((buffer, size));
                Err(fault)
            }
        }
    }

    /// Takes the result of the copy into `buffer`, and ends every request whose turn has come.
    /// Returns false if no request is waiting for that buffer.
    pub fn complete(
        &mut self,
        buffer: &D::Buffer,
        result: Result<Pixels<'_>, Fault>,
        mut end: impl FnMut(T, Readout<'_>),
    ) -> bool {
        match self.in_flight.iter().position(|request| request.buffer == *buffer && request.early.is_none()) {
            None => return false,
            Some(0) => self.end_oldest(result.map_or_else(Readout::Failed, Readout::Pixels), &mut end),
            Some(later) => self.in_flight[later].early = Some(result.map(|pixels| pixels.to_picture())),
        }
        while let Some(early) = self.in_flight.front_mut().and_then(|request| request.early.take()) {
            match early {
                Ok(picture) => self.end_oldest(Readout::Pixels(picture.as_pixels()), &mut end),
                Err(fault) => self.end_oldest(Readout::Failed(fault), &mut end),
            }
        }
        true
    }

    /// Ends every request as lost and releases every buffer. Returns every release error. The ring stays usable.
    pub fn abandon(&mut self, device: &mut D, mut end: impl FnMut(T, Readout<'_>)) -> Vec<Fault> {
        while !self.in_flight.is_empty() {
            self.end_oldest(Readout::Lost, &mut end);
        }
        self.idle.drain(..).filter_map(|(buffer, _)| device.release_readback(buffer).err()).collect()
    }

    fn end_oldest(&mut self, readout: Readout<'_>, end: &mut impl FnMut(T, Readout<'_>)) {
        if let Some(request) = self.in_flight.pop_front() {
            self.idle.push((request.buffer, request.size));
            end(request.tag, self.counted(readout));
        }
    }

    fn counted<'a>(&mut self, readout: Readout<'a>) -> Readout<'a> {
        *match readout {
            Readout::Pixels(_) => &mut self.counters.delivered,
            Readout::Dropped => &mut self.counters.dropped,
            Readout::Lost => &mut self.counters.lost,
            Readout::Failed(_) => &mut self.counters.failed,
        } += 1;
        readout
    }
}
