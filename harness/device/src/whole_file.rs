//! Writes a file whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// It makes the folder first.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // Opened in the usual way, so that the file gets the usual permissions and not a temporary file's.
    let mut writer = BufWriter::new(tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?);
    contents(&mut writer)?;
    writer.into_inner()?.persist(path)?;
    Ok(())
}
