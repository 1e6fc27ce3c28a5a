//! `viewproof render`

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use rayon::prelude::*;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use viewproof::backend::{Backend, ImageData};
use viewproof::files::FileNames;
use viewproof::output::WhenFull;
use viewproof::private::memory::{self, Activity};
use viewproof::record::{PngSequence, Recording, Track, Video};
use viewproof::{Error, Gpu, Reference, Run, SceneFrame, ViewFrame, captures, files};

use crate::console::{Console, Progress, counted};
use crate::earlier_run::{self, MANIFEST, other_frames_in};
use crate::planes::PlaneFormat;
use crate::{InputArguments, Status, render_capture};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum BackendName {
    Reference,
    Gpu,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum PlaneName {
    Color,
    Depth,
    Id,
    Velocity,
    Distance,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// What draws. `gpu` never falls back
    #[arg(long, default_value = "reference")]
    backend: BackendName,
    /// How many frames to draw, in place of the scene's own number
    #[arg(long, value_name = "N")]
    frames: Option<u32>,
    /// Write only this view or window. It may be given more than once
    #[arg(long = "view", value_name = "NAME")]
    views: Vec<String>,
    /// Carry each view once around what it looks at. An input of one frame then has 120
    #[arg(long)]
    turntable: bool,
    /// Which planes to write: 00001.png, 00001.depth.png and so on
    #[arg(long, value_delimiter = ',', default_value = "color")]
    planes: Vec<PlaneName>,
    /// How to store all planes but the colours: as 16-bit PNGs, or as 32-bit floats, which hold any value
    #[arg(long, default_value = "png")]
    plane_format: PlaneFormat,
    /// Write each view's colours as OUT/<view>.mp4, through ffmpeg, in place of PNGs
    #[arg(long, conflicts_with = "discard")]
    video: bool,
    /// Draw and read back, but write nothing
    #[arg(long)]
    discard: bool,
    /// Print each frame's plan, with the reason for everything that was left out
    #[arg(long)]
    explain: bool,
}

pub fn run(arguments: &Arguments, out: &Path, console: &Console) -> Result<Status, Error> {
    let path = &arguments.input.input;
    let mut options = arguments.input.options(arguments.frames);
    if captures::is_capture(path) {
        let Arguments { frames, views, turntable, planes, video, discard, explain, .. } = arguments;
        let flags = [
            frames.is_some(),
            !views.is_empty(),
            *turntable,
            *planes != [PlaneName::Color],
            arguments.plane_format != PlaneFormat::Png,
            *video,
            *discard,
            *explain,
        ];
        if flags.contains(&true) || arguments.input.has_options() {
            return Err(Error::in_input(path, "of the flags of `render`, a capture takes only --backend"));
        }
        return render_capture::run(path, arguments.backend, out, console);
    }
    options.turntable = arguments.turntable;
    let scene = arguments.input.open(&options, console)?;
    let known = scene.picture_names();
    if let Some(unknown) = arguments.views.iter().find(|name| !known.contains(name.as_str())) {
        return Err(Error::in_input(
            path,
            format_args!("there is no view named {unknown:?}, only {:?}", Vec::from_iter(known)),
        ));
    }
    let folders = Folders { out, names: FileNames::new(known) };
    let (mut backend, name, adapter): (Box<dyn Backend>, _, _) = match arguments.backend {
        BackendName::Reference => (Box::new(Reference::new()), "reference", None),
        BackendName::Gpu => {
            let gpu = Gpu::open()?;
            let adapter = gpu.device().adapter_info().name;
            (Box::new(gpu.reopening()), "gpu", Some(adapter))
        }
    };
    let run = arguments.views.iter().fold(Run::new(&scene), |run, name| run.with_view(name));
    let mut run = arguments.planes.iter().fold(run, |run, plane| match plane {
        PlaneName::Color => run,
        PlaneName::Depth | PlaneName::Id => run.with_surfaces(),
        PlaneName::Velocity => run.with_velocity(),
        PlaneName::Distance => run.with_distance_fields(),
    });
    if arguments.discard {
        run = run.discarding();
    }
    let mut shoot = Shoot {
        arguments,
        folders: &folders,
        fps: scene.fps(),
        recording: Recording::new(scene.fps()),
        tracks: HashMap::new(),
    };
    let mut progress = Progress::new(path.display());
    let mut frame_ms = Vec::new();
    // A video takes its name only when it is closed, and its encoder may fail, so the earlier run can stay until then.
    let has_only_videos = arguments.video && arguments.planes.iter().all(|plane| *plane == PlaneName::Color);
    let mut plane_files = Vec::new();
    let interrupted = watch_for_interrupts()?;
    let mut draw_all = || {
        for number in (1..=scene.frames()).take_while(|_| !interrupted.load(Ordering::Relaxed)) {
            let frame = run.next_frame(&mut *backend).map_err(|error| error.about(path))?;
            frame_ms.push(1000.0 * frame.elapsed.as_secs_f64());
            for problem in &frame.problems {
                progress.above(|| console.note(format_args!("warning: {problem}")));
            }
            if arguments.explain {
                let plan = run.engine().last_plan().to_string();
                progress.above(|| {
                    console.say(format_args!("frame {number}\n  {}", plan.trim_end().replace('\n', "\n  ")))
                });
            }
            if number == 1 && !arguments.discard && !has_only_videos {
                // This waits for the first frame, so that a scene that cannot be drawn costs nothing.
                earlier_run::remove(out, &[])?;
            }
            write_planes(&frame, &mut *backend, arguments, &folders, &mut plane_files)
                .map_err(|error| error.about(path))?;
            if !shoot.record(frame)? {
                break;
            }
            progress.set(number, scene.frames());
        }
        Ok::<(), Error>(())
    };
    let drawn = draw_all();
    let mut manifest = shoot.recording.finish();
    manifest.planes = plane_files;
    drop(progress);
    let is_empty = manifest.views.is_empty() && manifest.planes.is_empty();
    let list = || {
        if is_empty || (has_only_videos && !earlier_run::replace_with_videos(out, &manifest)?) {
            return Ok(());
        }
        manifest.write(&out.join(MANIFEST))
    };
    let listed = list();
    manifest.check().and(drawn).and(listed)?;
    let is_whole = frame_ms.len() == scene.frames() as usize;
    if !is_whole {
        console.note(format_args!("interrupted: the last good frame is {}", frame_ms.len()));
    }

    for view in manifest.views.iter().filter(|_| !arguments.video) {
        let folder = folders.of(&view.name);
        let stale = other_frames_in(&folder, &view.frames);
        if stale > 0 {
            console.note(format_args!(
                "warning: {} also holds {} that no manifest listed",
                folder.display(),
                counted(stale, "frame")
            ));
        }
    }
    if arguments.video && scene.frames() == 1 {
        console.note("warning: the video has one frame: add --frames, or set the scene's `frames`");
    }

    let counters = run.engine().counters();
    let pictures = counted(counters.captures as usize, "picture");
    let on = adapter.as_deref().unwrap_or("the reference");
    let mean_ms = frame_ms.iter().sum::<f64>() / frame_ms.len().max(1) as f64;
    let written =
        if is_empty { "nothing was written".into() } else { format!("they are in {}", out.display()) };
    console.say(format_args!(
        "drew {pictures} in {} on {on}, at {mean_ms:.1} ms a frame; {written}",
        counted(frame_ms.len(), "frame")
    ));
    console.json(&json!({
        "backend": name,
        "gpu": adapter,
        "frame_ms": frame_ms,
        "draws": counters.draws,
        "samples": counters.samples,
        "uploads": counters.upload.uploads,
        "captures": counters.captures,
    }));
    Ok(if is_whole { Status::Held } else { Status::Interrupted })
}

/// The first Ctrl-C or SIGTERM lets the files be finished, and the second does not wait.
fn watch_for_interrupts() -> Result<Arc<AtomicBool>, Error> {
    let interrupted = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    let signals = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
    #[cfg(not(unix))]
    let signals = [SIGINT, SIGTERM];
    for signal in signals {
        flag::register_conditional_shutdown(signal, Status::Interrupted as i32, interrupted.clone())
            .and_then(|_| flag::register(signal, interrupted.clone()))
            .map_err(|cause| Error::Machine(format!("could not listen for Ctrl-C: {cause}")))?;
    }
    Ok(interrupted)
}

/// Where each view's files go.
struct Folders<'a> {
    out: &'a Path,
    names: FileNames,
}

impl Folders<'_> {
    fn of(&self, view: &str) -> PathBuf {
        self.out.join(self.names.of(view))
    }
}

/// A track for each view's colours, from its first picture.
struct Shoot<'a> {
    arguments: &'a Arguments,
    folders: &'a Folders<'a>,
    fps: f64,
    recording: Recording,
    tracks: HashMap<Arc<str>, Track>,
}

impl Shoot<'_> {
    /// Returns false once a sink has stopped.
    fn record(&mut self, frame: SceneFrame) -> Result<bool, Error> {
        let Arguments { video, planes, input, .. } = self.arguments;
        // The sinks work side by side. Each has a queued copy, a packed one, and its PNG.
        let pixels: usize = frame.views.iter().map(|view| view.picture.size().area()).sum();
        memory::ensure(Activity::Saving, 12 * pixels as u64)
            .map_err(|cause| Error::from(cause).about(&input.input))?;
        let mut goes_on = true;
        for ViewFrame { name, picture, .. } in
            frame.views.into_iter().filter(|_| *video || planes.contains(&PlaneName::Color))
        {
            if !self.tracks.contains_key(&name) {
                let path = self.folders.of(&name);
                let track = if *video {
                    let sink = Video::new(path.with_added_extension("mp4"), self.fps);
                    self.recording.track(
                        &name,
                        input.opening.timeout.into_iter().fold(sink, Video::with_timeout),
                        WhenFull::Wait,
                    )
                } else {
                    self.recording.track(&name, PngSequence::new(path), WhenFull::Wait)
                };
                self.tracks.insert(name.clone(), track?);
            }
            goes_on &= self.tracks[&name].push(frame.number.into(), picture.as_pixels());
        }
        Ok(goes_on)
    }
}

/// All but the colours, which must be read before the next frame. Each file is added to `written`.
fn write_planes(
    frame: &SceneFrame,
    backend: &mut dyn Backend,
    Arguments { planes, plane_format, .. }: &Arguments,
    folders: &Folders<'_>,
    written: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let mut images = Vec::new();
    for (view, &plane) in frame.views.iter().flat_map(|view| planes.iter().map(move |plane| (view, plane))) {
        let (name, image) = match plane {
            PlaneName::Color => continue,
            PlaneName::Depth => ("depth", view.surfaces),
            PlaneName::Id => ("id", view.surfaces),
            PlaneName::Velocity => ("velocity", view.velocity),
            PlaneName::Distance => ("distance", view.distance_field),
        };
        let path =
            folders.of(&view.name).join(format!("{:05}.{name}.{}", frame.number, plane_format.extension()));
        images.push((path, plane, image.map(|image| backend.read_image(image)).transpose()?));
    }
    // Each plane's 16-bit levels and its PNG, side by side. Its floats take less.
    let pixels = frame.views.iter().map(|view| view.picture.size().area() as u64).sum::<u64>();
    memory::ensure(Activity::Saving, 18 * pixels * (images.len() / frame.views.len().max(1)) as u64)?;
    let write = |(path, plane, data): (PathBuf, _, _)| {
        let bytes = match (plane, data) {
            (PlaneName::Depth, Some(ImageData::Surfaces(size, surfaces))) => {
                plane_format.depth(size, &surfaces)
            }
            (PlaneName::Id, Some(ImageData::Surfaces(size, surfaces))) => plane_format.ids(size, &surfaces),
            (_, Some(ImageData::Floats(size, floats))) => plane_format.floats(size, &floats),
            // A window, or a view with no 3D, has no such plane.
            _ => return Ok(None),
        };
        files::write(&path, &bytes.map_err(|error| error.about(&path))?).map(|()| Some(path))
    };
    let results: Vec<Result<_, Error>> = images.into_par_iter().map(write).collect();
    written.extend(results.iter().flatten().flatten().cloned());
    results.into_iter().find_map(Result::err).map_or(Ok(()), Err)
}
