//! A project with snapshots to review, and `viewproof review` on it.

use std::error::Error;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::browser::Browser;
use super::project::{Project, Running};
use super::scenes::view;

pub const ORANGE: &str = "1, 0.5, 0";
pub const GREEN: &str = "0, 1, 0";
pub const BLUE: &str = "0, 0, 1";

/// Views of one colour each.
pub fn flat(views: &[(&str, &str)]) -> String {
    views.iter().map(|(name, color)| view(name, 0, &format!("background = [{color}]"))).collect()
}

/// Writes the scene, and leaves what differs for review.
pub fn check(project: &Project, scene: &str) {
    project.write("scene.toml", scene);
    project.run_headless("check .").exits(1, &["to review"]);
}

pub fn changed_from(approved: &str, pending: &str) -> Project {
    let project = Project::new();
    check(&project, approved);
    project.run("review --accept").exits(0, &[]);
    check(&project, pending);
    project
}

pub struct Server {
    pub process: Running,
    pub url: String,
}

impl Server {
    pub fn start(project: &Project) -> Result<Self, Box<dyn Error>> {
        Self::of(&mut project.command("review"))
    }

    /// Of any command whose first line ends with its address.
    pub fn of(command: &mut Command) -> Result<Self, Box<dyn Error>> {
        let (process, line) = Running::until_it_prints(command.stderr(Stdio::null()))?;
        Ok(Self { process, url: line.rsplit(' ').next().unwrap_or_default().into() })
    }

    /// Its host and port, and its token with a slash.
    pub fn address(&self) -> (&str, &str) {
        self.url.trim_start_matches("http://").split_once('/').expect("the address has a token")
    }

    /// Returns the status and the body.
    pub fn send(&self, request: &str, host: &str, origin: Option<&str>) -> std::io::Result<(String, String)> {
        let origin = origin.map(|origin| format!("Origin: http://{origin}\r\n")).unwrap_or_default();
        let (mut stream, mut reply) = (TcpStream::connect(self.address().0)?, Vec::new());
        write!(stream, "{request} HTTP/1.0\r\nHost: {host}\r\n{origin}Content-Length: 0\r\n\r\n")?;
        stream.read_to_end(&mut reply)?;
        let reply = String::from_utf8_lossy(&reply);
        Ok((reply[9..12].into(), reply.split_once("\r\n\r\n").unwrap_or_default().1.into()))
    }

    /// As the page would.
    pub fn ask(&self, method: &str, route: &str) -> std::io::Result<(String, String)> {
        let (own, token) = self.address();
        self.send(&format!("{method} /{token}{route}"), own, Some(own))
    }

    /// With its first picture up.
    pub fn open(&self) -> std::io::Result<Browser> {
        let mut page = Browser::open(&self.url)?;
        wait_until_seen(&mut page, "");
        Ok(page)
    }
}

#[track_caller]
pub fn wait_until_seen(page: &mut Browser, title: &str) {
    page.wait_until(&format!(
        "title.innerText.includes({title:?}) && stage.children.length > 0 && !reject.disabled && !reject.hidden"
    ));
}
