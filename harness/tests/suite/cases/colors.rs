//! Orientation, channel order, gamma and alpha, against literal values.

use image::{Rgba, RgbaImage};
use viewproof::engine::Subscription;
use viewproof::output::{ChannelOrder, Origin, Readout, WhenFull};
use viewproof::snapshots::Snapshot;
use viewproof::{Fault, srgb};

use crate::support::project::Project;
use crate::support::scenes::{event, middle, play, play_in, square, view};
use crate::support::stage::{Log, Stage, booth};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        red_and_blue_keep_their_places,
        light_is_encoded_once_however_often_it_is_copied,
        alpha_is_applied_once,
        only_sorted_interleaves_glass_and_water,
    ];
    trials.extend(on_both![false; the_first_pixel_is_the_top_left]);
    trials
}

fn the_first_pixel_is_the_top_left(on: On) -> Outcome {
    let colors = [
        [255, 0, 0, 255],
        [0, 255, 0, 255],
        [0, 0, 255, 255],
        [255, 255, 0, 255],
        [0, 255, 255, 255],
        [255, 0, 255, 255],
    ];
    let mut text = String::new();
    for (booth, texture) in ["six.png", "view:0", "view:1"].into_iter().enumerate() {
        text += &square(&booth.to_string(), booth, &format!("texture = '{texture}'"));
        text += &view(&booth.to_string(), booth, "size = [3, 2]\naspect = 1");
    }
    let project = Project::with_scene(&text);
    RgbaImage::from_fn(3, 2, |x, y| Rgba(colors[(3 * y + x) as usize])).save(project.path("six.png"))?;
    project.run(&format!("render scene.toml --backend {}", on.name())).exits(0, &[]);
    for view in 0..3 {
        assert_eq!(project.png(&format!("viewproof-out/{view}/00001.png")).into_raw(), colors.as_flattened());
    }
    Ok(())
}

fn red_and_blue_keep_their_places(on: On) -> Outcome {
    for (order, stored) in
        [(ChannelOrder::Rgba, [255, 128, 0, 255]), (ChannelOrder::Bgra, [0, 128, 255, 255])]
    {
        let (mut stage, log) = (Stage::new(on, 0)?, Log::default());
        let view = stage.view("view", booth(0))?;
        stage.engine.configure(view, |settings| {
            settings.background = [1.0, srgb::to_linear(128.0 / 255.0) as f32, 0.0, 1.0]
        })?;
        let raw = Subscription::new(order).on_pixels(WhenFull::Wait, move |_, readout, _| match readout {
            Readout::Pixels(pixels)
                if pixels.order() == order
                    && pixels.rows(Origin::BottomLeft).all(|row| row[..4] == stored) =>
            {
                Ok(())
            }
            _ => Err(Fault::new("the bytes are not in the order that was asked for")),
        });
        stage.engine.subscribe(view, raw)?;
        stage.engine.subscribe(view, log.record(Subscription::default(), WhenFull::Wait))?;
        stage.frame()?;
        stage.flush()?;
        assert_eq!(stage.engine.take_problems(), []);
        let (picture, project) = (log.pictures().remove(0), Project::new());
        assert_eq!(picture.get(0, 0), Some([255, 128, 0, 255]));
        Snapshot::of_frame(&project.path("s.toml"), "v", 1).compare(&picture)?;
        assert_eq!(project.png("snapshots/s@v@1.snap.new.png").get_pixel(0, 0).0, [255, 128, 0, 255]);
    }
    Ok(())
}

fn light_is_encoded_once_however_often_it_is_copied(on: On) -> Outcome {
    let grey = play(on, &(square("grey", 0, "color = [0.5, 0.5, 0.5]") + &view("main", 0, "")))?;
    assert_eq!(middle(&grey[0], "main"), Some([188, 188, 188, 255]));

    let (project, ramp) =
        (Project::new(), RgbaImage::from_fn(256, 1, |x, _| Rgba([x as u8, 255 - x as u8, x as u8, 255])));
    ramp.save(project.path("ramp.png"))?;
    let text = [
        square("a", 0, "texture = 'ramp.png'"),
        square("b", 1, "texture = 'view:A'"),
        view("A", 0, "size = [256, 1]\naspect = 1"),
        view("B", 1, "size = [256, 1]\naspect = 1"),
        event(2, "model = 'a'\nset = { texture = 'previous:B' }"),
    ];
    let frames = play_in(on, &project.path(""), &format!("frames = 201\n{}", text.concat()))?;
    assert_eq!(
        frames[200].picture("B").map(|picture| picture.pixels().as_flattened()),
        Some(&ramp.into_raw()[..])
    );
    Ok(())
}

fn alpha_is_applied_once(on: On) -> Outcome {
    let text = [
        square("white", 0, "color = [1, 1, 1, 0.5]\nlayer = 'alpha'"),
        square("screen", 1, "texture = 'view:clear'\nlayer = 'alpha'"),
        view("direct", 0, "background = [0, 0, 1]"),
        view("clear", 0, "background = [0, 0, 0, 0]"),
        view("through", 1, "background = [0, 0, 1]"),
    ];
    let frames = play(on, &text.concat())?;
    on.assert_color(middle(&frames[0], "direct"), [188, 188, 255]);
    on.assert_color(middle(&frames[0], "through"), [188, 188, 255]);
    Ok(())
}

fn only_sorted_interleaves_glass_and_water(on: On) -> Outcome {
    let panes = [("1, 0, 0", "alpha"), ("0, 0, 1", "fluid"), ("0, 1, 0", "alpha")].into_iter().enumerate();
    let panes = panes.map(|(depth, (color, layer))| {
        square(color, 0, &format!("color = [{color}, 0.5]\nlayer = '{layer}'\nposition = [0, 0, -{depth}]"))
    });
    let panes: String = panes.collect();
    for keys in ["", "msaa = 4", "taa = true\nscale = 2"] {
        let views =
            ["sorted", "layers"].map(|mode| view(mode, 0, &format!("transparency = '{mode}'\n{keys}")));
        let frames = play(on, &(panes.clone() + &views.concat()))?;
        on.assert_color(middle(&frames[0], "sorted"), [188, 99, 137]);
        match keys {
            "msaa = 4" => On::assert_rounded(middle(&frames[0], "layers"), [188, 137, 99]),
            _ => on.assert_color(middle(&frames[0], "layers"), [188, 137, 99]),
        }
    }
    Ok(())
}
