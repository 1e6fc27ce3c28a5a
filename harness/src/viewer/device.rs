//! The viewer's backend, which can change under a playing scene. The engine takes a change as a device loss.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use viewproof_core::Fault;
use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Reopening, Wait};
use viewproof_core::plan::{FramePlan, ImageId};
use viewproof_reference::Reference;

use crate::check::{Judged, judge_view};
use crate::device::profile_for;
use crate::{Error, Gpu, ViewFrame};

/// What draws the pictures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Drawer {
    /// The CPU reference.
    #[default]
    Reference,
    /// wgpu.
    Gpu,
    /// wgpu, with its wrong pixels in red and the loosely bounded ones in blue.
    Verdict,
}

/// With both, each gets every plan, and wgpu's results are the ones that come back.
struct Parts {
    gpu: Option<Gpu>,
    reference: Option<Reference>,
}

/// `None` once it has been dropped on purpose.
#[derive(Clone, Default)]
struct SharedDevice(Rc<RefCell<Option<Parts>>>);

impl SharedDevice {
    fn with<T>(
        &self,
        call: impl FnOnce(&mut dyn Backend, Option<&mut Reference>) -> Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        match &mut *self.0.borrow_mut() {
            Some(Parts { gpu: Some(gpu), reference }) => call(gpu, reference.as_mut()),
            Some(Parts { reference: Some(reference), .. }) => call(reference, None),
            _ => Err(BackendError::Lost(Fault::new("another was asked for"))),
        }
    }
}

impl Backend for SharedDevice {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        self.with(|first, second| {
            first.submit(plan)?;
            second.map_or(Ok(()), |second| second.submit(plan).and(second.poll(Wait::No, &mut |_| {})))
        })
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.with(|first, _| first.poll(wait, on_event))
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        self.with(|first, _| first.read_image(image))
    }
}

pub(super) struct ViewerDevice {
    backend: Reopening<SharedDevice>,
    parts: SharedDevice,
    drawer: Rc<Cell<Drawer>>,
}

impl ViewerDevice {
    /// One that cannot be opened now counts as lost, so the first frame tries again.
    pub fn new(drawer: Drawer) -> Self {
        let parts = SharedDevice::default();
        let drawer = Rc::new(Cell::new(drawer));
        let shared = parts.clone();
        let wanted = drawer.clone();
        let open = move || {
            shared.0.take();
            let gpu = (wanted.get() != Drawer::Reference).then(Gpu::open).transpose().map_err(Fault::new)?;
            shared
                .0
                .replace(Some(Parts { gpu, reference: (wanted.get() != Drawer::Gpu).then(Reference::new) }));
            Ok(shared.clone())
        };
        Self { backend: Reopening::new(open().unwrap_or_default(), open), parts, drawer }
    }

    pub fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    pub fn switch_to(&self, drawer: Drawer) {
        if self.drawer.replace(drawer) != drawer {
            self.rebuild();
        }
    }

    /// Drops the backends, so that the next frame finds the device lost and opens it again.
    pub fn rebuild(&self) {
        self.parts.0.take();
    }

    /// Loses wgpu's device as a driver would, with no word to the backend.
    pub fn destroy(&self) {
        for gpu in self.parts.0.borrow().iter().flat_map(|parts| &parts.gpu) {
            gpu.device().destroy();
        }
    }

    pub fn name(&self) -> String {
        let adapter = self
            .parts
            .0
            .borrow()
            .as_ref()
            .and_then(|parts| Some(parts.gpu.as_ref()?.device().adapter_info().name));
        adapter.unwrap_or("the reference".into())
    }

    /// `None` unless both draw.
    pub fn judge(&self, plan: &FramePlan, view: &ViewFrame) -> Option<Result<Judged, Error>> {
        let Some(Parts { gpu: Some(gpu), reference: Some(reference) }) = &mut *self.parts.0.borrow_mut()
        else {
            return None;
        };
        let profile = profile_for(&gpu.device().adapter_info());
        Some(judge_view((reference, gpu), &profile, [plan; 2], view.clone(), |_, _| {}))
    }
}
