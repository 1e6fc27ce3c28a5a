//! Animation, skins and mip levels, against numbers worked out by hand.

use viewproof_core::glam::{DAffine3, DVec3};
use viewproof_core::model::{
    Channel, Clip, Interpolation, Material, Mesh, MeshBuilder, Model, Node, Property, Sampler, Texture,
    Topology,
};

use crate::idle::Outcome;

fn point() -> MeshBuilder {
    Mesh::builder([[1.0, 0.0, 0.0]]).topology(Topology::Points)
}

fn node(mesh: MeshBuilder) -> Node {
    Node::drawing([(mesh.build().unwrap().into(), Material::default())])
}

fn place(model: &Model, clip: Option<usize>, seconds: f64) -> DVec3 {
    model.bounds(clip, seconds).unwrap().unwrap().min
}

#[test]
fn a_channel_holds_before_its_keys_interpolates_between_them_and_loops() -> Outcome {
    let cubic = vec![9.0, 2.0, 3.0, -1.0, 10.0, 9.0];
    for (interpolation, times, keys, expected) in [
        (Interpolation::Step, vec![1.0, 5.0], vec![2.0, 10.0], 2.0),
        (Interpolation::Linear, vec![1.0, 5.0], vec![2.0, 10.0], 4.0),
        // Hermite's weights at a quarter are 27, 4.5, 5 and −1.5 in 32, and tangents count per second.
        (
            Interpolation::CubicSpline,
            vec![1.0, 5.0],
            cubic,
            (27.0 * 2.0 + 4.5 * 12.0 + 5.0 * 10.0 + 1.5 * 4.0) / 32.0,
        ),
    ] {
        let channel = Channel::new(0, Property::Weights, interpolation, times, keys)?;
        let node = node(point().morph_target(vec![[0.0, 1.0, 0.0]], Vec::new()));
        let model = Model::new(vec![node], vec![Clip::new("rise", vec![channel])])?;
        assert_eq!((model.clips()[0].name(), model.clips()[0].duration_seconds()), ("rise", 5.0));
        assert_eq!(
            [0.5, 2.0, 12.0, -3.0].map(|seconds| place(&model, Some(0), seconds).y),
            [2.0, expected, expected, expected]
        );
    }
    Ok(())
}

#[test]
fn a_clip_of_no_length_shows_its_key() -> Outcome {
    let channel = Channel::new(
        0,
        Property::Translation,
        Interpolation::Linear,
        vec![0.0, 0.0],
        vec![0.0, 3.0, 0.0, 0.0, 7.0, 0.0],
    )?;
    let model = Model::new(vec![node(point())], vec![Clip::new("", vec![channel])])?;
    assert_eq!(place(&model, Some(0), 3.0), DVec3::new(1.0, 7.0, 0.0));
    Ok(())
}

#[test]
fn joint_weights_are_scaled_to_one_and_none_means_the_first_joint() -> Outcome {
    for (weights, expected) in [([1.0, 3.0], [1.0, 2.0, 12.0]), ([0.0, 0.0], [1.0, 8.0, 0.0])] {
        let mut joint = Node::default();
        let mut skinned = node(point().influences([[(0, weights[0]), (1, weights[1]), (0, 0.0), (0, 0.0)]]));
        joint.scale = DVec3::new(1.0, 2.0, 4.0);
        skinned.joints = [DVec3::Y, DVec3::Z].map(|axis| (0, DAffine3::from_translation(4.0 * axis))).into();
        assert_eq!(place(&Model::new(vec![joint, skinned], Vec::new())?, None, 0.0), expected.into());
    }
    Ok(())
}

#[test]
fn a_mip_level_is_the_mean_in_linear_light_of_what_each_texel_covers() -> Outcome {
    let row = [[255, 0, 0, 250], [0, 0, 0, 0], [0, 255, 0, 100], [0, 0, 0, 0], [0, 0, 255, 51]];
    for [width, height] in [[5, 1], [1, 5]] {
        let texture = Texture::new(width, height, row.as_flattened(), Sampler::default())?;
        // Shares of 0.4 and 0.2 are the levels 170 and 124.
        assert_eq!(texture.levels()[1].texels, [[170, 124, 0, 120], [0, 124, 170, 40]]);
        assert_eq!([texture.levels().len(), texture.with_mip_levels(1).levels().len()], [3, 2]);
    }
    Ok(())
}
