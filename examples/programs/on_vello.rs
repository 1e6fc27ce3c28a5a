//! Paths, gradients, a clip, a blended layer and text, by Vello's compute shaders.

use skrifa::MetadataProvider;
use vello::kurbo::{Affine, BezPath, Circle, Rect, RoundedRect, Stroke};
use vello::peniko::color::palette::css;
use vello::peniko::{Blob, Fill, FontData, Gradient, Mix};
use vello::{AaConfig, Glyph, RenderParams, Renderer, Scene};
use viewproof_device::Picture;

use crate::support::{Frames, Opened};

const SIZE: [u32; 2] = [512, 320];
const STILL: Affine = Affine::IDENTITY;

pub fn draw(instance: &wgpu::Instance) -> Picture {
    start(instance)(1)
}

pub fn start(instance: &wgpu::Instance) -> Frames {
    let opened = Opened::new(instance);
    let target = opened.target(SIZE, wgpu::TextureFormat::Rgba8Unorm, wgpu::TextureUsages::STORAGE_BINDING);
    let (view, [width, height]) = (target.create_view(&Default::default()), SIZE);
    let parameters =
        RenderParams { base_color: css::MIDNIGHT_BLUE, width, height, antialiasing_method: AaConfig::Msaa16 };
    let mut renderer = Renderer::new(&opened.device, Default::default()).expect("its shaders build");
    let scene = scene();
    Box::new(move |frames| {
        for _ in 0..frames {
            renderer
                .render_to_texture(&opened.device, &opened.queue, &scene, &view, &parameters)
                .expect("it renders");
        }
        opened.read(&target)
    })
}

fn scene() -> Scene {
    let mut scene = Scene::new();
    let linear = Gradient::new_linear((20.0, 20.0), (170.0, 170.0)).with_stops([css::GOLD, css::CRIMSON]);
    scene.fill(Fill::NonZero, STILL, &linear, None, &RoundedRect::new(20.0, 20.0, 170.0, 170.0, 28.0));
    let star = BezPath::from_svg("M256 20 L303 165 L180 75 L332 75 L209 165 Z").expect("it is a path");
    let radial = Gradient::new_radial((256.0, 100.0), 85.0).with_stops([css::WHITE, css::TEAL]);
    scene.fill(Fill::EvenOdd, STILL, &radial, None, &star);

    scene.push_clip_layer(Fill::NonZero, STILL, &Circle::new((420.0, 95.0), 72.0));
    let sweep = Gradient::new_sweep((420.0, 95.0), 0.0, std::f32::consts::TAU).with_stops([
        css::LIME,
        css::BLUE,
        css::LIME,
    ]);
    scene.fill(Fill::NonZero, STILL, &sweep, None, &Rect::new(340.0, 10.0, 510.0, 150.0));
    scene.pop_layer();
    let band = Rect::new(60.0, 110.0, 460.0, 140.0);
    scene.push_layer(Fill::NonZero, Mix::Difference, 0.8, STILL, &band);
    scene.fill(Fill::NonZero, STILL, css::WHITE, None, &band);
    scene.pop_layer();

    let wave = BezPath::from_svg("M24 220 C140 150 200 280 280 210 S440 170 490 225").expect("it is a path");
    scene.stroke(&Stroke::new(9.0).with_dashes(0.0, [34.0, 16.0]), STILL, css::ORANGE, None, &wave);

    let font = epaint_default_fonts::HACK_REGULAR;
    let characters = skrifa::FontRef::new(font).expect("it is a font").charmap();
    let glyph = |(index, letter)| {
        Some(Glyph { id: characters.map(letter)?.to_u32(), x: 24.0 + 22.0 * index as f32, y: 292.0 })
    };
    let glyphs = "Vello, with no driver".char_indices().filter_map(glyph);
    let font = FontData::new(Blob::from(font.to_vec()), 0);
    scene.draw_glyphs(&font).font_size(36.0).brush(css::WHITE).draw(Fill::NonZero, glyphs);
    scene
}
