//! `viewproof view`: a scene in windows.
//!
//! A thread plays the scene, and hands over copies of finished frames. So a slow frame never blocks a window, and a
//! window never holds up a frame.

mod app;
mod controls;
mod device;
mod paint;
mod panel;
mod player;
mod present;
mod settings;
mod sighting;

use std::io::Write;
use std::path::PathBuf;

use viewproof_core::{Size, VideoMode};
use viewproof_scene::{Options, Scene};
use winit::event_loop::EventLoop;

pub use self::device::Drawer;
use self::settings::Settings;
use crate::{Error, Gpu};

/// What to show, and how. Each setting that is given is also saved for the next time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Viewer {
    /// A scene or a model.
    pub input: PathBuf,
    /// How it is opened.
    pub options: Options,
    /// What draws at first.
    pub drawer: Drawer,
    /// The views that start in windows of their own.
    pub open: Vec<String>,
    /// Whether time stands still at the first frame.
    pub paused: bool,
    /// Whether the panel, the crosshair and the outline start hidden.
    pub bare: bool,
    /// A setting.
    pub mode: Option<VideoMode>,
    /// A setting: a monitor's name, or `primary`.
    pub monitor: Option<String>,
    /// A setting.
    pub vsync: Option<bool>,
    /// A setting.
    pub pixel_scale: Option<u32>,
}

impl Viewer {
    /// Shows the scene until the last window closes. Call it once, on the main thread.
    pub fn run(self) -> Result<(), Error> {
        let modified = player::modified(&self.input);
        let scene = Scene::open_with(&self.input, &self.options)?;
        let views: Vec<(&str, Size)> = scene.views().collect();
        if let Some(unknown) = self.open.iter().find(|wanted| !views.iter().any(|(name, _)| name == wanted)) {
            let names: Vec<_> = views.iter().map(|(name, _)| name).collect();
            return Err(Error::in_input(
                &self.input,
                format_args!("there is no view named {unknown:?}, only {names:?}"),
            ));
        }
        for warning in scene.warnings() {
            drop(writeln!(std::io::stderr(), "warning: {}: {warning}", self.input.display()));
        }
        let settings = Settings::load()?;
        // winit panics if a library of the window system is missing.
        let events = std::panic::catch_unwind(|| EventLoop::builder().build().ok()).ok().flatten();
        let events = events.ok_or(Error::Machine(
            "no display could be opened: `viewproof render` draws a scene without one".into(),
        ))?;
        if self.drawer != Drawer::Reference {
            Gpu::open()?;
        }
        let waker = events.create_proxy();
        let mut app = app::App::new(&self, &scene, settings);
        let shared = app.shared.clone();
        // It is never joined, since it may be waiting for a server.
        std::thread::spawn(move || {
            player::play(&self, scene, modified, &shared, &|| waker.send_event(()).is_ok())
        });
        events.run_app(&mut app).map_err(|cause| Error::Machine(format!("the display failed: {cause}")))?;
        app.outcome
    }
}
