//! Reads the files that a scene names, each once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use viewproof_core::model::{Model, Sampler, Texture};
use viewproof_core::shaders::ShaderSource;
use viewproof_world::{Dimension, Pack};

use crate::error::{At, Flaw, Result, ensure};
use crate::gaps::{Gap, MISSING_GLYPH};
use crate::model_file::ModelFile;
use crate::reading::{extension, path_in, read, read_text};
use crate::textures::decode_texture;
use crate::vector::Font;
use crate::{gltf, vox};

const MAX_LETTERS_NAMED: usize = 8;

pub(crate) fn read_model(path: &Path) -> Result<ModelFile> {
    match extension(path).as_str() {
        "gltf" | "glb" | "vrm" => gltf::load(&read(path)?, path.parent().unwrap_or(path)),
        "vox" => Ok(ModelFile {
            model: vox::load(&read(path)?)?.to_model()?,
            cameras: Vec::new(),
            gaps: Vec::new(),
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
    gaps: BTreeSet<Gap>,
    /// For each font, whether it draws each letter that a text has wanted. Finding out means tracing the glyph.
    draws: HashMap<Option<String>, HashMap<char, bool>>,
    /// For each place and font, the letters that its texts want in vain.
    lacking: BTreeMap<(String, Option<String>), BTreeSet<char>>,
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

    /// Notes the letters of a text that its font does not draw. The default font has no `path`.
    pub fn note_text(&mut self, place: fmt::Arguments<'_>, path: &Option<String>, font: &Font, text: &str) {
        let Some(face) = font.face() else { return };
        let draws = self.draws.entry(path.clone()).or_default();
        let mut letters = face.spell(text).concat();
        letters.retain(|&letter| !*draws.entry(letter).or_insert_with(|| face.draws(letter)));
        if !letters.is_empty() {
            self.lacking.entry((place.to_string(), path.clone())).or_default().extend(letters);
        }
    }

    pub fn into_gaps(self) -> Vec<Gap> {
        let of_font = |((place, font), letters): ((String, Option<String>), BTreeSet<char>)| {
            let font = font.map_or("the default font".into(), |path| format!("the font {path}"));
            let named = letters
                .iter()
                .take(MAX_LETTERS_NAMED)
                .map(|letter| format!("{letter:?} (U+{:04X})", *letter as u32));
            let more = if letters.len() > MAX_LETTERS_NAMED { " and more" } else { "" };
            let named = named.collect::<Vec<_>>().join(", ");
            let message = format!(
                "{place}: {font} has no glyph for {named}{more}, so a box or nothing is drawn: give the item a `font` that has"
            );
            Gap::new(MISSING_GLYPH, message)
        };
        self.gaps.into_iter().chain(self.lacking.into_iter().map(of_font)).collect()
    }

    pub fn model(&mut self, relative: &str) -> Result<Model> {
        cached(&mut self.models, path_in(&self.folder, relative)?, |path| {
            let ModelFile { model, gaps, .. } = read_model(path).at(format_args!("{}", path.display()))?;
            let placed = |gap: Gap| Gap { message: format!("{}: {}", path.display(), gap.message), ..gap };
            self.gaps.extend(gaps.into_iter().map(placed));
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
