//! The renderer on a real adapter, with no test device in between.

use viewproof_device::TestGpu;

use crate::player::{Player, Setup};
use crate::renderer::Renderer;
use crate::renderer::demo::{Demo, MAIN_CAMERA};
use crate::renderer::scene::SubscriberId;
use crate::wgpu;

const LAST_FRAME: u64 = 16;
/// The first has no history, and the later ones have other jitters.
const JUDGED_FRAMES: u64 = 3;

#[test]
#[ignore = "it needs an adapter"]
fn an_adapter_draws_nearly_the_same_picture() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let descriptor = wgpu::DeviceDescriptor { required_features: Renderer::FEATURES, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let demo = Demo::new([320, 180]);
    let setup = Setup::of(demo);
    let mut renderer = Renderer::new(&device, &queue, &setup.shaders, &setup.settings, &demo.scene(0));
    for frame in 1..=LAST_FRAME {
        if frame == LAST_FRAME {
            renderer.subscribe(MAIN_CAMERA, SubscriberId(0));
        }
        demo.animate(&mut renderer, frame);
        renderer.render(frame);
    }
    device.poll(wgpu::PollType::wait_indefinitely())?;
    let theirs = renderer.take_deliveries().pop().ok_or("no frame was delivered")?.pixels;

    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, demo);
    player.play_to(LAST_FRAME);
    let ours = player.camera_picture(MAIN_CAMERA);

    // Devices may differ along lines and edges, and in their choice of mip level, so a few values lie far apart.
    let gaps: Vec<_> =
        ours.pixels().as_flattened().iter().zip(&*theirs).map(|(a, b)| a.abs_diff(*b)).collect();
    let share_near = gaps.iter().filter(|&&gap| gap <= 4).count() as f64 / gaps.len() as f64;
    println!("{share_near:.4} of the values are within 4 levels, and the most is {:?}", gaps.iter().max());
    assert!(share_near > 0.98);
    Ok(())
}

#[test]
#[ignore = "it needs an adapter"]
fn an_adapter_is_judged_in_every_frame() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let info = adapter.get_info();
    let gpu = TestGpu::judged(adapter);
    Player::new(&gpu, Demo::new([320, 180])).play_to(JUDGED_FRAMES);
    let report = gpu.report();
    let mut passes = Vec::from_iter(report.passes.iter().filter(|pass| pass.tight < pass.written));
    passes.sort_by(|a, b| a.tight_share().partial_cmp(&b.tight_share()).expect("they have written"));
    let mut labels = std::collections::HashSet::new();
    for pass in passes.into_iter().filter(|pass| labels.insert(&pass.label)) {
        println!("{pass}");
    }
    let is_held = info.name.contains("llvmpipe") && info.backend == wgpu::Backend::Vulkan;
    report.assert_tight(if is_held { 0.9 } else { 0.0 });
    Ok(())
}
