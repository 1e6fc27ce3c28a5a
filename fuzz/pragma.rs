#![no_main]

use viewproof_core::shaders::ShaderSource;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(source) = ShaderSource::parse("fuzz.wgsl", text) {
        // Errors name lines of the user's file, so none may move.
        const BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
        let breaks = |text: &str| text.replace("\r\n", "\n").matches(BREAKS).count();
        assert_eq!(breaks(&source.specialize(|_, _| i32::MIN)), breaks(text));
    }
});
