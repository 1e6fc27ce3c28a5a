//! What a frame costs the host once it is warm.

use proptest::prelude::*;
use viewproof_core::camera::{Camera, Follow};
use viewproof_core::engine::{Engine, Mount, Subscription, ViewSettings};
use viewproof_core::model::{Layer, Material, Mesh, Model};
use viewproof_core::private::Recorder;
use viewproof_core::upload::{DirtySet, TypedBuffer, UploadRing};
use viewproof_core::{Pose, Size};

use crate::idle::{Idle, Outcome};
use crate::machine::seeded;

#[test]
fn a_warm_frame_of_moving_models_allocates_nothing() -> Outcome {
    let mut engine = Engine::new();
    let mut backend = Idle::default();
    let names: Vec<String> = (0..100).map(|number| number.to_string()).collect();
    for (name, layer) in names.iter().zip([Layer::Diffuse, Layer::Alpha, Layer::Fluid].into_iter().cycle()) {
        let mesh = Mesh::builder([[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]).build()?;
        engine
            .mount(name, Mount::new(Model::from_mesh(mesh, Material::colored([1.0; 4]).in_layer(layer))?))?;
    }
    for name in &names[..20] {
        let camera = Camera::fixed(Follow::new(name.as_str()).offset([0.0, 0.0, 20.0]))?;
        let view = engine.add_view(name, ViewSettings::new(Size::new(8, 8)?), camera)?;
        engine.subscribe(view, Subscription::default().on_frame(|_, _| Ok(())))?;
    }
    let mut frame = |number: u32| {
        for (name, place) in names.iter().zip(0..) {
            let mut appearance = engine.appearance(name).unwrap();
            appearance.transform = Pose::at([f64::from(place), f64::from(place * number % 3), 0.0]).into();
            engine.set_appearance(name, appearance).unwrap();
        }
        let drawn = engine.frame(&mut backend, &mut (), number.into()).unwrap().views.len();
        let plan = engine.last_plan();
        assert!(drawn == 20 && !plan.omissions.is_empty() && plan.writes().next().is_some());
    };
    assert!(allocation_counter::measure(|| (0..12).for_each(&mut frame)).count_total > 0);
    assert_eq!(allocation_counter::measure(|| (12..24).for_each(&mut frame)).count_total, 0);
    Ok(())
}

#[test]
fn a_plan_shares_the_bytes_that_it_uploads_and_keeps_them_as_they_were() -> Outcome {
    let mut recorder = Recorder::default();
    let mut ring = UploadRing::new();
    let mut buffer = TypedBuffer::new(2);
    buffer.update_all(&[[1u8; 3], [2; 3]])?;
    recorder.upload(&mut ring, &mut buffer)?;
    let plan = recorder.seal().clone();
    assert_eq!(plan.writes().next().map(|write| write.bytes.as_ptr()), Some(buffer.bytes()?.as_ptr()));
    buffer.update_all(&[[9; 3]])?;
    let writes: Vec<_> = plan.writes().map(|write| (write.offset_bytes, write.bytes)).collect();
    assert_eq!(writes, [(0, &[1, 1, 1, 2][..]), (4, &[2, 2, 0, 0])]);
    Ok(())
}

#[test]
fn writes_merge_over_a_short_gap_and_over_a_long_one_when_much_changed() -> Outcome {
    for (changed, writes) in [
        (vec![0, 5, 11], 2),
        ((0..64).chain([192, 322]).collect(), 2),
        ((0..61).chain([99, 199]).collect(), 3),
    ] {
        let mut recorder = Recorder::default();
        let mut buffer = TypedBuffer::<[u8; 64]>::new(1024);
        let mut ring = UploadRing::with_slots(std::num::NonZeroUsize::MIN);
        recorder.upload(&mut ring, &mut buffer)?;
        recorder.seal();
        for index in &changed {
            buffer.update_range(*index, &[[1; 64]])?;
        }
        recorder.upload(&mut ring, &mut buffer)?;
        assert_eq!(recorder.seal().writes().count(), writes, "{changed:?}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn runs_equal_those_of_a_walk_over_each_element(
        spans in prop::collection::vec((0..600usize, 1..80usize), 0..8),
        gap in prop_oneof![0..4usize, 58..70usize, 0..300usize],
    ) {
        let dirty: std::collections::BTreeSet<usize> = spans.iter().flat_map(|&(start, count)| start..start + count).collect();
        let sorted = Vec::from_iter(dirty.iter().copied());
        let walked: Vec<_> = sorted.chunk_by(|a, b| b - a <= gap + 1).map(|run| run[0]..run[run.len() - 1] + 1).collect();
        prop_assert_eq!(Vec::from_iter(DirtySet::from_iter(dirty).runs(gap)), walked);
    }
}
