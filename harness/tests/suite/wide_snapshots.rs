//! Snapshots of textures wider than 8 bits, from a user's test to the review page.
//!
//! As in `assertions.rs`, each assertion runs in a process of its own.

use std::process::Command;

use viewproof::assert_picture_snapshot;
use viewproof::device::wgpu::{self, util::DeviceExt};
use viewproof::device::{Picture, TestGpu};

use crate::support::project::{Project, Ran};
use crate::support::review::Server;
use crate::support::{Outcome, always, fixtures, lacks, unless};

const USERS_TEST: &str = "VIEWPROOF_SUITE_WIDE_TEXTURE";
const SIZE: [u32; 2] = [48, 32];

/// A ramp from 0 to 12 with a spot in it, or the 8-bit picture of that.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Ramp {
    spot: f32,
    is_in_8_bits: bool,
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials =
        always![upgrading_accepts_only_what_is_unchanged_in_8_bits, a_stored_snapshot_keeps_its_texels];
    trials.extend(unless![lacks("chromium"); the_review_page_gives_true_values_on_one_scale]);
    trials
}

/// Returns false unless this process is to be a user's test.
pub fn run_as_users_test() -> bool {
    let Ok(text) = std::env::var(USERS_TEST) else { return false };
    let Ramp { spot, is_in_8_bits } = serde_json::from_str(&text).expect("the suite wrote it");
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let [width, height] = SIZE;
    let values = (0..height).flat_map(|y| (0..width).map(move |x| [x, y])).flat_map(|[x, y]| {
        let is_in_spot = (20..28).contains(&x) && (12..20).contains(&y);
        let value = if is_in_spot { spot } else { x as f32 / 4.0 };
        [value, value / 2.0, 0.25, 1.0]
    });
    let descriptor = wgpu::TextureDescriptor {
        label: Some("light"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba32Float,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let bytes = Vec::from_iter(values.flat_map(f32::to_le_bytes));
    let texture = device.create_texture_with_data(&queue, &descriptor, Default::default(), &bytes);
    queue.submit([]);
    let mut picture = gpu.picture(&texture).expect("it is a picture");
    if is_in_8_bits {
        picture = Picture::from_fn(picture.size(), |x, y| picture.get(x, y).expect("it is inside"));
    }
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(std::env::current_dir().expect("there is one").join("snapshots"));
    settings.bind(|| assert_picture_snapshot!("light", picture));
    true
}

fn test_in(project: &Project, ramp: Ramp) -> Ran {
    let mut command = Command::new(std::env::current_exe().expect("the suite has a path"));
    command.env(USERS_TEST, serde_json::json!(ramp).to_string()).current_dir(project.path(""));
    Ran::of(command.env("INSTA_UPDATE", "new").env("INSTA_WORKSPACE_ROOT", project.path("")))
}

fn approved(ramp: Ramp) -> Project {
    let project = Project::new();
    test_in(&project, ramp).exits(101, &["stored new snapshot"]);
    project.run("review --accept").exits(0, &[]);
    project
}

fn exact(spot: f32) -> Ramp {
    Ramp { spot, is_in_8_bits: false }
}

fn upgrading_accepts_only_what_is_unchanged_in_8_bits() -> Outcome {
    let project = approved(Ramp { spot: 20.0, is_in_8_bits: true });
    test_in(&project, exact(0.5)).exits(101, &["holds only an 8-bit picture", "In 8 bits, 64 pixels differ"]);
    project.run("review --upgrade").exits(0, &["0 snapshots needed it"]);
    test_in(&project, exact(20.0)).exits(101, &["viewproof review --upgrade"]);
    project.run("review --upgrade").exits(0, &["1 snapshot needed it"]);
    test_in(&project, exact(20.0)).exits(0, &[]);
    test_in(&project, exact(30.0)).exits(101, &["64 pixels differ", "by up to 10"]);
    project.run("review --upgrade").exits(0, &["0 snapshots needed it"]);
    Ok(())
}

fn a_stored_snapshot_keeps_its_texels() -> Outcome {
    let project = approved(exact(1.0));
    let stored = fixtures().join("formats/light.snap.png");
    std::fs::copy(stored, project.path("snapshots/suite__wide_snapshots__light.snap.png"))?;
    test_in(&project, exact(20.0)).exits(0, &[]);
    test_in(&project, exact(20.5)).exits(101, &["from (20.0, 10.0, 0.25, 1.0) to (20.5, 10.25, 0.25, 1.0)"]);
    Ok(())
}

fn the_review_page_gives_true_values_on_one_scale() -> Outcome {
    let project = approved(exact(20.0));
    test_in(&project, exact(3.5)).exits(101, &[]);
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.wait_for_text("#summary", "The format is Rgba32Float");
    page.mouse("#old canvas", [0.5, 0.5], serde_json::json!({ "type": "mouseMoved" }));
    page.wait_for_text("#values", "20.0");
    assert!(page.text("#values").contains("3.5"));
    page.screenshot("review-wide.png")?;

    // The two have different peaks, so only a shared scale gives what is unchanged the same colour.
    let mut colors_at = |x: u32, y: u32| {
        ["old", "new"].map(|route| {
            page.eval(&format!(
                "fetch('{route}/0').then((reply) => reply.blob()).then(createImageBitmap).then((picture) => {{
                    const canvas = new OffscreenCanvas(picture.width, picture.height).getContext('2d');
                    canvas.drawImage(picture, 0, 0);
                    return [...canvas.getImageData({x}, {y}, 1, 1).data];
                }})"
            ))
        })
    };
    let (bright, less_bright, spot) = (colors_at(40, 2), colors_at(30, 2), colors_at(24, 16));
    assert_eq!(bright[0], bright[1]);
    assert_ne!(bright[0], less_bright[0], "values over 1 are told apart");
    assert_ne!(spot[0], spot[1]);
    Ok(())
}
