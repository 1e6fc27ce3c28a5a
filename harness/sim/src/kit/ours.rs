//! Viewproof's own parts behind the kit's traits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use viewproof_core::output::{
    CaptureDevice, Pixels, ReadbackRing, Requested, Router, Routing, SubscriberId, Subscription, WhenFull,
};
use viewproof_core::upload::{DirtySet, Upload, UploadDevice, UploadRing};
use viewproof_core::viewports::{Read, Viewport, ViewportGraph};
use viewproof_core::{Fault, Size};

use super::{
    Callback, Captures, Copier, Ending, Memory, OutputRouter, Placement, Reaction, ReadbackQueue, Uploader,
    ViewportSorter,
};
use crate::Canary;
use crate::canaries::Plant;

/// Small enough that large snapshots on a late device meet back-pressure.
const BUDGET_BYTES: usize = 16 << 10;

pub(crate) fn uploader(memory: Memory, canary: Option<&Canary>) -> Box<dyn Uploader> {
    if let Some(Plant::Uploader(make)) = canary.map(Canary::plant) {
        make(memory)
    } else {
        Box::new(Ring::on(memory))
    }
}

pub(crate) fn queue(copier: Copier, canary: Option<&Canary>) -> Box<dyn ReadbackQueue> {
    if let Some(Plant::Queue(make)) = canary.map(Canary::plant) {
        make(copier)
    } else {
        Box::new(Queue::on(copier))
    }
}

pub(crate) fn router(captures: Captures, canary: Option<&Canary>) -> Box<dyn OutputRouter> {
    if let Some(Plant::Router(make)) = canary.map(Canary::plant) {
        make(captures)
    } else {
        Box::new(Routes::on(captures))
    }
}

pub(crate) fn sorter(canary: Option<&Canary>) -> Box<dyn ViewportSorter> {
    if let Some(Plant::Sorter(make)) = canary.map(Canary::plant) {
        make()
    } else {
        Box::new(ViewportGraph::new())
    }
}

pub(crate) struct Ring<D: UploadDevice>(UploadRing<D>, pub D);

impl<D: UploadDevice> Ring<D> {
    pub fn on(device: D) -> Self {
        Self(UploadRing::new().with_budget(BUDGET_BYTES), device)
    }
}

impl<D: UploadDevice<Buffer = u64>> Uploader for Ring<D> {
    fn upload(&mut self, snapshot: &[u8], dirty: &DirtySet, stride_bytes: usize) -> Result<Placement, Fault> {
        let buffer = self.0.upload(&mut self.1, Upload::new(snapshot, dirty, stride_bytes).merge_gap(1));
        Ok(Placement::new(*buffer.map_err(Fault::new)?, 0))
    }

    fn mark_submitted(&mut self) -> Result<(), Fault> {
        self.0.mark_submitted(&mut self.1).map_err(Fault::new)
    }

    fn close(&mut self) {
        self.0.close(&mut self.1);
    }
}

pub(crate) struct Queue(ReadbackRing<u64, Copier>, Copier);

impl Queue {
    pub fn on(copier: Copier) -> Self {
        Self(ReadbackRing::new(), copier)
    }
}

impl ReadbackQueue for Queue {
    fn request(&mut self, frame: u64, size: Size, when_full: WhenFull, end: Ending<'_>) -> bool {
        match self.0.request(&mut self.1, &frame, size, frame, when_full) {
            Requested::Ended(readout) => end(frame, readout),
            Requested::MustWait => return false,
            _ => {}
        }
        true
    }

    fn complete(&mut self, buffer: u64, result: Result<Pixels<'_>, Fault>, end: Ending<'_>) {
        self.0.complete(&buffer, result, end);
    }

    fn abandon(&mut self, end: Ending<'_>) {
        self.0.abandon(&mut self.1, end);
    }
}

pub(crate) struct Routes {
    router: Router<Numbers>,
    device: Captures,
    ids: Ids,
}

type Ids = Rc<RefCell<BTreeMap<u32, SubscriberId>>>;

enum Numbers {}

impl Routing for Numbers {
    type View = u32;
    type Image = u64;
    type Factory = ();
    type Change = ();
}

impl CaptureDevice<Numbers> for Captures {
    type Source = u32;

    fn create_capture(&mut self, (): &(), size: Size) -> Result<u64, Fault> {
        self.create(size)
    }

    fn capture(&mut self, view: &u32, image: &u64) -> Result<(), Fault> {
        Captures::capture(self, *view, *image)
    }

    fn release_capture(&mut self, image: u64) -> Result<(), Fault> {
        self.release(image)
    }
}

fn subscription(mut callback: Callback, ids: Ids) -> Subscription<Numbers> {
    Subscription::<Numbers>::default().on_frame(move |frame, requests| {
        match callback(frame.info.number, *frame.image) {
            Reaction::None => {}
            Reaction::Fail => return Err(Fault::new("the callback failed")),
            Reaction::Close(id) => {
                if let Some(id) = ids.borrow().get(&id) {
                    requests.close(*id);
                }
            }
            Reaction::Subscribe(id, callback) => {
                ids.borrow_mut()
                    .insert(id, requests.subscribe(frame.info.view, subscription(callback, ids.clone())));
            }
        }
        Ok(())
    })
}

impl Routes {
    pub fn on(device: Captures) -> Self {
        Self { router: Router::new(), device, ids: Ids::default() }
    }
}

impl OutputRouter for Routes {
    fn subscribe(&mut self, view: u32, subscriber: u32, callback: Callback) {
        let id = self.router.subscribe(view, subscription(callback, self.ids.clone()));
        self.ids.borrow_mut().insert(subscriber, id.expect("it is closed last"));
    }

    fn unsubscribe(&mut self, subscriber: u32) {
        if let Some(id) = self.ids.borrow().get(&subscriber) {
            self.router.unsubscribe(&mut self.device, *id);
        }
    }

    fn publish(&mut self, view: u32, size: Size) {
        self.router.capture(&mut self.device, view, &view, size, 0);
        self.router.deliver(&mut self.device, view);
    }

    fn close(&mut self) {
        self.router.close(&mut self.device);
    }
}

impl ViewportSorter for ViewportGraph<u32> {
    fn set(&mut self, key: u32, viewport: Viewport<u32>) {
        ViewportGraph::set(self, key, viewport).expect("no viewport is its own ancestor");
    }

    fn remove(&mut self, key: u32) {
        ViewportGraph::remove(self, key);
    }

    fn declare_reads(&mut self, reader: u32, reads: &[Read<u32>]) {
        ViewportGraph::declare_reads(self, reader, reads.iter().copied());
    }

    fn frame(&mut self) -> Vec<u32> {
        let order = self.schedule().order.clone();
        for key in &order {
            self.mark_drawn(*key, []);
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Failure, kit};

    #[test]
    fn the_upload_ring_passes_the_kit() -> Result<(), Failure> {
        kit::check_uploader(Ring::on)
    }

    #[test]
    fn the_readback_ring_passes_the_kit() -> Result<(), Failure> {
        kit::check_readback_queue(Queue::on)
    }

    #[test]
    fn the_router_passes_the_kit() -> Result<(), Failure> {
        kit::check_output_router(Routes::on)
    }

    #[test]
    fn the_viewport_graph_passes_the_kit() -> Result<(), Failure> {
        kit::check_viewport_sorter(ViewportGraph::new)
    }
}
