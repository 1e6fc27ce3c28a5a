//! Canvases: their order, their items, and their lights.

use crate::support::scenes::{count, event, floats, middle, pixel, play, square, story, view};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    on_both![
        exactly_the_background_layers_lie_behind_the_scene,
        each_dimension_has_a_switch,
        only_the_main_view_has_the_hud,
        a_view_on_a_canvas_is_this_frames_and_exact,
        paths_and_text_cover_their_area,
        lights_reach_their_layers_and_stop_at_occluders,
        the_distance_field_is_signed,
    ]
}

fn canvas(layer: i32, keys: &str) -> String {
    format!("[[canvas]]\nname = 'layer {layer}'\nlayer = {layer}\n{keys}\n")
}

fn filled(layer: i32, color: &str) -> String {
    canvas(layer, &format!("item = [{{ size = [99, 99], color = {color} }}]"))
}

fn exactly_the_background_layers_lie_behind_the_scene(on: On) -> Outcome {
    for effects in ["", "msaa = 4", "taa = true\nscale = 0.5"] {
        let canvases = filled(2, "[0, 0, 1, 0.5]") + &filled(1, "[1, 0, 0]");
        let mut text = format!(
            "frames = 3\n{canvases}{}{}",
            square("glass", 0, "color = [0, 1, 0, 0.5]\nlayer = 'alpha'"),
            view("main", 0, effects)
        );
        text.extend((1..=3).map(|frame| {
            event(frame, &format!("view = 'main'\nset = {{ canvas_background = {} }}", frame - 1))
        }));
        let frames = play(on, &text)?;
        for (frame, color) in frames.iter().zip([[188, 0, 188], [137, 137, 188], [137, 188, 137]]) {
            On::assert_rounded(middle(frame, "main"), color);
        }
    }
    Ok(())
}

fn each_dimension_has_a_switch(on: On) -> Outcome {
    let mut text = format!(
        "frames = 4\n{}{}{}",
        filled(0, "[1, 0, 0]"),
        square("wall", 0, "color = [0, 1, 0]"),
        view("main", 0, "")
    );
    for (frame, keys) in (2..).zip(["draw_2d = false", "draw_3d = false", "draw_2d = true"]) {
        text += &event(frame, &format!("view = 'main'\nset = {{ {keys} }}"));
    }
    assert_eq!(story(&play(on, &(text + "[[expect]]\nsamples = 2"))?, "main"), "rg.r");
    assert_eq!(
        story(&play(on, &(filled(0, "[0, 0, 1]") + "[[view]]\nsize = [8, 8]"))?, "main"),
        "b",
        "2D needs no camera"
    );
    Ok(())
}

fn only_the_main_view_has_the_hud(on: On) -> Outcome {
    let hud = canvas(0, "item = [{ size = [8, 8] }, { name = 'top', size = [8, 8], color = [1, 0, 0] }]");
    let changes = event(2, "canvas = 'layer 0'\nitem = 'top'\nset = { color = [0, 1, 0] }")
        + &event(3, "canvas = 'layer 0'\nset = { view = 'other' }");
    let frames =
        play(on, &format!("frames = 3\n{hud}{}{}{changes}", view("main", 0, ""), view("other", 0, "")))?;
    assert_eq!([story(&frames, "main"), story(&frames, "other")], ["rg.", "..g"]);
    Ok(())
}

fn a_view_on_a_canvas_is_this_frames_and_exact(on: On) -> Outcome {
    let shown = "[[canvas]]\nview = 'wall'\nitem = [{ texture = 'view:ring', position = [3, 2] }, { texture = 'previous:ring', position = [200, 2] }]\n";
    let ring = "[[model]]\npath = 'assets/ring.glb'\nposition = [100, 0, -3]\n".to_owned()
        + &view("ring", 1, "size = [151, 37]\nstamp = true");
    let frames = play(
        on,
        &format!("frames = 3\n{shown}{}{ring}", view("wall", 0, "size = [400, 40]\ndraw_3d = false")),
    )?;
    for (x, y) in (0..151).flat_map(|x| (0..37).map(move |y| (x, y))) {
        assert_eq!(pixel(&frames[2], "wall", [x + 3, y + 2]), pixel(&frames[2], "ring", [x, y]));
        assert_eq!(pixel(&frames[2], "wall", [x + 200, y + 2]), pixel(&frames[1], "ring", [x, y]));
    }
    Ok(())
}

fn paths_and_text_cover_their_area(on: On) -> Outcome {
    let drawn = |item: &str| {
        play(on, &(canvas(0, &format!("item = [{{ {item} }}]")) + &view("main", 0, "size = [64, 32]")))
            .map(|mut frames| frames.remove(0))
    };
    let half = drawn("path = 'M 0 0 h 10.5 v 4 h -10.5 z', position = [2, 3]")?;
    assert_eq!(count(half.picture("main"), [255; 4]), 40);
    on.assert_color(pixel(&half, "main", [12, 3]), [188; 3]);
    let turned = drawn("size = [10, 4], position = [20, 3], rotation = 90")?;
    assert_eq!(
        (count(turned.picture("main"), [255; 4]), pixel(&turned, "main", [16, 12])),
        (40, Some([255; 4]))
    );
    let line = drawn("path = 'M 4 10 H 60', stroke = [1, 0, 0], stroke_width = 2")?;
    assert_eq!(
        [8, 9, 10, 11].map(|y| pixel(&line, "main", [30, y]).map(|pixel| pixel[0])),
        [0, 255, 255, 0].map(Some)
    );

    // An L has its stem on the left and its foot at the bottom, and this one ends at its position.
    let letter = drawn("text = 'L', font_size = 28, position = [40, 0], align = 'right'")?;
    let inked = |at| pixel(&letter, "main", at).is_some_and(|pixel| pixel[0] > 200);
    assert_eq!([[27, 8], [27, 24], [36, 24], [36, 8], [44, 24]].map(inked), [true, true, true, false, false]);
    Ok(())
}

fn lights_reach_their_layers_and_stop_at_occluders(on: On) -> Outcome {
    let strip = |layer: i32, keys: &str| {
        canvas(
            layer,
            &format!(
                "ambient = [0, 0, 0.25]\nitem = [{{ position = [0, {}], size = [64, 8] }}]\n{keys}",
                8 * layer
            ),
        )
    };
    let lights = "light = [{ position = [8.5, 8.5], radius = 32, color = [1, 0, 0], layers = [0, 1] }, \
        { direction = [1, 0], shadow_length = 8, color = [0, 0.5, 0], layers = [1, 1] }]";
    let wall = "occluder = [{ points = [[20, 0], [20, 12]] }]";
    let frame = play(
        on,
        &[strip(0, ""), strip(1, wall), strip(2, lights), view("main", 0, "size = [64, 24]")].concat(),
    )?
    .remove(0);
    for (at, color) in [
        ([8, 0], [198, 0, 137]),
        ([8, 8], [255, 188, 137]),
        ([16, 8], [198, 0, 137]),
        ([24, 8], [0, 188, 137]),
        ([8, 16], [0, 0, 137]),
    ] {
        on.assert_color(pixel(&frame, "main", at), color);
    }
    Ok(())
}

fn the_distance_field_is_signed(on: On) -> Outcome {
    for points in ["[4, 4], [12, 4], [12, 12], [4, 12]", "[4, 12], [12, 12], [12, 4], [4, 4]"] {
        let text = canvas(0, &format!("offset = [0.5, 0.5]\noccluder = [{{ points = [{points}] }}]"))
            + &view("main", 0, "size = [20, 20]\ndistance_field = true");
        let field = floats(on, &text)?.remove(0);
        for (x, y, distance) in [(8, 8, -4.0), (5, 8, -1.0), (1, 4, 3.0), (15, 16, 5.0)] {
            assert!(
                (field[20 * y + x][0] - distance).abs() < 1e-4,
                "at ({x}, {y}) it is {:?}",
                field[20 * y + x]
            );
        }
    }
    Ok(())
}
