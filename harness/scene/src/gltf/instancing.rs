//! `EXT_mesh_gpu_instancing`, as a child node for each instance.

use glam::{DVec3, Vec3};
use viewproof_core::model::Node;

use super::document::Document;
use super::extensions::Instancing;
use super::unit_rotation;
use crate::error::{Result, ensure};

/// Takes the surfaces from `node`, which is at `place` in the model, and gives them to its instances.
pub(super) fn instances(
    document: &Document<'_>,
    source: &Instancing,
    node: &mut Node,
    place: usize,
) -> Result<Vec<Node>> {
    let mut counts = source.attributes.values().map(|index| document.root.get(*index).map(|of| of.count.0));
    let Some(first) = counts.next() else { return Ok(Vec::new()) };
    ensure!(counts.all(|count| count == first), "its attributes differ in count");
    let count = first.ok_or("it uses an accessor that is out of range")? as usize;

    let triples =
        |name| source.attributes.get(name).map_or(Ok(Vec::new()), |index| document.vectors::<3>(*index));
    let translations = triples("TRANSLATION")?;
    let scales = triples("SCALE")?;
    let rotations =
        source.attributes.get("ROTATION").map_or(Ok(Vec::new()), |index| document.vectors(*index))?;
    let surfaces = std::mem::take(&mut node.surfaces);
    let instance = |index: usize| {
        let mut instance = Node::drawing(surfaces.iter().cloned());
        instance.parent = Some(place);
        instance.weights = node.weights.clone();
        instance.translation = translations.get(index).map_or(DVec3::ZERO, |by| Vec3::from(*by).as_dvec3());
        instance.rotation = rotations.get(index).copied().map_or(instance.rotation, unit_rotation);
        instance.scale = scales.get(index).map_or(DVec3::ONE, |by| Vec3::from(*by).as_dvec3());
        instance
    };
    Ok((0..count).map(instance).collect())
}
