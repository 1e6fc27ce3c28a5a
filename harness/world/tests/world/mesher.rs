use std::collections::BTreeMap;

use proptest::prelude::*;
use viewproof_core::glam::{DAffine3, IVec3};
use viewproof_core::{Pose, Projection, Size, Still};
use viewproof_world::{Block, Voxels};

proptest! {
    #![proptest_config(crate::seeded(256))]

    /// The voxels cross section borders and lie below zero.
    #[test]
    fn a_face_is_meshed_exactly_where_no_neighbour_hides_it(
        is_glass in prop::collection::btree_map(prop::array::uniform3(-2..2), any::<bool>(), 1..40),
    ) {
        let mut voxels = Voxels::new(vec![Block::solid([1.0; 3]), Block::glass([0.5; 4])]);
        let mut expected = BTreeMap::new();
        for (&position, &glass) in &is_glass {
            voxels.set(position.into(), glass.into());
            for step in IVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
                if is_glass.get(&(IVec3::from(position) + step).to_array()).is_none_or(|&other| other && !glass) {
                    *expected.entry(glass).or_insert(0) += 2;
                }
            }
        }
        let still = Still::new(Size::new(1, 1).unwrap(), Pose::default(), Projection::default());
        let plan = still.model("world", &voxels.to_model().unwrap(), DAffine3::IDENTITY).plan().unwrap().plan;
        let mut found = BTreeMap::new();
        for draw in plan.scene_passes().flat_map(|pass| &pass.draws) {
            *found.entry(draw.blended).or_insert(0) += draw.geometry.triangles;
        }
        prop_assert_eq!(found, expected);
    }
}
