//! One empty view, from planning until every subscriber has its pixels.

use std::cell::LazyCell;
use std::hint::black_box;

use viewproof::camera::Camera;
use viewproof::engine::{Engine, Subscription, ViewSettings};
use viewproof::output::WhenFull;
use viewproof::viewports::UpdateMode;
use viewproof::{Error, Pose, Size};

use crate::ratios::{BACKENDS, Ratios, backend, timed};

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
    for name in BACKENDS.into_iter().filter(|name| backend(name).is_some()) {
        for (label, size) in [("720p", [1280, 720]), ("1080p", [1920, 1080]), ("4K", [3840, 2160])] {
            for (routed, blocking) in [(1, 0), (4, 0), (16, 0), (0, 1), (0, 4), (0, 16)] {
                let way =
                    if routed > 0 { format!("{routed} routed") } else { format!("{blocking} blocking") };
                let mut parts = LazyCell::new(|| {
                    (engine(size, routed).expect("it is valid"), backend(name).expect("it opened before"))
                });
                ratios.measure(&format!("capture/{name}/{label}"), &way, || {
                    let (engine, backend) = &mut *parts;
                    timed(|| {
                        let target =
                            engine.frame(&mut **backend, &mut (), 0.0).expect("the device works").views[0]
                                .target;
                        (0..blocking).for_each(|_| {
                            drop(black_box(backend.read_image(target).expect("the device works")))
                        });
                        engine.finish(&mut **backend).expect("the device works");
                    })
                });
            }
        }
    }
}
