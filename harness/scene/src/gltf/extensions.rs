//! The extensions and names of a file, in lists that run beside the crate's own.
//!
//! The crate reads these only with cargo features, which would change a user's copy of it too.

use std::collections::BTreeMap;

use gltf_json::{Accessor, Image, Index, Texture, buffer};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Extended {
    pub animations: Vec<Object<IgnoredAny>>,
    pub buffer_views: Vec<Object<ViewExtensions>>,
    pub cameras: Vec<Object<IgnoredAny>>,
    pub materials: Vec<ExtendedMaterial>,
    pub meshes: Vec<ExtendedMesh>,
    pub nodes: Vec<Object<NodeExtensions>>,
    pub textures: Vec<Object<TextureExtensions>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Object<Extensions> {
    pub name: Option<String>,
    pub extensions: Extensions,
}

#[derive(Default, Deserialize)]
pub(super) struct ViewExtensions {
    #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
    pub meshopt: Option<Meshopt>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Meshopt {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
    pub byte_stride: usize,
    pub count: usize,
    pub mode: String,
    pub filter: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ExtendedMesh {
    pub primitives: Vec<Object<PrimitiveExtensions>>,
}

#[derive(Default, Deserialize)]
pub(super) struct PrimitiveExtensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    pub draco: Option<Draco>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Draco {
    pub buffer_view: Index<buffer::View>,
    /// Each attribute's id in the stream.
    pub attributes: BTreeMap<String, u32>,
}

#[derive(Default, Deserialize)]
pub(super) struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
    #[serde(rename = "KHR_node_visibility")]
    pub visibility: Option<Visibility>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub attributes: BTreeMap<String, Index<Accessor>>,
}

#[derive(Deserialize)]
pub(super) struct Visibility {
    pub visible: Option<bool>,
}

#[derive(Default, Deserialize)]
pub(super) struct TextureExtensions {
    #[serde(rename = "EXT_texture_webp")]
    pub webp: Option<ImageSource>,
    // These three are read only so that a refusal can name their format.
    #[serde(rename = "KHR_texture_basisu")]
    pub basisu: Option<ImageSource>,
    #[serde(rename = "EXT_texture_avif")]
    pub avif: Option<ImageSource>,
    #[serde(rename = "MSFT_texture_dds")]
    pub dds: Option<ImageSource>,
}

#[derive(Deserialize)]
pub(super) struct ImageSource {
    pub source: Option<Index<Image>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ExtendedMaterial {
    pbr_metallic_roughness: MetallicRoughness,
    pub emissive_texture: Option<TextureUse>,
    pub extensions: MaterialExtensions,
}

impl ExtendedMaterial {
    pub fn base_color_texture(&self) -> Option<&TextureUse> {
        match &self.extensions.specular_glossiness {
            Some(glossy) => glossy.diffuse_texture.as_ref(),
            None => self.pbr_metallic_roughness.base_color_texture.as_ref(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MetallicRoughness {
    base_color_texture: Option<TextureUse>,
}

#[derive(Default, Deserialize)]
pub(super) struct MaterialExtensions {
    #[serde(rename = "KHR_materials_unlit")]
    pub unlit: Option<IgnoredAny>,
    #[serde(rename = "KHR_materials_emissive_strength", default)]
    pub emission: Emission,
    #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
    pub specular_glossiness: Option<SpecularGlossiness>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Emission {
    pub emissive_strength: Option<f32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SpecularGlossiness {
    pub diffuse_factor: Option<[f32; 4]>,
    diffuse_texture: Option<TextureUse>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TextureUse {
    pub index: Index<Texture>,
    #[serde(default)]
    pub tex_coord: u32,
    #[serde(default)]
    pub extensions: TextureUseExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct TextureUseExtensions {
    #[serde(rename = "KHR_texture_transform", default)]
    pub transform: TextureTransform,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TextureTransform {
    pub offset: [f32; 2],
    pub rotation: f32,
    pub scale: Option<[f32; 2]>,
    pub tex_coord: Option<u32>,
}
