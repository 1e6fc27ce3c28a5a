//! `assert_picture_snapshot!`, as a user's test meets it.
//!
//! insta reads its settings from the environment, and a failure prints. So each assertion runs in a process of its own:
//! this program again, with `USERS_TEST` set.

use std::process::Command;

use viewproof::output::Picture;
use viewproof::{Allowance, Size, assert_picture_snapshot};

use crate::support::project::{Project, Ran};
use crate::support::{Outcome, always};

const USERS_TEST: &str = "VIEWPROOF_SUITE_USERS_TEST";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        a_failed_snapshot_says_how_many_pixels_how_far_and_where,
        an_allowance_holds_up_to_its_limits,
        names_with_dots_stay_apart,
        a_name_that_the_first_release_cut_opens_and_can_be_upgraded,
        an_lfs_pointer_is_named_and_leaves_nothing_to_accept,
    ]
}

/// A name, a picture's grey level, how far two of its pixels are from that, and an allowance.
type Assertion<'a> = (&'a str, u8, u8, Option<(u8, usize)>);

/// Returns false unless this process is to be a user's test.
pub fn run_as_users_test() -> bool {
    let Ok(text) = std::env::var(USERS_TEST) else { return false };
    let (name, grey, spot, allowance): Assertion<'_> =
        serde_json::from_str(&text).expect("the suite wrote it");
    let picture = Picture::from_fn(Size::new(8, 8).expect("it is small"), |x, y| {
        [grey + if y == 5 && (2..4).contains(&x) { spot } else { 0 }, grey, grey, 255]
    });
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(std::env::current_dir().expect("there is one").join("snapshots"));
    settings.bind(|| match allowance {
        None => assert_picture_snapshot!(name, picture),
        Some((levels, outliers)) => {
            assert_picture_snapshot!(
                name,
                picture,
                Allowance::NONE.with_levels(levels).with_outliers(outliers)
            )
        }
    });
    true
}

fn assert_in(project: &Project, assertion: Assertion<'_>) -> Ran {
    let mut command = Command::new(std::env::current_exe().expect("the suite has a path"));
    command.env(USERS_TEST, serde_json::json!(assertion).to_string()).current_dir(project.path(""));
    Ran::of(command.env("INSTA_UPDATE", "new").env("INSTA_WORKSPACE_ROOT", project.path("")))
}

fn approved(names: &[(&str, u8)]) -> Project {
    let project = Project::new();
    names.iter().for_each(|&(name, grey)| drop(assert_in(&project, (name, grey, 0, None)).exits(101, &[])));
    project.run("review --accept").exits(0, &[]);
    project
}

fn a_failed_snapshot_says_how_many_pixels_how_far_and_where() -> Outcome {
    let project = approved(&[("wall", 100)]);
    assert_in(&project, ("wall", 100, 0, None)).exits(0, &[]);
    assert_in(&project, ("wall", 100, 1, None)).exits(
        101,
        &["\"wall\": 2 pixels differ from the approved snapshot, by up to 1 level, from (2, 5) to (3, 5)"],
    );
    Ok(())
}

fn an_allowance_holds_up_to_its_limits() -> Outcome {
    let project = approved(&[("wall", 100)]);
    for (allowance, status) in [((3, 2), 0), ((53, 0), 0), ((2, 2), 101), ((3, 1), 101), ((52, 0), 101)] {
        assert_in(&project, ("wall", 103, 50, Some(allowance))).exits(status, &[]);
    }
    assert_in(&project, ("wall", 103, 50, Some((3, 1))))
        .exits(101, &["more than 3 levels, which the test allows for 1 pixel"]);
    Ok(())
}

fn names_with_dots_stay_apart() -> Outcome {
    let names = [("zoom1.5", 10), ("zoom1.25", 20), ("zoom1", 30)];
    let project = approved(&names);
    names.iter().for_each(|&(name, grey)| drop(assert_in(&project, (name, grey, 0, None)).exits(0, &[])));
    assert_eq!(project.names("snapshots").len(), 6);
    Ok(())
}

fn a_name_that_the_first_release_cut_opens_and_can_be_upgraded() -> Outcome {
    let (project, start) = (approved(&[("zoom1", 10)]), "snapshots/suite__assertions__zoom1");
    let header = std::fs::read_to_string(project.path(&format!("{start}.snap")))?;
    project.write(&format!("{start}.snap"), header.replace("extension: png", "extension: 5.png"));
    std::fs::rename(
        project.path(&format!("{start}.snap.png")),
        project.path(&format!("{start}.snap.5.png")),
    )?;
    assert_in(&project, ("zoom1.5", 10, 0, None)).exits(0, &[]);
    project.run("review --upgrade").exits(0, &["1 snapshot needed it"]);
    assert_in(&project, ("zoom1.5", 10, 0, None)).exits(0, &[]);
    assert_eq!(
        project.names("snapshots"),
        ["snap", "snap.png"].map(|end| format!("suite__assertions__zoom1%2E5.{end}"))
    );
    Ok(())
}

fn an_lfs_pointer_is_named_and_leaves_nothing_to_accept() -> Outcome {
    let project = approved(&[("wall", 100)]);
    project
        .write("snapshots/suite__assertions__wall.snap.png", "version https://git-lfs.github.com/spec/v1\n");
    assert_in(&project, ("wall", 100, 0, None)).exits(101, &["git lfs pull"]);
    assert_eq!(project.names("snapshots").len(), 2);
    Ok(())
}
