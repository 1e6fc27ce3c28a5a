//! Approved snapshots in three forms of earlier releases. All still open as they are.
//!
//! A scene's header had a `source`, so `cargo insta test --unreferenced=delete` would remove it. A test's name was cut
//! at its first dot, and the rest became part of the picture's extension. A wide texture was kept in 8 bits.

use std::path::PathBuf;

use viewproof_device::snapshot::names::{approved_png_of_cut_name, without_dots};
use viewproof_device::snapshot::pair::Pair;

use super::{APPROVED, Contents, HEADER, Snapshot};
use crate::{Error, files};

impl Snapshot {
    fn approved_header(&self) -> String {
        std::fs::read_to_string(self.header(APPROVED)).unwrap_or_default()
    }

    /// Whether cargo-insta takes it for the snapshot of a test that is gone.
    pub(crate) fn is_at_risk(&self) -> bool {
        self.approved_header().lines().nth(1) == Some("source: viewproof check")
    }

    /// Rewrites those of each scene file, and all under each folder, and returns them. No 8-bit picture changes.
    pub fn upgrade_all_in(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let upgraded = Self::found_in(paths, &[APPROVED])?.into_iter().map(Self::upgrade);
        upgraded.filter_map(Result::transpose).collect()
    }

    /// Accepts the pending picture if it is the approved one, with the exact texels that that lacks.
    fn add_texels(&self) -> Result<bool, Error> {
        if !self.pending_png().exists() {
            return Ok(false);
        }
        let contents = Contents::of(self)?;
        let [old, new] =
            [contents.approved_png(), contents.pending_png()].map(|png| files::decode_snapshot(png?).ok());
        let is_unchanged = old.zip(new).is_some_and(|(old, new)| Pair::new(&old, &new).only_lacks_texels());
        if is_unchanged {
            contents.replace(self, &contents.accepted()?)?;
        }
        Ok(is_unchanged)
    }

    fn upgrade(self) -> Result<Option<Self>, Error> {
        if self.add_texels()? {
            return Ok(Some(self));
        }
        if self.is_at_risk() {
            files::write(&self.header(APPROVED), HEADER.as_bytes())?;
            return Ok(Some(self));
        }
        let header = self.approved_header();
        let fields = || header.lines().skip(1).take_while(|line| *line != "---");
        let Some(line) = fields().find(|line| line.starts_with("extension: ")) else { return Ok(None) };
        let Some(rest) = line["extension: ".len()..].trim_matches('"').strip_suffix(".png") else {
            return Ok(None);
        };
        let name = format!("{}{}", self.name, without_dots(&format!(".{rest}")));
        let whole = Self { name, ..self.clone() };
        let cut_png = self.header(&approved_png_of_cut_name(rest));
        if whole.header(APPROVED).exists() {
            return Ok(None);
        }
        let png = std::fs::read(&cut_png).map_err(|cause| Error::in_input(&cut_png, cause))?;
        files::write(&whole.approved_png(), &png)?;
        files::write(&whole.header(APPROVED), header.replacen(line, "extension: png", 1).as_bytes())?;
        for path in &[self.header(APPROVED), cut_png] {
            files::remove(path)?;
        }
        Ok(Some(whole))
    }
}
