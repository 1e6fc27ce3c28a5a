#![no_main]

use viewproof_sim::Trace;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(trace) = Trace::parse(text) {
        assert!(Trace::parse(&trace.to_json()).is_ok_and(|again| again.steps().eq(trace.steps())));
    }
});
