//! egui-wgpu: textures that are set, patched and freed, and meshes that grow and shrink.

use std::collections::BTreeMap;

use egui::epaint::{ClippedPrimitive, ImageDelta, Mesh, Primitive, Vertex};
use egui::{Color32, ColorImage, Rect, TextureId, TextureOptions, pos2, vec2};
use egui_wgpu::{Renderer, ScreenDescriptor};
use proptest::prelude::*;
use viewproof_device::wgpu30::TestGpu;
use viewproof_device::wgpu30::contracts::{ContractFailure, Contracts, Model};

use crate::{clearing, seeded};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const OPTIONS: [TextureOptions; 4] = [
    TextureOptions::NEAREST,
    TextureOptions::LINEAR,
    TextureOptions::LINEAR_REPEAT,
    TextureOptions::NEAREST_MIRRORED_REPEAT,
];
const BYTES_PER_QUAD: u64 = (4 * size_of::<Vertex>() + 6 * size_of::<u32>()) as u64;

#[derive(Clone, Debug)]
struct State {
    /// Each with the place of its options.
    textures: BTreeMap<u64, (ColorImage, usize)>,
    /// Each has a texture, which may be missing, and a number of quads.
    meshes: BTreeMap<u8, (u64, u32)>,
    width: u32,
}

#[derive(Clone, Debug)]
enum Op {
    Set {
        texture: u64,
        size: [usize; 2],
        shade: u8,
        options: usize,
    },
    /// It replaces two by two texels.
    Patch {
        texture: u64,
        at: [usize; 2],
        shade: u8,
        options: usize,
    },
    Free(u64),
    Mesh(u8, Option<(u64, u32)>),
    Resize(u32),
}

fn operations(_: &State) -> impl Strategy<Value = Op> + use<> {
    // The renderer's first buffers hold 256 quads' vertices.
    let quads = prop_oneof![1..20u32, 200..900u32];
    prop_oneof![
        3 => (0..3u64, [2..7usize, 2..7usize], any::<u8>(), 0..OPTIONS.len())
            .prop_map(|(texture, size, shade, options)| Op::Set { texture, size, shade, options }),
        4 => (0..3u64, [0..4usize, 0..4usize], any::<u8>(), 0..OPTIONS.len())
            .prop_map(|(texture, at, shade, options)| Op::Patch { texture, at, shade, options }),
        1 => (0..3u64).prop_map(Op::Free),
        4 => (0..3u8, prop::option::weighted(0.75, (0..3u64, quads))).prop_map(|(slot, to)| Op::Mesh(slot, to)),
        1 => (20..70u32).prop_map(Op::Resize),
    ]
}

fn image(size: [usize; 2], shade: u8) -> ColorImage {
    let texel = |index: usize| Color32::from_rgb(shade, (37 * index) as u8, 255 - shade);
    ColorImage::new(size, (0..size[0] * size[1]).map(texel).collect())
}

impl State {
    /// egui patches only within a texture that it has set.
    fn allows(&self, op: &Op) -> bool {
        let Op::Patch { texture, at: [x, y], .. } = op else { return true };
        self.textures.get(texture).is_some_and(|(image, _)| x + 2 <= image.width() && y + 2 <= image.height())
    }

    fn apply(&mut self, op: &Op) {
        match *op {
            Op::Set { texture, size, shade, options } => {
                _ = self.textures.insert(texture, (image(size, shade), options))
            }
            Op::Patch { texture, at: [x, y], shade, options } => {
                let (whole, own_options) = self.textures.get_mut(&texture).expect("it was set");
                for (index, texel) in image([2, 2], shade).pixels.into_iter().enumerate() {
                    whole[(x + index % 2, y + index / 2)] = texel;
                }
                *own_options = options;
            }
            Op::Free(texture) => _ = self.textures.remove(&texture),
            Op::Mesh(slot, Some(mesh)) => _ = self.meshes.insert(slot, mesh),
            Op::Mesh(slot, None) => _ = self.meshes.remove(&slot),
            Op::Resize(width) => self.width = width,
        }
    }

    /// Each mesh has a band of the screen. Its first quad is large, and its others are dots.
    fn primitives(&self) -> Vec<ClippedPrimitive> {
        let primitive = |(&slot, &(texture, quads)): (&u8, &(u64, u32))| {
            let top = 16.0 * f32::from(slot);
            let mut mesh = Mesh::with_texture(TextureId::Managed(texture));
            let uv = Rect::from_min_max(pos2(-0.3, -0.3), pos2(1.3, 1.3));
            mesh.add_rect_with_uv(Rect::from_min_size(pos2(0.0, top), vec2(16.0, 16.0)), uv, Color32::WHITE);
            for quad in 1..quads {
                let corner = pos2(16.0 + (quad / 16) as f32, top + (quad % 16) as f32);
                mesh.add_rect_with_uv(Rect::from_min_size(corner, vec2(1.0, 1.0)), uv, Color32::LIGHT_GRAY);
            }
            ClippedPrimitive { clip_rect: Rect::EVERYTHING, primitive: Primitive::Mesh(mesh) }
        };
        self.meshes.iter().map(primitive).collect()
    }
}

struct Painter {
    gpu: TestGpu,
    device: wgpu::Device,
    queue: wgpu::Queue,
    renderer: Renderer,
    state: State,
}

impl Painter {
    fn new(gpu: &TestGpu, state: &State) -> Self {
        let (device, queue) = gpu.open();
        let renderer = Renderer::new(&device, FORMAT, Default::default());
        let mut painter = Self { gpu: gpu.clone(), device, queue, renderer, state: state.clone() };
        for (&texture, (image, options)) in &state.textures {
            painter.update(texture, ImageDelta::full(image.clone(), OPTIONS[*options]));
        }
        painter
    }

    fn update(&mut self, texture: u64, delta: ImageDelta) {
        self.renderer.update_texture(&self.device, &self.queue, TextureId::Managed(texture), &delta);
    }

    fn edit(&mut self, op: &Op, state: &State) {
        self.state = state.clone();
        match *op {
            Op::Set { texture, size, shade, options } => {
                self.update(texture, ImageDelta::full(image(size, shade), OPTIONS[options]))
            }
            Op::Patch { texture, at, shade, options } => {
                self.update(texture, ImageDelta::partial(at, image([2, 2], shade), OPTIONS[options]))
            }
            Op::Free(texture) => self.renderer.free_texture(&TextureId::Managed(texture)),
            Op::Mesh(..) | Op::Resize(_) => {}
        }
    }

    fn draw(&mut self, _frame: u64) -> [(&'static str, wgpu::Texture); 1] {
        let screen = ScreenDescriptor { size_in_pixels: [self.state.width, 48], pixels_per_point: 1.0 };
        let target = self.gpu.target(&self.device, screen.size_in_pixels, FORMAT);
        let primitives = self.state.primitives();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.renderer.update_buffers(&self.device, &self.queue, &mut encoder, &primitives, &screen);
        self.renderer.render(&mut clearing(&mut encoder, &target), &primitives, &screen);
        self.queue.submit([encoder.finish()]);
        [("screen", target)]
    }
}

#[test]
fn it_keeps_its_contracts() -> Result<(), ContractFailure> {
    let start =
        State { textures: [(0, (image([4, 4], 0), 0))].into(), meshes: [(0, (0, 1))].into(), width: 64 };
    let model = Model::new(start, operations, State::apply).precondition(State::allows);
    Contracts::new(model, Painter::new, Painter::edit, Painter::draw)
        .history_does_not_show()
        // It is an immediate-mode renderer, so each frame has all its meshes, but no texture.
        .work_is_shared(|state| {
            state.meshes.values().map(|&(_, quads)| BYTES_PER_QUAD * u64::from(quads)).sum()
        })
        .everything_is_released(|state| state.textures.keys().copied().map(Op::Free).collect())
        // These double, and never shrink.
        .keeping("egui_vertex_buffer")
        .keeping("egui_index_buffer")
        .config(seeded(256))
        .check()
}
