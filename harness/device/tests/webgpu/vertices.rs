//! Each vertex format and topology, and each way to draw.

use wgpu::{PrimitiveTopology, TextureFormat, VertexFormat, VertexStepMode};

use crate::support::channels::*;
use crate::support::{Bench, Drawing, FAST, everywhere, on_each, table, trial};

#[rustfmt::skip]
fn formats() -> Vec<(VertexFormat, Option<Sample>)> {
    macro_rules! formats_and { ($($newer_rows:tt)*) => { table![VertexFormat:
        Uint8 => Some(UINT8.first(1)), Uint8x2 => Some(UINT8.first(2)), Uint8x4 => Some(UINT8.first(4)),
        Sint8 => Some(SINT8.first(1)), Sint8x2 => Some(SINT8.first(2)), Sint8x4 => Some(SINT8.first(4)),
        Unorm8 => Some(UNORM8.first(1)), Unorm8x2 => Some(UNORM8.first(2)), Unorm8x4 => Some(UNORM8.first(4)),
        Snorm8 => Some(SNORM8.first(1)), Snorm8x2 => Some(SNORM8.first(2)), Snorm8x4 => Some(SNORM8.first(4)),
        Uint16 => Some(UINT16.first(1)), Uint16x2 => Some(UINT16.first(2)), Uint16x4 => Some(UINT16.first(4)),
        Sint16 => Some(SINT16.first(1)), Sint16x2 => Some(SINT16.first(2)), Sint16x4 => Some(SINT16.first(4)),
        Unorm16 => Some(UNORM16.first(1)), Unorm16x2 => Some(UNORM16.first(2)), Unorm16x4 => Some(UNORM16.first(4)),
        Snorm16 => Some(SNORM16.first(1)), Snorm16x2 => Some(SNORM16.first(2)), Snorm16x4 => Some(SNORM16.first(4)),
        Float16 => Some(FLOAT16.first(1)), Float16x2 => Some(FLOAT16.first(2)), Float16x4 => Some(FLOAT16.first(4)),
        Float32 => Some(FLOAT32.first(1)), Float32x2 => Some(FLOAT32.first(2)),
        Float32x3 => Some(FLOAT32.first(3)), Float32x4 => Some(FLOAT32.first(4)),
        Uint32 => Some(UINT32.first(1)), Uint32x2 => Some(UINT32.first(2)),
        Uint32x3 => Some(UINT32.first(3)), Uint32x4 => Some(UINT32.first(4)),
        Sint32 => Some(SINT32.first(1)), Sint32x2 => Some(SINT32.first(2)),
        Sint32x3 => Some(SINT32.first(3)), Sint32x4 => Some(SINT32.first(4)),
        Unorm8x4Bgra => Some(UNORM8.first(4).blue_first()),
        Unorm10_10_10_2 => Some(packed([341, 1023, 0, 2], [1.0 / 3.0, 1.0, 0.0, 2.0 / 3.0])),
        Float64 => None, Float64x2 => None, Float64x3 => None, Float64x4 => None,
        $($newer_rows)*
    ] } }
    until_30! { let formats = formats_and![]; }
    since_31! {
        let formats = formats_and![Snorm10_10_10_2 => Some(packed([73, 511, 513, 3], [1.0 / 7.0, 1.0, -1.0, -1.0])),];
    }
    formats.into()
}

/// Six vertices, and the pixels that they cover of 4 × 4. Each pixel has the number of its primitive's first vertex.
type Covering = ([[f32; 2]; 6], &'static str);

#[rustfmt::skip]
fn topologies() -> Vec<(PrimitiveTopology, Covering)> {
    table![PrimitiveTopology:
        PointList => ([[0.5, 0.5], [3.5, 0.5], [1.5, 1.5], [2.25, 2.75], [0.5, 3.5], [9.0, 9.0]], "0..1 .2.. ..3. 4..."),
        LineList => ([[0.0, 0.5], [4.0, 0.5], [1.5, 1.0], [1.5, 4.0], [9.0, 9.0], [9.0, 8.0]], "0000 .2.. .2.. .2.."),
        LineStrip => ([[-1.0, 0.5], [5.0, 0.5], [5.0, 2.5], [-1.0, 2.5], [-1.0, 3.5], [5.0, 3.5]], "0000 .... 2222 4444"),
        TriangleList => ([[0.0, 0.0], [4.0, 0.0], [0.0, 4.0], [4.0, 0.0], [4.0, 4.0], [0.0, 4.0]], "0003 0033 0333 3333"),
        TriangleStrip => ([[0.0, 0.0], [0.0, 4.0], [2.0, 0.0], [2.0, 4.0], [4.0, 0.0], [4.0, 4.0]], "0022 0123 0123 1133"),
    ].into()
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = everywhere![
        a_strip_s_triangles_all_face_one_way,
        the_greatest_index_restarts_a_strip,
        indices_and_instances_have_their_bases,
        indirect_draws_read_their_arguments: INDIRECT_FIRST_INSTANCE,
        a_count_buffer_ends_the_draws: MULTI_DRAW_INDIRECT_COUNT,
        a_bundle_draws_with_offsets_and_immediates: IMMEDIATES,
    ];
    for (format, sample) in formats() {
        let name = format!("vertices::{format:?}");
        match sample {
            Some(sample) => trials
                .extend(on_each(&name, Default::default(), move |bench| is_fetched(bench, format, &sample))),
            None => trials.push(trial(&format!("{name}::is_not_offered"), || {
                assert!(!FAST.device.features().contains(wgpu::Features::VERTEX_ATTRIBUTE_64BIT));
            })),
        }
    }
    for (topology, (corners, wanted)) in topologies() {
        trials.extend(on_each(&format!("vertices::{topology:?}"), Default::default(), move |bench| {
            let primitive = wgpu::PrimitiveState { topology, ..Default::default() };
            assert_eq!(numbered(bench, primitive, &corners, |pass| pass.draw(0..6, 0..1)), wanted);
        }));
    }
    trials
}

fn is_fetched(bench: &Bench, format: VertexFormat, sample: &Sample) {
    let text = format!(
        "struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) words: vec4u }}
        @vertex fn vertex(@location(3) value: vec4<{}>) -> Out {{ return Out(vec4f(0, 0, 0, 1), bitcast<vec4u>(value)); }}
        @fragment fn fragment(in: Out) -> @location(0) vec4u {{ return in.words; }}",
        sample.scalar
    );
    // The second vertex, at the least alignment that the format may have.
    let (offset, mut bytes) = (format.size().min(4), [0xa5; 64]);
    bytes[32 + offset as usize..][..sample.bytes.len()].copy_from_slice(&sample.bytes);
    let attributes = &[wgpu::VertexAttribute { format, offset, shader_location: 3 }];
    let buffers =
        &[Some(wgpu::VertexBufferLayout { array_stride: 32, step_mode: VertexStepMode::Vertex, attributes })];
    let primitive = wgpu::PrimitiveState { topology: PrimitiveTopology::PointList, ..Default::default() };
    let words = Drawing { buffers, primitive, ..Drawing::to(TextureFormat::Rgba32Uint) }.draw(
        bench,
        [1, 1],
        &text,
        |pass| {
            pass.set_vertex_buffer(0, bench.buffer(&bytes).slice(..));
            pass.draw(1..2, 0..1);
        },
    );
    sample.assert_read_as(bench, &words, 1e-4);
}

/// Rows of digits, with a dot for a pixel that holds 0.
fn digits(pixels: Vec<u8>) -> String {
    let digit = |&value: &u8| value.checked_sub(1).map_or('.', |number| char::from(b'0' + number));
    Vec::from_iter(pixels.chunks(4).map(|row| String::from_iter(row.iter().map(digit)))).join(" ")
}

/// Draws corners that are given in pixels. Each instance lies one row lower.
fn numbered(
    bench: &Bench,
    primitive: wgpu::PrimitiveState,
    corners: &[[f32; 2]],
    record: impl FnOnce(&mut wgpu::RenderPass<'_>),
) -> String {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) number: u32 }
        @vertex fn vertex(@location(0) at: vec2f, @location(1) down: f32, @builtin(vertex_index) number: u32) -> Out {
            return Out(vec4f(at.x / 2 - 1, 1 - (at.y + down) / 2, 0, 1), number);
        }
        @fragment fn fragment(in: Out) -> @location(0) u32 { return in.number + 1; }";
    let attributes = (wgpu::vertex_attr_array![0 => Float32x2], wgpu::vertex_attr_array![1 => Float32]);
    let buffers = &[
        Some(wgpu::VertexBufferLayout {
            array_stride: 8,
            step_mode: VertexStepMode::Vertex,
            attributes: &attributes.0,
        }),
        Some(wgpu::VertexBufferLayout {
            array_stride: 4,
            step_mode: VertexStepMode::Instance,
            attributes: &attributes.1,
        }),
    ];
    digits(Drawing { buffers, primitive, ..Drawing::to(TextureFormat::R8Uint) }.draw(
        bench,
        [4, 4],
        text,
        |pass| {
            pass.set_vertex_buffer(0, bench.buffer(corners).slice(..));
            pass.set_vertex_buffer(1, bench.buffer(&[0f32, 1.0, 2.0, 3.0]).slice(..));
            record(pass);
        },
    ))
}

/// A point for each pixel of the top row.
fn points(bench: &Bench, record: impl FnOnce(&mut wgpu::RenderPass<'_>)) -> String {
    let primitive = wgpu::PrimitiveState { topology: PrimitiveTopology::PointList, ..Default::default() };
    numbered(bench, primitive, &[0.5, 1.5, 2.5, 3.5].map(|x| [x, 0.5]), record)
}

fn a_strip_s_triangles_all_face_one_way(bench: &Bench) {
    let text = "@vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
            return vec4f(f32(corner / 2) - 1, 1 - 2 * f32(corner % 2), 0, 1);
        }
        @fragment fn face(@builtin(front_facing) is_front: bool) -> @location(0) u32 { return 1 + u32(is_front); }";
    let primitive = wgpu::PrimitiveState { topology: PrimitiveTopology::TriangleStrip, ..Default::default() };
    let drawing = Drawing { primitive, ..Drawing::to(wgpu::TextureFormat::R32Uint) };
    assert_eq!(drawing.draw::<u32>(bench, [4, 4], text, |pass| pass.draw(0..6, 0..1)), [2; 16]);
}

fn the_greatest_index_restarts_a_strip(bench: &Bench) {
    let corners = [[0.0, 0.0], [0.0, 4.0], [1.0, 0.0], [3.0, 0.0], [3.0, 4.0], [4.0, 0.0]];
    let (short, long) =
        (bench.buffer(&[0, 1, 2, u16::MAX, 3, 4, 5, 0]), bench.buffer(&[0, 1, 2, u32::MAX, 3, 4, 5]));
    for (format, indices) in [(wgpu::IndexFormat::Uint16, short), (wgpu::IndexFormat::Uint32, long)] {
        let primitive = wgpu::PrimitiveState {
            topology: PrimitiveTopology::TriangleStrip,
            strip_index_format: Some(format),
            ..Default::default()
        };
        let drawn = numbered(bench, primitive, &corners, |pass| {
            pass.set_index_buffer(indices.slice(..), format);
            pass.draw_indexed(0..7, 0, 0..1);
        });
        assert_eq!(drawn, "0..3 0..3 .... ....");
    }
}

fn indices_and_instances_have_their_bases(bench: &Bench) {
    let drawn = points(bench, |pass| {
        pass.set_index_buffer(bench.buffer(&[9u16, 9, 9, 5, 3, 9]).slice(4..), wgpu::IndexFormat::Uint16);
        pass.draw_indexed(1..3, -2, 1..3);
    });
    assert_eq!(drawn, ".... .1.3 .1.3 ....");
}

fn indirect_draws_read_their_arguments(bench: &Bench) {
    let drawn = points(bench, |pass| {
        pass.multi_draw_indirect(&bench.buffer(&[9u32, 2, 1, 0, 0, 1, 2, 3, 1]), 4, 2);
        pass.set_index_buffer(bench.buffer(&[3u32, 1]).slice(..), wgpu::IndexFormat::Uint32);
        pass.draw_indexed_indirect(&bench.buffer(&[1u32, 1, 1, 1, 3]), 0);
        // wgpu drops a draw that runs past its indices.
        pass.draw_indexed_indirect(&bench.buffer(&[3u32, 1, 0, 0, 2]), 0);
    });
    assert_eq!(drawn, "01.. ...3 ...3 ..2.");
}

fn a_count_buffer_ends_the_draws(bench: &Bench) {
    let (arguments, count) =
        (bench.buffer(&[0, 1, 2].map(|first| [1u32, 1, first, 0])), bench.buffer(&[9u32, 2]));
    assert_eq!(
        points(bench, |pass| pass.multi_draw_indirect_count(&arguments, 0, &count, 4, 3)),
        "01.. .... .... ...."
    );
}

fn a_bundle_draws_with_offsets_and_immediates(bench: &Bench) {
    let text = "@group(0) @binding(0) var<uniform> column: f32; var<immediate> number: u32;
        @vertex fn vertex() -> @builtin(position) vec4f { return vec4f((column + 0.5) / 2 - 1, 0, 0, 1); }
        @fragment fn fragment() -> @location(0) u32 { return number + 1; }";
    let ty = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: true,
        min_binding_size: None,
    };
    let layout = bench.layout(
        &[wgpu::BindGroupLayoutEntry { binding: 0, visibility: wgpu::ShaderStages::VERTEX, ty, count: None }],
        4,
    );
    let primitive = wgpu::PrimitiveState { topology: PrimitiveTopology::PointList, ..Default::default() };
    let drawing = Drawing { layout: Some(&layout), primitive, ..Drawing::to(TextureFormat::R8Uint) };
    let (pipeline, buffer) = (drawing.build(bench, text), &bench.buffer(&[[1f32; 64], [3.0; 64]]));
    let first = wgpu::BufferBinding { buffer, offset: 0, size: 4.try_into().ok() };
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[wgpu::BindingResource::Buffer(first)]);
    let descriptor = wgpu::RenderBundleEncoderDescriptor {
        color_formats: &[Some(TextureFormat::R8Uint)],
        sample_count: 1,
        ..Default::default()
    };
    let mut bundle = bench.device.create_render_bundle_encoder(&descriptor);
    bundle.set_pipeline(&pipeline);
    for (offset, number) in [(0, 5u32), (256, 8)] {
        bundle.set_bind_group(0, &group, &[offset]);
        bundle.set_immediates(0, &number.to_le_bytes());
        bundle.draw(0..1, 0..1);
    }
    let bundle = bundle.finish(&Default::default());
    assert_eq!(digits(drawing.draw(bench, [4, 1], text, |pass| pass.execute_bundles([&bundle]))), ".5.8");
}
