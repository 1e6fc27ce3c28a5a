#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A path could lead out of the fixtures.
    if !["..", "'/", "\"/", "\\"].iter().any(|part| text.contains(part)) {
        drop(viewproof_scene::Scene::from_toml(text, concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures")));
    }
});
