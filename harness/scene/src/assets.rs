//! Reads the files that a scene names, each once.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use viewproof_core::Projection;
use viewproof_core::glam::DAffine3;
use viewproof_core::model::{Model, Sampler, Texture};

use crate::error::{At, Flaw, Result, ensure};
use crate::{gltf, vox};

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

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    // A device or a pipe could be read for ever.
    ensure!(std::fs::metadata(path)?.is_file(), "it is not a file");
    Ok(std::fs::read(path)?)
}

pub(crate) fn read_model(path: &Path) -> Result<ModelFile> {
    match extension(path).as_str() {
        "gltf" | "glb" => gltf::load(&read(path)?, path.parent().unwrap_or(path)),
        "vox" => Ok(ModelFile { model: vox::load(&read(path)?)?.to_model()?, cameras: Vec::new() }),
        _ => Err(Flaw("a model must be a .gltf, .glb or .vox file".into())),
    }
}

pub(crate) fn decode_texture(bytes: &[u8], sampler: Sampler) -> Result<Arc<Texture>> {
    let reader = || image::ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    let ((width, height), limit) = (reader()?.into_dimensions()?, Texture::MAX_SIDE);
    ensure!(
        width.max(height) <= limit,
        "the image is {width}x{height}, and the limit is {limit} pixels a side"
    );
    Ok(Arc::new(Texture::new(width, height, &reader()?.decode()?.into_rgba8(), sampler)?))
}

/// The files under one scene's folder.
pub(crate) struct Assets {
    folder: PathBuf,
    models: HashMap<PathBuf, Model>,
    textures: HashMap<(PathBuf, Sampler), Arc<Texture>>,
}

impl Assets {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), models: HashMap::new(), textures: HashMap::new() }
    }

    pub fn model(&mut self, relative: &str) -> Result<Model> {
        let path = self.folder.join(relative);
        if !self.models.contains_key(&path) {
            self.models.insert(path.clone(), read_model(&path).at(format_args!("{}", path.display()))?.model);
        }
        Ok(self.models[&path].clone())
    }

    pub fn texture(&mut self, relative: &str, sampler: Sampler) -> Result<Arc<Texture>> {
        let key = (self.folder.join(relative), sampler);
        if !self.textures.contains_key(&key) {
            let texture = read(&key.0).and_then(|bytes| decode_texture(&bytes, sampler));
            self.textures.insert(key.clone(), texture.at(format_args!("texture {}", key.0.display()))?);
        }
        Ok(self.textures[&key].clone())
    }
}
