//! The manual's first property test of a renderer.

mod renderer;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use viewproof_device::TestGpu;
use viewproof_device::contracts::{ContractFailure, Contracts, Model};

use self::renderer::Chart;

#[derive(Clone, Debug)]
enum Op {
    Push(u8),
    Remove(usize),
}

/// The plain state is the bars' heights.
fn model() -> Model<Vec<f32>, Op> {
    let operations = |_: &_| prop_oneof![(1..16u8).prop_map(Op::Push), (0..8usize).prop_map(Op::Remove)];
    let apply = |heights: &mut Vec<f32>, op: &Op| match *op {
        Op::Push(height) => heights.push(height.into()),
        Op::Remove(bar) => _ = heights.swap_remove(bar),
    };
    Model::new(Vec::new(), operations, apply)
        .precondition(|heights, op| !matches!(*op, Op::Remove(bar) if bar >= heights.len()))
}

#[test]
fn the_chart_keeps_its_contracts() -> Result<(), ContractFailure> {
    let build = |gpu: &TestGpu, heights: &Vec<f32>| {
        let (device, queue) = gpu.open();
        let target = gpu.target(&device, [64, 32], wgpu::TextureFormat::Rgba8UnormSrgb);
        Chart::new(device, queue, target, heights)
    };
    let edit = |chart: &mut Chart, op: &Op, _: &_| match *op {
        Op::Push(height) => chart.push(height.into()),
        Op::Remove(bar) => chart.swap_remove(bar),
    };
    let draw = |chart: &mut Chart, _frame| [("chart", chart.draw().clone())];
    Contracts::new(model(), build, edit, draw)
        .history_does_not_show()
        .work_is_shared(|_| 0)
        .everything_is_released(|heights| vec![Op::Remove(0); heights.len()])
        .config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })
        .check()
}
