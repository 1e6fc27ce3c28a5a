//! Each program draws on any adapter. On the reference it has an exact snapshot, and a driver must agree with that.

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
            #[ignore = "it needs a driver"]
            fn agrees_with_the_driver() {
                let driver = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
                support::assert_agree_away_from_edges(&$draw(&TestGpu::reference().instance()), &$draw(&driver), $levels);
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
