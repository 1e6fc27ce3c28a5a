//! One empty view, from planning until every subscriber has its pixels.

use std::hint::black_box;
use std::time::Duration;

use viewproof::backend::Backend;
use viewproof::camera::Camera;
use viewproof::engine::{Engine, Subscription, ViewId, ViewSettings};
use viewproof::output::WhenFull;
use viewproof::viewports::UpdateMode;
use viewproof::{Error, Gpu, Pose, Reference, Size};

use crate::bare;
use crate::drivers::{adapters, open};
use crate::ratios::{Ratios, timed};

struct Watched(Engine, ViewId);

fn subscription() -> Subscription {
    Subscription::default().on_pixels(WhenFull::Wait, |_, readout, _| {
        black_box(readout);
        Ok(())
    })
}

impl Watched {
    fn new([width, height]: [u32; 2], is_subscribed: bool) -> Result<Self, Error> {
        let (mut engine, mut settings) = (Engine::new(), ViewSettings::new(Size::new(width, height)?));
        settings.update = UpdateMode::Always;
        let view = engine.add_view("view", settings, Camera::free(Pose::default())?)?;
        is_subscribed.then(|| engine.subscribe(view, subscription())).transpose()?;
        Ok(Self(engine, view))
    }

    /// With this many more subscribers, and this many blocking reads.
    fn frame(&mut self, backend: &mut dyn Backend, more: usize, blocking: usize) -> Duration {
        let Self(engine, view) = self;
        let added: Vec<_> =
            (0..more).map(|_| engine.subscribe(*view, subscription()).expect("it is open")).collect();
        let elapsed = timed(|| {
            let waits = engine.counters().waits;
            let target = engine.frame(backend, &mut (), 0.0).expect("the device works").views[0].target;
            assert_eq!(engine.counters().waits, waits, "a frame must not wait for its pixels");
            (0..blocking)
                .for_each(|_| drop(black_box(backend.read_image(target).expect("the device works"))));
            engine.flush(backend).expect("the device works");
        });
        added.into_iter().for_each(|subscriber| engine.unsubscribe(subscriber));
        elapsed
    }
}

pub fn run(ratios: &mut Ratios) {
    for (label, size) in [("720p", [1280, 720]), ("1080p", [1920, 1080]), ("4K", [3840, 2160])] {
        through_engine(ratios, &format!("capture/reference/{label}"), size, &mut Reference::new());
        for (name, adapter) in adapters() {
            let case = format!("capture/{name}/{label}");
            through_engine(ratios, &case, size, &mut open(&adapter));
            bare_copy(ratios, &case, size, &mut open(&adapter));
        }
    }
}

fn through_engine(ratios: &mut Ratios, case: &str, size: [u32; 2], backend: &mut dyn Backend) {
    let mut watched = Watched::new(size, true).expect("it is valid");
    ratios.measure_in_turn(case, &["1 routed", "4 routed", "16 routed"], |way| {
        watched.frame(backend, [0, 3, 15][way], 0)
    });
    watched.0.shutdown(backend).expect("the device works");
    let mut watched = Watched::new(size, false).expect("it is valid");
    for count in [1, 4, 16] {
        ratios.measure(case, &format!("{count} blocking"), || watched.frame(backend, 0, count));
    }
}

/// The bare copy's peer is "with capture" less "no capture".
fn bare_copy(ratios: &mut Ratios, case: &str, size: [u32; 2], gpu: &mut Gpu) {
    let mut watched = Watched::new(size, false).expect("it is valid");
    let buffer = bare::readback_buffer(gpu.device(), size[0], size[1]);
    let target = watched.0.frame(gpu, &mut (), 0.0).expect("the device works").views[0].target;
    let texture = gpu.textures().get(target).expect("it was drawn");
    let mut twin = Gpu::on_device(gpu.device().clone(), gpu.queue().clone()).expect("the device works");
    let mut subscribed = Watched::new(size, true).expect("it is valid");
    ratios.measure_in_turn(case, &["with capture", "no capture", "bare copy and map"], |way| match way {
        0 => subscribed.frame(&mut twin, 0, 0),
        1 => watched.frame(gpu, 0, 0),
        _ => timed(|| {
            let mut commands = gpu.device().create_command_encoder(&Default::default());
            bare::copy_and_map(&mut commands, &texture, &buffer);
            gpu.queue().submit([commands.finish()]);
            bare::wait(gpu.device());
            drop(black_box(buffer.get_mapped_range(..).expect("it is mapped")));
            buffer.unmap();
        }),
    });
}
