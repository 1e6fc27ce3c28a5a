//! Cargo unifies features, so a dev-dependency could change its user's tests. Here Viewproof is one, and does not.

use std::process::Command;

use viewproof::glam::Vec4;

#[test]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), ignore = "glam has no SIMD here")]
fn a_vec4_is_laid_out_as_in_production() {
    #[repr(C)]
    struct Uniforms {
        time: f32,
        color: Vec4,
    }
    assert_eq!(std::mem::offset_of!(Uniforms, color), 16);
}

#[test]
fn json_keys_come_in_their_usual_order() {
    assert_eq!(serde_json::json!({ "b": 1, "a": 2 }).to_string(), r#"{"a":2,"b":1}"#);
}

#[test]
fn no_feature_is_on_that_changes_what_a_crate_does() -> Result<(), Box<dyn std::error::Error>> {
    let tree = Command::new(env!("CARGO"))
        .args([
            "tree",
            "--offline",
            "-p",
            "viewproof",
            "--edges",
            "normal",
            "--prefix",
            "none",
            "--format",
            "{p}:{f}:",
        ])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()?;
    let tree = String::from_utf8(tree.stdout)?;
    for (name, changes) in [
        ("glam", &["scalar-math", "libm", "glam-assert", "debug-glam-assert", "cuda", "core-simd"][..]),
        ("serde_json", &["preserve_order", "arbitrary_precision"]),
        ("toml", &["preserve_order"]),
        ("tiny-skia", &["simd", "std"]),
        ("gltf-json", &["names", "extras", "extensions", "allow_empty_texture"]),
        ("flate2", &["zlib-rs", "zlib", "zlib-ng"]),
        ("egui", &["default_fonts"]),
        ("wgpu", &["strict_asserts", "counters", "fragile-send-sync-non-atomic-wasm"]),
    ] {
        let lines: Vec<_> = tree.lines().filter(|line| line.starts_with(&format!("{name} v"))).collect();
        assert!(!lines.is_empty(), "{name} is no longer a dependency");
        let mut features = lines.iter().flat_map(|line| line.split([':', ',']));
        assert_eq!(features.find(|feature| changes.contains(feature)), None, "of {name}");
    }
    Ok(())
}
