//! The readback ring and its subscribers.

use std::collections::BTreeMap;

use viewproof_device::{Fault, Picture, Simulation, SimulationFailure, TestGpu, simulate};

use crate::player::Player;
use crate::renderer::demo::{Demo, INSET_CAMERA, MAIN_CAMERA};
use crate::renderer::readback::{Delivery, RING_SLOTS};
use crate::renderer::scene::SubscriberId;
use crate::wgpu;

/// No row is a multiple of 256 bytes, so every readback has padding.
const DEMO: Demo = Demo { size: [24, 16], instance_count: 6 };
const RECORDER: SubscriberId = SubscriberId(0);
const PREVIEW: SubscriberId = SubscriberId(1);

fn assert_shows(delivery: &Delivery, picture: &Picture) {
    assert_eq!(delivery.size, [picture.size().width(), picture.size().height()]);
    assert!(
        *delivery.pixels == *picture.pixels().as_flattened(),
        "frame {} has other pixels",
        delivery.frame
    );
}

/// Who gets which frame, once the device has caught up.
fn arrivals(player: &mut Player<'_>) -> Vec<(SubscriberId, u64)> {
    player.wait();
    player.renderer.take_deliveries().iter().map(|delivery| (delivery.subscriber, delivery.frame)).collect()
}

#[test]
fn each_frame_arrives_in_order_with_its_own_pixels() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, DEMO);
    player.renderer.subscribe(MAIN_CAMERA, RECORDER);
    // The second round uses the first one's buffers again.
    for _ in 0..2 {
        let mut drawn = Vec::new();
        for _ in 0..RING_SLOTS {
            player.step();
            drawn.push((player.frame, player.camera_picture(MAIN_CAMERA)));
        }
        assert!(drawn[0].1 != drawn[1].1, "frames can be told apart");
        player.wait();
        let deliveries = player.renderer.take_deliveries();
        assert_eq!(deliveries.len(), RING_SLOTS);
        for (delivery, (frame, picture)) in deliveries.iter().zip(&drawn) {
            assert_eq!(delivery.frame, *frame);
            assert_shows(delivery, picture);
        }
    }
}

#[test]
fn a_full_ring_skips_frames_until_it_is_emptied() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, DEMO);
    player.renderer.subscribe(MAIN_CAMERA, RECORDER);
    player.play_to(5);
    assert_eq!(arrivals(&mut player), [(RECORDER, 1), (RECORDER, 2), (RECORDER, 3)]);
    player.step();
    assert_eq!(arrivals(&mut player), [(RECORDER, 6)]);
}

#[test]
fn a_frame_from_before_a_resubscription_is_not_delivered() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, DEMO);
    player.renderer.subscribe(MAIN_CAMERA, RECORDER);
    player.renderer.subscribe(MAIN_CAMERA, PREVIEW);
    player.step();
    player.renderer.unsubscribe(MAIN_CAMERA, PREVIEW);
    player.renderer.subscribe(MAIN_CAMERA, PREVIEW);
    player.step();
    assert_eq!(arrivals(&mut player), [(RECORDER, 1), (RECORDER, 2), (PREVIEW, 2)]);
}

#[test]
fn subscribers_share_one_copy_whose_buffer_goes_with_the_last() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, DEMO);
    let bytes_copied_by_a_frame = |player: &mut Player<'_>| {
        gpu.reset_cost();
        player.step();
        arrivals(player);
        gpu.report().cost.bytes_copied
    };
    let bytes_held = || {
        gpu.reset_cost();
        gpu.report().cost.peak_bytes
    };
    assert_eq!(bytes_copied_by_a_frame(&mut player), 0);
    let held_with_none = bytes_held();

    for subscriber in [RECORDER, PREVIEW] {
        player.renderer.subscribe(MAIN_CAMERA, subscriber);
        assert_eq!(bytes_copied_by_a_frame(&mut player), 24 * 16 * 4);
    }
    player.renderer.unsubscribe(MAIN_CAMERA, RECORDER);
    assert_eq!(bytes_held(), held_with_none + 256 * 16);
    player.renderer.unsubscribe(MAIN_CAMERA, PREVIEW);
    assert_eq!(bytes_held(), held_with_none);
}

#[test]
fn the_ring_survives_late_and_failed_maps() -> Result<(), SimulationFailure> {
    simulate(Simulation::new(8).with(Fault::MapFails), |gpu: &TestGpu| {
        let mut player = Player::new(gpu, DEMO);
        let cameras = [MAIN_CAMERA, INSET_CAMERA];
        let mut drawn = BTreeMap::new();
        // Nothing up to this frame may be delivered any more.
        let mut passed = BTreeMap::new();
        for camera in cameras {
            player.renderer.subscribe(camera, RECORDER);
            passed.insert((camera, RECORDER), 0);
        }

        // The device is left to lag for these frames. After them it is waited for, until every subscriber has a new one.
        const LAGGING_FRAMES: u64 = 12;
        while passed.values().any(|&frame| frame <= LAGGING_FRAMES) {
            assert!(player.frame < 40, "the ring has stopped");
            if player.frame.is_multiple_of(4) && player.frame < LAGGING_FRAMES {
                player.renderer.unsubscribe(MAIN_CAMERA, PREVIEW);
                player.renderer.subscribe(MAIN_CAMERA, PREVIEW);
                passed.insert((MAIN_CAMERA, PREVIEW), player.frame);
            }
            if player.frame == 6 {
                let mut resized = DEMO.scene(0).cameras[&INSET_CAMERA];
                resized.viewport.size = [9, 7];
                player.renderer.set_camera(INSET_CAMERA, resized);
            }
            player.step();
            for camera in cameras {
                drawn.insert((camera, player.frame), player.camera_picture(camera));
            }
            if player.frame < LAGGING_FRAMES {
                player.device.poll(wgpu::PollType::Poll).expect("the device is not lost");
            } else {
                player.wait();
            }
            for delivery in player.renderer.take_deliveries() {
                let last = passed.insert((delivery.camera, delivery.subscriber), delivery.frame);
                assert!(
                    last.is_some_and(|last| last < delivery.frame),
                    "frame {} came after {last:?}",
                    delivery.frame
                );
                assert_shows(&delivery, &drawn[&(delivery.camera, delivery.frame)]);
            }
        }
    })
}
