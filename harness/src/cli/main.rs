//! The `viewproof` command.

mod adapters;
mod check;
mod check_generated;
mod check_totals;
mod console;
mod earlier_run;
mod inspect;
mod junit;
mod new;
mod planes;
mod render;
mod render_capture;
mod review;
mod serve;
mod sim;
mod sim_backend;
mod sim_report;
mod thorough;
mod verify;
#[cfg(feature = "windows")]
mod view;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand};
use serde_json::json;
use viewproof::scene::Options;
use viewproof::{Error, Scene, Size};

use self::console::Console;

/// Checks every frame of many views against a CPU reference rasterizer.
#[derive(Parser)]
#[command(name = "viewproof", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on stdout, and all messages on stderr
    #[arg(long, global = true)]
    json: bool,
    /// Where to write pictures and reports
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    /// How many threads the reference and the simulator use [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

const DEFAULT_OUT: &str = "viewproof-out";
const EXIT_STATUS: &str = "Exit status: 0 all held; 1 a check failed; 2 bad input or usage; 3 the machine lacks something, or a write failed.";
const MAX_THREADS: usize = 1024;

#[derive(Subcommand)]
enum Command {
    /// Compare scenes with their snapshots, judge wgpu's frames, and write report.html
    Check(check::Arguments),
    /// Write OUT/<view>/<frame>.png, or OUT/<view>.mp4, for each view of a scene or a model
    Render(render::Arguments),
    /// Show a scene or a model in windows
    #[cfg(feature = "windows")]
    View(view::Arguments),
    /// Look into a capture or a scene, or at what differs between two: passes, pixels, textures, buffers and shaders' values
    Inspect(inspect::Arguments),
    /// Judge a PNG from any renderer
    Verify(verify::Arguments),
    /// Compare, accept and reject pending snapshots in a browser
    Review(review::Arguments),
    /// Simulate the whole product from seeds, with faults, and shrink what fails
    Sim(sim::Arguments),
    /// Run a trace again
    Replay(sim::ReplayArguments),
    /// Serve a voxel world to remote cameras
    Serve(serve::Arguments),
    /// Write a starter scene
    New(new::Arguments),
    /// List the wgpu adapters, with the profile that each is judged by
    Adapters(adapters::Arguments),
    /// Print the JSON Schema of scene files, for an editor
    Schema,
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args, Clone)]
struct InputArguments {
    /// A scene (.toml, .json) or a model (.gltf, .glb, .vrm, .vox). `render` and `inspect` also take a capture (.vpcap)
    input: PathBuf,
    /// The starting size of each view
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<Size>,
    /// For a model: the name or index of an animation to play
    #[arg(long, value_name = "NAME")]
    animation: Option<String>,
    #[command(flatten)]
    opening: OpeningArguments,
}

#[derive(Args, Clone)]
struct OpeningArguments {
    /// Accept what this word names, as the scene's `allow` does. It may be given more than once
    #[arg(long, value_name = "NAME")]
    allow: Vec<String>,
    /// Take the world from `viewproof serve` at this address
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    server: Option<String>,
    /// How long a view's world, or the video encoder, may make no progress [default: 15]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
}

impl OpeningArguments {
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.server = self.server.clone();
        options.timeout = self.timeout;
        options.allow = self.allow.clone();
        options
    }
}

impl InputArguments {
    fn options(&self, frames: Option<u32>) -> Options {
        let mut options = self.opening.options();
        options.frames = frames;
        options.size = self.size;
        options.animation = self.animation.clone();
        options
    }

    /// A capture has its own size and its own work.
    fn has_options(&self) -> bool {
        self.size.is_some()
            || self.animation.is_some()
            || self.opening.server.is_some()
            || !self.opening.allow.is_empty()
    }

    fn open(&self, options: &Options, console: &Console) -> Result<Scene, Error> {
        if viewproof::captures::is_capture(&self.input) {
            return Err(Error::in_input(
                &self.input,
                "it is a capture, which only `check`, `render` and `inspect` take",
            ));
        }
        let scene = Scene::open_with(&self.input, options)?;
        console.warn_of(&self.input, scene.warnings());
        Ok(scene)
    }
}

fn parse_size(text: &str) -> Result<Size, String> {
    let sides = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some((width.trim().parse().ok()?, height.trim().parse().ok()?)));
    let (width, height) = sides
        .filter(|&(width, height)| width > 0 && height > 0)
        .ok_or("write it as 640x360, with both sides above 0")?;
    Size::new(width, height).map_err(|error| error.to_string())
}

/// Parses a percentage into a fraction from 0 to 1.
fn parse_percent(text: &str) -> Result<f64, String> {
    let percent = text
        .trim_end_matches('%')
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent));
    match percent.ok_or("it must be a percentage from 0 to 100")? {
        small if small > 0.0 && small <= 1.0 && !text.ends_with('%') => {
            Err(format!("write {}% or {small}%, whichever is meant", (1000.0 * small as f32).round() / 10.0))
        }
        percent => Ok(percent / 100.0),
    }
}

fn parse_address(text: &str) -> Result<String, &'static str> {
    let has_port = text
        .rsplit_once(':')
        .is_some_and(|(host, port)| !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok());
    has_port.then(|| text.into()).ok_or("write it as HOST:PORT, such as 127.0.0.1:7000")
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be from 0.001 to 1000000 seconds")
}

/// How a command that ran to its end went.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Held = 0,
    Failed = 1,
    BadInput = 2,
    MachineLacks = 3,
    Interrupted = 130,
}

impl From<&Error> for Status {
    fn from(error: &Error) -> Self {
        if matches!(error, Error::Input(_)) { Self::BadInput } else { Self::MachineLacks }
    }
}

fn run(cli: Cli, console: &Console) -> Result<Status, Error> {
    viewproof::chosen_backends()?;
    if let Some(threads) = cli.threads.map(NonZeroUsize::get) {
        if threads > MAX_THREADS {
            return Err(Error::Input(format!("--threads must be at most {MAX_THREADS}, not {threads}")));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        pool.map_err(|cause| Error::Machine(format!("could not start {threads} threads: {cause}")))?;
    }
    match cli.command {
        Command::Check(arguments) => check::run(&arguments, &cli.out, console),
        Command::Render(arguments) => render::run(&arguments, &cli.out, console),
        #[cfg(feature = "windows")]
        Command::View(arguments) => view::run(arguments),
        Command::Inspect(arguments) => inspect::run(&arguments, &cli.out, console),
        Command::Verify(arguments) => verify::run(&arguments, &cli.out, console),
        Command::Review(arguments) => review::run(&arguments, console),
        Command::Sim(arguments) => sim::run(&arguments, &cli.out, console),
        Command::Replay(arguments) => sim::replay(&arguments, &cli.out, console),
        Command::Serve(arguments) => serve::run(&arguments, console),
        Command::New(arguments) => new::run(&arguments, console),
        Command::Adapters(arguments) => adapters::run(&arguments, console),
        Command::Schema => {
            console.print(viewproof::scene::json_schema().as_bytes());
            Ok(Status::Held)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "viewproof", &mut script);
            console.print(&script);
            Ok(Status::Held)
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new(cli.json);
    let status = run(cli, &console).unwrap_or_else(|error| {
        console.note(format_args!("error: {error}"));
        console.json(&json!({ "passed": false, "error": error.to_string() }));
        Status::from(&error)
    });
    let unwritten = console.failure().inspect(|error| console.note(format_args!("error: {error}")));
    ExitCode::from(status.max(unwritten.map_or(Status::Held, Status::from)) as u8)
}
