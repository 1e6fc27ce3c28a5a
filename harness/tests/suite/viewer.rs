//! `viewproof view`, on a real X server.

use image::RgbaImage;

use crate::support::desktop::Desktop;
use crate::support::project::{Project, Ran, eventually};
use crate::support::{On, Outcome, always, fixtures, lacks, on_both, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let lacks_tools = ["Xvfb", "xdotool", "ffmpeg"].into_iter().any(lacks);
    let on_each = on_both![lacks_tools;
        two_windows_show_fresh_frames_through_resizes_and_device_losses,
        the_panel_opens_windows_and_rebuilds_the_device
    ];
    let on_one = unless![lacks_tools; settings_last_until_the_next_start, a_saved_scene_reloads_and_a_broken_one_leaves_the_picture, the_camera_flies_orbits_and_returns];
    [on_each, on_one, always![with_no_display_it_points_to_render]].into_iter().flatten().collect()
}

fn scene(background: &str) -> String {
    let [arm, island] = ["tentacle.glb", "island.vox"].map(|name| fixtures().join("assets").join(name));
    format!(
        "fps = 4\nbackground = {background}\n[world]\npath = {island:?}\n\
         [[model]]\npath = {arm:?}\nanimation = 0\nposition = [24, 14, 34]\nscale = 5\n\
         [[view]]\nname = 'main'\nsize = [320, 200]\nposition = [34, 30, 58]\nlook_at = [20, 10, 24]\nrender_distance = 4\n\
         [[view]]\nname = 'side'\nsize = [160, 120]\nposition = [-8, 26, 30]\nlook_at = [24, 12, 30]\nrender_distance = 4\n"
    )
}

fn desktop(on: On) -> Result<Desktop, Box<dyn std::error::Error>> {
    Desktop::new(on, Project::with_scene(&scene("[0.2, 0.4, 0.8]")))
}

/// What a fresh `render` draws on the desktop's backend.
fn fresh(desktop: &Desktop, flags: &str, picture: &str) -> RgbaImage {
    Ran::of(&mut desktop.command(&format!("render scene.toml {flags}"))).exits(0, &[]);
    desktop.project.png(&format!("viewproof-out/{picture}.png"))
}

fn two_windows_show_fresh_frames_through_resizes_and_device_losses(on: On) -> Outcome {
    let desktop = desktop(on)?;
    let mut viewer = desktop.view("--paused --bare --open side")?;
    let (main, side) = (desktop.window("main"), desktop.window("side"));
    let equals = |window: &str, name: &str, expected: RgbaImage| {
        desktop.shows(window, name, |found| *found == expected)
    };
    desktop.act(&format!("windowmove {side} 700 0 windowfocus --sync {main}"));
    for (window, view) in [(&main, "main"), (&side, "side")] {
        equals(window, view, fresh(&desktop, "--frames 1", &format!("{view}/00001")))
            .save(desktop.project.path("shot.png"))?;
        let adapter = if on == On::Gpu { "--subpixel-bits 4 " } else { "" };
        desktop
            .project
            .run_headless(&format!("verify scene.toml shot.png {adapter}--view {view}"))
            .exits(0, &[]);
    }

    desktop.act(&format!("windowsize {main} 401 301 windowsize {side} 320 240"));
    equals(&main, "resized", fresh(&desktop, "--size 401x301", "main/00001"));
    let enlarged = |frame: &str| {
        let small = fresh(&desktop, "--frames 4", &format!("side/{frame}"));
        RgbaImage::from_fn(320, 240, |x, y| small[(x / 2, y / 2)])
    };
    equals(&side, "enlarged", enlarged("00001"));

    // Each loss is followed by a step, so that the old picture cannot pass for the new device's.
    desktop.act("key F5");
    desktop.logs("the device was lost", 1);
    desktop.act("key n");
    equals(&main, "rebuilt", fresh(&desktop, "--size 401x301 --frames 2", "main/00002"));
    equals(&side, "rebuilt-side", enlarged("00002"));
    if on == On::Gpu {
        desktop.act("key F6");
        desktop.logs("Destroyed", 1);
    }
    desktop.act(&format!("windowunmap --sync {side} key n"));
    equals(&main, "beside-a-hidden-window", fresh(&desktop, "--size 401x301 --frames 3", "main/00003"));
    desktop.act(&format!("windowmap --sync {side} key Escape"));
    eventually("the main window closes", || desktop.find("main").is_none().then_some(()));
    equals(&side, "left-alone", enlarged("00003"));
    desktop.act(&format!("windowfocus --sync {side} key Escape"));
    assert!(eventually("the viewer ends", || viewer.0.try_wait().ok()?).success());
    Ok(())
}

fn the_panel_opens_windows_and_rebuilds_the_device(on: On) -> Outcome {
    let desktop = desktop(on)?;
    let (_viewer, expected) =
        (desktop.view("--paused --size 800x600")?, fresh(&desktop, "--size 800x600", "main/00001"));
    let main = desktop.window("main");
    desktop.act(&format!("windowfocus --sync {main}"));
    let is_outline = |pixel: &&image::Rgba<u8>| pixel.0 == [255, 231, 89, 255];
    let shot = desktop.shows(&main, "panel", |found| {
        found[(700, 500)] == expected[(700, 500)] && found.pixels().filter(is_outline).count() > 20
    });
    assert!(
        shot[(400, 300)].0 == [255; 4] && shot[(300, 60)] != expected[(300, 60)],
        "the crosshair or the panel is missing"
    );

    [[150, 59], [165, 86]].into_iter().for_each(|place| desktop.click(place));
    desktop.logs("the device was lost", 1);
    // How far down the button is hangs on the length of the adapter's name.
    eventually("the side view opens", || {
        (330..400).step_by(14).find_map(|y| {
            desktop.find("side").or_else(|| {
                desktop.click([235, y]);
                None
            })
        })
    });
    desktop.act(&format!(
        "windowunmap --sync {} windowfocus --sync {main} key F1 key c",
        desktop.window("side")
    ));
    desktop.shows(&main, "panel-hidden", |found| *found == expected);
    if on == On::Gpu {
        desktop.act("key 3");
        let is_grey = |pixel: &&image::Rgba<u8>| pixel[0] == pixel[1] && pixel[1] == pixel[2];
        let verdict =
            desktop.shows(&main, "verdict", |found| found.pixels().filter(is_grey).count() > 400_000);
        assert!(verdict.pixels().all(|pixel| pixel[0] <= pixel[2]), "a pixel is marked as wrong");
    }
    Ok(())
}

fn settings_last_until_the_next_start() -> Outcome {
    let desktop = desktop(On::Reference)?;
    let (path, text) = (desktop.project.path("config/viewproof/settings.toml"), scene("[0, 0, 0]"));
    desktop.project.write("scene.toml", text.replace("name = 'main'", "name = 'main'\npixel_scale = 4"));
    let coarse = fresh(&desktop, "--frames 1", "main/00001");
    desktop.project.write("scene.toml", text);
    for flags in ["--pixel-scale 4 --vsync off --monitor screen --paused --bare", "--paused --bare"] {
        let _viewer = desktop.view(flags)?;
        desktop.shows(&desktop.window("main"), "pixel-scale", |found| *found == coarse);
    }
    let _viewer = desktop.view("--mode 1280:720:60")?;
    let saved = "format = 1\nmode = \"1280:720:60\"\nmonitor = \"screen\"\nvsync = false\npixel_scale = 4\n";
    eventually("the mode is saved beside the rest", || {
        std::fs::read_to_string(&path).ok().filter(|text| text == saved)
    });
    desktop.window("main");

    let stored = std::fs::read_to_string(crate::compatibility::stored("settings.toml"))?;
    std::fs::write(&path, format!("\u{feff}{}", stored.replace('\n', "\r\n")))?;
    let _viewer = desktop.view("--vsync on")?;
    let changed = stored.replace("false", "true");
    eventually("the first format is read whole", || {
        std::fs::read_to_string(&path).ok().filter(|text| *text == changed)
    });
    std::fs::write(&path, saved)?;

    let refuses = |flags: &str, phrases| {
        drop(Ran::of(&mut desktop.command(&format!("view scene.toml {flags}"))).exits(2, phrases))
    };
    refuses("--monitor attic", &["attic", "screen"]);
    refuses("--pixel-scale 0", &["from 1 to 16"]);
    refuses("--open attic", &["attic", "side"]);
    assert_eq!(std::fs::read_to_string(&path)?, saved);
    std::fs::write(&path, "mode = 'wide'")?;
    refuses("--bare", &["settings.toml", "line 1", "W:H:RATE"]);
    std::fs::write(&path, "format = 2\nlater = true")?;
    refuses("--bare", &["settings.toml", "format 2"]);
    Ok(())
}

fn a_saved_scene_reloads_and_a_broken_one_leaves_the_picture() -> Outcome {
    let desktop = desktop(On::Reference)?;
    let (_viewer, main) = (desktop.view("--paused --bare --size 640x400")?, desktop.window("main"));
    for (background, name) in [("[0.5, 0.1, 0.1]", "reloaded"), ("[0.1, 0.3, 0.1]", "mended")] {
        desktop.project.write("scene.toml", scene(background));
        let expected = fresh(&desktop, "--size 640x400", "main/00001");
        desktop.shows(&main, name, |found| *found == expected);
        desktop.project.write("scene.toml", scene("[0, 0"));
        desktop.shows(&main, "broken", |found| {
            found.pixels().any(|pixel| pixel[0] > 230 && pixel[1] == pixel[2] && pixel[1] < 130)
                && found.rows().zip(expected.rows()).take(280).all(|(a, b)| a.eq(b))
        });
    }
    desktop.logs("scene.toml: line", 2);
    Ok(())
}

fn the_camera_flies_orbits_and_returns() -> Outcome {
    let desktop = desktop(On::Reference)?;
    let (_viewer, main, first) = (
        desktop.view("--paused --bare")?,
        desktop.window("main"),
        fresh(&desktop, "--frames 1", "main/00001"),
    );
    desktop.act(&format!("windowfocus --sync {main} mousemove 100 100"));
    let returns = || {
        desktop.shows(&main, "returned", |found| {
            desktop.act("key r");
            *found == first
        })
    };
    // A busy machine may see a short gesture in one frame, so each goes on until it shows.
    for (name, [start, more, end]) in [
        ("orbited", ["mousemove 20 100 mousedown 1", "mousemove_relative 4 0", "mouseup 1"]),
        ("turned", ["mousemove 20 100 mousedown 3", "mousemove_relative 4 0", "mouseup 3"]),
        ("flown", ["keydown w", "sleep 0", "keyup w"]),
        ("zoomed", ["mousemove 100 100", "click 4", "sleep 1"]),
    ] {
        returns();
        desktop.act(start);
        desktop.shows(&main, name, |found| {
            desktop.act(more);
            *found != first
        });
        desktop.act(end);
    }
    returns();
    desktop.act("key space");
    desktop.shows(&main, "playing", |found| *found != first);
    Ok(())
}

fn with_no_display_it_points_to_render() -> Outcome {
    let project = Project::with_scene(&scene("[0, 0, 0]"));
    let mut command = project.command("view scene.toml");
    command
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY")
        .env_remove("WAYLAND_SOCKET")
        .env("XDG_CONFIG_HOME", project.path("config"));
    Ran::of(&mut command).exits(3, &["no display", "viewproof render"]);
    Ok(())
}
