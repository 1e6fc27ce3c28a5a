//! The review page and the report, in a real browser.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use crate::support::browser::Browser;
use crate::support::project::{Project, Running};
use crate::support::scenes::{square, view};
use crate::support::{Outcome, always, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![the_server_answers_only_its_own_page];
    trials.extend(
        unless![lacks("chromium"); snapshots_are_compared_and_decided_by_keyboard, the_report_stands_alone],
    );
    trials
}

/// The starter scene with its four snapshots changed, and a new view.
fn changed_project() -> Result<Project, Box<dyn std::error::Error>> {
    let project = Project::new();
    project.run("new .").exits(0, &[]);
    project.run_headless("check .").exits(1, &[]);
    project.run("review --accept").exits(0, &[]);
    let text =
        std::fs::read_to_string(project.path("scene.toml"))?.replace("[1, 0.4, 0.05]", "[0.2, 0.8, 0.1]");
    project.write("scene.toml", text + &view("<b>new", 1, "") + &square("wall", 1, "color = [1, 0.5, 0]"));
    project.run("check .").exits(1, &[]);
    Ok(project)
}

struct Server {
    process: Running,
    url: String,
}

impl Server {
    fn start(project: &Project) -> Result<Self, Box<dyn std::error::Error>> {
        let (process, line) = Running::until_it_prints(project.command("review").stderr(Stdio::null()))?;
        Ok(Self { process, url: line.rsplit(' ').next().unwrap_or_default().into() })
    }
}

fn the_server_answers_only_its_own_page() -> Outcome {
    let project = changed_project()?;
    let (server, before) = (Server::start(&project)?, project.files("snapshots"));
    let (own, token) =
        server.url.trim_start_matches("http://").split_once('/').ok_or("the address has a token")?;
    assert!(own.starts_with("127.0.0.1:"));
    let status = |request: String, host: &str, origin: Option<&str>| -> std::io::Result<String> {
        let origin = origin.map(|origin| format!("Origin: http://{origin}\r\n")).unwrap_or_default();
        let (mut stream, mut reply) = (TcpStream::connect(own)?, [0; 12]);
        write!(
            stream,
            "{request} HTTP/1.1\r\nHost: {host}\r\n{origin}Content-Length: 0\r\nConnection: close\r\n\r\n"
        )?;
        stream.read_exact(&mut reply)?;
        Ok(String::from_utf8_lossy(&reply[9..]).into())
    };
    let accept = || format!("POST /{token}accept/0");
    assert_eq!(status("POST /accept/0".into(), own, Some(own))?, "403");
    assert_eq!(status(accept(), own, None)?, "403");
    assert_eq!(status(accept(), own, Some("other.example"))?, "403");
    assert_eq!(status(accept(), "other.example", Some("other.example"))?, "403");
    assert_eq!(status(format!("GET /{token}accept/0"), own, None)?, "404");
    assert_eq!(status(format!("GET /{token}old/../../scene.toml"), own, None)?, "404");
    assert!(project.files("snapshots") == before);
    assert_eq!([status(accept(), own, Some(own))?, status(accept(), own, Some(own))?], ["200", "409"]);
    Ok(())
}

fn snapshots_are_compared_and_decided_by_keyboard() -> Outcome {
    let project = changed_project()?;
    let (mut server, before) = (Server::start(&project)?, project.files("snapshots"));
    let mut page = Browser::open(&server.url)?;
    page.wait_for_text("#count", "6 pending");
    page.wait_for_text("#title", "scene@<b>new@1");

    page.type_keys("/main\r");
    page.wait_for_text("#summary", "outside the allowed range");
    assert_eq!(page.eval("document.querySelectorAll('li').length"), 2);
    page.point_at("#new canvas", [0.5, 0.4]);
    page.wait_for_text("#values", "  to  ");
    let values = page.eval("document.querySelector('#values').innerText");
    let numbers = values.as_str().unwrap_or_default().split(|letter: char| !letter.is_ascii_digit());
    let numbers: Vec<u32> = numbers.filter_map(|digits| digits.parse().ok()).collect();
    for (first, file) in [(2, "scene@main@1.snap.png"), (5, "scene@main@1.snap.new.png")] {
        let stored = project.png(&format!("snapshots/{file}")).get_pixel(numbers[0], numbers[1]).0;
        assert_eq!(numbers[first..first + 3], stored.map(u32::from)[..3]);
    }
    assert!((5..8).all(|new| (numbers[new + 3]..=numbers[new + 6]).contains(&numbers[new])), "{values}");
    page.screenshot("review-beside.png")?;

    page.type_keys("2");
    page.wait_for_text("#overlay", "Old on the left");
    page.screenshot("review-swipe.png")?;
    page.type_keys("3++");
    page.wait_for_text("#zoom", "800%");
    ["New", "Old", "New"].into_iter().for_each(|side| page.wait_for_text("#overlay figcaption", side));

    for (key, left) in [("a", "5 pending"), ("r", "4 pending")] {
        page.wait_for_text("#summary", "pixels changed");
        page.type_keys(key);
        page.wait_for_text("#count", left);
    }
    page.eval("filter.value = 'chase'; filter.oninput()");
    page.type_keys("A");
    page.wait_for_text("#count", "2 pending");
    page.eval("filter.value = ''; filter.oninput()");
    page.type_keys("R");
    page.wait_for_text("#title", "Nothing is left");
    page.eval("done.click()");
    assert!(server.process.0.wait()?.success());

    let after = project.files("snapshots");
    assert_eq!(after.len(), 8, "{:?}", after.keys());
    for (name, taken) in [("main@1", ".new"), ("main@2", ""), ("chase@1", ".new"), ("chase@2", ".new")] {
        assert!(
            after[&format!("scene@{name}.snap.png")] == before[&format!("scene@{name}.snap{taken}.png")],
            "{name}"
        );
    }
    Ok(())
}

fn the_report_stands_alone() -> Outcome {
    let (project, elsewhere) = (changed_project()?, tempfile::tempdir()?);
    let moved = elsewhere.path().join("report.html");
    std::fs::copy(project.path("viewproof-out/report.html"), &moved)?;
    drop(project);
    let mut page = Browser::open(&format!("file://{}", moved.display()))?;
    page.wait_for_text("body", "pixels differ from the approved snapshot");
    page.wait_for_text("body", "<b>new");
    page.eval("for (const image of document.images) image.loading = 'eager'");
    page.wait_until(
        "document.images.length >= 12 && [...document.images].every(image => image.naturalWidth > 0)",
    );
    page.screenshot("report.png")
}
