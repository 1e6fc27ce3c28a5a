//! What jitter must move, and what it must not.

use crate::support::scenes::{event, floats, floor, play, square, view};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    on_both![velocity_is_motion_plus_the_change_in_jitter, picking_and_its_outline_stay_still]
}

fn velocity_is_motion_plus_the_change_in_jitter(on: On) -> Outcome {
    let jitter = [(0, -3), (-4, 3), (4, -7), (-6, -1), (2, 5), (-2, -5), (6, 1), (-7, 7)]
        .map(|(x, y)| [x as f32 / 16.0, y as f32 / 18.0]);
    let mut text = format!(
        "frames = 13\n{}",
        square("box", 0, "scale = [0.5, 0.5, 1]") + &view("main", 0, "size = [64, 64]\ntaa = true")
    );
    // A pixel is 1/32. It moves right for two frames, and then up.
    for (frame, [x, y]) in (10..).zip([[2, 0], [4, 0], [4, 2], [4, 4]]) {
        text += &event(
            frame,
            &format!(
                "model = 'box'\nset = {{ position = [{}, {}, 0] }}",
                f64::from(x) / 32.0,
                f64::from(y) / 32.0
            ),
        );
    }
    for (index, velocity) in floats(on, &text)?.iter().enumerate() {
        let moved = [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]][index.saturating_sub(7) / 2];
        for (pixel, moved) in [(32 * 64 + 32, moved), (0, [0.0; 2])] {
            for axis in 0..2 {
                let found = velocity[pixel][axis]
                    - (jitter[index % 8][axis] - jitter[index.saturating_sub(1) % 8][axis]);
                assert!(
                    (found - moved[axis]).abs() < 1e-3,
                    "frame {}: {found} is not {moved:?}[{axis}]",
                    index + 1
                );
            }
        }
    }
    Ok(())
}

fn picking_and_its_outline_stay_still(on: On) -> Outcome {
    // A block is 16 pixels, and the edge at x = 0 lies at 32.6.
    let mut text = format!(
        "frames = 8\n[world]\nblocks = [{}, {{ from = [-2, 1, -2], to = [-1, 3, -2], color = [0, 0, 1] }}]\n\
         [[view]]\nsize = [64, 64]\nposition = [-0.0375, 9, 0.02]\nrotation = [0, -90, 0]\northo_height = 4\nrender_distance = 2\n\
         taa = true\npick = [32.5, 24]\npick_outline = [0, 1, 0]\n",
        floor([1, 0, 0])
    );
    text.extend(
        (1..=8).map(|frame| format!("[[expect]]\nframe = {frame}\nview = 'main'\nblock = [-1, 0, -1]\n")),
    );
    let frames = play(on, &text)?;
    let outline = |frame: usize| -> Vec<usize> {
        let pixels = frames[frame].views[0].picture.pixels();
        (0..pixels.len()).filter(|&index| pixels[index][1] > 0).collect()
    };
    assert!((1..8).all(|frame| outline(frame) == outline(0)));
    let [left, right, hidden] =
        [(16, 24), (32, 24), (24, 15)].map(|(x, y)| outline(0).contains(&(64 * y + x)));
    assert!(left && right && !hidden, "the taller block hides the outline's top: {:?}", outline(0));
    Ok(())
}
