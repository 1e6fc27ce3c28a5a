//! `render --video`, the manifest, and the sinks behind them.

use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use viewproof::output::{Picture, Pixels, WhenFull};
use viewproof::record::{DropCause, PngSequence, Recording, Sink};
use viewproof::{Error, Size, srgb};

use crate::support::project::{Project, Ran, eventually};
use crate::support::scenes::{event, square, view};
use crate::support::stage::{Stage, booth};
use crate::support::{On, Outcome, always, lacks, on_both, read_json, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let on_each = on_both![lacks("ffmpeg"); a_video_has_every_frame_in_order_and_in_colour];
    let with_a_shell = unless![lacks("ffmpeg") || lacks("sh");
        an_encoder_that_dies_or_hangs_leaves_a_video_that_plays,
        a_full_disk_leaves_a_video_that_plays,
        ctrl_c_finishes_the_files,
    ];
    let others = [
        unless![lacks("ffmpeg"); a_pause_holds_the_picture_and_a_resize_starts_a_file, a_name_is_never_an_argument_or_a_path],
        always![a_missing_encoder_is_named, a_full_queue_drops_and_lists_frames],
        on_both![a_recording_carries_on_after_a_device_loss],
    ];
    [on_each, with_a_shell].into_iter().chain(others).flatten().collect()
}

/// Each frame's level of blue tells its number, and orange tells red from blue.
fn colour_of(frame: usize) -> [u8; 3] {
    [255, 128, (20 * (frame - 1)) as u8]
}

fn counting_scene(frames: usize) -> String {
    let recolour = |frame| {
        let [r, g, b] = colour_of(frame).map(|level| srgb::to_linear(f64::from(level) / 255.0));
        event(frame as u32, &format!("model = 'wall'\nset = {{ color = [{r}, {g}, {b}] }}"))
    };
    format!(
        "frames = {frames}\nfps = 10\n{}{}",
        square("wall", 0, "scale = [3, 1, 1]"),
        (1..=frames).map(recolour).collect::<String>()
    )
}

fn manifest(project: &Project) -> Result<Value, Box<dyn std::error::Error>> {
    read_json(project.path("viewproof-out/manifest.json"))
}

/// The middle pixel of each frame, as a player would show it. Any complaint of the decoder's fails.
fn decoded(project: &Project, name: &str, [width, height]: [usize; 2]) -> Vec<[u8; 3]> {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "warning", "-i"]).arg(project.path("viewproof-out").join(name));
    let output = command
        .args("-sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgb24 -".split(' '))
        .output()
        .expect("ffmpeg starts");
    assert_eq!(
        (String::from_utf8_lossy(&output.stderr).as_ref(), output.stdout.len() % (3 * width * height)),
        ("", 0)
    );
    output
        .stdout
        .as_chunks()
        .0
        .chunks(width * height)
        .map(|frame| frame[height / 2 * width + width / 2])
        .collect()
}

/// Limited-range YUV has fewer levels than RGB, and the encoder is lossy. The wrong matrix is off by over 10.
#[track_caller]
fn assert_frames(found: &[[u8; 3]], frames: &[usize]) {
    let is_near = |(found, frame): (&[u8; 3], &usize)| {
        found.iter().zip(colour_of(*frame)).all(|(a, b)| a.abs_diff(b) <= 3)
    };
    assert!(
        found.len() == frames.len() && found.iter().zip(frames).all(is_near),
        "{found:?} are not frames {frames:?}"
    );
}

fn a_video_has_every_frame_in_order_and_in_colour(on: On) -> Outcome {
    let project = Project::with_scene(
        &(counting_scene(12) + &view("-i", 0, "size = [64, 48]") + &view("odd", 0, "size = [33, 17]")),
    );
    project.run(&format!("render scene.toml --video --backend {}", on.name())).exits(0, &["24 pictures"]);
    assert_eq!(project.names("viewproof-out"), ["-i.mp4", "manifest.json", "odd.mp4"]);
    for (name, size) in [("-i.mp4", [64, 48]), ("odd.mp4", [33, 17])] {
        assert_frames(&decoded(&project, name, size), &(1..=12).collect::<Vec<_>>());
        let described =
            Ran::of(Command::new("ffmpeg").arg("-i").arg(project.path("viewproof-out").join(name))).stderr;
        assert!(
            ["(tv, bt709/bt709/iec61966-2-1", "10 fps", "00:00:01.20"]
                .iter()
                .all(|tag| described.contains(tag)),
            "{described}"
        );
    }
    Ok(())
}

fn a_pause_holds_the_picture_and_a_resize_starts_a_file() -> Outcome {
    let events = [(2, "action = 'pause'"), (4, "action = 'resume'"), (5, "set = { size = [32, 32] }")];
    let events = events.map(|(frame, keys)| event(frame, &format!("view = 'door'\n{keys}"))).concat();
    let project = Project::with_scene(&(counting_scene(6) + &view("door", 0, "size = [16, 16]") + &events));
    project.run("render scene.toml --video").exits(0, &[]);
    assert_frames(&decoded(&project, "door.mp4", [16, 16]), &[1, 1, 1, 4]);
    assert_frames(&decoded(&project, "door/00005.mp4", [32, 32]), &[5, 6]);
    let door = json!({ "name": "door", "paths": ["door.mp4", "door/00005.mp4"], "frames": [1, 4, 5, 6], "seconds": [0.0, 0.3, 0.4, 0.5], "drops": [], "error": null });
    assert_eq!(manifest(&project)?, json!({ "format": 1, "fps": 10.0, "views": [door] }));
    Ok(())
}

fn endless() -> Project {
    Project::with_scene(&format!("frames = 10000000\n{}", view("main", 0, "size = [64, 64]\nstamp = true")))
}

/// The message names just as many frames as the video has.
fn assert_plays_up_to_the_last_good_frame(project: &Project, ran: &Ran) {
    let count = decoded(project, "main.mp4", [64, 64]).len();
    assert!(
        count > 0 && ran.stderr.contains(&format!("the last good frame is {count}\n")),
        "{count}: {ran:?}"
    );
}

fn a_missing_encoder_is_named() -> Outcome {
    let project = endless();
    project.write("viewproof-out/main.mp4", "an older video");
    Ran::of(project.command("render scene.toml --video").env("PATH", project.path("nowhere")))
        .exits(3, &["ffmpeg", "PATH", "no frame was saved"]);
    assert_eq!(std::fs::read(project.path("viewproof-out/main.mp4"))?, b"an older video");
    Ok(())
}

fn an_encoder_that_dies_or_hangs_leaves_a_video_that_plays() -> Outcome {
    let project = endless();
    let with_encoder = |script: &str, flags: &str| {
        project.write("script", format!("#!/bin/sh\nPATH=${{PATH#*:}}\n{script}\n"));
        // Another process makes it, since a file that this one has had open for writing may be too busy to run.
        Ran::of(Command::new("install").args(["-D", "script", "bin/ffmpeg"]).current_dir(project.path("")))
            .exits(0, &[]);
        let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap_or_default());
        Ran::of(project.command(&format!("render scene.toml --video{flags}")).env("PATH", path))
    };
    let ran = with_encoder("ffmpeg \"$@\" 2>/dev/null | head -c 3001; echo out of cheese >&2", "")
        .exits(3, &["stopped early", "out of cheese"]);
    assert_plays_up_to_the_last_good_frame(&project, &ran);
    assert_eq!(manifest(&project)?["views"][0]["drops"][0]["cause"], "unsaved");
    with_encoder("sleep 20", " --timeout 0.5").exits(3, &["did nothing for 500ms", "no frame was saved"]);
    assert_eq!(project.names("viewproof-out"), ["main.mp4", "manifest.json"]);
    Ok(())
}

fn a_full_disk_leaves_a_video_that_plays() -> Outcome {
    let project = endless();
    let limited = |flags: &str, blocks: u32| {
        project
            .run_script(&format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" render scene.toml {flags}"))
    };
    assert_plays_up_to_the_last_good_frame(
        &project,
        &limited("--video", 9).exits(3, &["could not write", "main.mp4"]),
    );
    limited("--out pictures", 0).exits(3, &["could not write", "00001.png", "no frame was saved"]);
    assert_eq!(project.names("pictures"), [""; 0]);
    Ok(())
}

fn ctrl_c_finishes_the_files() -> Outcome {
    let project = endless();
    let mut command = project.command("render scene.toml --video");
    // A terminal signals the whole group.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    eventually("frames are saved", || {
        std::fs::metadata(project.path("viewproof-out/main.mp4.part")).ok().filter(|file| file.len() > 3000)
    });
    Ran::of(Command::new("sh").args(["-c", &format!("kill -INT -{}", child.id())])).exits(0, &[]);
    let output = child.wait_with_output()?;
    let ran = Ran {
        status: output.status.code(),
        stdout: String::new(),
        stderr: String::from_utf8(output.stderr)?,
    };
    assert_plays_up_to_the_last_good_frame(&project, &ran.exits(130, &["interrupted"]));
    Ok(())
}

fn a_recording_carries_on_after_a_device_loss(on: On) -> Outcome {
    let (project, mut stage, mut recording) = (Project::new(), Stage::new(on, 2)?, Recording::new(10.0));
    let door = stage.view("door", booth(0))?;
    stage.engine.subscribe(
        door,
        recording.track("door", PngSequence::new(project.path("door")), WhenFull::Wait)?.subscription(),
    )?;
    for frame in 1..=8 {
        stage.backend.lose_next = frame == 5;
        stage.stamp(door)?;
        assert_eq!(stage.frame().is_err(), frame == 5);
    }
    stage.end()?;
    let door = recording.finish().views.remove(0);
    assert_eq!(
        (&door.frames, door.drops),
        (&vec![1, 2, 6, 7, 8], [3, 4, 5].map(|frame| (frame, DropCause::DeviceLost)).into())
    );
    for frame in door.frames {
        assert_eq!(project.png(&format!("door/0000{frame}.png"))[(0, 0)].0, [frame as u8, 0, 0, 255]);
    }
    Ok(())
}

fn a_full_queue_drops_and_lists_frames() -> Outcome {
    /// It saves nothing until its gate is dropped.
    struct Stuck(Receiver<()>, Option<u64>);
    impl Sink for Stuck {
        fn write(&mut self, frame: u64, _: Pixels<'_>) -> Result<(), Error> {
            self.1 = self.0.recv().is_err().then_some(frame);
            Ok(())
        }

        fn last_saved(&self) -> Option<u64> {
            self.1
        }
    }
    let ((gate, waiting), mut recording, size) = (channel(), Recording::new(10.0), Size::new(1, 1)?);
    let track = recording.track("door", Stuck(waiting, None), WhenFull::Drop)?;
    assert!((1..=50).all(|frame| track.push(frame, Picture::from_fn(size, |_, _| [0; 4]).as_pixels())));
    drop(gate);
    let door = recording.finish().views.remove(0);
    assert!(door.frames == [1, 2, 3] && door.drops.len() == 47, "{door:?}");
    assert!(door.drops.iter().all(|(_, cause)| *cause == DropCause::QueueFull));
    Ok(())
}

fn a_name_is_never_an_argument_or_a_path() -> Outcome {
    let project = Project::with_scene(
        &(counting_scene(1) + &["-i", "../x", "pipe:1"].map(|name| view(name, 0, "")).concat()),
    );
    project.run("render scene.toml --video").exits(0, &["has one frame"]);
    let videos = ["%2E.%2Fx.mp4", "-i.mp4", "pipe%3A1.mp4"];
    assert_eq!(project.names("viewproof-out"), [videos[0], videos[1], "manifest.json", videos[2]]);
    videos.iter().for_each(|name| assert_frames(&decoded(&project, name, [8, 8]), &[1]));
    Ok(())
}
