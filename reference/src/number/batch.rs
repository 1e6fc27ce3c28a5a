//! One value for each invocation of a wave.
//!
//! Code on batches is plain loops with no branch that hangs on a lane, which the compiler turns into SIMD instructions
//! inside a function that was dispatched. Integer sums in them wrap, since an overflow check would be such a branch.

pub(crate) const BATCH: usize = 64;

pub(crate) type Batch<T> = [T; BATCH];

/// A [`Batch`] with one element for each lane.
macro_rules! batch {
    ($lane:ident => $element:expr) => {{
        let mut all = [Default::default(); $crate::number::BATCH];
        #[allow(clippy::needless_range_loop)]
        for $lane in 0..$crate::number::BATCH {
            all[$lane] = $element;
        }
        all
    }};
}
pub(crate) use batch;

/// One bit for each lane.
#[inline(always)]
pub(crate) fn mask_of(holds: impl Fn(usize) -> bool) -> u64 {
    let mut mask = 0;
    for lane in 0..BATCH {
        mask |= u64::from(holds(lane)) << lane;
    }
    mask
}

/// The low 32 bits of a whole number under 2⁵¹ in size. A cast would saturate, which x86 cannot do in SIMD.
#[inline(always)]
pub(crate) fn low_bits(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

/// `value as u32`, for one under 2²³. Adding 2²³ rounds it into the low bits, and then a rounding up is taken back.
#[inline(always)]
pub(crate) fn whole_part(value: f32) -> u32 {
    const ROUNDER: f32 = (1 << 23) as f32;
    let value = if value > 0.0 { value } else { 0.0 };
    let rounded = value + ROUNDER;
    rounded.to_bits().wrapping_sub(ROUNDER.to_bits()).wrapping_sub(u32::from(rounded - ROUNDER > value))
}
