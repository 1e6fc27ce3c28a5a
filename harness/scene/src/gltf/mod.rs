//! glTF 2.0 and GLB files: the node tree, skins, cameras and animations.

mod accessor;
mod compression;
mod document;
mod extensions;
mod instancing;
mod limits;
mod material;
mod primitive;
mod support;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DMat4, DQuat, DVec4, Vec3};
use gltf_json::{self as json, animation};
use viewproof_core::Projection;
use viewproof_core::model::{Channel, Clip, Interpolation, Material, Mesh, Model, Node, Property};
use viewproof_core::private::loading;
use viewproof_core::private::memory::{self, Activity};

use self::document::{Document, valid};
use self::material::Materials;
use crate::error::{At, Result, ensure};
use crate::model_file::{ModelCamera, ModelFile};

type LoadedSurfaces = Vec<(Arc<Mesh>, Material)>;

/// The file's nodes with each parent before its children, and those of its scene first.
struct Walk {
    /// Each node's index in the file, with its parent's place in the walk.
    order: Vec<(usize, Option<usize>)>,
    in_scene: usize,
    /// Each of the file's nodes' place in the walk.
    places: Vec<usize>,
}

impl Walk {
    fn new(root: &json::Root) -> Result<Self> {
        let children = |node: usize| root.nodes[node].children.iter().flatten().map(|child| child.value());
        let mut has_parent = vec![false; root.nodes.len()];
        for child in (0..root.nodes.len()).flat_map(children) {
            ensure!(
                !std::mem::replace(&mut has_parent[child], true),
                "node {child} has two parents, or is in a cycle"
            );
        }
        let all_roots = || (0..root.nodes.len()).filter(|&node| !has_parent[node]);
        let scene = root.scene.and_then(|scene| root.get(scene)).or(root.scenes.first());
        let shown: Vec<usize> = scene.map_or_else(
            || all_roots().collect(),
            |scene| scene.nodes.iter().map(|node| node.value()).collect(),
        );

        let mut walk = Self { order: Vec::new(), in_scene: 0, places: vec![usize::MAX; root.nodes.len()] };
        // Nodes outside the scene draw nothing, but a skin may use them as joints.
        for (position, top) in shown.iter().copied().chain(all_roots()).enumerate() {
            ensure!(!has_parent[top], "node {top} is a root of the scene, but has a parent or is in a cycle");
            let mut waiting = if walk.places[top] == usize::MAX { vec![(top, None)] } else { Vec::new() };
            while let Some((node, parent)) = waiting.pop() {
                walk.places[node] = walk.order.len();
                waiting.extend(children(node).rev().map(|child| (child, Some(walk.order.len()))));
                walk.order.push((node, parent));
            }
            if position < shown.len() {
                walk.in_scene = walk.order.len();
            }
        }
        match walk.places.iter().position(|&place| place == usize::MAX) {
            Some(node) => Err(format!("node {node} is in a cycle").into()),
            None => Ok(walk),
        }
    }
}

pub(crate) fn load(bytes: &[u8], folder: &Path) -> Result<ModelFile> {
    let mut document = Document::parse(bytes, folder)?;
    let mut gaps = support::gaps(&document.root)?;
    limits::check(&document)?;
    document.decompress()?;
    let root = &document.root;
    let walk = Walk::new(&document.root)?;
    let mut materials = Materials::new(&document);
    let mut meshes = vec![None; root.meshes.len()];
    let mut nodes = Vec::new();
    let mut shown = Vec::<bool>::new();
    // Instances follow the file's own nodes.
    let mut instances = Vec::new();
    let mut instances_of = BTreeMap::new();
    for (place, &(index, parent)) in walk.order.iter().enumerate() {
        let source = &root.nodes[index];
        let mut node = node(&document, source, &walk).at(format_args!("node {index}"))?;
        node.parent = parent;
        let more = &document.extended.nodes[index].extensions;
        let is_visible = more.visibility.as_ref().is_none_or(|visibility| visibility.visible != Some(false));
        shown.push(is_visible && parent.map_or(place < walk.in_scene, |parent| shown[parent]));
        if let Some(mesh) = source.mesh.filter(|_| shown[place]).map(|mesh| mesh.value()) {
            if meshes[mesh].is_none() {
                meshes[mesh] = Some(
                    surfaces(&document, &mut materials, &root.meshes[mesh])
                        .at(format_args!("mesh {mesh}"))?,
                );
            }
            node.surfaces = meshes[mesh].clone().unwrap_or_default();
            node.weights = source
                .weights
                .iter()
                .chain(&root.meshes[mesh].weights)
                .next()
                .into_iter()
                .flatten()
                .map(|&w| w.into())
                .collect();
            if let Some(instancing) = &more.instancing {
                let first = walk.order.len() + instances.len();
                let made = instancing::instances(&document, instancing, &mut node, place);
                instances.extend(made.at(format_args!("node {index}: its instances"))?);
                instances_of.insert(place, first..walk.order.len() + instances.len());
            }
        }
        nodes.push(node);
    }
    nodes.append(&mut instances);
    gaps.append(&mut materials.gaps);
    let clips = root.animations.iter().enumerate().map(|(index, source)| {
        clip(&document, index, source, &walk, &instances_of).at(format_args!("animation {index}"))
    });
    let model = Model::new(nodes, clips.collect::<Result<_>>()?)?;

    let mut cameras = Vec::new();
    for (&(index, _), matrix) in walk.order[..walk.in_scene].iter().zip(loading::rest_matrices(&model)) {
        if let Some((number, camera)) =
            root.nodes[index].camera.and_then(|number| Some((number, root.get(number)?)))
        {
            let name = document.extended.cameras[number.value()]
                .name
                .clone()
                .or_else(|| document.extended.nodes[index].name.clone());
            cameras.push(ModelCamera {
                name,
                matrix,
                projection: projection(camera).at(format_args!("camera {number}"))?,
            });
        }
    }
    Ok(ModelFile { model, cameras, gaps: gaps.into_iter().collect() })
}

fn affine(columns: &[f32; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(&columns.map(f64::from)))
}

fn unit_rotation(components: [f32; 4]) -> DQuat {
    DQuat::from_vec4(DVec4::from(components.map(f64::from)).normalize_or(DVec4::W))
}

fn node(document: &Document<'_>, source: &json::Node, walk: &Walk) -> Result<Node> {
    let mut node = Node::default();
    node.matrix = source.matrix.as_ref().map_or(DAffine3::IDENTITY, affine);
    node.translation = Vec3::from(source.translation.unwrap_or_default()).as_dvec3();
    node.rotation = unit_rotation(source.rotation.unwrap_or_default().0);
    node.scale = Vec3::from(source.scale.unwrap_or([1.0; 3])).as_dvec3();
    if let Some(skin) = source.skin.and_then(|skin| document.root.get(skin)) {
        let binds = match skin.inverse_bind_matrices {
            Some(accessor) => document.vectors(accessor)?.iter().map(affine).collect(),
            None => vec![DAffine3::IDENTITY; skin.joints.len()],
        };
        ensure!(
            binds.len() >= skin.joints.len(),
            "its skin has {} joints but {} matrices",
            skin.joints.len(),
            binds.len()
        );
        node.joints = skin.joints.iter().map(|joint| walk.places[joint.value()]).zip(binds).collect();
    }
    Ok(node)
}

fn surfaces(
    document: &Document<'_>,
    materials: &mut Materials<'_>,
    mesh: &json::Mesh,
) -> Result<LoadedSurfaces> {
    let mut surfaces = Vec::new();
    for (index, source) in mesh.primitives.iter().enumerate() {
        let (material, mappings) = materials.get(source.material)?;
        let mesh = primitive::mesh(document, source, mappings).at(format_args!("primitive {index}"))?;
        surfaces.extend(mesh.map(|mesh| (Arc::new(mesh), material)));
    }
    Ok(surfaces)
}

fn clip(
    document: &Document<'_>,
    index: usize,
    source: &json::Animation,
    walk: &Walk,
    instances_of: &BTreeMap<usize, Range<usize>>,
) -> Result<Clip> {
    let mut channels = Vec::new();
    for channel in &source.channels {
        let sampler =
            source.samplers.get(channel.sampler.value()).ok_or("a channel's sampler is out of range")?;
        let node = *walk.places.get(channel.target.node.value()).ok_or("a channel's node is out of range")?;
        let property = match valid(&channel.target.path)? {
            animation::Property::Translation => Property::Translation,
            animation::Property::Rotation => Property::Rotation,
            animation::Property::Scale => Property::Scale,
            animation::Property::MorphTargetWeights => Property::Weights,
        };
        let interpolation = match valid(&sampler.interpolation)? {
            animation::Interpolation::Step => Interpolation::Step,
            animation::Interpolation::Linear => Interpolation::Linear,
            animation::Interpolation::CubicSpline => Interpolation::CubicSpline,
        };
        let times = document.numbers(sampler.input)?.0;
        let values = document.numbers(sampler.output)?.0;
        // Morph weights are no part of a transform, so instances do not inherit them.
        let moved = instances_of.get(&node).filter(|_| property == Property::Weights).cloned();
        let moved = moved.unwrap_or(node..node + 1);
        memory::ensure(Activity::Loading, (4 * (times.len() + values.len()) * moved.len()) as u64)?;
        for node in moved {
            channels.push(Channel::new(node, property, interpolation, times.clone(), values.clone())?);
        }
    }
    Ok(Clip::new(document.extended.animations[index].name.clone().unwrap_or_default(), channels))
}

fn projection(camera: &json::Camera) -> Result<Projection> {
    Ok(match (&camera.perspective, &camera.orthographic) {
        (Some(lens), _) => {
            let projection = Projection::perspective(
                f64::from(lens.yfov).to_degrees(),
                lens.znear.into(),
                lens.zfar.unwrap_or(f32::INFINITY).into(),
            )?;
            projection.with_aspect(lens.aspect_ratio.unwrap_or(0.0).into())
        }
        (None, Some(lens)) => {
            let projection = Projection::orthographic(
                2.0 * f64::from(lens.ymag.abs()),
                lens.znear.into(),
                lens.zfar.into(),
            )?;
            projection.with_aspect((lens.xmag / lens.ymag).abs().into())
        }
        (None, None) => return Err("it has no projection".into()),
    })
}
