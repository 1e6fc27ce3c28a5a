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
