//! Text in three sizes and colours, of which the last is clipped.

use glyphon::{Attrs, Buffer, Cache, Color, Family, FontSystem, Metrics, Resolution, Shaping, SwashCache};
use glyphon::{TextArea, TextAtlas, TextBounds, TextRenderer, Viewport};
use viewproof_device::Picture;

use crate::support::Opened;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const SIZE: [u32; 2] = [448, 192];

pub fn draw(instance: &wgpu::Instance) -> Picture {
    let opened = Opened::new(instance);
    let Opened { device, queue, .. } = &opened;
    // Not the system's fonts, which differ from machine to machine.
    let mut faces = glyphon::fontdb::Database::new();
    faces.load_font_data(epaint_default_fonts::HACK_REGULAR.into());
    let mut fonts = FontSystem::new_with_locale_and_db("en-US".into(), faces);
    let lines = [
        (14.0, 8.0, Color::rgb(255, 255, 255)),
        (24.0, 40.0, Color::rgb(255, 190, 60)),
        (56.0, 110.0, Color::rgba(90, 200, 255, 160)),
    ];
    let buffers = lines.map(|(size, ..)| {
        let mut buffer = Buffer::new(&mut fonts, Metrics::new(size, 1.2 * size));
        buffer.set_size(Some(430.0), None);
        buffer.set_text(
            "Five quacking zephyrs jolt my wax bed",
            &Attrs::new().family(Family::Name("Hack")),
            Shaping::Advanced,
            None,
        );
        buffer.shape_until_scroll(&mut fonts, false);
        buffer
    });
    let areas = buffers.iter().zip(lines).map(|(buffer, (_, top, default_color))| TextArea {
        buffer,
        left: 10.0,
        top,
        scale: 1.0,
        bounds: TextBounds { left: 0, top: 0, right: 430, bottom: 156 },
        default_color,
        custom_glyphs: &[],
    });

    let cache = Cache::new(device);
    let (mut viewport, mut atlas) =
        (Viewport::new(device, &cache), TextAtlas::new(device, queue, &cache, FORMAT));
    let mut renderer = TextRenderer::new(&mut atlas, device, Default::default(), None);
    viewport.update(queue, Resolution { width: SIZE[0], height: SIZE[1] });
    renderer
        .prepare(device, queue, &mut fonts, &mut atlas, &viewport, areas, &mut SwashCache::new())
        .expect("the atlas has room");

    let target = opened.target(SIZE, FORMAT, wgpu::TextureUsages::RENDER_ATTACHMENT);
    let load = wgpu::LoadOp::Clear(wgpu::Color { r: 0.01, g: 0.02, b: 0.05, a: 1.0 });
    let attachment = wgpu::RenderPassColorAttachment {
        view: &target.create_view(&Default::default()),
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations { load, store: wgpu::StoreOp::Store },
    };
    let mut encoder = device.create_command_encoder(&Default::default());
    let descriptor =
        wgpu::RenderPassDescriptor { color_attachments: &[Some(attachment)], ..Default::default() };
    renderer.render(&atlas, &viewport, &mut encoder.begin_render_pass(&descriptor)).expect("it was prepared");
    queue.submit([encoder.finish()]);
    opened.read(&target)
}
