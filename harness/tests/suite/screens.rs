//! Windows and headsets.

use std::cell::RefCell;
use std::rc::Rc;

use viewproof::backend::Backend;
use viewproof::engine::{Mount, Problem, Subscription, TargetId, TargetKind};
use viewproof::extraction::SceneCamera;
use viewproof::model::Material;
use viewproof::plan::ImageId;
use viewproof::viewports::UpdateMode;
use viewproof::xr::{EyeImages, XrInterface};
use viewproof::{Fault, Rect, Size};

use crate::support::scenes::{count, event, pixel, play, square, story, view};
use crate::support::stage::{self, Stage, booth, drawn};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    on_both![
        blits_go_by_window_in_draw_order,
        an_offscreen_subscriber_stops_the_blit_while_it_is_open,
        a_headset_has_two_eyes_and_a_mirror,
        a_headset_lends_targets_and_is_always_submitted,
    ]
}

fn blits_go_by_window_in_draw_order(on: On) -> Outcome {
    let windows = "window = [{ name = 'wide', size = [24, 8] }, { name = 'small', size = [4, 4] }]\n";
    let views = [
        view("red", 0, "window = 'wide'\nwindow_rect = [0, 0, 16, 8]\nbackground = [1, 0, 0]"),
        view("green", 0, "window = 'small'\nbackground = [0, 1, 0]"),
        view("blue", 0, "window = 'wide'\nwindow_rect = [12, 0, 8, 8]\nbackground = [0, 0, 1]"),
    ];
    let frames = play(
        on,
        &format!(
            "frames = 2\n{windows}{}{}",
            views.concat(),
            event(
                2,
                "view = 'red'\nset = { parent = 'green' }\n[[event]]\nframe = 2\nview = 'blue'\nset = { parent = 'red' }"
            )
        ),
    )?;
    assert_eq!(
        frames[0].views.iter().map(|view| &*view.name).collect::<Vec<_>>(),
        ["red", "green", "blue", "wide", "small"]
    );
    let counts = |frame: usize| {
        [[255, 0, 0, 255], [0, 0, 255, 255], [0, 0, 0, 255]]
            .map(|color| count(frames[frame].picture("wide"), color))
    };
    assert_eq!([counts(0), counts(1)], [[96, 64, 32], [128, 32, 32]]);
    assert_eq!(story(&frames, "small"), "gg");
    Ok(())
}

fn an_offscreen_subscriber_stops_the_blit_while_it_is_open(on: On) -> Outcome {
    let mut stage = Stage::new(on, 0)?;
    let (view, size) = (stage.view("view", booth(0))?, Size::new(8, 8)?);
    let window = stage.engine.add_window("window", size);
    stage.engine.configure(view, |settings| settings.window = Some((window, Rect::whole(size))))?;
    let failing = Subscription::default()
        .offscreen_only()
        .on_frame(|frame, _| if frame.info.number < 2 { Ok(()) } else { Err(Fault::new("full")) });
    stage.engine.subscribe(view, failing)?;
    for (number, presents) in [(1, 0), (2, 1), (3, 1)] {
        stage.stamp(view)?;
        let report = stage.frame()?;
        stage.flush()?;
        assert_eq!([report.windows.len(), stage.engine.last_plan().presents.len()], [presents; 2]);
        for window in &report.windows {
            assert_eq!(
                stage.backend.read_image(window.image)?.into_picture().and_then(|picture| picture.get(4, 4)),
                Some([number, 0, 0, 255])
            );
        }
    }
    stage.engine.resize_window(window, Size::new(12, 8)?)?;
    let image = stage.frame()?.windows[0].image;
    stage.flush()?;
    let wider = stage.backend.read_image(image)?.into_picture().ok_or("it has colours")?;
    assert_eq!([wider.get(7, 4), wider.get(11, 4)], [Some([3, 0, 0, 255]), Some([0, 0, 0, 255])]);
    stage.engine.remove_window(window)?;
    assert!(stage.frame()?.views.is_empty(), "nothing uses the view now");
    stage.end()
}

fn a_headset_has_two_eyes_and_a_mirror(on: On) -> Outcome {
    let walls = square("left", 0, "position = [-2, 0, 0]\ncolor = [1, 0, 0]")
        + &square("right", 0, "position = [2, 0, 0]\ncolor = [0, 1, 0]");
    let hud = "[[window]]\nname = 'desk'\nsize = [8, 8]\n[[canvas]]\nitem = [{ size = [99, 99], color = [0, 0, 1] }]\n";
    let set = |frame, keys| event(frame, &format!("view = 'main'\nset = {{ headset = {keys} }}"));
    let changes = set(2, "{ eye_distance = 4, mirror = 'right' }")
        + &set(3, "{ eye_distance = 4, mirror = 'both' }")
        + &set(4, "false");
    let frames = play(
        on,
        &format!(
            "frames = 4\n{walls}{hud}{}{changes}",
            view("main", 0, "window = 'desk'\nheadset = { eye_distance = 4 }")
        ),
    )?;
    assert_eq!(
        frames.iter().map(|frame| frame.views[0].picture.size().width()).collect::<Vec<_>>(),
        [16, 16, 16, 8]
    );
    assert_eq!(
        [[255, 0, 0, 255], [0, 255, 0, 255]].map(|color| count(frames[0].picture("main"), color)),
        [64; 2]
    );
    assert_eq!(story(&frames, "desk"), "rggb", "canvases are drawn only for one eye");
    on.assert_color(pixel(&frames[2], "desk", [1, 4]), [255, 0, 0]);
    Ok(())
}

/// One eye, which draws into what the test gives it.
#[derive(Clone)]
struct Monocle(Rc<RefCell<Lens>>);

struct Lens {
    size: Size,
    targets: EyeImages<TargetId>,
    submitted: Vec<EyeImages<ImageId>>,
}

impl XrInterface for Monocle {
    fn eye_size(&self) -> Size {
        self.0.borrow().size
    }
    fn eye_count(&self) -> u32 {
        1
    }
    fn eye(&self, _: u32, head: SceneCamera) -> SceneCamera {
        head
    }
    fn targets(&mut self, _: u32) -> EyeImages<TargetId> {
        self.0.borrow().targets
    }
    fn submit(&mut self, eyes: &[EyeImages<ImageId>]) {
        self.0.borrow_mut().submitted.extend(eyes);
    }
    fn mirror_blits(&self, _: Rect) -> Vec<(u32, Rect)> {
        Vec::new()
    }
}

fn a_headset_lends_targets_and_is_always_submitted(on: On) -> Outcome {
    let (mut stage, size, mut targets) = (Stage::new(on, 0)?, Size::new(6, 4)?, EyeImages::default());
    let view = stage.view("view", booth(0))?;
    stage.engine.mount("wall", Mount::new(stage::square(Material::colored([0.0, 1.0, 0.0, 1.0]))))?;
    [targets.color, targets.depth, targets.velocity] =
        [TargetKind::Color, TargetKind::Depth, TargetKind::Velocity]
            .map(|kind| Some(stage.engine.add_target_of(kind, size)));
    let headset = Monocle(Rc::new(RefCell::new(Lens { size, targets, submitted: Vec::new() })));
    stage.engine.set_xr(view, Some(Box::new(headset.clone())))?;

    assert_eq!(stage.frame()?.views[0].rect.size, size, "it draws though nothing uses it");
    stage.flush()?;
    let images = headset.0.borrow().submitted[0];
    let [color, depth, velocity] = [images.color, images.depth, images.velocity]
        .map(|image| stage.backend.read_image(image.expect("it was lent")));
    assert_eq!(color?.into_picture().and_then(|picture| picture.get(2, 2)), Some([0, 255, 0, 255]));
    let (surface, velocity) = (
        depth?.into_surfaces().ok_or("it holds ids")?[9],
        velocity?.into_floats().ok_or("it holds floats")?[9],
    );
    assert!(surface.instance == 1 && surface.depth > 0.9 && velocity[2] == surface.depth);

    stage.engine.configure(view, |settings| settings.update = UpdateMode::Disabled)?;
    assert!(drawn(&stage.frame()?).is_empty());
    stage.engine.configure(view, |settings| {
        (settings.update, settings.scale) = (UpdateMode::WhenParentVisible, 0.5)
    })?;
    let problems = stage.frame()?.problems.clone();
    let names_the_misfit = |cause: &Fault| {
        ["depth buffer is 6x4", "needs 3x2"].iter().all(|phrase| cause.to_string().contains(phrase))
    };
    assert!(
        matches!(&problems[..], [Problem::ViewFailed(_, cause)] if names_the_misfit(cause)),
        "{problems:?}"
    );
    assert_eq!(headset.0.borrow().submitted.len(), 1);
    stage.end()
}
