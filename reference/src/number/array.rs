//! Makes a vector from an array in a way that is also quick with debug assertions on, as they are in a user's tests.

use fearless_simd::prelude::*;

/// `simd_from` reads unaligned memory, and the standard library's check of that sends every vector through the stack.
///
/// So does a `bytemuck::cast` to a type that is more aligned, such as from an array to a vector.
pub(crate) trait OfArray<S: Simd>: SimdBase<S, Element: Default> {
    #[inline(always)]
    fn of_array(simd: S, lanes: Self::Array) -> Self {
        let mut vector = Self::splat(simd, Default::default());
        *vector.as_mut_array() = lanes;
        vector
    }
}

impl<S: Simd, V: SimdBase<S, Element: Default>> OfArray<S> for V {}
