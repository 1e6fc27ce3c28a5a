//! What each extension means for the picture, so that no file is drawn wrong in silence.

use std::collections::BTreeSet;

use gltf_json::Root;

use crate::error::Result;
use crate::gaps::Gap;

/// The loader reads these.
const READ: [&str; 11] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
];

/// How the names start of those that change only what is never drawn: a file's lights, the inputs of physically
/// based shading, behaviour, sound and metadata.
const IGNORED: [&str; 34] = [
    "ADOBE_materials_clearcoat_",
    "AGI_",
    "EXT_instance_features",
    "EXT_lights_",
    "EXT_mesh_features",
    "EXT_mesh_manifold",
    "EXT_structural_metadata",
    "KHR_audio",
    "KHR_implicit_shapes",
    "KHR_lights_",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_dispersion",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_physics_",
    "KHR_xmp",
    "MOZ_hubs_components",
    "MSFT_audio_emitter",
    "MSFT_lod",
    "MSFT_packing_",
    "OMI_",
    "VRM",
    "VRMC_springBone",
    "VRMC_vrm",
    // These three matter only for a texture that is drawn and has no other image, which is refused there.
    "EXT_texture_avif",
    "KHR_texture_basisu",
    "MSFT_texture_dds",
];

/// A file can be drawn without these, though not as it was meant to look.
const LACKED: [(&str, &str); 7] = [
    ("ADOBE_materials_thin_transparency", "what should be clear is opaque"),
    ("KHR_animation_pointer", "what it animates stays still"),
    ("KHR_interactivity", "its behaviours do not run"),
    ("KHR_materials_diffuse_transmission", "no light comes through from behind"),
    ("KHR_materials_transmission", "what should be clear is opaque"),
    ("VRMC_materials_mtoon", "there is no toon shading or outline"),
    ("VRMC_node_constraint", "nodes do not follow each other"),
];

/// Refuses a file that cannot be drawn. Otherwise it lists each extension that the picture lacks.
pub(super) fn gaps(root: &Root) -> Result<BTreeSet<Gap>> {
    let mut gaps = BTreeSet::new();
    for name in root.extensions_required.iter().chain(&root.extensions_used) {
        let effect = match LACKED.iter().find(|(lacked, _)| lacked == name) {
            Some((_, effect)) => effect,
            None if READ.contains(&&**name) || IGNORED.iter().any(|start| name.starts_with(start)) => {
                continue;
            }
            None if root.extensions_required.contains(name) => {
                let way_on = "export it again without that extension";
                return Err(
                    format!("it requires the extension {name}, which is not supported: {way_on}").into()
                );
            }
            None => "the picture may differ from what was meant",
        };
        gaps.insert(Gap::new(
            name,
            format!("it uses the extension {name}, which is not supported, so {effect}"),
        ));
    }
    Ok(gaps)
}
