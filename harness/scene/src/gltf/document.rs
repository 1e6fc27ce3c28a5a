//! Parses and checks a glTF file, and fetches its buffers.
//!
//! The crate's own importer and readers panic on several kinds of bad input, follow any URI, and reject some
//! valid files. So only its parser and its validator are used, and the rest works on the parsed document.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use base64::Engine;
use gltf_json::validation::{Checked, Error, Validate};
use gltf_json::{self as json, Root};
use serde_json::Value;
use viewproof_core::private::memory::{self, Activity};

use super::extensions::Extended;
use crate::error::{At, Result, ensure};
use crate::reading::{count_of, path_in, read};

const GLB_HEADER_BYTES: usize = 12;

pub(super) struct Document<'a> {
    pub root: Root,
    pub extended: Extended,
    folder: &'a Path,
    /// `None` for one that only stands for what compressed views unpack to.
    pub buffers: Vec<Option<Vec<u8>>>,
}

/// The value of an enumeration that the validator has passed.
pub(super) fn valid<T: Copy>(checked: &Checked<T>) -> Result<T> {
    if let Checked::Valid(value) = checked {
        Ok(*value)
    } else {
        Err("a value is not one that glTF allows".into())
    }
}

/// The JSON, and a GLB's binary chunk.
fn split(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    if bytes.starts_with(b"glTF") {
        chunks(bytes)
    } else {
        Ok((bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes), None))
    }
}

/// At most what parsing takes: each object, key and value has a fixed cost, and strings are held twice.
fn bytes_to_parse(text: &[u8]) -> u64 {
    700 * count_of(b'{', text)
        + 400 * count_of(b':', text)
        + 80 * count_of(b',', text)
        + 2 * text.len() as u64
}

fn parse_json(text: &[u8]) -> Result<(Root, Extended)> {
    let mut document: Value = serde_json::from_slice(text)?;
    // The crate takes no `3.0` for an integer. What it makes of the two keys depends on the user's cargo features.
    simplify(&mut document, "extras");
    let extended = serde_path_to_error::deserialize(&document)?;
    simplify(&mut document, "extensions");
    // The crate needs these two keys, which the specification lets a file leave out.
    for scene in items(&mut document, "scenes").filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    }
    for channels in
        items(&mut document, "animations").filter_map(|clip| clip.get_mut("channels")?.as_array_mut())
    {
        channels.retain(|channel| channel.pointer("/target/node").is_some());
    }
    Ok((serde_path_to_error::deserialize(document)?, extended))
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

/// Makes whole numbers integers, and drops a key from every object.
fn simplify(value: &mut Value, dropped: &str) {
    match value {
        Value::Object(keys) => {
            keys.remove(dropped);
            for value in keys.values_mut() {
                simplify(value, dropped);
            }
        }
        Value::Array(items) => {
            for item in items.iter_mut() {
                simplify(item, dropped);
            }
        }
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
        let unreadable = format_args!("the file is truncated, or is not glTF 2.0");
        let (text, mut blob) = split(bytes).at(unreadable)?;
        memory::ensure(Activity::Loading, bytes_to_parse(text) + blob.map_or(0, <[u8]>::len) as u64)?;
        let (root, extended) = parse_json(text).at(unreadable)?;
        let mut this = Self { root, extended, folder, buffers: Vec::new() };
        this.check()?;
        let views = this.root.buffer_views.iter().zip(&this.extended.buffer_views);
        let unpacked_into: BTreeSet<usize> = views
            .filter(|(_, more)| more.extensions.meshopt.is_some())
            .map(|(view, _)| view.buffer.value())
            .collect();
        for (index, buffer) in this.root.buffers.iter().enumerate() {
            let bytes = match &buffer.uri {
                Some(uri) => this.fetch(uri),
                None if unpacked_into.contains(&index) && (index > 0 || blob.is_none()) => {
                    this.buffers.push(None);
                    continue;
                }
                None => blob
                    .take()
                    .map(Vec::from)
                    .ok_or_else(|| "it has no URI, and the file has no binary chunk".into()),
            };
            let bytes = bytes.at(format_args!("buffer {index}"))?;
            let stated = buffer.byte_length.0;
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
            this.buffers.push(Some(bytes));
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
            "it is glTF {}, and only 2.0 is read: export it again as glTF 2.0",
            root.asset.version
        );
        if let Some(least) = root.asset.min_version.as_ref().filter(|least| *least != "2.0") {
            return Err(format!("it needs a reader of glTF {least}, and only 2.0 is read").into());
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
                // An accessor with no view is all zeros, a primitive with no positions is skipped, and a texture may
                // leave its image to an extension.
                Error::Missing => {
                    path.starts_with("accessors") && path.ends_with(".bufferView")
                        || path.contains("POSITION")
                        || path.starts_with("textures") && path.ends_with(".source")
                }
                // An application's own attributes are not read. A stride is held to its elements when they are.
                Error::Invalid => path.contains(".attributes") || path.ends_with(".byteStride"),
                _ => false,
            };
            if !tolerated {
                first.get_or_insert(format!("{path}: {}", error.to_string().to_lowercase()));
            }
        });
        first.map_or(Ok(()), |flaw| Err(flaw.into()))
    }

    /// A texture's own image, or else the one that an extension gives it.
    pub fn source_of(&self, texture: json::Index<json::Texture>) -> Option<(usize, &json::Image)> {
        let own = self.root.get(texture)?.source;
        let more = &self.extended.textures[texture.value()].extensions;
        let others = [&more.webp, &more.basisu, &more.avif, &more.dds].into_iter().flatten();
        let mut sources = [own].into_iter().chain(others.filter_map(|other| other.source));
        sources.find_map(|index| Some((index.value(), self.root.get(index)?)))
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
            "only relative paths and data URIs are followed, not {uri}: put the file beside the model, and name it so"
        );
        path_in(self.folder, &decoded)
    }

    /// A buffer view's bytes, with its stride if it has one. Some exporters write 0 for tightly packed elements.
    pub fn view(&self, index: json::Index<json::buffer::View>) -> Result<(&[u8], Option<usize>)> {
        let view = self.root.get(index).ok_or_else(|| format!("buffer view {index} does not exist"))?;
        let start = view.byte_offset.unwrap_or_default().0 as usize;
        let bytes = self.buffers[view.buffer.value()]
            .as_deref()
            .unwrap_or_default()
            .get(start..)
            .and_then(|rest| rest.get(..view.byte_length.0 as usize));
        Ok((
            bytes.ok_or_else(|| format!("buffer view {index} runs past the end of its buffer"))?,
            view.byte_stride.map(|stride| stride.0).filter(|stride| *stride > 0),
        ))
    }
}
