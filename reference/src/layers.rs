//! Holds each top folder to using only those before it.

use std::path::{Path, PathBuf};

const LAYERS: [&str; 5] = ["number", "raster", "precision", "webgpu", "scene"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The name after each `prefix` in a line. A group in braces gives an empty one, which no folder has.
fn names_after<'a>(line: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let is_past_the_name = |letter: char| !letter.is_alphanumeric() && letter != '_';
    line.split(prefix).skip(1).filter_map(move |rest| rest.split(is_past_the_name).next())
}

#[test]
fn no_folder_uses_one_that_comes_after_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut breaches = Vec::new();
    for (rank, layer) in LAYERS.into_iter().enumerate() {
        for path in sources(&root.join(layer)) {
            let module = path.strip_prefix(&root).unwrap();
            let depth = module.components().count() - usize::from(module.ends_with("mod.rs"));
            let up_to_the_root = "super::".repeat(depth);
            for (number, line) in (1..).zip(std::fs::read_to_string(&path).unwrap().lines()) {
                let is_allowed = |name: &str| LAYERS[..=rank].contains(&name);
                // The root's own exports are barred too, since they would hide the folder.
                let by_crate = names_after(line, "crate::").any(|name| !is_allowed(name));
                let by_super = names_after(line, &up_to_the_root)
                    .any(|name| LAYERS.contains(&name) && !is_allowed(name));
                if by_crate || by_super {
                    breaches.push(format!("{}:{number}: {}", module.display(), line.trim()));
                }
            }
        }
    }
    assert!(breaches.is_empty(), "the order is {LAYERS:?}, but:\n{}", breaches.join("\n"));
}
