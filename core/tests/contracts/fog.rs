use viewproof_core::engine::RenderDistance;
use viewproof_core::{Fluid, Fog, FogModel};

#[test]
fn range_and_colour_ease_to_their_new_values_and_arrive() {
    let fog = |fluid| Fog::new(FogModel::Linear, RenderDistance::default(), [1.0; 3], fluid);
    let air = fog(None);
    let water = fog(Some(Fluid::new([0.0; 3], 10.0)));
    assert_eq!((air.range, water.range), (128.0, 12.8));
    let steps: Vec<Fog> =
        std::iter::successors(Some(air), |fog| (*fog != water).then(|| fog.eased_towards(water)))
            .take(99)
            .collect();
    assert!((10..60).contains(&steps.len()), "it took {} frames", steps.len());
    assert!(
        steps.windows(2).all(|pair| pair[1].range < pair[0].range && pair[1].color[0] < pair[0].color[0])
    );
}
