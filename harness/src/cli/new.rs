//! `viewproof new`

use std::path::PathBuf;

use serde_json::json;
use viewproof::{Error, files};

use crate::Status;
use crate::console::Console;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to write scene.toml into
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Status, Error> {
    let path = arguments.folder.join("scene.toml");
    if path.symlink_metadata().is_ok() {
        return Err(Error::in_input(&path, "it already exists, and was left as it is"));
    }
    files::write(&path, include_bytes!("starter.toml"))?;
    let folder = arguments.folder.display();
    console.say(format_args!("wrote {}. Next:", path.display()));
    console.say(format_args!(
        "  viewproof check {folder:?}     draws it, and fails because no snapshot is approved yet"
    ));
    console.say(format_args!("  viewproof review {folder:?}    shows the pictures, for you to accept"));
    console.say(format_args!("  viewproof check {folder:?}     passes"));
    console.json(&json!({ "scene": path.display().to_string() }));
    Ok(Status::Held)
}
