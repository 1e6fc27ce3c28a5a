//! Times the renderer's warm frames on the test device, on each driver and under each check, and a simulation of it.

#[path = "../../harness/benches/support/peak_ratios.rs"]
mod peak_ratios;
#[path = "../../harness/benches/speed/ratios.rs"]
mod ratios;
#[expect(dead_code, reason = "the tests use the rest")]
mod renderer;
mod version;

use viewproof_device::{TestGpu, simulate};

use self::ratios::{Ratios, timed};
use self::renderer::demo::Demo;
use self::renderer::{Renderer, Shaders};
use self::version::{BLANK_TEXTURE, wgpu};

const SIZES: [(&str, [u32; 2]); 2] = [("32x18", [32, 18]), ("640x360", [640, 360])];

/// Returns a function that draws the next frame, and waits for it.
fn frames_on(adapter: &wgpu::Adapter, size: [u32; 2]) -> impl FnMut() + use<> {
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() & TestGpu::reference().open().0.features(),
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).expect("the adapter opens");
    let demo = Demo::new(size);
    let mut renderer = Renderer::new(&device, &queue, &Shaders::default(), &demo.settings(), &demo.scene(0));
    let mut frame = 0;
    move || {
        // The demo goes round, so that every way is timed on the same frames.
        frame = frame % 8 + 1;
        demo.animate(&mut renderer, frame);
        renderer.render(frame);
        device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
    }
}

fn drivers() -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY))
}

fn draw_many_frames(name: &str, is_on_driver: bool) {
    let gpu = TestGpu::reference();
    let adapter = if is_on_driver { drivers().remove(0) } else { gpu.adapter() };
    let (_, size) = SIZES.into_iter().find(|(other, _)| *other == name).expect("it is listed");
    let mut next_frame = frames_on(&adapter, size);
    for _ in 0..peak_ratios::FRAMES {
        next_frame();
    }
}

fn warm(ratios: &mut Ratios) {
    let drivers = drivers();
    if drivers.is_empty() {
        println!("The drivers' rows are skipped: there is no adapter.");
    }
    let gpu = TestGpu::reference();
    for (name, size) in SIZES {
        for adapter in [&gpu.adapter()].into_iter().chain(&drivers) {
            let info = adapter.get_info();
            let way = if info.backend == wgpu::Backend::Noop {
                "reference"
            } else {
                info.driver_info.split(" (").next().unwrap_or_default()
            };
            let mut next_frame = None;
            ratios.measure(&format!("warm {name}"), way, || {
                timed(next_frame.get_or_insert_with(|| frames_on(adapter, size)))
            });
        }
    }
    assert!(gpu.report().clean, "{}", gpu.report());
}

/// A judged frame's time includes the driver's, which is listed too.
fn checks(ratios: &mut Ratios) {
    let plain = TestGpu::reference();
    let portable = TestGpu::reference();
    portable.check_portability(true);
    let driver = drivers().into_iter().next();
    let judged = driver.clone().map(TestGpu::judged);
    let mut ways = vec![("plain", plain.adapter()), ("portability", portable.adapter())];
    if let (Some(driver), Some(judged)) = (driver, &judged) {
        ways.extend([("the driver", driver), ("judged", judged.adapter())]);
    }
    for (name, size) in SIZES {
        for (way, adapter) in &ways {
            let mut next_frame = None;
            ratios.measure(&format!("checks {name}"), way, || {
                timed(next_frame.get_or_insert_with(|| frames_on(adapter, size)))
            });
        }
    }
}

fn main() {
    if peak_ratios::print_if_asked(&SIZES.map(|(name, _)| name), draw_many_frames) {
        return;
    }
    if std::env::args().any(|word| word == "simulate") {
        let thirty_frames = |gpu: &TestGpu| {
            let mut next_frame = frames_on(&gpu.adapter(), [24, 16]);
            for _ in 0..30 {
                next_frame();
            }
        };
        let time = timed(|| simulate(20, thirty_frames).expect("the renderer survives"));
        return println!("20 seeds of 30 frames at 24×16 took {time:.2?}");
    }
    let mut ratios = Ratios::from_args();
    ratios.in_rounds(warm);
    ratios.in_rounds(checks);
    ratios.print();
}
