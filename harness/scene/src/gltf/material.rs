//! Materials and their textures. Only base colour, emission and alpha are read.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{Affine2, Vec2};
use gltf::json::material::AlphaMode;
use gltf::json::texture::{Info, MagFilter, MinFilter, WrappingMode};
use gltf::json::{self, Index};
use viewproof_core::model::{Filter, Layer, Material, Paint, Sampler, Texture, Wrap};

use super::document::{Document, valid};
use crate::assets::decode_texture;
use crate::error::{At, Result};

/// Which of a primitive's coordinates a texture reads, and how they are transformed first.
#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub set: u32,
    pub transform: Affine2,
}

/// A material, with the mappings of its base and emissive textures.
pub(super) type Surface = (Material, [Option<Mapping>; 2]);

pub(super) struct Materials<'a> {
    document: &'a Document<'a>,
    textures: HashMap<(usize, Sampler), Arc<Texture>>,
}

impl<'a> Materials<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        Self { document, textures: HashMap::new() }
    }

    pub fn get(&mut self, index: Option<Index<json::Material>>) -> Result<Surface> {
        let Some(source) = index.and_then(|index| self.document.root.get(index)) else {
            return Ok(Default::default());
        };
        let (base, extensions) =
            (&source.pbr_metallic_roughness, source.extensions.clone().unwrap_or_default());
        let mut material = Material::colored(base.base_color_factor.0);
        material.paint = self.texture(&base.base_color_texture)?.map(Paint::Texture);
        material.double_sided = source.double_sided;
        material.unlit = extensions.unlit.is_some();
        if !material.unlit && source.emissive_factor.0 != [0.0; 3] {
            let strength =
                extensions.emissive_strength.map_or(1.0, |extension| extension.emissive_strength.0);
            material.emissive = source.emissive_factor.0.map(|channel| channel * strength);
            material.emissive_texture = self.texture(&source.emissive_texture)?;
        }
        match valid(&source.alpha_mode)? {
            AlphaMode::Opaque => {}
            AlphaMode::Mask => material.alpha_cutoff = Some(source.alpha_cutoff.unwrap_or_default().0),
            AlphaMode::Blend => material.layer = Layer::Alpha,
        }
        Ok((
            material,
            [&base.base_color_texture, &source.emissive_texture].map(|info| info.as_ref().map(mapping)),
        ))
    }

    fn texture(&mut self, info: &Option<Info>) -> Result<Option<Arc<Texture>>> {
        let root = &self.document.root;
        let Some(texture) = info.as_ref().and_then(|info| root.get(info.index)) else { return Ok(None) };
        // A texture may leave its image to an extension that we lack.
        let Some(image) = root.get(texture.source) else { return Ok(None) };
        let key = (
            texture.source.value(),
            texture.sampler.and_then(|index| root.get(index)).map_or(Ok(Sampler::default()), sampler)?,
        );
        if !self.textures.contains_key(&key) {
            let decoded = self.document.image(image).and_then(|bytes| decode_texture(&bytes, key.1));
            let name = image
                .uri
                .as_deref()
                .filter(|uri| !uri.starts_with("data:"))
                .map_or(key.0.to_string(), str::to_owned);
            self.textures.insert(key, decoded.at(format_args!("image {name}"))?);
        }
        Ok(self.textures.get(&key).cloned())
    }
}

fn mapping(info: &Info) -> Mapping {
    match info.extensions.as_ref().and_then(|extensions| extensions.texture_transform.as_ref()) {
        None => Mapping { set: info.tex_coord, transform: Affine2::IDENTITY },
        // The angle is counter-clockwise in a space whose v runs down.
        Some(moved) => Mapping {
            set: moved.tex_coord.unwrap_or(info.tex_coord),
            transform: Affine2::from_scale_angle_translation(
                Vec2::from(moved.scale.0),
                -moved.rotation.0,
                Vec2::from(moved.offset.0),
            ),
        },
    }
}

fn sampler(source: &json::texture::Sampler) -> Result<Sampler> {
    let mut sampler = Sampler::default();
    sampler.wrap = [valid(&source.wrap_s)?, valid(&source.wrap_t)?].map(|mode| match mode {
        WrappingMode::ClampToEdge => Wrap::Clamp,
        WrappingMode::MirroredRepeat => Wrap::Mirror,
        WrappingMode::Repeat => Wrap::Repeat,
    });
    if source.mag_filter.as_ref().map(valid).transpose()? == Some(MagFilter::Nearest) {
        sampler.magnify = Filter::Nearest;
    }
    (sampler.minify, sampler.mip) = match source.min_filter.as_ref().map(valid).transpose()? {
        Some(MinFilter::Nearest) => (Filter::Nearest, None),
        Some(MinFilter::Linear) => (Filter::Linear, None),
        Some(MinFilter::NearestMipmapNearest) => (Filter::Nearest, Some(Filter::Nearest)),
        Some(MinFilter::LinearMipmapNearest) => (Filter::Linear, Some(Filter::Nearest)),
        Some(MinFilter::NearestMipmapLinear) => (Filter::Nearest, Some(Filter::Linear)),
        Some(MinFilter::LinearMipmapLinear) | None => (Filter::Linear, Some(Filter::Linear)),
    };
    Ok(sampler)
}
