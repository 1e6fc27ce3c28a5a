//! `viewproof review`

use std::path::PathBuf;

use serde_json::json;
use viewproof::Error;
use viewproof::review::{Review, Reviewed, Store};
use viewproof::snapshots::{Offered, Pending, Snapshot};

use crate::Status;
use crate::console::{Console, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// Scenes, or folders to search. With --from, the root of the workspace
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Review the snapshots that failed in this viewproof-out, such as a CI job's
    #[arg(long, value_name = "DIR", conflicts_with = "upgrade")]
    from: Option<PathBuf>,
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

/// Returns what is pending and where, and the failures of `--from` that may not be accepted.
fn find(arguments: &Arguments) -> Result<(Pending, Store, Vec<Error>), Error> {
    let Some(from) = &arguments.from else {
        return Ok((Pending::find(&arguments.paths)?, Store::Checkout(arguments.paths.clone()), Vec::new()));
    };
    let [checkout] = &arguments.paths[..] else {
        return Err(Error::Input("--from takes one PATH, which is the root of the workspace".into()));
    };
    let mut offered = Offered::find(from, checkout)?;
    let skipped = std::mem::take(&mut offered.skipped);
    let refused = std::mem::take(&mut offered.refused);
    let pending = Pending { snapshots: offered.pending()?, skipped, unsearched: Vec::new() };
    Ok((pending, Store::Output(offered), refused))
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
    let (Pending { snapshots, skipped, unsearched }, mut store, refused) = find(arguments)?;
    for skipped in &skipped {
        console.note(skipped);
    }
    let mut reviewed = Reviewed { decided: 0, pending: 0 };
    let mut status = Status::Held;
    for error in &refused {
        console.note(format_args!("error: {error}"));
        status = status.max(Status::from(error));
    }
    if snapshots.is_empty() {
        for folder in &unsearched {
            console.note(folder);
        }
        console.say(if refused.is_empty() {
            "no snapshot is pending"
        } else {
            "no snapshot can be reviewed"
        });
    } else if arguments.accept {
        for snapshot in &snapshots {
            if let Err(error) = store.accept(snapshot) {
                console.note(format_args!("error: {snapshot} was not accepted: {error}"));
                reviewed.pending += 1;
                status = status.max(Status::from(&error));
                continue;
            }
            reviewed.decided += 1;
            console.say(format_args!("accepted {snapshot}"));
        }
    } else {
        let review = Review::listen(store, arguments.port)?;
        console.say(format_args!("{} to review at {}", counted(snapshots.len(), "snapshot"), review.url()));
        console.note("each decision is saved at once; press Done there, or Ctrl-C here, to stop");
        reviewed = review.serve()?;
    }
    console.json(&json!({ "reviewed": reviewed.decided, "pending": reviewed.pending, "skipped": skipped, "refused": Vec::from_iter(refused.iter().map(Error::to_string)) }));
    Ok(status)
}
