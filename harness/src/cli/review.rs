//! `viewproof review`

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;
use viewproof::Error;
use viewproof::review::Review;
use viewproof::snapshots::Snapshot;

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
    /// The loopback port to serve on [default: any free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Status, Error> {
    let mut seen = BTreeSet::new();
    let mut snapshots = arguments
        .paths
        .iter()
        .map(|path| Snapshot::pending_in(path))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    // Two paths may lead to one snapshot.
    snapshots.retain(|snapshot| {
        seen.insert(snapshot.folder().canonicalize().unwrap_or_default().join(snapshot.name()))
    });
    let count = snapshots.len();
    let left = if count == 0 {
        console.say("no snapshot is pending");
        0
    } else if arguments.accept {
        for snapshot in &snapshots {
            snapshot.accept()?;
            console.say(format_args!("accepted {}", snapshot.folder().join(snapshot.name()).display()));
        }
        0
    } else {
        let review = Review::listen(snapshots, arguments.port)?;
        console.say(format_args!("{} to review at {}", counted(count, "snapshot"), review.url()));
        console.note("each decision is saved at once; press Done there, or Ctrl-C here, to stop");
        review.serve()?
    };
    console.json(&json!({ "reviewed": count - left, "pending": left }));
    Ok(Status::Held)
}
