//! egui's demo windows, through egui_kittest and egui-wgpu.

use egui_kittest::Harness;
use egui_wgpu::{WgpuSetup, WgpuSetupExisting};
use viewproof_device::Picture;

use crate::support::{Frames, Opened, picture};

pub fn draw(instance: &wgpu::Instance) -> Picture {
    start(instance)(1)
}

pub fn start(instance: &wgpu::Instance) -> Frames {
    let Opened { adapter, device, queue } = Opened::new(instance);
    let setup = WgpuSetup::Existing(WgpuSetupExisting { instance: instance.clone(), adapter, device, queue });
    let mut demo = egui_demo_lib::DemoWindows::default();
    let builder = Harness::builder().with_size([1024.0, 720.0]).allow_missing_glyphs();
    let mut harness = builder.wgpu_setup(setup).build_ui(move |ui| demo.ui(ui));
    harness.run_steps(4);
    let mut is_first = true;
    Box::new(move |frames| {
        let render = |_| {
            // With no new step, kittest would give the last image again.
            if !std::mem::take(&mut is_first) {
                harness.step();
            }
            harness.render().expect("it renders")
        };
        let image = (0..frames).map(render).reduce(|_, last| last).expect("it draws a frame");
        picture([image.width(), image.height()], &image)
    })
}

/// Its buffers and its atlas grow as the text does. Each frame is read back.
#[test]
fn its_renderer_survives_a_late_device() -> Result<(), viewproof_device::SimulationFailure> {
    let film = |instance: &wgpu::Instance| {
        let Opened { adapter, device, queue } = Opened::new(instance);
        let setup =
            WgpuSetup::Existing(WgpuSetupExisting { instance: instance.clone(), adapter, device, queue });
        let mut text = String::new();
        let mut harness = Harness::builder().with_size([96.0, 48.0]).wgpu_setup(setup).build_ui(|ui| {
            text.push((b'a' + text.len() as u8 % 26).into());
            ui.label(&text);
        });
        Vec::from_iter((0..6).map(|_| {
            harness.step();
            harness.render().expect("it renders")
        }))
    };
    let expected = film(&viewproof_device::wgpu30::TestGpu::reference().instance());
    assert!(expected[0] != expected[5]);
    viewproof_device::wgpu30::simulate(200, |gpu| assert!(film(&gpu.instance()) == expected))
}
