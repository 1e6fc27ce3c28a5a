//! Chooses among the copies of a function that were compiled for each instruction set.

/// As `fearless_simd`'s, but with no copy for SSE4.2. Few CPUs stop there, and it would add a third to the build.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:pat => $body:expr) => {{
        let level: fearless_simd::Level = $level;
        match (level.as_avx512(), level.as_avx2()) {
            (Some(token), _) => $crate::number::dispatch!(@ token, $simd => $body),
            (_, Some(token)) => $crate::number::dispatch!(@ token, $simd => $body),
            _ => $crate::number::dispatch!(@ level.as_sse2().expect("x86-64 has SSE2"), $simd => $body),
        }
    }};
    (@ $token:expr, $simd:pat => $body:expr) => {{
        let token = $token;
        let $simd = token;
        fearless_simd::Simd::vectorize(token, #[inline(always)] || $body)
    }};
}

#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch;
