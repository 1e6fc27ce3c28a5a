//! Tests of a GPU-driven renderer that knows nothing of Viewproof.

mod contracts;
mod costs;
mod driver;
mod edits;
mod frames;
mod planted;
mod player;
mod renderer;
mod subscribers;
mod version;

use viewproof_device::{TestGpu, assert_picture_snapshot};

use self::player::{CHECKED_FRAMES, Player, SMALL};
use self::renderer::demo::Demo;
use self::version::{BLANK_TEXTURE, wgpu};

#[test]
fn it_draws_the_plaza() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, Demo::new([320, 180]));
    assert_picture_snapshot!("frame_1", player.play_to(1));
    assert_picture_snapshot!("frame_16", player.play_to(16));
}

#[test]
fn it_is_portable() {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    let mut player = Player::new(&gpu, Demo::new(SMALL));
    for frame in CHECKED_FRAMES {
        player.play_to(frame);
        gpu.report().assert_clean();
    }
}

#[test]
fn it_is_portable_at_its_least_size_and_at_an_odd_one() {
    for size in [[24, 16], [37, 61]] {
        let gpu = TestGpu::reference();
        gpu.check_portability(true);
        Player::new(&gpu, Demo::new(size)).play_to(2);
        gpu.report().assert_clean();
    }
}
