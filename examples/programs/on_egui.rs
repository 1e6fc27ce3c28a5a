//! egui's demo windows, through egui_kittest and egui-wgpu.

use egui_kittest::Harness;
use egui_wgpu::{WgpuSetup, WgpuSetupExisting};
use viewproof_device::Picture;

use crate::support::{Opened, picture};

pub fn draw(instance: &wgpu::Instance) -> Picture {
    let Opened { adapter, device, queue } = Opened::new(instance);
    let setup = WgpuSetup::Existing(WgpuSetupExisting { instance: instance.clone(), adapter, device, queue });
    let mut demo = egui_demo_lib::DemoWindows::default();
    let builder = Harness::builder().with_size([1024.0, 720.0]).allow_missing_glyphs();
    let mut harness = builder.wgpu_setup(setup).build_ui(|ui| demo.ui(ui));
    harness.run_steps(4);
    let image = harness.render().expect("it renders");
    picture([image.width(), image.height()], &image)
}
