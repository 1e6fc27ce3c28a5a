//! Gradients, a fill through the stencil, a clip, a dashed stroke, a translucent layer and a blurred shadow.

use femtovg::renderer::WGPURenderer;
use femtovg::{Canvas, Color, FillRule, LayerEffects, LineCap, Paint, Path};
use viewproof_device::Picture;

use crate::support::Opened;

const SIZE: [u32; 2] = [512, 256];

pub fn draw(instance: &wgpu::Instance) -> Picture {
    let opened = Opened::new(instance);
    let target = opened.target(SIZE, wgpu::TextureFormat::Rgba8Unorm, wgpu::TextureUsages::RENDER_ATTACHMENT);
    let renderer = WGPURenderer::new(opened.device.clone(), opened.queue.clone());
    let mut canvas = Canvas::new(renderer).expect("it starts");
    let [width, height] = SIZE;
    canvas.set_size(width, height, 1.0);
    canvas.clear_rect(0, 0, width, height, Color::rgb(225, 230, 240));
    paint(&mut canvas);
    opened.queue.submit(canvas.flush_to_output(&target));
    opened.read(&target)
}

fn paint(canvas: &mut Canvas<WGPURenderer>) {
    let mut card = Path::new();
    card.rounded_rect(20.0, 20.0, 140.0, 140.0, 28.0);
    let linear =
        Paint::linear_gradient(20.0, 20.0, 160.0, 160.0, Color::rgb(255, 215, 0), Color::rgb(220, 20, 60));
    canvas.save_with(|canvas| {
        canvas.set_shadow_color(Color::rgba(0, 0, 0, 160));
        canvas.set_shadow_blur(10.0);
        canvas.set_shadow_offset(5.0, 6.0);
        canvas.fill_path(&card, &linear);
    });

    let mut star = Path::new();
    star.move_to(256.0, 20.0);
    for [x, y] in [[303.0, 165.0], [180.0, 75.0], [332.0, 75.0], [209.0, 165.0]] {
        star.line_to(x, y);
    }
    star.close();
    let radial =
        Paint::radial_gradient(256.0, 100.0, 10.0, 85.0, Color::rgb(0, 220, 200), Color::rgb(0, 40, 90));
    canvas.fill_path(&star, &radial.with_fill_rule(FillRule::EvenOdd));

    let mut disc = Path::new();
    disc.circle(420.0, 95.0, 72.0);
    let mut square = Path::new();
    square.rect(340.0, 10.0, 170.0, 140.0);
    let conic = Paint::conic_gradient(420.0, 95.0, Color::rgb(0, 200, 0), Color::rgb(0, 0, 255));
    canvas.save_with(|canvas| {
        canvas.clip_path(&disc, FillRule::NonZero);
        canvas.fill_path(&square, &conic);
    });

    let mut wave = Path::new();
    wave.move_to(24.0, 220.0);
    wave.bezier_to(140.0, 130.0, 200.0, 280.0, 280.0, 200.0);
    wave.bezier_to(360.0, 120.0, 440.0, 170.0, 490.0, 225.0);
    let dashes = Paint::color(Color::rgb(255, 110, 0))
        .with_line_width(12.0)
        .with_line_cap(LineCap::Round)
        .with_line_dash(&[34.0, 22.0]);
    assert!(canvas.begin_layer(&LayerEffects::new().with_opacity(0.7)), "the layer is refused");
    canvas.stroke_path(&wave, &dashes);
    canvas.end_layer();
}
