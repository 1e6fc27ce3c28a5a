//! The failures that tests have left in an output folder. Each fails a check, as it failed its test.

use std::path::Path;

use viewproof_device::artifact::{EXTENSION, PAGE, RECORD, Record};

use super::SceneOutcome;
use crate::{Error, captures};

pub(super) fn is_record(path: &Path) -> bool {
    path.ends_with(RECORD)
}

fn is_failure_s_folder(folder: &Path) -> bool {
    folder.extension().is_some_and(|ending| ending == EXTENSION)
}

/// Says whether a file belongs to a failure whose record stands for it. Its capture alone would often pass.
pub(super) fn is_part_of_a_failure(path: &Path) -> bool {
    let is_capture = captures::has_the_extension(path);
    let may_be_in_folder = is_capture || path.parent().is_some_and(is_failure_s_folder);
    let is_in_folder = may_be_in_folder && path.with_file_name(RECORD).exists();
    !is_record(path) && (is_in_folder || is_capture && path.with_extension(EXTENSION).join(RECORD).exists())
}

pub(super) fn outcome(path: &Path) -> Result<SceneOutcome, Error> {
    let record = Record::read(path).map_err(|cause| Error::in_input(path, cause))?;
    let folder = path.parent().unwrap_or(path);
    let page = if is_failure_s_folder(folder) { folder.with_file_name(PAGE) } else { folder.join(PAGE) };
    let mut failure = record.details();
    if page.exists() {
        failure += &format!("\nthe page is {}", page.display());
    }
    Ok(SceneOutcome { failures: vec![failure], test: Some(record.name()), ..SceneOutcome::default() })
}
