//! Probe draws for what WGSL leaves with no bound, and every profile assumes.

use wgpu::{TextureFormat, TextureUsages};

use super::{float_format, textures};

/// One thing that is assumed.
pub struct Assumption {
    /// In words.
    pub name: &'static str,
    /// Of `x` and `y`, which run from 0 to 1 over the picture.
    expression: &'static str,
    is_srgb: bool,
}

const fn of_floats(name: &'static str, expression: &'static str) -> Assumption {
    Assumption { name, expression, is_srgb: false }
}

/// Floats are kept away from zero, where no range is narrow.
pub const ASSUMPTIONS: [Assumption; 6] = [
    of_floats(
        "sin and cos keep their accuracy beyond pi",
        "2 + vec4f(sin(300 * x + y), cos(-200 * y - x), 0, 0)",
    ),
    of_floats("pow(0, y) is close to zero", "2 + vec4f(pow(max(x - 0.5, 0), 0.1 + 4 * y))"),
    of_floats(
        "a derivative is a difference in a quad",
        "2 + vec4f(dpdx(x * x), dpdy(y * y), dpdxFine(x * y), fwidth(x + y))",
    ),
    of_floats(
        "a determinant is a sum of products",
        "2 + vec4f(determinant(mat3x3f(x, y, 1, y, 2, x, 3, x * y, -4)))",
    ),
    of_floats(
        "only neighbouring sums are reassociated",
        "2 + vec4f(x + 100 * y + 0.001 * x * y - 99 * y + x * x)",
    ),
    Assumption {
        name: "sRGB is encoded as the profile says",
        expression: "pow(vec4f(y + x / 64), vec4f(1, 2, 3, 1))",
        is_srgb: true,
    },
];

impl Assumption {
    /// Submits a pass that draws it.
    pub fn draw(&self, device: &wgpu::Device, queue: &wgpu::Queue) {
        draw(
            self.expression,
            if self.is_srgb { TextureFormat::Rgba8UnormSrgb } else { float_format(device) },
            device,
            queue,
        );
    }
}

fn draw(expression: &str, format: TextureFormat, device: &wgpu::Device, queue: &wgpu::Queue) {
    let fragment = format!(
        "@fragment fn probe(@builtin(position) at: vec4f) -> @location(0) vec4f {{ let x = at.x / 64; let y = at.y / 64; return {expression}; }}"
    );
    let pipeline = crate::cover_pipeline(device, "probe", None, &fragment, format);
    let target =
        device.create_texture(&textures::shape(format, [64, 64, 1], TextureUsages::RENDER_ATTACHMENT));
    let view = &target.create_view(&Default::default());
    let mut encoder = device.create_command_encoder(&Default::default());
    let color_attachments = &[Some(wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    })];
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("probe"),
        color_attachments,
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.draw(0..3, 0..1);
    drop(pass);
    queue.submit([encoder.finish()]);
}
