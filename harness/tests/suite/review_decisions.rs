//! Review approves and loses nothing by accident.

use crate::support::project::Project;
use crate::support::review::{BLUE, GREEN, ORANGE, Server, changed_from, check, flat, wait_until_seen};
use crate::support::{Outcome, always, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        the_server_answers_only_its_own_page,
        a_decision_is_refused_once_its_files_have_changed,
        undo_puts_back_every_byte_but_never_over_a_later_decision,
    ];
    trials.extend(unless![lacks("chromium");
        the_page_follows_the_disk_and_takes_no_decision_on_what_it_swapped_in,
        one_gesture_is_one_decision,
        deciding_many_asks_first_and_can_be_undone,
        a_failure_says_what_was_not_saved,
        an_lfs_pointer_cannot_be_accepted_over,
    ]);
    trials
}

fn approved_color(project: &Project, view: &str) -> [u8; 4] {
    project.png(&format!("snapshots/scene@{view}@1.snap.png")).get_pixel(0, 0).0
}

fn bytes(project: &Project) -> Vec<(String, Vec<u8>)> {
    project.files("snapshots").into_iter().map(|(name, (bytes, _))| (name, bytes)).collect()
}

fn green_to_orange(views: &[&str]) -> Project {
    let [approved, pending] =
        [GREEN, ORANGE].map(|color| flat(&Vec::from_iter(views.iter().map(|view| (*view, color)))));
    changed_from(&approved, &pending)
}

fn the_server_answers_only_its_own_page() -> Outcome {
    let project = green_to_orange(&["a"]);
    let (server, before) = (Server::start(&project)?, project.files("snapshots"));
    let (own, token) = server.address();
    assert!(own.starts_with("127.0.0.1:"));
    let accept = format!("POST /{token}accept/0");
    for (request, host, origin, status) in [
        ("POST /accept/0", own, Some(own), "403"),
        (&accept, own, None, "403"),
        (&accept, own, Some("other.example"), "403"),
        (&accept, "other.example", Some("other.example"), "403"),
        (&format!("GET /{token}accept/0"), own, None, "404"),
        (&format!("GET /{token}old/../../scene.toml"), own, None, "404"),
        (&format!("GET /{token}judged/0"), own, None, "200"),
    ] {
        assert_eq!(server.send(request, host, origin)?.0, status, "{request}");
    }
    assert!(project.files("snapshots") == before);
    assert_eq!([server.ask("POST", "accept/0")?.0, server.ask("POST", "accept/0")?.0], ["200", "409"]);
    Ok(())
}

fn a_decision_is_refused_once_its_files_have_changed() -> Outcome {
    for later in [("a", BLUE), ("renamed", ORANGE)] {
        let project = green_to_orange(&["a"]);
        let server = Server::start(&project)?;
        check(&project, &flat(&[later]));
        let before = project.files("snapshots");
        for route in ["accept/0", "reject/0"] {
            let (status, message) = server.ask("POST", route)?;
            assert!(status == "409" && message.starts_with("scene@a@1 was not"), "{status} {message}");
        }
        assert_eq!(server.ask("GET", "new/0")?.0, "409");
        assert!(project.files("snapshots") == before);
        assert!(server.ask("GET", "pending")?.1.contains("\"index\":1"));
    }
    Ok(())
}

fn undo_puts_back_every_byte_but_never_over_a_later_decision() -> Outcome {
    let project =
        changed_from(&flat(&[("a", GREEN), ("gone", GREEN)]), &flat(&[("a", ORANGE), ("new", BLUE)]));
    let (server, before) = (Server::start(&project)?, bytes(&project));
    for route in ["accept/0,1,2", "reject/0,1,2"] {
        assert_eq!(server.ask("POST", route)?.0, "200");
        assert_eq!(project.names("snapshots").len(), 4);
        assert_eq!(server.ask("POST", "undo")?.0, "200");
        assert!(bytes(&project) == before, "{route}");
    }
    server.ask("POST", "accept/0")?;
    check(&project, &flat(&[("a", BLUE)]));
    assert_eq!(server.ask("POST", "undo")?.0, "200");
    assert_eq!(approved_color(&project, "a"), [0, 255, 0, 255]);
    assert_eq!(project.png("snapshots/scene@a@1.snap.new.png").get_pixel(0, 0).0, [0, 0, 255, 255]);

    check(&project, &flat(&[("a", ORANGE)]));
    assert_eq!(server.ask("POST", "accept/0")?.0, "200");
    check(&project, &flat(&[("a", BLUE)]));
    project.run("review --accept").exits(0, &[]);
    let later = bytes(&project);
    assert_eq!(server.ask("POST", "undo")?.0, "409");
    assert!(bytes(&project) == later);
    Ok(())
}

fn the_page_follows_the_disk_and_takes_no_decision_on_what_it_swapped_in() -> Outcome {
    let project = green_to_orange(&["a"]);
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    // The press comes as soon as the new picture can be decided, however slow this test is.
    page.eval(
        "new MutationObserver((_, observer) => {
            if (!warning.innerText.includes('changed on disk') || accept.disabled) return;
            observer.disconnect();
            accept.click();
        }).observe(accept, { attributes: true })",
    );
    check(&project, &flat(&[("a", BLUE)]));
    page.wait_for_text("#message", "scene@a@1 was not accepted");
    assert_eq!(approved_color(&project, "a"), [0, 255, 0, 255]);
    page.type_keys("a");
    page.wait_for_text("#title", "Nothing is left");
    assert_eq!(approved_color(&project, "a"), [0, 0, 255, 255]);

    check(&project, &flat(&[("b", BLUE)]));
    page.wait_for_text("#count", "2 pending");
    wait_until_seen(&mut page, "scene@a@1");
    assert!(page.text("#warning").contains("Accepting deletes") && page.text("#accept").contains("delete"));
    page.screenshot("review-removed.png")
}

fn one_gesture_is_one_decision() -> Outcome {
    let project = green_to_orange(&["a", "b", "c", "d"]);
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.click("#accept", 1);
    wait_until_seen(&mut page, "scene@b@1");
    page.click("#accept", 2);
    page.key_down('a', false);
    wait_until_seen(&mut page, "scene@c@1");
    page.eval("accept.focus()");
    ['a', 'r', '\r'].into_iter().for_each(|key| page.key_down(key, true));
    // The second comes before the next picture can have been seen.
    page.eval("reject.click(); reject.click()");
    wait_until_seen(&mut page, "scene@d@1");
    assert_eq!(["a", "b", "c", "d"].map(|view| approved_color(&project, view)[0]), [255, 255, 0, 0]);
    assert_eq!(page.text("#count"), "1 pending");
    Ok(())
}

fn deciding_many_asks_first_and_can_be_undone() -> Outcome {
    let project =
        changed_from(&flat(&[("a", GREEN), ("gone", GREEN)]), &flat(&[("a", ORANGE), ("new", BLUE)]));
    let (mut server, before) = (Server::start(&project)?, bytes(&project));
    let mut page = server.open()?;
    page.type_keys("A");
    for words in ["Accept 3 snapshots?", "deletes 1 approved picture", "not looked at 2"] {
        page.wait_for_text("#question", words);
    }
    page.screenshot("review-question.png")?;
    page.type_keys("Aa\x1b");
    page.wait_until("!question.open");
    assert!(bytes(&project) == before);
    page.type_keys("Ay");
    page.wait_for_text("#title", "Nothing is left");
    page.wait_until("!undo.disabled");
    page.type_keys("u");
    wait_until_seen(&mut page, "scene@a@1");
    assert!(bytes(&project) == before);

    page.type_keys("/new\rRy");
    page.wait_for_text("#count", "2 pending");
    page.click("#done", 1);
    page.wait_for_text("main", "The review is over, with 2 still pending");
    assert!(server.process.0.wait()?.success());
    Ok(())
}

fn a_failure_says_what_was_not_saved() -> Outcome {
    let project = green_to_orange(&["a"]);
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.eval("setTimeout(() => null.missing)");
    page.wait_for_text("#message", "The page has a bug");

    // As when another run of the command has taken the port: the token is no longer the server's.
    page.eval("history.replaceState(null, '', '/stale/')");
    page.click("#done", 1);
    page.wait_for_text("#message", "Only its own page");
    assert!(!page.text("main").contains("is over"));
    drop(server);
    page.type_keys("a");
    page.wait_for_text("#message", "scene@a@1 was not accepted. The server cannot be reached");
    Ok(())
}

fn an_lfs_pointer_cannot_be_accepted_over() -> Outcome {
    let project = green_to_orange(&["a"]);
    project.write("snapshots/scene@a@1.snap.png", "version https://git-lfs.github.com/spec/v1\n");
    let (server, before) = (Server::start(&project)?, bytes(&project));
    let mut page = server.open()?;
    assert!(page.text("#warning").contains("git lfs pull") && page.eval("accept.disabled") == true);
    project.run("review --accept").exits(2, &["scene@a@1 was not accepted", "git lfs pull"]);
    assert!(bytes(&project) == before);
    let checked = project.run_headless("check .").exits(1, &["scene@a@1.snap.png: it is a Git LFS pointer"]);
    assert!(!checked.stdout.contains("review") && project.names("snapshots").len() == 2);
    Ok(())
}
