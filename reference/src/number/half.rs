//! Between `f32` and `f16`, with no branch, so that they run in SIMD lanes. The `half` crate's own are not inlined.

/// Returns the bits of the `f32` that the low 16 bits stand for. A NaN keeps its payload, and becomes quiet.
///
/// Scaling by 2¹¹² moves the exponent's bias from 15 to 127, subnormals included.
#[inline(always)]
pub(crate) fn from_half(bits: u32) -> u32 {
    let moved = (bits & 0x7fff) << 13;
    let finite = (f32::from_bits(moved) * f32::from_bits((127 + 112) << 23)).to_bits();
    let quiet = if bits & 0x3ff == 0 { 0 } else { 1 << 22 };
    let size = if bits & 0x7c00 == 0x7c00 { moved | f32::INFINITY.to_bits() | quiet } else { finite };
    size | (bits & 0x8000) << 16
}

/// The nearest `f16`, with no branch. A subnormal one is a count of 2⁻²⁴, which is the last place of 0.5.
#[inline(always)]
pub(crate) fn to_half(bits: u32) -> u32 {
    let size = bits & 0x7fff_ffff;
    let subnormal = (f32::from_bits(size) + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = (size.wrapping_sub(112 << 23).wrapping_add(0xfff + (size >> 13 & 1)) >> 13).min(0x7c00);
    let number = if size < 113 << 23 { subnormal } else { normal };
    bits >> 16 & 0x8000 | if size > f32::INFINITY.to_bits() { 0x7e00 | size >> 13 & 0x3ff } else { number }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_half_is_rounded_as_the_half_crate_does() {
        // Each f16's neighbourhood: on it, at the tie above it, and a step to either side of both.
        for bits in (0..1 << 20).flat_map(|high: u32| [0, 1, 0xfff].map(|low| high << 12 | low)) {
            assert_eq!(
                super::to_half(bits),
                u32::from(half::f16::from_f32(f32::from_bits(bits)).to_bits()),
                "{bits:#x}"
            );
        }
    }

    #[test]
    fn a_half_is_widened_as_the_half_crate_does() {
        for bits in 0..=u16::MAX {
            assert_eq!(
                super::from_half(bits.into()),
                half::f16::from_bits(bits).to_f32().to_bits(),
                "{bits:#x}"
            );
        }
    }
}
