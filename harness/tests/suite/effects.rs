//! Scaling, MSAA, TAA, motion blur and overlays.

use viewproof::backend::{Backend, BackendError};
use viewproof::engine::ViewSettings;
use viewproof::output::Picture;
use viewproof::{Rasterizer, Reference, Run, Scene, Size, srgb};

use crate::support::scenes::{count, event, floats, pixel, play, square, view};
use crate::support::stage::{Stage, booth};
use crate::support::{On, Outcome, always, fixtures, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        taa_converges_towards_a_supersampled_picture,
        taa_is_the_same_beside_a_moving_view,
        jitter_counts_only_the_frames_that_a_view_draws,
        msaa_covers_the_standard_samples,
        scales_change_the_size_that_is_drawn,
        motion_blur_smears_only_what_moves,
        velocity_follows_a_deforming_mesh,
        a_new_configuration_rebuilds_the_buffers,
        a_change_resets_history,
        outlines_and_the_crosshair_are_in_the_diffuse_layer,
        picking_names_the_nearest_solid_model,
    ];
    trials.extend(always![every_rasterizer_gives_the_same_effects]);
    trials
}

const WHITE: [u8; 4] = [255; 4];
const RING: &str =
    "[[model]]\npath = 'assets/ring.glb'\nposition = [0, 0, -3]\nrotation = [30, 20, 0]\nscale = 0.7\n";

fn row(picture: &Picture, y: u32) -> Vec<u8> {
    (0..picture.size().width()).filter_map(|x| Some(picture.get(x, y)?[0])).collect()
}

fn taa_converges_towards_a_supersampled_picture(on: On) -> Outcome {
    let views =
        [("taa", "size = [64, 64]\ntaa = true"), ("plain", "size = [64, 64]"), ("fine", "size = [256, 256]")];
    let frames =
        play(on, &format!("frames = 16\n{RING}{}", views.map(|(name, keys)| view(name, 0, keys)).concat()))?;
    let (linear, fine) = (srgb::decoding_table(), frames[0].picture("fine").ok_or("it drew")?);
    let sixteen_samples = |x: u32, y: u32| {
        let sum: f32 = (0..16)
            .filter_map(|i| fine.get(4 * x + i % 4, 4 * y + i / 4))
            .map(|pixel| linear[usize::from(pixel[0])])
            .sum();
        srgb::encode([sum / 16.0; 4])[0]
    };
    let error = |frame: usize, view| -> u32 {
        let off = |i: u32| {
            pixel(&frames[frame], view, [i % 64, i / 64])
                .map_or(255, |pixel| pixel[0].abs_diff(sixteen_samples(i % 64, i / 64)))
        };
        (0..64 * 64).map(|i| u32::from(off(i))).sum()
    };
    let [plain, early, late] = [error(15, "plain"), error(1, "taa"), error(15, "taa")];
    assert!(late < early && 2 * late < plain, "plain is off by {plain}, and TAA by {early} and then {late}");
    Ok(())
}

fn taa_is_the_same_beside_a_moving_view(on: On) -> Outcome {
    let still =
        format!("frames = 10\n{RING}{}", view("still", 0, "size = [48, 48]\ntaa = true\nmotion_blur = true"));
    let moving = "[[view]]\nname = 'moving'\nsize = [48, 48]\ntaa = true\npath = [{ time = 0, position = [-1, 0, 0] }, { time = 0.2, position = [1, 0, 0] }]\n";
    let (alone, beside) =
        (play(on, &still)?, play(on, &(still.replace("[[view]]", &format!("{moving}[[view]]"))))?);
    assert!(
        alone.iter().zip(&beside).all(|(alone, beside)| alone.picture("still") == beside.picture("still"))
    );
    assert_ne!(beside[0].picture("moving"), beside[9].picture("moving"));
    assert_ne!(alone[0].picture("still"), alone[9].picture("still"));
    Ok(())
}

fn jitter_counts_only_the_frames_that_a_view_draws(on: On) -> Outcome {
    let text = format!("frames = 6\n{RING}{}", view("main", 0, "size = [32, 32]\ntaa = true"));
    let gap = event(2, "view = 'main'\nset = { update = 'disabled' }")
        + &event(5, "view = 'main'\nset = { update = 'always' }");
    assert_eq!(play(on, &text)?[2].picture("main"), play(on, &(text + &gap))?[5].picture("main"));
    Ok(())
}

fn msaa_covers_the_standard_samples(on: On) -> Outcome {
    // A pixel is a quarter of a unit, and the square's right edge lies in pixel 4.
    for (eighths, level) in [(0, 0), (2, 137), (4, 188), (6, 225), (8, 255)] {
        let wall = square("wall", 0, &format!("position = [{}, 0, 0]", f64::from(eighths) / 32.0 - 1.0));
        on.assert_color(
            pixel(&play(on, &(wall + &view("main", 0, "msaa = 4")))?[0], "main", [4, 4]),
            [level; 3],
        );
    }
    Ok(())
}

fn scales_change_the_size_that_is_drawn(on: On) -> Outcome {
    let wall = square("wall", 0, "position = [-0.875, 0, 0]");
    let drawn = |keys| {
        play(on, &(wall.clone() + &view("main", 0, keys))).map(|frames| row(&frames[0].views[0].picture, 4))
    };
    let near = |found: Vec<u8>, expected: &[u8]| {
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 1),
            "{found:?}"
        );
    };
    near(drawn("scale = 2")?, &[255, 255, 255, 255, 188, 0, 0, 0]);
    near(drawn("scale = 0.5")?, &[255, 255, 255, 225, 137, 0, 0, 0]);
    near(drawn("pixel_scale = 2")?, &[255, 255, 255, 255, 0, 0, 0, 0]);
    near(drawn("size = [11, 11]\npixel_scale = 3")?, &[255, 255, 255, 255, 255, 255, 255, 0, 0, 0, 0]);
    near(drawn("pixel_scale = 100")?, &[255; 8]);
    Ok(())
}

fn motion_blur_smears_only_what_moves(on: On) -> Outcome {
    let scene = |keys: &str| {
        let moved = event(9, "model = 'box'\nset = { position = [0.5, 0, 0] }");
        play(
            on,
            &format!(
                "frames = 9\n{}{}{moved}",
                square("box", 0, "scale = [0.25, 0.25, 1]"),
                view("main", 0, &format!("size = [32, 32]\n{keys}"))
            ),
        )
    };
    let (sharp, blurred) = (scene("taa = true")?, scene("taa = true\nmotion_blur = 1")?);
    assert!((0..8).all(|frame| sharp[frame].picture("main") == blurred[frame].picture("main")));
    // It moves 8 pixels to columns 20 to 27, so 9 taps lie a pixel apart, and at its edge 5 of them are on it.
    let last = scene("motion_blur = true")?.remove(8);
    on.assert_color(pixel(&last, "main", [20, 16]), [197; 3]);
    on.assert_color(pixel(&last, "main", [23, 12]), [242; 3]);
    assert_eq!(count(scene("motion_blur = 0.05")?[8].picture("main"), WHITE), 64);
    Ok(())
}

fn velocity_follows_a_deforming_mesh(on: On) -> Outcome {
    let model = "[[model]]\npath = 'assets/tentacle.glb'\nanimation = 'wave'\nposition = [0, -0.9, -3]\nscale = 0.6\n";
    let planes = floats(
        on,
        &format!("frames = 2\nfps = 10\n{model}{}", view("main", 0, "size = [64, 64]\nvelocity = true")),
    )?;
    // The mean column of a row's drawn pixels, and their mean speed across.
    let row = |frame: usize, y: usize| {
        let drawn =
            || (0..64).map(|x| (x as f32, planes[frame][64 * y + x])).filter(|(_, pixel)| pixel[2] > 0.0);
        drawn()
            .fold([0.0; 2], |[x, speed], (at, pixel)| [x + at, speed + pixel[0]])
            .map(|sum| sum / drawn().count() as f32)
    };
    let ([before, _], [now, speed], [_, at_the_foot]) = (row(0, 28), row(1, 28), row(1, 59));
    assert!(
        speed.abs() > 1.0 && (speed - (now - before)).abs() < 1.0 && at_the_foot.abs() < 0.5,
        "{before} {now} {speed} {at_the_foot}"
    );
    Ok(())
}

fn a_new_configuration_rebuilds_the_buffers(on: On) -> Outcome {
    let mut stage = Stage::new(on, 0)?;
    let view = stage.view("view", booth(0))?;
    stage.engine.configure(view, |settings| (settings.on_screen, settings.taa) = (true, true))?;
    type Change = fn(&mut ViewSettings);
    let changes: [(Change, bool, bool); _] = [
        (|settings| settings.background = [1.0; 4], false, false),
        (|settings| settings.scale = 0.5, true, false),
        (|settings| settings.msaa = 4, true, false),
        (|settings| settings.msaa = 4, false, false),
        (|settings| settings.size = Size::new(9, 9).unwrap(), true, true),
    ];
    let mut old = stage.frame()?.views[0].clone();
    for (change, new_buffers, new_target) in changes {
        let rebuilds = stage.engine.view_counters(view)?.rebuilds;
        stage.engine.configure(view, change)?;
        let new = stage.frame()?.views[0].clone();
        stage.flush()?;
        let velocity = old.velocity.ok_or("TAA draws velocity")?;
        assert_eq!(
            stage.backend.read_image(velocity).err(),
            new_buffers.then_some(BackendError::StaleHandle(velocity.into()))
        );
        assert_eq!(
            (new.target != old.target, stage.engine.view_counters(view)?.rebuilds),
            (new_target, rebuilds + u64::from(new_buffers))
        );
        old = new;
    }
    stage.end()
}

fn a_change_resets_history(on: On) -> Outcome {
    for change in ["scale = 1.5", "msaa = 4", "size = [30, 30]", "shader_pack = 'grey'"] {
        let text = format!(
            "frames = 4\n{RING}[[shader_pack]]\nname = 'grey'\ngrade = {{ saturation = 0 }}\n{}",
            view("main", 0, "size = [32, 32]\ntaa = true")
        );
        let changed_at = |frame| {
            play(on, &(text.clone() + &event(frame, &format!("view = 'main'\nset = {{ {change} }}"))))
        };
        assert_eq!(changed_at(4)?[3].picture("main"), changed_at(1)?[0].picture("main"), "after {change}");
    }
    Ok(())
}

fn outlines_and_the_crosshair_are_in_the_diffuse_layer(on: On) -> Outcome {
    let models = square("wall", 0, "position = [-1, 0, -1]\ncolor = [0, 0, 1]")
        + &square("glass", 0, "position = [0, 1, 0]\ncolor = [0, 0, 0, 0.5]\nlayer = 'alpha'");
    let line = |y: f64| format!("{{ points = [[-9e5, {y}, -3], [9e5, {y}, -3]], color = [1, 0, 0] }}");
    let keys = format!(
        "size = [32, 32]\ncrosshair = true\nfog = 'exponential'\nrender_distance = 32\noutlines = [{}, {}]",
        line(0.53),
        line(-0.53)
    );
    let frame = play(on, &(models + &view("main", 0, &keys)))?.remove(0);
    for (at, color) in
        [([24, 24], [255, 0, 0]), ([8, 24], [0, 0, 255]), ([24, 7], [188, 0, 0]), ([24, 25], [0; 3])]
    {
        on.assert_color(pixel(&frame, "main", at), color);
    }
    assert_eq!(
        count(frame.picture("main"), WHITE),
        20,
        "the crosshair is two bars of 6x2, in front of the glass"
    );
    Ok(())
}

fn picking_names_the_nearest_solid_model(on: On) -> Outcome {
    let models = [
        ("far", "position = [0, 0, -2]\nscale = [0.5, 1, 1]"),
        ("near", "position = [0, 1, -1]\nlayer = 'alpha'"),
        ("water", "layer = 'fluid'"),
        ("off", "enabled = false"),
    ];
    let mut text = format!(
        "frames = 3\n{}{}",
        models.map(|(name, keys)| square(name, 0, keys)).concat(),
        view("main", 0, "")
    );
    for (frame, (at, picked)) in (1..).zip([("[4, 1]", "'near'"), ("[4, 7]", "'far'"), ("[0.5, 7]", "false")])
    {
        text += &event(frame, &format!("view = 'main'\nset = {{ pick = {at} }}"));
        text += &format!("[[expect]]\nframe = {frame}\nview = 'main'\npicked = {picked}\n");
    }
    assert_eq!(play(on, &text)?.len(), 3);
    Ok(())
}

fn every_rasterizer_gives_the_same_effects() -> Outcome {
    let scene = Scene::open(fixtures().join("mirrors.toml"))?;
    let drawn = |rasterizer| Run::new(&scene).next_frame(&mut Reference::new().with_rasterizer(rasterizer));
    let plain = drawn(Rasterizer::SCALAR)?;
    for rasterizer in Rasterizer::tuned() {
        assert_eq!(drawn(rasterizer)?.picture("main"), plain.picture("main"), "with {rasterizer:?}");
    }
    Ok(())
}
