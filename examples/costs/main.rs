//! What a frame costs, as a snapshot. `bench.rs` times the same frame.

mod renderer;

use viewproof_device::TestGpu;

#[test]
fn a_frame_costs_what_it_did() {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let mut instances = renderer::Instances::new(&device, 10_000);
    gpu.reset_cost();
    instances.frame(&device, &queue);
    insta::assert_snapshot!(gpu.report().cost);
}
