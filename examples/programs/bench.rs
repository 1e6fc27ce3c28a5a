//! Times each program on the test device and on a driver: cold to its first whole frame, and then a warm frame.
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

fn judged() -> wgpu::Instance {
    let adapter = pollster::block_on(driver().request_adapter(&Default::default()));
    TestGpu::judged(adapter.expect("there is an adapter")).instance()
}

/// Bevy leaves out what it has not yet compiled.
fn frames_until_whole(start: Start) -> usize {
    let mut draw = start(&TestGpu::reference().instance());
    let pictures = Vec::from_iter((0..SETTLED).map(|_| draw(1)));
    1 + pictures.iter().take_while(|picture| **picture != pictures[SETTLED - 1]).count()
}

fn draw_many_frames(name: &str, is_on_driver: bool) {
    let instance = if is_on_driver { driver() } else { TestGpu::reference().instance() };
    let (_, start) = PROGRAMS.into_iter().find(|(other, _)| *other == name).expect("it is listed");
    start(&instance)(peak_ratios::FRAMES);
}

fn main() {
    if peak_ratios::print_if_asked(&PROGRAMS.map(|(name, _)| name), draw_many_frames) {
        return;
    }
    let mut ratios = Ratios::from_args();
    let mut ways: Vec<(String, fn() -> wgpu::Instance)> =
        vec![("reference".into(), || TestGpu::reference().instance())];
    match pollster::block_on(driver().request_adapter(&Default::default())) {
        Ok(adapter) => ways.push((adapter.get_info().driver_info, driver)),
        Err(_) => println!("The driver's rows were skipped: there is no adapter."),
    }
    for (name, start) in PROGRAMS {
        let frames = LazyCell::new(|| frames_until_whole(start));
        let mut judged_draw = LazyCell::new(|| {
            let mut draw = start(&judged());
            draw(SETTLED);
            draw
        });
        ratios.in_rounds(|ratios| {
            for (way, open) in &ways {
                ratios.measure(&format!("cold {name}"), way, || {
                    let frames = *frames;
                    timed(|| drop(start(&open())(frames)))
                });
            }
            for (way, open) in &ways {
                let mut draw = LazyCell::new(|| {
                    let mut draw = start(&open());
                    draw(SETTLED);
                    draw
                });
                ratios.measure(&format!("warm {name}"), way, || timed(|| drop(draw(1))));
            }
            if ways.len() > 1 {
                ratios.measure(&format!("warm {name}"), "judged", || timed(|| drop(judged_draw(1))));
            }
        });
    }
    ratios.print();
}
