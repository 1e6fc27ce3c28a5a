//! The operations that have one formula for numbers of 32 and of 64 bits. `ops.rs` and `wide.rs` each add their own.

/// Calls the macro `table` with these operations and then the caller's own, and defines the functions that they need.
///
/// The caller has the types `Float`, `Signed` and `Unsigned`, all of one width.
macro_rules! with_operations_of_any_width {
    ($table:ident! { $($own:tt)+ }) => {
        $table! {
            counterparts {
                Add(a: Float, b: Float) => a + b;
                Subtract(a: Float, b: Float) => a - b;
                Multiply(a: Float, b: Float) => a * b;
                Divide(a: Float, b: Float) => a / b;
                Remainder(a: Float, b: Float) => a - b * (a / b).trunc();
                Negate(bits: Unsigned) => bits ^ SIGN;
                Abs(bits: Unsigned) => bits & !SIGN;
                Sign(x: Float) => Float::from(x > 0.0) - Float::from(x < 0.0);
                Min(a: Float, b: Float) => min(a, b);
                Max(a: Float, b: Float) => max(a, b);
                Clamp(x: Float, low: Float, high: Float) => min(max(x, low), high);
                Mix(a: Float, b: Float, t: Float) => a * (1.0 - t) + b * t;
                SmoothStep(low: Float, high: Float, x: Float) => smooth_step((x - low) / (high - low));
                Floor(x: Float) => x.floor();
                Ceil(x: Float) => x.ceil();
                Round(x: Float) => x.round_ties_even();
                Trunc(x: Float) => x.trunc();
                Fract(x: Float) => x - x.floor();
                Equal(a: Float, b: Float) => a == b;
                NotEqual(a: Float, b: Float) => a != b;
                Less(a: Float, b: Float) => a < b;
                LessEqual(a: Float, b: Float) => a <= b;

                Sqrt(x: Float) => x.sqrt();
                InverseSqrt(x: Float) => 1.0 / x.sqrt();
                Ldexp(x: Float, exponent: i32) => libm::Libm::<Float>::ldexp(x, exponent);
                FrexpFraction(x: Float) => libm::Libm::<Float>::frexp(x).0;
                FrexpExponent(x: Float) => libm::Libm::<Float>::frexp(x).1;

                AddInt(a: Unsigned, b: Unsigned) => a.wrapping_add(b);
                SubtractInt(a: Unsigned, b: Unsigned) => a.wrapping_sub(b);
                MultiplyInt(a: Unsigned, b: Unsigned) => a.wrapping_mul(b);
                AbsSigned(x: Signed) => x.wrapping_abs();
                SignSigned(x: Signed) => x.signum();
                MinSigned(a: Signed, b: Signed) => a.min(b);
                MinUnsigned(a: Unsigned, b: Unsigned) => a.min(b);
                MaxSigned(a: Signed, b: Signed) => a.max(b);
                MaxUnsigned(a: Unsigned, b: Unsigned) => a.max(b);
                EqualInt(a: Unsigned, b: Unsigned) => a == b;
                NotEqualInt(a: Unsigned, b: Unsigned) => a != b;
                LessSigned(a: Signed, b: Signed) => a < b;
                LessUnsigned(a: Unsigned, b: Unsigned) => a < b;
                LessEqualSigned(a: Signed, b: Signed) => a <= b;
                LessEqualUnsigned(a: Unsigned, b: Unsigned) => a <= b;

                And(a: Unsigned, b: Unsigned) => a & b;
                Or(a: Unsigned, b: Unsigned) => a | b;
                Xor(a: Unsigned, b: Unsigned) => a ^ b;
                ShiftLeft(x: Unsigned, by: u32) => x.wrapping_shl(by);
                ShiftRightSigned(x: Signed, by: u32) => x.wrapping_shr(by);
                ShiftRightUnsigned(x: Unsigned, by: u32) => x.wrapping_shr(by);
                CountLeadingZeros(x: Unsigned) => x.leading_zeros();
                CountTrailingZeros(x: Unsigned) => x.trailing_zeros();
                CountOneBits(x: Unsigned) => x.count_ones();
                ReverseBits(x: Unsigned) => x.reverse_bits();
                FirstTrailingBit(x: Unsigned) => if x == 0 { -1 } else { x.trailing_zeros() as i32 };
                FirstLeadingBitSigned(x: Signed) => first_leading_bit((x ^ (x >> TOP_BIT)).cast_unsigned());
                FirstLeadingBitUnsigned(x: Unsigned) => first_leading_bit(x);
                /// Ones in the field, as far as it lies within the number.
                FieldMask(offset: u32, count: u32) => field_mask(offset, count);
                ExtractBitsUnsigned(x: Unsigned, offset: u32, count: u32) => (x & field_mask(offset, count)).wrapping_shr(offset);
                ExtractBitsSigned(x: Unsigned, offset: u32, count: u32) => extract_signed(x, offset, count);

                FromSigned(x: Signed) => x as Float;
                FromUnsigned(x: Unsigned) => x as Float;
            }
            $($own)+
        }

        const TOP_BIT: u32 = Unsigned::BITS - 1;
        const SIGN: Unsigned = 1 << TOP_BIT;

        /// If one is a NaN, it returns the other. `f32::min` would leave the sign of a zero to the platform.
        #[inline(always)]
        fn min(a: Float, b: Float) -> Float {
            if b < a || a.is_nan() { b } else { a }
        }

        #[inline(always)]
        fn max(a: Float, b: Float) -> Float {
            if a < b || a.is_nan() { b } else { a }
        }

        #[inline(always)]
        fn smooth_step(share: Float) -> Float {
            let t = min(max(share, 0.0), 1.0);
            t * t * (3.0 - 2.0 * t)
        }

        /// It returns −1 for 0.
        #[inline(always)]
        fn first_leading_bit(x: Unsigned) -> i32 {
            TOP_BIT.wrapping_sub(x.leading_zeros()).cast_signed()
        }

        #[inline(always)]
        fn field_mask(offset: u32, count: u32) -> Unsigned {
            (!Unsigned::MAX.unbounded_shl(count)).unbounded_shl(offset)
        }

        #[inline(always)]
        fn extract_signed(x: Unsigned, offset: u32, count: u32) -> Signed {
            let mask = field_mask(offset, count);
            // The field goes to the top of the number, and comes down with its sign.
            let at_top = (x & mask).wrapping_shl(mask.leading_zeros()).cast_signed();
            at_top.wrapping_shr(mask.count_zeros())
        }
    };
}

pub(super) use with_operations_of_any_width;
