//! A pick names what a camera was aimed at, from any side and under any transform.

use proptest::prelude::*;
use viewproof_core::engine::{Engine, Mount};
use viewproof_core::glam::DVec3;
use viewproof_core::model::{Material, Mesh, Model};
use viewproof_core::{Pick, Pose, Transform};

use crate::idle::{Idle, add_view};
use crate::machine::seeded;

fn picked(mount: Mount, eye: DVec3, target: DVec3) -> Option<Pick> {
    let mut engine = Engine::new();
    engine.mount("model", mount).unwrap();
    let view = add_view(&mut engine, "view", Pose::at(eye).looking_at(target));
    engine.configure(view, |settings| settings.pick = Some([32.0, 16.0])).unwrap();
    engine.frame(&mut Idle::default(), &mut (), 0.0).unwrap();
    engine.picked(view).unwrap().cloned()
}

fn triple(range: std::ops::Range<f64>) -> impl Strategy<Value = DVec3> {
    prop::array::uniform3(range).prop_map(DVec3::from)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_ray_hits_the_front_of_a_triangle_and_nothing_beside_it(
        (position, angles, scale) in (triple(-9.0..9.0), triple(-180.0..180.0), triple(0.5..3.0)),
        (u, v, from, double_sided) in (-0.3..1.3, -0.3..1.3, triple(-5.0..5.0), any::<bool>()),
    ) {
        prop_assume!(from.z.abs() > 1.0);
        let corners = [[1.0, 2.0, 3.0], [5.0, 3.0, 3.0], [2.0, 5.0, 3.0]];
        let mesh = Mesh::builder(corners).indices([0, 0, 0, 0, 1, 2]).build().unwrap();
        let mut material = Material::default();
        material.double_sided = double_sided;
        let transform = Transform { pose: Pose { position, angles }, scale };
        let local = DVec3::new(1.0 + 4.0 * u + v, 2.0 + u + 3.0 * v, 3.0);
        let [eye, target] = [local + from, local].map(|point| transform.matrix().transform_point3(point));
        let pick = picked(Mount::new(Model::from_mesh(mesh, material).unwrap()).at(transform), eye, target);
        prop_assert_eq!(pick.is_some(), u > 0.0 && v > 0.0 && u + v < 1.0 && (from.z > 0.0 || double_sided));
        prop_assert!(pick.is_none_or(|pick| pick.triangle == 1 && pick.block.is_none() && pick.position.abs_diff_eq(target, 1e-6)));
    }

    #[test]
    fn a_block_is_the_one_behind_the_face_even_at_its_edge(
        block in prop::array::uniform3(-20..20),
        (axis, along, from) in (0..3usize, 0.1..0.9f64, triple(1.0..5.0)),
        (first, on_the_edge) in (0..3usize, any::<bool>()),
    ) {
        let [out, u, v] = [0, 1, 2].map(|step| DVec3::AXES[(axis + step) % 3]);
        let min = DVec3::from(block.map(f64::from));
        let mut corners = [DVec3::ZERO, u, u + v].map(|corner| (min + out + corner).as_vec3().to_array());
        corners.rotate_left(first);
        let model = Model::from_mesh(Mesh::builder(corners).build().unwrap(), Material::default()).unwrap();
        let target = min + out + along * v + if on_the_edge { u } else { 0.95 * u };
        let pick = picked(Mount::new(model).of_blocks(), target + from, target).unwrap();
        prop_assert_eq!((pick.block, pick.bounds.min, pick.bounds.max), (Some(block), min, min + 1.0));
    }
}
