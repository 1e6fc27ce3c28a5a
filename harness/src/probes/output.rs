//! How a device rounds a shader's output to 8 bits. It draws a ramp of values that `f32` holds exactly.

use viewproof_device::cover_pipeline;
use viewproof_gpu::{Gpu, wgpu};

use crate::Error;

/// The ramp has this number squared of steps, and a row is as long as a copy's alignment.
const SIDE: u32 = 256;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

const SHADER: &str = "
@fragment
fn ramp(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return vec4f(f32(u32(at.y) * 256u + u32(at.x)) / 65536.0);
}";

/// The value that the shader gives each pixel, row by row.
pub fn ramp() -> impl Iterator<Item = f64> {
    (0..SIDE * SIDE).map(|step| f64::from(step) / f64::from(SIDE * SIDE))
}

/// In levels, the farthest that a stored ramp is from the exact one.
pub fn error(stored: &[u8]) -> f64 {
    ramp().zip(stored).map(|(exact, level)| (255.0 * exact - f64::from(*level)).abs()).fold(0.0, f64::max)
}

/// The red level that the device stores for each step.
pub(super) fn draw(gpu: &Gpu) -> Result<Vec<u8>, Error> {
    let device = gpu.device();
    let size = wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 };
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let readback = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (4 * SIDE * SIDE).into(),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    let view = target.create_view(&Default::default());
    let attachment = wgpu::RenderPassColorAttachment {
        view: &view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    };
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    });
    pass.set_pipeline(&cover_pipeline(device, "ramp", None, SHADER, FORMAT));
    pass.draw(0..3, 0..1);
    drop(pass);
    let layout =
        wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4 * SIDE), rows_per_image: None };
    encoder.copy_texture_to_buffer(
        target.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer: &readback, layout },
        size,
    );
    encoder.map_buffer_on_submit(&readback, wgpu::MapMode::Read, .., drop);
    gpu.queue().submit([encoder.finish()]);

    let failed =
        |cause: &dyn std::fmt::Display| Error::Machine(format!("the ramp could not be read: {cause}"));
    device.poll(wgpu::PollType::wait_indefinitely()).map_err(|cause| failed(&cause))?;
    Ok(readback.get_mapped_range(..).map_err(|cause| failed(&cause))?.iter().step_by(4).copied().collect())
}
