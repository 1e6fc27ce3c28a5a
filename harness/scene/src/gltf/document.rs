//! Parses and checks a glTF file, and fetches its buffers.
//!
//! The crate's own importer and readers panic on several kinds of bad input, follow any URI, and reject some
//! valid files. So only its parser and its validator are used, and the rest works on the parsed document.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use base64::Engine;
use gltf::json::validation::{Checked, Error, Validate};
use gltf::json::{self, Root};
use serde_json::Value;

use crate::assets::read;
use crate::error::{At, Result, ensure};

const EXTENSIONS: [&str; 4] = [
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
];
const GLB_HEADER_BYTES: usize = 12;

pub(super) struct Document<'a> {
    pub root: Root,
    folder: &'a Path,
    buffers: Vec<Vec<u8>>,
}

/// The value of an enumeration that the validator has passed.
pub(super) fn valid<T: Copy>(checked: &Checked<T>) -> Result<T> {
    if let Checked::Valid(value) = checked {
        Ok(*value)
    } else {
        Err("a value is not one that glTF allows".into())
    }
}

/// The document, and a GLB's binary chunk.
fn split(bytes: &[u8]) -> Result<(Root, Option<Vec<u8>>)> {
    let (text, blob) = match bytes.starts_with(b"glTF") {
        true => chunks(bytes)?,
        false => (bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes), None),
    };
    let mut document: Value = serde_json::from_slice(text)?;
    simplify(&mut document);
    // The crate needs these two keys, which the specification lets a file leave out.
    for scene in items(&mut document, "scenes").filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    }
    for channels in
        items(&mut document, "animations").filter_map(|clip| clip.get_mut("channels")?.as_array_mut())
    {
        channels.retain(|channel| channel.pointer("/target/node").is_some());
    }
    Ok((serde_path_to_error::deserialize(document)?, blob.map(<[u8]>::to_vec)))
}

/// A GLB's JSON and binary chunks. The crate's reader refuses the other chunks that a file may have.
fn chunks(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let (version, stated) = word(4).zip(word(8)).ok_or("it ends in its header")?;
    ensure!(version == 2, "it is GLB {version}");
    ensure!(stated <= bytes.len(), "it has {} of its {stated} bytes", bytes.len());
    let chunk = |at: usize, kind: &[u8; 4]| {
        let (head, rest) = bytes[..stated].get(at..)?.split_first_chunk::<8>()?;
        rest.get(..word(at)?).filter(|_| head.ends_with(kind))
    };
    let text = chunk(GLB_HEADER_BYTES, b"JSON").ok_or("it has no whole JSON chunk")?;
    Ok((text, chunk(GLB_HEADER_BYTES + 8 + text.len(), b"BIN\0")))
}

/// A file may write an integer as `3.0`, and put anything in `extras`. The crate takes neither.
fn simplify(value: &mut Value) {
    match value {
        Value::Object(keys) => {
            keys.shift_remove("extras");
            keys.values_mut().for_each(simplify);
        }
        Value::Array(items) => items.iter_mut().for_each(simplify),
        _ => {
            if let Some(whole) =
                value.as_f64().filter(|number| f64::from(*number as u32).to_bits() == number.to_bits())
            {
                *value = (whole as u32).into();
            }
        }
    }
}

fn items<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

impl<'a> Document<'a> {
    pub fn parse(bytes: &[u8], folder: &'a Path) -> Result<Self> {
        let (root, mut blob) = split(bytes).at(format_args!("the file is truncated, or is not glTF 2.0"))?;
        let mut this = Self { root, folder, buffers: Vec::new() };
        this.check()?;
        for (index, buffer) in this.root.buffers.iter().enumerate() {
            let bytes = match &buffer.uri {
                Some(uri) => this.fetch(uri),
                None => blob.take().ok_or_else(|| "it has no URI, and the file has no binary chunk".into()),
            };
            let (bytes, stated) = (bytes.at(format_args!("buffer {index}"))?, buffer.byte_length.0);
            let name = buffer
                .uri
                .as_deref()
                .filter(|uri| !uri.starts_with("data:"))
                .map(|uri| format!(" ({uri})"))
                .unwrap_or_default();
            ensure!(
                bytes.len() as u64 >= stated,
                "buffer {index}{name} is truncated: it has {} of its {stated} bytes",
                bytes.len()
            );
            this.buffers.push(bytes);
        }
        // Most images are never decoded, but one that is missing means that the model is not whole.
        for uri in this
            .root
            .images
            .iter()
            .filter_map(|image| image.uri.as_deref())
            .filter(|uri| !uri.starts_with("data:"))
        {
            let path = this.path_of(uri)?;
            std::fs::metadata(&path).at(format_args!("texture {}", path.display()))?;
        }
        Ok(this)
    }

    fn check(&self) -> Result<()> {
        let root = &self.root;
        ensure!(
            root.asset.version.starts_with("2."),
            "it is glTF {}, and only 2.0 is read",
            root.asset.version
        );
        if let Some(least) = root.asset.min_version.as_ref().filter(|least| *least != "2.0") {
            return Err(format!("it needs a reader of glTF {least}, and only 2.0 is read").into());
        }
        if let Some(name) = root.extensions_required.iter().find(|name| !EXTENSIONS.contains(&name.as_str()))
        {
            return Err(format!("it requires the extension {name}, which is not supported").into());
        }
        for (index, mesh) in root.meshes.iter().enumerate() {
            let mut used = mesh.primitives.iter().flat_map(|primitive| primitive.attributes.values());
            ensure!(
                used.all(|accessor| accessor.value() < root.accessors.len()),
                "mesh {index} uses an accessor that is out of range"
            );
        }
        let mut first = None;
        root.validate(root, json::Path::new, &mut |path, error| {
            let path = path().to_string();
            let tolerated = match error {
                Error::Unsupported => true,
                // An accessor with no view is all zeros, and a primitive with no positions is skipped.
                Error::Missing => {
                    path.starts_with("accessors") && path.ends_with(".bufferView")
                        || path.contains("POSITION")
                }
                // An application's own attributes are not read.
                Error::Invalid => path.contains(".attributes"),
                _ => false,
            };
            if !tolerated {
                first.get_or_insert(format!("{path}: {}", error.to_string().to_lowercase()));
            }
        });
        first.map_or(Ok(()), |flaw| Err(flaw.into()))
    }

    pub fn image(&self, image: &json::Image) -> Result<Cow<'_, [u8]>> {
        match (&image.uri, image.buffer_view) {
            (Some(uri), _) => self.fetch(uri).map(Cow::Owned),
            (None, Some(view)) => Ok(self.view(view)?.0.into()),
            (None, None) => Err("it has neither a URI nor a buffer view".into()),
        }
    }

    fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        if let Some(data) = uri.strip_prefix("data:") {
            let (_, encoded) = data.split_once(";base64,").ok_or("its data URI is not base64")?;
            return base64::engine::general_purpose::STANDARD
                .decode(encoded)
                .at(format_args!("its data URI"));
        }
        let path = self.path_of(uri)?;
        read(&path).at(format_args!("{}", path.display()))
    }

    fn path_of(&self, uri: &str) -> Result<PathBuf> {
        let decoded =
            percent_encoding::percent_decode_str(uri).decode_utf8().at(format_args!("the URI {uri}"))?;
        let has_scheme = uri.split('/').next().is_some_and(|first| first.contains(':'));
        ensure!(
            !has_scheme && !Path::new(&*decoded).has_root(),
            "only relative paths and data URIs are followed, not {uri}"
        );
        Ok(self.folder.join(&*decoded))
    }

    /// A buffer view's bytes, with its stride if it has one.
    pub fn view(&self, index: json::Index<json::buffer::View>) -> Result<(&[u8], Option<usize>)> {
        let view = self.root.get(index).ok_or_else(|| format!("buffer view {index} does not exist"))?;
        let start = view.byte_offset.unwrap_or_default().0 as usize;
        let bytes = self.buffers[view.buffer.value()]
            .get(start..)
            .and_then(|rest| rest.get(..view.byte_length.0 as usize));
        Ok((
            bytes.ok_or_else(|| format!("buffer view {index} runs past the end of its buffer"))?,
            view.byte_stride.map(|stride| stride.0),
        ))
    }
}
