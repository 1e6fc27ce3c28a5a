//! What a frame asks of the device.

use viewproof_device::{Cost, TestGpu};

use crate::player::{Player, SMALL};
use crate::renderer::demo::Demo;
use crate::renderer::scene::InstanceId;

fn cost_of(gpu: &TestGpu, work: impl FnOnce()) -> Cost {
    gpu.reset_cost();
    work();
    gpu.report().cost
}

#[test]
fn a_frame_has_about_fifty_passes_and_a_thousand_draws() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, Demo::new([320, 180]));
    player.step();
    let cost = cost_of(&gpu, || player.step());
    assert_eq!(cost.passes.len(), 49);
    assert_eq!(cost.draws, 998);
    assert_eq!(cost.submissions, 1);
    assert_eq!(cost.buffers_created + cost.textures_created + cost.pipelines_created, 0);

    let labels: Vec<_> = cost.passes.iter().map(|pass| pass.label.as_str()).collect();
    insta::assert_snapshot!("passes", labels.join("\n"));
}

#[test]
fn only_the_instances_that_moved_are_uploaded() {
    const INSTANCE_BYTES: u64 = 64;
    let gpu = TestGpu::reference();
    let mut renderer = Player::new(&gpu, Demo::new(SMALL)).renderer;
    renderer.render(1);
    let still = cost_of(&gpu, || renderer.render(2));
    assert!(still.bytes_uploaded < 1024, "a still frame uploads only its uniforms:\n{still}");

    // The first two go as one range, with the clean instance between them.
    for slot in [20, 22, 90] {
        renderer.move_instance(InstanceId(slot), [slot as f32, 1.0, 0.0]);
    }
    let moved = cost_of(&gpu, || renderer.render(3));
    assert_eq!(moved.bytes_uploaded, still.bytes_uploaded + 4 * INSTANCE_BYTES);
}
