//! A simulated surface asks of a program what wgpu's documentation does.

use viewproof_device::{Fault, Simulation, TestGpu};
use wgpu::{CurrentSurfaceTexture, TextureFormat};

use super::{failure, passes};
use crate::support::alone;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bug {
    None,
    NeverConfiguresAgain,
    KeepsALostSurface,
    PanicsWhenOccluded,
    IgnoresARefusal,
    HardCodes(TextureFormat),
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![a_surface_must_be_tended, a_format_must_be_asked_for, a_trace_of_format_1_keeps_its_meaning]
}

fn present_frames(gpu: &TestGpu, bug: Bug) {
    let (device, queue) = gpu.open();
    let mut surface = gpu.surface([4, 4]);
    let mut config = surface.get_default_config(&gpu.adapter(), 4, 4).expect("it is supported");
    if let Bug::HardCodes(format) = bug {
        config.format = format;
    }
    let configure = |surface: &wgpu::Surface<'_>| loop {
        let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
        surface.configure(&device, &config);
        match pollster::block_on(scope.pop()) {
            Some(error) if bug != Bug::IgnoresARefusal => {
                assert!(error.to_string().contains("in use"), "{error}")
            }
            _ => break,
        }
    };
    configure(&surface);
    let mut presented = 0;
    for _ in 0..60 {
        match surface.get_current_texture() {
            CurrentSurfaceTexture::Success(frame) | CurrentSurfaceTexture::Suboptimal(frame) => {
                queue.present(frame);
                presented += 1;
            }
            CurrentSurfaceTexture::Occluded => assert!(bug != Bug::PanicsWhenOccluded),
            CurrentSurfaceTexture::Timeout => {}
            CurrentSurfaceTexture::Lost if bug != Bug::KeepsALostSurface => {
                surface = gpu.surface([4, 4]);
                configure(&surface);
            }
            _ if bug == Bug::NeverConfiguresAgain => {}
            _ => configure(&surface),
        }
    }
    assert!(presented > 20, "the window stays blank");
}

#[track_caller]
fn is_found(fault: Fault, bug: Bug, words: [&str; 2]) {
    let found = failure(Simulation::new(200).with(fault), |gpu| present_frames(gpu, bug));
    assert!(
        found.faults().len() == 1 && words.iter().all(|words| found.to_string().contains(words)),
        "{found}"
    );
}

fn a_surface_must_be_tended() {
    passes(Simulation::new(50).with(Fault::SurfaceChanges).with(Fault::SurfaceRefuses), |gpu| {
        present_frames(gpu, Bug::None)
    });
    is_found(
        Fault::SurfaceChanges,
        Bug::NeverConfiguresAgain,
        ["stays blank", "of the surface was Outdated"],
    );
    is_found(
        Fault::SurfaceChanges,
        Bug::KeepsALostSurface,
        ["make another", "of the surface was Lost, for good"],
    );
    is_found(Fault::SurfaceChanges, Bug::PanicsWhenOccluded, ["it panicked", "of the surface was Occluded"]);
    is_found(
        Fault::SurfaceRefuses,
        Bug::IgnoresARefusal,
        ["Surface is not configured", "would not be configured"],
    );
}

fn a_format_must_be_asked_for() {
    passes(Simulation::new(50).with(Fault::OtherFormat).with(Fault::OtherPlatform), |gpu| {
        present_frames(gpu, Bug::None)
    });
    for format in [TextureFormat::Bgra8UnormSrgb, TextureFormat::Bgra8Unorm, TextureFormat::Rgba8Unorm] {
        is_found(Fault::OtherFormat, Bug::HardCodes(format), ["is not one of", "surfaces had no"]);
    }
}

/// There a lost surface came back once it was configured, a refusal never led to a panic, and no format was taken away.
fn a_trace_of_format_1_keeps_its_meaning() {
    let folder = tempfile::tempdir().expect("it is made");
    for (what, amount, bug) in [
        ("surface_changes", 4, Bug::KeepsALostSurface),
        ("surface_refuses", 1, Bug::IgnoresARefusal),
        ("other_format", 3, Bug::HardCodes(TextureFormat::Bgra8UnormSrgb)),
    ] {
        let path = folder.path().join("old.faults.json");
        let text =
            format!(r#"{{"format": 1, "faults": [{{"what": "{what}", "at": 1, "amount": {amount}}}]}}"#);
        std::fs::write(&path, text).expect("it is written");
        let replay = Simulation::new(1).replaying(&path);
        passes(replay.clone(), |gpu| present_frames(gpu, bug));
        let found = failure(replay, |gpu| {
            present_frames(gpu, bug);
            panic!("it shows what happened");
        });
        assert_eq!(found.faults().len(), 1, "{found}");
    }
}
