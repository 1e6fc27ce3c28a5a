//! `viewproof review`

use std::path::PathBuf;

use serde_json::json;
use viewproof::Error;
use viewproof::review::{Review, Reviewed};
use viewproof::snapshots::{Pending, Snapshot};

use crate::Status;
use crate::console::{Console, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// Scenes, or folders to search
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Accept everything that is pending, with no page
    #[arg(long)]
    accept: bool,
    /// Bring the approved snapshots of earlier releases up to date. No 8-bit picture changes
    #[arg(long, conflicts_with = "accept")]
    upgrade: bool,
    /// The loopback port to serve on [default: any free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Status, Error> {
    if arguments.upgrade {
        let upgraded = Snapshot::upgrade_all_in(&arguments.paths)?;
        for snapshot in &upgraded {
            console.say(format_args!("upgraded {snapshot}"));
        }
        console.say(format_args!("{} needed it", counted(upgraded.len(), "snapshot")));
        console.json(&json!({ "upgraded": upgraded.len() }));
        return Ok(Status::Held);
    }
    let Pending { snapshots, skipped, unsearched } = Pending::find(&arguments.paths)?;
    for skipped in &skipped {
        console.note(skipped);
    }
    let mut reviewed = Reviewed { decided: 0, pending: 0 };
    let mut status = Status::Held;
    if snapshots.is_empty() {
        for folder in &unsearched {
            console.note(folder);
        }
        console.say("no snapshot is pending");
    } else if arguments.accept {
        for snapshot in &snapshots {
            if let Err(error) = snapshot.accept() {
                console.note(format_args!("error: {snapshot} was not accepted: {error}"));
                reviewed.pending += 1;
                status = status.max(Status::from(&error));
                continue;
            }
            reviewed.decided += 1;
            console.say(format_args!("accepted {snapshot}"));
        }
    } else {
        let review = Review::listen(&arguments.paths, arguments.port)?;
        console.say(format_args!("{} to review at {}", counted(snapshots.len(), "snapshot"), review.url()));
        console.note("each decision is saved at once; press Done there, or Ctrl-C here, to stop");
        reviewed = review.serve()?;
    }
    console.json(&json!({ "reviewed": reviewed.decided, "pending": reviewed.pending, "skipped": skipped }));
    Ok(status)
}
