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
fn its_picture_holds_on_other_devices() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    let (device, queue) = gpu.open();
    let target = gpu.target(&device, [192, 128], wgpu::TextureFormat::Rgba8UnormSrgb);
    renderer::draw(&device, &queue, &target);
    gpu.holds_on_other_devices(&target)?;
    Ok(())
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

use viewproof_device::{SimulationFailure, simulate};

#[test]
fn its_readback_survives_a_late_device() -> Result<(), SimulationFailure> {
    simulate(200, |gpu: &TestGpu| {
        let (device, queue) = gpu.open();
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let descriptor =
            wgpu::BufferDescriptor { label: Some("readback"), size: 4, usage, mapped_at_creation: false };
        let buffer = device.create_buffer(&descriptor);
        queue.write_buffer(&buffer, 0, &[1, 2, 3, 4]);
        queue.submit([]);
        buffer.map_async(wgpu::MapMode::Read, .., |mapped| mapped.unwrap());
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        assert_eq!(*buffer.get_mapped_range(..).unwrap(), [1, 2, 3, 4]);
    })
}

use viewproof_device::Platform;

#[test]
fn it_runs_on_each_platform() {
    for &platform in Platform::ALL {
        let gpu = TestGpu::on(platform);
        let (device, queue) = gpu.open();
        let target = gpu.target(&device, [192, 128], wgpu::TextureFormat::Rgba8UnormSrgb);
        renderer::draw(&device, &queue, &target);
        gpu.report().assert_clean();
    }
}
