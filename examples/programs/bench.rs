//! Times each program on the test device and on a driver: cold to its first whole frame, warm, and under each check.
#![allow(dead_code, reason = "the tests use the rest")]

mod bevy_app;
mod on_bevy;
mod on_egui;
mod on_vello;
#[path = "../../harness/benches/support/peak_ratios.rs"]
mod peak_ratios;
#[path = "../../harness/benches/speed/ratios.rs"]
mod ratios;
mod support;

use std::cell::LazyCell;

use viewproof_device::wgpu30::TestGpu;

use self::ratios::{Ratios, timed};
use self::support::Frames;

type Open = fn() -> wgpu::Instance;
type Start = fn(&wgpu::Instance) -> Frames;

const PROGRAMS: [(&str, Start); 3] =
    [("egui", on_egui::start), ("Vello", on_vello::start), ("Bevy", on_bevy::start)];
/// By this frame each program's picture has stopped changing.
const SETTLED: usize = bevy_app::FRAMES;

/// With no layers and no debug labels, which would slow a driver.
fn driver() -> wgpu::Instance {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.flags = wgpu::InstanceFlags::empty();
    wgpu::Instance::new(descriptor)
}

fn reference() -> wgpu::Instance {
    TestGpu::reference().instance()
}

fn with_portability() -> wgpu::Instance {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    let instance = gpu.instance();
    // The tests hold each program to its findings. A device that is dropped with unread ones would panic.
    std::mem::forget(gpu);
    instance
}

fn judged() -> wgpu::Instance {
    let adapter = pollster::block_on(driver().request_adapter(&Default::default()));
    TestGpu::judged(adapter.expect("there is an adapter")).instance()
}

/// Bevy leaves out what it has not yet compiled.
fn frames_until_whole(start: Start) -> usize {
    let mut draw = start(&reference());
    let pictures = Vec::from_iter((0..SETTLED).map(|_| draw(1)));
    1 + pictures.iter().take_while(|picture| **picture != pictures[SETTLED - 1]).count()
}

fn draw_many_frames(name: &str, is_on_driver: bool) {
    let instance = if is_on_driver { driver() } else { reference() };
    let (_, start) = PROGRAMS.into_iter().find(|(other, _)| *other == name).expect("it is listed");
    start(&instance)(peak_ratios::FRAMES);
}

fn measure_cold(ratios: &mut Ratios, case: &str, ways: &[(&str, Open)], start: Start) {
    let frames = LazyCell::new(|| frames_until_whole(start));
    ratios.in_rounds(|ratios| {
        for (way, open) in ways {
            ratios.measure(case, way, || {
                let frames = *frames;
                timed(|| drop(start(&open())(frames)))
            });
        }
    });
}

/// Each way is set up at its first call, so a filter skips it.
fn measure_warm(ratios: &mut Ratios, case: &str, ways: &[(&str, Open)], start: Start) {
    let settled = |open: Open| {
        let mut draw = start(&open());
        draw(SETTLED);
        draw
    };
    let mut draws = Vec::from_iter(ways.iter().map(|&(_, open)| LazyCell::new(move || settled(open))));
    ratios.in_rounds(|ratios| {
        for ((way, _), draw) in ways.iter().zip(&mut draws) {
            ratios.measure(case, way, || timed(|| drop(draw(1))));
        }
    });
}

fn main() {
    if peak_ratios::print_if_asked(&PROGRAMS.map(|(name, _)| name), draw_many_frames) {
        return;
    }
    let mut ways: Vec<(&str, Open)> = vec![("reference", reference)];
    let mut checks: Vec<(&str, Open)> = vec![("plain", reference), ("portability", with_portability)];
    let adapter = pollster::block_on(driver().request_adapter(&Default::default()));
    let driver_name = adapter.map(|adapter| adapter.get_info().driver_info);
    match &driver_name {
        Ok(name) => {
            ways.push((name, driver));
            checks.extend([(name.as_str(), driver as Open), ("judged", judged)]);
        }
        Err(_) => println!("The driver's rows were skipped: there is no adapter."),
    }
    let mut ratios = Ratios::from_args();
    for (name, start) in PROGRAMS {
        measure_cold(&mut ratios, &format!("cold {name}"), &ways, start);
        measure_warm(&mut ratios, &format!("warm {name}"), &ways, start);
        measure_warm(&mut ratios, &format!("checks {name}"), &checks, start);
    }
    ratios.print();
}
