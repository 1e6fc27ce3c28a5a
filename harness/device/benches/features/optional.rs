//! The features that a device may lack.

use std::num::NonZeroU32;

use wgpu::{CompareFunction, Features, PolygonMode, PrimitiveState, TextureFormat};

use crate::bench::Bench;
use crate::drawing::Drawing;
use crate::{LAYERS, Row, SIDE, Work, pass, row};

/// Two triangles in each of 64 by 64 cells.
const GRID_VERTICES: u32 = 6 * 64 * 64;
const PLAIN: &str =
    "@fragment fn main(in: Varyings) -> @location(0) vec4f { return vec4f(in.uv, 0.7, 0.4); }";

/// The parts of a shader that draws the grid.
#[derive(Clone, Copy, Default)]
struct Grid {
    head: &'static str,
    inputs: &'static str,
    outputs: &'static str,
    /// It may change `out`.
    body: &'static str,
    fragment: Option<&'static str>,
}

impl Grid {
    fn text(self) -> String {
        let Self { head, inputs, outputs, body, fragment } = self;
        format!(
            "{head} struct Varyings {{ @builtin(position) at: vec4f, @location(0) uv: vec2f }}
            struct Out {{ @builtin(position) at: vec4f, @location(0) uv: vec2f, {outputs} }}
            @vertex fn place(@builtin(vertex_index) index: u32, {inputs}) -> Out {{
                let corner = (0x231210u >> (4 * (index % 6))) & 3;
                var out: Out;
                out.uv = vec2f(vec2u(index / 6 % 64 + (corner & 1), index / 384 + (corner >> 1))) / 64;
                out.at = vec4f(out.uv * 1.98 - 0.99, 0.5, 1);
                {body}
                return out;
            }} {}",
            fragment.unwrap_or(PLAIN)
        )
    }

    fn row(self, name: &str, needs: Features, drawing: Drawing<'static>) -> Row {
        needing(name, needs, move |bench| {
            let data = self.head.contains("storage").then(|| bench.buffer(&[0u32; GRID_VERTICES as usize]));
            let resources = Vec::from_iter(data.iter().map(wgpu::Buffer::as_entire_binding));
            pass(bench, &drawing, &self.text(), &resources, |pass| pass.draw(0..GRID_VERTICES, 0..1))
        })
    }
}

fn needing(name: &str, needs: Features, prepare: impl Fn(&Bench) -> Work<'_> + 'static) -> Row {
    Row { needs, ..row(format!("optional: {name}"), prepare) }
}

fn grid_rows() -> Vec<Row> {
    let with = |primitive| Drawing { primitive, ..Drawing::default() };
    let unfilled = |polygon_mode| with(PrimitiveState { polygon_mode, ..Default::default() });
    let in_views = |mask| Drawing { multiview_mask: NonZeroU32::new(mask), ..Drawing::default() };
    let plain = Grid::default();
    let multisampled = |samples| {
        let needs = Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
        Row {
            samples,
            ..plain.row(&format!("{samples} samples"), needs, Drawing::default().with_samples(samples))
        }
    };
    let stereo =
        Grid { inputs: "@builtin(view_index) view: u32", body: "out.at.x += 0.004 * f32(view);", ..plain };
    let clipped = Grid {
        head: "enable clip_distances;",
        outputs: "@builtin(clip_distances) distances: array<f32, 1>",
        body: "out.distances[0] = 1.3 - out.uv.x - out.uv.y;",
        ..plain
    };
    let storing = Grid {
        head: "@group(0) @binding(0) var<storage, read_write> data: array<f32>;",
        body: "data[index] = out.uv.x;",
        ..plain
    };
    let shares = "@fragment fn main(@builtin(barycentric) shares: vec3f) -> @location(0) vec4f { return vec4f(shares, 1); }";
    let corners =
        "@fragment fn main(@location(0) @interpolate(per_vertex) uv: array<vec2f, 3>) -> @location(0) vec4f {
        return vec4f(uv[0] + uv[1], uv[2]);
    }";
    vec![
        plain.row("wireframe", Features::POLYGON_MODE_LINE, unfilled(PolygonMode::Line)),
        plain.row("corners as points", Features::POLYGON_MODE_POINT, unfilled(PolygonMode::Point)),
        plain.row(
            "conservative",
            Features::CONSERVATIVE_RASTERIZATION,
            with(PrimitiveState { conservative: true, ..Default::default() }),
        ),
        clipped.row("clip distances", Features::CLIP_DISTANCES, Drawing::default()),
        stereo.row("multiview", Features::MULTIVIEW, in_views(0b11)),
        stereo.row(
            "selective multiview",
            Features::MULTIVIEW | Features::SELECTIVE_MULTIVIEW,
            in_views(0b101),
        ),
        stereo.row(
            "multisampled layers",
            Features::MULTIVIEW | Features::MULTISAMPLE_ARRAY,
            in_views(0b11).with_samples(4),
        ),
        multisampled(2),
        multisampled(8),
        storing.row("vertex stores", Features::VERTEX_WRITABLE_STORAGE, Drawing::default()),
        Grid { body: "out.uv = subgroupMax(out.uv);", ..plain }.row(
            "vertex subgroups",
            Features::SUBGROUP | Features::SUBGROUP_VERTEX,
            Drawing::default(),
        ),
        Grid { fragment: Some(shares), ..plain }.row(
            "barycentrics",
            Features::SHADER_BARYCENTRICS,
            Drawing::default(),
        ),
        Grid { head: "enable wgpu_per_vertex;", fragment: Some(corners), ..plain }.row(
            "per-vertex inputs",
            Features::SHADER_PER_VERTEX,
            Drawing::default(),
        ),
    ]
}

fn draw_indices(bench: &Bench) -> Work<'_> {
    let grid = Grid {
        head: "enable draw_index;",
        inputs: "@builtin(draw_index) draw: u32",
        body: "out.uv.y = f32(draw) / 64;",
        ..Grid::default()
    };
    let arguments = bench.buffer(&Vec::from_iter((0..64u32).map(|row| [384, 1, 384 * row, 0])));
    pass(bench, &Drawing::default(), &grid.text(), &[], move |pass| {
        pass.multi_draw_indirect(&arguments, 0, 64)
    })
}

fn forced_early_tests(bench: &Bench) -> Work<'_> {
    let text = format!(
        "{LAYERS} @fragment @early_depth_test(force) fn main(in: Varyings) -> @location(0) vec4f {{
            if fract(in.uv.x * 20) < 0.3 {{ discard; }}
            return vec4f(in.uv, 0.7, 0.4);
        }}"
    );
    let drawing = Drawing::default().with_depth(TextureFormat::Depth32Float, CompareFunction::Less);
    pass(bench, &drawing, &text, &[], |pass| pass.draw(0..3, 0..8))
}

fn swizzled_lookups(bench: &Bench) -> Work<'_> {
    let bytes = Vec::from_iter((0..4 * 256 * 256).map(|index| (index * 7 % 251) as u8));
    let texture = bench.texture(&bench.shape(TextureFormat::Rgba8Unorm, [256, 256, 1]), &bytes);
    let swizzle = wgpu::TextureComponentSwizzle {
        r: wgpu::ComponentSwizzle::B,
        a: wgpu::ComponentSwizzle::One,
        ..Default::default()
    };
    let view = texture.create_view(&wgpu::TextureViewDescriptor { swizzle, ..Default::default() });
    let sampler = bench.device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    });
    let text = format!(
        "{LAYERS} @group(0) @binding(0) var colors: texture_2d<f32>; @group(0) @binding(1) var linear: sampler;
        @fragment fn main(in: Varyings) -> @location(0) vec4f {{ return textureSample(colors, linear, in.uv); }}"
    );
    let resources = [wgpu::BindingResource::TextureView(&view), wgpu::BindingResource::Sampler(&sampler)];
    pass(bench, &Drawing::default(), &text, &resources, |pass| pass.draw(0..3, 0..1))
}

fn statistics(bench: &Bench) -> Work<'_> {
    let ty = wgpu::QueryType::PipelineStatistics(wgpu::PipelineStatisticsTypes::all());
    let set = bench.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 8 });
    pass(bench, &Drawing::default(), &format!("{LAYERS} {PLAIN}"), &[], move |pass| {
        for layer in 0..8 {
            pass.begin_pipeline_statistics_query(&set, layer);
            pass.draw(0..3, layer..layer + 1);
            pass.end_pipeline_statistics_query();
        }
    })
}

/// Runs a workgroup of 256 invocations for each 256 words of `data`.
fn dispatch<'a>(
    bench: &'a Bench,
    head: &str,
    element: &str,
    workgroup_size: &str,
    statement: &str,
) -> Work<'a> {
    let text = format!(
        "{head} @group(0) @binding(0) var<storage, read_write> data: array<{element}>;
        @compute @workgroup_size({workgroup_size})
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {{
            let i = 256 * group.x + local;
            {statement}
        }}"
    );
    dispatch_on(bench, &text, bench.buffer(&vec![0u32; (SIDE * SIDE) as usize]).as_entire_binding())
}

fn wide_texels(bench: &Bench) -> Work<'_> {
    let text = "@group(0) @binding(0) var image: texture_storage_2d<r64uint, atomic>;
        @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureAtomicMax(image, vec2u(id.x % 256, id.x / 1024), u64(id.x % 77) << 32 | u64(id.x));
        }";
    let usage = wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::STORAGE_ATOMIC;
    let shape = wgpu::TextureDescriptor { usage, ..bench.shape(TextureFormat::R64Uint, [256, 256, 1]) };
    let view = bench.device.create_texture(&shape).create_view(&Default::default());
    dispatch_on(bench, text, wgpu::BindingResource::TextureView(&view))
}

fn dispatch_on<'a>(bench: &'a Bench, text: &str, resource: wgpu::BindingResource<'_>) -> Work<'a> {
    let pipeline = bench.pipeline(&bench.wgsl(text), None, &[]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[resource]);
    Box::new(move || {
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(SIDE * SIDE / 256, 1, 1);
        })
    })
}

pub fn rows() -> Vec<Row> {
    let mut rows = grid_rows();
    rows.extend([
        needing("draw index", Features::SHADER_DRAW_INDEX, draw_indices),
        needing("forced early tests", Features::SHADER_EARLY_DEPTH_TEST, forced_early_tests),
        needing("swizzled lookups", Features::TEXTURE_COMPONENT_SWIZZLE, swizzled_lookups),
        needing("pipeline statistics", Features::PIPELINE_STATISTICS_QUERY, statistics),
        needing("float atomics", Features::SHADER_FLOAT32_ATOMIC, |bench| {
            dispatch(bench, "", "atomic<f32>", "256", "atomicAdd(&data[i * 7 % 1024], 0.5);")
        }),
        needing("a deep workgroup", Features::empty(), |bench| {
            dispatch(bench, "", "u32", "1, 1, 256", "data[i] += i;")
        }),
        needing("64-bit atomics", Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS, |bench| {
            dispatch(
                bench,
                "",
                "atomic<u64>",
                "256",
                "atomicMax(&data[i * 7 % 1024], u64(i % 77) << 32 | u64(i));",
            )
        }),
        needing("64-bit texel atomics", Features::SHADER_INT64 | Features::TEXTURE_INT64_ATOMIC, wide_texels),
    ]);
    let arithmetic = [
        ("i16", Features::SHADER_I16, "enable wgpu_int16;", "x = x * i16(77) + (x >> 3) + i16(5);"),
        ("u64", Features::SHADER_INT64, "", "x = (x ^ (x >> 29)) * 0x5851f42d4c957f2dlu + 1;"),
        ("f64", Features::SHADER_F64, "enable wgpu_f64;", "x = x * 0.37 + 1 / (x + 2);"),
    ];
    rows.extend(arithmetic.map(|(ty, needs, head, step)| {
        let body =
            format!("var x = {ty}(data[i] + i); for (var k = 0; k < 16; k++) {{ {step} }} data[i] = u32(x);");
        needing(&format!("{ty} arithmetic"), needs, move |bench| dispatch(bench, head, "u32", "256", &body))
    }));
    rows
}
