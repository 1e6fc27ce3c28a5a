//! A renderer's first test. It needs no driver.

mod renderer;

use viewproof_device::{TestGpu, assert_picture_snapshot};

#[test]
fn it_draws_a_triangle() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let target = gpu.target(&device, [192, 128], wgpu::TextureFormat::Rgba8UnormSrgb);
    renderer::draw(&device, &queue, &target);
    assert_picture_snapshot!("triangle", gpu.picture(&target)?);
    Ok(())
}

#[test]
fn it_is_portable() {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    let (device, queue) = gpu.open();
    let target = gpu.target(&device, [192, 128], wgpu::TextureFormat::Rgba8UnormSrgb);
    renderer::draw(&device, &queue, &target);
    gpu.report().assert_clean();
}

#[test]
#[ignore = "it needs an adapter"]
fn the_adapter_draws_it_right() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let gpu = TestGpu::judged(pollster::block_on(instance.request_adapter(&Default::default()))?);
    let (device, queue) = gpu.open();
    let target = gpu.target(&device, [192, 128], wgpu::TextureFormat::Rgba8UnormSrgb);
    renderer::draw(&device, &queue, &target);
    gpu.report().assert_tight(0.9);
    Ok(())
}
