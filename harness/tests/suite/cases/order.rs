//! Which views draw, and when.

use viewproof::engine::{Mount, Problem};
use viewproof::model::{Material, Paint};
use viewproof::output::WhenFull;
use viewproof::viewports::UpdateMode;

use crate::support::project::Project;
use crate::support::scenes::{event, middle, play, square, view};
use crate::support::stage::{self, Stage, booth, drawn};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        siblings_draw_in_activation_order,
        every_reader_shows_this_frame_in_any_creation_order,
        no_reader_is_late_outside_a_cycle,
        a_cycle_draws_each_view_once_and_warns_once,
        update_once_draws_at_once_and_only_once,
        hiding_a_parent_changes_no_mode,
    ];
    trials.extend(on_both![false; output_is_the_same_at_every_launch]);
    trials
}

fn siblings_draw_in_activation_order(on: On) -> Outcome {
    let mut stage = Stage::new(on, 0)?;
    let root = stage.view("root", booth(0))?;
    let mut last = root;
    stage.watch(root, WhenFull::Wait)?;
    for name in ["A", "B", "C"] {
        last = stage.view(name, booth(0))?;
        stage
            .engine
            .configure(last, |child| (child.parent, child.update) = (Some(root), UpdateMode::Always))?;
    }
    assert_eq!(drawn(&stage.frame()?), ["A", "B", "C", "root"]);
    stage.engine.move_view(last, 0)?;
    assert_eq!(drawn(&stage.frame()?), ["C", "A", "B", "root"]);
    stage.end()
}

fn every_reader_shows_this_frame_in_any_creation_order(on: On) -> Outcome {
    let [p, a, b] = [("P", 0, "stamp = true"), ("A", 1, ""), ("B", 1, "")]
        .map(|(name, booth, keys)| view(name, booth, &format!("{keys}\nparent = 'root'")));
    let views = [p, a, b, view("root", 1, "")];
    for mut code in 0..24 {
        let (mut left, mut text) =
            (views.to_vec(), format!("frames = 3\n{}", square("screen", 1, "texture = 'view:P'")));
        while !left.is_empty() {
            text += &left.remove(code % left.len());
            code /= left.len() + 1;
        }
        for frame in play(on, &text)? {
            for reader in ["A", "B", "root"] {
                assert_eq!(
                    middle(&frame, reader),
                    Some([frame.number as u8, 0, 0, 255]),
                    "{reader} in\n{text}"
                );
            }
        }
    }
    Ok(())
}

fn no_reader_is_late_outside_a_cycle(on: On) -> Outcome {
    const VIEWS: usize = 7;
    let (mut on_time, mut in_cycles) = (0, 0);
    for seed in 0..if on == On::Gpu { 8 } else { 200 } {
        let mut dice = fastrand::Rng::with_seed(seed);
        let reads: [[bool; VIEWS]; VIEWS] = [(); VIEWS].map(|()| [(); VIEWS].map(|()| dice.u8(..7) == 0));
        let mut reaches = reads;
        for via in 0..VIEWS {
            reaches = reaches.map(|row| std::array::from_fn(|to| row[to] || (row[via] && reaches[via][to])));
        }
        // Column 0 of each view is its own stamp, and column n + 1 shows the stamp of view n.
        let edges =
            || (0..VIEWS * VIEWS).map(|n| (n / VIEWS, n % VIEWS)).filter(|&(reader, of)| reads[reader][of]);
        let mut text = String::from("frames = 4\n");
        for (reader, of) in edges() {
            let x = 100.0 * reader as f64 - 0.625 + 0.25 * of as f64;
            text += &square(
                &format!("{reader}-{of}"),
                0,
                &format!("texture = 'view:{of}'\nposition = [{x}, 0, 0]\nscale = [0.125, 1, 1]"),
            )
            .replace("[[0, 1], [1, 1], [1, 0], [0, 0]]", "[[0, 0], [0, 0], [0, 0], [0, 0]]");
        }
        for number in 0..VIEWS {
            let reads_it = |parent: usize| edges().any(|edge| edge == (parent, number));
            let parent = Some(dice.usize(..4 * VIEWS)).filter(|&parent| parent < number && reads_it(parent));
            let parent = parent.map(|parent| format!("parent = '{parent}'")).unwrap_or_default();
            text += &view(&number.to_string(), number, &format!("stamp = true\n{parent}"));
        }
        for frame in play(on, &text)? {
            assert_eq!(frame.views.len(), VIEWS);
            for (reader, of) in edges() {
                let shown =
                    frame.picture(&reader.to_string()).and_then(|picture| picture.get(of as u32 + 1, 4));
                let lag = frame.number - u32::from(shown.ok_or("no picture")?[0]);
                assert!(
                    lag <= u32::from(reaches[of][reader]),
                    "seed {seed}: {reader} shows {of} {lag} frames late"
                );
                *if lag == 0 { &mut on_time } else { &mut in_cycles } += 1;
            }
        }
    }
    assert!(on_time > in_cycles && in_cycles > 0, "the graphs have both kinds of read");
    Ok(())
}

fn a_cycle_draws_each_view_once_and_warns_once(on: On) -> Outcome {
    let screens = square("a", 0, "texture = 'view:B'") + &square("b", 1, "texture = 'view:A'");
    let frames = play(
        on,
        &format!("frames = 100\n{screens}{}{}[[expect]]\ndraws = 200", view("A", 0, ""), view("B", 1, "")),
    )?;
    assert!(frames.iter().all(|frame| frame.views.iter().map(|view| &*view.name).eq(["A", "B"])));
    let warnings: Vec<_> = frames.iter().flat_map(|frame| &frame.problems).collect();
    assert_eq!(warnings, [&Problem::Cycle(vec![("A".into(), "B".into())])]);
    Ok(())
}

fn update_once_draws_at_once_and_only_once(on: On) -> Outcome {
    let mut stage = Stage::new(on, 0)?;
    let (held, reader) = (stage.view("held", booth(0))?, stage.view("reader", booth(1))?);
    let (log, screen) =
        (stage.watch(reader, WhenFull::Wait)?, Material::default().painted(Paint::View("held".into())));
    stage.engine.mount("screen", Mount::new(stage::square(screen)).at(booth(1)))?;
    for (color, requested, frames) in
        [([1.0, 0.0, 0.0, 1.0], true, 1), ([0.0, 1.0, 0.0, 1.0], false, 2), ([0.0, 1.0, 0.0, 1.0], true, 4)]
    {
        stage.engine.mount("wall", Mount::new(stage::square(Material::colored(color))))?;
        if requested {
            stage.engine.configure(held, |settings| settings.update = UpdateMode::Once)?;
        }
        (0..frames).try_for_each(|_| stage.frame().map(drop))?;
    }
    stage.flush()?;
    let greens: Vec<u8> = log.pictures().iter().map(|picture| picture.pixels()[0][1]).collect();
    assert_eq!(greens, [0, 0, 0, 255, 255, 255, 255]);
    assert_eq!(stage.engine.view_counters(held)?.draws, 2);
    assert_eq!(stage.engine.settings(held)?.update, UpdateMode::Disabled);
    stage.end()
}

fn hiding_a_parent_changes_no_mode(on: On) -> Outcome {
    let modes = ["always", "when_parent_visible", "once", "disabled"];
    let mut text = format!("frames = 10\n{}", view("parent", 0, ""));
    text.extend(modes.map(|mode| view(mode, 0, &format!("parent = 'parent'\nupdate = '{mode}'"))));
    text += &(event(3, "view = 'parent'\nset = { hidden = true }")
        + &event(7, "view = 'parent'\nset = { hidden = false }"));
    let frames = play(on, &text)?;
    assert_eq!(
        modes.map(|mode| frames.iter().filter(|frame| frame.picture(mode).is_some()).count()),
        [10, 6, 1, 0]
    );
    Ok(())
}

fn output_is_the_same_at_every_launch(on: On) -> Outcome {
    let mut text = String::from("[[view]]\nsize = [8, 8]\n");
    for (booth, (keys, color)) in
        [("order = -1\npaused = true", "0, 0, 1"), ("", "1, 0, 0"), ("", "0, 1, 0")].iter().enumerate()
    {
        text += &format!("[[camera]]\nposition = [{}, 0, 0]\n{keys}\n", 100 * booth);
        text += &square(&booth.to_string(), booth, &format!("color = [{color}]"));
    }
    let (project, mut outputs) = (Project::with_scene(&text), std::collections::BTreeSet::new());
    for launch in 0..20 {
        project.run(&format!("render scene.toml --backend {} --out {launch}", on.name())).exits(0, &[]);
        outputs.insert(std::fs::read(project.path(&format!("{launch}/main/00001.png")))?);
    }
    assert_eq!(outputs.len(), 1);
    assert_eq!(project.png("0/main/00001.png").get_pixel(4, 4).0, [255, 0, 0, 255]);
    Ok(())
}
