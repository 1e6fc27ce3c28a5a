//! One empty view, from planning until every subscriber has its pixels.

use std::hint::black_box;

use viewproof::backend::Backend;
use viewproof::camera::Camera;
use viewproof::engine::{Engine, Subscription, ViewSettings};
use viewproof::output::WhenFull;
use viewproof::viewports::UpdateMode;
use viewproof::{Error, Gpu, Pose, Reference, Size};

use crate::bare;
use crate::ratios::{Ratios, adapters, open, timed};

fn engine([width, height]: [u32; 2], subscribers: usize) -> Result<Engine, Error> {
    let (mut engine, mut settings) = (Engine::new(), ViewSettings::new(Size::new(width, height)?));
    settings.update = UpdateMode::Always;
    let view = engine.add_view("view", settings, Camera::free(Pose::default())?)?;
    for _ in 0..subscribers {
        let subscription = Subscription::default().on_pixels(WhenFull::Wait, |_, readout, _| {
            black_box(readout);
            Ok(())
        });
        engine.subscribe(view, subscription)?;
    }
    Ok(engine)
}

pub fn run(ratios: &mut Ratios) {
    for (label, size) in [("720p", [1280, 720]), ("1080p", [1920, 1080]), ("4K", [3840, 2160])] {
        through_engine(ratios, &format!("capture/reference/{label}"), size, &mut Reference::new());
        for (name, adapter) in adapters() {
            let (case, mut gpu) = (format!("capture/{name}/{label}"), open(&adapter));
            through_engine(ratios, &case, size, &mut gpu);
            bare_copy(ratios, &case, size, &mut open(&adapter));
        }
    }
}

fn through_engine(ratios: &mut Ratios, case: &str, size: [u32; 2], backend: &mut dyn Backend) {
    for (routed, blocking) in [(1, 0), (4, 0), (16, 0), (0, 0), (0, 1), (0, 4), (0, 16)] {
        let way = match (routed, blocking) {
            (0, 0) => "no capture".into(),
            (0, _) => format!("{blocking} blocking"),
            _ => format!("{routed} routed"),
        };
        let mut engine = engine(size, routed).expect("it is valid");
        ratios.measure(case, &way, || {
            timed(|| {
                let waits = engine.counters().waits;
                let target = engine.frame(backend, &mut (), 0.0).expect("the device works").views[0].target;
                assert_eq!(engine.counters().waits, waits, "a frame must not wait for its pixels");
                (0..blocking)
                    .for_each(|_| drop(black_box(backend.read_image(target).expect("the device works"))));
                engine.flush(backend).expect("the device works");
            })
        });
        engine.shutdown(backend).expect("the device works");
    }
}

/// Only the copy and the map are timed, so its peer is "1 routed" less "no capture".
fn bare_copy(ratios: &mut Ratios, case: &str, size: [u32; 2], gpu: &mut Gpu) {
    let mut engine = engine(size, 0).expect("it is valid");
    let buffer = bare::readback_buffer(gpu.device(), size[0], size[1]);
    ratios.measure(case, "bare copy and map", || {
        let target = engine.frame(gpu, &mut (), 0.0).expect("the device works").views[0].target;
        engine.flush(gpu).expect("the device works");
        let texture = gpu.textures().get(target).expect("it was drawn");
        timed(|| {
            let mut commands = gpu.device().create_command_encoder(&Default::default());
            bare::copy_and_map(&mut commands, &texture, &buffer);
            gpu.queue().submit([commands.finish()]);
            bare::wait(gpu.device());
            drop(black_box(buffer.get_mapped_range(..).expect("it is mapped")));
            buffer.unmap();
        })
    });
}
