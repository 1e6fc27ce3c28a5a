#![no_main]

use viewproof_core::VideoMode;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(mode) = text.parse::<VideoMode>() {
        assert_eq!(mode.to_string().parse(), Ok(mode));
        mode.nearest([[0; 3], [u32::MAX; 3]], |numbers| *numbers);
    }
});
