//! Resource packs: folders and zips of block textures.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use image::{ImageReader, RgbaImage};
use viewproof_core::Fault;

use crate::base_pack::TEXTURES;

const LONGEST_SIDE: u32 = 256;
const LARGEST_FILE_BYTES: u64 = 4 << 20;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Textures that replace those of the packs below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pack(BTreeMap<&'static str, RgbaImage>);

/// The texture that a path inside a pack stands for. Zipping a folder adds that folder, so one is allowed.
fn texture_named_by(path: &str) -> Option<&'static str> {
    let path = path.to_lowercase();
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| *part != ".").collect();
    let (["blocks", file] | [_, "blocks", file]) = parts[..] else { return None };
    TEXTURES.into_iter().find(|name| parts[0] != ".." && file.strip_suffix(".png") == Some(name))
}

impl Pack {
    /// Reads `blocks/NAME.png` for each texture that a folder or a zip has. Other files are ignored.
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let mut pack = Self::default();
        let mut read = || -> Outcome<()> {
            match std::fs::metadata(path)? {
                found if found.is_dir() => pack.read_folder(path)?,
                found if found.is_file() => pack.read_zip(path)?,
                _ => return Err("it is neither a folder nor a zip".into()),
            }
            let expected =
                || format!("it has no blocks/NAME.png, where NAME is one of {}", TEXTURES.join(", "));
            if pack.0.is_empty() { Err(expected().into()) } else { Ok(()) }
        };
        read().map_err(|cause| Fault::new(format_args!("pack {}: {cause}", path.display())))?;
        Ok(pack)
    }

    pub(crate) fn texture(&self, name: &str) -> Option<&RgbaImage> {
        self.0.get(name)
    }

    fn read_folder(&mut self, folder: &Path) -> Outcome<()> {
        for entry in walkdir::WalkDir::new(folder).max_depth(3).follow_links(true).sort_by_file_name() {
            let path = entry?.into_path();
            let inside = path.strip_prefix(folder)?.to_string_lossy();
            if let Some(name) = texture_named_by(&inside).filter(|_| path.is_file()) {
                self.add(name, File::open(&path)?).map_err(|cause| format!("{inside}: {cause}"))?;
            }
        }
        Ok(())
    }

    fn read_zip(&mut self, path: &Path) -> Outcome<()> {
        let mut zip = zip::ZipArchive::new(File::open(path)?)
            .map_err(|cause| format!("it is neither a folder nor a whole zip ({cause})"))?;
        for index in 0..zip.len() {
            let inside = zip.by_index_raw(index)?.name()?.into_owned();
            if let Some(name) = texture_named_by(&inside) {
                let added = zip.by_index(index).map_err(Into::into).and_then(|file| self.add(name, file));
                added.map_err(|cause| format!("{inside}: {cause}"))?;
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &'static str, file: impl Read) -> Outcome<()> {
        let mut bytes = Vec::new();
        if file.take(LARGEST_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE_BYTES {
            return Err(format!("it is over {LARGEST_FILE_BYTES} bytes, which is the limit").into());
        }
        let reader = || ImageReader::new(Cursor::new(&bytes)).with_guessed_format();
        let (width, height) = reader()?.into_dimensions()?;
        if width != height || !(1..=LONGEST_SIDE).contains(&width) {
            return Err(format!(
                "it is {width}x{height}, and must be square and at most {LONGEST_SIDE} a side"
            )
            .into());
        }
        match self.0.insert(name, reader()?.decode()?.into_rgba8()) {
            Some(_) => Err(format!("the pack has a second {name} texture").into()),
            None => Ok(()),
        }
    }
}
