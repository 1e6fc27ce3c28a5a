//! Each program draws on any adapter. On the reference it has an exact snapshot and known findings. A driver must agree
//! with that picture, and each of its passes is judged.

mod on_bevy;
mod on_egui;
mod on_glyphon;
mod on_vello;
mod support;
mod version;

use viewproof_device::assert_picture_snapshot;
use viewproof_device::wgpu30::TestGpu;

/// Each with the most levels by which the driver may differ away from edges.
macro_rules! programs {
    ($($name:ident: $draw:path, $levels:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn has_its_snapshot() {
                let gpu = TestGpu::reference();
                let picture = $draw(&gpu.instance());
                gpu.report().assert_clean();
                assert_picture_snapshot!(stringify!($name), picture);
            }

            #[test]
            fn has_its_findings() {
                let gpu = TestGpu::reference();
                gpu.check_portability(true);
                $draw(&gpu.instance());
                println!("{}", gpu.report());
            }

            #[test]
            #[ignore = "it needs a driver"]
            fn agrees_with_the_driver() {
                support::assert_agree_away_from_edges(&$draw(&TestGpu::reference().instance()), &$draw(&support::driver()), $levels);
            }

            #[test]
            #[ignore = "it needs a driver"]
            fn is_judged_on_the_driver() {
                let gpu = TestGpu::judged(support::Opened::new(&support::driver()).adapter);
                $draw(&gpu.instance());
                gpu.report().passes.iter().for_each(|pass| println!("{pass}"));
                gpu.report().assert_clean();
            }
        }
    )*};
}

programs! {
    // Its bloom is summed in floats with five or six bits of mantissa, which a driver may round either way.
    bevy: on_bevy::draw, 8;
    egui: on_egui::draw, 1;
    glyphon: on_glyphon::draw, 1;
    vello: on_vello::draw, 1;
}
