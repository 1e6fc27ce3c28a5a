//! Each copy and clear, and the cost of a draw, a dispatch, a pass and a submit.

use wgpu::TextureFormat;

use crate::bench::Bench;
use crate::drawing::{Drawing, Target};
use crate::{Row, Work, pass, row};

const COPIED: wgpu::Extent3d = wgpu::Extent3d { width: 1024, height: 1024, depth_or_array_layers: 1 };
const ROWS: wgpu::TexelCopyBufferLayout =
    wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4096), rows_per_image: None };
/// Each instance is a triangle of a few pixels, in a place of its own.
const SPECKS: &str = "@vertex fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index % 40, index / 40)) / 20 - 1 + vec2f(vec2u(corner & 1, corner >> 1)) / 50, 0.5, 1);
}
@fragment fn main() -> @location(0) vec4f { return vec4f(1); }";

struct Memory {
    bytes: Vec<u8>,
    buffers: [wgpu::Buffer; 2],
    textures: [wgpu::Texture; 2],
}

impl Memory {
    fn in_rows(&self) -> wgpu::TexelCopyBufferInfo<'_> {
        wgpu::TexelCopyBufferInfo { buffer: &self.buffers[0], layout: ROWS }
    }
}

type Transfer = fn(&Memory, &wgpu::Queue, &mut wgpu::CommandEncoder);

/// Each moves 4 MiB.
const TRANSFERS: [(&str, Transfer); 8] = [
    ("write_buffer", |memory, queue, _| queue.write_buffer(&memory.buffers[0], 0, &memory.bytes)),
    ("write_texture", |memory, queue, _| {
        queue.write_texture(memory.textures[0].as_image_copy(), &memory.bytes, ROWS, COPIED)
    }),
    ("buffer to buffer", |memory, _, encoder| {
        encoder.copy_buffer_to_buffer(&memory.buffers[0], 0, &memory.buffers[1], 0, None)
    }),
    ("buffer to texture", |memory, _, encoder| {
        encoder.copy_buffer_to_texture(memory.in_rows(), memory.textures[0].as_image_copy(), COPIED)
    }),
    ("texture to buffer", |memory, _, encoder| {
        encoder.copy_texture_to_buffer(memory.textures[0].as_image_copy(), memory.in_rows(), COPIED)
    }),
    ("texture to texture", |memory, _, encoder| {
        encoder.copy_texture_to_texture(
            memory.textures[0].as_image_copy(),
            memory.textures[1].as_image_copy(),
            COPIED,
        )
    }),
    ("clear_buffer", |memory, _, encoder| encoder.clear_buffer(&memory.buffers[0], 0, None)),
    ("clear_texture", |memory, _, encoder| encoder.clear_texture(&memory.textures[0], &Default::default())),
];

fn transfer(bench: &Bench, record: Transfer) -> Work<'_> {
    let bytes = vec![7; 4 << 20];
    let buffers = [(); 2].map(|()| bench.buffer(&bytes));
    let textures =
        [(); 2].map(|()| bench.texture(&bench.shape(TextureFormat::Rgba8Unorm, [1024, 1024, 1]), &bytes));
    let memory = Memory { bytes, buffers, textures };
    Box::new(move || bench.submit(|encoder| record(&memory, &bench.queue, encoder)))
}

fn small_passes(bench: &Bench) -> Work<'_> {
    let drawing = Drawing::default();
    let pipeline = drawing.build(bench, SPECKS);
    let target = Target::new(bench, &drawing, [16, 16]);
    Box::new(move || {
        for _ in 0..100 {
            target.pass(&pipeline, |pass| pass.draw(0..3, 0..1));
        }
    })
}

fn small_dispatches(bench: &Bench) -> Work<'_> {
    let text = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { data[i] += i; }";
    let pipeline = bench.pipeline(&bench.wgsl(text), None, &[]);
    let group =
        bench.group(&pipeline.get_bind_group_layout(0), &[bench.buffer(&[0u32; 64]).as_entire_binding()]);
    Box::new(move || {
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            for _ in 0..1000 {
                pass.dispatch_workgroups(1, 1, 1);
            }
        })
    })
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::from_iter(
        TRANSFERS.map(|(name, record)| row(format!("copy: {name}"), move |bench| transfer(bench, record))),
    );
    rows.extend([
        row("calls: a clearing pass", |bench| pass(bench, &Drawing::default(), SPECKS, &[], |_| {})),
        row("calls: 1,000 draws", |bench| {
            pass(bench, &Drawing::default(), SPECKS, &[], |pass| {
                for index in 0..1000 {
                    pass.draw(0..3, index..index + 1);
                }
            })
        }),
        row("calls: 1,000 dispatches", small_dispatches),
        row("calls: 100 passes, each submitted", small_passes),
    ]);
    rows
}
