//! Vello: one renderer that draws two views, whose scenes, sizes and anti-aliasing change.
//!
//! It uploads its whole scene in each frame, and pools its buffers for good, so the contracts on work and resources do
//! not fit.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use vello::kurbo::{Affine, Circle, Rect, Stroke};
use vello::peniko::{
    Blob, Color, Fill, Gradient, ImageAlphaType, ImageBrush, ImageData, ImageFormat, ImageQuality, Mix,
};
use vello::{AaConfig, RenderParams, Renderer, RendererOptions, Scene};
use viewproof_device::wgpu30::TestGpu;
use viewproof_device::wgpu30::contracts::{ContractFailure, Contracts, Model};

use crate::seeded;

const METHODS: [AaConfig; 3] = [AaConfig::Area, AaConfig::Msaa8, AaConfig::Msaa16];

/// No two of the large ones fit in the first atlas together.
static IMAGES: LazyLock<[ImageData; 5]> = LazyLock::new(|| {
    [5, 9, 600, 610, 620].map(|side: u32| {
        let texel =
            |index: u32| [(index % side * 255 / side) as u8, (index / side * 53) as u8, side as u8, 255];
        let data = Blob::from(Vec::from_iter((0..side * side).flat_map(texel)));
        ImageData {
            data,
            format: ImageFormat::Rgba8,
            alpha_type: ImageAlphaType::Alpha,
            width: side,
            height: side,
        }
    })
});

#[derive(Clone, Copy, Debug)]
enum Item {
    Disc,
    /// A ring in a clipped and blended layer.
    Layer,
    /// So many stripes, each with a gradient of its own. The renderer keeps 64.
    Gradients {
        count: u8,
        shade: u8,
    },
    Image {
        index: usize,
        is_smooth: bool,
    },
}

#[derive(Clone, Debug, Default)]
struct View {
    extra_width: u32,
    method: usize,
    items: BTreeMap<u8, Item>,
}

type State = BTreeMap<u8, View>;

#[derive(Clone, Debug)]
enum Op {
    Item { view: u8, slot: u8, item: Option<Item> },
    Configure { view: u8, extra_width: u32, method: usize },
}

fn operations(_: &State) -> impl Strategy<Value = Op> + use<> {
    let item = prop_oneof![
        1 => Just(Item::Disc),
        1 => Just(Item::Layer),
        2 => (1..48u8, 0..4u8).prop_map(|(count, shade)| Item::Gradients { count, shade }),
        3 => (0..IMAGES.len(), any::<bool>()).prop_map(|(index, is_smooth)| Item::Image { index, is_smooth }),
    ];
    prop_oneof![
        4 => (0..2u8, 0..2u8, prop::option::weighted(0.8, item)).prop_map(|(view, slot, item)| Op::Item { view, slot, item }),
        1 => (0..2u8, 0..280u32, 0..METHODS.len())
            .prop_map(|(view, extra_width, method)| Op::Configure { view, extra_width, method }),
    ]
}

fn apply(state: &mut State, op: &Op) {
    match *op {
        Op::Item { view, slot, item: Some(item) } => {
            _ = state.entry(view).or_default().items.insert(slot, item)
        }
        Op::Item { view, slot, item: None } => _ = state.entry(view).or_default().items.remove(&slot),
        Op::Configure { view, extra_width, method } => {
            let view = state.entry(view).or_default();
            view.extra_width = extra_width;
            view.method = method;
        }
    }
}

/// Draws it within a square of 24 pixels.
fn add(scene: &mut Scene, place: Affine, item: Item) {
    let disc = Circle::new((12.0, 12.0), 9.5);
    match item {
        Item::Disc => scene.fill(Fill::NonZero, place, Color::from_rgb8(250, 120, 30), None, &disc),
        Item::Layer => {
            scene.push_layer(Fill::NonZero, Mix::Difference, 0.8, place, &Rect::new(0.0, 4.0, 24.0, 20.0));
            scene.stroke(&Stroke::new(3.0), place, Color::WHITE, None, &disc);
            scene.pop_layer();
        }
        Item::Gradients { count, shade } => {
            for stripe in 0..count {
                let stops = [Color::from_rgb8(5 * stripe, 60 * shade, 0), Color::WHITE];
                let gradient = Gradient::new_linear((0.0, 0.0), (24.0, 0.0)).with_stops(stops);
                let corner = (12.0 * f64::from(stripe / 24), f64::from(stripe % 24));
                scene.fill(
                    Fill::NonZero,
                    place,
                    &gradient,
                    None,
                    &Rect::from_origin_size(corner, (12.0, 1.0)),
                );
            }
        }
        Item::Image { index, is_smooth } => {
            let image = IMAGES[index].clone();
            let scale = Affine::scale(23.0 / f64::from(image.width));
            let quality = if is_smooth { ImageQuality::Medium } else { ImageQuality::Low };
            scene.draw_image(&ImageBrush::new(image).with_quality(quality), place * scale);
        }
    }
}

struct Canvas {
    gpu: TestGpu,
    device: wgpu::Device,
    queue: wgpu::Queue,
    renderer: Renderer,
    state: State,
}

impl Canvas {
    fn new(gpu: &TestGpu, state: &State) -> Self {
        let (device, queue) = gpu.open();
        let options =
            RendererOptions { num_init_threads: Some(std::num::NonZeroUsize::MIN), ..Default::default() };
        let renderer = Renderer::new(&device, options).expect("its shaders build");
        Self { gpu: gpu.clone(), device, queue, renderer, state: state.clone() }
    }

    fn draw(&mut self, _frame: u64) -> Vec<(u8, wgpu::Texture)> {
        let mut targets = Vec::new();
        for (&id, view) in &self.state {
            let mut scene = Scene::new();
            for (&slot, &item) in &view.items {
                add(&mut scene, Affine::translate((20.0 * f64::from(slot), 0.0)), item);
            }
            let parameters = RenderParams {
                base_color: Color::from_rgb8(20, 20, 60),
                width: 40 + view.extra_width,
                height: 24,
                antialiasing_method: METHODS[view.method],
            };
            let size = [parameters.width, parameters.height];
            let target = self.gpu.target(&self.device, size, wgpu::TextureFormat::Rgba8Unorm);
            let target_view = target.create_view(&Default::default());
            self.renderer
                .render_to_texture(&self.device, &self.queue, &scene, &target_view, &parameters)
                .expect("it renders");
            targets.push((id, target));
        }
        targets
    }
}

#[test]
fn it_keeps_its_contracts() -> Result<(), ContractFailure> {
    let edit = |canvas: &mut Canvas, _: &Op, state: &State| canvas.state = state.clone();
    Contracts::new(Model::new(State::new(), operations, apply), Canvas::new, edit, Canvas::draw)
        .history_does_not_show()
        .views_are_isolated(|state| {
            state.iter().map(|(&id, view)| (id, [(id, view.clone())].into())).collect()
        })
        .config(seeded(32))
        .check()
}
