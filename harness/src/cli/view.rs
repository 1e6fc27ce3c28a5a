//! `viewproof view`

use clap::builder::BoolishValueParser;
use viewproof::viewer::{Drawer, Viewer};
use viewproof::{Error, VideoMode};

use crate::{InputArguments, Status};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// What draws at first
    #[arg(long, default_value = "reference")]
    backend: Drawer,
    /// Also show this view, in a window of its own
    #[arg(long, value_name = "VIEW")]
    open: Vec<String>,
    /// Start with time stopped at the first frame
    #[arg(long)]
    paused: bool,
    /// Start with no panel, crosshair or outline
    #[arg(long)]
    bare: bool,
    /// `windowed`, or W:H:RATE for the monitor's nearest mode. It is saved
    #[arg(long, value_name = "MODE")]
    mode: Option<VideoMode>,
    /// A monitor's name, or `primary`. It is saved
    #[arg(long, value_name = "NAME")]
    monitor: Option<String>,
    /// It is saved
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    vsync: Option<bool>,
    /// Draw the main view this many times smaller, and enlarge it. It is saved
    #[arg(long, value_name = "N")]
    pixel_scale: Option<u32>,
}

pub fn run(arguments: Arguments) -> Result<Status, Error> {
    let Arguments { input, backend, open, paused, bare, mode, monitor, vsync, pixel_scale } = arguments;
    let mut viewer = Viewer::default();
    viewer.options = input.options(None);
    viewer.input = input.input;
    viewer.drawer = backend;
    viewer.open = open;
    viewer.paused = paused;
    viewer.bare = bare;
    viewer.mode = mode;
    viewer.monitor = monitor;
    viewer.vsync = vsync;
    viewer.pixel_scale = pixel_scale;
    viewer.run().map(|()| Status::Held)
}
