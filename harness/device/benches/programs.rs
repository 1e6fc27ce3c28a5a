//! Times unchanged wgpu programs on the test device and on each driver, as ratios.

#[path = "../tests/webgpu/support/bench.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod bench;
#[path = "../tests/webgpu/support/drawing.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod drawing;
#[path = "../../benches/support/peak_ratios.rs"]
mod peak_ratios;
#[path = "../tests/webgpu/programs/mod.rs"]
mod programs;
#[path = "../../benches/speed/ratios.rs"]
mod ratios;
mod support {
    pub use crate::bench::Bench;
    pub use crate::drawing::{COVER, Drawing, Target};
}

use std::num::NonZeroUsize;

use viewproof_device::TestGpu;
use viewproof_reference::Rasterizer;

use self::bench::Bench;
use self::programs::Frame;
use self::ratios::{Ratios, timed};

type Program = fn(&Bench, [u32; 2]) -> Frame<'_>;

const PROGRAMS: [(&str, Program); 5] = [
    ("lit", |bench, size| programs::lit(bench, size, 1)),
    ("panels", programs::panels),
    ("cube", programs::stenciled_cube),
    ("marcher", programs::ray_marcher),
    ("blur", programs::blur),
];

fn drivers() -> Vec<(String, wgpu::Adapter)> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let adapters =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY));
    let named = |adapter: wgpu::Adapter| {
        (adapter.get_info().driver_info.split(" (").next().unwrap_or_default().into(), adapter)
    };
    adapters.into_iter().map(named).collect()
}

fn on_driver(adapter: &wgpu::Adapter) -> Bench {
    Bench::on_driver(adapter).expect("the adapter opens")
}

/// From recording a frame until the device has drawn it. The set-up is done at the first call, so a filter skips it.
fn measure_warm(
    ratios: &mut Ratios,
    (case, way): (&str, &str),
    bench: &Bench,
    (program, size): (Program, [u32; 2]),
) {
    let frame = std::cell::LazyCell::new(|| program(bench, size));
    ratios.measure(case, way, || {
        timed(|| {
            frame();
            bench.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
        })
    });
}

fn warm(ratios: &mut Ratios) {
    let tuned = |level: usize, threads| {
        Some(Bench::on(TestGpu::tuned(*Rasterizer::tuned().get(level)?, NonZeroUsize::new(threads))))
    };
    let mut ways = vec![("reference".to_owned(), Bench::on(TestGpu::reference()))];
    ways.extend(tuned(0, 1).map(|bench| ("1 thread".into(), bench)));
    ways.extend(tuned(1, 0).map(|bench| ("one SIMD level down".into(), bench)));
    ways.extend(drivers().iter().map(|(name, adapter)| (name.clone(), on_driver(adapter))));
    for (name, program) in PROGRAMS {
        for (way, bench) in &ways {
            measure_warm(ratios, (&format!("warm {name}"), way), bench, (program, [1920, 1080]));
        }
    }
}

/// Opens a device, compiles, draws and reads back.
fn cold(ratios: &mut Ratios) {
    for (name, program) in PROGRAMS {
        let (case, test) = (format!("cold {name}"), |bench: Bench| {
            drop(bench.read_texture(&program(&bench, [256; 2])(), wgpu::TextureAspect::All))
        });
        ratios.measure(&case, "reference", || timed(|| test(Bench::on(TestGpu::reference()))));
        for (index, (way, _)) in drivers().into_iter().enumerate() {
            ratios.measure(&case, &way, || timed(|| test(on_driver(&drivers()[index].1))));
        }
    }
}

/// A judged frame's time includes the driver's, which is listed too.
fn checks(ratios: &mut Ratios) {
    let portable = TestGpu::reference();
    portable.check_portability(true);
    let mut ways = vec![("plain", Bench::on(TestGpu::reference())), ("portability", Bench::on(portable))];
    if let Some((_, adapter)) = drivers().into_iter().next() {
        ways.extend([("the driver", on_driver(&adapter)), ("judged", Bench::on(TestGpu::judged(adapter)))]);
    }
    for (name, program) in PROGRAMS {
        for (way, bench) in &ways {
            measure_warm(ratios, (&format!("checks {name}"), way), bench, (program, [256; 2]));
        }
    }
}

fn draw_many_frames(name: &str, is_on_driver: bool) {
    let bench = if is_on_driver { on_driver(&drivers()[0].1) } else { Bench::on(TestGpu::reference()) };
    let (_, program) = PROGRAMS.into_iter().find(|(other, _)| *other == name).expect("it is listed");
    let frame = program(&bench, [1920, 1080]);
    for _ in 0..peak_ratios::FRAMES {
        frame();
        bench.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
    }
}

fn main() {
    if peak_ratios::print_if_asked(&PROGRAMS.map(|(name, _)| name), draw_many_frames) {
        return;
    }
    let mut ratios = Ratios::from_args();
    for group in [warm, cold, checks] {
        ratios.in_rounds(group);
    }
    if drivers().is_empty() {
        println!("The drivers' rows were skipped: there is no adapter.");
    }
    ratios.print();
}
