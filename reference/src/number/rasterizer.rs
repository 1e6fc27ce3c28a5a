//! The choice between the plain code and each SIMD level.

use std::fmt;

use fearless_simd::{Level, Simd};

/// Which code draws. All give the same bytes.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Rasterizer {
    name: &'static str,
    /// `None` for the plain one.
    pub(crate) level: Option<Level>,
}

impl fmt::Debug for Rasterizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Rasterizer {
    /// The plain one, which reads like the rules and uses one thread.
    pub const SCALAR: Self = Self { name: "scalar", level: None };

    /// The tuned one at each SIMD level that this CPU has, best first.
    pub fn tuned() -> Vec<Self> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            ("AVX-512", best.as_avx512().map(Simd::level)),
            ("AVX2", best.as_avx2().map(Simd::level)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [("baseline", Some(fearless_simd::dispatch!(best, simd => Simd::level(simd))))];
        levels
            .into_iter()
            .filter(|(_, level)| level.is_some())
            .map(|(name, level)| Self { name, level })
            .collect()
    }
}
