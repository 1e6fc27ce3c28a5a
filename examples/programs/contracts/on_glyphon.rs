//! glyphon: two views that share an atlas, which grows and is trimmed.
//!
//! The atlas never shrinks, by design, so nothing is released.

use std::collections::BTreeMap;

use glyphon::{Attrs, Buffer, Cache, Color, Family, FontSystem, Metrics, Resolution, Shaping, SwashCache};
use glyphon::{TextArea, TextAtlas, TextBounds, TextRenderer, Viewport};
use proptest::prelude::*;
use viewproof_device::wgpu30::TestGpu;
use viewproof_device::wgpu30::contracts::{ContractFailure, Contracts, Model};

use crate::{clearing, seeded};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const SIZE: [u32; 2] = [256, 128];
const TEXTS: [&str; 4] = ["a b", "Five quacking zephyrs", "JOLT MY WAX BED", "0123456789 #%&@"];
const BYTES_PER_GLYPH: u64 = 28;

#[derive(Clone, Copy, Debug)]
struct Label {
    text: usize,
    /// A few of the largest fill the first atlas.
    size: u8,
    /// In quarters of a pixel, each of which has glyphs of its own.
    left: u8,
}

/// The labels of each view.
type State = BTreeMap<u8, BTreeMap<u8, Label>>;

#[derive(Clone, Debug)]
enum Op {
    Label {
        view: u8,
        slot: u8,
        label: Option<Label>,
    },
    /// It lets the atlas evict all that the next frame does not use.
    Trim,
}

fn operations(_: &State) -> impl Strategy<Value = Op> + use<> {
    let label = (0..TEXTS.len(), 8..110u8, 0..8u8).prop_map(|(text, size, left)| Label { text, size, left });
    prop_oneof![
        2 => (0..2u8, 0..2u8, prop::option::weighted(0.8, label)).prop_map(|(view, slot, label)| Op::Label { view, slot, label }),
        1 => Just(Op::Trim),
    ]
}

fn apply(state: &mut State, op: &Op) {
    match *op {
        Op::Label { view, slot, label: Some(label) } => {
            _ = state.entry(view).or_default().insert(slot, label)
        }
        Op::Label { view, slot, label: None } => _ = state.entry(view).or_default().remove(&slot),
        Op::Trim => {}
    }
}

struct Writer {
    gpu: TestGpu,
    device: wgpu::Device,
    queue: wgpu::Queue,
    fonts: FontSystem,
    glyphs: SwashCache,
    atlas: TextAtlas,
    viewport: Viewport,
    views: BTreeMap<u8, TextRenderer>,
    state: State,
}

impl Writer {
    fn new(gpu: &TestGpu, state: &State) -> Self {
        let (device, queue) = gpu.open();
        // Not the system's fonts, which differ from machine to machine.
        let mut faces = glyphon::fontdb::Database::new();
        faces.load_font_data(epaint_default_fonts::HACK_REGULAR.into());
        let cache = Cache::new(&device);
        let mut viewport = Viewport::new(&device, &cache);
        viewport.update(&queue, Resolution { width: SIZE[0], height: SIZE[1] });
        Self {
            gpu: gpu.clone(),
            fonts: FontSystem::new_with_locale_and_db("en-US".into(), faces),
            glyphs: SwashCache::new(),
            atlas: TextAtlas::new(&device, &queue, &cache, FORMAT),
            viewport,
            views: BTreeMap::new(),
            state: state.clone(),
            device,
            queue,
        }
    }

    fn edit(&mut self, op: &Op, state: &State) {
        self.state = state.clone();
        if matches!(op, Op::Trim) {
            self.atlas.trim();
        }
    }

    fn prepare(&mut self, view: u8) {
        let Self { device, queue, fonts, glyphs, atlas, viewport, .. } = self;
        let shaped = |label: &Label| {
            let mut buffer = Buffer::new(fonts, Metrics::new(label.size.into(), label.size.into()));
            buffer.set_text(
                TEXTS[label.text],
                &Attrs::new().family(Family::Name("Hack")),
                Shaping::Advanced,
                None,
            );
            buffer.shape_until_scroll(fonts, false);
            buffer
        };
        let buffers = Vec::from_iter(self.state[&view].values().map(shaped));
        let areas = self.state[&view].iter().zip(&buffers).map(|((&slot, label), buffer)| TextArea {
            buffer,
            left: f32::from(label.left) / 4.0,
            top: 40.0 * f32::from(slot),
            scale: 1.0,
            bounds: TextBounds::default(),
            default_color: Color::rgb(255, 200 * slot, 90),
            custom_glyphs: &[],
        });
        let renderer = self
            .views
            .entry(view)
            .or_insert_with(|| TextRenderer::new(atlas, device, Default::default(), None));
        renderer.prepare(device, queue, fonts, atlas, viewport, areas, glyphs).expect("the atlas has room");
    }

    /// Every view is prepared before any is drawn, so the atlas may grow between a view's two steps.
    fn draw(&mut self, _frame: u64) -> Vec<(u8, wgpu::Texture)> {
        for view in Vec::from_iter(self.state.keys().copied()) {
            self.prepare(view);
        }
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut targets = Vec::new();
        for (&view, renderer) in &self.views {
            let target = self.gpu.target(&self.device, SIZE, FORMAT);
            renderer
                .render(&self.atlas, &self.viewport, &mut clearing(&mut encoder, &target))
                .expect("it was prepared");
            targets.push((view, target));
        }
        self.queue.submit([encoder.finish()]);
        targets
    }
}

#[test]
fn it_keeps_its_contracts() -> Result<(), ContractFailure> {
    let letters = |state: &State| {
        state.values().flatten().map(|(_, label)| TEXTS[label.text].len() as u64).sum::<u64>()
    };
    Contracts::new(Model::new(State::new(), operations, apply), Writer::new, Writer::edit, Writer::draw)
        .history_does_not_show()
        .views_are_isolated(|state| {
            state.iter().map(|(&view, labels)| (view, [(view, labels.clone())].into())).collect()
        })
        // Each frame has its vertices, but no glyph goes into the atlas again.
        .work_is_shared(move |state| BYTES_PER_GLYPH * letters(state))
        .config(seeded(256))
        .check()
}
