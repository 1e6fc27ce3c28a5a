//! Shared, resized and recreated render targets.

use viewproof::backend::{Backend, BackendError};
use viewproof::engine::{Engine, Mount, Subscription};
use viewproof::model::{Layer, Material, Paint};
use viewproof::output::{Picture, WhenFull};
use viewproof::{Pose, Size, Transform};

use crate::support::scenes::{count, play, square, story, view};
use crate::support::stage::{self, Stage, booth};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    on_both![
        a_view_clears_only_its_own_rectangle,
        every_camera_adds_to_a_shared_target,
        each_view_has_its_own_uniforms,
        resizing_keeps_old_readbacks_whole,
        a_screen_follows_a_view_that_is_resized_and_recreated,
    ]
}

fn a_view_clears_only_its_own_rectangle(on: On) -> Outcome {
    let views = [
        view("left", 0, "target = 't'\nsize = [32, 32]\nbackground = [1, 0, 0]"),
        view("right", 0, "target = 't'\nsize = [32, 32]\norigin = [32, 0]\nbackground = [0, 0, 1]"),
        view("both", 0, "target = 't'\nsize = [64, 32]\nclear = 'never'"),
    ];
    for frame in
        play(on, &format!("frames = 2\n[[target]]\nname = 't'\nsize = [64, 32]\n{}", views.concat()))?
    {
        let both = frame.picture("both");
        assert_eq!([count(both, [255, 0, 0, 255]), count(both, [0, 0, 255, 255])], [1024, 1024]);
        on.assert_color(both.and_then(|picture| picture.get(31, 0)), [255, 0, 0]);
    }
    Ok(())
}

fn every_camera_adds_to_a_shared_target(on: On) -> Outcome {
    [1, 4].into_iter().try_for_each(|samples| cameras_add_squares(on, samples))
}

fn cameras_add_squares(on: On, samples: u32) -> Outcome {
    let mut text = String::from("[[target]]\nname = 't'\nsize = [64, 64]\n");
    for camera in 0..5 {
        let (clear, x) = (if camera == 0 { "always" } else { "never" }, 100.25 * camera as f64 - 0.5);
        text += &view(
            &camera.to_string(),
            camera,
            &format!("target = 't'\nsize = [64, 64]\nclear = '{clear}'\nmsaa = {samples}"),
        );
        text += &square(
            &camera.to_string(),
            camera,
            &format!("position = [{x}, 0, 0]\nscale = [0.125, 0.125, 1]"),
        );
        let frames = play(on, &format!("frames = 2\n{text}"))?;
        assert_eq!(count(frames[1].picture(&camera.to_string()), [255; 4]), 64 * (camera + 1));
    }
    Ok(())
}

fn each_view_has_its_own_uniforms(on: On) -> Outcome {
    let walls = square("red", 0, "color = [1, 0, 0]") + &square("blue", 1, "color = [0, 0, 1]");
    let frames = play(on, &format!("frames = 2\n{walls}{}{}", view("A", 0, ""), view("B", 1, "")))?;
    assert_eq!([story(&frames, "A"), story(&frames, "B")], ["rr", "bb"]);
    Ok(())
}

fn resizing_keeps_old_readbacks_whole(on: On) -> Outcome {
    [(false, 1), (true, 1), (true, 4)]
        .into_iter()
        .try_for_each(|antialiasing| resize_in_flight(on, antialiasing))
}

fn resize_in_flight(on: On, antialiasing: (bool, u32)) -> Outcome {
    let mut stage = Stage::new(on, 2)?;
    let layers = [
        ([0.0, 0.0, 1.0, 1.0], Layer::Diffuse),
        ([0.0, 1.0, 0.0, 0.5], Layer::Fluid),
        ([1.0, 0.0, 0.0, 0.5], Layer::Alpha),
    ];
    for (index, (color, layer)) in layers.into_iter().enumerate() {
        let model = stage::square(Material::colored(color).in_layer(layer));
        stage.engine.mount(
            &index.to_string(),
            Mount::new(model).at(Transform {
                pose: Pose::at([0.0, 0.0, index as f64 - 2.0]),
                scale: [3.0, 3.0, 1.0].into(),
            }),
        )?;
    }
    let (view, sizes) = (
        stage.view("view", booth(0))?,
        [(64, 64), (100, 37), (1, 1), (64, 64)].map(|(w, h)| Size::new(w, h).unwrap()),
    );
    stage.engine.configure(view, |settings| (settings.taa, settings.msaa) = antialiasing)?;
    let log = stage.watch(view, WhenFull::Wait)?;
    let resizer = Subscription::default().on_frame(move |frame, requests| {
        if frame.info.number == 2 {
            requests.defer(Box::new(move |engine: &mut Engine| {
                engine.configure(view, |settings| settings.size = sizes[2])
            }));
        }
        Ok(())
    });
    stage.engine.subscribe(view, resizer)?;
    for (index, size) in sizes.into_iter().enumerate() {
        if index != 2 {
            stage.engine.configure(view, |settings| settings.size = size)?;
        }
        assert_eq!(stage.frame()?.views[0].rect.size, size);
    }
    stage.flush()?;
    let pictures = log.pictures();
    assert_eq!(pictures.iter().map(Picture::size).collect::<Vec<_>>(), sizes);
    pictures.iter().flat_map(Picture::pixels).for_each(|pixel| match antialiasing {
        (_, 1) => on.assert_color(Some(*pixel), [188, 137, 137]),
        _ => On::assert_rounded(Some(*pixel), [188, 137, 137]),
    });
    stage.end()
}

fn a_screen_follows_a_view_that_is_resized_and_recreated(on: On) -> Outcome {
    let mut stage = Stage::new(on, 0)?;
    let (reader, mut shown) = (stage.view("reader", booth(1))?, stage.view("shown", booth(0))?);
    let (log, screen) =
        (stage.watch(reader, WhenFull::Wait)?, Material::default().painted(Paint::View("shown".into())));
    stage.engine.mount("screen", Mount::new(stage::square(screen)).at(booth(1)))?;
    let (larger, mut targets, mut resources) = (Size::new(16, 9)?, Vec::new(), Vec::new());
    for number in 1..=12 {
        if number == 9 {
            stage.engine.close_view(shown);
            let old = std::mem::replace(&mut shown, stage.view("shown", booth(0))?);
            assert!(stage.engine.settings(old).is_err(), "the old view's id is stale");
        }
        if number == 5 || number == 9 {
            stage.engine.configure(shown, |settings| settings.size = larger)?;
        }
        stage.stamp(shown)?;
        targets.push(stage.frame()?.views[0].target);
        stage.flush()?;
        assert_eq!(log.pictures()[0].get(4, 4), Some([number, 0, 0, 255]));
        resources.push(stage.backend.live_resources());
    }
    for old in [targets[3], targets[7]] {
        assert_eq!(stage.backend.read_image(old), Err(BackendError::StaleHandle(old.into())));
    }
    assert_eq!([resources[7], resources[11]], [resources[3]; 2]);
    stage.end()
}
