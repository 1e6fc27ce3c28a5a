//! Types and their layout, statements, atomics, subgroups, and the other languages that naga reads.

use std::num::NonZeroU32;

use wgpu::BindingResource;

use crate::support::{Bench, everywhere};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    everywhere![
        composites_are_laid_out_as_wgsl_says,
        control_flow_and_pointers,
        overrides_are_set_by_name_and_number,
        each_compute_builtin_counts,
        each_atomic_gives_what_was_there,
        barriers_order_a_workgroup,
        halves_round_and_are_packed: SHADER_F16,
        subgroups_combine_their_active_lanes: SUBGROUP,
        each_subgroup_has_a_ballot_of_its_own: SUBGROUP,
        spirv_and_ir_run_as_their_wgsl,
        a_binding_array_is_indexed_by_each_invocation: TEXTURE_BINDING_ARRAY | SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    ]
}

fn composites_are_laid_out_as_wgsl_says(bench: &Bench) {
    let text = "struct Inner { a: vec3u, b: u32 }
        struct Outer { x: u32, inner: array<Inner, 2>, m: mat3x3f, @align(32) @size(8) y: i32, rest: array<vec2u> }
        @group(0) @binding(1) var<storage> outer: Outer;
        @compute @workgroup_size(1) fn main() {
            let inner = outer.inner;
            let one = outer.x + 1;
            let found = array(
                inner[one].a.z, inner[0].b, bitcast<u32>(outer.m[one][2]), u32(outer.y), outer.rest[one].y,
                arrayLength(&outer.rest),
            );
            for (var i = 0; i < 6; i++) { data[i] = found[i]; }
        }";
    let counted = bench.buffer(&Vec::from_iter(0..32u32));
    assert_eq!(bench.run(text, &[0; 6], &[counted.as_entire_binding()]), [10, 7, 18, 24, 29, 3]);
}

fn control_flow_and_pointers(bench: &Bench) {
    let text = "var<private> calls = 100u;
        fn bump(total: ptr<function, u32>, by: u32) -> u32 { calls++; if by == 0 { return 7; } *total += by; return *total; }
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {
            var total = 0u;
            var grid: array<vec2u, 3>;
            var n = 0u;
            loop {
                var fresh: u32;
                fresh += 1;
                if n == lane { continue; }
                switch n {
                    case 0, 1: { grid[n][lane % 2] = bump(&total, n) + fresh; }
                    case 2: { if lane == 3 { break; } total += 10; }
                    default: { total += 1000; }
                }
                continuing { n++; break if n == 4; }
            }
            while total > 1005 { total -= 3; }
            data[lane] = total + 10000 * (grid[0][lane % 2] + grid[1][lane % 2]) + 1000000 * calls;
        }";
    assert_eq!(bench.run(text, &[0; 4], &[]), [101_021_005, 101_081_004, 102_101_001, 102_100_001]);
}

fn overrides_are_set_by_name_and_number(bench: &Bench) {
    let module = bench.wgsl(
        "override width: u32; @id(7) override scale = 1.0; override unset = width + 1;
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        var<workgroup> slots: array<u32, width>;
        @compute @workgroup_size(width) fn main(@builtin(local_invocation_index) lane: u32) {
            slots[lane] = unset;
            data[lane] = slots[lane] * u32(scale);
        }",
    );
    let pipeline = bench.pipeline(&module, None, &[("width", 3.0), ("7", 5.0)]);
    assert_eq!(bench.dispatch(&pipeline, [1; 3], &[0; 4], &[]), [20, 20, 20, 0]);
}

fn each_compute_builtin_counts(bench: &Bench) {
    let module = bench.wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<vec4u>;
        @compute @workgroup_size(5, 7, 3) fn main(
            @builtin(global_invocation_id) global: vec3u, @builtin(local_invocation_id) local: vec3u,
            @builtin(local_invocation_index) index: u32, @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        ) {
            if all(global == vec3(8, 20, 5)) { data[0] = vec4(local, index); data[1] = vec4(group, 0); data[2] = vec4(groups, 0); }
        }",
    );
    let words = bench.dispatch(&bench.pipeline(&module, None, &[]), [2, 4, 3], &[0; 12], &[]);
    assert_eq!(words, [3, 6, 2, 103, 1, 2, 1, 0, 2, 4, 3, 0]);
}

fn each_atomic_gives_what_was_there(bench: &Bench) {
    let text = "var<workgroup> cell: atomic<i32>;
        @compute @workgroup_size(1) fn main() {
            atomicStore(&cell, 5);
            let old = array(
                atomicAdd(&cell, 2), atomicSub(&cell, 10), atomicMax(&cell, 12), atomicMin(&cell, -4), atomicAnd(&cell, 14),
                atomicOr(&cell, 5), atomicXor(&cell, 3), atomicExchange(&cell, 40),
                i32(atomicCompareExchangeWeak(&cell, 1, 2).exchanged), atomicCompareExchangeWeak(&cell, 40, 9).old_value, atomicLoad(&cell),
            );
            for (var i = 0; i < 11; i++) { data[i] = u32(old[i]); }
        }";
    assert_eq!(
        bench.run(text, &[0; 11], &[]),
        [5, 7, -3, 12, -4, 12, 13, 14, 0, 40, 9].map(i32::cast_unsigned)
    );
}

fn barriers_order_a_workgroup(bench: &Bench) {
    let text = "var<workgroup> sums: array<u32, 128>;
        @compute @workgroup_size(128) fn main(@builtin(local_invocation_index) lane: u32) {
            sums[lane] += lane;
            for (var half = 64u; half > 0; half /= 2) {
                workgroupBarrier();
                if lane < half { sums[lane] += sums[lane + half]; }
            }
            let total = workgroupUniformLoad(&sums[0]);
            if lane == 127 { data[0] = total; }
            storageBarrier();
            if lane == 0 { data[1] = data[0] + 1; }
        }";
    assert_eq!(bench.run(text, &[0; 2], &[]), [8128, 8129]);
}

fn halves_round_and_are_packed(bench: &Bench) {
    let text = "enable f16;
        @group(0) @binding(1) var<storage, read_write> halves: array<vec3h>;
        @compute @workgroup_size(1) fn main() {
            halves[1].y = halves[0].x * halves[0].z;
            data[0] = u32(f32(halves[0].y + 0.5h));
        }";
    let halves = bench.buffer(&[0xc100u16, 0x6800, 0x4000, 1, 2, 3, 4, 5]);
    assert_eq!(bench.run(text, &[0], &[halves.as_entire_binding()]), [2048]);
    assert_eq!(bench.read::<u16>(&halves), [0xc100, 0x6800, 0x4000, 1, 2, 0xc500, 4, 5]);
}

/// Every device has at least four lanes, so these hold at any size.
fn subgroups_combine_their_active_lanes(bench: &Bench) {
    let text = "@compute @workgroup_size(4) fn main(@builtin(subgroup_invocation_id) lane: u32) {
            let x = lane + 2;
            let moved = array(
                subgroupBroadcast(x, 1u), subgroupShuffle(x, 3 - lane), subgroupShuffleXor(x, 1u), subgroupShuffleUp(x, 2u),
                subgroupShuffleDown(x, 1u), quadBroadcast(x, 3u), quadSwapX(x), quadSwapY(x), quadSwapDiagonal(x),
            );
            if lane == 0 { return; }
            let combined = array(
                subgroupAdd(x), subgroupMul(x), subgroupMin(x), subgroupMax(x), subgroupAnd(x), subgroupOr(x), subgroupXor(x),
                subgroupExclusiveAdd(x), subgroupInclusiveAdd(x), subgroupExclusiveMul(x), subgroupInclusiveMul(x),
                subgroupBallot(x != 4).x, subgroupBroadcastFirst(x), u32(subgroupAll(x > 2)), u32(subgroupAny(x == 2)),
            );
            if lane == 2 {
                for (var i = 0; i < 9; i++) { data[i] = moved[i]; }
                for (var i = 0; i < 15; i++) { data[9 + i] = combined[i]; }
            }
        }";
    let found = bench.run(text, &[0; 24], &[]);
    assert_eq!(found[..9], [3, 3, 5, 2, 5, 5, 5, 2, 3]);
    assert_eq!(found[9..], [12, 60, 3, 5, 0, 7, 2, 3, 7, 3, 12, 0b1010, 3, 1, 0]);
}

fn each_subgroup_has_a_ballot_of_its_own(bench: &Bench) {
    let text = "@compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) index: u32, @builtin(subgroup_invocation_id) lane: u32) {
            data[index] = (subgroupBallot(index % 3 == 0)[lane / 32] >> (lane % 32)) & 1;
        }";
    assert_eq!(
        bench.run(text, &[9; 64], &[]),
        Vec::from_iter((0..64).map(|index| u32::from(index % 3 == 0)))
    );
}

fn spirv_and_ir_run_as_their_wgsl(bench: &Bench) {
    use wgpu::naga;

    let text = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) lane: u32) {
            for (var n = data[lane]; n > 1; n--) { data[lane + 2] *= n; }
        }";
    let ir = naga::front::wgsl::parse_str(text).expect("it parses");
    let info = naga::valid::Validator::new(Default::default(), Default::default())
        .validate(&ir)
        .expect("it is valid");
    let options = naga::back::spv::Options { force_loop_bounding: false, ..Default::default() };
    let words = naga::back::spv::write_vec(&ir, &info, &options, None).expect("it is written");
    for source in
        [wgpu::ShaderSource::SpirV(words.into()), wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(ir))]
    {
        let pipeline = bench.pipeline(&bench.module(source), None, &[]);
        assert_eq!(bench.dispatch(&pipeline, [1; 3], &[4, 5, 1, 1], &[]), [4, 5, 24, 120]);
    }
}

fn a_binding_array_is_indexed_by_each_invocation(bench: &Bench) {
    let module = bench.wgsl(
        "enable wgpu_binding_array;
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @group(0) @binding(1) var textures: binding_array<texture_2d<u32>, 3>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) lane: u32) {
            data[lane] = textureLoad(textures[2 - lane], vec2(0), 0).x;
        }",
    );
    let entry = |binding, ty, count| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count,
    };
    let data = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Storage { read_only: false },
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let texture = wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Uint,
        view_dimension: Default::default(),
        multisampled: false,
    };
    let layout = bench.layout(&[entry(0, data, None), entry(1, texture, NonZeroU32::new(3))], 0);
    let views = [7, 8, 9].map(|value| {
        bench
            .texture(&bench.shape(wgpu::TextureFormat::R8Uint, [1; 3]), &[value])
            .create_view(&Default::default())
    });
    let pipeline = bench.pipeline(&module, Some(&layout), &[]);
    assert_eq!(
        bench.dispatch(&pipeline, [1; 3], &[0; 3], &[BindingResource::TextureViewArray(&views.each_ref())]),
        [9, 8, 7]
    );
}
