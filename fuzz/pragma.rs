#![no_main]

use viewproof_core::shaders::ShaderSource;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(source) = ShaderSource::parse("fuzz.wgsl", text) {
        // Errors name lines of the user's file, so none may move.
        let newlines = |text: &str| text.trim_end_matches(['\n', '\r']).matches('\n').count();
        assert_eq!(newlines(&source.specialize(|_, _| i32::MIN)), newlines(text.trim_start_matches('\u{feff}')));
    }
});
