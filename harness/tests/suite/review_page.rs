//! The review page shows what changed, in a real browser.

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::project::Project;
use crate::support::review::{BLUE, GREEN, Server, changed_from, check, flat, wait_until_seen};
use crate::support::scenes::{square, view};
use crate::support::{Outcome, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    unless![lacks("chromium");
        the_readout_gives_the_files_values_and_the_range,
        one_pixel_of_a_large_picture_is_marked_and_can_be_jumped_to,
        panes_and_modes_share_one_view_that_follows_the_pointer,
        the_list_is_grouped_and_its_filter_survives_a_reload,
        the_next_picture_opens_with_its_change_in_view,
        one_scene_can_be_picked_and_the_question_names_it,
        a_new_picture_has_the_whole_width_and_a_narrow_window_has_the_readout,
    ]
}

/// The starter scene with its four snapshots changed, and a new view.
fn changed_starter() -> Result<Project, Box<dyn std::error::Error>> {
    let starter = Project::new();
    starter.run("new .").exits(0, &[]);
    let text = std::fs::read_to_string(starter.path("scene.toml"))?;
    let more = view("<b>new", 1, "") + &square("wall", 1, "color = [1, 0.5, 0]");
    Ok(changed_from(&text, &(text.replace("[1, 0.4, 0.05]", "[0.2, 0.8, 0.1]") + &more)))
}

/// All the numbers in the readout, once it is about this point.
fn readout(page: &mut Browser, selector: &str, point: [f64; 2]) -> Vec<u32> {
    // After a change of layout the browser moves the pointer once by itself.
    page.eval("window.isSettled = false; requestAnimationFrame(() => requestAnimationFrame(() => isSettled = true))");
    page.wait_until("isSettled");
    page.eval("values.textContent = ''");
    page.point_at(selector, point);
    page.wait_for_text("#values", "pixel  ");
    page.text("#values").split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse).collect()
}

/// How many of a pane's pixels have the colour of a mark.
fn marked(page: &mut Browser, pane: &str) -> u64 {
    let script = format!(
        "(c => new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer)
            .filter(pixel => pixel == 0xffffe13d).length)(document.querySelector('#{pane} canvas'))"
    );
    page.eval(&script).as_u64().expect("there is such a pane")
}

fn the_readout_gives_the_files_values_and_the_range() -> Outcome {
    let project = changed_starter()?;
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    assert_eq!(page.text("#title"), "scene@<b>new@1");
    page.type_keys("/main\r");
    page.wait_for_text("#summary", "outside the allowed range");
    let numbers = readout(&mut page, "#new canvas", [0.5, 0.4]);
    for (first, file) in [(2, "scene@main@1.snap.png"), (6, "scene@main@1.snap.new.png")] {
        let stored = project.png(&format!("snapshots/{file}")).get_pixel(numbers[0], numbers[1]).0;
        assert_eq!(numbers[first..first + 4], stored.map(u32::from));
    }
    assert!((6..10).all(|new| (numbers[new + 4]..=numbers[new + 8]).contains(&numbers[new])), "{numbers:?}");
    page.screenshot("review-beside.png")?;
    page.type_keys("3");
    ["New", "Approved", "New"].into_iter().for_each(|side| page.wait_for_text("#overlay figcaption", side));
    page.type_keys("j");
    wait_until_seen(&mut page, "scene@main@2");
    assert!(page.text("#values").starts_with("Point at") && page.text("#message").is_empty());
    Ok(())
}

fn one_pixel_of_a_large_picture_is_marked_and_can_be_jumped_to() -> Outcome {
    let project = Project::new();
    check(&project, &view("main", 0, "size = [1920, 1080]"));
    project.run("review --accept").exits(0, &[]);
    let (path, mut approved) = ("snapshots/scene@main@1.snap.png", None);
    for (x, y, words) in [(1500, 200, "1 pixel differs"), (77, 900, "2 pixels differ")] {
        let picture = approved.get_or_insert_with(|| project.png(path));
        picture[(x, y)][3] -= 1;
        picture.save(project.path(path))?;
        project.run_headless("check .").exits(1, &[words, "by up to 1 level,"]);
    }
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    assert!(["old", "new", "difference"].iter().all(|pane| marked(&mut page, pane) > 40));
    page.screenshot("review-marks.png")?;
    for (key, place, pixel) in
        [("n", "1 of 2", [1500, 200]), ("n", "2 of 2", [77, 900]), ("p", "1 of 2", [1500, 200])]
    {
        page.type_keys(key);
        assert_eq!(page.text("#region"), place);
        let numbers = readout(&mut page, "#difference canvas", [0.5; 2]);
        assert_eq!((&numbers[..2], numbers[5], numbers[9]), (&pixel[..], 254, 255));
    }
    page.screenshot("review-region.png")?;
    page.type_keys("0m");
    assert_eq!(marked(&mut page, "new"), 0);
    Ok(())
}

fn panes_and_modes_share_one_view_that_follows_the_pointer() -> Outcome {
    let project = changed_starter()?;
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.type_keys("/main\r");
    page.wait_for_text("#summary", "outside the allowed range");
    let at = |page: &mut Browser, pane: &str, point| {
        readout(page, &format!("#{pane} canvas"), point)[..2].to_vec()
    };
    let (point, fitted) = ([0.3, 0.6], page.text("#zoom"));
    let before = at(&mut page, "new", point);
    page.mouse("#new canvas", point, json!({ "type": "mouseWheel", "deltaX": 0, "deltaY": -400 }));
    page.wait_until(&format!("zoom.innerText != {fitted:?}"));
    page.type_keys("+");
    assert_eq!([at(&mut page, "new", point), at(&mut page, "old", point)], [before.clone(), before.clone()]);
    page.drag("#old canvas", point, [0.5; 2]);
    assert_eq!(at(&mut page, "difference", [0.5; 2]), before);
    page.type_keys("2");
    assert_eq!(at(&mut page, "overlay", [0.5; 2]), before);

    let line_is_at = |share: f64| {
        format!(
            "(c => c.getContext('2d').getImageData({share} * c.width, 2, 1, 1).data.join() == '138,184,255,255')(overlay.lastChild)"
        )
    };
    page.wait_until(&line_is_at(0.5));
    page.drag("#overlay canvas", [0.5, 0.2], [0.25, 0.2]);
    page.wait_until(&line_is_at(0.25));
    assert_eq!(at(&mut page, "overlay", [0.5; 2]), before);
    page.type_keys("0");
    page.screenshot("review-swipe.png")
}

fn the_list_is_grouped_and_its_filter_survives_a_reload() -> Outcome {
    let project = Project::new();
    ["layers.toml", "four-players.toml"]
        .iter()
        .for_each(|name| project.write(name, flat(&[("a", GREEN), ("b", BLUE)])));
    project.run_headless("check .").exits(1, &[]);
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    let headings =
        |page: &mut Browser| page.eval("[...document.querySelectorAll('#list h3')].map(h => h.innerText)");
    assert_eq!(headings(&mut page), json!(["four-players", "layers"]));
    page.type_keys("/layers\rj");
    wait_until_seen(&mut page, "layers@b@1");
    page.reload();
    wait_until_seen(&mut page, "layers@b@1");
    assert_eq!(headings(&mut page), json!(["layers"]));
    page.type_keys("/([*\\");
    page.wait_for_text("#title", "Nothing matches");
    assert_eq!(page.text("#message") + &page.text("#connection"), "");
    Ok(())
}

fn the_next_picture_opens_with_its_change_in_view() -> Outcome {
    let project = Project::new();
    let views =
        |names: &[&str]| String::from_iter(names.iter().map(|name| view(name, 0, "size = [400, 300]")));
    check(&project, &views(&["a", "b", "c"]));
    project.run("review --accept").exits(0, &[]);
    for (name, pixel) in [("a", (200, 150)), ("b", (201, 151)), ("c", (390, 290))] {
        let path = format!("snapshots/scene@{name}@1.snap.png");
        let mut picture = project.png(&path);
        picture[pixel][0] = 255;
        picture.save(project.path(&path))?;
    }
    check(&project, &views(&["a", "b", "c", "d"]));
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    let fitted = page.text("#zoom");
    page.type_keys("++++");
    let zoomed = page.text("#zoom");
    for (title, zoom) in [("scene@b@1", zoomed), ("scene@c@1", fitted)] {
        page.type_keys("j");
        wait_until_seen(&mut page, title);
        assert_eq!(page.text("#zoom"), zoom);
        assert!(marked(&mut page, "new") > 40, "{title}");
    }
    page.screenshot("review-next.png")?;

    // All of a new picture is its change.
    page.type_keys("++++j");
    wait_until_seen(&mut page, "scene@d@1");
    let opened = page.text("#zoom");
    page.type_keys("0");
    assert_eq!(page.text("#zoom"), opened);
    Ok(())
}

fn one_scene_can_be_picked_and_the_question_names_it() -> Outcome {
    let project = Project::new();
    for name in ["level1", "level10", "forest", "forest-night", "old forest", "winter/forest"] {
        project.write(&format!("{name}.toml"), flat(&[("a", GREEN)]));
    }
    project.write("sky.json", json!({ "view": [{ "size": [2, 2], "position": [0, 0, 1] }] }).to_string());
    project.run_headless("check .").exits(1, &[]);
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    let headings = "[...document.querySelectorAll('#list h3')].map(h => h.innerText)";
    for (filter, listed) in [
        ("level1", json!(["level1"])),
        ("level1 new", json!(["level1"])),
        ("forest", json!(["forest", "winter/forest"])),
        ("forest.toml", json!(["forest", "winter/forest"])),
        ("./winter/forest.toml", json!(["winter/forest"])),
        ("old forest.toml", json!(["old forest"])),
        ("sky.json", json!(["sky+json"])),
        ("night.toml", json!([])),
        ("lev", json!(["level1", "level10"])),
    ] {
        page.type_keys(&format!("/{filter}\r"));
        assert_eq!(page.eval(headings), listed, "{filter}");
    }
    page.type_keys("A");
    page.wait_for_text("#question", "From level1 (1), level10 (1).");
    page.screenshot("review-scenes.png")?;
    page.type_keys("\x1b/forest\r");
    page.click("#list h3", 1);
    assert_eq!(page.eval(headings), json!(["forest"]));

    page.type_keys("/level1\rAy");
    page.wait_for_text("#title", "Nothing matches");
    assert_eq!(page.text("#count"), "6 pending");
    Ok(())
}

fn a_new_picture_has_the_whole_width_and_a_narrow_window_has_the_readout() -> Outcome {
    let sized = |name, size: &str| view(name, 0, &format!("size = [{size}]")) + &square(name, 1, "");
    let project = changed_from(&sized("b", "64, 48"), &(sized("a", "64, 48") + &sized("b", "48, 64")));
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    assert_eq!(
        page.eval("[...stage.children].map(pane => pane.clientWidth == stage.clientWidth)"),
        json!([true])
    );
    page.screenshot("review-new.png")?;
    page.resize(683, 768);
    page.type_keys("j");
    page.wait_for_text("#summary", "the approved snapshot is 64x48, and the new picture is 48x64");
    readout(&mut page, "#new canvas", [0.5; 2]);
    let is_whole =
        "(b => b.right <= innerWidth && b.bottom <= innerHeight && values.scrollWidth <= values.clientWidth)";
    assert_eq!(page.eval(&format!("{is_whole}(values.getBoundingClientRect())")), true);
    page.screenshot("review-narrow.png")
}
