//! Reads the files that a scene names, each once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use viewproof_core::Projection;
use viewproof_core::glam::DAffine3;
use viewproof_core::memory::{self, Step};
use viewproof_core::model::{Model, Sampler, Texture};
use viewproof_core::shaders::ShaderSource;
use viewproof_world::{Dimension, Pack};

use crate::error::{At, Flaw, Result, ensure};
use crate::textures::decode_texture;
use crate::vector::Font;
use crate::{gltf, vox};

const LARGEST_FILE_BYTES: u64 = 4 << 30;
const LARGEST_TEXT_BYTES: u64 = 64 << 20;
const MOST_LETTERS_NAMED: usize = 8;
/// How a file starts that Git LFS has not fetched.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.";

/// A camera that a model file defines.
#[derive(Clone, Debug)]
pub(crate) struct ModelCamera {
    pub name: Option<String>,
    pub matrix: DAffine3,
    pub projection: Projection,
}

#[derive(Clone, Debug)]
pub(crate) struct ModelFile {
    pub model: Model,
    pub cameras: Vec<ModelCamera>,
    /// What the file has that its picture lacks.
    pub warnings: Vec<String>,
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A path that a file in `folder` names. One that was written on Windows leads to the same place.
pub(crate) fn path_in(folder: &Path, written: &str) -> Result<PathBuf> {
    let as_written = folder.join(written);
    if as_written.exists() {
        return Ok(as_written);
    }
    ensure!(
        !written.contains(char::is_control),
        "the path {written:?} has a backslash that was read as an escape: write it with `/`"
    );
    ensure!(
        cfg!(windows) || !matches!(written.as_bytes(), [_, b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..]),
        "the path {written} is a place on a Windows machine: write it relative to this file"
    );
    Ok(folder.join(written.replace('\\', "/")))
}

/// How often a text has a mark, from which the memory to parse it is worked out.
pub(crate) fn count_of(mark: u8, text: &[u8]) -> u64 {
    text.iter().filter(|byte| **byte == mark).count() as u64
}

fn read_within(path: &Path, limit_bytes: u64) -> Result<Vec<u8>> {
    let found = std::fs::metadata(path)?;
    // A device or a pipe could be read for ever.
    ensure!(found.is_file(), "it is not a file");
    ensure!(found.len() <= limit_bytes, "it has {} bytes, and the limit is {limit_bytes}", found.len());
    memory::ensure(Step::Loading, found.len())?;
    let bytes = std::fs::read(path)?;
    ensure!(!bytes.starts_with(LFS_POINTER), "it is a Git LFS pointer, and not the file: run `git lfs pull`");
    Ok(bytes)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, LARGEST_FILE_BYTES)
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = read_within(path, LARGEST_TEXT_BYTES)?;
    Ok(String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text: save it as UTF-8")?)
}

pub(crate) fn read_model(path: &Path) -> Result<ModelFile> {
    match extension(path).as_str() {
        "gltf" | "glb" | "vrm" => gltf::load(&read(path)?, path.parent().unwrap_or(path)),
        "vox" => Ok(ModelFile {
            model: vox::load(&read(path)?)?.to_model()?,
            cameras: Vec::new(),
            warnings: Vec::new(),
        }),
        _ => Err(Flaw("a model must be a .gltf, .glb, .vrm or .vox file: export it as glTF".into())),
    }
}

pub(crate) fn read_dimension(path: &Path) -> Result<Dimension> {
    ensure!(extension(path) == "vox", "a world must be a .vox file");
    Ok(Dimension::of_voxels(Arc::new(vox::load(&read(path)?)?))?)
}

/// The files under one scene's folder.
#[derive(Default)]
pub(crate) struct Assets {
    folder: PathBuf,
    warnings: BTreeSet<String>,
    /// For each font, the letters that texts want of it in vain.
    lacking: BTreeMap<Option<String>, BTreeSet<char>>,
    models: HashMap<PathBuf, Model>,
    textures: HashMap<(PathBuf, Sampler), Arc<Texture>>,
    dimensions: HashMap<PathBuf, Dimension>,
    packs: HashMap<PathBuf, Arc<Pack>>,
    fonts: HashMap<PathBuf, Arc<Font>>,
    shaders: HashMap<PathBuf, Arc<ShaderSource>>,
}

fn cached<K: Eq + std::hash::Hash, V: Clone>(
    cache: &mut HashMap<K, V>,
    key: K,
    load: impl FnOnce(&K) -> Result<V>,
) -> Result<V> {
    if let Some(held) = cache.get(&key) {
        return Ok(held.clone());
    }
    let loaded = load(&key)?;
    Ok(cache.entry(key).or_insert(loaded).clone())
}

impl Assets {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// `font` is a path, or `None` for the default one.
    pub fn note_lacking(&mut self, font: Option<&str>, letters: Vec<char>) {
        if !letters.is_empty() {
            self.lacking.entry(font.map(str::to_owned)).or_default().extend(letters);
        }
    }

    pub fn into_warnings(self) -> Vec<String> {
        let of_font = |(font, letters): (Option<String>, BTreeSet<char>)| {
            let font = font.map_or("the default font".into(), |path| format!("the font {path}"));
            let named = letters
                .iter()
                .take(MOST_LETTERS_NAMED)
                .map(|letter| format!("{letter:?} (U+{:04X})", *letter as u32));
            let more = if letters.len() > MOST_LETTERS_NAMED { " and more" } else { "" };
            let named = named.collect::<Vec<_>>().join(", ");
            format!(
                "{font} has no glyph for {named}{more}, so a box is drawn: give the item a `font` that has"
            )
        };
        self.warnings.into_iter().chain(self.lacking.into_iter().map(of_font)).collect()
    }

    pub fn model(&mut self, relative: &str) -> Result<Model> {
        cached(&mut self.models, path_in(&self.folder, relative)?, |path| {
            let ModelFile { model, warnings, .. } =
                read_model(path).at(format_args!("{}", path.display()))?;
            self.warnings.extend(warnings.iter().map(|warning| format!("{}: {warning}", path.display())));
            Ok(model)
        })
    }

    pub fn texture(&mut self, relative: &str, sampler: Sampler) -> Result<Arc<Texture>> {
        cached(&mut self.textures, (path_in(&self.folder, relative)?, sampler), |(path, _)| {
            read(path)
                .and_then(|bytes| decode_texture(&bytes, sampler))
                .at(format_args!("texture {}", path.display()))
        })
    }

    pub fn dimension(&mut self, relative: &str) -> Result<Dimension> {
        cached(&mut self.dimensions, path_in(&self.folder, relative)?, |path| {
            read_dimension(path).at(format_args!("{}", path.display()))
        })
    }

    pub fn font(&mut self, relative: &str) -> Result<Arc<Font>> {
        cached(&mut self.fonts, path_in(&self.folder, relative)?, |path| {
            read(path)
                .and_then(|bytes| Ok(Font::new(bytes)?.into()))
                .at(format_args!("font {}", path.display()))
        })
    }

    pub fn shader(&mut self, relative: &str) -> Result<Arc<ShaderSource>> {
        cached(&mut self.shaders, path_in(&self.folder, relative)?, |path| {
            let file = path.display().to_string();
            Ok(ShaderSource::parse(&file, &read_text(path).at(format_args!("{file}"))?)?.into())
        })
    }

    pub fn pack(&mut self, relative: &str) -> Result<Arc<Pack>> {
        cached(&mut self.packs, path_in(&self.folder, relative)?, |path| Ok(Arc::new(Pack::open(path)?)))
    }
}
