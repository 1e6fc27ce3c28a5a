//! What the machine can do.

use naga::DerivativeControl;

use crate::webgpu::shader::code::Register;
use crate::webgpu::shader::ops::Op;

macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident $(($($operand:ty),+))?,)+) => {
        /// The held value is an operation's first operand, and then its result. In a step whose name ends in `Held`, it is
        /// the second operand.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Step {
            $($(#[$doc])* $name $(($($operand),+))?,)+
        }

        /// A step without its operands.
        #[derive(Clone, Copy)]
        pub(super) enum StepKind {
            $($name,)+
        }

        impl Step {
            pub fn kind(self) -> StepKind {
                match self {
                    $(Self::$name { .. } => StepKind::$name,)+
                }
            }
        }
    };
}

steps! {
    Load(Register),
    Store(Register),
    /// Stores in the active lanes.
    Assign(Register),
    Canonicalize,
    /// Stops if the held value is not finite in an active lane.
    Screen,

    /// With its place among the program's branches. After it, and after the next few, nothing is held.
    Branch(u32),
    Discard,
    /// A label, a jump or the end of a loop. Like the next few, it has its instruction's place in the body.
    Flow(u32),
    /// An operation that has no step of its own.
    Operate(u32, Op),
    /// With its index among the program's runs of operations on 64 bits.
    OperateWide(u32),
    /// This many loads, or stores, of consecutive words.
    LoadWords(u32, u8),
    StoreWords(u32, u8),
    /// A lookup, a load or a store in a texture.
    Texels(u32),
    Other(u32),
    /// The same, but it stops if the instruction may have raised a hazard.
    OtherScreened(u32),

    Add(Register),
    AddProduct(Register, Register),
    Subtract(Register),
    SubtractHeld(Register),
    Multiply(Register),
    Square,
    Divide(Register),
    DivideByHeld(Register),
    Min(Register),
    MinWithHeld(Register),
    Max(Register),
    MaxWithHeld(Register),
    Mix(Register, Register),
    Negate,
    Abs,
    Floor,
    Ceil,
    Round,
    Trunc,
    Fract,
    /// `smoothstep`, from the low edge to the high one, at what is held.
    Smooth(Register, Register),
    /// With whether it is vertical.
    Derivative(bool, DerivativeControl),
    Sqrt,
    InverseSqrt,
    Equal(Register),
    NotEqual(Register),
    Less(Register),
    LessThanHeld(Register),
    LessEqual(Register),
    LessEqualHeld(Register),
    Select(Register, Register),

    // `fusion.rs` makes these from the steps above. A scale, an offset and a bound are uniform.
    MultiplyAdd(Register, Register),
    AddUniform(Register),
    SubtractUniform(Register),
    SubtractFromUniform(Register),
    Scale(Register),
    ScaleAdd(Register, Register),
    ScaleOffset(Register, Register),
    AddScaled(Register, Register),
    AddTwoScaled([Register; 2], [Register; 2]),
    AddTwoProducts([Register; 2], [Register; 2]),
    AddSquare(Register),
    MinUniform(Register),
    MaxUniform(Register),
    ClampUniform(Register, Register),
    AddIntUniform(Register),
    ScaleInt(Register),
    ScaleIntAdd(Register, Register),
    MinUnsignedUniform(Register),
    /// Makes an address of an index, with its bound and its stride.
    BoundAndScale(Register, Register),
    AndUniform(Register),
    ShiftLeftUniform(Register),
    ShiftRightUniform(Register),
    ShiftRightSignedUniform(Register),
    /// Extends the sign of a field, with a shift to the left and then one to the right.
    ExtendSign(Register, Register),
    /// The quotient and the remainder of an unsigned division by two to this power.
    ShiftRightBy(u32),
    KeepBits(u32),

    AddInt(Register),
    SubtractInt(Register),
    SubtractIntHeld(Register),
    MultiplyInt(Register),
    MinUnsigned(Register),
    MaxUnsigned(Register),
    MinSigned(Register),
    MaxSigned(Register),
    EqualInt(Register),
    NotEqualInt(Register),
    LessUnsigned(Register),
    LessUnsignedThanHeld(Register),
    LessEqualUnsigned(Register),
    LessEqualUnsignedHeld(Register),
    LessEqualSigned(Register),
    LessEqualSignedHeld(Register),
    ShiftLeft(Register),
    ShiftRightUnsigned(Register),
    ShiftRightSigned(Register),
    LessSigned(Register),
    LessSignedThanHeld(Register),
    And(Register),
    Or(Register),
    Xor(Register),
    CountOneBits,
    ReverseBits,
    FromSigned,
    FromUnsigned,
    ToSigned,
    ToUnsigned,
}

/// Makes a step from the operand that is not held.
type WithOther = fn(Register) -> Step;

impl Step {
    pub fn unary(op: Op) -> Option<Self> {
        Some(match op {
            Op::Negate => Self::Negate,
            Op::Abs => Self::Abs,
            Op::Floor => Self::Floor,
            Op::Ceil => Self::Ceil,
            Op::Round => Self::Round,
            Op::Trunc => Self::Trunc,
            Op::Fract => Self::Fract,
            Op::Sqrt => Self::Sqrt,
            Op::InverseSqrt => Self::InverseSqrt,
            Op::CountOneBits => Self::CountOneBits,
            Op::ReverseBits => Self::ReverseBits,
            Op::FromSigned => Self::FromSigned,
            Op::FromUnsigned => Self::FromUnsigned,
            Op::ToSigned => Self::ToSigned,
            Op::ToUnsigned => Self::ToUnsigned,
            _ => return None,
        })
    }

    /// For when the first operand is held, and for when the second is.
    pub fn binary(op: Op) -> Option<[WithOther; 2]> {
        Some(match op {
            Op::Add => [Self::Add; 2],
            Op::Subtract => [Self::Subtract, Self::SubtractHeld],
            Op::Multiply => [Self::Multiply; 2],
            Op::Divide => [Self::Divide, Self::DivideByHeld],
            Op::Min => [Self::Min, Self::MinWithHeld],
            Op::Max => [Self::Max, Self::MaxWithHeld],
            Op::Less => [Self::Less, Self::LessThanHeld],
            Op::LessEqual => [Self::LessEqual, Self::LessEqualHeld],
            Op::AddInt => [Self::AddInt; 2],
            Op::SubtractInt => [Self::SubtractInt, Self::SubtractIntHeld],
            Op::MultiplyInt => [Self::MultiplyInt; 2],
            Op::MinUnsigned | Op::BoundIndex => [Self::MinUnsigned; 2],
            Op::MaxUnsigned => [Self::MaxUnsigned; 2],
            Op::MinSigned => [Self::MinSigned; 2],
            Op::MaxSigned => [Self::MaxSigned; 2],
            Op::Equal => [Self::Equal; 2],
            Op::NotEqual => [Self::NotEqual; 2],
            Op::EqualInt => [Self::EqualInt; 2],
            Op::NotEqualInt => [Self::NotEqualInt; 2],
            Op::LessUnsigned => [Self::LessUnsigned, Self::LessUnsignedThanHeld],
            Op::LessEqualUnsigned => [Self::LessEqualUnsigned, Self::LessEqualUnsignedHeld],
            Op::LessEqualSigned => [Self::LessEqualSigned, Self::LessEqualSignedHeld],
            Op::LessSigned => [Self::LessSigned, Self::LessSignedThanHeld],
            Op::And => [Self::And; 2],
            Op::Or => [Self::Or; 2],
            Op::Xor => [Self::Xor; 2],
            _ => return None,
        })
    }
}
