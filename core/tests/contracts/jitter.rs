use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use viewproof_core::extraction::{ExtractedView, Extractor, SceneCamera};
use viewproof_core::glam::{DVec2, DVec3};
use viewproof_core::{Bounds, CameraScalars, Pose, Projection, Size, SunShadows, ViewMatrices};

fn size() -> Size {
    Size::new(64, 32).unwrap()
}

fn jittering() -> Extractor {
    Extractor::new(0).aspect(2.0).jitter(size())
}

/// In pixels from the middle with +y up, and the depth.
fn project(matrices: &ViewMatrices, point: DVec3) -> DVec3 {
    matrices.view_projection().project_point3(point - matrices.eye) * DVec3::new(32.0, 16.0, 1.0)
}

fn cameras() -> impl Strategy<Value = SceneCamera> {
    let lens = prop_oneof![
        (20.0..120.0).prop_map(|fov| Projection::perspective(fov, 0.1, 200.0).unwrap()),
        (1.0..30.0).prop_map(|height| Projection::orthographic(height, 0.1, 200.0).unwrap()),
    ];
    (
        lens,
        prop::array::uniform2(-0.5..0.5),
        prop::array::uniform3(-1e3..1e3),
        prop::array::uniform3(-180.0..180.0),
    )
        .prop_map(|(lens, shift, position, angles)| {
            SceneCamera::new(
                Pose { position: position.into(), angles: angles.into() },
                lens.shifted(shift).unwrap(),
            )
        })
}

/// A point that the camera sees at this pixel, this far ahead.
fn seen_at(scalars: &CameraScalars, pixel: [f64; 2], distance: f64) -> DVec3 {
    let ray = scalars.ray(pixel.into(), size());
    ray.origin + (distance - 0.1) * ray.step
}

#[test]
fn jitter_is_halton_and_advances_only_when_a_camera_is_found() {
    let camera = SceneCamera::new(Pose::default(), Projection::default());
    let mut view = ExtractedView::default();
    let expected = [(0, -3), (-4, 3), (4, -7), (-6, -1), (2, 5), (-2, -5), (6, 1), (-7, 7), (0, -3)];
    for (sixteenths, eighteenths) in expected {
        jittering().extract([&camera], &mut view).unwrap();
        jittering().extract([], &mut view).unwrap();
        assert!(
            view.jitter()
                .abs_diff_eq(DVec2::new(f64::from(sixteenths) / 16.0, f64::from(eighteenths) / 18.0), 1e-12)
        );
        assert_eq!(view.jitter_change(), DVec2::ZERO);
    }
    let mut across =
        |extractor: Extractor| extractor.extract([&camera], &mut view).map(|_| view.jitter().x).unwrap();
    assert_eq!([(); 3].map(|()| across(jittering().jitter_period(2))), [-0.25, 0.0, -0.25]);
    assert_eq!(across(jittering().jitter(Size::new(64, 0).unwrap())), 0.0);
    assert_eq!(view.matrices(), Some(&view.scalars().unwrap().plain_matrices()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn jitter_moves_matrices_and_culling_but_no_scalar(camera in cameras(), x in 0.5..63.5, y in 0.5..31.5, distance in 1.0..150.0) {
        let mut view = ExtractedView::default();
        let mut last = None::<(CameraScalars, DVec3)>;
        for _ in 0..8 {
            jittering().extract([&camera], &mut view).unwrap();
            let scalars = *view.scalars().unwrap();
            let matrices = view.matrices().unwrap();
            let point = seen_at(&scalars, [x, y], distance);
            let plain = scalars.plain_matrices();
            let unmoved = project(&plain, point);
            let moved = project(matrices, point);
            prop_assert!(unmoved.truncate().abs_diff_eq(DVec2::new(x - 32.0, 16.0 - y), 1e-6));
            prop_assert!((moved - unmoved).abs_diff_eq(view.jitter().extend(0.0), 1e-6));

            let unproject = |matrices: &ViewMatrices, at: DVec3| matrices.unproject(at.truncate() / DVec2::new(32.0, 16.0), at.z);
            prop_assert!(unproject(matrices, moved).abs_diff_eq(point, 1e-5));
            if let Some((old_scalars, old_place)) = last.replace((scalars, moved)) {
                prop_assert_eq!(scalars, old_scalars);
                prop_assert!(unproject(view.previous_matrices().unwrap(), old_place).abs_diff_eq(point, 1e-5));
            }
            let outside = seen_at(&scalars, [-0.2, y], distance);
            let may_see = |matrices: &ViewMatrices| matrices.frustum().may_see(Bounds { min: outside, max: outside });
            prop_assert!(distance > 20.0 || may_see(matrices) == (view.jitter().x > 0.2) && !may_see(&plain));
        }
    }

    #[test]
    fn scalars_give_scale_and_cascades(camera in cameras(), x in 0.01..63.99, y in 0.01..31.99, distance in 0.2..49.9) {
        let mut view = ExtractedView::default();
        jittering().extract([&camera], &mut view).unwrap();
        let scalars = view.scalars().unwrap();
        let point = seen_at(scalars, [x, y], distance);
        let one_pixel = point.distance(seen_at(scalars, [x, y + 1.0], distance));
        prop_assert!((one_pixel * scalars.screen_height_scale(32, distance) - 1.0).abs() < 1e-6);

        let cascades = SunShadows::new([1.0, 3.0, 2.0], 50.0, 3, 64).unwrap().fit(scalars);
        let map = cascades.iter().find(|cascade| distance < cascade.farthest).unwrap().matrices;
        let in_map = |point| map.view_projection().project_point3(point - map.eye);
        prop_assert!(in_map(point).truncate().abs().max_element() < 63.0 / 64.0 && (0.0..1.0).contains(&in_map(point).z));
        // The world's origin lies on a texel's corner wherever the camera is, so the texels never slide.
        let origin = 32.0 * in_map(DVec3::ZERO).truncate();
        prop_assert!(origin.abs_diff_eq(origin.round(), 1e-4));
    }
}
