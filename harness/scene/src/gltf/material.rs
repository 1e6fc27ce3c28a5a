//! Materials and their textures. Only base colour, emission and alpha are read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use glam::Vec2;
use gltf_json::material::AlphaMode;
use gltf_json::texture::{MagFilter, MinFilter, WrappingMode};
use gltf_json::{self as json, Index};
use viewproof_core::model::{Filter, Layer, Material, Paint, Sampler, Texture, Wrap};

use super::document::{Document, valid};
use super::extensions::TextureUse;
use crate::error::{At, Result};
use crate::gaps::{Gap, MISSING_TEXTURE};
use crate::textures::decode_texture;

/// Which of a primitive's coordinates a texture reads, and how they are transformed first.
#[derive(Clone, Copy)]
pub(super) struct UvMapping {
    pub set: u32,
    /// The columns of an affine matrix. glam's own has SIMD paths, which a build's flags may fuse.
    transform: [Vec2; 3],
}

impl UvMapping {
    pub const FIRST_SET: Self = Self { set: 0, transform: [Vec2::X, Vec2::Y, Vec2::ZERO] };

    fn of(used: &TextureUse) -> Self {
        let moved = &used.extensions.transform;
        // The angle is counter-clockwise in a space whose v runs down.
        let (sin, cos) = libm::sincosf(-moved.rotation);
        let [across, down] = moved.scale.unwrap_or([1.0; 2]);
        Self {
            set: moved.tex_coord.unwrap_or(used.tex_coord),
            transform: [Vec2::new(cos, sin) * across, Vec2::new(-sin, cos) * down, moved.offset.into()],
        }
    }

    pub fn apply(self, [u, v]: [f32; 2]) -> [f32; 2] {
        (self.transform[0] * u + self.transform[1] * v + self.transform[2]).into()
    }
}

/// A material, with the mappings of its base and emissive textures.
pub(super) type LoadedMaterial = (Material, [Option<UvMapping>; 2]);

pub(super) struct Materials<'a> {
    document: &'a Document<'a>,
    textures: HashMap<(usize, Sampler), Arc<Texture>>,
    pub gaps: BTreeSet<Gap>,
}

impl<'a> Materials<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        Self { document, textures: HashMap::new(), gaps: BTreeSet::new() }
    }

    pub fn get(&mut self, index: Option<Index<json::Material>>) -> Result<LoadedMaterial> {
        let Some(index) = index.map(|index| index.value()) else { return Ok(Default::default()) };
        let source = &self.document.root.materials[index];
        let more = &self.document.extended.materials[index];
        let mut material = Material::colored(match &more.extensions.specular_glossiness {
            Some(glossy) => glossy.diffuse_factor.unwrap_or([1.0; 4]),
            None => source.pbr_metallic_roughness.base_color_factor.0,
        });
        material.paint = self.texture(more.base_color_texture())?.map(Paint::Texture);
        material.double_sided = source.double_sided;
        material.unlit = more.extensions.unlit.is_some();
        if !material.unlit && source.emissive_factor.0 != [0.0; 3] {
            let strength = more.extensions.emission.emissive_strength.unwrap_or(1.0);
            material.emissive = source.emissive_factor.0.map(|channel| channel * strength);
            material.emissive_texture = self.texture(more.emissive_texture.as_ref())?;
        }
        match valid(&source.alpha_mode)? {
            AlphaMode::Opaque => {}
            AlphaMode::Mask => material.alpha_cutoff = Some(source.alpha_cutoff.unwrap_or_default().0),
            AlphaMode::Blend => material.layer = Layer::Alpha,
        }
        Ok((
            material,
            [more.base_color_texture(), more.emissive_texture.as_ref()].map(|used| used.map(UvMapping::of)),
        ))
    }

    fn texture(&mut self, used: Option<&TextureUse>) -> Result<Option<Arc<Texture>>> {
        let (root, Some(TextureUse { index, .. })) = (&self.document.root, used) else { return Ok(None) };
        let texture = root.get(*index).ok_or_else(|| format!("texture {index} does not exist"))?;
        let Some((number, image)) = self.document.source_of(*index) else {
            let message = format!("texture {index} has no image that can be read, so it is left out");
            self.gaps.insert(Gap::new(MISSING_TEXTURE, message));
            return Ok(None);
        };
        let key = (
            number,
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
