//! Writes views' frames as PNG sequences or video, on worker threads, with a manifest.
//!
//! ```
//! use viewproof::camera::Camera;
//! use viewproof::engine::{Engine, ViewSettings};
//! use viewproof::output::WhenFull;
//! use viewproof::record::{PngSequence, Recording};
//! use viewproof::{Pose, Reference, Size};
//!
//! let mut engine = Engine::new();
//! let mut backend = Reference::new();
//! let folder = tempfile::tempdir()?;
//! let view = engine.add_view("door", ViewSettings::new(Size::new(64, 36)?), Camera::free(Pose::default())?)?;
//! let mut recording = Recording::new(30.0);
//! let track = recording.track("door", PngSequence::new(folder.path()), WhenFull::Wait)?;
//! engine.subscribe(view, track.subscription())?;
//! for frame in 0..10 {
//!     engine.frame(&mut backend, &mut (), f64::from(frame) / 30.0)?;
//! }
//! engine.flush(&mut backend)?;
//! assert_eq!(recording.finish().views[0].last_good_frame(), Some(10));
//! assert!(folder.path().join("00010.png").is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod encoder;
mod fragments;
mod manifest;
mod sinks;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::JoinHandle;

use viewproof_core::engine::Subscription;
use viewproof_core::output::{ChannelOrder, Origin, Pixels, Readout, WhenFull};
use viewproof_core::{Fault, Size};

pub use self::manifest::{DropCause, Manifest, RecordedView};
pub use self::sinks::{PngSequence, Video};
use crate::Error;

/// How many pictures a sink has, being written or waiting. They take turns, so a stall takes no more memory.
const PICTURES_PER_TRACK: usize = 3;

/// Where one view's frames go. It runs on a thread of its own.
pub trait Sink: Send + 'static {
    /// Takes a frame. Numbers rise, and may have gaps. After an error only `finish` is called.
    fn write(&mut self, frame: u64, pixels: Pixels<'_>) -> Result<(), Error>;
    /// Saves what is still on its way.
    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }
    /// The last frame that is safely stored.
    fn last_saved(&self) -> Option<u64>;
    /// The files or folders that hold its frames.
    fn paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// One frame's rows, packed and top first.
struct Queued {
    frame: u64,
    size: Size,
    order: ChannelOrder,
    bytes: Vec<u8>,
}

/// The way into one sink.
#[derive(Clone)]
pub struct Track {
    /// `None` ends the worker, since a subscription may keep a sender for ever.
    queue: Sender<Option<Queued>>,
    free: Rc<Receiver<Vec<u8>>>,
    when_full: WhenFull,
    record: Rc<RefCell<RecordedView>>,
}

impl Track {
    /// Queues a copy of a frame. Returns false if the sink has stopped, and the manifest then says why.
    #[must_use]
    pub fn push(&self, frame: u64, pixels: Pixels<'_>) -> bool {
        let free = match self.when_full {
            WhenFull::Drop => self.free.try_recv(),
            _ => self.free.recv().map_err(Into::into),
        };
        if free == Err(TryRecvError::Empty) {
            self.record.borrow_mut().drops.push((frame, DropCause::QueueFull));
            return true;
        }
        self.record.borrow_mut().frames.push(frame);
        let Ok(mut bytes) = free else { return false };
        bytes.clear();
        bytes.reserve_exact(4 * pixels.size().area());
        for row in pixels.rows(Origin::TopLeft) {
            bytes.extend_from_slice(row);
        }
        self.queue.send(Some(Queued { frame, size: pixels.size(), order: pixels.order(), bytes })).is_ok()
    }

    /// A subscriber that pushes each readback, under the engine's frame number. It fails when the sink stops.
    pub fn subscription(&self) -> Subscription {
        let track = self.clone();
        Subscription::default().on_pixels(self.when_full, move |info, readout, _| {
            let cause = match readout {
                Readout::Pixels(pixels) if track.push(info.host_frame, *pixels) => return Ok(()),
                Readout::Pixels(_) => return Err(Fault::new("its recording has stopped")),
                Readout::Dropped => DropCause::RingFull,
                Readout::Lost => DropCause::DeviceLost,
                _ => DropCause::ReadbackFailed,
            };
            track.record.borrow_mut().drops.push((info.host_frame, cause));
            Ok(())
        })
    }
}

type Worker = JoinHandle<(Box<dyn Sink>, Result<(), Error>)>;

/// Any number of tracks on one fixed timestep. Frame 1 is at 0 seconds.
pub struct Recording {
    fps: f64,
    tracks: Vec<(Track, Worker)>,
}

fn drain(sink: &mut dyn Sink, queue: Receiver<Option<Queued>>, free: Sender<Vec<u8>>) -> Result<(), Error> {
    let written =
        queue.into_iter().map_while(|queued| queued).try_for_each(|Queued { frame, size, order, bytes }| {
            sink.write(frame, Pixels::new(&bytes, size)?.in_order(order))?;
            drop(free.send(bytes));
            Ok(())
        });
    drop(free);
    written.and(sink.finish())
}

impl Recording {
    /// A recorder with no tracks yet.
    pub fn new(fps: f64) -> Self {
        Self { fps, tracks: Vec::new() }
    }

    /// Starts a worker for a view. `when_full` holds for its queue, and for its subscription's readback ring.
    pub fn track(&mut self, name: &str, sink: impl Sink, when_full: WhenFull) -> Result<Track, Error> {
        let (queue, queued) = channel();
        let (freed, free) = channel();
        let mut sink = Box::new(sink) as Box<dyn Sink>;
        for _ in 0..PICTURES_PER_TRACK {
            drop(freed.send(Vec::new()));
        }
        let worker = spawn(move || {
            let drained = drain(&mut *sink, queued, freed);
            (sink, drained)
        })?;
        let track =
            Track { queue, free: free.into(), when_full, record: Rc::new(RecordedView::new(name).into()) };
        self.tracks.push((track.clone(), worker));
        Ok(track)
    }

    /// Waits for every sink, and says what each has saved.
    pub fn finish(mut self) -> Manifest {
        self.close()
    }

    fn close(&mut self) -> Manifest {
        for (track, _) in &self.tracks {
            drop(track.queue.send(None));
        }
        let views = self.tracks.drain(..).map(|(track, worker)| {
            let mut record = track.record.borrow().clone();
            match worker.join() {
                Ok((sink, result)) => record.settle(sink.last_saved(), sink.paths(), result),
                Err(_) => record.settle(None, Vec::new(), Err(Error::Machine("its sink panicked".into()))),
            }
            record
        });
        Manifest { fps: self.fps, views: views.collect(), planes: Vec::new() }
    }
}

/// An early return still leaves whole files.
impl Drop for Recording {
    fn drop(&mut self) {
        self.close();
    }
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<JoinHandle<T>, Error> {
    std::thread::Builder::new()
        .spawn(work)
        .map_err(|cause| Error::Machine(format!("could not start a thread: {cause}")))
}
