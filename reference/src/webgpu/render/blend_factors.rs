//! The one table of blend factors, which the output merger, its batches and the verdict all read.

use wgpu_types::BlendFactor;

/// A colour that a factor is taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BlendInput {
    Source,
    SecondSource,
    Destination,
    Constant,
}

/// What one channel's factor is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Factor {
    /// On cards it hides even an infinity, so its term is zero with no product.
    Zero,
    One,
    /// This channel of that colour.
    Channel(BlendInput, usize),
    OneMinus(BlendInput, usize),
    /// The lesser of the source's alpha, and one minus the destination's.
    AlphaSaturated,
}

impl Factor {
    #[inline(always)]
    pub fn of(factor: BlendFactor, channel: usize) -> Self {
        use BlendInput::*;
        const ALPHA: usize = 3;
        match factor {
            BlendFactor::Zero => Self::Zero,
            BlendFactor::One => Self::One,
            BlendFactor::Src => Self::Channel(Source, channel),
            BlendFactor::OneMinusSrc => Self::OneMinus(Source, channel),
            BlendFactor::SrcAlpha => Self::Channel(Source, ALPHA),
            BlendFactor::OneMinusSrcAlpha => Self::OneMinus(Source, ALPHA),
            BlendFactor::Dst => Self::Channel(Destination, channel),
            BlendFactor::OneMinusDst => Self::OneMinus(Destination, channel),
            BlendFactor::DstAlpha => Self::Channel(Destination, ALPHA),
            BlendFactor::OneMinusDstAlpha => Self::OneMinus(Destination, ALPHA),
            BlendFactor::SrcAlphaSaturated if channel == ALPHA => Self::One,
            BlendFactor::SrcAlphaSaturated => Self::AlphaSaturated,
            BlendFactor::Constant => Self::Channel(Constant, channel),
            BlendFactor::OneMinusConstant => Self::OneMinus(Constant, channel),
            BlendFactor::Src1 => Self::Channel(SecondSource, channel),
            BlendFactor::OneMinusSrc1 => Self::OneMinus(SecondSource, channel),
            BlendFactor::Src1Alpha => Self::Channel(SecondSource, ALPHA),
            BlendFactor::OneMinusSrc1Alpha => Self::OneMinus(SecondSource, ALPHA),
        }
    }
}
