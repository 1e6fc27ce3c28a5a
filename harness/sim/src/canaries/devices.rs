//! Bugs that wrap the device.

use std::collections::BTreeSet;

use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::output::Picture;
use viewproof_core::plan::{Creation, FramePlan, ImageId, Submission};

pub(super) type FaultyDevice = Box<dyn Backend>;
type EventSink<'a> = &'a mut dyn FnMut(Event<'_>);

/// Each hook passes things on unchanged, unless the bug is in it.
pub(super) trait Bug: 'static {
    fn submit(&mut self, plan: &FramePlan, device: &mut dyn Backend) -> Result<(), BackendError> {
        device.submit(plan)
    }

    fn before_poll(&mut self, _: EventSink<'_>) {}

    fn event(&mut self, event: Event<'_>, sink: EventSink<'_>) {
        sink(event);
    }

    fn lost(&mut self) {}
}

struct Wrapped<B>(B, FaultyDevice);

pub(super) fn wrap(device: FaultyDevice, bug: impl Bug) -> FaultyDevice {
    Box::new(Wrapped(bug, device))
}

impl<B: Bug> Wrapped<B> {
    fn watch(&mut self, result: Result<(), BackendError>) -> Result<(), BackendError> {
        if matches!(result, Err(BackendError::Lost(_))) {
            self.0.lost();
        }
        result
    }
}

impl<B: Bug> Backend for Wrapped<B> {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        let result = self.0.submit(plan, &mut *self.1);
        self.watch(result)
    }

    fn poll(&mut self, wait: Wait, on_event: EventSink<'_>) -> Result<(), BackendError> {
        self.0.before_poll(on_event);
        let result = self.1.poll(wait, &mut |event| self.0.event(event, on_event));
        self.watch(result)
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        self.1.read_image(image)
    }
}

pub(super) fn signals_early(device: FaultyDevice) -> FaultyDevice {
    struct Early(Option<Submission>);
    impl Bug for Early {
        fn submit(&mut self, plan: &FramePlan, device: &mut dyn Backend) -> Result<(), BackendError> {
            self.0 = Some(plan.submission).filter(|_| plan.frame_data.is_some());
            device.submit(plan)
        }

        fn before_poll(&mut self, sink: EventSink<'_>) {
            if let Some(submission) = self.0.take() {
                sink(Event::Completed(submission));
            }
        }
    }
    wrap(device, Early(None))
}

pub(super) fn repeats_pixels(device: FaultyDevice) -> FaultyDevice {
    struct Repeating(Option<Picture>);
    impl Bug for Repeating {
        fn event(&mut self, event: Event<'_>, sink: EventSink<'_>) {
            let Event::ReadBack(buffer, Ok(pixels)) = event else { return sink(event) };
            let old = self.0.replace(pixels.to_picture()).filter(|old| old.size() == pixels.size());
            sink(Event::ReadBack(buffer, Ok(old.as_ref().map_or(pixels, Picture::as_pixels))));
        }
    }
    wrap(device, Repeating(None))
}

pub(super) fn swallows_failed_readbacks(device: FaultyDevice) -> FaultyDevice {
    struct Swallowing;
    impl Bug for Swallowing {
        fn event(&mut self, event: Event<'_>, sink: EventSink<'_>) {
            if !matches!(event, Event::ReadBack(_, Err(_))) {
                sink(event);
            }
        }
    }
    wrap(device, Swallowing)
}

pub(super) fn forgets_meshes_after_a_loss(device: FaultyDevice) -> FaultyDevice {
    #[derive(Default)]
    struct Forgetful {
        was_lost: bool,
        /// The index count of each mesh that has been made.
        index_counts: BTreeSet<usize>,
    }
    impl Bug for Forgetful {
        fn submit(&mut self, plan: &FramePlan, device: &mut dyn Backend) -> Result<(), BackendError> {
            let mut plan = plan.clone();
            plan.creations.retain(|creation| match creation {
                Creation::Mesh(_, mesh) => self.index_counts.insert(mesh.indices().len()) || !self.was_lost,
                _ => true,
            });
            device.submit(&plan)
        }

        fn lost(&mut self) {
            self.was_lost = true;
        }
    }
    wrap(device, Forgetful::default())
}
