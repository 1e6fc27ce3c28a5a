//! Reads the files that a scene names, each once.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use viewproof_core::Projection;
use viewproof_core::glam::DAffine3;
use viewproof_core::model::{Model, Sampler, Texture};
use viewproof_core::shaders::ShaderSource;
use viewproof_world::{Dimension, Pack};

use crate::error::{At, Flaw, Result, ensure};
use crate::vector::Font;
use crate::{gltf, vox};

const LARGEST_FILE_BYTES: u64 = 4 << 30;
const LARGEST_TEXT_BYTES: u64 = 64 << 20;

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
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn read_within(path: &Path, limit_bytes: u64) -> Result<Vec<u8>> {
    let found = std::fs::metadata(path)?;
    // A device or a pipe could be read for ever.
    ensure!(found.is_file(), "it is not a file");
    ensure!(found.len() <= limit_bytes, "it has {} bytes, and the limit is {limit_bytes}", found.len());
    Ok(std::fs::read(path)?)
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
        "gltf" | "glb" => gltf::load(&read(path)?, path.parent().unwrap_or(path)),
        "vox" => Ok(ModelFile { model: vox::load(&read(path)?)?.to_model()?, cameras: Vec::new() }),
        _ => Err(Flaw("a model must be a .gltf, .glb or .vox file".into())),
    }
}

pub(crate) fn read_dimension(path: &Path) -> Result<Dimension> {
    ensure!(extension(path) == "vox", "a world must be a .vox file");
    Ok(Dimension::of_voxels(Arc::new(vox::load(&read(path)?)?))?)
}

/// From the header alone.
pub(crate) fn texture_size(bytes: &[u8]) -> Result<[u32; 2]> {
    let (width, height) =
        image::ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_dimensions()?;
    let limit = Texture::MAX_SIDE;
    ensure!(
        width.max(height) <= limit,
        "the image is {width}x{height}, and the limit is {limit} pixels a side"
    );
    Ok([width, height])
}

pub(crate) fn decode_texture(bytes: &[u8], sampler: Sampler) -> Result<Arc<Texture>> {
    let [width, height] = texture_size(bytes)?;
    Ok(Arc::new(Texture::new(width, height, &image::load_from_memory(bytes)?.into_rgba8(), sampler)?))
}

/// The files under one scene's folder.
pub(crate) struct Assets {
    folder: PathBuf,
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
        let (models, textures, dimensions, packs, fonts, shaders) = Default::default();
        Self { folder: folder.into(), models, textures, dimensions, packs, fonts, shaders }
    }

    pub fn model(&mut self, relative: &str) -> Result<Model> {
        cached(&mut self.models, self.folder.join(relative), |path| {
            Ok(read_model(path).at(format_args!("{}", path.display()))?.model)
        })
    }

    pub fn texture(&mut self, relative: &str, sampler: Sampler) -> Result<Arc<Texture>> {
        cached(&mut self.textures, (self.folder.join(relative), sampler), |(path, _)| {
            read(path)
                .and_then(|bytes| decode_texture(&bytes, sampler))
                .at(format_args!("texture {}", path.display()))
        })
    }

    pub fn dimension(&mut self, relative: &str) -> Result<Dimension> {
        cached(&mut self.dimensions, self.folder.join(relative), |path| {
            read_dimension(path).at(format_args!("{}", path.display()))
        })
    }

    pub fn font(&mut self, relative: &str) -> Result<Arc<Font>> {
        cached(&mut self.fonts, self.folder.join(relative), |path| {
            read(path)
                .and_then(|bytes| Ok(Font::new(bytes)?.into()))
                .at(format_args!("font {}", path.display()))
        })
    }

    pub fn shader(&mut self, relative: &str) -> Result<Arc<ShaderSource>> {
        cached(&mut self.shaders, self.folder.join(relative), |path| {
            let file = path.display().to_string();
            Ok(ShaderSource::parse(&file, &read_text(path).at(format_args!("{file}"))?)?.into())
        })
    }

    pub fn pack(&mut self, relative: &str) -> Result<Arc<Pack>> {
        cached(&mut self.packs, self.folder.join(relative), |path| Ok(Arc::new(Pack::open(path)?)))
    }
}
