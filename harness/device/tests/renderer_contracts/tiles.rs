//! A row of coloured tiles, of which each view shows all, with its own tint. Subscribers read the views back.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use proptest::prelude::*;

use super::contracts::Delivery;
use super::{TestGpu, wgpu};

pub const TILES: usize = 8;
/// Each view's tint is uploaded in every frame.
pub const BYTES_PER_VIEW: u64 = 4;
const SIZE: [u32; 2] = [TILES as u32, 1];
const SHADER: &str = "
    @group(0) @binding(0) var<storage> tiles: array<u32>;
    @group(0) @binding(1) var<uniform> tint: u32;
    @group(0) @binding(2) var picture: texture_storage_2d<rgba8unorm, write>;
    @compute @workgroup_size(8) fn paint(@builtin(local_invocation_index) x: u32) {
        textureStore(picture, vec2(x, 0), vec4(f32(tiles[x]) / 255, f32(tint) / 255, 0, 1));
    }";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    /// The last tile is uploaded only the first time that it is painted.
    PaintsLastTileOnce,
    SharesTint,
    DeliversStalePixels,
    DeliversToNewcomers,
    UploadsEveryFrame,
    CopiesForEachSubscriber,
    KeepsClosedViews,
    /// A view is not drawn while two of its readbacks are on their way.
    SkipsWhenBehind,
    PanicsOnThirdTile,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub tiles: [u32; TILES],
    /// Each with its subscribers.
    pub views: BTreeMap<u32, BTreeSet<u32>>,
}

#[derive(Clone, Debug)]
pub enum Op {
    Paint(usize, u32),
    Open(u32),
    Close(u32),
    Subscribe(u32, u32),
}

pub fn operations(_: &State) -> impl Strategy<Value = Op> + use<> {
    prop_oneof![
        4 => (0..TILES, 0..256u32).prop_map(|(tile, red)| Op::Paint(tile, red)),
        1 => (0..3u32).prop_map(Op::Open),
        1 => (0..3u32).prop_map(Op::Close),
        2 => (0..2u32, 0..2u32).prop_map(|(view, subscriber)| Op::Subscribe(view, subscriber)),
    ]
}

impl State {
    pub fn with_one_view() -> Self {
        Self { views: [(0, BTreeSet::new())].into(), ..Self::default() }
    }

    pub fn apply(&mut self, op: &Op) {
        match *op {
            Op::Paint(tile, red) => self.tiles[tile] = red,
            Op::Open(view) => _ = self.views.entry(view).or_default(),
            Op::Close(view) => _ = self.views.remove(&view),
            Op::Subscribe(view, subscriber) => {
                _ = self.views.get_mut(&view).map(|all| all.insert(subscriber))
            }
        }
    }
}

struct Readback {
    buffer: wgpu::Buffer,
    frame: u64,
    subscribers: BTreeSet<u32>,
    is_mapped: Arc<OnceLock<bool>>,
}

struct View {
    texture: wgpu::Texture,
    tint: wgpu::Buffer,
    in_flight: VecDeque<Readback>,
}

pub struct Tiles {
    gpu: TestGpu,
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    tiles: wgpu::Buffer,
    views: BTreeMap<u32, View>,
    closed: Vec<View>,
    state: State,
    has_painted_last_tile: bool,
    bug: Option<Bug>,
}

fn buffer(device: &wgpu::Device, label: &str, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let usage = usage | wgpu::BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(label),
        size: size as u64,
        usage,
        mapped_at_creation: false,
    })
}

impl Tiles {
    pub fn new(gpu: &TestGpu, state: &State, bug: Option<Bug>) -> Self {
        let (device, queue) = gpu.open();
        device.on_uncaptured_error(Arc::new(drop));
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let tiles = buffer(&device, "tiles <b>", 4 * TILES, wgpu::BufferUsages::STORAGE);
        queue.write_buffer(&tiles, 0, bytemuck::cast_slice(&state.tiles));
        let mut renderer = Self {
            gpu: gpu.clone(),
            device,
            queue,
            pipeline,
            tiles,
            views: BTreeMap::new(),
            closed: Vec::new(),
            state: state.clone(),
            has_painted_last_tile: false,
            bug,
        };
        for &view in state.views.keys() {
            renderer.edit(&Op::Open(view), state);
        }
        renderer
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    pub fn edit(&mut self, op: &Op, state: &State) {
        self.state = state.clone();
        match *op {
            Op::Paint(tile, red) => {
                assert!(!(self.has(Bug::PanicsOnThirdTile) && tile == 2), "the third tile is cursed");
                let is_repeat = tile == TILES - 1 && std::mem::replace(&mut self.has_painted_last_tile, true);
                if !(is_repeat && self.has(Bug::PaintsLastTileOnce)) {
                    self.queue.write_buffer(&self.tiles, 4 * tile as u64, &red.to_le_bytes());
                }
            }
            Op::Open(view) => {
                self.views.entry(view).or_insert_with(|| View {
                    texture: self.gpu.target(&self.device, SIZE, wgpu::TextureFormat::Rgba8Unorm),
                    tint: buffer(&self.device, "tint", 4, wgpu::BufferUsages::UNIFORM),
                    in_flight: VecDeque::new(),
                });
            }
            Op::Close(view) => {
                if let Some(view) = self.views.remove(&view).filter(|_| self.has(Bug::KeepsClosedViews)) {
                    self.closed.push(view);
                }
            }
            Op::Subscribe(..) => {}
        }
    }

    fn paint(&self, view: &View, tint: &wgpu::Buffer, encoder: &mut wgpu::CommandEncoder) {
        let target = view.texture.create_view(&Default::default());
        let resources = [
            self.tiles.as_entire_binding(),
            tint.as_entire_binding(),
            wgpu::BindingResource::TextureView(&target),
        ];
        let entries =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource });
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(entries),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("paint"),
            timestamp_writes: None,
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    fn read_back(&self, id: u32, frame: u64, encoder: &mut wgpu::CommandEncoder) -> Option<Readback> {
        let subscribers = Some(self.state.views[&id].clone()).filter(|all| !all.is_empty())?;
        let buffer = buffer(&self.device, "readback", 4 * TILES, wgpu::BufferUsages::MAP_READ);
        let texture = &self.views[&id].texture;
        for _ in 0..if self.has(Bug::CopiesForEachSubscriber) { subscribers.len() } else { 1 } {
            let to = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout: Default::default() };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
        }
        let is_mapped = Arc::new(OnceLock::new());
        let answer = is_mapped.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            _ = answer.set(result.is_ok())
        });
        Some(Readback { buffer, frame, subscribers, is_mapped })
    }

    pub fn draw(&mut self, frame: u64) -> Vec<(u32, wgpu::Texture)> {
        if self.has(Bug::UploadsEveryFrame) {
            self.queue.write_buffer(&self.tiles, 0, bytemuck::cast_slice(&self.state.tiles));
        }
        let mut encoder = self.device.create_command_encoder(&Default::default());
        for id in Vec::from_iter(self.views.keys().copied()) {
            let view = &self.views[&id];
            let owner = self.views.values().next().filter(|_| self.has(Bug::SharesTint)).unwrap_or(view);
            self.queue.write_buffer(&owner.tint, 0, &(100 * id).to_le_bytes());
            let early = self.has(Bug::DeliversStalePixels).then(|| self.read_back(id, frame, &mut encoder));
            if !(self.has(Bug::SkipsWhenBehind) && view.in_flight.len() > 1) {
                self.paint(view, &owner.tint, &mut encoder);
            }
            let readback = early.unwrap_or_else(|| self.read_back(id, frame, &mut encoder));
            self.views.get_mut(&id).expect("it is open").in_flight.extend(readback);
        }
        self.queue.submit([encoder.finish()]);
        self.views.iter().map(|(&id, view)| (id, view.texture.clone())).collect()
    }

    pub fn take_deliveries(&mut self) -> Vec<Delivery> {
        let is_generous = self.has(Bug::DeliversToNewcomers);
        let mut deliveries = Vec::new();
        for (id, view) in &mut self.views {
            while let Some(readback) = view.in_flight.pop_front_if(|oldest| oldest.is_mapped.get().is_some())
            {
                let Ok(bytes) = readback.buffer.get_mapped_range(..) else { continue };
                for subscriber in if is_generous { &self.state.views[id] } else { &readback.subscribers } {
                    deliveries.push(Delivery::new(id, subscriber, readback.frame, SIZE, &bytes));
                }
            }
        }
        deliveries
    }
}
