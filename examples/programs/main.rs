//! Each program draws on any adapter. On the reference it has an exact snapshot and known findings. A driver must agree
//! with that picture, and each of its passes is judged.

mod bevy_app;
mod cubecl_kernel;
mod on_bevy;
mod on_bevy_meshlets;
mod on_bevy_wireframe;
mod on_egui;
mod on_femtovg;
mod on_glyphon;
mod on_vello;
mod support;
mod version;

use viewproof_device::FindingKind::{Domain, OutOfBounds, Race, Uniformity, Unstable};
use viewproof_device::wgpu30::TestGpu;
use viewproof_device::{FindingKind, Platform, assert_picture_snapshot};

enum Refusal {
    /// With words of the first error.
    Uncaptured(&'static str),
    /// The program takes the error with a scope, and draws what it can.
    Scoped,
    /// The platform lacks a feature that the program needs, so the program is not started.
    MissingFeature,
}

struct Program {
    draw: fn(&wgpu::Instance) -> viewproof_device::Picture,
    /// Without these it leaves out what is being tested, or ends the process.
    needs: wgpu::Features,
    /// The most levels by which a driver may differ away from edges.
    levels: u8,
    /// How many pixels a driver may leave uncovered between two of its triangles.
    cracks: usize,
    /// Each has been read against the program's source, and is known by some of its words. Bevy joins a shader's imports
    /// in an order that changes from run to run, so its lines move, and two forms of a shader may share a finding.
    findings: &'static [(FindingKind, &'static str)],
    /// The platforms that refuse it.
    refusals: &'static [(Platform, Refusal)],
    /// The share of each pass that is tight on lavapipe, in every frame.
    tight: f64,
}

const BEVY: Program = Program {
    draw: on_bevy::draw,
    needs: wgpu::Features::empty(),
    // Its bloom is summed in floats with five or six bits of mantissa, which a driver may round either way.
    levels: 8,
    cracks: 0,
    // Its light clusters get infinite factors in a frame whose far slice is its first. Its mip generator swaps within quads
    // under `local_invocation_index < 64`, in two forms of that shader.
    findings: &[(Domain, "clustering Z slicing pass"), (Uniformity, "quadSwapX")],
    refusals: &[
        // Only a build for wasm32 leaves the arrays of cubes out of its PBR shader.
        (Platform::WebGl2, Refusal::Scoped),
        // Its GPU preprocessing binds 7 storage buffers, whatever the limit is.
        (Platform::LowEndAndroid, Refusal::Uncaptured("limit is 4, count was 7")),
    ],
    tight: 0.9,
};
const BEVY_MESHLETS: Program = Program {
    draw: on_bevy_meshlets::draw,
    needs: on_bevy_meshlets::NEEDS,
    levels: 2,
    cracks: 0,
    findings: &[
        // Three culling shaders normalize the far plane, which lies at infinity.
        (Domain, "meshlet_first_instance_cull"),
        (Domain, "meshlet_first_bvh_cull_dispatch"),
        (Domain, "meshlet_first_meshlet_cull"),
        // The software rasterizer calls `subgroupAny` after some invocations have returned.
        (Uniformity, "subgroupAny"),
        // A spare vertex is put at 0 / 0 on purpose.
        (Domain, "raster_hardware_first"),
        // The depth pyramid loads texels past the edge of its source.
        (OutOfBounds, "downsample_depth"),
        // A node keeps a small integer in the bits of a float. A device that flushes that subnormal loses whole meshes.
        (Unstable, "flushes subnormals"),
        // The light clusters and the mip generator are as above.
        (Domain, "clustering Z slicing pass"),
        (Uniformity, "quadSwapX"),
    ],
    refusals: &[
        (Platform::WebGl2, Refusal::MissingFeature),
        (Platform::WebGpu, Refusal::MissingFeature),
        (Platform::LowEndAndroid, Refusal::MissingFeature),
        (Platform::Apple, Refusal::MissingFeature),
    ],
    // The verdict does not bound what a pass with 64-bit atomics stores.
    tight: 0.0,
};
const BEVY_WIREFRAME: Program = Program {
    draw: on_bevy_wireframe::draw,
    needs: on_bevy_wireframe::NEEDS,
    levels: 2,
    cracks: 0,
    findings: BEVY.findings,
    refusals: &[
        (Platform::WebGl2, Refusal::MissingFeature),
        (Platform::WebGpu, Refusal::MissingFeature),
        (Platform::LowEndAndroid, Refusal::MissingFeature),
    ],
    // The verdict has no model of wireframes, so only their pixels that agree with the reference are tight.
    tight: 0.8,
};
const EGUI: Program = Program {
    draw: on_egui::draw,
    needs: wgpu::Features::empty(),
    levels: 1,
    cracks: 0,
    findings: &[],
    refusals: &[],
    tight: 0.9,
};
const FEMTOVG: Program = Program {
    draw: on_femtovg::draw,
    needs: wgpu::Features::empty(),
    levels: 1,
    // Two pieces of one dash meet at a pixel's centre. SwiftShader covers that pixel, and lavapipe does not.
    cracks: 1,
    findings: &[],
    refusals: &[],
    tight: 0.9,
};
const GLYPHON: Program = Program {
    draw: on_glyphon::draw,
    needs: wgpu::Features::empty(),
    levels: 1,
    cracks: 0,
    findings: &[],
    refusals: &[],
    tight: 0.9,
};
const VELLO: Program = Program {
    draw: on_vello::draw,
    needs: wgpu::Features::empty(),
    levels: 1,
    cracks: 0,
    // `coarse` reads a tile that another invocation then writes, with only `workgroupBarrier` between them. `fine` takes
    // 0 / 0 at a sweep gradient's centre, and tests for it with `phi != phi`, which a WGSL compiler may drop.
    findings: &[(Race, ":385:"), (Domain, ":1693:")],
    refusals: &[
        (Platform::WebGl2, Refusal::Uncaptured("limit is 0")),
        (Platform::LowEndAndroid, Refusal::Uncaptured("256 total invocations")),
    ],
    // Its passes link lists in no set order, and so are not judged.
    tight: 0.0,
};

impl Program {
    fn has_its_findings(&self) {
        let gpu = TestGpu::reference();
        gpu.check_portability(true);
        (self.draw)(&gpu.instance());
        let report = gpu.report();
        let is_match = |found: &viewproof_device::Finding, &(kind, words): &(FindingKind, &str)| {
            found.kind == kind && found.to_string().contains(words)
        };
        for found in &report.findings {
            assert!(self.findings.iter().any(|known| is_match(found, known)), "this is new: {found}");
        }
        for known in self.findings {
            assert!(
                report.findings.iter().any(|found| is_match(found, known)),
                "{known:?} is missing from {report}"
            );
        }
    }

    /// Where it is not refused, it draws the reference's picture, whichever of its paths it takes.
    fn runs_on(&self, platform: Platform) {
        let gpu = TestGpu::on(platform);
        let refusal =
            self.refusals.iter().find(|(refuser, _)| *refuser == platform).map(|(_, refusal)| refusal);
        let missing = self.needs - gpu.adapter().features();
        assert_eq!(
            matches!(refusal, Some(Refusal::MissingFeature)),
            !missing.is_empty(),
            "it lacks {missing:?}"
        );
        if !missing.is_empty() {
            return;
        }
        let picture = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| (self.draw)(&gpu.instance())));
        let report = gpu.report();
        if let Some(Refusal::Uncaptured(words)) = refusal {
            return assert!(
                report.findings.first().is_some_and(|first| first.message.contains(words)),
                "{report}"
            );
        }
        report.assert_clean();
        let picture = picture.expect("it draws");
        let reference = (self.draw)(&TestGpu::reference().instance());
        match refusal {
            Some(_) => assert!(picture != reference, "it is no longer refused"),
            None => support::assert_agree_away_from_edges(&reference, &picture, self.levels, 0),
        }
    }

    fn agrees_with_the_driver(&self) {
        support::driver_adapter(self.needs);
        let [reference, driver] =
            [TestGpu::reference().instance(), support::driver()].each_ref().map(self.draw);
        support::assert_agree_away_from_edges(&reference, &driver, self.levels, self.cracks);
    }

    fn is_judged_on_the_driver(&self) {
        let adapter = support::driver_adapter(self.needs);
        let info = adapter.get_info();
        let gpu = TestGpu::judged(adapter);
        (self.draw)(&gpu.instance());
        let report = gpu.report();
        for pass in report.passes.iter().filter(|pass| pass.tight < pass.written) {
            println!("{pass}");
        }
        let is_held = info.name.contains("llvmpipe") && info.backend == wgpu::Backend::Vulkan;
        report.assert_tight(if is_held { self.tight } else { 0.0 });
    }
}

macro_rules! tests {
    ($($name:ident: $program:ident),*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn has_its_snapshot() {
                let gpu = TestGpu::reference();
                let picture = ($program.draw)(&gpu.instance());
                gpu.report().assert_clean();
                assert_picture_snapshot!(stringify!($name), picture);
                // For the inspector's test on a large frame.
                let capture = concat!(env!("CARGO_TARGET_TMPDIR"), "/", stringify!($name), ".vpcap");
                gpu.save_capture(capture).expect("it is saved");
            }

            #[test]
            fn has_its_findings() {
                $program.has_its_findings();
            }

            #[test]
            fn on_webgl2() {
                $program.runs_on(Platform::WebGl2);
            }

            #[test]
            fn on_webgpu() {
                $program.runs_on(Platform::WebGpu);
            }

            #[test]
            fn on_android() {
                $program.runs_on(Platform::LowEndAndroid);
            }

            #[test]
            fn on_apple() {
                $program.runs_on(Platform::Apple);
            }

            #[test]
            #[ignore = "it needs a driver"]
            fn agrees_with_the_driver() {
                $program.agrees_with_the_driver();
            }

            #[test]
            #[ignore = "it needs a driver"]
            fn is_judged_on_the_driver() {
                $program.is_judged_on_the_driver();
            }
        }
    )*};
}

tests!(
    bevy: BEVY,
    bevy_meshlets: BEVY_MESHLETS,
    bevy_wireframe: BEVY_WIREFRAME,
    egui: EGUI,
    femtovg: FEMTOVG,
    glyphon: GLYPHON,
    vello: VELLO
);
