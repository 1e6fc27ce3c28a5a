//! `viewproof render`, of a capture.

use std::collections::HashSet;
use std::path::Path;

use serde_json::json;
use viewproof::device::TestGpu;
use viewproof::files::FileNames;
use viewproof::{Error, captures, files};

use crate::Status;
use crate::console::{Console, counted};
use crate::render::BackendName;

pub fn run(path: &Path, backend: BackendName, out: &Path, console: &Console) -> Result<Status, Error> {
    let capture = captures::open(path)?;
    let gpu = match backend {
        BackendName::Reference => TestGpu::reference(),
        BackendName::Gpu => TestGpu::judged(captures::adapter()?),
    };
    let mut pictures = captures::pictures(&capture, &gpu).map_err(|error| error.about(path))?;
    if pictures.is_empty() {
        return Err(Error::in_input(path, "none of its passes writes a colour texture"));
    }
    let mut taken = HashSet::new();
    for (name, _) in &mut pictures {
        let label = if name.is_empty() { "texture".into() } else { name.clone() };
        let mut names = [label.clone()].into_iter().chain((2..).map(|number| format!("{label} {number}")));
        *name = names.find(|name| taken.insert(name.clone())).expect("some number is free");
    }
    let names = FileNames::new(pictures.iter().map(|(name, _)| name.as_str()));
    let mut written = Vec::new();
    for (name, picture) in &pictures {
        let file = out.join(names.of(name)).with_added_extension("png");
        files::write(&file, &files::png(picture)?)?;
        written.push(file.display().to_string());
    }
    let adapter = gpu.report().adapter;
    let on = adapter.as_deref().unwrap_or("the reference");
    console.say(format_args!(
        "drew {} on {on}; they are in {}",
        counted(written.len(), "picture"),
        out.display()
    ));
    let backend = if adapter.is_some() { "gpu" } else { "reference" };
    console.json(&json!({ "backend": backend, "gpu": adapter, "pictures": written }));
    Ok(Status::Held)
}
