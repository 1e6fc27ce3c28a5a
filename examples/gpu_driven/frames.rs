//! The renderer's first frames as one snapshot.

use viewproof_device::snapshot::{Taken, failure};
use viewproof_device::{Allowance, TestGpu, assert_frames_snapshot};

use crate::player::{Player, SMALL};
use crate::renderer::demo::Demo;

#[test]
fn it_plays_the_plaza() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, Demo::new(SMALL));
    assert_frames_snapshot!("plaza", (1..=8).map(|frame| player.play_to(frame)));
}

/// Returns the file of 12 frames. The fountain's sparks jump aside before the frame `jumps_at`.
fn snapshot(jumps_at: Option<u64>, is_drawn_first: bool, approved: Option<Vec<u8>>) -> Vec<u8> {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, Demo::new(SMALL));
    let frames = (1..=12).map(|frame| {
        if jumps_at == Some(frame) {
            player.renderer.set_emitter([2.0, 2.0, 3.0]);
        }
        player.play_to(frame)
    });
    let taken = if is_drawn_first {
        Taken::frames_beside(Vec::from_iter(frames), approved, String::new())
    } else {
        Taken::frames_beside(frames, approved, String::new())
    };
    taken.png.clone()
}

/// Twelve frames have 588 passes, so the device's window has left the third by the time that all are drawn.
#[test]
fn a_failure_names_the_first_frame_and_its_pass_however_early_that_is() {
    for is_drawn_first in [false, true] {
        let approved = snapshot(None, is_drawn_first, None);
        for frame in [3, 12] {
            let new = snapshot(Some(frame), is_drawn_first, Some(approved.clone()));
            let message = failure(&approved, &new, Allowance::NONE).expect("the sparks have moved");
            println!("{message}");
            assert!(message.starts_with(&format!("frame {frame} is the ")), "{message}");
            assert!(message.contains("pass \"particle simulation\" changed"), "{message}");
            assert_eq!(message.matches("pass \"").count(), 1, "{message}");
        }
    }
}
