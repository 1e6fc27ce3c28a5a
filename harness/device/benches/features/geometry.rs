//! Vertex formats, small primitives, and the tests and samples that a fragment meets.

use wgpu::CompareFunction::Less;
use wgpu::{PrimitiveTopology, TextureFormat, VertexFormat};

use crate::bench::Bench;
use crate::drawing::Drawing;
use crate::{LAYERS, Row, Work, pass, row};

/// The cells on each side of a grid that fills the target.
const CELLS: u32 = 128;

/// One format of each encoding and width.
const VERTEX_FORMATS: [VertexFormat; 8] = {
    use VertexFormat::*;
    [Unorm8x4, Snorm8x4, Unorm16x2, Snorm16x4, Float16x4, Float32x3, Float32x4, Unorm10_10_10_2]
};

/// Draws an indexed grid whose vertices have a colour in this format.
fn grid(bench: &Bench, format: VertexFormat, topology: PrimitiveTopology) -> Work<'_> {
    let side = CELLS + 1;
    let positions =
        (0..side * side).map(|index| [index % side, index / side].map(|at| at as f32 / 64.1 - 1.0));
    let positions = bench.buffer(&Vec::from_iter(positions));
    let colors = bench.buffer(&Vec::from_iter((0..side * side * 4).map(|index| 0x3b20_3820 + index % 77)));
    let corners = (0..CELLS * CELLS).map(|cell| cell / CELLS * side + cell % CELLS);
    let indices =
        Vec::from_iter(corners.flat_map(|first| [0, 1, side, 1, side + 1, side].map(|step| first + step)));
    let count = indices.len() as u32;
    let indices = bench.buffer(&indices);
    let attributes = [(0, VertexFormat::Float32x2), (1, format)]
        .map(|(shader_location, format)| [wgpu::VertexAttribute { format, offset: 0, shader_location }]);
    let buffers = attributes.each_ref().map(|attributes| {
        let array_stride = attributes[0].format.size();
        Some(wgpu::VertexBufferLayout { array_stride, step_mode: Default::default(), attributes })
    });
    let primitive = wgpu::PrimitiveState { topology, ..Default::default() };
    let text = "struct Varyings { @builtin(position) at: vec4f, @location(0) color: vec4f }
        @vertex fn place(@location(0) at: vec2f, @location(1) color: vec4f) -> Varyings { return Varyings(vec4f(at, 0.5, 1), color); }
        @fragment fn main(in: Varyings) -> @location(0) vec4f { return in.color; }";
    pass(bench, &Drawing { buffers: &buffers, primitive, ..Drawing::default() }, text, &[], move |pass| {
        pass.set_vertex_buffer(0, positions.slice(..));
        pass.set_vertex_buffer(1, colors.slice(..));
        pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
        pass.draw_indexed(0..count, 0, 0..1);
    })
}

fn layer_rows() -> Vec<Row> {
    const PLAIN: &str = "-> @location(0) vec4f { return vec4f(in.uv, 0.7, 0.4); }";
    const DISCARDING: &str =
        "-> @location(0) vec4f { if fract(in.uv.x * 20) < 0.3 { discard; } return vec4f(in.uv, 0.7, 0.4); }";
    const OWN_DEPTH: &str = "-> @builtin(frag_depth) f32 { return in.at.z * in.uv.x; }";
    let deep = |format| Drawing::default().with_depth(format, Less);
    let depth_only = Drawing { targets: Vec::new(), ..deep(TextureFormat::Depth32Float) };
    let blended = Drawing::to(wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba8Unorm.into()
    });
    let mut stenciled = deep(TextureFormat::Depth24PlusStencil8);
    if let Some(state) = &mut stenciled.depth_stencil {
        let face =
            wgpu::StencilFaceState { pass_op: wgpu::StencilOperation::IncrementClamp, ..Default::default() };
        state.stencil = wgpu::StencilState { front: face, back: face, read_mask: 0xff, write_mask: 0xff };
    }
    let cases = [
        ("opaque", Drawing::default(), Some(PLAIN)),
        ("Depth32Float", deep(TextureFormat::Depth32Float), Some(PLAIN)),
        ("Depth16Unorm", deep(TextureFormat::Depth16Unorm), Some(PLAIN)),
        ("stencil", stenciled, Some(PLAIN)),
        ("depth alone", depth_only.clone(), None),
        ("the shader's depth", depth_only, Some(OWN_DEPTH)),
        ("discard", deep(TextureFormat::Depth32Float), Some(DISCARDING)),
        ("multisampled", deep(TextureFormat::Depth32Float).with_samples(4), Some(PLAIN)),
        ("multisampled and blended", blended.with_samples(4), Some(PLAIN)),
    ];
    let layers = |(name, drawing, fragment): (&str, Drawing<'static>, Option<&str>)| {
        let fragment =
            fragment.map_or(String::new(), |rest| format!("@fragment fn main(in: Varyings) {rest}"));
        let text = format!("{LAYERS} {fragment}");
        row(format!("layers: {name}"), move |bench| {
            pass(bench, &drawing, &text, &[], |pass| pass.draw(0..3, 0..8))
        })
    };
    cases.into_iter().map(layers).collect()
}

pub fn rows() -> Vec<Row> {
    use PrimitiveTopology::*;
    let formats = VERTEX_FORMATS
        .map(|format| row(format!("vertex {format:?}"), move |bench| grid(bench, format, TriangleList)));
    let topologies = [PointList, LineList, TriangleList].map(|topology| {
        row(format!("small {topology:?}"), move |bench| grid(bench, VertexFormat::Unorm8x4, topology))
    });
    formats.into_iter().chain(topologies).chain(layer_rows()).collect()
}
