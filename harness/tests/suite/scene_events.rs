//! What a scene file can make the core do.

use crate::support::scenes::{event, play, square, story, view};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    on_both![
        schedule_visibility_and_distance_gate_a_model,
        a_model_is_replaced_removed_and_added,
        a_follower_waits_for_its_target,
        a_paused_camera_keeps_its_place_on_its_path,
        a_view_is_resized_closed_and_opened,
        a_view_takes_the_camera_at_its_rank,
    ]
}

fn events(subject: &str, changes: &[&str]) -> String {
    let events = (2..).zip(changes).filter(|(_, change)| !change.is_empty());
    events.map(|(frame, change)| event(frame, &format!("{subject}\n{change}"))).collect()
}

fn walls() -> String {
    square("red", 0, "color = [1, 0, 0]")
        + &square("green", 1, "color = [0, 1, 0]")
        + &square("blue", 2, "color = [0, 0, 1]")
}

fn schedule_visibility_and_distance_gate_a_model(on: On) -> Outcome {
    let changes = [
        "set = { visible = false }",
        "set = { schedule = 'always' }",
        "set = { schedule = 'manual' }",
        "set = { schedule = 'host', marked_by = ['B'] }",
        "set = { visible = true, max_distance = 1 }",
        "set = { max_distance = 0.99 }",
        "set = { max_distance = 0, enabled = false }",
    ];
    let text = walls() + &view("A", 0, "") + &view("B", 0, "") + &events("model = 'red'", &changes);
    let frames = play(on, &format!("frames = 8\n{text}[[expect]]\nsamples = 4\ndraws = 16\ncaptures = 16"))?;
    assert_eq!([story(&frames, "A"), story(&frames, "B")], ["r.r..r..", "r.r.rr.."]);
    Ok(())
}

fn a_model_is_replaced_removed_and_added(on: On) -> Outcome {
    let changes = [
        "set = { color = [0, 1, 0] }",
        "action = 'remove'",
        "action = 'add'",
        "set = { position = [9, 0, 0] }",
    ];
    let frames = play(
        on,
        &format!("frames = 5\n{}{}{}", walls(), view("main", 0, ""), events("model = 'red'", &changes)),
    )?;
    assert_eq!(story(&frames, "main"), "rg.g.");
    Ok(())
}

fn a_follower_waits_for_its_target(on: On) -> Outcome {
    let changes = ["set = { position = [7, 3, 0] }", "action = 'remove'", "", "action = 'add'"];
    let follower = "[[view]]\nname = 'chase'\nsize = [8, 8]\nfollow = 'blue'\noffset = [0, 0, 2]\n";
    let frames =
        play(on, &format!("frames = 5\n{}{follower}{}", walls(), events("model = 'blue'", &changes)))?;
    assert_eq!(story(&frames, "chase"), "bb--b");
    Ok(())
}

fn a_paused_camera_keeps_its_place_on_its_path(on: On) -> Outcome {
    let path = "[[view]]\nname = 'dolly'\nsize = [8, 8]\npath = [{ time = 0, position = [0, 0, 0] }, { time = 2, position = [200, 0, 0] }]\n";
    let changes = ["action = 'pause'", "", "action = 'resume'", "", "", "set = { position = [0, 0, 0] }"];
    let frames =
        play(on, &format!("frames = 7\nfps = 1\n{}{path}{}", walls(), events("view = 'dolly'", &changes)))?;
    assert_eq!(story(&frames, "dolly"), "r--gbbr");
    Ok(())
}

fn a_view_is_resized_closed_and_opened(on: On) -> Outcome {
    let changes = [
        "set = { size = [5, 3] }",
        "set = { size = [0, 3] }",
        "action = 'close'",
        "action = 'open'\nset = { size = [2, 2] }",
    ];
    let frames = play(
        on,
        &format!("frames = 5\n{}{}{}", walls(), view("side", 1, ""), events("view = 'side'", &changes)),
    )?;
    let areas: Vec<_> =
        frames.iter().map(|frame| frame.picture("side").map_or(0, |picture| picture.size().area())).collect();
    assert_eq!((areas, story(&frames, "side")), (vec![64, 15, 0, 0, 4], "gg--g".into()));
    Ok(())
}

fn a_view_takes_the_camera_at_its_rank(on: On) -> Outcome {
    let cameras = [("a", 0, 5), ("b", 100, -1)].map(|(name, x, order)| {
        format!("[[camera]]\nname = '{name}'\nposition = [{x}, 0, 0]\norder = {order}\n")
    });
    let views = [0, 1].map(|rank| format!("[[view]]\nname = '{rank}'\nsize = [8, 8]\nrank = {rank}\n"));
    let changes =
        events("camera = 'b'", &["action = 'pause'", "action = 'resume'\nset = { position = [200, 0, 0] }"]);
    let frames =
        play(on, &format!("frames = 3\n{}{}{}{changes}", walls(), cameras.concat(), views.concat()))?;
    // With no camera at its rank, a view stays as it was.
    assert_eq!([story(&frames, "0"), story(&frames, "1")], ["grb", "rrr"]);
    Ok(())
}
