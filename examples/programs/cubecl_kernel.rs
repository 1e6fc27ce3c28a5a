//! A CubeCL kernel, which cubecl-wgpu compiles to WGSL and runs from its own threads. It has numbers for a result.

use cubecl::device::Device;
use cubecl::prelude::*;
use cubecl_core as cubecl;
use cubecl_wgpu::{AutoCompiler, RuntimeOptions, WgpuServer, WgpuSetup};
use viewproof_device::wgpu30::TestGpu;

use crate::support::{self, Opened};

const ROWS: u32 = 4;
const COLUMNS: u32 = 64;
/// The squares of 1 to 64 sum to 89,440, those of 65 to 128 to 617,824, and so on. Each input is 100,000 times its number.
const SUMS: [u64; ROWS as usize] =
    [894_400_000_000_000, 6_178_240_000_000_000, 16_704_960_000_000_000, 32_474_560_000_000_000];

/// Each workgroup sums the squares of one row in 64 bits, by a tree in its shared memory.
#[cube(launch)]
fn sum_squares(values: &[u32], sums: &mut [u64], #[comptime] columns: usize) {
    let column = UNIT_POS as usize;
    let mut partial_sums = Shared::<[u64]>::new_slice(columns);
    let value = u64::cast_from(values[ABSOLUTE_POS]);
    partial_sums[column] = value * value;
    sync_cube();
    let mut stride = CUBE_DIM as usize / 2;
    while stride > 0 {
        if column < stride {
            let other = partial_sums[column + stride];
            partial_sums[column] += other;
        }
        sync_cube();
        stride /= 2;
    }
    if column == 0 {
        sums[CUBE_POS] = partial_sums[0];
    }
}

fn run(instance: &wgpu::Instance) -> Vec<u64> {
    let Opened { adapter, device, queue } = Opened::new(instance);
    let backend = adapter.get_info().backend;
    let setup = WgpuSetup { instance: instance.clone(), adapter, device, queue, backend };
    let device = cubecl_wgpu::init_device(setup, RuntimeOptions::default());
    let client = Client::load::<WgpuServer<AutoCompiler>>(device.to_id());

    let values = Vec::from_iter((1..=ROWS * COLUMNS).map(|number| 100_000 * number));
    let input = client.create_from_slice(u32::as_bytes(&values));
    let output = client.empty(size_of_val(&SUMS));
    sum_squares::launch(
        &client,
        CubeCount::Static(ROWS, 1, 1),
        CubeDim::new_1d(COLUMNS),
        // SAFETY: the buffer was made from these values.
        unsafe { BufferArg::from_raw_parts(input, values.len()) },
        // SAFETY: the buffer was made with room for this many sums.
        unsafe { BufferArg::from_raw_parts(output.clone(), SUMS.len()) },
        COLUMNS as usize,
    );
    u64::from_bytes(&client.read_one(output).expect("the kernel runs")).to_vec()
}

#[test]
fn has_its_sums() {
    let gpu = TestGpu::reference();
    assert_eq!(run(&gpu.instance()), SUMS);
    gpu.report().assert_clean();
}

#[test]
fn has_no_findings() {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    assert_eq!(run(&gpu.instance()), SUMS);
    gpu.report().assert_clean();
}

#[test]
#[ignore = "it needs a driver"]
fn agrees_with_the_driver() {
    assert_eq!(run(&support::driver()), SUMS);
}

#[test]
#[ignore = "it needs a driver"]
fn is_judged_on_the_driver() {
    let gpu = TestGpu::judged(support::driver_adapter(wgpu::Features::SHADER_INT64));
    assert_eq!(run(&gpu.instance()), SUMS);
    gpu.report().assert_tight(1.0);
}
