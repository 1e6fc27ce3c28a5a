//! The review page while tests, files and its own server change under it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::time::Duration;

use crate::causes::{CAPTURE, test_in};
use crate::support::browser::Browser;
use crate::support::courtyard::Bug;
use crate::support::project::Project;
use crate::support::review::{BLUE, GREEN, ORANGE, Server, changed_from, check, flat, wait_until_seen};
use crate::support::{Outcome, always, lacks, unless};

const HAS_LINK: &str = "document.querySelector('#cause a').checkVisibility()";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials =
        always![a_request_that_declares_a_huge_body_is_refused, only_a_real_build_folder_is_left_unsearched,];
    #[cfg(unix)]
    trials.extend(always![snapshots_are_found_through_links]);
    trials.extend(unless![lacks("chromium");
        a_picture_that_has_been_looked_at_is_accepted_at_once,
        the_link_comes_when_the_capture_does,
        an_inspector_s_tab_keeps_to_one_run,
    ]);
    trials
        .extend(unless![lacks("chromium") || !cfg!(unix); a_suspended_server_is_named_and_loses_no_decision]);
    trials
}

fn fail_in(project: &Project, bug: Option<Bug>) {
    test_in(project, bug).exits(101, &[]);
}

/// With a test's snapshot that has changed, and the path of its capture.
fn failed_test() -> (Project, PathBuf) {
    let project = Project::new();
    fail_in(&project, None);
    project.run("review --accept").exits(0, &[]);
    fail_in(&project, Some(Bug::BlendFactor));
    let capture = project.path(CAPTURE);
    (project, capture)
}

fn green_to_orange() -> Project {
    changed_from(&flat(&[("a", GREEN)]), &flat(&[("a", ORANGE)]))
}

fn a_request_that_declares_a_huge_body_is_refused() -> Outcome {
    let project = green_to_orange();
    let server = Server::start(&project)?;
    let (own, _) = server.address();
    for (length, status) in [("1000000000000000", "403"), ("18446744073709551615", "403"), ("1e99", "400")] {
        let mut stream = TcpStream::connect(own)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        write!(stream, "POST /accept/0 HTTP/1.1\r\nHost: {own}\r\nContent-Length: {length}\r\n\r\n")?;
        let reply = BufReader::new(&stream).lines().next().ok_or("there is no reply")??;
        assert_eq!(reply.split(' ').nth(1), Some(status), "{length}");
        assert_eq!(server.ask("GET", "pending")?.0, "200");
    }
    assert_eq!(server.ask("POST", "accept/0")?.0, "200");
    Ok(())
}

fn only_a_real_build_folder_is_left_unsearched() -> Outcome {
    let project = Project::new();
    project.write("src/target/scene.toml", flat(&[("a", GREEN)]));
    project.write("build/CACHEDIR.TAG", "");
    project.write("build/copy/snapshots/cost.snap.new", "---\n---\n1\n");
    project.run_headless("check .").exits(1, &["1 snapshot to review"]);
    assert_eq!(project.run("review --accept --json").exits(0, &["scene@a@1"]).json()["reviewed"], 1);
    project.run("review").exits(0, &["no snapshot is pending", "build · it is a build's folder"]);
    project.run("review build --accept").exits(0, &["accepted", "cost"]);
    Ok(())
}

#[cfg(unix)]
fn snapshots_are_found_through_links() -> Outcome {
    use std::os::unix::fs::symlink;

    let project = Project::new();
    let store = Project::new();
    project.write("scenes/scene.toml", flat(&[("a", GREEN)]));
    project.write("neighbour/snapshots/cost.snap.new", "---\n---\n1\n");
    symlink(store.path(""), project.path("scenes/snapshots"))?;
    symlink(".", project.path("scenes/loop"))?;
    symlink("..", project.path("scenes/up"))?;
    project.run_headless("check scenes").exits(1, &["1 snapshot to review"]);
    assert_eq!(project.run("review scenes --accept --json").exits(0, &[]).json()["reviewed"], 1);
    assert_eq!(store.names(""), ["scene@a@1.snap", "scene@a@1.snap.png"]);

    project.write("scenes/scene.toml", flat(&[("a", BLUE)]));
    project.run_headless("check scenes").exits(1, &[]);
    let server = Server::of(&mut project.command("review scenes"))?;
    assert!(server.ask("GET", "judged/0")?.1.contains("\"outside_range\":64"), "its scene is found");

    std::fs::remove_file(project.path("scenes/scene.toml"))?;
    project.run_headless("check scenes").exits(1, &["the scene file is gone"]);
    Ok(())
}

fn a_picture_that_has_been_looked_at_is_accepted_at_once() -> Outcome {
    let project = green_to_orange();
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    check(&project, &flat(&[("a", BLUE)]));
    page.wait_for_text("#warning", "changed on disk");
    wait_until_seen(&mut page, "scene@a@1");
    page.eval("setTimeout(() => (window.hasLooked = true), 2500)");
    page.wait_until("window.hasLooked");
    page.type_keys("a");
    page.wait_for_text("#title", "Nothing is left");
    assert_eq!(project.png("snapshots/scene@a@1.snap.png").get_pixel(0, 0).0, [0, 0, 255, 255]);
    Ok(())
}

fn a_suspended_server_is_named_and_loses_no_decision() -> Outcome {
    let project = green_to_orange();
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    let signal =
        |name: &str| project.run_script(&format!("kill -{name} {}", server.process.0.id())).exits(0, &[]);
    signal("STOP");
    page.type_keys("a");
    page.wait_for_text("main", "The server is not answering");
    page.screenshot("review-suspended.png")?;
    signal("CONT");
    page.wait_for_text("#title", "Nothing is left");
    page.wait_until("silence.innerText == '' && !undo.disabled");
    assert_eq!(project.png("snapshots/scene@a@1.snap.png").get_pixel(0, 0).0, [255, 188, 0, 255]);
    Ok(())
}

fn the_link_comes_when_the_capture_does() -> Outcome {
    let (project, capture) = failed_test();
    let aside = project.path("aside");
    std::fs::rename(&capture, &aside)?;
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    assert_eq!(page.eval(HAS_LINK), false);
    std::fs::rename(&aside, &capture)?;
    page.wait_until(HAS_LINK);
    page.reload();
    page.wait_until(HAS_LINK);
    page.eval("location = document.querySelector('#cause a').href");
    page.wait_for_text("#title", "glass");
    Ok(())
}

fn an_inspector_s_tab_keeps_to_one_run() -> Outcome {
    let (project, _) = failed_test();
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.wait_until(HAS_LINK);
    let first = page.eval("document.querySelector('#cause a').href");
    let first = first.as_str().ok_or("the link has an address")?;
    let mut tab = Browser::open(first)?;
    tab.wait_until("document.querySelector('#stage canvas') != null");
    let route = first
        .strip_prefix(&server.url)
        .and_then(|rest| rest.split('#').next())
        .ok_or("it is the server's")?;
    let values = || server.ask("GET", &format!("{route}values/7/178/122"));
    let of_the_first_run = values()?;

    fail_in(&project, Some(Bug::AlbedoIsNotSrgb));
    tab.wait_until("replaced.checkVisibility()");
    tab.screenshot("inspect-replaced.png")?;
    assert_eq!(values()?, of_the_first_run);

    page.wait_for_text("#cause", "lighting");
    page.wait_until(&format!("{HAS_LINK} && !document.querySelector('#cause a').href.includes({route:?})"));
    page.eval("location = document.querySelector('#cause a').href");
    page.wait_for_text("#title", "lighting");
    assert_eq!(page.eval("replaced.checkVisibility()"), false);
    let (status, message) = values()?;
    assert!(status == "409" && message.contains("has run again"), "{status} {message}");
    Ok(())
}
