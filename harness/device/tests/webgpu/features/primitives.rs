//! Features that change which pixels a primitive covers, or what they are told of it.

use viewproof_reference::private::debug::Fate;
use wgpu::{CompareFunction, Face, PolygonMode, PrimitiveState, TextureFormat};

use super::{AT, SIZE, drawn, pick, programs, texels};
use crate::history::before_the_pass;
use crate::support::{Bench, COVER, Drawing, FAST, Target, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = programs![
        a_wireframe_has_its_triangle_s_facing_and_flat_values: POLYGON_MODE_LINE => Unjudged,
        a_wireframe_has_its_triangle_s_depth_bias: POLYGON_MODE_LINE => Unjudged,
        corners_are_drawn_as_points: POLYGON_MODE_POINT => Unjudged,
        clip_distances_cut_a_triangle: CLIP_DISTANCES => Unjudged,
        clip_distances_cut_between_samples: CLIP_DISTANCES => Unjudged,
        positive_clip_distances_cut_nothing: CLIP_DISTANCES => Judged,
        conservative_rasterization_covers_each_pixel_that_is_touched: CONSERVATIVE_RASTERIZATION => Unjudged,
        barycentrics_are_those_of_the_whole_triangle: SHADER_BARYCENTRICS => Unjudged,
        a_point_is_its_own_first_corner: SHADER_BARYCENTRICS => Unjudged,
        a_fragment_sees_each_corner: SHADER_PER_VERTEX => Judged,
    ];
    trials.extend(alone![
        a_clip_distance_of_zero_is_kept,
        the_history_names_a_wireframe_s_triangle,
        the_history_leaves_out_what_a_distance_cuts
    ]);
    trials
}

/// A front face, and a back face 20 pixels to its right. Each shows its first vertex from 1, plus 16 if it faces front.
const TWO_FACES: &str = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) first: u32 }
@vertex fn place(@builtin(vertex_index) index: u32) -> Out {
    let pixel = array(vec2f(4, 2), vec2f(4, 12), vec2f(14, 12), vec2f(24, 2), vec2f(34, 12), vec2f(24, 12))[index];
    return Out(at(pixel + 0.5, 0.25 + pixel.x / 64), index + 1);
}
@fragment fn main(in: Out, @builtin(front_facing) is_front: bool) -> @location(0) u32 {
    return in.first + 16 * u32(is_front);
}";

fn draw<'a>(bench: &'a Bench, drawing: &Drawing<'_>, text: &str, vertices: u32) -> Target<'a> {
    let target = Target::new(bench, drawing, SIZE);
    target.pass(&drawing.build(bench, &format!("{text} {AT}")), |pass| pass.draw(0..vertices, 0..1));
    target
}

fn colors(bench: &Bench, drawing: &Drawing<'_>, text: &str, vertices: u32) -> Vec<u32> {
    texels(bench, &draw(bench, drawing, text, vertices).colors[0].0)
}

fn unfilled(polygon_mode: PolygonMode, cull_mode: Option<Face>) -> Drawing<'static> {
    let primitive = PrimitiveState { polygon_mode, cull_mode, ..Default::default() };
    Drawing { primitive, ..Drawing::to(TextureFormat::R32Uint) }
}

fn a_wireframe_has_its_triangle_s_facing_and_flat_values(bench: &Bench) -> Vec<u32> {
    let mut last = Vec::new();
    for (cull_mode, front, back) in [(Some(Face::Back), 17, 0), (Some(Face::Front), 0, 4), (None, 17, 4)] {
        last = colors(bench, &unfilled(PolygonMode::Line, cull_mode), TWO_FACES, 6);
        // The middle of each edge, and then a pixel inside.
        assert_eq!(
            pick(&last, [[4, 7], [9, 12], [9, 7], [6, 10]]),
            [front, front, front, 0],
            "{cull_mode:?}"
        );
        assert_eq!(
            pick(&last, [[24, 7], [29, 12], [29, 7], [26, 10]]),
            [back, back, back, 0],
            "{cull_mode:?}"
        );
    }
    last
}

fn a_wireframe_has_its_triangle_s_depth_bias(bench: &Bench) -> Vec<u32> {
    let mut drawing =
        unfilled(PolygonMode::Line, None).with_depth(TextureFormat::Depth32Float, CompareFunction::Less);
    drawing.depth_stencil.as_mut().expect("it has depth").bias.slope_scale = 2.0;
    let depths =
        texels(bench, draw(bench, &drawing, TWO_FACES, 3).depth_stencil.as_ref().expect("it has depth"));
    // The left edge has no slope of its own, and the triangle has 1/64 for each pixel.
    bench.assert_near(&pick(&depths, [[4, 7]]).map(f32::from_bits), &[0.25 + (4.0 + 2.0) / 64.0], 1e-4);
    depths
}

fn corners_are_drawn_as_points(bench: &Bench) -> Vec<u32> {
    let points = colors(bench, &unfilled(PolygonMode::Point, Some(Face::Back)), TWO_FACES, 6);
    assert_eq!(drawn(&points), [[4, 2, 17], [4, 12, 17], [14, 12, 17]]);
    points
}

fn the_history_names_a_wireframe_s_triangle() {
    let (player, pass) = before_the_pass(|bench| {
        _ = draw(bench, &unfilled(PolygonMode::Line, Some(Face::Back)), TWO_FACES, 6)
    });
    let at = |pixel| {
        let history = player.executor().history(&pass, pixel).expect("it runs");
        Vec::from_iter(history.into_iter().map(|one| (one.primitive, one.vertices, one.fate)))
    };
    assert_eq!(at([9, 12]), [(0, vec![0, 1, 2], Fate::Drawn)]);
    assert_eq!(at([29, 12]), [(1, vec![3, 4, 5], Fate::Cull)]);
    assert_eq!(at([6, 10]), []);
}

/// Covers the target with a triangle in perspective, and keeps what lies right of `left` and above `bottom`.
fn clipped(left: f32, bottom: f32) -> String {
    format!(
        "enable clip_distances;
        struct Out {{ @builtin(position) at: vec4f, @builtin(clip_distances) distances: array<f32, 2> }}
        @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {{
            let pixel = vec2f(vec2u(corner & 1, corner >> 1)) * vec2f(128, 32);
            let w = f32(1 + corner);
            return Out(at(pixel, 0.5) * w, array((pixel.x - {left:?}) * w, ({bottom:?} - pixel.y) * w));
        }}
        @fragment fn main() -> @location(0) vec4f {{ return vec4f(1, 0, 0, 0); }}"
    )
}

fn clip_distances_cut_a_triangle(bench: &Bench) -> Vec<u32> {
    let texels = colors(bench, &Drawing::default(), &clipped(10.25, 5.75), 3);
    assert_eq!(drawn(&texels), Vec::from_iter((0..6).flat_map(|y| (10..64).map(move |x| [x, y, 255]))));
    texels
}

fn clip_distances_cut_between_samples(bench: &Bench) -> Vec<u32> {
    let texels = colors(bench, &Drawing::default().with_samples(4), &clipped(10.75, 99.0), 3);
    // SwiftShader takes the distance only at the pixel's centre.
    let on_the_edge = if bench.is(&["SwiftShader"]) { 0 } else { 64 };
    assert_eq!(pick(&texels, [[9, 3], [10, 3], [11, 3]]), [0, on_the_edge, 255]);
    texels
}

fn positive_clip_distances_cut_nothing(bench: &Bench) -> Vec<u32> {
    let texels = colors(bench, &Drawing::default(), &clipped(-1.0, 99.0), 3);
    assert_eq!(texels, [255; 1024]);
    texels
}

/// These targets' sides are odd, so the plane of the distance is rounded.
fn a_clip_distance_of_zero_is_kept() {
    let text = "enable clip_distances;
    struct Out { @builtin(position) at: vec4f, @builtin(clip_distances) distances: array<f32, 1> }
    @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
        let xy = vec2f(vec2u(corner & 1, corner >> 1)) * 2 - 1;
        return Out(vec4f(xy, 0, 1), array((xy.x - xy.y) / 2));
    }
    @fragment fn main() -> @location(0) u32 { return 1; }";
    let primitive = PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() };
    let drawing = Drawing { primitive, ..Drawing::to(TextureFormat::R32Uint) };
    for side in [7, 11, 101] {
        let kept = drawing.draw::<u32>(&FAST, [side; 2], text, |pass| pass.draw(0..4, 0..1));
        let wanted = (0..side * side).map(|index| u32::from(index % side + index / side >= side - 1));
        assert_eq!(kept, Vec::from_iter(wanted));
    }
}

fn the_history_leaves_out_what_a_distance_cuts() {
    let (player, pass) =
        before_the_pass(|bench| _ = draw(bench, &Drawing::default(), &clipped(10.25, 5.75), 3));
    let count = |pixel| player.executor().history(&pass, pixel).expect("it runs").len();
    assert_eq!([[9, 5], [10, 5], [10, 6]].map(count), [0, 1, 0]);
}

fn conservative_rasterization_covers_each_pixel_that_is_touched(bench: &Bench) -> Vec<u32> {
    let add = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
    let blend = Some(wgpu::BlendState { color: add, alpha: add });
    let drawing = Drawing {
        primitive: PrimitiveState { conservative: true, ..Default::default() },
        ..Drawing::to(wgpu::ColorTargetState { blend, ..TextureFormat::Rgba8Unorm.into() })
    };
    let fragment = "@fragment fn main() -> @location(0) vec4f { return vec4f(0.2, 0, 0, 0); }";
    let covered = colors(bench, &drawing, &format!("{COVER} {fragment}"), 3);
    assert_eq!(covered, [51; 1024], "the pieces of a cut triangle do not overlap");
    // The first triangle holds no pixel's centre, and the second is a sliver with a sharp corner.
    let place = "@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return at(array(vec2f(3.1, 3.1), vec2f(3.3, 3.1), vec2f(3.1, 3.3), vec2f(8.2, 0.7), vec2f(11.8, 1.3), vec2f(11.8, 1.4))[index], 0.5);
    }";
    let texels = colors(bench, &drawing, &format!("{place} {fragment}"), 6);
    let touched = [[8, 0], [9, 0], [9, 1], [10, 1], [11, 1], [3, 3]];
    // The lower edge passes through a corner of one more pixel, which may or may not count.
    let mut found = drawn(&texels);
    found.retain(|&[x, y, _]| [x, y] != [10, 0]);
    assert_eq!(found, touched.map(|[x, y]| [x, y, 51]));
    texels
}

fn barycentrics_are_those_of_the_whole_triangle(bench: &Bench) -> Vec<u32> {
    let mut last = Vec::new();
    // The pixel's centre has shares of 0.5, 0.25 and 0.25 on the screen, and the corners' w are 1, 2 and 4.
    for (built_in, wanted) in [("barycentric", 0.125 / 0.6875), ("barycentric_no_perspective", 0.25)] {
        let text = format!(
            "@vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {{
                return at(vec2f(vec2u(corner & 1, corner >> 1)) * vec2f(130, 34), 0.5) * f32(1u << corner);
            }}
            @fragment fn main(@builtin({built_in}) shares: vec3f) -> @location(0) f32 {{ return shares.y; }}"
        );
        last = colors(bench, &Drawing::to(TextureFormat::R32Float), &text, 3);
        let share = f32::from_bits(pick(&last, [[32, 8]])[0]);
        assert!((share - wanted).abs() < 1e-3, "{built_in} gives {share}, not {wanted}");
    }
    last
}

fn a_point_is_its_own_first_corner(bench: &Bench) -> Vec<u32> {
    let text = "@vertex fn place() -> @builtin(position) vec4f { return at(vec2f(4.5, 2.5), 0.5); }
    @fragment fn main(@builtin(barycentric) shares: vec3f) -> @location(0) f32 { return dot(shares, vec3f(1, 10, 100)); }";
    let primitive = PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() };
    let texels = colors(bench, &Drawing { primitive, ..Drawing::to(TextureFormat::R32Float) }, text, 1);
    let weighted = f32::from_bits(pick(&texels, [[4, 2]])[0]);
    assert!((weighted - 1.0).abs() < 1e-3, "{weighted}");
    texels
}

fn a_fragment_sees_each_corner(bench: &Bench) -> Vec<u32> {
    let text = "enable wgpu_per_vertex;
    struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) id: vec2u }
    @vertex fn place(@builtin(vertex_index) index: u32) -> Out {
        return Out(at(vec2f(vec2u(index >> 1, index & 1)) * vec2f(64, 16), 0.5), vec2u(9, index + 1));
    }
    @fragment fn main(@location(0) @interpolate(per_vertex) ids: array<vec2u, 3>) -> @location(0) u32 {
        return ids[0].y * 1000 + ids[1].y * 100 + ids[2].y * 10 + ids[2].x;
    }";
    let primitive = PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() };
    let texels = colors(bench, &Drawing { primitive, ..Drawing::to(TextureFormat::R32Uint) }, text, 4);
    assert_eq!(pick(&texels, [[1, 1], [62, 14]]), [1239, 2439]);
    texels
}
