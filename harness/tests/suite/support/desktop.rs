//! An X server with no window manager, and the viewer on it.

use std::path::Path;
use std::process::{Command, Stdio};

use image::RgbaImage;

use super::On;
use super::project::{Project, Running, eventually};

pub struct Desktop {
    display: String,
    pub project: Project,
    pub on: On,
    server: Running,
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // Asked to end, the X server removes its socket.
        let Running(server) = &mut self.server;
        if Command::new("kill").arg(server.id().to_string()).status().is_ok_and(|status| status.success()) {
            drop(server.wait());
        }
    }
}

impl Desktop {
    pub fn new(on: On, project: Project) -> Result<Self, Box<dyn std::error::Error>> {
        let arguments = "-displayfd 1 -noreset -nolisten tcp -screen 0 1280x800x24".split(' ');
        let (server, number) =
            Running::until_it_prints(Command::new("Xvfb").args(arguments).stderr(Stdio::null()))?;
        Ok(Self { display: format!(":{number}"), project, on, server })
    }

    /// The reference runs with no driver, so its windows have no wgpu surface either.
    pub fn command(&self, words: &str) -> Command {
        let words = format!("{words} --backend {}", self.on.name());
        let mut command =
            if self.on == On::Gpu { self.project.command(&words) } else { self.project.headless(&words) };
        command
            .env("DISPLAY", &self.display)
            .env_remove("WAYLAND_DISPLAY")
            .env("WINIT_X11_SCALE_FACTOR", "1");
        command.env("XDG_CONFIG_HOME", self.project.path("config"));
        command
    }

    pub fn view(&self, flags: &str) -> std::io::Result<Running> {
        let log = std::fs::File::create(self.project.path("log"))?;
        self.command(&format!("view scene.toml {flags}")).stderr(log).spawn().map(Running)
    }

    pub fn logs(&self, phrase: &str, times: usize) {
        eventually(phrase, || {
            std::fs::read_to_string(self.project.path("log"))
                .ok()
                .filter(|log| log.matches(phrase).count() == times)
        });
    }

    /// Runs xdotool, and returns what it printed.
    pub fn act(&self, words: &str) -> String {
        let output = Command::new("xdotool").env("DISPLAY", &self.display).args(words.split(' ')).output();
        String::from_utf8_lossy(&output.expect("xdotool starts").stdout).trim().into()
    }

    pub fn find(&self, view: &str) -> Option<String> {
        Some(self.act(&format!("search --onlyvisible --name ^Viewproof:.{view}$")))
            .filter(|id| !id.is_empty())
    }

    pub fn window(&self, view: &str) -> String {
        eventually(view, || self.find(view))
    }

    pub fn click(&self, [x, y]: [u32; 2]) {
        self.act(&format!("mousemove {x} {y} sleep 0.3 click 1 sleep 0.3"));
    }

    /// Waits until the window shows what is wanted. Its last screenshot is kept in `target/tmp`.
    pub fn shows(&self, window: &str, name: &str, is_wanted: impl Fn(&RgbaImage) -> bool) -> RgbaImage {
        let arguments = format!(
            "-v quiet -f x11grab -draw_mouse 0 -window_id {window} -i {} -frames:v 1 -c:v png -f image2pipe -",
            self.display
        );
        let path =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("window-{name}-{}.png", self.on.name()));
        eventually(name, || {
            let png = Command::new("ffmpeg").args(arguments.split(' ')).output().ok()?.stdout;
            viewproof::files::write(&path, &png).ok()?;
            Some(image::load_from_memory(&png).ok()?.into_rgba8()).filter(&is_wanted)
        })
    }
}
