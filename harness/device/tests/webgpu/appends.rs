//! A dispatch that appends through an atomic may have its items in any order, and no others.

use viewproof_device::{PassReport, TestGpu};

use super::compared::last;
use super::faults::miscompiling;
use crate::support::{Bench, on_adapters};

const INVOCATIONS: u32 = 1024;

/// Each uses its own invocation's `id`, and stores `id + 1` to some word of an item.
const LISTS: [&str; 6] = [
    // Some append an item that has floats in it.
    "if id % 3 != 0 { items[atomicAdd(&counts[0], 1)] = Item(id + 1, 2 + sin(f32(id) / 400), 0, f32(id % 2)); }",
    // Each of five lists has its own counter.
    "let list = id % 5; words[list * 256 + atomicAdd(&counts[list], 1)] = id + 1;",
    // Items have several words, and some are alike.
    "let first = atomicAdd(&counts[0], 2); words[first] = id % 4; words[first + 1] = (id + 1) % 7;",
    // One invocation appends several times.
    "for (var turn = 0u; turn < id % 3; turn++) { words[atomicAdd(&counts[0], 1)] = (id + 1) * 4 + turn; }",
    // A list is filled from its end, and has room for all.
    "let slot = atomicSub(&counts[7], 1); if slot < arrayLength(&words) { words[slot] = id + 1; }",
    // No word of an item is exact.
    "items[atomicAdd(&counts[0], 1)].x = sqrt(f32(id + 1));",
];
/// Which order a device took cannot be told from these once an item is wrong.
const OTHER_LISTS: [&str; 3] = [
    "let first = atomicAdd(&counts[0], id % 3); for (var at = 0u; at < id % 3; at++) { words[first + at] = id * 4 + at; }",
    "let slot = atomicAdd(&counts[0], 1); words[slot] = id; words[2048 + id] = slot;",
    "if id % 64 == 0 { base = atomicAdd(&counts[0], 64); } words[workgroupUniformLoad(&base) + id % 64] = id;",
];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    type Test = fn(wgpu::Adapter);
    let tests: [(&str, Test); 3] = [
        ("any_order_is_right", any_order_is_right),
        ("another_item_is_wrong", another_item_is_wrong),
        ("who_fits_in_a_full_list_is_not_judged", who_fits_in_a_full_list_is_not_judged),
    ];
    tests.into_iter().flat_map(|(name, test)| on_adapters(&format!("appends::{name}"), test)).collect()
}

fn run(bench: &Bench, body: &str) -> PassReport {
    let text = format!(
        "struct Item {{ id: u32, x: f32, y: f32, z: f32 }}
        @group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
        @group(0) @binding(1) var<storage, read_write> words: array<u32>;
        @group(0) @binding(2) var<storage, read_write> items: array<Item>;
        var<workgroup> base: u32;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) at: vec3u) {{
            _ = &words;
            _ = &items;
            let id = at.x;
            {body}
        }}"
    );
    let lists = [(); 2].map(|()| bench.buffer(&[0u32; 4 * INVOCATIONS as usize]));
    let pipeline = bench.pipeline(&bench.wgsl(&text), None, &[]);
    let counts = [0, 0, 0, 0, 0, 0, 0, 4 * INVOCATIONS - 1];
    bench.dispatch(
        &pipeline,
        [INVOCATIONS / 64, 1, 1],
        &counts,
        &lists.each_ref().map(wgpu::Buffer::as_entire_binding),
    );
    last(bench, "work")
}

/// A driver on which the workgroups seem to run in a shuffled order.
fn shuffling(adapter: &wgpu::Adapter) -> Bench {
    miscompiling(adapter, "let id = at.x;", "let id = (at.x / 64 * 5 + 3) % 16 * 64 + at.x % 64;")
}

fn any_order_is_right(adapter: wgpu::Adapter) {
    for open in [shuffling, |adapter: &wgpu::Adapter| Bench::on(TestGpu::judged(adapter.clone()))] {
        let bench = open(&adapter);
        for body in LISTS.into_iter().chain(OTHER_LISTS) {
            let pass = run(&bench, body);
            assert!(pass.written > 600 && pass.tight == pass.written, "{body}: {pass}");
        }
    }
}

fn another_item_is_wrong(adapter: wgpu::Adapter) {
    let faults = [
        ("id + 1", "id + 1 + 5000 * u32(id == 500)"),
        // An item is there twice, in place of another.
        ("let id = at.x;", "let id = select(at.x, 515u, at.x == 500);"),
        ("let id = at.x;", "let id = at.x; if id == 500 { return; }"),
    ];
    for (from, to) in faults {
        let bench = miscompiling(&adapter, from, to);
        for body in LISTS {
            let pass = run(&bench, body);
            assert!(pass.wrong > 0, "{to} in {body}: {pass}");
        }
    }
}

fn who_fits_in_a_full_list_is_not_judged(adapter: wgpu::Adapter) {
    let pass = run(
        &shuffling(&adapter),
        "let slot = atomicAdd(&counts[0], 1); if slot < 100 { words[slot] = id + 1; }",
    );
    assert!(pass.wrong == 0 && pass.unjudged > 0, "{pass}");
}
