//! How insta names a snapshot's files. Tests, `viewproof check` and `viewproof review` all name them through this.
//!
//! A snapshot is a header `NAME.snap` beside `NAME.snap.png`. One that awaits review is `NAME.snap.new` beside
//! `NAME.snap.new.png`.

use std::path::{Path, PathBuf};

/// The folder of snapshots beside a test or a scene, unless insta's settings name another.
pub const FOLDER: &str = "snapshots";
/// Ends the name of an approved snapshot's header.
pub const APPROVED: &str = ".snap";
/// Ends the name of an approved picture.
pub const APPROVED_PNG: &str = ".snap.png";
/// Ends the name of a pending snapshot's header.
pub const PENDING: &str = ".snap.new";
/// Ends the name of a pending picture.
pub const PENDING_PNG: &str = ".snap.new.png";
/// insta keeps the pending inline snapshots of a source file in one file with this extension.
pub const INLINE_EXTENSION: &str = "pending-snap";

const ESCAPED_DOT: &str = "%2E";

/// Escapes each dot, since insta ends a name at its first.
pub fn without_dots(name: &str) -> String {
    name.replace('.', ESCAPED_DOT)
}

/// The name as the test wrote it.
pub(super) fn with_dots(name: &str) -> String {
    name.replace(ESCAPED_DOT, ".")
}

/// Ends the name of an approved picture whose name was cut at its first dot. `rest` is what followed that dot.
pub fn approved_png_of_cut_name(rest: &str) -> String {
    format!("{APPROVED}.{rest}.png")
}

/// Adds what insta's settings add to each name.
pub(super) fn with_suffix(name: &str) -> String {
    match insta::Settings::clone_current().snapshot_suffix() {
        Some(suffix) => format!("{name}@{suffix}"),
        None => name.into(),
    }
}

/// Where insta keeps a file of a test's snapshot.
pub(super) fn stored_path(file: &str, module: &str, test_file: &Path) -> PathBuf {
    let settings = insta::Settings::clone_current();
    let module = if settings.prepend_module_to_snapshot() { format!("{module}::") } else { String::new() };
    let folder = test_file.with_file_name("").join(settings.snapshot_path());
    folder.join(module.replace("::", "__") + &file.replace(['/', '\\'], "__"))
}

/// The name and extension for insta. A picture that is stored under a name cut at its dot keeps that name.
pub fn insta_name(name: &str, module: &str, test_file: &Path) -> String {
    let is_stored_cut = name.split_once('.').is_some_and(|(start, rest)| {
        let stored = |file: &str| stored_path(file, module, test_file).exists();
        stored(&(with_suffix(start) + &approved_png_of_cut_name(rest)))
            && !stored(&(with_suffix(&without_dots(name)) + APPROVED))
    });
    if !is_stored_cut {
        return format!("{}.png", without_dots(name));
    }
    eprintln!(
        "snapshot {name:?} has a name that `viewproof review` cannot list: run `viewproof review --upgrade` once"
    );
    format!("{name}.png")
}
