//! What other devices make of a whole program: each freedom, the line that is blamed, and what must stay clean.

use fastrand::Rng;
use viewproof_device::FindingKind::{Budget, Order, Unstable};
use viewproof_device::{Finding, TestGpu};
use wgpu::{BindingResource, CompareFunction, TextureFormat};

use crate::portability::{TEXTURE, checked, draw_from, only};
use crate::support::{Bench, COVER, Drawing, Target, alone};

const SIZE: [u32; 2] = [64, 64];
/// A unit square's six corners, and pixels to clip space.
const SQUARE: &str = "
    fn corner(index: u32) -> vec2f { return vec2f(f32((0x32u >> index) & 1), f32((0x2cu >> index) & 1)); }
    fn clip(pixel: vec2f, z: f32) -> vec4f { return vec4f(pixel.x / 32 - 1, 1 - pixel.y / 32, z, 1); }";
const HASH: &str = "fn hash(p: vec2f) -> f32 {
        let angle = dot(p, vec2f(12.9898, 78.233));
        return fract(sin(angle) * 43758.5); // here
    }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        a_sum_assumes_subgroups_of_32,
        a_ballot_is_taken_to_fit_one_word,
        subgroups_of_any_size_give_one_result,
        a_workgroup_waits_for_another,
        a_workgroup_waits_for_a_later_one,
        appends_set_the_order_of_blending,
        appends_decide_who_fits,
        an_order_that_changes_no_picture_is_clean,
        a_list_that_is_read_back_may_be_in_any_order,
        the_last_atomic_store_wins,
        fragments_take_tickets,
        a_pixel_s_fragments_overflow_its_list,
        a_sparse_hash_places_stars,
        a_sum_of_floats_may_be_stored_in_fixed_point,
        the_corners_of_a_flat_varying_disagree,
        the_provoking_vertex_shows_in_ids_and_lines,
        a_sprite_lies_on_its_tile_s_border,
        a_nearest_downsample_is_blamed_on_texel_edges,
        an_exact_coordinate_on_an_edge_has_no_finding,
        a_magnified_edge_is_blamed_on_its_own_pass,
        a_masked_bitcast_is_blamed_on_subnormals,
        the_bitcast_of_a_constant_keeps_a_subnormal,
        a_small_difference_in_depth_passes_its_cause_on,
        a_bias_suffices_only_in_fixed_point,
        an_integer_s_bits_travel_in_a_float,
        a_hash_is_blamed_through_later_passes,
        a_hash_is_blamed_in_a_vertex_shader,
        a_hash_is_blamed_in_a_buffer,
        a_difference_that_no_picture_shows_is_clean,
        an_earlier_frame_counts,
        uploads_reach_every_witness,
        a_witness_s_finding_can_be_allowed,
        a_test_asks_whether_a_picture_holds,
        sound_random_programs_are_clean,
    ]
}

/// The line that is blamed ends in `// here`.
#[track_caller]
fn assert_blames(finding: &Finding, pass: &str, words: &str) {
    let text = finding.to_string();
    assert!(finding.pass == pass && text.contains("// here") && text.contains(words), "{text}");
}

fn dispatch(bench: &Bench, label: &str, text: &str, buffers: &[&wgpu::Buffer], workgroups: u32) {
    let pipeline = bench.pipeline(&bench.wgsl(text), None, &[]);
    let resources = Vec::from_iter(buffers.iter().map(|buffer| buffer.as_entire_binding()));
    let group = bench.group(&pipeline.get_bind_group_layout(0), &resources);
    bench.submit(|encoder| {
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), ..Default::default() });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
    });
}

/// Draws squares of six vertices, and returns the target.
fn draw(
    bench: &Bench,
    drawing: &Drawing<'_>,
    text: &str,
    resources: &[BindingResource<'_>],
    squares: u32,
) -> wgpu::Texture {
    let pipeline = drawing.build(bench, &format!("{text}{SQUARE}"));
    let target = Target::new(bench, drawing, SIZE);
    target.pass(&pipeline, |pass| {
        if !resources.is_empty() {
            pass.set_bind_group(0, &bench.group(&pipeline.get_bind_group_layout(0), resources), &[]);
        }
        pass.draw(0..6, 0..squares);
    });
    target.colors[0].0.clone()
}

/// One workgroup of 128, whose body has `index`, `lane`, `size` and `parts`.
fn in_subgroups(bench: &Bench, body: &str) -> Vec<u32> {
    let text = format!(
        "var<workgroup> parts: array<atomic<u32>, 4>;
        @compute @workgroup_size(128)
        fn main(@builtin(local_invocation_index) index: u32, @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {{
            {body}
            workgroupBarrier();
            if index == 0 {{ data[0] = atomicLoad(&parts[0]) + atomicLoad(&parts[1]) + atomicLoad(&parts[2]) + atomicLoad(&parts[3]); }}
        }}"
    );
    bench.run(&text, &[0], &[])
}

fn a_sum_assumes_subgroups_of_32() {
    let finding = only(Unstable, |bench, is_faulty| {
        let store = match is_faulty {
            true => "if index % 32 == 0 { atomicStore(&parts[index / 32], part); }",
            false => "if lane == 0 { atomicAdd(&parts[0], part); }",
        };
        assert_eq!(
            in_subgroups(bench, &format!("let part = subgroupAdd(index + 1); // here\n{store}")),
            [8256]
        );
    });
    assert_blames(&finding, "work", "subgroups of 4");
}

fn a_ballot_is_taken_to_fit_one_word() {
    let finding = only(Unstable, |bench, is_faulty| {
        let count = if is_faulty { "counts.x" } else { "counts.x + counts.y + counts.z + counts.w" };
        let body = format!(
            "let counts = countOneBits(subgroupBallot(index % 2 == 0)); // here
            if lane == 0 {{ atomicAdd(&parts[0], {count}); }}"
        );
        assert_eq!(in_subgroups(bench, &body), [64]);
    });
    assert_blames(&finding, "work", "subgroups of 64");
}

/// Each holds at any size, so a witness that played one wrongly would part.
fn subgroups_of_any_size_give_one_result() {
    let truths = [
        "subgroupAdd(1u) == size",
        "subgroupExclusiveAdd(1u) == lane",
        "subgroupMax(lane) == size - 1",
        "subgroupShuffle(lane, size - 1) == size - 1",
        "subgroupShuffleXor(lane, 3u) == (lane ^ 3)",
        "subgroupBroadcastFirst(index) == index - lane",
        "subgroupInclusiveAdd(u64(1)) == u64(lane + 1)",
    ];
    let bench = checked();
    for truth in truths {
        assert_eq!(in_subgroups(&bench, &format!("atomicAdd(&parts[0], u32({truth}));")), [128], "{truth}");
    }
    let last = "var first = size - 1;
        if lane == size - 1 { first = subgroupBroadcastFirst(lane); } // viewproof: allow(uniformity)
        atomicAdd(&parts[0], u32(first == size - 1));";
    assert_eq!(in_subgroups(&bench, last), [128]);
    bench.report().assert_clean();
}

/// Each of four workgroups adds its count to the sum of the one that `before` names.
fn chained_scan(bench: &Bench, own: &str, before: &str) {
    bench.gpu().limit_steps(1 << 22);
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) group: vec3u) {{
            let own = {own};
            var sum = 0u;
            if {before} < 4 {{ while sum == 0 {{ sum = atomicLoad(&sums[{before}]); }} }} // here
            atomicStore(&sums[own], sum + 3);
        }}"
    );
    let pipeline = bench.pipeline(&bench.wgsl(&text), None, &[]);
    for _ in 0..2 {
        bench.dispatch(&pipeline, [4, 1, 1], &[0; 5], &[]);
    }
}

fn a_workgroup_waits_for_another() {
    // With a ticket, it waits only for one that has started.
    let finding = only(Order, |bench, is_faulty| {
        chained_scan(bench, if is_faulty { "group.x" } else { "atomicAdd(&sums[4], 1u)" }, "own - 1")
    });
    assert_blames(&finding, "work", "may never end");
}

fn a_workgroup_waits_for_a_later_one() {
    let bench = checked();
    chained_scan(&bench, "group.x", "own + 1");
    let findings = bench.report().findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.kind)), [Order, Budget]);
    assert_blames(&findings[0], "work", "waits for another");
}

/// Returns a count, and then the numbers below 8, in a list of this length. One invocation in each `stride` appends its own.
fn gather(bench: &Bench, slot: &str, length: usize, stride: u32) -> wgpu::Buffer {
    let text = format!(
        "struct List {{ count: atomic<u32>, ids: array<u32> }}
        @group(0) @binding(0) var<storage, read_write> list: List;
        @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) at: vec3u) {{
            let id = at.x / {stride};
            if at.x % {stride} != 0 || id >= 8 {{ return; }}
            let ticket = atomicAdd(&list.count, 1u); // here
            if {slot} < arrayLength(&list.ids) {{ list.ids[{slot}] = id; }}
        }}"
    );
    let list = bench.buffer(&vec![0u32; 1 + length]);
    dispatch(bench, "gather", &text, &[&list], 4);
    list
}

/// Draws a square for each id in the list, at a depth of its own.
fn draw_list(bench: &Bench, drawing: &Drawing<'_>, list: &wgpu::Buffer) -> wgpu::Texture {
    let text = "@group(0) @binding(0) var<storage> list: array<u32>;
        struct Varyings { @builtin(position) at: vec4f, @location(0) tint: vec3f }
        @vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {
            let id = list[1 + instance];
            let at = clip(corner(index) * 40 + 4 + f32(id) * 2, 0.1 + f32(id) / 10);
            return Varyings(at, vec3f((vec3u(id) >> vec3u(0, 1, 2)) & vec3u(1)));
        }
        @fragment fn main(in: Varyings) -> @location(0) vec4f { return vec4f(in.tint, 0.7); }";
    draw(bench, drawing, text, &[list.as_entire_binding()], list.size() as u32 / 4 - 1)
}

fn blended() -> Drawing<'static> {
    Drawing::to(wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba8Unorm.into()
    })
}

fn opaque() -> Drawing<'static> {
    Drawing::default().with_depth(TextureFormat::Depth32Float, CompareFunction::Less)
}

/// Copies a picture in another pass.
fn blit(bench: &Bench, picture: &wgpu::Texture, color: &str) -> wgpu::Texture {
    let text = format!(
        "{COVER}{TEXTURE} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            _ = nearest; let texel = textureLoad(picture, vec2i(at.xy), 0); return {color};
        }}"
    );
    draw_from(bench, &Drawing::default(), &text, picture, "blit")
}

fn appends_set_the_order_of_blending() {
    // With a stride of 1, all eight are lanes of one wave.
    for (stride, samples) in [(16, 1), (1, 1), (16, 4)] {
        let finding = only(Order, |bench, is_faulty| {
            let list = gather(bench, if is_faulty { "ticket" } else { "id" }, 8, stride);
            let picture = draw_list(bench, &blended().with_samples(samples), &list);
            blit(bench, &blit(bench, &picture, "texel"), "texel.bgra");
        });
        assert_blames(&finding, "gather", "the order of invocations shows");
    }
}

fn appends_decide_who_fits() {
    let length = |is_faulty| if is_faulty { 4 } else { 8 };
    let drawn = only(Order, |bench, is_faulty| {
        _ = draw_list(bench, &opaque(), &gather(bench, "ticket", length(is_faulty), 16))
    });
    let mapped = only(Order, |bench, is_faulty| {
        _ = bench.read::<u32>(&gather(bench, "ticket", length(is_faulty), 16))
    });
    let asked = only(Order, |bench, is_faulty| {
        _ = bench.gpu().buffer(&gather(bench, "ticket", length(is_faulty), 1))
    });
    for finding in [drawn, mapped, asked] {
        assert_blames(&finding, "gather", "the order of invocations shows");
    }
}

fn an_order_that_changes_no_picture_is_clean() {
    // The harmless list comes first, and must not take the blame for the other.
    let finding = only(Order, |bench, is_faulty| {
        let harmless = draw_list(bench, &opaque(), &gather(bench, "ticket", 8, 1));
        assert_eq!(bench.gpu().holds_on_other_devices(&harmless), Ok(()));
        draw_list(bench, &blended(), &gather(bench, if is_faulty { "ticket" } else { "id" }, 8, 16));
    });
    assert!(finding.message.contains("one gave"), "{finding}");
}

fn a_list_that_is_read_back_may_be_in_any_order() {
    let bench = checked();
    assert_eq!(bench.read::<u32>(&gather(&bench, "ticket", 10, 4)), [8, 0, 1, 2, 3, 4, 5, 6, 7, 0, 0]);
    bench.report().assert_clean();
}

fn the_last_atomic_store_wins() {
    let finding = only(Order, |bench, is_faulty| {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> winner: array<atomic<u32>>;
            @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) lane: u32) {{
                atomicAdd(&winner[1], 1u);
                {}(&winner[0], lane); // here
            }}",
            if is_faulty { "atomicStore" } else { "atomicMax" }
        );
        assert_eq!(
            bench.dispatch(&bench.pipeline(&bench.wgsl(&text), None, &[]), [1; 3], &[0; 2], &[]),
            [15, 16]
        );
    });
    assert_blames(&finding, "work", "the order of invocations shows");
}

fn fragments_take_tickets() {
    let finding = only(Order, |bench, is_faulty| {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
            @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{ return clip(corner(index) * 64, 0.5); }}
            @fragment fn main() -> @location(0) vec4f {{
                let ticket = atomicAdd(&count, 1u); // here
                return vec4f(f32(ticket < {}));
            }}",
            if is_faulty { 1000 } else { 4096 }
        );
        let count = bench.buffer(&[0u32]);
        draw(bench, &Drawing::default(), &text, &[count.as_entire_binding()], 1);
        assert_eq!(bench.read::<u32>(&count), [4096]);
    });
    assert_blames(&finding, "drawing", "the order of invocations shows");
}

fn a_pixel_s_fragments_overflow_its_list() {
    let finding = only(Order, |bench, is_faulty| {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
            @group(0) @binding(1) var<storage, read_write> layers: array<atomic<u32>>;
            struct Varyings {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) layer: u32 }}
            @vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) layer: u32) -> Varyings {{
                return Varyings(clip(corner(index) * 64, 0.5), layer);
            }}
            @fragment fn main(in: Varyings) -> @location(0) vec4f {{
                let pixel = u32(in.at.y) * 64 + u32(in.at.x);
                let slot = atomicAdd(&counts[pixel], 1u); // here
                if slot < {} {{ atomicOr(&layers[pixel], 1u << in.layer); }}
                return vec4f();
            }}",
            if is_faulty { 2 } else { 3 }
        );
        let [counts, layers] = [(); 2].map(|()| bench.buffer(&[0u32; 4096]));
        draw(bench, &Drawing::default(), &text, &[&counts, &layers].map(wgpu::Buffer::as_entire_binding), 3);
        bench.read::<u32>(&layers);
    });
    assert_blames(&finding, "drawing", "the order of invocations shows");
}

fn a_sparse_hash_places_stars() {
    let finding = only(Unstable, |bench, is_faulty| {
        let hash = match is_faulty {
            true => "fract(sin(dot(at.xy, vec2f(12.9898, 78.233))) * 43758.5453)",
            false => "f32(((u32(at.x) * 7919 + u32(at.y) * 104729) * 2654435761u) >> 8) / 16777216",
        };
        let text = format!(
            "@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{ return clip(corner(index) * 64, 0.5); }}
            @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
                let noise = {hash}; // here
                return vec4f(step(0.9, noise));
            }}"
        );
        draw(bench, &Drawing::default(), &text, &[], 1);
    });
    assert_blames(&finding, "drawing", "hash");
}

fn a_sum_of_floats_may_be_stored_in_fixed_point() {
    let bench = checked();
    let text = "var<workgroup> sums: array<f32, 64>;
        @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) lane: u32) {
            let x = sqrt(f32(id.x)) * 0.013;
            var total = subgroupInclusiveAdd(x);
            let sum = subgroupAdd(x);
            if lane == 0 { sums[subgroup] = sum; }
            workgroupBarrier();
            for (var earlier = 0u; earlier < subgroup; earlier++) { total += sums[earlier]; }
            data[id.x] = u32(total * 65536);
        }";
    bench.run(text, &[0; 256], &[]);
    bench.report().assert_clean();
}

fn the_corners_of_a_flat_varying_disagree() {
    for [faulty, mended] in [
        [("either", "index % 3"), ("either", "index / 3")],
        [("either", "index % 3"), ("first", "index % 3")],
    ] {
        let finding = only(Unstable, |bench, is_faulty| {
            let (sampling, which) = if is_faulty { faulty } else { mended };
            let text = format!(
                "struct Varyings {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat, {sampling}) tint: vec3f }} // here
                @vertex fn place(@builtin(vertex_index) index: u32) -> Varyings {{
                    return Varyings(clip(corner(index) * 56 + 4, 0.5), vec3f(vec3u({which}) == vec3u(0, 1, 2)));
                }}
                @fragment fn main(in: Varyings) -> @location(0) vec4f {{
                    return vec4f(in.tint, 1);
                }}"
            );
            draw(bench, &Drawing::default(), &text, &[], 1);
        });
        assert_blames(&finding, "drawing", "flat varying");
    }
}

fn the_provoking_vertex_shows_in_ids_and_lines() {
    // Neighbouring IDs are close in value, and a line covers no area.
    let ids = Drawing::to(TextureFormat::R32Uint);
    let mut lines = Drawing::default();
    lines.primitive.topology = wgpu::PrimitiveTopology::LineList;
    for (drawing, ty, value) in [(ids, "u32", "100 + index"), (lines, "vec4f", "vec4f(f32(index % 2))")] {
        let finding = only(Unstable, |bench, is_faulty| {
            let sampling = if is_faulty { "either" } else { "first" };
            let text = format!(
                "struct Varyings {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat, {sampling}) value: {ty} }} // here
                @vertex fn place(@builtin(vertex_index) index: u32) -> Varyings {{
                    return Varyings(clip(corner(index) * 56 + 4.5, 0.5), {value});
                }}
                @fragment fn main(in: Varyings) -> @location(0) {ty} {{ return in.value; }}"
            );
            draw(bench, &drawing, &text, &[], 1);
        });
        assert_blames(&finding, "drawing", "flat varying");
    }
}

fn a_sprite_lies_on_its_tile_s_border() {
    // An atlas of seven tiles, along one axis or the other.
    for (side, swizzle) in [(40, "xy"), (16, "yx")] {
        let finding = only(Unstable, |bench, is_faulty| {
            let size = if swizzle == "xy" { [7 * side, side, 1] } else { [side, 7 * side, 1] };
            let tile =
                |index: u32| if swizzle == "xy" { index % size[0] / side } else { index / size[0] / side };
            let texels = (0..7 * side * side)
                .flat_map(|index| if tile(index) == 3 { [30, 160, 40, 255] } else { [255, 0, 255, 255] });
            let atlas = bench.texture(&bench.shape(TextureFormat::Rgba8Unorm, size), &Vec::from_iter(texels));
            let text = format!(
                "{TEXTURE} struct Varyings {{ @builtin(position) at: vec4f, @location(0) uv: vec2f }}
                @vertex fn place(@builtin(vertex_index) index: u32) -> Varyings {{
                    let at = vec2f({}, 12) + corner(index) * {side};
                    return Varyings(clip(at.{swizzle}, 0.5), vec2f((3 + corner(index).x) / 7, corner(index).y).{swizzle});
                }}
                @fragment fn main(in: Varyings) -> @location(0) vec4f {{
                    let texel = textureSample(picture, nearest, in.uv); // here
                    return texel;
                }}",
                if is_faulty { 8.5 } else { 8.0 }
            );
            let view = atlas.create_view(&Default::default());
            let sampler = bench.device.create_sampler(&Default::default());
            draw(
                bench,
                &Drawing::default(),
                &text,
                &[BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)],
                1,
            );
        });
        assert_blames(&finding, "drawing", "edge between two texels");
    }
}

fn a_nearest_downsample_is_blamed_on_texel_edges() {
    let finding = only(Unstable, |bench, is_faulty| {
        let texels = (0..128 * 128).flat_map(|index| [(index % 2 * 255) as u8; 4]);
        let source =
            bench.texture(&bench.shape(TextureFormat::Rgba8Unorm, [128, 128, 1]), &Vec::from_iter(texels));
        let shift = if is_faulty { 0.0 } else { 0.5 };
        let text = format!(
            "{TEXTURE} struct Varyings {{ @builtin(position) at: vec4f, @location(0) uv: vec2f }}
            @vertex fn place(@builtin(vertex_index) index: u32) -> Varyings {{
                return Varyings(clip(corner(index) * 64, 0.5), corner(index) + {shift:?} / 128);
            }}
            @fragment fn main(in: Varyings) -> @location(0) vec4f {{
                return textureSample(picture, nearest, in.uv); // here
            }}"
        );
        let view = source.create_view(&Default::default());
        let sampler = bench.device.create_sampler(&Default::default());
        let resources = [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)];
        draw(bench, &Drawing::default(), &text, &resources, 1);
    });
    assert_blames(&finding, "drawing", "edge between two texels");
}

fn an_exact_coordinate_on_an_edge_has_no_finding() {
    // A constant is exact on any texture. A quotient is exact only where the size is a power of two.
    for (exact, exact_side) in [("vec2f(0.5)", 96), ("floor(at.xy) / SIDE", 128)] {
        let finding = only(Unstable, |bench, is_faulty| {
            let (coordinates, side) =
                if is_faulty { ("floor(at.xy) / SIDE", 96) } else { (exact, exact_side) };
            let texels = Vec::from_iter((0..side * side).flat_map(|index| [(index % 2 * 255) as u8; 4]));
            let source = bench.texture(&bench.shape(TextureFormat::Rgba8Unorm, [side, side, 1]), &texels);
            let text = format!(
                "{TEXTURE} const SIDE = {side}.0;
                @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{ return clip(corner(index) * 64, 0.5); }}
                @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
                    return textureSample(picture, nearest, {coordinates}); // here
                }}"
            );
            let view = source.create_view(&Default::default());
            let sampler = bench.device.create_sampler(&Default::default());
            let resources = [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)];
            draw(bench, &Drawing::default(), &text, &resources, 1);
        });
        assert!(finding.to_string().contains("// here"), "{finding}");
    }
}

fn a_masked_bitcast_is_blamed_on_subnormals() {
    let finding = only(Unstable, |bench, is_faulty| {
        let text = "@group(0) @binding(0) var<storage> packed: array<f32>;
            @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f { return clip(corner(index) * 64, 0.5); }
            @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
                let material = bitcast<u32>(packed[u32(at.x) / 32]) & 0xff; // here
                return vec4f(f32(material));
            }";
        let exponent = if is_faulty { 0 } else { 1f32.to_bits() };
        let packed = bench.buffer(&[exponent | 1, exponent | 2]);
        draw(bench, &Drawing::default(), text, &[packed.as_entire_binding()], 1);
    });
    assert_blames(&finding, "drawing", "flushes subnormals");
}

fn the_bitcast_of_a_constant_keeps_a_subnormal() {
    let bench = Bench::on(TestGpu::witness("low").expect("there is such a witness"));
    let text = "@compute @workgroup_size(1) fn main() {
        data[0] = bitcast<u32>(0x1p-147f);
        data[1] = bitcast<u32>(bitcast<f32>(data[1]));
    }";
    assert_eq!(bench.run(text, &[0, 4], &[]), [4, 0]);
}

/// A prepass stores a surface's depth, and a second pass draws where the depth is equal.
fn a_small_difference_in_depth_passes_its_cause_on() {
    let cases = [
        (TextureFormat::Depth16Unorm, "f32(surface) / 65535"),
        (TextureFormat::Depth32Float, "f32(surface) / 128"),
        (TextureFormat::Depth32Float, "1 - f32(surface) / 128"),
    ];
    for (format, depth) in cases {
        let finding = only(Unstable, |bench, is_faulty| {
            let prepass = format!(
                "{COVER} @group(0) @binding(0) var<storage> packed: f32;
                @fragment fn main() -> @builtin(frag_depth) f32 {{
                    let surface = bitcast<u32>(packed) & 0xff; // here
                    return {depth};
                }}"
            );
            let shading = format!(
                "{} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}",
                COVER.replace("0.5", &depth.replace("surface", "1"))
            );
            let equal = Drawing::default().with_depth(format, CompareFunction::Equal);
            let always = Drawing { targets: Vec::new(), ..Drawing::default() }
                .with_depth(format, CompareFunction::Always);
            let exponent = if is_faulty { 0 } else { 1f32.to_bits() };
            let packed = bench.buffer(&[exponent | 1]);
            let first = Target { label: "prepass", ..Target::new(bench, &always, SIZE) };
            let pipeline = always.build(bench, &prepass);
            first.pass(&pipeline, |pass| {
                let group = bench.group(&pipeline.get_bind_group_layout(0), &[packed.as_entire_binding()]);
                pass.set_bind_group(0, &group, &[]);
                pass.draw(0..3, 0..1);
            });
            let second = Target {
                depth_stencil: first.depth_stencil,
                loads: true,
                ..Target::new(bench, &equal, SIZE)
            };
            second.pass(&equal.build(bench, &shading), |pass| pass.draw(0..3, 0..1));
            assert_eq!(second.read::<u32>(0)[0], u32::MAX);
        });
        assert_blames(&finding, "prepass", "flushes subnormals");
    }
}

fn a_bias_suffices_only_in_fixed_point() {
    let slab = |color: &str, from: u32, size: u32, z: f32| {
        format!(
            "@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
                return clip(corner(index) * {size} + {from}, {z:?}); // here
            }}
            @fragment fn main() -> @location(0) vec4f {{ return vec4f({color}, 1); }}{}",
            SQUARE.replace("1); }", "1); } // here")
        )
    };
    let finding = only(Unstable, |bench, is_faulty| {
        let format = if is_faulty { TextureFormat::Depth24Plus } else { TextureFormat::Depth32Float };
        let drawing = Drawing::default().with_depth(format, CompareFunction::Greater);
        let mut biased = drawing.clone();
        if let Some(state) = &mut biased.depth_stencil {
            state.bias.constant = 1000;
        }
        let target = Target { clear_depth: 0.0, ..Target::new(bench, &drawing, SIZE) };
        target.pass(&drawing.build(bench, &slab("0, 0, 1", 16, 32, 0.00101)), |pass| {
            pass.draw(0..6, 0..1);
            pass.set_pipeline(&biased.build(bench, &slab("1, 0, 0", 8, 48, 0.001)));
            pass.draw(0..6, 0..1);
        });
    });
    assert_blames(&finding, "drawing", "different surfaces");
}

fn an_integer_s_bits_travel_in_a_float() {
    let in_a_texture = only(Unstable, |bench, is_faulty| {
        let height =
            |index: u32| if is_faulty { f32::from_bits(100 + index % 32) } else { (100 + index % 32) as f32 };
        let texels = Vec::from_iter((0..32 * 32).map(height));
        let heights =
            bench.texture(&bench.shape(TextureFormat::R32Float, [32, 32, 1]), bytemuck::cast_slice(&texels));
        let text = format!(
            "@group(0) @binding(0) var heights: texture_2d<f32>;
            @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{ return clip(corner(index) * 32, 0.5); }}
            @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
                let texel = textureLoad(heights, vec2i(at.xy), 0);
                let height = {}(texel.r); // here
                return vec4f(f32(height) / 200);
            }}",
            if is_faulty { "bitcast<u32>" } else { "u32" }
        );
        draw(
            bench,
            &Drawing::default(),
            &text,
            &[BindingResource::TextureView(&heights.create_view(&Default::default()))],
            1,
        );
    });
    assert_blames(&in_a_texture, "drawing", "flushes subnormals");
    let in_a_buffer = only(Unstable, |bench, is_faulty| {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> items: array<vec4f>;
            @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) id: u32) {{
                items[id] = vec4f(0.5, 0.25, 1, {}(id + 1)); // here
            }}",
            if is_faulty { "bitcast<f32>" } else { "f32" }
        );
        bench.dispatch(&bench.pipeline(&bench.wgsl(&text), None, &[]), [1; 3], &[0; 64], &[]);
    });
    assert_blames(&in_a_buffer, "work", "flushes subnormals");
}

/// Draws noise, or else a ramp.
fn noise(bench: &Bench, is_hashed: bool, comment: &str) -> wgpu::Texture {
    let text = format!(
        "{}
        @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{ return clip(corner(index) * 64, 0.5); }}
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            let uv = at.xy / 3.0;
            let grain = {};
            return vec4f(grain * 0.9);
        }}",
        HASH.replace("// here", &format!("// here {comment}")),
        if is_hashed { "hash(uv)" } else { "uv.x / 22" }
    );
    draw(bench, &Drawing::default(), &text, &[], 1)
}

fn a_magnified_edge_is_blamed_on_its_own_pass() {
    let finding = only(Unstable, |bench, is_faulty| {
        let left = if is_faulty { 8.501 } else { 8.25 };
        let text = format!(
            "@vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
                return clip(vec2f({left}, 0) + corner(index) * 32, 0.5);
            }}
            @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}"
        );
        let small = draw(bench, &Drawing::default(), &text, &[], 1);
        let text = format!(
            "{COVER}{TEXTURE} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
                return textureSample(picture, nearest, at.xy / 128);
            }}"
        );
        draw_from(bench, &Drawing::default(), &text, &small, "magnifying");
    });
    assert!(finding.pass == "drawing" && !finding.message.contains("texel"), "{finding}");
}

fn a_hash_is_blamed_through_later_passes() {
    let finding = only(Unstable, |bench, is_faulty| {
        let copy = bench.device.create_texture(&bench.shape(TextureFormat::Rgba8Unorm, [32, 32, 1]));
        let blitted = blit(bench, &noise(bench, is_faulty, ""), "1 - texel");
        bench.submit(|encoder| {
            encoder.copy_texture_to_texture(blitted.as_image_copy(), copy.as_image_copy(), copy.size())
        });
        bench.read_texture(&blit(bench, &copy, "texel"), wgpu::TextureAspect::All);
    });
    assert_blames(&finding, "drawing", "differ visibly");
}

fn a_hash_is_blamed_in_a_vertex_shader() {
    for (at, tint) in [("cell * 16 + 8 * value", "1.0"), ("cell * 16", "value")] {
        let finding = only(Unstable, |bench, is_faulty| {
            let text = format!(
                "{HASH}
                struct Varyings {{ @builtin(position) at: vec4f, @location(0) tint: f32 }}
                @vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {{
                    let cell = vec2f(vec2u(instance % 4, instance / 4));
                    let value = {};
                    return Varyings(clip({at} + corner(index) * 8, 0.5), {tint});
                }}
                @fragment fn main(in: Varyings) -> @location(0) vec4f {{ return vec4f(in.tint); }}",
                if is_faulty { "hash(cell + 7)" } else { "cell.x / 4" }
            );
            draw(bench, &Drawing::default(), &text, &[], 16);
        });
        assert_blames(&finding, "drawing", "differ visibly");
    }
}

fn a_hash_is_blamed_in_a_buffer() {
    let finding = only(Unstable, |bench, is_faulty| {
        let buffers = [(); 2].map(|()| bench.buffer(&[0f32; 256]));
        let text = format!(
            "{HASH} @group(0) @binding(0) var<storage, read_write> seeds: array<f32>;
            @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{ seeds[id.x] = {}; }}",
            if is_faulty { "hash(vec2f(id.xx))" } else { "sin(f32(id.x)) / 3" }
        );
        dispatch(bench, "seeding", &text, &[&buffers[0]], 4);
        let text = "@group(0) @binding(0) var<storage> seeds: array<f32>;
            @group(0) @binding(1) var<storage, read_write> packed: array<u32>;
            @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
                packed[id.x] = pack4x8unorm(vec4f(seeds[id.x], 0.5, 0.25, seeds[255 - id.x]));
            }";
        dispatch(bench, "packing", text, &buffers.each_ref(), 4);
        bench.read::<u32>(&buffers[1]);
    });
    assert_blames(&finding, "seeding", "differ visibly");
}

fn a_difference_that_no_picture_shows_is_clean() {
    only(Unstable, |bench, is_faulty| {
        blit(bench, &noise(bench, true, ""), if is_faulty { "texel" } else { "0.5 + texel / 64" });
    });
}

fn an_earlier_frame_counts() {
    only(Unstable, |bench, is_faulty| {
        for frame in 0..3 {
            noise(bench, is_faulty && frame == 0, "");
        }
    });
}

fn uploads_reach_every_witness() {
    let bench = checked();
    let values = bench.buffer(&[0f32; 64]);
    let text = "@group(0) @binding(0) var<storage, read_write> values: array<f32>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) id: u32) { values[id] = values[id] * 1.1 + 3; }";
    for frame in 0..4 {
        // The witnesses do not see the third frame at all.
        bench.gpu().check_portability(frame != 2);
        bench.queue.write_buffer(&values, 0, bytemuck::cast_slice(&[100.0 * frame as f32; 32]));
        dispatch(&bench, "growing", text, &[&values], 1);
        bench.read::<f32>(&values);
    }
    bench.report().assert_clean();
}

fn a_witness_s_finding_can_be_allowed() {
    only(Unstable, |bench, is_faulty| {
        let comment = if is_faulty { "viewproof: allow(order)" } else { "viewproof: allow(unstable)" };
        blit(bench, &noise(bench, true, comment), "texel");
    });
    only(Unstable, |bench, is_faulty| {
        bench.gpu().allow(Unstable, if is_faulty { "blit" } else { "drawing" });
        blit(bench, &noise(bench, true, ""), "texel");
    });
}

fn a_test_asks_whether_a_picture_holds() {
    let bench = checked();
    let gpu = bench.gpu();
    let ramp = noise(&bench, false, "");
    let grain = noise(&bench, true, "");
    let faint = blit(&bench, &grain, "0.5 + texel / 64");
    let undefined = blit(&bench, &blit(&bench, &ramp, "sqrt(texel - 0.2)"), "texel");
    assert_eq!(gpu.holds_on_other_devices(&ramp), Ok(()));
    assert_eq!(gpu.holds_on_other_devices(&faint), Ok(()));
    for (picture, words) in [(&grain, "// here"), (&grain, "unstable"), (&undefined, "sqrt of a negative")] {
        let error = gpu.holds_on_other_devices(picture).expect_err(words).to_string();
        assert!(error.contains(words), "{error}");
    }

    let late = Bench::on(viewproof_device::TestGpu::reference());
    let ramp = noise(&late, false, "");
    late.gpu().check_portability(true);
    let error = late.gpu().holds_on_other_devices(&ramp).expect_err("it was not checked").to_string();
    assert!(error.contains("before the first pass"), "{error}");
}

/// Returns an expression of `x` and `y` that is defined everywhere, and has no step.
fn smooth(dice: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return ["x".into(), "y".into(), format!("({:?} * x)", 4.0 * dice.f32() - 2.0)][dice.usize(..3)]
            .clone();
    }
    let [a, b] = [(); 2].map(|()| smooth(dice, depth - 1));
    match dice.u32(..11) {
        0 => format!("({a} + {b})"),
        1 => format!("({a} * {b} - 0.3)"),
        2 => format!("({a} / (abs({b}) + 0.5))"),
        3 => format!("sin(3 * {a} + {b})"),
        4 => format!("sqrt(abs({a}) + 0.1)"),
        5 => format!("tanh(clamp({a} * 100, -10, 10) / 10)"),
        6 => format!("mix({a}, {b}, saturate(y))"),
        7 => format!("pow(abs({a}) + 0.1, saturate({b}))"),
        8 => format!("exp(-100 * {a} * {a})"),
        9 => format!("normalize(vec3f({a}, {b}, 0.5)).x"),
        _ => format!("smoothstep(-0.5, 0.5, min({a}, {b}))"),
    }
}

/// Each leans on every freedom, in a way that no result can show. Items are appended by subgroups, summed by atomics, drawn
/// with a depth each, and magnified by a nearest lookup that misses every edge.
fn sound_random_programs_are_clean() {
    for seed in crate::judged::seeds(40) {
        let dice = &mut Rng::with_seed(seed);
        let bench = checked();
        let [size, workgroups, every] = [dice.u32(1..130), dice.u32(1..4), dice.u32(1..6)];
        let text = format!(
            "struct List {{ count: atomic<u32>, sum: atomic<u32>, items: array<vec2u> }}
            @group(0) @binding(0) var<storage, read_write> list: List;
            @group(0) @binding(1) var<storage, read_write> values: array<f32>;
            @compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {{
                let x = f32(id.x) / 200; let y = f32(id.x % 7) / 7;
                values[id.x] = {};
                let is_kept = u32(id.x % {every} == 0);
                let kept = subgroupAdd(is_kept);
                var first = 0u;
                if lane == 0 {{ first = atomicAdd(&list.count, kept); }}
                let slot = subgroupBroadcastFirst(first) + subgroupExclusiveAdd(is_kept);
                if is_kept == 1 {{ list.items[slot] = vec2u(id.x, id.x * 37 % 48); atomicAdd(&list.sum, id.x); }}
            }}",
            smooth(dice, 3)
        );
        let count = (size * workgroups).div_ceil(every);
        let list = bench.buffer(&vec![0u32; 2 + 2 * count as usize]);
        let values = bench.buffer(&vec![0f32; (size * workgroups) as usize]);
        dispatch(&bench, "gather", &text, &[&list, &values], workgroups);
        let text = format!(
            "@group(0) @binding(0) var<storage> list: array<vec2u>;
            @group(0) @binding(1) var<storage> values: array<f32>;
            struct Varyings {{ @builtin(position) at: vec4f, @location(0) uv: vec2f, @location(1) @interpolate(flat, either) value: f32 }}
            @vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {{
                let item = list[1 + instance];
                let at = vec2f(vec2u(item.x * 11 % 48, item.y)) + corner(index) * {:?};
                return Varyings(clip(at, 0.1 + f32(item.x) / 500), corner(index), values[item.x]);
            }}
            @fragment fn main(in: Varyings) -> @location(0) vec4f {{
                let x = in.uv.x; let y = in.uv.y;
                return vec4f({}, {}, in.value, 1);
            }}",
            4.0 + 20.0 * dice.f32(),
            smooth(dice, 2),
            smooth(dice, 3)
        );
        let format = [TextureFormat::Rgba8UnormSrgb, TextureFormat::Rgba16Float, TextureFormat::Rgba32Float]
            [dice.usize(..3)];
        let depth = [TextureFormat::Depth24Plus, TextureFormat::Depth32Float][dice.usize(..2)];
        let drawing = Drawing::to(format).with_depth(depth, CompareFunction::Less);
        let picture =
            draw(&bench, &drawing, &text, &[list.as_entire_binding(), values.as_entire_binding()], count);
        assert_eq!(bench.gpu().holds_on_other_devices(&picture), Ok(()), "seed {seed}");
        blit(&bench, &picture, &format!("textureSample(picture, nearest, at.xy / {})", 64 * dice.u32(1..4)));
        bench.read::<u32>(&list);
        bench.read::<f32>(&values);
        assert!(bench.report().clean, "seed {seed}: {}", bench.report());
    }
}
