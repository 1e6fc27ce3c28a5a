//! Other projects' shaders compile. They are not in this repository.

use std::path::{Path, PathBuf};

use naga::valid::{Capabilities, ValidationFlags, Validator};
use viewproof_reference::private::shader::{Module, Stage};

use crate::support::{FAST, trial};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let folder = std::env::var_os("VIEWPROOF_SHADERS").map(PathBuf::from);
    let is_skipped = folder.is_none();
    let test = trial("corpus::every_entry_point_that_wgpu_accepts_compiles", || {
        compile_all(&folder.unwrap_or_default())
    });
    vec![test.with_ignored_flag(is_skipped)]
}

fn compile_all(folder: &Path) {
    let (mut unread, mut left_out, mut compiled, mut failures) = (0, 0, 0, Vec::new());
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    for path in files.filter(|path| path.extension().is_some_and(|ending| ending == "wgsl")) {
        let text = std::fs::read_to_string(&path).expect("it is text");
        let is_valid = |ir: &naga::Module| {
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(ir).is_ok()
        };
        let Some(ir) = naga::front::wgsl::parse_str(&text).ok().filter(is_valid) else {
            unread += 1;
            continue;
        };
        let scope = FAST.device.push_error_scope(wgpu::ErrorFilter::Validation);
        FAST.wgsl(&text);
        if pollster::block_on(scope.pop()).is_some() {
            println!("{} needs a feature that is not offered", path.display());
            left_out += 1;
            continue;
        }
        let unset = ir.overrides.iter().filter(|(_, constant)| constant.init.is_none());
        let names = Vec::from_iter(
            unset.filter_map(|(_, constant)| constant.id.map(|id| id.to_string()).or(constant.name.clone())),
        );
        let constants = &Vec::from_iter(names.iter().map(|name| (name.as_str(), 1.0)));
        for entry in &ir.entry_points {
            let stage = Stage { stage: entry.stage, entry_point: Some(&entry.name), constants };
            match Module::from_wgsl(&text).map(std::sync::Arc::new).and_then(|module| module.compile(stage)) {
                Ok(_) => compiled += 1,
                Err(error) => failures.push(format!("{}, {}: {error}", path.display(), entry.name)),
            }
        }
    }
    println!(
        "{compiled} entry points compile. naga refuses {unread} files, and {left_out} need a feature that is not offered."
    );
    assert!(compiled > 0 && failures.is_empty(), "{}", failures.join("\n"));
}
